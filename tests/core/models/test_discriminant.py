import numpy as np
import pytest
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import confusion_matrix

from core.models.discriminant import discriminant
from core.studies.projection.components import principal_components
from core.studies.projection.covariance_gap import covariance_gap
from tests import reference
from tests.classes import drawn, real


def posterior(found, X):
    return softmax(found.intercepts + X @ found.coefficients, axis=1)


@pytest.mark.parametrize("name", ["iris", "womenlf", *reference.BINARY, *reference.SEPARATED])
def test_real_tables_match_r(name):
    X, y, known = real(name)
    lda, K = known["lda"], int(y.max()) + 1
    found = discriminant(X, y, K)
    assert found.shrinkage == 0
    np.testing.assert_allclose(found.priors, lda["priors"])
    np.testing.assert_allclose(found.proportion_of_trace, lda["proportion_of_trace"])
    assert confusion_matrix(y, posterior(found, X).argmax(axis=1)).tolist() == lda["confusion"]
    if K == 2:
        unit = found.directions[:, 0] / np.linalg.norm(found.directions)
        np.testing.assert_allclose(unit, list(lda["direction_unit"].values()), atol=1e-9)
        fisher = np.linalg.solve(found.within, found.means[1] - found.means[0])
        np.testing.assert_allclose(fisher, list(lda["direction_scatter"].values()), rtol=1e-6)


def test_scatter_components_and_posterior_meet_their_definitions():
    X, y = drawn(300, 5, 4)
    found = discriminant(X, y, 4)
    np.testing.assert_allclose(found.within + found.between, 299 * np.cov(X.T))
    spread = found.directions.T @ found.within @ found.directions / 296
    np.testing.assert_allclose(spread, np.eye(3), atol=1e-10)
    np.testing.assert_allclose(found.loadings, np.corrcoef(X.T, found.project(X).T)[:5, 5:])
    other = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)  # its divisor is n
    scores = (other.decision_function(X) - np.log(other.priors_)) * 296 / 300
    np.testing.assert_allclose(posterior(found, X), softmax(scores + np.log(other.priors_), axis=1))


def test_weights_give_the_directions_of_repeated_rows():
    X, y = drawn(120, 3, 3)
    counts = 1 + np.arange(120) % 3
    weighted = discriminant(X, y, 3, counts * 1.0)
    repeated = discriminant(np.repeat(X, counts, axis=0), np.repeat(y, counts), 3)
    np.testing.assert_allclose(weighted.means, repeated.means)
    np.testing.assert_allclose(weighted.loadings, repeated.loadings)


@pytest.mark.parametrize("shape", [(200, 4), (40, 30), (30, 100)])
def test_shrinkage_solves_the_shrunken_system_in_any_units(shape):
    X, y = drawn(*shape, 3)
    X[:, 3] = X[:, 0] + X[:, 1]
    found = discriminant(X, y, 3)
    assert 0 < found.shrinkage <= 1
    S = found.within / (len(y) - 3)
    S += found.shrinkage * (np.diag(S.diagonal()) - S)
    np.testing.assert_allclose(S @ found.coefficients, (found.means - found.means[0]).T, atol=1e-9)
    moved = (X + 1e3) * np.geomspace(1e-6, 1e6, shape[1])
    np.testing.assert_allclose(
        posterior(discriminant(moved, y, 3), moved), posterior(found, X), atol=1e-7
    )


def test_a_column_constant_within_classes_decides_and_a_constant_one_is_ignored():
    X, y = drawn(90, 2, 3)
    telling = np.column_stack([X, 0.1 * y + 5])
    assert (posterior(discriminant(telling, y, 3), telling).argmax(axis=1) == y).all()
    padded = np.column_stack([X, np.full(90, 0.1)])
    np.testing.assert_allclose(
        posterior(discriminant(padded, y, 3), padded), posterior(discriminant(X, y, 3), X)
    )


@pytest.mark.parametrize("X", [np.empty((4, 0)), np.ones((4, 2))])
def test_without_information_the_posterior_is_the_prior(X):
    found = discriminant(X, np.array([0.0, 1, 1, 1]), 2)
    assert found.project(X).shape == (4, 0)
    np.testing.assert_allclose(posterior(found, X)[0], [0.25, 0.75])


def test_one_row_for_each_class_and_a_class_with_none():
    X = np.array([[0.0, 1], [1, 3]])
    assert posterior(discriminant(X, np.array([1.0, 2]), 3), X).argmax(axis=1).tolist() == [1, 2]


@pytest.mark.parametrize("shape", [(100, 6), (20, 60)])
def test_principal_components_match_scikit_learn(shape):
    X = drawn(*shape, 2)[0] * np.geomspace(1e-3, 1e3, shape[1])
    other = PCA(2, svd_solver="full")
    scores = other.fit_transform((X - X.mean(axis=0)) / X.std(axis=0))
    X = np.column_stack([X, np.full(len(X), 0.1)])
    found = principal_components(X)
    np.testing.assert_allclose(found.shares, other.explained_variance_ratio_)
    np.testing.assert_allclose(found.project(X), scores, atol=1e-9)


def test_covariance_gap_finds_a_wide_class_along_a_slanted_direction():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 6)), np.arange(3000.0) % 2
    X[y == 1] += 2 * X[y == 1].mean(axis=1, keepdims=True)
    gap = covariance_gap(X * np.geomspace(1e-4, 1e4, 6), y, 2, 0)
    assert (gap.widest, gap.narrowest) == (1, 0)
    assert gap.matters is True
    assert gap.ratio == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("n", [100, 1000])
def test_covariance_gap_is_not_fooled_by_chance_or_heavy_tails(n):
    tables = np.random.default_rng(0).standard_t(4, size=(50, n, 10))
    gaps = [covariance_gap(X, np.arange(n) % 3.0, 3, 0) for X in tables]
    assert sum(gap.matters is True for gap in gaps) <= 1
    assert np.median([gap.ratio for gap in gaps]) < 1.1


def test_covariance_gap_needs_rows():
    assert covariance_gap(*drawn(17, 2, 2), 2, 0).matters is None
