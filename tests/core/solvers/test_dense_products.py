import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from core.errors import InputError
from core.progress import silent
from core.solvers.linalg import dense_products
from core.solvers.paths import compare_paths


@pytest.mark.parametrize(("n", "p"), [(3, 1), (1601, 7), (9000, 50)])
def test_products_match_their_definition_on_any_number_of_threads(n, p, monkeypatch):
    monkeypatch.setattr(dense_products, "ROUND_CELLS", 200_000)
    rng = np.random.default_rng(n)
    X, y, weights = rng.normal(size=(n, p)), rng.normal(size=n), rng.random(n)
    labels, shifts = rng.integers(0, 4, n), rng.normal(size=(3, p + 1))
    groups = [np.flatnonzero(labels == k) for k in range(3)]
    X[labels == 3] = np.nan
    with threadpool_limits(1):
        alone = dense_products.group_products(X, y, weights, groups, shifts, silent)
    with threadpool_limits(2):
        shared = dense_products.group_products(X, y, weights, groups, shifts, silent)
    np.testing.assert_array_equal(alone, shared)
    for rows, shift, found in zip(groups, shifts, alone, strict=True):
        z = np.column_stack([np.column_stack([X, y])[rows] - shift, np.ones(len(rows))])
        np.testing.assert_allclose(found, z.T * weights[rows] @ z, atol=1e-10)


def test_paths_far_from_zero_are_the_same_by_either_route(monkeypatch):
    rng = np.random.default_rng(0)
    X = 1e9 + rng.normal(size=(6000, 5))
    X[:, 2] = 0.1
    y, folds, grids = X[:, 0] + rng.normal(size=6000), np.arange(6000) % 5, {"lasso": [0.1, 1e-4]}
    expected = compare_paths(X, y, folds, grids)["lasso"]
    monkeypatch.setattr(dense_products, "MIN_CELLS", 0)
    found = compare_paths(X, y, folds, grids)["lasso"]
    np.testing.assert_allclose(found.fold_coefficients, expected.fold_coefficients, rtol=1e-9)
    np.testing.assert_allclose(found.cv_loss, expected.cv_loss, rtol=1e-12)
    X[4321, 1] = np.inf
    with pytest.raises(InputError, match="infinite"):
        compare_paths(X, y, folds, grids)
