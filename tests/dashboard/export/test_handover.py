import io
import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from pytest import approx
from sklearn import metrics

import core
from core.files import replacing
from core.studies.new_rows import first_predictions, new_rows_study
from dashboard.export.script import script_text
from dashboard.export.spreadsheets import write_csv, write_excel

FIXTURES = Path(__file__).parents[2] / "fixtures"
AWKWARD = 'it\'s """ \\n {{x}} #'


def table(task, n=300, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"a": rng.lognormal(0, 0.5, n), AWKWARD: rng.normal(size=n), "w": rng.uniform(1, 2, n)}
    )
    frame["g"] = rng.choice(["NA", "south", "e'ast", "x", "z"], n, p=[0.4, 0.3, 0.26, 0.02, 0.02])
    score = frame.a - frame[AWKWARD] + rng.logistic(size=n)
    labels = np.array(["low", "middle", "top"])[np.digitize(score, [0.5, 2])]
    return frame.assign(
        y={
            "regression": np.exp(score / 4),
            "binary": np.where(score > 2, "yes", "no"),
            "multiclass": labels,
        }[task]
    )


SCRIPTS = [
    ("regression", {}),
    (
        "regression",
        {
            "model": "lasso",
            "weights": "w",
            "splines": {"a": 5},
            "target_transform": "log",
            "set_aside": [3],
        },
    ),
    (
        "regression",
        {
            "model": "ridge",
            "scaling": "min_max",
            "box_cox": 0.5,
            "missing": "impute",
            "powers": {"a": 2},
        },
    ),
    (
        "binary",
        {
            "transforms": {"a": "log"},
            "rare_levels": {"g": 20},
            "interactions": [(AWKWARD, "w")],
            "threshold": 0.3,
        },
    ),
    ("binary", {"model": "elastic_net", "production_rate": 0.1}),
    ("multiclass", {"model": "ridge", "penalty": 0.01}),
    ("binary", {"model": "firth", "recalibration": "platt"}),
]


@pytest.mark.parametrize(("task", "options"), SCRIPTS)
def test_the_script_predicts_what_linlens_does(task, options, tmp_path, monkeypatch, capsys):
    training, new = table(task), table(task, 20, seed=1).drop(columns="y")
    training.loc[:4, "a"] = new.loc[0, "a"] = np.nan
    new.loc[1, "g"] = "unseen"
    training.to_csv(tmp_path / "t.csv", index=False)
    new.to_csv(tmp_path / "new.csv", index=False)
    run = core.diagnose(core.read_table(tmp_path / "t.csv"), "y", fold_count=3, **options)
    text = script_text(run)
    assert ("core.diagnose" in text) == (options.get("model") == "firth")
    (tmp_path / "script.py").write_text(text, encoding="utf-8")
    monkeypatch.setattr(
        sys, "argv", ["script.py", str(tmp_path / "t.csv"), str(tmp_path / "new.csv")]
    )
    runpy.run_path(str(tmp_path / "script.py"), run_name="__main__")
    theirs, ours = (
        pd.read_csv(io.StringIO(capsys.readouterr().out), skip_blank_lines=False),
        run.predict(new),
    )
    for column in theirs.columns.drop(["note"], errors="ignore"):
        if theirs[column].dtype.kind == "f":
            assert theirs[column].to_numpy() == approx(
                ours[column].to_numpy(), abs=1e-5, nan_ok=True
            )
        else:
            assert theirs[column].fillna("").tolist() == ours[column].fillna("").tolist()


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_models_saved_in_format_1_predict_unchanged(task):
    """These files stand for users' own. Never regenerate them."""
    expected = pd.read_csv(
        FIXTURES / f"{task}-predictions-1.csv", keep_default_na=False, na_values=[""]
    )
    predicted = core.load_model(FIXTURES / f"{task}-model-1.json").predict(
        expected[["a", "b", "g"]]
    )
    columns = expected.columns.drop(["a", "b", "g"])
    pd.testing.assert_frame_equal(
        predicted[columns], expected[columns], check_dtype=False, rtol=1e-12
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "not valid JSON"),
        (lambda text: text.replace('"intercept": true', '"intercept": false'), "damaged"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "newer linlens"),
        (lambda text: json.dumps(json.loads(text)["model"]), "not a model"),
    ],
)
def test_a_bad_model_file_is_named(spoil, message, tmp_path):
    (tmp_path / "m.json").write_text(spoil((FIXTURES / "binary-model-1.json").read_text()))
    with pytest.raises(core.InputError, match=message):
        core.load_model(tmp_path / "m.json")


@pytest.mark.parametrize("rows", [120, 3_000])
def test_intervals_cover_both_ends_of_a_funnel(rows):
    def funnel(n, seed):
        a, b, error = np.random.default_rng(seed).normal(size=(3, n))
        return pd.DataFrame({"a": a, "b": b, "y": 2 * a + np.exp(0.5 * b) * error})

    new, shares = funnel(9_000, 99), []
    for seed in range(6 if rows < 1_000 else 2):
        predicted = core.diagnose(funnel(rows, seed), "y").predict(new)
        inside = new.y.between(predicted.lower, predicted.upper)
        shares.append(inside.groupby(pd.qcut(new.b, 3), observed=True).mean())
    assert np.mean(shares, axis=0) == approx([0.95] * 3, abs=0.035 if rows < 1_000 else 0.015)


