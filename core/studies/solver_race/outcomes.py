"""How each solver ended, and why, in words."""

import math
from collections.abc import Sequence

from core.evidence import Table
from core.studies.solver_race.problem import Problem
from core.studies.solver_race.race import CONVERGED_GAP, Outcome, Trace
from core.wording import count, number

LABELS: dict[Outcome, str] = {
    "converged": "Converged",
    "slow": "Still descending",
    "stalled": "Stalled",
    "noisy": "Hovering",
    "oscillating": "Oscillating",
    "diverging": "Diverging",
    "overflow": "Overflow (NaN)",
    "growing": "Weights keep growing",
}
# Below this share of the stability bound, the rate is the first thing to blame.
TIMID_RATE = 0.05
# Coefficients further than this from the exact ones are visibly different.
VISIBLE_DISTANCE = 0.01


def outcome_table(problem: Problem, traces: Sequence[Trace], rate: float) -> Table:
    arrived = sum(trace.outcome == "converged" for trace in traces)
    title = f"{arrived} of {len(traces)} solvers reached the least {problem.objective.name}"
    if problem.answer is None:
        title = "The classes are separated here, so no solver has a finite answer to reach"
    reading = (
        f"Converged means that {number(CONVERGED_GAP, 1)} of the starting loss gap is left. An "
        "iteration of SGD is a pass over the rows; of coordinate descent, a sweep over the terms."
    )
    if not problem.objective.quadratic:
        reading += " Log loss has no closed form."
    distance = "Length of weights" if problem.answer is None else "Distance from answer"
    return Table(
        title=title,
        reading=reading,
        headers=("Solver", "Outcome", "Iterations", "Time, ms", "Loss gap", distance, "Why"),
        rows=tuple(
            (
                trace.method.name,
                LABELS[trace.outcome],
                trace.iterations,
                1000 * float(trace.seconds[-1]),
                _finite(trace.gaps[-1]),
                _finite(trace.distances[-1]),
                explain(problem, trace, rate),
            )
            for trace in traces
        ),
    )


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def explain(problem: Problem, trace: Trace, rate: float) -> str:
    share = rate / problem.objective.safe_rate
    cause = f"The rate is {number(share)} times the stability bound."
    if share >= 1 and rate < problem.standard.safe_rate:
        cause += " Try standardising: that raises the bound above this rate."
    elif trace.method.stochastic:
        cause += " A batch can be steeper than the whole table, so SGD needs a lower one."
    match trace.outcome:
        case "converged" if trace.iterations == 0:
            return "The model with no slopes, where it starts, is already the answer."
        case "converged" if trace.distances[-1] > VISIBLE_DISTANCE:
            return "The loss is least, but so flat there that the coefficients still differ."
        case "converged":
            return "Its loss matches that of the exact answer."
        case "growing":
            return (
                "Larger weights always lower the loss on separated classes, so they end wherever "
                "the solver is stopped. A penalty gives a finite answer."
            )
        case "overflow":
            return (
                f"The loss outgrew the largest floating-point number after "
                f"{count(trace.iterations, 'iteration')}; from there it can only be infinite or "
                f"NaN. {cause}"
            )
        case "diverging":
            return f"Each step overshoots by more than the last, so the loss climbs. {cause}"
        case "oscillating":
            return f"Steps overshoot, and bounce from one side of the valley to the other. {cause}"
        case "noisy":
            return "Each batch pulls its own way. A lower rate quiets that noise, but is slower."
    progress = "It has all but stopped" if trace.outcome == "stalled" else "It needs more steps"
    return f"{progress}. {_hindrance(problem, trace, share)}"


def _hindrance(problem: Problem, trace: Trace, share: float) -> str:
    if trace.method.uses_rate and share < TIMID_RATE:
        return f"The rate is only {number(share, 1)} of the stability bound: raise it."
    if problem.answer is None:
        return "With separated classes the loss flattens out and has no minimum."
    if trace.method.uses_rate and share >= 1:
        return "The rate is at or past the stability bound: lower it."
    advice = "" if problem.standardised else " Try standardising."
    if problem.objective.quadratic or not problem.standardised:
        return f"The loss is a narrow valley, and progress along it is slow.{advice}"
    return "Correlated terms, or probabilities near 0 or 1, leave the loss flat in some direction."
