"""Correlation between neighbouring errors, and the marks that sorting leaves on a column."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, ndtr

from core.arrays import Floats, Ints
from core.inference.working_fit import WorkingFit
from core.solvers.squared_error.least_squares import least_squares

NOISY_STEPS = -0.25  # the steps of plain noise correlate at −0.5, and those of a random walk at 0
MIN_POINTS = 8
CLIPPED_SHARE = 0.01  # at each end, so that a few wild rows neither make nor hide a correlation
# Sorting within groups gives many small steps one way, and a few large resets the other.
MAX_RESET_SHARE, MIN_RESET_SIZE, RESET_LEVEL = 0.36, 1.5, 0.001
STRETCH, BIAS_CELLS = 250, 2_000_000


@dataclass(frozen=True)
class Lag:
    rho: float
    se: float  # under independence

    @property
    def p_value(self) -> float:
        return float(2 * ndtr(-abs(self.rho) / self.se))


def clipped(errors: Floats) -> Floats:
    """Centred, with the most extreme values pulled in."""
    most = min(max(int(CLIPPED_SHARE * len(errors)), 1), (len(errors) - 1) // 2)
    low, high = np.partition(errors, (most, -most - 1))[[most, -most - 1]]
    inside = np.clip(errors, low, high) if low < high else errors
    return np.asarray(inside - inside.mean())


def lag_correlation(e: Floats, lag: int = 1, bias: float = 0.0) -> Lag:
    """Of centred e (n,), less `bias`. The standard error allows for unequal spread."""
    products, total = e[lag:] * e[:-lag], float(e @ e)
    if total == 0:
        return Lag(0.0, np.inf)
    rho = float(np.clip(products.sum() / total - bias, -1, 1))
    return Lag(rho, max(float(products.std()) * len(e) ** 0.5 / total, len(e) ** -0.5))


def fitting_bias(fit: WorkingFit, order: Ints) -> float:
    """The lag-1 correlation that fitting these terms and a constant leaves in pure noise.

    It is small beside its sampling error, so evenly spaced stretches of a large table will do.
    """
    (n, p), shared, pairs = fit.matrix.shape, 0.0, 0
    for start in range(0, len(order) - 1, STRETCH * (1 + n * p // BIAS_CELLS)):
        Q = fit.orthonormal(order[start : start + STRETCH + 1])[:, 1:]
        shared, pairs = shared + float(np.einsum("ij,ij->", Q[1:], Q[:-1])), pairs + len(Q) - 1
    return -(1 + shared * (len(order) - 1) / max(pairs, 1)) / max(n - fit.basis.rank - 1, 1)


def lag_after(e: Floats, X: Floats, blocks: Ints, negligible: float = 0.0) -> Lag:
    """What is left after fitting X (n, p) and a mean for each run of equal codes in `blocks`.

    Zero when under the `negligible` share of the squared error is left, unless that wanders.
    """
    sizes = np.bincount(blocks)
    both = np.column_stack([e, X])
    both -= both[0]
    both -= (np.add.reduceat(both, np.cumsum(sizes) - sizes) / sizes[:, None])[blocks]
    fit = least_squares(both[:, 1:], both[:, 0])
    df, left = len(e) - len(sizes) - fit.basis.rank, fit.residuals
    tiny = left @ left <= negligible * (e @ e)
    if (
        df < 1
        or fit.perfect
        or (tiny and lag_correlation(clipped(np.diff(left))).rho < NOISY_STEPS)
    ):
        return Lag(0.0, np.inf)
    Q = fit.basis.whiten(both[:, 1:])
    shared = float(np.einsum("ij,ij->", Q[1:], Q[:-1]) + (1 - 1 / sizes).sum())
    return lag_correlation(clipped(left), bias=-shared / df)


def is_noiseless(x: Floats, y: Floats) -> bool:
    """Whether y is a smooth function of x: its second derivative then changes slowly too."""
    x, firsts = np.unique(x, return_index=True)
    if len(x) < MIN_POINTS:
        return False
    bends = np.diff(np.diff(y[firsts]) / np.diff(x)) / (x[2:] - x[:-2])
    steps = np.abs(np.diff(bends))
    return bool(np.median(steps) <= np.median(np.abs(bends)) / 2)


def one_way(steps: Floats) -> bool:
    """Whether the steps move, and never both up and down."""
    return bool((steps > 0).any() != (steps < 0).any())


def sorted_in_runs(steps: Floats) -> bool:
    """Whether the steps between neighbours are those of a column sorted within groups."""
    resets, along = sorted((steps[steps > 0], -steps[steps < 0]), key=len)
    moves = len(resets) + len(along)
    return bool(
        0 < len(resets) <= MAX_RESET_SHARE * moves
        and bdtr(len(resets), moves, 0.5) < RESET_LEVEL
        and resets.mean() > MIN_RESET_SIZE * along.mean()
    )
