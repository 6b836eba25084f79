"""Compiles the solvers ahead of the first fit. Run as a module, it fills numba's cache."""

import gc
import sys
from threading import Timer

import numpy as np
import pandas as pd

from core.pipeline import run_spec
from core.reading.frames import from_frame
from core.spec import ModelSpec
from dashboard.allocator import release_unused

FIRST_PAGE_SECONDS = 3.0  # the browser that is waiting for a new server goes first
# A request gives up the interpreter at every read and write, and then waits this long for a
# thread that is compiling or fitting. Python's own 5 ms adds up to seconds for a page.
SWITCH_SECONDS = 0.0005
SMALL, LONG = (250, 3), (50_000, 30)  # long tables have kernels of their own


def favour_requests() -> None:
    gc.freeze()  # collections then skip the libraries, and hold up no page
    sys.setswitchinterval(SWITCH_SECONDS)


def warm_up_in_background() -> None:
    favour_requests()
    timer = Timer(FIRST_PAGE_SECONDS, _fit_tables, [SMALL])
    timer.daemon = True
    timer.start()


def _fit_tables(shape: tuple[int, int]) -> None:
    table = pd.DataFrame(np.random.default_rng(0).normal(size=shape)).add_prefix("x")
    for each in (table, table.assign(x0=table["x0"] > 0)):
        run_spec(from_frame(each), ModelSpec(target="x0"))
    release_unused()


def _fit_counts() -> None:
    """Codes and the Poisson have kernels of their own too."""
    rng, rows = np.random.default_rng(0), LONG[0]
    table = pd.DataFrame({"x": rng.normal(size=rows), "y": rng.poisson(2, rows)})
    table["level"] = pd.Categorical(rng.integers(LONG[1], size=rows))
    run_spec(from_frame(table), ModelSpec(target="y", model="poisson"))


def _fit_groups() -> None:
    """And so have absorbed effects, and several classes."""
    rng, rows = np.random.default_rng(0), SMALL[0]
    table = pd.DataFrame({"x": rng.normal(size=rows), "y": rng.normal(size=rows)})
    table = table.assign(firm=np.arange(rows) % 25, year=np.arange(rows) // 25)
    run_spec(from_frame(table), ModelSpec(target="y", absorb=("firm", "year"), groups="firm"))
    run_spec(from_frame(table.assign(y=rng.choice(list("abc"), rows))), ModelSpec(target="y"))


if __name__ == "__main__":
    _fit_tables(SMALL)
    _fit_tables(LONG)
    _fit_counts()
    _fit_groups()
