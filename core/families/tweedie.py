"""Amounts from zero up, with the log link and a variance of φ μ^power."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from core.arrays import Floats
from core.families.distributions import Amounts, Distribution
from core.families.family import Family, Need, Words

LOG = "log(expected {response})"
MAX_LINEAR = 150.0  # exp of this can still be squared twice
POWERS = (1.05, 1.95)  # nearer 1, the density breaks up into spikes
LEARNED_ROWS, SERIES_TERMS = 5_000, 25


def log_words(ratio: str) -> Words:
    return Words(
        LOG,
        LOG,
        LOG,
        "log(predicted {response})",
        residual="Quantile residual",
        ratio=ratio,
        multiplied="the expected {response}",
        inverse="exp(η)",
    )


@dataclass(frozen=True)
class Tweedie(Family):
    """Between the Poisson's power of 1 and the gamma's of 2, it is a Poisson sum of gammas."""

    power: float = 1.5
    model, title = "tweedie", "Tweedie regression"
    words = log_words("Ratio of means")
    offers = tuple[Need, ...](["log_link", "absorb", "amounts", "separable"])
    attenuation = 0.5

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.clip(eta, -MAX_LINEAR, MAX_LINEAR))

    def link(self, mean: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(mean)

    def variance(self, mean: Floats) -> Floats:
        return np.asarray(mean**self.power)

    def unit_deviance(self, y: Floats, eta: Floats) -> Floats:
        """From log(μ / y), since the usual form loses its digits in large values."""
        low, high, some = 1 - self.power, 2 - self.power, np.where(y > 0, y, 1.0)
        gap = (eta - np.log(some)).clip(-MAX_LINEAR, MAX_LINEAR)
        above, below = (np.expm1(k * gap) / k if k else gap for k in (high, low))
        return np.asarray(
            2 * np.where(y > 0, some**high * (above - below), above + 1 / (high or 1))
        )

    def gradient_hessian(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        low, high = 1 - self.power, 2 - self.power
        own, observed = self.mean(high * eta), y * self.mean(low * eta)
        return own - observed, high * own - low * observed

    def validate(self, y: Floats) -> str | None:
        return None if y.min() >= 0 else "0 or more"

    def free_direction(self, y: Floats) -> Floats:
        return (y > 0).astype(np.float64) - 1

    def having(self, nuisance: tuple[float, ...]) -> Self:
        return replace(self, power=nuisance[0])

    def learn_nuisance(self, y: Floats, eta: Floats, weights: Floats) -> tuple[float, ...] | None:
        """The power of greatest likelihood, to two decimals."""
        rows, unit = np.random.default_rng(0).permutation(len(y))[:LEARNED_ROWS], y.mean()
        y, mean, weights = (
            y[rows] / unit,
            self.mean(eta[rows]) / unit,
            weights[rows] / weights.mean(),
        )
        first = self.pearson_dispersion(y, np.log(mean), weights, len(y))
        best = scipy.optimize.minimize(
            lambda own: -log_density(y, mean, np.exp(own[1]) / weights, own[0]).mean(),
            [self.power, np.log(np.clip(first, 1e-6, 1e3))],
            method="L-BFGS-B",
            bounds=[POWERS, (-15, 10)],
        )
        return (round(float(best.x[0]), 2),)

    def distribution(
        self, y: Floats, eta: Floats, weights: Floats | None, df: float
    ) -> Distribution:
        dispersion = max(self.pearson_dispersion(y, eta, weights, df), 1e-100)
        return Amounts(self.power, dispersion)


def log_density(y: Floats, mean: Floats, dispersion: Floats, power: float) -> Floats:
    """Dunn and Smyth's (2005) series over the number of gammas, summed around its largest term."""
    shape, some = (2 - power) / (power - 1), np.where(y > 0, y, 1.0)
    rate = mean ** (2 - power) / (dispersion * (2 - power))
    scaled = some / (dispersion * (power - 1) * mean ** (power - 1))
    peak = some ** (2 - power) / (dispersion * (2 - power))
    stride = np.ceil(np.sqrt(peak / (1 + shape)) / 2)
    first = np.maximum(np.rint(peak) - SERIES_TERMS // 2 * stride, 1)
    j = first + np.arange(SERIES_TERMS)[:, None] * stride
    terms = j * (np.log(rate) + shape * np.log(scaled))
    terms -= scipy.special.gammaln(j + 1) + scipy.special.gammaln(shape * j)
    series = scipy.special.logsumexp(terms, axis=0) + np.log(stride / some) - scaled
    return np.asarray(np.where(y > 0, series, 0) - rate)


TWEEDIE = Tweedie()
