"""A table with typed columns and a record of where it came from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Bools, Ints
from core.read_options import Kind, ReadOptions
from core.wording import listing


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Position i of `frame` is data row i + 1, which is how specs and findings store a row.

    Column names are distinct, non-empty strings. Dtypes follow the kinds: numeric is float64 or
    int64, categorical is `category` with sorted text labels, date is datetime64, and text (free
    text and identifiers) is `str`.

    >>> table = linlens.read_table("houses.csv")
    >>> table.frame, table.kinds, table.notes
    """

    name: str
    frame: pd.DataFrame
    kinds: dict[str, Kind]
    # What the user calls each row: its number in a spreadsheet, or its label in a DataFrame.
    row_labels: pd.Index
    options: ReadOptions = field(default_factory=ReadOptions)  # what the user asked for
    read_as: ReadOptions = field(default_factory=ReadOptions)  # with the detected values filled in
    sheets: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # everything left out, merged or reinterpreted, in sentences
    units: dict[str, str] = field(default_factory=dict)  # written with a column's numbers
    bounds: dict[str, str] = field(default_factory=dict)  # a cell such as <2.5, read as missing
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of ordered categories
    guessed_decimal: bool = False  # no cell proved `read_as.decimal`
    truth: dict[str, float] | None = None  # a generated table's true coefficients, by term
    built_in: str | dict[str, Any] | None = None  # a sample's name, or a generated table's recipe
    # Only for rows to predict: the cells as written, and those in another unit than in training.
    written: pd.DataFrame | None = None
    other_units: dict[str, Bools] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {len(self.frame):,} rows of {listing(list(self.kinds), 8)}>"

    @cached_property
    def columns(self) -> dict[str, "pd.Series[Any]"]:
        """Asking the frame for each of thousands of columns, again and again, takes seconds."""
        return {str(name): values for name, values in self.frame.items()}

    @cached_property
    def content_hash(self) -> str:
        """SHA-256 of the values."""
        frame = self.frame
        digest = hashlib.sha256(
            repr((len(frame), self.kinds, list(map(str, frame.dtypes)))).encode()
        )
        for name, values in self.columns.items():
            if self.kinds[name] != "numeric":
                values = pd.util.hash_pandas_object(values, index=False)
            digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()

    def labels_of(self, rows: Sequence[int] | Ints) -> list[str]:
        """From data rows to what the user calls them."""
        labels = self.row_labels.take(np.asarray(rows, dtype=np.int64) - 1)
        return [str(label).removesuffix(" 00:00:00") for label in labels]

    def notes_on(self, name: str) -> str:
        """What the reader said of a column, for a message that it may explain."""
        return "".join(f" {note}" for note in self.notes if f"'{name}'" in note)

    def places_in(self, other: "Dataset") -> Ints:
        """Each row's position in another reading of the same file, or −1 if it is not there."""
        rows = np.arange(len(self.frame))
        if self.read_as.sheet != other.read_as.sheet:
            return np.full_like(rows, -1)
        if self.row_labels.equals(other.row_labels):
            return rows
        # A table stored in format 1 counts data rows, so its rows are matched from the last one up.
        if any(t.read_as.header_row and t.row_labels[0] == 1 for t in (self, other)):
            return np.maximum(rows + len(other.frame) - len(rows), -1)
        return np.asarray(other.row_labels.get_indexer_for(self.row_labels), dtype=np.int64)

    def name_rows(self, rows: Sequence[int] | Ints, most: int = 4) -> str:
        """Data rows in a sentence, such as "row 3" or "rows 3 and 8"."""
        rows = pd.unique(np.asarray(rows, dtype=np.int64))  # a frequency repeats its row
        rest = [f"{len(rows) - most:,} more"] if len(rows) > most else []
        names = listing([*self.labels_of(rows[:most]), *rest], most + 1)
        return f"{'row' if len(rows) == 1 else 'rows'} {names}"
