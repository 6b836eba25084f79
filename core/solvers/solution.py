"""What every solver returns."""

from dataclasses import dataclass
from typing import Literal

from core.arrays import Floats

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
