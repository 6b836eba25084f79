"""Reduce a tall table to a small square matrix, a block of rows at a time."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from core.arrays import Bools, Floats
from core.errors import InputError
from core.solvers.linalg.matrix import Columns, Matrix
from core.solvers.linalg.row_blocks import VALUE_NOISE, add_outer, row_blocks

SHIFT_SAMPLE = 1_000  # rows enough to land well within one SD of the mean


# A shift this many SDs from the mean costs two digits, so the pass is repeated from the mean.
FAR_SHIFT = 10.0


@dataclass(frozen=True)
class Reduced:
    """Weighted means of p columns and a summary of their deviations D, with weights summing to 1.

    Without an intercept the means are zero, so `spread` is the root mean square.
    """

    center: Floats  # (p,)
    center_low: Floats  # (p,) what rounding took from `center`
    matrix: Floats  # DᵀD (p, p) from `by_gram`; the R of D = QR (at most p rows) from `by_qr`
    spread: Floats  # (p,) population SD
    total_weight: float

    @property
    def varies(self) -> Bools:
        """Which columns differ from a constant by more than rounding."""
        return self.spread > VALUE_NOISE * np.abs(self.center)


def by_gram(
    X: Columns, weights: Floats | None, *, intercept: bool, y: Floats | None = None
) -> Reduced:
    """Covariances of the columns of X (n, p), then y if given, for about the cost of one XᵀX."""
    shift = _rough_center(X, y, weights, intercept)
    reduced = _gram_around(shift, X, y, weights, intercept)
    if np.any(reduced.varies & (np.abs(reduced.center - shift) > FAR_SHIFT * reduced.spread)):
        return _gram_around(reduced.center, X, y, weights, intercept)
    return reduced


def by_qr(
    X: Columns, weights: Floats | None, *, intercept: bool, y: Floats | None = None
) -> Reduced:
    """The triangular factor of the same columns, which does not square their condition number."""
    shift = _rough_center(X, y, weights, intercept)
    first = 0 if intercept else 1
    total = float(len(X) if weights is None else weights.sum())
    R = np.empty((0, len(shift) + 1 - first))
    for rows in row_blocks(*X.shape):
        with np.errstate(over="ignore", invalid="ignore"):
            block = np.column_stack(
                [np.ones(rows.stop - rows.start), X[rows], *([] if y is None else [y[rows]])]
            )
            block[:, 1:] -= shift
            if weights is not None:
                block *= np.sqrt(weights[rows])[:, None]
        stacked = np.vstack([R, block[:, first:]])
        R = qr(stacked, mode="raw", overwrite_a=True, check_finite=False)[1]
    with np.errstate(over="ignore", invalid="ignore"):
        offset = R[0, 1:] / R[0, 0] if intercept else np.zeros_like(shift)
        R = R[1 - first :, 1 - first :] / np.sqrt(total)
        return _reduced(shift, offset, R, np.linalg.norm(R, axis=0), total)


def _gram_around(
    shift: Floats, X: Columns, y: Floats | None, weights: Floats | None, intercept: bool
) -> Reduced:
    with np.errstate(over="ignore", invalid="ignore"):
        return of_sums(Matrix.of(X).sandwich(weights, shift, y), shift, intercept)


def of_sums(gram: Floats, shift: Floats, intercept: bool) -> Reduced:
    """From the sandwich of the columns about `shift`, which it overwrites."""
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(gram[0, 0])
        offset = gram[0, 1:] / total if intercept else np.zeros_like(shift)
        covariance = np.divide(gram[1:, 1:], total, out=gram[1:, 1:])
        add_outer(covariance, -offset, offset)
        spread = np.sqrt(np.maximum(np.diag(covariance), 0.0))
        return _reduced(shift, offset, covariance, spread, total)


def _reduced(
    shift: Floats, offset: Floats, matrix: Floats, spread: Floats, total: float
) -> Reduced:
    center = shift + offset
    if not np.isfinite(center + spread).all():
        raise InputError("Some values are missing, infinite or too large to square.")
    return Reduced(center, (shift - center) + offset, matrix, spread, total)


def _rough_center(X: Columns, y: Floats | None, weights: Floats | None, intercept: bool) -> Floats:
    """Means of a sample of rows. Subtracting them first keeps the digits of values like 1e9 ± 1."""
    if len(X) == 0:
        raise InputError("There are no rows to fit.")
    if weights is not None and not (weights.min() > 0 and np.isfinite(weights.sum())):
        raise InputError("Row weights must be positive, finite numbers.")
    rows = slice(None, None, max(1, len(X) // SHIFT_SAMPLE))
    if not intercept:
        return np.zeros(X.shape[1] + (y is not None))
    sample = Matrix.of(X).take(rows)
    sample = sample if y is None else sample.adding(y[rows])
    share, first = np.ones(len(sample)) if weights is None else weights[rows], sample[:1][0]
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(first + sample.rmatvec(share / share.sum(), first))
