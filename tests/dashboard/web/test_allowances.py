"""Limits, deletion and retention."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest

from core.errors import InputError
from dashboard.privacy_settings import PrivacySettings
from dashboard.settings import Settings
from dashboard.store import OverLimit, retention
from dashboard.store.schema import now
from dashboard.web import services
from tests.dashboard.store.support import CSV, filled_tables
from tests.dashboard.web.visitor import CODE, Visitor


def keep(visitor, size):
    return visitor.workspace.save_upload("file", io.BytesIO(bytes(size)), size)


def test_only_a_hosted_app_has_limits_unasked(monkeypatch):
    read = PrivacySettings.from_environment
    assert read(hosted=False) == PrivacySettings()
    assert (read(hosted=True).total_bytes, read(hosted=True).retention_days) == (700e6, 0)
    monkeypatch.setenv("LINLENS_TOTAL_STORAGE_MB", "0")
    monkeypatch.setenv("LINLENS_VISITOR_STORAGE_MB", "5")
    assert (read(hosted=True).total_bytes, read(hosted=False).visitor_bytes) == (0, 5e6)
    monkeypatch.setenv("LINLENS_RETENTION_DAYS", "-1")
    with pytest.raises(InputError, match="LINLENS_RETENTION_DAYS must be a whole number"):
        read(hosted=True)


def test_storage_limits_refuse_clearly_and_deleting_makes_room(host, url):
    app = host(visitor_mb=0.003, total_mb=0.005)
    one, two = Visitor(app), Visitor(app)
    kept = keep(one, 2500)
    assert "You are using 2.5 kB of your 3 kB." in one.page("/")
    before = filled_tables(url)
    for visitor, size, words in ((one, 501, "your storage limit of 3 kB"), (two, 2501, "of 5 kB")):
        body = io.BytesIO(bytes(size))
        answer = visitor.client.post("/upload", input_stream=body)
        assert answer.status_code == 413 and words in answer.json["error"] and body.tell() == 0
        with pytest.raises(OverLimit, match=words):
            keep(visitor, size)
    assert filled_tables(url) == before
    one.workspace.delete_upload(kept)
    assert two.client.post("/upload", data=bytes(2501)).status_code == 200


def test_writers_cannot_pass_a_limit_together(host):
    visitors = [Visitor(host(total_mb=0.003, visitor_jobs=2)) for _ in range(2)]

    def write(turn):
        with suppress(OverLimit):
            keep(visitors[turn % 2], 900)
        with suppress(OverLimit):
            visitors[0].workspace.queue_job("sample", {"turn": turn})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(16)))
    assert sum(len(visitor.workspace.uploads()) for visitor in visitors) == 3
    assert len(visitors[0].workspace.active_jobs()) == 2


def test_the_job_limit_counts_only_a_visitors_own_unfinished_jobs(host):
    app = host(visitor_jobs=1)
    one, two = Visitor(app), Visitor(app)
    job = one.workspace.queue_job("sample", {"n": 1})
    assert one.workspace.queue_job("sample", {"n": 1}) == job
    assert "1 job waiting or running" in one.client.post("/upload", data=CSV).json["error"]
    assert two.client.post("/upload", data=CSV).status_code == 200
    one.workspace.cancel_job(job)
    one.workspace.queue_job("sample", {"n": 2})
    with pytest.raises(OverLimit):
        one.workspace.queue_job("sample", {"n": 1})


@pytest.mark.parametrize("limit", [{"visitor_jobs": 1}, {"visitor_mb": 1e-6}, {"total_mb": 1e-6}])
def test_a_page_that_starts_a_job_unasked_is_still_shown_at_a_limit(host, limit):
    visitor = Visitor(host())
    ids = visitor.fill("plain")
    strict = host(**limit).server
    cookie = visitor.client.get_cookie("linlens_visitor")
    visitor.client = strict.test_client()
    visitor.client.set_cookie(cookie.key, cookie.value)
    page = visitor.page("/export", f"?run={ids['run']}&new={ids['table']}")
    assert "limit" in page and "Download the report" in page and "kind=new_rows" in page
    assert len(visitor.workspace.active_jobs()) == 1


def test_deleting_tables_empties_every_sql_table(host, url):
    visitor = Visitor(host())
    ids = visitor.fill("plain")
    child = visitor.do("fit", table=ids["table"], parent=ids["run"], spec={"target": "y"})["run"]
    size = visitor.workspace.stored_bytes()
    record = visitor.do("proof", run=child, other=ids["run"])["record"]
    assert visitor.workspace.stored_bytes() > size + len(record)
    new = visitor.do("read", upload=ids["upload"], run=child)["table"]
    visitor.do("new_rows", run=child, table=new)
    visitor.do("export", run=child, table=new, name="predictions.csv")
    visitor.do("generate", recipe={"rows": 50})
    assert len(filled_tables(url)) == 8
    for table in visitor.workspace.tables():
        visitor.call("delete", {"n_clicks": 1}, table.id)
    assert filled_tables(url) == {}


def test_work_expires_only_after_a_set_period_without_a_run(host, url, monkeypatch):
    forever, week = host(), host(retention_days=7)
    visitor = Visitor(week)
    assert "deleted with its runs 7 days after" in visitor.page("/")
    assert "deleted" not in Visitor(forever).page("/")
    ids = visitor.fill("plain")
    keep(visitor, 10)
    visitor.workspace.cancel_job(visitor.workspace.queue_job("sample", {}))

    def sweep(app, moment):
        monkeypatch.setattr(retention, "now", lambda: moment)
        services(app.server).store.sweep()
        return filled_tables(url)

    everything = filled_tables(url)
    assert sweep(forever, now() + timedelta(days=9999)) == everything
    assert sweep(week, now() + timedelta(days=6)) == everything
    busy = sweep(week, now() + timedelta(days=8))
    assert (busy["tables"], busy["uploads"]) == (1, 1)
    visitor.workspace.cancel_job(ids["waiting_job"])
    fitted = visitor.workspace.run_entry(ids["run"]).created
    assert sweep(week, fitted + timedelta(days=7, milliseconds=-1))["runs"] == 1
    assert sweep(week, now() + timedelta(days=8)) == {}


def test_an_old_version_lasts_as_long_as_its_table(host, monkeypatch):
    app = host(retention_days=7)
    visitor = Visitor(app)
    ids = visitor.fill("plain")
    visitor.workspace.cancel_job(ids["waiting_job"])
    newer = visitor.do("read", upload=ids["upload"], replaces=ids["table"])["table"]
    child = visitor.do("fit", table=newer, parent=ids["run"], spec={"target": "y"})["run"]
    fitted = visitor.workspace.run_entry(child).created
    monkeypatch.setattr(retention, "now", lambda: fitted + timedelta(days=7, milliseconds=-1))
    services(app.server).store.sweep()
    assert [run.id for run in visitor.workspace.runs(newer)] == [ids["run"], child]


def test_only_an_upload_may_be_a_large_request(host):
    app = host()
    app.server.config["MAX_CONTENT_LENGTH"] = len(CSV) - 1
    client = Visitor(app).client
    assert client.post("/upload", data=CSV).status_code == 200
    assert client.post("/_dash-update-component", json=CSV.decode()).status_code == 413


def test_abandoned_work_expires_unless_its_owner_comes_back_or_has_an_account(host, monkeypatch):
    app = host(abandoned_days=30)
    gone, back, member = Visitor(app), Visitor(app), Visitor(host(password=CODE), "Ada")
    for visitor in (gone, back, member):
        keep(visitor, 10)
    assert "lives in this browser" in gone.page("/") and "30 days" in gone.page("/")
    assert "lives in this browser" not in member.page("/")
    monkeypatch.setattr(retention, "now", lambda: now() + timedelta(days=20))
    back.client.get("/")
    monkeypatch.setattr(retention, "now", lambda: now() + timedelta(days=31))
    services(app.server).store.sweep()
    assert [each.workspace.stored_bytes() for each in (gone, back, member)] == [0, 10, 10]


def test_the_advertised_file_fits_the_default_quota(monkeypatch):
    monkeypatch.setenv("LINLENS_MEMORY_MB", "2560")
    settings = Settings.from_environment(hosted=True)
    assert 4 * settings.limits.file_bytes == settings.privacy.visitor_bytes
