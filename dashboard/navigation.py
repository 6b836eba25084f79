"""Addresses, and moving between them from inside a callback."""

from dataclasses import dataclass, field
from functools import cached_property
from secrets import token_hex
from typing import Any, Literal
from urllib.parse import parse_qsl, urlencode

from dash import State, ctx, set_props
from dash.exceptions import PreventUpdate
from flask import g

from core.data.dataset import Dataset
from core.errors import InputError
from core.run import Run
from dashboard.store import NotFound, Workspace
from dashboard.store.database import READ_ONLY
from dashboard.store.records import Json
from dashboard.store.workspace import SharedRun
from dashboard.web import current
from dashboard.web.visits import SHARE_PARAMETER, shared_run
from dashboard.without_rows import without_rows

Shown = Literal["results", "rows"]
ADDRESS = State("address", "search")


def link(path: str, **query: str | None) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def go(href: str, *, replace: bool = False) -> None:
    """`replace` keeps the page being left out of the browser's history."""
    set_props("destination", {"data": {"href": href, "replace": replace, "id": token_hex(4)}})


def download(export_id: str, then: str | None = None) -> None:
    """`then` replaces the address, so that a reload does not download it again."""
    order = {
        "download": f"/download/{export_id}",
        "href": then,
        "replace": True,
        "id": token_hex(4),
    }
    set_props("destination", {"data": order})


def redraw() -> None:
    set_props("redraw", {"data": token_hex(4)})


def complain(message: str) -> None:
    """Show a message above the page, which stays as it is."""
    set_props("complaint", {"children": message, "hidden": False})


def clicked(key: str) -> Any:
    """The `key` in the id of the pressed button. Dash also calls when buttons merely appear."""
    if len(ctx.triggered) != 1 or not ctx.triggered[0]["value"]:
        raise PreventUpdate
    return ctx.triggered_id[key]


@dataclass(frozen=True)
class View:
    """What an address refers to. Each part is loaded when first asked for."""

    query: dict[str, str]
    drafts: dict[str, Json] = field(default_factory=dict)  # of this browser tab's forms
    shared: SharedRun | None = None  # if the address is a link from someone's Share page

    @classmethod
    def of(
        cls,
        search: str | None,
        drafts: dict[str, Json] | None = None,
        *,
        shows: Shown | None = None,
    ) -> "View":
        """A shared link opens only for a callback that only reads, and says what it `shows`."""
        query = dict(parse_qsl((search or "").removeprefix("?")))
        if SHARE_PARAMETER not in query:
            return cls(query, drafts or {})
        shared = shared_run(query[SHARE_PARAMETER])
        if shows is None:
            raise InputError(READ_ONLY)
        if shows == "rows" and not shared.link.with_rows:
            raise InputError("The owner has shared this run without its rows.")
        g.hides_rows = not shared.link.with_rows
        return cls({"run": shared.link.run_id}, drafts or {}, shared)

    @property
    def shows_rows(self) -> bool:
        return self.shared is None or self.shared.link.with_rows

    def fit_to_show(self, run: Run) -> Run:
        return run if self.shows_rows else without_rows(run)

    def draft(self, key: str) -> Json:
        return self.drafts.get(key, {}) | {"key": key}

    @cached_property
    def workspace(self) -> Workspace:
        return self.shared or current().workspace

    @property
    def run_id(self) -> str | None:
        return self.query.get("run")

    @cached_property
    def table_id(self) -> str | None:
        if self.run_id:
            return self.workspace.run_entry(self.run_id).table_id
        return self.query.get("table")

    @cached_property
    def run(self) -> Run:
        if self.run_id is None:
            raise NotFound("run")
        return self.fit_to_show(self.workspace.run(self.run_id))

    @cached_property
    def dataset(self) -> Dataset:
        if self.table_id is None:
            raise NotFound("table")
        return self.run.dataset if self.shared else self.workspace.table(self.table_id)

    def link(self, path: str, **more: str | None) -> str:
        """Another page of the same run or, before there is one, of the same table."""
        if self.shared:
            return link(path, share=self.shared.link.id)
        return link(path, run=self.run_id, table=None if self.run_id else self.table_id, **more)
