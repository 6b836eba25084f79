"""Whether the probabilities mean what they say."""

import dash_mantine_components as dmc
from dash import Dash, Input, Output, html

from core.metrics.calibration_groups import calibration_by, grouping_columns, score_parts
from core.titles import scoring_text
from dashboard.components.blocks import Content, controls, heading, section
from dashboard.components.evidence import show, tiles
from dashboard.components.findings import topic_sections
from dashboard.components.studies import study
from dashboard.navigation import ADDRESS, View
from dashboard.pages.page import Page


def layout(view: View) -> Content:
    run, spec = view.run, view.run.spec
    lead = (
        f"Probabilities of {spec.target} = {spec.positive}, {scoring_text(spec)}, against what "
        "happened."
    )
    categories = grouping_columns(run.cases)
    chooser = dmc.Select(
        id="calibration-column",
        label="Column",
        data=categories,
        placeholder="Choose a column",
        searchable=True,
        limit=200,
    )
    by_level = controls(chooser), html.Div(id="calibration-by", className="stack")
    return [
        heading("Calibration", lead),
        *topic_sections(view, "calibration"),
        section("The scores, taken apart", tiles(score_parts(run.scored, run.rows.held_out))),
        section("Within each level", *by_level) if categories else None,
        section("Recalibration", *study(view, "recalibration", "Try Platt and isotonic")),
    ]


def register(app: Dash) -> None:
    @app.callback(
        Output("calibration-by", "children"), Input("calibration-column", "value"), ADDRESS
    )
    def by_column(column: str | None, search: str) -> Content:
        run = View.of(search).run
        return show(calibration_by(run.scored, run.rows.held_out, column)) if column else None


PAGE = Page(
    "/calibration",
    "Calibration",
    layout,
    needs=("probability",),
    topic="calibration",
    register=register,
)
