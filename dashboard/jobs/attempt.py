"""One go at one job, whichever kind of runner hosts it."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from core.solvers.threads import own_threads
from dashboard.jobs.failures import report_failure
from dashboard.jobs.tasks import Task
from dashboard.store import Store
from dashboard.store.outages import Unreachable
from dashboard.store.queue import Claim

REPORT_SECONDS = 0.2  # pages do not poll faster
stopping = threading.Event()
_under_way: set["Attempt"] = set()


class Cancelled(BaseException):
    """Not an Exception, so that a task's own error handling cannot swallow it."""


def hand_back_jobs() -> None:
    """For a process that was asked to stop. Another can then take its jobs at once."""
    stopping.set()
    for attempt in list(_under_way):
        # A signal handler must not wait for the database, and the process waits for the thread.
        threading.Thread(target=attempt.release, daemon=False).start()


class Attempt:
    """Progress is noted in memory and written by a second thread, which is also the heartbeat.

    So a task may report as often as it likes, or stay in one long step without seeming dead.
    """

    def __init__(self, store: Store, claim: Claim) -> None:
        self._store = store
        self._claim = claim
        self._latest = (0.0, "Starting")
        self._over = threading.Event()

    def run(self, tasks: Mapping[str, Task]) -> None:
        claim, queue = self._claim, self._store.queue
        heart = threading.Thread(target=self._beat, name="linlens-heartbeat", daemon=True)
        heart.start()
        _under_way.add(self)
        try:
            if stopping.is_set():
                self.release()
                return
            workspace = self._store.workspace(claim.workspace)
            with own_threads():
                result = tasks[claim.kind](workspace, claim.arguments, self._progress)
            queue.finish(claim, result)
        except Cancelled:
            pass
        except Unreachable:
            raise  # no fault of the job's: it goes silent, and is queued again
        except BaseException as error:  # a panic in a Rust library is not an Exception
            if stopping.is_set():  # a host signals the process that reads a file too
                self.release()
                return
            queue.fail(claim, report_failure(error, f"{claim.kind} job {claim.job_id}"))
        finally:
            _under_way.discard(self)
            self._over.set()
            heart.join()

    def release(self) -> None:
        self._over.set()
        with suppress(Unreachable):  # it is then found by its silence
            self._store.queue.release(self._claim)

    def _progress(self, share: float, step: str) -> None:
        # Asking at each new step means that a cancelled job never goes on to save.
        new_step = step != self._latest[1]
        if self._over.is_set() or (new_step and not self._is_wanted()):
            raise Cancelled
        self._latest = (min(1.0, max(0.0, float(share))), step)

    def _is_wanted(self) -> bool:
        try:
            return self._store.queue.is_wanted(self._claim)
        except Unreachable:  # a task would take it for bad input, and store that as its result
            return True

    def _beat(self) -> None:
        interval = self._store.queue.heartbeat_seconds
        written, due = self._latest, time.monotonic() + interval
        while not self._over.wait(REPORT_SECONDS):
            if self._latest == written and time.monotonic() < due:
                continue
            written, due = self._latest, time.monotonic() + interval
            try:
                if not self._store.queue.beat(self._claim, *written):
                    self._over.set()
            except Exception as error:  # the database may be back for the next beat
                report_failure(error, "a heartbeat")
