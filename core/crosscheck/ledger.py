"""Comparisons and notes, gathered as a cross-check goes."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Floats
from core.crosscheck.result import Compared, Library
from core.run import Run
from core.terms.model_data import ModelData

EXACT = 1e-6  # for quantities with a closed form, or found by Newton's method
ITERATIVE = 1e-4  # penalised solvers stop at a tolerance of their own
# An entry below this share of its quantity's usual size is judged against that share instead.
NEAR_ZERO = 1e-3


@dataclass
class Ledger:
    run: Run
    tolerance: float = EXACT
    comparisons: list[Compared] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    estimates: dict[Library, Floats] = field(default_factory=dict)

    def stored(self, name: str) -> Floats:
        """A column of the run's coefficient table."""
        return np.array([getattr(c, name) for c in self.run.coefficients], dtype=np.float64)

    def term(self, index: int) -> str:
        return self.run.coefficients[index].name

    def row(self, index: int) -> str:
        return self.run.cases.name_rows(np.array([index]))

    def unconverged(self, library: Library) -> None:
        self.notes.append(
            f"{library} did not converge: its fit is less likely than ours, so the two are not "
            "compared."
        )

    def compare(
        self,
        quantity: str,
        library: Library,
        ours: ArrayLike | None,
        theirs: ArrayLike,
        label: Callable[[int], str] | None = None,
        *,
        floor: Floats | float = 0.0,
        tolerance: float = 0.0,
    ) -> None:
        """NaN in `theirs` leaves an entry out. NaN in `ours` alone is a disagreement."""
        other = np.atleast_1d(np.asarray(theirs, dtype=np.float64))
        own = np.atleast_1d(np.asarray(np.nan if ours is None else ours, dtype=np.float64))
        if np.isnan(other).all():
            return
        own = np.broadcast_to(own, other.shape)
        differences = np.abs(own - other) / np.maximum(np.abs(other), floor)
        differences[np.isnan(differences)] = np.inf
        differences[own == other] = 0
        differences[np.isnan(other)] = -1
        worst, allowed = int(np.argmax(differences)), max(tolerance, self.tolerance)
        self.comparisons.append(
            Compared(
                quantity=quantity,
                library=library,
                label=label(worst) if label else "",
                ours=own[worst],
                theirs=other[worst],
                difference=differences[worst],
                tolerance=allowed,
                passed=bool(differences[worst] <= allowed),
            )
        )

    def coefficients(
        self, library: Library, theirs: Floats, floor: Floats, tolerance: float = 0.0
    ) -> None:
        ours = self.stored("estimate")
        left_out = np.isnan(ours) & np.array([c.flag == "aliased" for c in self.run.coefficients])
        theirs = self.estimates[library] = np.where(left_out & (theirs == 0), np.nan, theirs)
        self.compare(
            "Coefficients", library, ours, theirs, self.term, floor=floor, tolerance=tolerance
        )


@dataclass(frozen=True)
class Kind:
    check: Callable[[Ledger, ModelData], None]
    # Fits training rows in scikit-learn and gives the linear predictor for a held-out matrix,
    # or None where scikit-learn cannot be relied on. Absent for models that it does not have.
    refit: Callable[[ModelData, Floats], Floats | None] | None
