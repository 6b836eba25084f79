"""Σ w z zᵀ for z = [x - shift, y - shift, 1], for each group of rows of a dense table."""

import math
from functools import partial, reduce
from itertools import pairwise
from operator import iadd
from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from core.arrays import Floats, Ints, as_run
from core.progress import Progress
from core.solvers.kernels import CACHE_LINE, inner_kernel, kernel, prefetch, read_only
from core.solvers.threads import PARTS, in_parts, side_by_side

# A block of this many cells stays in cache between being gathered and being multiplied.
BLOCK_CELLS = 2**15
# With fewer rows a product of many columns spends its time writing the result.
MIN_BLOCK_ROWS = 512
# A fold's rows are scattered, so the processor has to be told which come next.
ROWS_AHEAD = 12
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
    cells = sum(map(len, groups)) * X.shape[1]
    return (
        _is_plain(X)
        and X.shape[1] <= MAX_COLUMNS
        and cells >= MIN_CELLS
        and len(groups) <= MAX_GROUPS
    )


def products(
    X: NDArray[Any],
    y: Floats,
    weights: Floats,
    groups: list[Ints],
    shifts: Floats,
    progress: Progress,
) -> Floats:
    """The sums (K, p + 2, p + 2) for K disjoint groups of rows, each with its row of `shifts`."""
    if suits(X, groups):
        return group_products(X, y, weights, groups, shifts, progress)
    width, longest = shifts.shape[1] + 1, max(map(len, groups))
    height = block_height(X.shape[1])

    def sums(span: slice) -> Floats:
        totals = np.zeros((len(groups), width, width))
        out = np.empty((min(height, longest), width))
        # Folds are interleaved in X, so taking turns reads each stretch of memory while cached.
        for start in range(span.start, span.stop, height):
            if not span.start:
                progress(start / span.stop, "Reading the rows")
            for rows, shift, total in zip(groups, shifts, totals, strict=True):
                if len(own := rows[start : min(start + height, span.stop)]):
                    block = gathered(X, y, weights, own, shift, out)
                    total += block.T @ block
        return totals

    return reduce(iadd, in_parts(sums, longest, len(groups) * width))


def block_height(p: int) -> int:
    return max(BLOCK_CELLS // max(p, 1), MIN_BLOCK_ROWS, 2 * p)


def gathered(X: Any, y: Floats, weights: Floats, rows: Ints, shift: Floats, out: Floats) -> Floats:
    """√w z for these rows, in the first rows of `out`."""
    block = out[: len(rows)]
    if not _is_plain(X):
        X, y, weights, rows = X[rows], y[rows], weights[rows], np.arange(len(rows))
    _gather(read_only(X), read_only(y), read_only(weights), rows, shift, block)
    return block


def _is_plain(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.dtype == np.float64 and X.flags.c_contiguous


@kernel
def _gather(X: Floats, y: Floats, weights: Floats, rows: Ints, shift: Floats, out: Floats) -> None:
    p = X.shape[1]
    for i in range(len(rows)):
        if i + ROWS_AHEAD < len(rows):
            for byte in range(0, 8 * p + CACHE_LINE - 8, CACHE_LINE):
                prefetch(X.ctypes.data + np.uintp(8 * p * rows[i + ROWS_AHEAD] + byte))
        row = rows[i]
        root = np.sqrt(weights[row])
        for j in range(p):
            out[i, j] = root * (X[row, j] - shift[j])
        out[i, p] = root * (y[row] - shift[p])
        out[i, p + 1] = root


def group_products(
    X: Floats, y: Floats, weights: Floats, groups: list[Ints], shifts: Floats, progress: Progress
) -> Floats:
    """`products` of a long, narrow table.

    BLAS needs each group's scattered rows gathered, and then repacks them. Here the table is read
    once, in order, straight into the layout that is multiplied.
    """
    (n, p), count = X.shape, len(groups)
    labels = np.full(n, -1, dtype=np.int8)
    for k, rows in enumerate(groups):
        labels[as_run(rows)] = k
    X, y, weights = map(read_only, (X, y, weights))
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
