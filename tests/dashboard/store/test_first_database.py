"""A database made by the first release. Later versions must open all of it: never remake it."""

import io
import json
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from core.reading.table import read_table
from dashboard.app import create_app
from dashboard.navigation import View
from dashboard.pages.registry import PAGES
from dashboard.settings import Settings
from dashboard.store.database import Database
from dashboard.store.schema import exports, jobs
from dashboard.web import local_visit

FIXTURE = Path(__file__).parents[2] / "fixtures" / "database-1.db.xz"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    file = tmp_path_factory.mktemp("first") / "linlens.sqlite"
    file.write_bytes(lzma.decompress(FIXTURE.read_bytes()))
    made = create_app(Settings(hosted=False, database_url=f"sqlite:///{file}"))
    local_visit(made.server).runner.stop()
    return made


@pytest.fixture
def workspace(app):
    return local_visit(app.server).workspace


def entries(workspace):
    return [entry for table in reversed(workspace.tables()) for entry in workspace.runs(table.id)]


def test_tables_match_their_files(workspace):
    assert [table.name for table in workspace.tables()] == ["grade.csv", "sold.csv", "price.csv"]
    for table in workspace.tables():
        content, dataset = (
            b"".join(workspace.upload_pieces(table.upload_id)),
            workspace.table(table.id),
        )
        assert dataset.frame.to_dict() == pd.read_csv(io.BytesIO(content)).to_dict()


def test_runs_keep_their_lineage_and_still_predict(workspace):
    found = entries(workspace)
    runs = [workspace.run(entry.id) for entry in found]
    assert [run.spec.task for run in runs] == ["regression", "regression", "binary", "multiclass"]
    assert [entry.parent_id for entry in found] == [None, found[0].id, None, None]
    for entry, run in zip(found, runs, strict=True):
        assert run.verdict == entry.verdict and run.findings
        assert len(run.predict(run.dataset)) == 120
    frame = runs[0].dataset.frame
    X = pd.get_dummies(frame.drop(columns="price")).to_numpy(float)
    np.testing.assert_allclose(runs[0].rows.fitted, X @ np.linalg.lstsq(X, frame["price"])[0])


def test_jobs_and_downloads_are_whole(app, workspace):
    database = Database(local_visit(app.server).settings.database_url)
    done = [workspace.job(row["id"]) for row in database.rows(jobs.select())]
    assert [job.state for job in done] == ["done"] * 9
    [trials] = [job for job in done if job.kind == "trials"]
    assert json.loads(trials.result["record"])["trials"]
    [export] = database.rows(exports.select())
    address = f"/download/{export['id']}?token={local_visit(app.server).settings.token}"
    table = pd.read_csv(io.BytesIO(app.server.test_client().get(address).data))
    assert len(table) == len(workspace.run(export["run_id"]).coefficients)


def test_every_page_of_every_run_draws(app, workspace):
    token = local_visit(app.server).settings.token
    for entry in entries(workspace):
        spec = workspace.run(entry.id).spec
        for page in PAGES:
            if page.group and spec.offers(*page.needs):
                with app.server.test_request_context(f"/?token={token}"):
                    app.server.preprocess_request()
                    assert page.layout(View({"run": entry.id})), page.path


def test_rows_keep_their_places_when_a_table_is_read_again(workspace, tmp_path):
    table = workspace.tables()[0]
    (file := tmp_path / "table.csv").write_bytes(b"".join(workspace.upload_pieces(table.upload_id)))
    stored = workspace.table(table.id)
    assert stored.places_in(read_table(file)).tolist() == list(range(120))
    assert stored.places_in(read_table(file, header_row=2)).tolist() == list(range(-1, 119))
