"""One objective in standardised and in original units, with its exact answer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from core.arrays import Floats
from core.errors import InputError
from core.inference.working_fit import WorkingFit
from core.solvers.glm.separation import find_separation
from core.solvers.linalg.basis import factorise
from core.solvers.linalg.row_blocks import EPSILON
from core.studies.solver_race.objectives import Objective
from core.studies.solver_race.sample import Sample


@dataclass(frozen=True)
class Problem:
    """Parameters θ (d,) are in the units of `objective`. Progress is judged in standard ones."""

    standard: Objective
    original: Objective
    standardised: bool  # which of the two the solvers see
    conversion: Floats  # (d, d) takes their θ to standardised units
    start: Floats  # the model with no slopes
    answer: Floats | None  # standardised; None if the classes are separated
    least_loss: float  # under separation, the limit that the loss approaches
    aliased: tuple[int, ...]  # columns of A that are combinations of earlier ones
    null_space: Floats  # (d, k) standardised directions that change no prediction
    seed: int

    @classmethod
    def of(cls, sample: Sample, *, standardised: bool = True) -> Self:
        X, y, first = sample.X, sample.y, int(sample.intercept)
        if not first and not X.any():
            raise InputError("This model has no intercept and no terms, so nothing is solved.")
        w = sample.weights / sample.weights.sum()
        centre = np.where(np.ptp(X, axis=0) > 0, w @ X, X[0]) * first
        scale = np.sqrt(w @ (X - centre) ** 2)
        scale[scale == 0] = 1.0
        Z, constant = (X - centre) / scale, np.ones((len(y), first))
        start, conversion = np.zeros(first + len(scale)), np.eye(first + len(scale))
        if not standardised:
            conversion[first:, first:] *= scale
            conversion[:first, first:] = centre
        if first and sample.family.quadratic:
            y = y - w @ y  # a large mean would otherwise swamp every measure of progress
        elif first and y.min() < y.max():
            start[0] = sample.family.link(w @ y)
        standard, original = (
            Objective(sample.family, np.hstack([constant, part]), y, w) for part in (Z, X)
        )
        answer, least_loss = _solve(standard, sample.intercept)
        basis = factorise(Z, w, intercept=sample.intercept)
        return cls(
            standard,
            original,
            standardised,
            conversion,
            start,
            answer,
            least_loss,
            tuple(first + j for j in basis.aliased),
            np.pad(basis.null_space, ((first, 0), (0, 0))),
            sample.seed,
        )

    @property
    def objective(self) -> Objective:
        return self.standard if self.standardised else self.original

    @cached_property
    def first_gap(self) -> float:
        return self.gap(self.start)

    def gap(self, theta: Floats) -> float:
        """The loss above its minimum."""
        theta = self.conversion @ theta
        if self.standard.quadratic and self.answer is not None:
            # The same as the difference of the two losses, without its cancellation.
            return float(np.sum((self.standard.weighted @ (theta - self.answer)) ** 2))
        return float(np.maximum(self.standard.value(theta) - self.least_loss, 0.0))

    def distance(self, theta: Floats) -> float:
        """From the nearest exact answer, as a share of its length. With none, θ's own length."""
        theta = self.conversion @ theta
        if self.answer is None:
            return float(np.linalg.norm(theta))
        error = theta - self.answer
        error -= self.null_space @ (self.null_space.T @ error)
        # An answer of zero comes out as rounding error, which is no yardstick.
        length = max(float(np.linalg.norm(self.answer)), np.sqrt(EPSILON * self.least_loss))
        return float(np.linalg.norm(error) / (length or 1.0))

    def condition(self, objective: Objective) -> float:
        """Of AᵀWA, within the directions that the columns span."""
        values = objective.eigenvalues[: len(self.start) - len(self.aliased)]
        return float(values[0] / values[-1]) if values[-1] > 0 else np.inf

    @property
    def settling_rate(self) -> float | None:
        """Above this, gradient descent cannot stay at the answer. Log loss is flatter there."""
        if self.answer is None:
            return None
        A = self.objective.weighted
        roots = np.sqrt(self.standard.curvatures(self.standard.A @ self.answer))
        return float(2 / np.linalg.norm(A * roots[:, None], 2) ** 2)


def _solve(objective: Objective, intercept: bool) -> tuple[Floats | None, float]:
    """The answer and least loss, by the solvers that ordinary fits use."""
    Z, y, w = objective.A[:, int(intercept) :].copy(), objective.y, objective.w
    separation = None if objective.quadratic else find_separation(Z, y, intercept=intercept)
    if separation is not None:
        if separation.complete:
            return None, 0.0
        overlap = ~separation.rows
        return None, _solve(
            Objective(objective.family, objective.A[overlap], y[overlap], w[overlap]), intercept
        )[1]
    solution = WorkingFit.of(objective.family, Z, y, w, intercept=intercept).solution
    answer = np.append([solution.intercept] * intercept, solution.coefficients)
    return answer, objective.value(answer)
