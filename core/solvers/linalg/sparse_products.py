"""Products with the rows of a CSR array. A row costs its entries squared, whatever the levels.

`starts`, `places` and `values` are CSR's three arrays. `starts` may be cut to a run of rows.
"""

from core.arrays import Floats, Ints
from core.solvers.kernels import kernel


@kernel
def add_gram(starts: Ints, places: Ints, values: Floats, weights: Floats, out: Floats) -> None:
    """out + outᵀ grows by SᵀWS."""
    for i in range(len(weights)):
        first = starts[i]
        for a in range(first, starts[i + 1]):
            own, line = weights[i] * values[a], out[places[a]]
            line[places[a]] += 0.5 * own * values[a]
            for b in range(first, a):
                line[places[b]] += own * values[b]


@kernel
def add_cross(
    starts: Ints, places: Ints, values: Floats, weights: Floats, block: Floats, out: Floats
) -> None:
    """out += SᵀW block."""
    for i in range(len(block)):
        row = block[i]
        for a in range(starts[i], starts[i + 1]):
            own, line = weights[i] * values[a], out[places[a]]
            for k in range(len(row)):
                line[k] += own * row[k]


@kernel
def add_forms(starts: Ints, places: Ints, values: Floats, matrix: Floats, out: Floats) -> None:
    """out += the diagonal of S matrix Sᵀ, for a symmetric matrix."""
    for i in range(len(out)):
        total = 0.0
        for a in range(starts[i], starts[i + 1]):
            line = matrix[places[a]]
            own = 0.5 * line[places[a]] * values[a]
            for b in range(starts[i], a):
                own += line[places[b]] * values[b]
            total += own * values[a]
        out[i] += 2 * total
