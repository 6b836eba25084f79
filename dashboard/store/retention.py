"""Deletes work that is older than the operator's retention period."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa

from dashboard.store.database import Database
from dashboard.store.records import ACTIVE_STATES, NotFound
from dashboard.store.schema import jobs, now, runs, tables, uploads
from dashboard.store.workspace import Workspace


def expire(database: Database, workspace: Callable[[str], Workspace], days: int) -> None:
    """A table's age counts from its newest version or run. What a job is using is spared."""
    cutoff = now() - timedelta(days=min(days, now().toordinal() - 2))  # dates start at year 1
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
