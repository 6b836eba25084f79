import io
from dataclasses import fields
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from core.data.dataset import Dataset
from core.errors import InputError
from core.read_options import ReadOptions
from dashboard.store import NotFound, Store, blobs, table_format
from tests.dashboard.store.support import CSV, filled_tables, numbers


@pytest.fixture
def workspace(url):
    return Store(url).workspace("mine")


def awkward():
    days = pd.to_datetime(["2020-01-01", None, "1700-05-06"])
    frame = pd.DataFrame(
        {
            "a.b": [0.1 + 0.2, np.nan, -np.inf],
            "__index_level_0__": [2**62 + 1, 0, -1],
            "<b>\x00é\n": pd.Categorical(["NA", None, ""], categories=["", "NA", "unused"]),
            "no labels": pd.Series([None] * 3, dtype="str").astype("category"),
            "0": days.as_unit("s"),
            "zoned": days.as_unit("ns").tz_localize("UTC"),
            "text": pd.Series(["None", None, "\x00😀"], dtype="str"),
            "no text": pd.Series([None] * 3, dtype="str"),
        }
    )
    kinds = ["numeric"] * 2 + ["categorical"] * 2 + ["date"] * 2 + ["text"] * 2
    return Dataset(
        "o'dd\x00.csv",
        frame,
        dict(zip(frame, kinds, strict=True)),
        pd.Index([2, 3, 7]),
        ReadOptions(kinds={"0": "date"}),
        ReadOptions(separator="\t", header_row=0),
        ("one", "two"),
        ("A note.",),
    )


@pytest.mark.parametrize("part_cells", [1, 9, 1000])
def test_a_table_comes_back_exactly_after_a_restart(url, workspace, monkeypatch, part_cells):
    monkeypatch.setattr(table_format, "PART_CELLS", part_cells)
    monkeypatch.setattr(blobs, "PIECE_BYTES", 300)
    saved = awkward()
    table_id = workspace.save_table(saved)
    reopened = Store(url).workspace("mine")
    loaded = reopened.table(table_id)
    pd.testing.assert_frame_equal(loaded.frame, saved.frame, check_exact=True)
    assert loaded.row_labels.tolist() == [2, 3, 7]
    for name in {field.name for field in fields(Dataset)} - {"frame", "row_labels"}:
        assert getattr(loaded, name) == getattr(saved, name)
    [entry] = reopened.tables()
    assert (entry.id, entry.name, entry.rows, entry.columns) == (table_id, saved.name, 3, 8)


def test_another_workspace_reaches_nothing_even_when_cached(url):
    store = Store(url)
    mine, other = store.workspace("mine"), store.workspace("other")
    upload = mine.save_upload("a.csv", io.BytesIO(CSV), len(CSV))
    table = mine.save_table(numbers(), upload)
    job = mine.queue_job("fit", {"table": table})
    for call, foreign in [
        (other.upload_entry, upload),
        (other.upload_pieces, upload),
        (other.delete_upload, upload),
        (lambda upload: other.save_table(numbers(), upload), upload),
        (other.table, table),
        (other.table_entry, table),
        (other.runs, table),
        (other.delete_table, table),
        (lambda table: other.queue_job("fit", {"table": table}), table),
        (other.job, job),
        (other.cancel_job, job),
    ]:
        for wrong in (foreign, "unknown", "\x00", ["a"]):
            with pytest.raises(NotFound):
                call(wrong)
    assert other.tables() == other.uploads() == other.active_jobs() == []
    assert other.find_job("fit", {"table": table}) is None
    assert mine.job(job).state == "queued"


def test_a_table_is_deleted_with_its_versions_and_its_file(url, workspace, tmp_path):
    upload = workspace.save_upload("a.csv", io.BytesIO(CSV), len(CSV))
    first, second = (workspace.save_table(numbers(), upload) for _ in range(2))
    workspace.queue_job("fit", {"table": second})
    assert [entry.id for entry in workspace.tables()] == [second]
    workspace.delete_version_if_unused(workspace.save_table(numbers(), upload))
    assert b"".join(workspace.upload_pieces(upload)) == CSV
    Store(url).workspace("mine").delete_table(first)
    with pytest.raises(NotFound):
        workspace.table(second)
    assert filled_tables(url) == {}
    assert not any(CSV in file.read_bytes() for file in tmp_path.iterdir())


def test_a_write_in_progress_is_invisible_and_blocks_nothing(url, workspace, monkeypatch):
    monkeypatch.setattr(blobs, "PIECE_BYTES", 8)
    elsewhere, seen = Store(url), []

    class Watched(io.BytesIO):
        def read(self, size):
            elsewhere.sweep()
            elsewhere.workspace("mine").queue_job("note", {"at": self.tell()})
            seen.append(elsewhere.workspace("mine").uploads())
            return super().read(min(size, 3))

    upload = workspace.save_upload("a.csv", Watched(CSV), len(CSV))
    assert len(seen) > 3 and not any(seen)
    assert b"".join(workspace.upload_pieces(upload)) == CSV


def test_a_short_upload_leaves_nothing(url, workspace, monkeypatch):
    monkeypatch.setattr(blobs, "PIECE_BYTES", 8)
    with pytest.raises(InputError, match="stopped before"):
        workspace.save_upload("a.csv", io.BytesIO(CSV), len(CSV) + 1)
    assert filled_tables(url) == {}


def test_what_a_dead_writer_left_is_swept(url, workspace, monkeypatch):
    class Dying(io.BytesIO):
        def read(self, size):
            if self.tell():
                raise SystemExit
            return super().read(size)

    monkeypatch.setattr(blobs, "PIECE_BYTES", 8)
    with pytest.raises(SystemExit):
        workspace.save_upload("a.csv", Dying(CSV), len(CSV))
    assert filled_tables(url) == {"blobs": 1, "pieces": 1}
    monkeypatch.setattr(blobs, "ABANDONED_AFTER", timedelta(0))
    Store(url).sweep()
    assert filled_tables(url) == {}
