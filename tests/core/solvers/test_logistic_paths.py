import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from core.families import BINOMIAL
from core.progress import silent
from core.solvers.glm import loss as logistic_loss
from core.solvers.glm import paths as logistic_paths
from core.solvers.glm.newton import glm
from tests import reference

RATIOS = {"ridge": 0.0, "lasso": 1.0, "elastic_net": 0.5}
GRID = np.geomspace(0.3, 1e-4, 12)


def table(n=300, p=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    return X, 1.0 * (rng.random(n) < expit(X[:, :3] @ [1, -1, 0.5] - 0.5)), np.arange(n) % 4


def fit(X, y, folds, grid=GRID, weights=None, intercept=True, progress=silent):
    grids = dict.fromkeys(RATIOS, np.asarray(grid))
    return logistic_paths.glm_paths(
        BINOMIAL, X, y, folds, grids, RATIOS, weights, intercept, progress
    )


def violation(X, y, weights, slopes, constants, grid, alpha, intercept):
    weights = weights / weights.sum()
    centred = X - X[0] - weights @ (X - X[0])
    scale = np.sqrt(weights @ centred**2)
    residuals = (expit(slopes @ X.T + constants[:, None]) - y) * weights
    pull = residuals @ (centred if intercept else X) / np.where(scale > 0, scale, np.inf)
    pull += grid[:, None] * (1 - alpha) * slopes * scale
    l1 = grid[:, None] * alpha
    excess = np.where(slopes == 0, np.abs(pull) - l1, np.abs(pull + l1 * np.sign(slopes)))
    return np.maximum(excess.max(axis=1), np.abs(residuals.sum(axis=1)) * intercept)


def relative_gap(X, y, path, alpha):
    """What an exact Newton step on the non-zero slopes would still gain at the last penalty."""
    slopes, l1, l2 = path.coefficients[-1], *(path.penalties[-1] * np.array([alpha, 1 - alpha]))
    eta, used = X @ slopes + path.intercepts[-1], slopes != 0
    Z = np.column_stack([np.ones(len(y)), ((X - X.mean(axis=0)) / X.std(axis=0))[:, used]])
    b = np.append(0, (slopes * X.std(axis=0))[used])
    gradient = (expit(eta) - y) @ Z / len(y) + l1 * np.sign(b) + l2 * b
    hessian = Z.T * (expit(eta) * expit(-eta)) @ Z / len(y) + l2 * np.diag(b != 0)
    objective = np.logaddexp(0, eta * (1 - 2 * y)).mean() + l1 * np.abs(b).sum() + l2 / 2 * b @ b
    return gradient @ np.linalg.solve(hessian, gradient) / 2 / objective


def assert_optimal(X, y, folds, grid=GRID, weights=None, intercept=True, limit=1e-6):
    paths = fit(X, y, folds, grid, weights, intercept)
    w = np.ones(len(y)) if weights is None else weights
    for name, path in paths.items():
        settings = path.penalties, RATIOS[name], intercept
        assert path.converged, name
        gaps = violation(X, y, w, path.coefficients, path.intercepts, *settings)
        assert gaps.max() < limit
        np.testing.assert_allclose(path.gaps, gaps, atol=1e-10)
        total = 0
        for k in range(folds.max() + 1):
            slopes, constants = path.fold_coefficients[k], path.fold_intercepts[k]
            out, kept = folds == k, folds != k
            assert violation(X[kept], y[kept], w[kept], slopes, constants, *settings).max() < limit
            margins = (slopes @ X[out].T + constants[:, None]) * (2 * y[out] - 1)
            loss = np.logaddexp(0, -margins) @ w[out]
            np.testing.assert_allclose(path.fold_loss[k], loss / w[out].sum(), rtol=1e-8)
            total += loss
        np.testing.assert_allclose(path.cv_loss, total / w.sum(), rtol=1e-8)
    return paths


@pytest.mark.parametrize("name", reference.BINARY + reference.SEPARATED)
def test_matches_glmnet_from_a_cold_start(name):
    X, y = reference.arrays(name)
    for family in RATIOS:
        for known in reference.values(name)["reference"]["penalised"].get(family, []):
            grid, ratio = {family: np.array([known["lambda"]])}, {family: known["alpha"]}
            path = logistic_paths.glm_paths(BINOMIAL, X, y, None, grid, ratio, None, True, silent)[
                family
            ]
            expected = np.array(list(known["coefficients"].values()))
            error = np.abs(path.coefficients[0] - expected[1:]) * X.std(axis=0)
            assert path.converged
            assert error.max() <= 2e-5 * np.abs(expected[1:] * X.std(axis=0)).max()
            assert path.intercepts[0] == pytest.approx(expected[0], rel=1e-4, abs=1e-5)
            assert np.count_nonzero(path.coefficients) == known["n_nonzero"]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(300, 6), (40, 60), (40, 400)])
def test_weighted_fits_are_optimal(shape, intercept):
    X, y, folds = table(*shape)
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y))
    weights[5] = 0
    assert_optimal(X + 1, y, folds, weights=weights, intercept=intercept)


