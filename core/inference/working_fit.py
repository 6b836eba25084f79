"""A fit as the weighted least squares of its last IRLS step, which is how checks see a model.

Definitions are those of R's `lm` and `glm`. Whatever is undefined is NaN.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from core.arrays import Floats, Ints, RowIndex, is_constant_within
from core.data.sampling import sample_rows
from core.families.distributions import Distribution
from core.families.family import Family
from core.inference.clustered import cr1, cr2
from core.inference.covariance import Covariance, Linearised, hc3_meat
from core.inference.newey_west import newey_west
from core.methods import CovarianceKind
from core.solvers.glm.absorbed import absorbing
from core.solvers.glm.newton import glm
from core.solvers.linalg.basis import Basis, factorise_rows
from core.solvers.linalg.fixed_effects import FixedEffects, Within
from core.solvers.linalg.matrix import Columns, Matrix
from core.solvers.linalg.row_blocks import sum_blocks
from core.solvers.solution import Solution
from core.solvers.squared_error.least_squares import LeastSquares, least_squares

FULL_LEVERAGE = 1 - 1e-8  # past this the fit is forced through the row, whose error is unseen
ROUNDING_MARGIN = 1_000  # a leverage within this many of the basis's rounding errors of 1 is 1
# Working weights underflow far out. These floors keep Pearson residuals finite: the first for a
# row that is predicted with certainty, the second for one that is certain and wrong.
MIN_INFORMATION, MIN_INFORMATION_PER_ERROR = 1e-300, 1e-12
CERTAIN = 30.0  # separated rows count as this far out, and so all alike
NOTHING_NEW = 1e-12  # of an added column's squared length: what the model leaves of it is rounding
MAX_DUMMY_CELLS = 20_000_000  # past this, CR2 ignores the leverage of levels that cross clusters
DISTRIBUTION_ROWS = 20_000
UNINFORMED = 1e10  # the variance, in that of the mean, along a direction that no row informs


@dataclass(frozen=True, eq=False)
class WorkingFit:
    family: Family
    matrix: Matrix  # (n, p)
    response: Floats
    weights: Floats | None  # the rows' own, and not the working ones
    solution: Solution
    intercept: bool = True
    ridge: float = 0.0  # times ‖b‖², added to the deviance
    order: Ints | None = None  # the rows in time, if their errors may follow one another
    clusters: tuple[Ints, ...] = ()  # each row's code in every grouping that may share errors
    counts: bool = False  # a weight stands for that many rows
    solved: LeastSquares | None = field(default=None, repr=False)  # for squared error
    within: Within | None = None  # with absorbed effects, what turned `raw` into `matrix`
    raw: Matrix | None = None

    @classmethod
    def of(
        cls,
        family: Family,
        X: Columns,
        y: Floats,
        weights: Floats | None = None,
        *,
        intercept: bool = True,
        ridge: float = 0.0,
        start: Solution | None = None,
        low: Columns | None = None,
        within: Within | None = None,
    ) -> Self:
        """Fit by maximum likelihood. `start` is for `glm`, and `low` for `least_squares`.

        `within` only saves work: the transformation, if it is already learned.
        """
        matrix, solved, raw = Matrix.of(X), None, None
        if within := within or absorbing(family, matrix, y, weights):
            raw, matrix = matrix, within(matrix)
        if family.quadratic:
            rest = y if matrix.offset is None else y - matrix.offset
            solved = least_squares(matrix, rest, weights, intercept=intercept, low=low, ridge=ridge)
            solution = solved.solution
        else:
            solution = glm(
                family, matrix, y, weights, intercept=intercept, start=start, ridge=ridge
            )
        return cls(
            family,
            matrix,
            y,
            weights,
            solution,
            intercept,
            ridge,
            solved=solved,
            within=within,
            raw=raw,
        )

    @property
    def terms(self) -> Matrix:
        """As they were given, before any absorbed effects were taken out."""
        return self.matrix if self.raw is None else self.raw

    def refit(
        self, X: Columns | None = None, y: Floats | None = None, start: Solution | None = None
    ) -> Self:
        """The same rows, with other terms or another response."""
        X, y = self.terms if X is None else X, self.response if y is None else y
        fit = self.of(
            self.family, X, y, self.weights, intercept=self.intercept, ridge=self.ridge, start=start
        )
        return replace(fit, order=self.order, clusters=self.clusters)

    def adding(self, columns: Floats) -> Self:
        wider = self.terms.adding(columns)
        slopes = np.pad(self.coefficients, (0, wider.shape[1] - len(self.coefficients)))
        return self.refit(wider, start=replace(self.solution, coefficients=slopes))

    def on_rows(self, rows: RowIndex) -> Self:
        """A fit to these rows alone, always with a constant. Absorbed effects stay as they are."""
        weights = None if self.weights is None else self.weights[rows]
        matrix, y = self.matrix.take(rows), self.response[rows]
        return self.of(self.family, matrix, y, weights, ridge=self.ridge)

    @cached_property
    def normalised(self) -> Self:
        """With weights that average 1, so that they say how much a row matters and not how many."""
        if self.weights is None or self.family.dispersion is None:  # φ absorbs their scale
            return self
        return replace(self, weights=self.weights / self.weights.mean())

    @property
    def prior_weights(self) -> Floats:
        return np.ones(len(self.response)) if self.weights is None else self.weights

    @property
    def coefficients(self) -> Floats:
        return self.solution.coefficients

    def predict(self, X: Columns) -> Floats:
        """η for any rows."""
        matrix = self.within(Matrix.of(X)) if self.within else Matrix.of(X)
        return matrix.linear(self.coefficients, self.solution.intercept)

    @cached_property
    def linear(self) -> Floats:
        return self.matrix.linear(self.coefficients, self.solution.intercept)

    @cached_property
    def scores(self) -> Floats:
        """Each row's derivative in η of the log-likelihood: weight times residual."""
        if self.solved:
            return self.prior_weights * self.solved.residuals
        return -self.prior_weights * self.family.gradient_hessian(self.response, self.linear)[0]

    @cached_property
    def working_weights(self) -> Floats:
        if self.solved:
            return self.prior_weights
        separated = self.solution.stop == "diverged"
        linear = self.linear.clip(-CERTAIN, CERTAIN) if separated else self.linear
        weights = self.prior_weights * self.family.information(linear)
        floor = np.maximum(MIN_INFORMATION_PER_ERROR * np.abs(self.scores), MIN_INFORMATION)
        return np.maximum(weights, floor)

    @cached_property
    def root(self) -> Floats:
        return np.sqrt(self.working_weights)

    @cached_property
    def residuals(self) -> Floats:
        """Pearson's."""
        return self.scores / self.root

    @property
    def working_residuals(self) -> Floats:
        return self.scores / self.working_weights

    @cached_property
    def deviance(self) -> float:
        if self.solved:
            return float(self.residuals @ self.residuals)
        return float(self.prior_weights @ self.family.unit_deviance(self.response, self.linear))

    @property
    def exact(self) -> bool:
        """Whether the residuals are only rounding error."""
        return bool(self.solved and self.solved.perfect)

    @cached_property
    def perfect(self) -> bool:
        """Exact or completely separated, so that there is no pattern left to test."""
        return self.exact or bool(
            (self.family.free_direction(self.response) * self.linear > 0).all()
        )

    @cached_property
    def basis(self) -> Basis:
        if self.solved:
            return self.solved.basis
        weights = self.working_weights
        return factorise_rows(self.matrix, weights, intercept=self.intercept, ridge=self.ridge)[0]

    @property
    def parameters(self) -> int:
        return self.basis.rank + (self.within.fixed.rank if self.within else self.intercept)

    @cached_property
    def observations(self) -> int:
        return round(self.prior_weights.sum()) if self.counts else len(self.response)

    @property
    def df(self) -> int:
        return self.observations - self.parameters

    @cached_property
    def dispersion(self) -> float:
        """φ: the family's own, or Pearson's χ² over its degrees of freedom."""
        if self.family.dispersion is not None:
            return self.family.dispersion
        return float(self.residuals @ self.residuals) / self.df if self.df > 0 else np.nan

    @cached_property
    def distribution(self) -> Distribution | None:
        rows = sample_rows(len(self.response), DISTRIBUTION_ROWS)
        weights, spare = (
            None if self.weights is None or self.counts else self.weights[rows],
            self.df,
        )
        df = len(rows) * spare / self.observations
        return self.family.distribution(self.response[rows], self.linear[rows], weights, df)

    @cached_property
    def quantile_residuals(self) -> Floats | None:
        """For a family whose Pearson residuals are skewed, or lie in bands."""
        sizes, mean = 1.0 if self.counts else self.prior_weights, self.family.mean(self.linear)
        own = self.distribution
        return None if own is None else own.residuals(self.response, mean, sizes)

    @property
    def mean_deviance(self) -> float:
        """Per spare row, by which models of different sizes compare."""
        return self.deviance / max(self.df, 1)

    def orthonormal(self, rows: RowIndex) -> Floats:
        """These rows of Q (n, 1 + r) in √w X = QR, the constant first."""
        return self.basis.orthonormal(self.matrix.take(rows)) * self.root[rows, None]

    def coordinates(self, V: Floats) -> Floats:
        """QᵀV, for V (n, k)."""
        weighted = V * self.root[:, None]
        level = weighted.sum(axis=0) * self.intercept / np.sqrt(self.basis.total_weight)
        return np.vstack([level, self.basis.coordinates(self.matrix, weighted)])

    def residualised(self, V: Floats) -> Floats:
        """V − QQᵀV: what the model's terms leave of weighted columns V (n, k)."""
        if self.within:
            V = self.within.fixed.removed(V / self.root[:, None]) * self.root[:, None]
        place, basis = self.coordinates(V), self.basis
        fitted = basis.combine(self.matrix, basis.whitener @ place[1:])
        return np.asarray(
            V - (fitted + place[0] / np.sqrt(basis.total_weight)) * self.root[:, None]
        )

    def prediction_variance(self, X: Columns) -> Floats:
        """Of η at new rows, over φ. It is huge for a row with a level that the fit never saw."""
        variance, basis = self.basis.leverage(X), self.basis
        if basis.aliased:
            outside = basis.combine(X, basis.null_space / basis.scale[:, None])
            variance += UNINFORMED * np.square(outside).sum(axis=1) / basis.total_weight
        return variance

    @cached_property
    def leverage(self) -> Floats:
        leverage = self.basis.leverage(self.matrix, self.working_weights)
        if self.within:
            leverage += self.within.fixed.leverage - self.working_weights / self.basis.total_weight
        return np.where(leverage > 1 - ROUNDING_MARGIN * self.basis.rounding, 1.0, leverage)

    @cached_property
    def standardised(self) -> Floats:
        """Pearson residuals over √(φ (1 − leverage))."""
        if self.exact:
            return np.full(len(self.response), np.nan)
        unexplained = np.where(self.leverage < 1, 1 - self.leverage, np.nan)
        return self.residuals / np.sqrt(self.dispersion * unexplained)

    @property
    def studentized(self) -> Floats:
        """The same against the φ of the other rows, where it is estimated."""
        internal, df = self.standardised, self.df
        if self.family.dispersion is not None:
            return internal
        if df <= 1:
            return internal * np.nan
        with np.errstate(divide="ignore"):  # infinite when the other rows fit exactly
            return np.asarray(internal * np.sqrt((df - 1) / np.maximum(df - internal**2, 0.0)))

    @cached_property
    def cook(self) -> Floats:
        """Cook's distances."""
        odds = self.leverage / np.where(self.leverage < 1, 1 - self.leverage, np.nan)
        return self.standardised**2 * odds / (self.parameters or np.nan)

    @property
    def linearised(self) -> Linearised:
        """Of the intercept and then the slopes."""
        return Linearised(self.orthonormal, self.residuals, self.basis.loadings, self.basis.defined)

    def vcov(
        self,
        kind: CovarianceKind = "classical",
        codes: Ints | None = None,
        contrasts: Floats | None = None,
    ) -> Covariance:
        """`codes` (n,) are the rows' clusters, or for Newey-West their moments in time.

        With `contrasts` (m, 1 + p), it is that of those combinations of the coefficients.
        """
        rows, df = self.linearised, self.df if self.family.dispersion is None else np.inf
        if contrasts is not None:
            rows = replace(
                rows,
                loadings=contrasts @ rows.loadings,
                defined=np.full(len(contrasts), self.df > 0),
            )
        if kind == "classical":
            counts = "counts" in self.family.offers  # as in R, they are taken at their word
            meat = np.full(self.basis.rank + 1, 1.0 if counts else self.dispersion)
            return Covariance(rows.loadings, meat, rows.defined, np.inf if counts else df)
        rows = replace(rows, defined=rows.defined & (self.df > 0))
        codes = np.arange(len(self.response)) if codes is None else codes
        if kind == "hc3":
            return self._hc3(rows, df)
        if kind == "newey_west":
            return newey_west(rows, codes)
        if kind == "cr2":
            return cr2(self._with_crossed_levels(rows, codes), codes)
        # As in fixest, effects that are nested in the clusters cost no degrees of freedom.
        nested = [
            int(np.count_nonzero(np.bincount(own))) - 1 for own in self._factors(codes, nested=True)
        ]
        spare = max(self.df + max(nested, default=0), 1)
        return cr1(rows, codes, (self.observations - 1) / spare if self.family.quadratic else 1)

    def _hc3(self, rows: Linearised, df: float) -> Covariance:
        """MacKinnon and White's. A row of leverage 1 hides the error of whatever depends on it."""
        alone = self.leverage == (self.prior_weights if self.counts else 1.0)
        rounding = np.sqrt(ROUNDING_MARGIN * self.basis.rounding)
        negligible = rounding * np.sqrt(np.vecdot(rows.loadings, rows.loadings))
        seen = (np.abs(self.orthonormal(alone) @ rows.loadings.T) <= negligible).all(axis=0)
        return Covariance(rows.loadings, self._hc3_meat, rows.defined & seen, df)

    @cached_property
    def _hc3_meat(self) -> Floats:
        copies = self.prior_weights if self.counts else 1.0
        return hc3_meat(self.matrix, self.basis, self.scores, self.leverage, copies)

    def effective_rows(self, contrasts: Floats | None = None) -> Floats:
        """About Satterthwaite's degrees of freedom for each coefficient's HC3 error.

        Skewed outcomes put most of that error on a few rows, so there the residuals count too.
        """
        skewed = self.family.dispersion is None and not self.family.quadratic

        loadings = self.basis.loadings if contrasts is None else contrasts @ self.basis.loadings

        def sums(rows: slice) -> Floats:
            shares = np.square(self.orthonormal(rows) @ loadings.T)
            shares *= self.residuals[rows, None] ** (2 * skewed)
            copies = self.prior_weights[rows, None] if self.counts else 1
            return np.array([shares.sum(axis=0), (shares**2 / copies).sum(axis=0)])

        total, squares = sum_blocks(sums, *self.matrix.shape)
        return np.asarray((1 + skewed) * total**2 / np.where(squares > 0, squares, np.nan))

    def _factors(self, clusters: Ints, *, nested: bool) -> list[Ints]:
        """The absorbed factors whose every level lies in one cluster, or else the others."""
        factors = self.within.fixed.levels.T if self.within else ()
        return [own for own in factors if is_constant_within(clusters, own) == nested]

    def _with_crossed_levels(self, rows: Linearised, clusters: Ints) -> Linearised:
        """CR2 needs Q for the absorbed factors too, except for those nested in the clusters."""
        if not self.within:
            return rows
        crossed, nested = (self._factors(clusters, nested=each) for each in (False, True))
        places = np.unique(crossed)
        extra, root = np.empty((len(clusters), 0)), self.root[:, None]
        if not nested:
            extra = root / np.linalg.norm(root)
        if 0 < len(places) * max(len(clusters), len(places) ** 2) <= MAX_DUMMY_CELLS:
            extra = self.within.fixed.indicators[:, places].toarray()
            if nested:
                extra = FixedEffects(np.column_stack(nested), self.prior_weights).removed(extra)
                extra -= np.average(extra, axis=0, weights=self.prior_weights)
            vectors, sizes, _ = np.linalg.svd(extra * root, full_matrices=False)
            extra = vectors[:, sizes > np.sqrt(NOTHING_NEW) * root.max()]
        return replace(
            rows,
            orthonormal=lambda own: np.hstack([self.orthonormal(own)[:, 1:], extra[own]]),
            loadings=np.pad(rows.loadings[:, 1:], ((0, 0), (0, extra.shape[1]))),
        )

    def new_directions(self, blocks: Sequence[Floats]) -> list[tuple[Floats, Floats]]:
        """For each block (n, k) of added terms: orthonormal columns for what it adds to the
        model, and the residuals' coordinates there. Their squares sum to the score statistic,
        which is about the deviance that the block would remove.
        """
        Z = np.hstack(blocks) * self.root[:, None]
        Z /= np.maximum(np.linalg.norm(Z, axis=0), np.finfo(np.float64).tiny)
        left = self.residualised(Z)
        other = Z if self.ridge else left  # a ridge makes the hat matrix no projection
        scores, found, start = self.residuals @ other, [], 0
        for block in blocks:
            own = slice(start, start := start + block.shape[1])
            sizes, directions = np.linalg.eigh(other[:, own].T @ left[:, own])
            new = sizes > NOTHING_NEW
            rotation = directions[:, new] / np.sqrt(sizes[new])
            found.append((left[:, own] @ rotation, scores[own] @ rotation))
        return found

    def score_statistics(self, blocks: Sequence[Floats]) -> Floats:
        return np.array([effects @ effects for _, effects in self.new_directions(blocks)])
