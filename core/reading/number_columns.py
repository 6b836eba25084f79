"""Whether a column of text holds numbers, and what they are."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from core.arrays import Bools, Floats
from core.data.exclusions import ID_WORDS, NUMBER_WORDS, name_words
from core.reading.cells import EXACT_INTEGERS, STORED, Cells, Distinct
from core.reading.number_text import (
    DURATION,
    Mark,
    Number,
    is_bound,
    is_code,
    is_currency,
    parse_duration,
    parse_number,
)

PLAIN_GAPS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"]
GLANCE = 50  # cells looked at before a whole column is tried one way
LONGEST_QUANTITY = 15  # digits; longer whole numbers of one length are account numbers
FEW_LEVELS = 12  # up to this many numbers and a recurring word are a scale: 0, 1, 2, "3+"

_TIME_WORDS = {"second", "sec", "minute", "min", "hour", "hr", "day", "age"}
_CODE_WORDS = {*ID_WORDS, *NUMBER_WORDS, "fip", "state", "region", "district", "department", "dept"}
_DASHES = ("-", "–", "—")
_AMOUNT = re.compile(r"\(.*\d.*\)|.*\d[,.]\d{3}[,.]\d.*")
_GAPS = pa.array(PLAIN_GAPS)
_PLAIN = {mark: re.compile(rf"[-+]?(\d*[{mark}])?\d+([eE][-+]?\d+)?") for mark in ".,"}
_PROVES = {mark: re.compile(rf"(?![-+]?[1-9]\d?\d?[{mark}]\d{{3}}$).*[{mark}]") for mark in ".,"}


def plain_mark(texts: Iterable[str]) -> Mark | None:
    """The decimal mark, if the cells are bare numbers and one of them proves it."""
    filled = [text.strip() for text in texts if text not in PLAIN_GAPS]
    marks: tuple[Mark, ...] = (".", ",")
    for mark in marks:
        if all(map(_PLAIN[mark].fullmatch, filled)) and any(map(_PROVES[mark].match, filled)):
            return mark
    return None


@dataclass(frozen=True)
class PlainNumbers:
    values: NDArray[Any]
    mark: Mark | None


def plain_numbers(cells: Cells, decimal: Mark | None) -> PlainNumbers | None:
    """The quick way, for a column of bare numbers that leaves nothing to decide or report."""
    glance = [text or "" for text in cells.slice(0, GLANCE).to_pylist()]
    whole = all(text in PLAIN_GAPS or text.lstrip("-").isdigit() for text in glance)
    mark = None if whole else plain_mark(glance)
    if not whole and (mark is None or decimal not in (None, mark)):
        return None
    if mark == ",":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    target = pa.int64() if whole else pa.float64()
    numbers = _cast(cells, target) if all(text not in PLAIN_GAPS for text in glance) else None
    if numbers is None:
        cells = pc.if_else(pc.is_in(cells, _GAPS), None, pc.ascii_trim_whitespace(cells))
        numbers = _cast(cells, target)
    if numbers is None:
        return None
    values = np.array(numbers)  # a copy, as Arrow lends its memory read-only
    if whole:
        lengths = pc.binary_length(cells)
        longest = pc.max(lengths).as_py() or 0
        if longest > LONGEST_QUANTITY:
            return None
        if (
            longest > 1
            and pc.any(pc.and_(pc.starts_with(cells, "0"), pc.greater(lengths, 1))).as_py()
        ):
            return None
    return PlainNumbers(values, mark)


def _cast(cells: Cells, target: Any) -> Cells | None:
    try:
        return cells.cast(target)
    except pa.ArrowInvalid:
        return None


def narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """Whole numbers as int64, whether the file wrote 12 or 12.0."""
    if values.dtype.kind == "f" and all(
        np.all((part == np.floor(part)) & (np.abs(part) < EXACT_INTEGERS))
        for part in (values[:GLANCE], values)
    ):
        return values.astype(np.int64)
    return values


def are_codes(name: str, distinct: Distinct) -> bool:
    digits = [text for text in distinct.texts if text.isdigit()]
    lengths = set(map(len, digits))
    typed = not any(text.startswith(STORED) for text in distinct.raw)
    if typed and len(lengths) == 1 and max(lengths) > LONGEST_QUANTITY:
        return True
    if not (padded := [text for text in digits if is_code(text)]):
        return False
    # Clocks and calendars pad quantities to two digits.
    words = {word.removesuffix("s") for word in name_words(name)}
    counted = bool(words & _TIME_WORDS) or (len(digits) > FEW_LEVELS and not words & _CODE_WORDS)
    return max(map(len, padded)) > 2 or not counted


@dataclass(frozen=True)
class WrittenNumbers:
    """Each distinct cell's value under both decimal marks, before one is chosen."""

    distinct: Distinct
    with_point: Floats
    with_comma: Floats
    strays: Bools  # neither missing nor a number in the column's unit
    other_unit: Bools  # the strays that are numbers
    unit: str
    other_units: tuple[str, ...]
    zero_dashes: bool  # a bare dash was read as zero

    @classmethod
    def of(cls, distinct: Distinct, unit: str | None = None) -> "WrittenNumbers":
        """Without a `unit`, the column's commonest one counts."""
        gaps = distinct.gaps()
        numbers = [
            _stored(text) if raw.startswith(STORED) else parse_number(text)
            for raw, text in zip(distinct.raw, distinct.texts, strict=True)
        ]
        if unit == DURATION or any(n and n.unit == DURATION for n in numbers):
            numbers = _with_short_durations(numbers, distinct.texts)
        units = _agreeing_units(numbers, distinct.counts.tolist(), unit)
        dashes = np.array([text in _DASHES for text in distinct.texts], dtype=bool)
        # Accounts write zero as a dash, so there it is one unless a zero is written out too.
        if zero_dashes := bool(dashes.any()) and _are_amounts(distinct, numbers, max(units)):
            numbers = [
                Number(0.0, 0.0) if dash else n for n, dash in zip(numbers, dashes, strict=True)
            ]
        readings = np.array(
            [
                (n.with_point, n.with_comma) if n and n.unit in units else (np.nan, np.nan)
                for n in numbers
            ]
        ).reshape(-1, 2)
        strays = np.isnan(readings).all(axis=1) & ~gaps
        other_unit = np.array([n is not None and n.unit not in units for n in numbers], dtype=bool)
        others = tuple(sorted({n.unit for n in numbers if n and n.unit} - units))
        return cls(
            distinct,
            readings[:, 0],
            readings[:, 1],
            strays,
            other_unit,
            max(units),
            others,
            zero_dashes,
        )

    def proving(self, mark: Mark) -> Bools:
        point, comma = np.isnan(self.with_point), np.isnan(self.with_comma)
        return comma & ~point if mark == "." else point & ~comma

    @property
    def marks(self) -> set[Mark]:
        both: tuple[Mark, ...] = (".", ",")
        return {mark for mark in both if self.proving(mark).any()}

    @property
    def ambiguous(self) -> Bools:
        return (self.with_point < self.with_comma) | (self.with_point > self.with_comma)

    @property
    def either(self) -> Floats:
        return np.where(np.isnan(self.with_point), self.with_comma, self.with_point)

    def rows(self, chosen: Bools) -> int:
        return int(self.distinct.counts[chosen].sum())

    @property
    def share(self) -> float:
        """Of the filled cells, how many are numbers."""
        numbers, strays = self.rows(~np.isnan(self.either)), self.rows(self.strays)
        return numbers / (numbers + strays) if strays else 1.0

    @property
    def bounds(self) -> Bools:
        pairs = zip(self.strays.tolist(), self.distinct.texts, strict=True)
        return np.array([stray and is_bound(text) for stray, text in pairs], dtype=bool)

    @property
    def mixes_units(self) -> bool:
        """Leaving out the rows of one unit would leave out the large values, or the small."""
        return bool(self.unit and self.other_units) and self.rows(self.other_unit) > 1

    @property
    def convincing(self) -> bool:
        """Whether the cells that are not numbers are slips, and not labels in their own right."""
        if self.rows(self.strays) <= 1:
            return self.share > 2 / 3
        if np.count_nonzero(~np.isnan(self.either)) <= FEW_LEVELS:
            # "3+" belongs to the scale, and "refused" does not.
            scale = any(
                re.search(r"\d", self.distinct.texts[k]) for k in np.flatnonzero(self.strays)
            )
            return self.share >= (0.99 if scale else 0.85)
        return self.share >= (0.5 if (self.strays & ~self.bounds).sum() <= 3 else 0.9)


