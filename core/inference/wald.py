"""Wald tests and intervals."""

from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import stdtr, stdtrit

from core.arrays import Floats, Ints
from core.inference.covariance import Covariance
from core.solvers.linalg.basis import MANY_CODES, well_conditioned_root

UPPER_QUANTILE = 0.975  # of a 95% interval
SINGULAR = 1e-7  # few clusters cannot estimate the covariance of many terms


@dataclass(frozen=True)
class Wald:
    """NaN where there is no finite or unique value."""

    estimate: Floats
    se: Floats
    df: Floats  # infinite for the normal distribution
    p_value: Floats  # two-sided
    low: Floats
    high: Floats
    covariances: tuple[Covariance, ...] = ()  # their sum gives the estimates' correlations

    def root(self, places: Ints | slice = slice(None)) -> Floats:
        """L of the estimates' covariance L Lᵀ, with a row for each in `ravel`'s order."""
        root = np.nan_to_num(np.hstack([each.root(places) for each in self.covariances]))
        lengths, se = np.linalg.norm(root, axis=1), self.se.ravel()[places]
        known = np.isfinite(se) & (lengths > 0)
        return np.asarray(root * np.divide(se, lengths, out=np.ones(len(se)), where=known)[:, None])

    def joint(self, places: Ints) -> tuple[float, float]:
        """Wald's χ² for these estimates all being zero, and its degrees of freedom for error."""
        se, df = self.se.ravel()[places], self.df.ravel()[places]
        if not ((se > 0).all() and (df > 0).all()):
            return np.nan, np.nan
        sizes = self.estimate.ravel()[places] / se
        if len(places) >= MANY_CODES and (triangle := self._correlations_root(places)) is not None:
            whitened = solve_triangular(triangle, sizes, trans="T", check_finite=False)
            return float(whitened @ whitened), float(df.min())
        root = self.root(places) / se[:, None]
        whitened, _, rank, _ = np.linalg.lstsq(root, sizes, rcond=SINGULAR)
        return float(whitened @ whitened) if rank == len(places) else np.nan, float(df.min())

    def _correlations_root(self, places: Ints) -> Floats | None:
        block = reduce(iadd, (each.among(places) for each in self.covariances))
        if not (block.diagonal() > 0).all():
            return None
        block /= (spreads := np.sqrt(block.diagonal()))
        block /= spreads[:, None]
        return well_conditioned_root(block)


def wald(
    estimates: Floats, se: Floats, df: Floats | float = np.inf, *covariances: Covariance
) -> Wald:
    """Tests against zero and 95% intervals, by Student's t."""
    df = np.where(np.isnan(se), np.nan, df)
    tail = stdtr(df, -np.abs(estimates / np.where(se > 0, se, np.nan)))
    margin = stdtrit(df, UPPER_QUANTILE) * se
    return Wald(estimates, se, df, 2 * tail, estimates - margin, estimates + margin, covariances)
