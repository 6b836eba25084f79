"""Absorbed effects, which the other libraries are given as sparse dummies."""

from dataclasses import replace

import numpy as np

from core.crosscheck.ledger import ITERATIVE, NEAR_ZERO, Kind, Ledger
from core.crosscheck.penalised_fits import in_scikit_learn
from core.crosscheck.problem import Problem
from core.solvers.linalg.matrix import Matrix
from core.terms.model_data import ModelData

TOLERANCE, NOTHING_LEFT = 1e-13, 1e-7


def _check(ledger: Ledger, data: ModelData) -> None:
    from sklearn.linear_model import LinearRegression
    from sklearn.preprocessing import OneHotEncoder
    from statsmodels.regression.linear_model import WLS

    cases, run = data.cases, ledger.run
    dummies = OneHotEncoder().fit_transform(
        cases.dataset.frame[list(cases.spec.absorb)].iloc[cases.positions]
    )
    both = np.column_stack([data.matrix[:], cases.response])
    levels = LinearRegression(tol=TOLERANCE).fit(dummies, both, cases.weights)
    left = both - levels.predict(dummies)
    left *= left.std(axis=0) > NOTHING_LEFT * both.std(axis=0)
    within = replace(data, matrix=Matrix(left[:, :-1]))
    problem = replace(Problem.of(within, penalised=True), y=left[:, -1])
    floor = NEAR_ZERO * problem.usual_sizes[1:]
    ledger.notes.append(
        "scikit-learn takes the absorbed effects out, and the rest is fitted to what they leave."
    )
    if penalty := run.predictor.penalty:
        found = in_scikit_learn(problem, penalty, run.predictor.l1_ratio or 0.0).parameters
        ledger.coefficients(
            "scikit-learn", problem.original(found)[1:], floor / NEAR_ZERO, ITERATIVE
        )
        return
    result = WLS(problem.y, problem.with_constant(problem.independent), problem.weights).fit()
    ledger.coefficients("statsmodels", problem.original(problem.expand(result.params))[1:], floor)
    ledger.compare(
        "Residuals",
        "statsmodels",
        run.rows.residuals,
        result.resid,
        ledger.row,
        floor=problem.target_spread,
    )
    spare = run.statistics.df_residual or np.nan
    se = problem.standard_errors(result.cov_params() * result.df_resid / spare)[1:]
    ledger.compare(
        "Standard errors", "statsmodels", ledger.stored("se"), se, ledger.term, floor=floor
    )


KIND = Kind(_check, None)
