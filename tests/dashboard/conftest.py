import sys

import pytest

from benchmarks.stack.services import Postgres
from dashboard.cli import main
from tests.dashboard.store.support import database_url


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return database_url(tmp_path)
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def linlens(monkeypatch, capsys):
    """Runs the command, and gives its status, output and errors."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["linlens", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return call
