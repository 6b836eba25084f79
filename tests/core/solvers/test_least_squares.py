from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from core.families.gaussian import GAUSSIAN
from core.inference.working_fit import WorkingFit
from core.solvers.linalg.double_double import power_remainder
from core.solvers.squared_error.least_squares import least_squares
from tests import reference

NIST = ["Longley", "NoInt1", "NoInt2", "Norris", "Pontius", *(f"Wampler{k}" for k in range(1, 6))]


def nist(name):
    known = reference.values(f"nist/{name}")
    frame = pd.read_csv(reference.path(f"nist/{name}"))
    X, y = frame[known["features"]].to_numpy(float), frame["y"].to_numpy(float)
    X = np.hstack([X**k for k in range(1, known["model"]["degree"] + 1)])
    return X, y, known["model"]["intercept"], known["certified"]


def estimates(fit):
    return np.append(fit.solution.intercept, fit.solution.coefficients)[1 - fit.basis.intercept :]


@pytest.mark.parametrize(("name", "digits"), [*((name, 13) for name in NIST), ("Filip", 7.5)])
def test_nist_certified_values(name, digits):
    X, y, intercept, certified = nist(name)
    fit = least_squares(X, y, intercept=intercept)
    assert fit.solution.stop == "exact"
    assert_allclose(estimates(fit), certified["coefficients"], rtol=10.0**-digits)
    assert fit.perfect == (certified["residual_sd"] == 0)
    inference = WorkingFit.of(GAUSSIAN, X, y, intercept=intercept)
    close = {"rtol": 1e-6 if name == "Filip" else 1e-12, "atol": 1e-13 * fit.perfect}
    assert_allclose(inference.vcov().se[1 - intercept :], certified["standard_errors"], **close)
    assert_allclose(inference.dispersion**0.5, certified["residual_sd"], **close)
    total = np.square(y - intercept * y.mean()).sum()
    assert_allclose(1 - inference.deviance / total, certified["r_squared"], **close)


def test_filip_reaches_thirteen_digits_with_exact_powers():
    X, y, _, certified = nist("Filip")
    low = np.column_stack([power_remainder(X[:, 0], k) for k in range(1, 11)])
    fit = least_squares(X, y, low=low)
    assert_allclose(estimates(fit), certified["coefficients"], rtol=1e-13)


def test_a_big_ill_conditioned_table_is_refined_too():
    X, y, _, certified = nist("Wampler5")
    fit = least_squares(np.tile(X, (1000, 1)), np.tile(y, 1000))
    assert_allclose(estimates(fit), certified["coefficients"], rtol=1e-13)


def test_power_remainder_matches_exact_fractions():
    x = np.random.default_rng(0).normal(0, 5, 20)
    exact = [float(Fraction(v) ** 7 - Fraction(r)) for v, r in zip(x, x**7, strict=True)]
    assert_allclose(power_remainder(x, 7), exact, rtol=1e-10)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("gap", [1, 1e-2])
def test_the_fast_route_agrees_with_the_refined_one(gap, intercept):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(20_000, 1)) + gap * rng.normal(size=(20_000, 5)) + 1e9 * intercept
    y, weights = X @ [1, 2, 3, 4, 5] + rng.normal(size=len(X)), rng.uniform(0.2, 3, len(X))
    fast = least_squares(X, y, weights, intercept=intercept)
    refined = least_squares(X, y, weights, intercept=intercept, low=np.zeros_like(X))
    assert (fast.solution.solver, fast.solution.iterations) == ("Cholesky", gap < 1)
    assert_allclose(fast.solution.coefficients, refined.solution.coefficients, rtol=1e-12)
    assert_allclose(fast.solution.intercept, refined.solution.intercept, rtol=1e-10)
    assert_allclose(fast.residuals, refined.residuals, atol=1e-12)


@pytest.mark.parametrize(("n", "p"), [(12, 40), (50, 6), (20_000, 6)])
def test_an_aliased_column_is_left_out_unless_the_table_is_wide(n, p):
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(n, p)) * rng.lognormal(0, 4, p), rng.normal(size=n)
    X[:, 3] = 1.8 * X[:, 0] + 32 * X[:, 0].std()
    Z = (X - X.mean(0)) / X.std(0) * ((np.arange(p) != 3) | (p > n))
    expected = np.linalg.lstsq(Z, y - y.mean(), rcond=1e-10)[0]
    fit = least_squares(X, y)
    assert_allclose(fit.solution.coefficients * X.std(0), expected, atol=1e-12)
    fitted = fit.solution.intercept + X @ fit.solution.coefficients
    assert_allclose(fit.residuals, y - fitted, atol=1e-12)
    assert (fit.perfect, fit.solution.stop) == (p > n, "exact")


@pytest.mark.parametrize("n", [40, 20_000])
def test_units_and_row_order_do_not_matter(n):
    rng = np.random.default_rng(3)
    X, y, order = rng.normal(size=(n, 4)), rng.normal(size=n), rng.permutation(n)
    units = np.array([1e-12, 3, 1e12, -7])
    fit, other = least_squares(X, y), least_squares(np.asfortranarray(X[order] * units), y[order])
    assert_allclose(other.solution.coefficients * units, fit.solution.coefficients, rtol=1e-10)
    assert_allclose(other.residuals, fit.residuals[order], atol=1e-13)


@pytest.mark.parametrize("n", [5, 60_000])
def test_no_columns(n):
    y = np.arange(float(n))
    assert least_squares(np.empty((n, 0)), y).solution.intercept == pytest.approx(y.mean())
    assert_allclose(least_squares(np.empty((n, 0)), y, intercept=False).residuals, y)
