"""Reads a file in a process of its own, where running out of memory ends only that reading.

Limits are counted for every known way in which a small file expands, but there is always another.
The two processes are the same program, so pickle is safe between them.
"""

import os
import pickle
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from core.data.dataset import Dataset
from core.errors import InputError
from core.progress import Progress
from core.reading.limits import Limits, size_text
from core.reading.table import read_table

MAX_SECONDS, GLANCE_SECONDS = 300, 0.1
THREAD_STACKS = 48 * 2**20  # which count against the limit, though they are hardly used


def read_confined(path: Path, limits: Limits, progress: Progress, **options: Any) -> Dataset:
    """`path` must be in a folder that only this job uses."""
    if limits.memory_bytes is None:
        return read_table(path, limits=limits, progress=progress, **options)
    exchange, began = path.with_name("exchange"), time.monotonic()
    exchange.write_bytes(pickle.dumps((path, limits, options)))
    # A library's last words may quote cells.
    command = [sys.executable, "-m", __name__, str(exchange)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as reader:
        try:
            while reader.poll() is None:
                if (seconds := time.monotonic() - began) > MAX_SECONDS:
                    raise InputError(
                        f"The file takes over {MAX_SECONDS} s to read. Save it as CSV."
                    )
                progress(seconds / (seconds + 5), "Reading the file")
                with suppress(subprocess.TimeoutExpired):
                    reader.wait(GLANCE_SECONDS)
        finally:
            reader.kill()
    if reader.returncode:
        raise InputError(
            "The file could not be read within this server's limit of "
            f"{size_text(limits.memory_bytes)} "
            "of memory. Keep fewer rows or columns, shorten long texts, or save it as CSV."
        )
    with exchange.open("rb") as file:
        result: Dataset | str = pickle.load(file)
    if isinstance(result, str):
        raise InputError(result)
    return result


def _hold_to(room: int) -> None:
    if sys.platform == "linux":
        import resource

        [loaded] = re.findall(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())
        most = 1024 * int(loaded) + THREAD_STACKS + room
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # if the whole machine runs short, this process is the one to go
            Path("/proc/self/oom_score_adj").write_text("1000")


def main(exchange: Path) -> None:
    # A host signals every process. Dying before the parent has heard would fail the job.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    path, limits, options = pickle.loads(exchange.read_bytes())
    _hold_to(limits.memory_bytes)
    result: Dataset | str
    try:
        result = read_table(path, limits=limits, **options)
    except InputError as error:
        result = str(error)
    with exchange.open("wb") as file:
        pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
    os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
