"""A second visitor, who knows all the first one's ids, tries every route and callback."""

import json
import re
from contextlib import suppress
from itertools import product
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest

from core.reading.frames import from_frame
from dashboard.jobs.tasks import TASKS
from dashboard.pages.registry import PAGES
from dashboard.store import NotFound, Workspace, schema
from dashboard.store.database import Database
from tests.dashboard.store.support import CSV
from tests.dashboard.web.visitor import CODE, Visitor, server_callbacks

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
    "audience.value": "anyone",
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
        for method, value in product(
            () if rule.rule == "/sign-out" else rule.methods, ids.values()
        ):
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


@pytest.mark.parametrize("names", [(None, None), ("Ada", "Bo")])
def test_a_visitor_who_knows_anothers_ids_reaches_nothing(host, url, monkeypatch, names):
    app = host(password=names[0] and CODE)
    first, second = (Visitor(app, name) for name in names)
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


def everything_by(visitor, secret, ids):
    """The answers of every route, page and callback to the holder of a link."""
    visitor.client.get(f"/overview?share={secret}")
    yield from (answer.decode(errors="ignore") for answer in walk_routes(visitor, ids))
    yield from (visitor.page(page.path, f"?share={secret}&run={ids['run']}") for page in PAGES)
    keys = [ids["table"], ids["share"], "kind=cross_check", "model.json", "advice 0"]
    values = PLAUSIBLE | {"row-click.data": {"rows": [1], "at": 0}, "what-if-row.value": "2"}
    for output, key, value in product(server_callbacks(visitor.app), keys, ("cost", "1")):
        own = values | {"search": f"?share={secret}", "value": value, "checked": True}
        yield visitor.call(output, own, key).text


@pytest.mark.parametrize("reader", [None, "Bo"])
def test_a_link_shows_one_run_changes_nothing_and_can_be_revoked(host, url, reader):
    app = host(password=CODE)
    owner, other, late = Visitor(app, "Ada"), Visitor(app, reader), Visitor(app, reader and "Cy")
    ids, shared = owner.fill(SECRET), owner.fill("open")
    owner.workspace.share(shared["run"], "anyone", with_rows=True)
    secret, before = owner.workspace.shares(shared["run"])[1].id, rows_of(url, owner.workspace.key)
    answers = "".join(everything_by(other, secret, ids))
    assert "open_a" in answers and SECRET not in answers
    assert rows_of(url, owner.workspace.key) == before
    for_team = other.page("/coefficients", f"?share={shared['share']}")
    assert ("open_a" in for_team) == bool(reader)
    if reader:  # who has pressed every button, and so has a copy
        [entry, *_] = other.workspace.runs(other.workspace.tables()[0].id)
        assert other.workspace.run(entry.id).verdict == owner.workspace.run(shared["run"]).verdict

    owner.call("revoke", {"n_clicks": 1}, secret)
    answers = "".join(everything_by(late, secret, ids))
    assert "open_a" not in answers and SECRET not in answers
    told = other.client.get(f"/overview?share={secret}").text + other.page("/", f"?share={secret}")
    assert "it was revoked" in told


@pytest.mark.parametrize("target", ["y", "b"])
def test_a_link_or_report_without_rows_holds_none_of_their_values(host, target):
    app, rng = host(password=CODE), np.random.default_rng(0)
    owner, reader = Visitor(app, "Ada"), Visitor(app, "Bo")
    frame = pd.DataFrame({"cost": rng.uniform(1e5, 9e5, 150).round(), "who": SECRET})
    frame["y"] = (frame.cost + rng.normal(0, 3e4, 150)).round()
    frame["b"] = frame.y + rng.normal(0, 2e5, 150) > 5e5
    frame.loc[0, ["cost", "y"]] = 987_654, 7_654_321
    table = owner.workspace.save_with_file(from_frame(frame))
    run = owner.do("fit", table=table, spec={"target": target, "features": ["cost"]})["run"]
    owner.do("advice", run=run)
    ids = {"run": run, "table": table, "share": "none"}

    def revealed(rows):
        owner.workspace.share(run, "team", with_rows=rows)
        text = "".join(everything_by(reader, owner.workspace.shares(run)[-1].id, ids))
        assert "Something went wrong" not in reader.page(
            "/residuals", f"?share={owner.workspace.shares(run)[-1].id}"
        )
        name = "report.html" if rows else "report-without-rows.html"
        report = owner.client.get(f"/download/{owner.do('export', run=run, name=name)['export']}")
        cells = [f"{cell:.0f}" for cell in (*frame.cost, *frame.y)]
        pages = (text, report.text.rpartition("</main>")[0])
        return [
            SECRET in page
            or not set(re.findall(r"(?<![\d.])\d{6,7}\b", page)).isdisjoint(cells)
            or "7,654,321" in page
            for page in pages
        ]

    assert revealed(False) == [False, False] and not reader.workspace.tables()
    assert revealed(True)[0]


def test_a_model_that_gives_a_row_away_is_not_shared_without_rows(host):
    owner, rng = Visitor(host()), np.random.default_rng(0)
    frame = pd.DataFrame({"role": ["head", *["a", "b"] * 30], "y": rng.normal(size=61)})
    table = owner.workspace.save_with_file(from_frame(frame))
    run = owner.do("fit", table=table, spec={"target": "y"})["run"]
    values = {"n_clicks": 1, "value": "anyone", "checked": False, "search": f"?run={run}"}
    assert "has a single row" in owner.call("make_link", values).text
    assert owner.workspace.shares(run) == []
