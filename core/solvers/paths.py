"""Ridge, Lasso and elastic net paths, alone or cross-validated on shared folds.

Each minimises loss + λ(α Σ|sⱼbⱼ| + (1 - α)/2 Σ(sⱼbⱼ)²). The loss is half the weighted mean deviance
(squared error, or twice the log loss), and sⱼ the weighted population SD of column j in the
training rows. The intercept is never penalised; without one, a constant column takes its place.
With K classes the penalty is summed over all of them, and coefficients gain a last axis K.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from core.arrays import Bools, Floats, Ints
from core.errors import InputError
from core.families.binomial import BINOMIAL
from core.families.cumulative import Cumulative
from core.families.family import Family
from core.families.gaussian import GAUSSIAN
from core.progress import Progress, silent
from core.solvers.glm.paths import glm_paths
from core.solvers.linalg.matrix import Matrix, middle
from core.solvers.multinomial.paths import softmax_paths
from core.solvers.ordinal import ordinal_paths
from core.solvers.solution import Path, ValidatedPath
from core.solvers.squared_error.moments import NOT_FINITE, Sample
from core.solvers.squared_error.paths import squared_paths
from core.solvers.threads import own_threads

# Sums of squares of anything larger can overflow.
MAX_MAGNITUDE = 1e150
# None is softmax regression, which has a linear predictor for each class.
TASKS: dict[str, Family | None] = {"regression": GAUSSIAN, "binary": BINOMIAL, "multiclass": None}


@own_threads()
def compare_paths(
    X: ArrayLike | Matrix,
    y: ArrayLike,
    folds: ArrayLike,
    penalties: Mapping[str, ArrayLike],
    task: str | Family = "regression",
    l1_ratio: float = 0.5,
    *,
    weights: ArrayLike | None = None,
    intercept: bool = True,
    progress: Progress = silent,
) -> dict[str, ValidatedPath]:
    """Fit each penalty on all rows, and score it on each fold after fitting it on the others.

    X is (n, p). y, weights and folds are (n,), with folds numbered from 0. `penalties` maps any of
    "ridge", "lasso" and "elastic_net" to decreasing values of λ; `l1_ratio` is the elastic net's
    α. `task` is "regression", "binary" with y in {0, 1}, or "multiclass" with y in 0..K − 1, or
    any `Family`.

    >>> paths = linlens.compare_paths(X, y, folds, {"lasso": [1.0, 0.1, 0.01]})
    >>> paths["lasso"].cv_loss
    """
    sample = _sample(X, y, weights, task)
    numbers = _fold_numbers(folds, sample)
    paths = _paths(sample, numbers, penalties, task, l1_ratio, intercept, progress)
    return cast("dict[str, ValidatedPath]", paths)


@own_threads()
def fit_paths(
    X: ArrayLike | Matrix,
    y: ArrayLike,
    penalties: Mapping[str, ArrayLike],
    task: str | Family = "regression",
    l1_ratio: float = 0.5,
    *,
    weights: ArrayLike | None = None,
    intercept: bool = True,
    scales: Floats | None = None,
    progress: Progress = silent,
) -> dict[str, Path]:
    """Fit each penalty on all rows, as `compare_paths` does. `scales` (p,) replaces the SDs sⱼ."""
    sample = replace(_sample(X, y, weights, task), scales=scales)
    return _paths(sample, None, penalties, task, l1_ratio, intercept, progress)


def largest_penalty(
    X: ArrayLike | Matrix,
    y: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    intercept: bool = True,
    task: str | Family = "regression",
) -> float:
    """The smallest Lasso λ that zeroes every slope. For the elastic net, divide it by α."""
    sample = _sample(X, y, weights, task)
    if (family := _family(task)) is None:
        classes = int(sample.y.max()) + 1
        residuals = [(sample.y == k) - 1 / classes for k in range(classes)]
    else:
        offset = Matrix.of(sample.X).offset
        level = family.level(sample.y, sample.weights, offset) if intercept else 0.0
        eta = np.zeros(len(sample.y)) + level + (0.0 if offset is None else offset)
        residuals = [family.gradient_hessian(sample.y, eta)[0]]
    return max(_largest_gradient(replace(sample, y=each), intercept) for each in residuals)


def _largest_gradient(sample: Sample, intercept: bool) -> float:
    """The steepest slope of the loss at zero, where `sample.y` is each row's derivative in η."""
    X, shares = Matrix.of(sample.X), sample.weights / sample.weights.sum()
    with np.errstate(invalid="ignore", over="ignore"):
        shift = middle(X, shares)
        means, squares = X.column_sums(shares, shift)[:2, 0]
        spreads, means = np.sqrt(np.maximum(squares - means**2, 0)), means + shift
    if not np.isfinite(spreads).all():
        raise InputError(NOT_FINITE)
    varies = spreads > 0
    centred = intercept or means[~varies].any()  # a constant column plays the intercept
    derivatives = sample.y - centred * sample.y[0]  # exact zeros for a constant target
    gradient = X.rmatvec(shares * (derivatives - centred * (shares @ derivatives)), means * centred)
    return float(np.abs(gradient[varies] / spreads[varies]).max(initial=0))


