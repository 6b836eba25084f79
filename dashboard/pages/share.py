"""Read-only links to a run, and what their readers see above its pages."""

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, State, dcc, html
from flask import request

from core.errors import InputError
from dashboard.components.blocks import (
    Content,
    aria,
    card,
    controls,
    heading,
    hint,
    notice,
    section,
)
from dashboard.navigation import ADDRESS, View, clicked, go, link, redraw
from dashboard.pages.page import Page
from dashboard.store.records import Share
from dashboard.web import current
from dashboard.web.visits import has_workspace
from dashboard.without_rows import check_hides_rows

AUDIENCES = {"team": "The team, once signed in", "anyone": "Anyone who has the link"}


def _audiences() -> list[str]:
    return list(AUDIENCES) if current().settings.privacy.password else ["anyone"]


def layout(view: View) -> Content:
    audiences, links = _audiences(), view.workspace.shares(view.run_id or "")
    choices = dmc.Stack([dmc.Radio(AUDIENCES[key], value=key) for key in audiences], gap=6, mt=6)
    form = card(
        None,
        None,
        dmc.RadioGroup(choices, id="audience", label="Who can open it", value=audiences[0]),
        dmc.Checkbox(
            id="share-rows",
            label="Include the rows' values",
            description="Readers can then see every column of the table, and copy the run to carry "
            "on. Without them, points become densities and only the names of levels are shown.",
            checked=False,
        ),
        controls(dmc.Button("Make a link", id="make-link")),
    )
    return [
        heading("Share", "A link opens this run's pages, read-only, and nothing else of yours."),
        form,
        section("Links", html.Div(list(map(_entry, links)), className="card entries"))
        if links
        else None,
    ]


def _entry(share: Share) -> Content:
    address = request.host_url.rstrip("/") + link("/overview", share=share.id)
    rows = "with" if share.with_rows else "without"
    about = [
        html.Strong(f"{AUDIENCES[share.audience]}, {rows} the rows' values"),
        dmc.TextInput(value=address, readOnly=True, mt=4, w=520, maw="100%", **aria(label="Link")),
    ]
    copy = dcc.Clipboard(content=address, title="Copy the link")
    revoke = dmc.Button("Revoke", id={"revoke": share.id}, variant="default", size="xs")
    return html.Div([html.Div(about), controls(copy, revoke)], className="entry")


def banner(view: View) -> Content:
    if not view.shows_rows:
        return notice("This run was shared read-only, and without its rows' values.")
    copy = dmc.Button("Copy to my tables", id="copy-run", variant="default", size="xs")
    offer = copy if has_workspace() else hint("Members of the team can copy it.")
    return notice(controls(html.Span("This run was shared read-only."), offer))


def register(app: Dash) -> None:
    @app.callback(
        Input("make-link", "n_clicks"),
        State("audience", "value"),
        State("share-rows", "checked"),
        ADDRESS,
    )
    def make_link(_: int, audience: str, rows: bool, search: str) -> None:
        view = View.of(search)
        run_id = view.workspace.run_entry(view.run_id or "").id
        if audience not in _audiences():
            raise InputError("Choose who can open the link.")
        if rows is not True:
            check_hides_rows(view.run)
        view.workspace.share(run_id, audience, with_rows=rows is True)
        redraw()

    @app.callback(Input({"revoke": ALL}, "n_clicks"))
    def revoke(_: list[int]) -> None:
        current().workspace.revoke(clicked("revoke"))
        redraw()

    @app.callback(Input("copy-run", "n_clicks"), ADDRESS)
    def copy_run(_: int, search: str) -> None:
        # The owner's file may hold other sheets, so the copy gets a file of this table alone.
        run, own = View.of(search, shows="rows").run, current().workspace
        run_id = own.save_run(run, own.save_with_file(run.dataset), None, "Copy of a shared run")
        go(link("/overview", run=run_id))


PAGE = Page("/share", "Share", layout, group="result", register=register, needs=(), private=True)
