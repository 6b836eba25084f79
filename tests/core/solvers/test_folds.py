import numpy as np
import pytest
import statsmodels.api as sm

from core.families.binomial import BINOMIAL
from core.families.gamma import GAMMA
from core.families.gaussian import GAUSSIAN
from core.families.poisson import POISSON
from core.inference.working_fit import WorkingFit
from core.solvers.glm import newton
from core.solvers.glm.folds import fold_fits
from core.solvers.linalg.matrix import Matrix

FAMILIES = {
    "gaussian": (GAUSSIAN, sm.families.Gaussian(), lambda rng, eta: rng.normal(eta)),
    "binomial": (BINOMIAL, sm.families.Binomial(), lambda rng, eta: rng.logistic(eta) > 0),
    "poisson": (POISSON, sm.families.Poisson(), lambda rng, eta: rng.poisson(np.exp(eta))),
    "gamma": (
        GAMMA,
        sm.families.Gamma(sm.families.links.Log()),
        lambda rng, eta: rng.gamma(3, np.exp(eta) / 3),
    ),
}


FAR = np.array([0, 1e4, 0])


def table(name, rows=6_000):
    rng = np.random.default_rng(0)
    X, offset = rng.normal(size=(rows, 3)), rng.normal(0, 0.2, rows)
    y = 1.0 * FAMILIES[name][2](rng, X @ [0.5, -0.3, 0] + offset)
    return Matrix(X + FAR, offset=offset), y, rng.uniform(0.5, 2, rows)


def by_statsmodels(name, X, y, weights, rows):
    design = sm.add_constant(X.dense[rows] - FAR)
    model = sm.GLM(y[rows], design, FAMILIES[name][1], X.offset[rows], var_weights=weights[rows])
    return model.fit(tol=1e-13).predict(sm.add_constant(X.dense - FAR), which="linear") + X.offset


@pytest.mark.parametrize("count", [5, 13])
@pytest.mark.parametrize("name", FAMILIES)
def test_folds_that_share_their_passes_match_statsmodels(name, count):
    (X, y, weights), family = table(name), FAMILIES[name][0]
    folds = np.arange(len(y)) % count
    whole = WorkingFit.of(family, X, y, weights).solution
    found = dict(fold_fits(family, X, y, weights, folds, whole))
    assert sorted(found) == list(range(count))
    for fold in (0, count - 1):
        expected = by_statsmodels(name, X, y, weights, folds != fold)
        own = X.linear(found[fold].coefficients, found[fold].intercept)
        np.testing.assert_allclose(own, expected, atol=2e-6)


def test_a_fold_whose_training_rows_have_no_finite_fit_is_left_to_the_full_solver():
    X, y, _ = table("poisson")
    folds, rare = np.arange(len(y)) % 5, np.arange(len(y)) < 20
    y[rare], y[2] = 0, 3
    X = X.adding(1.0 * rare)
    whole = WorkingFit.of(POISSON, X, y).solution
    assert 2 not in dict(fold_fits(POISSON, X, y, None, folds, whole))


def test_a_fold_that_holds_nearly_all_of_a_columns_spread_is_left_too():
    X, y, _ = table("gaussian")
    X.dense[1, 0] = 1e9
    whole = WorkingFit.of(GAUSSIAN, X, y).solution
    assert 1 not in dict(fold_fits(GAUSSIAN, X, y, None, np.arange(len(y)) % 5, whole))


@pytest.mark.parametrize("name", ["binomial", "poisson"])
def test_a_long_table_that_starts_from_a_pilot_ends_at_the_same_fit(name):
    X, y, weights = table(name, 110_000)
    fit = newton.glm(FAMILIES[name][0], X, y, weights)
    expected = by_statsmodels(name, X, y, weights, slice(None))
    assert fit.stop == "converged"
    np.testing.assert_allclose(X.linear(fit.coefficients, fit.intercept), expected, atol=1e-8)
