"""Where a file is dropped."""

from dash import html
from dash.development.base_component import Component

from dashboard.components.blocks import aria
from dashboard.web import current


def drop_zone(run: str | None = None) -> Component:
    """assets/upload.js does the sending: dcc.Upload holds several copies of a file in memory.

    With `run`, the file holds new rows for that run's model.
    """
    limit = current().settings.limits.file_bytes
    return html.Div(
        [
            html.Button(
                [
                    html.Strong("Drop a table here, or choose a file"),
                    html.Span(
                        "CSV, Excel, Parquet, Stata, SPSS, SAS and more, up to "
                        f"{limit / 1e6:,.0f} MB. "
                        "It stays on this server.",
                        className="hint",
                    ),
                ],
                id="drop-zone",
                value=str(limit),
                name=run or "",
            ),
            html.Progress(id="upload-progress", max=1, hidden=True, **aria(label="Upload")),
        ],
        className="stack",
    )
