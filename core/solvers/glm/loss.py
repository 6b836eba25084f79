"""The logistic loss and its derivatives, for many models in one blocked pass over the rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import iadd

import numpy as np

from core.arrays import Floats, Ints
from core.progress import silent
from core.solvers.glm.binomial_kernel import LANES, TILE, add_gradients, beats_blas, scores
from core.solvers.kernels import compiled
from core.solvers.linalg import narrow_products
from core.solvers.linalg.row_blocks import BLOCK_CELLS, row_blocks
from core.solvers.threads import PARTS, in_parts, side_by_side

# Up to this many cells (16 MB), shifting a copy of X once beats shifting it in every pass.
COPIED_CELLS = 2**21
# Enough rows to find the middle of a column, few enough to cost nothing.
MEDIAN_ROWS = 1_000
# Beyond this margin a probability counts as exactly 0 or 1, which avoids slow subnormal numbers.
SATURATED_MARGIN = 600.0
# Rows that the compiled pass takes at once: few enough to stay in the nearest caches.
PASS_ROWS = 192
# The held-out fold of a model that trains on every row.
NO_FOLD = -1

# Taylor coefficients in pairs, highest first: two half-length sums keep the processor busier.
_EXP_SERIES = np.array([1 / math.factorial(k) for k in range(13, -1, -1)]).reshape(-1, 2)
_ATANH_SERIES = (2 / np.arange(19, 0, -2)).reshape(-1, 2)
_LN2 = math.log(2)


@dataclass(frozen=True)
class Evaluation:
    """Weighted sums over rows, for m models."""

    loss: Floats  # (m,) training rows
    held_out_loss: Floats  # (m,)
    curvature: Floats  # (m,) the sum of w p (1 − p) over training rows
    gradient: Floats  # (m, 1 + r) intercept first


@dataclass(frozen=True)
class Rows:
    """Models η = offset + θ₀ + z·θ₁.., where z = (x − shift) @ whitener is never held whole."""

    X: Floats  # (n, p)
    signs: Floats  # (n,) +1 for an event, else −1
    weights: Floats  # (n,)
    folds: Ints  # (n,)
    shift: Floats  # (p,)
    whitener: Floats | None = None  # (p, r)
    offset: Floats | None = None  # (n,)

    def blocks(self, width: int = 0) -> Iterator[tuple[slice, Floats]]:
        """Runs of rows and their z, short enough to stay in cache beside `width` more columns."""
        shifted = self.shift.any()
        for span in row_blocks(len(self.X), self.X.shape[1] + width):
            z = self.X[span] - self.shift if shifted else self.X[span]
            yield span, z if self.whitener is None else z @ self.whitener

    def _summed(self, work: Callable[["Rows"], Floats]) -> Floats:
        """The total of `work` on runs of the rows, which a large table takes side by side."""

        def on(span: slice) -> Floats:
            offset = None if self.offset is None else self.offset[span]
            own = self.X[span], self.signs[span], self.weights[span], self.folds[span]
            return work(Rows(*own, self.shift, self.whitener, offset))

        return reduce(iadd, in_parts(on, *self.X.shape))

    def evaluate(self, theta: Floats, held_out: Ints) -> Evaluation:
        """Score the models `theta` (m, 1 + r), each trained without its fold in `held_out` (m,)."""
        intercepts, slopes = theta[:, 0].copy(), theta[:, 1:].copy()
        if self.whitener is None and self.offset is None and beats_blas(self.X, slopes):
            sums, gradient = self._by_kernel(intercepts, slopes, held_out)
        else:
            both = self._summed(lambda rows: np.hstack(rows._by_blas(intercepts, slopes, held_out)))
            sums, gradient = both[:, :4], both[:, 4:]
        return Evaluation(sums[:, 0], sums[:, 1], sums[:, 2], np.hstack([sums[:, 3:], gradient]))

    def _by_blas(self, intercepts: Floats, slopes: Floats, held_out: Ints) -> tuple[Floats, Floats]:
        sums, gradient = np.zeros((len(slopes), 4)), np.zeros_like(slopes)
        for span, z in self.blocks(len(slopes)):
            eta = slopes @ z.T
            if self.offset is not None:
                eta += self.offset[span]
            signs, weights, folds = self.signs[span], self.weights[span], self.folds[span]
            _residuals(eta, intercepts, held_out, signs, weights, folds, sums, np.empty(len(z)))
            gradient += eta @ z
        return sums, gradient

    def _by_kernel(
        self, intercepts: Floats, slopes: Floats, held_out: Ints
    ) -> tuple[Floats, Floats]:
        # numba would compile again for rows that are read-only.
        X = self.X.view()
        X.flags.writeable = False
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
            jobs.append(partial(_pass, *rows, intercepts, lanes, held_out, sums[k], gradients[k]))
        side_by_side(jobs)
        gradient = gradients.sum(axis=0)[:, :p].transpose(0, 2, 1).reshape(-1, p)
        return sums.sum(axis=0)[:m], gradient[:m]

    def roots(self, theta: Floats, held_out: Ints, span: slice, z: Floats) -> Floats:
        """√(w p (1 − p)) of each model on a block, (m, rows), and zero where it is held out."""
        eta = theta[:, 1:] @ z.T + theta[:, :1]
        if self.offset is not None:
            eta += self.offset[span]
        size = np.abs(eta)
        half = np.exp(-0.5 * np.minimum(size, SATURATED_MARGIN))
        half *= (size < SATURATED_MARGIN) & (self.folds[span] != held_out[:, None])
        roots: Floats = half / (1 + half * half) * np.sqrt(self.weights[span])
        return roots

    def hessians(self, theta: Floats, held_out: Ints) -> Floats:
        """Second derivatives (m, 1 + r, 1 + r) of each model's summed training loss."""
        return self._summed(lambda rows: rows._hessians(theta, held_out))

    def _hessians(self, theta: Floats, held_out: Ints) -> Floats:
        m, width = theta.shape
        total = np.zeros((m, width, width))
        for span, z in self.blocks():
            roots, columns = self.roots(theta, held_out, span, z), _with_constant(z)
            together = 1 + BLOCK_CELLS // columns.size
            for first in range(0, m, together):
                scaled = roots[first : first + together, None, :] * columns
                total[first : first + together] += scaled @ scaled.transpose(0, 2, 1)
        return total

    def fold_hessians(self, theta: Floats, count: int) -> Floats:
        """What each of `count` folds adds to the second derivatives of the one model `theta`."""
        groups = [np.flatnonzero(self.folds == fold) for fold in range(count)]
        if self.whitener is None and narrow_products.suits(self.X, groups):
            curvatures = np.empty(len(self.X))
            for span, z in self.blocks():
                curvatures[span] = self.roots(theta[None], np.array([NO_FOLD]), span, z)[0] ** 2
            shifts = np.tile(np.append(self.shift, 0), (count, 1))
            products = narrow_products.group_products(
                self.X, self.signs, curvatures, groups, shifts, silent
            )
            constant_first = np.arange(-1, len(self.shift))
            return np.ascontiguousarray(products[:, constant_first[:, None], constant_first])
        total = np.zeros((count, len(theta), len(theta)))
        for span, z in self.blocks():
            roots = self.roots(theta[None], np.array([NO_FOLD]), span, z)[0]
            scaled = np.empty((len(z), len(theta)))
            scaled[:, 0] = roots
            np.multiply(z, roots[:, None], out=scaled[:, 1:])
            for fold in range(count):
                part = scaled.compress(self.folds[span] == fold, axis=0)
                total[fold] += part.T @ part
        return total


