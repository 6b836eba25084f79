"""Deletes work that is older than the operator's retention period, or that was abandoned."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

import sqlalchemy as sa

from dashboard.store.accounts import PREFIX
from dashboard.store.database import Database
from dashboard.store.records import ACTIVE_STATES, NotFound
from dashboard.store.schema import blobs, jobs, now, runs, tables, uploads
from dashboard.store.workspace import Workspace

LOCAL_WORKSPACE = "local"
_SEEN = sa.func.coalesce(blobs.c.seen, blobs.c.created)


def expire(database: Database, workspace: Callable[[str], Workspace], days: int) -> None:
    """A table's age counts from its newest version or run. What a job is using is spared."""
    cutoff = _days_ago(days)
    active = jobs.c.state.in_(ACTIVE_STATES)
    version = tables.alias()
    own_versions = sa.or_(version.c.id == tables.c.id, version.c.upload_id == tables.c.upload_id)
    own_runs = sa.and_(own_versions, runs.c.table_id == version.c.id)
    old_tables = sa.select(tables.c.id, tables.c.workspace).where(
        ~sa.exists().where(own_versions, version.c.created >= cutoff),
        ~sa.exists().where(own_runs, runs.c.created >= cutoff),
        ~sa.exists().where(own_runs, jobs.c.run_id == runs.c.id, active),
        ~sa.exists().where(own_versions, jobs.c.table_id == version.c.id, active),
        ~sa.exists().where(jobs.c.upload_id == tables.c.upload_id, active),
    )
    unread_files = sa.select(uploads.c.id, uploads.c.workspace).where(
        uploads.c.created < cutoff,
        ~sa.exists().where(tables.c.upload_id == uploads.c.id),
        ~sa.exists().where(jobs.c.upload_id == uploads.c.id, active),
    )
    for query, delete in (
        (old_tables, Workspace.delete_table),
        (unread_files, Workspace.delete_upload),
    ):
        for row in database.rows(query):
            with suppress(NotFound):  # another process was first
                delete(workspace(row["workspace"]), row["id"])
    unlinked = [column.is_(None) for column in jobs.c if column.foreign_keys]
    database.change(jobs.delete().where(jobs.c.created < cutoff, ~active, *unlinked))


def note_visit(database: Database, workspace: str) -> None:
    """At most one write a day."""
    stale = (blobs.c.workspace == workspace) & (_days_ago(1) > _SEEN)
    if database.rows(sa.select(blobs.c.id).where(stale).limit(1)):
        database.change(blobs.update().where(stale).values(seen=now()))


def expire_abandoned(database: Database, workspace: Callable[[str], Workspace], days: int) -> None:
    """Only anonymous visitors' work, which is lost to them once their cookie is."""
    anonymous = ~blobs.c.workspace.startswith(PREFIX) & (blobs.c.workspace != LOCAL_WORKSPACE)
    query = sa.select(blobs.c.workspace).where(anonymous).group_by(blobs.c.workspace)
    for row in database.rows(query.having(sa.func.max(_SEEN) < _days_ago(days))):
        with suppress(NotFound):
            workspace(row["workspace"]).delete_all()


def _days_ago(days: int) -> datetime:
    return now() - timedelta(days=min(days, now().toordinal() - 2))  # dates start at year 1
