"""Files as people really save them."""

import io
import pickle
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from pytest import approx

import core
from core.errors import InputError
from core.pipeline import run_spec
from tests import reference


def run_of(name, target):
    return run_spec(core.read_table(reference.case(name)), core.ModelSpec(target=target))


@pytest.mark.parametrize(
    ("name", "target", "rows", "term", "estimate"),
    [
        ("merged-cells.xlsx", "crop", 60, "rain", 0.214),
        ("case-merged.csv", "height", 90, "genotype=aa", -8.10),
        ("accounting-zero.csv", "sales", 120, "promo", 0.806),
        ("missing-word-as-class.csv", "passed", 116, "score", 1.023),
        ("durations.xlsx", "finish", 60, "km", 304.05),
        ("parquet-delta.parquet", "y", 50, "x", 1.1202),
        ("parquet-binary.parquet", "y", 40, "x", 2.1014),
        ("zero-padded.csv", "fare", 150, "minutes", 0.4906),
        ("footer-notes.csv", "grade", 30, "hours", 0.819),
        ("positive-class.csv", "approved", 150, "marker", 1.334),
        ("stata.dta", "y", 40, "x", 1.9962),
    ],
)
def test_known_results(name, target, rows, term, estimate):
    run = run_of(name, target)
    assert run.rows.used == rows
    assert {c.term: c.estimate for c in run.coefficients}[term] == approx(estimate, rel=2e-3)


@pytest.mark.parametrize(
    ("name", "target", "message"),
    [
        ("uncomputed-formulas.xlsx", "total", "no saved values"),
        ("mixed-units.csv", "time", "'ms', 's'"),
        ("aligned-text.txt", "price", "aligned in columns"),
    ],
)
def test_messages_name_the_cause(name, target, message):
    with pytest.raises(InputError, match=message):
        run_of(name, target)


def test_a_header_below_details_of_the_same_width():
    assert core.read_table(reference.case("header-with-blanks.csv")).frame.shape == (40, 3)


def test_a_detection_limit_is_not_taken_for_a_gap():
    found = run_of("bounds-as-missing.csv", "nitrate").finding("missing_data")
    assert "<2.5 is a limit" in found.headline and "biases the slopes" in found.meaning


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,200.50", "-", "$3.00"], [1200.5, 0, 3]),
        (["1,200.50", "-", "(3.00)"], [1200.5, 0, -3]),
        (["$1.50", "-", "$0.00"], [1.5, np.nan, 0]),
        (["1:02:03", "59:30", "26:00:00"], [3723, 3570, 93600]),
        ([*"12345" * 8, "refused", "refused"], [1, 2, 3, 4, 5] * 8 + [np.nan] * 2),
    ],
)
def test_numbers(column, cells, values):
    assert column(cells).frame.x.tolist() == approx(values, nan_ok=True)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["North"] * 30 + ["north", "South"], ["North", "South"]),
        (["Male", "male", "Male", "Female"] * 9, ["Female", "Male"]),
        (["Bb", "BB", "bb", "Cc"] * 9, ["BB", "Bb", "Cc", "bb"]),
        (["AaBb", "AABB", "aabb", "Cc"] * 9, ["AABB", "AaBb", "Cc", "aabb"]),
        (["red", "blue", "green"] * 9 + ["NA"], ["blue", "green", "red"]),
    ],
)
def test_labels(column, cells, levels):
    assert column(cells).frame.x.cat.categories.tolist() == levels


def test_levels_that_differ_by_case_are_predicted_apart(tmp_path):
    (tmp_path / "new.csv").write_text("genotype,water\nAA,1\nAa,1\naa,1\n")
    predicted = run_of("case-merged.csv", "height").predict(tmp_path / "new.csv").prediction
    assert (predicted - predicted[0]).tolist() == approx([0, -4.07, -8.10], abs=0.01)


@pytest.mark.parametrize("label", ["Year to date", "Σ", ""])
def test_a_last_row_that_adds_up_is_a_total(read, label):
    rows = "".join(f"m{k},{k + 3},{k * k}.5,{1 / (k + 1)}\n" for k in range(8))
    table = read(f"month,a,b,rate\n{rows}{label},52,144,0.3\n")
    assert len(table.frame) == 8 and "totals" in table.notes[0]


def test_aligned_cells_are_never_shifted(read):
    rows = "".join(f"{k}.5  {k}  {2 * k}\n" for k in range(20))
    with pytest.raises(InputError, match="row 22"):
        read(f"a    b  c\n{rows}3.5     7\n1.5  2  3\n")


def test_a_tidied_name_is_noted(read):
    assert "'net price'" in read("net\u00a0price ,b\n1,2\n3,4\n").notes[0]


def test_value_labels_and_declared_gaps(read, tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, 9, 1.0], "age": [30, 41, 97, -1.0]})
    labels = {"sex": {1: "m", 2: "M", 9: "refused"}, "age": {97: "97 or over"}}
    gaps = {"sex": [9], "age": [-1]}
    pyreadstat.write_sav(frame, tmp_path / "a", variable_value_labels=labels, missing_ranges=gaps)
    table = core.read_table(tmp_path / "a")
    assert table.frame.sex.cat.codes.tolist() == [1, 0, -1, 1]
    assert table.frame.age.tolist() == approx([30, 41, 97, np.nan], nan_ok=True)


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
def test_merged_cells_fill_their_rows(read, engine):
    frame = pd.DataFrame({"site": [*"AAABBB"], "plot": [*"xyzxyz"], "crop": [1.5, 4, 2, 8, 5, 7]})
    frame.set_index(["site", "plot"]).to_excel(file := io.BytesIO(), engine=engine)
    assert read(file.getvalue()).frame.site.tolist() == [*"AAABBB"]


def test_formulas_saved_with_zeros_are_named(read):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for place, row in enumerate([["a", "twice"], [1, "=2*A2"], [2, "=2*A3"]]):
            sheet.write_row(place, 0, row)
    assert "'twice' have no saved values" in read(file.getvalue()).notes[0]


def archive(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as packed:
        for name in names:
            packed.writestr(name, "a,b\n1,2\n")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (archive("word/document.xml"), "Word document"),
        (archive("a.csv", "b.csv"), "'a.csv', 'b.csv'"),
        (pickle.dumps([1]), "pickle"),
        (b"X\n\0\0\0\3\0\4", "R data"),
        (b"<stata_dta><header>", "Stata file is damaged"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_other_files_are_refused_by_name(read, content, name):
    with pytest.raises(InputError, match=name):
        read(content)


@pytest.mark.parametrize("scale", [1e-300, 1e-55, 1e55, 1e300])
@pytest.mark.parametrize("name", ["x", "y"])
def test_extreme_magnitudes_get_an_answer_or_a_message(scale, name):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=200), "z": rng.normal(size=200)})
    frame["y"] = frame.x + rng.normal(size=200)
    scaled = frame.assign(**{name: frame[name] * scale})
    if abs(np.log10(scale)) > 100:
        with pytest.raises(InputError, match=f"^{name} has values near"):
            core.diagnose(scaled, "y")
    else:
        assert core.diagnose(scaled, "y").verdict[:60] == core.diagnose(frame, "y").verdict[:60]
