"""A generalised linear model of the spec's family: least squares, logistic regression and so on."""

from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.inference.wald import Wald, wald
from core.inference.working_fit import WorkingFit
from core.methods import CovarianceKind
from core.models.estimator import Trained
from core.models.likelihood import MaximumLikelihood
from core.models.predictor import predictor_of
from core.models.tuning import PathSettings
from core.solvers.glm.newton import NEWTON
from core.solvers.glm.separation import find_separation
from core.solvers.linalg.double_double import power_remainder
from core.solvers.linalg.matrix import Matrix
from core.solvers.solution import Solution
from core.spec import ModelSpec
from core.terms.encoders import NumericEncoder
from core.terms.model_data import ModelData

CERTAIN_LOG_ODDS = 40.0  # a probability that rounds to 1


class GLM(MaximumLikelihood):
    def unpenalised(self, data: ModelData, start: Solution | None = None) -> Trained:
        cases, intercept = data.cases, data.spec.intercept
        arrays = data.matrix, cases.response, cases.weights
        working = WorkingFit.of(
            cases.family,
            *arrays,
            intercept=intercept,
            start=start,
            low=_remainders(data),
            within=data.within,
        )
        if cases.counted:
            working = replace(working, counts=True)
        return Trained(predictor_of(data, working.solution), working.solution, working)

    def path_settings(self, spec: ModelSpec) -> PathSettings:
        family = spec.method.family
        # Squared error needs one pass over the rows for all penalties; any other loss, hundreds.
        if family.quadratic:
            return PathSettings(family, 60, (1e3, 1e-5), max_cells=None)
        return PathSettings(family, 25, (1e2, 1e-5), max_cells=1_500_000)

    def at_limit(self, data: ModelData, diverged: Trained) -> Trained:
        """Certain of the separated rows, and fitted to the others."""
        cases, intercept = data.cases, data.spec.intercept
        signs = cases.family.free_direction(cases.response)
        if (separation := find_separation(data.matrix, signs, intercept=intercept)) is None:
            return diverged
        base = np.zeros(len(separation.direction))
        if not separation.complete:
            rest = self.unpenalised(data.take(np.flatnonzero(~separation.rows))).solution
            base = np.append(rest.intercept, rest.coefficients)
        start = data.matrix.linear(base[1:], base[0]) * signs
        gain = (data.matrix @ separation.direction[1:] + separation.direction[0]) * signs
        lengths = (CERTAIN_LOG_ODDS - start[separation.rows]) / gain[separation.rows]
        limit = base + np.max(lengths, initial=0) * separation.direction
        solution = Solution(limit[1:], float(limit[0]), NEWTON, "diverged")
        return Trained(
            predictor_of(data, solution), solution, working_fit(data, solution), separation
        )

    def wald(
        self,
        data: ModelData,
        trained: Trained,
        kind: CovarianceKind,
        contrasts: Floats | None = None,
    ) -> Wald:
        """Under separation these are the limits: the tests on the rows that still overlap."""
        if (separation := trained.separation) is None:
            return super().wald(data, trained, kind, contrasts)
        finite = np.where(np.append(separation.intercept_diverges, separation.diverging), np.nan, 1)
        if contrasts is not None:  # the separated rows are certain, and add nothing to an effect
            finite = np.ones(len(contrasts))
        if separation.complete:
            return wald(finite * np.nan, finite * np.nan)
        data = data.take(np.flatnonzero(~separation.rows))
        test = super().wald(
            data, replace(trained, working=working_fit(data, trained.solution)), kind, contrasts
        )
        return wald(test.estimate * finite, test.se * finite, test.df)


def working_fit(data: ModelData, solution: Solution) -> WorkingFit:
    cases = data.cases
    return WorkingFit(
        cases.family,
        data.matrix,
        cases.response,
        cases.weights,
        solution,
        data.spec.intercept,
        counts=cases.counted,
    )


def _remainders(data: ModelData) -> Matrix | None:
    """What rounding took from each power of a column; high-degree fits need it back."""
    powered = [e for e in data.design.encoders if isinstance(e, NumericEncoder) and e.degree > 1]
    if not powered or not data.cases.family.quadratic or data.spec.absorb:
        return None
    matrix, remainders = data.matrix, np.zeros_like(data.matrix.dense)
    firsts = {group.name: group.indices[0] for group in data.design.groups}
    for encoder in powered:
        first = int(np.searchsorted(matrix.numeric, firsts[encoder.column]))
        for power in range(2, encoder.degree + 1):
            remainders[:, first + power - 1] = power_remainder(
                matrix.dense[:, first] - encoder.centre, power
            )
    return Matrix(remainders, None if matrix.sparse is None else matrix.sparse * 0, matrix.coded)


ESTIMATOR = GLM()
