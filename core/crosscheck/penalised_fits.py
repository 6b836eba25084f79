"""The penalised objective, and its minimum as each library finds it."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.crosscheck.problem import Problem

TOLERANCE = 1e-12
SAGA_TOLERANCE = 1e-9  # on the change in a pass, which understates the distance still to go
# Cells visited by an iterative solver, a few seconds' worth, though never fewer passes than this.
WORK, MIN_PASSES, MAX_PASSES = 300_000_000, 50, 100_000
MAX_NEWTON_TERMS = 1_000  # past this, a Hessian costs more than the passes it saves
STATSMODELS_SWEEPS = 3  # it builds a whole model for every coordinate of every sweep


@dataclass(frozen=True)
class Minimum:
    parameters: Floats  # for the problem's standardised columns
    converged: bool


def objective(problem: Problem, parameters: Floats, penalty: float, l1_ratio: float) -> float:
    linear, slopes = (
        problem.with_constant(problem.columns) @ parameters,
        parameters[problem.intercept :],
    )
    losses = problem.family.unit_deviance(problem.y, linear) / 2
    size = l1_ratio * np.abs(slopes).sum() + (1 - l1_ratio) / 2 * slopes @ slopes
    return float(np.average(losses, weights=problem.weights) + penalty * size)


def in_scikit_learn(problem: Problem, penalty: float, l1_ratio: float) -> Minimum:
    from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge

    rows, terms = problem.columns.shape
    passes = int(np.clip(WORK // (rows * max(terms, 1)), MIN_PASSES, MAX_PASSES))
    options = {"fit_intercept": problem.intercept, "max_iter": passes, "tol": TOLERANCE}
    if logistic := not problem.family.quadratic:
        solver = "newton-cholesky" if terms <= MAX_NEWTON_TERMS else "newton-cg"
        if l1_ratio:
            solver, options["tol"] = "saga", SAGA_TOLERANCE
        model = LogisticRegression(
            C=1 / (rows * penalty), l1_ratio=l1_ratio, solver=solver, random_state=0, **options
        )
    elif l1_ratio:
        if rows > terms:  # a pass over the Gram matrix does not grow with the rows
            options["max_iter"] = passes = int(np.clip(WORK // terms**2, passes, 10 * MAX_PASSES))
        model = ElasticNet(penalty, l1_ratio=l1_ratio, precompute=rows > terms, **options)
    else:
        model = Ridge(rows * penalty, fit_intercept=problem.intercept, solver="svd")
    model.fit(problem.columns, problem.y, problem.weights / problem.weights.mean())
    parameters = np.append(np.ravel(model.intercept_)[: problem.intercept], model.coef_)
    if logistic and problem.intercept and not model.coef_.any():
        # saga stops once the slopes are still, wherever the intercept has got to.
        rate = np.average(problem.y, weights=problem.weights)
        parameters[0] = np.log(rate / (1 - rate))
    return Minimum(parameters, model.n_iter_ is None or bool(np.max(model.n_iter_) < passes))


def in_statsmodels(problem: Problem, start: Floats, penalty: float, l1_ratio: float) -> Floats:
    from statsmodels.base.elastic_net import fit_elasticnet
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import OLS

    exog, weights = problem.with_constant(problem.columns), problem.weights / problem.weights.mean()
    # One number for all would penalise the intercept too.
    penalties = np.append(np.zeros(int(problem.intercept)), np.full(len(problem.scale), penalty))
    options = {"alpha": penalties, "L1_wt": l1_ratio, "maxiter": STATSMODELS_SWEEPS}
    options |= {"start_params": start.copy(), "zero_tol": 0.0}
    if not problem.family.quadratic:
        model = GLM(problem.y, exog, Binomial(), var_weights=weights)
        return np.asarray(fit_elasticnet(model, **options).params)
    root = np.sqrt(weights)
    model = OLS(problem.y * root, exog * root[:, None])
    return np.asarray(model.fit_regularized(**options).params)
