import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from core.families import BINOMIAL
from core.solvers.glm import newton as module
from core.solvers.glm.newton import BOTH, LBFGS, MANY_COLUMNS, NEWTON, glm
from core.solvers.linalg.matrix import Matrix


def table(n=4000, p=MANY_COLUMNS):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, 1.0 * (rng.random(n) < expit(X[:, 0] - X[:, 1] - 0.5))


def test_few_columns_go_to_newton():
    assert glm(BINOMIAL, *table(200, 5)).solver == NEWTON


@pytest.mark.parametrize("case", ["units", "weights", "aliased", "correlated"])
def test_many_columns_go_to_lbfgs_and_get_newtons_answer(case, monkeypatch):
    X, y = table()
    options = {}
    if case == "units":
        X = X * np.geomspace(1e-3, 1e3, X.shape[1]) + 100
    elif case == "weights":
        options = {"weights": np.linspace(1, 2, len(y)), "intercept": False}
    elif case == "aliased":
        X[:, -1] = 3 * X[:, 0]
    else:
        X = X.cumsum(axis=1)
    matrix = Matrix(X, offset=X[:, 2] if case == "weights" else None)
    fit = glm(BINOMIAL, matrix, y, **options)
    monkeypatch.setattr(module, "MANY_COLUMNS", np.inf)
    newton = glm(BINOMIAL, matrix, y, **options)
    assert (fit.solver, fit.stop) == (BOTH if case == "correlated" else LBFGS, "converged")
    assert fit.gap < 1e-12
    assert_allclose((fit.coefficients - newton.coefficients) * X.std(axis=0), 0, atol=1e-9)
    assert fit.intercept == pytest.approx(newton.intercept)


@pytest.mark.parametrize("n", [100, 700])
def test_complete_separation_diverges(n):
    fit = glm(BINOMIAL, *table(n))
    assert (fit.solver, fit.stop) == (LBFGS, "diverged")


def test_a_rare_pure_level_diverges_although_the_gradient_vanishes():
    X, y = table()
    X[:, -1] = 0
    X[np.flatnonzero(y)[:3], -1] = 1
    assert glm(BINOMIAL, X, y).stop == "diverged"
