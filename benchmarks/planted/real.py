"""Targets planted on the columns of real tables, which are skewed, tied and correlated."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.datasets import load_breast_cancer

from benchmarks.planted.draft import Array, Draft, add
from benchmarks.real_tables import real_tables

MIN_ROWS, MIN_VALUES, MAX_CORRELATION = 400, 6, 0.8
# What the real columns may have of their own, whatever the target.
OF_COLUMNS = (
    "?collinearity ?conditioning ?sign_flip ?unstable_selection ?clustering ?duplicates "
    "?missing_codes"
)


@cache
def _tables() -> list[pd.DataFrame]:
    frames = [frame.select_dtypes("number") for _, frame, _ in real_tables()]
    frames.append(load_breast_cancer(as_frame=True).data)
    return [f for f in frames if len(f) >= MIN_ROWS and (f.nunique() >= MIN_VALUES).sum() >= 3]


def _on_real_columns(d: Draft) -> None:
    """The first two columns have many values, and are not each other's twin."""
    table = _tables()[d.rng.integers(len(_tables()))]
    table = table.sample(min(d.n, len(table)), random_state=d.rng)
    while True:
        x = table.sample(min(len(d.beta), table.shape[1]), axis=1, random_state=d.rng)
        related = abs(x.iloc[:, 0].corr(x.iloc[:, 1])) > MAX_CORRELATION
        if x.nunique().iloc[:2].min() >= MIN_VALUES and x.nunique().min() > 1 and not related:
            break
    d.x = ((x - x.mean()) / x.std()).to_numpy(float, copy=True)
    d.n, d.z, d.e, d.beta = len(x), d.x[:, 0], d.e[: len(x)], d.beta[: x.shape[1]]


def _bent(d: Draft, column: int) -> Array:
    z = d.x[:, column]
    rank = rankdata(z) / len(z) - 0.5
    shapes = (z * z, np.abs(z), np.tanh(2 * z), rank * rank, np.sin(6 * rank), 1.0 * (z > 0))
    shape = shapes[d.rng.integers(len(shapes))]
    return np.asarray((shape - shape.mean()) / shape.std())


def _flag(d: Draft) -> Array:
    """Make the second column a flag, by a cut through its own values."""
    cuts = np.unique(d.x[:, 1])
    shares = (d.x[:, 1, None] > cuts).mean(axis=0)
    d.x[:, 1] = d.x[:, 1] > cuts[np.abs(shares - d.rng.uniform(0.3, 0.7)).argmin()]
    return d.x[:, 1]


def _beyond(d: Draft, term: Array, *, additive: bool) -> Array:
    """`term`, scaled so that straight lines, or curves, leave errors as large as the noise."""
    parts = [np.ones(d.n), *d.x.T]
    if additive:
        parts += [(rankdata(z) / d.n) ** power for z in d.x.T[:2] for power in range(1, 6)]
    known = np.column_stack(parts)
    return np.asarray(term / np.std(term - known @ np.linalg.lstsq(known, term)[0]))


def _joint(term: Callable[[Draft], Array]) -> Callable[[Draft], Array]:
    return lambda d: 0.7 * _beyond(d, term(d), additive=True) + d.e


def _wrong_rows(d: Draft) -> Array:
    d.e[d.rng.choice(d.n, 3, replace=False)] += d.n**0.5
    return d.e


def _add(name: str, errors: Callable[[Draft], Array], labels: str = "") -> None:
    def recipe(d: Draft) -> Array:
        _on_real_columns(d)
        return errors(d) + d.mean()

    add(f"real_{name}", recipe, f"{labels} {OF_COLUMNS}", (1_000,))


# The terms of a product have curves of their own, and what is missed may look like a long tail.
JOINT = "+interaction @ ?curvature ?heavy_tails ?funnel"
_add("healthy", lambda d: d.e)
_add("curve", lambda d: 0.7 * _beyond(d, _bent(d, 0), additive=False) + d.e, "+curvature @")
_add("pair", _joint(lambda d: d.z * d.x[:, 1]), JOINT)
_add("slope_by_level", _joint(lambda d: d.z * _flag(d)), JOINT)
_add("curve_by_level", _joint(lambda d: _bent(d, 0) * _flag(d)), JOINT)
_add("two_curves", _joint(lambda d: _bent(d, 0) * _bent(d, 1)), JOINT)
_add("funnel", lambda d: d.e * 5 ** (rankdata(d.z) / d.n - 0.5), "+funnel ?heavy_tails")
_add("wrong_rows", _wrong_rows, "+influence ?heavy_tails ?weak_signal")
