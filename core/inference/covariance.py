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
from core.solvers.linalg.row_blocks import row_blocks, slabs, sum_blocks
from core.solvers.linalg.row_products import add_by_code


@dataclass(frozen=True)
class Covariance:
    """Of P coefficients, in a basis of k directions."""

    loadings: Floats  # (P, k)
    meat: Floats  # (k, k), or the diagonal (k,) if that is all
    defined: Bools  # (P,)
    df: Floats | float  # of their t tests: infinite for the normal, and NaN where no test is valid

    def _pushed(self, loadings: Floats) -> Floats:
        return loadings * self.meat if self.meat.ndim == 1 else loadings @ self.meat

    @cached_property
    def se(self) -> Floats:
        parts = (self.loadings[rows] for rows in slabs(*self.loadings.shape))
        variances = np.concatenate(
            [np.empty(0), *(np.vecdot(self._pushed(own), own) for own in parts)]
        )
        return np.where(self.defined, np.sqrt(np.maximum(variances, 0.0)), np.nan)

    def among(self, places: Ints) -> Floats:
        """The covariances of these coefficients, whether or not they are defined."""
        block = np.empty((len(places), len(places)))
        for rows in slabs(len(places), max(self.loadings.shape)):
            block[rows] = (self._pushed(self.loadings[places[rows]]) @ self.loadings.T)[:, places]
        return block

    @cached_property
    def matrix(self) -> Floats:
        """(P, P), with NaN for what is not defined. Built on request: wide, it is huge."""
        known = np.where(self.defined[:, None], self.loadings, np.nan)
        return np.asarray(self._pushed(known) @ known.T)

    def root(self, places: Ints | slice) -> Floats:
        """These rows of L (P, k) in L Lᵀ, which keeps the digits that the matrix would lose."""
        own, root = self.loadings[places], self._meat_root
        return np.asarray(own * root if root.ndim == 1 else own @ root)

    @cached_property
    def _meat_root(self) -> Floats:
        if self.meat.ndim == 1:
            return np.sqrt(np.maximum(self.meat, 0))
        if (root := well_conditioned_root(np.nan_to_num(self.meat))) is not None:
            return root.T
        sizes, directions = np.linalg.eigh(np.nan_to_num(self.meat))
        return np.asarray(directions * np.sqrt(np.maximum(sizes, 0)))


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
        meat = X.sandwich(scores**2, basis.center)
        for _ in range(2):  # each side in turn; the sandwich is already centred
            whitened = np.empty((1 + basis.rank, len(meat)))
            whitened[0] = basis.loadings[0, 0] * meat[:, 0]
            np.matmul(basis.whitener.T, meat[:, 1:].T, out=whitened[1:])
            meat = whitened
        return meat

    def products(rows: slice) -> Floats:
        contributions = basis.orthonormal(X.take(rows)) * scores[rows, None]
        return contributions.T @ contributions

    return sum_blocks(products, *X.shape)
