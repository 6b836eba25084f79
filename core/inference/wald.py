"""Standard errors, fit statistics and row influence for least squares, as R defines them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from core.arrays import Bools, Floats
from core.solvers.linalg.basis import Basis
from core.solvers.linalg.row_blocks import blocks_of
from core.solvers.squared_error.least_squares import LeastSquares
from core.solvers.threads import in_parts

UPPER_QUANTILE = 0.975  # of a 95% interval
# A leverage within this many of the basis's rounding errors of 1 is 1.
ROUNDING_MARGIN = 1_000


@dataclass(frozen=True)
class LinearInference:
    """Undefined values are NaN."""

    se: Floats  # (p + 1,) intercept first
    se_hc3: Floats  # (p + 1,)
    sigma: float
    df_residual: int
    r_squared: float  # uncentred without an intercept
    adj_r_squared: float
    log_likelihood: float  # NaN for a perfect fit, where it has no maximum
    leverage: Floats  # (n,)
    studentized: Floats  # (n,) against the error SD of the other rows
    cook: Floats  # (n,)


@dataclass(frozen=True)
class Wald:
    statistic: Floats
    p_value: Floats  # two-sided
    low: Floats
    high: Floats


def wald(estimates: Floats, se: Floats, df: float | None) -> Wald:
    """Tests against zero and 95% intervals: Student's t, or the normal when df is None."""
    statistic = estimates / np.where(se > 0, se, np.nan)
    if df is None:
        tail, quantile = ndtr(-np.abs(statistic)), ndtri(UPPER_QUANTILE)
    else:
        tail, quantile = stdtr(df, -np.abs(statistic)), stdtrit(df, UPPER_QUANTILE)
    return Wald(statistic, 2 * tail, estimates - quantile * se, estimates + quantile * se)


def basis_standard_errors(basis: Basis) -> Floats:
    """√diag (XᵀWX)⁻¹, (p + 1,) with the intercept first; NaN where not estimable."""
    estimable = np.append(basis.intercept_estimable, basis.estimable)
    return np.where(estimable, np.linalg.norm(loadings(basis), axis=1), np.nan)


def linear_inference(
    X: Floats, y: Floats, fit: LeastSquares, weights: Floats | None = None
) -> LinearInference:
    """Everything in one blocked pass over the X (n, p), y and weights that `fit` was made from."""
    basis, n = fit.basis, len(y)
    parameters = basis.rank + basis.intercept
    df = n - parameters
    errors = fit.residuals if weights is None else fit.residuals * np.sqrt(weights)
    rss = float(errors @ errors)
    sigma = float(np.sqrt(rss / df)) if df > 0 else np.nan
    unit_se = basis_standard_errors(basis)
    sandwich = _sandwich(X, errors, weights, basis)

    studentized, cook = np.full(n, np.nan), np.full(n, np.nan)
    log_likelihood = np.nan
    if df > 0 and not fit.perfect:
        free = np.where(sandwich.leverage < 1, 1 - sandwich.leverage, np.nan)
        internal = errors / (sigma * np.sqrt(free))
        if parameters:
            cook = internal**2 * sandwich.leverage / (free * parameters)
        if df > 1:
            with np.errstate(divide="ignore"):  # infinite when the other rows fit exactly
                studentized = internal * np.sqrt((df - 1) / np.maximum(df - internal**2, 0.0))
        log_weights = 0.0 if weights is None else np.log(weights).sum()
        log_likelihood = float(log_weights - n * (np.log(2 * np.pi * rss / n) + 1)) / 2

    deviations = y
    if basis.intercept:
        deviations = y - y[0]  # exact zeros for a constant target
        deviations = deviations - np.average(deviations, weights=weights)
    total = float(deviations @ (deviations if weights is None else weights * deviations))
    unexplained = min(rss / total, 1.0) if total > 0 else np.nan
    return LinearInference(
        se=sigma * unit_se,
        se_hc3=np.where(np.isnan(sigma * unit_se) | sandwich.undefined, np.nan, sandwich.se),
        sigma=sigma,
        df_residual=df,
        r_squared=1 - unexplained,
        adj_r_squared=1 - unexplained * (n - basis.intercept) / df if df > 0 else np.nan,
        log_likelihood=log_likelihood,
        leverage=sandwich.leverage,
        studentized=studentized,
        cook=cook,
    )


def loadings(basis: Basis) -> Floats:
    """A (p + 1, r + 1) with (intercept, slopes) = A Qᵀ√w y, the constant being first in Q."""
    maps = np.zeros((len(basis.center) + 1, basis.rank + 1))
    maps[0, 0] = basis.intercept / np.sqrt(basis.total_weight)
    maps[0, 1:] = -basis.center @ basis.whitener
    maps[1:, 1:] = basis.whitener
    return maps


@dataclass(frozen=True)
class _Sandwich:
    leverage: Floats  # (n,)
    se: Floats  # (p + 1,)
    undefined: Bools  # (p + 1,) depends on a row of leverage 1, whose error cannot be seen


def _sandwich(X: Floats, errors: Floats, weights: Floats | None, basis: Basis) -> _Sandwich:
    """HC3: the covariance A Qᵀ diag(e / (1 − h))² Q Aᵀ."""
    maps = loadings(basis)
    tolerance = ROUNDING_MARGIN * basis.rounding
    negligible = np.sqrt(tolerance) * np.linalg.norm(maps, axis=1)
    leverage = np.empty(len(X))
    undefined = np.zeros(len(maps), dtype=bool)

    def meat_of(span: slice) -> Floats:
        meat = np.zeros((basis.rank + 1, basis.rank + 1))
        for rows in blocks_of(span, X.shape[1]):
            Q = np.empty((rows.stop - rows.start, basis.rank + 1))
            Q[:, 0], Q[:, 1:] = maps[0, 0], basis.whiten(X[rows])
            if weights is not None:
                Q *= np.sqrt(weights[rows])[:, None]
            h = np.einsum("ij,ij->i", Q, Q)
            alone = h > 1 - tolerance
            if alone.any():
                undefined[(np.abs(Q[alone] @ maps.T) > negligible).any(axis=0)] = True
            leverage[rows] = np.where(alone, 1.0, h)
            Q *= (errors[rows] / np.where(alone, np.inf, 1 - h))[:, None]
            meat += Q.T @ Q
        return meat

    meat = sum(in_parts(meat_of, *X.shape))
    variances = np.einsum("ij,ij->i", maps @ meat, maps)
    return _Sandwich(leverage, np.sqrt(np.maximum(variances, 0.0)), undefined)
