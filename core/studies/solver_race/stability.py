"""The condition number, the safe learning rate, and a check of the gradient."""

import numpy as np

from core.evidence import Metric
from core.solvers.linalg.row_blocks import EPSILON
from core.studies.solver_race.objectives import Objective
from core.studies.solver_race.problem import Problem
from core.wording import count, number

# Singular values resolve a ratio of about 1e15, and eigenvalues are their squares.
MEASURABLE_CONDITION = 1e30
# Balances the error of the difference formula against rounding, leaving about ten digits.
STEP = EPSILON ** (1 / 3)
# Far above that rounding, and far below any slip in a formula.
AGREEMENT = 1e-6


def stability_metrics(problem: Problem) -> tuple[Metric, ...]:
    used = problem.objective
    other = problem.original if problem.standardised else problem.standard
    otherwise = "In original units" if problem.standardised else "Standardised,"
    aliased = ""
    if problem.aliased:
        aliased = f" Not counting {count(len(problem.aliased), 'aliased term')}: that is infinite."
    metrics = [
        Metric(
            label="Stability bound",
            value=number(used.safe_rate),
            explanation=f"Gradient descent is safe below {2 / used.most_curvature:g}/μ, where μ = "
            f"{number(used.eigenvalues[0])} is the top eigenvalue of XᵀX/n. "
            f"{otherwise} the bound is {number(other.safe_rate)}.",
        ),
        Metric(
            label="Condition number of XᵀX",
            value=_condition(problem, used),
            explanation="Gradient descent needs steps in proportion to it. "
            f"{otherwise} it is {_condition(problem, other)}.{aliased}",
        ),
    ]
    if not used.quadratic and (limit := problem.settling_rate) is not None:
        metrics.append(
            Metric(
                label="Highest rate that can settle",
                value=number(limit),
                explanation="Log loss is flatter at its answer than the bound allows for, so "
                f"rates up to {number(limit / used.safe_rate)} times the bound may still converge.",
            )
        )
    return tuple(metrics)


def _condition(problem: Problem, objective: Objective) -> str:
    condition = problem.condition(objective)
    if condition > MEASURABLE_CONDITION:
        return f"over {number(MEASURABLE_CONDITION, 1)}"
    return number(condition)


def gradient_error(objective: Objective, seed: int) -> float:
    """The relative error at a random θ, with each term scaled so that all count alike."""
    size = np.sqrt(objective.w @ objective.y**2) if objective.quadratic else 1.0
    units = (size or 1.0) / objective.lengths
    theta = np.random.default_rng(seed).normal(size=len(units)) * units / np.sqrt(len(units))
    rises = [objective.value(theta + h) - objective.value(theta - h) for h in np.diag(STEP * units)]
    numerical, formula = np.array(rises) / (2 * STEP), objective.gradient(theta) * units
    larger = max(np.linalg.norm(numerical), np.linalg.norm(formula))
    return float(np.linalg.norm(numerical - formula) / (larger or 1.0))


def gradient_check(objective: Objective, seed: int) -> Metric:
    error = gradient_error(objective, seed)
    return Metric(
        label=f"Gradient check: {'passed' if error < AGREEMENT else 'failed'}",
        value=number(error, 2),
        explanation="The relative error between the gradient's formula and central differences, "
        f"at a random point. Under {number(AGREEMENT, 1)} is agreement.",
    )
