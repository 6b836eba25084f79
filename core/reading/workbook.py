"""The cells of one sheet of a workbook, or of a web page's table."""

import io
import zlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from core.errors import InputError
from core.progress import Progress
from core.read_options import ReadOptions
from core.reading.cells import from_values, spell
from core.reading.grid import Grid
from core.reading.layout import OPENING_ROWS, find_layout
from core.reading.limits import Limits
from core.reading.sheet_survey import Survey, check_archive, survey_ods, survey_xlsx
from core.reading.text import TextFile
from core.reading.wording import FORMATS, SET_SHEET, listed, quoted

_DAMAGE = (CalamineError, BadZipFile, ParseError, ExpatError, KeyError, zlib.error, RuntimeError)


@dataclass(frozen=True)
class Sheet:
    grid: Grid
    read_as: ReadOptions
    names: tuple[str, ...]  # of all the workbook's sheets


def read_sheet(
    path: Path,
    format: str,
    options: ReadOptions,
    limits: Limits,
    progress: Progress,
    usual: str | None = None,
) -> Sheet:
    """The `usual` sheet, that of a model's training table, is tried first."""
    progress(0.0, "Opening the workbook")
    try:
        sheet, names, survey = _load(path, format, options.sheet, usual, limits)
    except PasswordError as error:
        raise InputError("The workbook has a password. Save a copy without one.") from error
    except _DAMAGE as error:
        raise InputError(f"The file is damaged or is not a workbook. {FORMATS}") from error
    progress(0.5, "Reading rows")
    limits.check_shape(sheet.height - OPENING_ROWS, sheet.width)
    rows: list[list[Any]] = sheet.to_python(empty_as_none=True)
    top, left = sheet.start or (0, 0)
    merged = survey.merged if format == "ods" else sheet.merged_cell_ranges or ()
    spans = [(first - top, last - top, column - left) for (first, column), (last, _) in merged]
    grid, read_as = _grid(rows, top, options, spans)
    if len(names) > 1 and options.sheet is None:
        others = listed([quoted(name) for name in names if name != sheet.name])
        grid.notes.insert(0, f"Read the sheet {quoted(sheet.name)}. To read {others}, {SET_SHEET}.")
    places = [column - left for column in survey.uncomputed]
    if unknown := [quoted(grid.header[k]) for k in places if 0 <= k < len(grid.header)]:
        grid.notes.append(
            f"The formulas in {listed(unknown)} have no saved values. Open the workbook in a "
            "spreadsheet program, and save it again."
        )
    return Sheet(grid, read_as.model_copy(update={"sheet": sheet.name}), names)


def read_web_table(
    text: TextFile, options: ReadOptions, limits: Limits
) -> tuple[Grid, ReadOptions]:
    """The largest table of a page, which many systems export under the name .xls."""
    as_written: dict[str, Any] = {
        "thousands": None,
        "keep_default_na": False,
        "converters": defaultdict(lambda: str),
    }
    try:
        with text.lines() as stream:
            page: Any = io.BytesIO(stream.read().encode())
        tables = pd.read_html(page, flavor="lxml", encoding="utf-8", **as_written)
    except InputError:
        raise
    except (ValueError, SyntaxError, IndexError) as error:
        raise InputError(f"The file holds HTML, with no table that has cells. {FORMATS}") from error
    table = max(tables, key=lambda each: each.size)
    limits.check_shape(len(table) - OPENING_ROWS, table.shape[1])
    names = table.columns.to_frame().T.replace(r"^Unnamed: \d+.*", "", regex=True)
    header = [] if table.columns.dtype.kind == "i" else names.to_numpy().tolist()
    return _grid(header + table.to_numpy().tolist(), 0, options, ())


def _grid(
    rows: list[list[Any]], top: int, options: ReadOptions, merged: Sequence[tuple[int, int, int]]
) -> tuple[Grid, ReadOptions]:
    """`top` empty rows lie above. Each merged cell is its first and last row, and its column."""
    opening: list[list[str]] = [[]] * top
    opening += [list(map(spell, row)) for row in rows[: (options.header_row or 0) + OPENING_ROWS]]
    layout, width = find_layout(opening, options.header_row), len(rows[0])
    start = layout.rows_before_data - top
    for first, last, column in merged:
        for row in rows[first + 1 : last + 1] if first >= start and 0 <= column < width else ():
            row[column] = rows[first][column]
    columns = [from_values([row[place] for row in rows[start:]]) for place in range(width)]
    numbers = np.arange(len(rows) - start) + layout.rows_before_data + 1
    grid = Grid(layout.names or [""] * width, columns, numbers, list(layout.notes))
    used = {"header_row": layout.header_row, "separator": None, "encoding": None}
    return grid, options.model_copy(update=used)


def _load(
    path: Path, format: str, wanted: str | None, usual: str | None, limits: Limits
) -> tuple[CalamineSheet, tuple[str, ...], Survey]:
    with ExitStack() as stack:
        archive = stack.enter_context(ZipFile(path)) if format != "xls" else None
        if archive:
            check_archive(archive, limits)
        surveys = survey_ods(archive, limits) if archive and format == "ods" else {}
        book = stack.enter_context(
            CalamineWorkbook.from_filelike(stack.enter_context(path.open("rb")))
        )
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = tuple(sheet.name for sheet in sheets)
        if wanted is None:
            candidates = [
                sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible
            ]
            candidates.sort(key=lambda name: name.casefold() != (usual or "").casefold())
        elif not (candidates := [name for name in names if name.casefold() == wanted.casefold()]):
            raise InputError(
                f"There is no sheet {quoted(wanted)}. From {listed([quoted(n) for n in names])}, "
                f"{SET_SHEET}."
            )
        narrow = None
        for name in candidates:
            if archive and format == "xlsx":
                surveys[name] = survey_xlsx(archive, name, limits)
            sheet = book.get_sheet_by_name(name, load_merged_cells=format != "ods")
            if sheet.height > 1 and sheet.width > 1:  # and so not a cover or a page of notes
                return sheet, names, surveys.get(name, Survey())
            if narrow is None and sheet.height:
                narrow = sheet
        if narrow is None:
            raise InputError(
                f"The sheet {quoted(wanted)} is empty: {SET_SHEET}."
                if wanted
                else "The workbook is empty."
            )
        return narrow, names, surveys.get(narrow.name, Survey())
