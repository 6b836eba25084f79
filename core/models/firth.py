"""Firth's logistic regression, which stays finite under separation."""

from core.models.estimator import Estimator, Trained
from core.models.glm import working_fit
from core.models.predictor import predictor_of
from core.solvers.glm.firth import firth
from core.terms.model_data import ModelData


class Firth(Estimator):
    def fit(self, data: ModelData, *_: object) -> Trained:
        cases = data.cases
        solution = firth(data.matrix, cases.outcome, cases.weights, intercept=data.spec.intercept)
        return Trained(predictor_of(data, solution), solution, working_fit(data, solution))


ESTIMATOR = Firth()
