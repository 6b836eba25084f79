"""A search's rows, on which specs are scored without a full diagnosis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Floats, Ints
from core.data.cases import Cases
from core.data.cells import present
from core.data.folds import Folds
from core.data.transforms import outcome_of, response_of, smearing
from core.metrics.losses import paired_difference
from core.remedies.quick_fit import Problem, QuickFit, standardised
from core.spec import ModelSpec, Transform
from core.terms.design import Design
from core.terms.encoders import NumericEncoder

RIDGE_GRID = (1.0, 0.1, 1e-2, 1e-3, 1e-4, 1e-5)  # ridge loss is flat enough for whole decades
SMEARING_GROUPS = 8  # coarse, but enough to rank candidates
STANDARD_ERRORS_IN_INTERVAL = 3.92


@dataclass(frozen=True, eq=False)
class Scored:
    spec: ModelSpec
    terms: int
    penalty: float
    fit: QuickFit
    fitted_losses: Floats  # of held-out rows, on the scale that is fitted
    losses: Floats  # the same in the target's own units
    loss: float  # their mean


class Workbench:
    """Any penalty is stood in for by ridge. Only the proof runs the spec's own procedure."""

    def __init__(self, cases: Cases, design: Design, folds: Folds) -> None:
        self.cases, self.design, self.folds = cases, design, folds
        given = cases.weights_or_ones
        self.weights: Floats = given / given.mean()
        self._columns: dict[tuple[str, Transform | None, int], Floats] = {}
        self._products: dict[tuple[tuple[str, Transform | None], ...], Floats] = {}
        self._rows: Ints = folds.scored

    def column(self, name: str, transform: Transform | None, knots: int) -> Floats:
        key = (name, transform, knots)
        if key not in self._columns:
            self._columns[key] = self._standardised(self._encoded(*key))
        return self._columns[key]

    def product(self, pair: tuple[str, str], spec: ModelSpec) -> Floats:
        key = tuple((name, spec.transforms.get(name)) for name in pair)
        if key not in self._products:
            # Centring first spans the same terms more accurately, but a penalty would notice.
            source = self._encoded if spec.penalty_kind or not spec.intercept else self.column
            first, second = (
                source(name, transform, 0)[:, : self.design.by_column[name].main_terms]
                for name, transform in key
            )
            terms = (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)
            self._products[key] = self._standardised(terms)
        return self._products[key]

    def score(self, spec: ModelSpec, like: Scored | None = None) -> Scored:
        """`like` is a similar model, whose penalty is kept and whose fit is the starting point."""
        blocks = [self._fixed]
        for name in self.design.by_column:
            blocks.append(self.column(name, spec.transforms.get(name), spec.splines.get(name, 0)))
        blocks += [self.product(pair, spec) for pair in spec.interactions if self._has(pair)]
        response = response_of(self.cases.outcome, spec)
        matrix = np.concatenate([block.T for block in blocks]).T
        problem = Problem(matrix, response, self.weights, bool(self.cases.classes), spec.intercept)
        if like is not None:
            return self._scored(spec, problem, like.penalty, like.fit.linear)
        if spec.penalty != "cv":
            return self._scored(spec, problem, (spec.penalty or 0) * (1 - (spec.l1_ratio or 0)))
        path = [self._scored(spec, problem, RIDGE_GRID[0])]
        for penalty in RIDGE_GRID[1:]:
            path.append(self._scored(spec, problem, penalty, path[-1].fit.linear))
        return min(path, key=lambda scored: self.mean(scored.fitted_losses))

    def mean(self, losses: Floats) -> float:
        return float(np.average(losses, weights=self.weights[self._rows]))

    def clarity(self, losses: Floats, reference: Floats) -> float:
        """The held-out gain over `reference`, in standard errors."""
        gap = paired_difference(losses, reference, self.weights[self._rows], self.cases.clusters)
        width = gap.high - gap.low
        return -gap.change * STANDARD_ERRORS_IN_INTERVAL / width if width else 0.0

    def noise(self, scored: Scored) -> float:
        """The deviance that one useless term is expected to remove."""
        if self.cases.classes:
            return 1.0
        return scored.fit.deviance / max(len(self.cases) - scored.terms, 1)

    def _scored(
        self, spec: ModelSpec, problem: Problem, penalty: float, start: Floats | None = None
    ) -> Scored:
        fit = problem.fit(penalty, start)
        linear = fit.left_out
        if self.folds.forward or self.cases.spec.groups:
            linear = problem.across(self.folds, penalty, fit.linear)
        losses = fitted_losses = problem.losses(np.nan_to_num(linear))[self._rows]
        if spec.transformed:
            offsets = np.array(
                smearing(problem.y - fit.linear, self.weights, spec, SMEARING_GROUPS)
            )
            expected = outcome_of(linear[self._rows] + offsets[:, None], spec).mean(axis=0)
            losses = (self.cases.outcome[self._rows] - expected) ** 2
        terms = problem.X.shape[1]
        return Scored(spec, terms, penalty, fit, fitted_losses, losses, self.mean(losses))

    @cached_property
    def _fixed(self) -> Floats:
        """The constant, and the indicators of empty cells."""
        rows = len(self.cases)
        gaps = [~present(self.cases.column(name)) for name in self.design.indicators]
        indicators = self._standardised(np.array(gaps, dtype=np.float64).reshape(-1, rows).T)
        return np.hstack([np.ones((rows, int(self.cases.spec.intercept))), indicators])

    def _has(self, pair: tuple[str, str]) -> bool:
        return all(name in self.design.by_column for name in pair)

    def _encoded(self, name: str, transform: Transform | None, knots: int) -> Floats:
        encoder, cells = self.design.by_column[name], self.cases.column(name)
        if isinstance(encoder, NumericEncoder):
            spec = self.cases.spec.revise(
                transforms={name: transform} if transform else {},
                splines={name: knots} if knots else {},
            )
            encoder = NumericEncoder.learn(cells, spec)
        return np.array(encoder.encode(cells)).reshape(-1, len(cells)).T

    def _standardised(self, terms: Floats) -> Floats:
        return standardised(terms, self.weights, intercept=self.cases.spec.intercept)
