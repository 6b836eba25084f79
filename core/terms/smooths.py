"""Smooth curves of one column, and surfaces of two, which are learned from the target.

Each is a table of values at knots, joined by straight lines and level beyond the outer knots. It
is fitted as a sum of cosines in the column's ranks, with a penalty that grows with their
frequency, and enters the model as an offset.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.data.cases import Cases
from core.data.cells import as_labels, numbers
from core.records import Array, Record
from core.solvers.linalg.matrix import Matrix
from core.solvers.smoothing import Smoothed, smoothed

ROWS_PER_KNOT, CURVE_KNOTS, SURFACE_KNOTS = 18, (6, 30), 10
MAX_LEVELS, MIN_LEVEL_ROWS = 12, 5
DECAY = 1.25  # the power of its frequency by which a cosine is expected to be smaller
SURFACE_TERMS = 40  # the smoothest products
MAX_ROWS = 20_000


class Margin(Record):
    """A column's knots or levels. One more place, the last, is for anything else."""

    column: str
    knots: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()

    def places(self, cells: "pd.Series[Any]") -> list[tuple[Ints, Floats]]:
        """For each row, the places that it lies between, each with its share."""
        if not self.knots:
            labels, known = (
                as_labels(cells).cat,
                {k.casefold(): at for at, k in enumerate(self.levels)},
            )
            known |= {level: at for at, level in enumerate(self.levels)}
            own = [known.get(k, known.get(k.casefold(), -1)) for k in labels.categories.tolist()]
            return [(np.array([*own, -1])[labels.codes.to_numpy()], np.ones(len(cells)))]
        values = numbers(cells)
        empty, at = (
            np.isnan(values),
            np.interp(np.nan_to_num(values), self.knots, np.arange(len(self.knots))),
        )
        below = at.astype(np.int64)
        return [
            (np.where(empty, -1, below), 1 - (at - below)),
            (np.where(empty, -1, below + 1), at - below),
        ]

    def at(self, table: Floats, cells: "pd.Series[Any]") -> Floats:
        """Rows of `table` (places, k), interpolated."""
        return np.asarray(sum(table[place] * share[:, None] for place, share in self.places(cells)))


class Smooth(Record):
    margins: tuple[Margin, ...]
    values: Array  # (places,) or (places, places)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(margin.column for margin in self.margins)


def total(smooths: Sequence[Smooth], frame: pd.DataFrame, positions: Ints) -> Floats:
    """What the smooths add to η in these rows."""
    margins = {margin for smooth in smooths for margin in smooth.margins}
    places = {margin: margin.places(frame[margin.column].iloc[positions]) for margin in margins}
    added = np.zeros(len(positions))
    for smooth in smooths:
        for corner in product(*(places[margin] for margin in smooth.margins)):
            at, shares = zip(*corner, strict=True)
            added += smooth.values[at] * np.prod(shares, axis=0)
    return added


@dataclass(frozen=True, eq=False)
class Side:
    margin: Margin
    table: Floats  # (places, k) each basis function at the knots, times its expected size
    sizes: Floats  # (k,) those sizes
    terms: Floats  # (n, k) the same at the rows, where they average zero

    @classmethod
    def of(cls, cells: "pd.Series[Any]", knots: int) -> Self:
        name = str(cells.name)
        if cells.dtype.kind in "ifM":
            values = np.sort(numbers(cells))
            values = values[~np.isnan(values)] if not np.isnan(values[0]) else np.zeros(1)
            at = np.unique(values)
            if len(at) > knots:
                at = np.unique(np.quantile(values, np.linspace(0, 1, knots), method="nearest"))
            ranks = (np.searchsorted(values, at) + np.searchsorted(values, at, "right")) / len(
                values
            )
            # Halfway to an even spacing, so that a long tie does not squeeze the other knots.
            where, waves = (
                (ranks + (2 * np.arange(len(at)) + 1) / len(at)) / 4,
                np.arange(1.0, len(at)),
            )
            margin, sizes = Margin(column=name, knots=tuple(at.tolist())), waves**-DECAY
            table = np.vstack([np.sqrt(2) * np.cos(np.pi * np.outer(where, waves)), 0 * waves])
        else:
            counts = as_labels(cells).value_counts()
            levels = counts.index[counts >= MIN_LEVEL_ROWS][:MAX_LEVELS].tolist()
            margin, sizes = Margin(column=name, levels=tuple(levels)), np.ones(len(levels))
            table = 1.5 * np.eye(len(levels) + 1)[:, :-1]
        table[: len(margin.knots) or None] -= margin.at(table, cells).mean(axis=0)
        return cls(margin, table * sizes, sizes, margin.at(table * sizes, cells))


