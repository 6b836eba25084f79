"""Arithmetic with about 32 digits: a number is the unevaluated sum of a high and a low float."""

import numpy as np

from core.arrays import Floats
from core.solvers.kernels import exact_kernel

SPLITTER = 2.0**27 + 1  # cuts a float into halves whose products are exact (Dekker)


# Nothing here may use fastmath, which would simplify the error terms to zero.


@exact_kernel
def _two_sum(a: float, b: float) -> tuple[float, float]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@exact_kernel
def _two_product(a: float, b: float) -> tuple[float, float]:
    product = a * b
    a_big, b_big = SPLITTER * a, SPLITTER * b
    a_high, b_high = a_big - (a_big - a), b_big - (b_big - b)
    a_low, b_low = a - a_high, b - b_high
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


@exact_kernel
def _subtract_from_power(x: Floats, k: int, rounded: Floats) -> None:
    for i in range(len(x)):
        high, low = 1.0, 0.0
        for _ in range(k):
            high, error = _two_product(high, x[i])
            low = low * x[i] + error
        rounded[i] = (high - rounded[i]) + low


def power_remainder(x: Floats, k: int) -> Floats:
    """The exact xᵏ minus NumPy's `x**k`, for x (n,) and a whole k ≥ 0; 0 where xᵏ overflows."""
    x = np.array(x, dtype=np.float64)
    with np.errstate(over="ignore"):
        _subtract_from_power(x, k, remainder := x**k)
    return np.where(np.isfinite(remainder), remainder, 0.0)


@exact_kernel
def accumulate(total: Floats, step: Floats) -> None:
    """Add step (m,) to total (2, m), which holds high parts and then low parts."""
    for j in range(len(step)):
        high, error = _two_sum(total[0, j], step[j])
        total[0, j], total[1, j] = _two_sum(high, error + total[1, j])


def residual_pass(
    X: Floats, low: Floats, y: Floats, w: Floats, center: Floats, b: Floats, gradient: Floats
) -> Floats:
    """Return r = y − D b for D = [X + low − center, 1], and add Dᵀ(w·r) to `gradient`.

    X is (m, p); `low` is (m, p) or has no rows. `b` and `gradient` are (2, p + 1): high and low.
    """
    residuals, width = np.empty(len(X)), b.shape[1]
    _residuals(X, low, y, w, center, b, gradient, residuals, np.ones(width), np.zeros(width))
    return residuals


@exact_kernel
def _residuals(
    X: Floats,
    low: Floats,
    y: Floats,
    w: Floats,
    center: Floats,
    b: Floats,
    gradient: Floats,
    residuals: Floats,
    d_high: Floats,
    d_low: Floats,
) -> None:
    m, p = X.shape
    for i in range(m):
        for j in range(p):
            d_high[j], d_low[j] = _two_sum(X[i, j], -center[j])
        if len(low):
            for j in range(p):
                d_high[j], d_low[j] = _two_sum(d_high[j], d_low[j] + low[i, j])
        high, rest = y[i], 0.0
        for j in range(p + 1):
            product, error = _two_product(d_high[j], b[0, j])
            high, carry = _two_sum(high, -product)
            rest += carry - (error + d_high[j] * b[1, j] + d_low[j] * b[0, j])
        residuals[i], rest = _two_sum(high, rest)
        high, error = _two_product(residuals[i], w[i])
        rest = rest * w[i] + error
        for j in range(p + 1):
            product, error = _two_product(d_high[j], high)
            gradient[0, j], carry = _two_sum(gradient[0, j], product)
            gradient[1, j] += carry + (error + d_high[j] * rest + d_low[j] * high)
