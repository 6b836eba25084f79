import numpy as np
import pytest
from scipy.optimize import linprog

from core.solvers.glm.separation import find_separation, is_separated
from tests import reference


def separable_rows(X, y, intercept):
    """The textbook program on every row at once."""
    a = (np.column_stack([np.ones(len(y)), X]) if intercept else X) * (2 * y - 1)[:, None]
    n, p = a.shape
    cost, bounds = np.append(np.zeros(p), -np.ones(n)), [(None, None)] * p + [(0, 1)] * n
    return linprog(cost, np.hstack([-a, np.eye(n)]), np.zeros(n), bounds=bounds).x[p:] > 0.5


def noise(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, p)), 1.0 * (rng.random(n) < 0.5)


@pytest.mark.parametrize("name", reference.SEPARATED)
def test_matches_r(name):
    X, y = reference.arrays(name)
    known = reference.values(name)
    expected, found = known["separation"], find_separation(X, y)
    assert found.complete == (expected["kind"] == "complete")
    assert found.rows.sum() == expected["n_separated_rows"]
    if not found.complete:
        assert (np.flatnonzero(found.rows) + 1).tolist() == expected["separated_rows"]
    flags = np.append(found.intercept_diverges, found.diverging)
    assert np.array(known["terms"])[flags].tolist() == expected["diverging_terms"]
    assert len(found.culprits) < X.shape[1]
    assert (separable_rows(X[:, found.culprits], y, True) == found.rows).all()


@pytest.mark.parametrize("name", reference.BINARY)
def test_overlapping_tables(name):
    assert find_separation(*reference.arrays(name)) is None


def test_a_level_with_only_events():
    found = find_separation(np.repeat([[0.0], [1]], [4, 3], 0), np.array([0.0, 0, 1, 1, 1, 1, 1]))
    assert found.rows.tolist() == [False] * 4 + [True] * 3
    assert (found.complete, found.intercept_diverges, found.culprits) == (False, False, (0,))


def test_a_pure_reference_level_takes_the_intercept_and_every_dummy():
    X, y = noise(6000, 2)
    level = np.arange(6000) % 3 + 1
    level[[17, 4001]] = 0
    y[level == 0] = 1
    found = find_separation(np.column_stack([X, level[:, None] == [1, 2, 3]]), y)
    assert (found.rows == (level == 0)).all()
    assert found.diverging.tolist() == [False, False, True, True, True]
    assert found.intercept_diverges
    assert sorted(found.culprits) == [2, 3, 4]


def test_independent_causes_are_all_listed_and_aliased_bystanders_are_not():
    X, y = noise(5000, 4)
    X[:, 1], X[:, 2], X[:, 3] = 2 * X[:, 0], 0, 0
    X[np.flatnonzero(y == 1)[:1], 2] = 1
    X[np.flatnonzero(y == 0)[:9], 3] = 1
    found = find_separation(X, y)
    assert found.culprits == (3, 2)
    assert found.diverging.tolist() == [False, False, True, True]
    assert found.rows.sum() == 10


def test_a_combination_is_named_whatever_the_units():
    X, _ = noise(30_000, 8)
    y = 1.0 * (3 * X[:, 5] - X[:, 2] > 0.5)
    found = find_separation(X * np.logspace(-8, 8, 8) + 1e6 * np.logspace(-8, 8, 8), y)
    assert found.complete
    assert found.culprits == (5, 2)
    y[np.argmax(3 * X[:, 5] - X[:, 2] > 2)] = 0
    assert find_separation(X, y) is None


def test_an_extreme_row_does_not_fake_separation():
    X, y = noise(200, 3)
    X[0, 0] = 1e15
    assert find_separation(X, y) is None


def test_more_columns_than_rows():
    X, y = noise(40, 500)
    found = find_separation(X, y)
    assert found.complete
    assert len(found.culprits) < 20
    assert separable_rows(X[:, found.culprits], y, True).all()
    X[1], y[1] = X[0], 1 - y[0]
    assert find_separation(X, y).rows.tolist() == [False] * 2 + [True] * 38


def test_one_class_needs_no_term():
    found = find_separation(noise(20, 2)[0], np.ones(20))
    assert (found.complete, found.intercept_diverges, found.culprits) == (True, True, ())


@pytest.mark.parametrize("intercept", [True, False])
def test_agrees_with_the_whole_program(intercept):
    kinds = set()
    for seed in range(50):
        rng = np.random.default_rng(seed)
        n, p = rng.choice([8, 25, 400]), rng.integers(1, 7)
        X = 1.0 * rng.integers(-2, 3, (n, p)) * (rng.random((n, p)) < rng.choice([0.05, 0.9], p))
        y = 1.0 * (X @ rng.integers(-1, 2, p) + rng.choice([0.01, 2]) * rng.normal(size=n) > 0)
        expected = separable_rows(X, y, intercept)
        found = find_separation(X, y, intercept=intercept)
        assert is_separated(X, y, intercept=intercept) == expected.any() == (found is not None)
        kinds.add(found and found.complete)
        if found:
            assert (found.rows == expected).all()
            assert separable_rows(X[:, found.culprits], y, intercept).any()
    assert kinds >= {None, False}
