"""Covariances of the coefficients, each as loadings @ meat @ loadingsᵀ.

With √w X = QR, the loadings are R⁻¹, so the bread (XᵀWX)⁻¹ is never formed and loses no digits. A
meat is the covariance of Qᵀe, for the Pearson residuals e.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.solvers.linalg.basis import Basis, well_conditioned_root
from core.solvers.linalg.matrix import Matrix
from core.solvers.linalg.row_blocks import row_blocks, sum_blocks
from core.solvers.linalg.row_products import add_by_code


@dataclass(frozen=True)
class Covariance:
    """Of P coefficients, in a basis of k directions."""

    loadings: Floats  # (P, k)
    meat: Floats  # (k, k)
    defined: Bools  # (P,)
    df: Floats | float  # of their t tests: infinite for the normal, and NaN where no test is valid

    @property
    def _diagonal(self) -> bool:
        return bool(np.count_nonzero(self.meat) == np.count_nonzero(np.diag(self.meat)))

    @cached_property
    def se(self) -> Floats:
        pushed = self.loadings * np.diag(self.meat) if self._diagonal else self.loadings @ self.meat
        variances = np.einsum("ij,ij->i", pushed, self.loadings)
        return np.where(self.defined, np.sqrt(np.maximum(variances, 0.0)), np.nan)

    @cached_property
    def matrix(self) -> Floats:
        """(P, P), with NaN for what is not defined. Built on request: wide, it is huge."""
        known = np.where(self.defined[:, None], self.loadings, np.nan)
        return np.asarray(known @ self.meat @ known.T)

    @cached_property
    def root(self) -> Floats:
        """L (P, k) of L Lᵀ, which keeps the digits that the matrix itself would lose."""
        if self._diagonal:
            return np.asarray(self.loadings * np.sqrt(np.maximum(np.diag(self.meat), 0)))
        if (root := well_conditioned_root(meat := np.nan_to_num(self.meat))) is not None:
            return self.loadings @ root.T
        sizes, directions = np.linalg.eigh(meat)
        return np.asarray(self.loadings @ directions * np.sqrt(np.maximum(sizes, 0)))


@dataclass(frozen=True)
class Linearised:
    """Estimates whose error is about loadings @ Qᵀe, which is all that a sandwich needs."""

    orthonormal: Callable[[Ints], Floats]  # these rows of Q (n, k)
    residuals: Floats  # e (n,)
    loadings: Floats  # (P, k)
    defined: Bools  # (P,)

    def sums(self, codes: Ints, values: Floats) -> Floats:
        """Σ qᵢ · valueᵢ over the rows of each code, (codes, k)."""
        width = self.loadings.shape[1]
        sums = np.zeros((codes.max() + 1, width))
        for span in row_blocks(len(codes), width):
            rows = np.arange(span.start, span.stop)
            add_by_code(
                sums, codes[rows], np.ascontiguousarray(self.orthonormal(rows)), values[rows]
            )
        return sums


def hc3_meat(
    X: Matrix, basis: Basis, scores: Floats, leverage: Floats, copies: Floats | float
) -> Floats:
    """Each row stands for `copies`. One that the fit is forced through adds nothing."""
    left = np.where(leverage < copies, 1 - leverage / copies, np.inf)
    return independent_meat(X, basis, scores / np.sqrt(copies) / left)


def independent_meat(X: Matrix, basis: Basis, scores: Floats) -> Floats:
    """Σ sᵢ² qᵢqᵢᵀ, where `scores` (n,) are weight times residual and qᵢ is not weighted."""
    if basis.from_gram:
        maps = basis.loadings.copy()
        maps[0, 1:] = 0.0  # the sandwich is already centred
        return maps.T @ X.sandwich(scores**2, basis.center) @ maps

    def products(rows: slice) -> Floats:
        contributions = basis.orthonormal(X.take(rows)) * scores[rows, None]
        return contributions.T @ contributions

    return sum_blocks(products, *X.shape)
