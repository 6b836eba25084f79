import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import log_softmax

from core.families import BINOMIAL
from core.solvers.glm.newton import glm
from core.solvers.multinomial import separation as softmax_separation
from core.solvers.multinomial import softmax as module
from core.solvers.multinomial.separation import separable_classes
from core.solvers.multinomial.softmax import softmax, softmax_information, unwhitener
from tests.classes import drawn, real


def table(solution):
    return np.vstack([solution.intercepts, solution.coefficients])


def softmax_standard_errors(X, fit, weights=None, intercept=True):
    basis, root, defined = softmax_information(X, fit, weights, intercept=intercept)
    errors = np.linalg.norm(unwhitener(basis) @ root, axis=2).T
    return np.pad(np.where(defined, errors, np.nan), ((0, 0), (1, 0)), constant_values=np.nan)


def log_likelihood(X, y, solution):
    logs = log_softmax(solution.intercepts + X @ solution.coefficients, axis=1)
    return logs[np.arange(len(y)), y.astype(int)].sum()


def with_absent_class(n, p, absent):
    X, y = drawn(n, p, 3)
    return np.column_stack([X, (np.arange(n) % 5 == 0) & (y != absent)]), y


def test_womenlf_matches_r():
    X, y, known = real("womenlf")
    fit = softmax(X, y, 3)
    expected = np.array([list(column.values()) for column in known["coefficients"].values()])
    assert (fit.stop, fit.solver) == ("converged", "Newton's method")
    assert not table(fit)[:, 0].any()
    np.testing.assert_allclose(table(fit)[:, 1:], expected.T, atol=1e-6)
    assert log_likelihood(X, y, fit) == pytest.approx(known["log_likelihood_newton"], abs=1e-9)
    assert separable_classes(X, y, 3) == {}


@pytest.mark.parametrize("intercept", [True, False])
def test_estimates_and_errors_match_statsmodels(intercept):
    X, y = drawn(400, 4, 4)
    other = sm.MNLogit(y, sm.add_constant(X) if intercept else X).fit(disp=0, tol=1e-12)
    fit = softmax(X, y, 4, intercept=intercept)
    errors = softmax_standard_errors(X, fit, intercept=intercept)
    np.testing.assert_allclose(table(fit)[not intercept :, 1:], other.params, atol=1e-9)
    np.testing.assert_allclose(errors[not intercept :, 1:], other.bse, rtol=1e-8)
    assert np.isnan(errors[:, 0]).all()
    assert np.isnan(errors[0, 1]) != intercept


def test_weights_count_as_repeated_rows():
    X, y = drawn(150, 3, 3)
    counts = 1 + np.arange(150) % 3
    weighted, repeated = softmax(X, y, 3, counts * 1.0), np.repeat(X, counts, axis=0)
    plain = softmax(repeated, np.repeat(y, counts), 3)
    np.testing.assert_allclose(table(weighted), table(plain), atol=1e-9)
    np.testing.assert_allclose(
        softmax_standard_errors(X, weighted, counts * 1.0), softmax_standard_errors(repeated, plain)
    )


def test_units_do_not_matter_and_a_warm_start_is_used():
    X, y = drawn(300, 3, 3)
    units = np.array([1e-9, 1.0, 1e9])
    fit, scaled = softmax(X, y, 3), softmax((X + 1e4) * units, y, 3)
    np.testing.assert_allclose(scaled.coefficients * units[:, None], fit.coefficients, atol=1e-9)
    assert softmax(X, y, 3, start=fit).iterations == 1


def test_aliased_columns_are_left_out():
    X, y = drawn(300, 2, 3)
    wider = np.column_stack([X, 2 * X[:, 0], np.full(300, 7.0)])
    fit, plain = softmax(wider, y, 3), softmax(X, y, 3)
    expected = plain.coefficients[[0, 1, 0, 0]] * np.array([[1], [1], [0], [0]])
    np.testing.assert_allclose(fit.coefficients, expected, atol=1e-9)
    missing = np.isnan(softmax_standard_errors(wider, fit)[:, 1])
    assert missing.tolist() == [False, False, False, True, True]


def test_no_columns_give_the_class_shares():
    y = np.array([0.0, 1, 1, 2, 2, 2])
    np.testing.assert_allclose(np.exp(softmax(np.empty((6, 0)), y, 3).intercepts), [1, 2, 3])
    assert softmax(np.empty((6, 0)), y, 3, intercept=False).stop == "exact"


