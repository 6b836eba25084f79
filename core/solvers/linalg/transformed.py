"""Columns in a solver's own units, as Zᵀ (q, n). Where they hold codes, it is never formed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from core.arrays import Floats
from core.solvers.linalg.basis import Basis
from core.solvers.linalg.matrix import Columns, Matrix
from core.solvers.linalg.row_blocks import over_blocks, sum_blocks


@dataclass(frozen=True, eq=False)
class Unformed:
    """Acts as the array Zᵀ, for Z = [1, X − center] @ maps."""

    X: Matrix
    center: Floats  # (p,)
    maps: Floats  # (1 + p, q)

    __array_ufunc__ = None  # makes `array @ self` come to `__rmatmul__`

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def shape(self) -> tuple[int, int]:
        return self.maps.shape[1], len(self.X)

    def __getitem__(self, key: Any) -> "Unformed":
        """`Z[columns]` or `Z[:, rows]`."""
        if isinstance(key, tuple):
            return replace(self, X=self.X.take(key[1]))
        return replace(self, maps=self.maps[:, key])

    def __rmatmul__(self, theta: Floats) -> Floats:
        slopes = self.maps @ theta.T
        return np.ascontiguousarray((self.X.matvec(slopes[1:], self.center) + slopes[0]).T)

    def __matmul__(self, v: Floats) -> Floats:
        sums: Floats = np.concatenate([v.sum(axis=0)[None], self.X.rmatvec(v, self.center)])
        return self.maps.T @ sums


Transformed = Floats | Unformed


def sandwich(Z: Transformed, weights: Floats) -> Floats:
    """ZᵀWZ (q, q)."""
    if isinstance(Z, Unformed):
        return Z.maps.T @ Z.X.sandwich(weights, Z.center) @ Z.maps
    return sum_blocks(lambda rows: (Z[:, rows] * weights[rows]) @ Z[:, rows].T, *Z.T.shape)


def whitened(X: Columns, basis: Basis) -> Transformed:
    """The constant, if any, and the whitened columns, each with a mean square of 1."""
    matrix, unit, first = Matrix.of(X), np.sqrt(basis.total_weight), int(basis.intercept)
    if matrix.sparse is not None:
        maps = np.eye(1 + matrix.shape[1], 1 + basis.rank)
        maps[1:, 1:] = basis.whitener * unit
        return Unformed(matrix, basis.center, maps[:, 1 - first :])
    Z = np.ones((first + basis.rank, len(X)))
    over_blocks(
        lambda rows: np.multiply(basis.whiten(X[rows]).T, unit, out=Z[first:, rows]), *X.shape
    )
    return Z


def standardised(X: Columns, center: Floats, factors: Floats) -> Transformed:
    """[1, X − center] times `factors` (1 + p,)."""
    if isinstance(X, Matrix):
        return Unformed(X, center, np.diag(factors))
    Z = np.ones((len(factors), len(X)))
    np.subtract(X, center, out=Z[1:].T)
    Z *= factors[:, None]
    return Z
