"""Linear discriminant analysis, as a classifier and as a projection.

Classes are normal with means μₖ and one covariance S, the within-class scatter over n − K. The
directions d maximise dᵀ between d / dᵀ S d in turn. X is (n, p); weights are scaled to average 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from core.arrays import Floats, Ints
from core.models.estimator import Estimator, Trained
from core.models.predictor import predictor_of
from core.solvers.linalg.matrix import Columns, middle
from core.solvers.linalg.row_blocks import VALUE_NOISE, row_blocks
from core.solvers.solution import solution_of
from core.terms.model_data import ModelData

# An eigenvalue of the within-class correlations below this is rounding: they are singular.
SINGULAR = 1e-10
# With more columns than this for each degree of freedom, inverting S doubles the noise.
CROWDED = 0.5
# Enough to make a singular matrix safe to invert, too little to move a prediction.
MIN_SHRINKAGE = 1e-6
# A column that varies only between classes tells them apart. It gets this share of its SD within.
NO_SPREAD = 1e-3
# A component with less than this share of the first one's eigenvalue is rounding.
EMPTY_COMPONENT = 1e-12


@dataclass(frozen=True)
class _Deviations:
    """Each row's distance from its class's mean, times the root of its weight."""

    X: Columns
    labels: Ints
    weights: Floats
    shift: Floats  # (p,)
    means: Floats  # (K, p) of X − shift

    def __iter__(self) -> Iterator[Floats]:
        for span in row_blocks(*self.X.shape):
            block = self.X[span] - self.shift - self.means[self.labels[span]]
            yield block * np.sqrt(self.weights[span, None])


@dataclass(frozen=True)
class Discriminant:
    """K classes in p columns, with c ≤ K − 1 components."""

    means: Floats  # (K, p)
    priors: Floats  # (K,)
    directions: Floats  # (p, c) unit variance under S; the last class scores above the first
    proportion_of_trace: Floats  # (c,)
    loadings: Floats  # (p, c) correlation of each column with each component, over all rows
    shrinkage: float  # the share by which the correlations in S were moved towards zero
    coefficients: Floats  # (p, K) the softmax of intercepts + X @ coefficients is the posterior
    intercepts: Floats  # (K,)
    _deviations: _Deviations = field(repr=False)

    @cached_property
    def within(self) -> Floats:
        """The undivided scatter (p, p) about the class means. Built on request: it can be huge."""
        return sum((block.T @ block for block in self._deviations), np.zeros(1))

    @cached_property
    def between(self) -> Floats:
        """The undivided scatter (p, p) of the class means, each counted once for each row."""
        apart = self._deviations.means - self.priors @ self._deviations.means
        scatter: Floats = (apart.T * self.priors * len(self._deviations.X)) @ apart
        return scatter

    def project(self, X: Floats) -> Floats:
        """Scores (m, c), which are zero at the mean of the training rows."""
        scores: Floats = (X - self.priors @ self.means) @ self.directions
        return scores


def discriminant(
    X: Columns, y: Floats, classes: int, weights: Floats | None = None
) -> Discriminant:
    """Fit y (n,) in 0..K − 1. A class with no rows gets the overall mean and half a row's odds."""
    (n, p), labels = X.shape, y.astype(np.int64)
    weights = np.ones(n) if weights is None else weights / weights.mean()
    counts, shift = np.bincount(labels, weights, classes), middle(X)
    sums = np.zeros((classes, p))
    for span in row_blocks(n, p):
        sums += (np.eye(classes)[labels[span]].T * weights[span]) @ (X[span] - shift)
    priors, centre, present = counts / n, sums.sum(axis=0) / n, counts > 0
    means = np.tile(centre, (classes, 1))
    means[present] = sums[present] / counts[present, None]
    deviations, apart = _Deviations(X, labels, weights, shift, means), means - centre

    freedom = max(n - int(present.sum()), 1)
    squares = sum((np.einsum("ij,ij->j", block, block) for block in deviations), np.zeros(p))
    spread, overall = np.sqrt(squares / freedom), np.sqrt(squares / n + priors @ apart**2)
    noise = VALUE_NOISE * np.abs(shift) + SINGULAR * overall
    live, scale = overall > noise, np.where(spread > noise, spread, NO_SPREAD * overall)
    factors = np.divide(1, scale, out=np.zeros(p), where=live)
    solved, shrinkage = _solve_within(deviations, factors, freedom, apart)

    roots = np.sqrt(priors)
    values, vectors = np.linalg.eigh(roots[:, None] * (apart @ solved) * roots)
    count = min(present.sum() - 1, live.sum(), (values > EMPTY_COMPONENT * values[-1]).sum())
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    directions = (solved * roots) @ vectors / np.sqrt(values)
    directions *= np.where((apart[-1] - apart[0]) @ directions < 0, -1, 1)

    covariances = (apart.T * priors) @ (apart @ directions)
    for block in deviations:
        covariances += block.T @ (block @ directions) / n
    score_spread = np.sqrt((covariances * directions).sum(axis=0))
    loadings = covariances / np.where(live, overall, np.inf)[:, None] / score_spread

    coefficients, odds = solved - solved[:, :1], np.where(present, counts, 0.5)
    midpoints = shift + (means + means[0]) / 2
    intercepts = np.log(odds / odds[0]) - (midpoints * coefficients.T).sum(axis=1)
    shares = values / values.sum()
    return Discriminant(
        means + shift,
        priors,
        directions,
        shares,
        loadings,
        shrinkage,
        coefficients,
        intercepts,
        deviations,
    )


