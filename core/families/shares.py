"""Shares with the logit link: successes out of trials, and fractions that count nothing."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from core.arrays import Floats
from core.families.binomial import BINOMIAL
from core.families.distributions import Distribution, Shares, Successes
from core.families.family import Family, Need, Words

LOGIT = "the log-odds of {response}"
PERCENT = 100.0


@dataclass(frozen=True)
class Fraction(Family):
    """Papke and Wooldridge's (1996) quasi-likelihood, for a share of `top`."""

    top: float = 1.0
    model, title = "fractional_logit", "Fractional logit"
    words = Words(
        "log-odds",
        LOGIT,
        LOGIT,
        "the predicted log-odds",
        residual="Quantile residual",
        ratio="Odds ratio",
        inverse="1 / (1 + exp(−η))",
    )
    offers = tuple[Need, ...](["separable"])
    attenuation = 0.5

    def mean(self, eta: Floats) -> Floats:
        return self.top * BINOMIAL.mean(eta)

    def link(self, mean: Floats) -> Floats:
        return BINOMIAL.link(mean / self.top)

    def variance(self, mean: Floats) -> Floats:
        return mean * (self.top - mean)

    def unit_deviance(self, y: Floats, eta: Floats) -> Floats:
        share, rest = y / self.top, 1 - y / self.top
        own = scipy.special.xlogy(share, share) + scipy.special.xlogy(rest, rest)
        return np.asarray(
            np.maximum(2 * (own + share * np.logaddexp(0, -eta) + rest * np.logaddexp(0, eta)), 0)
        )

    def gradient_hessian(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        return BINOMIAL.gradient_hessian(y / self.top, eta)

    def information(self, eta: Floats) -> Floats:
        return BINOMIAL.information(eta)

    def pearson_residuals(self, y: Floats, eta: Floats) -> Floats:
        return -self.gradient_hessian(y, eta)[0] / np.sqrt(
            np.maximum(self.information(eta), 1e-300)
        )

    def validate(self, y: Floats) -> str | None:
        return None if y.min() >= 0 and y.max() <= PERCENT else "from 0 to 1, or from 0 to 100"

    def free_direction(self, y: Floats) -> Floats:
        return (y >= self.top) - 1.0 * (y <= 0)

    def first_nuisance(self, y: Floats) -> tuple[float, ...]:
        return (PERCENT if y.max() > 1 else 1.0,)

    def having(self, nuisance: tuple[float, ...]) -> Self:
        return replace(self, top=nuisance[0])

    def distribution(
        self, y: Floats, eta: Floats, weights: Floats | None, df: float
    ) -> Distribution:
        dispersion = max(self.pearson_dispersion(y, eta, weights, df), 1e-12)
        return Shares(self.top, dispersion, ends=bool(self.free_direction(y).any()))


class OutOfTrials(Fraction):
    """As in R, the response is the share of successes and the trials are its weight."""

    model, title = "binomial", "Binomial regression"
    words = Fraction.words._replace(
        mean="the chance of {response} in a trial", observed="{response} per trial"
    )
    offers = ("counts", "separable")

    def first_nuisance(self, y: Floats) -> tuple[float, ...]:
        return ()

    def log_likelihoods(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        hits, misses = y * weights, (1 - y) * weights
        ways = -scipy.special.betaln(hits + 1, misses + 1) - np.log(weights + 1)
        return np.asarray(ways - hits * np.logaddexp(0, -eta) - misses * np.logaddexp(0, eta))

    def distribution(
        self, y: Floats, eta: Floats, weights: Floats | None, df: float
    ) -> Distribution:
        pairs = 0.0 if weights is None else weights.mean() - 1
        excess = self.pearson_dispersion(y, eta, weights, df) - 1
        return Successes(min(excess / pairs, 1.0) if pairs > 0 else 0.0)


FRACTION, OUT_OF_TRIALS = Fraction(), OutOfTrials()
