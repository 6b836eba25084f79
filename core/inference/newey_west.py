"""The covariance for errors that carry over in time."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import toeplitz

from core.arrays import Bools, Floats, Ints
from core.inference.covariance import Covariance, Linearised

MAX_PERIODS = 1_000  # more moments are pooled into this many runs, which loses next to nothing
MAX_LAG_SHARE = 0.25  # longer windows leave too few independent stretches to average over
MAX_RHO = 0.98
# In standard errors of ρ. Too low a ρ costs far more coverage than too high a one costs width.
CAUTION = 1.5


class Periods(NamedTuple):
    """Sums over the rows of each period, in order."""

    rows: Floats
    residuals: Floats
    orthonormal: Floats
    scores: Floats


def newey_west(fit: Linearised, moments: Ints) -> Covariance:
    """For rows at these moments (n,), numbered from 0 without gaps."""
    codes = moments * min(int(moments.max()) + 1, MAX_PERIODS) // (moments.max() + 1)
    independent = None
    if moments.max() + 1 < len(moments):
        own = fit.sums(np.arange(len(codes)) % MAX_PERIODS, fit.residuals)
        independent = own.T @ own
    periods = Periods(
        np.bincount(codes).astype(np.float64),
        np.asarray(np.bincount(codes, fit.residuals), np.float64),
        fit.sums(codes, np.ones(len(codes))),
        fit.sums(codes, fit.residuals),
    )
    return newey_west_of_sums(fit.loadings, fit.defined, periods, independent)


def newey_west_of_sums(
    loadings: Floats, defined: Bools, totals: Periods, independent: Floats | None
) -> Covariance:
    """Newey and West's sandwich. `independent` is the meat of independent rows, if moments tie.

    Rows of one moment are summed first, as by Driscoll and Kraay. Bartlett's window has Andrews's
    (1991) length. The plain estimate is far too small in a short series, so each variance is
    divided by the share of it that would be found if the errors were AR(1).
    """
    periods, root, sums = len(totals.rows), np.sqrt(totals.rows), totals.scores
    Q, errors = totals.orthonormal / root[:, None], totals.residuals / root
    rho = float(np.clip(errors[1:] @ errors[:-1] / (errors @ errors or 1), -MAX_RHO, MAX_RHO))
    wanted = 1.1447 * (periods * (2 * rho / (1 - rho**2)) ** 2) ** (1 / 3)
    lags = int(min(wanted, MAX_LAG_SHARE * periods))
    window = toeplitz(np.maximum(1 - np.arange(periods) / (lags + 1), 0))

    shortfall = _shortfall(Q, Q @ loadings.T, window, rho)
    # Satterthwaite's degrees of freedom, which are few for a term that rests on a few periods.
    weights = np.square(Q @ loadings.T)
    df = weights.sum(axis=0) ** 2 / np.maximum(_forms(weights, window**2), np.finfo(float).tiny)
    df = np.clip(df, 1, min(1.5 * periods / (lags + 1), periods - 1) or np.nan)
    meat = sums.T @ window @ sums
    if independent is not None:
        # With few moments their sums can cancel, so no variance may fall below independent rows'.
        found, floor = (_forms(loadings.T, each) for each in (meat, independent))
        shortfall = np.maximum(shortfall, floor / np.maximum(found, np.finfo(float).tiny))
    return Covariance(loadings * np.sqrt(shortfall)[:, None], meat, defined, df)


def _shortfall(Q: Floats, influence: Floats, window: Floats, rho: float) -> Floats:
    """Each coefficient's true variance over the estimate's mean, under AR(1) errors."""
    periods = len(Q)
    spare = max(periods - np.square(Q).sum(), 1)
    rho += (np.sum(Q[1:] * Q[:-1]) * (1 + rho) + 2 * rho) / spare  # what fitting takes from it
    rho += CAUTION * np.sqrt(max(1 - rho**2, 0) / periods)
    errors = toeplitz(np.clip(rho, 0, 1 - 1 / periods) ** np.arange(periods))
    half = errors - Q @ (Q.T @ errors)
    found = _forms(influence, window * (half - half @ Q @ Q.T))
    return np.maximum(_forms(influence, errors) / np.where(found > 0, found, np.inf), 1)


def _forms(columns: Floats, matrix: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", columns, matrix @ columns))
