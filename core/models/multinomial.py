"""Softmax regression: a linear predictor for each of three or more classes."""

import numpy as np

from core.inference.wald import Wald, wald
from core.methods import CovarianceKind
from core.models.estimator import Trained
from core.models.likelihood import MaximumLikelihood
from core.models.predictor import predictor_of
from core.models.tuning import PathSettings
from core.solvers.multinomial.softmax import softmax, softmax_standard_errors
from core.solvers.solution import Solution
from core.spec import ModelSpec
from core.terms.model_data import ModelData


class Multinomial(MaximumLikelihood):
    def unpenalised(self, data: ModelData, start: Solution | None = None) -> Trained:
        cases = data.cases
        arrays = data.matrix, cases.outcome, len(cases.classes), cases.weights
        solution = softmax(*arrays, intercept=data.spec.intercept, start=start)
        return Trained(predictor_of(data, solution), solution)

    def path_settings(self, spec: ModelSpec) -> PathSettings:
        return PathSettings("multiclass", 15, (10, 1e-4), max_cells=300_000)

    def wald(self, data: ModelData, trained: Trained, kind: CovarianceKind) -> Wald:
        solution, intercept = trained.solution, data.spec.intercept
        if solution.stop == "diverged":
            return wald(solution.parameters * np.nan, solution.parameters * np.nan, None)
        se = softmax_standard_errors(data.matrix, solution, data.cases.weights, intercept=intercept)
        return wald(solution.parameters, se, None)


ESTIMATOR = Multinomial()
