"""A table in partitions gives the results of the same table in memory."""

import json
import os
import sys
from dataclasses import replace
from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pytest import approx

import core
from core.data import folds
from core.models import summed, tuning
from core.partitioned import source, text_files
from core.progress import silent
from core.solvers.solution import Solution
from core.terms.model_data import ModelData
from dashboard.cli import main
from dashboard.options import READING_FIELDS
from dashboard.terminal.predict import predict_file

ROWS = 12_000


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(source, "SAMPLE_ROWS", 2_000)
    monkeypatch.setattr(folds, "HASHED_ROWS", 2_000)
    monkeypatch.setattr(folds, "HASHED_CLASS_ROWS", 2_000)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(50, 2, ROWS), "z": rng.normal(size=ROWS)})
    frame["g"] = rng.choice([*"abc"], ROWS)
    frame.loc[frame.index[-30:], "g"] = "late"
    frame["firm"], frame["w"] = rng.integers(90, size=ROWS), rng.uniform(1, 3, ROWS)
    linear = (frame.x - 50) / 4 + (frame.g == "b") / 2
    frame["y"] = 20 + linear + rng.normal(size=ROWS)
    frame["b"] = np.where(rng.logistic(size=ROWS) < linear, "yes", "no")
    frame["n"] = rng.poisson(frame.w * np.exp(linear))
    frame.loc[frame.index[::97], "z"] = np.nan
    return frame


def agree(run, known, tolerance=1e-6):
    ours, theirs = (each.table("coefficients").set_index("term") for each in (run, known))
    columns = [name for name in ("estimate", "se", "std_error", "low") if name in theirs]
    pd.testing.assert_frame_equal(ours[columns], theirs[columns], rtol=tolerance, atol=1e-7)
    assert run.row_counts["used"] == known.row_counts["used"] > len(run.dataset.frame)


@pytest.mark.parametrize(
    "options",
    [
        {"target": "y", "errors": "hc3"},
        {"target": "y", "errors": "classical", "weights": "w"},
        {"target": "b", "errors": "classical", "weights": "w", "weight_kind": "sampling"},
        {"target": "y", "model": "elastic_net", "penalty": 0.02},
        {"target": "b", "errors": "classical"},
        {"target": "b", "model": "lasso", "penalty": 0.01},
        {"target": "n", "exposure": "w", "errors": "hc3"},
        {"target": "y", "errors": "hc3", "offset": "w"},
        {"target": "b", "errors": "classical", "offset": "w"},
        {"target": "y", "model": "gamma", "errors": "classical"},
    ],
    ids=str,
)
def test_results_are_those_in_memory(frame, options):
    options, frame = options | {"features": ["x", "z", "g"]}, frame.drop(columns="firm")
    run, known = (core.diagnose(t, **options) for t in (dd.from_pandas(frame, 5), frame))
    agree(run, known, 1e-5)
    assert run.validation.scheme == known.validation.scheme
    assert run.validation.scores == approx(known.validation.scores, rel=1e-3)
    assert run.validation.baseline == approx(known.validation.baseline, rel=1e-6)
    for name in ("log_likelihood", "deviance", "r_squared"):
        ours, theirs = (getattr(each.statistics, name) or 0 for each in (run, known))
        assert ours == approx(theirs, rel=1e-4)
    assert run.table("comparison").loss.tolist() == approx(
        known.table("comparison").loss.tolist(), rel=3e-4
    )
    assert vars(run.comparison.candidates[0].against_reference) == approx(
        vars(known.comparison.candidates[0].against_reference), rel=1e-2
    )
    assert "sample of 2,000 of 12,000 rows" in run.verdict


def test_least_squares_searches_the_lasso_penalties_of_memory(frame):
    frame = frame[["x", "z", "g", "y"]]
    run, known = (core.diagnose(t, "y", model="lasso") for t in (dd.from_pandas(frame, 3), frame))
    assert run.predictor.penalty == approx(known.predictor.penalty, rel=1e-9)
    agree(run, known)


def test_clusters_and_aliases_span_the_partitions(frame):
    options = {"features": ["x", "twice", "g"], "groups": "firm", "errors": "cluster"}
    frame = frame.assign(twice=2 * frame.x)
    agree(*(core.diagnose(t, "y", **options) for t in (dd.from_pandas(frame, 4), frame)))


@pytest.mark.parametrize("target", ["y", "b"])
def test_few_clusters_get_cr2_as_in_memory(frame, target):
    options = {"features": ["x", "g"], "groups": "firm"}
    frame = frame.assign(firm=frame.firm % 12)
    run, known = (core.diagnose(t, target, **options) for t in (dd.from_pandas(frame, 4), frame))
    assert run.errors.kind == known.errors.kind == "cr2"
    agree(run, known, 1e-5)


