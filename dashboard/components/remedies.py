"""A finding's remedies, each with the result of its trial."""

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, html
from dash.development.base_component import Component

from core.findings import Finding, Remedy
from core.remedies.trials import untried
from core.run import Run
from core.wording import count
from dashboard.advice import advised
from dashboard.components.blocks import Content, aria, disclosure, hint, stack, with_names
from dashboard.components.evidence import small_figure
from dashboard.components.jobs import on_request, start_fit
from dashboard.navigation import ADDRESS, View, clicked
from dashboard.scores import trial_line, trial_pictures, trial_text


def tried(view: View) -> tuple[Run, list[Content]]:
    """The run with whatever trials are known, and the progress of those that are not."""
    # Asked for before the results are read, so that a job ending in between is not missed.
    waiting = (
        on_request(view, "advice", "Try the remedies", lambda _: [], eager=True)
        if untried(view.run)
        else []
    )
    return view.fit_to_show(advised(view.workspace, view.run_id or "")), waiting


def remedy_list(view: View, finding: Finding) -> Component | None:
    """The recommended remedy in view, and the others folded away."""
    entries = [_entry(view, finding, remedy) for remedy in finding.remedies]
    first = finding.remedies[0].trial if entries else None
    shown = 1 if entries and (first is None or first.advised) else 0
    rest: list[Component] = [html.Div(entries[shown:], className="remedies")] * (
        len(entries) > shown
    )
    rest += [hint(f"Tried, and not offered. {why}") for why in finding.rejected]
    others = len(entries) - shown + len(finding.rejected)
    summary = count(others, "other remedy", "other remedies")
    if not shown:
        summary = f"No remedy is advised: {count(others, 'was tried', 'were tried')}"
    lead = html.Div(entries[0], className="remedies") if shown else None
    return stack(lead, disclosure(summary, *rest) if rest else None) if lead or rest else None


def _entry(view: View, finding: Finding, remedy: Remedy) -> Component:
    run, trial = view.run, remedy.trial
    place = [each.label for each in run.finding(finding.check).remedies].index(remedy.label)
    apply = dmc.Button(
        "Apply",
        id={"remedy": f"{finding.check} {place}"},
        size="xs",
        variant="filled"
        if remedy is finding.remedies[0] and trial and trial.advised
        else "default",
        **aria(label=f"Apply: {remedy.label}"),
    )
    label = html.Strong(with_names(remedy.label, run.dataset.kinds))
    parts = [html.Div([html.Div([label, hint(trial_line(trial))]), apply], className="entry")]
    if trial:
        pictures = [
            html.Div([hint(caption), small_figure(picture)])
            for caption, picture in trial_pictures(run, trial)
        ]
        parts.append(html.Div(pictures, className="pair", title=trial_text(run, trial)))
    return html.Div(parts, className="remedy")


def register(app: Dash) -> None:
    @app.callback(Input({"remedy": ALL}, "n_clicks"), ADDRESS)
    def apply(_: list[int], search: str) -> None:
        view, (check, place) = View.of(search), clicked("remedy").split()
        remedy = view.run.finding(check).remedies[int(place)]
        start_fit(view, remedy.spec, remedy.label)
