"""A second visitor, who knows all the first one's ids, tries every route and callback."""

import json
import re
from contextlib import suppress
from itertools import product
from urllib.parse import urlencode

import pytest

from dashboard.jobs.tasks import TASKS
from dashboard.pages.registry import PAGES
from dashboard.store import NotFound, Workspace, schema
from dashboard.store.database import Database
from tests.dashboard.store.support import CSV
from tests.dashboard.web.visitor import Visitor, server_callbacks

SECRET = "marzipan"
ID_PARAMETERS = ("run", "table", "job", "other", "new")
# Values that carry a callback as far as the store. Any other `value` is one of the ids.
PLAUSIBLE = {
    "n_clicks": 1,
    "n_intervals": 1,
    "row-click.data": {"row": 1},
    "data": {"target": "y", "kinds": {"y": "numeric"}},
    "goal.value": "cost",
    "miss-cost.value": 1,
    "alarm-cost.value": 1,
    "production-rate.value": None,
}
# Any callback not named here must be seen asking for one of the first visitor's ids.
NEVER_LOOK_UP_AN_ID = {"generate", "open_sample", "compare_with", "choose_table"}


def rows_of(url, key):
    database = Database(url)
    rows = {
        name: [dict(row) for row in database.rows(table.select().where(table.c.workspace == key))]
        for name, table in schema.metadata.tables.items()
        if "workspace" in table.c
    }
    pieces = schema.pieces.select().where(
        schema.pieces.c.blob_id.in_([row["id"] for row in rows["linlens_blobs"]])
    )
    rows["linlens_pieces"] = [dict(row) for row in database.rows(pieces)]
    database.engine.dispose()
    return {name: sorted(map(repr, found)) for name, found in rows.items()}


def addresses(theirs, own):
    """Each id under each name it could have, beside the visitor's `own` ids."""
    named = [("run", theirs["run"]), ("table", theirs["table"]), ("other", theirs["run"])]
    named += [("new", theirs["table"])]
    named += [("job", value) for name, value in theirs.items() if name.endswith("job")]
    return [f"?{urlencode(own | dict([pair]))}" for pair in named]


def walk_routes(visitor, ids):
    for rule in visitor.app.server.url_map.iter_rules():
        for method, value in product(rule.methods, ids.values()):
            yield visitor.client.open(
                re.sub("<[^>]+>", value, rule.rule),
                method=method,
                query_string=dict.fromkeys(ID_PARAMETERS, value),
                data=CSV if method == "POST" else None,
            ).get_data()


def walk_callback(visitor, output, ids, own):
    spec = server_callbacks(visitor.app)[output]
    if spec["callback"].__name__ == "route":
        for page, search in product(PAGES, addresses(ids, {}) + addresses(ids, own)):
            yield visitor.page(page.path, search).encode()
        return
    keys = [*ids.values()]
    keys += [f"kind=proof&other={ids['run']}", f"kind=new_rows&table={ids['table']}"]
    usual = "kind=advice" if spec["callback"].__name__ == "request" else "advice 0"
    tries = [(search, usual) for search in addresses(ids, {})]
    tries += [(f"?{urlencode(own)}", key) for key in keys]
    tries += [(search, "predictions.csv") for search in addresses(ids, own)]
    for search, key in tries:
        draft = {"data": PLAUSIBLE["data"] | {"table": ids["table"]}}
        answer = visitor.call(output, PLAUSIBLE | draft | {"search": search, "value": key}, key)
        assert answer.status_code in (200, 204), answer.text
        yield answer.get_data()


def test_a_visitor_who_knows_anothers_ids_reaches_nothing(host, url, monkeypatch):
    app = host()
    first, second = Visitor(app), Visitor(app)
    ids, own = first.fill(SECRET), {"run": second.fill("plain")["run"]}
    assert SECRET in first.page("/coefficients", f"?run={ids['run']}")
    assert SECRET in first.client.get(f"/download/{ids['export']}").text
    before = rows_of(url, first.workspace.key)
    assert all(before.values())

    asked, look_up, find_job = [], Workspace._row, Workspace.find_job

    def watched(workspace, table, row_id):
        asked.append(row_id)
        return look_up(workspace, table, row_id)

    def watched_search(workspace, kind, arguments):
        asked.extend(arguments.values())
        return find_job(workspace, kind, arguments)

    monkeypatch.setattr(Workspace, "_row", watched)
    monkeypatch.setattr(Workspace, "find_job", watched_search)
    for answer in walk_routes(second, ids):
        assert SECRET.encode() not in answer
    assert {ids["export"], ids["run"]} <= set(asked)

    never_asked = set()
    for output, spec in server_callbacks(app).items():
        asked.clear()
        for answer in walk_callback(second, output, ids, own):
            assert SECRET.encode() not in answer, spec["callback"].__name__
        if not any(value in asked for value in ids.values()):
            never_asked.add(spec["callback"].__name__)
    assert never_asked == NEVER_LOOK_UP_AN_ID

    for job in second.workspace.active_jobs():
        if any(value in json.dumps(job.arguments) for value in ids.values()):
            with suppress(Exception):
                second.work(job.id)
    assert rows_of(url, first.workspace.key) == before
    assert SECRET not in repr(rows_of(url, second.workspace.key))


@pytest.mark.parametrize(
    "asked",
    [
        "kind=fit",
        "kind=generate&recipe=1",
        "kind=read&upload={upload}",
        "kind=advice&run={run}",
        "kind=advice&request=1",
        "kind=proof",
        "kind=proof&other=1",
        "table={table}",
    ],
)
def test_a_changed_button_starts_no_other_job(host, asked):
    visitor = Visitor(host())
    ids = visitor.fill("plain")
    values, waiting = {"n_clicks": 1, "search": f"?run={ids['run']}"}, visitor.workspace.active_jobs
    assert "complaint" in visitor.call("request", values, asked.format(**ids)).text
    assert [job.kind for job in waiting()] == ["fit"]
    visitor.call("request", values, "kind=advice")
    assert [job.kind for job in waiting()] == ["fit", "advice"]


def test_no_task_reaches_another_workspace_whatever_it_is_given(host):
    app = host()
    ids, stranger = Visitor(app).fill(SECRET), Visitor(app).workspace
    arguments = ids | {"parent": ids["run"], "other": ids["run"], "name": "model.json", "spec": {}}
    for kind in TASKS.keys() - {"sample", "generate"}:  # these two make their own tables
        with pytest.raises(NotFound):
            TASKS[kind](stranger, arguments, lambda *_: None)
