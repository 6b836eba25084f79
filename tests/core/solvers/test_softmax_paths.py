import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from core.errors import InputError
from core.solvers.multinomial import proximal as softmax_proximal
from core.solvers.paths import compare_paths, fit_paths, largest_penalty
from tests.classes import drawn, real

RATIOS = {"ridge": 0.0, "lasso": 1.0, "elastic_net": 0.5}


def grids(X, y, count=5, low=0.02):
    grid = largest_penalty(X, y, task="multiclass") * np.geomspace(0.9, low, count)
    return dict.fromkeys(RATIOS, grid)


def violation(X, y, path, ratio, weights, scales, intercept=True):
    """The optimality conditions, from their definition."""
    worst = 0.0
    for penalty, B, b in zip(path.penalties, path.coefficients, path.intercepts, strict=True):
        errors = softmax(b + X @ B, axis=1) - np.eye(len(b))[y.astype(int)]
        errors *= (weights / weights.sum())[:, None]
        centred = X - np.average(X, axis=0, weights=weights) * intercept
        slope = (centred / scales).T @ errors + penalty * (1 - ratio) * B * scales[:, None]
        excess = np.abs(slope + penalty * ratio * np.sign(B)) - penalty * ratio * (B == 0)
        worst = max(worst, excess.max(), np.abs(errors.sum(axis=0)).max() * intercept)
    return worst


@pytest.mark.parametrize("family", RATIOS)
def test_coefficients_match_scikit_learn(family):
    X, y, _ = real("womenlf")
    path = fit_paths(X, y, {family: [0.05, 0.01]}, "multiclass")[family]
    other = LogisticRegression(
        C=1 / (len(y) * 0.01), l1_ratio=RATIOS[family], solver="saga", tol=1e-10, max_iter=10_000
    ).fit((X - X.mean(axis=0)) / X.std(axis=0), y)
    assert path.converged
    np.testing.assert_allclose(path.coefficients[1].T * X.std(axis=0), other.coef_, atol=1e-6)
    levels = path.intercepts[1] + X.mean(axis=0) @ path.coefficients[1]
    np.testing.assert_allclose(levels - levels.mean(), other.intercept_, atol=1e-6)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(200, 6, 4), (100, 3, 2), (40, 300, 3), (400, 40, 9)])
def test_weighted_fits_are_optimal(shape, intercept):
    X, y = drawn(*shape)
    X[:, 1] = X[:, 0]
    X *= np.geomspace(1e-4, 1e4, X.shape[1])
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y))
    scales = np.sqrt(np.cov(X.T, aweights=weights, ddof=0).diagonal())
    paths = fit_paths(X, y, grids(X, y), "multiclass", weights=weights, intercept=intercept)
    for name, path in paths.items():
        worst = violation(X, y, path, RATIOS[name], weights, scales, intercept)
        assert path.converged
        assert worst < 1.1e-5
        assert path.gaps.max() < 1.1e-5


def test_given_scales_replace_the_standard_deviations():
    X, y = drawn(100, 3, 3)
    scales = np.array([0.5, 1.0, 4.0])
    for name, path in fit_paths(X, y, grids(X, y), "multiclass", scales=scales).items():
        assert violation(X, y, path, RATIOS[name], np.ones(100), scales) < 1e-7


def test_folds_are_separate_fits_scored_on_their_own_rows():
    X, y, _ = real("iris")
    folds, weights, penalties = np.arange(150) % 3, 1.0 + np.arange(150) % 4, grids(X, y, low=1e-3)
    paths = compare_paths(X, y, folds, penalties, "multiclass", weights=weights)
    held = folds == 1
    alone = fit_paths(X[~held], y[~held], penalties, "multiclass", weights=weights[~held])
    for name, path in paths.items():
        assert path.converged
        assert path.fold_coefficients.shape == (3, 5, 4, 3)
        np.testing.assert_allclose(path.fold_coefficients[1], alone[name].coefficients, atol=1e-4)
        scores = path.fold_intercepts[1, -1] + X[held] @ path.fold_coefficients[1, -1]
        expected = log_loss(y[held], softmax(scores, axis=1), sample_weight=weights[held])
        assert path.fold_loss[1, -1] == pytest.approx(expected)
        shares = np.bincount(folds, weights) / weights.sum()
        np.testing.assert_allclose(path.cv_loss, shares @ path.fold_loss)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_largest_penalty_is_where_the_first_slope_enters(intercept):
    X, y = drawn(200, 5, 4)
    top = largest_penalty(X + 1, y, task="multiclass", intercept=intercept)
    penalties = {"lasso": [top * 1.0001, top * 0.999]}
    path = fit_paths(X + 1, y, penalties, "multiclass", intercept=intercept)["lasso"]
    assert path.coefficients.any(axis=(1, 2)).tolist() == [False, True]


def test_fits_without_a_minimum_are_not_called_converged(monkeypatch):
    X, y, _ = real("iris")
    assert not fit_paths(X, y, {"ridge": [1, 0]}, "multiclass")["ridge"].converged
    assert fit_paths(X[:, 1:2], y, {"ridge": [1, 0]}, "multiclass")["ridge"].converged
    unseen = compare_paths(X, y, y, {"lasso": [0.1]}, "multiclass")["lasso"]
    assert not unseen.converged
    assert np.isfinite(unseen.cv_loss).all()
    monkeypatch.setattr(softmax_proximal, "MAX_NEWTON_STEPS", 1)
    assert not fit_paths(X, y, {"ridge": [1e-3]}, "multiclass")["ridge"].converged


def test_labels_must_be_class_numbers():
    with pytest.raises(InputError, match="class numbers"):
        fit_paths(np.eye(3), [0, 1.5, 2], {"ridge": [1]}, "multiclass")
