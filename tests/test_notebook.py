"""linlens as a Python user meets it."""

import subprocess
import sys
from pathlib import Path
from urllib.request import HTTPCookieProcessor, build_opener

import nbformat
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from nbclient import NotebookClient
from pytest import approx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import linlens


@pytest.fixture(scope="module")
def frame():
    rng, n = np.random.default_rng(0), 300
    frame = pd.DataFrame({"x": rng.uniform(1, 4, n), "w": rng.uniform(1, 2, n)})
    frame["g"] = pd.Categorical(rng.choice([*"uvw"], n), ["w", "u", "v"])
    frame["y"] = frame.x + (frame.g == "u") + rng.normal(size=n) * frame.x**2 / 8 + 9
    frame["n"], frame["b"] = rng.poisson(frame.x * frame.w), rng.binomial(1, frame.x / 5)
    return frame.set_axis([f"r{k}" for k in range(n)])


@pytest.fixture(scope="module")
def run(frame):
    return linlens.diagnose(frame, formula="y ~ x + g")


FITS = {
    "ols": lambda f: smf.ols("np.log(y) ~ x * g", f).fit(),
    "wls": lambda f: smf.wls("y ~ x", f, weights=f.w).fit(cov_type="HC3"),
    "spline": lambda f: smf.ols("y ~ bs(x, df=4)", f).fit(),
    "arrays": lambda f: sm.OLS(f.y.to_numpy(), sm.add_constant(f[["x", "w"]].to_numpy())).fit(),
    "logit": lambda f: smf.logit("b ~ x + g", f).fit(disp=0),
    "poisson": lambda f: smf.poisson("n ~ x", f, exposure=f.w).fit(disp=0),
    "gamma": lambda f: smf.glm("y ~ x", f, family=sm.families.Gamma(sm.families.links.Log())).fit(),
    "trials": lambda f: sm.GLM(
        np.c_[f.n, 20 - f.n], sm.add_constant(f.x), sm.families.Binomial()
    ).fit(),
    "gaps": lambda f: smf.ols("y ~ x", f.assign(x=f.x.where(f.n != 1))).fit(),
}


@pytest.mark.parametrize("name", FITS)
def test_a_statsmodels_fit_keeps_its_coefficients(frame, name):
    result = FITS[name](frame)
    run = linlens.diagnose(result)
    assert sorted(run.table("coefficients").estimate) == approx(sorted(result.params), rel=1e-5)
    assert "error" not in set(run.table("findings").status)
    assert ("g" in run.spec.features) == (name in ("ols", "logit"))


def test_other_statsmodels_fits_are_refused_by_name(frame):
    with pytest.raises(linlens.InputError, match="Probit"):
        linlens.diagnose(smf.probit("b ~ x", frame).fit(disp=0))


def test_a_pipeline_is_scored_on_the_runs_folds(frame, run, tmp_path):
    columns = make_column_transformer((OneHotEncoder(drop="first"), ["g"]), ("passthrough", ["x"]))
    pipeline = make_pipeline(columns, LinearRegression())
    own = linlens.diagnose(frame, formula="y ~ x + g", estimator=pipeline)
    assert own.validation.scores == approx(run.validation.scores)
    assert own.table("comparison").model.iloc[-1] == "LinearRegression"
    assert own.finding("funnel").status == "problem" and not hasattr(pipeline[-1], "coef_")
    assert own.predict(frame).prediction.tolist() == approx(run.predict(frame).prediction.tolist())
    assert "LinearRegression" in linlens.report(own, tmp_path / "report.html").read_text()
    with pytest.raises(linlens.InputError, match="never stores"):
        own.save(tmp_path / "model.json")


def test_bare_estimators_and_scores(frame):
    tree = linlens.diagnose(frame, "y", features=["x", "g"], estimator=DecisionTreeRegressor())
    assert tree.finding("overfitting").status == "problem" and "loses to" in tree.verdict
    logistic = linlens.diagnose(frame, "b", features=["x"], estimator=LogisticRegression())
    assert "ties with" in logistic.verdict and logistic.spec.positive == "1"
    assert linlens.diagnose(frame, "b", scores=frame.x.to_numpy() / 5).spec.scores == "scores"


