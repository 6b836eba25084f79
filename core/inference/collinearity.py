"""How nearly the columns of a design depend on each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.lapack import dtrtri

from core.arrays import Bools, Floats
from core.solvers.linalg.basis import Basis, well_conditioned_root
from core.solvers.linalg.lanczos import spectral_norm
from core.solvers.linalg.matrix import Columns
from core.solvers.linalg.reduction import by_gram
from core.solvers.linalg.row_blocks import EPSILON

# Rounding in a correlation matrix hides eigenvalues below this share of the largest.
ZERO_EIGENVALUE = 64 * EPSILON


@dataclass(frozen=True)
class Moments:
    mean: Floats  # (p,)
    sd: Floats  # (p,) population SD; exactly 0 for a constant
    correlation: Floats  # (p, p) NaN in the row and column of a constant
    total_weight: float


@dataclass(frozen=True)
class Conditions:
    """Largest over smallest singular value; infinite when a column is aliased."""

    raw: float  # the columns as they are, with the constant
    belsley: float  # the same, each scaled to unit length
    standardised: float  # centred (if there is an intercept) and scaled, without the constant


@dataclass(frozen=True)
class VarianceProportions:
    """One row for each of the k principal directions of the columns that vary."""

    condition_indices: Floats  # (k,) rising from 1; infinite for an exact dependence
    proportions: Floats  # (k, p) share of each slope's variance; columns sum to 1, or are NaN


def moments(X: Columns, weights: Floats | None = None) -> Moments:
    """Weighted means, SDs and correlations of X (n, p), in one pass."""
    reduced = by_gram(X, weights, intercept=True)
    correlation, divisor = reduced.matrix, np.where(reduced.varies, reduced.spread, np.nan)
    correlation /= divisor
    correlation /= divisor[:, None]
    return _moments(reduced.center, divisor, correlation, reduced.total_weight)


def moments_of(basis: Basis) -> Moments:
    """The same without a pass, from a basis with an intercept."""
    triangle, spreads = basis.triangle(), np.where(basis.varies, basis.scale, np.nan)
    return _moments(basis.center, spreads, triangle.T @ triangle, basis.total_weight)


def _moments(mean: Floats, spreads: Floats, correlation: Floats, weight: float) -> Moments:
    constant = np.isnan(spreads)
    np.fill_diagonal(correlation, 1.0)
    correlation[constant] = correlation[:, constant] = np.nan
    return Moments(mean, np.nan_to_num(spreads), correlation.clip(-1, 1, out=correlation), weight)


def gvif(correlation: Floats, groups: Sequence[Sequence[int]]) -> Floats:
    """Fox and Monette's det(R_gg) · det((R⁻¹)_gg) for each group g of column numbers.

    It is infinite for a group in an exact dependence. Constant columns are left out of their
    group, and a group of nothing else gets NaN.
    """
    varies = np.diag(correlation) > 0
    if varies.all() and (triangle := well_conditioned_root(correlation.copy())) is not None:
        root, dependent = dtrtri(triangle, overwrite_c=True)[0], ~varies
    else:
        spectrum = _spectrum(correlation)
        root, null = (spectrum.root_inverse[:, each] for each in (~spectrum.null, spectrum.null))
        # Null directions, even at the largest eigenvalue they could have, outweigh all the others.
        dependent = (null**2).sum(axis=1) > (root**2).sum(axis=1)
    factors = np.full(len(groups), np.nan)
    for position, group in enumerate(groups):
        columns = [column for column in group if varies[column]]
        if dependent[columns].any():
            factors[position] = np.inf
        elif columns:
            if 2 * len(columns) > varies.sum() and not dependent.any():
                # A group and the other columns have the same factor, and those are fewer.
                columns = np.setdiff1d(np.flatnonzero(varies), columns).tolist()
            within = np.linalg.slogdet(correlation[np.ix_(columns, columns)]).logabsdet
            inverse = np.linalg.slogdet((own := root[columns]) @ own.T).logabsdet
            with np.errstate(over="ignore"):
                factors[position] = max(np.exp(within + inverse), 1.0)
    return factors


def variance_proportions(correlation: Floats) -> VarianceProportions:
    """Belsley's decomposition for standardised columns: which slopes share a weak direction."""
    spectrum = _spectrum(correlation)
    variances = spectrum.root_inverse.T**2
    indices = np.where(spectrum.null, np.inf, np.sqrt(spectrum.values[:1] / spectrum.values))
    totals = np.where(spectrum.varies, variances.sum(axis=0), np.nan)
    return VarianceProportions(indices, variances / totals)


def condition_numbers(basis: Basis) -> Conditions:
    """Three condition numbers, from a triangular factor so that huge ones are right."""
    if basis.aliased:
        return Conditions(np.inf, np.inf, np.inf)
    if basis.rank == 0:
        return Conditions(1.0, 1.0, 1.0)
    R = np.zeros((basis.rank + basis.intercept,) * 2)
    R[0, :] = np.append(1, basis.center) if basis.intercept else 0
    np.multiply(basis.triangle(), basis.scale, out=R[-basis.rank :, -basis.rank :])
    raw = triangle_condition(R)
    R /= np.sqrt(np.einsum("ij,ij->j", R, R))
    return Conditions(raw, triangle_condition(R), basis.condition)


def triangle_condition(R: Floats) -> float:
    """‖R‖‖R⁻¹‖. An SVD of R alone loses the smallest singular value when units differ widely."""
    return spectral_norm(R) * spectral_norm(dtrtri(R)[0])


@dataclass(frozen=True)
class _Spectrum:
    varies: Bools  # (p,)
    values: Floats  # (k,) falling, and no lower than rounding allows
    null: Bools  # (k,)
    root_inverse: Floats  # (p, k) eigenvectors / √values; zero rows for constants


def _spectrum(correlation: Floats) -> _Spectrum:
    varies = np.diag(correlation) > 0
    values, vectors = eigh(correlation[np.ix_(varies, varies)], driver="evd")
    floor = ZERO_EIGENVALUE * values.max(initial=1.0)
    values = np.maximum(values[::-1], floor)
    root_inverse = np.zeros((len(varies), len(values)))
    root_inverse[varies] = vectors[:, ::-1] / np.sqrt(values)
    return _Spectrum(varies, values, values == floor, root_inverse)
