"""The plain model and the three penalties side by side, on shared folds."""

import numpy as np

from core.arrays import Floats
from core.data.folds import make_folds
from core.data.sampling import sample_rows
from core.differences import Difference
from core.errors import InputError
from core.methods import L1_RATIOS, PenaltyKind
from core.metrics.scoring import headline_of, loss_change, row_losses, unpredicted
from core.models.estimator import inverse_link
from core.models.predictor import predictor_of
from core.models.summed import Summed
from core.models.tuning import Tuned, affordable_rows, standard_mix, tune
from core.progress import Progress
from core.records import Array, Record
from core.terms.model_data import Partition
from core.titles import TITLES

MAX_PATH_TERMS = 200  # paths are kept for the terms that grow largest; a plot shows no more
MIN_CLASS_ROWS = 300


class PenaltyPath(Record):
    """Losses are the response's RMSE, or log loss; coefficients are per standard deviation."""

    penalties: Array  # (L,)
    loss: Array
    loss_low: Array  # one standard error either side
    loss_high: Array
    terms_kept: Array  # (L,) non-zero coefficients
    terms: tuple[str, ...]
    coefficients: Array  # (L, terms), the largest first
    best: int
    within_one_se: int


class Candidate(Record):
    """A penalised candidate's loss is a tuning score: the same folds chose its penalty."""

    model: str  # in MODELS, "baseline", or the name of an estimator from elsewhere
    loss: float | None  # None for a model with no finite fit
    penalty: float | None = None
    l1_ratio: float | None = None
    terms_kept: int
    against_reference: Difference | None = None
    path: PenaltyPath | None = None

    @property
    def title(self) -> str:
        return TITLES.get(self.model, self.model)


class Comparison(Record):
    reference: str  # the candidate that the others are compared with
    candidates: tuple[Candidate, ...]  # none for given scores
    rows: int  # fewer than the run's when a large table is compared on a sample


def compare(
    partition: Partition,
    baseline: Floats,
    plain: Floats | None,
    tuned: dict[PenaltyKind, Tuned],
    spreads: Floats,
) -> Comparison:
    cases, terms = partition.scored, partition.whole.design.terms
    plain_name, compared = cases.spec.method.unpenalised, len(partition.whole.cases)
    if not tuned:  # given scores have no rivals
        return Comparison(reference=plain_name, candidates=(), rows=compared)
    predictions: dict[str, Floats | None] = {"baseline": baseline, plain_name: plain}
    predictions.update(at_best_penalties(partition, tuned).items())
    reference = plain_name if plain is not None else "ridge"
    losses = {k: row_losses(cases, v) for k, v in predictions.items() if v is not None}

    def scored(name: str, **more: object) -> Candidate:
        loss = difference = None
        if name in losses:
            loss = headline_of(cases, losses[name])
            if name != reference:
                difference = loss_change(cases, losses[name], losses[reference], headline=True)
        return Candidate.model_validate(
            {"model": name, "loss": loss, "against_reference": difference, **more}
        )

    candidates = [scored("baseline", terms_kept=0), scored(plain_name, terms_kept=len(terms))]
    for kind, search in tuned.items():
        path = penalty_path(search, terms, spreads, root=cases.family.quadratic)
        candidates.append(
            scored(
                kind,
                penalty=path.penalties[path.best],
                l1_ratio=search.l1_ratio,
                terms_kept=path.terms_kept[path.best],
                path=path,
            )
        )
    return Comparison(reference=reference, candidates=tuple(candidates), rows=compared)


def at_best_penalties(
    partition: Partition, tuned: dict[PenaltyKind, Tuned]
) -> dict[PenaltyKind, Floats]:
    """Each kind of penalty's out-of-fold predictions, in the target's units or as probabilities."""
    cases = partition.whole.cases
    expected = {kind: unpredicted(cases) for kind in tuned}
    for fold, split in enumerate(partition):
        best = {
            kind: (s.fold_coefficients[fold][s.best], s.fold_intercepts[fold][s.best])
            for kind, s in tuned.items()
        }
        for rows, matrix in split.held_out_blocks():
            for kind, (slopes, intercept) in best.items():
                expected[kind][rows] = inverse_link(cases.spec, matrix.linear(slopes, intercept))
        if cases.spec.transformed or cases.spec.absorb:  # more than the slopes is learned
            training, rows = split.training(), split.held_out_rows
            for kind, values in expected.items():
                predictor = predictor_of(training, tuned[kind].fold_solution(fold))
                values[rows] = predictor.expected(predictor.linear(split.held_out()))
    return {kind: values[partition.folds.scored] for kind, values in expected.items()}


def penalty_path(
    tuned: Tuned, terms: tuple[str, ...], spreads: Floats, *, root: bool
) -> PenaltyPath:
    slopes = tuned.path.coefficients
    # With several classes, a term's size is the length of its coefficients over the classes.
    standardised = (slopes if slopes.ndim == 2 else np.linalg.norm(slopes, axis=2)) * spreads
    largest = np.argsort(-np.abs(standardised).mean(axis=0), kind="stable")[:MAX_PATH_TERMS]
    band = np.maximum(tuned.loss + np.outer([0, -1, 1], tuned.standard_error), 0)
    loss, low, high = np.sqrt(band) if root else band
    return PenaltyPath(
        penalties=tuned.path.penalties,
        loss=loss,
        loss_low=low,
        loss_high=high,
        terms_kept=np.count_nonzero(standardised, axis=1),
        terms=tuple(terms[j] for j in largest),
        coefficients=standardised[:, largest],
        best=tuned.best,
        within_one_se=tuned.within_one_se,
    )


def tune_candidates(
    partition: Partition, progress: Progress, plain: Summed | None = None
) -> dict[PenaltyKind, Tuned]:
    cases, mix = partition.whole.cases, L1_RATIOS["elastic_net"]
    if cases.spec.method.penalty == "elastic_net" and (own := cases.spec.l1_ratio):
        mix = own if cases.spec.penalty == "cv" else standard_mix(own, cases)
    return tune(partition, tuple(L1_RATIOS), mix, progress, plain)


def comparison_rows(partition: Partition) -> Partition:
    """The run's own rows and folds, or a sample where all of them would take too long."""
    data = partition.whole
    cases, rows = data.cases, len(data.cases)
    most = max(affordable_rows(data), MIN_CLASS_ROWS * rows // cases.smallest_class())
    if rows <= 2 * most:  # not worth the difference between the pages
        return partition
    sample = data.take(sample_rows(rows, most, cases.spec.seed))
    try:
        return Partition(sample, make_folds(sample.cases), partition.learn)
    except InputError:  # a class is left in one group or period
        return partition
