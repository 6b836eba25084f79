"""Least squares: minimise Σ wᵢ(yᵢ − a − xᵢ·b)² for X (n, p), y (n,) and positive weights w (n,)."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.solvers.linalg.basis import (
    GRAM_CONDITION,
    SMALL_CELLS,
    Basis,
    factorise_rows,
)
from core.solvers.linalg.double_double import accumulate, residual_pass
from core.solvers.linalg.matrix import Columns
from core.solvers.linalg.row_blocks import EPSILON, VALUE_NOISE, row_blocks
from core.solvers.solution import Solution

# The normal equations keep 13 digits up to here; beyond, one correction wins back what they lose.
CORRECTION_CONDITION = 30.0
# Residuals this much smaller than the terms they are left from keep too few digits in float64.
CANCELLATION = 1e-4
# A step gains 16 − log₁₀(condition) digits, and the rank rule keeps that above three.
MAX_STEPS = 12


@dataclass(frozen=True)
class LeastSquares:
    solution: Solution
    basis: Basis
    residuals: Floats  # (n,) y − fitted, not weighted
    perfect: bool  # the residuals are only rounding error, so their pattern means nothing


@dataclass(frozen=True)
class _Estimate:
    slopes: Floats
    intercept: float
    residuals: Floats
    steps: int = 0
    settled: bool = True


def least_squares(
    X: Columns,
    y: Floats,
    weights: Floats | None = None,
    *,
    intercept: bool = True,
    low: Columns | None = None,
    ridge: float = 0.0,
) -> LeastSquares:
    """Fit y on X. Aliased columns are treated as in `Basis`.

    `low` (n, p) holds what rounding took from X, such as `power_remainder` gives for powers.
    A `ridge` adds ridge · ‖b‖² to the sum, and the answer is then not refined.
    """
    n, p = X.shape
    basis, reduced = factorise_rows(X, weights, intercept=intercept, y=y, ridge=ridge)
    matrix, level = reduced.matrix, float(reduced.center[p])
    covariances = matrix[:p, -1] if basis.from_gram else matrix[:, :p].T @ matrix[:, p]
    slopes = basis.whitener @ (basis.whitener.T @ covariances) * basis.total_weight

    estimate = None
    sound = basis.from_gram or basis.condition < GRAM_CONDITION
    if ridge or (low is None and n * max(p, 1) > SMALL_CELLS and sound):
        centered = (y - level) - reduced.center_low[p]
        correct = not ridge and basis.condition > CORRECTION_CONDITION
        estimate = _in_float64(X, centered, weights, basis, slopes, level, correct)
        terms = reduced.spread[p] + np.abs(slopes) @ basis.scale
        if not ridge and _root_mean_square(estimate.residuals, weights) < CANCELLATION * terms:
            estimate = None
    if estimate is None:
        estimate = _in_double_double(X, low, y, weights, basis, np.append(slopes, level))

    sizes = np.hypot(reduced.center, reduced.spread)
    noise = VALUE_NOISE * (sizes[p] + np.abs(estimate.slopes) @ sizes[:p])
    solution = Solution(
        coefficients=estimate.slopes,
        intercept=estimate.intercept,
        solver="Cholesky" if basis.from_gram else "pivoted QR",
        stop="exact" if estimate.settled else "stalled",
        iterations=estimate.steps,
    )
    perfect = bool(_root_mean_square(estimate.residuals, weights) <= noise)
    return LeastSquares(solution, basis, estimate.residuals, perfect)


def _root_mean_square(values: Floats, weights: Floats | None) -> float:
    if weights is None:
        return float(np.sqrt(values @ values / len(values)))
    return float(np.sqrt((weights * values) @ values / weights.sum()))


def _in_float64(
    X: Columns,
    centered: Floats,
    weights: Floats | None,
    basis: Basis,
    slopes: Floats,
    level: float,
    correct: bool,
) -> _Estimate:
    residuals = centered - basis.combine(X, slopes)
    if correct:
        weighted = residuals if weights is None else weights * residuals
        slopes = slopes + basis.whitener @ basis.coordinates(X, weighted)
        residuals = centered - basis.combine(X, slopes)
    return _Estimate(slopes, level - float(basis.center @ slopes), residuals, steps=int(correct))


def _in_double_double(
    X: Columns, low: Columns | None, y: Floats, weights: Floats | None, basis: Basis, start: Floats
) -> _Estimate:
    """Refine solution and residual together, from `start` = (slopes, fitted value at the center).

    As in Björck's method, Xᵀ(w·r) is formed in extended precision too: refining the solution alone
    leaves an error of condition² × ε × ‖r‖. The residual is carried in double-double rather than
    corrected through Q, so Q is never stored.
    """
    n, p = X.shape
    b = np.vstack([start, np.zeros(p + 1)])
    w = np.ones(n) if weights is None else weights
    units, no_low = np.append(basis.scale, 1.0), np.empty((0, p))
    residuals = np.empty(n)
    steps, previous = 0, np.inf
    while True:
        gradient = np.zeros((2, p + 1))
        for rows in row_blocks(n, p):
            residuals[rows] = residual_pass(
                _plain(X[rows]),
                no_low if low is None else _plain(low[rows]),
                _plain(y[rows]),
                _plain(w[rows]),
                basis.center,
                b,
                gradient,
            )
        score = gradient.sum(axis=0)
        along = basis.whitener.T @ (score[:p] - basis.center_low * score[p])
        step = basis.whitener @ along
        rise = basis.intercept * score[p] / basis.total_weight - basis.center_low @ step
        step = np.append(step, rise)
        accumulate(b, step)
        steps += 1
        # How far this step moves the fitted values: once negligible, the residuals are final.
        moved = float(np.hypot(np.linalg.norm(along) / np.sqrt(basis.total_weight), rise))
        size = float(np.abs(b[0]) @ units)
        settled = float(np.abs(step) @ units) <= EPSILON * size
        final = moved <= EPSILON * max(_root_mean_square(residuals, weights), EPSILON * size)
        if (settled and final) or moved >= previous / 2 or steps == MAX_STEPS:
            break
        previous = moved

    # The residual of a row of zeros is minus the intercept, with no digits lost to cancellation.
    zero = np.zeros(1)
    at_origin = residual_pass(np.zeros((1, p)), no_low, zero, zero, basis.center, b, gradient)
    settled = settled or moved <= EPSILON * _root_mean_square(residuals, weights)
    return _Estimate(b[0, :p].copy(), 0.0 - float(at_origin[0]), residuals, steps, settled)


def _plain(block: Floats) -> Floats:
    """Contiguous and writable, so that one compiled kernel serves every kind of array."""
    return np.require(block, np.float64, ["C", "W"])
