"""A table with typed columns and a record of where it came from."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from core.arrays import Bools, Ints
from core.errors import InputError
from core.wording import listing

Kind = Literal["numeric", "categorical", "date", "text"]

_SEPARATOR_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "bar": "|",
    "space": " ",
}
_SETTINGS = {
    "encoding": "The encoding (`encoding`) must be a name like utf-8, cp1252 or gbk",
    "separator": "The separator (`separator`) must be one character, or tab or space",
    "decimal": "The decimal mark (`decimal`) must be '.' or ','",
    "header_row": "The header row (`header_row`) must be a row number, or 0 for no header",
    "sheet": "The sheet (`sheet`) must be a sheet's name",
    "date_order": "The date order (`date_order`) must be dmy or mdy",
    "kinds": "A column's kind (`kinds`) must be numeric, categorical, date or text",
}


class ReadOptions(BaseModel):
    """How to read a file. Whatever is left as None is detected."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header_row: int | None = Field(default=None, ge=0)  # line or sheet row from 1; 0 for no header
    sheet: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    kinds: dict[str, Kind] = {}
    every_row: bool = False  # for rows to predict: keep empty rows, totals, footers and an index

    @classmethod
    def checked(cls, **options: Any) -> Self:
        """Like the constructor, but a bad option is an InputError that names the setting."""
        try:
            return cls(**options)
        except ValidationError as error:
            problem = error.errors()[0]
            setting = str(problem["loc"][0])
            if setting in _SETTINGS:
                raise InputError(f"{_SETTINGS[setting]}, not {problem['input']!r}.") from error
            raise InputError(
                f"There is no reading option {setting!r}. The options are {', '.join(_SETTINGS)}."
            ) from error

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        if encoding is None:
            return None
        try:
            "a".encode(encoding)  # refuses codecs that are not for text, like zip
        except LookupError as error:
            raise ValueError("unknown encoding") from error
        return codecs.lookup(encoding).name

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        if separator is None:
            return None
        separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise ValueError("not a separator")
        return separator


class Conventions(BaseModel):
    """How a model's training table wrote its cells, which settles what new rows leave in doubt."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    units: dict[str, str] = {}


@dataclass(frozen=True, eq=False)
class Dataset:
    """Position i of `frame` is data row i + 1, which is how specs and findings store a row.

    Column names are distinct, non-empty strings. Dtypes follow the kinds: numeric is float64 or
    int64, categorical is `category` with sorted text labels, date is datetime64, and text (free
    text and identifiers) is `str`.
    """

    name: str
    content_hash: str  # SHA-256 of the file, or of the values when there was no file
    frame: pd.DataFrame
    kinds: dict[str, Kind]
    # What the user calls each row: its number in a spreadsheet, or its label in a DataFrame.
    row_labels: pd.Index
    options: ReadOptions = field(default_factory=ReadOptions)  # what the user asked for
    read_as: ReadOptions = field(default_factory=ReadOptions)  # with the detected values filled in
    sheets: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # everything left out, merged or reinterpreted, in sentences
    units: dict[str, str] = field(default_factory=dict)  # written with a column's numbers
    guessed_decimal: bool = False  # no cell proved `read_as.decimal`
    truth: dict[str, float] | None = None  # a generated table's true coefficients, by term
    built_in: str | dict[str, Any] | None = None  # a sample's name, or a generated table's recipe
    # Only for rows to predict: the cells as written, and those in another unit than in training.
    written: pd.DataFrame | None = None
    other_units: dict[str, Bools] = field(default_factory=dict)

    def labels_of(self, rows: Sequence[int] | Ints) -> list[str]:
        """From data rows to what the user calls them."""
        labels = self.row_labels.take(np.asarray(rows, dtype=np.int64) - 1)
        return [str(label).removesuffix(" 00:00:00") for label in labels]

    def name_rows(self, rows: Sequence[int] | Ints, most: int = 4) -> str:
        """Data rows in a sentence, such as "row 3" or "rows 3 and 8"."""
        rest = [f"{len(rows) - most:,} more"] if len(rows) > most else []
        names = listing([*self.labels_of(rows[:most]), *rest], most + 1)
        return f"{'row' if len(rows) == 1 else 'rows'} {names}"
