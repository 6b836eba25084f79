"""How a process's memory is shared out, and how large a table that allows."""

from dataclasses import dataclass

from core.reading.limits import Limits

MB = 2**20  # as hosts count it
# Python and the libraries take 220 MB. The rest is for the requests under way, and for the part of
# the libraries' code that is in use: `release_unused` lets go of the other pages.
PROGRAM_BYTES = 310 * MB
SMALLEST_MB = 512
CACHE_SHARE = 0.1
# Reading holds the file's text, the parsed columns and their typed copy at once.
READING_PER_BYTE, READING_PER_CELL = 3, 30
# However much memory there is, a page must be able to load its table well within 30 s.
MOST_CELLS, MOST_ROWS, MOST_COLUMNS, MOST_FILE_BYTES = 20_000_000, 2_000_000, 2_000, 200_000_000


@dataclass(frozen=True)
class Memory:
    total: int

    @property
    def for_cache(self) -> int:
        return int((self.total - PROGRAM_BYTES) * CACHE_SHARE)

    @property
    def for_jobs(self) -> int:
        return self.total - PROGRAM_BYTES - self.for_cache

    @property
    def limits(self) -> Limits:
        text_bytes = round(self.for_jobs // READING_PER_BYTE, -6)
        return Limits(
            file_bytes=min(text_bytes, MOST_FILE_BYTES),
            unpacked_bytes=min(text_bytes, 2 * MOST_FILE_BYTES),
            memory_bytes=self.for_jobs,
            rows=MOST_ROWS,
            columns=MOST_COLUMNS,
            cells=min(round(self.for_jobs // READING_PER_CELL, -5), MOST_CELLS),
        )


def total_for(job_bytes: int) -> int:
    """The memory of a process that has `job_bytes` for its jobs."""
    return PROGRAM_BYTES + int(job_bytes / (1 - CACHE_SHARE))
