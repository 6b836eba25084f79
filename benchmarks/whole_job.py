"""A whole diagnosis against statsmodels, and `linlens check` against reading the file.

python -m benchmarks.whole_job [--rows 100000 1000000] [--kinds regression binary ...]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import statsmodels.api as sm
from pyarrow.csv import write_csv
from statsmodels.stats.diagnostic import het_breuschpagan, linear_reset
from threadpoolctl import threadpool_limits

import core
from benchmarks.tables import hardware, table

KINDS = ["regression", "binary", "multiclass", "category"]
REPEATS = 3


def _in_statsmodels(frame: pd.DataFrame) -> list[float]:
    X, y = sm.add_constant(frame.drop(columns="y").to_numpy()), frame["y"].to_numpy()
    fit = sm.OLS(y, X).fit()
    cook = fit.get_influence().cooks_distance[0]
    reset = linear_reset(fit, power=3, use_f=True).statistic
    return [*fit.params, *fit.HC3_se, cook.max(), het_breuschpagan(fit.resid, X)[0], reset]


def _in_linlens(frame: pd.DataFrame) -> list[float]:
    run = core.diagnose(frame, "y")
    tests = run.statistics.breusch_pagan.statistic, run.statistics.reset.statistic
    columns = [getattr(c, name) for name in ("estimate", "se_hc3") for c in run.coefficients]
    return [*columns, run.rows.cook.max(), *tests]


def against_statsmodels() -> None:
    frame = table(200_000, 50)
    seconds, answers = {_in_linlens: [], _in_statsmodels: []}, {}
    with threadpool_limits(1):
        for _ in range(REPEATS):
            for job, times in seconds.items():
                started = time.perf_counter()
                answers[job] = job(frame)
                times.append(time.perf_counter() - started)
    np.testing.assert_allclose(*answers.values(), rtol=1e-6)
    ours, theirs = map(min, seconds.values())
    print(
        f"200,000 x 50: core.diagnose {ours:.2f} s, statsmodels {theirs:.2f} s: "
        f"{ours / theirs:.2f} of its time"
    )


def timed_check(path: Path) -> tuple[float, float, str]:
    """Seconds, peak gigabytes and output of a fresh process."""
    # The child reports its own peak, since the one that the kernel keeps starts at its parent's.
    script = (
        "import atexit, sys, pathlib; from dashboard.cli import main; "
        "atexit.register(lambda: sys.stderr.write(pathlib.Path('/proc/self/status').read_text())); "
        "main()"
    )
    command = [sys.executable, "-c", script, "check", path, "--target", "y", "--json"]
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=True, text=True)
    kilobytes = int(done.stderr.partition("VmHWM:")[2].split()[0])
    return time.perf_counter() - started, kilobytes * 1024 / 1e9, done.stdout


def _read_csv(path: Path) -> float:
    started = time.perf_counter()
    pd.read_csv(path)
    return time.perf_counter() - started


def against_reading(sizes: list[int], kinds: list[str], repeats: int) -> None:
    """Both use all the cores that they are given, so `taskset` compares them on fewer."""
    print(
        "\n| Table of 30 columns | Rows | `linlens check` | `pandas.read_csv` | Ratio | "
        "Peak memory |"
    )
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for kind in kinds:
            table(30_000, 30, kind).to_csv(path, index=False)
            timed_check(path)  # compiles whatever this kind needs
            for rows in sizes:
                write_csv(pa.Table.from_pandas(table(rows, 30, kind).round(6)), path)
                turns = [(_read_csv(path), *timed_check(path)[:2]) for _ in range(repeats)]
                reading, seconds, peak = np.median(turns, axis=0)
                print(
                    (
                        f"| {kind} | {rows:,} | {seconds:.1f} s | {reading:.2f} s | "
                        f"{seconds / reading:.1f} | {peak:.2f} GB |"
                    ),
                    flush=True,
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--kinds", nargs="*", default=KINDS, choices=KINDS)
    parser.add_argument("--repeats", type=int, default=REPEATS)
    options = parser.parse_args()
    print(hardware())
    against_statsmodels()
    against_reading(options.rows, options.kinds, options.repeats)


if __name__ == "__main__":
    main()
