"""Ridge, Lasso and elastic net paths for any family, with cross-validation.

Minimises half the weighted mean deviance + λ(α Σ|sⱼbⱼ| + (1 − α)/2 Σ(sⱼbⱼ)²) by proximal
Newton steps. Every penalty and fold moves down its grid in step, so one pass serves them all.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.families.family import Family
from core.progress import Progress, part
from core.solvers.glm.fold_scales import Points, Problem, prepare_problem
from core.solvers.glm.small_paths import MAX_COLUMNS, SMALL_CELLS, small_path, suits
from core.solvers.glm.tall import FactoredModel, TallModel
from core.solvers.glm.wide import WideModel
from core.solvers.linalg.matrix import Columns
from core.solvers.solution import Path

# A fit ends when a Newton step promises less than this share of the objective. The promise is
# twice the true gap, which leaves a factor of ten under 1e-8 for a Hessian that is out of date.
RELATIVE_GAIN = 2e-9
# Small tables have flat directions and cheap passes, so their coefficients get more digits.
SMALL_RELATIVE_GAIN = 1e-13
# No fit counts as converged with a larger violation of the KKT conditions.
MAX_VIOLATION = 1e-5
# A cold start at a tiny penalty on separable rows takes about forty passes.
MAX_PASSES = 200
# The share of its promise that a step must deliver, and the rounding in that comparison.
SUFFICIENT_GAIN = 1e-4
OBJECTIVE_NOISE = 1e-13
NOISE_FLOOR = 1e-2  # times the curvature, which is the size of the terms that a deviance cancels
# Solutions that the next is extrapolated from, and how much that may magnify their errors.
HISTORY = 4
MAX_MAGNIFICATION = 20.0
# Below this many columns a Hessian is cheap even when the rows are fewer.
MIN_WIDE_COLUMNS = 100
# Up to this many, the Hessians of all fits are corrected and solved together.
MAX_STACKED_COLUMNS = 100
# Fits run in groups whose Hessians hold at most this many cells (32 MB).
GROUP_CELLS = 2**22

Model = TallModel | WideModel


@dataclass(frozen=True)
class _Fits:
    """Results of m fits at L penalties."""

    shifted: Floats  # (m, L, 1 + p) intercept and slopes of X − shift
    held_out_loss: Floats  # (m, L)
    gaps: Floats  # (m, L)
    converged: Bools  # (m,)


def glm_paths(
    family: Family,
    X: Columns,
    y: Floats,
    folds: Ints | None,
    penalties: Mapping[str, Floats],
    l1_ratios: Mapping[str, float],
    weights: Floats | None,
    intercept: bool,
    progress: Progress,
    scales: Floats | None = None,
) -> dict[str, Path]:
    """Each penalty's path on all of X (n, p), as a `ValidatedPath` when `folds` (n,) is given.

    Training rows of one class have no finite fit. They get no slopes, the probability of half a
    row of the other class, and `converged` is false.
    """
    progress(0.0, "Reading the rows")
    problem = prepare_problem(family, X, y, folds, weights, intercept, scales)
    (n, p), sets = X.shape, len(problem.fold_scales.weight)
    grids = np.full((len(penalties), max(map(len, penalties.values()))), np.nan)
    for grid, values in zip(grids, penalties.values(), strict=True):
        grid[: len(values)] = values
    ratios = np.array([l1_ratios[name] for name in penalties])
    m, length = len(grids) * sets, grids.shape[1]
    losses, gaps = np.zeros((2, m, length))
    fits = _Fits(np.zeros((m, length, p + 1)), losses, gaps, np.ones(m, dtype=bool))

    wide = p > max(n, MIN_WIDE_COLUMNS)
    size = max(1, GROUP_CELLS // (n * n + HISTORY * p if wide else (p + 1) ** 2))
    for first in range(0, m, size):
        group = slice(first, first + size)
        kinds, training_sets = np.divmod(np.arange(m)[group], sets)
        fold_scales = replace(problem, fold_scales=problem.fold_scales[training_sets])
        out = _Fits(*(values[group] for values in vars(fits).values()))
        report = part(progress, first / m, min(1, (first + size) / m))
        if suits(problem, ratios) and (p <= MAX_COLUMNS or np.nanmin(grids) > 0):
            _follow_small(fold_scales, grids, ratios, kinds, out, report)
            continue
        tall = TallModel if p <= MAX_STACKED_COLUMNS else FactoredModel
        model = WideModel(fold_scales) if wide else tall(fold_scales, kinds)
        _follow(fold_scales, model, grids, ratios, kinds, out, report)

    fold_weights = np.bincount(problem.rows.folds, problem.rows.weights)
    paths: dict[str, Path] = {}
    for kind, (name, values) in enumerate(penalties.items()):
        group, used = slice(kind * sets, (kind + 1) * sets), len(values)
        slopes = fits.shifted[group, :used, 1:]
        constants = (fits.shifted[group, :used, 0] - slopes @ problem.shift) * intercept
        gaps, converged = fits.gaps[group, :used][0], bool(fits.converged[group].all())
        paths[name] = Path(values, slopes[0].copy(), constants[0], gaps, converged)
        if folds is not None:
            losses = fits.held_out_loss[group, :used][1:]
            paths[name] = paths[name].validated(losses, fold_weights, slopes[1:], constants[1:])
    return paths


def _follow_small(
    problem: Problem, grids: Floats, ratios: Floats, kinds: Ints, out: _Fits, progress: Progress
) -> None:
    tolerances = np.array([_tolerance(problem), MAX_VIOLATION])
    for kind in np.unique(kinds):
        grid = grids[kind][~np.isnan(grids[kind])]
        penalties, shares = np.outer([ratios[kind], 1 - ratios[kind]], grid), _shares(grid)
        for fit in np.flatnonzero(kinds == kind).tolist():
            thetas, results, out.converged[fit] = small_path(
                problem, fit, penalties, shares, tolerances
            )
            out.shifted[fit, : len(grid)] = problem.shifted(np.full(len(grid), fit), thetas)
            out.held_out_loss[fit, : len(grid)], out.gaps[fit, : len(grid)] = results
            progress((fit + 1) / len(kinds), "Following the paths")


def _tolerance(problem: Problem) -> float:
    return SMALL_RELATIVE_GAIN if problem.rows.X.size <= SMALL_CELLS else RELATIVE_GAIN


def _shares(grid: Floats) -> Floats:
    """For each penalty, the `_extrapolation` from those before it."""
    shares = np.zeros((len(grid), HISTORY))
    for step in range(1, len(grid)):
        known = _extrapolation(grid[max(step - HISTORY, 0) : step + 1])
        shares[step, -len(known) :] = known
    return shares


def _follow(
    problem: Problem,
    model: Model,
    grids: Floats,
    ratios: Floats,
    kinds: Ints,
    out: _Fits,
    progress: Progress,
) -> None:
    """Take every fit down its kind of penalty's row of `grids`, which is padded with NaN."""
    fold_scales = problem.fold_scales
    every = np.arange(len(kinds))
    link = problem.rows.family.link
    hopeless = fold_scales.has_intercept & np.isinf(link(fold_scales.total / fold_scales.weight))
    theta = np.zeros((len(every), 1 + fold_scales.scale.shape[1]))
    means = (fold_scales.total + hopeless / 2) / (fold_scales.weight + hopeless)
    rows, start = problem.rows, link(means)
    if rows.offset is not None and not hopeless.any():
        start = np.full(len(every), rows.family.level(rows.y, rows.weights, rows.offset))
    theta[:, 0] = np.where(fold_scales.has_intercept, start, 0.0)
    points = problem.evaluate(every, theta)
    out.converged[hopeless] = False
    history: list[Floats] = []
    for step in range(grids.shape[1]):
        penalty = grids[kinds, step]
        l1, l2 = penalty * ratios[kinds], penalty * (1 - ratios[kinds])
        which = np.flatnonzero(~np.isnan(penalty) & ~hopeless)
        guess = None
        if len(history) > 1:
            known = grids[:, step - len(history) : step + 1]
            shares = np.array([_extrapolation(grid) for grid in known])[kinds[which]]
            guess = np.einsum("lk,kalj->alj", shares, np.array(history)[:, :, which])
        report = part(progress, step / grids.shape[1], (step + 1) / grids.shape[1])
        polished = np.array([points.theta, points.gradient])
        failed = _converge(problem, model, points, which, l1, l2, guess, polished, report)
        out.converged[failed] = False
        out.shifted[:, step] = problem.shifted(every, points.theta)
        out.held_out_loss[:, step] = points.held_out_loss
        out.gaps[:, step] = _violation(points, l1, l2)
        history = [*history[1 - HISTORY :], polished]


