"""The cells of one sheet of an .xlsx, .xls or .ods workbook."""

import zlib
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

import numpy as np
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
from core.reading.sheet_extent import check_archive, check_ods, check_xlsx_sheet
from core.reading.wording import FORMATS, SET_SHEET, listed, quoted

_DAMAGE = (CalamineError, BadZipFile, ParseError, ExpatError, KeyError, zlib.error, RuntimeError)


@dataclass(frozen=True)
class Sheet:
    grid: Grid
    read_as: ReadOptions
    names: tuple[str, ...]  # of all the workbook's sheets


def read_sheet(
    path: Path,
    zipped: bool,
    options: ReadOptions,
    limits: Limits,
    progress: Progress,
    usual: str | None = None,
) -> Sheet:
    """The `usual` sheet, that of a model's training table, is tried first."""
    progress(0.0, "Opening the workbook")
    try:
        sheet, names = _load(path, zipped, options.sheet, usual, limits)
    except PasswordError as error:
        raise InputError("The workbook has a password. Save a copy without one.") from error
    except _DAMAGE as error:
        raise InputError(f"The file is damaged or is not a workbook. {FORMATS}") from error
    progress(0.5, "Reading rows")
    limits.check_shape(sheet.height - OPENING_ROWS, sheet.width)
    rows = sheet.to_python(empty_as_none=True)
    top = sheet.start[0] if sheet.start else 0
    opening: list[list[str]] = [[]] * top
    opening += [list(map(spell, row)) for row in rows[: (options.header_row or 0) + OPENING_ROWS]]
    layout = find_layout(opening, options.header_row)
    body = rows[layout.rows_before_data - top :]
    columns = [from_values([row[place] for row in body]) for place in range(sheet.width)]
    notes = list(layout.notes)
    if len(names) > 1 and options.sheet is None:
        others = listed([quoted(name) for name in names if name != sheet.name])
        notes.insert(0, f"Read the sheet {quoted(sheet.name)}. To read {others}, {SET_SHEET}.")
    numbers = np.arange(len(body)) + layout.rows_before_data + 1
    grid = Grid(layout.names or [""] * sheet.width, columns, numbers, notes)
    used = {
        "sheet": sheet.name,
        "header_row": layout.header_row,
        "separator": None,
        "encoding": None,
    }
    return Sheet(grid, options.model_copy(update=used), names)


def _load(
    path: Path, zipped: bool, wanted: str | None, usual: str | None, limits: Limits
) -> tuple[CalamineSheet, tuple[str, ...]]:
    with ExitStack() as stack:
        xlsx = _checked(stack.enter_context(ZipFile(path)), limits) if zipped else None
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
            if xlsx:
                check_xlsx_sheet(xlsx, name, limits)
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.height > 1 and sheet.width > 1:  # and so not a cover or a page of notes
                return sheet, names
            if narrow is None and sheet.height:
                narrow = sheet
        if narrow is None:
            raise InputError(
                f"The sheet {quoted(wanted)} is empty: {SET_SHEET}."
                if wanted
                else "The workbook is empty."
            )
        return narrow, names


def _checked(archive: ZipFile, limits: Limits) -> ZipFile | None:
    """The archive, if it is an .xlsx workbook, whose sheets are measured one at a time."""
    members = archive.namelist()
    if "xl/workbook.xml" not in members and "content.xml" not in members:
        raise InputError(f"The file is a zip archive but not an .xlsx or .ods workbook. {FORMATS}")
    check_archive(archive, limits)
    if "xl/workbook.xml" in members:
        return archive
    check_ods(archive, limits)
    return None
