"""The losses and scores of predictions for some cases."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from core.arrays import Bools, Floats
from core.data.cases import Cases
from core.differences import Difference
from core.metrics.classes import class_counts, class_totals, likeliest_counts
from core.metrics.losses import log_losses, mean, paired_difference, r_squared
from core.metrics.ranking import threshold_counts
from core.spec import DEFAULT_THRESHOLD, ModelSpec
from core.wording import listing, number, percent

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


class Scorer(ABC):
    """How predictions of one kind of target are judged."""

    loss = "log_loss"  # the key in SCORES of the headline loss
    loss_name = "log loss"
    loss_text = "log loss"  # in a sentence; {} is the target
    loss_label = "Log loss"  # on an axis
    power = 1  # takes the headline loss to the mean of the rows' losses
    baseline_name = "the base rate"
    skill: str  # the score that a verdict quotes

    def row_losses(self, y: Floats, expected: Floats) -> Floats:
        return log_losses(y, expected)

    def baseline(self, cases: Cases) -> Floats:
        """The prediction that ignores every column."""
        return np.array(mean(cases.outcome, cases.weights))

    @abstractmethod
    def scores(
        self, cases: Cases, expected: Floats, flagged: Bools | None, ranking: Floats | None
    ) -> dict[str, float]:
        """Those beside the headline loss. `flagged` and `ranking` are for two classes."""

    def baseline_scores(self, cases: Cases, baseline: Floats) -> dict[str, float]:
        return scores(cases, baseline)

    @abstractmethod
    def performance(self, cases: Cases, own: dict[str, float], baseline: dict[str, float]) -> str:
        """What the model does, as the rest of a sentence."""


class Numbers(Scorer):
    loss, loss_name, loss_text, power = "rmse", "RMSE", "the typical error in {}", 2
    loss_label = "Typical error (RMSE) in {}"
    baseline_name, skill = "the average", "r_squared"

    def row_losses(self, y: Floats, expected: Floats) -> Floats:
        return (y - expected) ** 2

    def scores(self, cases: Cases, expected: Floats, *_: object) -> dict[str, float]:
        y, weights = cases.outcome, cases.weights
        return {
            "mae": mean(np.abs(y - expected), weights),
            "r_squared": r_squared(y, expected, weights),
        }

    def performance(self, cases: Cases, own: dict[str, float], baseline: dict[str, float]) -> str:
        target, explained = cases.spec.target, own["r_squared"]
        if sizes := listing(cases.spec.sizes):  # R² would mostly be their doing
            gain = 1 - (own["rmse"] / (baseline["rmse"] or 1)) ** 2
            if gain <= 0:
                return f"predicts {target} on unseen rows no better than {sizes} alone does"
            return (
                f"explains {percent(gain)} of the variation in {target} that {sizes} leaves, "
                "on unseen rows"
            )
        if own["rmse"] >= baseline["rmse"]:
            return f"predicts {target} on unseen rows no better than its average does"
        if explained <= 0:
            return (
                f"has an R² of {number(explained, 2)} for {target} on unseen rows: worse than "
                "predicting their mean"
            )
        return f"explains {percent(explained)} of the variation in {target} on unseen rows"


class TwoClasses(Scorer):
    skill = "auc"

    def scores(
        self, cases: Cases, expected: Floats, flagged: Bools | None, ranking: Floats | None
    ) -> dict[str, float]:
        y, weights = cases.outcome, cases.weights
        counts = threshold_counts(y, expected if ranking is None else ranking, weights)
        predicted = expected >= DEFAULT_THRESHOLD if flagged is None else flagged
        return {
            "auc": counts.auc,
            "average_precision": counts.average_precision,
            "brier": mean((y - expected) ** 2, weights),
            "mean_probability": mean(expected, weights),
            "macro_f1": class_counts(y, predicted.astype(np.float64), 2, weights).macro_f1,
        }

    def baseline_scores(self, cases: Cases, baseline: Floats) -> dict[str, float]:
        """A constant ranks nothing, although the folds' slightly different ones would seem to."""
        rate = mean(cases.outcome, cases.weights)
        own = scores(cases, baseline, ranking=np.zeros(len(cases)))
        return own | {"auc": 0.5, "average_precision": rate}

    def performance(self, cases: Cases, own: dict[str, float], _: object) -> str:
        spec = cases.spec
        return (
            f"ranks unseen rows for {spec.target} = {spec.positive} with an AUC of {own['auc']:.2f}"
        )


