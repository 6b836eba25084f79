"""Covariances of the coefficients, each as loadings @ meat @ loadingsᵀ.

With √w X = QR, the loadings are R⁻¹, so the bread (XᵀWX)⁻¹ is never formed and loses no digits. A
meat is the covariance of Qᵀe, for the Pearson residuals e.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.solvers.linalg.basis import Basis
from core.solvers.linalg.matrix import Matrix
from core.solvers.linalg.row_blocks import row_blocks, sum_blocks

MAX_LAG_SHARE = 0.25  # longer windows leave too few independent stretches to average over
MAX_RHO = 0.98


@dataclass(frozen=True)
class Covariance:
    """Of the intercept and the p slopes."""

    loadings: Floats  # (1 + p, 1 + r)
    meat: Floats  # (1 + r, 1 + r)
    defined: Bools  # (1 + p,)
    df: float | None  # of its t tests; None for the normal distribution

    @cached_property
    def se(self) -> Floats:
        variances = np.einsum("ij,ij->i", self.loadings @ self.meat, self.loadings)
        return np.where(self.defined, np.sqrt(np.maximum(variances, 0.0)), np.nan)

    @cached_property
    def matrix(self) -> Floats:
        """(1 + p, 1 + p), with NaN for what is not defined. Built on request: wide, it is huge."""
        known = np.where(self.defined[:, None], self.loadings, np.nan)
        return np.asarray(known @ self.meat @ known.T)


def independent_meat(X: Matrix, basis: Basis, scores: Floats) -> Floats:
    """Σ sᵢ² qᵢqᵢᵀ, where `scores` (n,) are weight times residual and qᵢ is not weighted."""
    if X.sparse is not None and basis.from_gram:
        maps = basis.loadings.copy()
        maps[0, 1:] = 0.0  # the sandwich is already centred
        return maps.T @ X.sandwich(scores**2, basis.center) @ maps

    def products(rows: slice) -> Floats:
        contributions = basis.orthonormal(X.take(rows)) * scores[rows, None]
        return contributions.T @ contributions

    return sum_blocks(products, *X.shape)


def newey_west_lags(scores: Floats) -> int:
    """Andrews's (1991) AR(1) rule for Bartlett's window, on scores (n,) in time order."""
    rho = float(np.clip(scores[1:] @ scores[:-1] / (scores @ scores or 1), -MAX_RHO, MAX_RHO))
    wanted = 1.1447 * (len(scores) * (2 * rho / (1 - rho**2)) ** 2) ** (1 / 3)
    return int(min(wanted, MAX_LAG_SHARE * len(scores)))


def newey_west_meat(X: Matrix, basis: Basis, scores: Floats, order: Ints, lags: int) -> Floats:
    """Bartlett's weighted sum of autocovariances, which is the sum of squared moving sums."""

    def contributions(times: Ints) -> Floats:
        inside = (times >= 0) & (times < len(order))
        rows = order[times.clip(0, len(order) - 1)]
        return np.asarray(basis.orthonormal(X.take(rows)) * (scores[rows] * inside)[:, None])

    meat, window = np.zeros((basis.rank + 1,) * 2), np.zeros(basis.rank + 1)
    for span in row_blocks(len(order) + lags, X.shape[1]):
        times = np.arange(span.start, span.stop)
        sums = window + np.cumsum(contributions(times) - contributions(times - lags - 1), axis=0)
        meat, window = meat + sums.T @ sums, sums[-1]
    return meat / (lags + 1)
