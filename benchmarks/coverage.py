"""How often the default intervals hold the truth: python -m benchmarks.coverage --help

Rules are tuned on seeds below 1,000. Published figures use seeds from 1,000 up.
"""

import argparse
import re
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.signal import lfilter
from scipy.special import expit, ndtr
from threadpoolctl import threadpool_limits

from core.effects.coefficients import with_classical_errors
from core.pipeline import run_spec
from core.reading.frames import from_frame
from core.spec import ModelSpec

Array = NDArray[np.float64]
Rng = np.random.Generator
# The column x, errors of about unit variance, further columns, and options for `diagnose`.
Drawn = tuple[Array, Array, dict[str, object], dict[str, object]]
SLOPE = 0.5


def _column(rng: Rng, n: int) -> Array:
    draws = (rng.normal(size=n), rng.uniform(-1.73, 1.73, n), (rng.gamma(4, size=n) - 4) / 2)
    return draws[rng.integers(len(draws))]


def _series(rng: Rng, n: int, rho: float) -> Array:
    return np.asarray(lfilter([(1 - rho**2) ** 0.5], [1, -rho], rng.normal(size=n + 99))[99:])


def healthy(rng: Rng, n: int) -> Drawn:
    return _column(rng, n), rng.normal(size=n), {}, {}


def funnel(rng: Rng, n: int) -> Drawn:
    if rng.random() < 0.2:
        x = rng.lognormal(size=n)
        return x, (0.5 + x) * rng.normal(size=n), {}, {}
    x = _column(rng, n)
    spread = np.exp(rng.uniform(0.2, 0.7) * x) if rng.random() < 0.6 else 0.3 + np.abs(x)
    return x, spread * rng.normal(size=n), {}, {}


def wide_group(rng: Rng, n: int) -> Drawn:
    x = 1.0 * (rng.permutation(n) < rng.uniform(0.1, 0.3) * n)
    return x, np.where(x, rng.uniform(1.5, 4), 1) * rng.normal(size=n), {}, {}


def drift(rng: Rng, n: int) -> Drawn:
    x = (
        np.linspace(-1.73, 1.73, n)
        if rng.random() < 0.3
        else _series(rng, n, rng.uniform(0.5, 0.9))
    )
    dates = {"date": pd.date_range("2020-01-01", periods=n)} if rng.random() < 0.5 else {}
    return x, _series(rng, n, rng.uniform(0.3, 0.9)), dates, {}


