"""Runs jobs on threads of the web process. The database is the queue."""

import threading
import time
from collections.abc import Mapping

from dashboard.jobs.attempt import Attempt, stopping
from dashboard.jobs.failures import report_failure
from dashboard.jobs.tasks import TASKS, Task
from dashboard.store import Store, Workspace
from dashboard.store.queue import Claim
from dashboard.store.records import Json

POLL_SECONDS = 1.0  # for jobs left by another process; this one's own start at once
SWEEP_SECONDS = 600.0


class Runner:
    """Its threads start at once, so make it after any fork."""

    def __init__(self, store: Store, threads: int = 2, tasks: Mapping[str, Task] = TASKS) -> None:
        self._store = store
        self._threads = threads
        self._tasks = tasks
        self._running: set[str] = set()
        self._wake = threading.Event()
        self._stopping = False
        self._dispatcher = threading.Thread(target=self._dispatch, name="linlens-jobs", daemon=True)
        self._dispatcher.start()

    def submit(self, workspace: Workspace, kind: str, arguments: Json) -> str:
        """Asking twice gives the same job, and a finished one is not run again."""
        if kind not in self._tasks:
            raise KeyError(f"No task is called {kind!r}")
        job_id = workspace.queue_job(kind, arguments)
        self._wake.set()
        return job_id

    def stop(self) -> None:
        """Take no more jobs. Those under way go on for as long as the process does."""
        self._stopping = True
        self._wake.set()
        self._dispatcher.join()

    def _dispatch(self) -> None:
        next_sweep = time.monotonic()
        while True:
            self._wake.clear()
            if self._stopping or stopping.is_set():
                return
            try:
                self._store.queue.recover(list(self._running))
                self._start_waiting()
                if time.monotonic() >= next_sweep:
                    next_sweep = time.monotonic() + SWEEP_SECONDS
                    self._store.sweep()
            except Exception as error:  # the database may be back for the next round
                report_failure(error, "a look at the job queue")
            self._wake.wait(POLL_SECONDS)

    def _start_waiting(self) -> None:
        for job_id in self._store.queue.waiting():
            if len(self._running) >= self._threads:
                return
            if claim := self._store.queue.claim(job_id):
                self._running.add(claim.token)
                threading.Thread(
                    target=self._work, args=(claim,), name="linlens-job", daemon=True
                ).start()

    def _work(self, claim: Claim) -> None:
        try:
            Attempt(self._store, claim).run(self._tasks)
        except Exception as error:  # the outcome was not recorded, so recovery takes over
            report_failure(error, f"the end of job {claim.job_id}")
        finally:
            self._running.discard(claim.token)
            self._wake.set()
