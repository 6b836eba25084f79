"""Formats whose columns have types: Parquet, Arrow, JSON Lines, Stata, SPSS and SAS."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from core.errors import InputError
from core.reading.limits import Limits
from core.reading.text import TextFile
from core.reading.wording import listed, quoted

STATISTICAL = {"dta": "Stata", "sav": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}
STATA_PERIODS = {"%tm": 1, "%tq": 3, "%th": 6}  # in months
BATCH_ROWS = 8_192
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def read_columnar(path: Path, format: str, limits: Limits, notes: list[str]) -> pd.DataFrame:
    from pyarrow import feather  # like parquet, it loads large libraries that text never needs

    try:
        if format == "parquet":
            return _frame(_parquet_batches(path, limits, notes), limits)
        with pa.memory_map(str(path)) as file:
            stream = file.read(1) == b"\xff"
        table = pa.ipc.open_stream(path).read_all() if stream else feather.read_table(path)
        return _frame(table.select(_usable(table.schema, notes)).to_batches(BATCH_ROWS), limits)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        name = format.capitalize()
        raise InputError(f"The {name} file is damaged or incomplete. Save it again.") from error


def _usable(schema: Any, notes: list[str]) -> list[int]:
    """The places of the columns whose cells are single values."""
    kept, others = [], []
    for place, field in enumerate(schema):
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        kind = getattr(kind, "storage_type", kind)
        if _UNNAMED_INDEX.fullmatch(field.name):
            notes.append("Left out the index that was saved with the table.")
        elif pa.types.is_nested(kind):
            others.append(quoted(field.name))
        else:
            kept.append(place)
    if others:
        notes.append(f"Left out {listed(others)}, whose cells are lists or records.")
    return kept


def _parquet_batches(path: Path, limits: Limits, notes: list[str]) -> Iterable[Any]:
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(path)
    schema = metadata.schema.to_arrow_schema()
    names = [schema.names[place] for place in _usable(schema, notes)]
    limits.check_shape(metadata.num_rows, len(names))
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    limits.check_unpacked(sum(chunk.total_uncompressed_size for chunk in chunks))
    # One long label on every row is small until its dictionary is undone, so it is counted first.
    texts = {c.path_in_schema for c in chunks if c.physical_type == "BYTE_ARRAY"}
    texts -= {c.path_in_schema for c in chunks if any("DELTA" in code for code in c.encodings)}
    coded = [
        name for name in names if name in texts and not pa.types.is_decimal(schema.field(name).type)
    ]
    with pq.ParquetFile(path, read_dictionary=coded) as file:
        size = 0
        for batch in file.iter_batches(BATCH_ROWS, columns=names):
            limits.check_unpacked(size := size + _unpacked_size(batch))
            yield batch.cast(pa.schema(map(schema.field, names))) if coded else batch


def _unpacked_size(batch: Any) -> int:
    def size(cells: Any) -> int:
        if not pa.types.is_dictionary(cells.type) or pa.types.is_primitive(cells.type.value_type):
            return int(cells.nbytes)
        return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)

    return sum(map(size, batch.columns))


def _frame(batches: Iterable[Any], limits: Limits) -> pd.DataFrame:
    kept, size, rows = [], 0, 0
    for batch in batches:
        limits.check_unpacked(size := size + _unpacked_size(batch))
        limits.check_shape(rows := rows + len(batch), batch.num_columns)
        kept.append(batch)
    if not kept:
        return pd.DataFrame()
    # Whole numbers with gaps would otherwise become floats, and lose their last digits.
    whole = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    frame: pd.DataFrame = pa.Table.from_batches(kept).to_pandas(
        ignore_metadata=True, date_as_object=False, types_mapper=whole.get
    )
    return frame


def read_json_lines(text: TextFile, limits: Limits) -> pd.DataFrame:
    parts, names, rows = [], set[str](), 0
    try:
        with text.lines() as stream:
            for part in pd.read_json(  # type: ignore[call-overload]
                stream, lines=True, chunksize=BATCH_ROWS // 8, precise_float=True, dtype=False
            ):
                names.update(part.columns)
                limits.check_shape(rows := rows + len(part), len(names))
                parts.append(part)
    except InputError:
        raise
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"A line after row {rows:,} is not one JSON object. Correct it."
        ) from error
    return pd.DataFrame(pd.concat(parts))


def without_objects(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Lists, records and bytes that are no text, such as geometries, are of no use to a model."""

    def unusable(cell: object) -> bool:
        if isinstance(cell, bytes):
            return not cell.decode(errors="replace").replace("\ufffd", "\0").isprintable()
        return isinstance(cell, list | dict)

    others = [
        k
        for k, cells in frame.items()
        if cells.dtype == object and any(map(unusable, cells.dropna()[:100]))
    ]
    if others:
        notes.append(
            f"Left out {listed([quoted(str(k)) for k in others])}, which holds no plain values."
        )
    return frame.drop(columns=others)


def read_statistical(path: Path, format: str, limits: Limits, notes: list[str]) -> pd.DataFrame:
    """Values that the file declares as missing come back empty."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{format}")
    try:
        about = read(path, metadataonly=True)[1]
        limits.check_shape(about.number_rows or 0, about.number_columns)
        frame, about = read(path, dates_as_pandas_datetime=True)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        name = STATISTICAL[format]
        raise InputError(
            f"The {name} file is damaged, or in an unknown encoding. Save it again."
        ) from error
    for name, shown in about.original_variable_types.items():
        if format == "dta" and (months := STATA_PERIODS.get(shown.replace("-", "")[:3])):
            since = (frame[name] * months - 120).to_numpy(float)  # Stata counts from 1960
            frame[name] = since.astype("timedelta64[M]") + np.datetime64("1970-01")
    for name, labels in about.variable_value_labels.items():
        values = frame[name].dropna().drop_duplicates()
        labelled = sorted(value for value in values if value in labels)
        if len(labelled) == len(values) > 0:
            levels = list(dict.fromkeys(labels[value] for value in labelled))
            ordered = about.variable_measure.get(name) == "ordinal"
            frame[name] = pd.Categorical(frame[name].map(labels), levels, ordered)
        elif labelled:
            named = listed(
                [
                    f"{value:g} is {quoted(labels[value])}"
                    if not isinstance(value, str)
                    else quoted(labels[value])
                    for value in labelled
                ]
            )
            notes.append(f"{quoted(name)} keeps its values, since only some have labels: {named}.")
    return pd.DataFrame(frame)
