"""Keeps the jobs of one process within its memory, together."""

import threading
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from core.errors import InputError
from core.progress import Progress
from dashboard.allocator import release_unused
from dashboard.jobs.demand import Demand, cross_check_demand, cross_checks, demand_of
from dashboard.jobs.tasks import TASKS, Task
from dashboard.memory import MB, Memory, total_for
from dashboard.store import Workspace
from dashboard.store.records import Json

WAITING = "Waiting for other jobs to free memory"
GLANCE_SECONDS = 0.2  # how soon a waiting job notices that it was cancelled
READER_BYTES = 60 * MB  # of the process that reads, before it has read anything
UNPACKING = 20  # bytes of memory for a byte of file, allowing for a compressed one
# A sampled cross-check leaves room for the libraries that it loads.
SAMPLED_SHARE = 0.1


def tasks_within(memory: Memory | None) -> Mapping[str, Task]:
    if memory is None:
        return TASKS
    budget = Budget(memory)
    return {kind: partial(budget.run, kind) for kind in TASKS}


class Budget:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._free = memory.for_jobs
        self._line: deque[object] = deque()
        self._changed = threading.Condition()

    def run(self, kind: str, workspace: Workspace, arguments: Json, progress: Progress) -> Json:
        room = self._memory.for_jobs
        if demand := demand_of(workspace, kind, arguments):
            if demand.bytes > room:
                raise InputError(self._refusal(demand))
            size = demand.bytes
        elif kind == "read":  # the reader's own limits refuse what is too large
            size = READER_BYTES + UNPACKING * workspace.upload_entry(arguments["upload"]).size
        else:
            size = room
        if cross_checks(kind, arguments):
            whole = cross_check_demand(workspace.run(arguments["run"]))
            size = whole.bytes
            if size > room:
                rows = _rounded(whole.rows_within(int(room * SAMPLED_SHARE)))
                arguments = arguments | {"checked_rows": max(rows, 2 * whole.terms)}
        with self.holding(min(size, room), progress):
            return TASKS[kind](workspace, arguments, progress)

    @contextmanager
    def holding(self, size: int, progress: Progress) -> Iterator[None]:
        """First come, first served, so that small jobs cannot keep a large one out."""
        self._line.append(place := object())
        try:
            while not self._take(place, size):
                progress(0.0, WAITING)
        finally:
            with self._changed:
                self._line.remove(place)
                self._changed.notify_all()
        try:
            release_unused()
            yield
        finally:
            release_unused()
            with self._changed:
                self._free += size
                self._changed.notify_all()

    def _take(self, place: object, size: int) -> bool:
        with self._changed:
            ready = self._changed.wait_for(
                lambda: self._line[0] is place and size <= self._free, GLANCE_SECONDS
            )
            self._free -= size if ready else 0
            return ready

    def _refusal(self, demand: Demand) -> str:
        rows = _rounded(demand.rows_within(self._memory.for_jobs))
        advice = f"Up to {rows:,} rows would fit, or use" if rows else "Use"
        return (
            f"For {demand.rows:,} rows by {demand.terms:,} terms, this needs a server with about "
            f"{total_for(demand.bytes) // MB + 1:,} MB of memory, and this one has "
            f"{self._memory.total // MB:,} MB. {advice} fewer columns or levels."
        )


def _rounded(rows: int) -> int:
    """Down to two significant digits."""
    step: int = 10 ** max(0, len(str(rows)) - 2)
    return rows // step * step
