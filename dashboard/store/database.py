"""Connections to SQLite or PostgreSQL, with the schema brought up to date."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from core.errors import InputError
from dashboard.settings import CONNECTIONS
from dashboard.store.outages import DiskFull, naming_outages
from dashboard.store.schema import REVISION, VERSION_TABLE, pieces

LOCK_WAIT_SECONDS = 20  # writes take milliseconds, so only a stuck process uses this up
NETWORK_WAIT_SECONDS = 8  # for a free connection, a new one, or a reply: under 30 s together
# With the wait for a connection, a statement ends before the router's 30 s do.
TIMEOUT_SECONDS = {"lock_timeout": 8, "statement_timeout": 15}
READ_ONLY = "A shared run cannot be changed."
SPARE_DISK_BYTES = 2**25  # SQLite needs room even to delete rows, or to record that a job failed
MIGRATION_LOCK = int.from_bytes(b"linlens")  # PostgreSQL's advisory locks are named by number
_alembic_lock = threading.Lock()  # Alembic keeps its context in module globals


class NewerSchema(Exception):
    pass


class _NoWriting(nullcontext[None]):
    def __enter__(self) -> None:
        raise InputError(READ_ONLY)


class Database:
    """On both engines a read sees what is committed, and never waits for a write."""

    def __init__(self, url: str, connections: int = CONNECTIONS) -> None:
        self._write_turn: AbstractContextManager[object] = nullcontext()
        try:
            address = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError):
            address = sa.URL.create("unknown")
        try:
            if address.get_backend_name() in ("postgres", "postgresql"):
                self.engine = _postgres_engine(address, connections)
                patient = (f"SET LOCAL {name} = 0" for name in TIMEOUT_SECONDS)
                self._migrate(*patient, f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
            elif address.drivername == "sqlite" and address.database not in (None, "", ":memory:"):
                # Threads queue here, because SQLite's own waiting polls and can starve them.
                self._write_turn = threading.Lock()
                self.engine = _sqlite_engine(address)
                self._migrate("BEGIN IMMEDIATE")
            else:
                raise InputError(
                    "LINLENS_DATABASE_URL, or a host's DATABASE_URL, must be sqlite:///FILE or "
                    "postgresql://HOST/NAME."
                )
        except (OSError, ImportError, NewerSchema, sa.exc.DBAPIError) as error:
            cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
            place = address.set(query={}).render_as_string(hide_password=True)
            raise InputError(f"The database {place} cannot be opened: {cause}") from error
        # A read outside a transaction spares two round trips, and a page makes several reads.
        self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")

    def rows(self, query: sa.Executable) -> Sequence[sa.RowMapping]:
        with self.reading() as connection:
            return connection.execute(query).mappings().all()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with naming_outages(), self._reader.connect() as connection:
            yield connection

    def change(self, statement: sa.Executable) -> int:
        """Commit one statement and count the rows it touched."""
        with self.transaction() as connection:
            return connection.execute(statement).rowcount

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Keep it short: SQLite has one writer at a time."""
        with naming_outages(), self._write_turn, self.engine.begin() as connection:
            yield connection

    def read_only(self) -> "Database":
        view = copy(self)
        view._write_turn = _NoWriting()
        return view

    def erase_deleted(self) -> None:
        """SQLite's log keeps copies of deleted rows until something overwrites them."""
        if self.engine.dialect.name == "sqlite":
            self.rows(sa.text("PRAGMA wal_checkpoint(TRUNCATE)"))

    def _migrate(self, *taking_lock: str) -> None:
        with self.engine.connect() as connection:
            version = sa.text(f"SELECT version_num FROM {VERSION_TABLE}")
            exists = sa.inspect(connection).has_table(VERSION_TABLE)
            if exists and connection.scalar(version) == REVISION:
                return
        # Alembic takes 10 MB, which a dyno is spared when its release has done the work.
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        config = Config()
        folder = Path(__file__).with_name("migrations")
        config.set_main_option("script_location", str(folder).replace("%", "%%"))
        with _alembic_lock, self.engine.begin() as connection:
            for statement in taking_lock:
                connection.exec_driver_sql(statement)
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, REVISION)
            except CommandError as error:
                raise NewerSchema("it was made by a newer version of linlens") from error


def _postgres_engine(address: sa.URL, connections: int) -> sa.Engine:
    engine = sa.create_engine(
        address.set(drivername="postgresql+psycopg"),
        hide_parameters=True,
        pool_pre_ping=True,  # replaces the connections that a restart has closed
        pool_size=connections,
        max_overflow=0,
        pool_timeout=NETWORK_WAIT_SECONDS,
        connect_args={
            "connect_timeout": NETWORK_WAIT_SECONDS,
            "tcp_user_timeout": 1000 * NETWORK_WAIT_SECONDS,
        },
    )

    @sa.event.listens_for(engine, "connect")
    def limit_waits(connection: Any, record: Any) -> None:
        for name, seconds in TIMEOUT_SECONDS.items():
            connection.execute(f"SET {name} = '{seconds}s'")
        connection.commit()

    return engine


def _sqlite_engine(address: sa.URL) -> sa.Engine:
    file = Path(str(address.database))
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not file.exists():
        file.touch(mode=0o600)  # SQLite gives its side files the same permissions
    engine = sa.create_engine(
        address, hide_parameters=True, connect_args={"timeout": LOCK_WAIT_SECONDS}
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: Any) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")

    @sa.event.listens_for(engine, "before_execute")
    def keep_spare_room(connection: sa.Connection, statement: Any, *_: Any) -> None:
        stores_data = isinstance(statement, sa.Insert) and statement.table is pieces
        if stores_data and shutil.disk_usage(file.parent).free < SPARE_DISK_BYTES:
            raise DiskFull

    _use_write_ahead_log(engine)
    return engine


def _use_write_ahead_log(engine: sa.Engine) -> None:
    """SQLite does not wait for this lock itself, so two first starts would collide."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            with engine.connect() as connection:
                # Deleting a table then gives its disk space back. It must be set first.
                connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        except sa.exc.OperationalError as error:
            if "locked" not in str(error.orig) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
