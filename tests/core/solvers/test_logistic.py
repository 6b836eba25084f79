import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from core.families import BINOMIAL
from core.solvers.glm.loss import NO_FOLD, prepare_rows
from core.solvers.glm.newton import glm
from core.solvers.glm.separation import find_separation
from core.solvers.linalg.matrix import Matrix
from core.solvers.solution import Solution
from tests import reference


def table(n=400, p=5, seed=0, strength=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, 1.0 * (rng.random(n) < expit(strength * X @ rng.normal(size=p) - 0.5))


def parameters(fit):
    return np.append(fit.intercept, fit.coefficients)


def test_loss_and_derivatives_are_exact_from_tail_to_tail():
    margins = np.concatenate([np.linspace(-40, 40, 801), [-1e300, -700, -500, 500, 700, 1e300]])
    rows = prepare_rows(BINOMIAL, np.ones((1, 1)), np.ones(1), None, None, np.zeros(1))
    theta = np.column_stack([margins, 0 * margins])
    found = rows.evaluate(theta, np.full(len(margins), NO_FOLD))
    close = {"rtol": 2e-13, "atol": 1e-250}
    np.testing.assert_allclose(found.loss, np.logaddexp(0, -margins), **close)
    np.testing.assert_allclose(found.gradient[:, 0], -expit(-margins), **close)
    np.testing.assert_allclose(found.curvature, expit(margins) * expit(-margins), **close)


@pytest.mark.parametrize("name", reference.BINARY)
def test_matches_r(name):
    X, y = reference.arrays(name)
    known = reference.values(name)["reference"]
    fit = glm(BINOMIAL, X, y)
    assert fit.stop == "converged"
    assert fit.gap < 1e-12
    np.testing.assert_allclose(parameters(fit), list(known["coefficients"].values()), rtol=1e-7)
    assert -fit.trace[-1] * len(y) == pytest.approx(known["log_likelihood"], rel=1e-10)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("n", [300, 20_000])
def test_weights_and_offset_match_statsmodels(n, intercept):
    X, y = table(n)
    rng = np.random.default_rng(1)
    weights, offset = rng.uniform(0.1, 5, n), rng.normal(size=n)
    design = sm.add_constant(X) if intercept else X
    model = sm.GLM(y, design, sm.families.Binomial(), offset=offset, var_weights=weights)
    fit = glm(BINOMIAL, Matrix(X, offset=offset), y, weights, intercept=intercept)
    np.testing.assert_allclose(parameters(fit)[not intercept :], model.fit(tol=1e-13).params, 1e-9)


def test_units_origin_and_row_order_do_not_matter():
    X, y = table()
    X = np.round(X * 1024) / 1024
    units, origin = np.array([2.0**-40, 1, 2.0**40, 1, 1]), np.array([0, 1e9, 0, -1e9, 0])
    order = np.random.default_rng(2).permutation(len(y))
    moved = glm(BINOMIAL, (X * units + origin)[order], y[order])
    assert moved.stop == "converged"
    np.testing.assert_allclose(
        moved.coefficients * units, glm(BINOMIAL, X, y).coefficients, rtol=1e-10
    )


def test_aliased_columns_are_left_out():
    X, y = table()
    plain = glm(BINOMIAL, X, y)
    wider = np.column_stack([X, 10 * X[:, 0], np.full(len(y), 7.0)])
    expected = np.append(parameters(plain), [0, 0])
    lopsided = Solution(np.append(plain.coefficients, [0, 1]), plain.intercept - 7, "", "converged")
    for start in (None, lopsided):
        fit = glm(BINOMIAL, wider, y, start=start)
        assert fit.stop == "converged"
        np.testing.assert_allclose(parameters(fit), expected, atol=1e-10)


def test_nearly_aliased_columns_keep_their_digits():
    X, y = table()
    mixed = X.copy()
    mixed[:, 1] = X[:, 0] + 1e-6 * X[:, 1]
    fit = glm(BINOMIAL, mixed, y)
    assert fit.stop == "converged"
    assert fit.coefficients[1] * 1e-6 == pytest.approx(
        glm(BINOMIAL, X, y).coefficients[1], rel=1e-8
    )


def test_no_columns():
    y = np.array([1.0, 0, 0, 0])
    assert glm(BINOMIAL, np.empty((4, 0)), y).intercept == pytest.approx(np.log(1 / 3))
    assert glm(BINOMIAL, np.empty((4, 0)), y, intercept=False).trace == pytest.approx((np.log(2),))
    assert glm(BINOMIAL, np.empty((4, 0)), 0 * y).stop == "diverged"


def test_a_warm_start_saves_steps_and_a_bad_one_does_no_harm():
    X, y = table(5000)
    cold = glm(BINOMIAL, X, y)
    assert glm(BINOMIAL, X, y, start=cold).iterations == 1
    wild = glm(BINOMIAL, X, y, start=Solution(np.full(5, 1e4), 0.0, "", "converged"))
    np.testing.assert_allclose(parameters(wild), parameters(cold), rtol=1e-9)


@pytest.mark.parametrize("name", reference.SEPARATED)
def test_separated_tables_diverge(name):
    fit = glm(BINOMIAL, *reference.arrays(name))
    assert fit.stop == "diverged"
    assert fit.iterations < 40


@pytest.mark.parametrize("distance", [1e3, 1e9, 1e15])
def test_a_far_row_on_the_right_side_is_not_separation(distance):
    X, y = table()
    plain = glm(BINOMIAL, X, y)
    far = np.array([np.sign(plain.coefficients[0]) * distance, 0, 0, 0, 0])
    fit = glm(BINOMIAL, np.vstack([X, far]), np.append(y, 1))
    assert fit.stop == "converged"
    np.testing.assert_allclose(parameters(fit), parameters(plain), rtol=1e-8)


def test_one_overlapping_pair_keeps_the_fit_finite():
    x = np.linspace(-1, 1, 10_000)
    y = 1.0 * (x > 0)
    y[[4999, 5000]] = 1, 0
    fit = glm(BINOMIAL, x[:, None], y)
    assert fit.stop == "converged"
    assert fit.coefficients[0] > 1000
    assert fit.gap < 1e-12


def test_diverges_exactly_when_the_classes_separate():
    stops = []
    for seed in range(120):
        X, y = table(n=12 + seed % 30, p=1 + seed % 6, seed=seed, strength=2)
        X = np.round(X) if seed % 2 else X
        stops.append(glm(BINOMIAL, X, y).stop)
        assert stops[-1] == ("converged" if find_separation(X, y) is None else "diverged"), seed
    assert 20 < stops.count("diverged") < 100


def test_more_columns_than_rows_diverges():
    assert glm(BINOMIAL, *table(30, 200)).stop == "diverged"
