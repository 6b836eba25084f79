"""Tables as CSV and Excel. Text stays text: a spreadsheet must never run it as a formula."""

import io
from collections.abc import Iterator
from typing import IO, Any

import pandas as pd
from xlsxwriter import Workbook

from core.errors import InputError
from core.progress import Progress, silent

# A spreadsheet would evaluate text that starts like a formula, unless it is just a signed number.
FORMULA = r"\s*[=+\-@]|[\t\r]"
SIGNED_NUMBER = r" *[+-]([$€£]?[0-9.,]+([eE][+-]?[0-9]+)?%?)?"
EXCEL_WHOLE_NUMBERS = 10**15  # it keeps fifteen digits
EXCEL_ROWS, EXCEL_COLUMNS = 1_048_575, 16_384
EXCEL_FIRST_DAY = pd.Timestamp(1900, 3, 1)  # it has no earlier years, and miscounts these days
BLOCK_CELLS = 500_000


def _inert(text: "pd.Series[str]") -> "pd.Series[str]":
    risky = text.str.match(FORMULA) & ~text.str.fullmatch(SIGNED_NUMBER)
    return text.mask(risky, "'" + text[risky]) if risky.any() else text


def _blocks(frame: pd.DataFrame, progress: Progress) -> Iterator[tuple[int, pd.DataFrame]]:
    height = max(BLOCK_CELLS // frame.shape[1], 1)
    for start in range(0, max(len(frame), 1), height):
        progress(start / max(len(frame), 1), "Writing the table")
        yield start, frame.iloc[start : start + height].copy(deep=False)


def write_csv(
    frame: pd.DataFrame, file: IO[bytes], progress: Progress = silent, *, first: bool = True
) -> None:
    """With a byte order mark only if it is needed for Excel to read the text as UTF-8.

    Rows that are not the `first` in the file get no mark and no header.
    """
    texts = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biufM"]
    frame = frame.astype(dict.fromkeys(texts, "str"))
    header = pd.Series(frame.columns, dtype="str")
    plain = all(text.dropna().str.isascii().all() for text in (header, *(frame[k] for k in texts)))
    stream = io.TextIOWrapper(file, "utf-8" if plain or not first else "utf-8-sig", newline="")
    for start, block in _blocks(frame, progress):
        for name in texts:
            block[name] = _inert(block[name])
        block.to_csv(stream, index=False, header=first and not start and _inert(header).tolist())
    stream.detach()


def write_excel(frame: pd.DataFrame, file: IO[bytes], progress: Progress = silent) -> None:
    if len(frame) > EXCEL_ROWS or frame.shape[1] > EXCEL_COLUMNS:
        raise InputError(
            f"Excel holds {EXCEL_ROWS:,} rows by {EXCEL_COLUMNS:,} columns. Export this as CSV."
        )
    options = {
        "constant_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    with Workbook(file, options) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, _write_text)
        sheet.add_write_handler(int, _write_whole_number)
        sheet.add_write_handler(pd.Timestamp, _write_date)
        sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for start, block in _blocks(frame, progress):
            cells = block.astype(object).where(block.notna(), None)
            for place, row in enumerate(cells.itertuples(index=False, name=None), start + 1):
                sheet.write_row(place, 0, row)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> int:
    """Even with formulas off, `write` would take text like {=A1} for one."""
    if text:
        sheet.write_string(row, column, text, style)
    return 0  # text cut to a cell's length counts as an error, at which the row would end


def _write_whole_number(sheet: Any, row: int, column: int, value: int, style: Any) -> int | None:
    too_long = abs(value) >= EXCEL_WHOLE_NUMBERS
    return _write_text(sheet, row, column, str(value), style) if too_long else None


def _write_date(sheet: Any, row: int, column: int, date: pd.Timestamp, style: Any) -> int | None:
    """None leaves it to the library."""
    return _write_text(sheet, row, column, str(date), style) if date < EXCEL_FIRST_DAY else None


TABLE_WRITERS = {"csv": write_csv, "xlsx": write_excel}
