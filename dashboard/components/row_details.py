"""The rows behind a clicked point or a selection, which can be set aside."""

import dash_mantine_components as dmc
import numpy as np
from dash import ALL, Dash, Input, Output, State, html, set_props
from dash.development.base_component import Component

from core.data.set_aside import setting_aside
from core.evidence import Cell
from core.run import Run
from core.titles import scoring_text
from core.wording import capitalised
from dashboard.components.blocks import Content, controls, hint, stack
from dashboard.components.evidence import table
from dashboard.components.jobs import start_fit
from dashboard.components.preview import cell_as_read
from dashboard.navigation import ADDRESS, View, clicked
from dashboard.store import NotFound
from dashboard.store.records import Json

MAX_COLUMNS, MAX_ROWS = 200, 100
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
    what = f"chance of {run.spec.positive}" if run.spec.positive else run.spec.target
    what += " per trial" * bool(run.spec.trials)
    for at in np.flatnonzero(rows.positions[rows.scored] == position)[: rows.held_out.ndim == 1]:
        facts.append((f"Predicted {what}, {scoring_text(run.spec)}", float(rows.held_out[at])))
    for at in np.flatnonzero(rows.positions == position)[:1]:
        if rows.leverage is not None and rows.cook is not None:
            facts += [
                ("Leverage", float(rows.leverage[at])),
                ("Cook's distance", float(rows.cook[at])),
            ]
    names = list(dict.fromkeys([run.spec.target, *frame.columns]))[:MAX_COLUMNS]
    return facts + [(name, cell_as_read(frame[name].iloc[position])) for name in names]


def _one_row(run: Run, number: int, click: Json) -> Content:
    facts = _facts(run, number - 1)
    if isinstance(value := click.get("value"), int | float):
        facts.insert(0, (f"{capitalised(str(click.get('label')))}, as plotted", float(value)))
    terms = hint(TERMS) if "Leverage" in dict(facts) else None
    return [terms, table(["Column", "Value"], facts, "The row")]


def _several_rows(run: Run, numbers: list[int]) -> Content:
    shown, frame = numbers[:MAX_ROWS], run.dataset.frame
    names = list(dict.fromkeys([run.spec.target, *frame.columns]))[:MAX_COLUMNS]
    cells = frame[names].iloc[np.array(shown) - 1].itertuples(index=False, name=None)
    rows = [
        [label, *map(cell_as_read, own)]
        for label, own in zip(run.dataset.labels_of(shown), cells, strict=True)
    ]
    more = hint(f"The first {MAX_ROWS} are shown.") if len(shown) < len(numbers) else None
    return [more, html.Div(table(["Row", *names], rows, "The rows"), className="unwrapped")]


def _chosen(run: Run, click: Json) -> list[int]:
    numbers = sorted({int(row) for row in click["rows"]})
    if not numbers or not 0 < numbers[0] <= numbers[-1] <= len(run.dataset.frame):
        raise NotFound("row")
    return numbers


def register(app: Dash) -> None:
    @app.callback(
        Output("row", "title"),
        Output("row", "children"),
        Output("row", "size"),
        Output("row", "opened"),
        Input("row-click", "data"),
        ADDRESS,
    )
    def show_rows(click: Json, search: str) -> tuple[str, Content, str, bool]:
        run = (view := View.of(search, shows="rows")).run
        numbers = _chosen(run, click)
        one = len(numbers) == 1
        aside = dmc.Button(
            f"Set {'this row' if one else f'these {len(numbers):,} rows'} aside and refit",
            id={"set-aside": click["at"]},
            variant="default",
        )
        body = _one_row(run, numbers[0], click) if one else _several_rows(run, numbers)
        title = capitalised(run.dataset.name_rows(numbers))
        return (
            title,
            stack(None if view.shared else controls(aside), *body),
            "md" if one else "xl",
            True,
        )

    @app.callback(Input({"set-aside": ALL}, "n_clicks"), State("row-click", "data"), ADDRESS)
    def set_aside(_: list[int], click: Json, search: str) -> None:
        clicked("set-aside")
        view = View.of(search)
        run, numbers = view.run, _chosen(view.run, click)
        set_props("row", {"opened": False})
        spec = setting_aside(run.dataset, run.spec, [*run.spec.set_aside, *numbers])
        start_fit(view, spec, f"Set aside {run.dataset.name_rows(numbers)}")
