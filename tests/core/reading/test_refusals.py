import gzip
import io
import random
import zipfile

import openpyxl
import pandas as pd
import pytest

from core.errors import InputError
from core.reading.limits import Limits
from core.reading.table import read_table

TABLE = "a,b,c\n" + "1,2.5,x\n" * 1000
FRAME = pd.read_csv(io.StringIO(TABLE))


def workbook(engine):
    file = io.BytesIO()
    FRAME.head(20).to_excel(file, engine=engine, index=False)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        ("\ufeff \n\n", "empty"),
        (",,\n,,\n", "empty"),
        ("a,b", "no data rows"),
        ("a,b\n\n,\n", "no data rows"),
        (b"\x89PNG\r\n\x1a\n", "an image"),
        (b"%PDF-1.7\n", "a PDF"),
        ('[{"a": 1, "b": 2},\n{"a": 3, "b": 4}]', "JSON"),
        ("<!DOCTYPE html>\n<p>a,b</p>", "HTML"),
        (
            "Dear all,\nThe figures are late, as you know.\nWe will send them next week.\n",
            "running text",
        ),
        (random.Random(0).randbytes(5000), "not hold a table"),
        (gzip.compress(TABLE.encode(), mtime=0)[:-20], "damaged"),
        (FRAME.to_parquet()[:-20], "damaged"),
        (workbook("openpyxl")[:-200], "damaged"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_what_is_not_a_table(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"Cannot open 'absent\.csv'"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "zip"}, "`encoding`"),
        ({"encoding": "utf-8"}, "not valid utf-8.*`encoding`"),
        ({"separator": ";;"}, "`separator`"),
        ({"decimal": "x"}, "`decimal`"),
        ({"header_row": -1}, "`header_row`"),
        ({"kinds": {"a": "float"}}, "`kinds`"),
        ({"delimiter": ","}, "no reading option 'delimiter'"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises(InputError, match=message):
        read("a,b\n1,Köln\n".encode("cp1252"), **options)


@pytest.mark.parametrize("content", [TABLE, FRAME.to_parquet(), workbook("openpyxl")], ids=type)
@pytest.mark.parametrize("limit", [{"file_bytes": 99}, {"rows": 19}, {"columns": 2}, {"cells": 59}])
def test_limits(read, content, limit):
    with pytest.raises(InputError, match="limit of"):
        read(content, limits=Limits(**limit))


def test_a_table_at_the_limits_is_read(read):
    assert read(TABLE, limits=Limits(rows=1000, columns=3, cells=3000)).frame.shape == (1000, 3)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(TABLE.encode(), mtime=0),
        workbook("openpyxl"),
        FRAME.assign(c="x" * 50).to_parquet(),
    ],
    ids=["gzip", "xlsx", "parquet"],
)
def test_unpacked_size(read, content):
    with pytest.raises(InputError, match="unpacks to more than the limit of 5 kB"):
        read(content, limits=Limits(unpacked_bytes=5000))


@pytest.mark.parametrize("cell", ["XFD1048576", "Z1000000"])
def test_one_far_away_cell(read, cell):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active[cell] = 1
    book.save(file)
    with pytest.raises(InputError, match="far from the table"):
        read(file.getvalue())


def test_a_repeated_ods_row(read):
    file, tag = io.BytesIO(), b"<table:table-row"
    with zipfile.ZipFile(io.BytesIO(workbook("odf"))) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            repeated = tag + b' table:number-rows-repeated="40000000"'
            new.writestr(name, old.read(name).replace(tag, repeated, 1))
    with pytest.raises(InputError, match="far from the table"):
        read(file.getvalue())


def test_progress_rises_and_can_cancel(read):
    shares = []
    read(TABLE, progress=lambda share, step: shares.append(share))
    assert shares == sorted(shares)
    assert shares[-1] == 1

    def cancel(share, step):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        read(TABLE, progress=cancel)


@pytest.mark.parametrize("seed", range(150))
def test_mangled_text_is_read_or_refused(read, seed):
    rng = random.Random(seed)
    pieces = [
        *',,,;\t\n\n\n\r" ',
        "1",
        "2.5",
        "1,5",
        "a",
        "Total",
        "NA",
        "é",
        "1/2/2024",
        "²",
        "\0",
    ]
    try:
        table = read("".join(rng.choices(pieces, k=rng.choice([3, 10, 60]))))
    except InputError as error:
        assert str(error).endswith(".")
    else:
        assert list(table.frame) == list(table.kinds)
        assert not table.frame.empty
