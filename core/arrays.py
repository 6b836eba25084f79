"""Names for the array types used throughout."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
RowIndex = Ints | Bools | slice


def is_constant_within(values: NDArray[Any], codes: Ints) -> bool:
    """Whether rows of one code, counted from 0, always share their value."""
    one_each = np.empty(codes.max() + 1, dtype=values.dtype)
    one_each[codes] = values
    return bool((one_each[codes] == values).all())


def linked_sets(first: Ints, second: Ints) -> Ints:
    """A code from 0 for the rows that a chain of shared values links. The two share no number."""
    size = max(first.max(), second.max()) + 1
    links = scipy.sparse.coo_array((np.ones(len(first)), (first, second)), (size, size))
    labels = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
    return np.unique(labels[first], return_inverse=True)[1]
