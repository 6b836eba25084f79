import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import core
from core.crosscheck import penalised_fits
from core.crosscheck.compare import cross_check
from core.crosscheck.result import CrossCheck
from core.terms.encoders import CategoryEncoder, NumericEncoder
from tests import reference
from tests.fits import untried_run

PLAIN = {"regression": "ols", "binary": "logistic"}


def failures(checked):
    return [compared for compared in checked.comparisons if not compared.passed]


def table_of(task, n=150):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    table["g"], table["w"] = rng.choice(list("pqr"), n), rng.uniform(0.2, 3, n)
    signal = table["a"] - 0.5 * table["b"] + 0.5
    binary = (rng.random(n) < expit(signal)).astype(int)
    return table.assign(y=binary if task == "binary" else signal + rng.normal(size=n))


@cache
def run_of(task, **options):
    return untried_run(table_of(task), "y", **options)


@pytest.mark.parametrize("model", ["plain", "ridge", "lasso", "elastic_net"])
@pytest.mark.parametrize("name", reference.REGRESSION + reference.BINARY + reference.SEPARATED)
def test_reference_tables_agree(name, model):
    known = reference.values(name)
    options = {"model": PLAIN[known["task"]]}
    if model != "plain":
        options = {"model": model, "penalty": known["reference"]["penalised"]["lambda_max"] / 5}
    checked = cross_check(
        untried_run(core.read_table(reference.path(name)), known["target"], **options)
    )
    assert not failures(checked)
    assert checked.passed


@pytest.mark.parametrize("task", PLAIN)
@pytest.mark.parametrize("model", ["plain", "ridge", "lasso"])
@pytest.mark.parametrize("twist", ["weights", "origin", "aliased", "far"])
def test_awkward_models_agree(task, model, twist):
    table = table_of(task)
    options = {"model": PLAIN[task]} if model == "plain" else {"model": model, "penalty": 0.02}
    options |= {"weights": "w" if twist == "weights" else None, "intercept": twist != "origin"}
    if twist == "aliased":
        table["twice"] = 2 * table["a"] + 1
    if twist == "far":
        table["a"] += 1e9
    checked = cross_check(untried_run(table, "y", **options))
    assert not failures(checked)
    assert all(None not in (c.statsmodels, c.scikit_learn) for c in checked.coefficients)


@pytest.mark.parametrize("model", ["logistic", "firth", "lda", "ridge"])
def test_a_recalibrated_model_agrees(model):
    assert not failures(cross_check(run_of("binary", model=model, recalibration="isotonic")))


def test_two_rows_say_what_was_skipped():
    checked = cross_check(untried_run(pd.DataFrame({"x": [1, 2], "y": [1, 3]}), "y", model="ols"))
    assert not failures(checked)
    assert [c.statsmodels for c in checked.coefficients] == pytest.approx([-1, 2])
    assert any("exact" in note for note in checked.notes)


def test_filip_is_not_blamed_on_linlens():
    table = core.read_table(reference.path("nist/Filip"))
    checked = cross_check(untried_run(table, "y", model="ols", powers={"x": 10}))
    assert checked.passed
    assert "statsmodels and scikit-learn lose digits" in checked.notes[0]


def test_a_library_that_stops_early_is_named(monkeypatch):
    monkeypatch.setattr(penalised_fits, "SAGA_TOLERANCE", 0.1)
    checked = cross_check(run_of("binary", model="lasso"))
    assert checked.passed
    assert any("scikit-learn stopped short" in note for note in checked.notes)


def corrupt(record, path):
    """A copy with the number at `path` off by 0.1%."""
    if not path:
        return record * 1.001
    key, *rest = path
    if isinstance(record, tuple):
        return (*record[:key], corrupt(record[key], rest), *record[key + 1 :])
    if isinstance(record, dict | np.ndarray):
        changed = record.copy()
        changed[key] = corrupt(record[key], rest)
        return changed
    return record.model_copy(update={key: corrupt(getattr(record, key), rest)})


@pytest.mark.parametrize(
    ("task", "model", "path", "quantity"),
    [
        ("regression", "ols", ("coefficients", 1, "estimate"), "Coefficients"),
        ("regression", "ols", ("coefficients", 0, "se"), "Standard errors"),
        ("regression", "ols", ("coefficients", 2, "se_hc3"), "HC3 standard errors"),
        ("regression", "ols", ("coefficients", 3, "p_value"), "p-values"),
        ("regression", "ols", ("statistics", "sigma"), "Residual SD"),
        ("regression", "ols", ("statistics", "gvif", "g"), "VIF"),
        ("regression", "ols", ("statistics", "condition_number"), "Condition number"),
        ("regression", "ols", ("rows", "cook", 7), "Cook's distance"),
        ("regression", "ols", ("rows", "held_out", 7), "Out-of-fold predictions"),
        ("regression", "lasso", ("coefficients", 1, "estimate"), "Coefficients"),
        ("binary", "logistic", ("coefficients", 1, "estimate"), "Coefficients"),
        ("binary", "logistic", ("statistics", "log_likelihood"), "Log-likelihood"),
        ("binary", "logistic", ("statistics", "auc"), "AUC"),
        ("binary", "ridge", ("coefficients", 1, "estimate"), "Coefficients"),
        ("binary", "ridge", ("validation", "scores", "brier"), "Out-of-fold Brier score"),
    ],
)
def test_a_corrupted_number_fails(task, model, path, quantity):
    checked = cross_check(corrupt(run_of(task, model=model), path))
    assert not checked.passed
    assert quantity in {compared.quantity for compared in failures(checked)}
    assert quantity in checked.headline


def test_the_result_survives_json():
    checked = cross_check(run_of("regression", model="ols"))
    assert CrossCheck.model_validate_json(checked.model_dump_json()) == checked


def test_the_libraries_are_imported_only_when_needed():
    code = "import sys, core.crosscheck.compare; print({'sklearn', 'statsmodels'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("encoder", [NumericEncoder, CategoryEncoder])
def test_a_fault_of_encoding_is_caught(encoder, monkeypatch):
    right = encoder.encode
    monkeypatch.setattr(encoder, "encode", lambda *given: right(*given)[::-1])
    run = untried_run(
        core.read_table(reference.path("salaries")), "salary", splines={"yrs.service": 4}
    )
    assert not cross_check(run).passed


@pytest.mark.parametrize("classes", [2, 3])
def test_a_peer_that_does_not_converge_is_no_failure_of_ours(classes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    labels = np.digitize(frame.a + rng.logistic(size=300), [0, 1][: classes - 1])
    frame = frame.assign(y=np.array([*"uvw"])[labels])
    frame.loc[labels.argmax(), "a"] = 1e9
    checked = cross_check(untried_run(frame, "y"))
    assert checked.outcome != "fail", checked.headline


def test_without_coefficients_to_compare_it_is_inconclusive():
    frame = pd.DataFrame({"x": np.arange(40.0), "y": np.arange(40) > 20})
    assert cross_check(untried_run(frame, "y", model="logistic")).outcome == "inconclusive"
