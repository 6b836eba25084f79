"""Fitting a spec's model to training rows."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Floats
from core.data.transforms import smearing
from core.fitting.class_models import binary_problems, code_of, stacked
from core.metrics.losses import mean
from core.models.discriminant import discriminant
from core.models.predictor import Predictor
from core.models.tuning import Tuned, inner_partition, paths_of, tune
from core.solvers.glm.firth import firth
from core.solvers.glm.newton import NEWTON, logistic
from core.solvers.glm.separation import Separation
from core.solvers.linalg.double_double import power_remainder
from core.solvers.multinomial.softmax import softmax
from core.solvers.solution import Path, Solution, Stop
from core.solvers.squared_error.least_squares import LeastSquares, least_squares
from core.spec import L1_RATIOS
from core.terms.encoders import NumericEncoder
from core.terms.model_data import ModelData

CERTAIN_LOG_ODDS = 40.0  # a probability that rounds to 1


@dataclass(frozen=True)
class Trained:
    predictor: Predictor
    solution: Solution
    least_squares: LeastSquares | None = None


def train(data: ModelData, tuned: Tuned | None = None, start: Solution | None = None) -> Trained:
    """`tuned` and `start` only save work: a search already made, and a nearby solution."""
    spec = data.cases.spec
    if spec.model == "firth":
        cases = data.cases
        solution = firth(data.matrix, cases.outcome, cases.weights, intercept=spec.intercept)
        return Trained(predictor_of(data, solution), solution)
    if spec.scores:
        solution = Solution(np.ones(1), 0.0, "none", "exact")
        return Trained(predictor_of(data, solution), solution)
    if spec.model == "lda":
        return _train_discriminant(data)
    if (code := code_of(spec, len(data.cases.classes))) is not None:
        problems = binary_problems(data, code)
        solution = stacked([or_ridge_fallback(own, train(own)).solution for own in problems])
        return Trained(predictor_of(data, solution).replacing(code=code), solution)
    if spec.penalty_kind is None:
        return train_plain(data, start)
    if spec.penalty != "cv":
        return train_penalised(data, spec.penalty or 0.0, spec.l1_ratio or 0.0)
    if tuned is None:
        if (partition := inner_partition(data)) is None:
            return ridge_fallback(data)
        mix = spec.l1_ratio or L1_RATIOS["elastic_net"]
        tuned = tune(partition, (spec.penalty_kind,), mix)[spec.penalty_kind]
    return _from_path(data, tuned.path, tuned.best, tuned.l1_ratio)


def train_plain(data: ModelData, start: Solution | None = None) -> Trained:
    cases, intercept = data.cases, data.cases.spec.intercept
    if cases.spec.task == "multiclass":
        solution = softmax(
            data.matrix,
            cases.outcome,
            len(cases.classes),
            cases.weights,
            intercept=intercept,
            start=start,
        )
        return Trained(predictor_of(data, solution), solution)
    if cases.classes:
        solution = logistic(
            data.matrix, cases.outcome, cases.weights, intercept=intercept, start=start
        )
        return Trained(predictor_of(data, solution), solution)
    fit = least_squares(
        data.matrix, cases.response, cases.weights, intercept=intercept, low=_remainders(data)
    )
    return Trained(predictor_of(data, fit.solution), fit.solution, fit)


def or_ridge_fallback(data: ModelData, trained: Trained) -> Trained:
    """The fit itself, or a light ridge in place of one that has no finite answer."""
    return ridge_fallback(data) if trained.solution.stop == "diverged" else trained


def train_like(data: ModelData, like: Trained) -> Trained:
    """The same model on other rows, at the penalty already chosen."""
    penalty, l1_ratio = like.predictor.penalty, like.predictor.l1_ratio
    return train(data) if penalty is None else train_penalised(data, penalty, l1_ratio or 0.0)


def _train_discriminant(data: ModelData) -> Trained:
    cases = data.cases
    found = discriminant(data.matrix, cases.outcome, len(cases.classes), cases.weights)
    solution = solution_of(found.coefficients, found.intercepts, "the scatter matrices", "exact")
    if cases.spec.task == "binary":
        solution = solution_of(
            found.coefficients[:, 1], found.intercepts[1], solution.solver, "exact"
        )
    return Trained(predictor_of(data, solution), solution)


def solution_of(slopes: Floats, constant: Floats | float, solver: str, stop: Stop) -> Solution:
    """For one output or for several."""
    if slopes.ndim == 1:
        return Solution(slopes, float(constant), solver, stop)
    return Solution(slopes, 0.0, solver, stop, intercepts=np.asarray(constant))


def train_to_limit(data: ModelData, separation: Separation) -> Trained:
    """Where a separated fit is heading: certain of the separated rows, and fitted to the others."""
    cases, overlap = data.cases, ~separation.rows
    base = np.zeros(len(separation.direction))
    if overlap.any():
        rest = cases.take(np.flatnonzero(overlap))
        fit = logistic(
            data.matrix[overlap], rest.outcome, rest.weights, intercept=cases.spec.intercept
        )
        base = np.append(fit.intercept, fit.coefficients)
    both = np.column_stack([base, separation.direction])
    margins = (data.matrix @ both[1:] + both[0]) * (2 * cases.outcome - 1)[:, None]
    start, gain = margins[separation.rows].T
    limit = base + np.max((CERTAIN_LOG_ODDS - start) / gain, initial=0) * separation.direction
    solution = Solution(limit[1:], float(limit[0]), NEWTON, "diverged")
    return Trained(predictor_of(data, solution), solution)


def train_penalised(data: ModelData, penalty: float, l1_ratio: float) -> Trained:
    kind = "ridge" if l1_ratio == 0 else "lasso" if l1_ratio == 1 else "elastic_net"
    mix = l1_ratio if kind == "elastic_net" else L1_RATIOS["elastic_net"]
    return _from_path(data, paths_of(data, {kind: [penalty]}, mix)[kind], 0, l1_ratio)


def ridge_fallback(data: ModelData) -> Trained:
    """Ridge at λ = 1/n, which amounts to a standard normal prior on standardised coefficients."""
    return train_penalised(data, 1 / len(data.cases), 0.0)


def predictor_of(
    data: ModelData, solution: Solution, penalty: float | None = None, l1_ratio: float | None = None
) -> Predictor:
    cases = data.cases
    offsets: tuple[float, ...] = ()
    if cases.spec.transformed:
        residuals = cases.response - (data.matrix @ solution.coefficients + solution.intercept)
        offsets = smearing(residuals, cases.weights, cases.spec)
    return Predictor(
        smearing=offsets,
        training_rate=mean(cases.outcome, cases.weights) if cases.spec.task == "binary" else None,
        intercepts=solution.intercepts,
        spec=data.cases.spec,
        design=data.design,
        classes=data.cases.classes,
        labels=data.cases.labels,
        intercept=solution.intercept,
        coefficients=solution.coefficients,
        penalty=penalty,
        l1_ratio=l1_ratio,
    )


def _from_path(data: ModelData, path: Path, index: int, l1_ratio: float) -> Trained:
    stop: Stop = "converged" if path.converged else "iteration_limit"
    solution = solution_of(
        path.coefficients[index], path.intercepts[index], "a penalised path", stop
    )
    solution = replace(solution, gap=float(path.gaps[index]))
    return Trained(predictor_of(data, solution, float(path.penalties[index]), l1_ratio), solution)


def _remainders(data: ModelData) -> Floats | None:
    """What rounding took from each power of a column; high-degree fits need it back."""
    powered = [e for e in data.design.encoders if isinstance(e, NumericEncoder) and e.degree > 1]
    if not powered:
        return None
    remainders = np.zeros_like(data.matrix)
    firsts = {group.name: group.indices[0] for group in data.design.groups}
    for encoder in powered:
        first = firsts[encoder.column]
        for power in range(2, encoder.degree + 1):
            remainders[:, first + power - 1] = power_remainder(
                data.matrix[:, first] - encoder.centre, power
            )
    return remainders