def test_a_few_clusters_that_cross_the_groups_widen_the_intervals_as_in_memory(frame):
    rng, state = np.random.default_rng(2), np.arange(ROWS) % 8
    x = frame.x + 2 * rng.normal(size=8)[state]
    table = frame.assign(state=state, x=x, y=frame.y + rng.normal(size=8)[state])
    options = {"features": ["x"], "groups": "firm"}
    run, known = (core.diagnose(t, "y", **options) for t in (dd.from_pandas(table, 4), table))
    assert (run.errors.kind, known.errors.kind) == ("cr2", "two_way")
    ours, theirs = (each.coefficients[1].high - each.coefficients[1].low for each in (run, known))
    assert ours == approx(theirs, rel=0.03)


def test_a_level_that_never_varies_has_no_estimate(frame):
    frame = frame.assign(b=frame.b.mask(frame.g == "late", "no"))
    run = core.diagnose(dd.from_pandas(frame, 2), "b", features=["x", "g"])
    assert {c.term for c in run.coefficients if c.flag == "diverges"} == {"g=late"}


def test_a_level_that_never_varies_leaves_the_choice_of_penalty_alone(frame):
    frame = frame.assign(b=frame.b.mask(frame.g == "late", "no"))[["x", "z", "g", "b"]]
    run, known = (core.diagnose(t, "b", model="ridge") for t in (dd.from_pandas(frame, 2), frame))
    assert run.predictor.coefficients[:4] == approx(known.predictor.coefficients[:4], abs=3e-3)


@pytest.mark.parametrize("options", [{}, {"model": "lasso", "penalty": 0.01}], ids=str)
def test_separated_rows_get_a_penalised_fit_to_them_all(frame, options, monkeypatch):
    monkeypatch.setattr(tuning, "MAX_WIDENINGS", 0)  # a weaker penalty is always better here
    frame = frame[["x", "z"]].assign(b=frame.x + frame.z > 50).dropna()
    run, known = (core.diagnose(t, "b", **options) for t in (dd.from_pandas(frame, 1), frame))
    assert run.finding("separation").status == known.finding("separation").status != "ok"
    assert run.comparison.reference == "ridge" and run.comparison.candidates[1].loss is None
    assert run.predictor.coefficients == approx(known.predictor.coefficients, rel=1e-3)
    assert run.validation.scores == approx(known.validation.scores, rel=5e-3)


@pytest.mark.parametrize("target", ["y", "b"])
def test_folds_in_time_know_nothing_of_later_levels_or_drift(target):
    rng, time = np.random.default_rng(3), np.arange(ROWS) // 100
    x, g = rng.normal(size=ROWS), rng.choice([*"bc"], ROWS)
    g[(time >= 100) & (rng.random(ROWS) < 0.5)] = "a"
    y = x + time / 50 + (g == "c") * (1 + x) + 3 * (g == "a") - 4 + rng.logistic(size=ROWS)
    frame = pd.DataFrame({"x": x, "g": g, "time": time, "y": y, "b": (y > 0) & (time > 25)})
    options = {"formula": f"{target} ~ x * g", "order_by": "time"}
    run, known = (core.diagnose(t, **options) for t in (dd.from_pandas(frame, 3), frame))
    assert run.validation.scores == approx(known.validation.scores, rel=0.02)
    ridge = run.comparison.candidates[2].loss
    assert ridge == approx(known.comparison.candidates[2].loss, rel=0.02)
    path = run.comparison.candidates[2].path
    assert ridge == approx(path.loss[path.best], rel=1e-3)


def test_uneven_groups_get_the_folds_of_memory_and_a_search_in_each(frame):
    rng = np.random.default_rng(4)
    firm = rng.choice(12, ROWS, p=np.arange(1, 13) / 78)
    table = pd.DataFrame(rng.normal(size=(12, 4))[firm]).add_prefix("level")
    table = table.assign(x=frame.x, firm=firm, y=frame.y + rng.normal(size=12)[firm])
    options = {"groups": "firm", "model": "lasso", "features": [*table.columns[:5]]}
    run, known = (core.diagnose(t, "y", **options) for t in (dd.from_pandas(table, 2), table))
    assert run.comparison.candidates[1].loss == approx(known.comparison.candidates[1].loss)
    assert run.validation.scores == approx(known.validation.scores, rel=0.01)
    assert run.validation.scores["rmse"] > run.comparison.candidates[3].loss


