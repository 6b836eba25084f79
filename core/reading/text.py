"""A text file as UTF-8."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import chardet
import numpy as np
import pyarrow as pa

from core.errors import InputError
from core.reading.wording import FORMATS, SET_ENCODING

CHUNK = 1 << 20
EVIDENCE_BYTES = 100_000
# A short list, because rare code pages win by chance on a few accented words.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "gb18030", "big5hkscs", "cp932", "cp949"),
)

# In GBK and Shift JIS, a bar after a high byte is half of a character.
_CELL_END = re.compile(rb'[,;\t\r\n"]|(?<![\x80-\xff])\|')

# The module's default refuses cells over 128 kB; the limits on bytes already bound them.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class TextFile:
    source: Any  # a path, or an Arrow buffer
    encoding: str
    size: int  # bytes
    has_quotes: bool
    line_ends: int

    @classmethod
    def of(cls, path: Path, encoding: str | None, usual: str | None = None) -> "TextFile":
        """`usual` is the encoding of a model's training file."""
        size, has_quotes, line_ends, evidence = 0, False, 0, bytearray()
        with path.open("rb") as stream:
            while chunk := stream.read(CHUNK) + stream.readline(CHUNK):
                size += len(chunk)
                line_ends += _count(chunk, "\n") or _count(chunk, "\r")
                has_quotes = has_quotes or b'"' in chunk
                if len(evidence) < EVIDENCE_BYTES:
                    evidence += _telling_lines(chunk)
        if encoding is None:
            encoding = chardet.detect(
                _distinct_cells(bytes(evidence)), include_encodings=ENCODINGS, compat_names=False
            ).get("encoding")
            # Unicode proves itself. A code page is a guess, so the training file's goes first.
            if usual and encoding and "utf" not in usual + encoding:
                encoding = usual
        if encoding is None:
            raise InputError(f"The file does not hold a table. {FORMATS}")
        return cls(path, encoding, size, has_quotes, line_ends)

    def bytes(self) -> Any:
        return pa.input_stream(self.source, compression=None)

    def opening(self) -> str:
        with self.lines() as stream:
            return stream.read(CHUNK).removeprefix("\ufeff")

    def records(self) -> int:
        """Lines that are not empty, leaving aside line breaks inside quotes."""
        count, quotes = 0, 0
        with self.lines() as stream:
            while chunk := (stream.read(CHUNK) + stream.readline(CHUNK)).encode():
                codes = np.frombuffer(chunk, np.uint8)
                ends = (codes == ord("\n")) | (codes == ord("\r"))
                last = np.flatnonzero(~ends & np.append(ends[1:], True))
                marks = np.flatnonzero(codes == ord('"'))
                count += int(((np.searchsorted(marks, last, "right") + quotes) % 2 == 0).sum())
                quotes += len(marks)
        return count

    @contextmanager
    def lines(self) -> Iterator[io.TextIOWrapper]:
        try:
            with io.TextIOWrapper(self.bytes(), self.encoding, newline="") as stream:
                yield stream
        except UnicodeError as error:
            raise InputError(
                f"The file is not valid {self.encoding} text. Save it as UTF-8 or {SET_ENCODING}."
            ) from error

    def as_utf8(self, *, aligned: bool) -> "TextFile":
        """With `aligned`, each run of spaces between cells becomes one space."""
        if self.encoding in ("utf-8", "utf-8-sig") and not aligned:
            return self
        sink = pa.BufferOutputStream()
        with self.lines() as stream:
            while lines := stream.readlines(CHUNK):
                if aligned:
                    lines = [" ".join(line.split()) + "\n" for line in lines]
                sink.write("".join(lines).encode())
        buffer = sink.getvalue()
        return replace(self, source=buffer, encoding="utf-8", size=buffer.size)


def _count(chunk: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord(character)))


def _distinct_cells(lines: bytes) -> bytes:
    """A few labels repeated down a column make any code page look likely, so each counts once."""
    if b"\x00" in lines:  # characters wider than a byte cannot be cut at a separator's byte
        return lines
    return b" ".join(dict.fromkeys(cell for cell in _CELL_END.split(lines) if not cell.isascii()))


def _telling_lines(chunk: bytes) -> bytes:
    """Plain ASCII says nothing about the encoding, and drowns the lines that do."""
    if b"\x00" in chunk:
        return chunk
    lines = [] if chunk.isascii() else chunk.splitlines(keepends=True)
    return b"".join(line for line in lines if not line.isascii())
