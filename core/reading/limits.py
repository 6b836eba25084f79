"""How large a table may be."""

from dataclasses import dataclass

from core.errors import InputError


@dataclass(frozen=True)
class Limits:
    """The defaults suit a laptop. A hosted app passes smaller ones."""

    file_bytes: int = 2_000_000_000
    unpacked_bytes: int = (
        4_000_000_000  # after compression is undone, and repeated texts are written out
    )
    rows: int = 50_000_000
    columns: int = 20_000
    cells: int = 500_000_000  # 4 GB as float64
    memory_bytes: int | None = None  # a host holds the process that reads to this

    def check_file(self, size: int) -> None:
        if size > self.file_bytes:
            raise InputError(
                f"The file is {size_text(size)}, over the limit of {size_text(self.file_bytes)}. "
                "Keep fewer rows or columns."
            )

    def check_unpacked(self, size: int) -> None:
        if size > self.unpacked_bytes:
            raise InputError(
                f"The file unpacks to more than the limit of {size_text(self.unpacked_bytes)}. "
                "Keep fewer rows or columns."
            )

    def check_shape(self, rows: int, columns: int, advice: str = "", *, cells: int = 0) -> None:
        """`cells` is for a table that holds more values than rows times columns."""
        for count, limit, unit in (
            (columns, self.columns, "columns"),
            (rows, self.rows, "rows"),
            (max(cells, rows * columns), self.cells, "cells"),
        ):
            if count > limit:
                raise InputError(
                    f"The table has more than the limit of {limit:,} {unit}. "
                    + (advice or "Keep fewer rows or columns.")
                )


def size_text(count: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.4g} {unit}"
    return f"{count} bytes"
