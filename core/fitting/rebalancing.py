"""Training sets in which every class has the same say.

Every method ends by fitting the intercept again on the original rows. The usual log of the prior
odds leaves the probabilities too high when a small resample has overfitted the slopes. A penalty
is chosen before resampling, since copies of a row would leak between folds.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy  # which loads each of its packages on first use
from scipy.special import logsumexp, softmax

from core.arrays import Floats, Ints
from core.data.cases import Cases
from core.fitting.smote import synthetic_rows
from core.metrics.classes import class_totals
from core.solvers.linalg.matrix import stacked_rows
from core.terms.model_data import ModelData

ENSEMBLE_FITS = 10
MAX_SYNTHETIC_ROWS = 50_000  # per class; past this, each new row is weighted to stand for several


def rebalanced(data: ModelData) -> Iterator[ModelData]:
    """One training set, or several whose fits are to be averaged."""
    cases = data.cases
    rng = np.random.default_rng(cases.spec.seed)
    members = cases.strata
    if cases.spec.imbalance == "weights":
        yield _reweighted(data, (1 / totals(data))[cases.outcome.astype(np.int64)])
    elif cases.spec.imbalance == "oversample":
        # A row drawn twice is that row with twice the weight.
        largest = max(map(len, members))
        drawn = np.concatenate([rng.choice(rows, largest - len(rows)) for rows in members])
        copies = 1 + np.bincount(drawn, minlength=len(cases))
        yield _reweighted(data, copies.astype(np.float64))
    elif cases.spec.imbalance == "smote":
        yield _with_synthetic_rows(data, members, rng)
    else:
        smallest = min(map(len, members))
        for _ in range(ENSEMBLE_FITS if cases.spec.imbalance == "ensemble" else 1):
            kept = np.sort(
                np.concatenate([rng.choice(m, smallest, replace=False) for m in members])
            )
            yield data.take(kept)


def totals(data: ModelData) -> Floats:
    return class_totals(data.cases.outcome, data.cases.weights, len(data.cases.classes))


def prior_correction(cases: Cases, linear: Floats, code: Ints | None = None) -> Floats:
    """What to add to the intercept, or to each output's, to return to the true class rates.

    It is the maximum-likelihood intercept on the original rows with the slopes held fixed, so the
    probabilities there average the true rates. The log of the ratio of the prior odds does that
    only for exact slopes, and a resample's are too steep.
    """
    y, weights = cases.outcome.astype(np.int64), cases.weights_or_ones
    if linear.ndim == 1:
        return np.asarray(_intercepts(np.column_stack([0 * linear, linear]), y, weights)[1])
    if code is None:
        return _intercepts(linear, y, weights)
    shifts = []
    for scores, sides in zip(linear.T, code[y].T, strict=True):
        both, used = np.column_stack([0 * scores, scores]), sides != 0
        shifts.append(_intercepts(both[used], (sides[used] > 0) * 1, weights[used])[1])
    return np.array(shifts)


def _intercepts(scores: Floats, y: Ints, weights: Floats) -> Floats:
    """(K,) shifts of softmax scores (n, K) that maximise the likelihood. The first is zero."""
    shares = weights / weights.sum()
    rates = np.bincount(y, shares, scores.shape[1])

    def chances(free: Floats) -> Floats:
        return np.asarray(softmax(scores + np.append(0, free), axis=1))[:, 1:]

    def loss(free: Floats) -> tuple[float, Floats]:
        value = shares @ logsumexp(scores + np.append(0, free), axis=1) - rates[1:] @ free
        return float(value), shares @ chances(free) - rates[1:]

    def hessian(free: Floats) -> Floats:
        p = chances(free)
        return np.asarray(np.diag(shares @ p) - (p.T * shares) @ p)

    start = np.log(rates[1:] / rates[0])  # exact for a perfect fit to balanced classes
    best = scipy.optimize.minimize(
        loss, start, jac=True, hess=hessian, method="trust-exact", options={"gtol": 1e-10}
    )
    return np.append(0, best.x)


def _reweighted(data: ModelData, factors: Floats) -> ModelData:
    given = data.cases.weights_or_ones
    return data.weighted(given * factors * (given.sum() / (given @ factors)))


def _with_synthetic_rows(
    data: ModelData, members: list[Ints], rng: np.random.Generator
) -> ModelData:
    cases, largest = data.cases, max(map(len, members))
    given = cases.weights_or_ones
    matrices, stand_ins, weights = [data.matrix], [np.arange(len(cases))], [given]
    for rows in members:
        if amount := min(largest - len(rows), MAX_SYNTHETIC_ROWS):
            frame = synthetic_rows(cases.take(rows), data.design, amount, rng)
            matrices.append(
                data.design.matrix(frame, np.arange(amount), coded=data.matrix.sparse is not None)
            )
            stand_ins.append(np.full(amount, rows[0]))  # new rows have no place in the table
            weights.append(np.full(amount, given[rows].mean() * (largest - len(rows)) / amount))
    source = np.concatenate(stand_ins)
    grown = replace(
        cases,
        positions=cases.positions[source],
        outcome=cases.outcome[source],
        weights=np.concatenate(weights),
    )
    return ModelData(grown, data.design, stacked_rows(matrices))
