"""Slopes one column at a time, and how firmly a slope keeps its sign."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from core.arrays import Floats
from core.data.sampling import sample_rows
from core.fitting.fit import Fit
from core.inference.wald import wald
from core.solvers.glm.newton import logistic
from core.solvers.linalg.basis import Basis
from core.solvers.linalg.row_blocks import row_blocks

RESAMPLES = 200  # the share that keeps the sign is then good to about 3 points
MAX_BATCHES = 400  # more rows are resampled in random batches, which keeps the same variance
STEADY_ROWS = 20_000  # with more, resampling hardly changes the Hessian
JITTER = 1e-10  # a resample may lose every row of a rare level
SAMPLE_ROWS = 20_000  # a one-column slope is then about as fine as a plot can show


SAMPLED_EVENTS = 2_000  # the sample grows to hold this many of a rare class


@dataclass(frozen=True)
class Slope:
    """With its 95% interval. NaN where there is no finite value."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


def slope_alone(x: Floats, y: Floats, weights: Floats | None, *, binary: bool) -> Slope:
    """The least-squares or logistic slope of y (n,) on x (n,) and a constant."""
    if len(x) < 2 or np.ptp(x) == 0 or (binary and _separates(x, y)):
        return Slope()
    w = np.ones(len(x)) if weights is None else weights
    x = x - np.average(x, weights=w)
    df = None if binary else len(x) - 2
    if df is None:
        solution = logistic(x[:, None], y, weights)
        if solution.stop != "converged":
            return Slope()
        slope = solution.coefficients[0]
        probability = expit(solution.intercept + slope * x)
        w = w * probability * (1 - probability)
        variance = 1 / (w @ (x - np.average(x, weights=w)) ** 2)
    else:
        y = y - np.average(y, weights=w)
        slope = (w * x) @ y / (w @ x**2)
        variance = w @ (y - slope * x) ** 2 / (w @ x**2) / df if df else np.nan
    test = wald(np.array([slope]), np.sqrt([variance]), df)
    return Slope(float(slope), float(test.low[0]), float(test.high[0]))


def _separates(x: Floats, y: Floats) -> bool:
    events, others = x[y == 1], x[y == 0]
    if not len(events) or not len(others):
        return True
    return bool(events.min() >= others.max() or others.min() >= events.max())


def slope_without(basis: Basis, slopes: Floats, term: int, dropped: list[int]) -> float:
    """bⱼ − C_jd C_dd⁻¹ b_d, with C the slopes' covariance: bⱼ once terms d leave the model.

    Exact for least squares, and a quadratic approximation for a logistic fit.
    """
    scale = basis.scale[dropped]
    loadings = basis.whitener[dropped] * scale[:, None]
    shift = np.linalg.lstsq(loadings, slopes[dropped] * scale, rcond=None)[0]
    return float(slopes[term] - basis.whitener[term] @ shift)


def bootstrap_shifts(
    X: Floats, curvatures: Floats, scores: Floats, basis: Basis, term: int, seed: int
) -> Floats:
    """How far one slope moves in each of RESAMPLES resamples of the rows.

    `curvatures` (n,) weight XᵀX, as they do in `basis`, and `scores` (n,) are weighted residuals.
    Each refit is one Newton step from the full fit, which is exact for least squares. Past
    STEADY_ROWS the step keeps the full fit's Hessian, and costs one product with X.
    """
    rng = np.random.default_rng(seed)
    parts = min(len(X), MAX_BATCHES)
    counts = rng.multinomial(parts, np.full(parts, 1 / parts), RESAMPLES)
    if len(X) > STEADY_ROWS:
        direction = basis.whitener @ basis.whitener[term]
        reach = [(X[rows] - basis.center) @ direction for rows in row_blocks(*X.shape)]
        batch = rng.integers(parts, size=len(X))
        return np.asarray(counts @ np.bincount(batch, scores * np.concatenate(reach), parts))
    batches = np.array_split(rng.permutation(len(X)), parts)
    size = basis.rank + 1
    grams, sums = np.empty((len(batches), size, size)), np.empty((len(batches), size))
    for index, rows in enumerate(batches):
        Q = np.full((len(rows), size), basis.intercept / np.sqrt(basis.total_weight))
        Q[:, 1:] = basis.whiten(X[rows])
        grams[index], sums[index] = (Q.T * curvatures[rows]) @ Q, scores[rows] @ Q
    hessians = np.tensordot(counts.astype(float), grams, 1) + JITTER * np.eye(size)
    steps = np.linalg.solve(hessians, (counts @ sums)[:, :, None])[:, 1:, 0]
    return np.asarray(steps @ basis.whitener[term])


def rows_for_plot(fit: Fit) -> int:
    """How many rows the plotted slopes alone are measured on."""
    rows = len(fit.cases)
    return min(rows, max(SAMPLE_ROWS, rows * SAMPLED_EVENTS // fit.cases.smallest_class()))


def slopes_alone(fit: Fit, terms: list[int], rows: int) -> dict[int, Slope]:
    """In the terms' own units, each from a model of its column alone on this many rows."""
    sample = sample_rows(len(fit.cases), rows, fit.spec.seed)
    matrix = fit.matrix if len(sample) == len(fit.cases) else fit.matrix.take(sample, axis=0)
    response = fit.response[sample]
    weights = None if fit.cases.weights is None else fit.cases.weights[sample]
    slopes, references = {}, {}
    for term in terms:
        group = fit.design.term_groups[term]
        x, y, w = matrix[:, term].copy(), response, weights
        if len(group.indices) > 1:
            if group not in references:
                references[group] = ~matrix[:, group.indices[0] : group.indices[-1] + 1].any(axis=1)
            compared = references[group] | (x != 0)
            x, y, w = x[compared], y[compared], None if w is None else w[compared]
        slopes[term] = slope_alone(x, y, w, binary=bool(fit.cases.classes))
    return slopes
