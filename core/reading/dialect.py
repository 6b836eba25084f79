"""Decides from a text file's opening lines whether it is a table, and what separates its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from core.errors import InputError
from core.reading.cells import tidy
from core.reading.layout import COLUMNS_JUDGED, ROWS_JUDGED, shape_of
from core.reading.number_text import parse_number
from core.reading.wording import ALIGNED, FORMATS, SET_ENCODING, SET_SEPARATOR

SEPARATORS = "\t;|,"  # ties go to the first, since commas also occur inside cells
SENTENCE_WORDS = 5
CONTROL_SHARE = 0.02  # random bytes have about 0.1, and text has none

_SEP_LINE = re.compile(r'"?sep=([\t -!#-~])"?[,;\t]*\s*', re.IGNORECASE)
_CONTROL = re.compile("[\x01-\x08\x0e-\x19\x1c-\x1f]")
_OTHER_FORMATS = {
    "JSON": re.compile(r'\s*(\{\s*["}]|\[\s*[\[{"\]]|\[[-\d.,\s]*\]\s*$)'),
    "HTML or XML": re.compile(
        r"\s*<(\?xml|!doctype|!--|html|head|body|table|div|meta|svg|p>)", re.I
    ),
}


@dataclass(frozen=True)
class Dialect:
    separator: str
    declared: bool  # the first line is "sep=;"


def split(lines: Iterable[str], separator: str, *, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_dialect(lines: list[str], separator: str | None) -> Dialect:
    _refuse_other_formats("".join(lines)[:10_000])
    if declared := _SEP_LINE.fullmatch(lines[0]):
        return Dialect(separator or declared[1], True)
    if separator:
        return Dialect(separator, False)
    lines = [line for line in lines if line.strip()]
    scores = {candidate: _score(lines, candidate) for candidate in SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if not scores[best] and _is_aligned(lines):
        return Dialect(" ", False)
    padded = sum("  " in line.strip() and _holds_number(line) for line in lines)
    if not scores[best] and 2 * padded > len(lines) > 2:
        raise InputError(ALIGNED)
    if best == "," and _is_one_number_a_line(lines):
        return Dialect(";", False)
    _refuse_prose(lines, best)
    return Dialect(best if scores[best] else ",", False)


def _refuse_other_formats(opening: str) -> None:
    if not opening.strip():
        raise InputError("The file is empty.")
    if len(_CONTROL.findall(opening)) > CONTROL_SHARE * len(opening):
        raise InputError(f"The file does not hold a table. {FORMATS} If it is one, {SET_ENCODING}.")
    for name, pattern in _OTHER_FORMATS.items():
        if pattern.match(opening):
            raise InputError(f"The file holds {name}, not a table. {FORMATS}")


def _usual_width(rows: list[list[str]]) -> tuple[int, float]:
    widths = Counter(map(len, rows))
    # Weighting by width lets a small table outvote a long preamble.
    width = max(widths, key=lambda width: (widths[width] * min(width, 3), width))
    return width, widths[width] / len(rows)


def _cells(rows: list[list[str]]) -> Iterator[str]:
    return (tidy(cell) for row in rows[-ROWS_JUDGED:] for cell in islice(row, COLUMNS_JUDGED))


def _score(lines: list[str], separator: str) -> float:
    """High when rows have one width and cells hold no other separator; 0 for a single column."""
    if not any(separator in line for line in lines):
        return 0.0
    rows = list(split(lines, separator))
    width, share = _usual_width(rows)
    if width < 2:
        return 0.0
    cells = [cell for row in rows[-ROWS_JUDGED:] for cell in islice(row, COLUMNS_JUDGED)]
    clean = sum(
        not any(other in cell for other in SEPARATORS + '"') or bool(parse_number(cell.strip()))
        for cell in cells
    )
    return share + clean / len(cells)


def _is_aligned(lines: list[str]) -> bool:
    rows = list(split((" ".join(line.split()) for line in lines), " "))
    width, share = _usual_width(rows)
    names_rows = all(len(row) == len(rows[0]) + 1 for row in rows[1:]) and lines[0][0] == '"'
    numbers = any(shape_of(cell) == "number" for cell in _cells(rows))
    return width > 1 and len(rows[0]) > 1 and numbers and (share > 0.8 or names_rows)


def _holds_number(line: str) -> bool:
    return any(map(parse_number, line.split()[:COLUMNS_JUDGED]))


def _is_one_number_a_line(lines: list[str]) -> bool:
    """One name over 1,5 and 2,25 is one column with decimal commas."""
    return "," not in lines[0] and all(
        shape_of(tidy(line)) in ("number", "gap") for line in lines[1:]
    )


def _refuse_prose(lines: list[str], separator: str) -> None:
    rows = list(split(lines, separator))
    width, share = _usual_width(rows)
    cells = list(_cells(rows))
    sentences = sum(len(line.split()) >= SENTENCE_WORDS for line in lines) > len(lines) / 2
    values = any(shape_of(cell) in ("number", "date") for cell in cells)
    stops = sum(line.rstrip().endswith((".", "!", "?")) for line in lines)
    named = (
        width > 1 and (share > 0.8 or not stops) and not lines[0].rstrip().endswith((".", "!", "?"))
    )
    if sentences and not values and not named:
        raise InputError(
            f"The file holds running text, not a table. {FORMATS} If it is one, {SET_SEPARATOR}."
        )
