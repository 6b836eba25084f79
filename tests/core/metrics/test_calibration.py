import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from statsmodels.stats.proportion import proportion_confint

from core.metrics.calibration import calibration
from core.terms.splines import natural_spline, spline_knots


def draw(n, seed=0, slope=1.0, shift=0.0, centre=0.0):
    rng = np.random.default_rng(seed)
    logits = centre + 1.5 * rng.normal(size=n)
    return (rng.random(n) < expit(shift + slope * logits)).astype(float), expit(logits)


def test_ten_equal_scores_make_one_bin():
    measured = calibration(np.array([1.0] * 2 + [0.0] * 8), np.full(10, 0.7))
    bins = measured.bins
    assert bins.rows.tolist() == [10]
    assert (bins.predicted[0], bins.observed[0], bins.ece) == pytest.approx((0.7, 0.2, 0.5))
    assert (bins.low[0], bins.high[0]) == pytest.approx(proportion_confint(2, 10, method="wilson"))
    assert measured.curve.ici == pytest.approx(0.5)
    assert np.isnan(measured.slope)


@pytest.mark.parametrize(("n", "tolerance"), [(800, 1e-7), (30_000, 1e-4)])
def test_slope_and_intercept_match_statsmodels(n, tolerance):
    y, p = draw(n, slope=0.7, shift=0.3)
    w = np.random.default_rng(1).uniform(0.2, 3, n)
    options = {"family": sm.families.Binomial(), "var_weights": w}
    slope = sm.GLM(y, sm.add_constant(logit(p)), **options).fit().params[1]
    level = sm.GLM(y, np.ones(n), offset=logit(p), **options).fit().params[0]
    measured = calibration(y, p, w)
    assert (measured.slope, measured.intercept) == pytest.approx((slope, level), rel=tolerance)


def test_curve_and_band_match_statsmodels():
    y, p = draw(900, slope=0.6)
    knots = spline_knots(logit(p))

    def terms(at):
        return np.column_stack([np.ones(len(at)), logit(at), natural_spline(logit(at), knots)])

    fitted = sm.GLM(y, terms(p), sm.families.Binomial()).fit(tol=1e-12)
    curve = calibration(y, p).curve
    band = fitted.get_prediction(terms(curve.predicted)).conf_int()
    assert np.column_stack([curve.low, curve.high]) == pytest.approx(band, abs=1e-6)
    assert curve.ici == pytest.approx(np.abs(fitted.mu - p).mean())
    diagonal = np.log(np.where(y == 1, p, 1 - p)).sum()
    assert curve.statistic == pytest.approx(2 * (fitted.llf - diagonal))


def test_uneven_weights_keep_the_test_honest():
    weights = np.random.default_rng(5).lognormal(size=600)
    p_values = np.array([calibration(*draw(600, s), weights).curve.p_value for s in range(100)])
    assert 0.35 < p_values.mean() < 0.65
    assert (p_values < 0.01).sum() <= 4


def test_row_order_and_the_scale_of_weights_do_not_matter():
    y, p = draw(5_000, slope=0.8)
    first, second = calibration(y, p), calibration(y[::-1], p[::-1], np.full(5_000, 1e6))
    assert second.curve.statistic == pytest.approx(first.curve.statistic)
    assert second.bins.low == pytest.approx(first.bins.low)


def test_a_rare_outcome_has_bins_among_its_high_scores():
    y, p = draw(50_000, centre=-5)
    bins = calibration(y, p).bins
    assert bins.rows.sum() == 50_000
    assert bins.predicted[-1] > np.quantile(p, 0.97)


def test_a_large_tie_is_not_mixed_with_other_scores():
    y, p = draw(1_000)
    p[:700] = 0.4
    assert 700 in calibration(y, p).bins.rows


@pytest.mark.parametrize(
    ("y", "p"),
    [
        ([0, 1], [0.2, 0.9]),
        ([0, 0, 1, 1], [0, 0, 1, 1]),
        ([1, 1, 0, 0], [0, 0, 1, 1]),
        ([0, 0, 0], [0.1, 0.2, 0.3]),
        ([0, 1, 0, 1, 1], [0, 1e-300, 0.5, 0.5, 1]),
    ],
)
def test_degenerate_scores_give_a_finite_curve(y, p):
    y, p = np.array(y, float), np.array(p, float)
    curve = calibration(y, p).curve
    assert 0 <= curve.ici <= np.abs(y - p).mean() + 1e-9
    assert np.all((curve.low <= curve.observed) & (curve.observed <= curve.high))
