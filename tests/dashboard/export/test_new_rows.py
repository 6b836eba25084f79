"""New rows get the same predictions on every route."""

import io
import runpy
import sys

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook
from pytest import approx

import core
from core.progress import silent
from dashboard.export.script import script_text
from dashboard.jobs.tasks import TASKS
from dashboard.store import Store
from tests import reference
from tests.dashboard.store.support import database_url

X = np.linspace(1_000, 9_000, 60)
Y = 2 * X + np.random.default_rng(0).normal(0, 1, 60)


def lines(header, row):
    return "\n".join([header, *(row(x, y) for x, y in zip(X, Y, strict=True))]) + "\n"


def european(value):
    return f"{value:,.1f}".translate(str.maketrans(",.", ".,"))


def run_script(text, arguments, folder, monkeypatch):
    """With the standard output of Windows."""
    (folder / "script.py").write_text(text, encoding="utf-8")
    output = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n", write_through=True)
    with monkeypatch.context() as patch:
        patch.setattr("os.linesep", "\r\n")
        patch.setattr(sys, "stdout", output)
        patch.setattr(sys, "argv", ["script.py", *map(str, arguments)])
        runpy.run_path(str(folder / "script.py"), run_name="__main__")
    written = output.buffer.getvalue()
    assert b"\r\r" not in written
    return pd.read_csv(io.BytesIO(written), skip_blank_lines=False)


@pytest.fixture
def every_route(linlens, tmp_path, monkeypatch):
    def predictions(training, new, target="y", reading=None, **options):
        workspace = Store(database_url(tmp_path)).workspace("mine")

        def do(kind, **arguments):
            return TASKS[kind](workspace, arguments, silent)

        def read(path, **more):
            upload = workspace.save_upload(path.name, path.open("rb"), path.stat().st_size)
            return do("read", upload=upload, **more)["table"]

        def on_the_page(table):
            export = do("export", run=run_id, table=table, name="predictions.csv")["export"]
            return pd.read_csv(io.BytesIO(b"".join(workspace.export_pieces(export))))

        run_id = do(
            "fit", table=read(training, options=reading or {}), spec={"target": target, **options}
        )["run"]
        run = workspace.run(run_id)
        run.save(tmp_path / "model.json")
        found = [
            run.predict(new),
            pd.read_csv(io.StringIO(linlens("predict", tmp_path / "model.json", new)[1])),
            on_the_page(read(new, run=run_id)),
            on_the_page(read(new, options=reading or {})),
            run_script(script_text(run), [training, new], tmp_path, monkeypatch),
        ]
        for other in found[1:]:
            assert other.prediction.tolist() == approx(found[0].prediction.tolist(), nan_ok=True)
        return found[0]

    return predictions


def test_day_first_dates(every_route):
    files = reference.case("day-first.csv"), reference.case("day-first-new.csv")
    found = every_route(*files, "sales", features=["day", "ads", "region"])
    assert found.prediction.tolist() == approx([509.2, 512.8, 508.9, 511.2, 519.7], abs=0.05)


@pytest.mark.parametrize(
    ("training", "new", "expected"),
    [
        (lines("x;y", lambda x, y: f"{european(x)};{european(y)}"), "x\tid\n1.200\ta\n", [2400]),
        (lines("x;y", lambda x, y: f"{european(x)};{european(y)}"), "x\n1.200\n", [2400]),
        (lines("x,y", "{},{}".format), 'x,id\n"9,166",a\n,\n3000,c\n', [18332, np.nan, 6000]),
        (lines('"the\nx  here",y', "{},{}".format), '"the\nx  here",id\n2000,a\n', [4000]),
        (lines("x,y", "{} kg,{}".format), "x,id\n1100 lb,a\n2000 kg,b\n", [np.nan, 4000]),
        (lines("x,y", "{} kg,{}".format), "x,id\n1100 lb,a\n2000 lb,b\n", [np.nan, np.nan]),
    ],
    ids=[
        "decimal comma",
        "one column",
        "thousands and an empty row",
        "untidy name",
        "units",
        "other unit",
    ],
)
def test_cells_mean_what_they_did_in_training(every_route, tmp_path, training, new, expected):
    (tmp_path / "training.csv").write_text(training)
    (tmp_path / "new.csv").write_text(new)
    found = every_route(tmp_path / "training.csv", tmp_path / "new.csv")
    assert found.prediction.tolist() == approx(expected, abs=2, nan_ok=True)
    assert ("another unit than kg" in found.note[0]) == ("lb" in new)


