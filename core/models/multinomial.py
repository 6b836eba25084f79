"""Softmax regression: a linear predictor for each of three or more classes."""

import numpy as np

from core.arrays import Floats, Ints
from core.data.cases import Cases
from core.inference.clustered import ALONE, cr1, cr2
from core.inference.covariance import Covariance, Linearised
from core.inference.newey_west import newey_west
from core.inference.wald import Wald, wald
from core.methods import CovarianceKind
from core.models.estimator import Trained
from core.models.likelihood import MaximumLikelihood
from core.models.predictor import predictor_of
from core.models.tuning import PathSettings
from core.solvers.linalg.row_blocks import row_blocks
from core.solvers.multinomial.loss import probabilities
from core.solvers.multinomial.softmax import softmax, softmax_information, unwhitener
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

    def wald(
        self,
        data: ModelData,
        trained: Trained,
        kind: CovarianceKind,
        contrasts: Floats | None = None,
    ) -> Wald:
        solution = trained.solution
        fit = _linearised(data, solution)
        if kind == "classical":
            covariance = Covariance(
                fit.loadings, np.ones(fit.loadings.shape[1]), fit.defined, np.inf
            )
        else:
            covariance = robust_by_class(fit, kind, data.cases)
        shape = solution.parameters.shape
        se, df = covariance.se.reshape(shape), np.resize(covariance.df, shape)
        diverging = np.isnan(se) & (solution.stop == "diverged")
        return wald(np.where(diverging, np.nan, solution.parameters), se, df, covariance)


def _linearised(data: ModelData, solution: Solution) -> Linearised:
    """Each row counts as K rows, one a class, with the Pearson residuals (y − p) / √p."""
    cases, classes = data.cases, len(data.cases.classes)
    intercept = data.spec.intercept
    basis, root, defined = softmax_information(
        data.matrix, solution, cases.weights, intercept=intercept
    )
    root = np.concatenate([np.zeros_like(root[:1]), root])  # the first class is the baseline
    chances = probabilities(data.matrix.linear(solution.coefficients, solution.parameters[0]).T).T
    scale = np.sqrt(chances * cases.weights_or_ones[:, None])

    def orthonormal(places: Ints) -> Floats:
        rows, which = np.unique(places // classes, return_inverse=True)
        z = basis.orthonormal(data.matrix.take(rows))[:, not intercept :]
        each = z * np.sqrt(basis.total_weight) @ root
        each -= np.einsum("ic,cik->ik", chances[rows], each)
        return np.asarray(each[places % classes, which] * scale.ravel()[places, None])

    residuals = ((cases.outcome[:, None] == np.arange(classes)) / chances - 1) * scale
    loadings = (unwhitener(basis) @ root).transpose(1, 0, 2)
    defined = np.pad(defined, ((0, 0), (1, 0))).ravel()
    return Linearised(orthonormal, residuals.ravel(), loadings.reshape(len(defined), -1), defined)


def robust_by_class(fit: Linearised, kind: CovarianceKind, cases: Cases) -> Covariance:
    """For a fit in which each case is K rows, one a class."""
    classes = len(cases.classes)
    if kind == "hc3":
        return _hc3(fit, classes)
    if kind == "newey_west":
        return newey_west(fit, cases.moments.repeat(classes))
    assert cases.clusters is not None
    return (cr2 if kind == "cr2" else cr1)(fit, cases.clusters.repeat(classes))


def _hc3(fit: Linearised, classes: int) -> Covariance:
    """A row's leverage is taken as the mean over its K − 1 free directions."""
    width = fit.loadings.shape[1]
    meat, places = np.zeros((width, width)), np.arange(len(fit.residuals)).reshape(-1, classes)
    for span in row_blocks(len(places), width):
        Q = fit.orthonormal(places[span].ravel()).reshape(-1, classes, width)
        left = 1 - np.square(Q).sum(axis=(1, 2)) / (classes - 1)
        scores = np.einsum("ic,ick->ik", fit.residuals[places[span]], Q)
        scores /= np.where(left > ALONE, left, np.inf)[:, None]
        meat += scores.T @ scores
    return Covariance(fit.loadings, meat, fit.defined, np.inf)


ESTIMATOR = Multinomial()
