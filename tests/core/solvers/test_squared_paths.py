import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet, Ridge

from core.solvers.linalg import dense_products
from core.solvers.paths import compare_paths, fit_paths, largest_penalty
from core.solvers.squared_error import moments, standardised
from tests import reference

TALL, SHORT, WIDE = (120, 8), (25, 60), (30, 700)
shapes = pytest.mark.parametrize("shape", [TALL, SHORT, WIDE, (40, 1)], ids=str)


def table(shape, correlation=0.5, noise=1.0, seed=0):
    random = np.random.default_rng(seed)
    n, p = shape
    X = np.sqrt(1 - correlation) * random.normal(size=shape)
    X += np.sqrt(correlation) * random.normal(size=(n, 1))
    y = X[:, :4] @ [2, -1, 1, 0.5][:p] + noise * random.normal(size=n) + 3
    return X * random.uniform(0.1, 10, p) + random.normal(size=p), y, np.arange(n) % 4


def grids(X, y, smallest=1e-3, count=12):
    grid = largest_penalty(X, y) * np.geomspace(1, smallest, count)
    return dict.fromkeys(["ridge", "lasso", "elastic_net"], grid)


def alpha(name, l1_ratio=0.5):
    return {"ridge": 0, "lasso": 1, "elastic_net": l1_ratio}[name]


def violation(X, y, w, grid, share, slopes, levels, intercept=True):
    """The worst breach of the optimality conditions, worked out from the rows, in SDs of y."""
    w = w / w.sum()
    centred = X - w @ X
    spread = np.where(np.ptp(X[w > 0], axis=0) > 0, np.sqrt(w @ centred**2), 0)
    residuals = y - slopes @ X.T - levels[:, None]
    b, l1, l2 = slopes * spread, share * grid[:, None], (1 - share) * grid[:, None]
    pull = (residuals * w) @ (centred if intercept else X) / np.where(
        spread > 0, spread, 1
    ) - l2 * b
    breach = np.where(b == 0, np.abs(pull) - l1 * (spread > 0), np.abs(pull - l1 * np.sign(b)))
    return max(breach.max(), np.abs(residuals @ w).max() * intercept) / y.std()


def assert_optimal(X, y, folds, penalties, l1_ratio=0.5, weights=None, intercept=True):
    paths = compare_paths(
        X, y, folds, penalties, l1_ratio=l1_ratio, weights=weights, intercept=intercept
    )
    w = np.ones(len(y)) if weights is None else weights
    for name, path in paths.items():
        assert path.converged, name
        assert path.gaps.max() < 1e-7
        problem = path.penalties, alpha(name, l1_ratio)
        assert violation(X, y, w, *problem, path.coefficients, path.intercepts, intercept) < 1e-7
        for k in range(folds.max() + 1):
            held = folds == k
            slopes, levels = path.fold_coefficients[k], path.fold_intercepts[k]
            assert violation(X, y, w * ~held, *problem, slopes, levels, intercept) < 1e-7
            errors = (y[held] - slopes @ X[held].T - levels[:, None]) ** 2
            expected = np.average(errors, axis=1, weights=w[held])
            np.testing.assert_allclose(path.fold_loss[k], expected, rtol=1e-6, atol=1e-26)
        pooled = np.average(path.fold_loss, axis=0, weights=np.bincount(folds, w))
        np.testing.assert_allclose(path.cv_loss, pooled)
    return paths


@pytest.mark.parametrize("name", reference.REGRESSION)
def test_matches_glmnet(name):
    X, y = reference.arrays(name)
    known = reference.values(name)["reference"]["penalised"]
    assert largest_penalty(X, y) == pytest.approx(known["lambda_max"], rel=1e-10)
    for family in ("ridge", "lasso", "elastic_net"):
        for fit in known[family]:
            path = fit_paths(X, y, {family: [fit["lambda"]]}, l1_ratio=fit["alpha"])[family]
            level, *slopes = fit["coefficients"].values()
            expected = slopes * X.std(axis=0)
            found = path.coefficients[0] * X.std(axis=0)
            np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())
            assert path.intercepts[0] == pytest.approx(level, rel=1e-4)
            assert np.count_nonzero(found) == fit["n_nonzero"]


@shapes
def test_matches_scikit_learn(shape):
    X, y, _ = table(shape)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    for name, path in fit_paths(X, y, grids(X, y, 0.05, 3)).items():
        for penalty, slopes in zip(path.penalties, path.coefficients, strict=True):
            peer = ElasticNet(penalty, l1_ratio=alpha(name), tol=1e-12, max_iter=100_000)
            peer = Ridge(len(y) * penalty) if name == "ridge" else peer
            np.testing.assert_allclose(slopes * X.std(axis=0), peer.fit(Z, y).coef_, atol=1e-6)


@shapes
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("correlation", [0, 0.999])
def test_weighted_fits_are_optimal(shape, intercept, correlation):
    X, y, folds = table(shape, correlation)
    weights = np.random.default_rng(1).exponential(size=len(y)) * (np.arange(len(y)) % 7 > 0)
    assert_optimal(X, y, folds, grids(X, y), weights=weights, intercept=intercept)


@shapes
@pytest.mark.parametrize("l1_ratio", [0, 1e-6, 0.01, 1 - 1e-9, 1])
def test_any_mix_of_penalties(shape, l1_ratio):
    X, y, folds = table(shape)
    assert_optimal(X, y, folds, {"elastic_net": grids(X, y)["lasso"]}, l1_ratio)


@shapes
@pytest.mark.parametrize("penalty", [1e-3, 1e-7, 0])
def test_one_small_penalty_from_cold(shape, penalty):
    X, y, folds = table(shape)
    assert_optimal(X, y, folds, {name: [penalty] for name in grids(X, y)})


