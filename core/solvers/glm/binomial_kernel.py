"""The two products of a pass over the rows, for a handful of models.

BLAS first repacks the rows, which for so few models takes as long as the arithmetic. Here the
models lie side by side in a vector of `LANES`, and each cell of X is read where it lies.
"""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from core.arrays import Floats
from core.solvers.kernels import emit_prefetch, inner_kernel

# Outside these ranges BLAS is as fast, and a table of fewer cells is not worth compiling for.
MODELS = range(2, 25)
COLUMNS = range(1, 513)
MIN_CELLS = 1_000_000
# Sums are formed for 8 models and 6 rows or columns at once: twelve of sixteen vector registers.
LANES, TILE = 8, 6
# Each step of a tile uses 6 cells and fetches 3, so the two products fetch the next block.
FETCHED_BYTES = 8 * TILE // 2


def beats_blas(X: Floats, slopes: Floats) -> bool:
    """Whether to use the kernels below for `slopes` (m, p) on the rows of X."""
    m, p = slopes.shape
    return m in MODELS and p in COLUMNS and X.size >= MIN_CELLS and X.flags.c_contiguous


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
