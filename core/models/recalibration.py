"""A second, one-dimensional model that mends a classifier's probabilities."""

from typing import Literal, Self

import numpy as np
from scipy.special import expit

from core.arrays import Floats
from core.families.binomial import BINOMIAL
from core.metrics.isotonic import isotonic
from core.records import Record
from core.solvers.glm.newton import glm

TILT = 0.05  # how far the ends move towards 0 and 1, so that extreme rows keep their order
SAME_RATE = 1e-9  # rounding can split one step in two, which would move its centre


class Platt(Record):
    """A logistic curve in the model's log-odds."""

    method: Literal["platt"] = "platt"
    intercept: float
    slope: float

    @classmethod
    def learn(cls, log_odds: Floats, y: Floats, weights: Floats | None) -> Self:
        # Each row is entered as both classes, weighted by its softened target.
        share, w = _softened(y), np.ones(len(y)) if weights is None else weights
        both = np.tile(log_odds, 2)[:, None], np.repeat([1.0, 0.0], len(y))
        line = glm(BINOMIAL, *both, np.concatenate([w * share, w * (1 - share)]))
        return cls(intercept=line.intercept, slope=float(line.coefficients[0]))

    def probability(self, log_odds: Floats) -> Floats:
        return np.asarray(expit(self.intercept + self.slope * log_odds))


class Isotonic(Record):
    """A rising curve of any shape, which is level beyond its ends."""

    method: Literal["isotonic"] = "isotonic"
    log_odds: tuple[float, ...]
    rates: tuple[float, ...]

    @classmethod
    def learn(cls, log_odds: Floats, y: Floats, weights: Floats | None) -> Self:
        steps = np.interp(log_odds, *isotonic(log_odds, _softened(y), weights))
        rates, place = np.unique(steps, return_inverse=True)
        rises = np.diff(rates, prepend=-1) > SAME_RATE
        rates, level = rates[rises], np.cumsum(rises)[place] - 1
        # Joining the steps' centres leaves no plateau, on which a threshold would flag all or none.
        corners = np.bincount(level, log_odds) / np.bincount(level)
        corners = np.concatenate([[log_odds.min() - 1], corners, [log_odds.max() + 1]])
        rates = np.concatenate([rates[:1] * (1 - TILT), rates, rates[-1:] + TILT * (1 - rates[-1])])
        return cls(log_odds=tuple(corners.tolist()), rates=tuple(rates.tolist()))

    def probability(self, log_odds: Floats) -> Floats:
        rates = np.interp(log_odds, self.log_odds, self.rates)
        return np.where(np.isnan(log_odds), np.nan, rates)


def _softened(y: Floats) -> Floats:
    """Platt's targets, just inside 0 and 1, so that a run of one class never yields certainty."""
    positives = y.sum()
    high, low = (positives + 1) / (positives + 2), 1 / (len(y) - positives + 2)
    return np.asarray(np.where(y == 1, high, low))


RECALIBRATORS: dict[str, type[Platt] | type[Isotonic]] = {"platt": Platt, "isotonic": Isotonic}
