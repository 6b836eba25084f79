"""The first rows of a table."""

import pandas as pd
from dash import html
from dash.development.base_component import Component

from core.data.dataset import Dataset
from core.evidence import Cell
from core.wording import count, shortened
from dashboard.components.blocks import card
from dashboard.components.evidence import table

PREVIEW_ROWS, PREVIEW_COLUMNS = 10, 100
LONGEST_CELL, LONGEST_HEADER = 80, 30


def cell_as_read(cell: object) -> str:
    if cell is None or cell is pd.NaT or (isinstance(cell, float) and pd.isna(cell)):
        return ""
    if isinstance(cell, pd.Timestamp):
        return str(cell).removesuffix(" 00:00:00")
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)[:LONGEST_CELL]


def preview(dataset: Dataset) -> Component:
    corner = dataset.frame.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    labels = dataset.labels_of(range(1, len(corner) + 1))
    headers = ["Row", *shortened(list(corner.columns), LONGEST_HEADER)]
    rows: list[list[Cell]] = [
        [label, *map(cell_as_read, cells)]
        for label, *cells in corner.set_axis(labels).itertuples(name=None)
    ]
    shown = f"The first {count(len(corner), 'row')}"
    if corner.shape[1] < dataset.frame.shape[1]:
        shown += f" and {corner.shape[1]} columns"
    return card(
        "Preview",
        f"{shown}, as linlens read them.",
        html.Div(table(headers, rows, "Preview"), id="preview"),
    )
