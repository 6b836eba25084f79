"""The two objectives, as weighted means over the rows of a loss in η = Aθ."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.linalg import svdvals
from scipy.special import expit

from core.arrays import Floats, Ints


@dataclass(frozen=True)
class Objective(ABC):
    A: Floats  # (n, d), the constant first if there is one
    y: Floats  # (n,)
    w: Floats  # (n,) summing to 1

    name: ClassVar[str]
    quadratic: ClassVar[bool]
    most_curvature: ClassVar[float]  # the largest second derivative of one row's loss in η

    @abstractmethod
    def losses(self, eta: Floats) -> Floats: ...

    @abstractmethod
    def slopes(self, eta: Floats, rows: Ints | slice = slice(None)) -> Floats: ...

    @abstractmethod
    def curvatures(self, eta: Floats) -> Floats: ...

    def value(self, theta: Floats) -> float:
        return float(self.w @ self.losses(self.A @ theta))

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


class SquaredError(Objective):
    """Σ w (η − y)², not halved, so the stability bound is 1/μ."""

    name = "mean squared error"
    quadratic = True
    most_curvature = 2.0

    def losses(self, eta: Floats) -> Floats:
        return (eta - self.y) ** 2

    def slopes(self, eta: Floats, rows: Ints | slice = slice(None)) -> Floats:
        return 2 * (eta - self.y[rows])

    def curvatures(self, eta: Floats) -> Floats:
        return np.full(len(eta), self.most_curvature)


class LogLoss(Objective):
    """Σ w [log(1 + exp η) − y η] for y in {0, 1}."""

    name = "log loss"
    quadratic = False
    most_curvature = 0.25

    def losses(self, eta: Floats) -> Floats:
        return np.logaddexp(0, (1 - 2 * self.y) * eta)

    def slopes(self, eta: Floats, rows: Ints | slice = slice(None)) -> Floats:
        return np.asarray(expit(eta) - self.y[rows])

    def curvatures(self, eta: Floats) -> Floats:
        probabilities: Floats = expit(eta)
        return probabilities * (1 - probabilities)
