import shutil
import sqlite3
import subprocess
import sys
from types import SimpleNamespace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from core.errors import InputError
from dashboard.settings import Settings
from dashboard.store import Store
from dashboard.store.database import SPARE_DISK_BYTES, Database
from dashboard.store.outages import DiskFull
from dashboard.store.schema import metadata
from tests.dashboard.store.support import filled_tables, numbers

START_ON_SIGNAL = """
import sys
import alembic.command  # loaded ahead, so that the two migrations begin as one
from dashboard.store import Store
print(flush=True)
sys.stdin.readline()
Store(sys.argv[1])
"""


def test_migrations_build_the_declared_schema(url):
    with Database(url).engine.connect() as connection:
        options = {"version_table": "linlens_alembic_version"}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []


def test_servers_can_start_together(url):
    command = [sys.executable, "-c", START_ON_SIGNAL, url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as two:
        for process in (one, two):
            process.stdout.readline()
        for process in (one, two):
            process.stdin.close()
    assert (one.returncode, two.returncode) == (0, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="the data folder follows XDG on Linux")
def test_the_default_database_is_private(tmp_path, monkeypatch):
    monkeypatch.delenv("LINLENS_DATABASE_URL", raising=False)
    monkeypatch.setenv("DATABASE_URL", f"sqlite:///{tmp_path / 'another-project.db'}")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    store = Store(Settings.from_environment(hosted=False).database_url)
    paths = list(tmp_path.rglob("*"))
    assert tmp_path / "linlens" / "linlens.sqlite-wal" in paths
    assert {path.stat().st_mode & 0o077 for path in paths} == {0}
    store.close()


@pytest.mark.parametrize("url", ["nonsense", "sqlite://", "mysql:///linlens"])
def test_an_unusable_url_is_named(url):
    with pytest.raises(InputError, match="DATABASE_URL, must be"):
        Store(url)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "notes").write_text("plain text\n" * 100)
    with pytest.raises(InputError, match="notes cannot be opened: file is not a database"):
        Store(f"sqlite:///{tmp_path}/notes")


def test_a_database_from_a_newer_version_is_refused(tmp_path):
    url = f"sqlite:///{tmp_path}/newer"
    Store(url).close()
    with sqlite3.connect(tmp_path / "newer") as connection:
        connection.execute("UPDATE linlens_alembic_version SET version_num = 'later'")
    with pytest.raises(InputError, match="newer version"):
        Store(url)


def test_a_nearly_full_disk_takes_no_data_but_still_allows_deleting(tmp_path, monkeypatch):
    workspace = Store(f"sqlite:///{tmp_path}/full").workspace("mine")
    kept = workspace.save_table(numbers())
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=SPARE_DISK_BYTES - 1))
    with pytest.raises(DiskFull):
        workspace.save_table(numbers())
    assert [table.id for table in workspace.tables()] == [kept]
    workspace.delete_table(kept)
    assert filled_tables(f"sqlite:///{tmp_path}/full") == {}
