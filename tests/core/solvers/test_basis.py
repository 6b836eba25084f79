import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.errors import InputError
from core.solvers.linalg.basis import factorise

SIZES = [60, 30_000]  # either side of the switch to the Gram matrix


def whitened(basis, X, weights):
    Q = basis.whiten(X)
    if basis.intercept:
        Q = np.column_stack([np.full(len(X), basis.total_weight**-0.5), Q])
    return Q * np.sqrt(weights)[:, None]


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("intercept", [True, False])
def test_whitened_columns_are_orthonormal(n, intercept):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4)) * [1e-8, 1, 1e8, 1e-3] + [0, 5, 0, 1e9]
    weights = rng.uniform(0.1, 5, n)
    basis = factorise(X, weights, intercept=intercept)
    Q = whitened(basis, X, weights)
    assert basis.from_gram == (n > 1000)
    assert_allclose(Q.T @ Q, np.eye(4 + intercept), atol=1e-12)
    assert_allclose(basis.leverage(X, weights), (Q**2).sum(axis=1))


@pytest.mark.parametrize("n", SIZES)
def test_later_copies_and_constants_are_aliased(n):
    celsius, other, last = np.random.default_rng(1).normal(15, 8, (3, n))
    X = np.column_stack([celsius, np.full(n, 0.1), other, celsius * 1.8 + 32, np.zeros(n), last])
    basis = factorise(X)
    assert basis.aliased == (1, 3, 4)
    assert basis.estimable.tolist() == [False, False, True, False, False, True]
    assert not basis.intercept_estimable
    assert_allclose(basis.null_space.T @ basis.null_space, np.eye(3), atol=1e-14)
    assert_allclose((X - basis.center) / basis.scale @ basis.null_space, 0, atol=1e-13)
    assert factorise(X, intercept=False).aliased == (3, 4)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("spread", [1e-3, 1, 1e3])
def test_an_alias_among_values_near_a_billion(n, spread):
    start, length, other = np.random.default_rng(2).normal(0, spread, (3, n))
    X = np.column_stack([1e9 + start, other + 1e9, (1e9 + start) + length, length])
    assert factorise(X[:, :3]).aliased == ()
    basis = factorise(X)
    assert basis.aliased == (3,)
    assert basis.estimable.tolist() == [False, True, False, False]


def test_a_constant_column_keeps_the_fast_route():
    X = np.random.default_rng(3).normal(size=(30_000, 3))
    X[:, 1] = 0.3
    basis = factorise(X)
    assert (basis.from_gram, basis.aliased, basis.intercept_estimable) == (True, (1,), True)


def test_nearly_equal_columns_are_kept_and_go_to_qr():
    x, noise = np.random.default_rng(4).normal(size=(2, 40_000))
    basis = factorise(np.column_stack([x, x + 1e-9 * noise]))
    assert (basis.from_gram, basis.rank) == (False, 2)
    assert basis.condition == pytest.approx(2e9, rel=0.05)


def test_a_heavy_row_far_from_the_sampled_ones():
    X = np.random.default_rng(5).normal(size=(30_000, 2))
    weights = np.ones(len(X))
    X[1:4] += 1e5
    weights[1:4] = 1e15
    Q = whitened(factorise(X, weights), X, weights)
    assert_allclose(Q.T @ Q, np.eye(3), atol=1e-10)


@pytest.mark.parametrize(("n", "p", "rank"), [(10, 40, 9), (5, 0, 0), (1, 3, 0), (4, 4, 3)])
def test_degenerate_shapes(n, p, rank):
    X = np.random.default_rng(6).normal(size=(n, p))
    basis = factorise(X)
    assert basis.aliased == tuple(range(rank, p))
    assert basis.null_space.shape == (p, p - rank)
    assert basis.leverage(X).sum() == pytest.approx(rank + 1)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200])
def test_unusable_values_are_refused(n, bad):
    X = np.random.default_rng(7).normal(size=(n, 2))
    X[7, 1] = bad
    with pytest.raises(InputError, match="infinite or too large"):
        factorise(X)


def test_unusable_weights_and_empty_tables_are_refused():
    with pytest.raises(InputError, match="weights must be positive"):
        factorise(np.eye(3), np.array([1.0, 0.0, 1.0]))
    with pytest.raises(InputError, match="no rows"):
        factorise(np.empty((0, 2)))
