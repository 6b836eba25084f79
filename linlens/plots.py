"""A run's pictures as Plotly figures."""

import textwrap
from collections.abc import Callable
from importlib import import_module
from typing import Any

from plotly.graph_objects import Figure
from plotly.subplots import make_subplots

from core.checks.common.panel import panel
from core.effects.coefficients import coefficient_plot
from core.effects.curves import effect_plot, importance_plot, ranked_columns
from core.errors import InputError, no_such
from core.evidence import Picture
from core.findings import Finding
from core.run import Run
from dashboard.figures.draw import draw, draw_small
from dashboard.figures.style import CONFIG, plain
from dashboard.status import SIGNS, WORDS

ACROSS, ROW_HEIGHT, TITLE_WIDTH = 3, 270, 80
LOOK = {"template": "plotly_white", "paper_bgcolor": "white", "plot_bgcolor": "white"}


def plot(run: Run | Finding, name: str | None = None) -> Figure:
    """A Plotly figure. `name` is a check, a column for its effect, "importance" or "coefficients".

    Without a name it is the panel of small plots that sums the run up.

    >>> linlens.plot(run, "funnel").show()
    """
    if isinstance(run, Finding):
        return _figure(next(iter(_pictures(run)), None), run.headline)
    if name is None:
        return _panel(run)
    checks = [
        word for f in run.findings for word in (f.check, f.title.casefold(), f.term.casefold())
    ]
    if name in (columns := ranked_columns(run)) and name not in (f.check for f in run.findings):
        return _figure(effect_plot(run, name), "")
    if name.casefold() in checks:
        return plot(run.finding(name))
    others: dict[str, Callable[[Run], Picture | None]] = {
        "importance": importance_plot,
        "coefficients": lambda r: coefficient_plot(r, standardised=True),
    }
    if name not in others:
        raise no_such("plot", name, [*others, *columns, *checks])
    return _figure(others[name](run), "This model has too few columns of its own.")


def _pictures(finding: Finding) -> list[Picture]:
    return [each for each in finding.evidence if isinstance(each, Picture)]


def _figure(picture: Picture | None, why_not: str) -> Figure:
    if picture is None:
        raise InputError(f"There is nothing to plot. {why_not}")
    drawn = draw(picture)
    lines = [plain(line) for line in textwrap.wrap(picture.title, TITLE_WIDTH)]
    room = 50 + 20 * len(lines)
    title = {
        "text": "<br>".join(lines),
        "font": {"size": 14},
        "y": 1,
        "yanchor": "top",
        "pad": {"t": 18},
    }
    figure = Figure(drawn["data"], drawn["layout"])
    return figure.update_layout(
        LOOK, title=title, margin_t=room, height=drawn["layout"]["height"] + room
    )


def _panel(run: Run) -> Figure:
    tiles = panel(run)
    rows = max(-(-len(tiles) // ACROSS), 1)
    titles = [f"{t.title}: {SIGNS[t.finding.status]} {WORDS[t.finding.status]}" for t in tiles]
    figure = make_subplots(
        rows, ACROSS, subplot_titles=titles, horizontal_spacing=0.09, vertical_spacing=0.4 / rows
    )
    for place, tile in enumerate(tiles):
        drawn, at = (
            draw_small(tile.picture),
            {"row": place // ACROSS + 1, "col": place % ACROSS + 1},
        )
        for trace in drawn["data"]:
            figure.add_trace(trace, **at)
        figure.update_xaxes(drawn["layout"]["xaxis"], **at).update_yaxes(
            drawn["layout"]["yaxis"], **at
        )
        for line in drawn["layout"]["shapes"]:
            add, value = (
                (figure.add_hline, line["y0"]) if "xref" in line else (figure.add_vline, line["x0"])
            )
            add(value, line=line["line"], **at)
    margin = {"l": 10, "r": 10, "t": 40, "b": 10}
    figure.update_annotations(font_size=13)
    return figure.update_layout(
        LOOK, height=ROW_HEIGHT * rows, showlegend=False, font_size=10, margin=margin
    )


def display(shown: Run | Finding) -> None:
    """In a notebook: the text, and then the plots."""
    notebook: Any = import_module("IPython.display")
    notebook.display({"text/html": shown._repr_html_(), "text/plain": repr(shown)}, raw=True)
    figures = (
        [_panel(shown)] if isinstance(shown, Run) else [_figure(p, "") for p in _pictures(shown)]
    )
    for figure in figures:
        figure.show(config=CONFIG)