def _family(task: str | Family) -> Family | None:
    if isinstance(task, str) and task not in TASKS:
        raise InputError(f'task must be "regression", "binary" or "multiclass", not "{task}".')
    return TASKS[task] if isinstance(task, str) else task


def _paths(
    sample: Sample,
    folds: Ints | None,
    penalties: Mapping[str, ArrayLike],
    task: str | Family,
    l1_ratio: float,
    intercept: bool,
    progress: Progress,
) -> dict[str, Path]:
    if not 0 <= l1_ratio <= 1:
        raise InputError(f"l1_ratio must be between 0 and 1, not {l1_ratio}.")
    kinds = {"ridge": 0.0, "lasso": 1.0, "elastic_net": float(l1_ratio)}
    if not isinstance(penalties, Mapping) or not penalties or set(penalties) - set(kinds):
        raise InputError('penalties must map "ridge", "lasso" or "elastic_net" to values of λ.')
    grids = {name: _grid(name, values) for name, values in penalties.items()}
    ratios = {name: kinds[name] for name in grids}
    X, family = sample.X, _family(task)
    if family is None or not family.quadratic:
        if isinstance(X, np.ndarray):
            X = np.ascontiguousarray(X, dtype=float)
        if not np.isfinite(np.vdot(dense := Matrix.of(X).dense, dense)):
            raise InputError(NOT_FINITE)
        solve = partial(glm_paths, family) if family else softmax_paths
        if isinstance(family, Cumulative):
            solve = partial(ordinal_paths, len(family.cuts) + 1)
        return solve(
            X, sample.y, folds, grids, ratios, sample.weights, intercept, progress, sample.scales
        )
    if isinstance(X, Matrix) and X.offset is not None:
        sample = replace(sample, X=X.values, y=sample.y - X.offset)
    used = sample.weights > 0
    if not np.isfinite(Matrix.of(X).dense[~used]).all():
        raise InputError(NOT_FINITE)
    return squared_paths(sample, _fold_rows(folds, used), grids, ratios, intercept, progress)


def _fold_rows(folds: Ints | None, used: Bools) -> list[Ints]:
    if folds is None:
        return [np.flatnonzero(used)]
    # NumPy sorts small integers by radix, in linear time.
    order = np.argsort(folds.astype(np.min_scalar_type(folds.max())), kind="stable")
    ends = np.cumsum(np.bincount(folds))
    return [rows[used[rows]] for rows in np.split(order, ends[:-1])]


def _numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(values)
        if array.dtype == object:
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers.") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be an array of real numbers.")
    return array


def _per_row(name: str, values: ArrayLike, n: int) -> NDArray[Any]:
    array = _numbers(name, values)
    if array.shape != (n,):
        raise InputError(f"{name} must hold one value for each of the {n} rows of X.")
    if not max(float(array.max()), -float(array.min())) <= MAX_MAGNITUDE:
        raise InputError(f"{name} holds a value that is missing, infinite or too large to square.")
    return array


def _sample(
    X: ArrayLike | Matrix, y: ArrayLike, weights: ArrayLike | None, task: str | Family
) -> Sample:
    """Check everything but the cells of X, which the pass that reads them checks for free."""
    family = _family(task)
    if isinstance(X, Matrix):
        matrix = X.values if X.offset is None else X
    elif (matrix := _numbers("X", X)).ndim != 2 or not matrix.size:
        raise InputError("X must be a matrix with at least one row and one column.")
    n = len(matrix)
    target = _per_row("y", y, n).astype(float)
    if family is BINOMIAL and not ((target == 0) | (target == 1)).all():
        raise InputError("y must hold only 0 and 1 for a binary task.")
    if family is None and (target.min() < 0 or target.max() >= n or (target % 1).any()):
        raise InputError("y must hold class numbers counted from 0 for a multiclass task.")
    if weights is None:
        return Sample(matrix, target, np.ones(n))
    given = _per_row("weights", weights, n).astype(float)
    if given.min() < 0 or not given.any():
        raise InputError("weights must not be negative, nor all zero.")
    return Sample(matrix, target, given / given.mean())


def _fold_numbers(folds: ArrayLike, sample: Sample) -> Ints:
    n = len(sample.y)
    given = _per_row("folds", folds, n)
    if given.min() < 0 or given.max() >= n or (given.dtype.kind == "f" and (given % 1).any()):
        raise InputError("folds must be whole numbers counted from 0, with none left out.")
    numbers = given.astype(np.int64)
    weights = np.bincount(numbers, sample.weights)
    if len(weights) < 2:
        raise InputError("Cross-validation needs at least two folds.")
    if not weights.all():
        raise InputError(f"Fold {weights.argmin()} has no rows, or none with a positive weight.")
    return numbers


def _grid(name: str, values: ArrayLike) -> Floats:
    grid = np.atleast_1d(_numbers(f"The {name} penalties", values)).astype(float)
    if grid.ndim != 1 or not grid.size or not np.isfinite(grid).all() or grid.min() < 0:
        raise InputError(f"The {name} penalties must be a list of finite numbers, none negative.")
    if (np.diff(grid) > 0).any():
        raise InputError(f"The {name} penalties must be in decreasing order.")
    return grid
