"""Write a table in a random dialect and read it back."""

import bz2
import csv
import datetime
import gzip
import html
import io
import json
import lzma
import random
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import xlwt

from core.reading.table import read_table
from tests import reference

KINDS = {"price": "numeric", "count": "numeric", "town": "categorical", "day": "date"}
KINDS |= {"zip": "categorical", "share": "numeric"}
TOWNS = {
    "cp1252": ["Zürich", "Besançon", "São Paulo"],
    "cp1251": ["Москва", "Новосибирск", "Казань"],
    "gbk": ["北京市", "上海市", "广州市"],
    "cp932": ["東京都", "さいたま市", "つくば市"],
    "utf-8": ["Zürich", "北京", 'The "Loop", north; east'],
    "utf-8-sig": ["EU", "APAC", "NA"],
    "utf-16": ["Zürich", "北京", "上海"],
    "utf-16-le": ["Oslo", "Bern", "Rome"],
}


def random_table(rng, towns):
    count = rng.choice([5, 12, 60, 400])
    values = {
        "price": [round(rng.uniform(-3e3, 2e6), 2) for _ in range(count)],
        "count": [rng.randrange(1, 900) for _ in range(count)],
        "town": [towns[row % 3] for row in range(count)],
        "day": [datetime.datetime(2024, rng.randint(1, 12), 13 + row % 15) for row in range(count)],
        "zip": [["01234", "00501", "90210"][row % 3] for row in range(count)],
        "share": [rng.random() for _ in range(count)],
    }
    values["share"][rng.randrange(count)] = None
    names = list(values)
    rng.shuffle(names)
    return {name: values[name] for name in names}


def decorated(rng, header, rows, total):
    above = rng.choice(
        [[], [], [["Sales report"], []], [["Exported by", "ERP"], ["Rows", "12"], []], [[], []]]
    )
    if rng.random() < 0.3:
        rows = [*rows[:2], [], *rows[2:]]
    if rng.random() < 0.3:
        rows = [[{"price": "(EUR)", "count": "pcs"}.get(name, "") for name in header], *rows]
    if rng.random() < 0.3:
        rows = [*rows, [total.get(name, "") for name in header]]
    if rng.random() < 0.3:
        rows = [*rows, [], ["Source: our own figures"]]
    return [*above, header, *rows]


def assert_same(table, values):
    assert table.kinds == {name: KINDS[name] for name in values}
    for name, expected in values.items():
        found = [None if pd.isna(value) else value for value in table.frame[name]]
        assert found == expected, name


@pytest.mark.parametrize("seed", range(160))
def test_text_in_a_random_dialect(read, seed):
    rng = random.Random(seed)
    encoding, separator = rng.choice(list(TOWNS)), rng.choice(",;\t|")
    values = random_table(rng, TOWNS[encoding])
    marks = rng.choice([{}, str.maketrans(",.", ".,"), str.maketrans(",.", " ,")])
    money = rng.choice(["{:.2f}", "{:,.2f}", "${:,.2f}", "{:,.2f} EUR"])
    negative, gap = rng.choice(["-{}", "({})", "{}-"]), rng.choice(["", "NA", "#DIV/0!", "n/a"])
    date = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"])

    def price(value):
        text = money.format(abs(value)).translate(marks)
        return negative.format(text) if value < 0 else text

    spell = {
        "price": price,
        "share": lambda value: gap if value is None else repr(value).translate(marks),
        "day": lambda value: value.strftime(date),
    }
    cells = [[spell.get(name, str)(value) for value in values[name]] for name in values]
    total = {"town": "Total", "price": price(sum(values["price"])), "count": sum(values["count"])}
    rows = decorated(rng, list(values), [list(row) for row in zip(*cells, strict=True)], total)
    if padded := rng.choice([0, 0, 6, 7]):
        rows = [row + [""] * (padded - len(row)) for row in rows]
    text, end = io.StringIO(), rng.choice(["\n", "\r\n", "\r"])
    text.write(f"sep={separator}{end}" if rng.random() < 0.2 else "")
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting).writerows(rows)
    content = text.getvalue().encode(encoding)
    table = read(gzip.compress(content) if rng.random() < 0.2 else content)
    assert_same(table, values)
    assert table.read_as.separator == separator
    assert_same(read(content, **table.read_as.model_dump()), values)


