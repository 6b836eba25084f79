"""A heatmap."""

import numpy as np

from core.evidence import Heatmap
from dashboard.figures.style import PALETTE, Figure, axis, layout, named_ticks, plain, tint, values

MAX_NUMBERED_COLUMNS = 14  # past this, numbers no longer fit in their cells
MAX_LEVEL_LABELS = 20  # Plotly keeps more than this level even when they touch
BLUE, ORANGE = PALETTE[:2]


def matrix_figure(matrix: Heatmap) -> Figure:
    rising = [[0, tint(BLUE, 0.03)], [1, tint(BLUE, 0.8)]]
    signed = [[0, tint(ORANGE, 0.8)], [0.5, tint(ORANGE, 0)], [0.5, tint(BLUE, 0)], rising[1]]
    is_code = np.isin(matrix.values, (-1, 1)).all() and matrix.row_labels != matrix.column_labels
    digits = ",.0f" if matrix.scale == "count" else "+.0f" if is_code else ".2f"
    numbered = len(matrix.column_labels) <= MAX_NUMBERED_COLUMNS
    rows = [plain(label, 40) for label in matrix.row_labels]
    columns = [plain(label, 40) for label in matrix.column_labels]
    trace = {
        "type": "heatmap",
        "z": values(matrix.values),
        "zmin": -1 if matrix.scale == "signed" else 0,
        "zmax": float(np.nanmax(matrix.values, initial=1)) if matrix.scale == "count" else 1,
        "colorscale": signed if matrix.scale == "signed" else rising,
        "showscale": not numbered,
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "xgap": 1,
        "ygap": 1,
        "hovertext": [[f"{row}<br>{column}" for column in columns] for row in rows],
        "hovertemplate": f"%{{hovertext}}<br>%{{z:{digits}}}<extra></extra>",
        "texttemplate": f"%{{z:{digits}}}" if numbered else "",
        "textfont": {"size": 10 if len(columns) > 8 else 13},
        "hoverongaps": False,
    }
    # Plotly would otherwise hide a slanted label that reaches past the edge.
    bare = {"showgrid": False, "fixedrange": True, "ticks": "", "ticklabeloverflow": "allow"}
    x = axis(matrix.x_label) | named_ticks(matrix.column_labels, 20) | bare
    x["autotickangles"] = [0, -45, -90] if len(columns) <= MAX_LEVEL_LABELS else [-45, -90]
    y = axis(matrix.y_label) | named_ticks(matrix.row_labels, 20) | bare | {"autorange": "reversed"}
    return {"data": [trace], "layout": layout(x, y, height=max(280, 150 + 20 * len(rows)))}
