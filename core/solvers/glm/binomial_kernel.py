"""The log loss and its gradient, compiled, for a handful of models in one pass over the rows.

BLAS first repacks the rows, which for so few models takes as long as the arithmetic. Here the
models lie side by side in a vector of `LANES`, and each cell of X is read where it lies.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from core.arrays import Floats, Ints
from core.solvers.kernels import LANES, emit_prefetch, inner_kernel, kernel

# Outside these ranges BLAS is as fast, and a table of fewer cells is not worth compiling for.
MODELS = range(2, 25)
COLUMNS = range(1, 513)
MIN_CELLS = 500_000
# Sums are formed for 8 models and 6 rows or columns at once: twelve of sixteen vector registers.
TILE = 6
# Each step of a tile uses 6 cells and fetches 3, so the two products fetch the next block.
FETCHED_BYTES = 8 * TILE // 2
# Beyond this margin a probability counts as exactly 0 or 1, which avoids slow subnormal numbers.
SATURATED_MARGIN = 600.0


# Rows that the compiled pass takes at once: few enough to stay in the nearest caches.
PASS_ROWS = 192


# Taylor coefficients in pairs, highest first: two half-length sums keep the processor busier.
_EXP_SERIES = np.array([1 / math.factorial(k) for k in range(13, -1, -1)]).reshape(-1, 2)


_ATANH_SERIES = (2 / np.arange(19, 0, -2)).reshape(-1, 2)


_LN2 = math.log(2)


def beats_blas(X: Floats, slopes: Floats) -> bool:
    """Whether to use the kernels below for `slopes` (m, p) on the rows of X."""
    m, p = slopes.shape
    return m in MODELS and p in COLUMNS and X.size >= MIN_CELLS and X.flags.c_contiguous


@inner_kernel
def exponential(exponent: float) -> float:
    """As a series, good to rounding above −700. A library call would not be vectorised."""
    power = np.floor(exponent * (1 / _LN2) + 0.5)
    rest = exponent - power * _LN2
    square = rest * rest
    series = _EXP_SERIES[0, 0] * rest + _EXP_SERIES[0, 1]
    for k in range(1, len(_EXP_SERIES)):
        series = series * square + (_EXP_SERIES[k, 0] * rest + _EXP_SERIES[k, 1])
    result: float = series * np.int64((np.int32(power) + 1023) << 52).view(np.float64)
    return result


@inner_kernel
def scores(slopes: Floats, z: Floats, spare: Floats, out: Floats, ahead: int) -> None:
    """out (m, n) ← slopesᵀzᵀ, for slopes (p, LANES). `ahead` is an address to fetch."""
    n, p = z.shape
    for i in range(0, n, TILE):
        for row in range(i, i + TILE):
            for model in range(LANES):
                spare[row, model] = 0.0
        _add_tile(z[i:], p, 1, n - i, slopes, p, spare[i:], ahead + i // TILE * p * FETCHED_BYTES)
    for model in range(len(out)):
        for i in range(n):
            out[model, i] = spare[i, model]


@inner_kernel
def add_gradients(r: Floats, z: Floats, spare: Floats, out: Floats, ahead: int) -> None:
    """out (p + TILE, LANES) += zᵀrᵀ in its first rows and columns, for r (m, n)."""
    n, p = z.shape
    for model in range(len(r)):
        for i in range(n):
            spare[i, model] = r[model, i]
    for j in range(0, p, TILE):
        _add_tile(z[0, j:], 1, p, p - j, spare, n, out[j:], ahead + j // TILE * n * FETCHED_BYTES)


@intrinsic  # type: ignore[untyped-decorator]
def _add_tile(
    typing_context: Any,
    a: Any,
    across: Any,
    along: Any,
    valid: Any,
    b: Any,
    steps: Any,
    out: Any,
    ahead: Any,
) -> Any:
    """out[t] += Σₖ a.flat[t · across + k · along] b[k], for t < TILE and k < steps.

    Rows of b and out hold `LANES` numbers. A t past `valid` repeats the last, so nothing outside
    `a` is read. numba alone would vectorise over k, and spend its time adding up the lanes.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, across, along, valid, _, steps, _, ahead = arguments
        a, b, out = (
            context.make_array(signature.args[k])(context, builder, arguments[k]).data
            for k in (0, 4, 6)
        )
        vector, whole, word = ir.VectorType(ir.DoubleType(), LANES), steps.type, ir.IntType(32)
        everywhere = ir.Constant(ir.VectorType(word, LANES), [0] * LANES)

        def row(array: Any, index: Any) -> Any:
            start = builder.gep(array, [builder.mul(index, whole(LANES))])
            return builder.bitcast(start, vector.as_pointer())

        lines, sums = [], []
        for t in map(whole, range(TILE)):
            inside = builder.icmp_signed("<", t, valid)
            line = builder.select(inside, t, builder.sub(valid, whole(1)))
            lines.append(builder.gep(a, [builder.mul(line, across)]))
            start = builder.load(row(out, t), align=8, typ=vector)
            sums.append(cgutils.alloca_once_value(builder, start))
        with cgutils.for_range(builder, steps) as loop:
            emit_prefetch(
                builder, builder.add(ahead, builder.mul(loop.index, whole(FETCHED_BYTES)))
            )
            factors = builder.load(row(b, loop.index), align=8, typ=vector)
            for line, total in zip(lines, sums, strict=True):
                cell = builder.load(builder.gep(line, [builder.mul(loop.index, along)]))
                first = builder.insert_element(vector(None), cell, word(0))
                spread = builder.shuffle_vector(first, first, everywhere)
                product = builder.fmul(spread, factors, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for t, total in enumerate(sums):
            builder.store(builder.load(total), row(out, whole(t)), align=8)
        return context.get_dummy_value()

    count = types.int64
    return types.void(a, count, count, count, b, count, out, count), generate


def room_for_pass(p: int) -> tuple[Floats, Floats, Floats, Floats]:
    spare, shifted = np.empty((PASS_ROWS + TILE, LANES)), np.empty((PASS_ROWS, p))
    return np.empty(LANES * PASS_ROWS), spare, np.empty(PASS_ROWS), shifted


@kernel
def binomial_pass(
    X: Floats,
    shift: Floats,
    signs: Floats,
    weights: Floats,
    folds: Ints,
    intercepts: Floats,
    slopes: Floats,
    held_out: Ints,
    sums: Floats,
    gradient: Floats,
    room: tuple[Floats, Floats, Floats, Floats],
) -> None:
    """`Rows._by_blas` for models in groups of `LANES`. An empty shift is none."""
    (n, p), m = X.shape, len(intercepts)
    all_eta, spare, odds, shifted = room
    for start in range(0, n, PASS_ROWS):
        stop = min(start + PASS_ROWS, n)
        z, height = X[start:stop], stop - start
        ahead = np.int64(X.ctypes.data) + 8 * p * stop
        if len(shift):
            for i in range(height):
                for j in range(p):
                    shifted[i, j] = z[i, j] - shift[j]
            z = shifted[:height]
        rows = signs[start:stop], weights[start:stop], folds[start:stop]
        for group, first in enumerate(range(0, m, LANES)):
            count = min(LANES, m - first)
            eta = all_eta[: count * height].reshape(count, height)
            scores(slopes[group], z, spare, eta, ahead)
            binomial_residuals(eta, intercepts[first:], held_out[first:], *rows, sums[first:], odds)
            add_gradients(eta, z, spare, gradient[group], ahead + 4 * p * height)


@kernel
def binomial_residuals(
    eta: Floats,
    intercepts: Floats,
    held_out: Ints,
    signs: Floats,
    weights: Floats,
    folds: Ints,
    sums: Floats,
    all_odds: Floats,
) -> None:
    """Overwrite eta (m, rows) with w (p − y), zero on held-out rows, and add to `sums` (m, 4).

    exp and log1p are written as series, good to rounding, and choices as factors of 0 or 1.
    Library calls or branches would stop the loops from being vectorised.
    """
    for model in range(eta.shape[0]):
        line, intercept, fold = eta[model], intercepts[model], held_out[model]
        for i in range(len(line)):
            size = abs(line[i] + intercept)
            all_odds[i] = exponential(-min(size, SATURATED_MARGIN)) * (size < SATURATED_MARGIN)

        loss = held_out_loss = curvature = total = 0.0
        for i in range(len(line)):
            margin, odds = signs[i] * (line[i] + intercept), all_odds[i]
            halve, wrong = 1.0 * (odds > math.sqrt(2) - 1), 1.0 * (margin < 0)
            ratio = (odds - halve) / (odds + 2 + halve)
            square = ratio * ratio
            fourth = square * square
            series = _ATANH_SERIES[0, 0] * square + _ATANH_SERIES[0, 1]
            for k in range(1, len(_ATANH_SERIES)):
                series = series * fourth + (_ATANH_SERIES[k, 0] * square + _ATANH_SERIES[k, 1])
            row_loss = series * ratio + halve * _LN2 - wrong * margin

            likelier = 1 / (1 + odds)
            weight = weights[i] * (folds[i] != fold)
            line[i] = residual = -signs[i] * weight * likelier * max(wrong, odds)
            total += residual
            curvature += weight * likelier * likelier * odds
            loss += weight * row_loss
            held_out_loss += (weights[i] - weight) * row_loss
        sums[model, 0] += loss
        sums[model, 1] += held_out_loss
        sums[model, 2] += curvature
        sums[model, 3] += total
