"""Starting jobs from a page, and watching them."""

import time
from collections.abc import Callable
from urllib.parse import parse_qsl, urlencode

import dash_mantine_components as dmc
from dash import ALL, MATCH, Dash, Input, Output, ctx, dcc, html
from dash.development.base_component import Component

from core.errors import InputError
from core.spec import ModelSpec
from dashboard.components.blocks import Content, aria, controls, hint, notice
from dashboard.navigation import ADDRESS, View, clicked, go, link, redraw
from dashboard.store import NotFound, OverLimit
from dashboard.store.records import Job, Json
from dashboard.web import current

POLL_MILLISECONDS = 200
BRIEF_SECONDS = 1.2  # a job that ends this soon is not worth a progress page
EAGER_CELLS = 1_000_000
# Glances at a job grow further apart, so that many waiting clicks do not keep the server busy.
GLANCE_SECONDS, GLANCE_SHARE = 0.03, 0.15
# A button's id comes back from the browser, which can change it. So these are the only jobs that
# a button can ask for, and all it can add to the run in view is the stored ids named here.
RUN_JOBS: dict[str, set[str]] = {
    "classifier": set(),
    "cross_check": set(),
    "imbalance": set(),
    "new_rows": {"table"},
    "projection": set(),
    "proof": {"other"},
    "recalibration": set(),
    "advice": set(),
}


def _await_job(job_id: str, seconds: float) -> Job:
    workspace, began = current().workspace, time.monotonic()
    while (job := workspace.job(job_id)).active and (waited := time.monotonic() - began) < seconds:
        time.sleep(max(GLANCE_SECONDS, GLANCE_SHARE * waited))
    return job


def submit(kind: str, arguments: Json, seconds: float = BRIEF_SECONDS) -> Job:
    visit = current()
    return _await_job(visit.runner.submit(visit.workspace, kind, arguments), seconds)


def start(kind: str, arguments: Json, *, replace: bool = False) -> None:
    """Submit a job that makes a table or a run, and follow it. A quick failure is raised."""
    job = submit(kind, arguments)
    if job.error:
        raise InputError(job.error)
    go(result_link(job) if job.state == "done" else working_link(job), replace=replace)


def start_fit(view: View, spec: ModelSpec, label: str, table_id: str | None = None) -> None:
    """The new run is a child of the one in view, and by default of the same table."""
    arguments = {"table": table_id or view.table_id, "spec": spec.model_dump(mode="json")}
    start("fit", arguments | {"parent": view.run_id, "label": label})


def working_link(job: Job) -> str:
    """It keeps the run that the job began from in view."""
    return link("/working", run=job.arguments.get("parent") or job.arguments.get("run"), job=job.id)


def result_link(job: Job) -> str:
    result = job.result or {}
    if "run" in result:
        return link("/overview", run=result["run"])
    if "run" in job.arguments:
        return link("/export", run=job.arguments["run"], new=result.get("table"))
    return link("/data", run=job.arguments.get("parent"), table=result.get("table"))


def _run_arguments(view: View, kind: str, more: Json) -> Json:
    if RUN_JOBS.get(kind) != set(more) or not view.run_id:
        raise InputError("That is not something this page can start.")
    # The store checks the other ids. Runs of one table are deleted together, and their job too.
    if "other" in more:
        history = view.workspace.runs(view.table_id or "")
        if view.workspace.run_entry(more["other"]).id not in {entry.id for entry in history}:
            raise NotFound("run")
    return {"run": view.run_id} | more


def on_request(
    view: View,
    kind: str,
    invitation: str,
    show: Callable[[Json], list[Content]],
    *,
    eager: bool = False,
    **more: str | None,
) -> list[Content]:
    """A job on the run in view: its button, then its progress, then its result.

    An `eager` job starts unasked when the table is small enough for that to be quick.
    """
    arguments = _run_arguments(view, kind, more)
    job = view.workspace.find_job(kind, arguments)
    if view.shared and job is None:
        return [hint("The owner has not run this.")] * (kind != "advice")
    error = job.error if job else None
    cells = len(view.run.rows.positions) * len(view.run.coefficients)
    # Remedies are tried on a sample, and so are quick on any table.
    if job is None and eager and (cells <= EAGER_CELLS or kind == "advice"):
        try:
            job = submit(kind, arguments, 0)
            error = job.error
        except OverLimit as refusal:  # the rest of the page is still worth showing
            error = str(refusal)
    if job is not None and job.result is not None:
        return show(job.result)
    if job is not None and job.active:
        return [job_panel(job)]
    return [
        notice(error, "failure") if error else None,
        controls(dmc.Button(invitation, id={"request": urlencode({"kind": kind} | more)})),
    ]


def job_panel(job: Job) -> Component:
    """Progress and a cancel button. The page is drawn again when the job ends."""
    return html.Div(
        [
            html.Div(_progress(job), id={"job-progress": job.id}, className="job-progress"),
            dmc.Button("Cancel", id={"job-cancel": job.id}, variant="default"),
            dcc.Interval(id={"job-poll": job.id}, interval=POLL_MILLISECONDS),
        ],
        className="card job",
    )


def _progress(job: Job) -> list[Component]:
    return [
        html.P(f"{job.step}…", role="status"),
        html.Progress(value=str(job.share), max=1, **aria(label="Progress")),
    ]


def register(app: Dash) -> None:
    @app.callback(Input({"request": ALL}, "n_clicks"), ADDRESS)
    def request(_: list[int], search: str) -> None:
        asked = dict(parse_qsl(clicked("request")))
        kind = asked.pop("kind", "")
        submit(kind, _run_arguments(View.of(search), kind, asked))
        redraw()

    @app.callback(
        Output({"job-progress": ALL}, "children"),
        Input({"job-poll": ALL}, "n_intervals"),
        # Dash drops an answer that arrives after the next tick, so all ticks pause meanwhile.
        running=[(Output({"job-poll": ALL}, "disabled"), True, False)],
    )
    def poll(_: list[int]) -> list[list[Component]]:
        jobs = [current().workspace.job(each["id"]["job-progress"]) for each in ctx.outputs_list]
        if not all(job.active for job in jobs):
            redraw()
        return [_progress(job) for job in jobs]

    @app.callback(
        Output({"job-cancel": MATCH}, "disabled"), Input({"job-cancel": MATCH}, "n_clicks")
    )
    def cancel(clicks: int | None) -> bool:
        if clicks:
            current().workspace.cancel_job(ctx.outputs_list["id"]["job-cancel"])
        return bool(clicks)
