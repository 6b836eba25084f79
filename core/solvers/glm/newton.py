"""Any family's maximum likelihood, by Newton's method or, with many columns, by L-BFGS.

Minimises Σ w deviance(y, η) / 2Σw, for η = offset + b₀ + X b with X (n, p).

A full Newton step that moves no row's η by as much as 1 proves that the minimum is finite, since
it yields positive multipliers that balance the rows. "converged" is never said without that proof,
so L-BFGS too ends with one Hessian, and hands over to Newton's method if it has not arrived.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpocon, dpotrf, dpotrs

from core.arrays import Floats
from core.families.family import Family
from core.solvers.glm.binomial_kernel import SATURATED_MARGIN
from core.solvers.glm.loss import NO_FOLD, Rows, prepare_rows
from core.solvers.glm.separation import has_no_maximum
from core.solvers.lbfgs import Minimum, lbfgs
from core.solvers.linalg.basis import CODED_CONDITION, MANY_CODES, factorise
from core.solvers.linalg.matrix import Columns, Matrix, needed_shift
from core.solvers.linalg.row_blocks import VALUE_NOISE
from core.solvers.solution import Solution, Stop

NEWTON = "Newton's method"
LBFGS = "L-BFGS"
BOTH = f"{LBFGS}, then {NEWTON}"
# A Hessian costs about as much as one pass over the rows for every this many columns.
COLUMNS_PER_PASS = 50
# L-BFGS saves about this many Hessians, so it gives up once its passes have cost as much.
HESSIANS_SAVED = 4
# It needs about this many passes on correlated columns, and is used where they cost less.
USUAL_PASSES = 40
MANY_COLUMNS = USUAL_PASSES * COLUMNS_PER_PASS // HESSIANS_SAVED
# The standardised gradient from which the one Newton step that follows reaches rounding.
HANDOVER_GRADIENT = 1e-8
# A long table starts from a fit to some of its rows. A faint ridge keeps that one finite.
PILOT_ROWS, PILOT_ROWS_PER_COLUMN, MIN_STRIDE, PILOT_RIDGE = 20_000, 500, 5, 1e-6
# Ten or so are usual. A far outlier adds one for each factor e in its distance.
MAX_ITERATIONS = 200
# Root mean square change of η in the last step, which is still taken.
TOLERANCE = 1e-10
# In so many rows, a last step that moves no η by more than this is taken without a pass.
MANY_ROWS, LAST_MOVE = 100_000, 1e-4
# A step this small that has stopped shrinking is rounding.
ROUNDING_STEP = 1e-7
# Relative rounding in the loss, below which a rise means nothing.
LOSS_NOISE = 1e-13
# Safely under the change of 1 in η that proves a finite minimum.
PROOF_MOVE = 0.1
# Beyond this condition number of the Hessian, the columns are orthogonalised first.
MAX_CONDITION = 1e7
# Beyond this one, a Newton step is mostly rounding and proves nothing.
SINGULAR_CONDITION = 1e13
# The Hessian is kept while no η can have moved by more than this since it was formed.
MAX_DRIFT = 0.5
# Steps with an old Hessian that shrink more slowly than this cost more than a new Hessian.
SLOW_SHRINK = 0.05
# Finite fits have usually settled by this iteration, so the search for separation starts here.
FIRST_SUSPICION = 6
# A step that harms no row by more than this share of its best gain looks like separation.
SUSPICIOUS_HARM = 1e-3
# No step moves the typical η by more than this: further out the quadratic model means nothing.
MAX_STEP = 30.0
MAX_HALVINGS = 60
# Ridge fits only rank or smooth, so they end with a step that promises less deviance than this.
RIDGE_GAIN = 1e-4

_ALL_ROWS = np.array([NO_FOLD])


@dataclass(frozen=True)
class _Point:
    """Parameters (1 + r,), intercept first, with means over the rows."""

    theta: Floats
    loss: float
    gradient: Floats
    curvature: float


@dataclass(frozen=True)
class Factor:
    """The Cholesky factor of a Hessian scaled to a unit diagonal."""

    triangle: Floats
    scale: Floats
    condition: float

    @classmethod
    def of(cls, hessian: Floats) -> Self:
        """It overwrites the Hessian."""
        scale = np.sqrt(hessian.diagonal())
        scale[scale == 0] = 1.0
        hessian /= scale
        hessian /= scale[:, None]
        triangle, failed = dpotrf(hessian.T, lower=True, clean=False)
        if failed:
            damping = len(scale) / SINGULAR_CONDITION * np.eye(len(scale))
            return cls(dpotrf(hessian + damping, lower=True)[0], scale, np.inf)
        inverse_condition = dpocon(triangle, np.abs(hessian).sum(axis=0).max(), uplo="L")[0]
        return cls(triangle, scale, 1 / inverse_condition if inverse_condition else np.inf)

    def solve(self, vector: Floats) -> Floats:
        solved: Floats = dpotrs(self.triangle, vector / self.scale, lower=True)[0] / self.scale
        return solved


def glm(
    family: Family,
    X: Columns,
    y: Floats,
    weights: Floats | None = None,
    *,
    intercept: bool = True,
    start: Solution | None = None,
    ridge: float = 0.0,
) -> Solution:
    """Aliased columns are treated as in `Basis`.

    Under separation the result has stop="diverged", and its coefficients are not estimates. A
    `ridge` adds ridge · ‖b‖² to the deviance, which keeps the answer finite and unique.
    """
    p = X.shape[1]
    start = start or _pilot(family, X, y, weights, intercept)
    shift = needed_shift(X, weights) if intercept else np.zeros(p)
    rows = prepare_rows(family, X, y, weights, None, shift)
    if ridge:
        rows = replace(rows, ridge=ridge / (1.0 if weights is None else weights.mean()))
    mean, scale, reach = _summarise(rows, intercept)
    point = _first_point(rows, shift, intercept, start)
    if not intercept and p == 0:
        return Solution(np.zeros(0), 0.0, NEWTON, "exact", trace=(point.loss,))

    solver, approach = NEWTON, tuple[float, ...]()
    if p >= MANY_COLUMNS and not ridge:
        point, found = _approach(rows, point, mean, scale, intercept)
        solver, approach = LBFGS if found.stop == "converged" else BOTH, found.trace
        if _effects(rows, point.theta, point.theta)[0] > PROOF_MOVE:
            slopes, constant = point.theta[1:], float(point.theta[0] - shift @ point.theta[1:])
            gap = float(np.abs(found.gradient).max())
            return Solution(slopes, constant, LBFGS, "diverged", len(approach), gap, approach)

    factor = _factor(rows, point.theta, intercept) if p < len(y) or ridge else None
    # Far from the origin, the rounding of the values can hide that columns are aliased.
    noise = VALUE_NOISE * np.max(np.abs(shift) / scale, initial=0)
    most = MAX_CONDITION if len(Matrix.of(X).coded) < MANY_CODES else CODED_CONDITION**2
    allowed = np.inf if ridge else most / max(1, (noise * most) ** 2)
    if factor is None or factor.condition > allowed:
        whitener = factorise(X, weights, intercept=intercept).whitener
        slopes = point.theta[1:]
        inside = np.linalg.lstsq(whitener * scale[:, None], slopes * scale, rcond=0)[0]
        constant = point.theta[0] + mean @ (slopes - whitener @ inside)
        rows = replace(rows, whitener=whitener)
        point = _point(rows, np.append(constant, inside))
        if not intercept and not len(inside):
            return Solution(np.zeros(p), 0.0, NEWTON, "exact", trace=(point.loss,))
        factor = _factor(rows, point.theta, intercept)

    point, stop, trace = _newton(rows, point, factor, reach, intercept)
    slopes = _slopes(rows, point.theta)
    if rows.whitener is not None:
        point = _point(replace(rows, whitener=None), np.append(point.theta[0], slopes))
    gradient = (point.gradient[1:] - mean * point.gradient[0]) / scale
    gap = float(np.abs(gradient).max(initial=abs(point.gradient[0]) * intercept))
    constant = float(point.theta[0] - shift @ slopes)
    losses = (*approach, *trace)
    full = rows.whitener is None and not ridge
    return Solution(slopes, constant, solver, stop, len(losses), gap, losses, full_rank=full)


def _pilot(
    family: Family, X: Columns, y: Floats, weights: Floats | None, intercept: bool
) -> Solution | None:
    stride = len(y) // max(PILOT_ROWS, PILOT_ROWS_PER_COLUMN * X.shape[1])
    if stride < MIN_STRIDE:
        return None
    few = (np.arange(len(y)) if weights is None else np.flatnonzero(weights))[::stride]
    own = None if weights is None else weights[few] / weights[few].mean()
    return glm(family, Matrix.of(X).take(few), y[few], own, intercept=intercept, ridge=PILOT_RIDGE)


def _approach(
    rows: Rows, start: _Point, mean: Floats, scale: Floats, intercept: bool
) -> tuple[_Point, Minimum]:
    """L-BFGS on the change from `start`, in standardised units."""

    def at(change: Floats) -> _Point:
        slopes = change[1:] / scale
        return _point(rows, start.theta + np.append(change[0] - mean @ slopes, slopes))

    def objective(change: Floats) -> tuple[float, Floats]:
        point = at(change)
        gradient = (point.gradient[1:] - mean * point.gradient[0]) / scale
        return point.loss, np.append(point.gradient[0] * intercept, gradient)

    # A loss this low leaves every row on its own side, which is complete separation.
    at_margin = rows.weights * rows.family.unit_deviance(rows.y, PROOF_MOVE * rows.signs)
    separating = (at_margin * np.abs(rows.signs)).min() / 2 / len(rows.X)
    found = lbfgs(
        objective,
        np.zeros_like(start.theta),
        tolerance=HANDOVER_GRADIENT,
        max_iterations=HESSIANS_SAVED * len(scale) // COLUMNS_PER_PASS,
        observe=lambda point: bool(point.value < separating),
    )
    return at(found.theta), found


def _newton(
    rows: Rows, point: _Point, factor: Factor, reach: Floats, intercept: bool
) -> tuple[_Point, Stop, list[float]]:
    trace: list[float] = []
    X = Matrix.of(rows.X)
    finite = bool(rows.ridge or not rows.signs.any())  # known without a proof
    drift, previous, overlaps = 0.0, np.inf, finite
    stop: Stop = "iteration_limit"
    for iteration in range(MAX_ITERATIONS):
        step = np.zeros_like(point.theta)
        step[not intercept :] = -factor.solve(point.gradient[not intercept :])
        gain = max(-float(point.gradient @ step), 0.0)
        size = np.sqrt(gain / max(point.curvature, np.finfo(float).tiny))
        settled = size <= TOLERANCE or previous / 2 < size <= ROUNDING_STEP
        settled |= bool(rows.ridge) and gain * len(rows.X) < RIDGE_GAIN
        move = bound = abs(step[0]) + X.largest_sum(reach * np.abs(_slopes(rows, step)))
        suspicious = factor.condition > SINGULAR_CONDITION
        if not finite and bound > PROOF_MOVE and (settled or iteration >= FIRST_SUSPICION):
            least_margin, harm, benefit = _effects(rows, point.theta, step)
            if least_margin > PROOF_MOVE:
                return point, "diverged", trace
            move = max(harm, benefit)
            suspicious |= move > PROOF_MOVE and (settled or harm <= SUSPICIOUS_HARM * benefit)
        if suspicious and not overlaps:
            if _separated(rows, intercept):
                return point, "diverged", trace
            overlaps = True

        # At the rate that the steps shrink, this one leaves too little to pay for another pass.
        last = iteration > 0 and size**2 <= TOLERANCE * previous and move <= LAST_MOVE
        if last and not suspicious and len(X) >= MANY_ROWS:
            point = replace(point, theta=point.theta + step, loss=point.loss - gain / 2)
            return point, "converged", [*trace, point.loss]
        length = min(1.0, MAX_STEP / max(size, TOLERANCE))
        for _ in range(MAX_HALVINGS):
            trial = _point(rows, point.theta + length * step)
            if settled or trial.loss <= point.loss * (1 + LOSS_NOISE) - 1e-4 * length * gain:
                break
            length /= 2
        else:
            stop = "stalled"
            break
        point = trial
        trace.append(point.loss)
        if settled and (finite or move <= PROOF_MOVE):
            return point, "converged", trace
        slow, drift = drift > 0 and size > SLOW_SHRINK * previous, drift + length * move
        if drift > MAX_DRIFT or slow:
            factor, drift = _factor(rows, point.theta, intercept), 0.0
        previous = size
    return point, "diverged" if not overlaps and _separated(rows, intercept) else stop, trace


def _separated(rows: Rows, intercept: bool) -> bool:
    return has_no_maximum(rows.X, rows.signs, intercept=intercept)


def _summarise(rows: Rows, intercept: bool) -> tuple[Floats, Floats, Floats]:
    """Centre, spread about it and largest size, of each shifted column."""
    sums, squares, _, peaks = Matrix.of(rows.X).column_sums(rows.weights, rows.shift)[:, 0]
    mean = sums / len(rows.X) * intercept
    variance = squares / len(rows.X) - mean**2
    return mean, np.sqrt(np.where(variance > 0, variance, 1.0)), peaks


def _first_point(rows: Rows, shift: Floats, intercept: bool, start: Solution | None) -> _Point:
    """The warm start if it beats the model with no slopes, or else that model."""
    theta = np.zeros(1 + len(shift))
    level = rows.family.level(rows.y, rows.weights, rows.offset)
    if intercept and np.isfinite(level):
        theta[0] = level
    if start is None or start.stop == "diverged":
        return _point(rows, theta)
    constant = (start.intercept + shift @ start.coefficients) * intercept
    return _point(rows, theta, np.append(constant, start.coefficients))


def _point(rows: Rows, *thetas: Floats) -> _Point:
    """The best of these parameters, found in one pass."""
    tried, n = np.array(thetas), len(rows.X)
    sums = rows.evaluate(tried, _ALL_ROWS.repeat(len(thetas)))
    losses, gradients = sums.loss, sums.gradient
    if rows.ridge:
        losses = losses + rows.ridge / 2 * np.square(tried[:, 1:]).sum(axis=1)
        gradients[:, 1:] += rows.ridge * tried[:, 1:]
    k = int(np.nan_to_num(losses, nan=np.inf).argmin())
    return _Point(thetas[k], float(losses[k] / n), gradients[k] / n, sums.curvature[k] / n)


def _slopes(rows: Rows, theta: Floats) -> Floats:
    return theta[1:] if rows.whitener is None else rows.whitener @ theta[1:]


def _factor(rows: Rows, theta: Floats, intercept: bool) -> Factor:
    first = int(not intercept)
    hessian = rows.hessians(theta[None], _ALL_ROWS)[0]
    hessian.flat[len(theta) + 1 :: len(theta) + 1] += rows.ridge
    return Factor.of(hessian[first:, first:] / len(rows.X))


def _effects(rows: Rows, theta: Floats, step: Floats) -> tuple[float, float, float]:
    """The least margin without the offset, and the step's largest loss and gain of margin.

    Rows whose probability is already exactly 0 or 1 have no part in the step, nor in its proof.
    """
    least, harm, gain = np.inf, 0.0, 0.0
    both = np.array([theta, step])
    for span, z in rows.blocks():
        margins, moves = ((z @ both[:, 1:].T).T + both[:, :1]) * rows.signs[span]
        moves *= margins < SATURATED_MARGIN
        least, harm, gain = (
            min(least, margins.min()),
            max(harm, -moves.min()),
            max(gain, moves.max()),
        )
    return least, harm, gain
