"""How the inner loops are compiled, and cached between processes."""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import njit, types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from core.arrays import Floats

CACHE_LINE = 64  # bytes
LANES = 8  # the numbers in one vector
# The operands of llvm.prefetch after the address.
FOR_READING, KEEP_CLOSE, DATA_CACHE = 0, 3, 1

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Sums may be reordered and fused, but infinities and NaN keep their meaning.
    "fastmath": {"reassoc", "contract", "nsz"},
    # Kernels allocate nothing, and counting references would cost more than a small solve.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}

Function = TypeVar("Function", bound=Callable[..., object])


@cache
def _sources_digest() -> bytes:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


def _load_cached(store: Any, signature: Any, context: Any) -> Any:
    with store._guard_against_spurious_io_errors():
        return store._load_overload(signature, context)


def _compiled(function: Function, options: dict[str, Any]) -> Function:
    """numba's `njit`, with a cache that any edit to the solvers makes stale.

    numba itself watches only the function's own file, and not the files that it inlines from.
    """
    dispatcher = njit(cache=True, **options)(function)
    index = dispatcher._cache._cache_file
    index._source_stamp = (index._source_stamp, _sources_digest())
    # Code that allocates nothing runs without numba's compiler, which numba would otherwise start
    # first, for 0.2 s and 30 MB in every process.
    dispatcher._cache.load_overload = partial(_load_cached, dispatcher._cache)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It cannot create arrays: the caller passes them in."""
    return _compiled(function, _OPTIONS)


def exact_kernel(function: Function) -> Function:
    """The same for one whose sums must keep their order."""
    return _compiled(function, _OPTIONS | {"fastmath": False})


def inner_kernel(function: Function) -> Function:
    """The same for one that only kernels call, which compiles faster and is cached in them."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def emit_prefetch(builder: Any, address: Any) -> None:
    """Write the instruction behind `prefetch` into LLVM code."""
    pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
    hint = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    options = [word(FOR_READING), word(KEEP_CLOSE), word(DATA_CACHE)]
    builder.call(hint, [builder.inttoptr(address, pointer), *options])


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, address: Any) -> Any:
    """Start loading the cache line at an integer address. It changes no result and cannot fault."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emit_prefetch(builder, arguments[0])
        return context.get_dummy_value()

    return types.void(types.uintp), generate


def read_only(array: NDArray[Any]) -> Floats:
    """In one layout, since numba compiles again for each mix of writable and read-only arrays."""
    view = np.require(array, np.float64, ["C", "A"]).view()
    view.flags.writeable = False
    return view


@intrinsic  # type: ignore[untyped-decorator]
def add_lanes(typing_context: Any, out: Any, at: Any, factor: Any, values: Any, start: Any) -> Any:
    """out.flat[at:] += factor · values[start:], for `LANES` numbers in one instruction.

    For so short a loop, numba's own vector code spends longer getting ready than adding.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, word = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)

        def lanes(k: int) -> Any:
            data = context.make_array(signature.args[k])(context, builder, arguments[k]).data
            return builder.bitcast(builder.gep(data, [arguments[k + 1]]), vector.as_pointer())

        first = builder.insert_element(vector(None), arguments[2], word(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(word, LANES)([0] * LANES))
        product = builder.fmul(spread, builder.load(lanes(3), align=8, typ=vector))
        total = builder.fadd(builder.load(lanes(0), align=8, typ=vector), product)
        builder.store(total, lanes(0), align=8)
        return context.get_dummy_value()

    return types.void(out, types.uint64, types.float64, values, types.uint64), generate
