"""What solvers return: one solution, or a path of them over a grid of penalties."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from core.arrays import Floats, Ints

Stop = Literal["exact", "converged", "iteration_limit", "stalled", "diverged"]


@dataclass(frozen=True)
class Solution:
    """Coefficients in the columns' own units, and how far the solver can vouch for them."""

    coefficients: Floats  # (p,)
    intercept: float
    solver: str  # in words, such as "pivoted QR"
    stop: Stop
    iterations: int = 0
    gap: float = 0.0  # largest violation of the KKT conditions, in standardised units
    trace: tuple[float, ...] = ()  # the objective after each iteration
    intercepts: Floats | None = None  # with M outputs: these are (M,), and `coefficients` (p, M)
    full_rank: bool = False  # the solver has seen that no column is aliased
    cuts: tuple[float, ...] = ()  # of ordered classes; they average zero

    @property
    def parameters(self) -> Floats:
        """The intercept, the slopes, and any cut points less the intercept. Or (1 + p, M)."""
        if self.intercepts is not None:
            return np.vstack([self.intercepts, self.coefficients])
        cuts = np.array(self.cuts) - self.intercept
        return np.concatenate([[self.intercept], self.coefficients, cuts])


@dataclass(frozen=True)
class Path:
    """One kind of penalty fitted at L decreasing penalties, in the columns' own units."""

    penalties: Floats  # (L,)
    coefficients: Floats  # (L, p)
    intercepts: Floats  # (L,)
    gaps: Floats  # (L,) largest violation of the KKT conditions, in standardised units
    converged: bool  # every fit behind this path, those of the folds too, met its tolerance

    def solution(self, index: int) -> Solution:
        stop: Stop = "converged" if self.converged else "iteration_limit"
        own = self.coefficients[index], self.intercepts[index]
        return replace(solution_of(*own, "a penalised path", stop), gap=float(self.gaps[index]))

    def validated(
        self,
        losses: Floats,
        weights: Floats | Ints,
        coefficients: Floats | list[Floats],
        intercepts: Floats,
    ) -> "ValidatedPath":
        """Add the folds' fits. `losses` (K, L) and `weights` (K,) are sums over held-out rows."""
        return ValidatedPath(
            **vars(self),
            cv_loss=losses.sum(axis=0) / weights.sum(),
            fold_loss=losses / weights[:, None],
            fold_coefficients=coefficients,
            fold_intercepts=intercepts,
        )


@dataclass(frozen=True)
class ValidatedPath(Path):
    """A path fitted on all rows, with the held-out loss of the same path fitted without each fold.

    Loss is mean squared error or log loss, weighted when the rows are.
    """

    cv_loss: Floats  # (L,) over all held-out rows
    fold_loss: Floats  # (K, L)
    fold_coefficients: Floats | list[Floats]  # (K, L, p); a fold may have terms of its own
    fold_intercepts: Floats  # (K, L)


def solution_of(slopes: Floats, constant: Floats | float, solver: str, stop: Stop) -> Solution:
    """For one output or several, or for ordered classes with a constant at each cut point."""
    if slopes.ndim == 1:
        level = float(np.mean(constant))
        cuts = tuple((level - np.asarray(constant)).tolist()) if np.ndim(constant) else ()
        return Solution(slopes, level, solver, stop, cuts=cuts)
    return Solution(slopes, 0.0, solver, stop, intercepts=np.asarray(constant))
