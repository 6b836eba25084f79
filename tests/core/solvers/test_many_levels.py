import numpy as np
import pytest
import scipy

from core.inference.collinearity import gvif
from core.solvers.linalg.basis import factorise
from core.solvers.linalg.lanczos import spectral_norm
from core.solvers.linalg.linked_sets import linked_sets
from core.solvers.linalg.matrix import Matrix
from core.solvers.paths import compare_paths
from core.solvers.squared_error.least_squares import least_squares

ROWS, TOWNS = 3_000, 260


def towns(*, regions=False, extra=None):
    """Two numbers, a town and perhaps its region, with codes and as a plain array."""
    rng = np.random.default_rng(0)
    numbers, town = rng.normal(size=(ROWS, 2)), rng.permutation(ROWS) % TOWNS
    dummies = np.eye(TOWNS)[town, 1:]
    if regions:
        dummies = np.hstack([dummies, np.eye(10)[town % 10, 1:]])
    if extra:
        numbers = np.column_stack([numbers, extra(numbers, rng)])
    places = np.arange(dummies.shape[1]) + numbers.shape[1]
    y = numbers[:, 0] + rng.normal(size=TOWNS)[town] + rng.normal(size=ROWS)
    return (
        Matrix(numbers, scipy.sparse.csr_array(dummies), places),
        np.hstack([numbers, dummies]),
        y,
    )


def test_nested_levels_are_found_aliased_without_expanding_the_codes():
    coded, plain, y = towns(regions=True)
    fit, expected = least_squares(coded, y), least_squares(plain, y)
    assert fit.basis.from_gram
    assert not expected.basis.from_gram
    assert fit.basis.aliased == expected.basis.aliased == tuple(range(TOWNS + 1, TOWNS + 10))
    np.testing.assert_array_equal(fit.basis.estimable, expected.basis.estimable)
    np.testing.assert_allclose(fit.solution.parameters, expected.solution.parameters, atol=1e-9)
    np.testing.assert_allclose(fit.basis.leverage(coded), expected.basis.leverage(plain), atol=1e-9)


def test_a_near_miss_beside_many_levels_is_not_taken_for_an_alias():
    coded, _, _ = towns(extra=lambda numbers, rng: numbers[:, 0] + rng.normal(0, 1e-8, ROWS))
    assert factorise(coded).aliased == ()


@pytest.mark.parametrize("regions", [False, True])
def test_paths_on_codes_equal_those_on_dummies(regions):
    coded, plain, y = towns(regions=regions)
    grids = dict.fromkeys(["ridge", "elastic_net"], np.geomspace(1, 1e-4, 8))
    found, expected = (compare_paths(X, y, np.arange(ROWS) % 3, grids) for X in (coded, plain))
    for kind in grids:
        np.testing.assert_allclose(found[kind].coefficients, expected[kind].coefficients, atol=1e-5)
        np.testing.assert_allclose(found[kind].cv_loss, expected[kind].cv_loss, rtol=1e-6)


def test_gvif_of_many_levels_is_its_ratio_of_determinants():
    correlation = np.corrcoef(towns()[1].T)
    town, numbers = np.arange(2, TOWNS + 1), np.arange(2)
    logs = [np.linalg.slogdet(correlation[np.ix_(k, k)]).logabsdet for k in (town, numbers)]
    expected = np.exp(sum(logs) - np.linalg.slogdet(correlation).logabsdet)
    assert gvif(correlation, [town.tolist()])[0] == pytest.approx(expected, rel=1e-9)


def test_the_spectral_norm_of_a_large_matrix_has_a_few_digits():
    A = np.random.default_rng(0).normal(size=(300, 250))
    assert spectral_norm(A) == pytest.approx(np.linalg.norm(A, 2), rel=1e-3)


def test_linked_sets_are_scipys_connected_components():
    rng = np.random.default_rng(0)
    first, second = rng.integers(400, size=500), 400 + rng.integers(400, size=500)
    graph = scipy.sparse.coo_array((np.ones(500), (first, second)), (800, 800))
    expected = scipy.sparse.csgraph.connected_components(graph, directed=False)[1][first]
    np.testing.assert_array_equal(
        linked_sets(first, second), np.unique(expected, return_inverse=True)[1]
    )
