"""Counts and rates of classes, and scores for predictions of several."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from core.arrays import Floats


@dataclass(frozen=True)
class ClassCounts:
    matrix: Floats  # (K, K) actual classes down, predicted across

    @property
    def support(self) -> Floats:
        return np.asarray(self.matrix.sum(axis=1))

    @property
    def predicted(self) -> Floats:
        return np.asarray(self.matrix.sum(axis=0))

    @property
    def precision(self) -> Floats:
        """NaN for a class that is never predicted."""
        return self.matrix.diagonal() / np.where(self.predicted > 0, self.predicted, np.nan)

    @property
    def recall(self) -> Floats:
        return self.matrix.diagonal() / np.where(self.support > 0, self.support, np.nan)

    @property
    def f1(self) -> Floats:
        mentions = self.support + self.predicted
        return 2 * self.matrix.diagonal() / np.where(mentions > 0, mentions, np.nan)

    @property
    def macro_f1(self) -> float:
        """Over the classes that occur or are predicted."""
        return float(np.nanmean(self.f1))

    @property
    def weighted_f1(self) -> float:
        return float(np.nansum(self.f1 * self.support) / self.support.sum())


def class_counts(
    actual: Floats, predicted: Floats, classes: int, weights: Floats | None = None
) -> ClassCounts:
    cells = np.bincount((actual * classes + predicted).astype(np.int64), weights, classes**2)
    return ClassCounts(cells.reshape(classes, classes).astype(np.float64))


def likeliest_counts(
    y: Floats, probabilities: Floats, weights: Floats | None = None
) -> ClassCounts:
    return class_counts(y, probabilities.argmax(axis=1), probabilities.shape[1], weights)


def shift_prior(probability: Floats, source: float, target: float) -> Floats:
    """odds′ = odds × (the target's prior odds) / (the source's prior odds)."""
    return np.asarray(expit(logit(probability) + logit(target) - logit(source)))


def class_totals(y: Floats, weights: Floats | None, classes: int) -> Floats:
    return np.bincount(y.astype(np.int64), weights, minlength=classes).astype(np.float64)
