"""Prediction intervals, from the errors that the model made on rows it had not seen."""

from typing import Self

import numpy as np
from scipy.special import ndtr, stdtrit

from core.arrays import Floats
from core.families.distributions import Distribution, Sizes
from core.models.spread import SpreadModel
from core.records import Array, Record
from core.solvers.linalg.matrix import Matrix
from core.solvers.linalg.row_blocks import row_blocks

COVERAGE = 0.95
MIN_FOR_QUANTILES = 200  # with fewer errors, each tail would rest on a handful of them


class Leverage(Record):
    """How much a row's distance from the training rows adds to its error."""

    centre: Array  # (terms,)
    whitener: Array  # (terms, rank)

    def inflation(self, matrix: Matrix) -> Floats:
        inflation = np.empty(len(matrix))
        for rows in row_blocks(*matrix.shape):
            whitened = matrix.take(rows).matvec(self.whitener, self.centre)
            inflation[rows] = np.sqrt(1 + np.square(whitened).sum(axis=1))
        return inflation


class Uncertainty(Record):
    """The covariance of the intercept, slopes and any cut points, under the run's errors."""

    root: Array  # L (P, k) of L Lᵀ
    df: float | None  # typical of their t tests; None for the normal

    def margin(self, gradients: Floats, df: float | None = None) -> Floats:
        """Half the 95% interval of quantities with these gradients (m, P), by the delta method."""
        quantile = stdtrit(df or self.df or np.inf, (1 + COVERAGE) / 2)
        return np.asarray(quantile * np.linalg.norm(gradients @ self.root, axis=1))

    def around(self, matrix: Matrix, linear: Floats) -> tuple[Floats, Floats]:
        """The interval of each row's linear predictor."""
        margins = np.empty(len(linear))
        for rows in row_blocks(*matrix.shape):
            margins[rows] = self.margin(np.insert(matrix[rows], 0, 1, axis=1))
        return linear - margins, linear + margins


class Intervals(Record):
    """The linear predictor plus `low` to `high` times the row's own spread."""

    spread: SpreadModel
    leverage: Leverage | None
    low: float
    high: float

    @classmethod
    def learn(
        cls,
        matrix: Matrix,
        linear: Floats,
        errors: Floats,
        leverage: Leverage | None,
        weights: Floats | None = None,
    ) -> Self:
        """The spread may follow the weights: precision weights drive it, survey weights do not."""
        if leverage is not None:
            errors = errors / leverage.inflation(matrix)
        drivers = _drivers(matrix, weights)
        spread = SpreadModel.learn(drivers, linear, errors)
        scaled, n, tail = errors / spread.relative(drivers, linear), len(errors), (1 - COVERAGE) / 2
        if n >= MIN_FOR_QUANTILES:  # the k-th smallest error exceeds a new one k times in n + 1
            low, high = np.quantile(scaled, [tail, 1 - tail], method="weibull")
        else:
            learned = sum(len(driver.knots) for driver in spread.drivers)
            high = stdtrit(n - 1, 1 - tail) * np.sqrt(scaled @ scaled / max(n - 2 * learned, n / 2))
            low = -high
        return cls(spread=spread, leverage=leverage, low=low, high=high)

    def around(
        self, matrix: Matrix, linear: Floats, weights: Floats | None = None
    ) -> tuple[Floats, Floats]:
        size = self.spread.relative(_drivers(matrix, weights), linear)
        if self.leverage is not None:
            size *= self.leverage.inflation(matrix)
        return linear + self.low * size, linear + self.high * size


class QuantileIntervals(Record):
    """Two quantiles of the outcome's distribution, at the levels that held 95% of unseen rows."""

    distribution: Distribution
    levels: tuple[float, float]

    @classmethod
    def learn(cls, distribution: Distribution, y: Floats, mean: Floats, sizes: Sizes) -> Self:
        levels = np.array([1 - COVERAGE, 1 + COVERAGE]) / 2
        if len(y) >= MIN_FOR_QUANTILES:
            residuals = distribution.residuals(y, mean, sizes)
            levels = ndtr(np.quantile(residuals, levels, method="weibull")).clip(1e-9, 1 - 1e-9)
        return cls(distribution=distribution, levels=levels.tolist())

    def around(self, mean: Floats, sizes: Sizes) -> tuple[Floats, ...]:
        return tuple(self.distribution.quantile(level, mean, sizes) for level in self.levels)


def _drivers(matrix: Matrix, weights: Floats | None) -> Matrix:
    if weights is None:
        return matrix
    return Matrix(np.column_stack([weights, matrix.dense]), matrix.sparse, matrix.coded + 1)
