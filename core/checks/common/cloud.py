"""Scatter data that stays small however many rows there are."""

from typing import TypeVar

import numpy as np

from core.arrays import Floats, Ints
from core.data.dataset import Dataset
from core.evidence import Cloud, Density, Evidence, Plot

MAX_POINTS = 3_000  # more would only overplot, and slow the page
EXTREME_POINTS = 250
CELLS = (70, 45)  # across and up

Item = TypeVar("Item", bound=Evidence)


def cloud(x: Floats, y: Floats, rows: Ints, marked: tuple[int, ...] = ()) -> Cloud:
    """Every row as a point or, with many rows, a density and the rows that stand most alone."""
    finite = np.isfinite(x) & np.isfinite(y)
    if not finite.all():
        x, y, rows = x[finite], y[finite], rows[finite]
    if len(x) <= MAX_POINTS:
        return Cloud(x=x, y=y, rows=rows, marked=marked)
    (across, x_centres), (up, y_centres) = _cells(x, CELLS[0]), _cells(y, CELLS[1])
    cell = up * CELLS[0] + across
    counts = np.bincount(cell, minlength=CELLS[0] * CELLS[1])
    # The emptiest cells first; within those, the rows farthest up or down.
    sizes = np.sort(counts)
    sparse = np.flatnonzero(
        (counts <= sizes[np.searchsorted(sizes.cumsum(), EXTREME_POINTS)])[cell]
    )
    shown = sparse[
        np.lexsort((-np.abs(y[sparse] - y.mean()), counts[cell[sparse]]))[:EXTREME_POINTS]
    ]
    shown = np.union1d(shown, np.flatnonzero(np.isin(rows, marked[:EXTREME_POINTS])))
    density = Density(x=x_centres, y=y_centres, counts=counts.reshape(CELLS[::-1]))
    return Cloud(x=x[shown], y=y[shown], rows=rows[shown], marked=marked, density=density)


def with_row_labels(item: Item, dataset: Dataset) -> Item:
    """Give each point the name by which the user knows its row."""
    if not isinstance(item, Plot) or item.cloud is None:
        return item
    labels = dataset.labels_of(item.cloud.rows)
    return item.replacing(cloud=item.cloud.replacing(labels=labels))


def _cells(values: Floats, count: int) -> tuple[Ints, Floats]:
    low, high = values.min(), values.max()
    width = (high - low) / (count - 1) or 1.0
    return ((values - low) / width + 0.5).astype(np.int64), low + width * np.arange(count)
