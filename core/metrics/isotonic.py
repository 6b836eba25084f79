"""The non-decreasing function of x (n,) that is closest to y (n,) in weighted squares."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.metrics.losses import mean
from core.solvers.kernels import kernel


def isotonic(x: Floats, y: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Corners (x, y) to interpolate between: both ends of each level stretch. Ties are level."""
    w = np.ones(len(x)) if weights is None else weights
    distinct, place = np.unique(x, return_inverse=True)
    mass, total = (np.bincount(place, values).astype(np.float64) for values in (w, w * y))
    ends = np.empty(len(distinct), dtype=np.int64)
    blocks = _pool_adjacent_violators(mass, total, ends)
    last = ends[:blocks]
    corners, first = np.unique(
        np.column_stack([np.append(0, last[:-1] + 1), last]), return_index=True
    )
    return distinct[corners], (total[:blocks] / mass[:blocks])[first // 2]


@kernel
def _pool_adjacent_violators(mass: Floats, total: Floats, ends: Ints) -> int:
    """Leaves the blocks at the front of the three arrays, and returns how many there are."""
    top = -1
    for i in range(len(mass)):
        top += 1
        mass[top], total[top], ends[top] = mass[i], total[i], i
        while top > 0 and total[top - 1] * mass[top] >= total[top] * mass[top - 1]:
            mass[top - 1] += mass[top]
            total[top - 1] += total[top]
            ends[top - 1] = i
            top -= 1
    return top + 1


@dataclass(frozen=True)
class BrierParts:
    """Brier score = uncertainty − resolution + reliability, exactly and with no choice of bins."""

    brier: float
    uncertainty: float
    resolution: float
    reliability: float


def brier_parts(y: Floats, p: Floats, weights: Floats | None = None) -> BrierParts:
    """Isotonic regression gives the best score that any rising recalibration could reach."""
    best = mean((y - np.interp(p, *isotonic(p, y, weights))) ** 2, weights)
    brier, uncertainty = mean((y - p) ** 2, weights), mean((y - mean(y, weights)) ** 2, weights)
    return BrierParts(brier, uncertainty, max(uncertainty - best, 0), max(brier - best, 0))
