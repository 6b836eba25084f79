import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.stats.diagnostic import het_breuschpagan

from core.families.gaussian import GAUSSIAN
from core.inference.residual_tests import breusch_pagan, durbin_watson, reset
from core.inference.working_fit import WorkingFit
from core.solvers.squared_error.least_squares import least_squares
from tests import reference


def run(test, X, y, weights=None, intercept=True):
    result = test(WorkingFit.of(GAUSSIAN, X, y, weights, intercept=intercept))
    return [result.statistic, result.p_value]


@pytest.mark.parametrize("name", reference.REGRESSION)
def test_matches_r(name):
    X, y = reference.arrays(name)
    known = reference.values(name)["reference"]
    for test in (breusch_pagan, reset):
        expected = known[test.__name__]
        assert_allclose(run(test, X, y), [expected["statistic"], expected["p_value"]], rtol=1e-6)
    assert_allclose(durbin_watson(least_squares(X, y).residuals), known["durbin_watson"])


@pytest.mark.parametrize("n", [60, 20_000])
@pytest.mark.parametrize("intercept", [True, False])
def test_weighted_fits_match_statsmodels(n, intercept):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(1, 1, (n, 3)), rng.uniform(0.2, 3, n)
    y = X @ [1, 2, -1] + rng.normal(size=n)
    design = sm.add_constant(X) if intercept else X
    fit = sm.WLS(y, design, weights).fit()
    expected = het_breuschpagan(fit.wresid, sm.add_constant(X))[:2]
    assert_allclose(run(breusch_pagan, X, y, weights, intercept), expected)
    wider = np.column_stack([design, fit.fittedvalues**2, fit.fittedvalues**3])
    expected = sm.WLS(y, wider, weights).fit().compare_f_test(fit)[:2]
    assert_allclose(run(reset, X, y, weights, intercept), expected)


@pytest.mark.parametrize("test", [breusch_pagan, reset])
def test_units_and_aliases_do_not_matter(test):
    X, y = reference.arrays("duncan")
    changed = np.column_stack([X * 1e-6, X[:, 0] + 1e9])
    assert_allclose(run(test, changed, y + 1e9), run(test, X, y), rtol=1e-6)


@pytest.mark.parametrize("test", [breusch_pagan, reset])
def test_undefined_without_columns_or_errors(test):
    X = np.random.default_rng(1).normal(size=(20, 2))
    assert np.isnan(run(test, X, X @ [0.3, 0.1])).all()
    assert np.isnan(run(test, X[:, :0], X[:, 0])).all()
    assert np.isnan(durbin_watson(np.zeros(5)))


def test_reset_counts_only_powers_that_add_something():
    level, y = np.arange(30.0) % 3, np.random.default_rng(2).normal(size=30)
    assert np.isnan(run(reset, np.eye(3)[level.astype(int), 1:], y)).all()
    line, curve = (sm.OLS(y, np.vander(level, k)).fit() for k in (2, 3))
    assert_allclose(run(reset, level[:, None], y), curve.compare_f_test(line)[:2])
