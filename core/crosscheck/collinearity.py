"""Statistics of the design matrix, and how much accuracy it leaves the other libraries."""

import numpy as np

from core.arrays import Floats
from core.crosscheck.ledger import EXACT, Ledger
from core.crosscheck.problem import EPSILON, ROUNDINGS, Problem
from core.terms.model_data import ModelData
from core.wording import number

LOOSEST = 1e-2  # agreement to fewer digits than this shows nothing


def allow_for_rounding(ledger: Ledger, problem: Problem) -> None:
    if problem.rounding <= EXACT:
        return
    ledger.tolerance = problem.rounding
    if problem.condition > problem.offset:
        cause = (
            f"The standardised columns have a condition number of {number(problem.condition, 2)}. "
            "statsmodels and scikit-learn lose digits to it, having no extended precision"
        )
    else:
        cause = "Some columns vary very little for their size, which costs every library digits"
    ledger.notes.append(f"{cause}, so the tolerance is widened to {problem.rounding:.0e}.")


def check_collinearity(
    ledger: Ledger, data: ModelData, problem: Problem, weights: Floats | None = None
) -> None:
    """`weights` replace the rows' own in the VIFs."""
    from statsmodels.regression.linear_model import OLS
    from statsmodels.stats.weightstats import DescrStatsW

    stored = ledger.run.statistics
    if problem.aliased:
        ledger.notes.append(
            "Some terms are exact combinations of others, so VIFs and the condition number are "
            "not compared."
        )
        return
    raw = problem.with_constant(data.matrix[:])
    # The triangular factor has the same singular values, and is small.
    triangle = np.linalg.qr(raw / np.linalg.norm(raw, axis=0), mode="r")
    condition = OLS(np.ones(len(triangle)), triangle, hasconst=False).fit().condition_number
    if (lost := ROUNDINGS * EPSILON * condition) < LOOSEST:
        ours = stored.condition_number
        ledger.compare("Condition number", "statsmodels", ours, condition, tolerance=lost)
    else:
        ledger.notes.append("The condition number is too large for statsmodels to measure.")

    groups = data.design.groups
    if problem.squared_rounding > LOOSEST or not groups:
        ledger.notes.append("VIFs are not compared: there are too few digits left to form them.")
        return
    weights = problem.weights if weights is None else weights
    correlation = np.atleast_2d(DescrStatsW(problem.columns, weights).corrcoef)
    if not np.isfinite(correlation).all() or np.linalg.cond(correlation) * EPSILON > LOOSEST:
        ledger.notes.append("VIFs are not compared: the columns add up to a constant.")
        return
    # statsmodels has no VIF for a group of terms, so Fox and Monette's is formed here.
    inverse = np.linalg.inv(correlation)
    blocks = [np.ix_(group.indices, group.indices) for group in groups]
    ledger.compare(
        "VIF",
        "statsmodels",
        [(stored.gvif or {})[group.name] for group in groups],
        [np.linalg.det(correlation[block] @ inverse[block]) for block in blocks],
        lambda index: groups[index].name,
        tolerance=ROUNDINGS * EPSILON * float(np.linalg.cond(correlation)),
    )
