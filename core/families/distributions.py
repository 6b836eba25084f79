"""How single outcomes scatter about their mean, for quantile residuals and prediction intervals.

Each has a spread that is learned from the rows, even where the family would fix it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from core.arrays import Floats

Sizes = Floats | float  # precision weights, or trials
BISECTIONS, MEAN_BITS = 45, 14  # means that agree to this many bits share a quantile
FARTHEST = 1e-300


class _Tails(ABC):
    @abstractmethod
    def at_most(self, y: Floats, mean: Floats, sizes: Sizes = 1.0) -> Floats: ...

    @abstractmethod
    def at_least(self, y: Floats, mean: Floats, sizes: Sizes = 1.0) -> Floats: ...

    def _outcome(self, place: Floats, mean: Floats, sizes: Floats) -> Floats:
        """Every possible outcome in order, as `place` runs from 0 to 1."""
        return (mean + 1e-9) * place / (1 - place)

    def residuals(self, y: Floats, mean: Floats, sizes: Sizes = 1.0, seed: int = 0) -> Floats:
        """Dunn and Smyth's (1996) randomised quantile residuals, standard normal if all is well."""
        below, above = self.at_most(y, mean, sizes), self.at_least(y, mean, sizes)
        # Each tail is worked out from its own end, so that it keeps its digits.
        own, draws = (below + above - 1).clip(0, np.minimum(below, above)), _draws(seed, len(y))
        lower, upper = below - own * (1 - draws), above - own * draws
        size = -scipy.special.ndtri(np.maximum(np.minimum(lower, upper), FARTHEST))
        return np.asarray(np.where(lower < upper, -size, size))

    def quantile(self, level: float, mean: Floats, sizes: Sizes = 1.0) -> Floats:
        """The least outcome with at least this chance of not being passed."""
        fraction, exponent = np.frexp(mean)
        rounded = np.ldexp(np.rint(np.ldexp(fraction, MEAN_BITS)), exponent - MEAN_BITS)
        pairs, which = np.unique(rounded + 1j * np.nan_to_num(sizes), return_inverse=True)
        means, own = pairs.real, pairs.imag
        low, high = np.zeros(len(pairs)), np.full(len(pairs), 1 - 2.0**-BISECTIONS)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            enough = self.at_most(self._outcome(middle, means, own), means, own) >= level
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        found = self._outcome(np.where(low > 0, high, 0.0), means, own)[which]
        return np.where(np.isnan(mean), np.nan, found)


def _draws(seed: int, count: int) -> Floats:
    # A stream of its own, since a generated table may have been drawn with the same seed.
    return np.random.default_rng([seed, 1996]).random(count)


@dataclass(frozen=True)
class Counts(_Tails):
    """Negative binomial, or without θ a Poisson whose variance is `dispersion` times its mean."""

    theta: float | None = None
    dispersion: float = 1.0
    kind: Literal["counts"] = "counts"

    def at_most(self, y: Floats, mean: Floats, sizes: Sizes = 1.0) -> Floats:
        if theta := self.theta:
            return np.asarray(scipy.special.betainc(theta, y + 1, theta / (theta + mean)))
        shape = (y + 0.5) / self.dispersion + 0.5
        return np.asarray(scipy.special.gammaincc(shape, mean / self.dispersion))

    def at_least(self, y: Floats, mean: Floats, sizes: Sizes = 1.0) -> Floats:
        y, mean = np.broadcast_arrays(y, mean)
        chances, some = np.ones(y.shape), y > 0
        y, mean = np.maximum(y[some], 1), mean[some]
        if theta := self.theta:
            chances[some] = scipy.special.betainc(y, theta, mean / (theta + mean))
        else:
            shape = (y - 0.5) / self.dispersion + 0.5
            chances[some] = scipy.special.gammainc(shape, mean / self.dispersion)
        return chances

    def _outcome(self, place: Floats, mean: Floats, sizes: Floats) -> Floats:
        return np.floor((mean + 1) * place / (1 - place))


@dataclass(frozen=True)
class Amounts(_Tails):
    """Gamma, of variance φ μ^power. Below a power of 2, Tweedie's chance of zero beside a gamma."""

    power: float
    dispersion: float
    kind: Literal["amounts"] = "amounts"

    def _parts(self, mean: Floats, sizes: Sizes) -> tuple[Floats, Floats, Floats]:
        """The chance of more than zero, and then the shape and scale."""
        mean = np.maximum(mean, 1e-100)
        relative = self.dispersion / sizes * mean ** (self.power - 2)  # the variance over μ²
        some = -np.expm1(-1 / relative / (2 - self.power)) if self.power < 2 else np.ones_like(mean)
        shape = 1 / np.maximum((relative + 1) * some - 1, 1e-12)
        return some, shape, mean / some / shape

    def at_most(self, y: Floats, mean: Floats, sizes: Sizes = 1.0) -> Floats:
        some, shape, scale = self._parts(mean, sizes)
        return np.asarray(1 - some + some * scipy.special.gammainc(shape, y / scale))

    def at_least(self, y: Floats, mean: Floats, sizes: Sizes = 1.0) -> Floats:
        some, shape, scale = self._parts(mean, sizes)
        return np.where(y > 0, some * scipy.special.gammaincc(shape, y / scale), 1.0)


@dataclass(frozen=True)
class Successes(_Tails):
    """The share of n correlated trials, as a binomial of n / (1 + (n − 1) ρ) trials."""

    correlation: float = 0.0
    kind: Literal["successes"] = "successes"

    def at_most(self, y: Floats, mean: Floats, sizes: Sizes = 1.0) -> Floats:
        return self.at_least(1 - y, 1 - mean, sizes)

    def at_least(self, y: Floats, mean: Floats, sizes: Sizes = 1.0) -> Floats:
        n = np.maximum(sizes, 1)
        effective = n / np.maximum(1 + (n - 1) * self.correlation, 0.1)
        return np.where(y > 0, _beyond(np.maximum(y - 0.5 / n, 0), mean, effective), 1.0)

    def _outcome(self, place: Floats, mean: Floats, sizes: Floats) -> Floats:
        return np.floor(place * (sizes + 1)) / np.maximum(sizes, 1)


@dataclass(frozen=True)
class Shares(_Tails):
    """From 0 to `top`: a beta or, if some shares lie at the `ends`, a binomial of 1 / φ trials."""

    top: float
    dispersion: float
    ends: bool
    kind: Literal["shares"] = "shares"

    def at_most(self, y: Floats, mean: Floats, sizes: Sizes = 1.0) -> Floats:
        return self.at_least(self.top - y, self.top - mean, sizes)

    def at_least(self, y: Floats, mean: Floats, sizes: Sizes = 1.0) -> Floats:
        y, mean, trials = (
            y / self.top,
            (mean / self.top).clip(1e-12, 1 - 1e-12),
            sizes / self.dispersion,
        )
        if self.ends:
            return np.where(y > 0, _beyond(y, mean, trials), 1.0)
        total = np.maximum(trials - 1, 0.1)
        return np.asarray(scipy.special.betainc((1 - mean) * total, mean * total, 1 - y))

    def _outcome(self, place: Floats, mean: Floats, sizes: Floats) -> Floats:
        return self.top * place.round(12)


def _beyond(share: Floats, mean: Floats, trials: Sizes) -> Floats:
    """The binomial's upper tail, continued to any number of trials and any share."""
    return np.asarray(scipy.special.betainc(share * trials + 0.5, (1 - share) * trials + 0.5, mean))


Distribution = Counts | Amounts | Successes | Shares
