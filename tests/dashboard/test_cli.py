import io
import json
import re
import subprocess
import sys

import pandas as pd
import pytest

from tests import reference


def test_the_summary_leads_with_the_verdict(linlens):
    status, out, _ = linlens("check", reference.path("houses"), "--target", "price")
    assert status == 0
    assert out.startswith("Least squares explains 6")
    assert "Problem: Uneven spread" in out


def test_flags_reach_the_spec_and_the_spec_repeats_the_run(linlens, tmp_path):
    houses = reference.path("houses")
    flags = "--target price --features lotsize,aircon --powers lotsize=2 --model lasso --penalty 50"
    _, out, _ = linlens("check", houses, *flags.split(), "--json")
    terms = [row["term"] for row in json.loads(out)["coefficients"]]
    assert terms == ["(Intercept)", "lotsize", "lotsize^2", "aircon=yes"]
    (tmp_path / "spec.json").write_text(json.dumps(json.loads(out)["spec"]))
    assert linlens("check", houses, "--spec", tmp_path / "spec.json", "--json")[1] == out


@pytest.mark.parametrize(
    ("name", "target", "status"), [("houses", "price", 1), ("attitude", "rating", 0)]
)
def test_fail_on_sets_the_exit_status(linlens, name, target, status):
    assert (
        linlens("check", reference.path(name), "--target", target, "--fail-on", "problem")[0]
        == status
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"x,y\n1,5\n2,5\n3,5\n", "constant"),
        (b"x,z\n1,2\n3,4\n", "no column named y"),
    ],
)
def test_bad_input_gets_one_line(linlens, tmp_path, content, cause):
    (tmp_path / "t.csv").write_bytes(content)
    status, out, error = linlens("check", tmp_path / "t.csv", "--target", "y")
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert cause in error


def test_names_are_neither_markup_nor_escape_codes(linlens, tmp_path):
    rows = "".join(f"{i},{i * i % 7}\n" for i in range(20))
    (tmp_path / "t.csv").write_text(f"[red]x\x1b[2J,y\n{rows}")
    _, out, _ = linlens("check", tmp_path / "t.csv", "--target", "y")
    assert "[red]x" in out
    assert "\x1b" not in out
    _, _, error = linlens("check", tmp_path / "t.csv", "--target", "absent")
    assert "[red]x" in error
    assert "\x1b" not in error


@pytest.mark.parametrize(("encoding", "name"), [("ascii", "gr??e ??"), ("cp1252", "größe ??")])
def test_a_narrow_encoding_loses_letters_but_no_sign(
    linlens, tmp_path, monkeypatch, encoding, name
):
    rows = "".join(f"{i},{i % 2 - 3 * i}\n" for i in range(21))
    (tmp_path / "t.csv").write_text(f"größe 大小,y\n{rows}", encoding="utf-8")
    written = io.BytesIO()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream := io.TextIOWrapper(written, encoding))
        assert linlens("check", tmp_path / "t.csv", "--target", "y")[0] == 0
    stream.flush()
    assert re.search(rf"{re.escape(name)}[ |]+-3\.000", written.getvalue().decode(encoding))


def test_help_imports_nothing_heavy():
    script = "import sys, dashboard.cli; print(*sorted(sys.modules))"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"scipy.special", "pandas", "numba", "dash"} & set(loaded)


@pytest.mark.parametrize(
    ("name", "target"), [("airquality", "Ozone"), ("mroz", "lfp"), ("womenlf", "partic")]
)
def test_every_file_is_written_and_the_model_predicts(linlens, tmp_path, name, target):
    files = {
        "save": "m.json",
        "report": "r.html",
        "script": "s.py",
        "residual-table": "r.xlsx",
        "coefficient-table": "c.csv",
    }
    flags = [part for flag, file in files.items() for part in (f"--{flag}", tmp_path / file)]
    assert linlens("check", reference.path(name), "--target", target, *flags)[0] == 0
    assert {path.name for path in tmp_path.iterdir()} == set(files.values())
    status, out, summary = linlens("predict", tmp_path / "m.json", reference.path(name))
    given, predicted = pd.read_csv(reference.path(name)), pd.read_csv(io.StringIO(out))
    assert status == 0 and "in validation" in summary
    pd.testing.assert_frame_equal(predicted[given.columns], given)
    assert predicted.prediction.isna().equals(given.drop(columns=target).isna().any(axis=1))


