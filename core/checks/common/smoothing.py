"""Summaries of y along x, for drawing over a cloud of rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from core.arrays import Floats, Ints
from core.terms.splines import natural_spline, spline_knots

BAND = (0.1, 0.9)  # the quantiles that the band runs between
GRID_POINTS = 60
ROWS_PER_BAND_BIN = 25  # fewer make the outer quantiles jump about
MAX_BAND_BINS = 12
ROWS_FOR_KNOTS = (15, 30, 300, 3_000)  # from these sizes on: 3, 4, 5 and 6 knots


@dataclass(frozen=True)
class Smooth:
    x: Floats
    y: Floats
    low: Floats
    high: Floats
    fitted: Floats  # (n,) the smoother at each row
    share: float  # of the variation of y that the smoother follows
    p_value: float  # against a flat line, allowing for unequal spread


def quantile_edges(x: Floats, bins: int) -> Floats:
    """Upper ends, for `np.searchsorted`, of all but the last of up to `bins` bins of equal count.

    Ties share a bin, no bin is empty, and a column with few values gets one bin for each.
    """
    ordered = np.sort(x)
    distinct = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    if len(distinct) <= bins:
        return np.asarray(distinct[:-1])
    edges = np.unique(ordered[np.arange(1, bins) * len(x) // bins - 1])
    return np.unique(np.minimum(edges, distinct[-2]))


def group_quantiles(codes: Ints, y: Floats, shares: tuple[float, ...]) -> Floats:
    """(len(shares), groups) quantiles of y, for codes from 0 with no group empty."""
    order = np.argsort(y)
    ordered = y[order][
        np.argsort(codes[order].astype(np.min_scalar_type(codes.max())), stable=True)
    ]
    sizes = np.bincount(codes)
    places = np.cumsum(sizes) - sizes + np.outer(shares, sizes - 1)
    return np.asarray(np.interp(places, np.arange(len(y)), ordered))


def smooth(x: Floats, y: Floats) -> Smooth:
    """A natural spline through finite rows (n ≥ 1), with a band that holds the middle 80%."""
    knots = spline_knots(x, 2 + int(np.searchsorted(ROWS_FOR_KNOTS, len(x), side="right")))
    start, span = x.min(), np.ptp(x) or 1.0

    def basis(at: Floats) -> Floats:
        return np.column_stack([np.ones(len(at)), (at - start) / span, natural_spline(at, knots)])

    columns = basis(x)
    coefficients = np.linalg.lstsq(columns, y)[0]
    fitted = columns @ coefficients
    edges = quantile_edges(x, int(np.clip(len(x) // ROWS_PER_BAND_BIN, 1, MAX_BAND_BINS)))
    codes = np.searchsorted(edges, x)
    middles = group_quantiles(codes, x, (0.5,))[0]
    # The last few rows of a long tail would draw a line that nothing supports.
    ends = np.quantile(x, [0.002, 0.998], method="nearest")
    grid = np.union1d(np.linspace(ends[0], ends[1], GRID_POINTS), middles)
    line = basis(grid) @ coefficients
    low, high = (
        line + np.interp(grid, middles, q) for q in group_quantiles(codes, y - fitted, BAND)
    )

    centred = y - y.mean()
    scores = (columns[:, 1:] - columns[:, 1:].mean(axis=0)) * centred[:, None]
    # The robust score statistic is the explained sum of squares of ones on the scores.
    solved, _, rank, _ = np.linalg.lstsq(scores, np.ones(len(y)))
    p_value = float(chdtrc(rank, max((scores @ solved).sum(), 0.0))) if rank else 1.0
    return Smooth(grid, line, low, high, fitted, _share(fitted, y), p_value)


def smooth_levels(codes: Ints, y: Floats) -> Smooth:
    """The mean and middle 80% of each level that has rows, with a one-way test of the means."""
    levels, dense = np.unique(codes, return_inverse=True)
    means = np.bincount(dense, y) / np.bincount(dense)
    low, high = group_quantiles(dense, y, BAND)
    share = _share(means[dense], y)
    p_value = float(chdtrc(len(levels) - 1, (len(y) - 1) * share)) if len(levels) > 1 else 1.0
    return Smooth(levels.astype(np.float64), means, low, high, means[dense], share, p_value)


def _share(fitted: Floats, y: Floats) -> float:
    return float(fitted.var() / y.var()) if np.ptp(y) > 0 else 0.0
