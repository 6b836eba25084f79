"""A text file, plain or gzipped, as UTF-8."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chardet
import pyarrow as pa

from core.errors import InputError
from core.reading.limits import Limits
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
    compression: str | None
    encoding: str
    size: int  # bytes, unpacked
    has_quotes: bool

    @classmethod
    def of(
        cls,
        path: Path,
        gzipped: bool,
        encoding: str | None,
        limits: Limits,
        usual: str | None = None,
    ) -> "TextFile":
        """`usual` is the encoding of a model's training file."""
        compression = "gzip" if gzipped else None
        size, has_quotes, evidence = 0, False, bytearray()
        with io.BufferedReader(pa.input_stream(path, compression=compression)) as stream:
            while chunk := stream.read(CHUNK) + stream.readline(CHUNK):
                size += len(chunk)
                if gzipped:
                    limits.check_unpacked(size)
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
        return cls(path, compression, encoding, size, has_quotes)

    def bytes(self) -> Any:
        return pa.input_stream(self.source, compression=self.compression)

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
        return TextFile(buffer, None, "utf-8", buffer.size, self.has_quotes)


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
