"""Looks through a zipped workbook before it is loaded.

The loader fills the whole rectangle around a sheet's cells, and copies each repeated text, so a
tiny file can ask for hundreds of gigabytes. It also hides formulas, and the merged cells of ODS.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from core.errors import InputError
from core.reading.limits import Limits
from core.reading.text import CHUNK

SHEET_CELL_COST = 10  # a loaded sheet cell takes about ten times the memory of a float
SMALL_SHEET = 2_000_000  # cells; loaded however empty they are
SPARSEST = 0.01
SHORT_TEXT = 80  # bytes, which a cell's own cost allows for
_FAR_CELLS = "Delete stray cells far from the table, or save the sheet as CSV."

_FILLED_CELL = re.compile(rb"<(?:\w+:)?c\s[^<>]*?\br=[\"']([A-Za-z]+)(\d+)[\"'][^<>]*(?<!/)>")
_SHARED_TEXT = re.compile(rb"\bt=[\"']s[\"'][^<>]*>\s*<(?:\w+:)?v>(\d+)<")
_FORMULA = re.compile(
    rb"\br=[\"']([A-Za-z]+)\d+[\"'][^<>]*>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</[^<>]*>)"
    rb"\s*(?:<(?:\w+:)?v>([^<]*)<)?"
)


@dataclass
class Survey:
    """Rows and columns count from 0."""

    merged: list[tuple[tuple[int, int], tuple[int, int]]] = field(default_factory=list)
    uncomputed: list[int] = field(default_factory=list)  # columns of formulas with no values


def check_extent(rows: int, columns: int, filled: int, limits: Limits) -> None:
    limits.check_shape(rows - 1, columns, _FAR_CELLS)
    cells, most = rows * columns, limits.cells // SHEET_CELL_COST
    if cells > SMALL_SHEET and (cells > most or filled < SPARSEST * cells):
        cause = (
            f"over the limit of {most:,} cells for a sheet" if cells > most else "nearly all empty"
        )
        raise InputError(
            f"The sheet spans {rows:,} rows and {columns:,} columns, {cause}. {_FAR_CELLS}"
        )


def check_archive(archive: ZipFile, limits: Limits) -> None:
    limits.check_unpacked(sum(member.file_size for member in archive.infolist()))
    # A member that is larger than it claims fails its checksum.
    if archive.testzip() is not None:
        raise InputError("The workbook is damaged. Save it again.")


def survey_xlsx(archive: ZipFile, sheet: str, limits: Limits) -> Survey:
    rows = columns = filled = text = 0
    lengths, formulas, computed = _shared_lengths(archive), Counter[bytes](), set[bytes]()
    for part in _xlsx_parts(archive, sheet):
        with archive.open(part) as stream:
            rest = b""
            while chunk := stream.read(CHUNK):
                whole, _, rest = (rest[-CHUNK:] + chunk).rpartition(b"row>")
                whole, rest = (whole, rest) if whole else (rest, b"")  # a row without an end
                if cells := _FILLED_CELL.findall(whole):
                    letters, numbers = zip(*cells, strict=True)
                    columns = max(columns, *map(_column_number, set(letters)))
                    rows = max(rows, *map(int, set(numbers)))
                    filled += len(cells)
                text += sum(lengths.get(place, 0) for place in _SHARED_TEXT.findall(whole))
                limits.check_unpacked(text)
                # Libraries that write formulas leave no value, or a zero.
                for letter, value in _FORMULA.findall(whole) if b"f>" in whole else ():
                    formulas[letter] += 1
                    computed.update([letter] * (value not in (b"", b"0")))
    check_extent(rows, columns, filled, limits)
    empty = [k for k, count in formulas.items() if count > 1 and k not in computed]
    return Survey(uncomputed=[_column_number(letter) - 1 for letter in empty])


def _shared_lengths(archive: ZipFile) -> dict[bytes, int]:
    """Of the long shared texts, by their number."""
    parts = [name for name in archive.namelist() if name.lower().endswith("sharedstrings.xml")]
    texts = re.split(rb"<(?:\w+:)?si\b", archive.read(parts[0]))[1:] if parts else []
    return {b"%d" % place: len(text) for place, text in enumerate(texts) if len(text) > SHORT_TEXT}


def _xlsx_parts(archive: ZipFile, sheet: str) -> Iterator[str]:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    ids = {
        value
        for element in book.iterfind(".//{*}sheet")
        for key, value in element.items()
        if element.get("name") == sheet and key.endswith("}id")
    }
    files = {
        PurePosixPath(link.get("Target", "")).name.lower()
        for link in links
        if link.get("Id") in ids
    }
    return (name for name in archive.namelist() if PurePosixPath(name).name.lower() in files)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def survey_ods(archive: ZipFile, limits: Limits) -> dict[str, Survey]:
    """Every sheet is measured, because all are loaded together."""
    row = column = repeat = span = rows = columns = filled = text = 0
    surveys, survey = dict[str, Survey](), Survey()

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, repeat, span, rows, columns, filled, survey
        if tag == "table:table":
            row = rows = columns = filled = 0
            survey = surveys[attributes.get("table:name", "")] = Survey()
        elif tag == "table:table-row":
            repeat = int(attributes.get("table:number-rows-repeated", 1))
            row, column = row + repeat, 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            if (height := int(attributes.get("table:number-rows-spanned", 1))) > 1:
                survey.merged.append(((row - 1, column), (row + height - 2, column)))
            span = int(attributes.get("table:number-columns-repeated", 1))
            column += span
            if any(key.startswith("office:") for key in attributes):
                rows, columns, filled = row, max(columns, column), filled + span * repeat
                count(attributes.get("office:string-value", ""))
        elif tag == "text:s":
            count(" ", int(attributes.get("text:c", 1)))

    def count(characters: str, times: int = 1) -> None:
        nonlocal text
        text += len(characters) * times * span * repeat

    def end(tag: str) -> None:
        if tag == "table:table":
            check_extent(rows, columns, filled, limits)
            limits.check_unpacked(text)

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = count
    with archive.open("content.xml") as stream:
        parser.ParseFile(stream)
    return surveys
