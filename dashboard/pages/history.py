"""Every run of a table, what changed in each, and any two side by side."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, dcc, html

from core.changes import changes
from core.differences import Proof
from core.evidence import Cell
from core.metrics.scoring import SCORES
from core.run import Run
from core.titles import model_title
from core.wording import number
from dashboard.components.blocks import (
    Content,
    bullets,
    card,
    controls,
    heading,
    hint,
    notice,
    section,
)
from dashboard.components.evidence import table
from dashboard.components.findings import badge
from dashboard.components.jobs import on_request
from dashboard.navigation import ADDRESS, View, go, link
from dashboard.pages.page import Page
from dashboard.scores import proof_text, score_text
from dashboard.store.records import Json, RunEntry


def layout(view: View) -> Content:
    entries = view.workspace.runs(view.table_id or "")
    names = {entry.id: f"{place}. {entry.label}" for place, entry in enumerate(entries, start=1)}
    here = view.workspace.run_entry(view.run_id or "")
    other = view.query.get("other") or here.parent_id
    choices = [{"value": key, "label": name} for key, name in names.items() if key != here.id]
    chooser = dmc.Select(
        id="other-run", label="Compare it with", data=choices, value=other, allowDeselect=False
    )
    return [
        heading("History", "Every change makes a new run, and the earlier ones stay as they were."),
        html.Div(
            [_entry(entry, names, entry.id == here.id) for entry in entries],
            className="card entries",
        ),
        section(
            f"Run {names[here.id]}, side by side",
            controls(chooser),
            *(_comparison(view, other, names) if other in names else []),
        )
        if choices
        else hint("Apply a remedy or change a setting, and you can compare the runs here."),
    ]


def _entry(entry: RunEntry, names: dict[str, str], here: bool) -> Content:
    origin = f"From run {names[entry.parent_id].partition('.')[0]}: " if entry.parent_id else ""
    changed = f"{origin}{'; '.join(entry.changes) or 'no change'}." if origin else None
    action: Any = html.Strong("In view") if here else None
    if here and entry.parent_id:
        action = dcc.Link("Undo", link("/overview", run=entry.parent_id))
    name = dcc.Link(names[entry.id], link("/overview", run=entry.id))
    return html.Div(
        [html.Div([name, changed and html.P(changed), hint(entry.verdict)]), action],
        className="entry",
    )


def _comparison(view: View, other_id: str, names: dict[str, str]) -> list[Content]:
    other, run = view.workspace.run(other_id), view.run
    headers = ["Measure", names[other_id], names[view.run_id or ""]]
    rows = _side_by_side(other, run)
    reading = "Each run's own scores, on its own rows."
    return [
        *_paired_proof(view, other_id, other),
        bullets(changes(other.spec, run.spec, run.dataset)),
        card("The two runs", reading, table(headers, rows, "The two runs")),
    ]


def _paired_proof(view: View, other_id: str, other: Run) -> list[Content]:
    run = view.run
    if not other.comparable(run):
        return [notice("These runs predict different things, so their losses differ in kind.")]

    def proved(stored: Json) -> list[Content]:
        return [notice(proof_text(run, Proof.model_validate_json(stored["record"])))]

    invitation = "Score both on the same rows"
    return on_request(view, "proof", invitation, proved, eager=True, other=other_id)


def _side_by_side(*runs: Run) -> list[list[Any]]:
    rows: list[list[Cell | Any]] = [
        ["Model", *(model_title(run.spec) for run in runs)],
        ["Rows used", *(f"{run.row_counts['used']:,}" for run in runs)],
        ["Terms", *(f"{len(run.predictor.design.terms):,}" for run in runs)],
        ["Validation", *(run.validation.scheme for run in runs)],
    ]
    for name, (label, _) in SCORES.items():
        scores = [run.validation.scores.get(name) for run in runs]
        if scores != [None, None]:
            rows.append([label, *(None if s is None else score_text(name, s) for s in scores)])
    if all(run.spec.task == "binary" for run in runs):
        outcomes = [run.decisions().outcome for run in runs]
        rows += [
            ["Threshold", *(number(run.predictor.threshold) for run in runs)],
            ["Recall", *(number(outcome.recall) for outcome in outcomes)],
            ["Precision", *(number(outcome.precision) for outcome in outcomes)],
        ]
    for finding in runs[0].findings:
        statuses = [run.finding(finding.check).status for run in runs]
        if {"problem", "note", "error"} & set(statuses):
            rows.append([finding.title, *map(badge, statuses)])
    return rows


def register(app: Dash) -> None:
    @app.callback(Input("other-run", "value"), ADDRESS)
    def compare_with(other: str, search: str) -> None:
        go(View.of(search).link("/history", other=other))


PAGE = Page(
    "/history", "History", layout, group="result", register=register, needs=(), private=True
)