@shapes
def test_no_penalty_gives_the_least_norm_fit(shape):
    X, y, _ = table(shape)
    X = np.column_stack([X, 3 * X[:, 0]])
    expected = np.linalg.lstsq((X - X.mean(axis=0)) / X.std(axis=0), y - y.mean(), rcond=1e-10)[0]
    for path in fit_paths(X, y, {"ridge": [1, 0], "lasso": [1, 0]}).values():
        np.testing.assert_allclose(path.coefficients[1] * X.std(axis=0), expected, atol=1e-9)


def test_ill_conditioned_columns_keep_their_digits():
    X = np.linspace(1, 2, 60)[:, None] ** np.arange(1, 7)
    path = fit_paths(X, X.sum(axis=1), {"ridge": [0]})["ridge"]
    np.testing.assert_allclose(path.coefficients, 1, rtol=1e-6)


@shapes
@pytest.mark.parametrize("intercept", [True, False])
def test_duplicate_constant_and_held_out_columns(shape, intercept):
    X, y, folds = table(shape)
    lone = np.arange(len(y)) == 0
    X = np.column_stack([X, X[:, 0], -2 * X[:, 0], np.full(len(y), 0.1), lone])
    for path in assert_optimal(X, y, folds, grids(X, y, 1e-5), intercept=intercept).values():
        assert not path.fold_coefficients[0, :, -1].any()
        assert path.coefficients[:, -2].any() != intercept
        assert path.intercepts.any() == intercept


@shapes
def test_nothing_to_explain(shape):
    X, y, folds = table(shape)
    for columns, target in [(X, np.full(len(y), 0.1)), (np.full(shape, 0.1), y)]:
        assert largest_penalty(columns, target) == 0
        for path in compare_paths(columns, target, folds, {"ridge": [1, 0], "lasso": [1]}).values():
            assert path.converged
            assert not path.coefficients.any()
            np.testing.assert_allclose(path.intercepts, target.mean())


@shapes
def test_far_from_zero(shape):
    X, y, folds = table(shape)
    X, y = X + 1e9, y + 1e9
    near = compare_paths(X - 1e9, y - 1e9, folds, grids(X, y))
    for name, path in compare_paths(X, y, folds, grids(X, y)).items():
        np.testing.assert_allclose(path.coefficients, near[name].coefficients, atol=1e-9)
        np.testing.assert_allclose(path.cv_loss, near[name].cv_loss, rtol=1e-9)


def test_lost_digits_are_admitted():
    X, y, _ = table(TALL)
    assert not fit_paths(X + 1e9, y, {"lasso": [0.01]}, intercept=False)["lasso"].converged


@shapes
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_units_and_row_order(shape, unit):
    X, y, folds = table(shape)
    grid = grids(X, y)["lasso"]
    order = np.random.default_rng(2).permutation(len(y))
    scales = np.geomspace(1e-9, 1e9, shape[1])
    plain = compare_paths(X, y, folds, {"ridge": grid, "lasso": grid})
    penalties = {"ridge": grid, "lasso": grid * unit}
    moved = compare_paths(X[order] * scales, y[order] * unit, folds[order], penalties)
    for name, path in moved.items():
        found = path.coefficients * scales / unit
        np.testing.assert_allclose(found, plain[name].coefficients, atol=1e-8)
        np.testing.assert_allclose(path.cv_loss / unit**2, plain[name].cv_loss, rtol=1e-8)


def test_near_perfect_fit_is_scored_from_the_rows():
    X, y, folds = table(TALL, noise=1e-7)
    for path in assert_optimal(X, y, folds, grids(X, y, 1e-10)).values():
        assert 5e-15 < path.cv_loss[-1] < 2e-14


@pytest.mark.parametrize("shape", [(200, 5), SHORT, (12, 400)], ids=str)
def test_leave_one_out(shape):
    X, y, _ = table(shape)
    assert_optimal(X, y, np.arange(len(y)), grids(X, y, count=4))


@shapes
@pytest.mark.parametrize("row", [0, 5])
def test_an_extreme_held_out_row_leaves_its_fold_alone(shape, row):
    X, y, folds = table(shape)
    penalties = grids(X, y)
    before = compare_paths(X, y, folds, penalties)
    X[row, 0] = y[row] = 1e12
    for name, path in compare_paths(X, y, folds, penalties).items():
        k = folds[row]
        np.testing.assert_array_equal(path.fold_coefficients[k], before[name].fold_coefficients[k])
        np.testing.assert_array_equal(path.fold_intercepts[k], before[name].fold_intercepts[k])


@shapes
def test_routes_that_keep_nothing_in_memory(shape, monkeypatch):
    monkeypatch.setattr(moments, "KEPT_CELLS", 0)
    monkeypatch.setattr(dense_products, "BLOCK_CELLS", 0)
    monkeypatch.setattr(dense_products, "MIN_BLOCK_ROWS", 7)
    monkeypatch.setattr(standardised, "KEPT_CELLS", 0)
    monkeypatch.setattr(standardised, "SLAB_CELLS", 5_000)
    X, y, _ = table(shape)
    penalties = grids(X, y, count=4) | {"ridge": [1, 0]}
    assert_optimal(X, y, np.arange(len(y)) % 16, penalties, l1_ratio=0.001)


@pytest.mark.parametrize(("shape", "limit"), [((100_000, 40), 12e6), ((40, 6_000), 20e6)])
def test_memory_holds_no_copy_of_x_and_no_square_of_a_wide_table(shape, limit):
    X, y, folds = table(shape)
    penalties = grids(X, y, count=3)
    fit_paths(X[:9, :2], y[:9], penalties)  # compiling takes memory of its own
    tracemalloc.start()
    compare_paths(X, y, folds, penalties)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < limit