def _solve_within(
    deviations: _Deviations, factors: Floats, freedom: int, apart: Floats
) -> tuple[Floats, float]:
    """S⁻¹ apartᵀ (p, K) and the shrinkage, through the correlations so that units have no say."""
    live = np.flatnonzero(factors)
    n, p = len(deviations.X), len(live)
    blocks = (block[:, live] * (factors[live] / np.sqrt(freedom)) for block in deviations)
    if p > n:
        _, singular, right = np.linalg.svd(np.vstack(list(blocks)), full_matrices=False)
        values, vectors = singular**2, right.T
    else:
        values, vectors = np.linalg.eigh(sum((z.T @ z for z in blocks), np.zeros((p, p))))
    shrinkage = 0.0
    if p > CROWDED * freedom or values.min(initial=1) < SINGULAR:
        shrinkage = _shrinkage(deviations, factors / np.sqrt(freedom), values @ values)
    targets = (apart * factors).T[live]
    inside = vectors.T @ targets
    standard = vectors @ (inside / ((1 - shrinkage) * values + shrinkage)[:, None])
    if p > n:
        standard += (targets - vectors @ inside) / shrinkage
    solved = np.zeros(apart.T.shape)
    solved[live] = standard * factors[live, None]
    return solved, shrinkage


def _shrinkage(deviations: _Deviations, factors: Floats, squared_norm: float) -> float:
    """Σ var(rᵢⱼ) / Σ rᵢⱼ² over i ≠ j: Ledoit and Wolf's amount, for a diagonal target."""
    products, diagonal = 0.0, np.zeros(len(factors))
    for block in deviations:
        squares = (block * factors) ** 2
        products += (squares.sum(axis=1) ** 2).sum() - np.vdot(squares, squares)
        diagonal += squares.sum(axis=0)
    correlated = squared_norm - diagonal @ diagonal
    if correlated <= SINGULAR:
        return 1.0
    amount = products / correlated - 1 / len(deviations.X)
    # Two rows in a class mirror each other, which hides how unsure the correlations are.
    return float(np.clip(amount, max(MIN_SHRINKAGE, 1 / len(deviations.X)), 1.0))


class LDA(Estimator):
    def fit(self, data: ModelData, *_: object) -> Trained:
        found = _of(data)
        # Two classes have one linear predictor: the second's log-odds against the first.
        own = 1 if len(found.priors) == 2 else slice(None)
        slopes, constant = found.coefficients[:, own], found.intercepts[own]
        solution = solution_of(slopes, constant, "the scatter matrices", "exact")
        return Trained(predictor_of(data, solution), solution)

    def statistics(self, data: ModelData) -> dict[str, Any]:
        found = _of(data)
        return {
            "proportion_of_trace": found.proportion_of_trace.tolist(),
            "shrinkage": found.shrinkage,
        }


def _of(data: ModelData) -> Discriminant:
    cases = data.cases
    return discriminant(data.matrix, cases.outcome, len(cases.classes), cases.weights)


ESTIMATOR = LDA()
