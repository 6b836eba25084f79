"""How far classes are from sharing one covariance, as discriminant analysis assumes.

The worst of many directions always looks bad. So one half of the rows picks the direction and the
two classes, and the other half measures them, with an error that allows for heavy tails.
"""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.solvers.linalg.matrix import Columns
from core.studies.projection.components import principal_components

# One class this many times as wide as another bends the best boundary visibly.
WIDE_RATIO = 1.5
# One-sided 1%, shared between the two ways of using the halves.
CRITICAL_Z = 2.58
# Ten rows in each half give a class's SD to about a quarter.
MIN_CLASS_ROWS = 20
# Rows beyond these no longer change the answer.
MAX_CLASS_ROWS = 5_000
# Only the leading components are searched: a covariance needs several rows for each.
MAX_DIMENSIONS = 50
ROWS_PER_DIMENSION = 4
# Added to each variance, as a share of the pooled one, so a class with none gives a finite ratio.
VARIANCE_FLOOR = 0.005


@dataclass(frozen=True)
class CovarianceGap:
    """The largest difference in spread between two classes that held up on other rows."""

    ratio: float  # of standard deviations, at least 1
    widest: int
    narrowest: int
    matters: bool | None  # None when the rows are too few to tell


@dataclass(frozen=True)
class _Measured:
    log_ratio: float
    lower: float  # its confidence bound
    widest: int
    narrowest: int


def covariance_gap(X: Columns, y: Floats, classes: int, seed: int) -> CovarianceGap:
    """Compare the spread of X (n, p) between the classes of y (n,) in 0..K − 1."""
    rng = np.random.default_rng(seed)
    members = [rng.permutation(np.flatnonzero(y == k))[:MAX_CLASS_ROWS] for k in range(classes)]
    compared = [k for k in range(classes) if len(members[k]) >= MIN_CLASS_ROWS]
    if len(compared) < 2:
        return CovarianceGap(1.0, 0, 0, None)
    groups = [X[members[k]] - X[members[k][:1]] for k in compared]
    pooled = np.vstack([group - group.mean(axis=0) for group in groups])
    dimensions = min(MAX_DIMENSIONS, min(map(len, groups)) // ROWS_PER_DIMENSION)
    components = principal_components(pooled, dimensions)
    if not components.shares.size:
        return CovarianceGap(1.0, 0, 0, False)
    whitener = components.directions / components.project(pooled).std(axis=0)
    first, second = ([group[half::2] @ whitener for group in groups] for half in (0, 1))
    both = _measure(first, second), _measure(second, first)
    best = max(both, key=lambda measured: measured.lower)
    ratio = max(1.0, float(np.exp((both[0].log_ratio + both[1].log_ratio) / 2)))
    matters: bool | None = ratio >= WIDE_RATIO and best.lower > 0
    if not matters and (ratio >= WIDE_RATIO or len(compared) < classes):
        matters = None
    return CovarianceGap(ratio, compared[best.widest], compared[best.narrowest], matters)


def _measure(choosing: list[Floats], measuring: list[Floats]) -> _Measured:
    """Try each class's longest and shortest axis, and measure the most uneven on other rows."""
    covariances = np.array([np.atleast_2d(np.cov(rows.T)) for rows in choosing])
    axes = np.hstack(list(np.linalg.eigh(covariances)[1][:, :, [0, -1]]))
    variances = ((covariances @ axes) * axes).sum(axis=1) + VARIANCE_FLOOR
    worst = (variances.max(axis=0) / variances.min(axis=0)).argmax()
    pair = int(variances[:, worst].argmax()), int(variances[:, worst].argmin())
    logs, error = [], 0.0
    for k in pair:
        scores = measuring[k] @ axes[:, worst]
        squares, n = (scores - scores.mean()) ** 2, len(scores)
        variance = squares.sum() / (n - 1) + VARIANCE_FLOOR
        logs.append(np.log(variance) / 2)
        # Few rows understate the tails, so they are taken to be at least a normal's.
        error += max(squares.var() / variance**2, 2.0) / (4 * (n - 1))
    log_ratio = float(logs[0] - logs[1])
    return _Measured(log_ratio, log_ratio - CRITICAL_Z * float(np.sqrt(error)), *pair)
