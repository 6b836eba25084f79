"""The shapes of evidence: plain data that one renderer draws for pages and reports alike.

A plot's `title` is its conclusion and `reading` is one line on how to read it. All text is plain;
the renderer escapes it.
"""

from typing import Annotated, Literal

from pydantic import Field

from core.records import Array, Record

Cell = str | int | float | None


class Metric(Record):
    shape: Literal["metric"] = "metric"
    label: str
    value: str
    explanation: str


class Table(Record):
    shape: Literal["table"] = "table"
    title: str
    reading: str
    headers: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]


class Guide(Record):
    """A thin reference line across a plot, at `value` on `axis`."""

    axis: Literal["x", "y"]
    value: float
    label: str = ""


class Curve(Record):
    """`low` and `high` are a band around a line, or error bars on dots.

    A "reference" is a grey dashed line; a "faint" one is context, and stays out of the legend.
    "bars" run from `low` to `y`.
    """

    name: str
    x: Array
    y: Array
    low: Array | None = None
    high: Array | None = None
    style: Literal["line", "dots", "steps", "reference", "faint", "bars"] = "line"
    hover: tuple[str, ...] = ()


class Density(Record):
    """Counts (len(y), len(x)) in cells centred on x and y."""

    x: Array
    y: Array
    counts: Array


class Cloud(Record):
    """Rows as points. With many rows, a density and only the most extreme points."""

    x: Array
    y: Array
    rows: Array  # data rows, from 1
    labels: tuple[str, ...] = ()  # what the user calls those rows; without them, by their numbers
    marked: tuple[int, ...] = ()  # rows to highlight
    density: Density | None = None
    groups: Array | None = None  # each point's place in `group_names`, which gives its colour
    group_names: tuple[str, ...] = ()


class Plot(Record):
    """Curves, over a cloud of rows if there is one."""

    shape: Literal["plot"] = "plot"
    title: str
    reading: str
    x_label: str
    y_label: str
    cloud: Cloud | None = None
    curves: tuple[Curve, ...] = ()
    guides: tuple[Guide, ...] = ()
    rug: Array | None = None  # values of x, as ticks along the bottom
    log_x: bool = False
    log_y: bool = False
    x_dates: bool = False  # x is in days since 1970
    x_categories: tuple[str, ...] = ()  # names for x = 0, 1, 2, ...


class Series(Record):
    name: str
    values: Array
    low: Array | None = None
    high: Array | None = None


class Bars(Record):
    """One row per label, as horizontal bars or as dots with intervals."""

    shape: Literal["bars"] = "bars"
    title: str
    reading: str
    value_label: str
    labels: tuple[str, ...]
    series: tuple[Series, ...]
    style: Literal["bars", "dots"] = "bars"
    guides: tuple[Guide, ...] = ()
    log: bool = False


class Heatmap(Record):
    shape: Literal["matrix"] = "matrix"
    title: str
    reading: str
    row_labels: tuple[str, ...]
    column_labels: tuple[str, ...]
    values: Array
    scale: Literal["signed", "share", "count"] = "signed"  # −1 to 1, 0 to 1, or from 0 up
    x_label: str = ""
    y_label: str = ""


Picture = Plot | Bars | Heatmap
Evidence = Annotated[Metric | Table | Plot | Bars | Heatmap, Field(discriminator="shape")]
