"""Firth's regression. Neither library has it, but each can confirm an answer.

Firth's estimate is the ordinary one for data in which every row gains half its leverage in each
class. So a library's fit of that data, with leverages at our answer, must give our answer back.
"""

import numpy as np
from scipy.special import expit

from core.crosscheck.ledger import ITERATIVE, NEAR_ZERO, Kind, Ledger
from core.crosscheck.problem import Problem
from core.terms.model_data import ModelData


def _check(ledger: Ledger, data: ModelData) -> None:
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    problem, fitted = Problem.of(data), ledger.run.rows.fitted
    exog = problem.with_constant(problem.independent)
    root = np.sqrt(problem.weights * expit(fitted) * expit(-fitted))
    leverage = np.square(np.linalg.qr(exog * root[:, None]).Q).sum(axis=1)
    weights = problem.weights + leverage
    shares = (problem.weights * problem.y + leverage / 2) / weights
    result = GLM(shares, exog, Binomial(), var_weights=weights).fit(maxiter=300, tol=1e-13)
    estimates = problem.original(problem.expand(result.params))
    ledger.coefficients("statsmodels", estimates, NEAR_ZERO * problem.usual_sizes, ITERATIVE)
    ledger.notes.append(
        "Neither library has Firth's regression. statsmodels fits the rows with half their "
        "leverage added to each class, which gives back our coefficients only if they are right."
    )


KIND = Kind(_check, None)