def test_new_rows_are_scored_and_their_shift_named():
    run, new = core.diagnose(table("regression"), "y"), table("regression", seed=1)
    new["a"] += 1
    dataset = core.diagnose(new, "y").dataset
    predicted = run.predict(dataset)
    *_, scores, shifts = new_rows_study(run.predictor, dataset, predicted).evidence
    assert f"{metrics.root_mean_squared_error(new.y, predicted.prediction):.4f}" in scores.title
    assert shifts.title == "Shifted from training: a"


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_the_first_predictions_are_shown(task):
    run = core.diagnose(table(task), "y")
    predicted = run.predict(run.dataset)
    first = first_predictions(run.predictor, run.dataset, predicted)
    assert first.headers[:2] == ("Row", "Predicted y")
    assert [row[0] for row in first.rows] == [str(label) for label in range(10)]
    assert [str(row[1]) for row in first.rows] == [str(each) for each in predicted.prediction[:10]]
    assert [row[2] for row in first.rows] == predicted.iloc[:10, 1].tolist()


def test_text_stays_text_and_numbers_stay_numbers():
    texts = ["=1+1", "+x", "-x", "@x", "{=1}", "-1"]
    frame = pd.DataFrame({"=name": pd.Categorical(texts), "value": -1.5})
    csv, excel = io.BytesIO(), io.BytesIO()
    write_csv(frame, csv)
    write_excel(frame, excel)
    lines = ["'=name,value", *(f"'{text},-1.5" for text in texts[:4]), "{=1},-1.5", "-1,-1.5"]
    assert csv.getvalue().decode().splitlines() == lines
    header, *rows = load_workbook(excel).active.iter_rows()
    assert header[0].data_type == "s"
    assert [(a.value, a.data_type, b.value) for a, b in rows] == [(t, "s", -1.5) for t in texts]


def test_what_excel_cannot_hold_costs_no_other_cell():
    days = pd.to_datetime(["1850-01-02", "2020-01-02"])
    excel = io.BytesIO()
    write_excel(pd.DataFrame({"text": ["a" * 40_000, "b"], "day": days, "prediction": 1.5}), excel)
    _, *rows = load_workbook(excel).active.values
    assert rows == [("a" * 32_767, "1850-01-02 00:00:00", 1.5), ("b", days[1], 1.5)]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "report.html").write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "report.html") as file:
        file.write(b"half")
        raise ZeroDivisionError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report.html": "old"}


def test_given_scores_are_judged_as_they_are():
    frame = pd.DataFrame({"y": [0, 1, 0, 1, 1], "p": [0.2, 0.3, 0.5, 0.5, 0.9]})
    run = core.diagnose(frame, "y", scores="p")
    assert run.rows.held_out.tolist() == frame.p.tolist()
    assert (run.decisions().outcome.precision, run.decisions().outcome.recall) == (2 / 3, 2 / 3)
    values = table("regression").assign(guess=lambda f: f.a / 2)
    judged = core.diagnose(values, "y", scores="guess")
    assert judged.validation.scores["mae"] == approx((values.y - values.guess).abs().mean())
    assert "error" not in {f.status for each in (run, judged) for f in each.findings}


def test_a_notebook_shows_the_verdict_as_text():
    frame = table("regression").rename(columns={"y": "<b>y"})
    assert "variation in &lt;b&gt;y" in core.diagnose(frame, "<b>y")._repr_html_()


def test_intervals_follow_precision_weights_and_leverage():
    a, gap, error = np.random.default_rng(0).normal(size=(3, 2_000))
    w = np.resize([1.0, 25.0], 2_000)
    frame = pd.DataFrame({"a": a, "b": a + 0.002 * gap, "w": w, "y": a + error / w**0.5})
    run = core.diagnose(frame[:1_000], "y", weights="w")
    new, predicted = frame[1_000:], run.predict(frame[1_000:])
    inside = new.y.between(predicted.lower, predicted.upper).groupby(new.w).mean()
    assert inside.tolist() == approx([0.95, 0.95], abs=0.03)
    pair = run.predict(pd.DataFrame({"a": 1, "b": [1, -1]}))
    usual, unusual = pair.upper - pair.lower
    assert unusual > 10 * usual


def test_the_script_matches_labels_as_linlens_does(tmp_path, monkeypatch, capsys):
    frame = table("binary")[["a", "y"]].assign(k=np.resize(["1.0", "2.0", "3.0"], 300))
    frame["y"] = np.where((frame.y == "yes") | (frame.k == "3.0") & (frame.a > 1), "TRUE", "FALSE")
    (tmp_path / "t.csv").write_text(frame.to_csv(index=False).replace(",", ", "))
    run = core.diagnose(core.read_table(tmp_path / "t.csv", kinds={"k": "categorical"}), "y")
    (tmp_path / "script.py").write_text(script_text(run))
    monkeypatch.setattr(sys, "argv", ["script.py", str(tmp_path / "t.csv")])
    runpy.run_path(str(tmp_path / "script.py"), run_name="__main__")
    theirs = pd.read_csv(io.StringIO(capsys.readouterr().out)).probability
    assert theirs.to_numpy() == approx(run.predict(run.dataset).probability.to_numpy(), abs=1e-6)
