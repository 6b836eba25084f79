"""Curves over a cloud of rows."""

from itertools import cycle

import numpy as np

from core.data.cells import date_texts
from core.evidence import Cloud, Curve, Plot
from core.wording import shortened
from dashboard.figures.style import (
    GREY,
    MARKED,
    PALETTE,
    Figure,
    axis,
    layout,
    log_axis,
    named_ticks,
    plain,
    tint,
    values,
)

LEGEND_ROW = 22
MAX_NAMED_TICKS = 40
MAX_LABELLED_ROWS = 3
COORDINATES = "%{x:,.4~r}, %{y:,.4~r}<extra></extra>"


def plot_figure(plot: Plot) -> Figure:
    traces = _cloud(plot.cloud, plot) if plot.cloud else []
    colours = cycle(PALETTE[1:] if plot.cloud else PALETTE)
    if plot.cloud and plot.cloud.group_names:
        colours = cycle([GREY])
    named: dict[str, str] = {}
    names = list(dict.fromkeys(curve.name for curve in plot.curves))
    short = dict(zip(names, shortened(names, 30), strict=True))
    for curve in plot.curves:
        first = curve.name not in named
        if first:
            named[curve.name] = GREY if curve.style in ("reference", "faint") else next(colours)
        traces += _curve(curve, named[curve.name], plot, short[curve.name] if first else "")
    drawn: list[Curve | Cloud] = [*plot.curves, *filter(None, [plot.cloud])]
    x = log_axis(plot.x_label, [d.x for d in drawn]) if plot.log_x else axis(plot.x_label)
    y = log_axis(plot.y_label, [d.y for d in drawn], 38) if plot.log_y else axis(plot.y_label, 38)
    if plot.x_categories:
        x |= named_ticks(plot.x_categories, 16) | {"showgrid": False}
        x["range"] = [-0.5, len(plot.x_categories) - 0.5]
        x["showticklabels"] = len(plot.x_categories) <= MAX_NAMED_TICKS
    frame = layout(x, y, plot.guides)
    if plot.rug is not None:
        mark = {"symbol": "line-ns-open", "size": 9, "color": tint(GREY, 0.6)}
        ticks = {"x": values(plot.rug), "y": [0.015] * len(plot.rug), "yaxis": "y2", "marker": mark}
        traces.append(ticks | {"mode": "markers", "hoverinfo": "skip", "showlegend": False})
        frame["yaxis2"] = {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True}
    if plot.cloud:  # for the drawer, which names what was clicked
        frame["meta"] = {"y": plot.y_label}
    listed = sum(trace.get("showlegend", False) for trace in traces)
    frame["showlegend"] = listed > (not plot.cloud)
    frame["height"] += LEGEND_ROW * max(0, (listed - 2) // 2)
    if plot.cloud and len(plot.cloud.marked) <= MAX_LABELLED_ROWS:
        frame["annotations"] += _row_labels(plot.cloud, plot)
    if plot.x_dates:
        _as_dates(traces, frame)
    return {"data": traces, "layout": frame}


def _as_dates(traces: list[Figure], frame: Figure) -> None:
    frame["xaxis"]["type"] = "date"
    for trace in traces:
        trace["x"] = date_texts(np.array(trace["x"], np.float64))
        if "hovertemplate" in trace:
            trace["hovertemplate"] = trace["hovertemplate"].replace("%{x:,.4~r}", "%{x}")
    for note in (note for note in frame["annotations"] if note.get("xref", "x") == "x"):
        [note["x"]] = date_texts(np.array([note["x"]]))


def _cloud(cloud: Cloud, plot: Plot) -> list[Figure]:
    traces: list[Figure] = []
    if cloud.density is not None:
        counts = cloud.density.counts
        traces.append(
            {
                "type": "heatmap",
                "x": values(cloud.density.x),
                "y": values(cloud.density.y),
                "z": np.sqrt(counts / counts.max()).round(2).tolist(),
                "colorscale": [[0, tint(PALETTE[0], 0)], [1, tint(PALETTE[0], 0.9)]],
                "showscale": False,
                "hoverinfo": "skip",
            }
        )
    marked = np.isin(cloud.rows, cloud.marked)
    few = len(cloud.x) < 300
    ordinary = {"color": tint(PALETTE[0], 0.7 if few else 0.4), "size": 7 if few else 5}
    flagged = {"color": MARKED, "size": 9, "symbol": "diamond"}
    sets = [(~marked, ordinary, ""), (marked, flagged, "")]
    if cloud.groups is not None:
        sets = [
            (cloud.groups == k, ordinary | {"color": tint(PALETTE[k], 0.75)}, name)
            for k, name in enumerate(shortened(cloud.group_names, 36))
        ]
    for chosen, marker, name in sets:
        if chosen.any():
            traces.append(
                {
                    "type": "scatter",
                    "mode": "markers",
                    "x": values(cloud.x[chosen], log=plot.log_x),
                    "y": values(cloud.y[chosen], log=plot.log_y),
                    "customdata": cloud.rows[chosen].tolist(),
                    "text": [_row_name(cloud, point) for point in np.flatnonzero(chosen).tolist()],
                    "marker": marker,
                    "hovertemplate": "Row %{text} (click to see it)<br>" + COORDINATES,
                    "name": plain(name),
                    "showlegend": bool(name),
                }
            )
    return traces


def _row_name(cloud: Cloud, point: int) -> str:
    label = cloud.labels[point] if cloud.labels else str(cloud.rows[point])
    return label if label.isdecimal() else plain(label)


def _row_labels(cloud: Cloud, plot: Plot) -> list[Figure]:
    if plot.log_x or plot.log_y:
        return []
    return [
        {"x": float(cloud.x[i]), "y": float(cloud.y[i]), "text": f"row {_row_name(cloud, i)}"}
        | {"showarrow": False, "yshift": 13, "font": {"size": 11}}
        for i in np.flatnonzero(np.isin(cloud.rows, cloud.marked)).tolist()
    ]


def _curve(curve: Curve, colour: str, plot: Plot, legend: str) -> list[Figure]:
    name = plain(curve.name)
    shared = {"type": "scatter", "x": values(curve.x, log=plot.log_x), "legendgroup": name}
    trace = shared | {
        "name": plain(legend),
        "y": values(curve.y, log=plot.log_y),
        "mode": "markers" if curve.style == "dots" else "lines",
        "marker": {"color": colour, "size": 7},
        "line": {
            "color": tint(colour, 0.35) if curve.style == "faint" else colour,
            "width": 1.2 if curve.style in ("reference", "faint") else 2.2,
            "dash": "dash" if curve.style == "reference" else "solid",
            "shape": "hv" if curve.style == "steps" else "linear",
        },
        "text": [plain(text) for text in curve.hover] or plain(curve.name),
        "hovertemplate": "%{text}<br>" + COORDINATES,
        "showlegend": bool(legend) and curve.style != "faint",
    }
    if curve.style == "bars" and curve.low is not None:
        kept = {key: trace[key] for key in ("x", "name", "showlegend")}
        heights = {"base": values(curve.low), "y": values(curve.y - curve.low)}
        hover = {"hovertext": trace["text"], "hovertemplate": "%{x}: %{hovertext}<extra></extra>"}
        return [kept | heights | hover | {"type": "bar", "marker": {"color": tint(colour, 0.55)}}]
    if curve.low is None or curve.high is None:
        return [trace]
    if curve.style == "dots":
        return [trace | {"error_y": error_bars(curve.y - curve.low, curve.high - curve.y, colour)}]
    edge = shared | {
        "mode": "lines",
        "line": {"width": 0},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    fill = {"fill": "tonexty", "fillcolor": tint(colour, 0.16)}
    low, high = values(curve.low, log=plot.log_y), values(curve.high, log=plot.log_y)
    return [edge | {"y": low}, edge | fill | {"y": high}, trace]


def error_bars(below: np.ndarray, above: np.ndarray, colour: str) -> Figure:
    return {
        "array": values(above, log=True),
        "arrayminus": values(below, log=True),
        "color": colour,
        "thickness": 1.4,
        "width": 0,
    }
