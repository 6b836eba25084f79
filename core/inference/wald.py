"""Wald tests and intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from core.arrays import Floats

UPPER_QUANTILE = 0.975  # of a 95% interval


@dataclass(frozen=True)
class Wald:
    """NaN where there is no finite or unique value."""

    estimate: Floats
    se: Floats
    df: float | None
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
    return Wald(estimates, se, df, 2 * tail, estimates - quantile * se, estimates + quantile * se)