@pytest.mark.parametrize("origin", [0, 1000])
def test_large_tables_reach_the_objective_of_scikit_learn(origin, monkeypatch):
    monkeypatch.setattr(logistic_loss, "COPIED_CELLS", 0)
    X, y, folds = table(12_000, 20)
    X[:, 7] = (np.arange(len(y)) < 6) * 1.0
    X += origin
    path = assert_optimal(X, y, folds, limit=1.1e-5)["ridge"]
    X, y = X[folds != 1], y[folds != 1]
    scale, Z = X.std(axis=0), (X - X.mean(axis=0)) / X.std(axis=0)
    for step, penalty in enumerate(GRID):
        peer = LogisticRegression(C=1 / (len(y) * penalty), solver="newton-cholesky", tol=1e-12)
        best = peer.fit(Z, y).decision_function(Z), peer.coef_[0]
        slopes = path.fold_coefficients[1, step]
        ours = X @ slopes + path.fold_intercepts[1, step], slopes * scale
        objectives = [
            np.logaddexp(0, eta * (1 - 2 * y)).mean() + penalty / 2 * b @ b
            for eta, b in (ours, best)
        ]
        assert objectives[0] == pytest.approx(objectives[1], rel=1e-8)


@pytest.mark.parametrize("grid", [np.geomspace(0.4, 1e-7, 20), [1e-7]])
def test_separable_rows_at_small_penalties(grid):
    X, y = reference.arrays("wdbc")
    for name, path in assert_optimal(X, y, np.arange(len(y)) % 5, grid).items():
        assert relative_gap(X, y, path, RATIOS[name]) < 1e-9


def test_one_small_penalty_on_a_wide_table():
    assert_optimal(*table(60, 1500), grid=[1e-4])


@pytest.mark.parametrize("p", [6, 200])
def test_duplicate_and_constant_columns(p):
    X, y, folds = table(120, p)
    X[:, 3], X[:, 4], X[:, 5] = -3 * X[:, 0], 0.1, np.where(folds == 2, X[:, 5], 0.3)
    for path in assert_optimal(X, y, folds).values():
        assert not path.coefficients[:, 4].any()
        assert not path.fold_coefficients[2, :, 5].any()


def test_a_constant_column_stands_in_for_a_missing_intercept():
    X, y, folds = table()
    plain = fit(X, y, folds)["lasso"]
    path = fit(np.column_stack([X, np.full(len(y), 2.0)]), y, folds, intercept=False)["lasso"]
    np.testing.assert_allclose(2 * path.coefficients[:, -1], plain.intercepts, atol=1e-6)
    np.testing.assert_allclose(path.cv_loss, plain.cv_loss, rtol=1e-6)
    assert not path.intercepts.any()


def test_three_events_in_all():
    X, y, folds = table(1000)
    y[:] = np.arange(1000) < 3
    assert_optimal(X, y, folds)


def test_training_rows_of_one_class_are_not_called_converged():
    X, _, folds = table()
    path = fit(X, 1.0 * (np.arange(len(X)) == 0), folds)["ridge"]
    assert not path.converged
    assert not path.fold_coefficients[0].any()
    assert np.isfinite(path.cv_loss).all()


def test_leave_one_out_in_several_groups(monkeypatch):
    monkeypatch.setattr(logistic_paths, "GROUP_CELLS", 5000)
    X, y, _ = table(80)
    assert_optimal(X, y, np.arange(80))


def test_no_penalty_is_the_plain_fit():
    X, y, folds = table()
    for path in fit(X, y, folds, [0.1, 0.01, 0.01, 0.0]).values():
        np.testing.assert_allclose(
            path.coefficients[-1], glm(BINOMIAL, X, y).coefficients, atol=1e-5
        )


def test_families_may_differ_in_length():
    X, y, folds = table()
    grids = {"ridge": GRID[:3], "lasso": GRID}
    paths = logistic_paths.glm_paths(BINOMIAL, X, y, folds, grids, RATIOS, None, True, silent)
    for name, whole in ((name, fit(X, y, folds)[name]) for name in grids):
        np.testing.assert_allclose(paths[name].cv_loss, whole.cv_loss[: len(grids[name])], 1e-7)


@pytest.mark.parametrize("p", [6, 150])
def test_units_origin_and_row_order_do_not_matter(p):
    X, y, folds = table(100, p)
    X = np.round(X * 1024) / 1024
    units, order = 2.0 ** np.linspace(-30, 30, p).round(), np.random.default_rng(2).permutation(100)
    moved = fit(((X + 1e9) * units)[order], y[order], folds[order])
    for name, path in fit(X, y, folds).items():
        np.testing.assert_allclose(moved[name].coefficients * units, path.coefficients, atol=1e-5)
        np.testing.assert_allclose(moved[name].cv_loss, path.cv_loss, rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "limit"), [((300, 6), 1e-6), ((40, 150), 1e-5), ((9000, 20), 1e-3)]
)
def test_an_extreme_held_out_row_leaves_its_fold_alone(shape, limit):
    X, y, folds = table(*shape)
    before = fit(X, y, folds)
    X[0, :2] = 1e12, -1e30
    for name, path in fit(X, y, folds).items():
        assert path.converged
        expected = before[name].fold_coefficients[0]
        np.testing.assert_allclose(path.fold_coefficients[0], expected, atol=limit)


def test_progress_rises_and_can_cancel():
    shares = []
    fit(*table(), progress=lambda share, step: shares.append(share))
    assert shares == sorted(shares)
    assert 0.9 < shares[-1] <= 1

    def cancel(share, step):
        if share > 0.5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        fit(*table(), progress=cancel)
