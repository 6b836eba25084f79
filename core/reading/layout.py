"""Finds the header and the first data row among the opening rows of a file or sheet."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from core.errors import InputError
from core.reading.cells import STORED, is_missing_value, tidy
from core.reading.dates import is_date
from core.reading.number_text import parse_number
from core.reading.wording import SET_HEADER, listed, quoted, rows_named

OPENING_ROWS = 300  # enough to see past any preamble
COLUMNS_JUDGED = 40  # tell a header from data as well as thousands would
ROWS_JUDGED = 40
LONGEST_PREAMBLE = 30  # rows that look like part of the table and still stand above its header
YEARS = range(1800, 2101)

_UNIT = re.compile(
    r"[(\[].*[)\]]|:?-+:?|in \S+|[%$€£¥#]|°[CF]?|[kmcµμn]?(m|g|l|s|W|Wh|Pa|V|Hz|mol)[23²³]?(/\w+)?"
    r"|units?|years?|yrs?|days?|h|hours?|min|lbs?|ft|mph|ppm|ppb|pcs|count|USD|EUR|GBP"
)


@dataclass(frozen=True)
class Layout:
    header_row: int  # from 1; 0 when there is none
    names: list[str]  # as written, so perhaps blank or repeated
    rows_before_data: int
    notes: list[str]


def shape_of(text: str) -> str:
    """One of "gap", "number", "date" and "word"."""
    if is_missing_value(text):
        return "gap"
    number = parse_number(text)
    # "2020 sales" and "1 year" are likelier names than quantities.
    if number and not (number.unit.isalpha() and len(number.unit) > 3):
        return "number"
    return "date" if is_date(text) else "word"


class _Opening:
    """The opening rows, and which columns hold numbers or dates further down."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows = rows
        self.filled = [sum(1 for cell in row if cell.strip()) for row in rows]
        self.used = [index for index, count in enumerate(self.filled) if count]
        if not self.used:
            raise InputError("The file is empty.")
        fullest = max(self.filled)
        wide = [index for index in self.used if 2 * self.filled[index] > min(fullest, 2)]
        self.body = (wide[1:] or wide)[-ROWS_JUDGED:]
        counts = sorted(self.filled[index] for index in self.body)
        self.width = counts[3 * len(counts) // 4]
        extent = max(len(rows[index]) for index in self.body)
        self.judged = sorted({*range(0, extent, max(1, extent // COLUMNS_JUDGED)), extent - 1})
        self.valued: dict[int, str] = {}
        for column in self.judged:
            shapes = Counter(shape_of(self.cell(index, column)) for index in self.body)
            del shapes["gap"]
            shape = max(("number", "date"), key=shapes.__getitem__)
            if shapes[shape] and 2 * shapes[shape] >= shapes.total():
                self.valued[column] = shape

    def cell(self, index: int, column: int) -> str:
        return tidy(self.rows[index][column]) if column < len(self.rows[index]) else ""

    def tidied(self, index: int) -> list[str]:
        return [tidy(cell) for cell in self.rows[index]]

    def words(self, index: int) -> list[str]:
        """The cells that do not belong in the number or date column they stand in."""
        cells = ((self.cell(index, column), shape) for column, shape in self.valued.items())
        return [cell for cell, shape in cells if shape_of(cell) not in (shape, "gap")]

    def has_values(self, index: int) -> bool:
        return any(shape_of(self.cell(index, col)) == shape for col, shape in self.valued.items())

    def following(self, index: int) -> list[int]:
        return [later for later in self.used if later > index]

    def spans_table(self, index: int) -> bool:
        filled = self.filled[index]
        unnamed_index = self.cell(index, 0) == "" and filled == self.width - 1
        return 2 * filled > self.width or unnamed_index

    def repeats(self, index: int) -> int:
        return self.filled[index] - len(set(self.tidied(index)) - {""})

    def may_describe(self, index: int) -> bool:
        """No numbers, and nothing that recurs as a label below."""
        later = self.following(index)[:ROWS_JUDGED]
        if not self.valued or not later or self.has_values(index):
            return False
        cells = {column: self.cell(index, column) for column in self.judged}
        return not any(
            not is_missing_value(cell) and any(self.cell(row, column) == cell for row in later)
            for column, cell in cells.items()
        )

    def is_units(self, index: int) -> bool:
        cells = [cell for column in self.judged if (cell := self.cell(index, column))]
        units = [cell for cell in cells if _UNIT.fullmatch(cell)]
        return 2 * len(units) > len(cells) and self.may_describe(index)

    def is_second_header(self, index: int) -> bool:
        """Different words over the number columns. Beside a label, a few may be a row of data."""
        labelled = any(self.cell(index, col) for col in self.judged if col not in self.valued)
        return len(set(self.words(index))) > (3 if labelled else 1) and self.may_describe(index)

    def is_header(self, index: int) -> bool:
        if self.words(index) or not self.has_values(index):
            return True
        cells = [cell for cell in self.tidied(index) if shape_of(cell) == "number"]
        if not cells or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
            return False
        # Names can be numbers: years, wavelengths, or the 0, 1, 2 of an unnamed array.
        numbers = [int(cell) for cell in cells]
        steps = {after - before for before, after in pairwise(numbers)}
        below = {
            self.cell(later, col) for later in self.following(index)[:3] for col in self.valued
        }
        whole = [int(cell) for cell in below if cell.isdecimal() and len(cell) < 9]
        if steps and 0 not in steps and all(number in YEARS for number in numbers):
            return 2 * sum(number in YEARS for number in whole) < len(below)
        if numbers == list(range(max(2, len(numbers)))):
            return len(numbers) > 3 or not whole
        return len(numbers) > 4 and len(steps) == 1 and min(steps) > 1

    def is_heading(self, index: int, below: int) -> bool:
        """Whether a row as wide as the table is group names, a comment or a dated title."""
        if below != index + 1 or not self.may_describe(below):
            return False
        comment = self.cell(index, 0).startswith("# ")
        dated = self.filled[index] == self.filled[below] == 2 and self.has_values(index)
        return comment or dated or self.repeats(index) > self.repeats(below)

    def first_table_row(self) -> int:
        first = next(index for index in self.used if self.spans_table(index))
        widest, data_rows = self.filled[first], 0
        for index in self.following(first)[:LONGEST_PREAMBLE]:
            filled, after_gap = self.filled[index], not self.filled[index - 1]
            if not self.following(index):
                break
            if self.valued:
                words = self.words(index)
                data_rows += not words
                named = 2 * len(words) + after_gap > len(self.valued) and not self.is_units(index)
                # "Exported by, Ann" is as wide as a table of two columns.
                details = after_gap and filled == widest <= 2 and data_rows < 3
                if named and (filled > widest or details or self.is_heading(first, index)):
                    first = index
            elif after_gap and filled > widest:
                first = index
            widest = max(widest, filled)
        return first


def find_layout(rows: list[list[str]], header_row: int | None) -> Layout:
    opening = _Opening(rows)
    notes = []
    if header_row is None:
        first = opening.first_table_row()
        has_header = opening.is_header(first)
    elif header_row and header_row - 1 not in opening.used:
        raise InputError(f"Row {header_row} is empty or past the end of the file: {SET_HEADER}.")
    elif header_row:
        first, has_header = header_row - 1, True
    else:
        first, has_header = next(filter(opening.spans_table, opening.used)), False
    if above := [index for index in opening.used if index < first]:
        text = " ".join(opening.tidied(above[0]))
        notes.append(
            f"Left out {rows_named([index + 1 for index in above])} above the table, beginning "
            f"{quoted(text)}. If the names are there, {SET_HEADER}."
        )
    if not has_header:
        if header_row is None:
            notes.append(
                f"Row {first + 1} looks like data, so the columns are numbered. "
                f"If it holds their names, {SET_HEADER}."
            )
        return Layout(0, [], first, notes)
    names = opening.tidied(first)
    if tidied := [
        quoted(new)
        for old, new in zip(rows[first], names, strict=True)
        if new and old != new and not old.startswith(STORED)
    ]:
        notes.append(
            f"Stray spaces or invisible characters are taken out of the names {listed(tidied)}."
        )
    if first - 1 in above and opening.filled[first - 1] > 1:
        names = _with_groups(names, opening.tidied(first - 1))
    start = first + 1
    for index in opening.following(first)[:1]:
        if opening.is_units(index) or opening.is_second_header(index):
            cells = [quoted(cell) for cell in opening.tidied(index) if cell]
            notes.append(f"Left out row {index + 1}, which holds units or notes: {listed(cells)}.")
            start = index + 1
    return Layout(first + 1, names, start, notes)


def _with_groups(names: list[str], groups: list[str]) -> list[str]:
    """Complete blank or repeated names from the row of group names above them."""
    copies = Counter(names)
    completed, group = [], ""
    for name, above in zip(names, groups + [""] * len(names), strict=False):
        group = above or group
        completed.append(f"{group} {name}".strip() if name and copies[name] > 1 else name or above)
    return completed
