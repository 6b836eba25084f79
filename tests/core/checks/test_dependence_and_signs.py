import numpy as np
import pytest
import statsmodels.api as sm

from core.checks.collinearity.measure import gvif_p_value, own_part
from core.checks.sign_flip.slopes import bootstrap_shifts, slope_alone, slope_without
from core.families.binomial import BINOMIAL
from core.families.gaussian import GAUSSIAN
from core.inference.collinearity import gvif, moments
from core.inference.working_fit import WorkingFit
from core.solvers.squared_error.least_squares import least_squares


def sample(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 4)) + 0.5 * rng.normal(size=(rows, 1))
    return X, X @ [1, -1, 2, 0] + rng.normal(size=rows)


def test_the_chance_of_a_vif_is_the_f_test_of_its_regression():
    X, _ = sample(30)
    fit = sm.OLS(X[:, 0], sm.add_constant(X[:, 1:])).fit()
    assert gvif_p_value(1 / (1 - fit.rsquared), 1, 4, 30) == pytest.approx(fit.f_pvalue)


def test_an_interaction_does_not_inflate_its_own_columns():
    X = np.random.default_rng(0).normal(20, 1, size=(500, 3))
    X[:, 2] = X[:, 0] * X[:, 1]
    assert gvif(moments(X).correlation, [[0]])[0] > 100
    X[:, [2]] = own_part(X - X.mean(axis=0), [2], [0, 1])
    assert gvif(moments(X).correlation, [[0], [1], [2]]) == pytest.approx(1, abs=0.02)


def test_dropping_terms_equals_refitting():
    X, y = sample(50)
    fit = least_squares(X, y)
    refit = sm.OLS(y, sm.add_constant(X[:, [0, 3]])).fit()
    without = slope_without(fit.basis, fit.solution.coefficients, 0, [1, 2])
    assert without == pytest.approx(refit.params[1])


@pytest.mark.parametrize("rows", [200, 5_000])
def test_the_bootstrap_spread_is_the_robust_standard_error(rows):
    X, y = sample(rows)
    shifts = bootstrap_shifts(WorkingFit.of(GAUSSIAN, X, y), 0, seed=0)
    assert shifts.std() == pytest.approx(sm.OLS(y, sm.add_constant(X)).fit().HC0_se[1], rel=0.15)


def test_a_column_that_separates_has_no_slope():
    x, y = np.array([0.0, 0, 0, 0, 1, 1, 1]), np.array([0.0, 0, 1, 1, 1, 1, 1])
    assert np.isnan(slope_alone(BINOMIAL, x, y, None).value)
