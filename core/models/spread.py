"""How the size of a model's errors varies from row to row."""

from collections.abc import Iterator
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from core.arrays import Floats
from core.data.sampling import sample_rows
from core.families.gamma import GAMMA
from core.records import Record
from core.solvers.glm.newton import glm
from core.solvers.linalg.matrix import Columns, Matrix

LEVEL = 0.01  # a driver must be this unlikely by chance, allowing for all those tried
MAX_DRIVERS, MAX_CANDIDATES, COLUMNS_AT_ONCE = 4, 200, 25
MAX_ROWS, MIN_ROWS = 10_000, 20
ROWS_PER_KNOT = 50
EDGE = 0.01  # the outer knots, as quantiles; beyond them the spread stays level
MAX_RATIO = 30.0  # no row's spread is further from the average, or a few rows would carry the fit
SMALLEST_SIZE = 1e-9  # of the average; a gamma deviance has no value at zero


class Driver(Record):
    """A broken line that adds to the log of the spread."""

    term: int | None  # None for the linear predictor
    knots: tuple[float, ...]
    heights: tuple[float, ...] = ()

    def values(self, matrix: Columns, linear: Floats) -> Floats:
        return linear if self.term is None else matrix[:, self.term]

    def basis(self, matrix: Columns, linear: Floats) -> Floats:
        x = self.values(matrix, linear)
        return np.column_stack([np.interp(x, self.knots, hat) for hat in np.eye(len(self.knots))])


class SpreadModel(Record):
    """A row's expected absolute error, over the average one. With no drivers, always 1."""

    drivers: tuple[Driver, ...] = ()

    @classmethod
    def learn(cls, matrix: Columns, linear: Floats, errors: Floats) -> Self:
        """A gamma regression of |error|, adding the clearest driver while there is one."""
        rows = sample_rows(len(errors), MAX_ROWS, 0)
        matrix, linear, sizes = Matrix.of(matrix).take(rows), linear[rows], np.abs(errors[rows])
        if len(rows) < MIN_ROWS or not sizes.any():
            return cls()
        sizes /= sizes.mean()
        shares = np.linspace(EDGE, 1 - EDGE, np.clip(len(rows) // ROWS_PER_KNOT, 3, 7))
        knots, stretches = [], []
        for x in chain([linear], _candidates(matrix)):
            knots.append(np.quantile(x, shares, method="nearest"))
            stretches.append(np.searchsorted(knots[-1], x).astype(np.int8))
        model, unused = cls(), list(range(len(knots)))
        while unused and len(model.drivers) < MAX_DRIVERS:
            excess = np.minimum(sizes / model.relative(matrix, linear), 5)
            excess = (excess - excess.mean()) / (excess.std() or 1)
            chances = [_chance(stretches[axis], excess) for axis in unused]
            if min(chances) * len(unused) >= LEVEL:
                break
            axis = unused.pop(int(np.argmin(chances)))
            driver = Driver(term=axis - 1 if axis else None, knots=tuple(np.unique(knots[axis])))
            model = cls(drivers=_fitted((*model.drivers, driver), matrix, linear, sizes))
        return model

    def relative(self, matrix: Columns, linear: Floats) -> Floats:
        logs = np.zeros(len(linear))
        for driver in self.drivers:
            logs += np.interp(driver.values(matrix, linear), driver.knots, driver.heights)
        return np.exp(logs).clip(1 / MAX_RATIO, MAX_RATIO)


def _candidates(matrix: Matrix) -> Iterator[Floats]:
    count = min(matrix.shape[1], MAX_CANDIDATES)
    for first in range(0, count, COLUMNS_AT_ONCE):
        yield from matrix[:, first : min(first + COLUMNS_AT_ONCE, count)].T


def _chance(stretch: NDArray[np.int8], excess: Floats) -> float:
    """Of so large a difference in standardised error size between the stretches of an axis."""
    counts, totals = (
        np.bincount(stretch.astype(np.int64)),
        np.bincount(stretch.astype(np.int64), excess),
    )
    used = counts >= MIN_ROWS / 4
    if used.sum() < 2:
        return 1.0
    return float(chdtrc(used.sum() - 1, np.sum(totals[used] ** 2 / counts[used])))


def _fitted(
    drivers: tuple[Driver, ...], matrix: Columns, linear: Floats, sizes: Floats
) -> tuple[Driver, ...]:
    basis = np.hstack([driver.basis(matrix, linear) for driver in drivers])
    # A ridge worth one row shrinks a knot that has few rows towards an even spread.
    heights = glm(GAMMA, basis, sizes.clip(SMALLEST_SIZE), intercept=False, ridge=1.0).coefficients
    parts = np.split(heights, np.cumsum([len(driver.knots) for driver in drivers])[:-1])
    return tuple(d.replacing(heights=tuple(own)) for d, own in zip(drivers, parts, strict=True))
