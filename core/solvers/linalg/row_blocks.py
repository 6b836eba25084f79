"""Passes over a tall table, in blocks of rows that stay in the processor's cache."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import iadd
from typing import TypeVar

import numpy as np

from core.arrays import Floats
from core.solvers.threads import in_parts

T = TypeVar("T")

EPSILON = float(np.finfo(np.float64).eps)
# Relative error of a stored value: tables are often written with 15 significant digits.
VALUE_NOISE = 16 * EPSILON
# A block and its products stay in the processor's cache, yet two threads seldom wait for Python.
BLOCK_CELLS = 131_072


def row_blocks(n: int, p: int) -> Iterator[slice]:
    """Slices covering n rows, tall enough that work on a p x p result does not dominate."""
    return blocks_of(slice(0, n), p)


def blocks_of(span: slice, p: int) -> Iterator[slice]:
    height = max(BLOCK_CELLS // max(p, 1), 4 * p)
    return (slice(at, min(at + height, span.stop)) for at in range(span.start, span.stop, height))


def over_blocks(work: Callable[[slice], T], n: int, p: int) -> list[T]:
    """The results of `work` on each block of rows, in order. Large tables use a second core."""
    parts = in_parts(lambda span: [work(rows) for rows in blocks_of(span, p)], n, p)
    return [result for results in parts for result in results]


def sum_blocks(work: Callable[[slice], Floats], n: int, p: int) -> Floats:
    """The same results, added up as they come."""
    if not n:
        return work(slice(0, 0))
    return reduce(iadd, in_parts(lambda span: reduce(iadd, map(work, blocks_of(span, p))), n, p))


def slabs(n: int, p: int) -> Iterator[slice]:
    """Slices covering n rows, so short that work on one needs next to no memory."""
    height = max(BLOCK_CELLS // max(p, 1), 1)
    return (slice(at, min(at + height, n)) for at in range(0, n, height))


def add_outer(matrix: Floats, left: Floats, right: Floats) -> None:
    """In place, and without a second matrix of that size."""
    for rows in slabs(*matrix.shape):
        matrix[rows] += left[rows, None] * right
