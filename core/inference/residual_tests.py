"""The classical residual tests, for comparison with other software. Undefined values are NaN."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from core.arrays import Floats
from core.inference.score_test import score_test
from core.inference.working_fit import WorkingFit
from core.solvers.linalg.basis import factorise
from core.solvers.squared_error.least_squares import least_squares

# A vector this much shorter than the one it is left from is rounding error (the tolerance of lm).
NEGLIGIBLE = 1e-7
MAX_WHITE_TERMS = 120  # all products of 14 columns


@dataclass(frozen=True)
class TestResult:
    statistic: float
    p_value: float


UNDEFINED = TestResult(np.nan, np.nan)


def breusch_pagan(fit: WorkingFit) -> TestResult:
    """Koenker's test of heteroscedasticity: n R² of w·e² on a constant and X, against χ².

    With weights it asks whether unequal spread remains after weighting.
    """
    # The auxiliary regression is unweighted and has a constant, whatever the model has.
    basis = fit.basis if fit.weights is None and fit.intercept else factorise(fit.matrix)
    if fit.exact or basis.rank == 0:
        return UNDEFINED
    squares = fit.residuals**2
    excess = squares / squares.mean() - 1
    if excess.std() <= NEGLIGIBLE:
        return UNDEFINED
    explained = basis.coordinates(fit.matrix, excess)
    statistic = float(len(excess) * (explained @ explained) / (excess @ excess))
    return TestResult(statistic, float(chdtrc(basis.rank, statistic)))


def reset(fit: WorkingFit) -> TestResult:
    """Ramsey's F test of adding fitted² and fitted³; one the model already spans is not counted."""
    # With an intercept, powers of the centred fit span the same space and are far less collinear.
    centred = fit.response - fit.intercept * np.average(fit.response, weights=fit.weights)
    fitted = centred - fit.working_residuals
    size = np.linalg.norm(fit.root * fitted)
    if fit.exact or fit.basis.rank == 0 or size <= NEGLIGIBLE * np.sqrt(fit.deviance):
        return UNDEFINED
    fitted /= np.abs(fitted).max()
    test = score_test(fit, np.column_stack([fitted * fitted, fitted * fitted * fitted]))
    return TestResult(test.statistic, test.p_classical) if test else UNDEFINED


def durbin_watson(residuals: Floats) -> float:
    """Σ(eᵢ − eᵢ₋₁)² / Σeᵢ² in the order given: near 2 when neighbouring errors are unrelated."""
    total, steps = float(residuals @ residuals), np.diff(residuals)
    return float(steps @ steps) / total if total > 0 and len(steps) else np.nan


def white(X: Floats, errors: Floats) -> TestResult:
    """n R² of the squared errors (n,) on X (n, p), its squares and its products.

    Where those are too many for the rows or the cap, the products are left out; where even the
    squares are, the test is undefined.
    """
    n, p = X.shape
    most, squares = min(MAX_WHITE_TERMS, n - 2), errors * errors
    if not 0 < 2 * p <= most or squares.std() <= NEGLIGIBLE * squares.mean():
        return UNDEFINED
    spread = X.std(axis=0)
    Z = (X - X.mean(axis=0)) / np.where(spread > 0, spread, 1.0)
    first, second = np.triu_indices(p) if p * (p + 3) // 2 <= most else np.diag_indices(p)
    excess = squares / squares.mean() - 1
    fit = least_squares(np.hstack([Z, Z[:, first] * Z[:, second]]), excess)
    if fit.basis.rank == 0:
        return UNDEFINED
    statistic = max(float(n * (1 - fit.residuals @ fit.residuals / (excess @ excess))), 0.0)
    return TestResult(statistic, float(chdtrc(fit.basis.rank, statistic)))


def jarque_bera(errors: Floats) -> TestResult:
    """n (skewness² + excess kurtosis² / 4) / 6, against χ² with 2 degrees of freedom."""
    if not (spread := errors.std()):
        return UNDEFINED
    z = (errors - errors.mean()) / spread
    n, squares = len(z), z * z
    statistic = float(n * ((squares @ z / n) ** 2 + (squares @ squares / n - 3) ** 2 / 4) / 6)
    return TestResult(statistic, float(chdtrc(2, statistic)))
