"""From out-of-fold probabilities to yes or no."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.data.cases import Cases
from core.metrics.classes import shift_prior
from core.metrics.losses import mean
from core.metrics.ranking import Confusion, confusion
from core.metrics.thresholds import Steps, choose, cross_fitted_thresholds, threshold_steps
from core.spec import DEFAULT_THRESHOLD, ModelSpec
from core.wording import percent


@dataclass(frozen=True)
class Decisions:
    """Held-out rows as they would be in production: at its base rate, if the spec gives one."""

    spec: ModelSpec
    y: Floats
    probability: Floats
    weights: Floats | None
    folds: Ints
    ranking: Floats | None = None  # what AUC is measured on, where that is not `probability`

    @classmethod
    def of(cls, cases: Cases, probability: Floats, folds: Ints, training_rate: float) -> Self:
        y, weights, wanted = cases.outcome, cases.weights, cases.spec.production_rate
        if wanted is not None:
            rate = mean(y, weights)
            factors = np.where(y == 1, wanted / rate, (1 - wanted) / (1 - rate))
            weights = factors if weights is None else factors * weights
            probability = shift_prior(probability, training_rate, wanted)
        return cls(cases.spec, y, probability, weights, folds)

    @cached_property
    def steps(self) -> Steps:
        return threshold_steps(self.y, self.probability, self.weights, self.spec.threshold)

    @cached_property
    def threshold(self) -> float:
        if self.spec.threshold_rule is not None:
            return choose(self.steps.counts, self.spec.threshold_rule).threshold
        return DEFAULT_THRESHOLD if self.spec.threshold is None else self.spec.threshold

    @cached_property
    def flagged(self) -> Bools:
        return self.probability >= self.threshold

    @property
    def outcome(self) -> Confusion:
        return confusion(self.y, self.flagged, self.weights)

    @cached_property
    def cross_fitted(self) -> Confusion | None:
        """Under a rule that sees the scores: each fold at the threshold that the others choose."""
        if (rule := self.spec.threshold_rule) is None or rule.goal == "base_rate":
            return None
        thresholds = cross_fitted_thresholds(self.steps, rule, self.folds)
        return confusion(self.y, self.probability >= thresholds, self.weights)

    @property
    def cross_fitted_text(self) -> str:
        if (estimate := self.cross_fitted) is None:
            return ""
        return (
            "These rows chose it, which flatters the counts at it. A separate, cross-fitted "
            "estimate judges each fold at the threshold that the other folds choose: recall "
            f"{percent(estimate.recall)} and precision {percent(estimate.precision)}."
        )
