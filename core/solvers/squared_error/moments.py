"""Weighted means and centred cross-products of [X, y], for sets of rows and their unions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints
from core.errors import InputError
from core.progress import Progress, silent
from core.solvers.linalg import dense_products
from core.solvers.linalg.matrix import Matrix
from core.solvers.linalg.row_blocks import add_outer

# The mean of this many rows is nearly always close enough to the true mean to shift by.
SHIFT_ROWS = 64
# Centring loses the digits of (mean - shift)² / variance. Past this, shift again and repeat.
MAX_CANCELLATION = 1e3
# Per-fold matrices are kept while they hold fewer cells than this (128 MB), or than X does.
KEPT_CELLS = 2**24
MANY_CELLS = 2**19  # in one such matrix
NOT_FINITE = "X holds a value that is missing, infinite or too large to square."


@dataclass(frozen=True)
class Sample:
    """X (n, p) as the caller gave it, in any layout and number type, with y and weights (n,)."""

    X: NDArray[Any] | Matrix
    y: Floats
    weights: Floats
    scales: Floats | None = None  # (p,) the units of the penalty, if not the SDs

    def row(self, index: int) -> Floats:
        return np.concatenate(
            (self.X[index : index + 1][0], self.y[index : index + 1]), dtype=float
        )

    def blocks(self, rows: Ints, shift: Floats) -> Iterator[Floats]:
        """√w · [X - shift, y - shift, 1], a few rows at a time. Each block overwrites the last."""
        height = dense_products.block_height(self.X.shape[1])
        out = np.empty((min(height, len(rows)), len(shift) + 1))
        for start in range(0, len(rows), height):
            own = rows[start : start + height]
            yield dense_products.gathered(self.X, self.y, self.weights, own, shift, out)


@dataclass(frozen=True)
class Centre:
    """A point shift + offset in [X, y]. The two parts keep digits that their sum would lose."""

    shift: Floats  # (p + 1,)
    offset: Floats  # (p + 1,)

    @property
    def point(self) -> Floats:
        return self.shift + self.offset

    def minus(self, other: "Centre") -> Floats:
        return (self.shift - other.shift) + (self.offset - other.offset)


@dataclass(frozen=True)
class Moments:
    """Total weight, mean and Σ w (z - mean)(z - mean)ᵀ of rows z = [x, y].

    A column that is constant in these rows has a sum of squares of exactly zero.
    """

    weight: float
    mean: Centre
    products: Floats  # (p + 1, p + 1)

    def __add__(self, other: "Moments") -> "Moments":
        if other.weight > self.weight:
            return other + self
        weight = self.weight + other.weight
        step = other.mean.minus(self.mean)
        share = other.weight / weight
        spread = step * np.sqrt(self.weight * share)
        products = spread[:, None] * spread
        products += self.products
        products += other.products
        return Moments(weight, Centre(self.mean.shift, self.mean.offset + share * step), products)


def rough_mean(sample: Sample, rows: Ints) -> Floats:
    """The mean of [X, y] over these rows, exact for a constant column."""
    first = sample.row(rows[0])
    totals = np.zeros(len(first) + 1)
    for block in sample.blocks(rows, first):
        totals += block[:, -1] @ block
    mean: Floats = first + totals[:-1] / totals[-1]
    return mean


def moments(sample: Sample, groups: list[Ints], progress: Progress = silent) -> list[Moments]:
    """Moments of each group of rows. No other row has any say in them, not even in the shift."""
    with np.errstate(invalid="ignore", over="ignore"):
        # In a small group any row is near enough: none lies over √n SDs from the mean.
        shifts = [
            rough_mean(sample, rows[:: len(rows) // SHIFT_ROWS])
            if len(rows) > MAX_CANCELLATION
            else sample.row(rows[0])
            for rows in groups
        ]
        found = _accumulate(sample, groups, np.array(shifts), progress)
    for k, group in enumerate(found):
        squares = group.products.diagonal()
        if np.count_nonzero(group.weight * group.mean.offset**2 > MAX_CANCELLATION * squares):
            found[k] = _accumulate(sample, [groups[k]], group.mean.point[None], silent)[0]
    return found


def _products(sample: Sample, groups: list[Ints], shifts: Floats, progress: Progress) -> Floats:
    X, y, weights = sample.X, sample.y, sample.weights
    if isinstance(X, Matrix):
        totals = X.sandwiches(groups, weights, shifts, y)
        for total in totals:  # the constant goes last
            total[:] = np.roll(total, -1, axis=(0, 1))
        return totals
    return dense_products.products(X, y, weights, groups, shifts, progress)


def _accumulate(
    sample: Sample, groups: list[Ints], shifts: Floats, progress: Progress
) -> list[Moments]:
    totals = _products(sample, groups, shifts, progress)
    if not np.isfinite(totals.diagonal(axis1=1, axis2=2)).all():
        raise InputError(NOT_FINITE)
    found = []
    for shift, total in zip(shifts, totals, strict=True):
        weight, products = float(total[-1, -1]), total[:-1, :-1]
        offset = total[-1, :-1] / weight
        add_outer(products, -offset, total[-1, :-1])
        found.append(Moments(weight, Centre(shift, offset), products))
    return found


class FoldMoments:
    """Moments of each fold's training rows, built by adding folds.

    Subtracting a fold from the total would let one extreme held-out row spoil its own fold's fit.
    """

    def __init__(self, sample: Sample, folds: list[Ints], progress: Progress) -> None:
        self._sample = sample
        self._folds = folds
        self.kept: list[Moments] = []
        # With few dense columns, a pass over the rows costs less than adding matrices up.
        dense = sample.X.dense if isinstance(sample.X, Matrix) else sample.X
        self._cheap = sample.X.shape[1] ** 2 > max(dense.size, MANY_CELLS)
        if not self._cheap and len(folds) * sample.X.shape[1] ** 2 <= max(
            KEPT_CELLS, sample.X.size
        ):
            self.kept = moments(sample, folds, progress)

    def total(self) -> Moments:
        return self._span(0, len(self._folds))

    def training(self) -> Iterator[Moments]:
        """In fold order. Halving takes K log K additions and holds log K matrices at once."""
        if self._cheap and len(folds := self._folds) > 1:
            return (self._of(folds[:k] + folds[k + 1 :]) for k in range(len(folds)))
        return self._without_each(0, len(self._folds), None)

    def _of(self, folds: list[Ints]) -> Moments:
        return moments(self._sample, [np.concatenate(folds)])[0]

    def _span(self, start: int, stop: int) -> Moments:
        if self.kept:
            return reduce(Moments.__add__, self.kept[start:stop])
        return self._of(self._folds[start:stop])

    def _without_each(self, start: int, stop: int, outside: Moments | None) -> Iterator[Moments]:
        if stop - start == 1:
            if outside is not None:
                yield outside
            return
        halves = (start, (start + stop) // 2), ((start + stop) // 2, stop)
        for half, other in (halves, halves[::-1]):
            rest = self._span(*other)
            yield from self._without_each(*half, rest if outside is None else outside + rest)
