"""Run each solver, record its progress, and tell from that record how it ended."""

from dataclasses import dataclass
from time import perf_counter
from typing import Literal

import numpy as np

from core.arrays import Floats
from core.solvers.linalg.row_blocks import EPSILON
from core.studies.solver_race.methods import METHODS, Method
from core.studies.solver_race.problem import Problem

Outcome = Literal[
    "converged", "slow", "stalled", "noisy", "oscillating", "diverging", "overflow", "growing"
]

MAX_ITERATIONS = 300
# The share of the first gap that counts as none: about six digits of the coefficients.
CONVERGED_GAP = 1e-12
# A loss is a sum over rows, good to about this share of itself.
LOSS_ROUNDING = 8 * EPSILON
# A gap that changes by less than this share has not risen.
REAL_RISE = 1e-6
# The last iterations, from which a trend is read.
RECENT = 20
# Noise does not take the gap to this many times its start.
BLOWN_UP = 1e6
# A descent never raises the loss, and noise raises it every other step.
RISING_SHARE = 0.2
# A solver that keeps this share of its gap over the second half of its run has stalled.
STALLED_SHARE = 0.9


@dataclass(frozen=True)
class Trace:
    """One entry for the start, and one after each iteration."""

    method: Method
    outcome: Outcome
    seconds: Floats
    gaps: Floats
    gradient_norms: Floats
    distances: Floats
    theta: Floats  # where it ended

    @property
    def iterations(self) -> int:
        return len(self.gaps) - 1


def race(problem: Problem, rate: float) -> tuple[Trace, ...]:
    applicable = (m for m in METHODS if problem.objective.quadratic or not m.needs_quadratic)
    # Overflow is one of the outcomes on show.
    with np.errstate(all="ignore"):
        return tuple(_follow(method, problem, rate) for method in applicable)


def _follow(method: Method, problem: Problem, rate: float) -> Trace:
    thetas, gaps, seconds = [problem.start], [problem.first_gap], [0.0]
    goal = CONVERGED_GAP * problem.first_gap + LOSS_ROUNDING * problem.least_loss
    resumed = perf_counter()

    def report(theta: Floats) -> bool:
        nonlocal resumed
        seconds.append(seconds[-1] + perf_counter() - resumed)
        thetas.append(theta.copy())
        gaps.append(problem.gap(theta))
        resumed = perf_counter()  # measuring is not the solver's work
        return not goal < gaps[-1] < np.inf or len(gaps) > MAX_ITERATIONS

    if problem.first_gap > goal:
        method.solve(problem, rate, report)
    return Trace(
        method,
        _outcome(method, problem, np.array(thetas), np.array(gaps), goal),
        np.array(seconds),
        np.array(gaps),
        np.array([np.linalg.norm(problem.objective.gradient(theta)) for theta in thetas]),
        np.array([problem.distance(theta) for theta in thetas]),
        thetas[-1],
    )


def _outcome(
    method: Method, problem: Problem, thetas: Floats, gaps: Floats, goal: float
) -> Outcome:
    last, halfway = gaps[-1], (len(gaps) - 1) // 2
    if not np.isfinite(last):
        return "overflow"
    if problem.answer is None:
        grew = problem.distance(thetas[-1]) > problem.distance(thetas[halfway])
        if last <= goal or (grew and last < STALLED_SHARE * gaps[halfway]):
            return "growing"
    elif last <= goal:
        return "converged"
    if method.uses_rate:
        rises = gaps[1:] > gaps[:-1] * (1 + REAL_RISE)
        # Log loss has a bounded gradient, so too long a step bounces and never runs away.
        if problem.objective.quadratic and (rises[-RECENT:].all() or last > BLOWN_UP * gaps[0]):
            return "diverging"
        if rises[halfway:].mean() > RISING_SHARE:
            hovers = method.stochastic and np.median(gaps[halfway:]) < gaps[0]
            return "noisy" if hovers else "oscillating"
        steps = np.diff(thetas[-RECENT:], axis=0)
        if not method.stochastic and (np.sum(steps[1:] * steps[:-1], axis=1) < 0).all():
            return "oscillating"
    gave_up = len(gaps) <= MAX_ITERATIONS
    return "stalled" if gave_up or last > STALLED_SHARE * gaps[halfway] else "slow"
