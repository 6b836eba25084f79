"""Text that any terminal, pipe or file can take."""

import codecs
import io
import re
import sys

from core.reading.wording import with_flags

CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# A minus sign printed as a question mark would change what a number says.
STAND_INS = {"−": "-", "–": "-", "×": "x", "²": "2", "…": "...", "λ": "lambda", "α": "alpha"}


def printable(words: str) -> str:
    """Settings are named by their flags, and no column name arrives as an escape code."""
    return CONTROL_CHARACTERS.sub(" ", with_flags(words))


def allow_narrow_encodings() -> None:
    """Output may be ASCII or, when redirected on Windows, a code page."""
    codecs.register_error("stand_in", _stand_in)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="stand_in")


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return STAND_INS.get(error.object[error.start], "?"), error.start + 1
