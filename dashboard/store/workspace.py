"""One visitor's view of the store. Every query here is limited to their rows."""

import hashlib
import json
import secrets
from collections.abc import Iterator
from dataclasses import fields, replace
from io import BytesIO
from typing import IO, Any, TypeVar

import sqlalchemy as sa

from core.archive import pack, unpack
from core.changes import changes
from core.data.dataset import Dataset
from core.errors import InputError
from core.reading.limits import Limits
from core.run import Run
from core.version import __version__
from dashboard.privacy_settings import PrivacySettings
from dashboard.store import blobs, table_format
from dashboard.store.cache import Cache
from dashboard.store.database import Database
from dashboard.store.quotas import Quota, stored_bytes
from dashboard.store.records import (
    ACTIVE_STATES,
    FileEntry,
    Job,
    Json,
    NotFound,
    RunEntry,
    Share,
    TableEntry,
)
from dashboard.store.schema import exports, jobs, now, runs, shares, tables, uploads

Record = TypeVar("Record", Job, RunEntry, TableEntry, FileEntry, Share)
CUT_SHORT = "The upload stopped before the whole file arrived. Try again."
NOUNS = {
    uploads: "file",
    tables: "table",
    runs: "run",
    exports: "download",
    jobs: "job",
    shares: "link",
}
STUDIES = ("advice", "classifier", "imbalance", "projection", "recalibration")  # of one run alone
# A job with one of these arguments needs the row it names, and is deleted with it.
LINKED_ARGUMENTS = {
    "upload": (uploads, "upload_id"),
    "table": (tables, "table_id"),
    "parent": (runs, "run_id"),
    "run": (runs, "run_id"),
}


