"""Quadratic models of the loss for tall tables: a Hessian per fit, seldom recomputed."""

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.solvers.glm.fold_scales import Points, Problem
from core.solvers.glm.quadratic import Quadratic
from core.solvers.linalg.row_blocks import BLOCK_CELLS
from core.solvers.squared_error.coordinate_descent import JITTER

# A Hessian is formed again once some rows' curvature may have changed by e to this power,
MAX_DRIFT = 1.5
# or the mean curvature has by this factor.
MAX_CURVATURE_RATIO = 1.2
# Fits borrow one fit's Hessian, less their own fold, while its scores are this near to theirs.
MAX_BORROWED_DRIFT = 0.5
# Borrowing pays when a Hessian takes more multiplications than this, and the folds are few.
MIN_BORROWED_WORK = 2e6
MAX_BORROWED_FOLDS = 20
# Up to this many columns, solving all fits at once on guessed signs beats a call for each.
MAX_GUESSED_COLUMNS = 24
# A step with less curvature than this share of the model's is rounding, and is not used.
MIN_SECANT_RATIO = 1e-2


class TallModel:
    """Hessians (m, 1 + p, 1 + p) in each fit's units, kept current by BFGS updates."""

    # A step that leaves more than this share of the promised gain calls for a new Hessian.
    slow_gain = 0.02

    def __init__(self, problem: Problem, kinds: Ints) -> None:
        self._problem, self._kinds = problem, kinds
        m, p = problem.fold_scales.scale.shape
        self._hessians = np.zeros((m, p + 1, p + 1))
        self._formed_at = np.zeros((m, p + 1))
        self._formed_curvature = np.zeros(m)
        self._folds = int(problem.rows.folds.max()) + 1
        work = len(problem.rows.X) * p * p
        self._borrows = work > MIN_BORROWED_WORK and 1 < self._folds <= MAX_BORROWED_FOLDS

    def refresh(self, which: Ints, points: Points, slow: Bools) -> None:
        """Form the Hessians again for fits that have moved far or are converging slowly."""
        formed, curvature = self._formed_curvature[which], points.curvature
        stale = (
            slow
            | (self._drift(which, points.theta - self._formed_at[which]) > MAX_DRIFT)
            | (np.maximum(formed, curvature) > MAX_CURVATURE_RATIO * np.minimum(formed, curvature))
        )
        if not stale.any():
            return
        problem = self._problem
        shifted, held_out = (
            problem.shifted(which, points.theta),
            problem.fold_scales.held_out[which],
        )
        while self._borrows and stale.sum() > 1:
            leader = int(stale.argmax())
            theta = problem.standardised(which, shifted[leader])
            near = self._drift(which, points.theta - theta) <= MAX_BORROWED_DRIFT
            near &= self._kinds[which] == self._kinds[which[leader]]
            near[leader] = True
            if (near & stale).sum() < 2:
                break
            parts = problem.rows.fold_hessians(shifted[leader], self._folds)
            trains = held_out[near, None] != np.arange(self._folds)
            self._store(which[near], np.tensordot(trains, parts, 1), theta[near], curvature[near])
            stale &= ~near
        if stale.any():
            hessians = problem.rows.hessians(shifted[stale], held_out[stale])
            self._store(which[stale], hessians, points.theta[stale], curvature[stale])

    def learn(self, which: Ints, step: Floats, change: Floats) -> None:
        """Make each Hessian map the step just taken to the change of gradient that it caused."""
        hessians = self._hessians[which]
        image = (hessians @ step[:, :, None])[:, :, 0]
        expected, seen = (image * step).sum(axis=1), (change * step).sum(axis=1)
        usable = (seen > MIN_SECANT_RATIO * expected) & (expected > MIN_SECANT_RATIO * seen)
        usable &= expected > 0
        gained = change / np.sqrt(np.where(usable, seen, np.inf))[:, None]
        lost = image / np.sqrt(np.where(usable, expected, np.inf))[:, None]
        hessians += np.stack([gained, lost], axis=2) @ np.stack([gained, -lost], axis=1)
        self._hessians[which] = hessians

    def minimise(
        self, which: Ints, theta: Floats, gradient: Floats, l1: Floats, l2: Floats
    ) -> Floats:
        """The minimum of each fit's penalised quadratic model about `theta`."""
        hessians = self._hessians[which]
        # The unpenalised intercept is solved for and substituted.
        corner, edge = hessians[:, :1, 0], hessians[:, 1:, 0]
        corner = np.maximum(corner, np.finfo(float).tiny)
        tilt = edge / corner
        gram = hessians[:, 1:, 1:] - edge[:, :, None] * tilt[:, None, :]
        slope = gradient[:, 1:] - tilt * gradient[:, :1]
        old = theta[:, 1:]
        new, solved = old.copy(), np.zeros(len(which), dtype=bool)
        guess = np.flatnonzero((l1 == 0) | (old.shape[1] <= MAX_GUESSED_COLUMNS))
        if len(guess):
            new[guess], solved[guess] = _keep_signs(
                gram[guess], slope[guess], old[guess], l1[guess, None], l2[guess, None]
            )
        for fit in np.flatnonzero(~solved):
            model = Quadratic(hessians[fit])
            new[fit] = model.minimum(theta[fit], gradient[fit], l1[fit], l2[fit])[1:]
        constant = theta[:, 0] - gradient[:, 0] / corner[:, 0] - (tilt * (new - old)).sum(axis=1)
        return np.column_stack([constant, new])

    def _drift(self, which: Ints, step: Floats) -> Floats:
        """About how far a step moves the scores of the rows that any one column rests on."""
        slopes = np.abs(step[:, 1:]) * self._problem.fold_scales.reach[which]
        drift: Floats = np.maximum(np.abs(step[:, 0]), slopes.max(axis=1, initial=0))
        return drift

    def _store(self, which: Ints, hessians: Floats, theta: Floats, curvature: Floats) -> None:
        """Keep Hessians of the summed loss on X − shift, converted to each fit's units."""
        if len(which) > 1 and hessians.size > BLOCK_CELLS:  # each then stays in the cache
            for fit in range(len(which)):
                one = slice(fit, fit + 1)
                self._store(which[one], hessians[one], theta[one], curvature[one])
            return
        fold_scales = self._problem.fold_scales[which]
        hessians[:, 1:] -= fold_scales.centre[:, :, None] * hessians[:, :1]
        hessians[:, :, 1:] -= fold_scales.centre[:, None, :] * hessians[:, :, :1]
        factors = np.column_stack([fold_scales.has_intercept, fold_scales.factors])
        hessians *= (factors / fold_scales.weight[:, None])[:, :, None]
        hessians *= factors[:, None, :]
        hessians[~fold_scales.has_intercept, 0, 0] = 1.0
        self._keep(which, hessians)
        self._formed_at[which], self._formed_curvature[which] = theta, curvature

    def _keep(self, which: Ints, hessians: Floats) -> None:
        self._hessians[which] = hessians


