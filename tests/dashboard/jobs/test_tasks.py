import io
from contextlib import nullcontext

import pytest

from core.progress import silent
from dashboard.jobs import Runner
from dashboard.jobs.attempt import Cancelled
from dashboard.jobs.tasks import TASKS
from dashboard.store import NotFound, Store
from tests.dashboard.store.support import CSV, database_url, filled_tables, finished, numbers


@pytest.fixture
def store(tmp_path):
    return Store(database_url(tmp_path))


@pytest.fixture
def do(store):
    runner, workspace = Runner(store), store.workspace("mine")
    yield lambda kind, **arguments: finished(workspace, runner.submit(workspace, kind, arguments))
    runner.stop()


def test_a_file_whose_read_failed_can_be_read_another_way(store, do, tmp_path):
    workspace = store.workspace("mine")
    upload = workspace.save_upload("small.csv", io.BytesIO(CSV), len(CSV))
    assert do("read", upload=upload, options={"header_row": 99}).state == "failed"
    table = do("read", upload=upload, options={}).result["table"]
    assert workspace.table(table).frame["y"].tolist() == [2.5, 3.5, 7]
    assert workspace.table_entry(table).name == "small.csv"
    workspace.delete_table(table)
    assert filled_tables(database_url(tmp_path)) == {}


def test_runs_outlive_the_process_and_go_with_their_table(store, do, tmp_path):
    workspace = store.workspace("mine")
    table = workspace.save_table(numbers())
    fit = {"table": table, "spec": {"target": "y"}}
    parent = do("fit", **fit, parent=None, label="First").result["run"]
    child = do("fit", **fit, parent=parent, label="Second").result["run"]

    reopened = Store(database_url(tmp_path)).workspace("mine")
    entries = [(run.id, run.parent_id, run.label, run.target) for run in reopened.runs(table)]
    assert entries == [(parent, None, "First", "y"), (child, parent, "Second", "y")]
    assert reopened.run(child).spec == workspace.run(child).spec
    assert reopened.run(child).verdict == workspace.run_entry(child).verdict
    with pytest.raises(NotFound):
        store.workspace("other").run(child)
    workspace.delete_table(table)
    assert filled_tables(database_url(tmp_path)) == {}


def test_a_bad_spec_is_named(store, do):
    table = store.workspace("mine").save_table(numbers())
    assert "colour" in do("fit", table=table, spec={"target": "y", "colour": 1}).error


@pytest.mark.parametrize("fit", ["never", "cancelled", "waiting", "done"])
def test_reading_again_replaces_only_a_table_that_no_fit_needs(store, fit):
    workspace = store.workspace("mine")
    upload = workspace.save_upload("small.csv", io.BytesIO(CSV), len(CSV))
    earlier = workspace.save_table(numbers(), upload)
    request = {"table": earlier, "spec": {"target": "y"}}
    if fit == "done":
        TASKS["fit"](workspace, request, silent)
    elif fit != "never":
        job = workspace.queue_job("fit", request)
        if fit == "cancelled":
            workspace.cancel_job(job)
    new = TASKS["read"](workspace, {"upload": upload, "replaces": earlier}, silent)["table"]
    assert [table.id for table in workspace.tables()] == [new]
    assert len(workspace.runs(new)) == (fit == "done")
    with nullcontext() if fit in ("waiting", "done") else pytest.raises(NotFound):
        workspace.table(earlier)


@pytest.mark.parametrize(
    ("kind", "arguments"), [("sample", {"name": "engel"}), ("generate", {"recipe": {"rows": 50}})]
)
def test_a_corrected_table_keeps_its_credit_and_truth(store, do, kind, arguments):
    workspace = store.workspace("mine")
    entry = workspace.table_entry(do(kind, **arguments).result["table"])
    first = workspace.table(entry.id)
    options = {"kinds": {first.frame.columns[0]: "text"}}
    read = do("read", upload=entry.upload_id, options=options, replaces=entry.id)
    second = workspace.table(read.result["table"])
    assert (second.name, second.notes, second.truth) == (first.name, first.notes, first.truth)
    assert first.notes and second.kinds != first.kinds


def test_a_cancelled_fit_of_a_generated_table_leaves_nothing(store, tmp_path):
    def cancel_late(share, step):
        if share > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        TASKS["generate"](store.workspace("mine"), {"recipe": {"rows": 50}}, cancel_late)
    assert filled_tables(database_url(tmp_path)) == {}
