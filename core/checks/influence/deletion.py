"""Case deletion: what moves when some rows are left out of a fit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from core.arrays import Floats, Ints
from core.fitting.coefficients import information_weights
from core.fitting.fit import Fit
from core.fitting.training import train_like, train_plain
from core.inference.working_fit import FULL_LEVERAGE
from core.solvers.linalg.basis import Basis, factorise
from core.solvers.solution import Solution
from core.terms.model_data import ModelData

MIN_SHIFT = 0.1  # of the error SD, or in log-odds
MIN_COOK = 0.5  # and the move must be large beside the coefficients' own uncertainty
MIN_INFLATION, VISIBLE_INFLATION = 1.4, 1.05  # of the error SD
MAX_LOG_ODDS = 30.0


@dataclass(frozen=True, eq=False)
class Pulls:
    """Of the unpenalised fit; for classes, of its last weighted least-squares step."""

    basis: Basis
    root: Floats  # (n,) √ of the working weights
    errors: Floats  # weighted
    leverage: Floats
    studentized: Floats  # NaN at leverage 1
    cook: Floats

    @property
    def parameters(self) -> int:
        return self.basis.rank + self.basis.intercept

    def coordinates(self, matrix: Floats, rows: Ints) -> Floats:
        """These rows of the orthonormal basis, the constant first."""
        constant = np.full(len(rows), self.basis.intercept / np.sqrt(self.basis.total_weight))
        whitened = np.column_stack([constant, self.basis.whiten(matrix)])
        return np.asarray(whitened * self.root[rows, None])


@dataclass(frozen=True, eq=False)
class Deletion:
    rows: Ints  # into the cases, the worst first
    solution: Solution  # of the spec's model without them, at the same penalty
    linear: Floats  # (n,) its linear predictor
    shift: float  # root mean square move of the other rows' linear predictor
    sigma_with: float  # error SDs; 1 for classes
    sigma_without: float
    cook: float  # of the rows together

    @property
    def moved(self) -> bool:
        return self.shift >= MIN_SHIFT * self.sigma_without and self.cook >= MIN_COOK

    @property
    def material(self) -> bool:
        return self.moved or self.sigma_with > MIN_INFLATION * self.sigma_without

    @property
    def visible(self) -> bool:
        return self.moved or self.sigma_with > VISIBLE_INFLATION * self.sigma_without


def row_pulls(fit: Fit) -> Pulls:
    weights, solved, inference = fit.cases.weights, fit.plain.least_squares, fit.inference
    if solved is not None and inference is not None:
        root = np.sqrt(fit.cases.weights_or_ones)
        measures = inference.leverage, inference.studentized, inference.cook
        return Pulls(solved.basis, root, root * solved.residuals, *measures)
    linear = np.clip(fit.plain.predictor.linear(fit.matrix), -MAX_LOG_ODDS, MAX_LOG_ODDS)
    shares = np.ones(len(linear)) if weights is None else weights / weights.mean()
    information = information_weights(linear, shares)
    basis = factorise(fit.matrix, information, intercept=fit.spec.intercept)
    leverage, root = basis.leverage(fit.matrix, information), np.sqrt(information)
    errors = shares * (fit.response - expit(linear)) / root
    one_minus_leverage = np.where(leverage < FULL_LEVERAGE, 1 - leverage, np.nan)
    cook = errors**2 * leverage / (one_minus_leverage**2 * max(basis.rank + basis.intercept, 1))
    return Pulls(basis, root, errors, leverage, errors / np.sqrt(one_minus_leverage), cook)


def deletion(fit: Fit, rows: Ints) -> Deletion:
    rest = np.delete(np.arange(len(fit.cases)), rows)
    data = ModelData(fit.cases.take(rest), fit.design, fit.matrix[rest])
    # Given scores have nothing to refit, so the line through them is what a row can move.
    solution = (train_plain(data) if fit.spec.scores else train_like(data, fit.trained)).solution
    linear = fit.matrix @ solution.coefficients + solution.intercept
    weights = fit.cases.weights_or_ones
    weights = weights / weights[rest].mean()
    parameters = max(fit.matrix.shape[1] - len(fit.aliased) + fit.spec.intercept, 1)
    if fit.cases.classes:
        sigmas = 1.0, 1.0
        weights = information_weights(np.clip(linear, -MAX_LOG_ODDS, MAX_LOG_ODDS), weights)
    else:
        spent = parameters if fit.spec.penalty_kind is None else 1
        errors = (fit.response - linear)[rest]
        sigmas = (
            float(np.sqrt(weights @ fit.residuals**2 / (len(linear) - spent))),
            float(np.sqrt(weights[rest] @ errors**2 / max(len(rest) - spent, 1))),
        )
    moves = float(weights[rest] @ (linear - fit.linear)[rest] ** 2)
    cook = moves / parameters / sigmas[1] ** 2 if sigmas[1] else np.inf
    shift = float(np.sqrt(moves / weights[rest].sum()))
    return Deletion(rows, solution, linear, shift, *sigmas, cook)
