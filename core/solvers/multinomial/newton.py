"""Newton's method for the unpenalised multinomial loss, with class 0 held at zero.

A full step that changes no row's lead over a rival class by as much as ½ proves that the minimum
is finite, since it yields positive multipliers that balance the rows. "converged" needs that proof.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpocon, dpotrf, dpotrs

from core.arrays import Floats
from core.solvers.glm.newton import (
    MAX_DRIFT,
    MAX_ITERATIONS,
    MAX_STEP,
    PROOF_MOVE,
    ROUNDING_STEP,
    SLOW_SHRINK,
    SUSPICIOUS_HARM,
    TOLERANCE,
)
from core.solvers.multinomial.loss import (
    LOSS_NOISE,
    MAX_HALVINGS,
    SUFFICIENT_GAIN,
    ClassRows,
    Point,
)
from core.solvers.solution import Stop

# A diverging fit ends once a step promises less log-likelihood than this, or is lost in rounding.
SPENT_GAIN = 1e-8
# Beyond this condition number a direction may have saturated, and the step proves nothing.
SUSPICIOUS_CONDITION = 1e10
# Added to the Hessian as a share of its largest entry: just above its rounding.
DAMPING = 1e-14
# An exponential tail keeps 1/e of its slope after a full step, a parabola none. Then go further.
TAIL_SLOPE = 0.25
MAX_DOUBLINGS = 3


@dataclass(frozen=True)
class Descent:
    """Where a solver ended, and why."""

    point: Point
    stop: Stop
    trace: tuple[float, ...]


def newton(rows: ClassRows, point: Point, separated: Callable[[], bool | None]) -> Descent:
    """Descend from `point`. `separated` is asked only when the loss is flat and steps are long."""
    trace: list[float] = []
    factor, condition = _factor(rows, point.theta)
    drift, previous = 0.0, np.inf
    for _ in range(MAX_ITERATIONS):
        step = np.zeros_like(point.theta)
        step[1:] = -dpotrs(factor, point.gradient[1:].ravel())[0].reshape(step[1:].shape)
        gain = -float(np.vdot(point.gradient, step))
        least, greatest = rows.margins(step)
        move = max(-least, greatest)
        size = np.sqrt(max(gain, 0.0) / max(point.loss, np.finfo(float).tiny))
        settled = size <= TOLERANCE or previous / 2 < size <= ROUNDING_STEP
        spent = gain <= max(SPENT_GAIN / len(rows.labels), LOSS_NOISE * point.loss)
        if spent and (move > PROOF_MOVE or condition > SUSPICIOUS_CONDITION):
            verdict = rows.margins(point.theta)[0] > PROOF_MOVE or separated()
            if verdict is None:
                one_way = -least <= SUSPICIOUS_HARM * greatest and move > PROOF_MOVE
                verdict = one_way or rows.margins(point.theta)[1] > -np.log(SPENT_GAIN)
            if verdict:
                return Descent(point, "diverged", tuple(trace))
            if condition > SUSPICIOUS_CONDITION:
                return Descent(point, "stalled", tuple(trace))
        trial, length = _search(rows, point, step, gain)
        if trial is None or (length < 1 and trial.loss >= point.loss * (1 - LOSS_NOISE)):
            return Descent(point, "stalled", tuple(trace))
        point = trial
        trace.append(point.loss)
        if settled and move <= PROOF_MOVE:
            return Descent(point, "converged", tuple(trace))
        drift += length * move
        if drift > MAX_DRIFT or (size > SLOW_SHRINK * previous and drift > SLOW_SHRINK**2):
            (factor, condition), drift = _factor(rows, point.theta), 0.0
        previous = size
    return Descent(point, "iteration_limit", tuple(trace))


def _search(rows: ClassRows, point: Point, step: Floats, gain: float) -> tuple[Point | None, float]:
    """A point along the step that is low enough, and how many steps away it is."""
    length = MAX_STEP / max(float(np.abs(step).max()), MAX_STEP)
    for _ in range(MAX_HALVINGS):
        trial = rows.at(point.theta + length * step)
        if trial.loss <= point.loss * (1 + LOSS_NOISE) - SUFFICIENT_GAIN * length * gain:
            break
        length /= 2
    else:
        return None, 0.0
    if length == 1 and -np.vdot(trial.gradient, step) > TAIL_SLOPE * gain > LOSS_NOISE * point.loss:
        for _ in range(MAX_DOUBLINGS):
            further = rows.at(point.theta + 2 * length * step)
            if np.vdot(further.gradient, step) >= 0:
                break
            trial, length = further, 2 * length
    return trial, length


def _factor(rows: ClassRows, theta: Floats) -> tuple[Floats, float]:
    """The Cholesky factor of the Hessian of classes 1.., and its condition number."""
    size = theta[1:].size
    hessian = rows.hessian(theta)[1:, :, 1:].reshape(size, size)
    damping, failed = DAMPING * hessian.max() + np.finfo(float).tiny, True
    while failed:
        factor, failed = dpotrf(hessian + damping * np.eye(size))
        damping *= 100
    inverse = dpocon(factor, np.abs(hessian).sum(axis=0).max())[0]
    return factor, 1 / inverse if inverse else np.inf
