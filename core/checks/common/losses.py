"""Losses on training rows, on unseen rows and of the baseline."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.fitting.fit import Fit
from core.metrics.scoring import row_losses


@dataclass(frozen=True)
class Losses:
    """Squared error in the target's units, or log loss, for each of `fit.held_out.cases`."""

    training: Floats
    held_out: Floats
    baseline: Floats


def losses(fit: Fit) -> Losses:
    cases = fit.held_out.cases
    return Losses(
        row_losses(cases, fit.expected[fit.partition.folds.scored]),
        row_losses(cases, fit.held_out.expected),
        row_losses(cases, fit.baseline),
    )


def loss_name(fit: Fit) -> str:
    """In a sentence, such as "log loss"."""
    return fit.scorer.loss_text.format(fit.spec.target)


def shown_loss(fit: Fit, loss: Floats) -> Floats:
    """Mean losses in the unit of `loss_name`."""
    return np.asarray(loss ** (1 / fit.scorer.power))
