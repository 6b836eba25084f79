"""Ridge, Lasso and elastic net paths for softmax regression, with cross-validation.

Minimises the weighted mean multinomial log loss + λ(α Σ|sⱼbⱼₖ| + (1 − α)/2 Σ(sⱼbⱼₖ)²), summed over
all K classes, so that no class is a baseline. The intercepts sum to zero.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from core.arrays import Bools, Floats, Ints
from core.families.binomial import BINOMIAL
from core.progress import Progress
from core.solvers.glm.fold_scales import Problem, prepare_problem
from core.solvers.glm.paths import MAX_VIOLATION
from core.solvers.linalg.matrix import Columns, Matrix
from core.solvers.linalg.transformed import standardised
from core.solvers.multinomial.loss import ClassRows, Point
from core.solvers.multinomial.proximal import (
    MAX_NEWTON_PARAMETERS,
    Penalty,
    ProximalGradient,
    ProximalNewton,
)
from core.solvers.multinomial.softmax import softmax
from core.solvers.solution import Path

# Newton steps pay while a Hessian has under this many cells for each score of a row, and is small.
CELLS_PER_SCORE, MAX_HESSIAN_CELLS = 4, 4_000_000
# The violation allowed, as a share of λ, and never more than `MAX_VIOLATION`.
RELATIVE_VIOLATION = 1e-3
# Small problems have cheap passes, so their coefficients get more digits.
SMALL_CELLS = 20_000
SMALL_VIOLATION = 1e-8
# Gradients are not exact enough to ask for less.
MIN_VIOLATION = 1e-11
# Columns at zero join the working set this many at a time, or half its size if that is more.
MIN_CANDIDATES = 30


def softmax_paths(
    X: Columns,
    y: Floats,
    folds: Ints | None,
    penalties: Mapping[str, Floats],
    l1_ratios: Mapping[str, float],
    weights: Floats,
    intercept: bool,
    progress: Progress,
    scales: Floats | None = None,
) -> dict[str, Path]:
    """Each penalty's path on all of X (n, p), as a `ValidatedPath` when `folds` (n,) is given.

    A class with no training rows has no finite fit. It gets no slopes, the probability of half a
    row, and `converged` is false. Where the Lasso ties, each column's median over classes is zero.
    """
    progress(0.0, "Reading the rows")
    problem, labels = (
        prepare_problem(BINOMIAL, X, y, folds, weights, intercept, scales),
        y.astype(np.int64),
    )
    K, sets, p = int(labels.max()) + 1, len(problem.fold_scales.weight), X.shape[1]
    shifted = {name: np.empty((sets, len(grid), K, 1 + p)) for name, grid in penalties.items()}
    gaps = {name: np.empty((sets, len(grid))) for name, grid in penalties.items()}
    converged = dict.fromkeys(penalties, True)
    done, total = 0, sum(values.size for values in gaps.values())
    for fit, held_out in enumerate(problem.fold_scales.held_out):
        training = np.flatnonzero((problem.rows.folds != held_out) & (weights > 0))
        present = np.bincount(labels[training], minlength=K) > 0
        present |= not problem.fold_scales.has_intercept[fit]
        rows = _standardise(problem, X, fit, training, (present.cumsum() - 1)[labels])
        for name, grid in penalties.items():
            fits = _follow(rows, int(present.sum()), grid, l1_ratios[name])
            for step, (theta, gap, met) in enumerate(fits):
                progress(done / total, "Following the paths")
                theta = _all_classes(theta, present, len(training))
                shifted[name][fit, step] = problem.shifted(np.full(K, fit), theta)
                gaps[name][fit, step], done = gap, done + 1
                converged[name] &= met and bool(present.all())

    paths: dict[str, Path] = {}
    for name, grid in penalties.items():
        slopes = shifted[name][..., 1:].swapaxes(2, 3)
        constants = (shifted[name][..., 0] - problem.shift @ slopes) * intercept
        constants -= constants.mean(axis=2, keepdims=True)
        paths[name] = Path(grid, slopes[0].copy(), constants[0], gaps[name][0], converged[name])
        if folds is not None:
            losses = _held_out_losses(problem, X, labels, shifted[name][1:])
            fold_weights = np.bincount(folds, problem.rows.weights)
            paths[name] = paths[name].validated(losses, fold_weights, slopes[1:], constants[1:])
    return paths


def _standardise(problem: Problem, X: Columns, fit: int, training: Ints, labels: Ints) -> ClassRows:
    """The training rows in their own units. Without an intercept, the constant is zero."""
    fold_scales, weights = problem.fold_scales, problem.rows.weights[training]
    factors = np.append(fold_scales.has_intercept[fit], fold_scales.factors[fit])
    own = (Matrix.of(X).take(training) - problem.shift).values
    Z = standardised(own, fold_scales.centre[fit], factors)
    return ClassRows(Z, labels[training], weights / weights.sum())


def _follow(
    rows: ClassRows, K: int, grid: Floats, l1_ratio: float
) -> Iterator[tuple[Floats, float, bool]]:
    """At each penalty: θ (K, 1 + p), its violation, and whether that is a minimum."""
    given, axes = rows, None
    if l1_ratio == 0 and isinstance(rows.Z, np.ndarray) and len(rows.Z) > len(rows.labels):
        # Ridge slopes lie in the span of the rows, and the penalty is the same in any rotation.
        axes, reduced = np.linalg.qr(rows.Z[1:])
        rows = replace(rows, Z=np.vstack([rows.Z[:1], reduced]))
    theta = np.zeros((K, len(rows.Z)))
    if (np.eye(1, len(rows.Z)) @ rows.Z[:, :1]).any():  # there is a constant
        theta[:, 0] = np.log(np.bincount(rows.labels, rows.weights))
    few = theta.size <= MAX_NEWTON_PARAMETERS
    few |= theta.size**2 <= min(CELLS_PER_SCORE * K * len(rows.labels), MAX_HESSIAN_CELLS)
    solver = ProximalNewton(rows) if few else ProximalGradient(rows)
    ceiling = (
        SMALL_VIOLATION if few and theta.size * len(rows.labels) <= SMALL_CELLS else MAX_VIOLATION
    )
    point, before = rows.at(theta), theta
    for step, value in enumerate(grid):
        tolerance = min(ceiling, max(RELATIVE_VIOLATION * value, MIN_VIOLATION))
        penalty = Penalty(value * l1_ratio, value * (1 - l1_ratio), tolerance)
        last = point.theta
        if step > 1 and grid[step - 2] > grid[step - 1] > value > 0:
            reach = np.log(grid[step - 1] / value) / np.log(grid[step - 2] / grid[step - 1])
            guess = last + min(reach, 1.0) * (last - before)
            guess[:, 1:] *= (guess * last > 0)[:, 1:] | (l1_ratio == 0)
            trial = rows.at(guess)
            point = trial if trial.loss + penalty.change(last, guess) < point.loss else point
        if few or penalty.l1 == 0:
            point = solver.minimise(point, penalty)
        else:
            point = _by_working_set(rows, point, penalty)
        before, theta, gap = last, point.theta.copy(), penalty.violation(point)
        met = gap <= tolerance
        if value == 0:  # a flat loss is no proof of a minimum when nothing holds the slopes back
            y = given.labels.astype(np.float64)
            met &= (
                softmax((np.eye(len(given.Z)) @ given.Z).T, y, K, intercept=False).stop
                != "diverged"
            )
        if l1_ratio == 1:
            theta[:, 1:] -= np.median(theta[:, 1:], axis=0)
        if axes is not None:
            theta = np.column_stack([theta[:, 0], theta[:, 1:] @ axes.T])
        yield theta, gap, met


def _by_working_set(rows: ClassRows, point: Point, penalty: Penalty) -> Point:
    """Fit the columns in play and those of steepest gradient, until no other violates KKT."""
    working = np.count_nonzero(point.theta, axis=0).astype(bool)
    working[0] = True
    while penalty.violation(point) > penalty.tolerance:
        score = np.where(working, 0.0, np.abs(point.gradient).max(axis=0))
        hardest = np.argsort(-score)[: max(MIN_CANDIDATES, working.sum() // 2)]
        working[hardest] = True
        some = replace(rows, Z=rows.Z[working])
        start = Point(point.theta[:, working], point.loss, point.gradient[:, working])
        few = start.theta.size <= MAX_NEWTON_PARAMETERS
        found = (ProximalNewton if few else ProximalGradient)(some).minimise(start, penalty)
        theta = np.zeros_like(point.theta)
        theta[:, working] = found.theta
        point = rows.at(theta)
        if working.all() or penalty.violation(found) > penalty.tolerance:
            break
    return point


def _all_classes(theta: Floats, present: Bools, n: int) -> Floats:
    if present.all():
        return theta
    full = np.zeros((len(present), theta.shape[1]))
    full[present], full[~present, 0] = theta, logsumexp(theta[:, 0]) + np.log(0.5 / n)
    return full


def _held_out_losses(problem: Problem, X: Columns, labels: Ints, shifted: Floats) -> Floats:
    """Weighted sums (folds, L) for each fold's models (folds, L, K, 1 + p) of X − shift."""
    losses = np.empty(shifted.shape[:2])
    for fold, models in enumerate(shifted):
        held = np.flatnonzero(problem.rows.folds == fold)
        Z = standardised(Matrix.of(X).take(held).values, problem.shift, np.ones(1 + X.shape[1]))
        rows = ClassRows(Z, labels[held], problem.rows.weights[held])
        losses[fold] = [rows.at(theta).loss for theta in models]
    return losses
