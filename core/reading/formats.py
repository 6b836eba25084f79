"""What a file is, by its first bytes, and the file inside a compressed one."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from core.errors import InputError
from core.reading.limits import Limits
from core.reading.text import CHUNK
from core.reading.wording import FORMATS, listed, quoted

SIGNATURE_BYTES = 512
TABLES = {
    "parquet": rb"PAR1\x15",
    "arrow": rb"ARROW1\0\0|FEA1\0|\xff{4}..\0\0",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\0\x01]",
    "sav": rb"\$FL[23]@\(#\)",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "xls": rb"\xd0\xcf\x11\xe0",
    "zip": rb"PK\x03\x04",
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ\0",
}
OTHERS = {
    "a PDF": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*",
    "a database": rb"SQLite format 3|\0\x01\0\0Standard (Jet|ACE)|.{8}DUCK",
    "R data (.rds or .RData)": rb"RD[XAB]\d\n|X\n\0\0\0",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a NumPy array": rb"\x93NUMPY",
    "in HDF5 or NetCDF format": rb"\x89HDF|CDF[\x01\x02]",
    "in MATLAB's format": rb"MATLAB \d\.\d MAT",
    "in ORC format": rb"ORC[\0-\x08\x0e-\x1f]|ORC\n[\0-\x1f]",
    "in Avro format": rb"Obj\x01",
    "in dBase format": rb"[\x03\x30\x83].[\x01-\x0c][\x01-\x1f].{8}\0\0",
    "in SPSS's portable format": rb".{40}.{0,12}SPSS PORT FILE",
    "a 7z archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "a tar archive": rb".{257}ustar",
    "compressed with Zstandard": rb"\x28\xb5\x2f\xfd",
    "a rich text document": rb"\{\\rtf",
}
# A zip archive goes by one of its members.
WORKBOOKS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}
DOCUMENTS = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "Index/Document.iwa": "a Numbers or Pages document",
}
DAMAGE = (OSError, EOFError, BadZipFile, zlib.error, lzma.LZMAError, NotImplementedError)


def format_of(path: Path) -> str:
    """A key of TABLES, a value of WORKBOOKS, or "text"."""
    with path.open("rb") as file:
        opening = file.read(SIGNATURE_BYTES)
    for what, signature in OTHERS.items():
        if re.match(signature, opening, re.DOTALL):
            raise _not_a_table(what)
    found = next((k for k, sign in TABLES.items() if re.match(sign, opening, re.DOTALL)), "text")
    if found != "zip":
        return found
    with _refusing_damage(), ZipFile(path) as archive:
        members = archive.namelist()
    if what := next((DOCUMENTS[name] for name in members if name in DOCUMENTS), ""):
        raise _not_a_table(what)
    return next((WORKBOOKS[name] for name in members if name in WORKBOOKS), "zip")


def _not_a_table(what: str) -> InputError:
    return InputError(f"The file is {what}, not a table that linlens reads. {FORMATS}")


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise InputError("The file is damaged or incomplete. Save it again.") from error


@contextmanager
def _only_member(path: Path) -> Iterator[IO[bytes]]:
    with ZipFile(path) as archive:
        # macOS adds hidden files of its own.
        members = [
            each
            for each in archive.infolist()
            if not each.is_dir() and not Path(each.filename).name.startswith(".")
        ]
        if len(members) != 1:
            names = listed([quoted(each.filename) for each in members]) or "none"
            raise InputError(f"The zip archive must hold one file, and it holds {names}.")
        if members[0].flag_bits & 1:
            raise InputError("The zip archive has a password. Unpack it first.")
        with archive.open(members[0]) as stream:
            yield stream


OPENERS: dict[str, Callable[[Path], Any]] = {
    "gzip": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zip": _only_member,
}


@contextmanager
def unpacked(path: Path, limits: Limits) -> Iterator[tuple[Path, str]]:
    """The file itself or, for as long as it is needed, the one that it packs. And its format."""
    if (found := format_of(path)) not in OPENERS:
        yield path, found
        return
    with TemporaryDirectory(prefix="linlens-") as folder:
        inner = Path(folder) / "table"
        with _refusing_damage(), OPENERS[found](path) as stream, inner.open("wb") as file:
            while chunk := stream.read(CHUNK):
                limits.check_unpacked(file.tell() + len(chunk))
                file.write(chunk)
        if (found := format_of(inner)) in OPENERS:
            raise InputError("The file is an archive inside an archive. Unpack it first.")
        yield inner, found
