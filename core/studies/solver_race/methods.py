"""The solvers in their textbook forms. Each reports θ after every iteration, until told to stop."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.solvers.lbfgs import VALUE_NOISE, lbfgs
from core.studies.solver_race.problem import Problem

BATCH_ROWS = 64
# A short table is still cut into this many batches, or SGD would be plain gradient descent.
MIN_BATCHES = 4
MAX_BATCHES = 12  # each is a turn of a Python loop, which the page waits for
MAX_HALVINGS = 30

Report = Callable[[Floats], bool]  # returns True to stop the solver


@dataclass(frozen=True)
class Method:
    name: str
    solve: Callable[[Problem, float, Report], None]
    uses_rate: bool = False
    stochastic: bool = False
    needs_quadratic: bool = False


def _closed_form(problem: Problem, _: float, report: Report) -> None:
    f = problem.objective
    report(np.linalg.lstsq(f.weighted / f.lengths, np.sqrt(f.w) * f.y)[0] / f.lengths)


def _gradient_descent(problem: Problem, rate: float, report: Report) -> None:
    theta = problem.start
    while not report(theta := theta - rate * problem.objective.gradient(theta)):
        pass


def _stochastic_descent(problem: Problem, rate: float, report: Report) -> None:
    """An iteration is one shuffled pass over the rows, at a constant rate."""
    f, theta, rng = problem.objective, problem.start, np.random.default_rng(problem.seed)
    n = len(f.y)
    batches = min(n, MAX_BATCHES, max(MIN_BATCHES, n // BATCH_ROWS))
    while True:
        for rows in np.array_split(rng.permutation(n), batches):
            theta = theta - rate * n / len(rows) * f.gradient(theta, rows)
        if report(theta):
            return


def _newton(problem: Problem, _: float, report: Report) -> None:
    """Steps are halved until the loss falls, and are the shortest where the Hessian is singular."""
    f, theta = problem.objective, problem.start
    while True:
        hessian = f.hessian(theta) / f.lengths / f.lengths[:, None]
        step = np.linalg.lstsq(hessian, f.gradient(theta) / f.lengths)[0] / f.lengths
        loss = f.value(theta)
        trials = (theta - step / 2**halvings for halvings in range(MAX_HALVINGS))
        theta = next((trial for trial in trials if f.value(trial) <= loss), theta)
        if report(theta) or f.value(theta) >= loss * (1 - VALUE_NOISE):
            return


def _quasi_newton(problem: Problem, _: float, report: Report) -> None:
    f = problem.objective
    lbfgs(
        lambda theta: (f.value(theta), f.gradient(theta)),
        problem.start,
        tolerance=0.0,
        observe=lambda point: report(point.theta),
    )


def _coordinate_descent(problem: Problem, _: float, report: Report) -> None:
    """An iteration is one sweep. Each step minimises a parabola that lies on or above the loss."""
    f, theta = problem.objective, problem.start.copy()
    columns = f.A.T.copy()
    steps = columns * f.w / (f.most_curvature * f.lengths[:, None] ** 2)
    while True:
        eta = f.A @ theta
        for j, column in enumerate(columns):
            change = steps[j] @ f.slopes(eta)
            theta[j] -= change
            eta -= change * column
        if report(theta):
            return


METHODS = (
    Method("Gradient descent", _gradient_descent, uses_rate=True),
    Method("Mini-batch SGD", _stochastic_descent, uses_rate=True, stochastic=True),
    Method("Coordinate descent", _coordinate_descent),
    Method("L-BFGS", _quasi_newton),
    Method("Newton/IRLS", _newton),
    Method("Closed form", _closed_form, needs_quadratic=True),
)
