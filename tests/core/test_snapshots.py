import json

import pytest

from tests.snapshots import FILE, RUNS, differences, snapshot

KEPT = json.loads(FILE.read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", RUNS)
def test_a_run_is_as_it_was(name):
    assert differences(snapshot(RUNS[name]()), KEPT[name]) == {}
