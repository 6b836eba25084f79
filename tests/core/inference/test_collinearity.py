import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from core.inference.collinearity import condition_numbers, gvif, moments, variance_proportions
from core.solvers.linalg.basis import factorise
from tests import reference


def conditions_of(X):
    return condition_numbers(factorise(X))


def vif(X):
    return gvif(moments(X).correlation, [[j] for j in range(X.shape[1])])


@pytest.mark.parametrize("name", reference.REGRESSION)
def test_matches_r(name):
    X, _ = reference.arrays(name)
    known = reference.values(name)
    owners = np.array([term.partition("=")[0] for term in known["terms"][1:]])
    expected = known["reference"]["vif"]
    ours = gvif(moments(X).correlation, [np.flatnonzero(owners == column) for column in expected])
    assert_allclose(ours, [entry["gvif"] for entry in expected.values()], rtol=1e-9)
    assert_allclose(conditions_of(X).belsley, known["reference"]["condition_number"])


def test_houses_are_badly_scaled_but_not_collinear():
    frame = pd.read_csv(reference.path("houses")).drop(columns="price")
    X = pd.get_dummies(frame, drop_first=True).to_numpy(float)
    conditions = conditions_of(X)
    assert (round(conditions.raw), round(conditions.standardised, 1)) == (30_743, 2.4)
    assert round(vif(X).max(), 1) == 1.5


def test_crossed_columns_far_from_zero_have_no_inflation():
    assert_allclose(vif(np.array([[10.0, 20], [10, 22], [12, 20], [12, 22]])), 1)


@pytest.mark.parametrize("ratio", [1e5, 1e30])
def test_units_alone_raise_only_the_raw_condition_number(ratio):
    conditions = conditions_of(np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]]) * [1, ratio])
    assert_allclose([conditions.raw, conditions.belsley, conditions.standardised], [ratio, 1, 1])


def test_gvif_ignores_the_reference_level():
    rng = np.random.default_rng(0)
    level = rng.integers(3, size=90)
    X = np.column_stack([np.eye(3)[level], level + rng.normal(size=90)])
    each = [gvif(moments(np.delete(X, k, axis=1)).correlation, [[0, 1], [2]]) for k in range(3)]
    assert each[0][0] > 1.2
    assert_allclose(each[1:], [each[0]] * 2)


@pytest.mark.parametrize("n", [40, 50_000])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_an_exact_dependence_leaves_the_other_columns_finite(n, offset):
    a, b, c = np.random.default_rng(1).normal(size=(3, n))
    X = np.column_stack([a + offset, b, a + c, (a + offset) + b, np.full(n, 0.1)])
    assert_allclose(vif(X), [np.inf, np.inf, vif(X[:, :3])[2], np.inf, np.nan], rtol=1e-6)
    assert conditions_of(X).belsley == np.inf
    shares = variance_proportions(moments(X).correlation)
    assert shares.condition_indices[-1] == np.inf
    assert_allclose(shares.proportions[-1], [1, 1, 0, 1, np.nan], atol=0.02)


def test_weighted_moments_keep_their_digits_near_a_billion():
    rng = np.random.default_rng(2)
    X, weights = rng.normal(size=(30_000, 3)) + 1e9, rng.uniform(0.1, 2, 30_000)
    ours, covariance = moments(X, weights), np.cov((X - 1e9).T, aweights=weights, ddof=0)
    assert_allclose(ours.correlation * np.outer(ours.sd, ours.sd), covariance, atol=1e-13)
    assert_allclose(ours.mean, 1e9 + np.average(X - 1e9, axis=0, weights=weights), rtol=1e-15)


def test_variance_proportions_of_a_correlated_pair():
    shares = variance_proportions(np.array([[1, 0.8], [0.8, 1]]))
    assert_allclose(shares.condition_indices, [1, 3])
    assert_allclose(shares.proportions, [[0.1, 0.1], [0.9, 0.9]])


def test_no_columns():
    X = np.empty((5, 0))
    assert vif(X).size == variance_proportions(moments(X).correlation).proportions.size == 0
    assert conditions_of(X).raw == 1
