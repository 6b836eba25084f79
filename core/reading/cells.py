"""The text of cells: how it is tidied, and which spellings mean that nothing is there."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from core.arrays import Bools, Ints

Cells = Any
"""One column: an Arrow array of text, or a NumPy array of floats if it held only numbers."""

STORED = "\ue000"
"""Prefix of a number that was stored as a number among text, so needs no decimal mark chosen."""

EXACT_INTEGERS = 2**53  # float64 holds every whole number below this

_INVISIBLE = re.compile(f"[\x00\x1a\u200b\u200e\u200f\ufeff{STORED}]")
_NEVER_A_LABEL = re.compile(
    r"|NaN|nan|NaT|NULL|null|<NA>|\\N|\?|[Nn]/[Aa]|Err:\d+"
    r"|#(N/A|N/D|NV|NA|[A-ZÄÖÜ_¡¿/0]{3,12}[!?])|#{3,}"
)
# Missing among numbers and dates, but possibly Namibia, "no garage" or a sign among labels.
_GAP_WORDS = frozenset(
    {"na", "n/a", "n.a.", "n.a", "nan", "none", "null", "(null)", "nil", "missing", "n.d.", "n/d"}
    | {"(blank)", "k.a.", "-", "--", "---", "–", "—", "−", ".", "..", "...", "…"}
)


def tidy(text: str) -> str:
    """Without padding or invisible characters, and with one spelling of spaces and accents."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def is_missing_label(text: str) -> bool:
    return _NEVER_A_LABEL.fullmatch(text) is not None


def is_missing_value(text: str) -> bool:
    return text.lower() in _GAP_WORDS or is_missing_label(text)


def spell(value: object) -> str:
    """A Python value as cell text. Whole numbers have no point, so 1.0 and 1 are one label."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return str(bool(value))
    if isinstance(value, int | np.integer):
        return f"{STORED}{value}"
    if isinstance(value, float | np.floating | Decimal):
        number = float(value)
        if number != number:
            return ""
        whole = number.is_integer() and abs(number) < EXACT_INTEGERS
        return f"{STORED}{int(number) if whole else number}"
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(abs(value.total_seconds()), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return "-" * (value.days < 0) + clock
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def from_values(values: Sequence[object]) -> Cells:
    if set(map(type, values)) <= {float, type(None)}:
        return np.array(values, dtype=np.float64)
    return pa.array([spell(value) for value in values], pa.large_string())


def is_text(cells: Cells) -> bool:
    return not isinstance(cells, np.ndarray)


@dataclass(frozen=True)
class Distinct:
    """A column as its different cells, so that each is cleaned once."""

    texts: list[str]  # tidied, so two may be equal
    raw: list[str]
    codes: Ints  # for each row, its place in `texts`
    counts: Ints

    @classmethod
    def of(cls, cells: Cells) -> "Distinct":
        whole = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else pa.array(cells)
        coded = isinstance(whole, pa.DictionaryArray)
        encoded = whole if coded else whole.dictionary_encode(null_encoding="encode")
        raw = [spell(value) for value in encoded.dictionary.to_pylist()]
        codes = encoded.indices.to_numpy().astype(np.int64)
        return cls([tidy(text) for text in raw], raw, codes, np.bincount(codes, minlength=len(raw)))

    def gaps(self) -> Bools:
        return np.array([is_missing_value(text) for text in self.texts], dtype=bool)


def as_written(cells: Cells) -> "pd.Series[Any]":
    if not is_text(cells):
        distinct = Distinct.of(cells)
        cells = pa.array(distinct.raw, pa.large_string()).take(distinct.codes)
    return pd.Series(pd.array(cells, dtype="str")).str.removeprefix(STORED)
