"""The multinomial log loss and its derivatives, a block of rows at a time.

Parameters θ (K, q) give the scores η = θ Z, and the loss is Σ w [log Σₖ exp ηₖ − η of y].
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import TypeVar

import numpy as np

from core.arrays import Floats, Ints
from core.solvers.linalg.row_blocks import row_blocks
from core.solvers.linalg.transformed import Transformed, Unformed, sandwich
from core.solvers.threads import in_parts

T = TypeVar("T")

# Scores further below the best count as this far, so no product of two chances is subnormal.
SATURATED_SCORE = 300.0
# Relative rounding in the loss, below which a rise means nothing.
LOSS_NOISE = 1e-13
# The share of its promise that a step must deliver.
SUFFICIENT_GAIN = 1e-4
MAX_HALVINGS = 50


@dataclass(frozen=True)
class Point:
    """Parameters with the loss there."""

    theta: Floats  # (K, q)
    loss: float
    gradient: Floats  # (K, q)


@dataclass(frozen=True)
class ClassRows:
    """Rows in the solver's own units, held as columns so that sums over classes run along rows."""

    Z: Transformed  # (q, n) the constant, if any, included
    labels: Ints  # (n,)
    weights: Floats  # (n,) summing to 1

    def blocks(self) -> Iterator[tuple[Transformed, Ints, Floats]]:
        """Runs of Z, with their weights and the place of each row's class in a flat (K, rows)."""
        q, n = self.Z.shape
        for span in row_blocks(n, min(q, 8)):
            count = span.stop - span.start
            yield self.Z[:, span], self.labels[span] * count + np.arange(count), self.weights[span]

    def _in_parts(self, work: Callable[["ClassRows"], T]) -> list[T]:
        q, n = self.Z.shape
        return in_parts(
            lambda span: work(ClassRows(self.Z[:, span], self.labels[span], self.weights[span])),
            n,
            q,
        )

    def at(self, theta: Floats) -> Point:
        points = self._in_parts(lambda rows: rows._at(theta))
        gradient = reduce(np.add, (point.gradient for point in points))
        return Point(theta, sum(point.loss for point in points), gradient)

    def _at(self, theta: Floats) -> Point:
        loss, gradient = 0.0, np.zeros(theta.shape)
        for z, own, weights in self.blocks():
            eta = theta @ z
            eta -= eta.max(axis=0)
            own_score = eta.take(own)
            odds = np.exp(np.maximum(eta, -SATURATED_SCORE, out=eta), out=eta)
            # 1 − p is summed from the other classes, so it keeps its digits as p nears 1.
            own_odds = odds.take(own)
            odds.put(own, 0.0)
            others = odds.sum(axis=0)
            odds.put(own, -others)
            loss += float(weights @ (np.log1p(own_odds - 1 + others) - own_score))
            odds *= weights / (own_odds + others)
            gradient += (z @ odds.T).T
        return Point(theta, loss, gradient)

    def hessian(self, theta: Floats) -> Floats:
        """Second derivatives (K, q, K, q)."""
        K, q = theta.shape

        def products(rows: ClassRows) -> Floats:
            total = np.zeros((K * q, K * q))
            for z, _, weights in rows.blocks():
                roots = probabilities(theta @ z) * np.sqrt(weights)
                if isinstance(z, Unformed):
                    for k, other in combinations(range(K), 2):
                        block = sandwich(z, roots[k] * roots[other])
                        total.reshape(K, q, K, q)[[k, other], :, [other, k]] -= block
                    continue
                for span in row_blocks(len(weights), K * q):
                    scaled = (roots[:, None, span] * z[:, span]).reshape(K * q, -1)
                    total -= scaled @ scaled.T
            return total

        total = reduce(np.add, self._in_parts(products))
        # Each class's own block is minus the sum of its others, which again spares 1 − p.
        hessian, k = total.reshape(K, q, K, q), np.arange(K)
        hessian[k, :, k] = 0.0
        hessian[k, :, k] = -hessian.sum(axis=2)
        return hessian

    def margins(self, theta: Floats) -> tuple[float, float]:
        """The least and the greatest lead of a row's own class over another class."""
        least, greatest = zip(*self._in_parts(lambda rows: rows._margins(theta)), strict=True)
        return min(least), max(greatest)

    def _margins(self, theta: Floats) -> tuple[float, float]:
        least, greatest = np.inf, -np.inf
        for z, own, _ in self.blocks():
            eta = theta @ z
            lead = eta.take(own) - eta
            lead.put(own, np.nan)
            least, greatest = min(least, np.nanmin(lead)), max(greatest, np.nanmax(lead))
        return float(least), float(greatest)


def probabilities(eta: Floats) -> Floats:
    """The softmax of scores (K, m), down each column."""
    odds: Floats = np.exp(np.maximum(eta - eta.max(axis=0), -SATURATED_SCORE))
    odds /= odds.sum(axis=0)
    return odds
