import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from core.models import output_codes as codes
from tests.classes import drawn

MAKERS = [codes.one_vs_rest, codes.one_vs_one, lambda K: codes.error_correcting(K, 0)]


@pytest.mark.parametrize("K", [2, 3, 4, 6, 7, 8, 10, 26, 70])
def test_error_correcting_codes_are_distinct_and_far_apart(K):
    code = codes.error_correcting(K, 1)
    M = code.shape[1]
    assert (np.abs(code) == 1).all()
    assert (np.abs(code.sum(axis=0)) < K).all()
    assert (np.abs(np.triu(code.T @ code, 1)) < K).all()
    assert np.linalg.matrix_rank(np.column_stack([code, np.ones(K)])) == K
    assert codes.minimum_distance(code) == round(pdist(code, "hamming").min() * M) >= 0.4 * M
    assert np.array_equal(code, codes.error_correcting(K, 1))


def test_distances_of_the_standard_codes():
    assert [codes.minimum_distance(make(5)) for make in MAKERS] == [2, 1, 8]
    assert [codes.correctable_errors(make(5)) for make in MAKERS] == [0, 0, 3]


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("K", [2, 3, 5, 12])
def test_calibrated_models_decode_to_the_true_probabilities(make, K):
    code, truth = make(K), np.random.default_rng(0).dirichlet(np.full(K, 0.5), 50)
    log_odds = np.log(truth @ (code > 0)) - np.log(truth @ (code < 0))
    np.testing.assert_allclose(codes.class_probabilities(log_odds, code), truth, atol=1e-9)


@pytest.mark.parametrize("make", MAKERS)
def test_extreme_odds_are_safe_and_missing_rows_stay_missing(make):
    code = make(4)
    log_odds = np.random.default_rng(0).choice([-np.inf, -1e5, 0, 1e300], (200, code.shape[1]))
    log_odds[0, 0], log_odds[1] = np.nan, -np.inf
    found = codes.class_probabilities(log_odds, code)
    assert np.isnan(found[0]).all()
    assert (found[1:] >= 0).all()
    np.testing.assert_allclose(found[1:].sum(axis=1), 1)


@pytest.mark.parametrize("K", [4, 5, 10])
def test_the_promised_errors_are_corrected(K):
    code, rng = codes.error_correcting(K, 0), np.random.default_rng(0)
    truth = np.arange(200) % K
    flips = np.where(np.arange(code.shape[1]) < codes.correctable_errors(code), -8.0, 8.0)
    log_odds = code[truth] * rng.permuted(np.tile(flips, (200, 1)), axis=1)
    assert (codes.class_probabilities(log_odds, code).argmax(axis=1) == truth).all()


def test_one_vs_rest_matches_scikit_learn():
    X, y = drawn(200, 3, 4)
    other = OneVsRestClassifier(LogisticRegression()).fit(X, y)
    found = codes.class_probabilities(other.decision_function(X), codes.one_vs_rest(4))
    np.testing.assert_allclose(found, other.predict_proba(X))
