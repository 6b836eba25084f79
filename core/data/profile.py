"""A glance at each column: how empty it is, how it is spread, and how it relates to the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.data.cells import numbers, present
from core.data.dataset import Dataset

BARS = 10
SAMPLE_CELLS, MIN_SAMPLE = 1_000_000, 1_000  # ten bars and one correlation need no more
SKEWED = 1.5  # a skewness at which a log usually helps
MIN_SKEWED_VALUES = 10  # a log does little for a count of bathrooms


@dataclass(frozen=True)
class Profile:
    missing: float  # the share of all rows
    histogram: Ints  # equal-width bins, or the commonest levels
    skewed: bool  # to the right, with no negative values


def _sample(dataset: Dataset) -> pd.DataFrame:
    frame = dataset.frame
    most = max(SAMPLE_CELLS // frame.shape[1], MIN_SAMPLE)
    return frame if len(frame) <= most else frame.sample(most, random_state=0)


def _values(dataset: Dataset, column: "pd.Series[Any]") -> Floats:
    """Numbers, or level codes, with NaN for empty cells."""
    if dataset.kinds[str(column.name)] in ("numeric", "date"):
        return numbers(column)
    codes = pd.factorize(column)[0]
    return np.where(codes < 0, np.nan, codes)


def profiles(dataset: Dataset) -> dict[str, Profile]:
    sample, found = _sample(dataset), {}
    for name, kind in dataset.kinds.items():
        values = _values(dataset, sample[name])
        values, skewed = values[~np.isnan(values)], False
        if kind in ("categorical", "text"):
            counts = np.sort(np.bincount(values.astype(np.int64)))[::-1][:BARS]
        elif len(values) and (span := np.ptp(values)):
            scaled = (values - values.min()) / span
            counts = np.bincount(np.minimum(scaled * BARS, BARS - 1).astype(np.int64))
            z = (scaled - scaled.mean()) / scaled.std()
            skewness = (z * z) @ z / len(z)
            skewed = bool(values.min() >= 0 and skewness > SKEWED and np.count_nonzero(counts) > 2)
            skewed = skewed and len(np.unique(values)) >= MIN_SKEWED_VALUES
        else:
            counts = np.array([len(values)])
        found[name] = Profile(1 - float(present(dataset.frame[name]).mean()), counts, skewed)
    return found


def relations(dataset: Dataset, target: str) -> dict[str, float]:
    """From 0 to 1 in size: Pearson's r between numbers, and its unsigned kin with categories.

    Those are the correlation ratio and Cramér's V, less what chance alone would give.
    """
    sample = _sample(dataset)
    y = _values(dataset, sample[target])
    found = {}
    for name, kind in dataset.kinds.items():
        x = _values(dataset, sample[name])
        both = ~np.isnan(x + y)
        if name == target or kind == "text" or both.sum() < 3:
            continue
        labelled = kind == "categorical", dataset.kinds[target] in ("categorical", "text")
        if np.ptp(x[both]) and np.ptp(y[both]):
            found[name] = _relation(x[both], y[both], *labelled)
    return found


def _relation(x: Floats, y: Floats, x_labelled: bool, y_labelled: bool) -> float:
    if not x_labelled:
        return _relation(y, x, True, False) if y_labelled else float(np.corrcoef(x, y)[0, 1])
    _, codes, sizes = np.unique(x, return_inverse=True, return_counts=True)
    n, spare = len(x), len(sizes) - 1
    if y_labelled:
        _, others, other_sizes = np.unique(y, return_inverse=True, return_counts=True)
        cells, counts = np.unique(codes * len(other_sizes) + others, return_counts=True)
        rows, columns = np.divmod(cells, len(other_sizes))
        excess = np.sum(counts**2 / (sizes[rows] * other_sizes[columns])) - 1
        chance = spare * (len(other_sizes) - 1) / (n - 1)
        explained = (excess - chance) / min(spare, len(other_sizes) - 1)
    else:
        centred = y - y.mean()
        share = np.sum(np.bincount(codes, centred) ** 2 / sizes) / (centred @ centred)
        explained = 1 - (1 - share) * (n - 1) / max(n - 1 - spare, 1)
    return float(np.sqrt(max(explained, 0)))
