"""The runners' side of the jobs table, across workspaces and safe between processes."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from dashboard.store.database import Database
from dashboard.store.records import Json, new_id
from dashboard.store.schema import jobs, now

SILENT_BEATS = 8  # many missed heartbeats, yet a short wait after a restart
UNSERVED_BEATS = 48  # two minutes when hosted, which is twice what a worker may take to start
MAX_ATTEMPTS = 2  # a job that brings the server down must not do so at every start
INTERRUPTED = (
    "The server stopped twice while working on this. "
    "It may have run out of memory: try again, or use fewer rows or columns."
)
UNSERVED = (
    "No worker took this job. Try again, or ask whoever runs the server to check that Redis "
    "and a worker are running."
)


@dataclass(frozen=True)
class Claim:
    """One attempt at a job. It loses the right to write once the job is queued again."""

    job_id: str
    token: str
    workspace: str
    kind: str
    arguments: Json


class JobQueue:
    def __init__(self, database: Database, heartbeat_seconds: float) -> None:
        self.heartbeat_seconds = heartbeat_seconds
        self._database = database

    def waiting(self) -> list[str]:
        """Ids of the queued jobs, oldest first."""
        query = sa.select(jobs.c.id).where(jobs.c.state == "queued").order_by(jobs.c.created)
        return [row["id"] for row in self._database.rows(query)]

    def claim(self, job_id: str) -> Claim | None:
        """Take a queued job, or return None if another runner was first."""
        token = new_id()
        take = (
            jobs.update()
            .where(jobs.c.id == job_id, jobs.c.state == "queued")
            .values(state="running", step="Starting", attempts=jobs.c.attempts + 1)
            .values(token=token, heartbeat=now())
        )
        with self._database.transaction() as connection:
            if not connection.execute(take).rowcount:
                return None
            row = connection.execute(jobs.select().where(jobs.c.id == job_id)).one()
        return Claim(job_id, token, row.workspace, row.kind, row.arguments)

    def is_wanted(self, claim: Claim) -> bool:
        """False once the job is cancelled, deleted or handed to another attempt."""
        query = sa.select(jobs.c.id).where(_held(claim), jobs.c.state == "running")
        return bool(self._database.rows(query))

    def beat(self, claim: Claim, share: float, step: str) -> bool:
        """Record progress, and say whether the job is still wanted."""
        return self._update_running(claim, share=share, step=step, heartbeat=now())

    def finish(self, claim: Claim, result: Json) -> None:
        """A cancel that came too late to stop the work is overruled: its result is stored."""
        self._database.change(
            jobs.update()
            .where(_held(claim))
            .values(state="done", share=1.0, step="Done")
            .values(result=result, result_table_id=result.get("table"))
            .values(size=jobs.c.size + len(json.dumps(result)))
        )

    def fail(self, claim: Claim, message: str) -> None:
        self._update_running(claim, state="failed", error=message)

    def release(self, claim: Claim) -> None:
        """Hand a job back through no fault of its own, so that the attempt does not count."""
        again = {"state": "queued", "step": "The server is restarting", "share": 0.0}
        self._update_running(
            claim, **again, token=None, attempts=jobs.c.attempts - 1, heartbeat=now()
        )

    def recover(self, live_tokens: Collection[str] = ()) -> None:
        """Queue again, or give up on, the jobs whose runner has gone silent."""
        silent = sa.and_(
            jobs.c.state == "running",
            jobs.c.heartbeat < self._beats_ago(SILENT_BEATS),
            jobs.c.token.not_in(live_tokens),
        )
        if not self._database.rows(sa.select(jobs.c.id).where(silent)):
            return  # an idle server writes nothing
        release = jobs.update().where(silent).values(token=None, share=0.0)
        spent = jobs.c.attempts >= MAX_ATTEMPTS
        self._database.change(release.where(spent).values(state="failed", error=INTERRUPTED))
        again = release.where(~spent).values(state="queued", step="Interrupted; starting again")
        # However long the outage was, the wait for a worker counts from here.
        self._database.change(again.values(heartbeat=now()))

    def fail_unserved(self) -> None:
        """Give up on long-queued jobs, unless a worker has been heard from meanwhile."""
        cutoff, others = self._beats_ago(UNSERVED_BEATS), jobs.alias()
        self._database.change(
            jobs.update()
            .where(jobs.c.state == "queued", jobs.c.created < cutoff)
            .where(~sa.exists().where(others.c.heartbeat >= cutoff))
            .values(state="failed", error=UNSERVED)
        )

    def _beats_ago(self, beats: int) -> datetime:
        return now() - timedelta(seconds=beats * self.heartbeat_seconds)

    def _update_running(self, claim: Claim, **values: Any) -> bool:
        update = jobs.update().where(_held(claim), jobs.c.state == "running").values(**values)
        return self._database.change(update) > 0


def _held(claim: Claim) -> sa.ColumnElement[bool]:
    return sa.and_(jobs.c.id == claim.job_id, jobs.c.token == claim.token)
