"""An orthonormal basis for the columns of a design, and what it says about their rank."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import qr, solve_triangular
from scipy.linalg.lapack import dlange, dpocon, dpotrf, dtrtri

from core.arrays import Bools, Floats
from core.solvers.linalg.lanczos import spectral_norm
from core.solvers.linalg.matrix import Columns, Matrix
from core.solvers.linalg.rank import explain_aliases, pivot_in_order
from core.solvers.linalg.reduction import Reduced, by_gram, by_qr, of_sums
from core.solvers.linalg.row_blocks import EPSILON, VALUE_NOISE, over_blocks

SMALL_CELLS = 50_000  # up to here the most accurate route takes a few milliseconds
# A Gram matrix squares the condition number: at this limit standard errors keep ten digits.
GRAM_CONDITION = 1e3
# Hundreds of levels raise the condition number by themselves, and QR would expand them all. Here
# seven digits are kept.
MANY_CODES, CODED_CONDITION = 200, 3e4
# Well above the error that QR leaves in a unit column, well below Filip's 1e-9.
FACTOR_NOISE = 1e-12
GRAM_NOISE = 1e-11  # a column with less of its variance left is lost in a Gram matrix
# So is one with less than this share of the squares of the combination that explains it.
CANCELLING_NOISE, SMALL_PIVOT = 1e-13, 1e-3


@dataclass(frozen=True)
class Basis:
    """√w · (X − center) @ whitener has r orthonormal columns, for X (n, p) without the constant.

    A column that is a combination of earlier ones is left out, as in R. With more coefficients
    than rows no column is to blame, so the whitener spans those of least standardised length.
    """

    center: Floats  # (p,) weighted means; zeros without an intercept
    center_low: Floats  # (p,) what rounding took from `center`
    scale: Floats  # (p,) weighted root mean square of X − center; 1 where that is zero
    loadings: Floats  # A (1 + p, 1 + r), with (intercept, slopes) = A Qᵀ√w y
    aliased: tuple[int, ...]  # combinations of earlier columns and the constant
    combinations: Floats  # (r, p − r) the aliased columns from the others, all standardised
    estimable: Bools  # (p,) the data determine this coefficient
    intercept_estimable: bool  # a constant column gets coefficient 0, so it leaves this true
    condition: float  # of the standardised columns, within the r directions that they span
    total_weight: float
    intercept: bool
    varies: Bools  # (p,)
    of_qr: Floats | None  # `triangle`, unless it is sound enough to be made again

    @property
    def whitener(self) -> Floats:
        """(p, r)"""
        return self.loadings[1:, 1:]

    @property
    def from_gram(self) -> bool:
        return self.of_qr is None

    def triangle(self) -> Floats:
        """R (k, p), with RᵀR the correlation matrix of X."""
        if self.of_qr is not None:
            return self.of_qr
        kept, aliased = np.delete(np.arange(len(self.scale)), self.aliased), list(self.aliased)
        if not len(kept):
            return np.empty((0, len(aliased)))
        own = self.whitener[kept]
        own *= self.scale[kept, None] * np.sqrt(self.total_weight)
        own = dtrtri(own.T, lower=True, overwrite_c=True)[0].T
        if not aliased:
            return np.asarray(own)
        return np.hstack([own, own @ self.combinations])[:, np.argsort([*kept, *aliased])]

    @property
    def rank(self) -> int:
        """The number of independent slopes; the constant is not counted."""
        return int(self.whitener.shape[1])

    @property
    def defined(self) -> Bools:
        """Which coefficients have a standard error, the intercept first."""
        used = np.asarray(self.whitener.any(axis=1))
        if used[list(self.aliased)].any():
            return np.append(self.intercept_estimable, self.estimable)
        return np.append(self.intercept, used)

    @property
    def rounding(self) -> float:
        """About how far the whitened columns are from orthonormal."""
        return EPSILON * self.condition ** (2 if self.from_gram else 1)

    @cached_property
    def null_space(self) -> Floats:
        """Orthonormal (p, p − r), in standardised units. Built on request: wide, it is huge."""
        p, aliased = len(self.scale), list(self.aliased)
        null = np.zeros((p, len(aliased)))
        null[np.delete(np.arange(p), aliased)] = -self.combinations
        null[aliased, np.arange(len(aliased))] = 1.0
        null[~self.estimable] = qr(null[~self.estimable], mode="economic")[0]
        return null

    def whiten(self, X: Columns) -> Floats:
        """(X − center) @ whitener, (m, r), for a block of m rows."""
        return self.combine(X, self.whitener)

    def orthonormal(self, X: Columns) -> Floats:
        """The same after the constant, (m, 1 + r). Times √w, these are rows of Q in X = QR."""
        constant = np.full(len(X), self.intercept / np.sqrt(self.total_weight))
        return np.column_stack([constant, self.whiten(X)])

    def leverage(self, X: Columns, weights: Floats | None = None) -> Floats:
        """The diagonal (n,) of the hat matrix, the constant's share included."""
        leverage, matrix = np.empty(len(X)), Matrix.of(X)

        def fill(rows: slice) -> None:
            whitened = self.whiten(matrix.take(rows))
            leverage[rows] = np.einsum("ij,ij->i", whitened, whitened)

        if matrix.sparse is not None and self.from_gram:
            leverage = matrix.quadratic_forms(self.whitener @ self.whitener.T, self.center)
        else:
            over_blocks(fill, *X.shape)
        leverage += self.intercept / self.total_weight
        return leverage if weights is None else leverage * weights

    def coordinates(self, X: Columns, weighted: Floats) -> Floats:
        """whiten(X)ᵀ @ weighted, for w·v of shape (n,) or (n, k): v's place in the basis."""
        products = Matrix.of(X).rmatvec(weighted, self.center)
        products -= np.multiply.outer(self.center_low, weighted.sum(axis=0))
        return self.whitener.T @ products

    def combine(self, X: Columns, slopes: Floats) -> Floats:
        """(X − center) @ slopes, for slopes of shape (p,) or (p, k)."""
        combined = Matrix.of(X).matvec(slopes, self.center)
        combined -= self.center_low @ slopes
        return combined


