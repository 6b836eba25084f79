"""Proportional-odds regression of ordered classes, with the signs of R's `polr`."""

from dataclasses import replace

import numpy as np
import scipy

from core.arrays import Floats, Ints
from core.errors import InputError
from core.families.cumulative import class_probabilities
from core.inference.covariance import Covariance, Linearised
from core.inference.wald import Wald, wald
from core.methods import CovarianceKind
from core.models.estimator import Trained
from core.models.glm import GLM, working_fit
from core.models.multinomial import robust_by_class
from core.models.predictor import Predictor, predictor_of
from core.models.tuning import PathSettings
from core.solvers.linalg.row_blocks import row_blocks
from core.solvers.ordinal import OrderedRows, ordinal, whitener
from core.solvers.solution import Solution
from core.spec import ModelSpec
from core.terms.model_data import ModelData

MAX_TERMS = 500  # every step of every path forms a Hessian


class Ordinal(GLM):
    def unpenalised(self, data: ModelData, start: Solution | None = None) -> Trained:
        cases, terms = data.cases, len(data.design.terms)
        if terms > MAX_TERMS:
            raise InputError(
                f"Ordinal regression takes up to {MAX_TERMS} terms, not {terms:,}.", "model"
            )
        solution = ordinal(data.matrix, cases.outcome, len(cases.classes), cases.weights)
        return Trained(predictor_of(data, solution), solution, working_fit(data, solution))

    def nuisance(self, data: ModelData) -> tuple[float, ...] | None:
        solution = self.unpenalised(data).solution
        return None if solution.stop == "diverged" else solution.cuts

    def path_settings(self, spec: ModelSpec) -> PathSettings:
        return PathSettings(spec.method.family, 15, (10, 1e-4), max_cells=100_000)

    def outputs(self, predictor: Predictor) -> tuple[str | None, ...]:
        return predictor.classes

    def mean(self, predictor: Predictor, linear: Floats) -> Floats:
        return class_probabilities(np.subtract.outer(linear, predictor.cuts))

    def finite_wald(
        self, data: ModelData, trained: Trained, kind: CovarianceKind, contrasts: Floats | None
    ) -> Wald:
        """Classical errors use the observed information."""
        cases, solution = data.cases, trained.solution
        rows = OrderedRows.of(data.matrix, cases.outcome, len(cases.classes), cases.weights)
        count, units = len(solution.cuts), whitener(rows)
        # From the whitened slopes and the intercepts at the centre, to the parameters.
        basis = scipy.linalg.block_diag(units, np.eye(count))
        cuts = np.append(rows.centre, np.zeros(count)) @ basis - basis[len(units) :]
        loadings = np.vstack([-cuts.mean(axis=0), basis[: len(units)], cuts])
        estimates = solution.parameters
        if contrasts is not None:
            loadings, estimates = contrasts @ loadings, contrasts @ estimates
        defined = np.abs(loadings).sum(axis=1) > 0
        if kind == "classical":
            constants = solution.intercept + rows.centre @ solution.coefficients - solution.cuts
            hessian = basis.T @ rows.derivatives(solution.coefficients, constants)[1] @ basis
            meat = np.linalg.pinv(hessian, hermitian=True) / cases.weights_or_ones.sum()
            covariance = Covariance(loadings, meat, defined, np.inf)
        else:
            fit = _linearised(data, solution, rows.centre, units)
            fit = replace(fit, loadings=loadings @ fit.loadings, defined=defined)
            covariance = robust_by_class(fit, kind, cases)
        return wald(estimates, covariance.se, covariance.df, covariance)


def _linearised(data: ModelData, solution: Solution, centre: Floats, units: Floats) -> Linearised:
    """Each row counts as K rows, one a class, with the Pearson residuals (y − p) / √p."""
    cases, classes = data.cases, len(data.cases.classes)
    higher = np.subtract.outer(
        data.matrix.linear(solution.coefficients, solution.intercept), solution.cuts
    )
    roots = np.sqrt(np.maximum(class_probabilities(higher), 1e-300))
    densities = scipy.special.expit(higher) * scipy.special.expit(-higher)
    # Raising an intercept moves chance from the class below its cut point to the one above.
    signs, weights = np.diff(np.eye(classes), axis=1), np.sqrt(cases.weights_or_ones)

    def gradients(places: Ints) -> Floats:
        rows, labels = np.divmod(places, classes)
        own = densities[rows] * signs[labels] * (weights[rows] / roots[rows, labels])[:, None]
        return np.hstack(
            [data.matrix.take(rows).matvec(units, centre) * own.sum(axis=1)[:, None], own]
        )

    places = np.arange(roots.size)
    blocks = (gradients(places[span]) for span in row_blocks(len(places), len(units) + classes))
    sizes, directions = np.linalg.eigh(sum(block.T @ block for block in blocks))
    root = directions / np.sqrt(np.where(sizes > 1e-14 * sizes.max(), sizes, np.inf))
    residuals = ((cases.outcome[:, None] == np.arange(classes)) / roots - roots) * weights[:, None]
    return Linearised(
        lambda own: gradients(own) @ root, residuals.ravel(), root, np.ones(len(root), np.bool_)
    )


ESTIMATOR = Ordinal()
