"""The landing page: drop a file, try a sample, or reopen earlier work."""

from contextlib import suppress

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, dcc, html
from dash.development.base_component import Component

from core.data.samples import SAMPLES
from core.reading.limits import size_text
from core.wording import count
from dashboard.components.blocks import Content, controls, heading, hint, notice, section
from dashboard.components.generator import generator
from dashboard.components.jobs import start, working_link
from dashboard.components.upload import drop_zone
from dashboard.navigation import View, clicked, link, redraw
from dashboard.pages.page import Page
from dashboard.store import NotFound
from dashboard.store.records import FileEntry, TableEntry
from dashboard.web import current
from dashboard.web.sign_in import PASSWORD, SIGN_OUT
from dashboard.web.visits import is_owner, signed_in

JOB_TITLES = {
    "read": "Reading a file",
    "fit": "Fitting a model",
    "sample": "Fitting a sample",
    "generate": "Fitting a generated table",
    "repair": "Repairing a model",
}


def layout(view: View) -> Content:
    working = [job for job in view.workspace.active_jobs() if job.kind in JOB_TITLES]
    tables = view.workspace.tables()
    earlier = [
        html.Div(dcc.Link(f"{JOB_TITLES[job.kind]}…", working_link(job)), className="entry")
        for job in working
    ] + [_table_entry(view, entry) for entry in tables]
    in_use = {entry.upload_id for entry in tables} | {
        job.arguments.get("upload") for job in working
    }
    earlier += [_unread_entry(file) for file in view.workspace.uploads() if file.id not in in_use]
    return [
        heading(
            "What is wrong with your linear model?",
            "Drop in a table and pick the column to predict. linlens compares least squares, "
            "ridge, Lasso and elastic net on rows they have not seen, and gives a plain verdict.",
        ),
        drop_zone(),
        _in_this_browser(),
        section(
            "Or try a sample",
            html.Div([_sample(key) for key in SAMPLES], className="samples"),
            generator(),
        ),
        section("Your tables", html.Div(earlier, className="card entries")) if earlier else None,
        _terms(view),
    ]


def _terms(view: View) -> Content:
    """What the operator has set: storage, retention and accounts."""
    privacy, facts = current().settings.privacy, []
    if privacy.visitor_bytes or privacy.total_bytes:
        used = f"You are using {size_text(view.workspace.stored_bytes())}"
        facts.append(
            f"{used} of your {size_text(privacy.visitor_bytes)}."
            if privacy.visitor_bytes
            else f"{used} of the {size_text(privacy.total_bytes or 0)} that all visitors share."
        )
    if privacy.retention_days:
        facts.append(
            f"A table is deleted with its runs {count(privacy.retention_days, 'day')} "
            "after it was added or last fitted."
        )
    parts = [hint(" ".join(facts))] if facts else []
    if account := signed_in():
        button = dmc.Button(
            "Sign out", variant="default", size="xs", buttonProps={"type": "submit"}
        )
        parts += [hint(f"Signed in as {account.name}."), html.A("Change password", href=PASSWORD)]
        parts.append(html.Form(button, action=SIGN_OUT, method="POST"))
    return controls(*parts) if parts else None


def _in_this_browser() -> Content:
    if signed_in() or is_owner():
        return None
    text = (
        "Your work lives in this browser: clearing its cookies loses it, and others who use the "
        "browser can see it."
    )
    if days := current().settings.privacy.abandoned_days:
        text += f" It is deleted after {count(days, 'day')} without a visit."
    return notice(text)


def _sample(key: str) -> Component:
    sample = SAMPLES[key]
    parts = [html.Strong(sample.title), html.Span(sample.shows), html.Small(sample.credit)]
    return html.Button(parts, id={"sample": key}, className="sample")


def _table_entry(view: View, entry: TableEntry) -> Component:
    runs = view.workspace.runs(entry.id)
    last = max(runs, key=lambda run: run.opened or run.created, default=None)
    href = link("/overview", run=last.id) if last else link("/data", table=entry.id)
    size = f"{count(entry.rows, 'row')}, {count(entry.columns, 'column')}."
    confirm = [
        hint(f"This removes the table and {count(len(runs), 'run')} for good."),
        dmc.Button(
            "Delete for good", id={"delete-table": entry.id}, color="red.9", size="xs", mt=8
        ),
    ]
    delete = dmc.Popover(
        [
            dmc.PopoverTarget(dmc.Button("Delete", variant="default", size="xs")),
            dmc.PopoverDropdown(confirm),
        ],
        trapFocus=True,
        withRoles=False,
        shadow="md",
    )
    summary = hint(f"{size} {last.verdict if last else 'Not fitted yet.'}")
    return html.Div([html.Div([dcc.Link(entry.name, href), summary]), delete], className="entry")


def _unread_entry(file: FileEntry) -> Component:
    delete = dmc.Button("Delete", id={"delete-file": file.id}, variant="default", size="xs")
    summary = html.Div([file.name, hint("This file was not read.")])
    return html.Div([summary, delete], className="entry")


def register(app: Dash) -> None:
    @app.callback(Input({"sample": ALL}, "n_clicks"))
    def open_sample(_: list[int]) -> None:
        start("sample", {"name": clicked("sample")})

    @app.callback(Input({"delete-table": ALL}, "n_clicks"))
    def delete(_: list[int]) -> None:
        with suppress(NotFound):  # another click or tab was first
            current().workspace.delete_table(clicked("delete-table"))
        redraw()

    @app.callback(Input({"delete-file": ALL}, "n_clicks"))
    def delete_file(_: list[int]) -> None:
        with suppress(NotFound):
            current().workspace.delete_upload(clicked("delete-file"))
        redraw()


PAGE = Page("/", "Tables", layout, group="start", shows="nothing", register=register, private=True)
