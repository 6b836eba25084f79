"""Tiny files that expand to gigabytes."""

import gzip
import io
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from core.errors import InputError
from core.progress import silent
from core.reading.limits import Limits
from dashboard.confined_reading import read_confined
from dashboard.memory import MB, Memory

LIMITS, LONG = Memory(512 * MB).limits, "x" * 32_000
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")


def repeated_ods_row():
    pd.DataFrame({"a": [LONG], "b": [1]}).to_excel(old := io.BytesIO(), engine="odf", index=False)
    with zipfile.ZipFile(old) as source, zipfile.ZipFile(new := io.BytesIO(), "w") as packed:
        for name in source.namelist():
            head, tag, tail = source.read(name).rpartition(b"<table:table-row")
            repeat = b' table:number-rows-repeated="100000"' * bool(tag)
            packed.writestr(name, head + tag + repeat + tail)
    return new.getvalue()


def shared_strings():
    pd.DataFrame({"a": [LONG] * 10_000, "b": 1}).to_excel(file := io.BytesIO(), engine="xlsxwriter")
    return file.getvalue()


def dictionary():
    cells = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), [LONG])
    pq.write_table(pa.table({"a": cells}), file := io.BytesIO())
    return file.getvalue()


def many_cells():
    return gzip.compress(b"a,b,c,d\n" + b"1,x,3,4\n" * (LIMITS.cells // 4 + 1))


def read(content, folder, limits=LIMITS):
    (folder / "upload").write_bytes(content)
    return read_confined(folder / "upload", limits, silent)


@pytest.mark.parametrize("make", [repeated_ods_row, shared_strings, dictionary, many_cells])
def test_known_ways_to_expand_are_counted_within_the_cap(tmp_path, make):
    with pytest.raises(InputError, match="more than the limit"):
        read(make(), tmp_path)


def test_what_is_not_counted_ends_only_its_own_reading(tmp_path):
    uncounted = replace(Limits(unpacked_bytes=10**15), memory_bytes=LIMITS.memory_bytes)
    with pytest.raises(InputError, match="of memory"):
        read(repeated_ods_row(), tmp_path, uncounted)
    assert len(read(dictionary(), tmp_path, uncounted).frame) == 100_000  # it is never expanded


@pytest.mark.parametrize("write", ["to_csv", "to_parquet"])
def test_a_table_near_the_limits_is_read_within_the_cap(tmp_path, write):
    values = np.random.default_rng(0).normal(size=(LIMITS.cells // 30, 30)).round(4)
    getattr(pd.DataFrame(values).add_prefix("x"), write)(file := io.BytesIO(), index=False)
    assert np.array_equal(read(file.getvalue(), tmp_path).frame, values)