def write_xlsx(rows, path):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def write_xls(rows, path):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    sheet = book.add_sheet("Sheet")
    for top, row in enumerate(rows):
        for left, value in enumerate(row):
            sheet.write(top, left, value, *[dated] * isinstance(value, datetime.datetime))
    book.save(path)


def write_ods(rows, path):
    rows = [row + [None] * (max(map(len, rows)) - len(row)) for row in rows]
    with path.open("wb") as file:
        pd.DataFrame(rows, dtype=object).to_excel(file, engine="odf", header=False, index=False)


def write_web_table(rows, path):
    def line(row):
        cells = ("" if cell is None else html.escape(str(cell)) for cell in row)
        return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"

    path.write_text(f"<html><body><table>{''.join(map(line, rows))}</table>", encoding="utf-8")


@pytest.mark.parametrize("write", [write_xlsx, write_xls, write_ods, write_web_table])
@pytest.mark.parametrize("seed", range(5))
def test_workbook_with_a_random_layout(tmp_path, write, seed):
    rng = random.Random(seed)
    values = random_table(rng, TOWNS["utf-8"])
    values["share"] = [share and round(share + 1, 3) for share in values["share"]]
    total = {"town": "Total", "price": sum(values["price"]), "count": sum(values["count"])}
    body = [list(row) for row in zip(*values.values(), strict=True)]
    margin = [None] * rng.choice([0, 1, 3])
    write([margin + row for row in decorated(rng, list(values), body, total)], tmp_path / "upload")
    assert_same(read_table(tmp_path / "upload"), values)


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/table", content)
        archive.writestr("__MACOSX/._table", b"x")
    return file.getvalue()


def write_arrow_stream(frame, path):
    table = pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)


WRITERS = {
    "parquet": lambda frame, path: frame.to_parquet(path),
    "delta": lambda frame, path: frame.to_parquet(
        path, use_dictionary=False, column_encoding={"town": "DELTA_BYTE_ARRAY"}
    ),
    "feather": lambda frame, path: frame.to_feather(path),
    "arrow stream": write_arrow_stream,
    "json lines": lambda frame, path: path.write_text(
        "\n".join(
            json.dumps({k: v for k, v in row.items() if not pd.isna(v)}, default=str)
            for row in frame.to_dict("records")
        )
    ),
    "stata": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "spss": pyreadstat.write_sav,
    "sas": pyreadstat.write_xport,
    "csv": lambda frame, path: frame.to_csv(path, index=False),
}


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize("seed", range(5))
def test_each_format_plain_or_compressed(read, tmp_path, format, seed):
    values = random_table(random.Random(seed), TOWNS["utf-8"])
    WRITERS[format](pd.DataFrame(values), tmp_path / "written")
    pack = [bytes, gzip.compress, bz2.compress, lzma.compress, zipped][seed]
    assert_same(read(pack((tmp_path / "written").read_bytes())), values)


def test_a_saved_index_is_left_out(read):
    frame = pd.DataFrame({"x": [1.5, 2, 3]}, index=[7, 2, 5])
    table = read(frame.to_parquet())
    assert list(table.frame) == ["x"] and "index" in table.notes[0]


@pytest.mark.parametrize("mark", ".,")
def test_floats_are_correctly_rounded(read, mark):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2000, 2)) * 10.0 ** rng.integers(-300, 300, size=(2000, 2))
    texts = [[f"{a:.17e}", f"{b:.25e}"] for a, b in values]
    table = read("a;b\n" + "\n".join(map(";".join, texts)).replace(".", mark))
    assert table.frame.to_numpy().tolist() == [list(map(float, row)) for row in texts]


@pytest.mark.parametrize("name", [*reference.REGRESSION, *reference.BINARY, "hmda", "nist/Filip"])
def test_reference_tables_are_read_whole(name):
    table = read_table(reference.path(name))
    with reference.path(name).open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert list(table.frame) == header
    assert table.notes == ()
    for column, cells in zip(header, zip(*rows, strict=True), strict=True):
        if cells[0][-1].isdigit():
            expected = [np.nan if cell in ("", "NA") else float(cell) for cell in cells]
            np.testing.assert_array_equal(table.frame[column], expected)
        else:
            assert table.frame[column].tolist() == list(cells)
