"""A training set on the scale where the penalty treats all columns alike.

With Z = √(w / Σw) (X - centre) / s and t = √(w / Σw) (y - centre) / unit, the objective over unit²
is ½|t - Zb|² + l1 |b|₁ + ½ l2 |b|², for b = s · slopes / unit, l1 = λα / unit and l2 = λ(1 - α).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.errors import InputError
from core.solvers.linalg.matrix import Matrix
from core.solvers.linalg.row_blocks import add_outer
from core.solvers.squared_error.moments import KEPT_CELLS, NOT_FINITE, Centre, Moments, Sample

# Wide designs are worked on in slabs of columns of this many cells (8 MB).
SLAB_CELLS = 2**20


@dataclass(frozen=True)
class Slopes:
    """Standardised solutions at L penalties."""

    values: Floats  # (L, p)
    gaps: Floats  # (L,) largest violation of the KKT conditions
    converged: bool


@dataclass(frozen=True)
class Scaling:
    """Means and scales of [X, y] in a training set."""

    centre: Centre  # zero when nothing plays the part of an intercept
    factors: Floats  # (p + 1,) 1 / s, or 0 for a constant column; last, 1 / unit
    stand_in: int | None  # a constant column that does the work of the missing intercept

    @property
    def unit(self) -> float:
        return float(1 / self.factors[-1])


def learn_scaling(
    mean: Centre, variances: Floats, intercept: bool, scales: Floats | None = None
) -> Scaling:
    spreads = np.sqrt(np.maximum(variances, 0))
    if scales is not None:
        spreads[:-1] = scales * (spreads[:-1] > 0)
    stand_in = None
    if not intercept:
        constant = np.flatnonzero((spreads[:-1] == 0) & (mean.point[:-1] != 0))
        if len(constant):
            stand_in = int(constant[0])
        else:
            spreads[-1] = np.hypot(spreads[-1], mean.point[-1])
            mean = Centre(np.zeros_like(spreads), np.zeros_like(spreads))
    spreads[-1] = spreads[-1] or 1.0
    factors = 1 / np.where(spreads > 0, spreads, np.inf)
    return Scaling(mean, factors, stand_in)


class TallProblem:
    """The problem as `gram` = ZᵀZ (p, p) and `xty` = Zᵀt (p,)."""

    def __init__(self, sample: Sample, parts: list[Ints], known: Moments, intercept: bool) -> None:
        self._sample, self._parts, self._weight = sample, parts, known.weight
        self.coded = isinstance(sample.X, Matrix)
        variances = known.products.diagonal() / known.weight
        self.scaling = learn_scaling(known.mean, variances, intercept, sample.scales)
        factors = self.scaling.factors
        step = known.mean.minus(self.scaling.centre) * factors
        self.gram: Floats = known.products[:-1, :-1] * (factors[:-1] / known.weight)
        self.gram *= factors[:-1, None]
        self.xty: Floats = known.products[-1, :-1] * (factors[:-1] * (factors[-1] / known.weight))
        if np.count_nonzero(step):
            add_outer(self.gram, step[:-1], step[:-1])
            self.xty += step[-1] * step[:-1]

    def row_blocks(self) -> Iterator[Floats]:
        """[Z, t], a few rows at a time."""
        centre, factors = self.scaling.centre, self.scaling.factors / np.sqrt(self._weight)
        for block in self._sample.blocks(np.concatenate(self._parts), centre.shift):
            yield (block[:, :-1] - np.outer(block[:, -1], centre.offset)) * factors


class WideProblem:
    """The problem as the columns of Z, each stored as a row, and `target` = t (n,)."""

    def __init__(self, sample: Sample, rows: Ints, intercept: bool) -> None:
        self._X, self._rows = sample.X, rows
        shares = sample.weights[rows] / sample.weights[rows].sum()
        self._roots = np.sqrt(shares)
        p = sample.X.shape[1]
        width = max(SLAB_CELLS // len(rows), 1)
        self._slabs = [slice(j, min(j + width, p)) for j in range(0, p, width)]
        # The heaviest row lies within √n SDs of the mean, and makes a constant column exactly zero.
        shift = sample.row(rows[shares.argmax()])
        offset, variances = np.empty(p + 1), np.empty(p + 1)
        with np.errstate(invalid="ignore", over="ignore"):
            for slab in [*self._slabs, slice(p, p + 1)]:
                values = sample.X[rows, slab] if slab.start < p else sample.y[rows, None]
                values = values.astype(float, copy=False)
                values -= shift[slab]
                offset[slab] = shares @ values
                values -= offset[slab]
                variances[slab] = shares @ np.square(values, out=values)
        if not np.isfinite(variances).all():
            raise InputError(NOT_FINITE)
        self.scaling = learn_scaling(Centre(shift, offset), variances, intercept, sample.scales)
        centre = self.scaling.centre
        deviations = sample.y[rows] - centre.shift[-1] - centre.offset[-1]
        self.target: Floats = self._roots * deviations / self.scaling.unit
        self._kept: Floats | None = None
        if len(rows) * p <= KEPT_CELLS // 4:
            self._kept = np.ascontiguousarray(self.columns(slice(0, p)))
        self.xty: Floats = self.correlate(self.target[None])[0]

    def columns(self, which: Ints | slice) -> Floats:
        """Zᵀ for these columns, (len(which), n)."""
        if self._kept is not None:
            return self._kept[which]
        values: Floats = self._X[:, which][self._rows].astype(float, copy=False)
        values -= self.scaling.centre.shift[which]
        values -= self.scaling.centre.offset[which]
        values *= self.scaling.factors[which]
        values *= self._roots[:, None]
        return values.T

    def slabs(self, which: Ints | None = None) -> Iterator[Floats]:
        """`columns`, a few at a time; all of them by default."""
        for slab in self._slabs:
            if which is None or slab.start < len(which):
                yield self.columns(slab if which is None else which[slab])

    def correlate(self, residuals: Floats) -> Floats:
        """Zᵀr for each row r of `residuals` (L, n), as (L, p)."""
        return np.hstack([residuals @ slab.T for slab in self.slabs()])

    def kernel(self, which: Ints | None = None) -> Floats:
        """ZZᵀ (n, n) over these columns."""
        total = np.zeros((len(self.target), len(self.target)))
        for slab in self.slabs(which):
            total += slab.T @ slab
        return total

    def fitted(self, slopes: Floats) -> Floats:
        """Zb for each row b of `slopes` (L, p), as (L, n)."""
        total = np.zeros((len(slopes), len(self.target)))
        for slab in self._slabs:
            total += slopes[:, slab] @ self.columns(slab)
        return total
