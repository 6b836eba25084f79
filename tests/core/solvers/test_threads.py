from threading import get_ident

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from core.solvers import threads
from tests.fits import untried_run


def blas_threads():
    return {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"}


def test_blas_gets_its_threads_back_when_the_last_of_two_callers_leaves():
    first, second = threads.own_threads(), threads.own_threads()
    threads.side_by_side([])  # loads both libraries
    with threadpool_limits(2):
        assert (first.__enter__(), second.__enter__()) == (2, 2)
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}


@pytest.mark.parametrize("limit", [1, 2])
def test_threads_follow_the_limit_on_blas(limit):
    threads.side_by_side([])  # loads both libraries
    with threadpool_limits(limit):
        ran_on = threads.side_by_side([get_ident, get_ident])
    assert ran_on[0] == get_ident()
    assert len(set(ran_on)) == limit


@pytest.mark.parametrize("classes", [None, 2, 3])
def test_a_run_is_the_same_in_one_piece_and_in_two_on_any_number_of_threads(monkeypatch, classes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(9001, 6))).add_prefix("x")
    y = frame["x0"] - frame["x1"] + rng.normal(size=len(frame))
    frame["y"] = pd.qcut(y, classes, labels=list("abc")[:classes]) if classes else y
    frame["w"], frame["g"] = rng.uniform(1, 2, len(y)), rng.choice(list("pqr"), len(y))

    def numbers(cores):
        with threadpool_limits(cores):
            run = untried_run(frame, "y", weights="w")
        assert "error" not in {finding.status for finding in run.findings}
        estimates = [(c.estimate, c.se, c.se_hc3 or 0) for c in run.coefficients]
        losses = [candidate.loss for candidate in run.comparison.candidates]
        return np.concatenate([np.ravel(estimates), losses, run.rows.held_out.ravel()])

    whole = numbers(1)
    monkeypatch.setattr(threads, "MIN_SHARED_CELLS", 0)
    np.testing.assert_array_equal(halves := numbers(1), numbers(2))
    np.testing.assert_allclose(halves, whole, rtol=1e-7, atol=1e-9)