def test_tables_in(frame, tmp_path):
    known = linlens.fit(frame, formula="y ~ x + g")
    frame.to_parquet(tmp_path / "table")
    for table in (pl.from_pandas(frame), pa.Table.from_pandas(frame), tmp_path / "table"):
        model = linlens.fit(table, formula="y ~ x + g")
        pd.testing.assert_frame_equal(model.table("coefficients"), known.table("coefficients"))
        assert model.predict(table).prediction.tolist() == approx(
            known.predict(frame).prediction.tolist()
        )


def test_tables_out(frame, run):
    known = smf.ols("y ~ x + C(g, Treatment('u'))", frame.astype({"g": str})).fit(cov_type="HC3")
    order = [0, 3, 1, 2]
    assert run.table("covariance").to_numpy() == approx(
        known.cov_params().to_numpy()[order][:, order]
    )
    assert run.table("rows").residual.to_dict() == approx(known.resid.to_dict())
    for name in ("findings", "effects", "comparison", "column_tests", "importance"):
        assert (
            not run.table(name)
            .map(lambda cell: isinstance(cell, tuple | dict | list))
            .any(axis=None)
        )


def test_plots_reports_and_short_reprs(run, tmp_path):
    better = run.apply(run.finding("funnel").remedies[0])
    assert (
        run.finding("funnel").remedies[0].label
        in linlens.report(better, tmp_path / "r").read_text()
    )
    for name in (None, "funnel", "Heteroscedasticity", "x", "importance", "coefficients"):
        assert linlens.plot(run, name).data
    shown = (
        run,
        run.findings,
        run.spec,
        run.predictor,
        run.dataset,
        run.rows,
        run.finding("funnel").remedies,
    )
    assert max(len(repr(each)) for each in shown) < 2_000


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        (lambda run: run.finding("funel"), "funnel"),
        (lambda run: run.table("coeficients"), "coefficients"),
        (lambda run: linlens.plot(run, "curvatur"), "curvature"),
        (lambda run: linlens.fit(run.dataset, "y", modle="ols"), "model"),
        (lambda run: linlens.fit(run.dataset, "y", model="poison"), "poisson"),
        (lambda run: linlens.fit(run.dataset, "y", errors="HC3"), "hc3"),
    ],
)
def test_errors_suggest_the_nearest_name(run, call, meant):
    with pytest.raises(linlens.InputError, match=f"Did you mean {meant}"):
        call(run)


def test_every_name_has_an_example():
    assert all(">>>" in getattr(linlens, name).__doc__ for name in dir(linlens) if name[0] != "_")


def test_show_serves_the_run(run, tmp_path, monkeypatch):
    monkeypatch.setenv("LINLENS_DATABASE_URL", f"sqlite:///{tmp_path / 'linlens.sqlite'}")
    address = linlens.show(run, browser=False, block=False)
    assert (
        "/overview?run=" in address
        and build_opener(HTTPCookieProcessor()).open(address).status == 200
    )


def test_the_readmes_first_command():
    command = [sys.executable, "-m", "linlens", "check", "--sample", "engel"]
    assert (
        "foodexp ~ income"
        in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )


@pytest.mark.slow
def test_the_example_notebook_runs_and_shows_plots(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[1] / "docs" / "example.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    for cell in (notebook.cells[1], notebook.cells[3]):
        kinds = {kind for output in cell.outputs for kind in output.get("data", ())}
        assert kinds >= {"text/html", "application/vnd.plotly.v1+json"}


def test_an_estimator_sees_only_the_chosen_features(frame):
    leaky = frame.assign(copy=frame.y)
    for estimator in (RandomForestRegressor(5, random_state=0), make_pipeline(LinearRegression())):
        run = linlens.diagnose(leaky, formula="y ~ x", weights="w", estimator=estimator)
        assert run.outside.columns == ["x"]


def test_an_estimator_of_counts_is_given_the_exposure(frame):
    options = {"features": ["x", "g"], "model": "poisson", "exposure": "w"}
    run = linlens.diagnose(frame, "n", estimator=PoissonRegressor(alpha=0, tol=1e-9), **options)
    known = linlens.fit(frame, "n", **options).predict(frame).prediction
    assert run.predict(frame).prediction.tolist() == approx(known.tolist(), rel=1e-4)


def test_scores_in_a_series_are_matched_by_label(frame):
    scores = frame.x + 9
    runs = (linlens.diagnose(f[["x", "y"]], "y", scores=scores) for f in (frame, frame[::-1]))
    assert next(runs).validation.scores == approx(next(runs).validation.scores)
