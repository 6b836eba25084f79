"""Least squares on the indicators of many levels, which are never expanded.

`levels` (n, f) gives each row's level of f factors, in one run of numbers; −1 is an unknown level.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations
from operator import add, iadd
from typing import Any, Self

import numpy as np
import scipy

from core.arrays import Bools, Floats, Ints
from core.errors import InputError
from core.solvers.linalg.linked_sets import linked_sets
from core.solvers.linalg.matrix import Matrix

TOLERANCE = 1e-12
MAX_ITERATIONS = 20_000  # tens are usual; levels linked only in a long chain take thousands
NOTHING_LEFT = 1e-9  # of a column's spread: the levels account for the column


@dataclass(frozen=True, eq=False)
class FixedEffects:
    levels: Ints
    weights: Floats  # (n,)

    @cached_property
    def indicators(self) -> Any:
        """D (n, levels), sparse."""
        starts = np.arange(0, self.levels.size + 1, self.levels.shape[1])
        return scipy.sparse.csr_array((np.ones(self.levels.size), self.levels.ravel(), starts))

    @cached_property
    def _sizes(self) -> Floats:
        """The diagonal of DᵀWD."""
        return np.asarray(self.weights @ self.indicators)

    @cached_property
    def _blocks(self) -> tuple[Ints, Any, list[Any]]:
        """The levels outside the finest factor, its block with them, and theirs with each other."""
        factors = sorted(self.levels.T, key=np.ptp)
        finest, outside = factors.pop(), np.zeros(len(self._sizes), np.bool_)
        for own in factors:
            outside[own] = True
        places, count = outside.cumsum(dtype=np.int32) - 1, int(outside.sum())
        others = [places.take(own) for own in factors]

        def block(rows: Ints, columns: Ints, height: int) -> Any:
            return scipy.sparse.csr_array((self.weights, (rows, columns)), (height, count))

        empty = scipy.sparse.csr_array((len(outside), count))
        across = reduce(
            add, [block(finest.astype(np.int32), own, len(outside)) for own in others] or [empty]
        )
        return (
            np.flatnonzero(outside),
            across,
            [block(*pair, count) for pair in combinations(others, 2)],
        )

    @cached_property
    def rank(self) -> int:
        """Of D. It is exact for two factors, and can be a little too high for more."""
        rank = 0
        for place, own in enumerate(self.levels.T):
            repeated = (int(linked_sets(own, other).max()) + 1 for other in self.levels.T[:place])
            rank += int(np.count_nonzero(np.bincount(own))) - max(repeated, default=0)
        return rank

    @cached_property
    def leverage(self) -> Floats:
        """Exact for one factor and for balanced tables."""
        left = 1 - self.weights[:, None] / self._sizes[self.levels]
        overall = 1 - self.weights / self.weights.sum()
        return np.asarray(1 - overall * np.prod(left / overall[:, None], axis=1))

    def effects(self, V: Floats) -> Floats:
        """Each level's effect on V (n, k), averaging zero in each factor. The last row is zero.

        Conjugate gradients on DᵀWD, which accelerate alternating projections (Gaure 2013). The
        finest factor is solved for and substituted, which halves their steps.
        """
        centred = V - self.weights @ V / self.weights.sum()
        totals = self.indicators.T @ (centred * self.weights[:, None])
        (others, across, links), sizes = self._blocks, self._sizes[:, None]
        inverse = 1 / np.where(sizes > 0, sizes, np.inf)
        left, scale = totals[others] - across.T @ (inverse * totals), inverse[others]
        found, step = np.zeros_like(left), scale * left
        size, enough = np.sum(left * step, axis=0), TOLERANCE**2 * (self.weights @ centred**2)
        for _ in range(MAX_ITERATIONS):
            if not (active := size > enough).any():
                break
            pushed = sizes[others] * step - across.T @ (inverse * (across @ step))
            for each in links:
                pushed += each @ step + each.T @ step
            length = size / np.where(active, np.einsum("ij,ij->j", step, pushed), np.inf)
            found += length * step
            left -= length * pushed
            earlier, size = size, np.einsum("ij,ij->j", scaled := scale * left, left)
            step = scaled + size / np.where(active, earlier, np.inf) * step
        else:
            raise InputError("The absorbed effects did not settle. Absorb fewer columns.", "absorb")
        effects = inverse * (totals - across @ found)
        effects[others] = found
        for own in self.levels.T:
            shares = np.bincount(own, self.weights, len(effects)) / self.weights.sum()
            effects[shares > 0] -= shares @ effects
        return np.vstack([effects, np.zeros(V.shape[1])])

    def removed(self, V: Floats) -> Floats:
        """V (n, k) less its levels' effects. Its means stay."""
        return V - effects_at(self.effects(V), self.levels)


def effects_at(effects: Floats, levels: Ints) -> Floats:
    """Each row's sum of effects. A level that was not fitted gets the last one, which is zero."""
    own = (effects.take(np.minimum(each, len(effects) - 1), axis=0) for each in levels.T)
    return np.asarray(reduce(iadd, own))


@dataclass(frozen=True, eq=False)
class Within:
    """The within transformation. By Frisch, Waugh and Lovell, a fit to what the levels leave of X
    and y has the slopes and residuals of the whole model, with or without a penalty on the slopes.
    """

    fixed: FixedEffects
    effects: Floats  # on each column of X, and then on y
    means: Floats  # (p,)
    constant: Bools  # (p,) within levels

    @classmethod
    def learn(cls, X: Matrix, y: Floats, weights: Floats | None) -> Self | None:
        """None when nothing is absorbed."""
        if X.levels is None:
            return None
        fixed = FixedEffects(X.levels, np.ones(len(y)) if weights is None else weights)
        effects = fixed.effects(np.column_stack([X.dense, y if X.offset is None else y - X.offset]))
        left = Matrix(X.dense - effects_at(effects[:, :-1].copy(), X.levels))
        constant = left.spreads(None) <= NOTHING_LEFT * X.spreads(None)
        return cls(fixed, effects, np.full(len(y), 1 / len(y)) @ left, constant)

    def __call__(self, X: Matrix) -> Matrix:
        """For any rows. The levels' effect on y goes into the offset."""
        assert X.levels is not None
        effects = effects_at(self.effects, X.levels)
        dense = np.where(self.constant, self.means, X.dense - effects[:, :-1])
        offset = effects[:, -1] + (0 if X.offset is None else X.offset)
        return replace(X, dense=dense, offset=offset, levels=None)
