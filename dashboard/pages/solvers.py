"""How the solvers behave on the analyst's own table."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, html

from core.errors import InputError
from core.studies.solver_race.digits import digits_table
from core.studies.solver_race.outcomes import outcome_table
from core.studies.solver_race.problem import Problem
from core.studies.solver_race.progress import progress_plots
from core.studies.solver_race.race import race
from core.studies.solver_race.sample import sample_of
from core.studies.solver_race.stability import gradient_check, stability_metrics
from core.wording import number
from dashboard.components.blocks import Content, bullets, heading, notice, section
from dashboard.components.evidence import evidence_card, show, tiles
from dashboard.navigation import ADDRESS, View
from dashboard.pages.page import Page

# Learning rates as multiples of a stability bound, closest together where behaviour changes.
MULTIPLES = (0.001, 0.01, 0.1, 0.25, 0.5, 0.9, 0.99, 1, 1.01, 1.1, 1.5, 2, 4, 10, 100)
FIRST_MULTIPLE = 0.5
MARK_ROOM = 6  # steps of the slider that two labels need between them


def _rates(problem: Problem) -> list[float]:
    """Around both bounds, so that the switch changes the columns and never the rate."""
    bounds = problem.standard.safe_rate, problem.original.safe_rate
    return sorted({multiple * bound for multiple in MULTIPLES for bound in bounds})


def layout(view: View) -> Content:
    try:
        problem = Problem.of(sample_of(view.run))
    except InputError as error:
        return [heading("Solvers"), notice(str(error))]
    rates, bound = _rates(problem), problem.standard.safe_rate
    standardised, original = rates.index(bound), rates.index(problem.original.safe_rate)
    marks: list[Any] = [{"value": standardised, "label": "Bound, standardised"}]
    if abs(standardised - original) >= MARK_ROOM:
        marks.append({"value": original, "label": "Bound, original units"})
    slider = dmc.Slider(
        id="learning-rate",
        min=0,
        max=len(rates) - 1,
        value=rates.index(FIRST_MULTIPLE * bound),
        marks=marks,
        label=None,
        thumbLabel="Learning rate",
        mb="lg",
    )
    caption = html.Div("Learning rate", id="learning-rate-label", role="status")
    switch = dmc.Switch(id="standardise", label="Standardise the columns", checked=True)
    lead = (
        f"Your model was fitted by {view.run.solver}. Here the textbook solvers work on one "
        "objective from your table, and nothing you change affects the model."
    )
    return [
        heading("Solvers", lead),
        html.Div(
            [html.Div([caption, slider], className="slider"), switch],
            className="controls card pinned",
        ),
        html.Div(id="solver-results", className="stack"),
    ]


def register(app: Dash) -> None:
    @app.callback(
        Output("solver-results", "children"),
        Output("learning-rate-label", "children"),
        Input("learning-rate", "value"),
        Input("standardise", "checked"),
        ADDRESS,
        prevent_initial_call=False,
    )
    def run_solvers(step: int, standardise: bool, search: str) -> tuple[Content, str]:
        sample = sample_of(View.of(search).run)
        problem = Problem.of(sample, standardised=standardise)
        rate = _rates(problem)[step]
        traces = race(problem, rate)
        results = [
            bullets(sample.notes),
            tiles([*stability_metrics(problem), gradient_check(problem.objective, problem.seed)]),
            evidence_card(outcome_table(problem, traces, rate)),
            section("Progress", *show(progress_plots(problem, traces))),
            section("Normal equations, QR and SVD", evidence_card(digits_table(problem))),
        ]
        multiple = number(rate / problem.objective.safe_rate)
        return results, f"Learning rate {number(rate)}: {multiple} times the stability bound"


PAGE = Page("/solvers", "Solvers", layout, group="more", register=register, private=True)
