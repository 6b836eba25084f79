"""Products with the rows of a `Matrix`, compiled. A row costs its entries, whatever the levels.

X (n, d) is the dense part. `starts`, `places` and `values` are the three arrays of the sparse part
as CSR; `starts` may be cut to a run of rows, and is empty if there is no such part. Loops count
with unsigned integers, which spares numba's check for negative indices.
"""

from numba import uint64

from core.arrays import Floats, Ints
from core.solvers.kernels import LANES, add_lanes, inner_kernel, kernel


@kernel
def times(
    X: Floats,
    starts: Ints,
    places: Ints,
    values: Floats,
    center: Floats,
    dense: Floats,
    coded: Floats,
    out: Floats,
) -> None:
    """out ← (X − center) dense + S coded."""
    for i in range(uint64(len(X))):
        total = 0.0
        for j in range(uint64(len(dense))):
            total += (X[i, j] - center[j]) * dense[j]
        if len(starts):
            for a in range(uint64(starts[i]), uint64(starts[i + uint64(1)])):
                total += values[a] * coded[uint64(places[a])]
        out[i] = total


@kernel
def add_transposed(
    X: Floats,
    starts: Ints,
    places: Ints,
    values: Floats,
    center: Floats,
    v: Floats,
    dense: Floats,
    coded: Floats,
) -> None:
    """dense += (X − center)ᵀv and coded += Sᵀv."""
    for i in range(uint64(len(X))):
        own = v[i]
        for j in range(uint64(len(dense))):
            dense[j] += (X[i, j] - center[j]) * own
        if len(starts):
            for a in range(uint64(starts[i]), uint64(starts[i + uint64(1)])):
                coded[uint64(places[a])] += values[a] * own


@kernel
def add_column_sums(
    X: Floats,
    starts: Ints,
    places: Ints,
    values: Floats,
    center: Floats,
    weights: Floats,
    labels: Ints,
    out: Floats,
) -> None:
    """out (labels, 4, p) gets Σ w z, Σ w z², Σ w |z| and max |z|, the dense columns first."""
    width = uint64(X.shape[1])
    for i in range(uint64(len(X))):
        weight, k = weights[i], uint64(labels[i])
        for j in range(width):
            _add_cell(out, k, j, weight, X[i, j] - center[j])
        if len(starts):
            for a in range(uint64(starts[i]), uint64(starts[i + uint64(1)])):
                _add_cell(out, k, width + uint64(places[a]), weight, values[a])


@inner_kernel
def _add_cell(out: Floats, k: int, j: int, weight: float, z: float) -> None:
    size, peak = abs(z), out[k, 3, j]
    out[k, 0, j] += weight * z
    out[k, 1, j] += weight * z * z
    out[k, 2, j] += weight * size
    out[k, 3, j] = size if size > peak else peak


@kernel
def add_coded_products(
    X: Floats,
    starts: Ints,
    places: Ints,
    values: Floats,
    center: Floats,
    y: Floats,
    weights: Floats,
    rows: Ints,
    block: Floats,
    cross: Floats,
    gram: Floats,
    head: int,
) -> None:
    """Over `rows`, cross += SᵀW [[X, y] − center, 1], and gram[head:, head:] ← SᵀWS.

    `block` is room for a few rows of `cross`, whose width is a multiple of `LANES`.
    """
    width, padded, one = uint64(X.shape[1]), uint64(cross.shape[1]), uint64(1)
    corner, half = uint64(head), gram[head:, head:]
    for start in range(0, len(rows), len(block)):
        some = rows[start : start + len(block)]
        for at in range(uint64(len(some))):
            i = uint64(some[at])
            for j in range(width):
                block[at, j] = X[i, j] - center[j]
            block[at, width], block[at, width + one] = y[i] - center[width], 1.0
        for at in range(uint64(len(some))):
            i = uint64(some[at])
            first = uint64(starts[i])
            for a in range(first, uint64(starts[i + one])):
                own, place = weights[i] * values[a], uint64(places[a])
                for j in range(uint64(0), padded, uint64(LANES)):
                    add_lanes(cross, place * padded + j, own, block, at * padded + j)
                line = gram[corner + place]
                for b in range(first, a + one):
                    line[corner + uint64(places[b])] += own * values[b]
    for a in range(uint64(len(half))):
        for b in range(a):
            half[a, b] = half[b, a] = half[a, b] + half[b, a]


@kernel
def add_by_code(sums: Floats, codes: Ints, rows: Floats, factors: Floats) -> None:
    """Add each of the rows (n, k), times its factor, to its code's line of `sums`."""
    for i in range(uint64(len(rows))):
        for j in range(uint64(rows.shape[1])):
            sums[uint64(codes[i]), j] += factors[i] * rows[i, j]


@kernel
def add_powers(sums: Floats, codes: Ints, values: Floats) -> None:
    """Add each value, its square and its fourth power to its code's line of `sums`."""
    for i in range(uint64(len(values))):
        k, square = uint64(codes[i]), values[i] * values[i]
        sums[k, 0] += values[i]
        sums[k, 1] += square
        sums[k, 2] += square * square


@kernel
def add_forms(
    starts: Ints, places: Ints, values: Floats, columns: Ints, matrix: Floats, out: Floats
) -> None:
    """out += the diagonal of S matrix Sᵀ, for a symmetric matrix of which S has these `columns`."""
    for i in range(uint64(len(out))):
        total, first = 0.0, uint64(starts[i])
        for a in range(first, uint64(starts[i + uint64(1)])):
            place = uint64(columns[uint64(places[a])])
            own = 0.5 * matrix[place, place] * values[a]
            for b in range(first, a):
                own += matrix[place, uint64(columns[uint64(places[b])])] * values[b]
            total += own * values[a]
        out[i] += 2 * total
