import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from core.families.binomial import BINOMIAL
from core.families.gamma import GAMMA
from core.families.gaussian import GAUSSIAN
from core.fitting.statistics import in_sample_statistics
from core.inference.wald import wald
from core.inference.working_fit import WorkingFit
from core.solvers.linalg.matrix import Matrix
from core.solvers.paths import fit_paths
from core.solvers.squared_error.least_squares import least_squares
from tests import reference
from tests.fits import fit_of


def infer(X, y, weights=None, intercept=True):
    return WorkingFit.of(GAUSSIAN, X, y, weights, intercept=intercept)


def statistics(X, y, weights=None, intercept=True):
    frame = pd.DataFrame(X).add_prefix("x")
    options = {"features": list(frame), "intercept": intercept, "weights": "w", "model": "ols"}
    return in_sample_statistics(
        fit_of(frame.assign(y=y, w=1 if weights is None else weights), **options)
    )


@pytest.mark.parametrize("name", reference.REGRESSION)
def test_matches_r(name):
    X, y = reference.arrays(name)
    known = reference.values(name)["reference"]
    solution, ours = least_squares(X, y).solution, infer(X, y)
    for key, values in {
        "coefficients": [solution.intercept, *solution.coefficients],
        "standard_errors": ours.vcov().se,
        "hc3_standard_errors": ours.vcov("hc3").se,
    }.items():
        assert_allclose(values, list(known[key].values()), rtol=1e-8)
    for key in ["r_squared", "adj_r_squared", "sigma", "df_residual"]:
        assert_allclose(getattr(statistics(X, y), key), known[key], rtol=1e-10)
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
    assert np.isnan(ours.vcov().se[0]) == np.isnan(ours.vcov("hc3").se[0]) == (not intercept)
    assert_allclose(ours.vcov().se[first:], theirs.bse)
    assert_allclose(ours.vcov("hc3").se[first:], theirs.HC3_se)
    assert_allclose(ours.vcov("hc3").matrix[first:, first:], theirs.cov_HC3)
    assert_allclose(ours.vcov().matrix[first:, first:], theirs.cov_params())
    stated = statistics(X, y, weights, intercept)
    assert_allclose(
        [stated.r_squared, stated.adj_r_squared, stated.log_likelihood],
        [theirs.rsquared, theirs.rsquared_adj, theirs.llf],
    )
    influence = sm.OLS(model.wendog, model.wexog).fit().get_influence()
    assert_allclose(ours.cook, influence.cooks_distance[0], atol=1e-15)
    for df in (ours.df, np.inf):
        test, expected = wald(theirs.params, theirs.bse, df), model.fit(use_t=df < np.inf)
        assert_allclose(test.p_value, expected.pvalues)
        assert_allclose(np.column_stack([test.low, test.high]), expected.conf_int())


def test_two_points_have_a_line_but_no_standard_errors():
    X, y = np.array([[1.0], [2.0]]), np.array([1.0, 3.0])
    solution, ours = least_squares(X, y).solution, infer(X, y)
    assert (solution.intercept, *solution.coefficients) == pytest.approx((-1, 2))
    assert np.isnan([*ours.vcov().se, *ours.vcov("hc3").se, *ours.cook, ours.dispersion]).all()
    assert np.isnan(wald(np.array([-1.0, 2.0]), ours.vcov().se, ours.df).p_value).all()


@pytest.mark.parametrize("n", [30, 30_000])
def test_a_level_with_one_row_loses_only_its_own_hc3(n):
    x, y = np.random.default_rng(1).normal(size=(2, n))
    ours, without = infer(np.column_stack([x, np.arange(n) == 0]), y), infer(x[1:, None], y[1:])
    assert_allclose(ours.vcov("hc3").se, [*without.vcov("hc3").se, np.nan])
    assert np.isfinite(ours.vcov().se).all()
    assert np.flatnonzero(np.isnan(ours.cook)).tolist() == [0]


@pytest.mark.parametrize("offset", [0, 32])
def test_an_aliased_term_leaves_the_other_errors_alone(offset):
    a, b, y = np.random.default_rng(2).normal(5, 1, (3, 40))
    ours = infer(np.column_stack([a, b, 1.8 * a + offset]), y)
    without = infer(np.column_stack([a, b]), y)
    for got, kept in [
        (ours.vcov().se, without.vcov().se),
        (ours.vcov("hc3").se, without.vcov("hc3").se),
    ]:
        assert_allclose(got, [*kept, np.nan])


def test_rounding_error_is_not_read_as_influence():
    X = np.random.default_rng(3).normal(size=(30, 2))
    ours = infer(X, X @ [0.1, 0.7] + 3)
    assert ours.exact
    assert np.isnan([*ours.cook, *ours.studentized]).all()


RNG = np.random.default_rng(0)
TERMS, WEIGHTS, OFFSET = (
    RNG.normal(size=(200, 3)),
    RNG.uniform(0.5, 2, 200),
    RNG.normal(size=200) / 3,
)
ETA = TERMS @ [0.5, -0.3, 0] + OFFSET
FAMILIES = {
    "gaussian": (GAUSSIAN, sm.families.Gaussian(), ETA + RNG.normal(size=200)),
    "binomial": (BINOMIAL, sm.families.Binomial(), (RNG.logistic(size=200) < ETA) * 1.0),
    "gamma": (GAMMA, sm.families.Gamma(sm.families.links.Log()), RNG.gamma(3, np.exp(ETA) / 3)),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_with_weights_and_an_offset_matches_statsmodels(name):
    family, known, y = FAMILIES[name]
    ours = WorkingFit.of(family, Matrix(TERMS, offset=OFFSET), y, WEIGHTS)
    model = sm.GLM(y, sm.add_constant(TERMS), known, offset=OFFSET, var_weights=WEIGHTS)
    theirs = model.fit(tol=1e-14)
    assert_allclose(ours.solution.parameters, theirs.params, rtol=1e-6)
    assert_allclose([ours.deviance, ours.dispersion], [theirs.deviance, theirs.scale], rtol=1e-6)
    assert_allclose(ours.vcov().matrix, theirs.cov_params(), rtol=1e-5)
    assert_allclose(ours.residuals, theirs.resid_pearson, atol=1e-6)
    assert_allclose(ours.leverage, theirs.get_hat_matrix_diag(observed=False), rtol=1e-5)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_ridge_fit_is_the_point_on_the_ridge_path(name):
    family, _, y = FAMILIES[name]
    X = Matrix(TERMS / Matrix(TERMS).spreads(WEIGHTS), offset=OFFSET)
    ours = WorkingFit.of(family, X, y, WEIGHTS, ridge=0.1 * WEIGHTS.sum())
    path = fit_paths(X, y, {"ridge": [0.1]}, family, weights=WEIGHTS)["ridge"]
    assert_allclose(ours.coefficients, path.coefficients[0], atol=1e-5)
    # The penalty balances the gradient of the deviance.
    assert_allclose(ours.scores @ X, ours.ridge * ours.coefficients, atol=1e-3)


def test_score_statistics_are_the_fall_in_squared_error():
    y, extra = FAMILIES["gaussian"][2], TERMS[:, :2] ** 2
    small, large = (
        sm.WLS(y, sm.add_constant(X), WEIGHTS).fit().ssr for X in (TERMS, np.hstack([TERMS, extra]))
    )
    found = infer(TERMS, y, WEIGHTS).score_statistics([extra, TERMS[:, :1]])
    assert found == pytest.approx([small - large, 0])