class Smoother:
    """The smooths that could be added to a model's own terms, on one sample of its rows."""

    def __init__(
        self, cases: Cases, terms: Matrix, weights: Floats, design_effect: float = 1.0
    ) -> None:
        self.cases, self.weights, self._terms = cases, weights, terms
        self.design_effect = design_effect
        self._sides: dict[tuple[str, int], Side] = {}

    @cached_property
    def _units(self) -> Floats:
        """From the coefficients of standardised terms to the intercept and the slopes."""
        X, intercept = self._terms[:], self.cases.spec.intercept
        centre = X.mean(axis=0) * intercept
        spreads = np.sqrt(np.mean((X - centre) ** 2, axis=0))
        # With a spread of 100, the constant is all but unpenalised whatever the others are.
        units = np.diag(
            np.append(
                100.0 * intercept, 1 / np.where(spreads > 1e-12 * np.abs(centre), spreads, np.inf)
            )
        )
        units[0, 1:] = -centre * units.diagonal()[1:]
        return units

    @cached_property
    def _free(self) -> Floats:
        return np.asarray(np.insert(self._terms[:], 0, 1.0, axis=1) @ self._units)

    def sides(self, columns: tuple[str, ...]) -> list[Side]:
        most = (
            SURFACE_KNOTS
            if columns[1:]
            else int(np.clip(len(self.cases) // ROWS_PER_KNOT, *CURVE_KNOTS))
        )
        for name in columns:
            if (name, most) not in self._sides:
                self._sides[name, most] = Side.of(self.cases.column(name), most)
        return [self._sides[name, most] for name in columns]

    def block(self, columns: tuple[str, ...]) -> Floats:
        first, *second = self.sides(columns)
        if not second:
            return first.terms
        i, j = _smoothest(first, second[0])
        return first.terms[:, i] * second[0].terms[:, j]

    def fit(
        self,
        smooths: Sequence[tuple[str, ...]],
        variances: Floats | None = None,
        start: Floats | None = None,
    ) -> Smoothed:
        cases, blocks = self.cases, [self.block(columns) for columns in smooths]
        return smoothed(
            cases.family,
            self._free,
            blocks,
            cases.response,
            self.weights,
            offset=self._terms.offset,
            variances=variances,
            start=start,
            shrink_free=bool(cases.spec.penalty),
            design_effect=self.design_effect,
        )

    def learn(self, smooths: Sequence[tuple[str, ...]]) -> tuple[tuple[Smooth, ...], Floats]:
        """With `Smoothed.covariances`, for the intercept and the slopes in their own units."""
        smooths = [columns for columns in smooths if self.block(columns).size]
        learned, fit = [], self.fit(smooths)
        for columns, b in zip(smooths, fit.coefficients, strict=True):
            first, *second = sides = self.sides(columns)
            if second:
                i, j = _smoothest(first, second[0])
                values = first.table[:, i] * b @ second[0].table[:, j].T
            else:
                values = first.table @ b
            learned.append(Smooth(margins=tuple(side.margin for side in sides), values=values))
        return tuple(learned), self._units @ fit.covariances() @ self._units.T


def _smoothest(first: Side, second: Side) -> tuple[Ints, Ints]:
    order = np.argsort(-np.outer(first.sizes, second.sizes).ravel(), stable=True)
    return np.divmod(order[:SURFACE_TERMS], max(len(second.sizes), 1))
