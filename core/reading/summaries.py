"""Rows and columns that an export adds to the data: totals and the index."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from core.arrays import Bools, Floats
from core.errors import InputError
from core.reading.cells import is_text
from core.reading.columns import Column
from core.reading.grid import Grid
from core.reading.layout import shape_of
from core.reading.wording import rows_named

_SUM = (
    "(grand |sub-? ?)?totals?|totale|totaal|totaux|sum|summe|summa|suma|somme|gesamt|gesamtsumme"
    "|gesamtergebnis|insgesamt|overall|all|итого|всего|合计|总计|小计|合計|總計|합계"
)
_LABEL = rf"^\s*(({_SUM}|average|avg|mean)([ :(].*)?|.* total:?)\s*$"
_INDEX_NAME = re.compile(r"|Unnamed: 0(\.\d+)?|\.\.\.1")
_STATISTIC = re.compile(
    r"(sd|std|st\.? ?dev|standard deviation|median|min(imum)?|max(imum)?|count|n)[.:]?", re.I
)
FOOT_ROWS = 6  # room for a total, a mean and a few more statistics
MOST_TOTALS = 2000  # with more, "Total" is one of a column's labels
SEARCHED_COLUMNS, LONGEST_GROUP = 8, 2_000  # for subtotals that no word gives away
SMALL_COUNT = 20  # a whole number up to this equals a sum or mean by chance too often
GLANCE = 500  # rows enough to show that an ordinary row is no sum
ROUNDING = 1e-3  # a total of rounded figures is off by about this share
EXACT = 1e-6


def find_totals(grid: Grid, columns: Sequence[Column]) -> list[int]:
    """Positions of the rows that add up others. A name alone is no proof: Total is a company."""
    count = len(grid.row_numbers)
    labelled: dict[int, Column] = {}
    for cells, column in zip(grid.columns, columns, strict=True):
        if is_text(cells) and _may_hold_label(column):
            matches = pc.match_substring_regex(cells, _LABEL, ignore_case=True)
            positions = np.flatnonzero(matches.to_numpy(zero_copy_only=False))
            if len(positions) <= min(MOST_TOTALS, count / 2):
                labelled |= dict.fromkeys(positions.tolist(), column)
    numbers = [np.asarray(column.values) for column in columns if column.kind == "numeric"]
    if count < 3 or not numbers:
        return []
    totals: list[int] = []
    data = np.ones(count, dtype=bool)
    foot = range(max(count - FOOT_ROWS, 0), count)
    others = sum(column.kind != "numeric" for column in columns) > 1
    for position in sorted({*labelled, 0, *foot, *_subtotals(numbers)}):
        row = grid.row(position)
        pairs = zip(row, columns, strict=True)
        labels = sum(bool(cell) for cell, column in pairs if column.kind != "numeric")
        label = labelled.get(position)
        at_foot = position >= count - FOOT_ROWS
        spans = [slice(totals[-1] + 1 if totals else 0, position)]
        spans += [slice(0, position)] if at_foot and totals else []
        spans += [slice(1, count)] if position == 0 else []
        if label is None:
            found = any(_adds_up_exactly(numbers, data, position, s) for s in spans)
        elif at_foot and label.kind in ("numeric", "date") and labels <= (label.kind == "date"):
            found = True
        else:
            bare = others and labels <= 1
            found = any(_adds_up(numbers, data, position, s, at_foot, bare) for s in spans)
        if found:
            totals.append(position)
            data[position] = False
        elif position == count - 1 and any(re.fullmatch(f"({_SUM}):?", c, re.I) for c in row):
            grid.notes.append(
                f"Row {grid.row_numbers[position]} is named like a total but does not add up the "
                "rows above, so it is kept. If it is not data, delete it from the file."
            )
    if totals and totals[-1] >= count - FOOT_ROWS:
        below = range(totals[-1] + 1, count)
        if all(any(map(_STATISTIC.fullmatch, grid.row(position))) for position in below):
            totals += below
    if totals:
        where = rows_named(grid.row_numbers[totals].tolist())
        grid.notes.append(f"Left out the totals in {where}.")
    return totals


def _subtotals(numbers: list[Floats]) -> list[int]:
    """Rows that each add up those since the last, from the top of the table to its foot."""
    for values in numbers[:SEARCHED_COLUMNS]:
        found, start, total = list[int](), 0, 0.0
        for position, value in enumerate(values):
            if position - start > LONGEST_GROUP:
                break
            if position - start >= 3 and value and _close(value, total, EXACT):
                found, start, total = [*found, position], position + 1, 0.0
            elif np.isfinite(value):
                total += value
            if len(found) > MOST_TOTALS:
                break
        if len(found) > 1 and found[-1] >= len(values) - FOOT_ROWS:
            return found
    return []


def _may_hold_label(column: Column) -> bool:
    if isinstance(column.values.dtype, pd.CategoricalDtype):
        return any(
            re.match(_LABEL, label, re.I) for label in column.values.dtype.categories.tolist()
        )
    return column.has_words


def _adds_up(
    numbers: list[Floats],
    data: Bools,
    position: int,
    span: slice,
    at_foot: bool,
    bare: bool,
) -> bool:
    """Rates do not add up, so half the columns suffice, or one if the row has no other labels."""
    agree = filled = 0
    telling, last = False, position == len(data) - 1
    for values in numbers:
        total, parts = values[position], _finite(values[span][data[span]])
        if not np.isfinite(total) or len(parts) < 2 or (total == 0 and not parts.any()):
            continue
        filled += 1
        is_sum = np.count_nonzero(parts) > 1 and _close(total, parts.sum(), ROUNDING)
        is_mean = (
            at_foot and parts.min() < parts.max() and _close(total, parts.mean(), 5 * ROUNDING)
        )
        if is_sum or is_mean:
            agree += 1
            telling = telling or (is_sum and last) or total % 1 != 0 or abs(total) > SMALL_COUNT
    return agree > 0 and (bare or (2 * agree >= filled and (telling or agree > 1)))


def _adds_up_exactly(numbers: list[Floats], data: Bools, position: int, span: slice) -> bool:
    """Whatever its label, its numbers are sums that chance would not give. Some may be rates."""
    filled = [values for values in numbers if not np.isnan(values[position])]

    def exceeds(values: Floats, rows: slice) -> bool:
        parts = _finite(values[span][rows][data[span][rows]])
        return bool(len(parts) and abs(values[position]) > 2 * np.abs(parts).max())

    if not any(exceeds(values, slice(GLANCE)) for values in filled):
        return False
    sums = [
        values
        for values in filled
        if np.count_nonzero(parts := _finite(values[span][data[span]])) >= 3
        and _close(values[position], parts.sum(), EXACT)
    ]
    beyond = sum(exceeds(values, slice(None)) for values in sums)
    long = len(data) > SMALL_COUNT or (len(sums) == len(filled) and len(data) > 11)
    most = 2 * len(sums) >= len(filled) and (len(sums) > 1 or long or len(numbers) > len(filled))
    return beyond > 0 and (most or (long and beyond > 1))


def _finite(values: Floats) -> Floats:
    return values[np.isfinite(values)].astype(np.float64, copy=False)


def _close(given: float, computed: float, tolerance: float) -> bool:
    return bool(abs(given - computed) <= tolerance * abs(computed))


def refuse_second_table(grid: Grid, columns: Sequence[Column]) -> None:
    """Its names would pass for stray words, and its rows for more of the first table's."""
    numeric = [place for place, column in enumerate(columns) if column.kind == "numeric"]
    if len(numeric) < 2 or not all(columns[place].has_words for place in numeric):
        return
    for position in np.flatnonzero(np.diff(grid.row_numbers[:-1]) > 1)[:MOST_TOTALS] + 1:
        row = grid.row(position)
        if all(shape_of(row[place]) == "word" for place in numeric):
            raise InputError(
                f"A second table starts in row {grid.row_numbers[position]}. "
                "Give each table its own file or sheet."
            )


def is_exported_index(name: str, column: Column) -> bool:
    """Row numbers that pandas or R wrote under no name, perhaps after filtering or shuffling."""
    values = np.asarray(column.values)
    if not _INDEX_NAME.fullmatch(name) or values.dtype.kind != "i" or values.min() < 0:
        return False
    if len(np.unique(values)) < len(values):
        return False
    rising = values[0] <= len(values) and (np.diff(values) > 0).all()
    return bool(name or rising or values.max() <= 2 * len(values))
