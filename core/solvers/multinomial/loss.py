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
from core.solvers.kernels import read_only
from core.solvers.linalg.row_blocks import row_blocks
from core.solvers.linalg.transformed import Transformed, Unformed, sandwich
from core.solvers.multinomial.kernel import SATURATED_SCORE, softmax_residuals
from core.solvers.threads import in_parts

T = TypeVar("T")

# Relative rounding in the loss, below which a rise means nothing.
LOSS_NOISE = 1e-13
# The share of its promise that a step must deliver.
SUFFICIENT_GAIN = 1e-4
MAX_HALVINGS = 50
ROUGH_FLOOR = 1e-15
# Products of pairs pay from this many classes on, while the pairs of columns are not too many.
MANY_CLASSES, MAX_PAIRED_CELLS = 12, 3_000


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

    def blocks(self, classes: int) -> Iterator[tuple[Transformed, Ints, Floats]]:
        """Runs of Z with their labels and weights, whose scores stay in the cache."""
        q, n = self.Z.shape
        for span in row_blocks(n, min(q, 8) if isinstance(self.Z, Unformed) else 4 * classes):
            yield self.Z[:, span], self.labels[span], self.weights[span]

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
        for z, labels, weights in self.blocks(len(theta)):
            eta, parts = theta @ z, np.empty((4, len(labels)))
            softmax_residuals(eta, labels, read_only(weights), parts)
            loss += float(weights @ (np.log1p(parts[0]) - parts[1]))
            gradient += (z @ eta.T).T
        return Point(theta, loss, gradient)

    def hessian(self, theta: Floats, *, rough: bool = False) -> Floats:
        """Second derivatives (K, q, K, q). A `rough` one has six digits, in half of the time."""
        K, q = theta.shape
        paired = K >= MANY_CLASSES and q * q <= MAX_PAIRED_CELLS and isinstance(self.Z, np.ndarray)

        def products(rows: ClassRows) -> Floats:
            total = np.zeros((K * (K + 1) // 2, q * (q + 1) // 2) if paired else (K * q, K * q))
            for z, _, weights in rows.blocks(len(theta)):
                roots = probabilities(theta @ z) * np.sqrt(weights)
                if isinstance(z, Unformed):
                    for k, other in combinations(range(K), 2):
                        block = sandwich(z, roots[k] * roots[other])
                        total.reshape(K, q, K, q)[[k, other], :, [other, k]] -= block
                    continue
                if rough:  # chances too small for single precision would slow it down
                    roots, z = (
                        (roots * (roots > ROUGH_FLOOR)).astype(np.float32),
                        z.astype(np.float32),
                    )
                if paired:  # it is symmetric in the classes and in the columns apart
                    total -= _pairs(roots) @ _pairs(z).T
                    continue
                for span in row_blocks(len(weights), K * q):
                    scaled = (roots[:, None, span] * z[:, span]).reshape(K * q, -1)
                    total -= scaled @ scaled.T
            return total

        total = reduce(np.add, self._in_parts(products))
        if paired:
            total = total[_pair_places(K)[:, None, :, None], _pair_places(q)[:, None]]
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
        for z, labels, _ in self.blocks(len(theta)):
            eta, own = theta @ z, labels * len(labels) + np.arange(len(labels))
            lead = eta.take(own) - eta
            lead.put(own, np.nan)
            least, greatest = min(least, np.nanmin(lead)), max(greatest, np.nanmax(lead))
        return float(least), float(greatest)


def _pairs(lines: Floats) -> Floats:
    """Each line times itself and every earlier one."""
    out = np.empty((len(lines) * (len(lines) + 1) // 2, lines.shape[1]), lines.dtype)
    for k, line in enumerate(lines):
        np.multiply(lines[: k + 1], line, out=out[k * (k + 1) // 2 :][: k + 1])
    return out


def _pair_places(count: int) -> Ints:
    first, second = np.sort(np.indices((count, count)), axis=0)
    return np.asarray(second * (second + 1) // 2 + first)


def probabilities(eta: Floats) -> Floats:
    """The softmax of scores (K, m), down each column."""
    odds: Floats = np.exp(np.maximum(eta - eta.max(axis=0), -SATURATED_SCORE))
    odds /= odds.sum(axis=0)
    return odds
