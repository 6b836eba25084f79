"""One renderer per shape of evidence."""

import json
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component
from flask import g, has_app_context

from core.evidence import Cell, Evidence, Metric, Picture, Table
from core.wording import UNDEFINED, cell_text
from dashboard.components.blocks import Content, aria, card, columns, hint
from dashboard.figures.draw import draw, draw_small
from dashboard.figures.style import Figure
from dashboard.without_rows import without_points

WIDE_TABLE_COLUMNS = 5
ALIGNED_COLUMNS = 10  # those that content.css can align one by one; wider tables align as a whole
WRITTEN_NUMBER = re.compile(r"(< )?[-−+]?[\d.,]+(e[-−+]?\d+)?%?")


def show(evidence: Sequence[Evidence], said: str = "") -> list[Component]:
    """Neighbouring metrics share a row of tiles; everything else goes two across.

    A title that is part of what was just `said` is not repeated.
    """
    blocks = []
    for _, group in groupby(evidence, key=lambda item: isinstance(item, Metric)):
        items = list(group)
        metrics = [item for item in items if isinstance(item, Metric)]
        cards = [
            evidence_card(item, titled=item.title not in said)
            for item in items
            if not isinstance(item, Metric)
        ]
        blocks.append(tiles(metrics) if metrics else columns(*cards))
    return blocks


def tiles(metrics: Sequence[Metric]) -> Component:
    return html.Div([tile(m.label, m.value, m.explanation) for m in metrics], className="tiles")


def tile(label: str, value: Content, explanation: Content) -> Component:
    parts = [html.Div(label, className="label"), html.Div(value, className="value")]
    return html.Div([*parts, hint(explanation)], className="tile")


def evidence_card(
    item: Table | Picture,
    panel: str | None = None,
    *,
    titled: bool = True,
    selectable: bool = False,
) -> Component:
    """`panel` names a figure that the threshold control marks."""
    item = item if isinstance(item, Table) else _fit_to_show(item)
    title = item.title if titled else None
    if isinstance(item, Table):
        body = table(item.headers, item.rows, item.title)
        return card(title, item.reading, body, wide=len(item.headers) >= WIDE_TABLE_COLUMNS)
    drawn = draw(item)
    if selectable:
        drawn["layout"] |= {"dragmode": "select", "height": drawn["layout"]["height"] + 70}
    return card(title, item.reading, _figure(drawn, item.title, panel))


def small_figure(item: Picture) -> Component:
    item = _fit_to_show(item)
    return _figure(draw_small(item), item.title)


def _fit_to_show(item: Picture) -> Picture:
    """Every figure of every page comes through here."""
    return without_points(item) if has_app_context() and g.get("hides_rows") else item


def _figure(figure: Figure, name: str, panel: str | None = None) -> Component:
    """assets/figures.js draws it: dcc.Graph would draw every figure before showing any."""
    data: dict[str, Any] = {"data-figure": json.dumps(figure, separators=(",", ":"))}
    data |= {"data-panel": panel} if panel else {}
    size = {"height": figure["layout"]["height"]}
    # As a Div, React would reuse it on the next page with the drawing still inside.
    return html.Figure(role="figure", style=size, **data, **aria(label=name))


def _holds_numbers(cells: Sequence[Cell | Component]) -> bool:
    if any(isinstance(cell, int | float) for cell in cells):
        return True
    filled = [cell for cell in cells if cell not in (None, "", UNDEFINED)]
    return bool(filled) and all(isinstance(c, str) and WRITTEN_NUMBER.fullmatch(c) for c in filled)


def table(
    headers: Sequence[str], rows: Sequence[Sequence[Cell | Component]], name: str
) -> Component:
    """Columns that hold numbers are set flush right."""
    numeric = [j for j in range(len(headers)) if _holds_numbers([row[j] for row in rows])]
    cells = [[c if isinstance(c, Component) else cell_text(c) for c in row] for row in rows]
    if any(isinstance(cell, Component) for row in cells for cell in row):
        head = html.Thead(html.Tr([html.Th(text) for text in headers]))
        body = html.Table([head, html.Tbody([html.Tr([html.Td(c) for c in row]) for row in cells])])
    else:  # one component, since Dash takes its time over each
        body = dmc.Table(data={"head": list(headers), "body": cells})
    flush = ["numbers"] if len(headers) > ALIGNED_COLUMNS else [f"number-{j + 1}" for j in numeric]
    classes = " ".join(["table", *flush])
    return html.Div(body, className=classes, tabIndex=0, role="group", **aria(label=name))
