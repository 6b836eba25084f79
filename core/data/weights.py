"""What a column of weights means, and the rows that it stands for.

- `frequency`: A number of equal rows. Everything is as for the expanded table, folds included; Are
  whole numbers, and are named `freq` or count the cells of a table; for classes also if named as a
  count, or small from 1 up
- `sampling`: A share of the population. Its scale does not matter; Are named as survey weights, or
  the target is classes
- `precision`: An inverse variance, as in R's `lm`, or a prior weight, as in `glm`; Are any others

Frequencies of rows too detailed to repeat by nature share a fold, like copies. Scores are weighted
too, and rows of weight zero are left out. Past 100,000 rows in all, frequencies are held as about
that many weighted rows: estimates and errors are still exact, and folds split the counts more
coarsely.
"""

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.data.dataset import Dataset
from core.data.exclusions import name_words
from core.errors import InputError
from core.spec import ModelSpec, WeightKind

FREQUENCY_WORDS = {"freq", "frequency", "fweight"}
SAMPLING_WORDS = {"survey", "sampling", "pweight", "ipw", "iptw", "raking", "svy"}
SMALL_COUNT = 10
COUNT_WORDS = {"count", "counts", "n", "cases", "rows"}
# Larger totals of frequencies are held as about this many weighted rows.
MAX_ROWS, MAX_CELLS, MIN_ROWS = 100_000, 5_000_000, 5_000


def weight_kind(dataset: Dataset, spec: ModelSpec, positions: Ints) -> WeightKind:
    """The likeliest meaning. Where in doubt it is one under which their scale does not matter."""
    weights = dataset.frame[str(spec.weights)].to_numpy()[positions]
    words, classes = set(name_words(str(spec.weights))), spec.offers("classes")
    if words & SAMPLING_WORDS:
        return "sampling"
    if not (weights % 1).any():
        # A mean's count of rows is a precision weight, so only classes can go by a count's look.
        like_counts = classes and (
            words & COUNT_WORDS or (weights.min() == 1 and np.median(weights) <= SMALL_COUNT)
        )
        if words & FREQUENCY_WORDS or like_counts or _is_tally(dataset, spec, positions):
            return "frequency"
    return "sampling" if classes else "precision"


def _is_tally(dataset: Dataset, spec: ModelSpec, positions: Ints) -> bool:
    """Whether each row is a different cell, and most come with several values of the target."""
    others = [name for name in dataset.kinds if name not in (spec.target, spec.weights)]
    coarse = [name for name in others if not dataset.frame[name].is_unique]
    if not coarse:
        return False
    cells = pd.util.hash_pandas_object(dataset.frame[coarse].iloc[positions], index=False)
    table = pd.DataFrame({"cell": cells, "target": dataset.frame[spec.target].iloc[positions]})
    shared = table.cell.duplicated(keep=False).mean() > 0.5
    return bool(shared and table.target.duplicated().mean() >= 0.5 and not table.duplicated().any())


def weighted_rows(weights: Floats, spec: ModelSpec) -> tuple[Ints, Floats | None]:
    """Which row each case comes from, and its weight.

    A frequency is written out as that many rows, so that folds split it and every check sees what
    it would in the expanded table.
    """
    if (kind := spec.weight_kind) != "frequency":
        return np.arange(len(weights)), weights / weights.mean() if kind == "sampling" else weights
    if (weights % 1).any() or weights.sum() > 2**53:
        raise InputError(
            f"Frequencies are whole numbers of rows, and those in {spec.weights} are not.",
            "weight_kind",
        )
    counts = weights.astype(np.int64)
    most = np.clip(MAX_CELLS // len(spec.columns), MIN_ROWS, MAX_ROWS)
    pieces = -(-counts // -(-counts.sum() // most))
    rows = np.arange(len(counts)).repeat(pieces)
    if len(rows) == counts.sum():
        return rows, None
    place = np.arange(len(rows)) - np.searchsorted(rows, rows)
    return rows, ((counts[rows] + place) // pieces[rows]).astype(np.float64)
