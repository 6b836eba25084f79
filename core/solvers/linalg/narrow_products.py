"""Σ w z zᵀ for z = [x - shift, y - shift, 1], for each group of rows of a long, narrow table.

BLAS would need each group's scattered rows gathered, and would then repack them. Here the table
is read once, in order, straight into the layout that is multiplied.
"""

import math
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from core.arrays import Floats, Ints
from core.progress import Progress
from core.solvers.kernels import CACHE_LINE, inner_kernel, kernel, prefetch
from core.solvers.threads import PARTS, side_by_side

# With more columns BLAS is as fast, and a table of fewer cells is not worth compiling for.
MAX_COLUMNS = 128
MIN_CELLS = 1_000_000
# Every group has a block, and together they must stay in cache.
MAX_GROUPS = 10
# Cells read between two reports of progress.
ROUND_CELLS = 2**24
# How far ahead of the current row X is fetched.
BYTES_AHEAD = 4096
# Rows multiplied at once. Not a power of two, or all columns would share the same cache sets.
HEIGHT = 200
# Sums are formed 3 by 4 at a time, which with their factors just fill sixteen vector registers.
TALL, WIDE = 3, 4


def suits(X: NDArray[Any], groups: list[Ints]) -> bool:
    """Whether `group_products` applies, and beats BLAS."""
    plain = X.dtype == np.float64 and X.flags.c_contiguous and X.flags.aligned
    cells = sum(map(len, groups)) * X.shape[1]
    return plain and X.shape[1] <= MAX_COLUMNS and cells >= MIN_CELLS and len(groups) <= MAX_GROUPS


def group_products(
    X: Floats, y: Floats, weights: Floats, groups: list[Ints], shifts: Floats, progress: Progress
) -> Floats:
    """The sums (K, p + 2, p + 2) for K disjoint groups of rows, each with its row of `shifts`."""
    (n, p), count = X.shape, len(groups)
    labels = np.full(n, -1, dtype=np.int8)
    for k, rows in enumerate(groups):
        labels[rows] = k
    # numba would compile again for each mix of writable and read-only arguments.
    X = X.view()
    X.flags.writeable = False
    padded = p + 2 + WIDE
    blocks = _aligned_zeros(PARTS, count, padded, HEIGHT)
    sums = np.zeros((PARTS, count, padded, padded))
    edges = np.linspace(0, n, PARTS * -(-X.size // ROUND_CELLS) + 1).astype(int)
    spans = [slice(*ends) for ends in pairwise(edges)]
    for first in range(0, len(spans), PARTS):
        progress(first / len(spans), "Reading the rows")
        # Padded, so that two threads never count in one cache line.
        filled = np.zeros((PARTS, CACHE_LINE + count), dtype=np.int64)
        jobs = []
        for k, at in enumerate(spans[first : first + PARTS]):
            piece = X[at], y[at], weights[at], labels[at]
            jobs.append(partial(_upper_sums, *piece, shifts, blocks[k], filled[k], sums[k]))
        side_by_side(jobs)
    upper = np.triu(sums.sum(axis=0)[:, : p + 2, : p + 2])
    totals: Floats = upper + np.triu(upper, 1).transpose(0, 2, 1)
    return totals


def _aligned_zeros(*shape: int) -> Floats:
    spare = np.zeros(math.prod(shape) + CACHE_LINE // 8)
    return spare[-spare.ctypes.data % CACHE_LINE // 8 :][: math.prod(shape)].reshape(shape)


@kernel
def _upper_sums(
    X: Floats,
    y: Floats,
    weights: Floats,
    labels: NDArray[np.int8],
    shifts: Floats,
    blocks: Floats,
    filled: Ints,
    sums: Floats,
) -> None:
    """Deal each row into a column of its group's block, and multiply the blocks as they fill."""
    n, p = X.shape
    for row in range(n):
        k = labels[row]
        if k < 0:
            continue
        block, shift, x, i = blocks[k], shifts[k], X[row], uint64(filled[k])
        for byte in range(0, 8 * p, CACHE_LINE):
            prefetch(x.ctypes.data + np.uintp(BYTES_AHEAD + byte))
        root = np.sqrt(weights[row])
        for j in range(uint64(p)):
            block[j, i] = root * (x[j] - shift[j])
        block[p, i], block[p + 1, i] = root * (y[row] - shift[p]), root
        filled[k] += 1
        if filled[k] == HEIGHT:
            _multiply(block, filled[k], sums[k])
            filled[k] = 0
    for k in range(len(blocks)):
        _multiply(blocks[k], filled[k], sums[k])


@inner_kernel
def _multiply(block: Floats, height: int, sums: Floats) -> None:
    for a in range(0, len(block) - WIDE, TALL):
        for b in range(a, len(block) - WIDE, WIDE):
            _tile(block, a, b, height, sums)


@inner_kernel
def _tile(block: Floats, a: int, b: int, height: int, sums: Floats) -> None:
    u0 = u1 = u2 = u3 = v0 = v1 = v2 = v3 = w0 = w1 = w2 = w3 = 0.0
    for i in range(uint64(height)):
        u, v, w = block[a, i], block[a + 1, i], block[a + 2, i]
        z = block[b, i]
        u0, v0, w0 = u0 + u * z, v0 + v * z, w0 + w * z
        z = block[b + 1, i]
        u1, v1, w1 = u1 + u * z, v1 + v * z, w1 + w * z
        z = block[b + 2, i]
        u2, v2, w2 = u2 + u * z, v2 + v * z, w2 + w * z
        z = block[b + 3, i]
        u3, v3, w3 = u3 + u * z, v3 + v * z, w3 + w * z
    for j, (u, v, w) in enumerate(((u0, v0, w0), (u1, v1, w1), (u2, v2, w2), (u3, v3, w3))):
        sums[a, b + j] += u
        sums[a + 1, b + j] += v
        sums[a + 2, b + j] += w
