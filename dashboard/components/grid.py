"""Scrolling, sortable tables, for anything that can be long."""

from collections.abc import Iterable, Sequence
from typing import Any

import dash_ag_grid as dag
from dash.development.base_component import Component

ROW_HEIGHT = 34
VISIBLE_ROWS = 14
SHORT_NAME = 24
NUMBER_WIDTH = 104  # enough for −1.234e−05, which would mislead if cut short


def _field(position: int) -> str:
    """Fields are named by position, because AG Grid reads a dot in a name as a path."""
    return f"c{position}"


def text_column(header: str, **more: Any) -> dict[str, Any]:
    return {"headerName": header, "headerTooltip": header, "minWidth": 110} | more


def name_column(header: str, names: Iterable[str], **more: Any) -> dict[str, Any]:
    """Long names wrap, since they often differ only in the middle or at the end."""
    wrapping = {"wrapText": True, "autoHeight": True, "cellClass": "name", "minWidth": 200}
    long = max(map(len, names), default=0) > SHORT_NAME  # measuring every row's height is slow
    return text_column(header, flex=3, minWidth=126) | (wrapping if long else {}) | more


def number_column(header: str, formatter: str = "significant", **more: Any) -> dict[str, Any]:
    """`formatter` names a function in assets/grid.js."""
    shown = {"type": "numericColumn", "valueFormatter": {"function": f"{formatter}(params)"}}
    return text_column(header, minWidth=NUMBER_WIDTH) | shown | more


def grid(
    columns: Sequence[dict[str, Any]],
    rows: Sequence[Sequence[Any] | dict[str, Any]],
    grid_id: str,
    listeners: dict[str, list[str]] | None = None,
    **options: Any,
) -> Component:
    """Rows are lists in the columns' order, or dicts for columns that name their own `field`."""
    definitions = [{"field": _field(j)} | column for j, column in enumerate(columns)]
    component: Component = dag.AgGrid(
        id=grid_id,
        columnDefs=definitions,
        eventListeners=listeners or {},
        rowData=[
            row if isinstance(row, dict) else {_field(j): cell for j, cell in enumerate(row)}
            for row in rows
        ],
        defaultColDef={"flex": 1, "cellDataType": False, "suppressMovable": True},
        dashGridOptions={
            "rowHeight": ROW_HEIGHT,
            "headerHeight": ROW_HEIGHT + 2,
            "enableCellTextSelection": True,
            "rowBuffer": 3,  # each row drawn out of sight delays the page
            "animateRows": False,
            "suppressContentVisibilityAuto": True,  # or a screen reader finds it empty
            "tooltipShowDelay": 300,
        }
        | options,
        style={"height": ROW_HEIGHT * (min(max(len(rows), 2), VISIBLE_ROWS) + 1) + 20},
        className="grid",
    )
    return component