def test_iris_diverges_at_its_supremum():
    X, y, known = real("iris")
    fit = softmax(X, y, 3)
    assert fit.stop == "diverged"
    assert log_likelihood(X, y, fit) == pytest.approx(known["log_likelihood_newton"], abs=1e-6)
    assert {k: found.complete for k, found in separable_classes(X, y, 3).items()} == {0: True}


@pytest.mark.parametrize("absent", [0, 2])
def test_a_level_without_one_class_diverges(absent):
    X, y = with_absent_class(300, 2, absent)
    fit = softmax(X, y, 3)
    assert fit.stop == "diverged"
    assert list(separable_classes(X, y, 3)) == [absent]
    missing = np.isnan(softmax_standard_errors(X, fit)[:, 1:])
    assert missing.tolist() == [[False, False]] * 3 + [[absent == 0, True]]


@pytest.mark.parametrize("joint_terms", [0, 150])
def test_groups_of_classes_can_part_though_no_single_class_does(joint_terms, monkeypatch):
    monkeypatch.setattr(softmax_separation, "MAX_JOINT_TERMS", joint_terms)
    X, y = drawn(200, 2, 2)
    side = X[:, 0] > 0
    fit = softmax(X, y + 2 * side, 4)
    assert separable_classes(X, y + 2 * side, 4) == {}
    assert fit.stop == "diverged"
    supremum = -sum(
        glm(BINOMIAL, X[rows], y[rows]).trace[-1] * rows.sum() for rows in (side, ~side)
    )
    assert log_likelihood(X, y + 2 * side, fit) == pytest.approx(supremum, abs=1e-6)


@pytest.mark.parametrize("distance", [1e3, 1e6, 1e9])
@pytest.mark.parametrize("column", [0, 1])
def test_a_far_row_is_not_separation(distance, column):
    X, y = drawn(200, 2, 3)
    plain = softmax(X, y, 3)
    longer = np.vstack([X, distance * np.eye(2)[column]])
    far = softmax(longer, np.append(y, plain.coefficients[column].argmax()), 3)
    assert far.stop == "converged"
    np.testing.assert_allclose(table(far), table(plain), atol=1e-8)
    errors = softmax_standard_errors(longer, far)
    np.testing.assert_allclose(errors, softmax_standard_errors(X, plain), rtol=1e-6)


def test_the_verdict_agrees_with_the_linear_program_on_tiny_tables():
    stops = []
    for seed in range(60):
        X, y = drawn(8 + seed, 3, 3, seed, strength=1.5)
        X = X.round() if seed % 2 else X
        separated = softmax_separation.classes_separated(X, y.astype(int), 3, True)
        stops.append(softmax(X, y, 3).stop)
        assert stops[-1] == ("diverged" if separated else "converged"), seed
    assert len(set(stops)) == 2


def test_many_parameters_go_to_lbfgs_and_get_the_same_answer(monkeypatch):
    X, y = drawn(2500, 160, 4, strength=0.3)
    fit = softmax(X, y, 4)
    assert (fit.stop, fit.solver) == ("converged", "L-BFGS")
    monkeypatch.setattr(module, "MANY_PARAMETERS", 10_000)
    np.testing.assert_allclose(table(fit), table(softmax(X, y, 4)), atol=1e-8)


@pytest.mark.parametrize("newton_limit", [0, 3000])
def test_lbfgs_reports_separation(newton_limit, monkeypatch):
    monkeypatch.setattr(module, "MANY_PARAMETERS", 1)
    monkeypatch.setattr(module, "MAX_NEWTON_PARAMETERS", newton_limit)
    assert softmax(*with_absent_class(300, 2, 1), 3).stop == "diverged"
    X, y = drawn(30, 200, 3)
    wide = softmax(X, y, 3)
    assert wide.stop == "diverged"
    assert log_likelihood(X, y, wide) > -1e-6


@pytest.mark.parametrize("separated", [False, True])
def test_a_separated_pilot_sample_does_not_decide(separated, monkeypatch):
    X, y = with_absent_class(1000, 2, 2)
    if not separated:
        X[np.flatnonzero((y == 2) & (np.arange(1000) % 10 > 0))[0], 2] = 1
    direct = softmax(X, y, 3)
    monkeypatch.setattr(module, "PILOT_ROWS", 100)
    fit = softmax(X, y, 3)
    assert fit.stop == direct.stop == ("diverged" if separated else "converged")
    assert log_likelihood(X, y, fit) == pytest.approx(log_likelihood(X, y, direct), abs=1e-6)
