"""Out-of-fold predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from core.arrays import Floats, Ints
from core.data.cases import Cases
from core.data.folds import Folds, make_folds
from core.data.transforms import response_of
from core.fitting.procedure import follow_spec
from core.fitting.screening import learn_design
from core.metrics.decisions import Decisions
from core.metrics.losses import SMALLEST_PROBABILITY
from core.metrics.scoring import scorer, unpredicted
from core.models.estimator import Trained, ridge_fallback, train_plain
from core.models.predictor import Predictor
from core.progress import Progress, silent
from core.solvers.linalg.row_blocks import row_blocks
from core.solvers.paths import compare_paths
from core.spec import ModelSpec
from core.terms.model_data import ModelData, Partition

GRAM_FOLD_CONDITION = 100.0  # its square costs four digits of a prediction's sixteen


@dataclass(frozen=True)
class HeldOut:
    """Each case as predicted by a model that never saw it, not even to choose a penalty."""

    cases: Cases  # all of them, except the earliest under out-of-time folds
    folds: Ints
    linear: Floats  # before any prior correction; with several classes, the same as `expected`
    expected: Floats  # in the target's units, or the probability of the positive class
    ridge_fallback_folds: int = (
        0  # folds whose training rows were separated, and were fitted by ridge
    )
    ranking: Floats | None = None  # what AUC is measured on, where that is not `expected`
    predictors: tuple[Predictor, ...] = ()  # of each fold

    @property
    def uncorrected(self) -> Floats:
        """For two classes: probabilities as the balanced fit gave them."""
        return np.asarray(expit(self.linear))

    def decisions(self, training_rate: float) -> Decisions:
        return Decisions.of(self.cases, self.expected, self.folds, training_rate)


def cross_validate(
    partition: Partition,
    whole: Trained | None,
    progress: Progress = silent,
    *,
    plain: bool = False,
    respecify: Callable[[Cases], ModelSpec] | None = None,
) -> HeldOut:
    """Validate the spec's model or, with `plain`, its unpenalised counterpart.

    `respecify` chooses each fold's spec from its training rows.
    """
    spec = partition.whole.spec
    if (
        whole is not None
        and respecify is None
        and (plain or (spec.method.plain and not spec.reweighting))
        and _suits_grams(partition, whole)
    ):
        return _least_squares_by_grams(partition, whole.predictor)
    linears, expected = (unpredicted(partition.whole.cases) for _ in range(2))
    fallbacks, predictors = 0, []
    for done, split in enumerate(partition):
        progress(done / len(partition.folds), "Predicting held-out rows")
        if respecify:
            cases = split.whole.cases.take(split.training_rows)
            cases = cases.under(respecify(cases))
            relearn = cases.spec.smooths and cases.spec.response != spec.response
            design = learn_design(cases) if relearn else split.design
            split = replace(split, whole=split.whole.under(cases.spec), design=design)
        data = split.training()
        same = (
            whole is not None
            and not respecify
            and data.design.terms == whole.predictor.design.terms
        )
        start = whole.solution if whole is not None and same else None
        trained = train_plain(data, start) if plain else follow_spec(data, start=start)
        if trained.solution.stop == "diverged":
            trained, fallbacks = ridge_fallback(data), fallbacks + 1
        rows, predictor = split.held_out_rows, trained.predictor
        del data, trained  # frees the fold's copy of the matrix before the next is made
        predictors.append(predictor)
        linear = predictor.linear(split.held_out())
        expected[rows] = predictor.expected(linear)
        linears[rows] = (
            linear - predictor.prior_correction if expected.ndim == 1 else expected[rows]
        )
        if predictor.spec.response != spec.response:
            # Intervals are learned on the run's own scale, where a mean lies above the middle.
            whole_cases = partition.whole.cases
            linear = response_of(expected[rows].clip(whole_cases.outcome.min()), spec)
            linears[rows] = linear + np.mean(whole_cases.response[rows] - linear)
    scored = partition.folds.scored
    folds = partition.folds.ids[scored]
    held_out = HeldOut(partition.scored, folds, linears[scored], expected[scored], fallbacks)
    return replace(
        held_out, ranking=_ranking_scores(held_out, partition), predictors=tuple(predictors)
    )


def _suits_grams(partition: Partition, whole: Trained) -> bool:
    """Whether the table is large, and so well conditioned that Gram matrices lose nothing."""
    fit = whole.working.solved if whole.working else None
    if fit is None or not fit.basis.from_gram or fit.basis.condition > GRAM_FOLD_CONDITION:
        return False
    spec = partition.whole.spec
    return partition.shares_matrix and spec.intercept and not spec.transformed


def _least_squares_by_grams(partition: Partition, whole: Predictor) -> HeldOut:
    """One pass for all the folds, with no copy of the rows."""
    data, ids = partition.whole, partition.folds.ids
    unpenalised = {"ridge": [0.0]}
    path = compare_paths(
        data.matrix, data.cases.response, ids, unpenalised, weights=data.cases.weights
    )["ridge"]
    slopes, intercepts = path.fold_coefficients[:, 0].T, path.fold_intercepts[:, 0]
    expected = np.empty(len(ids))
    for rows in row_blocks(len(ids), data.matrix.dense.shape[1] + len(intercepts)):
        every_fold = data.matrix.take(rows).linear(slopes, intercepts)
        expected[rows] = every_fold[np.arange(len(every_fold)), ids[rows]]
    predictors = tuple(
        whole.model_copy(update={"coefficients": own, "intercept": intercept})
        for own, intercept in zip(slopes.T, intercepts, strict=True)
    )
    return HeldOut(data.cases, ids, expected, expected, predictors=predictors)


def held_out_under(cases: Cases, progress: Progress = silent) -> HeldOut:
    """Out-of-fold predictions alone, for cases whose spec is complete."""
    partition = Partition(ModelData.of(cases, learn_design(cases)), make_folds(cases), learn_design)
    return cross_validate(partition, None, progress)


def baseline_predictions(cases: Cases, folds: Folds) -> Floats:
    """What ignoring every feature predicts: the training rows' mean or base rate, at any offset."""
    predictions, family, offset = unpredicted(cases), cases.family, cases.offset
    for training, held_out in folds:
        seen = cases.take(training)
        predictions[held_out] = scorer(cases.spec).baseline(seen)
        if offset is not None and predictions.ndim == 1 and not cases.spec.transformed:
            level = family.level(seen.outcome, seen.weights_or_ones, offset[training])
            predictions[held_out] = family.mean(level + offset[held_out])
    return predictions[folds.scored]


def _ranking_scores(held_out: HeldOut, partition: Partition) -> Floats | None:
    """What to rank rows by when folds differ in base rate: the log-odds above their fold's.

    Holding out many positives lowers that fold's intercept, so pooled probabilities would rank
    them low for no fault of the model. Under leave-one-out a useless model would score AUC 0.
    """
    spec = held_out.cases.spec
    if not spec.offers("probability") or partition.folds.stratified or spec.as_given:
        return None
    probability = held_out.expected.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    rates = baseline_predictions(partition.whole.cases.revised(offset=None), partition.folds)
    above = np.asarray(logit(probability) - logit(rates))
    return above.round(6)  # so that equals tie