def clusters(rng: Rng, n: int, *, counts: tuple[int, int], named: bool) -> Drawn:
    """Of even or lopsided sizes, with an x that is partly or wholly the cluster's own."""
    count = min(int(rng.integers(*counts)), n // 3)
    shares = rng.lognormal(0, rng.choice([0, 0.7]), count)
    codes = np.sort(
        np.append(np.arange(count), rng.choice(count, n - count, p=shares / shares.sum()))
    )

    def shared(part: float) -> Array:
        return part**0.5 * rng.normal(size=count)[codes] + (1 - part) ** 0.5 * rng.normal(size=n)

    name = str(rng.choice(["clinic_id", "site", "k"]))
    x, errors = shared(rng.choice([0.5, 1])), shared(rng.uniform(0.1, 0.7))
    return x, errors, {name: codes + 1}, {"groups": name} if named else {}


def firms_and_years(rng: Rng, n: int) -> Drawn:
    years = int(rng.integers(10, 20))
    firm, year = np.divmod(np.arange(n), years)
    x, errors = (
        rng.normal(size=(2, n))[:, firm]
        + rng.normal(size=(2, years))[:, year]
        + rng.normal(size=(2, n))
    ) / 3**0.5
    return x, errors, {"firm": firm + 1, "year": year + 2000}, {}


def few_series(rng: Rng, n: int) -> Drawn:
    """Four units, with the rows sorted by time."""
    rho = rng.uniform(0.5, 0.85)
    x, errors = (np.column_stack([_series(rng, n // 4, rho) for _ in "abcd"]).ravel() for _ in "xe")
    return x, errors, {"land": np.tile(list("abcd"), n // 4), "t": np.arange(n) // 4}, {}


def survey(rng: Rng, n: int) -> Drawn:
    weights = 1_000 * rng.lognormal(0, 0.6, n)
    return _column(rng, n), rng.normal(size=n), {"w": weights}, {"weights": "w"}


FEW, MANY = (8, 16), (16, 120)
KINDS: dict[str, Callable[[Rng, int], Drawn]] = {
    "Healthy": healthy,
    "Spread changes with x": funnel,
    "A small group with a wider spread": wide_group,
    "x and the errors drift in time": drift,
    "8 to 15 clusters, named": partial(clusters, counts=FEW, named=True),
    "8 to 15 clusters, not named": partial(clusters, counts=FEW, named=False),
    "16 or more clusters, named": partial(clusters, counts=MANY, named=True),
    "16 or more clusters, not named": partial(clusters, counts=MANY, named=False),
    "Shocks by firm and by year": firms_and_years,
    "Four drifting series": few_series,
    "Survey weights": survey,
}
NUMBERS_ONLY = (funnel, wide_group)


def make(kind: str, seed: int, *, binary: bool) -> tuple[pd.DataFrame, dict[str, object]]:
    rng = np.random.default_rng([zlib.crc32(kind.encode()), seed, binary])
    n = int(rng.choice([300, 600, 1_500] if binary else [100, 200, 400, 1_000]))
    if kind in FAMILIES:
        return of_family(FAMILIES[kind], rng, n)
    x, errors, columns, options = KINDS[kind](rng, n)
    others = rng.normal(size=(n, rng.integers(1, 5)))
    linear = SLOPE * x + others @ rng.uniform(-0.5, 0.5, others.shape[1])
    # Uniform draws that depend on each other leave the log-odds of each row as they are.
    y = 1 * (ndtr(errors) < expit(linear)) if binary else linear + errors
    frame = pd.DataFrame(others).add_prefix("z").assign(x=x, **columns, y=y)
    return frame.sample(frac=1, random_state=seed) if "date" in columns else frame, options


def of_family(model: str, rng: Rng, n: int) -> tuple[pd.DataFrame, dict[str, object]]:
    """The mean is right, and the spread is not the family's: it is wider, and may follow x."""
    x, z = _column(rng, n), rng.normal(size=n)
    linear, variance = SLOPE * x + 0.3 * z, rng.uniform(0.1, 1) * np.exp(rng.choice([0, 0.4]) * x)
    noise, frame = rng.gamma(1 / variance, variance), pd.DataFrame({"x": x, "z": z})
    if model == "binomial":
        trials, mean = rng.integers(5, 50, n), expit(linear)
        shares = rng.beta(mean * 3 / variance, (1 - mean) * 3 / variance)
        return frame.assign(n=trials, y=rng.binomial(trials, shares)), {"trials": "n"}
    y = np.exp(rng.uniform(0, 2) + linear) * noise
    return frame.assign(y=y + 1e-12 if model == "gamma" else rng.poisson(y)), {"model": model}


FAMILIES = {
    "Overdispersed counts, Poisson": "poisson",
    "Overdispersed counts, negative binomial": "negative_binomial",
    "Overdispersed successes": "binomial",
    "Amounts of uneven spread, gamma": "gamma",
}


def judge(kind: str, seed: int, binary: bool) -> dict[str, object]:
    frame, options = make(kind, seed, binary=binary)
    with threadpool_limits(1):
        run = run_spec(from_frame(frame), ModelSpec(target="y", **options))
    own, classical = (
        next(c for c in each.coefficients if c.term == "x")
        for each in (run, with_classical_errors(run))
    )
    ends = np.array([[c.low, c.high] for c in (own, classical)], dtype=np.float64)
    held = (ends[:, 0] <= SLOPE) & (ends[:, 1] >= SLOPE)
    return {
        "kind": kind + ", yes/no target" * binary,
        "held": held[0],
        "classical": held[1],
        "width": np.divide(*np.ptp(ends, axis=1)),
        "kept": run.errors is not None and run.errors.kind == "classical",
    }


def prediction_coverage(seed: int) -> Array:
    """Of new rows across a funnel, in each fifth of x."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1.73, 1.73, 6_000)
    frame = pd.DataFrame(
        {"x": x, "y": x + np.exp(rng.uniform(0.3, 0.8) * x) * rng.normal(size=len(x))}
    )
    rows = int(rng.choice([200, 400, 1_000]))
    run = run_spec(from_frame(frame[:rows]), ModelSpec(target="y"))
    new, predicted = frame[rows:], run.predict(frame[rows:])
    inside = new.y.between(predicted.lower, predicted.upper)
    return np.asarray(inside.groupby(pd.qcut(new.x, 5)).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1_000, help="the first seed")
    parser.add_argument("--seeds", type=int, default=400)
    parser.add_argument("--kinds", default="", help="a regular expression")
    parser.add_argument("--processes", type=int, default=1)
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    tables = [
        (kind, seed, binary)
        for binary in (False, True)
        for kind in (*KINDS, *FAMILIES)
        for seed in seeds
        if re.search(options.kinds, kind + ", yes/no" * binary)
        and not (binary and (kind in FAMILIES or KINDS[kind] in NUMBERS_ONLY))
    ]
    with ProcessPoolExecutor(options.processes) as pool:
        records = pd.DataFrame(pool.map(judge, *zip(*tables, strict=True), chunksize=10))
        fifths = np.mean(list(pool.map(prediction_coverage, seeds[:100])), axis=0)
    print("| Tables | Default holds | Classical holds | Width over classical | Stays classical |")
    print("|---" * 5 + "|")
    for kind, own in records.groupby("kind", sort=False).mean().iterrows():
        print(
            f"| {kind} | {own.held:.1%} | {own.classical:.1%} | {own.width:.3f} | {own.kept:.0%} |"
        )
    print("\nPrediction intervals across a funnel, by fifth:", *(f"{f:.1%}" for f in fifths))


if __name__ == "__main__":
    main()
