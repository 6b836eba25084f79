"""The first release's database, as a hosted site's, on both engines."""

import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from dashboard.app import create_app
from dashboard.privacy_settings import PrivacySettings
from dashboard.settings import Settings
from dashboard.store import database, schema
from dashboard.web import services
from dashboard.web.visits import VISITOR_COOKIE, digest
from tests.dashboard.web.visitor import CODE, Visitor, join

FIXTURE = Path(__file__).parents[2] / "fixtures" / "database-1.db.xz"
COOKIE, NAMES = "c" * 43, ("blobs", "pieces", "uploads", "tables", "runs", "exports", "jobs")


def test_the_first_sign_in_adopts_the_browsers_work_whole(url, tmp_path, monkeypatch):
    (file := tmp_path / "first.sqlite").write_bytes(lzma.decompress(FIXTURE.read_bytes()))
    with monkeypatch.context() as patch:
        patch.setattr(database, "REVISION", "2")
        old, sizes = database.Database(url), {}
    with closing(sqlite3.connect(file)) as first, old.transaction() as connection:
        first.row_factory = sqlite3.Row
        for name in NAMES:
            rows = [dict(row) for row in first.execute(f"SELECT * FROM linlens_{name}")]
            rows = [
                row | {"workspace": digest(COOKIE)} if "workspace" in row else row for row in rows
            ]
            connection.execute(sa.table(f"linlens_{name}", *map(sa.column, rows[0])).insert(), rows)
            sizes[f"linlens_{name}"] = len(rows)

    privacy = PrivacySettings(password=CODE)
    app = create_app(Settings(hosted=True, database_url=url, job_threads=0, privacy=privacy))
    services(app.server).runner.stop()
    browsers = Visitor(app), Visitor(app)
    for visitor, name in zip(browsers, ("Ada", "Bo"), strict=True):
        visitor.client.set_cookie(VISITOR_COOKIE, COOKIE)
        join(visitor.client, name)
    assert ["price.csv" in visitor.page("/") for visitor in browsers] == [True, False]
    store = services(app.server).store
    own = store.workspace(store.accounts.named("Ada").id)
    entries = [entry for table in own.tables() for entry in own.runs(table.id)]
    assert [own.run(entry.id).verdict for entry in entries] == [each.verdict for each in entries]
    for table in (table for table in schema.OWNED if table.name in sizes):
        assert (
            len(old.rows(table.select().where(table.c.workspace == own.key))) == sizes[table.name]
        )
    store.close()
    old.engine.dispose()
