"""Positive amounts whose SD is proportional to their mean, with the log link."""

import numpy as np

from core.arrays import Floats
from core.families.family import Family, Words

LOG = "log({response})"


class Gamma(Family):
    model, title = "gamma", "Gamma regression"
    words = Words(LOG, LOG, LOG, f"predicted {LOG}", ratio="Ratio")

    def mean(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def variance(self, mean: Floats) -> Floats:
        return mean**2

    def unit_deviance(self, y: Floats, eta: Floats) -> Floats:
        excess = np.log(y) - eta
        return 2 * (np.expm1(excess) - excess)

    def gradient_hessian(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        ratio = y * np.exp(-eta)
        return 1 - ratio, ratio

    def validate(self, y: Floats) -> str | None:
        return None if y.min() > 0 else "above 0"


GAMMA = Gamma()
