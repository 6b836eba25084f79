"""Ordinary and weighted least squares."""

from typing import Any

import numpy as np

from core.arrays import Floats
from core.crosscheck.collinearity import LOOSEST, allow_for_rounding, check_collinearity
from core.crosscheck.ledger import NEAR_ZERO, Kind, Ledger
from core.crosscheck.problem import EPSILON, ROUNDINGS, Problem
from core.crosscheck.wald import check_wald
from core.inference.residual_tests import TestResult
from core.terms.model_data import ModelData

ALONE = 1e-8  # a leverage this near 1 leaves the row's residual nothing but rounding


def _check(ledger: Ledger, data: ModelData) -> None:
    from statsmodels.regression.linear_model import WLS
    from statsmodels.stats.stattools import durbin_watson

    problem, run = Problem.of(data), ledger.run
    allow_for_rounding(ledger, problem)
    level = np.average(problem.y, weights=problem.weights) * problem.intercept
    exog = problem.with_constant(problem.independent)
    result = WLS(problem.y - level, exog, problem.weights, hasconst=problem.intercept).fit()
    parameters = problem.expand(result.params.copy())
    parameters[: problem.intercept] += level
    estimates, floor = problem.original(parameters), NEAR_ZERO * problem.usual_sizes
    ledger.coefficients("statsmodels", estimates, floor)
    ledger.coefficients("scikit-learn", problem.original(_in_scikit_learn(problem)), floor)
    spread, stored = problem.target_spread, run.statistics
    fitted = result.fittedvalues + level
    ledger.compare(
        "Fitted values", "statsmodels", run.rows.fitted, fitted, ledger.row, floor=spread
    )
    ledger.compare("R²", "statsmodels", stored.r_squared, result.rsquared, floor=NEAR_ZERO)
    if data.cases.counted:
        ledger.notes.append(
            "statsmodels' least squares takes no frequencies, so errors are not compared."
        )
        return
    ledger.compare(
        "Residual degrees of freedom", "statsmodels", stored.df_residual, result.df_resid
    )
    check_collinearity(ledger, data, problem)

    # Residuals are differences, and keep only the digits that the terms leave them.
    terms = spread + np.abs(result.params).sum()
    typical = np.sqrt(result.ssr / problem.weights.sum())
    noise = EPSILON * (ROUNDINGS * terms + abs(level)) / typical
    if result.df_resid == 0 or not noise < LOOSEST:
        ledger.notes.append(
            "The fit is exact or nearly so: the other libraries' residuals are rounding error, so "
            "standard errors, tests and influence are not compared."
        )
        return
    if noise > ledger.tolerance:
        ledger.tolerance = float(noise)
        ledger.notes.append(
            "The residuals are tiny beside the terms they are left from, so for what depends on "
            f"them the tolerance is widened to {noise:.0e}."
        )
    check_wald(ledger, problem, result, estimates, data.cases.clusters)
    adjusted = result.rsquared_adj
    ledger.compare("Adjusted R²", "statsmodels", stored.adj_r_squared, adjusted, floor=NEAR_ZERO)
    ledger.compare("Residual SD", "statsmodels", stored.sigma, np.sqrt(result.scale))
    ledger.compare("Log-likelihood", "statsmodels", stored.log_likelihood, result.llf, floor=1.0)
    watson = durbin_watson(result.wresid[ledger.run.cases.time_order])
    ledger.compare("Durbin-Watson", "statsmodels", stored.durbin_watson, watson)
    _check_influence(ledger, problem, result)
    _check_tests(ledger, problem, result)


def _check_influence(ledger: Ledger, problem: Problem, result: Any) -> None:
    from statsmodels.regression.linear_model import OLS

    # statsmodels' influence measures ignore weights, so they get the rows already weighted.
    weighted = OLS(result.model.wendog, result.model.wexog).fit()
    influence, rows = weighted.get_influence(), ledger.run.rows
    leverage = influence.hat_matrix_diag
    alone = leverage > 1 - ALONE
    usual = NEAR_ZERO / len(leverage)
    ledger.compare("Leverage", "statsmodels", rows.leverage, leverage, ledger.row, floor=usual)
    cook = np.where(alone, np.nan, influence.cooks_distance[0])
    ledger.compare("Cook's distance", "statsmodels", rows.cook, cook, ledger.row, floor=usual)
    if alone.any():
        ledger.notes.append(
            "HC3 is not compared: some rows have a leverage of 1, and statsmodels divides by "
            "1 − leverage."
        )
    elif problem.squared_rounding > LOOSEST:
        ledger.notes.append(
            "HC3 is not compared: statsmodels forms it from XᵀX, which is too inaccurate here."
        )
    else:
        ledger.compare(
            "HC3 standard errors",
            "statsmodels",
            ledger.stored("se_hc3"),
            problem.standard_errors(weighted.cov_HC3),
            ledger.term,
            tolerance=problem.squared_rounding,
        )


def _check_tests(ledger: Ledger, problem: Problem, result: Any) -> None:
    from statsmodels.regression.linear_model import WLS
    from statsmodels.stats.diagnostic import het_breuschpagan

    stored, columns = ledger.run.statistics, problem.independent
    auxiliary = np.column_stack([np.ones(len(columns)), columns])
    if np.linalg.matrix_rank(auxiliary) <= problem.rank or not problem.rank:
        ledger.notes.append("Breusch-Pagan is not compared: statsmodels needs a separate constant.")
    elif np.std(result.wresid**2) > ledger.tolerance * np.mean(result.wresid**2):
        statistic, p_value, *_ = het_breuschpagan(result.wresid, auxiliary)
        _compare_test(ledger, "Breusch-Pagan", stored.breusch_pagan, statistic, p_value)

    # statsmodels' own RESET drops the weights and cubes unscaled values, so its F test is used.
    largest = np.abs(result.fittedvalues).max()
    if largest > ledger.tolerance * problem.target_spread:
        fitted = result.fittedvalues / largest
        exog = np.column_stack([result.model.exog, fitted**2, fitted**3])
        wider = WLS(result.model.endog, exog, problem.weights).fit()
        if 0 < wider.df_resid == result.df_resid - 2 and wider.condition_number < 1 / ALONE:
            statistic, p_value, _ = wider.compare_f_test(result)
            _compare_test(ledger, "RESET", stored.reset, statistic, p_value)
            return
    ledger.notes.append(
        "RESET is not compared: the powers of the fitted values add too little to the model's "
        "terms for statsmodels to test them."
    )


def _compare_test(
    ledger: Ledger, name: str, ours: TestResult | None, statistic: float, p_value: float
) -> None:
    ledger.compare(
        name,
        "statsmodels",
        None if ours is None else [ours.statistic, ours.p_value],
        [statistic, p_value],
        ("statistic", "p-value").__getitem__,
        floor=NEAR_ZERO,
    )


def _in_scikit_learn(problem: Problem) -> Floats:
    from sklearn.linear_model import LinearRegression

    if not problem.rank:
        level = np.average(problem.y, weights=problem.weights)
        return problem.expand(np.full(int(problem.intercept), level))
    # Any other tolerance discards small singular values.
    model = LinearRegression(fit_intercept=problem.intercept, tol=0)
    model.fit(problem.independent, problem.y, problem.weights)
    return problem.expand(np.append([model.intercept_][: problem.intercept], model.coef_))


def _refit(training: ModelData, held_out: Floats) -> Floats:
    problem = Problem.of(training)
    return problem.linear(_in_scikit_learn(problem), held_out)


KIND = Kind(_check, _refit)
