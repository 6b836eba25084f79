"""Firth's logistic regression: maximise the log-likelihood plus ½ log det XᵀWX, for X (n, p).

The penalty is Jeffreys's prior. It keeps every coefficient finite under separation, and removes
the leading term of the bias.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import expit, log_expit

from core.arrays import Floats
from core.solvers.linalg.basis import factorise
from core.solvers.linalg.matrix import Columns
from core.solvers.linalg.row_blocks import row_blocks
from core.solvers.linalg.transformed import Transformed, sandwich, whitened
from core.solvers.solution import Solution, Stop

MAX_ITERATIONS, MAX_HALVINGS = 500, 40
TOLERANCE = 1e-9  # of the step, in standard errors
MAX_MOVE = 5.0  # in any row's log-odds: the objective is not concave, so long steps mislead
MEMORY = 8  # earlier steps that Anderson's mixing draws on
ROUNDING = 1e-12


@dataclass(frozen=True)
class _Point:
    theta: Floats
    objective: float
    step: Floats  # Fisher scoring's, on the modified score
    size: float  # the step's length in standard errors


def firth(
    X: Columns, y: Floats, weights: Floats | None = None, *, intercept: bool = True
) -> Solution:
    """Aliased columns are treated as in `Basis`."""
    basis = factorise(X, weights, intercept=intercept)
    unit, Z = np.sqrt(basis.total_weight), whitened(X, basis)
    w = np.ones(len(y)) if weights is None else weights

    history = [_point(Z, y, w, np.zeros(basis.rank + intercept))]
    trace: list[float] = []
    stop: Stop = "iteration_limit"
    while len(trace) < MAX_ITERATIONS:
        if history[-1].size <= TOLERANCE:
            stop = "converged"
            break
        if (better := _advance(Z, y, w, history)) is None:
            stop = "stalled"
            break
        history = [*history[-MEMORY:], better]
        trace.append(-better.objective / basis.total_weight)
    theta = history[-1].theta
    slopes = basis.whitener @ theta[intercept:] * unit
    constant = float(theta[0] - basis.center @ slopes) if intercept else 0.0
    return Solution(
        slopes, constant, "Firth scoring", stop, len(trace), history[-1].size, tuple(trace)
    )


def _advance(Z: Transformed, y: Floats, w: Floats, history: list[_Point]) -> _Point | None:
    """Scoring ignores the penalty's curvature and can crawl, so a mix of past steps goes first."""
    now = history[-1]
    steps = [now.step / 2**halvings for halvings in range(MAX_HALVINGS)]
    if len(history) > 1:
        moves = np.diff([point.theta for point in history], axis=0).T
        changes = np.diff([point.step for point in history], axis=0).T
        steps.insert(0, now.step - (moves + changes) @ np.linalg.lstsq(changes, now.step)[0])
    noise = ROUNDING * (1 + abs(now.objective))
    for step in steps:
        # Rows that are already certain may move as far as they are out.
        reach = np.abs(step @ Z) / (MAX_MOVE + np.abs(now.theta @ Z))
        trial = _point(Z, y, w, now.theta + step / max(reach.max(), 1))
        gain = trial.objective - now.objective
        if gain > noise or (gain >= -noise and trial.size < now.size):
            return trial
    return None


def _point(Z: Transformed, y: Floats, w: Floats, theta: Floats) -> _Point:
    eta = theta @ Z
    p = expit(eta)
    information = w * p * expit(-eta)
    try:
        root = np.linalg.cholesky(sandwich(Z, information))
    except np.linalg.LinAlgError:  # so many rows are certain that the penalty is infinite
        return _Point(theta, -np.inf, np.zeros_like(theta), np.inf)
    inverse = solve_triangular(root, np.eye(len(root)), lower=True)
    lengths = np.concatenate(
        [np.square(inverse @ Z[:, rows]).sum(axis=0) for rows in row_blocks(len(y), len(Z))]
    )
    score = inverse @ (Z @ (w * (y - p) + information * lengths * (0.5 - p)))
    objective = w @ log_expit(np.where(y == 1, eta, -eta)) + np.log(root.diagonal()).sum()
    return _Point(theta, float(objective), inverse.T @ score, float(np.linalg.norm(score)))
