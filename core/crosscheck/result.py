"""What a cross-check finds."""

from collections.abc import Iterable
from typing import Literal

from core.records import Record

Library = Literal["statsmodels", "scikit-learn"]


class Compared(Record):
    """One quantity in one library, at the entry where the two differ most."""

    quantity: str
    library: Library
    label: str  # the term, row or score; empty for a single number
    ours: float
    theirs: float
    difference: float  # relative; for an entry near zero, to the quantity's usual size
    tolerance: float
    passed: bool


def of_the_fit(comparisons: Iterable[Compared]) -> bool:
    return any(
        each.quantity.startswith(
            ("Coefficients", "Optimality", "Fitted probabilities", "Each classifier")
        )
        for each in comparisons
    )


class TermEstimates(Record):
    """NaN where there is no finite estimate; None where the library gave none."""

    term: str
    ours: float
    statsmodels: float | None
    scikit_learn: float | None


class CrossCheck(Record):
    passed: bool
    headline: str
    notes: tuple[str, ...]  # what was skipped or loosened, and why
    versions: dict[str, str]
    comparisons: tuple[Compared, ...]
    coefficients: tuple[TermEstimates, ...]

    @property
    def outcome(self) -> Literal["pass", "fail", "inconclusive"]:
        """Agreeing on the scores alone says little of the fit."""
        return (
            "fail"
            if not self.passed
            else "pass"
            if of_the_fit(self.comparisons)
            else "inconclusive"
        )
