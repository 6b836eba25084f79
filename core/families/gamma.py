"""Positive amounts whose SD is proportional to their mean, with the log link."""

from core.arrays import Floats
from core.families.tweedie import Tweedie


class Gamma(Tweedie):
    model, title = "gamma", "Gamma regression"
    offers = ("log_link", "absorb", "amounts")
    attenuation = 1.0

    def validate(self, y: Floats) -> str | None:
        return None if y.min() > 0 else "above 0. Tweedie regression allows zeros"

    def learn_nuisance(self, y: Floats, eta: Floats, weights: Floats) -> None:
        return None


GAMMA = Gamma(power=2.0)
