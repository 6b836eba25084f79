"""How each class is predicted, and whether another kind of classifier does better."""

import dash_mantine_components as dmc
from dash import Dash, Input, Output, html

from core.metrics.class_plots import class_overview, one_class
from dashboard.components.blocks import Content, controls, heading, section
from dashboard.components.evidence import show
from dashboard.components.findings import topic_sections
from dashboard.components.studies import study
from dashboard.navigation import ADDRESS, View
from dashboard.pages.page import Page


def layout(view: View) -> Content:
    run, names = view.run, list(view.run.predictor.classes)
    chooser = dmc.Select(id="class", label="Class", data=names, value=names[0], allowDeselect=False)
    return [
        heading(
            "Classes", "Each row is given its likeliest class, by a model that had not seen it."
        ),
        *show(class_overview(run.scored, run.rows.held_out)),
        *topic_sections(view, "classes"),
        section(
            "One class against the rest",
            controls(chooser),
            html.Div(id="class-plots", className="stack"),
        ),
        section("Other classifiers", *study(view, "classifier", "Compare the classifiers")),
    ]


def register(app: Dash) -> None:
    @app.callback(
        Output("class-plots", "children"),
        Input("class", "value"),
        ADDRESS,
        prevent_initial_call=False,
    )
    def draw_class(name: str, search: str) -> Content:
        run = View.of(search, shows="results").run
        return show(one_class(run.scored, run.rows.held_out, name))


PAGE = Page(
    "/classes",
    "Classes",
    layout,
    needs=("class_probabilities",),
    topic="classes",
    register=register,
)
