"""The last IRLS step of a fit, which is all that a check sees of a model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, log_expit

from core.arrays import Floats, Ints
from core.solvers.glm.newton import logistic
from core.solvers.linalg.basis import factorise
from core.solvers.squared_error.least_squares import least_squares

MIN_INFORMATION = 1e-12  # keeps a row whose probability rounds to 0 or 1 from dividing by zero


FULL_LEVERAGE = 1 - 1e-8  # past this the fit is forced through the row, whose error is unseen


@dataclass(frozen=True)
class WorkingFit:
    """An unpenalised fit with a constant, as the weighted least squares of its last step."""

    matrix: Floats  # (n, p)
    response: Floats
    weights: Floats  # with mean 1
    binary: bool
    coefficients: Floats
    linear: Floats
    root: Floats  # √ of the working weights
    errors: Floats  # weighted residuals; Pearson's for a logistic fit
    span: Floats  # (rank + 1, n) orthonormal rows spanning the weighted terms
    leverage: Floats
    losses: Floats  # (n,) weighted squared errors or deviances
    perfect: bool
    order: Ints | None = None  # the rows in time order, if their errors follow one another

    @classmethod
    def of(cls, X: Floats, y: Floats, weights: Floats | None, *, binary: bool) -> Self:
        w = np.ones(len(y)) if weights is None else weights / weights.mean()
        if binary:
            solution = logistic(X, y, weights)
            linear = X @ solution.coefficients + solution.intercept
            chance = expit(linear)
            variance = np.maximum(chance * (1 - chance), MIN_INFORMATION)
            root, basis = np.sqrt(w * variance), factorise(X, w * variance)
            errors = w * (y - chance) / root
            losses = -2 * w * log_expit(np.where(y == 1, linear, -linear))
            perfect = bool(((linear > 0) == (y == 1)).all())  # separated: no finite fit to test
        else:
            solved = least_squares(X, y, weights)
            solution, basis, perfect, root = (
                solved.solution,
                solved.basis,
                solved.perfect,
                np.sqrt(w),
            )
            linear = X @ solution.coefficients + solution.intercept
            errors = root * solved.residuals
            losses = errors * errors
        span = np.ones((basis.rank + 1, len(y)))
        span[1:] = basis.whiten(X).T
        span *= root
        span /= np.sqrt(np.einsum("ij,ij->i", span, span))[:, None]
        leverage = np.einsum("ij,ij->j", span, span)
        return cls(
            X,
            y,
            w,
            binary,
            solution.coefficients,
            linear,
            root,
            errors,
            span,
            leverage,
            losses,
            perfect,
        )

    @property
    def df(self) -> int:
        return len(self.response) - len(self.span)

    @property
    def loss(self) -> float:
        return float(self.losses.sum())

    @property
    def variance(self) -> float:
        """The loss per spare row, by which models of different sizes compare."""
        return self.loss / max(self.df, 1)

    def refitted(self, X: Floats, y: Floats) -> Self:
        return replace(self.of(X, y, self.weights, binary=self.binary), order=self.order)

    def adding(self, columns: Floats) -> Self:
        return self.refitted(np.hstack([self.matrix, columns]), self.response)
