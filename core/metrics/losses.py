"""Per-row losses, and the paired comparison of two models' losses."""

import numpy as np
from scipy.special import stdtrit

from core.arrays import Floats, Ints
from core.differences import Difference

# Keeps one certain and wrong prediction from making the mean infinite.
SMALLEST_PROBABILITY = 1e-15
ROUNDING = 1e-9  # a relative change in loss that is no change


def log_losses(y: Floats, probability: Floats) -> Floats:
    """`probability` is (n,) of class 1, or (n, K) of every class."""
    if probability.ndim == 2:
        given = probability[np.arange(len(y)), y.astype(np.int64)]
    else:
        given = np.abs((y != 1) - probability)
    return -np.log(np.maximum(given, SMALLEST_PROBABILITY))


def mean(values: Floats, weights: Floats | None = None) -> float:
    return float(np.average(values, weights=weights))


def r_squared(y: Floats, predicted: Floats, weights: Floats | None = None) -> float:
    return 1 - mean((y - predicted) ** 2, weights) / mean((y - mean(y, weights)) ** 2, weights)


def paired_difference(
    losses: Floats,
    reference: Floats,
    weights: Floats | None = None,
    clusters: Ints | None = None,
    *,
    root: bool = False,
) -> Difference:
    """Compare losses on the same rows; with `root`, as a difference of root mean losses."""
    changes = losses - reference
    change = mean(changes, weights)
    parts = (changes - change) * (1 / len(changes) if weights is None else weights / weights.sum())
    if clusters is not None:  # rows of one group are one piece of evidence
        parts = np.bincount(clusters, parts)
    means = mean(losses, weights), mean(reference, weights)
    return difference_of(change, float(parts @ parts), len(parts), *means, root=root)


def difference_of(
    change: float, squares: float, n: int, own: float, reference: float, *, root: bool
) -> Difference:
    """Of two mean losses. `squares` sums the squared parts that n pieces of evidence have in it."""
    margin = np.inf  # one piece of evidence says nothing of its own spread
    if n > 1:
        margin = float(stdtrit(n - 1, 0.975) * np.sqrt(squares * n / (n - 1)))
    if abs(change) + margin <= ROUNDING * abs(reference):
        return Difference(0.0, 0.0, 0.0)
    # √a − √b = (a − b) / (√a + √b)
    divisor = (own**0.5 + reference**0.5 or 1) if root else 1
    return Difference(change / divisor, (change - margin) / divisor, (change + margin) / divisor)