class FactoredModel(TallModel):
    """For so many columns that factorising a Hessian costs more than the passes that BFGS saves."""

    slow_gain = 0.1

    def __init__(self, problem: Problem, kinds: Ints) -> None:
        super().__init__(problem, kinds)
        self._quadratics: dict[int, Quadratic] = {}

    def _keep(self, which: Ints, hessians: Floats) -> None:
        self._quadratics.update(zip(which.tolist(), map(Quadratic, hessians), strict=True))

    def learn(self, which: Ints, step: Floats, change: Floats) -> None:
        """A Hessian stays as it is, so that its factor serves again."""

    def minimise(
        self, which: Ints, theta: Floats, gradient: Floats, l1: Floats, l2: Floats
    ) -> Floats:
        fits = zip(which.tolist(), theta, gradient, l1, l2, strict=True)
        return np.array([self._quadratics[fit].minimum(*rest) for fit, *rest in fits])


def _keep_signs(
    gram: Floats, slope: Floats, old: Floats, l1: Floats, l2: Floats
) -> tuple[Floats, Bools]:
    """The minima if no coefficient enters or leaves, and the fits for which that is so."""
    smooth, signs = l1 == 0, np.sign(old)
    free = smooth | (old != 0)
    system = gram * (free[:, :, None] & free[:, None, :])
    diagonal = np.einsum("ijj->ij", system)
    jitter = JITTER * np.abs(diagonal).sum(axis=1, keepdims=True) + np.finfo(float).tiny
    diagonal += np.where(free, l2 + jitter, 1.0)
    step = np.linalg.solve(system, (-(slope + l1 * signs + l2 * old) * free)[:, :, None])
    new = old + step[:, :, 0]
    outside = np.abs(slope + (gram @ step)[:, :, 0]) <= l1
    return new, np.all(np.where(free, smooth | (new * signs > 0), outside), axis=1)
