"""Rows are shown as the user knows them, and stored as data rows."""

import re

import numpy as np
import pandas as pd
import pytest

import core
from core.checks.common.panel import panel

WRONG = 20  # a position


def frame():
    x, z, noise = np.random.default_rng(0).normal(size=(3, 60))
    y = 2 * x + z + noise
    y[WRONG] = 90
    return pd.DataFrame({"x": x, "z": z, "y": y}).round(4)


def rows_mentioned(run):
    finding = run.finding("influence")
    texts = [finding.headline, finding.remedies[0].label, run.finding("funnel").meaning]
    texts += [tile.picture.title for tile in panel(run)]
    return set(re.findall(r"\b[Rr]ow ([A-Z]*\d+)", " ".join(texts)))


def test_a_file_is_numbered_as_a_spreadsheet_shows_it(tmp_path):
    header, *lines = frame().to_csv(index=False).splitlines()
    (tmp_path / "t.csv").write_text("\n".join(["Survey", "", header, *lines[:5], "", *lines[5:]]))
    run = core.diagnose(core.read_table(tmp_path / "t.csv"), "y")
    finding = run.finding("influence")
    assert rows_mentioned(run) == {"25"}
    assert finding.rows == finding.remedies[0].spec.set_aside == (WRONG + 1,)
    cloud = finding.evidence[0].cloud
    assert dict(zip(cloud.rows, cloud.labels, strict=True))[WRONG + 1] == "25"
    [stored] = [each for each in run.to_dict()["findings"] if each["check"] == "influence"]
    assert (stored["rows"], stored["row_labels"]) == ([WRONG + 1], ["25"])
    mended = core.diagnose(run.dataset, **finding.remedies[0].spec.model_dump())
    assert "your choice (row 25)" in mended.notes[0]


def test_a_dataframe_is_named_by_its_index():
    assert rows_mentioned(core.diagnose(frame(), "y")) == {str(WRONG)}
    labelled = frame().rename(index="NY{}".format)
    assert rows_mentioned(core.diagnose(labelled, "y")) == {f"NY{WRONG}"}


@pytest.mark.parametrize(
    "other",
    [
        lambda f: f[::-1],
        lambda f: f.drop(index=3),
        lambda f: pd.concat([f, f]),
        lambda f: f.assign(x=f.x.mask(f.index == WRONG, 0.0)),
    ],
    ids=["reordered", "shorter", "longer", "corrected"],
)
def test_rows_set_aside_refuse_another_table(other):
    spec = core.diagnose(frame(), "y").finding("influence").remedies[0].spec
    with pytest.raises(core.InputError, match="rows of another table"):
        core.diagnose(other(frame()), **spec.model_dump())
    stored_in_format_1 = spec.model_dump(exclude={"set_aside_table"})
    assert core.diagnose(other(frame()), **stored_in_format_1).spec.set_aside == (WRONG + 1,)


def test_rows_set_aside_accept_the_same_table_saved_another_way(tmp_path):
    spec = core.diagnose(frame(), "y", set_aside=[WRONG + 1]).spec
    frame().assign(remark="new").to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    run = core.diagnose(core.read_table(tmp_path / "t.csv"), **spec.model_dump())
    assert WRONG not in run.rows.positions
