"""Outcomes of 0 or 1, with the logit link.

1 − p is never found by subtraction, so that it keeps its digits as p nears 1.
"""

import numpy as np
import scipy

from core.arrays import Floats
from core.families.family import Family, Words


class Binomial(Family):
    model, title, task = "logistic", "Logistic regression", "binary"
    words = Words(
        unit="log-odds",
        linear="the log-odds that {response} is {positive}",
        short="the log-odds of {response}",
        fitted="the predicted log-odds",
        mean="the chance that {response} is {positive}",
        observed="{response} is {positive}",
        predicted="Chance of {positive}",
        residual="Outcome minus predicted chance",
        loss="log loss",
        ratio="Odds ratio",
        multiplied="the odds of {positive}",
    )
    offers = ("separable",)
    dispersion = 1.0
    attenuation = 0.5

    def mean(self, eta: Floats) -> Floats:
        with np.errstate(over="ignore"):  # SciPy's expit takes three times as long
            return np.asarray(1 / (1 + np.exp(-eta)))

    def link(self, mean: Floats) -> Floats:
        return np.asarray(scipy.special.logit(mean))

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def unit_deviance(self, y: Floats, eta: Floats) -> Floats:
        wrong = np.maximum(-self.free_direction(y) * eta, 0)
        return np.asarray(2 * (np.log1p(np.exp(-np.abs(eta))) + wrong))

    def gradient_hessian(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        odds = np.exp(-np.abs(eta))  # one exponential, of the less likely class, serves both
        p, q = (np.maximum(odds, likelier) / (1 + odds) for likelier in (eta > 0, eta <= 0))
        return (1 - y) * p - y * q, p * q

    def information(self, eta: Floats) -> Floats:
        odds = np.exp(-np.abs(eta))
        return np.asarray(odds / (1 + odds) ** 2)

    def free_direction(self, y: Floats) -> Floats:
        return 2.0 * (y > 0) - 1

    def tail_probability(self, y: Floats, eta: Floats) -> Floats:
        return self.mean(self.free_direction(y) * eta)


BINOMIAL = Binomial()