def _are_amounts(distinct: Distinct, numbers: list[Number | None], unit: str) -> bool:
    if any(n and 0 in (n.with_point, n.with_comma) for n in numbers):
        return False
    return is_currency(unit) or any(map(_AMOUNT.fullmatch, distinct.texts))


def _with_short_durations(
    numbers: list[Number | None], texts: Iterable[str]
) -> list[Number | None]:
    """Beside times in full, 3:45 is minutes and seconds or hours and minutes: the nearer one."""
    whole = [abs(n.with_point) for n in numbers if n and n.unit == DURATION]
    usual = np.median(whole) if whole else 0.0

    def nearer(text: str) -> Number | None:
        short, long = parse_duration(text), parse_duration(f"{text}:00")
        hours = short and long and abs(short.with_point * long.with_point) < usual**2
        return long if hours and min(whole) >= 3600 and int(text.split(":")[0]) < 24 else short

    return [n or nearer(text) for n, text in zip(numbers, texts, strict=True)]


def _stored(text: str) -> Number:
    return Number(float(text), float(text))


def _agreeing_units(numbers: list[Number | None], counts: list[int], known: str | None) -> set[str]:
    """The column's one unit, and "" if numbers without it can be taken to share it."""
    # Beside 25%, a bare 30 may be 0.3 or 30.
    bare_above_one = any(n and not n.unit and abs(n.with_point) > 1 for n in numbers)
    if known:
        return {known} if known == "%" and bare_above_one else {known, ""}
    rows: Counter[str] = Counter()
    for number, count in zip(numbers, counts, strict=True):
        if number:
            rows[number.unit] += count
    bare = rows.pop("", 0)
    if not rows:
        return {""}
    unit, count = rows.most_common(1)[0]
    if unit == "%" and bare_above_one:
        return {unit} if count > bare else {""}
    return {unit, ""} if count >= bare or unit == "%" or is_currency(unit) else {""}
