"""Phrases that the reader's notes and messages share.

They name a setting in words, and then by its Python keyword. The terminal swaps the keyword for
its flag, and a page drops it, since the words are the label of a control.
"""

import re
from collections.abc import Sequence

SET_ENCODING = "set the encoding (`encoding`)"
SET_SEPARATOR = "set the separator (`separator`)"
SET_DECIMAL = "set the decimal mark (`decimal`)"
SET_HEADER = "set the header row (`header_row`)"
SET_SHEET = "choose the sheet (`sheet`)"
SET_DATE_ORDER = "set the date order (`date_order`)"
FORMATS = "Give a CSV, Excel, ODS, Parquet, Arrow, JSON Lines, Stata, SPSS or SAS file."
ALIGNED = (
    "The file is text aligned in columns, with cells that are empty or hold spaces. Save it as CSV."
)

EXAMPLES = 5  # enough to find the rest, few enough for one line
LONGEST_QUOTE = 60


# Notes that were stored in format 1 have the flag in the keyword's place.
_KEYWORD = re.compile(
    r" \((?:`|--)(encoding|separator|decimal|header.row|sheet|date.order|kind)s?`?"
    r"( .*?=(?:numeric|categorical|date|text))?\)"
)


def with_flags(message: str) -> str:
    return _KEYWORD.sub(lambda m: f" (--{m[1].replace('_', '-')}{m[2] or ''})", message)


def without_keywords(message: str) -> str:
    return _KEYWORD.sub("", message)


def set_kind(column: str, kind: str) -> str:
    return f"set the column's kind to {kind} (`kinds` {column}={kind})"


def quoted(text: str) -> str:
    shown = " ".join(text.split())
    return f"'{shown}'" if len(shown) <= LONGEST_QUOTE else f"'{shown[:LONGEST_QUOTE]}…'"


def listed(items: Sequence[object], total: int | None = None) -> str:
    """The first few items, and how many of `total` are not shown."""
    shown = items[:EXAMPLES]
    rest = (len(items) if total is None else total) - len(shown)
    return ", ".join(map(str, shown)) + (f" and {rest:,} more" if rest else "")


def rows_named(numbers: Sequence[int]) -> str:
    return f"row{'' if len(numbers) == 1 else 's'} {listed(numbers)}"
