"""The row behind a clicked point."""

import dash_mantine_components as dmc
import numpy as np
from dash import Dash, Input, Output
from dash.development.base_component import Component

from core.evidence import Cell
from core.run import Run
from core.titles import scoring_text
from core.wording import capitalised
from dashboard.components.blocks import Content, hint
from dashboard.components.evidence import table
from dashboard.components.preview import cell_as_read
from dashboard.navigation import ADDRESS, View

MAX_COLUMNS = 200
TERMS = (
    "Leverage, from 0 to 1, is how unusual the row's inputs are. Cook's distance is how far the "
    "fit moves without the row; 0.5 is a lot."
)


def row_drawer() -> Component:
    drawer: Component = dmc.Drawer(
        id="row", position="right", closeButtonProps={"aria-label": "Close"}, zIndex=400
    )
    return drawer


def _facts(run: Run, position: int) -> list[tuple[str, Cell]]:
    rows, frame = run.rows, run.dataset.frame
    facts: list[tuple[str, Cell]] = []
    for at in np.flatnonzero(rows.positions[rows.scored] == position):
        what = f"chance of {run.spec.positive}" if run.spec.positive else run.spec.target
        facts.append((f"Predicted {what}, {scoring_text(run.spec)}", float(rows.held_out[at])))
    for at in np.flatnonzero(rows.positions == position):
        if rows.leverage is not None and rows.cook is not None:
            facts += [
                ("Leverage", float(rows.leverage[at])),
                ("Cook's distance", float(rows.cook[at])),
            ]
    names = list(dict.fromkeys([run.spec.target, *frame.columns]))[:MAX_COLUMNS]
    return facts + [(name, cell_as_read(frame[name].iloc[position])) for name in names]


def register(app: Dash) -> None:
    @app.callback(
        Output("row", "title"),
        Output("row", "children"),
        Output("row", "opened"),
        Input("row-click", "data"),
        ADDRESS,
    )
    def show_row(click: dict[str, int], search: str) -> tuple[str, Content, bool]:
        run, number = View.of(search).run, click["row"]
        facts, title = _facts(run, number - 1), capitalised(run.dataset.name_rows([number]))
        terms = hint(TERMS) if "Leverage" in dict(facts) else None
        return title, [terms, table(["Column", "Value"], facts, "The row")], True
