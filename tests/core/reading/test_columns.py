import numpy as np
import pandas as pd
import pytest

from core.errors import InputError

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0,125", "2,750"], [0.125, 2.75]),
        (["1.234,5", "2.750"], [1234.5, 2750]),
        (["1,234.5", "2,750"], [1234.5, 2750]),
        (["1,23,456.5", "1'234.5", "1\u202f234.5"], [123456.5, 1234.5, 1234.5]),
        (["$5", "-$6", "($7.50)", "$-8", "9"], [5, -6, -7.5, -8, 9]),
        (["7.3%", "0", "100 %"], [0.073, 0, 1]),
        (["−1.5", "2.5-", "１２"], [-1.5, -2.5, 12]),
        (["5 kg", "6kg", "7"], [5, 6, 7]),
        (["inf", "-Infinity", "1.234e3"], [np.inf, -np.inf, 1234]),
        (["1", "NA", "None", "#VALUE!", "-", "?", " 2 "], [1, NAN, NAN, NAN, NAN, NAN, 2]),
        (["1.5", "2,5"], [1.5, 2.5]),
    ],
)
def test_numbers(column, cells, expected):
    np.testing.assert_array_equal(column(cells).frame["x"], expected)


@pytest.mark.parametrize(("cell", "point", "comma"), [("1,250", 1250, 1.25), ("1.250", 1.25, 1250)])
def test_an_ambiguous_mark_is_asked_for(column, cell, point, comma):
    with pytest.raises(InputError, match=rf"'{cell}' in row 2 .*`decimal`"):
        column([cell, "7"])
    assert column([cell, "7"], decimal=".").frame["x"][0] == point
    assert column([cell, "7"], decimal=",").frame["x"][0] == comma


def test_another_column_settles_the_mark(read):
    assert read("a;b\n2,750;0,5\n1,125;1,5").frame["a"].tolist() == [2.75, 1.125]
    assert read("a;b\n2.750;0,5\n1.125;1,5").frame["a"].tolist() == [2750, 1125]


def test_thousands_in_a_comma_file_are_reported(column):
    table = column(["1,250", "7"], separator=",")
    assert table.frame["x"].tolist() == [1250, 7]
    assert "`decimal`" in table.notes[0]


def test_a_mark_that_does_not_fit_is_refused(column):
    with pytest.raises(InputError, match="do not fit a decimal comma"):
        column(["1.5", "2.5"], decimal=",")


def test_a_stray_word_far_down_is_named_with_its_row(read):
    lines = [f"{row},{row}.5" for row in range(500)]
    lines[450] = "450,pending"
    table = read("a,b\n" + "\n".join(lines))
    assert table.frame["b"].isna().tolist() == [row == 450 for row in range(500)]
    assert "'pending' in row 452" in table.notes[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1", "2", "3+"] * 5,
        ["01", "02", "10"],
        ["5 kg", "6 lb"] * 3,
        ["NA", "None", "EU"],
        ["1st", "2nd"],
        ["1.2.10", "1.3.11"],
        ["0x1A", "0x1B"],
        ["1234567890123456789012", "1234567890123456789013"],
        ["10"] * 400 + ["007"],
    ],
)
def test_labels_stay_as_written(column, cells):
    table = column(cells)
    assert table.kinds["x"] == "categorical"
    assert table.frame["x"].tolist() == cells


def test_case_and_padding_are_merged_and_reported(column):
    table = column(["Male", "male ", "Male", "Female", "", "#N/A"])
    assert table.frame["x"].cat.categories.tolist() == ["Female", "Male"]
    assert table.frame["x"].cat.codes.tolist() == [1, 1, 1, 0, -1, -1]
    assert "merged into 'Male'" in table.notes[0]


def test_mostly_distinct_values_are_text(column):
    table = column([f"C-{row}" for row in range(40)])
    assert (table.kinds["x"], table.frame["x"].dtype) == ("text", "str")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024/1/31", "2024-01-31"),
        ("2024年1月31日", "2024-01-31"),
        ("01.02.2024", "2024-02-01"),
        ("31-Jan-24", "2024-01-31"),
        ("1/31/2024 12:05 AM", "2024-01-31 00:05"),
        ("2024-01-31T10:00:00.5+02:00", "2024-01-31 08:00:00.5"),
    ],
)
def test_dates(column, cell, expected):
    assert column([cell, cell]).frame["x"][0] == pd.Timestamp(expected)


def test_an_ambiguous_date_order_keeps_text(column):
    cells = ["01/02/2024", "03/04/2024"]
    table = column(cells)
    assert (table.kinds["x"], table.frame["x"].tolist()) == ("text", cells)
    assert "`date_order`" in table.notes[0]
    assert column(cells, date_order="mdy").frame["x"][0] == pd.Timestamp("2024-01-02")


def test_day_numbers_become_dates_on_request(read):
    content = "date,y\n45322,1\n45323,2"
    assert "`kinds` date=date" in read(content).notes[0]
    assert read(content, kinds={"date": "date"}).frame["date"][0] == pd.Timestamp("2024-01-31")


def test_overrides_apply_to_the_text_as_written(column):
    labels = column(["01", "1.0", "1", "2.50", "NA"], kinds={"x": "categorical"}).frame["x"]
    assert labels.cat.categories.tolist() == ["01", "1", "2.50"]
    assert column(["01", "02"], kinds={"x": "numeric"}).frame["x"].tolist() == [1, 2]
    with pytest.raises(InputError, match="holds no numbers"):
        column(["a", "b"], kinds={"x": "numeric"})


def test_a_kind_for_an_absent_column(column):
    with pytest.raises(InputError, match="'z', but the table has no such column"):
        column(["1"], kinds={"z": "text"})
    assert column(["1"], kinds={"z": "text"}, ignore_unknown_kinds=True).read_as.kinds == {}
