"""A model matrix: dense columns beside sparse ones, so that category codes stay codes.

Products take the sparse columns as they are. Indexing gives plain arrays, and is for a sample of
rows, a block of them or a few columns. `np.asarray` is refused, since it would expand everything.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import scipy

from core.arrays import Floats, Ints, RowIndex
from core.solvers.linalg.row_blocks import over_blocks, row_blocks, sum_blocks
from core.solvers.linalg.sparse_products import add_cross, add_forms, add_gram

# Enough rows to find the middle of a column, few enough to cost nothing.
MEDIAN_ROWS = 1_000


@dataclass(frozen=True, eq=False)
class Matrix:
    """X (n, p), without the constant."""

    dense: Floats  # (n, d)
    sparse: Any = None  # a CSR array (n, p − d)
    coded: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # its columns' places in X
    offset: Floats | None = None  # (n,) enters the linear predictor with a slope of 1
    levels: Ints | None = None  # (n, f) of absorbed factors, which only `Within` takes out

    __array_ufunc__ = None  # makes `array @ matrix` come to `__rmatmul__`

    @classmethod
    def of(cls, X: "Columns") -> "Matrix":
        return X if isinstance(X, Matrix) else cls(X)

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("Index a Matrix to get a plain array.")

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.dense.shape[1] + len(self.coded)

    @property
    def size(self) -> int:
        return len(self) * self.shape[1]

    @property
    def values(self) -> "Columns":
        """The plain array if there are no codes, for the solvers' compiled passes."""
        return self.dense if self.sparse is None else self

    @cached_property
    def numeric(self) -> Ints:
        """The places of the dense columns."""
        return np.delete(np.arange(self.shape[1]), self.coded)

    def take(self, rows: RowIndex) -> "Matrix":
        offset = None if self.offset is None else self.offset[rows]
        levels = None if self.levels is None else self.levels[rows]
        return Matrix(np.asarray(self.dense[rows]), self._codes(rows), self.coded, offset, levels)

    def _codes(self, rows: RowIndex) -> Any:
        if self.sparse is None or not isinstance(rows, slice) or rows.step:
            return None if self.sparse is None else self.sparse[rows]
        # SciPy would test and copy every entry, which takes longer than a product with them.
        starts, places, values = self._entries(slice(*rows.indices(len(self))))
        own, shape = slice(starts[0], starts[-1]), (len(starts) - 1, len(self.coded))
        part = scipy.sparse.csr_array(shape)
        part.indptr, part.indices, part.data = starts - starts[0], places[own], values[own]
        return part

    def __getitem__(self, key: Any) -> Floats:
        """`X[rows]`, or `X[rows, columns]` for every pair of them."""
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        if self.sparse is None:
            if isinstance(rows, slice) or isinstance(columns, slice) or not np.ndim(columns):
                return np.asarray(self.dense[rows, columns])
            return np.asarray(self.dense[np.ix_(rows, columns)])
        part, wanted = self.take(rows), np.arange(self.shape[1])[columns]
        flat = np.atleast_1d(wanted)
        is_coded, block = np.isin(flat, self.coded), np.empty((len(part), len(flat)))
        block[:, ~is_coded] = part.dense[:, np.searchsorted(self.numeric, flat[~is_coded])]
        block[:, is_coded] = part.sparse[:, np.searchsorted(self.coded, flat[is_coded])].toarray()
        return block.reshape(len(part), *wanted.shape)

    def adding(self, columns: Floats) -> "Matrix":
        return replace(self, dense=np.column_stack([self.dense, columns]))

    def linear(self, slopes: Floats, intercept: Floats | float) -> Floats:
        """η: (n,), or (n, k) for slopes (p, k) or for k intercepts."""
        linear = (self @ slopes)[:, None] if slopes.ndim == np.ndim(intercept) else self @ slopes
        linear = linear + intercept
        return linear if self.offset is None else (linear.T + self.offset).T

    def __matmul__(self, b: Floats) -> Floats:
        if self.sparse is None:
            return self.dense @ b
        return np.asarray(self.dense @ b[self.numeric] + self.sparse @ b[self.coded])

    def __rmatmul__(self, v: Floats) -> Floats:  # type: ignore[misc]
        if self.sparse is None:
            return v @ self.dense
        return self._joined(v @ self.dense, v @ self.sparse)

    def matvec(self, b: Floats, center: Floats) -> Floats:
        """(X − center) b, for b of shape (p,) or (p, k). Centring first keeps the digits."""
        product, own = np.empty((len(self), *b.shape[1:])), self.numeric
        over_blocks(
            lambda rows: np.matmul(self.dense[rows] - center[own], b[own], out=product[rows]),
            *self.dense.shape,
        )
        if self.sparse is not None:
            product += self.sparse @ b[self.coded]
            product -= center[self.coded] @ b[self.coded]
        return product

    def rmatvec(self, v: Floats, center: Floats) -> Floats:
        """(X − center)ᵀ v, for v of shape (n,) or (n, k)."""
        own = center[self.numeric]
        product = sum_blocks(lambda rows: v[rows].T @ (self.dense[rows] - own), *self.dense.shape)
        if self.sparse is not None:
            totals = np.multiply.outer(v.sum(axis=0), center[self.coded])
            product = self._joined(product, v.T @ self.sparse - totals)
        return product.T

    def sandwich(self, weights: Floats | None, center: Floats, y: Floats | None = None) -> Floats:
        """ZᵀWZ for Z = [1, X − center], or Z = [1, [X, y] − center]. No weight is negative."""
        first, last = np.delete(np.arange(1 + len(center)), 1 + self.coded), 1 + self.coded
        own, width = center[first[1:] - 1], self.dense.shape[1]
        roots = None if weights is None else np.sqrt(weights)[:, None]

        def products(rows: slice) -> Floats:
            block = np.empty((rows.stop - rows.start, len(first)))
            block[:, 0] = 1.0
            np.subtract(self.dense[rows], own[:width], out=block[:, 1 : 1 + width])
            if y is not None:
                block[:, -1] = y[rows] - own[-1]
            if roots is not None:
                block *= roots[rows]
            if self.sparse is None:
                return block.T @ block
            cross = np.zeros((len(last), len(first)))
            factors = np.ones(len(block)) if roots is None else roots[rows, 0]
            add_cross(*self._entries(rows), factors, block, cross)
            return np.vstack([block.T @ block, cross])

        tall = sum_blocks(products, *self.dense.shape)
        if self.sparse is None:
            return tall
        half = np.zeros((len(last),) * 2)
        factors = np.ones(len(self)) if weights is None else np.array(weights, np.float64)
        add_gram(*self._entries(slice(0, len(self))), factors, half)
        total = np.empty((1 + len(center),) * 2)
        total[np.append(first, last)[:, None], first] = tall
        total[first[:, None], last] = tall[len(first) :].T
        total[last[:, None], last] = half + half.T
        total[last] -= np.outer(center[self.coded], total[0])
        total[:, last] -= np.outer(total[:, 0], center[self.coded])
        return total

    def quadratic_forms(self, form: Floats, center: Floats) -> Floats:
        """The diagonal (n,) of (X − center) form (X − center)ᵀ, for an X with codes."""
        own, mean = self.numeric, center[self.coded]
        inner = np.ascontiguousarray(form[np.ix_(self.coded, self.coded)])
        forms = mean @ inner @ mean - 2 * (self.sparse @ (inner @ mean))
        add_forms(*self._entries(slice(0, len(self))), inner, forms)
        for rows in row_blocks(*self.dense.shape):
            centred = self.dense[rows] - center[own]
            pushed = 2 * self.take(rows).matvec(form[:, own], center)
            forms[rows] += np.einsum("ij,ij->i", centred, pushed - centred @ form[np.ix_(own, own)])
        return np.asarray(forms)

    def _entries(self, rows: slice) -> tuple[Ints, Ints, Floats]:
        sparse = self.sparse
        return sparse.indptr[rows.start : rows.stop + 1], sparse.indices, sparse.data

    def spreads(self, weights: Floats | None) -> Floats:
        """Weighted population SDs (p,)."""
        shares = np.full(len(self), 1 / len(self)) if weights is None else weights / weights.sum()
        first = self.dense[shares.argmax()]  # taking it off leaves a constant column exactly zero
        rest = sum_blocks(lambda rows: shares[rows] @ (self.dense[rows] - first), *self.dense.shape)
        squares = sum_blocks(
            lambda rows: shares[rows] @ (self.dense[rows] - first - rest) ** 2, *self.dense.shape
        )
        if self.sparse is not None:
            squares = self._joined(
                squares, shares @ self._mapped(np.square) - (shares @ self.sparse) ** 2
            )
        return np.sqrt(np.maximum(squares, 0))

    def extremes(self) -> Floats:
        """Each column's smallest and largest value, (2, p)."""
        ends = np.array([self.dense.min(axis=0), self.dense.max(axis=0)])
        if self.sparse is None:
            return ends
        places, coded = self.sparse.indices, np.zeros((2, len(self.coded)))
        coded[:, np.bincount(places, minlength=len(self.coded)) == len(self)] = [
            [np.inf],
            [-np.inf],
        ]
        np.minimum.at(coded[0], places, self.sparse.data)
        np.maximum.at(coded[1], places, self.sparse.data)
        return self._joined(ends, coded)

    def ranges(self) -> Floats:
        return np.asarray(np.ptp(self.extremes(), axis=0))

    def __sub__(self, shift: Floats) -> "Matrix":
        """The shift (p,) must be zero for the sparse columns."""
        return replace(self, dense=self.dense - shift[self.numeric])

    def __abs__(self) -> "Matrix":
        return replace(self, dense=abs(self.dense), sparse=self._mapped(np.abs))

    def __pow__(self, power: int) -> "Matrix":
        return replace(self, dense=self.dense**power, sparse=self._mapped(lambda v: v**power))

    def _mapped(self, function: Callable[[Floats], Floats]) -> Any:
        starts, places, values = self._entries(slice(0, len(self)))
        return scipy.sparse.csr_array((function(values), places, starts), self.sparse.shape)

    def _joined(self, of_dense: Floats, of_sparse: Floats) -> Floats:
        """Results for the two kinds of column, in X's order along the last axis."""
        joined = np.empty((*of_dense.shape[:-1], self.shape[1]))
        joined[..., self.numeric], joined[..., self.coded] = of_dense, of_sparse
        return joined


Columns = Floats | Matrix


def stacked_rows(parts: list[Matrix]) -> Matrix:
    """Matrices that code the same columns, one above the other."""
    sparse = None if parts[0].sparse is None else scipy.sparse.vstack([p.sparse for p in parts])
    return Matrix(np.vstack([part.dense for part in parts]), sparse, parts[0].coded)


def middle(X: Columns, weights: Floats | None = None) -> Floats:
    """A typical value of each column, taken from the column, that no extreme row can move."""
    matrix, medians = Matrix.of(X), np.zeros(X.shape[1])
    if weights is None:
        sample = matrix.dense[:: 1 + len(X) // MEDIAN_ROWS]
    else:
        # Rows are drawn in proportion to their weight, so that those which count decide.
        total, size = np.cumsum(weights), min(len(X), MEDIAN_ROWS)
        sample = matrix.dense[np.searchsorted(total, (np.arange(size) + 0.5) * (total[-1] / size))]
    # Codes keep a zero, since any other shift would fill in theirs.
    medians[matrix.numeric] = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
    return medians