@pytest.mark.parametrize("output", ["t.csv", "T.CSV", "another name for it"])
def test_an_output_never_replaces_the_input(linlens, tmp_path, output):
    (tmp_path / "t.csv").write_text("x,y\n1,2\n2,5\n3,5\n4,9\n")
    (tmp_path / "another name for it").hardlink_to(tmp_path / "t.csv")
    status, _, error = linlens(
        "check", tmp_path / "t.csv", "--target", "y", "--save", tmp_path / output
    )
    assert status == 2 and "overwrite" in error


def test_only_a_spec_may_replace_the_spec(linlens, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,2\n2,5\n3,5\n4,9\n")
    (spec := tmp_path / "spec.json").write_text('{"target": "y"}')
    status, _, error = linlens("check", tmp_path / "t.csv", "--spec", spec, "--save", spec)
    assert status == 2 and "overwrite" in error
    assert linlens("check", tmp_path / "t.csv", "--spec", spec, "--save-spec", spec)[0] == 0


@pytest.mark.parametrize("content", ["{", "[" * 100_000], ids=["cut short", "too deep"])
def test_a_damaged_spec_is_named(linlens, tmp_path, content):
    (tmp_path / "spec.json").write_text(content)
    status, _, error = linlens("check", tmp_path / "t.csv", "--spec", tmp_path / "spec.json")
    assert status == 2 and "not valid JSON" in error


@pytest.mark.parametrize(
    ("content", "filled"),
    [
        ('x\n1\n\n3\n""\n5\n\n', [True, False, True, False, True]),
        ("self,x\na,1\n,\n\nb,2\nTotal,3\nunknown,\n,\n", [True, False, True, True, False, False]),
        ("x\n7\n", [True]),
    ],
)
def test_predict_loses_no_row(linlens, tmp_path, content, filled):
    (tmp_path / "t.csv").write_text("x,y\n1,2\n2,5\n3,5\n4,9\n")
    (tmp_path / "new.csv").write_text(content)
    linlens("check", tmp_path / "t.csv", "--target", "y", "--save", tmp_path / "m.json")
    _, out, _ = linlens("predict", tmp_path / "m.json", tmp_path / "new.csv")
    assert pd.read_csv(io.StringIO(out)).prediction.notna().tolist() == filled


def test_new_dates_are_read_in_the_training_order(linlens, tmp_path):
    (tmp_path / "t.csv").write_text(
        "day,y\n" + "".join(f"03/{d:02}/2020,{d}\n" for d in range(1, 29))
    )
    (tmp_path / "new.csv").write_text("day\n03/10/2020\n")
    linlens(
        "check",
        tmp_path / "t.csv",
        "--target",
        "y",
        "--features",
        "day",
        "--save",
        tmp_path / "m.json",
    )
    _, out, _ = linlens("predict", tmp_path / "m.json", tmp_path / "new.csv")
    assert pd.read_csv(io.StringIO(out)).prediction[0] == pytest.approx(10)


def test_the_terminal_names_flags_and_the_rows_of_the_file(linlens, tmp_path):
    (tmp_path / "t.csv").write_text("x;y\n1,250;2\n2,500;3\n3,750;5\n")
    assert "decimal mark (--decimal)" in linlens("check", tmp_path / "t.csv", "--target", "y")[2]
    _, out, _ = linlens("check", reference.path("davis"), "--target", "weight")
    assert "Set row 13 aside (--set-aside 12)" in out and "row 12" not in out.lower()
