"""Principal components of standardised columns."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from core.arrays import Floats
from core.solvers.linalg.matrix import Columns
from core.solvers.linalg.reduction import by_gram
from core.solvers.linalg.row_blocks import VALUE_NOISE

# A component with less than this share of the variance is rounding.
EMPTY_SHARE = 1e-12


@dataclass(frozen=True)
class Components:
    """The c directions of greatest variance."""

    centre: Floats  # (p,)
    directions: Floats  # (p, c) in the columns' own units; of unit length once standardised
    shares: Floats  # (c,) of the total variance

    def project(self, X: Floats) -> Floats:
        """Scores (m, c)."""
        scores: Floats = (X - self.centre) @ self.directions
        return scores


def principal_components(X: Columns, count: int = 2) -> Components:
    """The first `count` components of X (n, p), or as many as its rank allows."""
    n, p = X.shape
    if p > n:
        X = X[:]
        centre = X[0] + (X - X[0]).mean(axis=0)
        spread = np.sqrt(((X - centre) ** 2).mean(axis=0))
        scale = np.where(spread > VALUE_NOISE * np.abs(centre), spread, np.inf)
        Z = (X - centre) / (scale * np.sqrt(n))
        products = Z @ Z.T
    else:
        reduced = by_gram(X, None, intercept=True, y=None)
        centre, scale = reduced.center, np.where(reduced.varies, reduced.spread, np.inf)
        products = reduced.matrix / np.outer(scale, scale)
    total, size = products.trace(), len(products)
    if total == 0:
        return Components(centre, np.zeros((p, 0)), np.zeros(0))
    values, vectors = eigh(products, subset_by_index=(max(size - count, 0), size - 1))
    kept = np.flatnonzero(values > EMPTY_SHARE * total)[::-1]
    values, vectors = values[kept], vectors[:, kept]
    if p > n:
        vectors = Z.T @ vectors / np.sqrt(values)
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept))])
    return Components(centre, vectors / scale[:, None], values / total)
