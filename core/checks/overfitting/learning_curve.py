"""How the losses on training rows and on unseen rows change with the number of rows."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Floats, Ints
from core.checks.common.losses import losses
from core.fitting.fit import Fit
from core.fitting.procedure import reweighted
from core.metrics.losses import mean
from core.metrics.scoring import row_losses
from core.models.estimator import Trained, ridge_fallback, train_like
from core.terms.model_data import ModelData

STEPS = 3
MAX_TRAINING_ROWS = 3_000  # the curves have all but met by then, unless the terms are many
ROWS_PER_TERM = 4  # the most that a step uses when the terms are many
FEWEST_ROWS_PER_TERM = 2  # below this, a plain fit's loss explodes and flattens the plot
ENOUGH_SCORED_ROWS, MAX_SCORED_ROWS = 200, 3_000
MAX_FOLDS = 5
REPEATED_CELLS = 50_000  # a larger table is refitted in one fold only


@dataclass(frozen=True)
class LearningCurve:
    """Mean losses. The last point is the model itself, with its validated loss."""

    rows: Floats
    training: Floats
    held_out: Floats


def learning_curve(fit: Fit) -> LearningCurve:
    """Refit on parts of the folds' training rows.

    Each loss is taken relative to the full model's on the same rows, which cancels the luck of
    the sample.
    """
    cases, rng = fit.partition.whole.cases, np.random.default_rng(fit.spec.seed)
    known = fit.once(losses)
    full = np.zeros((2, len(cases)))
    full[0] = row_losses(cases, fit.expected)
    full[1, fit.partition.folds.scored] = known.held_out
    weights = cases.weights_or_ones

    # The last folds, since out-of-time folds have the most training rows there.
    splits = list(fit.partition)[-(MAX_FOLDS if fit.matrix.size <= REPEATED_CELLS else 1) :]
    sizes = _sizes(fit, min(len(split.training_rows) for split in splits))
    own, reference = np.zeros((2, 2, len(sizes)))
    scored = 0
    for split in reversed(splits):
        order = rng.permutation(split.training_rows)
        unseen = rng.permutation(split.held_out_rows)[:MAX_SCORED_ROWS]
        if len(fit.partition.folds) == len(cases):  # one row a fold is too few to score
            unseen = np.append(unseen, order[sizes.max(initial=0) :])
        split = replace(split, held_out_rows=np.sort(unseen))
        unseen_matrix = split.held_out()
        for step, size in enumerate(sizes):
            seen = np.sort(order[:size])
            data = split.training(seen)
            if (
                not data.cases.smallest_class()
                or not np.ptp(data.cases.outcome)
                or not data.design.terms
            ):
                continue
            predictor = _refit(fit, data).predictor
            sides = ((seen, data.matrix), (split.held_out_rows, unseen_matrix))
            for side, (rows, matrix) in enumerate(sides):
                expected = predictor.expected(predictor.linear(matrix))
                own[side, step] += weights[rows] @ row_losses(cases.take(rows), expected)
                reference[side, step] += weights[rows] @ full[side, rows]
        if (scored := scored + len(unseen)) >= ENOUGH_SCORED_ROWS:
            break
    usable = (reference > 0).all(axis=0) & np.isfinite(own).all(axis=0)
    ratios = np.column_stack([own[:, usable] / reference[:, usable], np.ones(2)])
    scored_weights = fit.held_out.cases.weights
    return LearningCurve(
        np.append(sizes[usable], len(cases)).astype(np.float64),
        ratios[0] * mean(known.training, scored_weights),
        ratios[1] * mean(known.held_out, scored_weights),
    )


def _sizes(fit: Fit, available: int) -> Ints:
    terms = len(fit.design.terms) + 1
    largest = min(0.85 * available, max(MAX_TRAINING_ROWS, ROWS_PER_TERM * terms))
    smallest = largest / 8 if fit.method.penalty else max(largest / 8, FEWEST_ROWS_PER_TERM * terms)
    if smallest >= largest:
        smallest = (terms + largest) / 2 if terms < largest else largest / 2
    sizes = np.unique(np.geomspace(smallest, largest, STEPS).astype(np.int64))
    return np.asarray(sizes[sizes > 2])


def _refit(fit: Fit, data: ModelData) -> Trained:
    predictor, data = fit.trained.predictor, reweighted(data)
    # Small samples of classes are often separated.
    if fit.method.model.standard_errors and not predictor.penalty and fit.spec.offers("classes"):
        return ridge_fallback(data)
    return train_like(data, fit.trained)
