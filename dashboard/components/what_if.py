"""Start from a row, change its values, and see what the model predicts."""

from typing import Any

import dash_mantine_components as dmc
import numpy as np
from dash import ALL, Dash, Input, Output, State, ctx, html

from core.data.cells import label_of
from core.effects.curves import ranked_columns
from core.effects.what_if import what_if
from core.errors import InputError
from core.run import Run
from core.terms.encoders import CategoryEncoder
from dashboard.components.blocks import Content, card, columns, controls, notice, section, stack
from dashboard.components.evidence import evidence_card, tiles
from dashboard.components.preview import cell_as_read
from dashboard.navigation import ADDRESS, View

MAX_FIELDS = 24


def what_if_section(run: Run) -> Content:
    position = int(run.rows.positions[0])
    [label] = run.dataset.labels_of([position + 1])
    start = dmc.TextInput(id="what-if-row", label="Start from row", value=label, debounce=400)
    form = card(None, None, controls(start), html.Div(_fields(run, position), id="what-if-fields"))
    return section("What if", columns(form, html.Div(_result(run, position, {}), id="what-if")))


def _position(run: Run, label: str) -> int | None:
    labels, label = run.dataset.row_labels, label.strip().replace(",", "")
    whole = labels.dtype.kind == "i" and label.isdecimal()
    found = np.flatnonzero(labels == int(label) if whole else labels.astype(str) == label)
    return int(found[0]) if len(found) else None


def _fields(run: Run, position: int) -> Content:
    fields = []
    for name in dict.fromkeys([*ranked_columns(run)[:MAX_FIELDS], *run.spec.sizes]):
        cell, encoder = (
            run.dataset.frame[name].iloc[position],
            run.predictor.design.by_column.get(name),
        )
        # Column names are the user's text, so a control goes by its column's place.
        own: dict[str, Any] = {
            "id": {"what-if": list(run.dataset.kinds).index(name)},
            "label": name,
        }
        if isinstance(encoder, CategoryEncoder):
            levels = [*encoder.levels[: -1 if encoder.merged else None], *encoder.merged]
            value = label_of(cell) if label_of(cell) in levels else None
            fields.append(
                dmc.Select(
                    data=levels, value=value, searchable=True, limit=200, allowDeselect=False, **own
                )
            )
        elif run.dataset.kinds[name] == "date":
            fields.append(dmc.TextInput(value=cell_as_read(cell), debounce=400, **own))
        else:
            fields.append(
                dmc.NumberInput(
                    value=cell if np.isfinite(cell) else "", debounce=300, hideControls=True, **own
                )
            )
    return controls(*fields)


def _result(run: Run, position: int, changes: dict[str, Any]) -> Content:
    try:
        metrics, contributions = what_if(run, position, changes)
    except InputError as error:
        return notice(str(error), "failure")
    return stack(tiles(metrics), evidence_card(contributions) if contributions else None)


def register_what_if(app: Dash) -> None:
    @app.callback(
        Output("what-if-fields", "children"),
        Output("what-if-row", "error"),
        Input("what-if-row", "value"),
        ADDRESS,
    )
    def start_from(label: str, search: str) -> tuple[Content, str | None]:
        run = View.of(search, shows="rows").run
        position = _position(run, label)
        return (
            (None, "The table has no such row.")
            if position is None
            else (_fields(run, position), None)
        )

    @app.callback(
        Output("what-if", "children"),
        Input({"what-if": ALL}, "value"),
        State("what-if-row", "value"),
        ADDRESS,
    )
    def predict(_: list[Any], label: str, search: str) -> Content:
        run = View.of(search, shows="rows").run
        names, position = list(run.dataset.kinds), _position(run, label)
        changes = {
            names[each["id"]["what-if"]]: None if (value := each.get("value")) == "" else value
            for each in ctx.inputs_list[0]
        }
        return None if position is None else _result(run, position, changes)
