"""Unpenalised fits without each fold of a long table, from the fit to all of its rows.

One pass gives every fold's Newton step, which for least squares is the answer. Other families go
on with the same Hessians, in passes that serve several folds at once.
"""

from collections.abc import Iterator

import numpy as np

from core.arrays import Floats, Ints
from core.families.family import Family
from core.solvers.glm.loss import Rows, prepare_rows
from core.solvers.glm.newton import MAX_CONDITION, MAX_DRIFT, Factor
from core.solvers.linalg.dense_products import MAX_GROUPS
from core.solvers.linalg.matrix import Matrix, needed_shift
from core.solvers.solution import Solution

# A fit ends when no row's η has this far left to go, at the rate that its steps have shrunk.
TOLERANCE = 1e-6
SLOWEST_SHRINK = 0.3


def fold_fits(
    family: Family, X: Matrix, y: Floats, weights: Floats | None, folds: Ints, whole: Solution
) -> Iterator[tuple[int, Solution]]:
    """Only of the folds that change the fit little. The others may have no finite fit at all."""
    shift = needed_shift(X, weights)
    rows, count = prepare_rows(family, X, y, weights, folds, shift), int(folds.max()) + 1
    first, second = family.gradient_hessian(y, X.linear(whole.coefficients, whole.intercept))
    # With this as the target, the sandwich holds the gradient too.
    second = np.maximum(second, np.finfo(float).eps * np.abs(first) + np.finfo(float).tiny)
    target = rows.weights * second, np.append(shift, 0), first / second
    start = np.append(whole.intercept + shift @ whole.coefficients, whole.coefficients)
    total = X.sandwich(*target) if count > MAX_GROUPS else None
    for batch in np.split(np.arange(count), range(MAX_GROUPS, count, MAX_GROUPS)):
        parts = X.sandwiches([np.flatnonzero(folds == fold) for fold in batch], *target)
        total = parts.sum(axis=0) if total is None else total
        steps = {}
        for fold, part in zip(batch.tolist(), parts, strict=True):
            own = np.subtract(total, part, out=part)
            # A fold that holds nearly all of a column's spread leaves only rounding.
            if (kept := own.diagonal()[:-1] / total.diagonal()[:-1].clip(1e-300)).min() > 0:
                factor = Factor.of(own[:-1, :-1].copy())
                if factor.condition <= MAX_CONDITION * kept.min():
                    steps[fold] = factor, -factor.solve(own[-1, :-1])
        for fold, theta in _followed(rows, start, steps):
            constant = float(theta[0] - shift @ theta[1:])
            yield fold, Solution(theta[1:], constant, whole.solver, whole.stop)


def _followed(
    rows: Rows,
    start: Floats,
    steps: dict[int, tuple[Factor, Floats]],
) -> Iterator[tuple[int, Floats]]:
    """Steps that shrink this fast, so near to where the Hessian was formed, prove a minimum."""
    thetas = {fold: start + step for fold, (_, step) in steps.items()}
    if rows.family.quadratic:
        yield from thetas.items()
        return
    X = Matrix.of(rows.X)
    reach = X.column_sums(rows.weights, rows.shift)[3, 0]

    def move(step: Floats) -> float:
        return float(abs(step[0]) + X.largest_sum(reach * np.abs(step[1:])))

    moves = {fold: move(step) for fold, (_, step) in steps.items()}
    while going := [fold for fold, size in moves.items() if size <= 2 * MAX_DRIFT]:
        earlier, moves = moves, {}
        tried = np.array([thetas[fold] for fold in going])
        for fold, gradient in zip(
            going, rows.evaluate(tried, np.array(going)).gradient, strict=True
        ):
            thetas[fold] -= (step := steps[fold][0].solve(gradient))
            if (size := move(step)) ** 2 <= TOLERANCE * earlier[fold] or size <= TOLERANCE:
                yield fold, thetas[fold]
            elif size <= SLOWEST_SHRINK * earlier[fold]:
                moves[fold] = size
