"""Slopes one column at a time, and how firmly a slope keeps its sign."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.data.sampling import sample_rows
from core.evidence import Curve, Plot
from core.families.family import Family
from core.fitting.fit import Fit
from core.inference.wald import wald
from core.inference.working_fit import WorkingFit
from core.solvers.linalg.basis import Basis
from core.solvers.linalg.matrix import Matrix
from core.wording import signed

MAX_LEVELS_DRAWN = 50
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


def slope_alone(
    family: Family,
    x: Floats,
    y: Floats,
    weights: Floats | None,
    clusters: Ints | None = None,
    offset: Floats | None = None,
) -> Slope:
    """The slope of y (n,) on x (n,) and a constant."""
    if len(x) < 2 or np.ptp(x) == 0:
        return Slope()
    fit = WorkingFit.of(family, Matrix(x[:, None], offset=offset), y, weights)
    if fit.solution.stop not in ("exact", "converged"):
        return Slope()
    covariance = (
        fit.vcov()
        if clusters is None
        else fit.vcov("cluster", np.unique(clusters, return_inverse=True)[1])
    )
    test = wald(fit.solution.parameters, covariance.se, covariance.df)
    return Slope(float(test.estimate[1]), float(test.low[1]), float(test.high[1]))


def slope_without(basis: Basis, slopes: Floats, term: int, dropped: list[int]) -> float:
    """bⱼ − C_jd C_dd⁻¹ b_d, with C the slopes' covariance: bⱼ once terms d leave the model.

    Exact for least squares, and a quadratic approximation for a logistic fit.
    """
    scale = basis.scale[dropped]
    loadings = basis.whitener[dropped] * scale[:, None]
    shift = np.linalg.lstsq(loadings, slopes[dropped] * scale, rcond=None)[0]
    return float(slopes[term] - basis.whitener[term] @ shift)


def bootstrap_shifts(fit: WorkingFit, term: int, seed: int, clusters: Ints | None = None) -> Floats:
    """How far one slope moves in each of RESAMPLES resamples of the rows, or their clusters.

    Each refit is one Newton step from the full fit, which is exact for least squares. Past
    STEADY_ROWS the step keeps the full fit's Hessian, and costs one product with X.
    """
    X, basis = fit.matrix, fit.basis
    rng = np.random.default_rng(seed)
    units = np.arange(len(X)) if clusters is None else clusters
    parts = min(int(units.max()) + 1, MAX_BATCHES)
    batch = (rng.permutation(units.max() + 1) % parts)[units]
    counts = rng.multinomial(parts, np.full(parts, 1 / parts), RESAMPLES)
    if len(X) > STEADY_ROWS:
        influence = fit.scores * basis.combine(X, basis.whitener @ basis.whitener[term])
        return np.asarray(counts @ np.bincount(batch, influence, parts))
    batches = np.split(np.argsort(batch), np.cumsum(np.bincount(batch))[:-1])
    size = basis.rank + 1
    grams, sums = np.empty((len(batches), size, size)), np.empty((len(batches), size))
    for index, rows in enumerate(batches):
        Q = fit.orthonormal(rows)
        grams[index], sums[index] = Q.T @ Q, fit.residuals[rows] @ Q
    hessians = np.tensordot(counts.astype(float), grams, 1) + JITTER * np.eye(size)
    steps = np.linalg.solve(hessians, (counts @ sums)[:, :, None])[:, 1:, 0]
    return np.asarray(steps @ basis.whitener[term])


def rows_for_plot(fit: Fit) -> int:
    """How many rows the plotted slopes alone are measured on."""
    rows = len(fit.cases)
    return min(rows, max(SAMPLE_ROWS, rows * SAMPLED_EVENTS // fit.cases.smallest_class()))


def slopes_alone(fit: Fit, terms: list[int], rows: int) -> dict[int, Slope]:
    """In the terms' own units, each from a model of its column alone on this many rows."""
    data, slopes = fit.data.take(sample_rows(len(fit.cases), rows, fit.spec.seed)), {}
    clusters, offset = data.cases.clusters, data.cases.offset
    for term in terms:
        group, x = fit.design.term_groups[term], data.matrix[:, term].copy()
        # A level is compared with the reference level alone.
        own = (group.codes(data.matrix) == 0) | (x != 0) if len(group.indices) > 1 else slice(None)
        y, weights = data.cases.response[own], data.cases.weights_or_ones[own]
        slopes[term] = slope_alone(
            fit.family,
            x[own],
            y,
            weights,
            None if clusters is None else clusters[own],
            None if offset is None else offset[own],
        )
    return slopes


def within_and_between(fit: Fit, term: int, levels: Ints, partner: str) -> Plot:
    """Each level's mean, with the slope through those means and the slope inside a level."""
    weights, x, name = fit.cases.weights_or_ones, fit.matrix[:, term], fit.design.terms[term]
    totals = np.bincount(levels, weights)
    x_means, y_means = (
        np.bincount(levels, weights * v) / totals for v in (x, fit.cases.net_response)
    )
    inside, across = x - x_means[levels], x_means - np.average(x_means, weights=totals)
    within = float(
        (weights * inside) @ fit.cases.net_response / ((weights * inside) @ inside or np.nan)
    )
    between = float((totals * across) @ y_means / ((totals * across) @ across or np.nan))
    largest = np.argsort(-totals, stable=True)[:MAX_LEVELS_DRAWN]
    ends = np.array([x_means.min(), x_means.max()])
    centre = np.average(y_means, weights=totals) + between * (
        ends - np.average(x_means, weights=totals)
    )
    curves = [
        Curve(name=f"Means by {partner}", x=x_means[largest], y=y_means[largest], style="dots"),
        Curve(name="Between them", x=ends, y=centre, style="reference"),
    ]
    for level in largest:
        span = np.quantile(inside[levels == level], [0.05, 0.95])
        own = {"x": x_means[level] + span, "y": y_means[level] + within * span}
        curves.append(Curve(name="Within one", style="faint" if curves[2:] else "line", **own))
    return Plot(
        title=f"The slope on {name} is {signed(within)} within values of {partner}, "
        f"and {signed(between)} between them",
        reading="Each dot is one value's average, and its line the slope that they all share. "
        "The other columns are ignored here.",
        x_label=name,
        y_label=fit.cases.words.observed,
        curves=tuple(curves),
    )
