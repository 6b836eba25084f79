"""A Cholesky factor RᵀR = G[A, A] + ridge I that follows a changing set A of columns.

R is the upper triangle of `factor[:size, :size]` and A is `members[:size]`. Inner loops count
with unsigned integers: numba's check for negative indices would stop them being vectorised.
"""

import numpy as np
from numba import uint64

from core.arrays import Floats, Ints
from core.solvers.kernels import inner_kernel


@inner_kernel
def forward(factor: Floats, size: int, x: Floats) -> None:
    """x ← R⁻ᵀx. Four rows at a time, since reading and writing x is the larger cost."""
    whole = size - size % 4
    for i in range(0, whole, 4):
        a = x[i] / factor[i, i]
        b = (x[i + 1] - a * factor[i, i + 1]) / factor[i + 1, i + 1]
        c = (x[i + 2] - a * factor[i, i + 2] - b * factor[i + 1, i + 2]) / factor[i + 2, i + 2]
        d = x[i + 3] - a * factor[i, i + 3] - b * factor[i + 1, i + 3] - c * factor[i + 2, i + 3]
        d /= factor[i + 3, i + 3]
        x[i], x[i + 1], x[i + 2], x[i + 3] = a, b, c, d
        for j in range(uint64(i + 4), uint64(size)):
            x[j] -= (
                a * factor[i, j]
                + b * factor[i + 1, j]
                + c * factor[i + 2, j]
                + d * factor[i + 3, j]
            )
    for i in range(whole, size):
        x[i] /= factor[i, i]
        for j in range(i + 1, size):
            x[j] -= x[i] * factor[i, j]


@inner_kernel
def backward(factor: Floats, size: int, x: Floats) -> None:
    """x ← R⁻¹x, likewise."""
    whole = size - size % 4
    for i in range(size - 1, whole - 1, -1):
        for j in range(i + 1, size):
            x[i] -= factor[i, j] * x[j]
        x[i] /= factor[i, i]
    for i in range(whole - 4, -1, -4):
        a, b, c, d = x[i], x[i + 1], x[i + 2], x[i + 3]
        for j in range(uint64(i + 4), uint64(size)):
            a -= factor[i, j] * x[j]
            b -= factor[i + 1, j] * x[j]
            c -= factor[i + 2, j] * x[j]
            d -= factor[i + 3, j] * x[j]
        d /= factor[i + 3, i + 3]
        c = (c - d * factor[i + 2, i + 3]) / factor[i + 2, i + 2]
        b = (b - c * factor[i + 1, i + 2] - d * factor[i + 1, i + 3]) / factor[i + 1, i + 1]
        a = (a - b * factor[i, i + 1] - c * factor[i, i + 2] - d * factor[i, i + 3]) / factor[i, i]
        x[i], x[i + 1], x[i + 2], x[i + 3] = a, b, c, d


@inner_kernel
def append(
    factor: Floats, members: Ints, size: int, gram: Floats, ridge: float, scratch: Floats
) -> None:
    """Extend the factor to the column `members[size]`."""
    column = members[size]
    for i in range(size):
        scratch[i] = gram[column, members[i]]
    forward(factor, size, scratch)
    pivot = gram[column, column] + ridge
    for i in range(size):
        factor[i, size] = scratch[i]
        pivot -= scratch[i] * scratch[i]
    factor[size, size] = np.sqrt(pivot if pivot > ridge else ridge)


@inner_kernel
def remove(factor: Floats, members: Ints, size: int, place: int, scratch: Floats) -> None:
    """Take out `members[place]`, restoring the triangle by Givens rotations."""
    last = size - 1
    for i in range(place + 1):
        for j in range(uint64(place), uint64(last)):
            scratch[j] = factor[i, j + uint64(1)]
        for j in range(uint64(place), uint64(last)):
            factor[i, j] = scratch[j]
    for i in range(place, last):
        members[i] = members[i + 1]
        below = factor[i + 1, i + 1]
        length = np.sqrt(scratch[i] * scratch[i] + below * below)
        cosine, sine = scratch[i] / length, below / length
        for j in range(uint64(i), uint64(last)):
            upper, lower = scratch[j], factor[i + 1, j + uint64(1)]
            factor[i, j] = cosine * upper + sine * lower
            scratch[j] = cosine * lower - sine * upper
