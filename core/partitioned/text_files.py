"""Separated text files, cut into partitions between their rows."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from core.errors import InputError
from core.read_options import ReadOptions
from core.reading.delimited import opening
from core.reading.limits import Limits
from core.reading.text import TextFile

PARTITION_BYTES = 32_000_000
LONGEST_CELL = 1_000_000  # bytes; a quote left open for longer was only a mark, as for inches

Piece = tuple[Path, int, int | None]  # a file, and the bytes of it; None is all of them


@dataclass(frozen=True)
class TextFormat:
    """That of every file, as the largest one shows it. Cells stay text."""

    encoding: str
    separator: str
    header_row: int
    rows_before_data: int

    @classmethod
    def of(cls, path: Path, options: ReadOptions) -> Self:
        if path.suffix == ".gz":
            row = 1 if options.header_row is None else options.header_row
            return cls(options.encoding or "utf-8", options.separator or ",", row, row)
        text = TextFile.of(path, options.encoding)
        plan = opening(text, options, Limits())[1]
        layout = plan.layout
        return cls(text.encoding, plan.separator, layout.header_row, layout.rows_before_data)

    def _read(self, source: Any, **options: Any) -> pd.DataFrame:
        options |= {"sep": self.separator, "encoding": self.encoding, "keep_default_na": False}
        return pd.DataFrame(pd.read_csv(source, dtype=str, **options))

    def names(self, path: Path) -> list[str]:
        names = list(self._read(path, skiprows=max(self.header_row - 1, 0), nrows=0))
        return [str(k) if self.header_row else f"column_{j}" for j, k in enumerate(names, 1)]

    def pieces(self, path: Path, names: list[str]) -> list[Piece]:
        """A line break inside quotes is no place to cut."""
        if self.names(path) != names:
            raise InputError(
                f"{path.name} does not have the same columns as the other files, in the same order."
            )
        wide = self.encoding.startswith(("utf-16", "utf-32"))
        if wide or path.suffix == ".gz" or path.stat().st_size <= PARTITION_BYTES:
            return [(path, 0, None)]
        pieces: list[Piece] = []
        with path.open("rb") as stream:
            start = 0
            while chunk := stream.read(PARTITION_BYTES) + stream.readline():
                quotes, last = chunk.count(b'"'), stream.tell() + LONGEST_CELL
                while quotes % 2 and stream.tell() < last and (line := stream.readline()):
                    quotes += line.count(b'"')
                pieces.append((path, start, start := stream.tell()))
        return pieces

    def rows(
        self, piece: Piece, names: list[str], columns: list[str] | None = None
    ) -> pd.DataFrame:
        """Dask passes the `columns` that a pass needs."""
        path, start, stop = piece
        source: Any = path
        if stop is not None:
            with path.open("rb") as stream:
                stream.seek(start)
                source = io.BytesIO(stream.read(stop - start))
        skipped, wanted = self.rows_before_data * (not start), columns if columns != names else None
        frame = self._read(
            source, header=None, names=names, skiprows=skipped, usecols=wanted or None
        )
        return frame if wanted is None else frame[wanted]