def _converge(
    problem: Problem,
    model: Model,
    points: Points,
    which: Ints,
    l1s: Floats,
    l2s: Floats,
    guess: Floats | None,
    polished: Floats,
    progress: Progress,
) -> Ints:
    """Move `points` to the minimum in the fits `which`, and return those that did not get there.

    `guess` (2, fits, 1 + p) holds extrapolated parameters and gradients. A Newton step from that
    pair costs no pass, and lets coefficients enter and leave where the path bends. `polished`
    (2, m, 1 + p) receives that pair one untested step past the answer, to extrapolate from.
    """
    tolerance = _tolerance(problem)
    lengths, promised = np.ones(len(l1s)), np.full(len(l1s), np.inf)
    slow = np.zeros(len(l1s), dtype=bool)
    for attempt in range(MAX_PASSES):
        if not len(which):
            break
        progress(attempt / MAX_PASSES, "Following the paths")
        here, l1, l2 = points[which], l1s[which], l2s[which]
        objective = here.loss + _penalty_change(0 * here.theta, here.theta, l1, l2)
        if problem.rows.family.dispersion is None:  # a loss near zero still has its rounding
            objective += NOISE_FLOOR * here.curvature
        model.refresh(which, here, slow[which])
        if guess is not None and attempt == 0:
            target = model.minimise(which, guess[0], guess[1], l1, l2)
            gain = np.zeros(len(which))
        else:
            target = model.minimise(which, here.theta, here.gradient, l1, l2)
            gain = -((target - here.theta) * here.gradient).sum(axis=1)
            gain -= _penalty_change(here.theta, target, l1, l2)
            slow[which], promised[which] = gain > model.slow_gain * promised[which], gain
            going = ~(np.abs(gain) <= tolerance * objective)
            going |= _violation(here, l1, l2) > MAX_VIOLATION
            polished[:, which] = target, _balancing_gradient(target, here.gradient, l1, l2)
            if not going.any():
                return which[:0]
            which, here, l1, l2 = which[going], here[going], l1[going], l2[going]
            target, gain, objective = target[going], gain[going], objective[going]
            target += (1 - lengths[which, None]) * (here.theta - target)

        trial = problem.evaluate(which, target)
        rise = trial.loss - here.loss + _penalty_change(here.theta, target, l1, l2)
        better = rise <= OBJECTIVE_NOISE * objective - SUFFICIENT_GAIN * lengths[which] * gain
        moved, change = (target - here.theta)[better], (trial.gradient - here.gradient)[better]
        model.learn(which[better], moved, change)
        points[which[better]] = trial[better]
        if guess is None or attempt > 0:
            # A refused step is retried with a new Hessian, and halved. Once is enough for that.
            slow[which[~better]] = lengths[which[~better]] == 1
            lengths[which] = np.where(better, 1.0, lengths[which] / 2)
    return which


