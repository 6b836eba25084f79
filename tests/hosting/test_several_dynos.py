"""Two web processes and two workers, on PostgreSQL and Redis."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from types import SimpleNamespace

import pytest
import redis
import sqlalchemy as sa

from benchmarks.stack.analyst import Analyst, Refused, table_bytes
from benchmarks.stack.dynos import Dyno
from benchmarks.stack.services import Postgres, Redis, wait_for
from dashboard.jobs.broker import QUEUE, celery_app
from dashboard.privacy_settings import PrivacySettings
from dashboard.store.database import Database
from dashboard.store.records import ACTIVE_STATES
from dashboard.store.schema import blobs, jobs, now, runs, tables, uploads
from tests.hosting.support import (
    PATIENT,
    SMALL,
    fit,
    half_an_upload,
    id_in,
    ids,
    job_row,
    miss_heartbeats,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    with ExitStack() as started:
        postgres, broker = started.enter_context(Postgres()), started.enter_context(Redis())
        url = postgres.new_database()
        environment = PATIENT | {"DATABASE_URL": url, "REDIS_URL": broker.url, "DYNO": "test.1"}
        environment["LINLENS_HTTPS_ONLY"] = "0"
        with Dyno("release", environment, logs / "release") as release:
            assert release.process.wait() == 0, release.log
        dynos = [
            started.enter_context(Dyno(kind, environment, logs / f"{kind}{place}"))
            for place, kind in enumerate(["web", "web", "worker", "worker"])
        ]
        for dyno in dynos:
            dyno.await_ready()
        analyst = Analyst(dynos[0].address, dynos[1].address)
        yield SimpleNamespace(
            postgres=postgres,
            redis=broker,
            database=Database(url),
            dynos=dynos,
            webs=dynos[:2],
            workers=dynos[2:],
            analyst=analyst,
            first=fit(analyst),
        )


@pytest.fixture
def analyst(stack):
    """After each fault, all that was acknowledged is still there and no job is left spinning."""
    kept = {table: ids(stack.database, table) for table in (uploads, runs)}
    yield stack.analyst
    for dyno in stack.dynos:
        if dyno.process.poll() is not None:
            dyno.start()
    for dyno in stack.dynos:
        dyno.await_ready()
    stack.analyst.addresses = [web.address for web in stack.webs]
    active = jobs.c.state.in_(ACTIVE_STATES)
    wait_for(lambda: not ids(stack.database, jobs, active), "every job to end")
    assert all(before <= ids(stack.database, table) for table, before in kept.items())
    for _ in stack.webs:
        assert stack.analyst.open(stack.first.href).text_of("verdict") == stack.first.text_of(
            "verdict"
        )


@contextmanager
def holding_back(database, table):
    """No job can save to `table`, so none ends before the fault, however fast the machine."""
    with database.engine.connect() as connection:
        connection.execute(sa.text(f"LOCK TABLE {table.name} IN SHARE MODE"))
        try:
            yield
        finally:
            connection.invalidate()  # frees the lock, and works after a crash too


def start_fit(analyst, database):
    href = analyst.click_run(analyst.follow(analyst.upload(SMALL)), "price")
    wait_for(lambda: job_row(database, href)["state"] == "running", "the fit to start")
    return href


def kill_its_worker(stack, href):
    job = id_in(href, "job")
    [worker] = wait_for(lambda: [w for w in stack.workers if job in w.log], "a worker")
    worker.kill()


def test_a_web_process_killed_in_mid_fit_and_mid_upload(stack, analyst):
    doomed, other = stack.webs
    analyst.addresses = [doomed.address]
    with holding_back(stack.database, runs):
        href = start_fit(analyst, stack.database)
        files = ids(stack.database, uploads)
        with half_an_upload(analyst, doomed, stack.database):
            doomed.kill()
    analyst.addresses = [other.address]
    assert "price" in analyst.follow(href).text_of("verdict")
    assert ids(stack.database, uploads) == files
    assert "half.csv" not in analyst.open("/").text


def test_a_worker_killed_in_mid_fit(stack, analyst):
    with holding_back(stack.database, runs):
        href = start_fit(analyst, stack.database)
        kill_its_worker(stack, href)
    miss_heartbeats(stack.database, href)
    assert analyst.follow(href).text_of("verdict")
    assert job_row(stack.database, href)["attempts"] == 2


def test_two_deploys_cost_a_job_no_attempt(stack, analyst):
    with holding_back(stack.database, runs):
        href = start_fit(analyst, stack.database)
        job, stopped = id_in(href, "job"), set()
        for seen in (1, 2):
            wait_for(lambda: sum(job in w.log for w in stack.workers) == seen, "a worker")  # noqa: B023
            [worker] = {w for w in stack.workers if job in w.log} - stopped
            worker.process.terminate()
            stopped.add(worker)
        wait_for(lambda: job_row(stack.database, href)["state"] == "queued", "the job's release")
    assert job_row(stack.database, href)["attempts"] == 0
    for worker in stack.workers:
        worker.kill()
    stack.workers[0].start()
    assert analyst.follow(href).text_of("verdict")


def test_a_web_process_without_workers_hands_its_job_back_when_asked_to_stop(stack, tmp_path):
    """On PostgreSQL, since SQLite cannot hold a fit back without holding its release too."""
    url = stack.postgres.new_database()
    database = Database(url)
    with Dyno("web", PATIENT | {"DATABASE_URL": url}, tmp_path / "log") as web:
        web.await_ready()
        analyst = Analyst(web.address)
        with holding_back(database, runs):
            href = start_fit(analyst, database)
            web.process.terminate()
            wait_for(lambda: job_row(database, href)["state"] == "queued", "the job's release")
        assert web.process.wait() == 0
        assert job_row(database, href)["attempts"] == 0
        web.start()
        web.await_ready()
        assert analyst.follow(href).text_of("verdict")


def test_a_web_process_with_workers_expires_abandoned_work(stack, analyst):
    visitor = Analyst(*analyst.addresses)
    before = ids(stack.database, blobs)
    visitor.follow(visitor.upload(SMALL))
    own = ids(stack.database, blobs) - before
    long_ago = now() - timedelta(days=31)
    stack.database.change(blobs.update().where(blobs.c.id.in_(own)).values(seen=long_ago))
    stack.webs[0].kill()
    stack.webs[0].start()
    wait_for(lambda: not ids(stack.database, blobs) & own, "the sweep")


def test_postgres_waits_for_less_than_the_router(stack):
    shown = (stack.database.rows(sa.text(f"SHOW {k}_timeout"))[0] for k in ("lock", "statement"))
    assert [value for row in shown for value in row.values()] == ["8s", "15s"]


def test_off_a_dyno_a_self_signed_redis_is_refused(stack, monkeypatch):
    monkeypatch.delenv("DYNO", raising=False)
    connection = celery_app(stack.redis.url).connection_for_write()
    with connection, pytest.raises(Exception, match="CERTIFICATE_VERIFY_FAILED"):
        connection.connect()


def test_a_worker_killed_while_reading_an_upload(stack, analyst):
    with holding_back(stack.database, tables):
        href = analyst.upload(SMALL)
        kill_its_worker(stack, href)
    miss_heartbeats(stack.database, href)
    assert "300 rows, 4 columns" in analyst.follow(href).text
    assert job_row(stack.database, href)["attempts"] == 2


def test_redis_restarts_and_forgets_its_messages(stack, analyst):
    for worker in stack.workers:
        worker.serving.suspend()
    try:
        # A suspended worker's last request to Redis can still swallow one message.
        announced = [analyst.upload(SMALL) for _ in range(3)]
        with redis.Redis.from_url(stack.redis.url, ssl_cert_reqs="none") as client:
            wait_for(lambda: client.llen(QUEUE), "a message")
        stack.redis.stop()
    finally:
        for worker in stack.workers:
            worker.serving.resume()
    unannounced = analyst.upload(SMALL)
    assert analyst.open(unannounced).with_key("job-poll")
    stack.redis.start()
    for href in (*announced, unannounced):
        assert "300 rows" in analyst.follow(href).text


def test_postgres_crashes_in_mid_fit(stack, analyst):
    with holding_back(stack.database, runs):
        href = start_fit(analyst, stack.database)
        blocked = f"SELECT 1 FROM pg_locks WHERE relation = '{runs.name}'::regclass AND NOT granted"
        wait_for(lambda: stack.database.rows(sa.text(blocked)), "the run to be half saved")
        stack.postgres.stop()
    try:
        with pytest.raises(Refused, match=r"503 .*not answering"):
            analyst.request("GET", "/health")
        with pytest.raises(Refused, match=r"503 .*not answering"):
            analyst.upload(SMALL)
        with pytest.raises(Refused, match="not answering"):
            analyst.open(href)
    finally:
        stack.postgres.start()
    miss_heartbeats(stack.database, href)
    assert analyst.follow(href).text_of("verdict")
    assert job_row(stack.database, href)["attempts"] == 2


def test_an_upload_cut_short_is_refused_and_leaves_nothing(stack, analyst):
    before = ids(stack.database, blobs)
    with half_an_upload(analyst, stack.webs[0], stack.database) as connection:
        connection.shutdown(socket.SHUT_WR)
        answer = connection.makefile("rb").read()
    assert b" 400 " in answer and b"stopped before the whole file arrived" in answer
    assert ids(stack.database, blobs) == before


def test_run_clicked_twice_makes_one_run(stack, analyst):
    data = analyst.follow(analyst.upload(SMALL))
    with ThreadPoolExecutor(2) as pool:
        hrefs = list(pool.map(lambda _: analyst.click_run(data, "price"), range(2)))
    reached = {id_in(analyst.follow(href).href, "run") for href in hrefs}
    assert len(reached) == 1
    assert ids(stack.database, runs, runs.c.table_id == id_in(data.href, "table")) == reached


def test_two_tabs_keep_their_own_runs(stack, analyst):
    tabs = {"price": stack.first, "weight": fit(analyst, table_bytes("weight", 200, 3), "weight")}
    for page in ("/coefficients", "/residuals", "/overview"):
        for target, tab in [*tabs.items(), *reversed(tabs.items())]:
            text = analyst.open(tab.href.replace("/overview", page)).text
            assert [name for name in tabs if f'"title": "{name}"' in text] == [target]
    for target, tab in tabs.items():
        spec = analyst.export(tab.href.partition("?")[2], "spec.json")
        assert f'"target": "{target}"'.encode() in spec


def test_a_fit_too_large_is_refused_with_the_size_that_fits(stack, analyst):
    lines = (f"{row % 7}.{row},level{row % 150}\n" for row in range(90_000))
    with pytest.raises(Refused, match=r"90,000 rows by 149 terms.*512 MB. Up to [\d,]+ rows"):
        fit(analyst, ("price,shop\n" + "".join(lines)).encode())


def test_a_worker_keeps_to_the_visitors_storage_limit(stack, analyst):
    visitor = Analyst(*analyst.addresses)
    href = visitor.upload(SMALL)
    data = visitor.follow(href)
    # Enough is left to queue the fit, and too little for the worker to save its run.
    used = PrivacySettings.from_environment(hosted=True).visitor_bytes - 3 * len(SMALL)
    stack.database.change(jobs.update().where(jobs.c.id == id_in(href, "job")).values(size=used))
    before = ids(stack.database, jobs, jobs.c.state == "failed")
    with pytest.raises(Refused, match="your storage limit"):
        visitor.follow(visitor.click_run(data, "price"))
    assert len(ids(stack.database, jobs, jobs.c.state == "failed") - before) == 1


def test_logs_are_on_standard_output_and_hold_nothing_from_a_table(stack, analyst):
    data = analyst.follow(analyst.upload(b"salary,x\n81234,1\n81234,2\n81234,3\n", "payroll.csv"))
    with pytest.raises(Refused, match="salary"):
        analyst.follow(analyst.click_run(data, "salary"))
    logs = "".join(dyno.log for dyno in stack.dynos)
    assert all(line in logs for line in ("POST /upload 200", "Booting worker", "Starting fit job"))
    secrets = ("salary", "81234,", "payroll", stack.database.engine.url.password, stack.redis.url)
    assert not [word for word in secrets if word in logs]
