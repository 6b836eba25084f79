"""The last pass: what standard errors and held-out scores need of every row."""

from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np
from scipy.special import expit, logit

from core.arrays import Floats, Ints
from core.data.folds import NEVER_HELD_OUT
from core.differences import Difference
from core.inference.clustered import cr1_of_sums, cr2_of_sums
from core.inference.covariance import Covariance, hc3_meat, independent_meat
from core.inference.newey_west import Periods, newey_west_of_sums
from core.inference.working_fit import FULL_LEVERAGE, WorkingFit
from core.methods import CovarianceKind
from core.metrics.classes import class_counts
from core.metrics.losses import difference_of
from core.metrics.ranking import threshold_counts
from core.metrics.scoring import as_numbers, scorer
from core.models.predictor import Predictor
from core.partitioned.blocks import TIME, Block, Recipe
from core.solvers.linalg.basis import Basis
from core.solvers.linalg.row_products import add_by_code
from core.solvers.solution import Solution
from core.spec import DEFAULT_THRESHOLD
from core.terms.model_data import Sums

BINS, LOG_ODDS = 2**15, 16.0  # probabilities are ranked in these bins, within this of even odds
STRETCH = 20  # periods, whose losses count as one cluster where errors carry over


def _by_cluster(codes: Ints, count: int, values: Floats) -> Floats:
    add_by_code(sums := np.zeros((count, values.shape[1])), codes, values, np.ones(len(codes)))
    return sums


@dataclass(frozen=True)
class Scoring:
    recipe: Recipe
    basis: Basis
    plain: Solution
    chosen: Solution
    rivals: dict[str, list[Predictor]]  # each fold's, with "chosen" first
    means: Floats  # of each fold's training rows
    levels: Floats | None  # the baseline's intercepts, where there is an offset
    threshold: float
    cr2: tuple[str, ...]  # the ways that get it, which takes a matrix for each cluster

    def __call__(self, block: Block) -> Sums:
        folds = (each for each in block.by_fold.items() if each[0] != NEVER_HELD_OUT)
        return sum((self._held_out(block, *each) for each in folds), self._in_sample(block))

    def _in_sample(self, block: Block) -> Sums:
        cases, matrix, basis = block.cases, block.matrix, self.basis
        family, y, weights = cases.family, cases.response, cases.weights_or_ones
        fit = WorkingFit(family, matrix, y, cases.weights, self.plain)
        copies = weights if cases.counted else np.ones(len(y))
        leverage = basis.leverage(matrix, fit.working_weights)
        leverage = np.where(leverage > FULL_LEVERAGE * copies, copies, leverage)
        linear = matrix.linear(self.chosen.coefficients, self.chosen.intercept)
        likelihoods = family.log_likelihoods(y, linear, weights)
        centre = (
            self.plain.intercept * cases.spec.intercept + basis.center @ self.plain.coefficients
        )
        centre = centre + (0 if matrix.offset is None else matrix.offset)
        sums = Sums(
            observations=copies.sum(),
            pearson=fit.residuals @ fit.residuals,
            deviance=weights @ family.unit_deviance(y, linear),
            likelihood=np.nan if likelihoods is None else likelihoods.sum(),
            log_weights=np.log(weights / copies).sum(),
            response=weights @ np.vander(y - centre, 3),
            hc3=hc3_meat(matrix, basis, fit.scores, leverage, copies),
        )
        if not block.clusters:
            return sums
        Q = basis.orthonormal(matrix)
        for way, codes in block.clusters.items():
            count = self.recipe.count(way)
            values = np.column_stack([copies, Q * fit.scores[:, None]])
            sums[f"scores {way}"] = _by_cluster(codes, count, values)
            if way == TIME:
                values = np.column_stack([np.ones(len(y)), fit.residuals, Q * fit.root[:, None]])
                sums["periods"] = _by_cluster(codes, count, values)
            for code in np.unique(codes).tolist() if way in self.cr2 else ():
                own = np.flatnonzero(codes == code)
                sums[f"gram {way} {code}"] = independent_meat(
                    matrix.take(own), basis, fit.root[own]
                )
        return sums

    def _held_out(self, block: Block, fold: int, rows: Ints) -> Sums:
        cases, matrix = block.cases.take(rows), block.matrix.take(rows)
        models = [each[fold] for each in self.rivals.values()]
        if not models[0].design.matches(block.design):
            matrix = models[0].design.matrix(cases.dataset.frame, cases.positions)
        baseline = np.full(len(cases), self.means[fold])
        if self.levels is not None and matrix.offset is not None:
            baseline = cases.family.mean(self.levels[fold] + matrix.offset)
        expected = np.array([*(m.expected(m.linear(matrix)) for m in models), baseline])
        if cases.spec.trials:
            cases, expected = as_numbers(cases, expected)
        y, weights = cases.outcome, cases.weights_or_ones
        losses = [scorer(cases.spec).row_losses(y, each) for each in expected]
        parts = np.column_stack([*losses, np.ones(len(y))]) * weights[:, None]
        errors = y - expected[[0, -1]]
        sums = Sums(
            scored=len(y),
            losses=parts.sum(axis=0),
            products=parts.T @ parts,
            errors=np.array([abs(errors), errors**2, expected[[0, -1]]]) @ weights,
            outcome=weights @ np.vander(y - self.means[0], 3),
        )
        for way, codes in list(block.clusters.items())[:1]:
            pooled = codes[rows] // (STRETCH if way == TIME else 1)
            sums["clustered losses"] = _by_cluster(pooled, self.recipe.count(way), parts)
        if cases.classes:
            # Folds of groups or of time differ in base rate, so rows rank above their own fold's.
            rate = (
                self.means[fold] if self.recipe.folds.forward or self.recipe.kept_together else 0.5
            )
            places = ((logit(expected[0]) - logit(rate)) / LOG_ODDS).clip(-1, 1) * (
                BINS - 1
            ) / 2 + BINS / 2
            cells = y.astype(np.int64) * BINS + places.astype(np.int64)
            sums["ranks"] = np.bincount(cells, weights, 2 * BINS)
            flagged = expected[0] >= self.threshold, expected[-1] >= DEFAULT_THRESHOLD
            outcomes = 2 * y.astype(np.int64)
            sums["flagged"] = np.array([np.bincount(outcomes + f, weights, 4) for f in flagged])
        return sums


