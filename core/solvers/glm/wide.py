"""Quadratic models of the loss for more columns than rows, with no p x p matrix.

The Hessian is AᵀA, for A (n, p) the standardised columns times √(w × curvature), less their part
along the intercept. Few columns in play go through their Gram matrix, many through the n x n dual.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from core.arrays import Bools, Floats, Ints
from core.solvers.glm.fold_scales import Points, Problem
from core.solvers.squared_error.coordinate_descent import JITTER, MAX_ROUNDS, descend

# Columns at zero that may enter in one step: this many, or half as many as are in already.
MIN_ENTERING = 30
# With more columns in play than this many times the rows, the dual is cheaper.
DUAL_COLUMNS_PER_ROW = 1.25
# Halvings after which a dual step is lost in rounding.
MAX_HALVINGS = 50


class WideModel:
    """The curvature of each row in each of m fits."""

    slow_gain = np.inf  # it is renewed at every step anyway

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._columns = np.ascontiguousarray((problem.rows.X[:] - problem.rows.shift).T)
        self._roots = np.zeros((len(problem.fold_scales.weight), len(problem.rows.X)))
        self._kernels: dict[int, tuple[Bools, Floats]] = {}

    def refresh(self, which: Ints, points: Points, slow: Bools) -> None:
        """Row curvatures cost no more than a gradient, so they are always renewed."""
        problem, fold_scales = self._problem, self._problem.fold_scales
        shifted, z = problem.shifted(which, points.theta), self._columns.T
        second = problem.rows.curvatures(shifted, fold_scales.held_out[which], slice(None), z)
        self._roots[which] = np.sqrt(second / fold_scales.weight[which, None])

    def learn(self, which: Ints, step: Floats, change: Floats) -> None:
        """An exact Hessian has nothing to learn from a step."""

    def minimise(
        self, which: Ints, theta: Floats, gradient: Floats, l1: Floats, l2: Floats
    ) -> Floats:
        """The minimum of each fit's penalised quadratic model, over the columns that matter."""
        fold_scales = zip(which.tolist(), theta, gradient, l1, l2, strict=True)
        return np.array([self._minimise_one(*fit) for fit in fold_scales])

    def _minimise_one(
        self, fit: int, theta: Floats, gradient: Floats, l1: float, l2: float
    ) -> Floats:
        fold_scales, roots = self._problem.fold_scales, self._roots[fit]
        n = len(roots)
        working = _working_set(theta[1:], gradient[1:], l1, capped=True)
        dual = l1 == 0 or (l2 > 0 and len(working) > DUAL_COLUMNS_PER_ROW * n)
        if dual:
            working = _working_set(theta[1:], gradient[1:], l1, capped=False)
        if l1 == 0:
            working = np.arange(len(self._columns))
        columns = self._columns if l1 == 0 else self._columns[working]
        factors, centre = fold_scales.factors[fit, working], fold_scales.centre[fit, working]

        corner = max(float(roots @ roots), np.finfo(float).tiny)
        free = bool(fold_scales.has_intercept[fit])
        pivot = columns @ (roots * roots / corner) if free else centre
        tilt = (pivot - centre) * factors
        old, slope = theta[1:][working], gradient[1:][working] - tilt * gradient[0]
        if not len(working):
            new = old
        elif dual:
            design = _Design(columns, pivot, factors, roots)
            new = self._through_dual(fit, working, design, old, slope, l1, l2)
        else:
            A = (columns - pivot[:, None]) * roots * factors[:, None]
            gram = A @ A.T
            np.fill_diagonal(gram, np.maximum(gram.diagonal(), JITTER * corner))
            new = descend(gram, gram @ old - slope, np.array([l1]), np.array([l2]), old).values[0]
        result = np.zeros_like(theta)
        result[0] = theta[0] - gradient[0] / corner - tilt @ (new - old)
        result[1:][working] = new
        return result

    def _through_dual(
        self,
        fit: int,
        working: Ints,
        A: "_Design",
        old: Floats,
        slope: Floats,
        l1: float,
        l2: float,
    ) -> Floats:
        """Newton's method on u = A(b − old), for which b = soft(−slope − Aᵀu, l1) / l2."""
        # Without any penalty a faint ridge keeps the dual defined.
        l2 = max(l2, np.sqrt(JITTER) * float(A.roots @ A.roots) * (l2 == 0))

        def slopes(score: Floats) -> Floats:
            shrunk: Floats = (score - np.clip(score, -l1, l1)) / l2
            return shrunk

        u, score = np.zeros(len(A.roots)), -slope
        b = slopes(score)
        # The old signs are a better first guess than those of a score that is not yet balanced.
        signs = np.sign(old) if old.any() else np.sign(b)
        error = A.times((score - l1 * signs) * ((signs != 0) | (l1 == 0)) / l2 - old)
        for attempt in range(MAX_ROUNDS):
            system = self._kernel(fit, working[(signs != 0) | (l1 == 0)])
            system[np.diag_indices_from(system)] += l2 + JITTER * 1e-2 * system.trace()
            step = l2 * cho_solve(cho_factor(system, check_finite=False), error, check_finite=False)
            turn, length = A.transposed(step), 1.0
            for _ in range(MAX_HALVINGS):
                moved = slopes(score - length * turn)
                if l1 == 0 or (length == 1 and np.array_equal(np.sign(moved), signs)):
                    return moved
                # The dual's slope along the step, which unlike its value keeps its digits.
                if attempt == 0 or step @ (length * step - error) - turn @ (moved - b) <= 0.1 * (
                    step @ error
                ):
                    break
                length /= 2
            else:
                break
            u, score, b = u + length * step, score - length * turn, moved
            signs, error = np.sign(b), A.times(b - old) - u
        return b

    def _kernel(self, fit: int, members: Ints) -> Floats:
        """AAᵀ over these columns. The unweighted product is kept, and amended as they change."""
        fold_scales, roots = self._problem.fold_scales, self._roots[fit]
        wanted = np.zeros(len(self._columns), dtype=bool)
        wanted[members] = True
        held, kernel = self._kernels.get(fit) or (wanted & False, np.zeros((len(roots),) * 2))
        rows = self._problem.rows
        trains = (rows.folds != fold_scales.held_out[fit]) & (rows.weights > 0)
        for sign, changed in ((1, wanted & ~held), (-1, held & ~wanted)):
            if changed.any():
                z = (self._columns[changed] - fold_scales.centre[fit, changed, None]) * trains
                z *= fold_scales.factors[fit, changed, None]
                kernel += sign * (z.T @ z)
        self._kernels[fit] = wanted, kernel
        if fold_scales.has_intercept[fit]:
            shares = roots * roots / max(float(roots @ roots), np.finfo(float).tiny)
            means = kernel @ shares
            means -= 0.5 * (shares @ means)
            kernel = kernel - means - means[:, None]
        weighted: Floats = kernel * roots * roots[:, None]
        return weighted


class _Design:
    """A = roots · (columnsᵀ − pivot) · factors, applied without being formed."""

    def __init__(self, columns: Floats, pivot: Floats, factors: Floats, roots: Floats) -> None:
        self._columns, self._pivot, self._factors, self.roots = columns, pivot, factors, roots

    def times(self, b: Floats) -> Floats:
        slopes = b * self._factors
        product: Floats = self.roots * (slopes @ self._columns - slopes @ self._pivot)
        return product

    def transposed(self, u: Floats) -> Floats:
        weighted = u * self.roots
        product: Floats = (self._columns @ weighted - self._pivot * weighted.sum()) * self._factors
        return product


def _working_set(slopes: Floats, gradient: Floats, l1: float, *, capped: bool) -> Ints:
    """Columns in the model, and those that most want to enter. The next step admits the rest."""
    inside = np.flatnonzero(slopes)
    score = np.abs(gradient)
    entering = np.flatnonzero((score > l1) & (slopes == 0))
    room = max(MIN_ENTERING, len(inside) // 2)
    if capped and len(entering) > room:
        entering = entering[np.argpartition(score[entering], -room)[-room:]]
    return np.concatenate([inside, entering])
