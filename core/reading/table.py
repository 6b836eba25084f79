"""A file as a Dataset."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from core.data.dataset import Dataset
from core.errors import InputError
from core.progress import Progress, part, silent
from core.read_options import Conventions, ReadOptions
from core.reading.cells import Cells, as_written
from core.reading.columns import Column, ColumnReader
from core.reading.delimited import read_delimited
from core.reading.formats import unpacked
from core.reading.frames import assemble, dataset_of, type_frame
from core.reading.grid import Grid, trim
from core.reading.limits import Limits
from core.reading.names import distinct_names
from core.reading.summaries import find_totals, is_exported_index, refuse_second_table
from core.reading.text import TextFile
from core.reading.typed_files import (
    STATISTICAL,
    read_columnar,
    read_json_lines,
    read_statistical,
    without_objects,
)
from core.reading.wording import ALIGNED, SET_HEADER, listed, quoted, rows_named, set_kind
from core.reading.workbook import read_sheet, read_web_table

_LOCAL_LIMITS = Limits()
_JSON_LINES = re.compile(r'\s*\{\s*".*\}\s*[\r\n]\s*\{')
_WEB_TABLE = re.compile(r"\s*<(?!.*<Workbook).*<table[\s>]", re.IGNORECASE | re.DOTALL)
PROGRESS_STEPS = 20


def read_table(
    path: str | Path,
    *,
    name: str | None = None,
    limits: Limits = _LOCAL_LIMITS,
    progress: Progress = silent,
    ignore_unknown_kinds: bool = False,
    like: Conventions | Mapping[str, Any] | None = None,
    **options: Any,
) -> Dataset:
    """Read separated text, a workbook, Parquet, Arrow, JSON Lines, Stata, SPSS or SAS.

    The content decides the format, and may be compressed.
    `options` are the fields of `ReadOptions`.
    `like` is for rows to predict: how the model's training table was written.

    >>> table = linlens.read_table("sales.csv", decimal=",", kinds={"store": "categorical"})
    """
    asked, path = ReadOptions.checked(**options), Path(path)
    name, usual = name or path.name, Conventions.model_validate(like or {})
    try:
        limits.check_file(path.stat().st_size)
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"Cannot open {quoted(name)}: {error.strerror}.") from error
    try:
        read = _read(path, asked, usual, limits, progress)
    finally:
        pa.default_memory_pool().release_unused()
    limits.check_shape(*read.frame.shape)
    if not ignore_unknown_kinds:
        _check_kinds(asked, read.kinds)
    progress(1.0, "Read the table")
    return replace(read, name=name, options=asked)


def _read(
    packed: Path, options: ReadOptions, like: Conventions, limits: Limits, progress: Progress
) -> Dataset:
    reading, typing, notes = part(progress, 0.0, 0.7), part(progress, 0.7, 1.0), list[str]()
    with unpacked(packed, limits) as (path, format):
        if format in ("parquet", "arrow"):
            frame = read_columnar(path, format, limits, notes)
        elif format in STATISTICAL:
            frame = read_statistical(path, format, limits, notes)
        elif format != "text":
            sheet = read_sheet(path, format, options, limits, reading, like.sheet)
            return replace(_typed(sheet.grid, sheet.read_as, like, typing), sheets=sheet.names)
        elif _JSON_LINES.match(
            opening := (text := TextFile.of(path, options.encoding, like.encoding)).opening()
        ):
            frame = read_json_lines(text, limits)
        elif _WEB_TABLE.match(opening):
            return _typed(*read_web_table(text, options, limits), like, typing)
        else:
            return _typed(*read_delimited(text, options, limits, reading), like, typing)
    if (frame := without_objects(frame, notes)).empty:
        raise InputError(" ".join(["The file has no data rows.", *notes]))
    table = type_frame(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), options, like)
    return replace(table, notes=(*notes, *table.notes))


def _typed(grid: Grid, options: ReadOptions, like: Conventions, progress: Progress) -> Dataset:
    trim(grid, every_row=options.every_row)
    if not len(grid.row_numbers):
        raise InputError(
            f"The file has a header but no data rows. If that row is data, {SET_HEADER} to 0."
        )
    names = distinct_names(grid.header, grid.notes)
    if len(names) == 1:  # there is no separator to hint at the decimal mark
        like = like.model_copy(update={"separator": None})
    reader = ColumnReader(options, pd.Index(grid.row_numbers), like)
    columns = reader.read(_reporting(grid, names, progress))
    refuse_second_table(grid, list(columns.values()))
    if not options.every_row and (totals := find_totals(grid, list(columns.values()))):
        grid.drop_rows(totals)  # and read again: "Total" is no label, and no stray word
        reader = ColumnReader(options, pd.Index(grid.row_numbers), like)
        columns = reader.read(_reporting(grid, names, silent))
    written = None
    if options.every_row:
        written = pd.DataFrame(dict(zip(names, map(as_written, grid.columns), strict=True)))
    grid.columns.clear()
    if short := sorted(
        grid.short_rows.intersection(grid.row_numbers.tolist()) if grid.short_rows else []
    ):
        if options.separator == " ":  # which cell is absent cannot be told
            raise InputError(f"Cells are absent in {rows_named(short)}. {ALIGNED}")
        grid.notes.append(
            f"There are too few cells in {rows_named(short)}, so the last columns are read as "
            "missing there. If a cell in the middle is absent, add its separator."
        )
    if options.header_row and not options.every_row:
        _drop_index(grid, columns, options)
    kinds = {name: column.kind for name, column in columns.items()}
    return dataset_of(assemble(columns), kinds, reader, options, grid.notes, written)


def _reporting(grid: Grid, names: list[str], progress: Progress) -> Iterator[tuple[str, Cells]]:
    for place, named in enumerate(zip(names, grid.columns, strict=True)):
        if place % max(1, len(names) // PROGRESS_STEPS) == 0:
            progress(place / len(names), "Reading columns")
        yield named


def _drop_index(grid: Grid, columns: dict[str, Column], options: ReadOptions) -> None:
    for written, name in zip(grid.header, list(columns)[:-1], strict=False):
        if name in options.kinds or not is_exported_index(written, columns[name]):
            return
        del columns[name]
        grid.notes.append(
            f"Left out {quoted(name)}, an exported index that only numbers the rows. "
            f"To keep it, {set_kind(name, 'numeric')}."
        )


def _check_kinds(options: ReadOptions, names: Collection[str]) -> None:
    for column in options.kinds:
        if column not in names:
            raise InputError(
                f"A kind (`kinds`) is set for {quoted(column)}, but the table has no such column. "
                f"It has {listed([quoted(name) for name in names])}."
            )
