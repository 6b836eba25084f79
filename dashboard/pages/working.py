"""A job in progress. Its address survives a reload, and leads on to the result."""

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, dcc

from core.read_options import ReadOptions
from dashboard.components.blocks import Content, card, controls, heading, notice
from dashboard.components.jobs import job_panel, result_link, submit, working_link
from dashboard.components.reading import SETTINGS, reading_controls, reading_values
from dashboard.components.upload import drop_zone
from dashboard.navigation import ADDRESS, View, go, link, redraw
from dashboard.pages.page import Page
from dashboard.store.records import Job, Json


def layout(view: View) -> Content:
    job = view.workspace.job(view.query.get("job", ""))
    reading = job.kind == "read"
    if job.state == "done":
        go(result_link(job), replace=True)
        return heading("Done")
    if job.active:
        title = {"read": "Reading the file", "repair": "Searching for repairs"}.get(
            job.kind, "Fitting and checking"
        )
        lead = "You can leave this page. The work carries on, and the Tables page links to it."
        return [heading(title, lead), job_panel(job)]
    if job.state == "cancelled":
        again = dmc.Button("Start again", id="job-again")
        return [heading("Cancelled", "Nothing was changed."), controls(again, _way_back(job))]
    # A table that was read before has these controls on its Data page.
    first_reading = reading and "replaces" not in job.arguments
    return [
        heading("The file could not be read" if reading else "The model could not be fitted"),
        notice(job.error, "failure"),
        *(_second_chances(job) if first_reading else []),
        controls(_way_back(job)),
    ]


def _second_chances(job: Job) -> list[Content]:
    values = reading_values(ReadOptions(), job.arguments["options"])
    return [
        card("Read it another way", None, reading_controls(values, "read-another-way")),
        drop_zone(job.arguments.get("run")),
    ]


def _way_back(job: Job) -> Content:
    if run := job.arguments.get("run"):
        return dcc.Link("Back to Export", link("/export", run=run))
    if table := job.arguments.get("table") or job.arguments.get("replaces"):
        address = link("/data", run=job.arguments.get("parent"), table=table)
        return dcc.Link("Back to the data", address)
    return dcc.Link("Back to your tables", "/")


def register(app: Dash) -> None:
    @app.callback(Input("job-again", "n_clicks"), ADDRESS)
    def again(_: int, search: str) -> None:
        view = View.of(search)
        job = view.workspace.job(view.query.get("job", ""))
        submit(job.kind, job.arguments)
        redraw()

    @app.callback(
        inputs=[
            Input("read-another-way", "n_clicks"),
            {name: State(name, "value") for name in SETTINGS},
            ADDRESS,
        ],
        running=[(Output("read-another-way", "loading"), True, False)],
    )
    def read_another_way(_: int, typed: Json, search: str) -> None:
        view = View.of(search)
        arguments = view.workspace.job(view.query.get("job", "")).arguments
        job = submit("read", arguments | {"options": reading_values(ReadOptions(), typed)})
        go(working_link(job), replace=True)


PAGE = Page(
    "/working", "Working", layout, group=None, shows="nothing", register=register, private=True
)
