"""A search's rows, on which specs are scored without a full diagnosis."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from core.arrays import Floats, Ints, RowIndex
from core.data.cases import Cases
from core.data.cells import present
from core.data.folds import Folds
from core.data.transforms import outcome_of, response_of, smearing
from core.inference.working_fit import WorkingFit
from core.metrics.losses import paired_difference
from core.solvers.linalg.matrix import Matrix
from core.solvers.solution import Solution
from core.spec import ModelSpec, Transform
from core.terms.design import Design
from core.terms.encoders import NumericEncoder

RIDGE_GRID = (1.0, 0.1, 1e-2, 1e-3, 1e-4, 1e-5)  # ridge loss is flat enough for whole decades
SMEARING_GROUPS = 8  # coarse, but enough to rank candidates
STANDARD_ERRORS_IN_INTERVAL = 3.92
# These stand in for no penalty, and keep aliased fits and separated ones finite.
LEAST_SQUARES_PENALTY, LEAST_PENALTY = 1e-8, 1e-6
LEAST_UNEXPLAINED = 1e-10  # of 1 − leverage


@dataclass(frozen=True, eq=False)
class Scored:
    spec: ModelSpec
    terms: int
    penalty: float
    fit: WorkingFit
    slopes: dict[int, Floats]  # by the id of each block of terms, to start similar fits from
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
        self._clusters = cases.take(folds.scored).clusters
        self._offset = design.offsets(cases.dataset.frame, cases.positions)
        self._levels = design.levels(cases.dataset.frame, cases.positions)

    def column(self, name: str, transform: Transform | None, knots: int) -> Floats:
        key = (name, transform, knots)
        if key not in self._columns:
            self._columns[key] = self._standardised(self._encoded(*key))
        return self._columns[key]

    def product(self, pair: tuple[str, str], spec: ModelSpec) -> Floats:
        key = tuple((name, spec.transforms.get(name)) for name in pair)
        if key not in self._products:
            # Centring first spans the same terms more accurately, but a penalty would notice.
            source = self._encoded if spec.method.penalty or not spec.intercept else self.column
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
        if like is not None:
            return self._scored(spec, blocks, like.penalty, like)
        if spec.penalty != "cv":
            return self._scored(spec, blocks, (spec.penalty or 0) * (1 - (spec.l1_ratio or 0)))
        path = [self._scored(spec, blocks, RIDGE_GRID[0])]
        for penalty in RIDGE_GRID[1:]:
            path.append(self._scored(spec, blocks, penalty, path[-1]))
        return min(path, key=lambda scored: self.mean(scored.fitted_losses))

    def mean(self, losses: Floats) -> float:
        return float(np.average(losses, weights=self.weights[self._rows]))

    def clarity(self, losses: Floats, reference: Floats) -> float:
        """The held-out gain over `reference`, in standard errors."""
        gap = paired_difference(losses, reference, self.weights[self._rows], self._clusters)
        width = gap.high - gap.low
        return -gap.change * STANDARD_ERRORS_IN_INTERVAL / width if width else 0.0

    def noise(self, scored: Scored) -> float:
        """The deviance that one useless term is expected to remove."""
        spare = max(
            len(self.cases)
            - scored.terms
            - (within.fixed.rank - 1 if (within := scored.fit.within) else 0),
            1,
        )
        return self.cases.family.dispersion or float(np.square(scored.fit.residuals).sum()) / spare

    def _scored(
        self, spec: ModelSpec, blocks: list[Floats], penalty: float, like: Scored | None = None
    ) -> Scored:
        family, y, rows = self.cases.family, response_of(self.cases.outcome, spec), self._rows
        X, start = Matrix(np.hstack(blocks), offset=self._offset, levels=self._levels), None
        if like is not None:
            slopes = [like.slopes.get(id(block), np.zeros(block.shape[1])) for block in blocks]
            start = replace(like.fit.solution, coefficients=np.concatenate(slopes))
        least = max(penalty, LEAST_SQUARES_PENALTY if family.quadratic else LEAST_PENALTY)

        def fit_to(seen: RowIndex, start: Solution | None) -> WorkingFit:
            own = X.take(seen), y[seen], (weights := self.weights[seen])
            ridge = least * weights.sum()
            return WorkingFit.of(family, *own, intercept=spec.intercept, ridge=ridge, start=start)

        fit = fit_to(slice(None), start)
        # Leaving each row out: exact for squared error, and otherwise one Newton step.
        odds = fit.leverage / np.maximum(1 - fit.leverage, LEAST_UNEXPLAINED)
        linear = fit.linear - fit.working_residuals * odds
        for seen, unseen in (
            self.folds if self.folds.forward or self.cases.kept_together is not None else ()
        ):
            linear[unseen] = fit_to(seen, fit.solution).predict(X.take(unseen))
        losses = fitted_losses = family.unit_deviance(y[rows], linear[rows])
        if spec.transformed:
            offsets = np.array(smearing(y - fit.linear, self.weights, spec, SMEARING_GROUPS))
            expected = outcome_of(linear[rows] + offsets[:, None], spec).mean(axis=0)
            losses = (self.cases.outcome[rows] - expected) ** 2
        own_slopes = np.split(fit.coefficients, np.cumsum([block.shape[1] for block in blocks]))
        by_block = dict(zip(map(id, blocks), own_slopes, strict=False))
        terms = X.shape[1] + spec.intercept
        return Scored(spec, terms, penalty, fit, by_block, fitted_losses, losses, self.mean(losses))

    @cached_property
    def _fixed(self) -> Floats:
        """The indicators of empty cells."""
        gaps = [~present(self.cases.column(name)) for name in self.design.indicators]
        return self._standardised(np.array(gaps, dtype=np.float64).reshape(-1, len(self.cases)).T)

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
        """Unit spread, and centred if there is an intercept. A constant column becomes zero."""
        spreads = Matrix(terms).spreads(self.weights)
        centre = self.weights @ terms / len(terms) * self.cases.spec.intercept
        return (terms - centre) / np.where(spreads > 0, spreads, np.inf)
