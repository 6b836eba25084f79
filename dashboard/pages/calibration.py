"""Whether the predictions mean what they say."""

import dash_mantine_components as dmc
from dash import Dash, Input, Output, html

from core.metrics.calibration_groups import calibration_by, grouping_columns, score_parts
from core.metrics.means import mean_plots, observed_and_predicted
from core.titles import scoring_text
from dashboard.components.blocks import Content, controls, heading, section
from dashboard.components.evidence import show, tiles
from dashboard.components.findings import topic_sections
from dashboard.components.studies import study
from dashboard.navigation import ADDRESS, View
from dashboard.pages.page import Page


def layout(view: View) -> Content:
    run, spec = view.run, view.run.spec
    numbers = spec.offers("numbers")
    what = (
        f"Predictions of {spec.target}"
        if numbers
        else f"Probabilities of {spec.target} = {spec.positive}"
    )
    lead = f"{what}, {scoring_text(spec)}, against what happened."
    categories = grouping_columns(run.cases)
    if numbers:
        kinds = run.dataset.kinds
        categories = [
            k for k in kinds if kinds[k] in ("numeric", "categorical") and k != spec.target
        ]
    chooser = dmc.Select(
        id="calibration-column",
        label="Column",
        data=categories,
        placeholder="Choose a column",
        searchable=True,
        limit=200,
    )
    by_level = controls(chooser), html.Div(id="calibration-by", className="stack")
    if numbers:
        return [
            heading("Calibration", lead),
            *show(mean_plots(run.scored, run.rows.held_out)),
            *topic_sections(view, "calibration"),
            section("Along any column", *by_level) if view.shows_rows else None,
        ]
    return [
        heading("Calibration", lead),
        *topic_sections(view, "calibration"),
        section("The scores, taken apart", tiles(score_parts(run.scored, run.rows.held_out))),
        section("Within each level", *by_level) if categories and view.shows_rows else None,
        section("Recalibration", *study(view, "recalibration", "Try Platt and isotonic")),
    ]


def register(app: Dash) -> None:
    @app.callback(
        Output("calibration-by", "children"), Input("calibration-column", "value"), ADDRESS
    )
    def by_column(column: str | None, search: str) -> Content:
        run = View.of(search, shows="rows").run
        if column and run.spec.offers("numbers"):
            return show([observed_and_predicted(run.scored, run.rows.held_out, column)])
        return show(calibration_by(run.scored, run.rows.held_out, column)) if column else None


PAGE = Page(
    "/calibration",
    "Calibration",
    layout,
    needs=("one_prediction",),
    topic="calibration",
    register=register,
)
