"""Choosing a threshold, and saying how sure the choice is."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Floats, Ints
from core.metrics.ranking import ThresholdCounts, threshold_counts
from core.spec import ThresholdRule

MAX_STEPS = 6_000  # with more distinct scores, thresholds are limited to the grid below
RESAMPLES = 200
MAX_FOLDS = 10  # leave-one-out would choose once per row


def _grid() -> Floats:
    """Three significant digits from either end, and steps of 0.0005 between."""
    small = np.concatenate([np.arange(100, 1000) / 10**places for places in range(4, 7)])
    high = np.round(1 - np.outer([1e-5, 1e-7], np.arange(1, 100)).ravel(), 7)
    return np.unique(np.concatenate([np.arange(2_001) / 2_000, small, high]))


@dataclass(frozen=True)
class Steps:
    """Scores sorted into the steps between candidate thresholds: all that a choice depends on."""

    counts: ThresholdCounts
    exact: bool  # every distinct score has a step of its own
    step: Ints  # (n,) the first threshold that flags each row
    y: Floats
    weights: Floats

    def among(self, rows: Ints) -> ThresholdCounts:
        step, y, w = self.step[rows], self.y[rows], self.weights[rows]
        size = len(self.counts.thresholds)
        hits, alarms = (
            np.cumsum(np.bincount(step, v, size), dtype=np.float64) for v in (w * y, w * (1 - y))
        )
        return ThresholdCounts(self.counts.thresholds, hits, alarms)


def threshold_steps(
    y: Floats, scores: Floats, weights: Floats | None = None, chosen: float | None = None
) -> Steps:
    """A `chosen` threshold is counted exactly, even where the others are limited to a grid."""
    counts = threshold_counts(y, scores, weights)
    exact = len(counts.thresholds) <= MAX_STEPS
    if not exact:
        grid = np.union1d(_grid(), [np.inf, chosen or 0.0])[::-1]
        at = np.searchsorted(-counts.thresholds, -grid, side="right") - 1
        counts = ThresholdCounts(grid, counts.true_positives[at], counts.false_positives[at])
    step = np.searchsorted(-counts.thresholds, -scores)
    return Steps(counts, exact, step, y, np.ones(len(y)) if weights is None else weights)


@dataclass(frozen=True)
class Choice:
    threshold: float
    met: bool = True  # False when no threshold meets the constraint, and this one comes nearest


def choose(counts: ThresholdCounts, rule: ThresholdRule) -> Choice:
    hits, alarms, value = counts.true_positives, counts.false_positives, rule.value or 1.0
    positives, total = counts.positives, counts.total
    if rule.goal == "base_rate" or not (positives and counts.negatives):
        return Choice(float(f"{positives / total:.3g}"))
    met = True
    if rule.goal == "youden":
        merit = counts.recall - counts.false_alarm_rate
    elif rule.goal == "f_beta":
        merit = hits / (value**2 * positives + hits + alarms)
    elif rule.goal == "cost":
        merit = value * hits - alarms
    elif rule.goal == "recall":
        merit = np.where(counts.recall >= value - 1e-12, -(hits + alarms), -np.inf)
    elif rule.goal == "capacity":
        merit = np.where(hits + alarms <= value * total * (1 + 1e-12), hits + alarms, -np.inf)
        met = bool(merit.max() > 0)
    else:
        precision = np.nan_to_num(counts.precision)
        met = bool((precision >= value - 1e-12).any())
        merit = hits * (precision >= min(value - 1e-12, precision.max()))
    return Choice(_round_threshold(counts, int(np.argmax(merit))), met)


def _round_threshold(counts: ThresholdCounts, index: int) -> float:
    """The number with the fewest digits that flags the same rows."""
    high = min(float(counts.thresholds[index]), 1.0)
    low = float(counts.thresholds[index + 1]) if index + 1 < len(counts.thresholds) else -1.0
    shorter = (np.floor(high * 10**places) / 10**places for places in range(1, 16))
    return float(next((value for value in shorter if low < value <= high), high))


def bootstrap_interval(steps: Steps, rule: ThresholdRule, seed: int) -> tuple[float, float]:
    """The middle 95% of the thresholds chosen on resamples of the rows."""
    rng, counts = np.random.default_rng(seed), steps.counts
    resampled = []
    for label, tally in ((1, counts.true_positives), (0, counts.false_positives)):
        own = steps.weights[steps.y == label]
        rows = round(own.sum() ** 2 / (own @ own))  # Kish's effective number
        # Poisson counts let the classes' sizes vary too, as they would in a new sample.
        drawn = rng.poisson(np.diff(tally, prepend=0) * rows / tally[-1], (RESAMPLES, len(tally)))
        resampled.append(np.cumsum(drawn, axis=1) * tally[-1] / rows)
    chosen = [
        choose(replace(counts, true_positives=hits, false_positives=alarms), rule).threshold
        for hits, alarms in zip(*resampled, strict=True)
        if hits[-1] + alarms[-1]
    ]
    low, high = np.quantile(chosen, [0.025, 0.975])
    return float(low), float(high)


def cross_fitted_thresholds(steps: Steps, rule: ThresholdRule, folds: Ints) -> Floats:
    """For each row, the threshold that the other folds would choose."""
    groups = folds % MAX_FOLDS
    thresholds = np.empty(len(folds))
    for group in np.unique(groups):
        others = steps.among(np.flatnonzero(groups != group))
        thresholds[groups == group] = choose(others, rule).threshold
    return thresholds
