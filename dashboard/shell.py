"""The frame around every page: header, navigation, and the choice of page by address."""

from itertools import groupby
from typing import Any

import dash_mantine_components as dmc
from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html, set_props
from dash.development.base_component import Component
from flask import current_app

from core.errors import InputError
from core.findings import Status
from core.run import Run
from core.titles import model_title
from dashboard.components.blocks import Content, aria, heading, hint, notice
from dashboard.components.findings import badge, findings_on
from dashboard.components.row_details import row_drawer
from dashboard.figures.style import FONT
from dashboard.jobs.failures import report_failure
from dashboard.navigation import View
from dashboard.pages import share
from dashboard.pages.page import Page
from dashboard.pages.registry import PAGES
from dashboard.store.outages import Unreachable
from dashboard.store.records import Json
from dashboard.web.visits import SignedOut, has_workspace, services

THEME = {
    "fontFamily": FONT,
    "primaryColor": "blue",
    "primaryShade": 9,
    # Mantine's own dark greys are warmer than the page's, in assets/content.css.
    "colors": {
        "dark": [
            *("#e6e9ed", "#c8cfd8", "#a9b2be", "#7c8796", "#434c59"),
            *("#343c47", "#282e37", "#1f242b", "#1a1e24", "#16191e"),
        ]
    },
    "defaultRadius": "md",
    "fontSizes": {"md": "0.9375rem"},
    # Closed dropdowns are otherwise built with all their options when a page opens.
    "components": {
        "Combobox": {"defaultProps": {"keepMounted": False}},
        "InputError": {"defaultProps": {"role": "alert"}},
    },
}
RETRY_MS = 5_000
GROUP_TITLES = {"main": "Diagnose", "result": "Hand over", "more": "Go further"}


def frame() -> Component:
    toggle = dmc.ColorSchemeToggle(
        lightIcon="☀", darkIcon="☾", variant="default", **aria(label="Switch light or dark theme")
    )
    provider: Component = dmc.MantineProvider(
        [
            dcc.Location(id="address", refresh=False),
            dcc.Store(id="destination"),
            dcc.Store(id="redraw"),
            dcc.Store(id="row-click"),
            dcc.Store(id="drafts", storage_type="session"),
            dcc.Store(id="refusal"),
            html.A("Skip to the page", href="#main", className="skip"),
            html.Header(
                [dcc.Link("linlens", "/", className="brand"), html.Dl(id="context"), toggle],
                className="top",
            ),
            html.Nav(id="navigation", **aria(label="Pages")),
            row_drawer(),
            html.Main(
                [
                    html.Div(id="complaint", className="notice failure", role="alert", hidden=True),
                    html.Div(id="page"),
                ],
                id="main",
                tabIndex=-1,
            ),
        ],
        theme=THEME,
        defaultColorScheme="auto",
    )
    return provider


def _offered(page: Page, view: View) -> bool:
    if view.shared and page.private:
        return False
    if page is share.PAGE and not services(current_app).settings.is_shared:
        return False
    if page.shows == "run":
        return bool(view.run_id) and view.run.spec.offers(*page.needs)
    return page.shows == "nothing" or bool(view.table_id)


def _status(page: Page, run: Run) -> Status | None:
    statuses = [
        f.status for f in findings_on(run, page.topic) if f.needs_attention or f.status != "note"
    ]
    worst = next(iter(statuses), None)
    return "note" if worst in (None, "ok") and page.caveats(run) else worst


def _navigation(view: View, path: str) -> list[Component]:
    items: list[Component] = []
    offered = [page for page in PAGES if page.group and _offered(page, view)]
    if view.shared and has_workspace():
        offered.insert(0, PAGES[0])
    for group, pages in groupby(offered, key=lambda page: page.group):
        if view.run_id and group in GROUP_TITLES:
            items.append(html.Div(GROUP_TITLES[group], className="group"))
        for page in pages:
            status = _status(page, view.run) if view.run_id else None
            here = page.path == path
            label = html.Span(page.title, **(aria(current="page") if here else {}))
            items.append(
                dcc.Link(
                    [label, badge(status) if status else None],
                    "/" if page.path == "/" else view.link(page.path),
                    className="here" if here else "",
                )
            )
    return items


def _context(view: View) -> list[Component]:
    facts = {"Table": view.dataset.name} if view.table_id else {}
    if view.run_id:
        spec = view.run.spec
        facts |= {"Target": spec.target} | ({"Positive": spec.positive} if spec.positive else {})
        facts |= {"Model": model_title(spec), "Validation": view.run.validation.scheme}
    return [html.Div([html.Dt(name), html.Dd(text, title=text)]) for name, text in facts.items()]


def _content(view: View, path: str) -> Content:
    page = next((page for page in PAGES if page.path == path), None)
    if page is None:
        raise InputError("There is no page at this address.")
    if not _offered(page, view):
        suits = "does not apply to this run" if view.run_id else f"needs a {page.shows}"
        suits = "is not part of a shared run" if view.shared and page.private else suits
        raise InputError(f"The {page.title} page {suits}.")
    if view.shared:
        return [share.banner(view), html.Div(page.layout(view), className="page read-only")]
    return page.layout(view)


def register(app: Dash) -> None:
    @app.callback(
        Output("page", "children"),
        Output("navigation", "children"),
        Output("context", "children"),
        Input("address", "pathname"),
        Input("address", "search"),
        Input("redraw", "data"),
        State("drafts", "data"),
        prevent_initial_call=False,
    )
    def route(
        path: str, search: str, _: Any, drafts: Json | None
    ) -> tuple[Content, Content, Content]:
        set_props("complaint", {"hidden": True})
        navigation, context = _navigation(View({}), path), []
        try:
            view = View.of(search, drafts, shows="results")
            navigation, context = _navigation(view, path), _context(view)
            content = _content(view, path)
        except Exception as error:
            message = report_failure(error, "drawing a page")
            # A page that loads afresh leads to the sign-in, if that is what is missing.
            back = html.P(dcc.Link("Go to your tables", "/", refresh=isinstance(error, SignedOut)))
            content = [heading("Nothing to show"), notice(message, "failure"), back]
            if isinstance(error, Unreachable):
                again = [
                    hint("This page tries again by itself."),
                    dcc.Interval(id="retry", interval=RETRY_MS),
                ]
                content = [heading("Not available just now"), notice(message, "failure"), *again]
        return html.Div(content, className="page"), navigation, context

    for script, function, source in (
        ("shell", "go", Input("destination", "data")),
        ("shell", "arrived", Input("page", "children")),
        ("shell", "redraw", Input("retry", "n_intervals")),
        ("drafts", "refuse", Input("refusal", "data")),
    ):
        app.clientside_callback(ClientsideFunction(script, function), source)  # type: ignore[no-untyped-call]
