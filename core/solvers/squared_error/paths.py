"""Penalised least squares along grids of λ, with held-out error.

Minimises Σw(y - b₀ - Xb)² / 2Σw + λ(α Σ|sⱼbⱼ| + (1 - α)/2 Σ(sⱼbⱼ)²), where sⱼ is the weighted
population SD of column j in the training rows.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from core.arrays import Floats, Ints
from core.progress import Progress, part
from core.solvers.linalg.matrix import Matrix
from core.solvers.linalg.row_blocks import slabs
from core.solvers.solution import Path
from core.solvers.squared_error.coordinate_descent import descend
from core.solvers.squared_error.moments import Centre, FoldMoments, Moments, Sample
from core.solvers.squared_error.ridge_path import tall_ridge, wide_ridge
from core.solvers.squared_error.standardised import Scaling, Slopes, TallProblem, WideProblem
from core.solvers.squared_error.wide_paths import descend_wide

# Up to this many columns a Gram matrix is cheap even when the rows are fewer.
MAX_NARROW_COLUMNS = 300
# After a longer jump in the penalty too many columns enter at once, so steps are put between.
MIN_PENALTY_RATIO = 0.6
# A standardised l1 penalty this small is lost in the rounding of the gradient.
NEGLIGIBLE_L1 = 1e-14
# An error this small beside the terms that cancel in it keeps under ten digits: use the rows.
MIN_ERROR_SHARE = 1e-6
# The share of the progress bar given to the pass over the rows.
READING_SHARE = 0.3

Problem = TallProblem | WideProblem


def squared_paths(
    sample: Sample,
    folds: list[Ints],
    penalties: Mapping[str, Floats],
    l1_ratios: Mapping[str, float],
    intercept: bool,
    progress: Progress,
) -> dict[str, Path]:
    """Fit each penalty on all rows, and without each fold (a list of rows) if there are several."""
    known = None
    if sample.X.shape[1] <= max(len(sample.X), MAX_NARROW_COLUMNS):
        known = FoldMoments(sample, folds, part(progress, 0, READING_SHARE))
        progress = part(progress, READING_SHARE, 1)
    K = len(folds) if len(folds) > 1 else 0
    spans, L = {}, 0  # the kinds of penalty lie end to end, to be unscaled and scored together
    for name, grid in penalties.items():
        spans[name], L = slice(L, L + len(grid)), L + len(grid)
    slopes, levels = np.empty((K + 1, L, sample.X.shape[1])), np.empty((K + 1, L))
    errors, gaps = np.empty((K, L)), np.empty(L)
    converged = dict.fromkeys(penalties, True)
    for k, problem in enumerate(_problems(sample, folds, known, intercept)):
        for name, span in spans.items():
            start, stop = ((k + end / L) / (K + 1) for end in (span.start, span.stop))
            progress(start, "Following the path")
            found = _solve(problem, penalties[name], l1_ratios[name], part(progress, start, stop))
            slopes[k, span], gaps[span] = found.values, found.gaps
            converged[name] &= found.converged
        centre = _unscale(problem.scaling, slopes[k], levels[k])
        if k < K:
            held_out = known.kept[k] if known and known.kept else None
            errors[k] = _squared_error(slopes[k], centre, sample, folds[k], held_out)
    paths = {
        name: Path(penalties[name], slopes[K, at].copy(), levels[K, at], gaps[at], converged[name])
        for name, at in spans.items()
    }
    if not K:
        return paths
    weights = np.array([sample.weights[rows].sum() for rows in folds])
    return {
        name: paths[name].validated(errors[:, span], weights, slopes[:K, span], levels[:K, span])
        for name, span in spans.items()
    }


def _problems(
    sample: Sample, folds: list[Ints], known: FoldMoments | None, intercept: bool
) -> Iterator[Problem]:
    """Each fold's training set, then all the rows."""
    if known is None:
        for k in range(len(folds) if len(folds) > 1 else 0):
            yield WideProblem(sample, np.concatenate(folds[:k] + folds[k + 1 :]), intercept)
        yield WideProblem(sample, np.concatenate(folds), intercept)
    else:
        training = known.training()  # `enumerate` would keep each matrix while the next is made
        for k in range(len(folds) if len(folds) > 1 else 0):
            yield TallProblem(sample, folds[:k] + folds[k + 1 :], next(training), intercept)
        yield TallProblem(sample, folds, known.total(), intercept)


