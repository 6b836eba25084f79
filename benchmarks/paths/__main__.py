"""Time `compare_paths` against its peers: `python -m benchmarks.paths`.

All take turns on one thread, on the same data, folds and grids, and must agree. cv.glmnet takes
part if R has it, and adelie if LINLENS_ADELIE_PYTHON names an interpreter that has it.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.paths.accuracy import Referee
from benchmarks.paths.cases import SHAPES, Answer, Case, Shape, make_case
from benchmarks.paths.peers import BASELINE_PATIENCE, Entrant, Peer, installed_peers
from benchmarks.paths.tables import Result, markdown
from core.solvers.paths import compare_paths

# Rounds end once a shape has had this many, or the peers have spent their seconds.
ROUNDS = 5
# A time of milliseconds is easily disturbed, so every entrant gets more turns at a quick shape.
QUICK_SECONDS, QUICK_ROUNDS = 0.1, 25


def with_linlens(case: Case) -> dict[str, Answer]:
    paths = compare_paths(case.X, case.y, case.folds, case.grids, case.task)
    if not all(path.converged for path in paths.values()):
        raise SystemExit("linlens did not converge.")
    return {name: Answer(p.cv_loss, p.intercepts, p.coefficients) for name, p in paths.items()}


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(shape: Shape, peers: list[Peer], budget: float, folder: Path) -> Result:
    case = make_case(shape)
    case.save(folder)
    referee = Referee(case, with_linlens(case))
    entrants = [
        Entrant(peer, case, folder, budget * (BASELINE_PATIENCE if peer.is_baseline else 1))
        for peer in peers
        if peer.solves(shape)
    ]
    timings = {entrant.peer: entrant.calibrate(referee) for entrant in entrants}
    for entrant in entrants:
        entrant.budget = min(entrant.budget, budget)
    tall = case.X if shape.rows > shape.columns else case.X.T
    ours, product = [], []
    while len(ours) < (QUICK_ROUNDS if ours and ours[0] < QUICK_SECONDS else ROUNDS):
        ours.append(cpu_seconds(partial(with_linlens, case)))
        product.append(cpu_seconds(partial(np.matmul, tall.T, tall)))
        for entrant in entrants:
            timings[entrant.peer] = entrant.repeat(timings[entrant.peer])
    return Result(shape, min(ours), min(product), timings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--seconds", type=float, default=5, help="for each peer on each shape")
    options = parser.parse_args()
    peers, results = installed_peers(), []
    try:
        for name in options.shape:
            print(f"Timing {SHAPES[name].label}", file=sys.stderr)
            with threadpool_limits(1), TemporaryDirectory() as folder:
                results.append(measure(SHAPES[name], peers, options.seconds, Path(folder)))
    finally:
        for peer in peers:
            peer.worker.stop()
    print(markdown(results))
    disputes = [
        f"{peer.label} on {result.shape.label}: {timing.accuracy}"
        for result in results
        for peer, timing in result.timings.items()
        if timing.accuracy and not timing.accuracy.agrees(peer.cv_agreement)
    ]
    if disputes:
        raise SystemExit("\n".join(["The answers differ.", *disputes]))


if __name__ == "__main__":
    main()
