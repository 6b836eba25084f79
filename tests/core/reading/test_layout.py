import io

import openpyxl
import pytest

from core.errors import InputError

CLEAN = {"a": [1, 3, 5], "b": [2.5, 4.5, 7.5]}


def contents(table):
    return table.frame.to_dict("list")


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n1,2.5,\n3,4.5,\n5,7.5,\n",
        "a,b,\n1,2.5\n3,4.5\n5,7.5\n",
        "a,b\n1,2.5\n3,4.5,,\n  \n5,7.5\n,\n",
        "Report,2024\na,b\n1,2.5\n3,4.5\n5,7.5\n",
        "a,b\n1,2.5\n3,4.5\n5,7.5\nMean,4.83\nSD,2.52\n",
        "Title\na,b\n1,2.5\n3,4.5\n5,7.5\n",
        '"Two\nlines"\n\na,b\n1,2.5\n3,4.5\n5,7.5\n',
        "Author,Sales team\nRows,3\n\na,b\n1,2.5\n3,4.5\n5,7.5\n",
        "# made by a script, version 2, today\na,b\n1,2.5\n3,4.5\n5,7.5\n",
        "a,b\nm,kg\n1,2.5\n3,4.5\n5,7.5\n",
        "a,b\n1,2.5\n3,4.5\na,b\n5,7.5\n",
        "a,b\n1,2.5\n3,4.5\n5,7.5\nTotal,14.5\n",
        "a,b\n1,2.5\n3,4.5\n5,7.5\n\nSource: a survey\n",
        ",a,b\n0,1,2.5\n1,3,4.5\n2,5,7.5\n",
        ",Unnamed: 0,a,b\n0,7,1,2.5\n1,2,3,4.5\n2,9,5,7.5\n",
        '"a" "b"\n"1" 1 2.5\n"2" 3 4.5\n"3" 5 7.5\n',
        "  a     b\n  1   2.5\n  3   4.5\n  5   7.5\n",
        'a, b\n1, "2.5"\n3, "4.5"\n5, "7.5"\n',
        "| a | b |\n|---|---|\n| 1 | 2.5 |\n| 3 | 4.5 |\n| 5 | 7.5 |\n",
    ],
)
def test_the_table_is_found(read, content):
    assert contents(read(content)) == CLEAN


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1,2.5\n3,4.5\n", ["column_1", "column_2"], 2),
        ("5.1,3.5,setosa\n4.9,3,setosa\n", ["column_1", "column_2", "column_3"], 2),
        ("land,2019,2020\nx,1.5,2\ny,3,4\n", ["land", "2019", "2020"], 2),
        ("0,1,2\n0.5,1.5,2.5\n0.1,0.2,0.3\n", ["0", "1", "2"], 2),
        ("a,a,,a_2\n1,2,3,4\n", ["a", "a_3", "column_3", "a_2"], 1),
        (
            ",Men,,Women,\nid,n,age,n,age\n1,2,3,4,5\n",
            ["id", "Men n", "Men age", "Women n", "Women age"],
            1,
        ),
        ("town,size\nOslo,big\nBern,small\n", ["town", "size"], 2),
        ("x\n1,5\n2,25\n", ["x"], 2),
        ("town\nNew York\nOslo\n", ["town"], 2),
        (",y\n950,1\n120,2\n", ["column_1", "y"], 2),
        ("a,b,c,d,e\n1,,,,\n2,,,,5\n3,1,,,\n", list("abcde"), 3),
        ("a,b\nunknown,unknown\n1,2\n3,4\n5,6\n7,8\n", ["a", "b"], 5),
        ("size,w\nm,\ns,3\nl,4\nm,5\n", ["size", "w"], 4),
        ("name,a,b\nAnn,<5,ND\nBob,3,4\nCy,5,6\nDi,6,7\n", ["name", "a", "b"], 4),
        ("name,a,b\nAnn,1,2\nBob,3,4\nZed,,\n", ["name", "a", "b"], 3),
    ],
)
def test_names_and_rows(read, content, names, rows):
    frame = read(content).frame
    assert (list(frame), len(frame)) == (names, rows)


def test_the_header_row_can_be_set(read):
    assert contents(read("x,y\n7,8\n1,2\n", header_row=2)) == {"7": [1], "8": [2]}
    assert len(read("x,y\nu,v\n", header_row=0).frame) == 2
    with pytest.raises(InputError, match="`header_row`"):
        read("x,y\n1,2\n", header_row=9)


@pytest.mark.parametrize(
    ("content", "kept"),
    [
        ("k,x\na,10\nb,20\nTotal,30\n", [10, 20]),
        ("k,x\nTotal,60\na,10\nb,20\nc,30\n", [10, 20, 30]),
        ("k,x\na,10\nb,20\nSubtotal,30\nc,7\nd,18\nSubtotal,25\nTotal,55\n", [10, 20, 7, 18]),
        ("k,x,y\na,10,1\nb,20,2\nc,25,3\n,55,6\n", [10, 20, 25]),
        ("k,x\nShell,10\nBP,20\nTotal,17\n", [10, 20, 17]),
        ("k,x\na,10\nb,20\nc,30\n", [10, 20, 30]),
        ("x,y\n1,1\n2,2\n3,3\n6,6\n", [1, 2, 3, 6]),
        ("k,x\ngood,1\npoor,3\nfair,2\naverage,2\n", [1, 3, 2, 2]),
        ("k,x\nLee,1\nKim,2\nWu,1\nSum,4\nLi,2\nNg,1\n", [1, 2, 1, 4, 2, 1]),
    ],
)
def test_only_true_totals_are_left_out(read, content, kept):
    table = read(content)
    assert table.frame["x"].tolist() == kept
    left_out = content.count("\n") - 1 > len(kept)
    assert any("Left out the totals" in note for note in table.notes) == left_out


def test_a_short_row_keeps_its_place_and_is_named(read):
    table = read("a,b,c\n1,2.5,3.5\n4,5.5\n7,8.5,9.5\n")
    assert table.frame["b"].tolist() == [2.5, 5.5, 8.5]
    assert "too few cells in row 3" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3,4,5\n6,7\n", "Row 3 has 3 cells"),
        ("a,b\n1,2\n3,4\n5,6\n\nc,d\n5,6\n7,8\n", "second table starts in row 6"),
        ("a,b\n1,2,5\n3,4,5\n", "Row 2 has 3 cells"),
        ("a,b,c\n" + "1,2,3\n" * 500 + "1,2,3,4\n", "Row 502 has 4 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n4,z\n', "Line 3 opens a quote"),
    ],
)
def test_rows_are_never_shifted_or_swallowed(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_sheets(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["About this workbook"])
    for name, rows in {"Data": [[1.234, 1.5], ["2,5", 2]], "More": [[5, 6]]}.items():
        sheet = book.create_sheet(name)
        for row in [["a", "b"], *rows]:
            sheet.append(row)
    book.save(file)
    table = read(file.getvalue())
    assert (table.sheets, table.read_as.sheet) == (("Sheet", "Data", "More"), "Data")
    assert table.frame["a"].tolist() == [1.234, 2.5]
    assert contents(read(file.getvalue(), sheet="More")) == {"a": [5], "b": [6]}
    with pytest.raises(InputError, match=r"no sheet 'Other'.*`sheet`"):
        read(file.getvalue(), sheet="Other")
