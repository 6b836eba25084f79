"""The digits that each direct way of solving least squares loses to rounding."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve_triangular

from core.arrays import Floats
from core.evidence import Table
from core.solvers.linalg.basis import factorise
from core.solvers.linalg.row_blocks import EPSILON
from core.solvers.squared_error.least_squares import least_squares
from core.studies.solver_race.problem import Problem
from core.wording import count, number

ALL_DIGITS = float(-np.log10(EPSILON))
NORMAL_EQUATIONS, QR, SVD = "Normal equations, solved", "QR", "SVD"


def _by_qr(A: Floats, y: Floats) -> Floats:
    Q, R = np.linalg.qr(A)
    return np.asarray(solve_triangular(R, Q.T @ y))


def _by_svd(A: Floats, y: Floats) -> Floats:
    U, s, Vt = np.linalg.svd(A, full_matrices=False)
    return np.asarray(Vt.T @ (U.T @ y / s))


ROUTES: dict[str, Callable[[Floats, Floats], Floats]] = {
    NORMAL_EQUATIONS: lambda A, y: np.linalg.solve(A.T @ A, A.T @ y),
    "Normal equations, inverted": lambda A, y: np.linalg.inv(A.T @ A) @ (A.T @ y),
    QR: _by_qr,
    SVD: _by_svd,
}


def relative_errors(A: Floats, y: Floats) -> dict[str, float | None]:
    """For A (n, d) of full rank, against extended precision. None where a route breaks down."""
    exact = least_squares(A, y, intercept=False, low=np.zeros_like(A)).solution.coefficients
    # An answer of zero has no digits of its own, so errors are then judged against y.
    size = np.linalg.norm(exact)
    if size <= EPSILON * np.linalg.norm(y):
        size = np.linalg.norm(y)
    errors: dict[str, float | None] = {}
    for name, solve in ROUTES.items():
        try:
            errors[name] = float(np.linalg.norm(solve(A, y) - exact) / (size or 1.0))
        except np.linalg.LinAlgError:
            errors[name] = None
    return errors


def digits_lost(error: float | None) -> float:
    return ALL_DIGITS if error is None else float(np.log10(np.clip(error, EPSILON, 1) / EPSILON))


def digits_table(problem: Problem) -> Table:
    f = problem.objective
    A = np.delete(f.weighted / f.lengths, problem.aliased, axis=1)
    # In original units, a column far from zero can be lost in the constant too.
    A = np.delete(A, factorise(A, intercept=False).aliased, axis=1)
    errors = relative_errors(A, np.sqrt(f.w) * f.y)
    lost = {name: digits_lost(error) for name, error in errors.items()}
    reading = (
        "Each is compared with an answer refined in extended precision. With columns at unit "
        f"length, X has condition number {number(float(np.linalg.cond(A)))}. Forming XᵀX squares "
        "that, whether it is then solved or inverted; QR and SVD never form it."
    )
    if not f.quadratic:
        reading += " This is least squares on the 0/1 outcome, like one step of IRLS."
    if left_out := len(f.lengths) - A.shape[1]:
        reading += f" To make the answer unique, it leaves out {count(left_out, 'aliased term')}."
    return Table(
        title=f"Of {ALL_DIGITS:.1f} digits, the normal equations lose {lost[NORMAL_EQUATIONS]:.1f}"
        f", QR {lost[QR]:.1f} and SVD {lost[SVD]:.1f}",
        reading=reading,
        headers=("Method", "Relative error", "Digits lost"),
        rows=tuple(
            (name, "Singular: no answer" if error is None else error, f"{lost[name]:.1f}")
            for name, error in errors.items()
        ),
    )