def prepare_rows(
    X: Floats, y: Floats, weights: Floats | None, folds: Ints | None, shift: Floats
) -> Rows:
    """Rows with weights that average 1, in the one layout that the kernel is compiled for."""
    n = len(y)
    weights = np.ones(n) if weights is None else weights / np.mean(weights, dtype=np.float64)
    folds = np.zeros(n, np.int64) if folds is None else np.array(folds, np.int64)
    if X.size <= COPIED_CELLS and shift.any():
        X, shift = X - shift, np.zeros_like(shift)
    return Rows(X, np.where(y > 0, 1.0, -1.0), weights, folds, shift)


def middle(X: Floats, weights: Floats | None = None) -> Floats:
    """A typical value of each column, taken from the column, that no extreme row can move."""
    if weights is None:
        sample = X[:: 1 + len(X) // MEDIAN_ROWS]
    else:
        # Rows are drawn in proportion to their weight, so that those which count decide.
        total, size = np.cumsum(weights), min(len(X), MEDIAN_ROWS)
        sample = X[np.searchsorted(total, (np.arange(size) + 0.5) * (total[-1] / size))]
    medians: Floats = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
    return medians


def _with_constant(z: Floats) -> Floats:
    columns = np.empty((z.shape[1] + 1, len(z)))
    columns[0], columns[1:] = 1.0, z.T
    return columns


@compiled()
def _pass(
    X: Floats,
    shift: Floats,
    signs: Floats,
    weights: Floats,
    folds: Ints,
    intercepts: Floats,
    slopes: Floats,
    held_out: Ints,
    sums: Floats,
    gradient: Floats,
) -> None:
    """`Rows._by_blas` for models in groups of `LANES`. An empty shift is none."""
    (n, p), m = X.shape, len(intercepts)
    all_eta, spare = np.empty(LANES * PASS_ROWS), np.empty((PASS_ROWS + TILE, LANES))
    odds, shifted = np.empty(PASS_ROWS), np.empty((PASS_ROWS, p))
    for start in range(0, n, PASS_ROWS):
        stop = min(start + PASS_ROWS, n)
        z, height = X[start:stop], stop - start
        ahead = np.int64(X.ctypes.data) + 8 * p * stop
        if len(shift):
            for i in range(height):
                for j in range(p):
                    shifted[i, j] = z[i, j] - shift[j]
            z = shifted[:height]
        rows = signs[start:stop], weights[start:stop], folds[start:stop]
        for group, first in enumerate(range(0, m, LANES)):
            count = min(LANES, m - first)
            eta = all_eta[: count * height].reshape(count, height)
            scores(slopes[group], z, spare, eta, ahead)
            _residuals(eta, intercepts[first:], held_out[first:], *rows, sums[first:], odds)
            add_gradients(eta, z, spare, gradient[group], ahead + 4 * p * height)


@compiled(error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
def _residuals(
    eta: Floats,
    intercepts: Floats,
    held_out: Ints,
    signs: Floats,
    weights: Floats,
    folds: Ints,
    sums: Floats,
    all_odds: Floats,
) -> None:
    """Overwrite eta (m, rows) with w (p − y), zero on held-out rows, and add to `sums` (m, 4).

    exp and log1p are written as series, good to rounding, and choices as factors of 0 or 1.
    Library calls or branches would stop the loops from being vectorised.
    """
    for model in range(eta.shape[0]):
        line, intercept, fold = eta[model], intercepts[model], held_out[model]
        for i in range(len(line)):
            size = abs(line[i] + intercept)
            exponent = -min(size, SATURATED_MARGIN)
            power = np.floor(exponent * (1 / _LN2) + 0.5)
            rest = exponent - power * _LN2
            square = rest * rest
            series = _EXP_SERIES[0, 0] * rest + _EXP_SERIES[0, 1]
            for k in range(1, len(_EXP_SERIES)):
                series = series * square + (_EXP_SERIES[k, 0] * rest + _EXP_SERIES[k, 1])
            two_to_power = np.int64((np.int32(power) + 1023) << 52).view(np.float64)
            all_odds[i] = series * two_to_power * (size < SATURATED_MARGIN)

        loss = held_out_loss = curvature = total = 0.0
        for i in range(len(line)):
            margin, odds = signs[i] * (line[i] + intercept), all_odds[i]
            halve, wrong = 1.0 * (odds > math.sqrt(2) - 1), 1.0 * (margin < 0)
            ratio = (odds - halve) / (odds + 2 + halve)
            square = ratio * ratio
            fourth = square * square
            series = _ATANH_SERIES[0, 0] * square + _ATANH_SERIES[0, 1]
            for k in range(1, len(_ATANH_SERIES)):
                series = series * fourth + (_ATANH_SERIES[k, 0] * square + _ATANH_SERIES[k, 1])
            row_loss = series * ratio + halve * _LN2 - wrong * margin

            likelier = 1 / (1 + odds)
            weight = weights[i] * (folds[i] != fold)
            line[i] = residual = -signs[i] * weight * likelier * max(wrong, odds)
            total += residual
            curvature += weight * likelier * likelier * odds
            loss += weight * row_loss
            held_out_loss += (weights[i] - weight) * row_loss
        sums[model, 0] += loss
        sums[model, 1] += held_out_loss
        sums[model, 2] += curvature
        sums[model, 3] += total
