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
from core.models.estimator import Trained, or_ridge_fallback, train_plain
from core.models.predictor import Predictor
from core.models.summed import Summed, fold_fits
from core.progress import Progress, silent
from core.solvers.linalg.basis import SMALL_CELLS
from core.spec import ModelSpec
from core.terms.model_data import ModelData, Partition, Split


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
    summed: Summed | None = None,
) -> HeldOut:
    """Validate the spec's model or, with `plain`, its unpenalised counterpart.

    `respecify` chooses each fold's spec from its training rows. `summed` only saves a pass.
    """
    spec = partition.whole.spec
    same_model = respecify is None and (plain or (spec.method.plain and not spec.reweighting))
    shared = _fitted_together(partition, whole, summed) if whole is not None and same_model else {}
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
        if (predictor := shared.get(done)) is None:
            predictor, diverged = _fitted_alone(split, None if respecify else whole, plain=plain)
            fallbacks += diverged
        rows = split.held_out_rows
        predictors.append(predictor)
        linear = np.concatenate([predictor.linear(block) for _, block in split.held_out_blocks()])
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


def _fitted_alone(split: Split, whole: Trained | None, *, plain: bool) -> tuple[Predictor, bool]:
    """With whether its rows were separated, and so were fitted by ridge."""
    data = split.training()
    same = whole is not None and data.design.terms == whole.predictor.design.terms
    start = whole.solution if whole is not None and same else None
    trained = train_plain(data, start) if plain else follow_spec(data, start=start)
    return or_ridge_fallback(data, trained).predictor, trained.solution.stop == "diverged"


def _fitted_together(
    partition: Partition, whole: Trained, summed: Summed | None
) -> dict[int, Predictor]:
    """The folds of a long table that need no copy of their rows, and share each pass over them."""
    data, solution = partition.whole, whole.solution
    spec = data.spec
    plain = whole.working and not solution.cuts and solution.stop in ("exact", "converged")
    suited = not (spec.transformed or spec.recalibration) and spec.imbalance == "none"
    if not (plain and suited and data.matrix.size > SMALL_CELLS and partition.shares_matrix):
        return {}
    return {
        fold: whole.predictor.model_copy(
            update={"coefficients": own.coefficients, "intercept": own.intercept}
        )
        for fold, own in fold_fits(summed or Summed.at(partition.data, solution))
    }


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