class Workspace:
    """Loaded tables and runs are shared between threads: do not change them."""

    def __init__(
        self, key: str, database: Database, cache: Cache, limits: Limits, privacy: PrivacySettings
    ) -> None:
        self.key = key
        self.limits = limits
        self._database = database
        self._cache = cache
        self._quota = Quota(key, privacy)

    def stored_bytes(self) -> int:
        with self._database.reading() as connection:
            return stored_bytes(connection, self.key)

    def check_room(self, size: int) -> None:
        """Refuse an upload before it is received, if it cannot be kept or cannot be read."""
        with self._database.reading() as connection:
            self._quota.check_jobs(connection, coming=1)
            self._quota.check_storage(connection, coming=size)

    def save_upload(self, name: str, stream: IO[bytes], size: int) -> str:
        """Keep the next `size` bytes of `stream`, or nothing if it ends early."""
        self.limits.check_file(size)
        parts = [_exact_pieces(stream, size)]
        return blobs.save(self._database, self._quota, uploads, parts, name=name, size=size)

    def upload_pieces(self, upload_id: str) -> Iterator[bytes]:
        blob_id = self._row(uploads, upload_id)["blob_id"]
        return (data for _, data in blobs.read_pieces(self._database, blob_id))

    def upload_entry(self, upload_id: str) -> FileEntry:
        return _record(FileEntry, self._row(uploads, upload_id))

    def uploads(self) -> list[FileEntry]:
        """Newest first."""
        return [_record(FileEntry, row) for row in reversed(self._rows(uploads))]

    def delete_upload(self, upload_id: str) -> None:
        """Remove a file with every table read from it."""
        self._row(uploads, upload_id)
        derived = self._rows(tables, tables.c.upload_id == upload_id)
        self._database.change(uploads.delete().where(uploads.c.id == upload_id))
        for table in derived:
            self._cache.forget_table(table["id"])
        blobs.sweep(self._database, self.key)

    def save_table(self, dataset: Dataset, upload_id: str | None = None) -> str:
        if upload_id is not None:
            self._row(uploads, upload_id)
        table_id = blobs.save(
            self._database,
            self._quota,
            tables,
            map(blobs.cut, table_format.encode(dataset)),
            upload_id=upload_id,
            name=dataset.name,
            rows=dataset.frame.shape[0],
            columns=dataset.frame.shape[1],
        )
        self._cache.put((table_id, None), replace(dataset, written=None, other_units={}))
        return table_id

    def save_with_file(self, dataset: Dataset) -> str:
        """A table that came from no upload gets a file, since that ties its versions together."""
        content = dataset.frame.to_csv(index=False).encode()
        return self.save_table(
            dataset, self.save_upload(dataset.name, BytesIO(content), len(content))
        )

    def table(self, table_id: str) -> Dataset:
        parts = blobs.read_parts(self._database, self._row(tables, table_id)["blob_id"])
        return self._cache.get((table_id, None), lambda: table_format.decode(parts))

    def table_entry(self, table_id: str) -> TableEntry:
        return _record(TableEntry, self._row(tables, table_id))

    def tables(self) -> list[TableEntry]:
        """The latest version of each, newest first."""
        versions = [_record(TableEntry, row) for row in self._rows(tables)]
        latest = {entry.origin: entry for entry in versions}
        return sorted(latest.values(), key=lambda entry: entry.created, reverse=True)

    def delete_table(self, table_id: str) -> None:
        """Remove every version of a table, with its file, runs and jobs."""
        if upload_id := self._row(tables, table_id)["upload_id"]:
            self.delete_upload(upload_id)
        else:
            self._delete_version(table_id)

    def delete_all(self) -> None:
        for table in self.tables():
            self.delete_table(table.id)
        for upload in self.uploads():
            self.delete_upload(upload.id)
        self._database.change(jobs.delete().where(jobs.c.workspace == self.key))

    def delete_version_if_unused(self, table_id: str) -> None:
        """Keep it if it has a run, or a job that may yet make one."""
        self._delete_version(
            table_id,
            ~sa.exists().where(runs.c.table_id == table_id),
            ~sa.exists().where(jobs.c.table_id == table_id, jobs.c.state.in_(ACTIVE_STATES)),
        )

    def save_run(
        self, run: Run, table_id: str, parent_id: str | None = None, label: str = ""
    ) -> str:
        self._row(tables, table_id)
        changed = changes(self.run(parent_id).spec, run.spec, run.dataset) if parent_id else []
        run_id = blobs.save(
            self._database,
            self._quota,
            runs,
            [blobs.cut(pack(run))],
            table_id=table_id,
            parent_id=parent_id,
            label=label,
            changes=changed,
            verdict=run.verdict,
            target=run.spec.target,
        )
        self._cache.put((table_id, run_id), run)
        return run_id

    def run(self, run_id: str) -> Run:
        row = self._row(runs, run_id)
        dataset = self.table(row["table_id"])
        parts = blobs.read_parts(self._database, row["blob_id"])
        return self._cache.get((row["table_id"], run_id), lambda: unpack(next(parts), dataset))

    def run_entry(self, run_id: str) -> RunEntry:
        return _record(RunEntry, self._row(runs, run_id))

    def runs(self, table_id: str) -> list[RunEntry]:
        """Of every version of the table. Oldest first, so a parent comes before its children."""
        origin = sa.func.coalesce(tables.c.upload_id, tables.c.id)
        versions = sa.select(tables.c.id).where(
            tables.c.workspace == self.key, origin == self.table_entry(table_id).origin
        )
        return [_record(RunEntry, row) for row in self._rows(runs, runs.c.table_id.in_(versions))]

    def mark_opened(self, run_id: str) -> None:
        own = runs.update().where(runs.c.workspace == self.key, runs.c.id == run_id)
        self._database.change(own.values(opened=now()))

    def share(self, run_id: str, audience: str, *, with_rows: bool) -> None:
        """A run has at most one link of each kind."""
        self._row(runs, run_id)
        kind = {"audience": audience, "with_rows": with_rows}
        if not self._rows(
            shares, shares.c.run_id == run_id, *(shares.c[k] == v for k, v in kind.items())
        ):
            own = {"id": secrets.token_hex(20), "workspace": self.key, "run_id": run_id}
            self._database.change(shares.insert().values(**own, **kind))

    def shares(self, run_id: str) -> list[Share]:
        return [_record(Share, row) for row in self._rows(shares, shares.c.run_id == run_id)]

    def revoke(self, share_id: str) -> None:
        self._row(shares, share_id)
        self._database.change(shares.delete().where(shares.c.id == share_id))

    def save_export(
        self, name: str, stream: IO[bytes], size: int, run_id: str, table_id: str | None
    ) -> str:
        """It is deleted with its run, or with the table of new rows that it predicts."""
        self._row(runs, run_id)
        parts, links = [_exact_pieces(stream, size)], {"run_id": run_id, "table_id": table_id}
        return blobs.save(
            self._database, self._quota, exports, parts, name=name, size=size, **links
        )

    def export_entry(self, export_id: str) -> FileEntry:
        return _record(FileEntry, self._row(exports, export_id))

    def export_pieces(self, export_id: str) -> Iterator[bytes]:
        blob_id = self._row(exports, export_id)["blob_id"]
        return (data for _, data in blobs.read_pieces(self._database, blob_id))

    def queue_job(self, kind: str, arguments: Json) -> str:
        """Record a job for a runner to take. Only a failed or cancelled one is queued again."""
        links = {
            column: self._row(table, arguments[name])["id"]
            for name, (table, column) in LINKED_ARGUMENTS.items()
            if arguments.get(name) is not None
        }
        job_id = self._job_id(kind, arguments)
        fresh = {"state": "queued", "share": 0.0, "step": "Waiting to start", "attempts": 0}
        fresh["size"] = len(json.dumps(arguments))
        identity = {"id": job_id, "workspace": self.key, "kind": kind, "arguments": arguments}
        try:
            self._enqueue(jobs.insert().values(**identity, **links, **fresh))
        except sa.exc.IntegrityError:
            self._row(jobs, job_id)  # it exists, unless what it names has just been deleted
            self._enqueue(
                jobs.update()
                .where(jobs.c.id == job_id, jobs.c.state.in_(("failed", "cancelled")))
                .values(**fresh, token=None, error=None, created=now())
            )
        return job_id

    def job(self, job_id: str) -> Job:
        return _record(Job, self._row(jobs, job_id))

    def find_job(self, kind: str, arguments: Json) -> Job | None:
        found = self._rows(jobs, jobs.c.id == self._job_id(kind, arguments))
        return _record(Job, found[0]) if found else None

    def active_jobs(self) -> list[Job]:
        """Queued and running jobs, oldest first."""
        return [_record(Job, row) for row in self._rows(jobs, jobs.c.state.in_(ACTIVE_STATES))]

    def cancel_job(self, job_id: str) -> None:
        """The state changes at once, and the work stops when it next reports progress."""
        self._row(jobs, job_id)
        self._database.change(
            jobs.update()
            .where(jobs.c.id == job_id, jobs.c.state.in_(ACTIVE_STATES))
            .values(state="cancelled")
        )

    def _delete_version(self, table_id: str, *only_if: sa.ColumnElement[bool]) -> None:
        self._row(tables, table_id)
        if self._database.change(tables.delete().where(tables.c.id == table_id, *only_if)):
            self._cache.forget_table(table_id)
            blobs.sweep(self._database, self.key)

    def _enqueue(self, statement: sa.Executable) -> None:
        with self._database.transaction() as connection:
            if connection.execute(statement.execution_options(preserve_rowcount=True)).rowcount:
                self._quota.check_jobs(connection)
                self._quota.check_storage(connection)

    def _job_id(self, kind: str, arguments: Json) -> str:
        identity = json.dumps([self.key, kind, arguments, __version__], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()[:24]

    def _rows(self, table: sa.Table, *where: sa.ColumnElement[bool]) -> list[sa.RowMapping]:
        query = table.select().where(table.c.workspace == self.key, *where)
        return list(self._database.rows(query.order_by(table.c.created)))

    def _row(self, table: sa.Table, row_id: object) -> sa.RowMapping:
        # Ids come from the browser, so they can be anything.
        plausible = isinstance(row_id, str) and row_id.isalnum()
        if plausible and (found := self._rows(table, table.c.id == row_id)):
            return found[0]
        raise NotFound(NOUNS[table])


class SharedRun(Workspace):
    """What a link opens of its owner's workspace: one run, which cannot be changed."""

    def __init__(self, share: Share, database: Database, cache: Cache) -> None:
        super().__init__(share.workspace, database.read_only(), cache, Limits(), PrivacySettings())
        self.link = share

    def run_entry(self, run_id: str) -> RunEntry:
        return replace(super().run_entry(run_id), parent_id=None, changes=[])

    def mark_opened(self, run_id: str) -> None:
        """The owner's place in their own history stays."""

    def _rows(self, table: sa.Table, *where: sa.ColumnElement[bool]) -> list[sa.RowMapping]:
        run_id = self.link.run_id
        allowed = {
            runs: runs.c.id == run_id,
            tables: tables.c.id.in_(sa.select(runs.c.table_id).where(runs.c.id == run_id)),
            jobs: (jobs.c.run_id == run_id) & jobs.c.kind.in_(STUDIES) & (jobs.c.state == "done"),
        }
        return super()._rows(table, allowed.get(table, sa.false()), *where)


def _record(record: type[Record], row: sa.RowMapping) -> Record:
    values: dict[str, Any] = {field.name: row[field.name] for field in fields(record)}
    return record(**values)


def _exact_pieces(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while size:
        piece, wanted = bytearray(), min(size, blobs.PIECE_BYTES)
        while len(piece) < wanted:
            data = stream.read(wanted - len(piece))
            if not data:
                raise InputError(CUT_SHORT)
            piece += data
        size -= wanted
        yield bytes(piece)