def test_the_folds_within_a_hashed_fold_all_have_rows(frame):
    run = core.diagnose(frame[["x", "z", "y"]], "y", model="ridge")
    inner = folds.make_folds(run.cases.take(np.flatnonzero(run.rows.folds != 0)))
    assert np.ptp(np.bincount(inner.ids, minlength=5)) <= 1


@pytest.mark.parametrize("moments", [None, 40, 3_000])
def test_drift_widens_the_errors_as_in_memory(frame, moments):
    drift = np.convolve(np.random.default_rng(1).normal(size=ROWS), np.ones(400) / 20, "same")
    frame = frame[["x", "y"]].assign(y=frame.y + drift, t=np.arange(ROWS) * (moments or 0) // ROWS)
    options = {"features": ["x"], "order_by": moments and "t", "errors": "newey_west"}
    run, known = (core.diagnose(t, "y", **options) for t in (dd.from_pandas(frame, 3), frame))
    ours, theirs = ([c.se_newey_west for c in each.coefficients] for each in (run, known))
    assert ours == approx(theirs, rel=0.1)


def _dying_once(marker, part):
    if 5_000 in part.index and marker.exists():
        marker.unlink()
        os._exit(1)
    return part


def test_a_cluster_survives_the_death_of_a_worker(frame, tmp_path):
    options = {"features": ["x", "z", "g"], "errors": "hc3"}
    (marker := tmp_path / "alive").touch()
    table = dd.from_pandas(frame, 4)
    table = table.map_partitions(partial(_dying_once, marker), meta=table._meta)
    own = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **own) as cluster, Client(cluster):
        run = core.diagnose(table, "y", **options)
    assert not marker.exists()
    agree(run, core.diagnose(frame, "y", **options))


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_the_commands_take_a_folder(frame, kind, tmp_path, monkeypatch, capsys):
    def command(*words):
        monkeypatch.setattr(sys, "argv", ["linlens", *map(str, words)])
        with pytest.raises(SystemExit) as exit:
            main()
        assert not exit.value.code, capsys.readouterr().err
        return capsys.readouterr().out

    (folder := tmp_path / "parts").mkdir()
    for place in range(12):
        rows = frame[["x", "z", "g", "y"]][place * 1_000 : (place + 1) * 1_000]
        written = {"sep": ";", "decimal": ","} if kind == "csv" else {}
        getattr(rows, f"to_{kind}")(folder / f"{place}.{kind}", index=False, **written)
    model, report, out = (tmp_path / name for name in ("model.json", "report.html", "out.csv"))
    printed = command(
        "check", folder, "--target", "y", "--json", "--save", model, "--report", report
    )
    known = core.fit(frame[["x", "z", "g", "y"]], "y")
    estimates = [c["estimate"] for c in json.loads(printed)["coefficients"]]
    assert estimates == approx(known.table().estimate.tolist())
    assert "seeded sample" in report.read_text()
    command("predict", model, folder / f"*.{kind}", "--output", out)
    assert pd.read_csv(out).prediction.tolist() == approx(
        known.predict(frame).prediction.tolist(), nan_ok=True
    )


@pytest.mark.parametrize(
    ("opening", "reading"),
    [("x,note\n", {}), ("Export of May\n\nx,note\n", {}), ("", {"header_row": 0})],
)
@pytest.mark.parametrize("note", ['"two\nlines, ""quoted"""', '5" pipe'])
def test_text_files_are_cut_between_rows(opening, reading, note, tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "PARTITION_BYTES", 500)
    monkeypatch.setattr(text_files, "LONGEST_CELL", 50)
    rows = "".join(f"{k},{note if k % 7 == 0 else 'none'}\n" for k in range(200))
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(opening + rows)
    parts = source.Source.of(tmp_path, **reading)
    ours, known = (
        parts.sample(0, silent).frame,
        core.read_table(tmp_path / "a.csv", **reading).frame,
    )
    assert parts.frame.npartitions > 4
    assert [*ours] == [*known] and ours.to_numpy().tolist() == 2 * known.to_numpy().tolist()


def test_streamed_predictions_follow_the_reading_options(frame, tmp_path):
    known = core.fit(frame[["x", "y"]], "y")
    known.save(model := tmp_path / "model.json")
    (folder := tmp_path / "parts").mkdir()
    (folder / "a.csv").write_text("x;z\n1.500;1\n")
    flags = dict.fromkeys(READING_FIELDS) | {"decimal": ","}
    predict_file(model, folder, out := tmp_path / "out.csv", flags)
    expected = known.predict(pd.DataFrame({"x": [1500.0]})).prediction
    assert pd.read_csv(out).prediction.tolist() == approx(expected.tolist())


