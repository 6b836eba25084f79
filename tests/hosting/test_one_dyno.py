"""One web process that runs its own jobs, on SQLite."""

import sys
from contextlib import contextmanager

import psutil
import pytest
import sqlalchemy as sa

from benchmarks.dyno_memory import Watch
from benchmarks.stack.analyst import Analyst, Refused, table_bytes
from benchmarks.stack.dynos import Dyno
from benchmarks.stack.services import wait_for
from dashboard.store.database import Database
from dashboard.store.schema import jobs, uploads
from tests.hosting.support import LARGE, PATIENT, fit, ids, job_row, miss_heartbeats

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("dyno")


@pytest.fixture(scope="module")
def database(folder):
    return Database(f"sqlite:///{folder}/linlens.sqlite")


@pytest.fixture(scope="module")
def web(folder, database):
    with Dyno("web", PATIENT | {"DATABASE_URL": str(database.engine.url)}, folder / "log") as dyno:
        dyno.await_ready()
        yield dyno


@contextmanager
def holding_back(database):
    """No job can record its end, so none ends before the fault, however fast the machine."""
    trigger = f"""CREATE TRIGGER hold BEFORE UPDATE OF state ON {jobs.name}
        WHEN OLD.state = 'running' BEGIN SELECT RAISE(IGNORE); END"""
    database.change(sa.text(trigger))
    try:
        yield
    finally:
        database.change(sa.text("DROP TRIGGER hold"))


@pytest.mark.skipif(sys.platform != "linux", reason="caps another process's file sizes")
def test_a_full_disk_refuses_clearly_and_loses_nothing(web, database):
    analyst = Analyst(web.address)
    first = fit(analyst)
    files, unlimited = ids(database, uploads), web.serving.rlimit(psutil.RLIMIT_FSIZE)
    web.serving.rlimit(psutil.RLIMIT_FSIZE, (3_000_000, unlimited[1]))
    try:
        with pytest.raises(Refused, match=r"503 .*disk is full"):
            analyst.upload(LARGE)
        assert analyst.open(first.href).text_of("verdict") == first.text_of("verdict")
        assert ids(database, uploads) == files
    finally:
        web.serving.rlimit(psutil.RLIMIT_FSIZE, unlimited)
    assert "40,000 rows" in analyst.follow(analyst.upload(LARGE)).text


def test_a_fit_killed_with_its_web_process_reruns(web, database):
    analyst = Analyst(web.address)
    data = analyst.follow(analyst.upload(LARGE))
    with holding_back(database):
        href = analyst.click_run(data, "late")
        wait_for(lambda: job_row(database, href)["state"] == "running", "the fit to start")
        web.kill()
    web.start()
    web.await_ready()
    miss_heartbeats(database, href)
    assert analyst.follow(href).text_of("verdict")
    assert job_row(database, href)["attempts"] == 2


@pytest.mark.parametrize("kind", ["release", "web", "worker"])
def test_a_dyno_without_postgres_refuses_to_start(kind, tmp_path):
    with Dyno(kind, {"DYNO": "test.1"}, tmp_path / "log") as dyno:
        assert dyno.process.wait() == 1
    assert "wiped daily" in dyno.log and "Traceback" not in dyno.log


def test_a_site_with_no_password_starts_only_if_that_is_meant(tmp_path):
    environment = {"DATABASE_URL": f"sqlite:///{tmp_path}/db", "LINLENS_PUBLIC": ""}
    with Dyno("web", environment, tmp_path / "log") as dyno:
        assert dyno.process.wait() == 1
    assert "LINLENS_PUBLIC=1" in dyno.log and "Traceback" not in dyno.log


def test_the_largest_fit_of_a_small_dyno_stays_within_its_memory(web):
    """Under a watchdog, with 70 MB left for the libraries' code."""
    watch, analyst = Watch(web), Analyst(web.address)
    assert fit(analyst, table_bytes("y", 200_000, 30, classes=2), "y").text_of("verdict")
    watch.over.set()
    assert 0 < watch.own < (512 - 70) * 2**20
    with pytest.raises(Refused, match="this one has 512 MB"):
        fit(analyst, table_bytes("y", 400, 2_000), "y")
