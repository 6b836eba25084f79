"""How well probabilities p (n,) match outcomes y (n,) in {0, 1}.

Weights say how much a row matters, not how many rows it stands for, so their scale is ignored.

The smooth curve is a logistic regression of the outcome on a natural spline of the log-odds. ICI
is the rows' mean distance from that curve to the diagonal. ECE is the same over at most ten
groups, each with a Wilson interval; equal scores share a group. The Brier score is split by
isotonic regression, so its parts add up exactly.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, expit, log_expit, logit, ndtri

from core.arrays import Floats
from core.families.binomial import BINOMIAL
from core.inference.wald import UPPER_QUANTILE
from core.metrics.losses import SMALLEST_PROBABILITY
from core.solvers.glm.newton import glm
from core.solvers.linalg.basis import factorise
from core.solvers.linalg.matrix import Matrix
from core.terms.splines import natural_spline, spline_knots

MAX_BINS = 10
ROWS_PER_BIN = 15  # with fewer, a bin's interval covers most of the scale
# Rows are pooled into this many steps of the logit, which moves the slope by under 1e-4.
CELLS = 2_048
KNOT_ROWS = 10_000  # evenly spaced ranks that place the knots
CURVE_POINTS = 120
SAME_LOGIT = 1e-9  # scores closer than this differ only by rounding
SMALLEST_VARIANCE = 1e-12  # keeps a saturated stretch of the curve from dividing by zero
Z = float(ndtri(UPPER_QUANTILE))


@dataclass(frozen=True)
class Bins:
    """Groups of neighbouring scores, rising. Equal scores always share a group."""

    rows: Floats  # (k,) counts
    share: Floats  # of the total weight
    predicted: Floats
    observed: Floats
    low: Floats  # Wilson's 95% interval
    high: Floats

    @property
    def ece(self) -> float:
        """The expected calibration error: the mean gap between observed and predicted."""
        return float(self.share @ np.abs(self.observed - self.predicted))


@dataclass(frozen=True)
class Reliability:
    """The smoothed rate of events at each score, with a pointwise 95% band."""

    predicted: Floats  # (m,) rising
    observed: Floats
    low: Floats
    high: Floats
    ici: float  # the integrated calibration index: the rows' mean distance from the diagonal
    statistic: float  # the likelihood ratio of the curve against the diagonal
    df: int
    p_value: float


@dataclass(frozen=True)
class Calibration:
    bins: Bins
    curve: Reliability
    intercept: float  # a in logit P(y) = a + logit p; ideally 0
    slope: float  # b in logit P(y) = a + b logit p; ideally 1, and NaN without a finite estimate


@dataclass(frozen=True)
class _Pooled:
    """Rows of one class and nearly one score, merged. Weights average 1 over the original rows."""

    logits: Floats
    y: Floats
    weights: Floats
    squared_weights: Floats


def calibration(y: Floats, p: Floats, weights: Floats | None = None) -> Calibration:
    w = np.ones(len(y)) if weights is None else weights / weights.mean()
    ordered = np.sort(p)
    pooled = _pool(y, _logits(p), w)
    x = pooled.logits
    level = glm(BINOMIAL, Matrix(np.empty((len(x), 0)), offset=x), pooled.y, pooled.weights)
    slope = np.nan
    if np.ptp(x) > SAME_LOGIT:
        line = glm(BINOMIAL, x[:, None], pooled.y, pooled.weights)
        slope = np.nan if line.stop == "diverged" else float(line.coefficients[0])
    return Calibration(
        bins=_bins(y, p, w, ordered),
        curve=_reliability(pooled, _logits(ordered[:: 1 + len(p) // KNOT_ROWS])),
        intercept=np.nan if level.stop == "diverged" else level.intercept,
        slope=slope,
    )


def _logits(p: Floats) -> Floats:
    return np.asarray(logit(np.clip(p, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)))


def _pool(y: Floats, x: Floats, w: Floats) -> _Pooled:
    if len(y) <= CELLS:
        return _Pooled(x, y, w, w * w)
    cell = 2 * ((x - x.min()) * (CELLS / max(np.ptp(x), SAME_LOGIT))).astype(np.int64) + (y == 1)
    totals = np.bincount(cell, w)
    used = np.flatnonzero(totals)
    return _Pooled(
        np.bincount(cell, w * x)[used] / totals[used],
        (used % 2).astype(np.float64),
        np.asarray(totals[used], dtype=np.float64),
        np.asarray(np.bincount(cell, w * w)[used], dtype=np.float64),
    )


def _bins(y: Floats, p: Floats, w: Floats, ordered: Floats) -> Bins:
    # Equal counts would crowd a rare outcome's bins near zero, so variance has half the say.
    variance = ordered * (1 - ordered) + SMALLEST_VARIANCE
    mass = np.cumsum(variance / variance.mean() + 1)
    wanted = int(np.clip(len(p) // ROWS_PER_BIN, 2, MAX_BINS))
    cuts = ordered[np.searchsorted(mass, mass[-1] * np.arange(1, wanted) / wanted)]
    # A score shared by a whole bin's worth of rows gets a bin of its own.
    tied = cuts[1:][np.diff(cuts) == 0]
    which = np.searchsorted(np.union1d(cuts, np.nextafter(tied, -1)), p)
    rows = np.bincount(which)
    total, expected, events, squares = (
        np.bincount(which, values)[rows > 0] for values in (w, w * p, w * y, w * w)
    )
    observed, n = np.minimum(events / total, 1), total**2 / squares
    centre = (observed + Z**2 / (2 * n)) / (1 + Z**2 / n)
    margin = Z * np.sqrt(observed * (1 - observed) / n + (Z / (2 * n)) ** 2) / (1 + Z**2 / n)
    return Bins(
        rows=rows[rows > 0].astype(np.float64),
        share=total / total.sum(),
        predicted=expected / total,
        observed=observed,
        low=np.clip(centre - margin, 0, observed),
        high=np.clip(centre + margin, observed, 1),
    )


def _reliability(pooled: _Pooled, ranked: Floats) -> Reliability:
    """Fit logit P(y) = x + a natural spline of x, for logits x of which `ranked` is a sample."""
    x, y, w = pooled.logits, pooled.y, pooled.weights
    varies, knots = np.ptp(x) > SAME_LOGIT, spline_knots(ranked)

    def terms(at: Floats) -> Floats:
        return np.column_stack([at, natural_spline(at, knots)]) if varies else at[:, None][:, :0]

    X = terms(x)
    fit = glm(BINOMIAL, Matrix(X, offset=x), y, w)
    if fit.stop == "diverged":
        # One imagined row, spread over the scores and perfectly calibrated, keeps the fit finite.
        prior = w / w.sum()
        both = np.concatenate([w * y + prior * expit(x), w * (1 - y) + prior * expit(-x)])
        labels = np.repeat([1.0, 0.0], len(x))
        fit = glm(BINOMIAL, Matrix(np.vstack([X, X]), offset=np.tile(x, 2)), labels, both)
    smooth = x + X @ fit.coefficients + fit.intercept

    variance = np.maximum(expit(smooth) * expit(-smooth), SMALLEST_VARIANCE)
    basis = factorise(X, w * variance)

    # The sandwich: in these coordinates the information is the identity.
    Q = basis.orthonormal(X)
    covariance = (Q.T * (pooled.squared_weights * variance)) @ Q
    df, signs = len(covariance), 2 * y - 1
    gain = 2 * w @ (log_expit(signs * smooth) - log_expit(signs * x))
    statistic = float(max(gain, 0) * df / np.trace(covariance))  # Rao and Scott's correction

    at = np.unique(_logits(np.linspace(expit(x.min()), expit(x.max()), CURVE_POINTS)))
    centre, Q = at + terms(at) @ fit.coefficients + fit.intercept, basis.orthonormal(terms(at))
    margin = Z * np.sqrt(np.maximum(np.einsum("ij,ij->i", Q @ covariance, Q), 0))
    predicted, low, high = expit(at), expit(centre - margin), expit(centre + margin)
    return Reliability(
        predicted=predicted,
        observed=expit(centre),
        low=low,
        high=high,
        ici=float(np.average(np.abs(expit(smooth) - expit(x)), weights=w)),
        statistic=statistic,
        df=df,
        p_value=float(chdtrc(df, statistic)),
    )
