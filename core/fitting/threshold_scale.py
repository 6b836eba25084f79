"""Carrying a threshold over when recalibration or a rate in production changes the scale."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from core.fitting.procedure import recalibrated
from core.metrics.losses import SMALLEST_PROBABILITY
from core.models.estimator import Trained
from core.spec import ProbabilityScale
from core.terms.model_data import ModelData

EXTREME_LOG_ODDS = 25.0  # stands for new rows beyond all those of the table
DIGITS = 6


def carried_threshold(
    data: ModelData, trained: Trained, threshold: float, scale: ProbabilityScale
) -> float:
    """The threshold on the spec's own scale that flags the rows that `threshold` did on `scale`."""
    now = trained.predictor
    if threshold in (0, 1) or scale == now.spec.scale:
        return threshold
    before = now.replacing(spec=data.spec.revise(threshold=threshold, **dict(scale)))
    if scale.recalibration != now.spec.recalibration:
        bare = replace(trained, predictor=before.replacing(recalibrator=None))
        before = recalibrated(data.under(before.spec), bare).predictor
    linear = np.append(now.linear(data.matrix), [-EXTREME_LOG_ODDS, EXTREME_LOG_ODDS])
    # In log-odds, a shift of the rate and Platt's curve are both straight lines.
    old, new = (
        np.sort(logit(model.deployed(linear).clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)))
        for model in (before, now)
    )
    return rounded_down(float(expit(np.interp(logit(threshold), old, new))))


def rounded_down(threshold: float) -> float:
    """Short enough to read, and just low enough that a row exactly at it stays flagged."""
    if not (nearest := min(threshold, 1 - threshold)):
        return threshold
    unit: int = 10 ** (DIGITS - 1 - math.floor(math.log10(nearest)))
    return math.floor(threshold * unit - 1e-3) / unit
