"""Skew and tail weight by L-moments, which one wild value cannot dominate as it does kurtosis."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from core.arrays import Floats

NORMAL_WEIGHT = 30 / np.pi * np.arctan(np.sqrt(2)) - 9  # τ₄ of the normal, 0.1226
# n times the variances of τ₃ and τ₄ in large normal samples, and their small-sample terms.
SKEW_VARIANCE, WEIGHT_VARIANCE = (0.1866, 0.8), (0.0883, 0.7)


@dataclass(frozen=True)
class Tails:
    skew: float  # τ₃
    weight: float  # τ₄
    skew_se: float  # both under normality
    weight_se: float

    @property
    def skew_p_value(self) -> float:
        return float(2 * ndtr(-abs(self.skew) / self.skew_se))

    @property
    def weight_p_value(self) -> float:
        """One-sided: light tails only make intervals cautious."""
        return float(ndtr((NORMAL_WEIGHT - self.weight) / self.weight_se))


def tails(errors: Floats) -> Tails:
    """Of four or more finite errors (n,)."""
    n, terms = len(errors), np.sort(errors - errors.mean())
    b = [0.0]
    for k in range(1, 4):
        terms = terms * (np.arange(n) - k + 1) / (n - k)
        b.append(float(terms.mean()))
    scale = 2 * b[1] or np.inf
    skew, weight = 6 * b[2] - 6 * b[1], 20 * b[3] - 30 * b[2] + 12 * b[1]
    skew_se, weight_se = (((v + c / n) / n) ** 0.5 for v, c in (SKEW_VARIANCE, WEIGHT_VARIANCE))
    return Tails(skew / scale, weight / scale, skew_se, weight_se)
