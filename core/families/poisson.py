"""Counts with the log link: Poisson, and negative binomial with the variance μ + μ²/θ."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from core.arrays import Floats
from core.families.distributions import Counts, Distribution
from core.families.tweedie import Tweedie, log_words

MIN_THETA = 1e-4
# Times the mean count. From the first θ is lost in rounding, and the second stands for the Poisson.
LARGE_THETA, POISSON_THETA = 1e3, 1e6


class Poisson(Tweedie):
    model, title = "poisson", "Poisson regression"
    words = log_words("Rate ratio")
    offers = ("log_link", "absorb", "counts", "separable")

    def gradient_hessian(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        return (mean := self.mean(eta)) - y, mean

    def level(self, y: Floats, weights: Floats, offset: Floats | None = None) -> float:
        if offset is None or type(self) is not Poisson:
            return super().level(y, weights, offset)
        top = offset.max()
        return float(self.link(weights @ y / (weights @ np.exp(offset - top))) - top)

    def learn_nuisance(self, y: Floats, eta: Floats, weights: Floats) -> tuple[float, ...] | None:
        return None

    def log_likelihoods(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        return np.asarray(weights * (y * eta - self.mean(eta) - scipy.special.gammaln(y + 1)))

    def distribution(
        self, y: Floats, eta: Floats, weights: Floats | None, df: float
    ) -> Distribution:
        if (y % 1).any():  # only the mean is the Poisson's
            return Tweedie.distribution(POISSON, y, eta, weights, df)
        if theta := likeliest_theta(y, self.mean(eta), np.ones(len(y))):
            return Counts(theta)
        return Counts(
            dispersion=float(np.clip(POISSON.pearson_dispersion(y, eta, None, df), 0.05, 1))
        )


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    theta: float = 1.0
    model, title = "negative_binomial", "Negative binomial regression"

    def variance(self, mean: Floats) -> Floats:
        return mean + mean**2 / self.theta

    def unit_deviance(self, y: Floats, eta: Floats) -> Floats:
        mean, theta, some = self.mean(eta), self.theta, np.where(y > 0, y, 1.0)
        own = y * (np.log1p(theta / mean) - np.log1p(theta / some))
        return np.asarray(2 * (own + theta * (np.log1p(mean / theta) - np.log1p(y / theta))))

    def gradient_hessian(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        mean = self.mean(eta)
        share = self.theta / (self.theta + mean)
        return (mean - y) * share, mean * share**2 * (1 + y / self.theta)

    def first_nuisance(self, y: Floats) -> tuple[float, ...]:
        return (1.0,)

    def learn_nuisance(self, y: Floats, eta: Floats, weights: Floats) -> tuple[float, ...]:
        return (likeliest_theta(y, self.mean(eta), weights) or POISSON_THETA * np.ceil(y.mean()),)

    def having(self, nuisance: tuple[float, ...]) -> Self:
        return replace(self, theta=nuisance[0])

    def log_likelihoods(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        theta, ratio = self.theta, self.mean(eta) / self.theta
        ways = -scipy.special.betaln(theta, y + 1) - np.log(theta + y)
        return np.asarray(
            weights * (ways + scipy.special.xlogy(y, ratio) - (y + theta) * np.log1p(ratio))
        )


def theta_scores(y: Floats, mean: Floats, theta: float) -> Floats:
    """Each row's derivative of the log-likelihood in θ."""
    which = np.searchsorted(values := np.unique(y), y)
    gammas = scipy.special.digamma(values + theta) - scipy.special.digamma(theta)
    return np.asarray(gammas[which] - np.log1p(mean / theta) + (mean - y) / (mean + theta))


def likeliest_theta(y: Floats, mean: Floats, weights: Floats) -> float | None:
    """None if the counts vary no more than a Poisson's."""

    def slope(log: float) -> float:
        return float(weights @ theta_scores(y, mean, np.exp(log)))

    low, high = np.log([MIN_THETA, LARGE_THETA * max(y.mean(), 1)])
    if slope(high) >= 0:
        return None
    return (
        MIN_THETA
        if slope(low) <= 0
        else float(np.exp(scipy.optimize.brentq(slope, low, high, xtol=1e-11)))
    )


POISSON, NEGATIVE_BINOMIAL = Poisson(power=1.0), NegativeBinomial(power=1.0)
