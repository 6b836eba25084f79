"""The logistic path of one fit to a small table, compiled whole.

The steps are those of `paths.py`. There Python takes them, which on a small table costs ten times
as much as the arithmetic.
"""

import numpy as np

from core.arrays import Floats, Ints
from core.solvers.glm.binomial_kernel import binomial_residuals
from core.solvers.kernels import inner_kernel, kernel
from core.solvers.linalg.cholesky_updates import append, backward, forward
from core.solvers.squared_error.coordinate_descent import JITTER, follow_path

MAX_PASSES = 400
SLOW_GAIN = 1e-3  # a step that leaves more of the promised gain calls for a new Hessian
SUFFICIENT_GAIN, OBJECTIVE_NOISE = 1e-4, 1e-13


def logistic_path(
    signs: Floats,
    weights: Floats,
    folds: Ints,
    held_out: Ints,
    tolerances: Floats,
    Z: Floats,
    penalties: Floats,
    shares: Floats,
    thetas: Floats,
    results: Floats,
) -> bool:
    """Fill in `thetas` (L, 1 + p), whose first row is the start, and `results` (2, L).

    Z (1 + p, n) is the constant and the standardised columns, and the training weights sum to 1.
    `penalties` (2, L) are l1 and l2, `shares` (L, k) predict a solution from the k before it, and
    `tolerances` are of the gain and the violation. The results are held-out losses and violations.
    """
    (width, n), p = Z.shape, len(Z) - 1
    given = signs, weights, folds, held_out, tolerances, Z, penalties, shares, thetas, results
    room = np.zeros((3, n)), np.zeros((9, width + 4)), np.empty((2, p, p)), np.empty((9, p))
    return _follow(*given, *room, np.empty(p, np.int64))


@kernel
def _follow(
    signs: Floats,
    weights: Floats,
    folds: Ints,
    held_out: Ints,
    tolerances: Floats,
    Z: Floats,
    penalties: Floats,
    shares: Floats,
    thetas: Floats,
    results: Floats,
    rows: Floats,
    vectors: Floats,
    matrices: Floats,
    lines: Floats,
    members: Ints,
) -> bool:
    (width, n), p = Z.shape, len(Z) - 1
    eta, spare, curvatures = rows[:1], rows[1], rows[2]
    theta, target, trial = vectors[0][:width], vectors[1][:width], vectors[2][:width]
    gradient, edge, zero, gap = vectors[3][:width], vectors[4][:width], vectors[5], vectors[6]
    sums, state, gram, factor = vectors[7:8], vectors[8], matrices[0], matrices[1]
    work, xty, slopes = lines[:7], lines[7], lines[8:]
    converged, stale, loss, held_out_loss = True, True, np.inf, np.inf
    for j in range(width):
        theta[j] = thetas[0, j]
    for step in range(len(thetas)):
        l1, l2 = penalties[0, step], penalties[1, step]
        for j in range(width):
            guess = 0.0
            for back in range(min(step, shares.shape[1])):
                guess += shares[step, -1 - back] * thetas[step - 1 - back, j]
            trial[j] = guess if guess * theta[j] > 0 else theta[j]
        gain, promised, length, worst = 0.0, np.inf, 1.0, np.inf
        for attempt in range(MAX_PASSES + 1):
            for i in range(n):
                eta[0, i] = trial[0]
            for j in range(1, width):
                slope = trial[j]
                if slope != 0:
                    for i in range(n):
                        eta[0, i] += slope * Z[j, i]
            for k in range(4):
                sums[0, k] = 0.0
            binomial_residuals(eta, zero, held_out, signs, weights, folds, sums, spare)
            objective = loss + _penalty(theta, l1, l2)
            rise = sums[0, 0] + _penalty(trial, l1, l2) - objective
            if rise <= OBJECTIVE_NOISE * objective - SUFFICIENT_GAIN * length * gain:
                loss, held_out_loss, length = sums[0, 0], sums[0, 1], 1.0
                for j in range(width):
                    theta[j], gradient[j] = trial[j], _dot(Z[j], eta[0])
                for i in range(n):
                    curvatures[i] = spare[i] / (1 + spare[i]) ** 2
            elif attempt:
                stale, length = length == 1, length / 2
            if stale:
                _hessian(Z, curvatures, weights, folds, held_out[0], spare, edge, gram)

            # The unpenalised intercept is solved for and substituted.
            for j in range(p):
                xty[j] = _dot(gram[j], theta[1:]) - gradient[1 + j] + edge[1 + j] * gradient[0]
            if l1 > 0:
                for j in range(p):
                    target[1 + j] = theta[1 + j]
                l1s, l2s = penalties[0][step : step + 1], penalties[1][step : step + 1]
                state[1] = 0
                follow_path(
                    gram, xty, l1s, l2s, target[1:], factor, members, work, state, slopes, gap
                )
            else:
                for j in range(p):
                    members[j], target[1 + j] = (
                        j,
                        xty[j] - _dot(gram[j], theta[1:]) - l2 * theta[1 + j],
                    )
                    append(factor, members, j, gram, l2 + JITTER * edge[0], work[1])
                forward(factor, p, target[1:])
                backward(factor, p, target[1:])
                for j in range(1, width):
                    target[j] += theta[j]
            target[0], gain, worst = theta[0] - gradient[0] / edge[0], 0.0, abs(gradient[0])
            for j in range(1, width):
                move, smooth = target[j] - theta[j], gradient[j] + l2 * theta[j]
                target[0] -= edge[j] * move
                gain -= move * (smooth + l2 * move / 2) + l1 * (abs(target[j]) - abs(theta[j]))
                worst = max(worst, abs(smooth + l1 * np.sign(theta[j])) - l1 * (theta[j] == 0))
            gain -= (target[0] - theta[0]) * gradient[0]
            settled = abs(gain) <= tolerances[0] * (loss + _penalty(theta, l1, l2))
            if settled and worst <= tolerances[1]:
                stale = False
                break
            converged &= attempt < MAX_PASSES
            stale, promised = gain > SLOW_GAIN * promised, gain
            for j in range(width):
                trial[j] = target[j] + (1 - length) * (theta[j] - target[j])
        for j in range(width):
            thetas[step, j] = theta[j]
        results[0, step], results[1, step] = held_out_loss, worst
    return converged


@inner_kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@inner_kernel
def _penalty(theta: Floats, l1: float, l2: float) -> float:
    total = 0.0
    for j in range(1, len(theta)):
        total += l1 * abs(theta[j]) + l2 * theta[j] ** 2 / 2
    return total


@inner_kernel
def _hessian(
    Z: Floats,
    curvatures: Floats,
    weights: Floats,
    folds: Ints,
    held_out: int,
    spare: Floats,
    edge: Floats,
    gram: Floats,
) -> None:
    """edge ← the intercept's curvature and then the columns' means under it; gram ← the rest."""
    for j in range(len(Z)):
        for i in range(len(spare)):
            spare[i] = Z[j, i] * curvatures[i] * weights[i] * (folds[i] != held_out)
        total = _dot(spare, Z[0])
        edge[j] = total / edge[0] if j else max(total, 1e-300)
        for k in range(1, j + 1):
            gram[j - 1, k - 1] = gram[k - 1, j - 1] = _dot(spare, Z[k]) - total * edge[k]
        if j:
            gram[j - 1, j - 1] = max(gram[j - 1, j - 1], JITTER * edge[0])
