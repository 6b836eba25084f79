"""How to read a file, which a spec stores beside the model."""

import codecs
from functools import partial
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError, field_validator

from core.errors import InputError
from core.options import option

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
reading = partial(option, section="Reading the file")


class ReadOptions(BaseModel):
    """How to read a file. Whatever is left as None is detected."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    encoding: str | None = reading(None, "Encoding", "Such as utf-8, cp1252 or gbk.")
    separator: str | None = reading(None, "Separator", "The character between cells, or tab.")
    decimal: Literal[".", ","] | None = reading(None, "Decimal mark", "The decimal mark.")
    header_row: NonNegativeInt | None = reading(
        None, "Header row", "The line with the names, from 1; 0 for none."
    )
    sheet: str | None = reading(None, "Sheet", "The sheet of a workbook.")
    date_order: Literal["dmy", "mdy"] | None = reading(None, "Date order", "Day or month first.")
    kinds: dict[str, Kind] = reading(
        {}, "Kinds", "numeric, categorical, date or text.", metavar="COLUMN=KIND", flag="--kind"
    )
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
    """How a model's training table was written, which settles what new rows leave in doubt."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    units: dict[str, str] = {}
