"""Categories, absorbed effects and awkward shapes, beside glum and pyfixest where installed.

python -m benchmarks.peers [NAME ...]
"""

import sys
import time
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import core
from core.pipeline import run_spec
from core.reading.frames import from_frame

LEVELS = (200, 50, 30, 15, 8, 5)
COUNTS = {"model": "poisson", "exposure": "years"}
TURNS, ENOUGH_SECONDS = 5, 10


@cache
def claims(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 5))).add_prefix("x")
    linear = frame.to_numpy() @ rng.normal(0, 0.15, 5) - 1
    for place, levels in enumerate(LEVELS):
        codes = rng.integers(levels, size=rows)
        frame[f"c{place}"] = pd.Categorical.from_codes(codes, [f"l{k:03}" for k in range(levels)])
        linear += rng.normal(0, 0.2, levels)[codes]
    years = rng.uniform(0.2, 2, rows)
    return frame.assign(years=years, y=rng.poisson(years * np.exp(linear)))


@cache
def panel(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    worker, firm = rng.integers(rows // 10, size=rows), rng.integers(rows // 200, size=rows)
    frame = pd.DataFrame(rng.normal(size=(rows, 3))).add_prefix("x")
    effects = rng.normal(size=rows)[worker] + rng.normal(size=rows)[firm]
    frame["x0"] += effects / 2
    return frame.assign(
        worker=worker, firm=firm, y=frame.sum(axis=1) + effects + rng.normal(size=rows)
    )


def numbers(rows: int, columns: int, classes: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    scores = frame.to_numpy()[:, :10] @ rng.normal(0, 0.5, (min(columns, 10), classes or 1))
    scores += rng.gumbel(size=scores.shape)
    return frame.assign(
        y=np.char.add("k", scores.argmax(axis=1).astype(str)) if classes else scores[:, 0]
    )


def _glum(rows: int, *, tuned: bool = False) -> Callable[[], np.ndarray]:
    from glum import GeneralizedLinearRegressor, GeneralizedLinearRegressorCV

    frame = claims(rows)
    options = {"family": "poisson", "drop_first": True}
    model = GeneralizedLinearRegressor(alpha=0, gradient_tol=1e-8, **options)
    if tuned:
        path = {"l1_ratio": 1, "n_alphas": 25, "min_alpha_ratio": 1e-4, "scale_predictors": True}
        model = GeneralizedLinearRegressorCV(cv=5, **path, **options)
    X, offset = frame.drop(columns=["y", "years"]), np.log(frame.years)
    return lambda: model.fit(X, frame.y, offset=offset).coef_[:5]


def _pyfixest(rows: int) -> Callable[[], np.ndarray]:
    from pyfixest import feols

    def work() -> np.ndarray:
        fit = feols("y ~ x0 + x1 + x2 | worker + firm", panel(rows), vcov={"CRV1": "firm"})
        return np.append(fit.coef(), fit.se())

    return work


def _poisson(rows: int, **options: object) -> Callable[[], np.ndarray]:
    frame = claims(rows)
    return lambda: core.fit(frame, "y", **COUNTS, **options).predictor.coefficients[:5]


def _absorbed(rows: int) -> Callable[[], np.ndarray]:
    frame = panel(rows)

    def work() -> np.ndarray:
        table = core.fit(frame, "y", absorb=["worker", "firm"], groups="firm").table()
        return np.append(table.estimate, table.se_cluster)

    return work


def _verdict(frame: pd.DataFrame, **options: object) -> Callable[[], object]:
    return lambda: run_spec(from_frame(frame), core.ModelSpec(target="y", **options))


def _levels() -> pd.DataFrame:
    rng, frame = np.random.default_rng(1), numbers(20_000, 5)
    codes = rng.integers(1_000, size=len(frame))
    return frame.assign(
        town=np.char.add("t", codes.astype(str)), y=frame.y + rng.normal(size=1_000)[codes]
    )


def _separated() -> pd.DataFrame:
    frame = numbers(150, 3)
    return frame.assign(y=frame.x0.abs() > 0.7)


# Each makes the work to time, and perhaps names a peer that does the same.
WORK: dict[str, tuple] = {
    "poisson": (lambda: _poisson(500_000), "glum", lambda: _glum(500_000)),
    "lasso": (
        lambda: _poisson(100_000, penalty="cv", l1_ratio=1),
        "glum",
        lambda: _glum(100_000, tuned=True),
    ),
    "diagnose": (lambda: lambda: core.diagnose(claims(500_000), "y", **COUNTS),),
    "absorbed": (lambda: _absorbed(1_000_000), "pyfixest", lambda: _pyfixest(1_000_000)),
    "levels": (lambda: _verdict(_levels()),),
    "classes": (lambda: _verdict(numbers(10_000, 20, 30)),),
    "wide": (lambda: _verdict(numbers(100, 5_000, 2)),),
    "separated": (lambda: _verdict(_separated(), splines={"x0": 10}),),
}


def timed(work: Callable[[], object]) -> tuple[float, object]:
    """The best CPU seconds on one thread. The first turn also loads the kernels."""
    seconds: list[float] = []
    while len(seconds) < TURNS and sum(seconds[1:]) + sum(seconds[:1]) / 3 < ENOUGH_SECONDS:
        with threadpool_limits(1):
            began, result = time.process_time(), work()
        seconds.append(time.process_time() - began)
    return min(seconds), result


def main() -> None:
    print("| Work | linlens | Peer | Its time | Largest difference |\n|---|--:|---|--:|--:|")
    for name in sys.argv[1:] or WORK:
        make, *peer = WORK[name]
        (seconds, ours), cells = timed(make()), ["", "", ""]
        if peer and find_spec(peer[0]):
            their_seconds, theirs = timed(peer[1]())
            cells = [peer[0], f"{their_seconds:.2f} s", f"{np.abs(ours / theirs - 1).max():.0e}"]
        print(f"| {name} | {seconds:.2f} s | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
