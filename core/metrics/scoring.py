"""The losses and scores of predictions for some cases."""

import numpy as np

from core.arrays import Bools, Floats
from core.data.cases import Cases
from core.metrics.classes import class_counts, likeliest_counts
from core.metrics.losses import Difference, log_losses, mean, paired_difference, r_squared
from core.metrics.ranking import threshold_counts
from core.spec import DEFAULT_THRESHOLD

SCORES = {
    "rmse": ("RMSE", "The typical error, with large ones counting more."),
    "mae": ("Mean absolute error", "The average size of an error."),
    "r_squared": ("R²", "The share of the target's variation explained."),
    "log_loss": ("Log loss", "How surprising the outcomes were. Lower is better."),
    "auc": ("AUC", "The chance that a positive row outranks a negative one."),
    "average_precision": ("Average precision", "Precision averaged over every level of recall."),
    "brier": ("Brier score", "Squared error of the probabilities. Lower is better."),
    "macro_f1": ("Macro F1", "Precision and recall, with every class counting the same."),
    "weighted_f1": ("Weighted F1", "The same, with each class counting by its size."),
}


def row_losses(cases: Cases, expected: Floats) -> Floats:
    return log_losses(cases.outcome, expected) if cases.classes else (cases.outcome - expected) ** 2


def headline_loss(cases: Cases, expected: Floats) -> float:
    """Root mean squared error in the target's units, or log loss."""
    loss = mean(row_losses(cases, expected), cases.weights)
    return loss if cases.classes else float(np.sqrt(loss))


def loss_change(
    cases: Cases, losses: Floats, reference: Floats, *, root: bool = False
) -> Difference:
    """The paired difference of two models' `row_losses`, under the cases' weights and groups."""
    return paired_difference(losses, reference, cases.weights, cases.clusters, root=root)


def scores(
    cases: Cases, expected: Floats, flagged: Bools | None = None, ranking: Floats | None = None
) -> dict[str, float]:
    y, weights = cases.outcome, cases.weights
    if not cases.classes:
        return {
            "rmse": headline_loss(cases, expected),
            "mae": mean(np.abs(y - expected), weights),
            "r_squared": r_squared(y, expected, weights),
        }
    if expected.ndim == 2:
        tally = likeliest_counts(y, expected, weights)
        return {
            "log_loss": headline_loss(cases, expected),
            "macro_f1": tally.macro_f1,
            "weighted_f1": tally.weighted_f1,
        }
    counts = threshold_counts(y, expected if ranking is None else ranking, weights)
    predicted = expected >= DEFAULT_THRESHOLD if flagged is None else flagged
    return {
        "log_loss": headline_loss(cases, expected),
        "auc": counts.auc,
        "average_precision": counts.average_precision,
        "brier": mean((y - expected) ** 2, weights),
        "mean_probability": mean(expected, weights),
        "macro_f1": class_counts(y, predicted.astype(np.float64), 2, weights).macro_f1,
    }


def baseline_scores(cases: Cases, baseline: Floats) -> dict[str, float]:
    """A constant ranks nothing, although the folds' slightly different constants would seem to."""
    measured = scores(cases, baseline)
    if cases.spec.task == "binary":
        measured |= {"auc": 0.5, "average_precision": mean(cases.outcome, cases.weights)}
    return measured
