"""Unpenalised logistic regression."""

import numpy as np

from core.arrays import Floats
from core.crosscheck.collinearity import allow_for_rounding, check_collinearity
from core.crosscheck.ledger import NEAR_ZERO, Kind, Ledger
from core.crosscheck.penalised_fits import in_scikit_learn
from core.crosscheck.problem import Problem
from core.crosscheck.wald import check_wald
from core.models.estimator import train_plain
from core.solvers.glm.separation import find_separation, is_separated
from core.terms.model_data import ModelData
from core.wording import count

TOLERANCE = 1e-12
MAX_ITERATIONS = 200
CERTAIN = 100.0  # log-odds


def _check(ledger: Ledger, data: ModelData) -> None:
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    run, cases = ledger.run, data.cases
    separation = find_separation(data.matrix, cases.outcome, intercept=cases.spec.intercept)
    overlap = np.arange(len(cases))
    if separation is not None:
        check_collinearity(ledger, data, Problem.of(data))
        if separation.complete:
            ledger.notes.append(
                "The classes are completely separated, so no library has finite coefficients, "
                "standard errors or p-values to compare."
            )
            return
        overlap = np.flatnonzero(~separation.rows)
        data = data.take(overlap)
        ledger.notes.append(
            f"Under separation the other libraries are fitted to the {count(len(overlap), 'row')} "
            "whose classes overlap, which is the limit of the fit. Coefficients that diverge are "
            "not compared."
        )
    elif (certain := (2 * cases.outcome - 1) * run.rows.fitted > CERTAIN).any():
        overlap = np.flatnonzero(~certain)
        data = data.take(overlap)
        ledger.notes.append(
            f"The libraries are fitted without {cases.name_rows(np.flatnonzero(certain))}. A row "
            "that is predicted with certainty adds nothing to the fit, and upsets their steps."
        )
    problem = Problem.of(data)
    allow_for_rounding(ledger, problem)
    exog = problem.with_constant(problem.independent)
    model = GLM(problem.y, exog, Binomial(), var_weights=problem.weights)
    result = model.fit(maxiter=MAX_ITERATIONS, tol=TOLERANCE, rtol=TOLERANCE)
    # Its covariance belongs to the last step but one, so it is started again from the answer.
    result = model.fit(result.params, maxiter=2)

    finite = np.where(problem.estimable | (separation is None), 1.0, np.nan)
    estimates = finite * problem.original(problem.expand(result.params))
    floor = NEAR_ZERO * problem.usual_sizes
    ours, theirs = run.rows.fitted[overlap], _in_scikit_learn(problem)
    if problem.falls_short(problem.with_constant(problem.columns) @ theirs, ours):
        ledger.unconverged("scikit-learn")
    else:
        ledger.coefficients("scikit-learn", finite * problem.original(theirs), floor)
    if problem.falls_short(exog @ result.params, ours):
        ledger.unconverged("statsmodels")
        return
    ledger.coefficients("statsmodels", estimates, floor)
    check_wald(ledger, problem, result, estimates, data.cases.clusters)
    likelihood = -result.deviance / 2
    if not cases.spec.recalibration:
        ledger.compare("Log-likelihood", "statsmodels", run.statistics.log_likelihood, likelihood)
    fitted = np.full(len(cases), np.nan)
    fitted[overlap] = exog @ result.params
    ledger.compare("Fitted log-odds", "statsmodels", run.rows.fitted, fitted, ledger.row, floor=1.0)
    if len(overlap) == len(cases):
        check_collinearity(ledger, data, problem, problem.weights * result.mu * (1 - result.mu))


def _in_scikit_learn(problem: Problem) -> Floats:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(
        C=np.inf,
        fit_intercept=False,
        solver="newton-cholesky",
        tol=TOLERANCE,
        max_iter=MAX_ITERATIONS,
    )
    model.fit(problem.with_constant(problem.independent), problem.y, problem.weights)
    return problem.expand(model.coef_[0])


def refit(training: ModelData, held_out: Floats) -> Floats | None:
    cases = training.cases
    if not is_separated(training.matrix, cases.outcome, intercept=cases.spec.intercept):
        problem = Problem.of(training)
        theirs, ours = _in_scikit_learn(problem), train_plain(training).predictor
        fitted = problem.linear(theirs, training.matrix[:]), ours.linear(training.matrix)
        return None if problem.falls_short(*fitted) else problem.linear(theirs, held_out)
    problem = Problem.of(training, penalised=True)
    ridge = in_scikit_learn(problem, 1 / len(cases), 0.0)
    return problem.linear(ridge.parameters, held_out) if ridge.converged else None


KIND = Kind(_check, refit)
