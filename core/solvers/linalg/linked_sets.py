"""The connected components of rows that share values, by union-find."""

import numpy as np

from core.arrays import Ints
from core.solvers.kernels import inner_kernel, kernel


def linked_sets(first: Ints, second: Ints) -> Ints:
    """A code from 0 for the rows that a chain of shared values links. The two share no number."""
    roots = np.arange(max(first.max(), second.max()) + 1)
    _join(np.array(first, np.int64), np.array(second, np.int64), roots)
    used = np.zeros(len(roots), dtype=np.bool_)
    used[own := roots[first]] = True
    return np.asarray((used.cumsum() - 1)[own])


@kernel
def _join(first: Ints, second: Ints, parents: Ints) -> None:
    """Leave each number with the least one that it is linked to."""
    for i in range(len(first)):
        one, other = _root(parents, first[i]), _root(parents, second[i])
        parents[max(one, other)] = min(one, other)
    for k in range(len(parents)):
        parents[k] = parents[parents[k]]


@inner_kernel
def _root(parents: Ints, k: int) -> int:
    while parents[k] != k:
        parents[k] = parents[parents[k]]
        k = parents[k]
    return k
