"""All that a spec does with training rows. Validation repeats exactly this inside each fold."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from core.arrays import Floats
from core.fitting.rebalancing import prior_correction, rebalanced
from core.inference.working_fit import WorkingFit
from core.models.estimator import Trained, or_ridge_fallback, train, train_like
from core.models.predictor import predictor_of
from core.models.recalibration import RECALIBRATORS
from core.models.spread import SpreadModel
from core.models.tuning import Tuned, inner_partition
from core.solvers.solution import Solution, solution_of
from core.terms.model_data import ModelData

HUBER_BEND = 1.345  # in robust standard deviations: 95% efficient when errors are normal
MAD_OF_NORMAL = float(ndtri(0.75))
MAX_ITERATIONS, TOLERANCE = 200, 1e-9
SPREAD_ROUNDS = 2  # the second sees errors that the widest rows no longer distort


def follow_spec(
    data: ModelData, tuned: Tuned | None = None, start: Solution | None = None
) -> Trained:
    """`tuned` and `start` only save work: a search already made, and a nearby solution."""
    spec = data.spec
    # The penalty is chosen on the rows as they are: copies of a row would leak between folds.
    trained = train(reweighted(data), start, None if spec.reweighting else tuned)
    if spec.reweighting:  # the way back to the target's units is over the rows as they are
        penalty, l1_ratio = trained.predictor.penalty, trained.predictor.l1_ratio
        predictor = predictor_of(data, trained.solution, penalty, l1_ratio)
        trained = replace(trained, predictor=predictor.replacing(effects=trained.predictor.effects))
    if spec.imbalance != "none":
        trained = _balanced(data, trained)
    return trained if spec.recalibration is None else recalibrated(data, trained)


def finite_fit(data: ModelData) -> Trained:
    return or_ridge_fallback(data, follow_spec(data))


def _finite_like(data: ModelData, like: Trained) -> Trained:
    return or_ridge_fallback(data, train_like(data, like))


def _balanced(data: ModelData, like: Trained) -> Trained:
    """Always corrected back to the true rate, so that no later step can correct it again."""
    fits = [_finite_like(balanced, like).solution for balanced in rebalanced(data)]
    constant = np.mean(
        [np.asarray(f.intercept if f.intercepts is None else f.intercepts) for f in fits], axis=0
    )
    slopes, worst = (
        np.mean([fit.coefficients for fit in fits], axis=0),
        max(fits, key=lambda fit: fit.gap),
    )
    if worst.intercepts is not None and like.predictor.code is None and not like.predictor.penalty:
        slopes, constant = slopes - slopes[:, :1], constant - constant[0]  # against the first class
    shift = prior_correction(data.cases, data.matrix.linear(slopes, constant), like.predictor.code)
    solution = solution_of(slopes, constant + shift, worst.solver, worst.stop)
    predictor = predictor_of(data, solution, like.predictor.penalty, like.predictor.l1_ratio)
    predictor = predictor.replacing(code=like.predictor.code)
    return Trained(
        predictor if shift.ndim else predictor.replacing(prior_correction=shift), solution
    )


def recalibrated(data: ModelData, trained: Trained) -> Trained:
    """The second model learns from scores of rows that the first had not seen."""
    spec, partition = data.spec, inner_partition(data)
    if partition is None or spec.recalibration is None:
        return trained
    log_odds = np.empty(len(data.cases))
    for split in partition:
        training = split.training()
        inner = (_finite_like if spec.imbalance == "none" else _balanced)(training, trained)
        log_odds[split.held_out_rows] = inner.predictor.linear(split.held_out())
    scored = partition.scored
    recalibrator = RECALIBRATORS[spec.recalibration].learn(
        log_odds[partition.folds.scored], scored.outcome, scored.weights
    )
    return replace(trained, predictor=trained.predictor.replacing(recalibrator=recalibrator))


def reweighted(data: ModelData) -> ModelData:
    """The same rows, with the spec's learned weights multiplied into any given ones."""
    cases, method = data.cases, data.spec.reweighting
    if method is None:
        return data
    given = cases.weights_or_ones
    precisions = 1.0 if cases.precisions is None else cases.precisions
    factors: Floats = np.ones(len(cases))
    for _ in range(MAX_ITERATIONS if method == "huber" else SPREAD_ROUNDS):
        fit = WorkingFit.of(
            cases.family,
            data.matrix,
            cases.response,
            given * factors,
            intercept=cases.spec.intercept,
        )
        errors, earlier = fit.working_residuals * np.sqrt(precisions), factors
        scale = float(np.median(np.abs(errors))) / MAD_OF_NORMAL
        if fit.exact or scale <= TOLERANCE * np.abs(errors).max():
            break
        if method == "huber":
            factors = 1 / np.maximum(np.abs(errors) / (HUBER_BEND * scale), 1)
        else:
            linear = cases.response - fit.working_residuals
            factors = (
                SpreadModel.learn(data.matrix, linear, errors).relative(data.matrix, linear) ** -2.0
            )
            factors /= factors.mean()
        if np.allclose(factors, earlier, rtol=TOLERANCE, atol=0):
            break
    return data.weighted(given * factors)
