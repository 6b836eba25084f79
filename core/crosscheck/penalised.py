"""Ridge, Lasso and elastic net, for numbers and for classes, at the run's own penalty."""

import numpy as np

from core.arrays import Floats
from core.crosscheck.collinearity import check_collinearity
from core.crosscheck.ledger import EXACT, ITERATIVE, NEAR_ZERO, Kind, Ledger
from core.crosscheck.penalised_fits import in_scikit_learn, in_statsmodels, objective
from core.crosscheck.problem import Problem
from core.crosscheck.result import Library
from core.terms.model_data import ModelData

MAX_STATSMODELS_TERMS = 200  # its coordinate descent takes minutes beyond this


def _check(ledger: Ledger, data: ModelData) -> None:
    problem, run = Problem.of(data, penalised=True), ledger.run
    penalty, l1_ratio = run.predictor.penalty or 0.0, run.predictor.l1_ratio or 0.0
    found = in_scikit_learn(problem, penalty, l1_ratio).parameters
    answers: dict[Library, Floats] = {"scikit-learn": found}
    if len(problem.scale) <= MAX_STATSMODELS_TERMS:
        answers["statsmodels"] = in_statsmodels(problem, found, penalty, l1_ratio)
        ledger.notes.append(
            "statsmodels starts from scikit-learn's answer, as its own solver stops early."
        )
    else:
        ledger.notes.append("statsmodels' penalised solver is too slow for this many terms.")
    ledger.notes.append("A penalised fit has no standard errors or p-values to compare.")
    for library, parameters in answers.items():
        _compare_minimum(ledger, problem, library, parameters)
    _check_statistics(ledger, problem)
    check_collinearity(ledger, data, problem)


def _compare_minimum(ledger: Ledger, problem: Problem, library: Library, theirs: Floats) -> None:
    run = ledger.run
    penalty, l1_ratio = run.predictor.penalty or 0.0, run.predictor.l1_ratio or 0.0
    ours = problem.standardised(ledger.stored("estimate"))
    own, other = (objective(problem, b, penalty, l1_ratio) for b in (ours, theirs))
    largest = np.abs(theirs[problem.intercept :]).max(initial=NEAR_ZERO * problem.target_spread)
    floor = problem.usual_sizes * largest / problem.target_spread

    exog, start = problem.with_constant(problem.columns), len(ledger.comparisons)
    if l1_ratio == 1 and problem.aliased and len(problem.y) > len(ours):
        ledger.estimates[library] = problem.original(theirs)
        ledger.notes.append(
            "The Lasso can share a coefficient between aliased terms in many equally good ways, "
            "so its fitted values and objective are compared instead."
        )
    else:
        ledger.coefficients(library, problem.original(theirs), floor, ITERATIVE)
    fitted, name, usual = exog @ theirs, "Fitted log-odds", 1.0
    if problem.family.quadratic:
        name, usual = "Fitted values", problem.target_spread
    ledger.compare(
        name, library, run.rows.fitted, fitted, ledger.row, floor=usual, tolerance=ITERATIVE
    )
    agreed = all(compared.passed for compared in ledger.comparisons[start:])
    consistent = np.allclose(run.rows.fitted, exog @ ours, rtol=EXACT, atol=ITERATIVE * usual)
    if not agreed and own < other and consistent:
        # The objective is convex, so the lower value is the better answer.
        del ledger.comparisons[start:]
        ledger.estimates[library] = problem.original(theirs)
        ledger.notes.append(
            f"{library} stopped short of the minimum: its objective is above ours by "
            f"{(other - own) / own:.1e} of the value. Its coefficients are shown but not judged."
        )
        if other - own > EXACT * other:
            return
    ledger.compare("Penalised objective", library, own, other)


def _check_statistics(ledger: Ledger, problem: Problem) -> None:
    from sklearn.metrics import mean_squared_error, r2_score
    from statsmodels.discrete.discrete_model import Logit
    from statsmodels.stats.stattools import durbin_watson

    stored, fitted = ledger.run.statistics, ledger.run.rows.fitted
    y, weights = problem.y, problem.weights
    if ledger.run.spec.recalibration:
        return
    if not problem.family.quadratic:
        likelihood = weights @ Logit(y, fitted).loglikeobs(np.ones(1))
        ledger.compare(
            "Log-likelihood", "statsmodels", stored.log_likelihood, likelihood, floor=1.0
        )
        return
    explained = r2_score(y, fitted, sample_weight=weights)
    if not problem.intercept:
        left, total = (mean_squared_error(y, p, sample_weight=weights) for p in (fitted, 0 * y))
        explained = 1 - left / total
    ledger.compare("R²", "scikit-learn", stored.r_squared, explained, floor=NEAR_ZERO)
    watson = durbin_watson(((y - fitted) * np.sqrt(weights))[ledger.run.cases.time_order])
    ledger.compare("Durbin-Watson", "statsmodels", stored.durbin_watson, watson)


def refit(training: ModelData, held_out: Floats) -> Floats | None:
    problem, spec = Problem.of(training, penalised=True), training.spec
    penalty = float(spec.penalty or 0.0)
    found = in_scikit_learn(problem, penalty, spec.l1_ratio or 0.0)
    return problem.linear(found.parameters, held_out) if found.converged else None


KIND = Kind(_check, refit)
