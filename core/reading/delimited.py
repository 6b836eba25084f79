"""The cells of a CSV or other separated text file."""

import csv
from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.errors import InputError
from core.progress import Progress
from core.read_options import ReadOptions
from core.reading.cells import Cells, is_text
from core.reading.dialect import find_dialect, split
from core.reading.grid import Grid, blanks
from core.reading.layout import OPENING_ROWS, find_layout
from core.reading.limits import Limits
from core.reading.number_columns import plain_mark
from core.reading.parsing import Plan, parse
from core.reading.text import CHUNK, TextFile
from core.reading.wording import SET_ENCODING, SET_HEADER, SET_SEPARATOR

OPENING_CHARACTERS = 1_000_000
FEWEST_OPENING_LINES = 12  # however wide the table
LONGEST_LINE = 16_000_000  # characters
BLOCK_BYTES_PER_COLUMN = 4_000  # wide tables need large blocks, or each holds only a few rows
ROWS_GLANCED = 12
LARGE_BYTES = 32_000_000  # from here a second core saves time that can be felt


def read_delimited(
    text: TextFile, options: ReadOptions, limits: Limits, progress: Progress
) -> tuple[Grid, ReadOptions]:
    """The grid, and the settings that were used."""
    lines, plan = opening(text, options, limits)
    separator = plan.separator
    width = len(plan.layout.names) or plan.width
    if text.line_ends > min(limits.rows, limits.cells // width):  # refused before it takes memory
        limits.check_shape(text.records() - plan.lines_before_data, width)
    utf8 = text.as_utf8(aligned=separator == " ")
    large = utf8.size > LARGE_BYTES and lines[-1].endswith("\n")
    try:
        try:
            grid = _read_body(utf8, replace(plan, in_pieces=large), limits, progress)
        except pa.ArrowInvalid:  # a word far down a column of floats, or a very long row
            careful = replace(
                plan, floats=frozenset(), block_bytes=max(plan.block_bytes, LONGEST_LINE)
            )
            grid = _read_body(utf8, careful, limits, progress)
    except pa.ArrowInvalid as error:
        _check_quotes(utf8, plan)  # which also decodes the whole file
        raise InputError(
            f"The file's rows could not be split into cells. Check its quotes or {SET_SEPARATOR}."
        ) from error
    if options.every_row and blanks(grid.columns[0]).any():
        grid.drop_rows(_blank_lines(utf8, plan, len(grid.row_numbers)))
    if any(f'{separator} "' in line for line in lines):
        grid.columns = [_unquoted(cells) for cells in grid.columns]
    if options.encoding is None and not text.encoding.startswith("utf"):
        grid.notes.append(
            f"The text is read as {text.encoding}. If letters look wrong, {SET_ENCODING}."
        )
    used = {"encoding": text.encoding, "separator": separator, "header_row": plan.layout.header_row}
    return grid, options.model_copy(update=used)


def opening(text: TextFile, options: ReadOptions, limits: Limits) -> tuple[list[str], Plan]:
    """The first lines, and what they say of the whole file."""
    lines = _opening_lines(text, options.header_row or 0)
    dialect = find_dialect(lines, options.separator)
    if dialect.declared:
        lines[0] = "\n"
    if dialect.separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    return lines, _plan(lines, dialect.separator, options, limits)


def _opening_lines(text: TextFile, header_row: int) -> list[str]:
    lines: list[str] = []
    size = filled = 0
    with text.lines() as stream:
        while line := stream.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE:
                raise InputError(f"Line {len(lines) + 1} is too long to be a row of a table.")
            lines.append(line)
            size += len(line)
            filled += bool(line.strip())
            enough = FEWEST_OPENING_LINES if size > OPENING_CHARACTERS else OPENING_ROWS
            if (
                filled >= header_row + enough
                or len(lines) > OPENING_CHARACTERS
                or size > LONGEST_LINE
            ):
                break
    return [lines[0].removeprefix("\ufeff"), *lines[1:]] if lines else []


def _plan(lines: list[str], separator: str, options: ReadOptions, limits: Limits) -> Plan:
    reader = split(lines, separator)
    rows, lines_read = [], [0]
    for row in reader:
        limits.check_shape(0, len(row) - 1)  # one more may be a trailing separator
        rows.append(row)
        lines_read.append(reader.line_num)
    layout = find_layout(rows, options.header_row)
    skipped = lines_read[layout.rows_before_data]
    body = [row for row in rows[layout.rows_before_data :] if any(row)]
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else 0
    if layout.names and usual == len(layout.names) + 1 and _has_row_names(lines[skipped:], body):
        layout = replace(layout, names=["", *layout.names])
    named = max((place for place, name in enumerate(layout.names, 1) if name), default=0)
    width = max(usual, named, 1) if layout.names else max(usual, len(body[0]))
    if any(any(row[width:]) for row in body):
        width = max(width, len(layout.names))
    glance = [row for row in body[:ROWS_GLANCED] if len(row) == width]
    floats = _float_columns(glance, layout.names, options)
    block_bytes = max(
        CHUNK, BLOCK_BYTES_PER_COLUMN * width, 4 * sum(map(len, lines[: skipped + 1]))
    )
    return Plan(separator, layout, skipped, width, floats, block_bytes, in_pieces=False)


def _float_columns(
    rows: list[list[str]], header: list[str], options: ReadOptions
) -> frozenset[int]:
    """The first column always stays text, since totals and footnotes are written there."""
    # An override works on the cell's text, and rows to predict are handed back as written.
    # A made-up name has no known place yet.
    overridden = {name for name, kind in options.kinds.items() if kind != "numeric"}
    made_up = len(set(header) - {""}) < max(len(header), 1)
    if options.decimal == "," or options.every_row or (overridden and made_up):
        return frozenset()
    return frozenset(
        place
        for place, cells in enumerate(zip(*rows, strict=True))
        if place and overridden.isdisjoint(header[place : place + 1]) and plain_mark(cells) == "."
    )


def _has_row_names(lines: list[str], body: list[list[str]]) -> bool:
    """R's write.table starts each row with a quoted name that has no cell in the header."""
    distinct = len({row[0] for row in body}) == len(body)
    return distinct and lines[0].startswith('"') and any(row[-1] for row in body)


def _read_body(text: TextFile, plan: Plan, limits: Limits, progress: Progress) -> Grid:
    parsed = parse(text, plan, limits, progress)
    columns, ragged = parsed.columns, parsed.ragged
    # A piece that ends inside quotes leaves one of these signs too.
    if text.has_quotes and (ragged or any(map(_has_line_break, columns))):
        if plan.in_pieces:
            del parsed, columns
            return _read_body(text, replace(plan, in_pieces=False), limits, progress)
        _check_quotes(text, plan)
    first = plan.layout.rows_before_data + 1
    header = (plan.layout.names + [""] * plan.width)[: plan.width]
    grid = Grid(header, columns, np.arange(parsed.rows) + first, list(plan.layout.notes))
    if ragged:
        _put_back(grid, ragged, plan)
    _check_unnamed_cells(grid, plan)
    return grid


def _blank_lines(text: TextFile, plan: Plan, rows: int) -> list[int]:
    """Lines that are no row, unlike `,,`. In one column, a blank above a value is an empty cell."""
    with text.lines() as stream:
        records = split(islice(stream, plan.lines_before_data, None), plan.separator)
        blank = [place for place, record in enumerate(records) if not record and place < rows]
    if plan.width > 1:
        return blank
    return [place for index, place in enumerate(blank) if rows - place == len(blank) - index]


def _has_line_break(cells: Cells) -> bool:
    return is_text(cells) and any(
        b"\n" in (data := chunk.buffers()[2].to_pybytes()) or b"\r" in data
        for chunk in cells.chunks
    )


def _check_quotes(text: TextFile, plan: Plan) -> None:
    """The fast parser lets a quote that is never closed swallow the rows after it."""
    with text.lines() as stream:
        reader = split(stream, plan.separator, strict=True)
        while True:
            start = reader.line_num + 1
            try:
                if next(reader, None) is None:
                    return
            except csv.Error as error:
                if reader.line_num > max(start, plan.lines_before_data):
                    raise InputError(
                        f'Line {start} opens a quote (") that is not closed. Close or remove it.'
                    ) from error


def _put_back(grid: Grid, ragged: dict[int, str], plan: Plan) -> None:
    """Return the rows with too few or too many cells to their places."""
    rows = []
    for position, line in ragged.items():
        row, number = next(split([line], plan.separator)), int(grid.row_numbers[position])
        if any(cell.strip() for cell in row[plan.width :]):
            raise _too_many_cells(number, len(row), plan.width, plan)
        if any(grid.header[len(row) :]) or (len(row) < plan.width and not plan.layout.names):
            grid.short_rows.add(number)
        rows.append(row + [""] * (plan.width - len(row)))
    is_ragged = np.zeros(len(grid.row_numbers), dtype=bool)
    is_ragged[list(ragged)] = True
    order = np.argsort(np.argsort(is_ragged, kind="stable"))
    for place, cells in enumerate(grid.columns):
        texts = [row[place] for row in rows]
        if is_text(cells):
            extra = pa.array(texts, pa.string())
            grid.columns[place] = pa.chunked_array([*cells.chunks, extra]).take(order)
        else:
            extra = pa.array([text.strip() or "nan" for text in texts]).cast(pa.float64())
            grid.columns[place] = np.concatenate([cells, extra])[order]


def _check_unnamed_cells(grid: Grid, plan: Plan) -> None:
    named = len(plan.layout.names)
    for cells in grid.columns[named:] if named else []:
        if len(filled := grid.row_numbers[~blanks(cells)]):
            raise _too_many_cells(int(filled[0]), plan.width, named, plan)


def _too_many_cells(number: int, found: int, expected: int, plan: Plan) -> InputError:
    return InputError(
        f"Row {number} has {found} cells but the table has {expected} columns. Put quotes around "
        f"any cell that contains {plan.separator!r}, or {SET_SEPARATOR}, or {SET_HEADER}."
    )


def _unquoted(cells: Cells) -> Cells:
    """After a separator and a space, the fast parser takes quotes to be part of the cell."""
    return pc.replace_substring_regex(cells, r'^ +"(.*)" *$', r"\1") if is_text(cells) else cells
