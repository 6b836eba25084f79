"""Where the terminal's commands write."""

from collections.abc import Iterable
from pathlib import Path

from core.errors import InputError


def check_destinations(destinations: Iterable[Path], sources: Iterable[Path]) -> None:
    """Said before the work starts, not after it."""
    taken = list(sources)
    for path in destinations:
        if any(_same_file(path, other) for other in taken):
            raise InputError(f"Writing to {path} would overwrite another file of this command.")
        if not path.parent.is_dir() or (path.exists() and not path.is_file()):
            raise InputError(f"Cannot write {path}: name a file in a folder that exists.")
        taken.append(path)


def _same_file(first: Path, second: Path) -> bool:
    """macOS and Windows ignore the case of a name, which only an existing file would reveal."""
    if str(first.resolve()).casefold() == str(second.resolve()).casefold():
        return True
    return first.exists() and second.exists() and first.samefile(second)


def table_extension(path: Path) -> str:
    return "xlsx" if path.suffix.lower() == ".xlsx" else "csv"
