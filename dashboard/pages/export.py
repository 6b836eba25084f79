"""Handing the work over: report, model, script, tables, and predictions for new rows."""

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, html
from dash.development.base_component import Component

from core.studies.study import Study
from dashboard.components.blocks import (
    Content,
    aria,
    bullets,
    controls,
    heading,
    hint,
    notice,
    section,
)
from dashboard.components.evidence import show
from dashboard.components.jobs import job_panel, on_request, submit
from dashboard.components.upload import drop_zone
from dashboard.navigation import ADDRESS, View, clicked, complain, download, go
from dashboard.pages.page import Page
from dashboard.store.records import Job, Json

DOCUMENTS = {
    "report.html": (
        "Report",
        "One HTML file that opens offline and prints to PDF. It says which rows it reveals.",
    ),
    "report-without-rows.html": (
        "Summary",
        "The same report without the values of any row, for readers who may not see the table.",
    ),
    "model.json": (
        "Model",
        "All that is needed to predict, as JSON, for the command linlens predict.",
    ),
    "script.py": (
        "Script",
        "A short Python file that rebuilds the model, in scikit-learn where it can.",
    ),
    "spec.json": (
        "Spec",
        "Every option, with which the command linlens check repeats this run.",
    ),
}
TABLES = {
    "coefficients": ("Coefficients", "Estimates, standard errors and intervals."),
    "residuals": ("Rows", "Each row's prediction, residual and influence."),
    "thresholds": ("Thresholds", "Counts, recall and precision at every threshold."),
}
FORMATS = {"csv": "CSV", "xlsx": "Excel"}
PATIENCE_SECONDS = 2.0


def layout(view: View) -> Content:
    spec = view.run.spec
    fitted, has_threshold = spec.offers("refit"), spec.offers("probability")
    predicts = (
        fitted or has_threshold
    )  # given probabilities have a threshold, and may be recalibrated
    documents = [
        _entry(title, text, _button(name, "Download", f"Download the {title.lower()}"))
        for name, (title, text) in DOCUMENTS.items()
        if predicts or name.startswith(("report", "spec"))
    ]
    tables = [
        _entry(title, text, _formats(name, title))
        for name, (title, text) in TABLES.items()
        if {"coefficients": fitted, "thresholds": has_threshold}.get(name, True)
    ]
    new = view.query.get("new")
    return [
        heading("Export", "Something to give a reviewer, or to put into production."),
        _waiting(view),
        _predictions(view, new) if predicts and new else None,
        html.Div([*documents, *tables], className="card entries"),
        _new_rows_chooser(view, new) if predicts else None,
    ]


def _entry(title: str, text: str, action: Component) -> Component:
    return html.Div([html.Div([html.Strong(title), hint(text)]), action], className="entry")


def _button(name: str, label: str, spoken: str) -> Component:
    button: Component = dmc.Button(
        label, id={"export": name}, variant="default", size="xs", **aria(label=spoken)
    )
    return button


def _formats(name: str, title: str) -> Component:
    return controls(
        *(_button(f"{name}.{end}", label, f"{title} as {label}") for end, label in FORMATS.items())
    )


def _waiting(view: View) -> Content:
    """A slow export: its progress, and then its download."""
    if "job" not in view.query:
        return None
    job = view.workspace.job(view.query["job"])
    if job.active:
        return job_panel(job)
    if job.result:
        download(job.result["export"], then=view.link("/export", new=view.query.get("new")))
    return notice(job.error, "failure") if job.error else None


def _new_rows_chooser(view: View, new: str | None) -> Component:
    tables = [{"value": entry.id, "label": entry.name} for entry in view.workspace.tables()]
    chooser = dmc.Select(
        id="new-rows", label="Or one of your tables", data=tables, value=new, allowDeselect=False
    )
    return section("Predict new rows", drop_zone(run=view.run_id), controls(chooser))


def _predictions(view: View, new: str) -> Component:
    def result(stored: Json) -> list[Content]:
        study = Study.model_validate_json(stored["record"])
        row = _entry(
            study.headline,
            "The file's own columns as they were written, then the predictions.",
            _formats("predictions", "Predictions"),
        )
        return [
            html.Div(row, className="card entries"),
            bullets(stored["notes"]),
            *show(study.evidence),
        ]

    title = f"Predictions for {view.workspace.table_entry(new).name}"
    return section(title, *on_request(view, "new_rows", "Predict", result, eager=True, table=new))


def register(app: Dash) -> None:
    @app.callback(Input("new-rows", "value"), ADDRESS)
    def choose_table(table_id: str, search: str) -> None:
        go(View.of(search).link("/export", new=table_id))

    @app.callback(Input({"export": ALL}, "n_clicks"), ADDRESS)
    def export(_: list[int], search: str) -> None:
        view, name = View.of(search), clicked("export")
        new = view.query.get("new")
        arguments = {
            "run": view.run_id,
            "name": name,
            "table": new if name.startswith("predictions") else None,
        }
        job: Job = submit("export", arguments, PATIENCE_SECONDS)
        if job.result:
            download(job.result["export"])
        elif job.error:
            complain(job.error)
        else:
            go(view.link("/export", new=new, job=job.id), replace=True)


PAGE = Page("/export", "Export", layout, group="result", register=register, needs=(), private=True)
