"""What the model's errors look like."""

import dash_mantine_components as dmc
from dash import Dash, Input, Output, html

from core.checks.common import run_residuals
from core.run import Run
from dashboard.components.blocks import Content, controls, heading, hint, section, stack
from dashboard.components.evidence import evidence_card, show
from dashboard.components.findings import topic_contents, topic_sections
from dashboard.navigation import ADDRESS, View
from dashboard.pages.page import Page


def layout(view: View) -> Content:
    run, numbers = view.run, view.run.spec.offers("numbers")
    kinds = run.dataset.kinds
    plottable = [name for name in kinds if kinds[name] != "text" and name != run.spec.target]
    choosers = [
        dmc.Select(
            id=name,
            label=label,
            data=plottable,
            placeholder=unset,
            searchable=True,
            clearable=True,
            limit=200,
        )
        for name, label, unset in (
            ("residual-column", "Against", "The predictions"),
            ("residual-colour", "Coloured by", "Nothing"),
        )
    ]
    clickable = numbers and view.shows_rows
    tip = hint("Click a point, or drag across several, to see their rows.") if clickable else None
    makers = (run_residuals.spread, run_residuals.normality, run_residuals.influence) * numbers
    return [
        heading("Residuals", "A residual is actual minus predicted. Good ones show no pattern."),
        stack(
            controls(*choosers, tip),
            html.Div(_plot(run, None, None), id="residual-plot"),
            topic_contents(run, "residuals"),
        ),
        *topic_sections(view, "residuals"),
        section("The other standard plots", *show([p for make in makers if (p := make(run))]))
        if numbers
        else None,
    ]


def _plot(run: Run, column: str | None, colour: str | None) -> Content:
    if column:
        plot = run_residuals.against_column(run, column, colour)
    else:
        plot = run_residuals.against_predictions(run, colour)
    return evidence_card(plot, selectable=plot.cloud is not None)


def register(app: Dash) -> None:
    @app.callback(
        Output("residual-plot", "children"),
        Input("residual-column", "value"),
        Input("residual-colour", "value"),
        ADDRESS,
    )
    def draw(column: str | None, colour: str | None, search: str) -> Content:
        return _plot(View.of(search, shows="results").run, column, colour)


PAGE = Page(
    "/residuals", "Residuals", layout, needs=("working_fit",), topic="residuals", register=register
)
