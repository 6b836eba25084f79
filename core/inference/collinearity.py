"""How nearly the columns of a design depend on each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.lapack import dtrtri

from core.arrays import Bools, Floats
from core.solvers.linalg.basis import Factorisation, well_conditioned_root
from core.solvers.linalg.lanczos import spectral_norm
from core.solvers.linalg.matrix import Columns
from core.solvers.linalg.reduction import Reduced, by_gram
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
    return moments_of(by_gram(X, weights, intercept=True), X.shape[1])


def moments_of(reduced: Reduced, p: int) -> Moments:
    """The same for the first p columns that `by_gram` reduced, with an intercept."""
    varies, spread = reduced.varies[:p], reduced.spread[:p]
    divisor = np.where(varies, spread, np.nan)
    correlation = np.clip(reduced.matrix[:p, :p] / np.outer(divisor, divisor), -1.0, 1.0)
    np.fill_diagonal(correlation, divisor / divisor)
    return Moments(reduced.center[:p], spread * varies, correlation, reduced.total_weight)


def gvif(correlation: Floats, groups: Sequence[Sequence[int]]) -> Floats:
    """Fox and Monette's det(R_gg) · det((R⁻¹)_gg) for each group g of column numbers.

    It is infinite for a group in an exact dependence. Constant columns are left out of their
    group, and a group of nothing else gets NaN.
    """
    varies = np.diag(correlation) > 0
    if varies.all() and (triangle := well_conditioned_root(correlation)) is not None:
        root, dependent = dtrtri(triangle)[0], ~varies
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


def condition_numbers(factors: Factorisation) -> Conditions:
    """Three condition numbers, from a triangular factor so that huge ones are right."""
    basis = factors.basis
    if basis.aliased:
        return Conditions(np.inf, np.inf, np.inf)
    if basis.rank == 0:
        return Conditions(1.0, 1.0, 1.0)
    R = factors.triangle * basis.scale
    if basis.intercept:
        R = np.block([[np.ones(1), basis.center], [np.zeros((basis.rank, 1)), R]])
    return Conditions(
        triangle_condition(R), triangle_condition(R / np.linalg.norm(R, axis=0)), basis.condition
    )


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
