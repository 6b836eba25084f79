"""A finding's remedies, each with the result of its trial."""

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, html
from dash.development.base_component import Component

from core.findings import Finding
from core.remedies.trials import untried
from core.run import Run
from dashboard.advice import advised
from dashboard.components.blocks import Content, aria, hint, with_names
from dashboard.components.jobs import on_request, start_fit
from dashboard.navigation import ADDRESS, View, clicked
from dashboard.scores import trial_text


def tried(view: View) -> tuple[Run, list[Content]]:
    """The run with whatever trials are known, and the progress of those that are not."""
    # Asked for before the results are read, so that a job ending in between is not missed.
    waiting = (
        on_request(view, "advice", "Try the remedies", lambda _: [], eager=True)
        if untried(view.run)
        else []
    )
    return advised(view.workspace, view.run_id or ""), waiting


def remedy_list(view: View, finding: Finding) -> Component | None:
    rows, labels = [], [remedy.label for remedy in view.run.finding(finding.check).remedies]
    for place, remedy in enumerate(finding.remedies):
        apply = dmc.Button(
            "Apply",
            id={"remedy": f"{finding.check} {labels.index(remedy.label)}"},
            size="xs",
            variant="filled" if not place and remedy.trial and remedy.trial.advised else "default",
            **aria(label=f"Apply: {remedy.label}"),
        )
        label = html.Strong(with_names(remedy.label, view.run.dataset.kinds))
        result = hint(trial_text(view.run, remedy.trial))
        rows.append(html.Div([html.Div([label, result]), apply], className="entry"))
    rejected = [hint(f"Tried, and not offered. {why}") for why in finding.rejected]
    return (
        html.Div([html.Div(rows, className="remedies") if rows else None, *rejected])
        if rows or rejected
        else None
    )


def register(app: Dash) -> None:
    @app.callback(Input({"remedy": ALL}, "n_clicks"), ADDRESS)
    def apply(_: list[int], search: str) -> None:
        view, (check, place) = View.of(search), clicked("remedy").split()
        remedy = view.run.finding(check).remedies[int(place)]
        start_fit(view, remedy.spec, remedy.label)
