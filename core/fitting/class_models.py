"""Classifiers for several classes that are built from binary ones."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from core.arrays import Ints
from core.models.output_codes import error_correcting, one_vs_one, one_vs_rest
from core.solvers.solution import Solution
from core.spec import ModelSpec
from core.terms.model_data import ModelData


def code_of(spec: ModelSpec, classes: int) -> Ints | None:
    """(classes, classifiers): +1, −1, or 0 where a classifier leaves the class out."""
    if spec.model == "ecoc":
        return error_correcting(classes, spec.seed)
    if spec.model in ("ovr", "ovo"):
        return one_vs_rest(classes) if spec.model == "ovr" else one_vs_one(classes)
    return None


def binary_problems(data: ModelData, code: Ints) -> Iterator[ModelData]:
    cases = data.cases.revised(
        task="binary",
        model="logistic",
        penalty=data.cases.spec.penalty,
        l1_ratio=data.cases.spec.l1_ratio,
    )
    for column in code.T:
        sides = column[cases.outcome.astype(np.int64)]
        rows = np.flatnonzero(sides)
        # The two names are placeholders: each side may hold several classes.
        own = replace(cases.take(rows), outcome=(sides[rows] > 0) * 1.0, classes=cases.classes[:2])
        yield ModelData(own, data.design, data.matrix if sides.all() else data.matrix[rows])


def stacked(solutions: list[Solution]) -> Solution:
    return replace(
        max(solutions, key=lambda solution: (solution.stop != "converged", solution.gap)),
        coefficients=np.column_stack([solution.coefficients for solution in solutions]),
        intercept=0.0,
        intercepts=np.array([solution.intercept for solution in solutions]),
    )
