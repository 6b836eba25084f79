"""Ridge paths: minimise ½|t - Zb|² + ½ l2 |b|² for many l2 ≥ 0 from one factorisation."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal, lapack, qr, svd

from core.arrays import Floats
from core.solvers.linalg.lanczos import MAX_FULL_SVD, lanczos
from core.solvers.squared_error.standardised import Slopes, TallProblem, WideProblem

# Cross-products keep 16 - log10(condition) digits. Past this, work from the rows instead.
MAX_CONDITION = 1e8
# Singular values below this share of the largest are rounding: the columns are aliased.
RANK_TOLERANCE = 1e-13
# Columns that LAPACK's blocked routines take at once.
LAPACK_BLOCK = 32
# Up to this size eigenvectors cost less than setting up the tridiagonal solves.
MAX_EIGEN_SIZE = 32
# Lanczos's method must get this near, in so few steps that they cost less than a factorisation.
LANCZOS_RESIDUAL, COLUMNS_PER_STEP = 1e-13, 10


def tall_ridge(problem: TallProblem, l2: Floats) -> Slopes:
    """Solve (ZᵀZ + l2 I) b = Zᵀt for decreasing l2. At zero, b has the least norm."""
    values = _by_lanczos(problem.gram, problem.xty, l2) if problem.coded else None
    values = _shifted_solves(problem.gram, problem.xty, l2) if values is None else values
    if len(values) < len(l2):
        triangle = _triangle(problem.row_blocks())
        left, singular, right = _truncated_svd(triangle[:, :-1])
        shrunk = singular / (singular**2 + l2[len(values) :, None])
        values = np.vstack([values, (shrunk * (triangle[:, -1] @ left)) @ right])
    values[:, problem.gram.diagonal() == 0] = 0
    gradients = problem.xty - values @ problem.gram - l2[:, None] * values
    return Slopes(values, np.abs(gradients).max(axis=1), converged=True)


def wide_ridge(problem: WideProblem, l2: Floats) -> Slopes:
    """The same through b = Zᵀ(ZZᵀ + l2 I)⁻¹t, which needs no p x p matrix."""
    duals = _shifted_solves(problem.kernel(), problem.target, l2)
    if len(duals) < len(l2):
        _, singular, right = _truncated_svd(_triangle(problem.slabs()))
        shrunk = (right @ problem.target) / (singular**2 + l2[len(duals) :, None])
        duals = np.vstack([duals, shrunk @ right])
    values = problem.correlate(duals)
    gradients = problem.correlate(problem.target - problem.fitted(values)) - l2[:, None] * values
    gaps = np.abs(gradients).max(axis=1)
    # Multiplying the duals back can cancel, so unlike a direct solve this needs checking.
    allowed = np.abs(problem.xty).max() / MAX_CONDITION
    return Slopes(values, gaps, converged=bool((gaps <= allowed).all()))


def _shifted_solves(matrix: Floats, rhs: Floats, shifts: Floats) -> Floats:
    """Rows (matrix + shift I)⁻¹ rhs for the leading shifts that leave it well conditioned.

    With matrix = Q T Qᵀ and T tridiagonal, each shift costs one tridiagonal solve.
    """
    size = len(rhs)
    if size <= MAX_EIGEN_SIZE:
        spectrum, vectors, _ = lapack.dsyevd(matrix)
        shifts = _well_conditioned(shifts, spectrum)
        solved: Floats = (rhs @ vectors / (spectrum + shifts[:, None])) @ vectors.T
        return solved
    packed, diagonal, beside, tau, _ = lapack.dsytrd(matrix.T, lower=1, lwork=LAPACK_BLOCK * size)
    if shifts[-1] * MAX_CONDITION <= diagonal.sum():
        spectrum = eigvalsh_tridiagonal(diagonal, beside, lapack_driver="sterf")
        shifts = _well_conditioned(shifts, spectrum)
    if not len(shifts):
        return np.empty((0, size))
    reflectors = np.asfortranarray(packed[1:, :-1])

    def rotate(rows: Floats, transpose: str) -> Floats:
        work = LAPACK_BLOCK * (len(rows) + 5 * LAPACK_BLOCK)
        rows[:, 1:] = lapack.dormqr("L", transpose, reflectors, tau, rows[:, 1:].T, work)[0].T
        return rows

    # Zeros between the systems let one call solve them all.
    bands = np.zeros((3, len(shifts), size))
    bands[0], bands[1, :, :-1] = diagonal + shifts[:, None], beside
    bands[2] = rotate(rhs[None].copy(), "T")
    stacked = lapack.dptsv(bands[0].ravel(), bands[1].ravel()[:-1], bands[2].ravel())[2]
    return rotate(stacked.reshape(len(shifts), size), "N")


def _by_lanczos(matrix: Floats, rhs: Floats, shifts: Floats) -> Floats | None:
    """The dummies of a category have nearly equal eigenvalues, so a few steps often do."""
    most = len(rhs) // COLUMNS_PER_STEP * (len(rhs) > MAX_FULL_SVD)
    for Q, spectrum, vectors, rest in lanczos(matrix.__matmul__, rhs, most):
        if len(_well_conditioned(shifts, spectrum)) < len(shifts):
            break
        solved = (vectors[0] / (spectrum + shifts[:, None])) @ vectors.T
        if rest * np.abs(solved[:, -1]).max() <= LANCZOS_RESIDUAL:
            return np.asarray(np.linalg.norm(rhs) * solved @ Q)
    return None


def _well_conditioned(shifts: Floats, spectrum: Floats) -> Floats:
    kept: Floats = shifts[shifts > spectrum[-1] / MAX_CONDITION - spectrum[0]]
    return kept


def _triangle(blocks: Iterable[Floats]) -> Floats:
    """R of the QR factorisation of the blocks stacked on one another."""
    above: list[Floats] = []
    for block in blocks:
        above = [qr(np.vstack([*above, block]), mode="raw", check_finite=False)[1]]
    return above[0]


def _truncated_svd(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    left, singular, right = svd(matrix, full_matrices=False, check_finite=False)
    kept = singular > RANK_TOLERANCE * singular[0]
    return left[:, kept], singular[kept], right[kept]
