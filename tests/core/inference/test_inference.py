import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from core.inference.wald import basis_standard_errors, linear_inference, wald
from core.solvers.squared_error.least_squares import least_squares
from tests import reference


def infer(X, y, weights=None, intercept=True):
    return linear_inference(X, y, least_squares(X, y, weights, intercept=intercept), weights)


@pytest.mark.parametrize("name", reference.REGRESSION)
def test_matches_r(name):
    X, y = reference.arrays(name)
    known = reference.values(name)["reference"]
    solution, ours = least_squares(X, y).solution, infer(X, y)
    for key, values in {
        "coefficients": [solution.intercept, *solution.coefficients],
        "standard_errors": ours.se,
        "hc3_standard_errors": ours.se_hc3,
    }.items():
        assert_allclose(values, list(known[key].values()), rtol=1e-8)
    for key in ["r_squared", "adj_r_squared", "sigma", "df_residual"]:
        assert_allclose(getattr(ours, key), known[key], rtol=1e-10)
    for row, top in zip(np.argsort(-ours.cook)[:3], known["cooks_top3"], strict=True):
        expected = [top["distance"], top["leverage"], top["studentized_residual"]]
        assert_allclose([ours.cook[row], ours.leverage[row], ours.studentized[row]], expected)


@pytest.mark.parametrize("n", [50, 20_000])
@pytest.mark.parametrize("intercept", [True, False])
def test_weighted_fits_match_statsmodels(n, intercept):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(2, 1, (n, 3)), rng.uniform(0.1, 4, n)
    y = X @ [1, 0, -2] + rng.normal(size=n) * X[:, 0]
    model = sm.WLS(y, sm.add_constant(X) if intercept else X, weights)
    theirs, ours, first = model.fit(), infer(X, y, weights, intercept), 1 - intercept
    assert np.isnan(ours.se[0]) == np.isnan(ours.se_hc3[0]) == (not intercept)
    assert_allclose(ours.se[first:], theirs.bse)
    assert_allclose(ours.se_hc3[first:], theirs.HC3_se)
    assert_allclose(
        [ours.r_squared, ours.adj_r_squared, ours.log_likelihood],
        [theirs.rsquared, theirs.rsquared_adj, theirs.llf],
    )
    influence = sm.OLS(model.wendog, model.wexog).fit().get_influence()
    assert_allclose(ours.cook, influence.cooks_distance[0], atol=1e-15)
    unit_se = basis_standard_errors(least_squares(X, y, weights, intercept=intercept).basis)
    assert_allclose(unit_se[first:] ** 2, np.diag(theirs.normalized_cov_params))
    for df in (ours.df_residual, None):
        test, expected = wald(theirs.params, theirs.bse, df), model.fit(use_t=df is not None)
        assert_allclose(test.p_value, expected.pvalues)
        assert_allclose(np.column_stack([test.low, test.high]), expected.conf_int())


def test_two_points_have_a_line_but_no_standard_errors():
    X, y = np.array([[1.0], [2.0]]), np.array([1.0, 3.0])
    solution, ours = least_squares(X, y).solution, infer(X, y)
    assert (solution.intercept, *solution.coefficients) == pytest.approx((-1, 2))
    assert np.isnan([*ours.se, *ours.se_hc3, *ours.cook, ours.sigma, ours.adj_r_squared]).all()
    assert np.isnan(wald(np.array([-1.0, 2.0]), ours.se, ours.df_residual).p_value).all()


@pytest.mark.parametrize("n", [30, 30_000])
def test_a_level_with_one_row_loses_only_its_own_hc3(n):
    x, y = np.random.default_rng(1).normal(size=(2, n))
    ours, without = infer(np.column_stack([x, np.arange(n) == 0]), y), infer(x[1:, None], y[1:])
    assert_allclose(ours.se_hc3, [*without.se_hc3, np.nan])
    assert np.isfinite(ours.se).all()
    assert np.flatnonzero(np.isnan(ours.cook)).tolist() == [0]


@pytest.mark.parametrize("offset", [0, 32])
def test_only_estimable_coefficients_have_standard_errors(offset):
    a, b, y = np.random.default_rng(2).normal(5, 1, (3, 40))
    ours = infer(np.column_stack([a, b, 1.8 * a + offset]), y)
    without = infer(np.column_stack([a, b]), y)
    for got, kept in [(ours.se, without.se), (ours.se_hc3, without.se_hc3)]:
        assert_allclose(got, [np.nan if offset else kept[0], np.nan, kept[2], np.nan])


def test_rounding_error_is_not_read_as_influence():
    X = np.random.default_rng(3).normal(size=(30, 2))
    ours = infer(X, X @ [0.1, 0.7] + 3)
    assert ours.r_squared == 1
    assert np.isnan([*ours.cook, *ours.studentized]).all()
