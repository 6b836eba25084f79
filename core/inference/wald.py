"""Wald tests and intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from core.arrays import Floats

UPPER_QUANTILE = 0.975  # of a 95% interval


@dataclass(frozen=True)
class Wald:
    """NaN where there is no finite or unique value."""

    estimate: Floats
    se: Floats
    df: Floats  # infinite for the normal distribution
    p_value: Floats  # two-sided
    low: Floats
    high: Floats


def wald(estimates: Floats, se: Floats, df: Floats | float = np.inf) -> Wald:
    """Tests against zero and 95% intervals, by Student's t."""
    df = np.where(np.isnan(se), np.nan, df)
    tail = stdtr(df, -np.abs(estimates / np.where(se > 0, se, np.nan)))
    margin = stdtrit(df, UPPER_QUANTILE) * se
    return Wald(estimates, se, df, 2 * tail, estimates - margin, estimates + margin)
