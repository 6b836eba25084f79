"""The first and last rows of a table, where titles and totals would show."""

import pandas as pd
from dash import html
from dash.development.base_component import Component

from core.data.dataset import Dataset
from core.evidence import Cell
from core.wording import shortened
from dashboard.components.blocks import card
from dashboard.components.evidence import table

END_ROWS, PREVIEW_COLUMNS = 5, 100
LONGEST_CELL, LONGEST_HEADER = 80, 30


def cell_as_read(cell: object) -> str:
    if cell is None or cell is pd.NaT or (isinstance(cell, float) and pd.isna(cell)):
        return ""
    if isinstance(cell, pd.Timestamp):
        return str(cell).removesuffix(" 00:00:00")
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)[:LONGEST_CELL]


def preview(dataset: Dataset) -> Component:
    every = range(len(dataset.frame))
    places = sorted({*every[:END_ROWS], *every[-END_ROWS:]})
    corner = dataset.frame.iloc[places, :PREVIEW_COLUMNS]
    labels = dataset.labels_of([place + 1 for place in places])
    headers = ["Row", *shortened(list(corner.columns), LONGEST_HEADER)]
    rows: list[list[Cell]] = [
        [label, *map(cell_as_read, cells)]
        for label, *cells in corner.set_axis(labels).itertuples(name=None)
    ]
    shown = "Every row"
    if len(places) < len(every):
        shown = f"The first {END_ROWS} rows and the last {END_ROWS}"
        rows.insert(END_ROWS, ["⋮", *[""] * corner.shape[1]])
    if corner.shape[1] < dataset.frame.shape[1]:
        shown += f", in {corner.shape[1]} columns"
    return card(
        "Preview",
        f"{shown}, as linlens read them.",
        html.Div(table(headers, rows, "Preview"), id="preview"),
    )
