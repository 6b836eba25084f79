"""Analysts upload, fit and browse at once; then memory is followed over many runs.

python -m benchmarks.load [--analysts 20] [--runs 200] [--workers 2]
"""

import argparse
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.stack.analyst import Analyst, Tab, table_bytes
from benchmarks.stack.dynos import Dyno
from benchmarks.stack.services import Postgres, Redis
from dashboard.memory import MB

ROWS, COLUMNS = 10_000, 20
PAGES = ("/coefficients", "/residuals", "/collinearity", "/models", "/history", "/overview")
READING_SECONDS = 2.0  # the average pause before an analyst's next page
MEMORY_ANALYSTS, MEMORY_STEP = 4, 20


def check_own(tab: Tab, target: str) -> None:
    """Each table has its own target, and every page of a run names it."""
    if (named := set(re.findall(r"sales_\d+", tab.text))) != {target}:
        raise AssertionError(f"{tab.href} should show {target}, and shows {named}.")


def fit(analyst: Analyst, number: int, content: bytes) -> str:
    data = analyst.follow(analyst.upload(content))
    overview = analyst.follow(analyst.click_run(data, f"sales_{number}"))
    check_own(overview, f"sales_{number}")
    return overview.href.partition("?")[2]


def table(number: int) -> bytes:
    return table_bytes(f"sales_{number}", ROWS, COLUMNS, seed=number)


def crowd(addresses: list[str], analysts: int) -> None:
    tables = [table(number) for number in range(analysts)]
    fitted: list[int] = []
    during_fits: list[float] = []
    seconds: list[float] = []

    def work(number: int) -> None:
        analyst, pauses = Analyst(*addresses), np.random.default_rng(number)
        search = fit(analyst, number, tables[number])
        fitted.append(number)
        during_fits.extend(analyst.page_seconds)
        for page in PAGES:
            time.sleep(pauses.uniform(0, 2 * READING_SECONDS))
            busy = len(fitted) < analysts
            check_own(analyst.open(f"{page}?{search}"), f"sales_{number}")
            during_fits.extend(analyst.page_seconds[-1:] if busy else [])
        seconds.extend(analyst.page_seconds)

    began = time.perf_counter()
    with ThreadPoolExecutor(analysts) as pool:
        results = [pool.submit(work, number) for number in range(analysts)]
    errors = [error for result in results if (error := result.exception())]
    print(f"{analysts} analysts in {time.perf_counter() - began:.0f} s, {len(errors)} errors")
    if errors:
        raise SystemExit("\n".join(map(repr, errors)))
    for name, times in (("all pages", seconds), ("pages while fits ran", during_fits)):
        median, high, top = np.percentile(times, [50, 95, 100])
        print(f"{len(times)} {name}: median {median:.2f} s, 95% {high:.2f} s, most {top:.2f} s")


def many_runs(addresses: list[str], dynos: list[Dyno], runs: int, deadline: float) -> None:
    """Every run has a table of its own, so the caches must keep dropping things."""
    content = table(0)

    def work(number: int) -> None:
        analyst = Analyst(*addresses)
        with analyst.session:
            fit(analyst, number, content.replace(b"sales_0", b"sales_%d" % number))

    print("runs  RSS in MB:", *(dyno.kind for dyno in dynos))
    with ThreadPoolExecutor(MEMORY_ANALYSTS) as pool:
        for done in range(0, runs, MEMORY_STEP):
            if time.monotonic() > deadline:
                raise SystemExit(f"Out of time after {done} runs.")
            last = min(done + MEMORY_STEP, runs)
            list(pool.map(work, range(done, last)))
            print(f"{last:4}", *(dyno.serving.memory_info().rss // MB for dyno in dynos))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--analysts", type=int, default=20)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--workers", type=int, default=2, help="0 fits in one web process")
    parser.add_argument("--seconds", type=int, default=420, help="start no runs after this")
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment = {
            "DATABASE_URL": stack.enter_context(Postgres()).new_database(),
            "LINLENS_TOTAL_STORAGE_MB": "0",
        }
        if options.workers:
            environment["REDIS_URL"] = stack.enter_context(Redis()).url + "?ssl_cert_reqs=none"
        kinds = ["web"] * (2 if options.workers else 1) + ["worker"] * options.workers
        dynos = [
            stack.enter_context(Dyno(kind, environment, folder / f"{place}.log"))
            for place, kind in enumerate(kinds)
        ]
        for dyno in dynos:
            dyno.await_ready()
        addresses = [dyno.address for dyno in dynos if dyno.kind == "web"]
        fit(Analyst(*addresses), 0, table(0))  # start-up is not what is being timed
        crowd(addresses, options.analysts)
        many_runs(addresses, dynos, options.runs, deadline)


if __name__ == "__main__":
    main()
