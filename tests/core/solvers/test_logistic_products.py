import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from core.families.binomial import BINOMIAL
from core.solvers.glm import binomial_kernel as logistic_products
from core.solvers.glm import loss as logistic_loss
from core.solvers.linalg import dense_products


@pytest.mark.parametrize("shift", [0, 5])
@pytest.mark.parametrize(("m", "n", "p"), [(2, 1, 24), (5, 1003, 31), (8, 770, 1), (19, 2006, 50)])
def test_kernels_agree_with_blas_on_any_number_of_threads(m, n, p, shift, monkeypatch):
    monkeypatch.setattr(logistic_loss, "COPIED_CELLS", 0)
    rng = np.random.default_rng(n)
    X, theta = rng.normal(shift, size=(n, p)), rng.normal(size=(m, p + 1))
    y, weights, folds = rng.integers(0, 2, n), rng.random(n), np.arange(n) % 3
    rows = logistic_loss.prepare_rows(BINOMIAL, X, y, weights, folds, np.full(p, float(shift)))
    held_out = np.arange(m) % 4 - 1
    expected, hessians = rows.evaluate(theta, held_out), rows.fold_hessians(theta[0], 3)
    monkeypatch.setattr(logistic_products, "MIN_CELLS", 0)
    monkeypatch.setattr(dense_products, "MIN_CELLS", 0)
    assert logistic_products.beats_blas(X, theta[:, 1:])
    with threadpool_limits(1):
        alone = rows.evaluate(theta, held_out)
    with threadpool_limits(2):
        shared = rows.evaluate(theta, held_out)
    for name, values in vars(expected).items():
        np.testing.assert_allclose(getattr(alone, name), values, rtol=1e-12, atol=1e-10)
        np.testing.assert_array_equal(getattr(alone, name), getattr(shared, name))
    np.testing.assert_allclose(rows.fold_hessians(theta[0], 3), hessians, atol=1e-10)
    assert X.flags.writeable
