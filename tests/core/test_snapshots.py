import json

import pytest

from tests.snapshots import FILE, RUNS, snapshot

KEPT = json.loads(FILE.read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", RUNS)
def test_a_run_is_as_it_was(name):
    assert snapshot(RUNS[name]()) == pytest.approx(KEPT[name], rel=1e-4, abs=1e-7)
