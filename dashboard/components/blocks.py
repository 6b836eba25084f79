"""Cards, grids and other plain containers. They take text, never markup."""

import re
from collections.abc import Iterable
from typing import Any

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component

from core.reading.wording import without_keywords

Content = Any  # a component, text, None, or a list of these


def heading(title: str, lead: Content = None) -> Component:
    return html.Header([html.H1(title), html.P(lead, className="lead") if lead else None])


def section(title: str, *children: Content) -> Component:
    return html.Section([html.H2(title), *children], className="stack")


def card(title: str | None, reading: Content, *children: Content, wide: bool = False) -> Component:
    return html.Div(
        [html.H3(title) if title else None, hint(reading) if reading else None, *children],
        className="card wide" if wide else "card",
    )


def hint(text: Content) -> Component:
    return html.P(text, className="hint")


def with_names(text: str, columns: Iterable[str]) -> Content:
    """A column name of several words is marked, or it could not be told from the sentence."""
    names = sorted((name for name in columns if " " in name and name in text), key=len)
    if not names:
        return text
    pieces = re.split(rf"(?<!\w)({'|'.join(map(re.escape, names[::-1]))})(?!\w)", text)
    return [
        html.Span(piece, className="column-name") if place % 2 else piece
        for place, piece in enumerate(pieces)
    ]


def stack(*children: Content) -> Component:
    return html.Div(list(children), className="stack")


def columns(*children: Content) -> Component:
    """Two across, or one on a narrow screen."""
    return html.Div([child for child in children if child is not None], className="columns")


def controls(*children: Content) -> Component:
    return html.Div(list(children), className="controls")


def disclosure(summary: str, *children: Content, opened: bool = False) -> Component:
    return html.Details([html.Summary(summary), stack(*children)], open=opened)


def form_disclosure(name: str, summary: str, *children: Content, opened: bool = False) -> Component:
    """Its controls hold their values at once, but are built only when assets/shell.js opens it."""
    body = dmc.Collapse(
        stack(*children), id=name, opened=opened, keepMounted=False, transitionDuration=0
    )
    builds: dict[str, Any] = {"data-builds": name}
    return html.Details([html.Summary(summary), body], open=opened, **builds)


def with_refusal(name: str, content: Content) -> Component:
    """Gives a grid or a row of controls a place for an error, like that of a single control."""
    wrapper: Component = dmc.InputWrapper(content, id=name, inputWrapperOrder=["error", "input"])
    return wrapper


def notice(message: Content, kind: str = "info") -> Component:
    role = "alert" if kind == "failure" else "note"
    return html.Div(message, className=f"notice {kind}", role=role)


def bullets(lines: tuple[str, ...] | list[str]) -> Component | None:
    items = [html.Li(without_keywords(line)) for line in lines]
    return html.Ul(items, className="notes") if lines else None


def aria(**attributes: str) -> dict[str, Any]:
    return {f"aria-{name}": value for name, value in attributes.items()}
