"""The verdict, the scores, a panel of small plots, and the findings with their remedies."""

from contextlib import suppress

import dash_mantine_components as dmc
from dash import Dash, Input, dcc, html

from core.checks.common.panel import panel
from core.findings import Finding
from core.methods import REPAIR_NEEDS
from core.metrics.scoring import baseline_name
from core.run import RepairReport, Run
from core.wording import count, listing
from dashboard.components.blocks import (
    Content,
    bullets,
    card,
    controls,
    disclosure,
    hint,
    notice,
    stack,
    with_names,
)
from dashboard.components.evidence import show, small_figure, tile
from dashboard.components.findings import badge, evidence_address, evidence_link, finding_card
from dashboard.components.jobs import start, start_fit
from dashboard.components.remedies import remedy_list, tried
from dashboard.navigation import ADDRESS, View, go, link
from dashboard.pages.page import Page
from dashboard.scores import score_metrics
from dashboard.store.outages import DiskFull


def layout(view: View) -> Content:
    with suppress(DiskFull):  # earlier work still opens on a full disk
        view.workspace.mark_opened(view.run_id or "")
    run, trying = tried(view)
    urgent = [
        _card(view, finding, remedy_list(view, finding))
        for finding in run.findings
        if finding.needs_attention
    ]
    seen = (
        "Scored on rows the model had not seen."
        if not run.spec.searched
        else "Scored on rows that neither the model nor the search had seen."
    )
    if run.spec.scores:
        seen = "Scored as given." if run.spec.as_given else "Recalibrated out of fold."
    decided = run.dependence.decisions if run.dependence else ()
    notes = [*run.dataset.notes, *(note for note in run.notes if note not in decided)]
    verdict = html.H1(with_names(run.verdict, [run.spec.target]), className="verdict")
    return [
        stack(_origin(view), verdict, _scores(run), _panel(view)),
        _decisions(decided),
        _repaired(run.repair) if run.repair else None,
        stack(*urgent, *trying) if urgent else None,
        card(
            "About this run",
            f"{seen} The baseline always predicts {baseline_name(run.spec)}.",
            html.Code(run.formula, tabIndex=0),
            bullets(notes),
        ),
        _repair_offer(view)
        if not (run.repair or view.shared) and run.spec.offers(*REPAIR_NEEDS)
        else None,
        stack(
            _folded(view, "note", "noted, with nothing to do"),
            _folded(view, "inconclusive", "could not tell"),
            _folded(view, "ok", "passed"),
            controls(_finder(run)),
        ),
    ]


def _scores(run: Run) -> Content:
    """The baseline stays in view, and what a score means shows on hovering."""
    boxes = []
    for metric in score_metrics(run):
        baseline, _, meaning = metric.explanation.partition(". ")
        boxes.append(html.Div(tile(metric.label, metric.value, baseline), title=meaning))
    return html.Div(boxes, className="tiles compact")


def _panel(view: View) -> Content:
    return html.Div(
        [
            dcc.Link(
                [html.Div([html.H2(title), badge(finding.status)]), small_figure(picture)],
                evidence_address(view, finding),
                title=f"{finding.title} ({finding.term}): {finding.headline}",
                className="card",
            )
            for title, finding, picture in panel(view.run)
        ],
        className="panel",
    )


def _finder(run: Run) -> Content:
    checks = [
        {"value": f.check, "label": f"{f.title} ({f.term})"}
        for f in sorted(run.findings, key=lambda f: f.title)
        if f.status != "not_applicable"
    ]
    return dmc.Select(id="find-check", label="Find a check", data=checks, searchable=True, w=380)


def _origin(view: View) -> Content:
    entry = view.workspace.run_entry(view.run_id or "")
    if entry.parent_id is None:
        return None
    undo = dcc.Link("Undo", link("/overview", run=entry.parent_id))
    compare = dcc.Link("Compare with the run before", view.link("/history"))
    return controls(hint(f"Last step: {entry.label}"), undo, compare)


def _decisions(said: tuple[str, ...]) -> Content:
    undo = dmc.Button(
        "Treat the rows as independent", id="independent", variant="default", size="xs"
    )
    return notice(controls(html.Span(" ".join(said)), undo)) if said else None


def _card(view: View, finding: Finding, remedies: Content = None) -> Content:
    shown = finding.evidence and (
        finding.topic not in ("imbalance", "models") or view.run.spec.offers("refit")
    )
    evidence = evidence_link(view, finding) if shown else None
    return finding_card(view.run, finding, evidence, remedies)


def _folded(view: View, status: str, outcome: str) -> Content:
    findings = [
        finding
        for finding in view.run.findings
        if finding.status == status and not finding.needs_attention
    ]
    if not findings:
        return None
    titles = listing([finding.title.lower() for finding in findings], len(findings))
    summary = f"{count(len(findings), 'check')} {outcome}: {titles}"
    return disclosure(summary, *(_card(view, finding) for finding in findings))


def _repair_offer(view: View) -> Content:
    return card(
        "Let linlens search for a better model",
        "It tries logs, curves, interactions and penalties for a lower prediction error, mends the "
        "problems that it can, and measures the gain on rows that the search did not see. It never "
        "drops a column, and you can undo it.",
        controls(dmc.Button("Repair", id="repair", variant="default")),
    )


def _repaired(report: RepairReport) -> Content:
    steps = html.Ol([html.Li(step) for step in report.steps]) if report.steps else None
    return stack(card(report.headline, None, steps), *show(report.evidence))


def register(app: Dash) -> None:
    @app.callback(Input("find-check", "value"), ADDRESS)
    def find(check: str | None, search: str) -> None:
        if check:
            view = View.of(search, shows="results")
            go(evidence_address(view, view.run.finding(check)))

    @app.callback(Input("independent", "n_clicks"), ADDRESS)
    def treat_as_independent(_: int, search: str) -> None:
        view = View.of(search)
        if found := view.run.dependence:
            start_fit(view, found.without, "Treat the rows as independent")

    @app.callback(Input("repair", "n_clicks"), ADDRESS)
    def repair(_: int, search: str) -> None:
        view = View.of(search)
        start("repair", {"table": view.table_id, "parent": view.run_id})


PAGE = Page("/overview", "Overview", layout, group="start", register=register, needs=())
