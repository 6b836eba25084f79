"""Names for the array types used throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
RowIndex = Ints | Bools | slice
GLANCE = 5_000  # rows that usually settle a question about them all


def is_constant_within(values: NDArray[Any], codes: Ints) -> bool:
    """Whether rows of one code, counted from 0, always share their value."""
    if len(codes) > GLANCE and not is_constant_within(values[:GLANCE], codes[:GLANCE]):
        return False
    one_each = np.empty(codes.max() + 1, dtype=values.dtype)
    one_each[codes] = values
    return bool((one_each[codes] == values).all())


def as_run(rows: Ints) -> Ints | slice:
    """A slice if the rows follow one another, so that taking them copies nothing."""
    unbroken = len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (rows[1:] > rows[:-1]).all()
    return slice(int(rows[0]), int(rows[-1]) + 1) if unbroken else rows
