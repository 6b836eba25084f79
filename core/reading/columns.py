"""Gives each column of cells its kind and values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from core.arrays import Bools
from core.errors import InputError
from core.read_options import Conventions, Kind, ReadOptions
from core.reading import wording
from core.reading.cells import Cells, Distinct, is_missing_value, is_text
from core.reading.dates import Order, is_date, may_be_numeric_dates, parse_dates, spell_numeric_date
from core.reading.labels import as_categories, as_text, label_texts, mostly_distinct
from core.reading.number_columns import GLANCE, WrittenNumbers, are_codes, narrowed, plain_numbers
from core.reading.number_text import DURATION, Mark, parse_number
from core.reading.wording import quoted

DATE_SHARE = 0.8  # of the filled cells; the rest are named as strays
_FIRST = {"dmy": "day", "mdy": "month"}
_MARK_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class Column:
    kind: Kind
    values: NDArray[Any] | pd.Series
    has_words: bool = True  # False when every cell was a number or missing


class ColumnReader:
    """Reads one table's columns together, since one column can settle another's decimal mark.

    `options.separator` is None for a workbook. `row_labels` are what notes call the rows.
    """

    def __init__(
        self, options: ReadOptions, row_labels: "pd.Index[Any]", like: Conventions
    ) -> None:
        self.options = options
        self.row_labels = row_labels
        self.like = like
        self.notes: list[str] = []
        self.marks: set[Mark] = set()
        self.guessed_marks: set[Mark] = set()
        self.orders: set[Order] = set()
        self.units: dict[str, str] = {}
        self.bounds: dict[str, str] = {}
        self.other_units: dict[str, Bools] = {}

    @property
    def settled(self) -> dict[str, Any]:
        """The decimal mark and date order in use, where the table has just one."""
        marks = self.marks or self.guessed_marks
        return {
            "decimal": self.options.decimal or (min(marks) if len(marks) == 1 else None),
            "date_order": self.options.date_order
            or (min(self.orders) if len(self.orders) == 1 else None),
        }

    @property
    def guessed_decimal(self) -> bool:
        return bool(self.guessed_marks) and not self.marks

    def read(self, columns: Iterable[tuple[str, Cells]]) -> dict[str, Column]:
        started = {name: self._start(name, cells) for name, cells in columns}
        read = {
            name: column if isinstance(column, Column) else self._numbers(name, column)
            for name, column in started.items()
        }
        for name, column in read.items():
            guessed = column.kind == "numeric" and name not in self.options.kinds
            if guessed and may_be_numeric_dates(name, column.values):
                self.notes.append(
                    f"{quoted(name)} is read as numbers but may hold dates. "
                    f"If it does, {wording.set_kind(name, 'date')}."
                )
        return read

    def _start(self, name: str, cells: Cells) -> Column | WrittenNumbers:
        kind = self.options.kinds.get(name)
        if kind in (None, "numeric"):
            if not is_text(cells):
                if self.options.separator:
                    self.marks.add(".")
                return Column("numeric", narrowed(cells), False)
            if plain := plain_numbers(cells, self.options.decimal):
                self.marks.update([plain.mark] if plain.mark else [])
                return Column("numeric", narrowed(plain.values), False)
        distinct = Distinct.of(cells)
        spread = distinct.texts[:: max(1, len(distinct.texts) // GLANCE)]
        glance = [text for text in spread if not is_missing_value(text)]
        if kind == "numeric" or (kind is None and (not glance or any(map(parse_number, glance)))):
            numbers = WrittenNumbers.of(distinct, self.like.units.get(name))
            if kind == "numeric" or self._are_numbers(name, numbers):
                self.marks |= numbers.marks
                return numbers
        if kind == "date" or (kind is None and any(map(is_date, glance))):
            dates = self._dates(name, distinct, forced=kind == "date")
            if dates:
                return dates
        labels = label_texts(distinct, declared=kind is not None)
        if kind == "text" or (kind is None and mostly_distinct(distinct, labels)):
            return Column("text", as_text(distinct, labels))
        return Column(
            "categorical",
            as_categories(name, distinct, labels, self.notes, declared=kind is not None),
        )

    def _are_numbers(self, name: str, numbers: WrittenNumbers) -> bool:
        if numbers.share < 0.5 and not (
            numbers.mixes_units and (numbers.strays == numbers.other_unit).all()
        ):
            return False
        if numbers.mixes_units:
            units = wording.listed([quoted(unit) for unit in (numbers.unit, *numbers.other_units)])
            self.notes.append(
                f"{quoted(name)} mixes the units {units}, so it is not read as numbers. Write it "
                "in one unit."
            )
            return False
        if are_codes(name, numbers.distinct):
            cause = "codes (leading zeros or very long numbers)"
        elif numbers.convincing:
            return True
        else:
            cause = f"numbers and other text ({self._examples(numbers.distinct, numbers.strays)})"
        self.notes.append(
            f"{quoted(name)} holds {cause}, so its cells are kept as written. "
            f"To read them as numbers, {wording.set_kind(name, 'numeric')}."
        )
        return False

    def _numbers(self, name: str, numbers: WrittenNumbers) -> Column:
        distinct, strays, values = numbers.distinct, numbers.strays, numbers.either
        foreign = numbers.other_unit & (name in self.like.units)
        if mark := self.options.decimal:
            misfits = numbers.proving("," if mark == "." else ".")
            if numbers.rows(misfits) > max(1, numbers.rows(~np.isnan(values)) / 10):
                raise InputError(
                    f"{quoted(name)} has numbers that do not fit a decimal {_MARK_NAMES[mark]}: "
                    f"{self._examples(distinct, misfits)}. Correct them or {wording.SET_DECIMAL}."
                )
            values = numbers.with_point if mark == "." else numbers.with_comma
            strays = strays | misfits
        elif numbers.ambiguous.any():
            self.guessed_marks.add(mark := self._settle_mark(name, numbers))
            if mark == ",":
                values = np.where(numbers.ambiguous, numbers.with_comma, values)
        elif len(numbers.marks) == 2:
            self.notes.append(f"{quoted(name)} mixes decimal points and commas. Both were read.")
        if (bounds := numbers.bounds).any():
            self.bounds[name] = distinct.texts[int((distinct.counts * bounds).argmax())]
        if numbers.zero_dashes:
            self.notes.append(
                f"In {quoted(name)}, a dash is read as 0. If it means missing, leave those cells "
                "empty."
            )
        elif "-" in distinct.texts and not (values == 0).any() and numbers.unit != DURATION:
            self.notes.append(
                f"In {quoted(name)}, a dash is read as missing. If it means zero, write 0."
            )
        self._report_strays(name, distinct, strays & ~foreign, "number", ~np.isnan(values))
        if foreign.any():
            self.other_units[name] = foreign[distinct.codes]
            self.notes.append(
                f"The model has {quoted(name)} in {quoted(numbers.unit)}, so other units are read "
                f"as missing: {self._examples(distinct, foreign)}."
            )
        if numbers.unit:
            self.units[name] = numbers.unit
        if numbers.unit == "%":
            self.notes.append(f"Percentages in {quoted(name)} are read as shares: 25% is 0.25.")
        elif numbers.unit == DURATION:
            self.notes.append(f"The times in {quoted(name)} are read as seconds.")
        elif numbers.unit:
            self.notes.append(f"The numbers in {quoted(name)} are in {quoted(numbers.unit)}.")
        return Column("numeric", narrowed(values[distinct.codes]), bool(strays.any()))

    def _settle_mark(self, name: str, numbers: WrittenNumbers) -> Mark:
        """Decide whether 1,234 or 1.234 is about one or about a thousand."""
        first = int(np.argmax(numbers.ambiguous))
        text = numbers.distinct.texts[first]
        own = numbers.marks
        proof = numbers.rows(numbers.proving(".") | numbers.proving(","))
        marks = own if proof >= numbers.rows(numbers.ambiguous) else self.marks
        separator, trained = self.options.separator, self.like.decimal
        # A separator that is not the training file's may point to the other mark.
        doubted = (
            not marks
            and self.like.separator not in (None, separator)
            and (separator, trained) in ((",", ","), (";", "."))
        )
        if trained and marks <= {trained} and not doubted:
            return trained
        if separator == "," and "." in text and "," not in own and not doubted:
            return "."
        mark: Mark = "," if marks == {","} else "."
        # Points are the rule, except where semicolons hint at a country of decimal commas.
        usual = separator == "," or ("." in text and separator != ";")
        if doubted or len(marks) == 2 or not (marks or usual):
            raise InputError(
                f"In {quoted(name)}, {self._examples(numbers.distinct, numbers.ambiguous, 1)} "
                f"could be {numbers.with_point[first]:g} or {numbers.with_comma[first]:g}. "
                f"To say which, {wording.SET_DECIMAL}."
            )
        if not marks or (not own and mark not in text):
            value = (numbers.with_point if mark == "." else numbers.with_comma)[first]
            self.notes.append(
                f"In {quoted(name)}, {quoted(text)} is read as {value:g}. "
                f"If that is wrong, {wording.SET_DECIMAL}."
            )
        return mark

    def _dates(self, name: str, distinct: Distinct, *, forced: bool) -> Column | None:
        texts = list(map(spell_numeric_date, distinct.texts)) if forced else distinct.texts
        dates = parse_dates(texts, self.options.date_order)
        if dates.order and dates.order != self.like.date_order:
            self._refuse_other_order(name, texts, dates.order)
        if dates.undecided and self.like.date_order:
            dates = parse_dates(texts, self.like.date_order)
        read = ~np.isnat(dates.values)
        strays = ~read & ~distinct.gaps()
        if (
            not forced
            and distinct.counts[read].sum() < DATE_SHARE * distinct.counts[read | strays].sum()
        ):
            if self.options.date_order and all(map(is_date, np.array(distinct.texts)[strays])):
                self.notes.append(
                    f"{quoted(name)} is not read as dates, as the chosen order does not fit "
                    f"{self._examples(distinct, strays, 1)}. To read it, {wording.SET_DATE_ORDER}."
                )
            return None
        if dates.undecided and forced:
            raise InputError(
                f"In {quoted(name)}, {quoted(dates.undecided)} could have the day or the month "
                f"first. To read it as dates, {wording.SET_DATE_ORDER}."
            )
        if dates.undecided:
            self.notes.append(
                f"{quoted(name)} is kept as text, because {quoted(dates.undecided)} could have "
                f"the day or the month first. To read it as dates, {wording.SET_DATE_ORDER}."
            )
            return Column("text", as_text(distinct, label_texts(distinct)))
        self.orders.update([dates.order] if dates.order else [])
        self._report_strays(name, distinct, strays, "date", read)
        return Column("date", dates.values[distinct.codes])

    def _refuse_other_order(self, name: str, texts: list[str], order: Order) -> None:
        """Some dates prove an order that is not the model's, and others may read both ways."""
        if self.options.date_order or not self.like.date_order:
            return
        own, trained = (parse_dates(texts, each).values for each in (order, self.like.date_order))
        if ((own < trained) | (own > trained)).any():
            raise InputError(
                f"Some dates in {quoted(name)} have the {_FIRST[order]} first, and the model's had "
                f"the {_FIRST[self.like.date_order]} first. Correct them or "
                f"{wording.SET_DATE_ORDER}."
            )

    def _report_strays(
        self,
        name: str,
        distinct: Distinct,
        strays: Bools,
        noun: str,
        read: Bools,
    ) -> None:
        if not strays.any():
            return
        examples = self._examples(distinct, strays)
        if not read.any():
            raise InputError(
                f"{quoted(name)} holds no {noun}s: it has {examples}. "
                f"Correct the cells or {wording.set_kind(name, 'categorical')}."
            )
        self.notes.append(
            f"In {quoted(name)}, text that is not a {noun} is read as missing: {examples}."
        )

    def _examples(self, distinct: Distinct, chosen: Bools, most: int | None = None) -> str:
        rows = np.flatnonzero(chosen[distinct.codes])[:most]
        shown: Sequence[str] = [
            f"{quoted(distinct.texts[distinct.codes[row]])} in row {self.row_labels[row]}"
            for row in rows[: wording.EXAMPLES]
        ]
        return wording.listed(shown, len(rows))
