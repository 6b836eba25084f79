import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import lmoment
from statsmodels.stats.diagnostic import het_white
from statsmodels.stats.stattools import jarque_bera as known_jarque_bera
from statsmodels.tsa.stattools import acf

from core.checks.autocorrelation.lags import lag_correlation
from core.checks.common.tails import tails
from core.inference.residual_tests import jarque_bera, white

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(5, 2, (300, 3)), RNG.random(300) < 0.4])
ERRORS = RNG.gamma(3, size=300) * X[:, 0]


def test_white_matches_statsmodels_with_a_dummy():
    result = white(X, ERRORS)
    known = tuple(het_white(ERRORS, sm.add_constant(X)))[:2]
    assert (result.statistic, result.p_value) == pytest.approx(known)


def test_white_drops_the_products_and_then_gives_up():
    wide = np.random.default_rng(1).normal(size=(300, 70))
    squares = sm.add_constant(np.hstack([wide[:, :20], wide[:, :20] ** 2]))
    known = 300 * sm.OLS(ERRORS**2, squares).fit().rsquared
    assert white(wide[:, :20], ERRORS).statistic == pytest.approx(known)
    assert np.isnan(white(wide, ERRORS).statistic)


def test_jarque_bera_matches_statsmodels():
    result = jarque_bera(ERRORS)
    assert (result.statistic, result.p_value) == pytest.approx(tuple(known_jarque_bera(ERRORS))[:2])


def test_l_moments_match_scipy():
    shape = tails(ERRORS)
    assert [shape.skew, shape.weight] == pytest.approx(lmoment(ERRORS, [3, 4]).tolist())


def test_l_moment_standard_errors_match_simulation():
    shapes = [tails(errors) for errors in np.random.default_rng(2).normal(size=(2_000, 30))]
    assert np.std([s.skew for s in shapes]) == pytest.approx(shapes[0].skew_se, rel=0.06)
    assert np.std([s.weight for s in shapes]) == pytest.approx(shapes[0].weight_se, rel=0.06)


def test_lag_correlation_matches_statsmodels():
    assert lag_correlation(ERRORS - ERRORS.mean(), 2).rho == pytest.approx(acf(ERRORS)[2])