def factorise(X: Columns, weights: Floats | None = None, *, intercept: bool = True) -> Basis:
    """The basis of X (n, p) under positive row weights (n,)."""
    return factorise_rows(X, weights, intercept=intercept)[0]


def factorise_rows(
    X: Columns,
    weights: Floats | None,
    *,
    intercept: bool,
    y: Floats | None = None,
    ridge: float = 0.0,
) -> tuple[Basis, Reduced]:
    """Factorise X by the cheapest route that is accurate, carrying y through the same pass.

    With a `ridge`, it is XᵀWX + ridge · I that the basis whitens.
    """
    n, p = X.shape
    if ridge:
        reduced = by_gram(X, weights, intercept=intercept, y=y)
        if (triangle := _cholesky_triangle(reduced, p, ridge)) is not None:
            return _basis(reduced, triangle, intercept, from_gram=True), reduced
    if n > p and n * p > SMALL_CELLS:
        reduced = by_gram(X, weights, intercept=intercept, y=y)
        many = len(Matrix.of(X).coded) >= MANY_CODES
        triangle = _cholesky_triangle(reduced, p)
        if many and (
            triangle is None
            or triangle[np.arange(len(triangle)), reduced.varies[:p]].min(initial=1) ** 2
            <= GRAM_NOISE
        ):
            triangle = _echelon(reduced, reduced.varies[:p])
        if triangle is not None:
            reduced = replace(reduced, matrix=reduced.matrix[:, p:].copy())  # frees all but y's
            basis = _basis(reduced, triangle, intercept, from_gram=True)
            sound = basis.condition < (CODED_CONDITION if many else GRAM_CONDITION)
            if sound and basis.rank == len(triangle) and _aliases_hold(basis, X):
                return basis, reduced
    reduced = by_qr(X, weights, intercept=intercept, y=y)
    varies = reduced.varies[:p]
    triangle = reduced.matrix[:p, :p] * varies / np.where(varies, reduced.spread[:p], 1.0)
    return _basis(reduced, triangle, intercept, from_gram=False, wide=n < p + intercept), reduced


def basis_of_sums(gram: Floats, shift: Floats, *, intercept: bool) -> Basis:
    """From `Matrix.sandwich` alone, where the rows are not at hand for a QR factorisation."""
    reduced = of_sums(gram.copy(), shift, intercept)
    varies = reduced.varies & (reduced.spread**2 * gram[0, 0] > GRAM_NOISE * gram.diagonal()[1:])
    return _basis(reduced, _echelon(reduced, varies), intercept, from_gram=True)


