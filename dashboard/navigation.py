"""Addresses, and moving between them from inside a callback."""

from dataclasses import dataclass, field
from functools import cached_property
from secrets import token_hex
from typing import Any
from urllib.parse import parse_qsl, urlencode

from dash import State, ctx, set_props
from dash.exceptions import PreventUpdate

from core.data.dataset import Dataset
from core.run import Run
from dashboard.store import NotFound, Workspace
from dashboard.store.records import Json
from dashboard.web import current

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

    @classmethod
    def of(cls, search: str | None, drafts: dict[str, Json] | None = None) -> "View":
        return cls(dict(parse_qsl((search or "").removeprefix("?"))), drafts or {})

    def draft(self, key: str) -> Json:
        return self.drafts.get(key, {}) | {"key": key}

    @cached_property
    def workspace(self) -> Workspace:
        return current().workspace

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
        return self.workspace.run(self.run_id)

    @cached_property
    def dataset(self) -> Dataset:
        if self.table_id is None:
            raise NotFound("table")
        return self.workspace.table(self.table_id)

    def link(self, path: str, **more: str | None) -> str:
        """Another page of the same run or, before there is one, of the same table."""
        return link(path, run=self.run_id, table=None if self.run_id else self.table_id, **more)
