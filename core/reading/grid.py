"""The cells under a header, and the rows and columns among them that are not data."""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from core.arrays import Bools, Ints
from core.reading.cells import Cells, is_text, spell, tidy
from core.reading.layout import COLUMNS_JUDGED, shape_of
from core.reading.wording import quoted, rows_named
from core.wording import count

LONGEST_FOOTER, ROWS_GLANCED = 30, 9  # rows

_FOOTNOTE = re.compile(r"[*#†©`]|(sources?|notes?|quelle|generated|exported|注|来源)\b.", re.I)


@dataclass
class Grid:
    """Changed in place, so that a large file's cells are held only once."""

    header: list[str]  # as written, one for each column
    columns: list[Cells]
    row_numbers: Ints  # as a spreadsheet would show them
    notes: list[str]
    short_rows: set[int] = field(default_factory=set)  # numbers of the rows that ended early

    def row(self, position: int) -> list[str]:
        return [
            tidy(cells[position].as_py() if is_text(cells) else spell(cells[position]))
            for cells in self.columns
        ]

    def drop_rows(self, positions: list[int] | Ints) -> None:
        keep = np.ones(len(self.row_numbers), dtype=bool)
        keep[positions] = False
        kept = int(keep.sum())
        at_end = keep[:kept].all()
        for index, cells in enumerate(self.columns):
            if at_end:
                self.columns[index] = cells[:kept]
            else:
                self.columns[index] = cells.filter(keep) if is_text(cells) else cells[keep]
        self.row_numbers = self.row_numbers[keep]


def trim(grid: Grid, *, every_row: bool = False) -> None:
    if every_row:
        _drop_empty_columns(grid)
        return
    _drop_empty_rows(grid)
    _drop_repeated_headers(grid)
    _drop_empty_columns(grid)
    if _drop_footer(grid):
        _drop_empty_columns(grid)


def blanks(cells: Cells) -> Bools:
    if not is_text(cells):
        return np.asarray(np.isnan(cells))
    return np.asarray(pc.equal(pc.utf8_trim(cells, " \t\xa0\x1a"), ""), dtype=bool)


def _drop_empty_rows(grid: Grid) -> None:
    empty = np.ones(len(grid.row_numbers), dtype=bool)
    for cells in grid.columns:
        empty &= blanks(cells)
        if not empty.any():
            return
    filled = np.flatnonzero(~empty)
    if len(filled) and (inside := int(empty[filled[0] : filled[-1]].sum())):
        grid.notes.append(f"Left out {count(inside, 'empty row')}.")
    grid.drop_rows(np.flatnonzero(empty))


def _drop_empty_columns(grid: Grid) -> None:
    """Those without a name: margins and trailing separators."""
    pairs = zip(grid.header, grid.columns, strict=True)
    kept = [(name, cells) for name, cells in pairs if name or not blanks(cells).all()]
    grid.header, grid.columns = [name for name, _ in kept], [cells for _, cells in kept]


def _drop_repeated_headers(grid: Grid) -> None:
    """Files that were joined end to end repeat their header."""
    named = [(name, cells) for name, cells in zip(grid.header, grid.columns, strict=True) if name]
    repeats = np.full(
        len(grid.row_numbers), sum(shape_of(name) == "word" for name, _ in named[:9]) > 1
    )
    for name, cells in named:
        if not is_text(cells) or not repeats.any():
            return
        repeats &= pc.equal(pc.utf8_trim(cells, " \ufeff"), name).to_numpy(zero_copy_only=False)
    if repeats.any():
        where = rows_named(grid.row_numbers[repeats].tolist())
        grid.notes.append(f"Left out {where}, where the header is repeated.")
        grid.drop_rows(np.flatnonzero(repeats))


def _drop_footer(grid: Grid) -> bool:
    """Notes under the table. A last row that merely has many gaps is data."""
    height, width = len(grid.row_numbers), len(grid.columns)
    if width < 2 or height < 2:
        return False
    labelled = shape_of(grid.row(0)[0]) in ("word", "gap")
    above = [grid.row(place) for place in range(min(height - 1, ROWS_GLANCED))]
    valued = [
        place
        for place in range(0, width, 1 + width // COLUMNS_JUDGED)
        if 2 * sum(shape_of(row[place]) in ("number", "date") for row in above) > len(above)
    ]
    start = height
    for position in range(height - 1, max(0, height - 1 - LONGEST_FOOTER), -1):
        row = grid.row(position)
        filled = [cell for cell in row if cell]
        number = grid.row_numbers[position]
        # Words where numbers belong, and no number, make a note whatever its label.
        shapes = {shape_of(row[place]) for place in valued} - {"gap"}
        if len(valued) > 1 and shapes == {"word"}:
            start = position
            continue
        if not row[0] or shape_of(row[0]) != "word":
            break
        announced = _FOOTNOTE.match(row[0]) and (" " in row[0] or row[0].endswith((":", "`")))
        if len(filled) > 1 and not (
            (announced or row[0].endswith(":"))
            and (number in grid.short_rows or 2 * len(filled) <= width)
        ):
            break
        after_gap = number > grid.row_numbers[position - 1] + 1
        if announced or after_gap or not labelled or (number in grid.short_rows and " " in row[0]):
            start = position
    if start == height:
        return False
    where = rows_named(grid.row_numbers[start:].tolist())
    grid.notes.append(
        f"Left out {where} below the table, beginning "
        f"{quoted(next(filter(None, grid.row(start))))}."
    )
    grid.drop_rows(np.arange(start, height))
    return True