def _echelon(reduced: Reduced, varies: Bools) -> Floats:
    """Cholesky's method on the correlations, passing over columns that earlier ones explain."""
    p, kept = len(varies), list[int]()
    scale = np.where(varies, reduced.spread[:p], np.inf)
    correlation, R = reduced.matrix[:p, :p] / np.outer(scale, scale), np.zeros((p, p))
    for j in range(p):
        rank, noise = len(kept), GRAM_NOISE
        left = correlation[j, j:] - R[:rank, j] @ R[:rank, j:]
        if noise < left[0] < SMALL_PIVOT:
            combination = solve_triangular(R[:rank, kept], R[:rank, j])
            noise = CANCELLING_NOISE * (combination @ combination)
        if left[0] > noise:
            R[rank, j:] = left / np.sqrt(left[0])
            kept.append(j)
    return R[: len(kept)]


def _aliases_hold(basis: Basis, X: Columns) -> bool:
    """A Gram matrix cannot tell an alias from a near miss, so the rows are asked."""
    if not basis.combinations.any():
        return True
    mix = np.random.default_rng(0).uniform(1, 2, len(basis.aliased))
    direction = np.zeros(X.shape[1])
    direction[list(basis.aliased)] = mix * basis.combinations.any(axis=0)
    direction[np.delete(np.arange(X.shape[1]), basis.aliased)] = -basis.combinations @ mix
    left = basis.combine(X, direction / basis.scale)
    return bool(np.sqrt(np.mean(left**2)) <= FACTOR_NOISE * np.abs(direction).sum())


def well_conditioned_root(matrix: Floats) -> Floats | None:
    """Cholesky's R of a large symmetric matrix, if that is as good as its slower eigenvectors.

    It overwrites the matrix.
    """
    if len(matrix) < MANY_CODES:
        return None
    norm = dlange("1", matrix.T)
    root, failed = dpotrf(matrix.T, overwrite_a=True)
    sound = not failed and dpocon(root, norm)[0] > CODED_CONDITION**-2
    return root if sound else None


def _cholesky_triangle(reduced: Reduced, p: int, ridge: float = 0.0) -> Floats | None:
    """One row for each column that varies, or None if their correlation matrix is singular."""
    live = np.flatnonzero(reduced.varies[:p])
    spread = reduced.spread[live]
    covariance = reduced.matrix[np.ix_(live, live)]
    covariance.flat[:: len(live) + 1] += ridge / reduced.total_weight
    covariance /= spread
    covariance /= spread[:, None]
    lower, failed = dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed or len(live) == p:
        return None if failed else np.asarray(lower.T)
    triangle = np.zeros((len(live), p))
    triangle[:, live] = lower.T
    return triangle


def _basis(
    reduced: Reduced, triangle: Floats, intercept: bool, *, from_gram: bool, wide: bool = False
) -> Basis:
    p = triangle.shape[1]
    varies = reduced.varies[:p]
    scale = np.where(varies, reduced.spread[:p], 1.0)
    means = reduced.center[:p] * varies / scale
    noise = FACTOR_NOISE + VALUE_NOISE * np.abs(means)
    pivoted = pivot_in_order(triangle, noise)
    aliases = explain_aliases(pivoted, noise, means)
    estimable = pivoted.kept.copy()
    estimable[pivoted.kept] = ~aliases.combinations.any(axis=1)

    inverse, spanned, rows = pivoted.inverse, pivoted.coordinates, pivoted.kept
    if wide and not np.array_equal(rows, varies):
        V, U = qr(spanned[:, rows := varies].T, mode="economic")
        inverse = solve_triangular(U, V.T).T  # the pseudo-inverse of the coordinates
    spanned = spanned[:, rows] if (varies & ~rows).any() else spanned  # constants are zero there
    condition = spectral_norm(spanned) * spectral_norm(inverse) if inverse.size else 1.0
    del spanned
    loadings, root = np.zeros((1 + p, 1 + inverse.shape[1])), np.sqrt(reduced.total_weight)
    loadings[1:, 1:][rows] = inverse
    loadings[1:] /= scale[:, None] * root
    loadings[0] = np.append(intercept / root, -reduced.center[:p] @ loadings[1:, 1:])
    loadings.flags.writeable = False
    return Basis(
        center=reduced.center[:p],
        center_low=reduced.center_low[:p],
        scale=scale,
        loadings=loadings,
        aliased=tuple(np.flatnonzero(~pivoted.kept).tolist()),
        combinations=aliases.combinations,
        estimable=estimable,
        intercept_estimable=intercept and not aliases.involve_constant,
        condition=condition,
        total_weight=reduced.total_weight,
        intercept=intercept,
        varies=varies,
        of_qr=None if from_gram else triangle,
    )
