"""Lasso and elastic net paths for far more columns than rows, with no p x p matrix.

Minimises ½|t - Zb|² + l1 |b|₁ + ½ l2 |b|². A few penalties at a time are solved on the columns
likely to matter, then one matrix product checks all the others.
"""

import numpy as np
import scipy  # which loads each of its packages on first use
from scipy.linalg import cho_factor, cho_solve

from core.arrays import Floats, Ints
from core.progress import Progress
from core.solvers.squared_error.coordinate_descent import (
    JITTER,
    MAX_ROUNDS,
    MAX_VIOLATION,
    RELATIVE_GAP,
    descend,
)
from core.solvers.squared_error.standardised import Slopes, WideProblem

# Penalties that share one working set and one check. Further ahead the set is hard to foresee.
BATCH = 10
MIN_BATCH_RATIO = 0.5
# Columns at zero that join the working set: this many, or as many as there are rows.
MIN_CANDIDATES = 100
# With more columns in play than this and than three times the rows, the n x n dual is cheaper.
MIN_DUAL_SUPPORT = 500


def descend_wide(problem: WideProblem, l1: Floats, l2: Floats, progress: Progress) -> Slopes:
    """Follow decreasing penalties l1 > 0 and l2 ≥ 0, both (L,), from all slopes at zero."""
    n, p = len(problem.target), len(problem.xty)
    values, gaps, converged = np.zeros((len(l1), p)), np.zeros(len(l1)), True
    b, gradient = np.zeros(p), problem.xty
    missed = np.zeros(p, dtype=bool)
    room = max(MIN_CANDIDATES, n)
    done = 0
    while done < len(l1):
        progress(done / len(l1), "Following the path")
        support = b != 0
        if l2[done] > 0 and (support | missed).sum() > max(MIN_DUAL_SUPPORT, 3 * n):
            found = _dual_newton(problem, b, l1[done], l2[done])
            b = values[done] = found.values[0]
            gaps[done], converged = found.gaps[0], converged and found.converged
            gradient = problem.correlate(problem.target - problem.fitted(found.values))[0]
            missed[:] = False
            done += 1
            continue
        ahead = l1[done : done + BATCH]
        batch = slice(done, done + int((ahead >= MIN_BATCH_RATIO * ahead[0]).sum()))
        chosen = support | missed
        chosen[_largest(np.where(chosen, 0, np.abs(gradient)), room)] = True
        working = np.flatnonzero(chosen)
        columns = problem.columns(working)
        found = descend(columns @ columns.T, problem.xty[working], l1[batch], l2[batch], b[working])
        gradients = problem.correlate(problem.target - found.values @ columns)
        excess = np.abs(gradients) - l1[batch, None]
        excess[:, working] = 0
        outside = excess.max(axis=1)
        failed = outside > np.maximum(found.gaps, 0.5 * RELATIVE_GAP * l1[batch])
        good = int(failed.argmax()) if failed.any() else len(failed)
        values[done : done + good, working] = found.values[:good]
        gaps[done : done + good] = np.maximum(found.gaps, outside)[:good]
        converged = converged and (found.converged or not good)
        # Without progress the set only grows, so the loop must end.
        missed = np.zeros(p, dtype=bool) if good else chosen
        if failed.any():
            worst = excess[good:].max(axis=0)
            culprits = _largest(worst, room)
            missed[culprits[worst[culprits] > 0]] = True
        latest = min(good, len(failed) - 1)
        b = np.zeros(p)
        b[working] = found.values[latest]
        gradient = gradients[latest]
        done += good
    return Slopes(values, gaps, converged)


def _largest(scores: Floats, count: int) -> Ints:
    return np.argpartition(scores, -min(count, len(scores)))[-count:]


def _dual_newton(problem: WideProblem, start: Floats, l1: float, l2: float) -> Slopes:
    """One fit with l2 > 0 through its residual r, for which b = soft(Zᵀr, l1) / l2.

    r minimises ½|r - t|² + ½ l2 |b|², whose Hessian I + Z_A Z_Aᵀ / l2 is only n x n.
    """
    target = problem.target

    def slopes(score: Floats) -> Floats:
        shrunk: Floats = (score - np.clip(score, -l1, l1)) / l2
        return shrunk

    def slope(
        length: float, bend: float, fall: float, score: Floats, turn: Floats, b: Floats
    ) -> float:
        """The dual's derivative along a step, which unlike its value keeps its digits."""
        return float(length * bend - fall + turn @ (slopes(score + length * turn) - b))

    residual = target - problem.fitted(start[None])[0]
    score = problem.correlate(residual[None])[0]
    for _ in range(MAX_ROUNDS):
        b = slopes(score)
        actual = target - problem.fitted(b[None])[0]
        error = actual - residual
        objective = 0.5 * (actual @ actual + l2 * b @ b) + l1 * np.abs(b).sum()
        gradient = problem.correlate(actual[None])[0] - l2 * b
        gap = np.where(b == 0, np.abs(gradient) - l1, np.abs(gradient - l1 * np.sign(b))).max()
        # ½|error|² is the duality gap.
        met = bool(0.5 * error @ error <= RELATIVE_GAP * objective)
        if met and gap <= MAX_VIOLATION:
            break
        hessian = problem.kernel(np.flatnonzero(b))
        hessian[np.diag_indices_from(hessian)] += l2 + JITTER * hessian.trace()
        step = l2 * cho_solve(cho_factor(hessian), error)
        turn = problem.correlate(step[None])[0]
        along = (step @ step, step @ error, score, turn, b)
        length = 1.0
        if slope(0.0, *along) < 0 < slope(1.0, *along):
            length = scipy.optimize.brentq(slope, 0.0, 1.0, args=along, disp=False)
        residual, score = residual + length * step, score + length * turn
    return Slopes(b[None], np.array([max(gap, 0.0)]), met)
