"""What the model's errors look like."""

import dash_mantine_components as dmc
from dash import Dash, Input, Output, html

from core.checks.common.run_residuals import against_column, overall_plots
from core.run import Run
from dashboard.components.blocks import Content, controls, heading, section
from dashboard.components.evidence import evidence_card, show
from dashboard.components.findings import topic_contents, topic_sections
from dashboard.navigation import ADDRESS, View
from dashboard.pages.page import Page


def layout(view: View) -> Content:
    run = view.run
    plottable = [
        name
        for name, kind in run.dataset.kinds.items()
        if kind in ("numeric", "categorical") and name != run.spec.target
    ]
    suspects = [name for f in run.findings if f.topic == "residuals" for name in f.columns]
    first = next((name for name in [*suspects, *run.cases.features] if name in plottable), None)
    chooser = dmc.Select(
        id="residual-column",
        label="Column",
        data=plottable,
        value=first,
        searchable=True,
        limit=200,
        allowDeselect=False,
    )
    return [
        heading("Residuals", "A residual is actual minus predicted. Good ones show no pattern."),
        topic_contents(run, "residuals"),
        *topic_sections(view, "residuals"),
        section("All the residuals", *show(overall_plots(run))),
        section(
            "Against any column",
            controls(chooser),
            html.Div(_column_plot(run, first), id="residual-plot"),
        ),
    ]


def _column_plot(run: Run, column: str | None) -> Content:
    return evidence_card(against_column(run, column)) if column else None


def register(app: Dash) -> None:
    @app.callback(
        Output("residual-plot", "children"),
        Input("residual-column", "value"),
        ADDRESS,
    )
    def draw_column(column: str | None, search: str) -> Content:
        return _column_plot(View.of(search).run, column)


PAGE = Page(
    "/residuals",
    "Residuals",
    layout,
    needs=("working_fit",),
    topic="residuals",
    register=register,
)
