from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import core
from benchmarks.peers import COUNTS, claims
from core.data.folds import Folds, make_folds
from core.families.binomial import BINOMIAL
from core.families.gamma import GAMMA
from core.families.gaussian import GAUSSIAN
from core.families.poisson import POISSON
from core.fitting.prepare import prepare
from core.models import tuning
from core.models.estimator import train_plain
from core.models.summed import Summed, fold_fits, summed_fit
from core.models.summed_paths import summed_paths
from core.progress import silent
from core.reading.frames import from_frame
from core.solvers.glm import newton
from core.solvers.linalg.matrix import Matrix
from core.terms.model_data import ModelData, Partition

FAMILIES = {
    "gaussian": (GAUSSIAN, sm.families.Gaussian(), lambda rng, eta: rng.normal(eta)),
    "binomial": (BINOMIAL, sm.families.Binomial(), lambda rng, eta: rng.logistic(eta) > 0),
    "poisson": (POISSON, sm.families.Poisson(), lambda rng, eta: rng.poisson(np.exp(eta))),
    "gamma": (
        GAMMA,
        sm.families.Gamma(sm.families.links.Log()),
        lambda rng, eta: rng.gamma(3, np.exp(eta) / 3),
    ),
}


FAR = np.array([0, 1e4, 0])


def table(name, rows=6_000):
    rng = np.random.default_rng(0)
    X, offset = rng.normal(size=(rows, 3)), rng.normal(0, 0.2, rows)
    y = 1.0 * FAMILIES[name][2](rng, X @ [0.5, -0.3, 0] + offset)
    return Matrix(X + FAR, offset=offset), y, rng.uniform(0.5, 2, rows)


def data_of(name, X, y, weights):
    frame = pd.DataFrame(X.dense).add_prefix("x").assign(y=y, o=X.offset, w=weights)
    model = FAMILIES[name][0].model
    spec = core.ModelSpec(
        target="y", model=model, offset="o", weights=None if weights is None else "w"
    )
    return ModelData.of(prepare(from_frame(frame.dropna(axis=1)), spec).cases)


def folds_of(name, X, y, weights, folds):
    data = data_of(name, X, y, weights)
    whole = train_plain(data).solution
    return dict(fold_fits(Summed.at(replace(data, folds=Folds("", folds)), whole)))


def by_statsmodels(name, X, y, weights, rows):
    design = sm.add_constant(X.dense[rows] - FAR)
    model = sm.GLM(y[rows], design, FAMILIES[name][1], X.offset[rows], var_weights=weights[rows])
    return model.fit(tol=1e-13).predict(sm.add_constant(X.dense - FAR), which="linear") + X.offset


@pytest.mark.parametrize("count", [5, 13])
@pytest.mark.parametrize("name", FAMILIES)
def test_folds_that_share_their_passes_match_statsmodels(name, count):
    X, y, weights = table(name)
    folds = np.arange(len(y)) % count
    found = folds_of(name, X, y, weights, folds)
    assert sorted(found) == list(range(count))
    for fold in (0, count - 1):
        expected = by_statsmodels(name, X, y, weights, folds != fold)
        own = X.linear(found[fold].coefficients, found[fold].intercept)
        np.testing.assert_allclose(own, expected, atol=2e-6)


def test_a_fold_whose_training_rows_have_no_finite_fit_is_left_to_the_full_solver():
    X, y, _ = table("poisson")
    folds, rare = np.arange(len(y)) % 5, np.arange(len(y)) < 20
    y[rare], y[2] = 0, 3
    X = X.adding(1.0 * rare)
    assert 2 not in folds_of("poisson", X, y, None, folds)


def test_a_held_out_extreme_has_no_say_in_its_own_fold():
    (X, y, weights), folds = table("gaussian"), np.arange(6_000) % 5
    X.dense[1, 0] = 1e9
    own = folds_of("gaussian", X, y, weights, folds)[1]
    expected = by_statsmodels("gaussian", X, y, weights, folds != 1)
    np.testing.assert_allclose(X.linear(own.coefficients, own.intercept), expected, 1e-8, 1e-8)


@pytest.mark.parametrize("name", ["binomial", "poisson", "gamma"])
def test_a_long_tables_penalties_are_tuned_as_if_each_fold_were_fitted(name):
    data = data_of(name, *table(name, 50_000))
    partition = Partition(data, make_folds(data.cases))
    plain = summed_fit(partition.data, train_plain(data).solution)
    own = tuning.tune(partition, ("ridge", "lasso"), 0.5, plain=plain)
    arrays = data.matrix, data.cases.response, partition.folds.ids
    grids = {kind: tuned.path.penalties for kind, tuned in own.items()}
    for kind, known in core.compare_paths(*arrays, grids, **tuning.solver_options(data)).items():
        tuned, least = own[kind], known.cv_loss.min()
        np.testing.assert_allclose(tuned.loss - least, known.cv_loss - least, 0.03, 1e-6)
        np.testing.assert_allclose(tuned.path.coefficients, known.coefficients, atol=2e-3)
        assert known.cv_loss[tuned.best] == pytest.approx(least, rel=1e-7)
    exact = summed_paths(plain, {"lasso": np.array([0.03])}, {"lasso": 1}, silent, "lasso")["lasso"]
    known = tuning.paths_of(data, {"lasso": [0.03]}, 1)["lasso"]
    np.testing.assert_allclose(exact.coefficients, known.coefficients, atol=2e-5)


def test_skewed_columns_lose_no_penalty_near_the_best():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=50_000), rng.lognormal(0, 2, (50_000, 12))])
    y = 1.0 * (rng.logistic(X[:, 0] - 2) > 0)
    data = data_of("binomial", Matrix(X, offset=0 * X[:, 0]), y, None)
    partition = Partition(data, make_folds(data.cases))
    plain = summed_fit(partition.data, train_plain(data).solution)
    grid = {"lasso": np.geomspace(0.1, 1e-5, 25)}
    own = summed_paths(plain, grid, {"lasso": 1}, silent, "lasso")["lasso"]
    known = core.compare_paths(X, y, partition.folds.ids, grid, task="binary")["lasso"]
    best, known_best = own.cv_loss.argmin(), known.cv_loss.argmin()
    assert own.converged and own.penalties[best] == known.penalties[known_best]
    np.testing.assert_allclose(own.coefficients[best], known.coefficients[known_best], atol=1e-5)


def test_a_long_table_is_compared_on_every_row():
    run = core.diagnose(claims(40_000).drop(columns=["c0", "c1"]), "y", **COUNTS)
    assert run.comparison.rows == 40_000
    plain, *penalised = run.comparison.candidates[1:]
    assert [each.loss for each in penalised] == pytest.approx([plain.loss] * 3, rel=1e-3)
    for each in penalised:
        assert each.path.loss[each.path.best] < each.path.loss[0]


@pytest.mark.parametrize("name", ["binomial", "poisson"])
def test_a_long_table_that_starts_from_a_pilot_ends_at_the_same_fit(name):
    X, y, weights = table(name, 110_000)
    fit = newton.glm(FAMILIES[name][0], X, y, weights)
    expected = by_statsmodels(name, X, y, weights, slice(None))
    assert fit.stop == "converged"
    np.testing.assert_allclose(X.linear(fit.coefficients, fit.intercept), expected, atol=1e-8)
