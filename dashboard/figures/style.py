"""One look for every figure. Text and grid colours follow the theme, through the stylesheet."""

import html
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from core.evidence import Guide
from core.wording import number, shortened

Figure = dict[str, Any]

# After Okabe and Ito: distinct under colour blindness, and visible on light and dark.
PALETTE = ("#1f7fc4", "#e07b00", "#009e73", "#cc79a7", "#56b4e9", "#b8a000", "#8d6bd1", "#a0522d")
GREY = "#868e96"
MARKED = "#e03131"
FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif"
HEIGHT = 330
MAX_LOG_TICKS = 6
WRAP_SLACK = 10  # a line ends at a word, short of its full width
CONFIG = {
    "showSendToCloud": False,  # that button uploads the figure's data
    "displaylogo": False,
    "modeBarButtons": [["toImage", "resetScale2d"]],
}
RESOLUTION_DIGITS = 5  # finer than any screen, and a third of the bytes


def plain(text: str, most: int = 160) -> str:
    """Plotly reads labels as markup."""
    return html.escape(shortened([text], most)[0], quote=False)


def values(array: ArrayLike, *, log: bool = False) -> list[Any]:
    """Rounded to what can be seen, with gaps for undefined numbers."""
    numbers = np.asarray(array, dtype=np.float64)
    finite = np.isfinite(numbers)
    if not log and finite.any() and (span := np.ptp(numbers[finite])) > 0:
        numbers = numbers.round(RESOLUTION_DIGITS - int(np.floor(np.log10(span))))
    return list(np.where(finite, numbers, np.array(None)).tolist())


def tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def axis(label: str, most: int = 54) -> Figure:
    """A label of over `most` characters takes a second line before it loses any words."""
    lines = textwrap.wrap(shortened([label], 2 * most - WRAP_SLACK)[0], most)
    return {
        "title": {"text": "<br>".join(map(plain, lines)), "standoff": 8, "font": {"size": 13}},
        "type": "linear",
        "automargin": True,
        "ticklabelstandoff": 4,
        "zeroline": False,
        "exponentformat": "B",
        "minexponent": 6,
        # That format would write 2e-7 as "200n".
        "tickformatstops": [{"dtickrange": [None, 1e-5], "value": ",.12~g"}],
        "separatethousands": True,
    }


def log_axis(label: str, arrays: Iterable[ArrayLike], most: int = 54) -> Figure:
    """Ticks at round numbers, written out: Plotly's own crowd each other."""
    numbers = np.concatenate([np.empty(0), *map(np.ravel, arrays)])
    powers = np.log10(numbers[np.isfinite(numbers) & (numbers > 0)])
    low, high = (powers.min(), powers.max()) if powers.size else (0, 1)
    decades = np.arange(np.floor(low), high + 2, np.ceil((high - low + 0.1) / MAX_LOG_TICKS))
    ticks = np.outer(10**decades, [1, 2, 5] if high - low < 2 else [1]).ravel()
    texts = [number(tick, 1) if tick < 1e7 else f"{tick:.0e}" for tick in ticks]
    return axis(label, most) | {"type": "log", "tickvals": ticks.tolist(), "ticktext": texts}


def named_ticks(labels: tuple[str, ...], most: int = 28) -> Figure:
    """Positions rather than categories, so that labels shortened to the same text stay apart."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": list(map(plain, shortened(labels, most))),
    }


def layout(x: Figure, y: Figure, guides: tuple[Guide, ...] = (), height: int = HEIGHT) -> Figure:
    axes = {"x": x, "y": y}
    return {
        "xaxis": x,
        "yaxis": y,
        "height": height,
        "margin": {"l": 10, "r": 14, "t": 26, "b": 10},
        "font": {"family": FONT, "size": 12},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "hovermode": "closest",
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "shapes": [_line(guide) for guide in guides],
        "annotations": [
            _label(guide, axes[guide.axis]["type"] == "log", index)
            for index, guide in enumerate(guide for guide in guides if guide.label)
        ],
    }


def _line(guide: Guide) -> Figure:
    own, other = guide.axis, "y" if guide.axis == "x" else "x"
    return {
        "type": "line",
        f"{own}0": guide.value,
        f"{own}1": guide.value,
        f"{other}ref": "paper",
        f"{other}0": 0,
        f"{other}1": 1,
        "line": {"color": GREY, "width": 1, "dash": "dot" if guide.label else "solid"},
    }


def _label(guide: Guide, log: bool, index: int) -> Figure:
    at = float(np.log10(guide.value)) if log and guide.value > 0 else guide.value
    # Labels of upright guides step down the plot, so that close guides stay legible.
    upright = {"x": at, "yref": "paper", "y": 1, "yanchor": "top", "yshift": -15 * index}
    level = {"y": at, "xref": "paper", "x": 0, "xanchor": "left", "yanchor": "bottom"}
    place = upright | {"xanchor": "left"} if guide.axis == "x" else level
    return {"text": plain(guide.label), "showarrow": False, "font": {"size": 11}} | place
