"""Unpenalised softmax regression, with class 0 as the baseline.

Minimises Σ w [log Σₖ exp ηₖ − η of y] / Σ w, for η = b₀ + X B with X (n, p) and B (p, K). The
solvers see an orthonormal basis of the columns, so units and collinearity do not slow them.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from core.arrays import Bools, Floats
from core.solvers.glm.newton import BOTH, LBFGS, NEWTON, PROOF_MOVE
from core.solvers.lbfgs import lbfgs
from core.solvers.linalg.basis import Basis, factorise
from core.solvers.linalg.matrix import Columns
from core.solvers.linalg.transformed import whitened
from core.solvers.multinomial.loss import MANY_CLASSES, ClassRows, Point, probabilities
from core.solvers.multinomial.newton import SPENT_GAIN, Descent, newton
from core.solvers.multinomial.separation import classes_separated
from core.solvers.solution import Solution

# Tables with several times this many rows start from the fit to a sample, which saves Hessians.
PILOT_ROWS = 40_000
# From here on one Hessian costs about as much as all the passes that L-BFGS needs. With many
# classes it costs half as much.
MANY_PARAMETERS = 450
# L-BFGS ends at this gradient, or hands over to Newton's method after this many iterations.
LBFGS_GRADIENT = 1e-11
LBFGS_ITERATIONS = 300
# Beyond this many parameters a Hessian takes too much time and memory, so L-BFGS goes on alone.
MAX_NEWTON_PARAMETERS = 3_000
# A far row can squeeze the others together in the basis. It is then rebuilt, this often at most,
# with each row weighted by how unsure the model is of it.
MAX_REBASES = 3
UNSETTLED = ("stalled", "iteration_limit")
# A direction with less information than this, in rows, is one along which the fit diverges.
MIN_INFORMATION = 1e-5
# A coefficient's part in such a direction is real above this share.
DIVERGING_SHARE = 1e-4
# Even a row that the model is sure of keeps this weight, so that no column loses its rank.
MIN_DOUBT = 1e-30


def softmax(
    X: Columns,
    y: Floats,
    classes: int,
    weights: Floats | None = None,
    *,
    intercept: bool = True,
    start: Solution | None = None,
) -> Solution:
    """Fit y (n,) in 0..K − 1. Aliased columns are treated as in `Basis`.

    Under separation the result has stop="diverged". Its probabilities are then close to their
    limits, but its coefficients are not estimates.
    """
    basis = factorise(X, weights, intercept=intercept)
    rows = whitened_rows(X, y, weights, basis)
    point = _first_point(rows, X, classes, basis, start)
    separated = cache(lambda: classes_separated(X, rows.labels, classes, intercept))
    if not point.theta[1:].size:
        found, solver = Descent(point, "exact", ()), NEWTON
    else:
        found, solver = _descend(rows, point, separated)
    solution = _solution(basis, found, solver)
    if solution.stop not in UNSETTLED:
        return solution
    for _ in range(MAX_REBASES if point.theta[1:].size <= MAX_NEWTON_PARAMETERS else 0):
        informed, emphasis = informed_basis(X, rows.weights, solution, intercept)
        if solution.stop not in UNSETTLED or informed.rank != basis.rank:
            break
        rows = whitened_rows(X, y, weights, informed)
        point = rows.at(whitened_parameters(X, emphasis, informed, solution))
        more = newton(rows, point, separated)
        solution = _solution(informed, replace(more, trace=solution.trace + more.trace), solver)
    return replace(solution, stop="diverged") if separated() else solution


def _solution(basis: Basis, found: Descent, solver: str) -> Solution:
    fitted, intercept = unwhitener(basis) @ found.point.theta.T, basis.intercept
    # The gradient in the basis, taken back to standardised columns.
    whitener = basis.whitener * basis.scale[:, None] * np.sqrt(basis.total_weight)
    gradient = found.point.gradient.T
    score = np.linalg.lstsq(whitener.T, gradient[intercept:], rcond=0)[0]
    gap = float(np.abs(np.vstack([gradient[:intercept], score])).max(initial=0))
    return Solution(
        fitted[1:], 0.0, solver, found.stop, len(found.trace), gap, found.trace, fitted[0]
    )


def softmax_information(
    X: Columns, solution: Solution, weights: Floats | None = None, *, intercept: bool = True
) -> tuple[Basis, Floats, Bools]:
    """A basis; a square root (K − 1, q, k) of the inverse information in it; and which coefficients
    (1 + p, K − 1) are neither aliased nor diverging. A weight counts as that many rows.
    """
    n, K = len(X), solution.coefficients.shape[1]
    emphasis = weights = np.ones(n) if weights is None else weights
    if solution.stop == "diverged":
        basis = factorise(X, weights, intercept=intercept)
    else:
        basis, emphasis = informed_basis(X, weights, solution, intercept)
    rows = whitened_rows(X, np.zeros(n), weights, basis)
    size = (K - 1) * len(rows.Z)
    hessian = rows.hessian(whitened_parameters(X, emphasis, basis, solution))[1:, :, 1:]
    information, directions = np.linalg.eigh(n * hessian.reshape(size, size))
    directions = directions.reshape(K - 1, len(rows.Z), size)
    flat = information <= (MIN_INFORMATION if solution.stop == "diverged" else 0)
    parts = (unwhitener(basis) @ directions) ** 2
    finite = parts[..., flat].sum(axis=2) <= DIVERGING_SHARE**2 * parts.sum(axis=2)
    root = directions[..., ~flat] * np.sqrt(n / weights.sum() / information[~flat])
    return basis, root, (finite & basis.defined).T


def _descend(
    rows: ClassRows, point: Point, separated: Callable[[], bool | None]
) -> tuple[Descent, str]:
    if point.theta[1:].size >= MANY_PARAMETERS * (1 + (len(point.theta) >= MANY_CLASSES)):
        return _by_lbfgs(rows, point, separated)
    stride = len(rows.labels) // PILOT_ROWS
    if stride > 2 and not point.theta[:, 1:].any():
        weights = rows.weights[::stride]
        few = ClassRows(
            rows.Z[:, np.arange(0, len(rows.labels), stride)],
            rows.labels[::stride].copy(),
            weights / weights.sum(),
        )
        pilot = newton(few, few.at(point.theta), lambda: True)
        # A sample can be separated where the table is not, and then rules some true rows out.
        if pilot.stop == "converged" or rows.margins(pilot.point.theta)[0] > np.log(SPENT_GAIN) / 2:
            point = min(point, rows.at(pilot.point.theta), key=lambda at: at.loss)
    return newton(rows, point, separated), NEWTON


def _by_lbfgs(
    rows: ClassRows, start: Point, separated: Callable[[], bool | None]
) -> tuple[Descent, str]:
    """L-BFGS, followed by Newton's method if that leaves open whether the minimum is finite."""

    def at(free: Floats) -> Point:
        return rows.at(np.vstack([start.theta[0], free.reshape(-1, len(rows.Z))]))

    def objective(free: Floats) -> tuple[float, Floats]:
        point = at(free)
        return point.loss, point.gradient[1:].ravel()

    alone = start.theta[1:].size > MAX_NEWTON_PARAMETERS
    limit = LBFGS_ITERATIONS * (10 if alone else 1)
    free = start.theta[1:].ravel()
    found = lbfgs(objective, free, tolerance=LBFGS_GRADIENT, max_iterations=limit)
    point = at(found.theta)
    least, greatest = rows.margins(point.theta)
    if least > PROOF_MOVE:
        while point.loss * len(rows.labels) > SPENT_GAIN:
            point = rows.at(2 * point.theta)
        return Descent(point, "diverged", (*found.trace, point.loss)), LBFGS
    # Taking gradient @ Z from the probabilities balances the rows. If all stay positive, the
    # minimum is finite.
    smallest_chance = np.exp(min(least, 0) - greatest) / len(point.theta)
    if found.stop == "converged" and np.abs(point.gradient @ rows.Z).max() < smallest_chance:
        return Descent(point, "converged", found.trace), LBFGS
    if alone:
        return Descent(point, "stalled", found.trace), LBFGS
    finish = newton(rows, point, separated)
    return Descent(finish.point, finish.stop, found.trace + finish.trace), BOTH