def _solve(problem: Problem, grid: Floats, l1_ratio: float, progress: Progress) -> Slopes:
    l1, l2 = grid * (l1_ratio / problem.scaling.unit), grid * (1 - l1_ratio)
    sparse = np.count_nonzero(l1 > NEGLIGIBLE_L1)
    if sparse == len(grid):
        return _sparse_path(problem, l1, l2, progress)
    if isinstance(problem, TallProblem):
        tail = tall_ridge(problem, l2[sparse:])
    else:
        tail = wide_ridge(problem, l2[sparse:])
    if not sparse:
        return tail
    head = _sparse_path(problem, l1[:sparse], l2[:sparse], progress)
    values, gaps = np.vstack([head.values, tail.values]), np.append(head.gaps, tail.gaps)
    return Slopes(values, gaps, head.converged and tail.converged)


def _sparse_path(problem: Problem, l1: Floats, l2: Floats, progress: Progress) -> Slopes:
    """Solve at l1 > 0, coming down in short steps from the penalty that zeroes every slope."""
    above = np.minimum(np.concatenate(((np.inf,), l1[:-1])), np.abs(problem.xty).max())
    wanted: Ints | slice = slice(None)
    if np.count_nonzero(l1 < MIN_PENALTY_RATIO * above):
        jumps = np.log(l1 / np.maximum(above, l1)) / np.log(MIN_PENALTY_RATIO)
        counts = np.maximum(np.ceil(jumps), 1).astype(np.int64)
        wanted = ends = np.cumsum(counts) - 1
        raised = MIN_PENALTY_RATIO ** (np.arange(counts.sum()) - np.repeat(ends, counts))
        l1, l2 = np.repeat(l1, counts) * raised, np.repeat(l2, counts) * raised
    if isinstance(problem, TallProblem):
        found = descend(problem.gram, problem.xty, l1, l2, np.zeros(len(problem.xty)))
    else:
        found = descend_wide(problem, l1, l2, progress)
    return Slopes(found.values[wanted], found.gaps[wanted], found.converged)


def _unscale(scaling: Scaling, slopes: Floats, levels: Floats) -> Centre:
    """Put slopes (L, p) in original units and fill in levels (L,). Returns a point on every fit."""
    point = scaling.centre.point
    slopes *= scaling.factors[:-1] * scaling.unit
    levels[:] = point[-1] - slopes @ point[:-1]
    if scaling.stand_in is None:
        return scaling.centre
    slopes[:, scaling.stand_in] = levels / point[scaling.stand_in]
    levels[:] = 0
    return Centre(np.zeros_like(point), np.zeros_like(point))


def _squared_error(
    slopes: Floats, centre: Centre, sample: Sample, rows: Ints, known: Moments | None
) -> Floats:
    """Σ w (y - prediction)² over the rows for each fit, from their moments where that is safe."""
    if known is not None and len(rows) > slopes.shape[1]:
        contrasts = np.concatenate([slopes, np.full((len(slopes), 1), -1.0)], axis=1)
        errors: Floats = np.vecdot(contrasts @ known.products, contrasts)
        errors += known.weight * (contrasts @ known.mean.minus(centre)) ** 2
        unsure = errors < MIN_ERROR_SHARE * (contrasts**2 @ known.products.diagonal())
        if np.count_nonzero(unsure):
            errors[unsure] = _squared_error(slopes[unsure], centre, sample, rows, None)
        return errors
    errors = np.zeros(len(slopes))
    levels = centre.offset[-1] - slopes @ centre.offset[:-1]
    if isinstance(sample.X, Matrix):  # its codes stay codes
        for own in (rows[span] for span in slabs(len(rows), len(slopes))):
            predicted = sample.X.take(own).matvec(slopes.T, centre.shift[:-1]) + levels
            errors += (
                sample.weights[own] @ (predicted - (sample.y[own, None] - centre.shift[-1])) ** 2
            )
        return errors
    for block in sample.blocks(rows, centre.shift):
        residuals = slopes @ block[:, :-2].T
        residuals += levels[:, None] * block[:, -1] - block[:, -2]
        errors += np.vecdot(residuals, residuals)
    return errors
