"""Standard errors that hold when errors are correlated in time, and uneven too."""

from dataclasses import dataclass

import numpy as np
import scipy  # which loads each of its packages on first use

from core.arrays import Floats, Ints
from core.inference.wald import basis_standard_errors, loadings
from core.solvers.linalg.basis import Basis

MAX_LAG_SHARE = 0.25  # longer windows leave too few independent stretches to average over
MAX_RHO = 0.98


@dataclass(frozen=True)
class NeweyWest:
    se: Floats  # (p + 1,) intercept first
    lags: int
    df: float  # the equivalent degrees of freedom of Bartlett's window


def newey_west(X: Floats, scores: Floats, basis: Basis, order: Ints) -> NeweyWest:
    """`scores` (n,) is weight times residual, and `order` lists the rows in time.

    The window is Bartlett's, with the length that Andrews's AR(1) rule gives the residuals.
    """
    n, scores = len(order), scores[order]
    rho = float(np.clip(scores[1:] @ scores[:-1] / (scores @ scores or 1), -MAX_RHO, MAX_RHO))
    lags = int(min(1.1447 * (n * (2 * rho / (1 - rho**2)) ** 2) ** (1 / 3), MAX_LAG_SHARE * n))
    maps = loadings(basis)
    variances = np.empty(len(maps))
    for j, row in enumerate(maps):
        moves = (row[0] * maps[0, 0] + basis.combine(X, basis.whitener @ row[1:]))[order] * scores
        # Bartlett's weighted sum of autocovariances is the sum of squared moving sums.
        sums = scipy.ndimage.uniform_filter1d(np.pad(moves, lags), lags + 1, mode="constant")
        variances[j] = (lags + 1) * (sums @ sums)
    spare = n - basis.rank - basis.intercept
    se = np.sqrt(variances * n / spare) if spare > 0 else np.full(len(maps), np.nan)
    se[np.isnan(basis_standard_errors(basis))] = np.nan
    return NeweyWest(se, lags, min(1.5 * n / (lags + 1), spare))