@pytest.mark.parametrize(
    "options", [{}, {"missing": "impute"}, {"held_level": ["x"], "splines": {"x": 4}}]
)
def test_a_workbook_with_a_zero_under_a_log(every_route, tmp_path, options):
    (tmp_path / "training.csv").write_text(lines("x,y", "{},{}".format))
    pd.DataFrame({"x": [0, 2_000, None], "id": 1}).to_excel(tmp_path / "new.xlsx", index=False)
    files = tmp_path / "training.csv", tmp_path / "new.xlsx"
    assert "x has no log" in every_route(*files, transforms={"x": "log"}, **options).note[0]


def test_text_in_a_dataframe_is_read_as_the_training_file_was(tmp_path):
    (tmp_path / "t.csv").write_text(lines("x  cm;y", lambda x, y: f"{european(x)};{european(y)}"))
    run = core.diagnose(core.read_table(tmp_path / "t.csv"), "y")
    assert run.predict(pd.DataFrame({"x  cm": ["1.200"]})).prediction[0] == approx(2400, abs=2)
    (tmp_path / "new.csv").write_text("x  cm,id\n1.200,a\n")
    with pytest.raises(core.InputError, match="guess at its decimal mark"):
        run.predict(core.read_table(tmp_path / "new.csv"))


def test_dates_in_the_other_order_are_refused_where_that_matters():
    table = core.read_table(reference.case("day-first.csv"))
    run = core.diagnose(table, "sales", features=["day"])
    with pytest.raises(core.InputError, match="have the month first"):
        run.predict(pd.DataFrame({"day": ["12/25/2023", "01/02/2024"]}))
    found = run.predict(pd.DataFrame({"day": ["12/25/2023", "2023-12-25"]})).prediction
    assert found[0] == found[1]


def test_a_column_is_noted_as_soon_as_it_is_held_level():
    run = core.diagnose(pd.DataFrame({"x": X, "y": Y}), "y", held_level=["x"])
    found = run.predict(pd.DataFrame({"x": [10_900, 11_100, 20_000]}))
    assert found.prediction[0] < found.prediction[1] == found.prediction[2]
    assert ["held level" in note for note in found.note] == [False, True, True]


def test_columns_are_passed_through_as_written(linlens, tmp_path):
    core.diagnose(pd.DataFrame({"x": X, "y": Y}), "y").save(model := tmp_path / "model.json")
    written = [
        ["x", "phone", "version", "id", "change", "code", "day", "count"],
        ["1000.50", "+15551234567", "1.10", "9007199254740993", "-1e5", "NA", "1/2/24", "3"],
        ["2000", "+15551234568", "1.25", "", "-2.5%", "north ", "13/2/24", "4"],
    ]
    (tmp_path / "new.csv").write_text("".join(",".join(row) + "\n" for row in written))
    out = linlens("predict", model, tmp_path / "new.csv")[1]
    assert [line.split(",")[:8] for line in out.splitlines()] == written
    linlens("predict", model, tmp_path / "new.csv", "--output", tmp_path / "out.xlsx")
    _, first, _ = load_workbook(tmp_path / "out.xlsx").active.values
    assert list(first[:8]) == [*written[1][:7], 3]


