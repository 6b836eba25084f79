import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import fligner, rankdata

from core.checks.common.spread import rank_shares, spread_by_level
from core.checks.shape.bends import added_spline
from core.checks.shape.rescaling import box_cox_power
from core.families.binomial import BINOMIAL
from core.families.gaussian import GAUSSIAN
from core.inference import score_test as prewhitening
from core.inference.working_fit import WorkingFit
from core.terms.splines import natural_spline, spline_knots
from tests import reference

RNG = np.random.default_rng(0)
X, NOISE, WEIGHTS = RNG.normal(size=(300, 3)), RNG.normal(size=300), RNG.uniform(1, 4, 300)
Y = X.sum(axis=1) + 0.2 * X[:, 0] ** 2 + NOISE
KNOTS = spline_knots(X[:, 0])
SPLINE = natural_spline(X[:, 0], KNOTS)


def test_spline_tests_match_statsmodels():
    bend = added_spline(X[:, 0], KNOTS, WorkingFit.of(GAUSSIAN, X, Y, WEIGHTS))
    root = np.sqrt(WEIGHTS)
    model = sm.OLS(Y * root, sm.add_constant(np.hstack([X, SPLINE])) * root[:, None])
    last = np.eye(6)[4:]
    assert bend.p_classical == pytest.approx(model.fit().f_test(last).pvalue)
    assert bend.p_robust == pytest.approx(model.fit(cov_type="HC3").f_test(last).pvalue)


def test_logistic_score_test_matches_statsmodels():
    y = 1.0 * (Y > 0)
    bend = added_spline(X[:, 0], KNOTS, WorkingFit.of(BINOMIAL, X, y, None))
    known = (
        sm.GLM(y, sm.add_constant(X), sm.families.Binomial()).fit().score_test(exog_extra=SPLINE)
    )
    assert bend.gain == pytest.approx(np.ravel(known[0])[0])


def test_level_test_matches_scipy():
    codes = np.arange(297) % 3
    errors = NOISE[:297] * (1 + codes / 4)
    (spread,) = spread_by_level(codes, errors)
    known = fligner(*(errors[codes == level] for level in range(3)))
    # SciPy divides ranks by n + 1 rather than centring them.
    assert spread.statistic == pytest.approx(known.statistic, rel=0.02)


def test_ties_share_a_rank():
    x = np.round(NOISE)
    assert rank_shares(x) == pytest.approx((rankdata(x) - 0.5) / 300)


@pytest.mark.parametrize("name", reference.REGRESSION)
def test_box_cox_power_matches_r(name):
    matrix, target = reference.arrays(name)
    power = box_cox_power(target, WorkingFit.of(GAUSSIAN, matrix, target, None))
    assert power == pytest.approx(reference.values(name)["reference"]["box_cox_lambda"], abs=1e-3)


def test_serial_test_matches_generalised_least_squares(monkeypatch):
    monkeypatch.setattr(prewhitening, "CORRELATIONS", np.array([0.6]))
    fit, lags = WorkingFit.of(GAUSSIAN, X, Y, None), np.arange(300)
    sigma = 0.6 ** np.abs(lags[:, None] - lags)
    known = sm.GLS(Y, sm.add_constant(np.hstack([X, SPLINE])), sigma).fit().f_test(np.eye(6)[4:])
    found = prewhitening.serial_p_value(fit.orthonormal(slice(None)).T, SPLINE.T, fit.residuals)
    assert found == pytest.approx(known.pvalue, rel=1e-5)
