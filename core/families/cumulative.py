"""Ordered classes 0 to K − 1 under proportional odds: logit P(y > k) = η − cut k.

With its cut points held, an ordinal model has one linear predictor like any other. That is how
checks and the repair search see it. The estimator learns the cut points too.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from core.arrays import Floats
from core.families.binomial import BINOMIAL
from core.families.family import Family, Need, Words

HIGHER = "the log-odds of a higher {response}"
REACH, GRID_POINTS = 20.0, 2_001


@dataclass(frozen=True)
class Cumulative(Family):
    """Its mean is the expected place of the class."""

    cuts: tuple[float, ...] = (0.0,)  # they average zero
    model, title, task = "ordinal", "Ordinal regression", "multiclass"
    words = Words(
        "log-odds",
        HIGHER,
        HIGHER,
        "the predicted log-odds",
        observed="{response}, from 0 for the lowest",
        predicted="Mean place, from 0",
        loss="log loss",
        ratio="Odds ratio",
        multiplied="the odds of a higher {response}",
    )
    offers = tuple[Need, ...](["working_fit", "ordered", "separable"])
    dispersion = 1.0
    attenuation = 0.5

    def margins(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """How far η lies above the class's lower cut point, and below its upper one."""
        ends, place = np.array([-np.inf, *self.cuts, np.inf]), y.astype(np.int64)
        return eta - ends[place], ends[place + 1] - eta

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(sum(BINOMIAL.mean(eta - cut) for cut in self.cuts))

    @cached_property
    def _grid(self) -> Floats:
        return np.linspace(self.cuts[0] - REACH, self.cuts[-1] + REACH, GRID_POINTS)

    def link(self, mean: Floats) -> Floats:
        return np.asarray(np.interp(mean, self.mean(self._grid), self._grid, -np.inf, np.inf))

    def variance(self, mean: Floats) -> Floats:
        eta = self.link(mean)
        square = sum((2 * k + 1) * BINOMIAL.mean(eta - cut) for k, cut in enumerate(self.cuts))
        return np.asarray(np.maximum(square - self.mean(eta) ** 2, 0))

    def unit_deviance(self, y: Floats, eta: Floats) -> Floats:
        above, below = self.margins(y, eta)
        widths = np.log(-np.expm1(-np.diff([-np.inf, *self.cuts, np.inf])))[y.astype(np.int64)]
        return np.asarray(2 * (np.logaddexp(0, -above) + np.logaddexp(0, -below) - widths))

    def gradient_hessian(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        lower, higher = (BINOMIAL.mean(-margin) for margin in self.margins(y, eta))
        return higher - lower, lower * (1 - lower) + higher * (1 - higher)

    def information(self, eta: Floats) -> Floats:
        chances = class_probabilities(np.subtract.outer(eta, self.cuts))
        return np.asarray(np.maximum(1 - (chances**3).sum(axis=-1), 0) / 3)

    def pearson_residuals(self, y: Floats, eta: Floats) -> Floats:
        return np.asarray(
            -self.gradient_hessian(y, eta)[0] / np.sqrt(np.maximum(self.information(eta), 1e-12))
        )

    def free_direction(self, y: Floats) -> Floats:
        return np.where(y == len(self.cuts), 1.0, -1.0 * (y == 0))

    def tail_probability(self, y: Floats, eta: Floats) -> Floats:
        return BINOMIAL.mean(np.minimum(*self.margins(y, eta)))

    def first_nuisance(self, y: Floats) -> tuple[float, ...]:
        cuts = BINOMIAL.link(np.cumsum(np.bincount(y.astype(np.int64)))[:-1] / len(y))
        return tuple((cuts - cuts.mean()).tolist())

    def having(self, nuisance: tuple[float, ...]) -> Self:
        return replace(self, cuts=nuisance)


def class_probabilities(higher: Floats) -> Floats:
    """From the log-odds (..., K − 1) of passing each cut point to the chances (..., K)."""
    far = np.full((*higher.shape[:-1], 1), np.inf)
    above, below = np.concatenate([far, higher], -1), np.concatenate([-higher, far], -1)
    return np.asarray(BINOMIAL.mean(above) * BINOMIAL.mean(below) * -np.expm1(-above - below))


CUMULATIVE = Cumulative()