def test_long_whole_numbers_in_parquet_keep_their_digits(linlens, tmp_path):
    core.diagnose(pd.DataFrame({"x": X, "y": Y}), "y").save(model := tmp_path / "model.json")
    ids = pd.array([9007199254740993, None], dtype="Int64")
    pd.DataFrame({"id": ids, "x": 2_000}).to_parquet(tmp_path / "new.parquet")
    assert "\n9007199254740993," in linlens("predict", model, tmp_path / "new.parquet")[1]


@pytest.mark.parametrize(
    ("source", "target", "options"),
    [
        ("engel", "foodexp", {}),
        ("wine", "cultivar", {"model": "lda"}),
        ({"rows": 200, "class_share": 0.3}, "y", {}),
    ],
)
def test_the_script_of_a_built_in_table_needs_no_file(
    source, target, options, tmp_path, monkeypatch
):
    run = core.diagnose(core.read_built_in(source), target, **options)
    theirs = run_script(script_text(run), [], tmp_path, monkeypatch)
    theirs = theirs.select_dtypes(float).drop(columns="note", errors="ignore")
    assert len(theirs.columns)
    assert theirs.to_numpy() == approx(
        run.predict(run.dataset)[theirs.columns].to_numpy(), abs=1e-5
    )


def test_the_script_prints_any_label(tmp_path, monkeypatch):
    sizes = np.where(Y + 3_000 * np.sin(X) > 9_000, "大", "小")
    pd.DataFrame({"x": X, "y": sizes}).to_csv(tmp_path / "t.csv", index=False)
    run = core.diagnose(core.read_table(tmp_path / "t.csv"), "y")
    theirs = run_script(script_text(run), [tmp_path / "t.csv"], tmp_path, monkeypatch)
    assert theirs.prediction.tolist() == run.predict(run.dataset).prediction.tolist()


def test_another_separator_puts_the_decimal_mark_in_doubt(tmp_path):
    (tmp_path / "a.csv").write_text(lines("x;y", lambda x, y: f"{european(x)};{european(y)}"))
    (tmp_path / "b.csv").write_text("x,id\n1.125,a\n")
    with pytest.raises(core.InputError, match=r"could be 1\.125 or 1125"):
        core.diagnose(core.read_table(tmp_path / "a.csv"), "y").predict(tmp_path / "b.csv")


def test_the_training_files_code_page_and_sheet_apply(every_route, tmp_path):
    frame = pd.DataFrame({"city": ["Iğdır", "Muş", "Van"] * 20, "y": [1, 5, 9] * 20})
    frame["y"] += np.arange(60) % 2 / 100
    text, book = tmp_path / "cities.csv", tmp_path / "cities.xlsx"
    frame.to_csv(text, index=False, encoding="cp1254")
    with pd.ExcelWriter(book) as writer:
        frame.head(5).to_excel(writer, sheet_name="2022", index=False)
        frame.to_excel(writer, sheet_name="2023", index=False)
    for file, reading in ((text, {"encoding": "cp1254"}), (book, {"sheet": "2023"})):
        found = every_route(file, file, reading=reading)
        assert found.prediction.tolist() == approx(frame.y.tolist(), abs=0.02)


def test_a_dropped_file_is_listed_without_its_totals(tmp_path):
    workspace = Store(database_url(tmp_path)).workspace("mine")
    rows = [(f"shop {x}", x, 2 * x + x % 3) for x in range(30)]
    rows.append(("Total", *(sum(row[j] for row in rows) for j in (1, 2))))
    content = pd.DataFrame(rows, columns=["name", "x", "y"]).to_csv(index=False).encode()

    def read(**more):
        upload = workspace.save_upload("shops.csv", io.BytesIO(content), len(content))
        return TASKS["read"](workspace, {"upload": upload, **more}, silent)["table"]

    run = TASKS["fit"](workspace, {"table": read(), "spec": {"target": "y"}}, silent)["run"]
    assert len(workspace.table(read(run=run)).frame) == 30
