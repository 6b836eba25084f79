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
from core.solvers.glm.separation import find_limit
from core.solvers.linalg.double_double import power_remainder
from core.solvers.linalg.matrix import Matrix
from core.solvers.solution import Solution
from core.spec import ModelSpec
from core.terms.encoders import NumericEncoder
from core.terms.model_data import ModelData

CERTAIN_LOG_ODDS = 40.0  # a probability that rounds to 1
MAX_ROUNDS, TOLERANCE = 30, 1e-9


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

    def nuisance(self, data: ModelData) -> tuple[float, ...] | None:
        """By turns with the coefficients, as in `MASS::glm.nb`."""
        cases, (rows, terms) = data.cases, data.matrix.shape
        if not (cases.spec.nuisance or cases.spec.model == "tweedie"):
            return None
        y, weights = cases.response, cases.weights_or_ones
        if cases.spec.weight_kind == "sampling" and "amounts" in cases.family.offers:
            weights = np.ones(rows)  # they would be read as precisions
        offset = np.zeros(rows) if data.matrix.offset is None else data.matrix.offset
        learned = cases.family.learn_nuisance(
            y, cases.family.level(y, weights, offset) + offset, weights
        )
        start = None
        # With few rows a term, the fit would leave no spread to learn from.
        for _ in range(MAX_ROUNDS if 2 * terms < rows else 0):
            if learned is None:
                break
            family = cases.family.having(learned)
            arrays = family, data.matrix, y, cases.weights
            fit = WorkingFit.of(*arrays, intercept=cases.spec.intercept, start=start)
            earlier, learned, start = (
                learned,
                family.learn_nuisance(y, fit.linear, weights),
                fit.solution,
            )
            if np.allclose(earlier, learned or (), rtol=TOLERANCE, atol=0):
                break
        return learned

    def penalised(self, data: ModelData, penalty: float, l1_ratio: float) -> Trained:
        trained = super().penalised(data, penalty, l1_ratio)
        # Absorbed effects follow the slopes exactly only near the η at which they were taken out.
        for _ in range(MAX_ROUNDS if data.spec.absorb and not data.cases.family.quadratic else 0):
            data = replace(data, around=trained.predictor.linear(data.matrix))
            earlier, trained = trained, super().penalised(data, penalty, l1_ratio)
            if np.allclose(earlier.solution.parameters, trained.solution.parameters, rtol=1e-7):
                break
        return trained

    def path_settings(self, spec: ModelSpec) -> PathSettings:
        family = spec.method.family
        # Squared error needs one pass over the rows for all penalties; any other loss, hundreds.
        if family.quadratic:
            return PathSettings(family, 60, (1e3, 1e-5), max_cells=None)
        return PathSettings(family, 25, (1e2, 1e-5), max_cells=1_000_000)

    def at_limit(self, data: ModelData, diverged: Trained) -> Trained:
        """Certain of the separated rows, and fitted to the others."""
        cases, intercept = data.cases, data.spec.intercept
        signs = cases.family.free_direction(cases.response)
        separation = (
            None if data.spec.absorb else find_limit(data.matrix, signs, intercept=intercept)
        )
        if separation is None:
            return diverged
        base, rest = np.zeros(len(separation.direction)), diverged.solution
        if not separation.complete:
            rest = self.unpenalised(data.take(np.flatnonzero(~separation.rows))).solution
            base = np.append(rest.intercept, rest.coefficients)
        start = data.matrix.linear(base[1:], base[0]) * signs
        gain = (data.matrix @ separation.direction[1:] + separation.direction[0]) * signs
        lengths = (CERTAIN_LOG_ODDS - start[separation.rows]) / gain[separation.rows]
        limit = base + np.max(lengths, initial=0) * separation.direction
        solution = Solution(limit[1:], float(limit[0]), NEWTON, "diverged", cuts=rest.cuts)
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
        test = self._limit_wald(data, trained, kind, contrasts)
        if not data.design.smooths:
            return test
        own = None if contrasts is None else contrasts[:, : 1 + len(data.design.terms)]
        factors = data.design.widening(own)
        return wald(
            test.estimate,
            test.se * np.pad(factors, (0, len(test.se) - len(factors)), constant_values=factors[0]),
            test.df,
            *test.covariances,
        )

    def _limit_wald(
        self, data: ModelData, trained: Trained, kind: CovarianceKind, contrasts: Floats | None
    ) -> Wald:
        """Under separation these are the limits: the tests on the rows that still overlap."""
        if (separation := trained.separation) is None:
            test = self.finite_wald(data, trained, kind, contrasts)
            unknown = test.estimate * np.nan
            return wald(unknown, unknown) if trained.solution.stop == "diverged" else test
        cuts = [separation.intercept_diverges] * len(trained.solution.cuts)
        finite = np.where([separation.intercept_diverges, *separation.diverging, *cuts], np.nan, 1)
        if contrasts is not None:  # the separated rows are certain, and add nothing to an effect
            finite = np.ones(len(contrasts))
        if separation.complete:
            return wald(finite * np.nan, finite * np.nan)
        data = data.take(np.flatnonzero(~separation.rows))
        test = self.finite_wald(
            data, replace(trained, working=working_fit(data, trained.solution)), kind, contrasts
        )
        return wald(test.estimate * finite, test.se * finite, test.df, *test.covariances)

    def finite_wald(
        self, data: ModelData, trained: Trained, kind: CovarianceKind, contrasts: Floats | None
    ) -> Wald:
        return super().wald(data, trained, kind, contrasts)


def working_fit(data: ModelData, solution: Solution) -> WorkingFit:
    cases = data.cases
    return WorkingFit(
        cases.family.having(solution.cuts) if solution.cuts else cases.family,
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
