"""Lanczos's method, for large matrices of which a few products tell all that is wanted."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import eigh_tridiagonal, svdvals

from core.arrays import Floats

MAX_FULL_SVD = 200
NORM_TOLERANCE, MAX_NORM_STEPS = 1e-5, 100


def lanczos(
    times: Callable[[Floats], Floats], start: Floats, most: int
) -> Iterator[tuple[Floats, Floats, Floats, float]]:
    """After each step: orthonormal rows Q, the eigenvalues and vectors of Q A Qᵀ, and the length
    of what A adds to the last row beyond them. `times` multiplies by the symmetric A.
    """
    Q, diagonal, beside = np.empty((most, len(start))), np.empty(most), np.empty(most)
    rest, length = start, float(np.linalg.norm(start))
    for k in range(most):
        if not length:
            return
        Q[k] = rest / length
        rest, known = times(Q[k]), Q[: k + 1]
        diagonal[k] = rest @ Q[k]
        for _ in range(2):  # a second pass restores orthogonality after cancellation
            rest = rest - (known @ rest) @ known
        beside[k] = length = float(np.linalg.norm(rest))
        values, vectors = eigh_tridiagonal(diagonal[: k + 1], beside[:k], check_finite=False)
        yield known, values, vectors, length


def spectral_norm(A: Floats) -> float:
    """The largest singular value, to a few digits where all of them would take long."""
    if min(A.shape) <= MAX_FULL_SVD:
        return float(svdvals(A)[0])
    start, square = np.random.default_rng(0).standard_normal((A.shape[1],)), 0.0
    for _, values, _, _ in lanczos(lambda v: (A @ v) @ A, start, MAX_NORM_STEPS):
        earlier, square = square, values[-1]
        if len(values) > 3 and square <= earlier * (1 + NORM_TOLERANCE):
            break
    return float(np.sqrt(square))
