"""Half a family's deviance and its derivatives, for many models in one pass over the rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import iadd

import numpy as np

from core.arrays import Floats, Ints
from core.families.binomial import BINOMIAL
from core.families.family import Family
from core.families.poisson import POISSON
from core.solvers.glm.binomial_kernel import (
    SATURATED_MARGIN,
    TILE,
    beats_blas,
    binomial_pass,
    binomial_residuals,
    room_for_pass,
)
from core.solvers.glm.poisson_kernel import poisson_residuals
from core.solvers.kernels import LANES, read_only
from core.solvers.linalg.matrix import Columns, Matrix
from core.solvers.linalg.row_blocks import BLOCK_CELLS, row_blocks
from core.solvers.threads import MIN_SHARED_CELLS, PARTS, in_parts, side_by_side

# Up to this many cells (16 MB), shifting a copy of X once beats shifting it in every pass.
COPIED_CELLS = 2**21
# The held-out fold of a model that trains on every row.
NO_FOLD = -1


@dataclass(frozen=True)
class Evaluation:
    """Weighted sums over rows, for m models."""

    loss: Floats  # (m,) training rows
    held_out_loss: Floats  # (m,)
    curvature: Floats  # (m,) the sum of second derivatives in η over training rows
    gradient: Floats  # (m, 1 + r) intercept first


@dataclass(frozen=True)
class Rows:
    """Models η = offset + θ₀ + z·θ₁.., where z = (x − shift) @ whitener is never held whole."""

    family: Family
    X: Columns  # (n, p)
    y: Floats  # (n,)
    signs: Floats  # (n,) the family's free directions
    weights: Floats  # (n,)
    folds: Ints  # (n,)
    shift: Floats  # (p,)
    whitener: Floats | None = None  # (p, r)
    offset: Floats | None = None  # (n,)
    ridge: float = 0.0  # Newton's method adds ½ ridge ‖θ₁..‖² to the summed loss

    def blocks(self, width: int = 0) -> Iterator[tuple[slice, Columns]]:
        """Runs of rows and their z, short enough to stay in cache beside `width` more columns."""
        X, shifted = Matrix.of(self.X), self.shift.any()
        held = X.dense.shape[1] if self.whitener is None else X.shape[1]
        for span in row_blocks(len(X), held + width):
            z = X.run(span).values
            z = z - self.shift if shifted else z
            yield span, z if self.whitener is None else z @ self.whitener

    def _summed(self, work: Callable[["Rows"], Floats]) -> Floats:
        """The total of `work` on runs of the rows, which a large table takes side by side."""

        def on(span: slice) -> Floats:
            own = {name: getattr(self, name)[span] for name in ("y", "signs", "weights", "folds")}
            X = Matrix.of(self.X).run(span).values
            offset = None if self.offset is None else self.offset[span]
            return work(replace(self, X=X, offset=offset, **own))

        if self.X.size < MIN_SHARED_CELLS:
            return work(self)
        return reduce(iadd, in_parts(on, *self.X.shape))

    def evaluate(self, theta: Floats, held_out: Ints) -> Evaluation:
        """Score the models `theta` (m, 1 + r), each trained without its fold in `held_out` (m,)."""
        intercepts, slopes = theta[:, 0].copy(), theta[:, 1:].copy()
        plain = self.family is BINOMIAL and self.whitener is None and self.offset is None
        if plain and isinstance(self.X, np.ndarray) and beats_blas(self.X, slopes):
            sums, gradient = self._by_kernel(read_only(self.X), intercepts, slopes, held_out)
        else:
            both = self._summed(lambda rows: np.hstack(rows._by_blas(intercepts, slopes, held_out)))
            sums, gradient = both[:, :4], both[:, 4:]
        return Evaluation(sums[:, 0], sums[:, 1], sums[:, 2], np.hstack([sums[:, 3:], gradient]))

    def _by_blas(self, intercepts: Floats, slopes: Floats, held_out: Ints) -> tuple[Floats, Floats]:
        sums, gradient = np.zeros((len(slopes), 4)), np.zeros_like(slopes)
        for span, z in self.blocks(len(slopes)):
            eta = self._linear(slopes, span, z)
            weights, folds = self.weights[span], self.folds[span]
            if self.family is BINOMIAL:
                rows = self.signs[span], weights, folds
                binomial_residuals(eta, intercepts, held_out, *rows, sums, np.empty(len(z)))
            elif self.family is POISSON:
                eta += intercepts[:, None]
                y, means = read_only(self.y[span]), self.family.mean(eta)
                poisson_residuals(eta, means, held_out, y, weights, folds, sums)
            else:
                eta += intercepts[:, None]
                trained = weights * (folds != held_out[:, None])
                with np.errstate(over="ignore", invalid="ignore"):  # a step too long is refused
                    losses = self.family.unit_deviance(self.y[span], eta) / 2
                    first, second = self.family.gradient_hessian(self.y[span], eta)
                    eta = trained * first
                    parts = trained * losses, (weights - trained) * losses, trained * second, eta
                sums += np.sum(parts, axis=2).T
            gradient += eta[0] @ Matrix.of(z) if len(eta) == 1 else eta @ z
        return sums, gradient

    def _by_kernel(
        self, X: Floats, intercepts: Floats, slopes: Floats, held_out: Ints
    ) -> tuple[Floats, Floats]:
        m, p = slopes.shape
        groups = -(-m // LANES)
        lanes = np.zeros((groups * LANES, p))
        lanes[:m] = slopes
        lanes = lanes.reshape(groups, LANES, p).transpose(0, 2, 1).copy()
        # The spare rows also keep two threads from writing to one cache line.
        sums, gradients = np.zeros((PARTS, m + TILE, 4)), np.zeros((PARTS, groups, p + TILE, LANES))
        jobs, shift = [], self.shift if self.shift.any() else self.shift[:0]
        for k in range(PARTS):
            at = slice(k * len(X) // PARTS, (k + 1) * len(X) // PARTS)
            rows = X[at], shift, self.signs[at], self.weights[at], self.folds[at]
            out = sums[k], gradients[k], room_for_pass(p)
            jobs.append(partial(binomial_pass, *rows, intercepts, lanes, held_out, *out))
        side_by_side(jobs)
        gradient = gradients.sum(axis=0)[:, :p].transpose(0, 2, 1).reshape(-1, p)
        return sums.sum(axis=0)[:m], gradient[:m]

    def _linear(self, slopes: Floats, span: slice, z: Columns) -> Floats:
        """η less the intercept of each model on a block, (m, rows)."""
        if len(slopes) == 1:
            eta = (Matrix.of(z) @ slopes[0])[None]
        else:
            eta = slopes @ z.T if isinstance(z, np.ndarray) else (z @ slopes.T).T.copy()
        if self.offset is not None:
            eta += self.offset[span]
        return np.asarray(eta)

    def curvatures(self, theta: Floats, held_out: Ints, span: slice, z: Columns) -> Floats:
        """w × curvature of each model on a block, (m, rows), and zero where it is held out."""
        eta = self._linear(theta[:, 1:], span, z)
        eta += theta[:, :1]
        if self.family is BINOMIAL:
            size = np.abs(eta)
            odds = np.exp(-np.minimum(size, SATURATED_MARGIN)) * (size < SATURATED_MARGIN)
            second = odds / np.square(1 + odds)
        else:
            second = self.family.gradient_hessian(self.y[span], eta)[1]
        second = second * self.weights[span]
        if (held_out != NO_FOLD).any():
            second *= self.folds[span] != held_out[:, None]
        return np.asarray(second)

    def _all_curvatures(self, theta: Floats, held_out: int = NO_FOLD) -> Floats:
        """Those (n,) of one model."""
        folds = np.array([held_out])
        return np.concatenate([self.curvatures(theta[None], folds, *b)[0] for b in self.blocks()])

    def hessians(self, theta: Floats, held_out: Ints) -> Floats:
        """Second derivatives (m, 1 + r, 1 + r) of each model's summed training loss."""
        X = Matrix.of(self.X)
        if self.whitener is None and (X.sparse is not None or X.size >= MIN_SHARED_CELLS):
            curvatures = map(self._all_curvatures, theta, held_out)
            return np.array([X.sandwich(each, self.shift) for each in curvatures])
        return self._summed(lambda rows: rows._hessians(theta, held_out))

    def _hessians(self, theta: Floats, held_out: Ints) -> Floats:
        m, width = theta.shape
        total = np.zeros((m, width, width))
        for span, z in self.blocks():
            roots, columns = (
                np.sqrt(self.curvatures(theta, held_out, span, z)),
                _with_constant(z[:]),
            )
            together = 1 + BLOCK_CELLS // columns.size
            for first in range(0, m, together):
                scaled = roots[first : first + together, None, :] * columns
                total[first : first + together] += scaled @ scaled.transpose(0, 2, 1)
        return total

    def fold_hessians(self, theta: Floats, count: int) -> Floats:
        """What each of `count` folds adds to the second derivatives of the one model `theta`."""
        groups = [np.flatnonzero(self.folds == fold) for fold in range(count)]
        return Matrix.of(self.X).sandwiches(groups, self._all_curvatures(theta), self.shift)


def prepare_rows(
    family: Family, X: Columns, y: Floats, weights: Floats | None, folds: Ints | None, shift: Floats
) -> Rows:
    """Rows with weights that average 1, in the one layout that the kernel is compiled for."""
    n, matrix = len(y), Matrix.of(X)
    weights = np.ones(n) if weights is None else weights / np.mean(weights, dtype=np.float64)
    folds = np.zeros(n, np.int64) if folds is None else np.array(folds, np.int64)
    if X.size <= COPIED_CELLS and shift.any():
        matrix, shift = matrix - shift, np.zeros_like(shift)
    signs = family.free_direction(y)
    return Rows(family, matrix.values, y, signs, weights, folds, shift, offset=matrix.offset)


def _with_constant(z: Floats) -> Floats:
    columns = np.empty((z.shape[1] + 1, len(z)))
    columns[0], columns[1:] = 1.0, z.T
    return columns