def _first_point(
    rows: ClassRows, X: Columns, classes: int, basis: Basis, start: Solution | None
) -> Point:
    """The warm start if it beats the model with no slopes, or else that model."""
    theta = np.zeros((classes, len(rows.Z)))
    if basis.intercept:
        shares = np.bincount(rows.labels, rows.weights, classes)
        shares[shares == 0] = 0.5 / len(X)
        theta[:, 0] = np.log(shares / shares[0])
    points = [rows.at(theta)]
    if start is not None and start.stop != "diverged":
        points.append(rows.at(whitened_parameters(X, rows.weights, basis, start)))
    return min(points, key=lambda point: point.loss)


def whitened_rows(X: Columns, y: Floats, weights: Floats | None, basis: Basis) -> ClassRows:
    shares = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
    return ClassRows(whitened(X, basis), y.astype(np.int64), shares)


def unwhitener(basis: Basis) -> Floats:
    """(1 + p, q): takes a class's parameters to its intercept and slopes in X's own units."""
    return np.asarray(basis.loadings * np.sqrt(basis.total_weight))[:, not basis.intercept :]


def informed_basis(
    X: Columns, weights: Floats, solution: Solution, intercept: bool
) -> tuple[Basis, Floats]:
    """A basis in which rows count as far as their class is in doubt, and its row weights (n,)."""
    assert solution.intercepts is not None
    chances = probabilities((X @ solution.coefficients).T + solution.intercepts[:, None])
    chances[chances.argmax(axis=0), np.arange(len(X))] = MIN_DOUBT
    emphasis = weights * chances.sum(axis=0)
    return factorise(X, emphasis, intercept=intercept), emphasis


def whitened_parameters(X: Columns, weights: Floats, basis: Basis, solution: Solution) -> Floats:
    """The parameters (K, q) with the scores of `solution`, in a basis made with these weights."""
    assert solution.intercepts is not None
    slopes = solution.coefficients - solution.coefficients[:, :1]
    scores = basis.combine(X, slopes) * (weights / weights.sum())[:, None]
    levels = solution.intercepts - solution.intercepts[0] + basis.center @ slopes
    theta = np.vstack([levels, basis.coordinates(X, scores) * np.sqrt(basis.total_weight)])
    return theta[not basis.intercept :].T.copy()
