"""Natural cubic splines: smooth between the knots and straight beyond the outer two."""

import numpy as np

from core.arrays import Floats

# The outer knots sit inside the data, so that a few far rows cannot bend the ends.
OUTER_QUANTILE = 0.05
MIN_KNOTS = 3  # two knots make only a straight line
# Knots closer than this share of their range would make basis columns that are mostly rounding.
MIN_GAP = 1e-6


def spline_knots(x: Floats, count: int = 4) -> Floats:
    """Up to `count` increasing knots at quantiles of the finite values of x (n,).

    Where ties make quantiles coincide, the distinct values are used instead. A column with fewer
    than three of those gets fewer than three knots, and so an empty basis.
    """
    ordered = np.sort(x[np.isfinite(x)])
    if not len(ordered):
        return ordered
    shares = np.linspace(OUTER_QUANTILE, 1 - OUTER_QUANTILE, count)
    knots = _apart(ordered[np.rint(shares * (len(ordered) - 1)).astype(np.int64)])
    if len(knots) == count:
        return knots
    distinct = np.unique(ordered)
    if len(distinct) <= count:
        return _apart(distinct)
    places = np.rint(shares * (len(distinct) - 1)).astype(np.int64)
    return _apart(distinct[places])


def natural_spline(x: Floats, knots: Floats) -> Floats:
    """The (n, len(knots) − 2) columns that, with 1 and x, span the natural splines on the knots.

    They are free of x's units: zero up to the first knot and at most 1 at the last. NaN stays NaN.
    """
    if len(knots) < MIN_KNOTS:
        return np.empty((len(x), 0))
    span = knots[-1] - knots[0]
    u, t = (x - knots[0]) / span, (knots - knots[0]) / span
    # The straight continuation is added apart: far out, differences of cubes would cancel.
    inside, beyond = np.minimum(u, 1.0), np.maximum(u - 1, 0.0)
    reach = np.maximum(inside - t[:-1, None], 0.0)
    cubes = reach * reach * reach / (1 - t[:-1, None])
    slopes = 3 * (t[-2] - t[:-2, None])
    return np.asarray((cubes[:-1] - cubes[-1] + slopes * beyond).T)


def _apart(knots: Floats) -> Floats:
    return knots.compress(np.append(True, np.diff(knots) > MIN_GAP * (knots[-1] - knots[0])))
