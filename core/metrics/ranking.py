"""Counts at every threshold, and the ROC and precision-recall summaries made from them.

A row is predicted positive when its score is at least the threshold. Tied scores move together.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from core.arrays import Bools, Floats


@dataclass(frozen=True)
class ThresholdCounts:
    """Entry i counts rows with score >= thresholds[i]. Thresholds fall from +inf."""

    thresholds: Floats
    true_positives: Floats
    false_positives: Floats

    @property
    def positives(self) -> float:
        return float(self.true_positives[-1])

    @property
    def negatives(self) -> float:
        return float(self.false_positives[-1])

    @property
    def total(self) -> float:
        return self.positives + self.negatives

    @property
    def base_rate(self) -> float:
        return self.positives / self.total

    @property
    def flagged(self) -> Floats:
        return self.true_positives + self.false_positives

    @property
    def recall(self) -> Floats:
        return self.true_positives / self.positives

    @property
    def false_alarm_rate(self) -> Floats:
        return self.false_positives / self.negatives

    @property
    def precision(self) -> Floats:
        """NaN where nothing is flagged."""
        with np.errstate(invalid="ignore"):
            return self.true_positives / self.flagged

    @property
    def f1(self) -> Floats:
        return 2 * self.true_positives / (self.positives + self.flagged)

    @property
    def auc(self) -> float:
        if not (self.positives and self.negatives):
            return float("nan")
        return float(np.trapezoid(self.recall, self.false_alarm_rate))

    @property
    def average_precision(self) -> float:
        """The step sum of precision over recall, with no interpolation."""
        if not self.positives:
            return float("nan")
        return float(np.diff(self.recall) @ self.precision[1:])

    def auc_interval(self, positives: int, negatives: int) -> tuple[float, float]:
        """DeLong's 95% interval, for counts that come from this many rows of each class."""
        recall, alarms, auc = self.recall, self.false_alarm_rate, self.auc
        # A row's placement is the share of the other class that it outranks, ties counting half.
        of_positives = np.diff(recall) @ (1 - (alarms[1:] + alarms[:-1]) / 2 - auc) ** 2
        of_negatives = np.diff(alarms) @ ((recall[1:] + recall[:-1]) / 2 - auc) ** 2
        variance = of_positives / max(positives - 1, 1) + of_negatives / max(negatives - 1, 1)
        margin = float(ndtri(0.975) * np.sqrt(variance))
        return max(auc - margin, 0.0), min(auc + margin, 1.0)

    def index(self, threshold: float) -> int:
        """The entry that flags the same rows as this threshold."""
        return int(np.searchsorted(-self.thresholds, -threshold, side="right")) - 1


def threshold_counts(y: Floats, scores: Floats, weights: Floats | None = None) -> ThresholdCounts:
    order = np.argsort(-scores)
    ranked = scores[order]
    y, weight = y[order], 1.0 if weights is None else weights[order]
    last_of_tie = np.append(ranked[1:] != ranked[:-1], True)
    return ThresholdCounts(
        np.append(np.inf, ranked[last_of_tie]),
        np.append(0.0, np.cumsum(weight * y)[last_of_tie]),
        np.append(0.0, np.cumsum(weight * (1 - y))[last_of_tie]),
    )


@dataclass(frozen=True)
class Confusion:
    """The four counts at one threshold. Undefined rates are NaN."""

    hits: float
    misses: float
    false_alarms: float
    rejections: float

    @property
    def positives(self) -> float:
        return self.hits + self.misses

    @property
    def negatives(self) -> float:
        return self.false_alarms + self.rejections

    @property
    def total(self) -> float:
        return self.positives + self.negatives

    @property
    def recall(self) -> float:
        return _share(self.hits, self.positives)

    @property
    def precision(self) -> float:
        return _share(self.hits, self.hits + self.false_alarms)

    @property
    def false_alarm_rate(self) -> float:
        return _share(self.false_alarms, self.negatives)

    @property
    def accuracy(self) -> float:
        return _share(self.hits + self.rejections, self.total)

    @property
    def f1(self) -> float:
        return _share(2 * self.hits, 2 * self.hits + self.misses + self.false_alarms)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else float("nan")


def confusion(y: Floats, flagged: Bools, weights: Floats | None = None) -> Confusion:
    cells = np.bincount(2 * (y == 0) + ~flagged, weights, minlength=4)
    return Confusion(*map(float, cells))