def test_what_needs_memory_is_refused_by_name(frame):
    with pytest.raises(core.InputError, match="absorb needs a table that fits in memory"):
        core.diagnose(dd.from_pandas(frame, 2), "y", features=["x"], absorb=["firm"])


def test_what_the_sample_lacks_still_reaches_the_model(frame):
    runs = source.sample_rows(ROWS // 100, 20, 0)
    unsampled = ~np.isin(np.arange(ROWS) // 100, runs)
    burst = unsampled & (unsampled.cumsum() <= 60)
    frame = frame[["x", "g", "y"]].assign(
        flag=1 * burst, g=frame.g.mask(burst[::-1] & unsampled, "new")
    )
    frame["x"] = frame.x.mask(unsampled & (unsampled.cumsum() % 500 == 0))
    run, known = (
        core.diagnose(t, "y", missing="impute") for t in (dd.from_pandas(frame, 3), frame)
    )
    assert [c.term for c in run.coefficients] == [c.term for c in known.coefficients]
    assert run.predict(frame[:5]).upper.tolist() == approx(
        known.predict(frame[:5]).upper.tolist(), rel=0.02
    )


@pytest.mark.parametrize(
    "options",
    [
        {"target": "y", "order_by": "t", "splines": {"t": 4}, "held_level": ["t"]},
        {"target": "y", "order_by": "t", "splines": {"t": 4}, "target_transform": "log"},
        {"target": "b", "order_by": "year", "splines": {"year": 5}},
        {"target": "y", "groups": "firm", "splines": {"size": 5}},
    ],
    ids=str,
)
def test_each_fold_places_its_own_knots(options, monkeypatch):
    monkeypatch.setattr(source, "SAMPLE_ROWS", 8_000)
    rng, t = np.random.default_rng(5), np.arange(ROWS) / ROWS * 10
    x, firm = rng.normal(size=ROWS), rng.choice(12, ROWS, p=np.arange(1, 13) / 78)
    size = rng.normal(size=12)[firm]
    y = 20 + 3 * np.log1p(t) + x + np.tanh(size) + rng.logistic(size=ROWS)
    frame = pd.DataFrame({"t": t, "year": t // 1, "x": x, "firm": firm, "size": size, "y": y})
    frame["b"], options = y > 24, options | {"features": ["x", *options["splines"]]}
    run, known = (core.diagnose(table, **options) for table in (dd.from_pandas(frame, 3), frame))
    ours, theirs = (each.table("comparison").loss.tolist() for each in (run, known))
    assert ours == approx(theirs, rel=0.02)
    if "target_transform" not in options:
        path = run.comparison.candidates[2].path
        assert ours[2] == approx(path.loss[path.best], rel=1e-3)


@pytest.mark.parametrize("shape", [{"splines": {"year": 4}}, {"powers": {"year": 2}}], ids=str)
def test_sums_find_the_aliases_of_nearly_collinear_terms(frame, shape, monkeypatch):
    monkeypatch.setattr(source, "SAMPLE_ROWS", ROWS - 100)  # for the same knots
    year = 2010 + np.arange(ROWS) * 10 // ROWS
    frame = frame[["x", "y"]].assign(year=year, label=[f"in {each}" for each in year])
    options = shape | {"features": ["x", "year", "label"], "find_dependence": False}
    runs = (core.diagnose(t, "y", **options) for t in (dd.from_pandas(frame, 3), frame))
    ours, theirs = ([c.flag for c in run.coefficients] for run in runs)
    assert ours == theirs and ours.count("aliased") > 1


def test_a_fit_from_sums_recovers_from_a_start_that_is_sure_and_wrong(frame):
    known = core.diagnose(frame[["x", "b"]], "b")
    data = replace(ModelData.of(known.cases), folds=folds.make_folds(known.cases))
    fit = summed.summed_fit(data, Solution(np.array([-20.0]), 1_100.0, "", "converged"))
    assert fit.stop == "converged"
    assert fit.solution(fit.theta).parameters == approx([c.estimate for c in known.coefficients])


def test_a_fit_from_sums_says_when_it_runs_out_of_passes(frame, monkeypatch):
    monkeypatch.setattr(summed, "MAX_PASSES", 1)
    run = core.diagnose(dd.from_pandas(frame[["x", "b"]], 2), "b")
    assert "The fit stopped before it met its tolerance." in run.notes
