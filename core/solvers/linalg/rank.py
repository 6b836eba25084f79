"""Find the columns that are combinations of earlier ones.

This is QR with the pivoting that R's lm uses: columns keep their order, and one that adds nothing
moves to the end. A column z = Σ cₖzₖ + e adds nothing when ‖e‖ is no more than the rounding error
of that sum, noise(z) + Σ|cₖ| noise(zₖ). A fixed tolerance would either drop a column of a
high-degree polynomial or miss an alias among values near 1e9.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtrtri

from core.arrays import Bools, Floats
from core.solvers.linalg.row_blocks import slabs


@dataclass(frozen=True)
class Pivoted:
    """Z[:, kept] = Q R for p columns Z of rank r."""

    kept: Bools  # (p,)
    coordinates: Floats  # (r, p) QᵀZ
    inverse: Floats  # (r, r) R⁻¹


def pivot_in_order(Z: Floats, noise: Floats) -> Pivoted:
    """Factorise upper-triangular Z (k, p), whose columns have length 1 or 0 and error `noise`."""
    k, p = Z.shape
    firsts = (Z != 0).argmax(axis=1) if Z.size else np.empty(0, np.int64)
    if len(firsts) and (np.diff(firsts) > 0).all():  # each row lets one column in
        inverse, singular = dtrtri(Z.take(firsts, axis=1).T, lower=True, overwrite_c=True)
        # Column j of the inverse is (−c, 1) / ‖e‖, so this tests every column at once.
        with np.errstate(over="ignore", invalid="ignore"):
            errors = (np.abs(inverse[rows]) @ noise[firsts] for rows in slabs(k, k))
            if not singular and all((each < 1).all() for each in errors):
                return Pivoted(np.isin(np.arange(p), firsts), Z, inverse.T)

    kept = np.zeros(p, dtype=bool)
    directions, inverse, r = np.zeros((k, k)), np.zeros((k, k)), 0
    for j in range(p):
        if r == k:
            break
        Qt = directions[:r]
        along = Qt @ Z[:, j]
        rest = Z[:, j] - along @ Qt
        rest -= (Qt @ rest) @ Qt  # a second pass restores orthogonality after cancellation
        length = np.linalg.norm(rest)
        combination = inverse[:r, :r] @ along
        if length > noise[j] + np.abs(combination) @ noise[kept]:
            directions[r] = rest / length
            inverse[:r, r], inverse[r, r] = -combination / length, 1 / length
            kept[j] = True
            r += 1
    return Pivoted(kept, directions[:r] @ Z, inverse[:r, :r])


@dataclass(frozen=True)
class Aliases:
    """How each of the p − r dropped columns is made from the kept ones."""

    combinations: Floats  # (r, p − r), exactly zero for a column that takes no part
    involve_constant: bool


def explain_aliases(pivoted: Pivoted, noise: Floats, means: Floats) -> Aliases:
    """Separate the real terms of each alias from rounding. `means` (p,) are in SDs."""
    kept, inverse = pivoted.kept, pivoted.inverse
    combinations = inverse @ pivoted.coordinates[:, ~kept]
    error = noise[~kept] + noise[kept] @ np.abs(combinations)
    constants = means[~kept] - means[kept] @ combinations
    involved = np.abs(constants) > error * (1 + np.linalg.norm(means[kept] @ inverse))
    real = np.abs(combinations) > np.outer(np.sqrt(np.vecdot(inverse, inverse)), error)
    return Aliases(np.where(real, combinations, 0.0), bool(involved.any()))