class SeveralClasses(Scorer):
    skill = "macro_f1"

    def baseline(self, cases: Cases) -> Floats:
        totals = class_totals(cases.outcome, cases.weights, len(cases.classes))
        return np.asarray(totals / totals.sum())

    def scores(self, cases: Cases, expected: Floats, *_: object) -> dict[str, float]:
        tally = likeliest_counts(cases.outcome, expected, cases.weights)
        return {"macro_f1": tally.macro_f1, "weighted_f1": tally.weighted_f1}

    def performance(self, cases: Cases, own: dict[str, float], _: object) -> str:
        return (
            f"tells {len(cases.classes)} classes of {cases.spec.target} apart on unseen rows "
            f"with a macro F1 of {own['macro_f1']:.2f}"
        )


SCORERS = {"regression": Numbers(), "binary": TwoClasses(), "multiclass": SeveralClasses()}


def scorer(spec: ModelSpec) -> Scorer:
    return SCORERS[spec.task or "regression"]


def row_losses(cases: Cases, expected: Floats) -> Floats:
    losses = scorer(cases.spec).row_losses(cases.outcome, expected)
    if (trials := cases.trials) is None:
        return losses
    # Under weights that hold the trials, these average to the squared error in successes.
    return losses * trials / mean(1 / trials, cases.weights)


def headline_loss(cases: Cases, expected: Floats) -> float:
    """Root mean squared error in the target's units, or log loss."""
    return headline_of(cases, row_losses(cases, expected))


def headline_of(cases: Cases, losses: Floats) -> float:
    return float(mean(losses, cases.weights) ** (1 / scorer(cases.spec).power))


def wild_prediction(cases: Cases, expected: Floats) -> str:
    """A sentence on a row, if its prediction is far beyond every outcome and decides the loss."""
    if cases.classes:
        return ""
    losses = row_losses(cases, expected) * cases.weights_or_ones
    cases, expected = as_numbers(cases, expected)
    worst, y = int(losses.argmax()), cases.outcome
    if 2 * losses[worst] <= losses.sum() or abs(expected[worst] - y.mean()) <= 2 * np.ptp(y):
        return ""
    return (
        f"The model extrapolates wildly in {cases.name_rows(np.array([worst]))}: it predicts "
        f"{number(expected[worst])} for {number(y[worst])}, which is "
        f"{percent(losses[worst] / losses.sum())} of all the error."
    )


def baseline_name(spec: ModelSpec) -> str:
    return "one common rate" if spec.exposure or spec.trials else scorer(spec).baseline_name


def loss_change(
    cases: Cases, losses: Floats, reference: Floats, *, headline: bool = False
) -> Difference:
    """The paired difference of two models' `row_losses`, or of their `headline` losses."""
    root = headline and scorer(cases.spec).power == 2
    return paired_difference(losses, reference, cases.weights, cases.clusters, root=root)


def scores(
    cases: Cases, expected: Floats, flagged: Bools | None = None, ranking: Floats | None = None
) -> dict[str, float]:
    own = scorer(cases.spec)
    if cases.spec.trials:
        cases, expected = as_numbers(cases, expected)
    return {own.loss: headline_loss(cases, expected)} | own.scores(
        cases, expected, flagged, ranking
    )


def unpredicted(cases: Cases) -> Floats:
    """NaN for each case's prediction: one number, or one a class when there are several."""
    return np.full((len(cases), *scorer(cases.spec).baseline(cases).shape), np.nan)


def as_numbers(cases: Cases, expected: Floats) -> tuple[Cases, Floats]:
    """In the target's units: successes for shares of trials, and a mean for numbered classes."""
    spec = cases.spec.model_copy(update={"trials": None, "task": "regression"})
    if (trials := cases.trials) is not None:
        weights = cases.weights_or_ones / trials if spec.weights else None
        counted = replace(
            cases, spec=spec, outcome=np.rint(cases.outcome * trials), weights=weights
        )
        return counted, expected * trials
    if not cases.classes:
        return cases, expected
    values, spec = (
        np.array(cases.labels, dtype=np.float64),
        spec.model_copy(update={"model": None, "nuisance": ()}),
    )
    numbers = replace(cases, spec=spec, outcome=values[cases.outcome.astype(np.int64)], classes=())
    return numbers, expected @ values if expected.ndim == 2 else values[0] + expected * np.diff(
        values
    )


def on_one_scale(
    first: Cases, before: Floats, second: Cases, after: Floats
) -> tuple[Cases, Floats, Floats]:
    """Two models' predictions for the same rows, in a form that one loss can score."""
    if first.classes and second.classes:
        places = [second.classes.index(name) for name in first.classes]
        return first, before, after[:, places] if after.ndim == 2 else after
    return *as_numbers(first, before), as_numbers(second, after)[1]
