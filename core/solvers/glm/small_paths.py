"""Logistic paths on a table of few rows, where Python's steps would cost more than the arithmetic.

The compiled path takes few columns. Of many, it gets the span of the rows for ridge, and a working
set for the others.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit

from core.arrays import Floats
from core.families.binomial import BINOMIAL
from core.solvers.glm.fold_scales import Problem
from core.solvers.glm.small_kernel import logistic_path

# Up to this size, and with few columns, BLAS is not so much faster that it pays for Python's steps.
SMALL_CELLS, MAX_COLUMNS = 100_000, 40
MAX_ROWS = 120  # of a wide table
MIN_L1_RATIO = 0.3  # with less, a working set can grow to many times the rows
MIN_ENTERING = 10  # columns that may join a working set at once, or a quarter of its size
NEGLIGIBLE_SIZE = 1e-14

Follow = Callable[[Floats, Floats, Floats, Floats, Floats], bool]


def suits(problem: Problem, ratios: Floats) -> bool:
    rows, scales = problem.rows, problem.fold_scales
    plain = rows.family is BINOMIAL and isinstance(rows.X, np.ndarray) and rows.offset is None
    both_classes = ((scales.total > 0) & (scales.total < scales.weight)).all()
    n, p = rows.X.shape
    small = n * p <= SMALL_CELLS and p <= MAX_COLUMNS
    small |= n <= min(MAX_ROWS, p) and ((ratios == 0) | (ratios >= MIN_L1_RATIO)).all()
    return bool(plain and small and both_classes and scales.has_intercept.all())


def small_path(
    problem: Problem, fit: int, penalties: Floats, shares: Floats, tolerances: Floats
) -> tuple[Floats, Floats, bool]:
    """θ (L, 1 + p), the held-out losses and violations (2, L), and whether all converged.

    The arguments are those of `logistic_path`.
    """
    rows, scales = problem.rows, problem.fold_scales
    Z = np.ones((1 + rows.X.shape[1], len(rows.y)))
    Z[1:] = rows.X[:].T
    for shift in filter(np.any, (rows.shift, scales.centre[fit])):
        Z[1:] -= shift[:, None]
    Z[1:] *= scales.factors[fit, :, None]
    weights, held_out = rows.weights / scales.weight[fit], scales.held_out[[fit]]
    follow = partial(logistic_path, rows.signs, weights, rows.folds, held_out, tolerances)
    thetas, results = np.zeros((len(shares), len(Z))), np.empty((2, len(shares)))
    thetas[0, 0] = BINOMIAL.link(scales.total[fit] / scales.weight[fit])
    if len(Z) <= 1 + MAX_COLUMNS:
        converged = follow(Z, penalties, shares, thetas, results)
    else:
        wide = _by_working_sets if penalties[0].any() else _in_span_of_rows
        trained = weights * (rows.folds != held_out)
        converged = wide(follow, Z, rows.y, trained, penalties, shares, thetas, results)
    return thetas, results * [[scales.weight[fit]], [1]], converged


def _in_span_of_rows(
    follow: Follow,
    Z: Floats,
    y: Floats,
    weights: Floats,
    penalties: Floats,
    shares: Floats,
    thetas: Floats,
    results: Floats,
) -> bool:
    """Ridge slopes lie in that of the training rows, and any rotation has the same penalty."""
    training = Z[1:, weights > 0]
    sizes, vectors = np.linalg.eigh(training.T @ training)
    kept = sizes > NEGLIGIBLE_SIZE * sizes[-1]
    axes = training @ (vectors[:, kept] / np.sqrt(sizes[kept]))
    reduced = np.vstack([Z[0], axes.T @ Z[1:]]).copy()
    own = thetas[:, : len(reduced)].copy()
    converged = follow(reduced, penalties, shares, own, results)
    thetas[:, 0], thetas[:, 1:] = own[:, 0], own[:, 1:] @ axes.T
    gradients = (weights * (expit(own @ reduced) - y)) @ Z.T
    gradients[:, 1:] += penalties[1, :, None] * thetas[:, 1:]
    results[1] = np.abs(gradients).max(axis=1)
    return converged


def _by_working_sets(
    follow: Follow,
    Z: Floats,
    y: Floats,
    weights: Floats,
    penalties: Floats,
    shares: Floats,
    thetas: Floats,
    results: Floats,
) -> bool:
    """Fit the columns in play and those likely to enter, until no other violates KKT."""
    theta, converged = thetas[0].copy(), True
    gradient, earlier = np.abs(Z @ (weights * (expit(theta[0]) - y))), np.zeros(len(Z))
    for step, l1 in enumerate(penalties[0]):
        known = thetas[max(step - shares.shape[1], 0) : step]
        playing = np.union1d([0], np.flatnonzero(theta != 0))
        guess = shares[step, shares.shape[1] - len(known) :] @ known[:, playing]
        theta[playing] = np.where(guess * theta[playing] > 0, guess, theta[playing])
        # Gradients go on much as they did over the last step.
        likely, earlier = (
            np.maximum(2 * gradient - earlier, gradient) if step > 1 else gradient.copy(),
            gradient,
        )
        while True:
            likely[playing] = 0.0
            entering = np.flatnonzero(likely > l1)
            most = max(MIN_ENTERING, len(playing) // 4)
            playing = np.append(playing, entering[np.argsort(-likely[entering])[:most]])
            columns, own, found = Z[playing], theta[None, playing].copy(), np.empty((2, 1))
            met = follow(columns, penalties[:, [step]].copy(), shares[:1], own, found)
            theta[playing] = own[0]
            gradient = np.abs(Z @ (weights * (expit(own[0] @ columns) - y)))
            likely = gradient.copy()
            likely[playing] = 0.0
            if not (likely > l1).any():
                break
        thetas[step], results[:, step], converged = theta, found[:, 0], converged and met
    return converged