def _penalty_change(old: Floats, new: Floats, l1: Floats, l2: Floats) -> Floats:
    """Summed term by term, so that a tiny change keeps its digits."""
    old, new = old[:, 1:], new[:, 1:]
    lasso, ridge = np.abs(new) - np.abs(old), (new - old) * (new + old)
    change: Floats = l1 * lasso.sum(axis=1) + 0.5 * l2 * ridge.sum(axis=1)
    return change


def _balancing_gradient(theta: Floats, nearby: Floats, l1: Floats, l2: Floats) -> Floats:
    """The gradient of the loss if `theta` is optimal. Slopes at zero keep the `nearby` one."""
    gradient = np.where(theta == 0, nearby, -l1[:, None] * np.sign(theta) - l2[:, None] * theta)
    gradient[:, 0] = 0.0
    return gradient


def _violation(points: Points, l1: Floats, l2: Floats) -> Floats:
    """The largest entry of each fit's least subgradient."""
    slopes, l1 = points.theta[:, 1:], l1[:, None]
    smooth = points.gradient[:, 1:] + l2[:, None] * slopes
    excess = np.abs(smooth + l1 * np.sign(slopes)) - l1 * (slopes == 0)
    worst: Floats = np.maximum(excess.max(axis=1, initial=0), np.abs(points.gradient[:, 0]))
    return worst


def _extrapolation(penalties: Floats) -> Floats:
    """Shares of the solutions at `penalties[:-1]` that predict the last, polynomially in log λ."""
    shares = np.zeros(len(penalties) - 1)
    shares[-1] = 1.0
    if not (penalties[-1] > 0 and (penalties[:-1] > penalties[1:]).all()):
        return shares
    nodes = np.log(penalties[:-1] / penalties[-1]).tolist()
    for count in range(len(nodes), 1, -1):
        used = nodes[-count:]
        lagrange = [math.prod(b / (b - a) for b in used if b != a) for a in used]
        if sum(map(abs, lagrange)) <= MAX_MAGNIFICATION:
            shares[-count:] = lagrange
            break
    return shares
