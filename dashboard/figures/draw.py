"""From any drawable evidence to its figure."""

from core.checks.common.panel import thumbnail
from core.evidence import Bars, Picture, Plot
from core.wording import shortened
from dashboard.figures.bars import bars_figure
from dashboard.figures.matrix import matrix_figure
from dashboard.figures.plot import plot_figure
from dashboard.figures.style import CONFIG, Figure, plain

SMALL_HEIGHT, SMALL_LABEL = 168, 24


def draw(evidence: Picture) -> Figure:
    if isinstance(evidence, Plot):
        figure = plot_figure(evidence)
    else:
        figure = bars_figure(evidence) if isinstance(evidence, Bars) else matrix_figure(evidence)
    return figure | {"config": CONFIG}


def draw_small(evidence: Picture) -> Figure:
    """A still picture for a glance, which leaves the detail to the full figure."""
    figure = draw(evidence := thumbnail(evidence))
    layout = figure["layout"]
    labels = (
        (evidence.value_label, "")
        if isinstance(evidence, Bars)
        else (evidence.x_label, evidence.y_label)
    )
    for name, label, most in zip(
        ("xaxis", "yaxis"), labels, (2 * SMALL_LABEL, SMALL_LABEL), strict=True
    ):
        title = {"text": plain(shortened([label], most)[0]), "standoff": 4, "font": {"size": 11}}
        layout[name] |= {"title": title, "nticks": 5, "minexponent": 4}
    for trace in figure["data"]:
        if size := trace.get("marker", {}).get("size"):
            trace["marker"] = trace["marker"] | {"size": 0.7 * size}
    layout |= {"height": SMALL_HEIGHT, "showlegend": False, "annotations": []}
    layout |= {"margin": {"l": 4, "r": 8, "t": 4, "b": 4}, "font": layout["font"] | {"size": 10}}
    return figure | {"config": {"staticPlot": True}}
