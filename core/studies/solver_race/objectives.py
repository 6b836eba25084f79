"""A family's loss as the objective: a weighted mean over the rows, with η = Aθ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import svdvals

from core.arrays import Floats, Ints
from core.families.family import Family


@dataclass(frozen=True)
class Objective:
    """Log loss is half the deviance. Squared error is not halved, so its stability bound is 1/μ."""

    family: Family
    A: Floats  # (n, d), the constant first if there is one
    y: Floats  # (n,)
    w: Floats  # (n,) summing to 1

    @property
    def quadratic(self) -> bool:
        return self.family.quadratic

    @property
    def name(self) -> str:
        return "mean " * self.quadratic + self.family.words.loss

    @cached_property
    def most_curvature(self) -> float:
        """The largest second derivative of one row's loss in η."""
        return float(self.curvatures(np.zeros(len(self.y))).max())

    def slopes(self, eta: Floats, rows: Ints | slice = slice(None)) -> Floats:
        return (1 + self.quadratic) * self.family.gradient_hessian(self.y[rows], eta)[0]

    def curvatures(self, eta: Floats) -> Floats:
        return (1 + self.quadratic) * self.family.gradient_hessian(self.y, eta)[1]

    def value(self, theta: Floats) -> float:
        return float(self.w @ self.family.unit_deviance(self.y, self.A @ theta)) / (
            2 - self.quadratic
        )

    def gradient(self, theta: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """What these rows add to the gradient."""
        A = self.A[rows]
        return (self.w[rows] * self.slopes(A @ theta, rows)) @ A

    def hessian(self, theta: Floats) -> Floats:
        return (self.A.T * (self.w * self.curvatures(self.A @ theta))) @ self.A

    @cached_property
    def weighted(self) -> Floats:
        """√w A, whose least-squares problem is the weighted one."""
        return self.A * np.sqrt(self.w)[:, None]

    @cached_property
    def lengths(self) -> Floats:
        """The root mean square of each column, or 1 where that is zero."""
        lengths = np.linalg.norm(self.weighted, axis=0)
        return np.where(lengths > 0, lengths, 1.0)

    @cached_property
    def eigenvalues(self) -> Floats:
        """Of AᵀWA, largest first. Singular values keep the small ones that forming it loses."""
        return np.asarray(svdvals(self.weighted) ** 2)

    @property
    def safe_rate(self) -> float:
        """Gradient descent lowers the loss at any rate below 2 over the largest curvature."""
        return float(2 / (self.most_curvature * self.eigenvalues[0]))
