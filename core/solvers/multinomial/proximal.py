"""One penalised softmax fit: minimise loss(θ) + l1 |B|₁ + ½ l2 |B|², for θ = [b₀, B] (K, 1 + p).

With few parameters, proximal Newton steps keep one Hessian from fit to fit and correct it by BFGS.
With many and few rows, accelerated proximal gradient steps need no matrix at all.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.blas import dger, dsymv
from scipy.linalg.lapack import dposv

from core.arrays import Floats
from core.solvers.multinomial.loss import (
    LOSS_NOISE,
    MAX_HALVINGS,
    SUFFICIENT_GAIN,
    ClassRows,
    Point,
)
from core.solvers.squared_error.coordinate_descent import descend

# Up to this many parameters, a Newton step is solved for exactly. With more, gradient steps on its
# quadratic model need only shrink the violation by `ROUGH_SOLVE`.
MAX_NEWTON_PARAMETERS, ROUGH_SOLVE = 300, 0.05
# Three to eight steps are usual, and forty from a cold start at a tiny penalty.
MAX_NEWTON_STEPS = 200
MAX_GRADIENT_STEPS = 5_000
# A Hessian costs about one pass for every this many parameters. It is formed afresh once that
# many steps have each left more than `SLOW_SHRINK` of the violation.
PARAMETERS_PER_PASS = 25
SLOW_SHRINK = 0.2
# Moving every class alike changes no probability. This share of the curvature keeps steps defined.
DAMPING = 1e-10
# Gradient steps lengthen by this factor until one overshoots, since curvature falls along a path.
STEP_GROWTH = 1.1


@dataclass(frozen=True)
class Penalty:
    """The weights of the two norms, and how closely the KKT conditions must hold."""

    l1: float
    l2: float
    tolerance: float

    def change(self, old: Floats, new: Floats) -> float:
        """Summed term by term, so that a tiny change keeps its digits."""
        old, new = old[:, 1:], new[:, 1:]
        lasso, ridge = (np.abs(new) - np.abs(old)).sum(), np.vdot(new - old, new + old)
        return float(self.l1 * lasso + 0.5 * self.l2 * ridge)

    def violation(self, point: Point) -> float:
        """The largest entry of the least subgradient."""
        theta = point.theta
        excess = np.abs(point.gradient + self.l2 * theta + self.l1 * np.sign(theta))
        excess -= self.l1 * (theta == 0)
        excess[:, 0] = np.abs(point.gradient[:, 0])
        return float(excess.max())


class ProximalNewton:
    """Fits on the same rows, one after another."""

    def __init__(self, rows: ClassRows) -> None:
        self._rows = rows
        self._hessian: Floats | None = None  # ordered as θᵀ is, so the K intercepts come first
        self._slow_steps = 0

    def minimise(self, point: Point, penalty: Penalty) -> Point:
        violation = penalty.violation(point)
        for _ in range(MAX_NEWTON_STEPS):
            if violation <= penalty.tolerance:
                break
            size = point.theta.size
            hessian, fresh = self._hessian, False
            if hessian is None or self._slow_steps * PARAMETERS_PER_PASS > size:
                hessian = self._rows.hessian(point.theta, rough=size > MAX_NEWTON_PARAMETERS)
                hessian = hessian.transpose(1, 0, 3, 2).reshape(size, size)
                self._hessian, self._slow_steps, fresh = hessian, 0, True
            trial = self._search(point, _model_minimum(hessian, point, penalty), penalty)
            if trial is None:
                self._hessian = None
                if fresh:
                    break
                continue
            _learn(hessian, point, trial)
            point, previous, violation = trial, violation, penalty.violation(trial)
            self._slow_steps += violation > SLOW_SHRINK * previous
        return point

    def _search(self, point: Point, target: Floats, penalty: Penalty) -> Point | None:
        gain = -np.vdot(point.gradient, target - point.theta) - penalty.change(point.theta, target)
        for _ in range(MAX_HALVINGS):
            trial = self._rows.at(target)
            rise = trial.loss - point.loss + penalty.change(point.theta, target)
            if rise <= LOSS_NOISE * point.loss - SUFFICIENT_GAIN * gain:
                return trial
            target, gain = (target + point.theta) / 2, gain / 2
            self._slow_steps += 1
        return None


def _learn(hessian: Floats, old: Point, new: Point) -> None:
    """The BFGS correction, in place."""
    moved, change = (new.theta - old.theta).T.ravel(), (new.gradient - old.gradient).T.ravel()
    expected = hessian @ moved
    bend, expected_bend = moved @ change, moved @ expected
    if min(bend, expected_bend) > DAMPING * (moved @ moved):
        dger(1 / bend, change, change, a=hessian.T, overwrite_a=True)
        dger(-1 / expected_bend, expected, expected, a=hessian.T, overwrite_a=True)


def _model_minimum(hessian: Floats, point: Point, penalty: Penalty) -> Floats:
    """The minimum of the penalised quadratic model, with the intercepts solved out first."""
    if point.theta.size > MAX_NEWTON_PARAMETERS:
        goal = max(ROUGH_SOLVE * penalty.violation(point), penalty.tolerance / 2)
        solver = ProximalGradient(Quadratic(hessian, point), 0.5 / hessian.diagonal().max())
        return solver.minimise(point, replace(penalty, tolerance=goal)).theta
    K = len(point.theta)
    gradient, slopes = point.gradient.T.ravel(), point.theta.T.ravel()[K:]
    curvature = hessian.diagonal().max() + np.finfo(float).eps
    # The constant added to every entry holds the sum of the intercepts still.
    corner = hessian[:K, :K] + curvature * (1 + DAMPING * np.eye(K))
    solved = np.linalg.solve(corner, np.column_stack([gradient[:K], hessian[:K, K:]]))
    gram = hessian[K:, K:] - hessian[K:, :K] @ solved[:, 1:]
    gram.flat[:: len(gram) + 1] += DAMPING * curvature
    score = hessian[K:, :K] @ solved[:, 0] - gradient[K:]
    if not len(slopes):
        moved = slopes
    elif penalty.l1 > 0:
        l1, l2 = np.array([penalty.l1]), np.array([penalty.l2])
        moved = descend(gram, score + gram @ slopes, l1, l2, slopes).values[0]
    else:
        gram.flat[:: len(gram) + 1] += penalty.l2
        _, step, failed = dposv(gram.T, score - penalty.l2 * slopes, overwrite_a=True)
        moved = slopes if failed else slopes + step
    intercepts = point.theta[:, 0] - solved[:, 0] - solved[:, 1:] @ (moved - slopes)
    return np.column_stack([intercepts, moved.reshape(-1, K).T])


@dataclass(frozen=True)
class Quadratic:
    """The loss as its Hessian at one point has it. Its gradient costs no pass over the rows."""

    hessian: Floats
    around: Point

    def at(self, theta: Floats) -> Point:
        moved = (theta - self.around.theta).T
        change = dsymv(1.0, self.hessian.T, moved.ravel()).reshape(moved.shape).T
        return Point(theta, np.nan, self.around.gradient + change)


class ProximalGradient:
    """Nesterov's method, restarted whenever its momentum points uphill. One pass a step."""

    def __init__(self, rows: ClassRows | Quadratic, length: float = 1.0) -> None:
        self._rows = rows
        self._length = length

    def minimise(self, point: Point, penalty: Penalty) -> Point:
        ahead, theta, run = point, point.theta, 0
        for _ in range(MAX_GRADIENT_STEPS):
            length = self._length
            target = ahead.theta - length * ahead.gradient
            slopes = target[:, 1:]
            slopes -= np.clip(slopes, -length * penalty.l1, length * penalty.l1)
            slopes /= 1 + length * penalty.l2
            step = target - ahead.theta
            if np.abs(step).max() <= length * penalty.tolerance:
                point = self._rows.at(target)
                if penalty.violation(point) <= penalty.tolerance:
                    return point
            run = 0 if np.vdot(step, target - theta) < 0 else run + 1
            trial = self._rows.at(target + run / (run + 3) * (target - theta))
            moved = trial.theta - ahead.theta
            if length * np.vdot(moved, trial.gradient - ahead.gradient) > np.vdot(moved, moved):
                self._length /= 2
            else:
                ahead, theta, self._length = trial, target, length * STEP_GROWTH
        return self._rows.at(theta)
