import numpy as np
import pytest
from scipy.special import expit

from core.errors import InputError
from core.solvers.paths import compare_paths, fit_paths, largest_penalty

GRIDS = {"ridge": [1, 0.1], "lasso": [0.1, 0.01], "elastic_net": [0.1, 0.01]}
tasks = pytest.mark.parametrize("task", ["regression", "binary"])


def table(p=4):
    random = np.random.default_rng(0)
    X = random.integers(-5, 9, size=(60, p)).astype(float)
    return X, (random.random(60) < expit(X[:, 0] / 3)).astype(float), np.arange(60) % 3


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(("task", "p"), [("regression", 4), ("regression", 400), ("binary", 4)])
@pytest.mark.parametrize(
    "convert",
    [read_only, np.asfortranarray, np.float32, np.int8, np.ndarray.tolist],
    ids=["read-only", "column-major", "float32", "integer", "list"],
)
def test_any_array_gives_the_same_answer_and_is_left_alone(task, p, convert):
    arrays = table(p)
    expected = compare_paths(*arrays, GRIDS, task)
    given = [convert(array) for array in arrays]
    for name, path in compare_paths(*given, GRIDS, task).items():
        np.testing.assert_allclose(path.cv_loss, expected[name].cv_loss, rtol=1e-9)
    for after, before in zip([*given, *arrays], table(p) * 2, strict=True):
        np.testing.assert_array_equal(after, before)


@tasks
def test_weights_count_as_repeated_rows(task):
    X, y, folds = table()
    counts = np.arange(60) % 4
    rows = np.repeat(np.arange(60), counts)
    repeated = compare_paths(X[rows], y[rows], folds[rows], GRIDS, task)
    for name, path in compare_paths(X, y, folds, GRIDS, task, weights=counts).items():
        np.testing.assert_allclose(path.cv_loss, repeated[name].cv_loss, rtol=1e-5)
        np.testing.assert_allclose(path.coefficients, repeated[name].coefficients, atol=1e-5)


@tasks
@pytest.mark.parametrize("intercept", [True, False])
def test_largest_penalty_is_where_the_first_slope_enters(task, intercept):
    X, y, _ = table()
    options = {"weights": np.linspace(1, 3, 60), "intercept": intercept, "task": task}
    top = largest_penalty(X, y, **options)
    path = fit_paths(X, y, {"lasso": [top * 1.0001, top * 0.9999]}, **options)["lasso"]
    assert np.count_nonzero(path.coefficients, axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("p", [4, 400])
def test_progress_rises_and_can_cancel(p):
    shares = []
    compare_paths(*table(p), GRIDS, progress=lambda share, step: shares.append(share))
    assert shares == sorted(shares)
    assert 0 <= shares[0] < shares[-1] <= 1

    def cancel(share, step):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        compare_paths(*table(p), GRIDS, progress=cancel)


@tasks
@pytest.mark.parametrize("p", [4, 400])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_unusable_cells_are_refused(task, p, value):
    X, y, folds = table(p)
    X[17, 2] = value
    with pytest.raises(InputError, match="X holds"):
        compare_paths(X, y, folds, GRIDS, task)
    with pytest.raises(InputError, match="X holds"):
        largest_penalty(X, y, task=task)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.ones(60)}, "matrix"),
        ({"X": np.ones((60, 0))}, "matrix"),
        ({"X": [["a"]] * 60}, "real numbers"),
        ({"X": [[1], [1, 2]]}, "real numbers"),
        ({"y": np.ones(59)}, "each of the 60 rows"),
        ({"y": np.full(60, np.nan)}, "y holds"),
        ({"y": np.arange(60), "task": "binary"}, "only 0 and 1"),
        ({"task": "ranking"}, "task must be"),
        ({"folds": np.zeros(60)}, "two folds"),
        ({"folds": np.arange(60) % 3 - 1}, "counted from 0"),
        ({"folds": np.arange(60) % 3 / 2}, "whole numbers"),
        ({"folds": np.arange(60) % 3 + 1}, "Fold 0 has no rows"),
        ({"weights": np.arange(60) - 1}, "negative"),
        ({"weights": np.zeros(60)}, "all zero"),
        ({"l1_ratio": 1.5}, "between 0 and 1"),
        ({"penalties": {}}, "penalties must map"),
        ({"penalties": {"ols": [1]}}, "penalties must map"),
        ({"penalties": {"ridge": []}}, "finite numbers"),
        ({"penalties": {"ridge": [1, -1]}}, "none negative"),
        ({"penalties": {"lasso": [1, 2]}}, "decreasing"),
    ],
)
def test_bad_input_is_named(change, message):
    X, y, folds = table()
    with pytest.raises(InputError, match=message):
        compare_paths(**{"X": X, "y": y, "folds": folds, "penalties": GRIDS} | change)
