"""A Dataset as parts of a blob: a JSON description, then Parquet files of whole columns.

Parquet sees only positional names and category codes. Names, labels and dtypes are in the
description, which keeps what Parquet would change: unused labels, and the unit of a date.
A table in format 1 has no record of its rows' numbers, so it counts data rows, as its runs do.
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from core.arrays import Ints
from core.data.dataset import Dataset
from core.data.samples import SAMPLES
from core.read_options import ReadOptions

PART_CELLS = 1_000_000  # bounds the extra memory of saving or loading to 8 MB, or one column


def encode(dataset: Dataset) -> Iterator[bytes]:
    frame = dataset.frame
    description = {
        "name": dataset.name,
        "kinds": dataset.kinds,
        "options": dataset.options.model_dump(exclude_unset=True),
        "read_as": dataset.read_as.model_dump(exclude_unset=True),
        "sheets": dataset.sheets,
        "notes": dataset.notes,
        "units": dataset.units,
        "bounds": dataset.bounds,
        "orders": dataset.orders,
        "guessed_decimal": dataset.guessed_decimal,
        "truth": dataset.truth,
        "built_in": dataset.built_in,
        **(
            {"row_spans": _spans(dataset.row_labels.to_numpy(np.int64))}
            if dataset.row_labels.dtype.kind == "i"
            else {"row_names": dataset.labels_of(np.arange(1, len(frame) + 1))}
        ),
        "columns": list(frame.columns),
        "dtypes": [_describe(dtype) for dtype in frame.dtypes],
    }
    yield json.dumps(description).encode()
    width = max(1, PART_CELLS // max(1, len(frame)))
    for start in range(0, frame.shape[1], width):
        columns = {
            str(position): pa.array(column.cat.codes if column.dtype == "category" else column)
            for position, (_, column) in enumerate(frame.iloc[:, start : start + width].items())
        }
        sink = pa.BufferOutputStream()
        pq.write_table(pa.table(columns), sink, use_dictionary=False, write_statistics=False)
        yield sink.getvalue().to_pybytes()


def decode(parts: Iterator[bytes]) -> Dataset:
    description = json.loads(next(parts))
    stored = (
        column
        for part in parts
        for _, column in pq.ParquetFile(pa.BufferReader(part)).read().to_pandas().items()
    )
    columns = zip(description["columns"], description["dtypes"], stored, strict=True)
    frame = pd.DataFrame(
        {name: _restore(column, dtype) for name, dtype, column in columns}, copy=False
    )
    return Dataset(
        name=description["name"],
        frame=frame,
        kinds=description["kinds"],
        row_labels=pd.Index(description["row_names"])
        if "row_names" in description
        else _row_labels(description.get("row_spans", [[1, len(frame)]])),
        options=ReadOptions(**description["options"]),
        read_as=ReadOptions(**description["read_as"]),
        sheets=tuple(description["sheets"]),
        notes=tuple(description["notes"]),
        units=description.get("units", {}),
        bounds=description.get("bounds", {}),
        orders={name: tuple(own) for name, own in description.get("orders", {}).items()},
        guessed_decimal=description.get("guessed_decimal", False),
        truth=description["truth"],
        built_in=description.get("built_in", _sample_credited(description["notes"])),
    )


def _spans(numbers: Ints) -> list[list[int]]:
    """Row numbers as unbroken spans: [first, how many]."""
    starts = np.flatnonzero(np.diff(numbers, prepend=numbers[:1]) != 1)
    spans: list[list[int]] = np.column_stack(
        [numbers[starts], np.diff(starts, append=len(numbers))]
    ).tolist()
    return spans


def _row_labels(spans: list[list[int]]) -> "pd.Index[int]":
    firsts, sizes = np.array(spans, dtype=np.int64).reshape(-1, 2).T
    skipped = firsts - (np.cumsum(sizes) - sizes)
    numbers: Ints = np.arange(sizes.sum()) + np.repeat(skipped, sizes)
    return pd.Index(numbers)


def _sample_credited(notes: list[str]) -> str | None:
    """In format 1, only its credit marks a table as a sample."""
    return next((name for name, sample in SAMPLES.items() if sample.note in notes[:1]), None)


def _describe(dtype: object) -> Any:
    if isinstance(dtype, pd.CategoricalDtype):
        return {"labels": dtype.categories.tolist(), "ordered": dtype.ordered}
    return str(dtype)


def _restore(column: "pd.Series[Any]", dtype: Any) -> Any:
    if isinstance(dtype, dict):
        labels = pd.Index(dtype["labels"], dtype="str")
        return pd.Categorical.from_codes(column, labels, ordered=dtype["ordered"])
    return column if column.dtype == dtype else column.astype(dtype)
