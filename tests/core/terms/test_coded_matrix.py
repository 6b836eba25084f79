"""Categories kept as codes give what dense dummies give, and are never expanded."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import core
from core.reading.frames import from_frame
from core.solvers.linalg.matrix import Matrix
from core.terms import design
from tests.fits import fit_of
from tests.snapshots import differences, snapshot


def table(task, n=900, levels=12):
    rng = np.random.default_rng(0)
    shop = rng.integers(levels, size=n)
    frame = pd.DataFrame({"a": rng.normal(1e6, 1, n), "shop": [f"s{k}" for k in shop]})
    frame = frame.assign(
        b=rng.normal(size=n), size=rng.choice(list("SML"), n), w=rng.uniform(1, 2, n)
    )
    score = (
        frame.a - 1e6 + frame.b**2 / 2 + rng.normal(size=levels)[shop] / 2 + rng.logistic(size=n)
    )
    labels = np.array(["low", "middle", "top"])[np.digitize(score, [0, 1.5])]
    return frame.assign(y={"regression": score, "binary": score > 1, "multiclass": labels}[task])


def test_products_match_the_dense_matrix():
    frame = table("regression")
    frame.loc[:5, "shop"] = None
    fit = fit_of(frame, missing="impute", interactions=[("b", "shop"), ("shop", "size")])
    new = from_frame(frame.replace({"s3": "unseen"})).frame
    coded, dense = (fit.design.matrix(new, np.arange(900), coded=c) for c in (True, False))
    X, rng = dense.dense, np.random.default_rng(1)
    b, v, w = rng.normal(size=(X.shape[1], 2)), rng.normal(size=(900, 2)), rng.random(900)
    center = X.mean(axis=0)
    Z = np.column_stack([np.ones(900), X - center])
    assert coded.dense.shape[1] == 4
    for matrix in (coded, dense):
        assert_allclose(matrix[:], X)
        assert_allclose(matrix[[5, 2], [7, 0]], X[[5, 2]][:, [7, 0]])
        assert_allclose(matrix.matvec(b, center), Z[:, 1:] @ b, atol=1e-9)
        assert_allclose(matrix.rmatvec(v, center), Z[:, 1:].T @ v, atol=1e-9)
        assert_allclose(matrix.sandwich(w, center), (Z.T * w) @ Z, atol=1e-9)
        assert_allclose(
            matrix.spreads(w) ** 2, np.cov(X.T, aweights=w, ddof=0).diagonal(), atol=1e-9
        )
        assert_allclose(matrix.ranges(), np.ptp(X, axis=0))


def test_a_matrix_is_not_expanded_by_accident():
    with pytest.raises(TypeError):
        np.asarray(Matrix(np.ones((2, 2))))


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("regression", {"weights": "w", "errors": "hc3", "interactions": [("b", "size")]}),
        ("regression", {"model": "lasso", "powers": {"b": 2}, "screen": True}),
        ("regression", {"errors": "newey_west", "order_by": "w", "powers": {"b": 3}}),
        ("regression", {"reweighting": "spread", "missing": "impute"}),
        ("binary", {"weights": "w"}),
        ("binary", {"model": "elastic_net", "penalty": 0.01, "imbalance": "smote"}),
        ("binary", {"model": "firth"}),
        ("binary", {"model": "lda"}),
        ("multiclass", {}),
        ("multiclass", {"model": "lasso", "penalty": 0.005}),
        ("multiclass", {"model": "ovo"}),
    ],
    ids=str,
)
def test_a_run_is_the_same_either_way(task, options, monkeypatch):
    frame = table(task)
    dense = core.diagnose(frame, "y", fold_count=3, **options)
    monkeypatch.setattr(design, "MIN_CODED_CELLS", 0)
    coded = core.diagnose(frame, "y", fold_count=3, **options)
    assert differences(snapshot(coded), snapshot(dense)) == {}
    assert_allclose(coded.rows.held_out, dense.rows.held_out, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["regression", "binary"])
def test_a_large_table_takes_less_memory_than_its_dummies(task):
    rows, levels = 150_000, 200
    dataset = from_frame(table(task, rows, levels))
    core.diagnose(table(task, 8_000, levels), "y")  # or compiling and importing would count
    tracemalloc.start()
    run = core.diagnose(dataset, "y")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [f.check for f in run.findings if f.status == "error"] == []
    assert peak < 8 * rows * levels / 2