def squares_about_mean(sums: Floats) -> float:
    """From the sums of w y², w y and w."""
    return float(sums[0] - sums[1] ** 2 / sums[2])


@dataclass(frozen=True)
class HeldOutSums:
    sums: Sums
    names: list[str]  # of the models, with "chosen" first and "baseline" last
    root: bool

    def _mean(self, name: str) -> float:
        return float(self.sums["losses"][self.names.index(name)] / self.sums["losses"][-1])

    def loss(self, name: str) -> float:
        return float(self._mean(name) ** (0.5 if self.root else 1))

    def difference(self, name: str, reference: str) -> Difference:
        own, other = self._mean(name), self._mean(reference)
        contrast = np.append(np.zeros(len(self.names)), other - own)
        contrast[[self.names.index(name), self.names.index(reference)]] = 1, -1
        contrast /= self.sums["losses"][-1]
        squares, count = contrast @ self.sums["products"] @ contrast, self.sums["scored"]
        if (parts := self.sums.get("clustered losses")) is not None:
            squares, count = np.square(parts @ contrast).sum(), np.count_nonzero(parts[:, -1])
        return difference_of(own - other, max(squares, 0), count, own, other, root=self.root)

    def scores(self, name: str) -> dict[str, float]:
        """Of "chosen" or "baseline"."""
        weight, baseline = self.sums["losses"][-1], name == "baseline"
        size, square, level = self.sums["errors"][:, int(baseline)] / weight
        if self.root:
            explained = 1 - square * weight / squares_about_mean(self.sums["outcome"])
            return {"rmse": self.loss(name), "mae": size, "r_squared": explained}
        ranks, y = self.sums["ranks"], np.arange(2.0).repeat(BINS)
        scores = np.tile(expit(np.linspace(-LOG_ODDS, LOG_ODDS, BINS)), 2)
        counts = threshold_counts(
            y[ranks > 0], scores[ranks > 0] * (not baseline), ranks[ranks > 0]
        )
        confusion = np.arange(4.0) // 2, np.arange(4.0) % 2, 2, self.sums["flagged"][int(baseline)]
        return {
            "log_loss": self.loss(name),
            "auc": counts.auc,
            "average_precision": counts.average_precision,
            "brier": square,
            "mean_probability": level,
            "macro_f1": class_counts(*confusion).macro_f1,
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class SummedFit(WorkingFit):
    """It holds the sample's rows, and its covariances are those of all the rows."""

    sums: Sums = field(repr=False)
    whole_basis: Basis = field(repr=False)
    ways: tuple[str, ...]
    cr2: tuple[str, ...]

    @cached_property
    def basis(self) -> Basis:
        return self.whole_basis

    @cached_property
    def observations(self) -> int:
        return round(float(self.sums["observations"]))

    @cached_property
    def dispersion(self) -> float:
        return self.family.dispersion or float(self.sums["pearson"] / self.df)

    def vcov(
        self,
        kind: CovarianceKind = "classical",
        codes: Ints | None = None,
        contrasts: Floats | None = None,
    ) -> Covariance:
        """Those of two ways of clustering are added, which errs on the wide side."""
        classical = super().vcov("classical", None, contrasts)
        if kind == "classical":
            return classical
        if kind == "hc3":
            df = self.df if self.family.dispersion is None else np.inf
            return replace(classical, meat=self.sums["hc3"], df=df)
        if kind == "newey_west":
            own = self.sums["periods"][used := self.sums["periods"][:, 0] > 0]
            totals = Periods(
                own[:, 0], own[:, 1], own[:, 2:], self.sums[f"scores {TIME}"][used, 1:]
            )
            tied = codes is not None and codes.max() + 1 < len(codes)
            independent = self.sums["hc3"] if tied else None
            return newey_west_of_sums(classical.loadings, classical.defined, totals, independent)
        parts = [self._clustered(classical, way, cr2=kind == "cr2") for way in self.ways]
        fewest = reduce(np.minimum, (each.df for each in parts))
        return replace(classical, meat=np.sum([each.meat for each in parts], axis=0), df=fewest)

    def _clustered(self, classical: Covariance, way: str, *, cr2: bool) -> Covariance:
        used = np.flatnonzero((scores := self.sums[f"scores {way}"])[:, 0])
        known = classical.loadings, classical.defined, scores[used, 1:]
        if cr2 and way in self.cr2:
            return cr2_of_sums(*known, np.array([self.sums[f"gram {way} {k}"] for k in used]))
        return cr1_of_sums(*known, ((self.observations - 1) / self.df) ** self.family.quadratic)
