"""SMOTE: new rows of a rare class, made between rows that resemble each other."""

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.data.cases import Cases
from core.data.cells import numbers
from core.solvers.linalg.row_blocks import row_blocks
from core.terms.design import Design
from core.terms.encoders import CategoryEncoder

NEIGHBOURS = 5
MAX_PARENTS = 3_000  # neighbours are found among this many rows, which bounds the n² search


def synthetic_rows(
    members: Cases, design: Design, amount: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Numbers lie between two neighbours. Labels all come from the nearer of the two, so that no
    row is half one level and half another, and no combination of levels is invented.
    """
    if len(members) > MAX_PARENTS:
        members = members.take(np.sort(rng.choice(len(members), MAX_PARENTS, replace=False)))
    labelled = [e for e in design.encoders if isinstance(e, CategoryEncoder)]
    values = {
        e.column: numbers(members.column(e.column))
        for e in design.encoders
        if not isinstance(e, CategoryEncoder)
    }
    codes = [encoder.codes(members.column(encoder.column)) for encoder in labelled]
    nearest = _nearest(list(values.values()), codes, len(members))
    shares = None if members.weights is None else members.weights / members.weights.sum()
    first = rng.choice(len(members), amount, p=shares)
    second = nearest[first, rng.integers(nearest.shape[1], size=amount)]
    along = rng.random(amount)
    nearer = np.where(along < 0.5, first, second)
    between = {name: x[first] + along * (x[second] - x[first]) for name, x in values.items()}
    return pd.DataFrame(
        {name: np.where(np.isnan(x), values[name][nearer], x) for name, x in between.items()}
        | {e.column: members.column(e.column).array.take(nearer) for e in labelled}
    )


def _nearest(values: list[Floats], codes: list[Ints], rows: int) -> Ints:
    """A differing label counts as much as one standard deviation. A lone row neighbours itself."""
    points = np.zeros((rows, len(values)))
    for j, x in enumerate(values):
        known = ~np.isnan(x)
        if known.any():
            points[known, j] = (x[known] - x[known].mean()) / (x[known].std() or 1)
    lengths = np.square(points).sum(axis=1)
    count = max(min(NEIGHBOURS, rows - 1), 1)
    nearest = np.empty((rows, count), dtype=np.int64)
    for block in row_blocks(rows, rows):
        distances = lengths[block, None] + lengths - 2 * points[block] @ points.T
        for code in codes:
            distances += code[block, None] != code
        distances[np.arange(len(distances)), np.arange(rows)[block]] = np.inf
        nearest[block] = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return nearest
