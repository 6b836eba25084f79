"""A model matrix: dense columns beside sparse ones, so that category codes stay codes.

Products take the sparse columns as they are. Indexing gives plain arrays, and is for a sample of
rows, a block of them or a few columns. `np.asarray` is refused, since it would expand everything.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import scipy

from core.arrays import Floats, Ints, RowIndex
from core.progress import silent
from core.solvers.kernels import LANES, read_only
from core.solvers.linalg import dense_products, row_products
from core.solvers.linalg.row_blocks import add_outer, over_blocks, row_blocks, slabs, sum_blocks
from core.solvers.threads import in_parts

# Enough rows to find the middle of a column, few enough to cost nothing.
MEDIAN_ROWS = 1_000
# From this size on, compiled products with a vector save more than loading them costs.
MIN_COMPILED_CELLS, FEW_VECTORS = 50_000, 3
BLOCK_ROWS = 64  # that the kernel gathers at once
_NO_ENTRIES = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)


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
        listed = isinstance(rows, np.ndarray) and rows.dtype.kind == "i"
        dense = self.dense.take(rows, axis=0) if listed else self.dense[rows]  # type: ignore[arg-type]
        return Matrix(np.asarray(dense), self._codes(rows), self.coded, offset, levels)

    def run(self, rows: slice) -> "Matrix":
        """`take` for a solver, which asks for the same runs of rows in every pass."""
        if rows.stop - rows.start == len(self):
            return self
        if (ends := (rows.start, rows.stop)) not in self._runs:
            self._runs[ends] = self.take(rows)
        return self._runs[ends]

    @cached_property
    def _runs(self) -> dict[tuple[int, int], "Matrix"]:
        return {}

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
        if is_coded.any():
            places = np.searchsorted(self.coded, flat[is_coded])
            block[:, is_coded] = part.sparse[:, places].toarray()
        return block.reshape(len(part), *wanted.shape)

    def columns(self, wanted: Ints) -> "Matrix":
        """These, given in ascending order. Codes stay codes."""
        is_coded = np.isin(wanted, self.coded)
        dense = self.dense.take(np.searchsorted(self.numeric, wanted[~is_coded]), axis=1)
        if not is_coded.any():
            return Matrix(dense)
        sparse = self.sparse[:, np.searchsorted(self.coded, wanted[is_coded])]
        return Matrix(dense, sparse, np.flatnonzero(is_coded))

    def adding(self, columns: Floats) -> "Matrix":
        return replace(self, dense=np.column_stack([self.dense, columns]))

    def linear(self, slopes: Floats, intercept: Floats | float) -> Floats:
        """η: (n,), or (n, k) for slopes (p, k) or for k intercepts."""
        linear = (self @ slopes)[:, None] if slopes.ndim == np.ndim(intercept) else self @ slopes
        linear = linear + intercept
        return linear if self.offset is None else (linear.T + self.offset).T

    def _check_rows(self, *vectors: Floats | Ints) -> None:
        """Kernels would read past the end of a short one."""
        if any(len(each) != len(self) for each in vectors):
            raise ValueError(f"Expected one value for each of {len(self)} rows.")

    def _is_compiled(self, vector: Floats) -> bool:
        return vector.ndim == 1 and self.size >= MIN_COMPILED_CELLS

    def _has_few_vectors(self, b: Floats) -> bool:
        """So few that a compiled pass for each beats centring the rows for BLAS."""
        return b.ndim == 2 and 0 < b.shape[1] <= FEW_VECTORS and self._is_compiled(b[:, 0])

    def __matmul__(self, b: Floats) -> Floats:
        if self._is_compiled(b):
            return self.matvec(b, np.zeros(len(b)))
        if self.sparse is None:
            return self.dense @ b
        return np.asarray(self.dense @ b[self.numeric] + self.sparse @ b[self.coded])

    def __rmatmul__(self, v: Floats) -> Floats:  # type: ignore[misc]
        if self._is_compiled(v):
            return self.rmatvec(v, np.zeros(self.shape[1]))
        if self.sparse is None:
            return v @ self.dense
        return self._joined(v @ self.dense, v @ self.sparse)

    def matvec(self, b: Floats, center: Floats) -> Floats:
        """(X − center) b, for b of shape (p,) or (p, k). Centring first keeps the digits."""
        if self._has_few_vectors(b):
            return np.column_stack([self.matvec(each, center) for each in b.T])
        product, own = np.empty((len(self), *b.shape[1:])), self.numeric
        if self._is_compiled(b):
            vectors = center[own], b[own], b[self.coded]
            in_parts(
                lambda rows: row_products.times(*self._arrays(rows), *vectors, product[rows]),
                *self.dense.shape,
            )
            level = center[self.coded] @ b[self.coded]
            return product - level if level else product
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
        if self._has_few_vectors(v):
            return np.column_stack([self.rmatvec(each, center) for each in v.T])
        own = center[self.numeric]
        if self._is_compiled(v):
            self._check_rows(v)

            def sums(rows: slice) -> Floats:
                both = np.zeros(len(center))
                row_products.add_transposed(
                    *self._arrays(rows), own, read_only(v[rows]), both[: len(own)], both[len(own) :]
                )
                return both

            both = sum_blocks(sums, *self.dense.shape)
            level = v.sum() * center[self.coded] if center[self.coded].any() else 0.0
            return self._joined(both[: len(own)], both[len(own) :] - level)
        product = sum_blocks(lambda rows: v[rows].T @ (self.dense[rows] - own), *self.dense.shape)
        if self.sparse is not None:
            totals = np.multiply.outer(v.sum(axis=0), center[self.coded])
            product = self._joined(product, v.T @ self.sparse - totals)
        return product.T

    def sandwich(self, weights: Floats | None, center: Floats, y: Floats | None = None) -> Floats:
        """ZᵀWZ for Z = [1, X − center], or Z = [1, [X, y] − center]. No weight is negative."""
        return np.asarray(self.sandwiches([np.arange(len(self))], weights, center, y)[0])

    def sandwiches(
        self, groups: list[Ints], weights: Floats | None, centers: Floats, y: Floats | None = None
    ) -> Floats:
        """The sandwich of each disjoint group of rows, about one center or each about its own."""
        (n, width), p = self.dense.shape, self.shape[1]
        weights = read_only(np.ones(n) if weights is None else weights)
        last = weights if y is None else read_only(y)  # the products always take a y
        self._check_rows(weights, last)
        shifts = np.zeros((len(groups), p + 1))
        shifts[:, : centers.shape[-1]] = centers
        own = np.ascontiguousarray(shifts[:, np.append(self.numeric, p)])
        corners = dense_products.products(self.dense, last, weights, groups, own, silent)
        # The sums come in the order: dense columns, y, the constant, codes.
        order = np.argsort(np.concatenate([self.numeric, [p, -1], self.coded]))
        order, head = order[: 1 + centers.shape[-1]], width + 2
        totals = np.empty((len(groups), len(order), len(order)))
        for k, sums in enumerate(corners):
            if self.sparse is not None:
                corner, sums = sums, np.zeros((p + 2, p + 2))
                cross = np.zeros((len(self.coded), LANES * -(-head // LANES)))
                arrays = *self._arrays(slice(0, n)), own[k], last, weights, groups[k]
                block = np.zeros((BLOCK_ROWS, cross.shape[1]))
                row_products.add_coded_products(*arrays, block, cross, sums, head)
                sums[:head, :head], sums[head:, :head] = corner, cross[:, :head]
                sums[:head, head:] = cross[:, :head].T
                if (means := shifts[k, self.coded]).any():
                    add_outer(sums[head:], -means, sums[head - 1])
                    add_outer(sums[:, head:], sums[:, head - 1], -means)
            for rows in slabs(*sums.shape):
                sums.take(order[rows], 0).take(order, 1, totals[k, rows], "clip")
            del sums  # before the next is made
        return totals

    def column_sums(self, weights: Floats, shift: Floats, folds: Ints | None = None) -> Floats:
        """Σ w z, Σ w z², Σ w |z| and max |z| in each fold, (4, folds, p), for z = x − shift.

        The shift must be zero for the sparse columns.
        """
        folds = np.zeros(len(self), np.int64) if folds is None else folds
        self._check_rows(weights, folds)
        shape, own = (int(folds.max(initial=0)) + 1, 4, self.shape[1]), shift[self.numeric]

        def sums(rows: slice) -> Floats:
            arrays = *self._arrays(rows), own, read_only(weights[rows]), folds[rows]
            row_products.add_column_sums(*arrays, out := np.zeros(shape))
            return out

        parts = np.array(in_parts(sums, *self.dense.shape))
        found = parts.sum(axis=0)
        found[:, 3] = parts[:, :, 3].max(axis=0)
        return self._joined(found[..., : len(own)], found[..., len(own) :]).swapaxes(0, 1)

    def largest_sum(self, sizes: Floats) -> float:
        """A bound on any row's total, if no entry is over its column's size (p,)."""
        largest = np.sort(sizes[self.coded])[::-1][: self._most_entries]
        return float(sizes[self.numeric].sum() + largest.sum())

    @cached_property
    def _most_entries(self) -> int:
        return 0 if self.sparse is None else int(np.diff(self.sparse.indptr).max(initial=0))

    def quadratic_forms(self, form: Floats, center: Floats) -> Floats:
        """The diagonal (n,) of (X − center) form (X − center)ᵀ, for an X with codes."""
        own, mean = self.numeric, center.copy()
        mean[own] = 0
        pulled = form @ mean
        forms = mean @ pulled - 2 * (self.sparse @ pulled[self.coded])
        row_products.add_forms(*self._entries(slice(0, len(self))), self.coded, form, forms)
        for rows in row_blocks(*self.dense.shape):
            centred = self.dense[rows] - center[own]
            pushed = 2 * self.take(rows).matvec(form[:, own], center)
            forms[rows] += np.einsum("ij,ij->i", centred, pushed - centred @ form[np.ix_(own, own)])
        return np.asarray(forms)

    def _entries(self, rows: slice) -> tuple[Any, Any, Floats]:
        if (sparse := self.sparse) is None:
            return _NO_ENTRIES
        return sparse.indptr[rows.start : rows.stop + 1], sparse.indices, sparse.data

    def _arrays(self, rows: slice) -> tuple[Floats, Any, Any, Floats]:
        """A run of rows, as `row_products` takes them."""
        return read_only(self.dense[rows]), *self._entries(rows)

    def spreads(self, weights: Floats | None) -> Floats:
        """Weighted population SDs (p,). That of a constant dense column is exactly zero."""
        shares = np.full(len(self), 1 / len(self)) if weights is None else weights / weights.sum()
        means, squares = self.column_sums(shares, middle(self, weights))[:2, 0]
        return np.asarray(np.sqrt(np.maximum(squares - means**2, 0)))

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


def _sample(matrix: Matrix, weights: Floats | None) -> Floats:
    """Of the dense columns. Rows are drawn in proportion to weight, so those which count decide."""
    if weights is None:
        return matrix.dense[:: 1 + len(matrix) // MEDIAN_ROWS]
    total, size = np.cumsum(weights), min(len(matrix), MEDIAN_ROWS)
    return np.asarray(
        matrix.dense[np.searchsorted(total, (np.arange(size) + 0.5) * (total[-1] / size))]
    )


def _median(sample: Floats) -> Floats:
    return np.asarray(np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2])


def middle(X: Columns, weights: Floats | None = None) -> Floats:
    """A typical value of each column, taken from the column, that no extreme row can move."""
    matrix, medians = Matrix.of(X), np.zeros(X.shape[1])
    # Codes keep a zero, since any other shift would fill in theirs.
    medians[matrix.numeric] = _median(_sample(matrix, weights))
    return medians


def needed_shift(X: Columns, weights: Floats | None = None) -> Floats:
    """`middle`, or zeros where it would save no digit: a shift costs a copy in every pass."""
    shift, matrix = middle(X, weights), Matrix.of(X)
    own = shift[matrix.numeric]
    return shift * (np.abs(own) > _median(np.abs(_sample(matrix, weights) - own))).any()
