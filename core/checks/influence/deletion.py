"""Case deletion: what moves when some rows are left out of a fit."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.fitting.fit import Fit
from core.models.estimator import train_like
from core.solvers.solution import Solution

MIN_SHIFT = 0.1  # of the error SD, or in log-odds
MIN_INFORMATION = 1e-13  # so that a fit that is certain of every row still has weights
MIN_COOK = 0.5  # and the move must be large beside the coefficients' own uncertainty
MIN_INFLATION, VISIBLE_INFLATION = 1.4, 1.05  # of the error SD


@dataclass(frozen=True, eq=False)
class Deletion:
    rows: Ints  # into the cases, the worst first
    solution: Solution  # of the spec's model without them, at the same penalty
    linear: Floats  # (n,) its linear predictor
    shift: float  # root mean square move of the other rows' linear predictor
    sigma_with: float  # error SDs in η; 1 where the dispersion is fixed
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


def deletion(fit: Fit, rows: Ints) -> Deletion:
    rest = np.delete(np.arange(len(fit.cases)), rows)
    data = fit.data.take(rest)
    refit = train_like(data, fit.trained)
    solution, family = refit.solution, fit.family
    linear = refit.predictor.linear(fit.matrix)
    weights = fit.cases.weights_or_ones
    weights = weights / weights[rest].mean()
    parameters = max(fit.matrix.shape[1] - len(fit.aliased) + fit.spec.intercept, 1)
    sigmas = 1.0, 1.0
    if family.dispersion is None:
        spent = parameters if fit.method.penalty is None else 1
        before, after = (
            family.pearson_residuals(fit.response, eta) for eta in (fit.linear, linear)
        )
        sigmas = (
            float(np.sqrt(weights @ before**2 / (len(linear) - spent))),
            float(np.sqrt(weights[rest] @ after[rest] ** 2 / max(len(rest) - spent, 1))),
        )
    weights *= np.maximum(family.information(linear), MIN_INFORMATION)
    moves = float(weights[rest] @ (linear - fit.linear)[rest] ** 2)
    cook = moves / parameters / sigmas[1] ** 2 if sigmas[1] else np.inf
    shift = float(np.sqrt(moves / weights[rest].sum()))
    unit = 1.0 if family.dispersion else float(weights[rest].mean()) ** -0.5  # of a residual, in η
    return Deletion(rows, solution, linear, shift, unit * sigmas[0], unit * sigmas[1], cook)
