"""What the model says: each column's effect, what if, and the coefficients behind them."""

import dash_mantine_components as dmc
from dash import Dash, Input, Output, html

from core.effects.coefficients import (
    FLAGS,
    caveats,
    coefficient_plot,
    how_to_read,
    with_classical_errors,
)
from core.effects.curves import effect_plot, importance_plot, ranked_columns
from core.effects.equation import equation
from core.effects.summary import effects_table
from core.fitting.coefficients import Coefficient
from core.run import Run
from dashboard.components.blocks import (
    Content,
    aria,
    card,
    columns,
    controls,
    disclosure,
    heading,
    notice,
    stack,
)
from dashboard.components.evidence import evidence_card, show
from dashboard.components.findings import evidence_link, topic_sections
from dashboard.components.grid import grid, name_column, number_column, text_column
from dashboard.components.what_if import register_what_if, what_if_section
from dashboard.navigation import ADDRESS, View
from dashboard.pages.page import Page

MORE_PLOTS = 4
UNITS = [
    {"value": "original", "label": "Original units"},
    {"value": "standardised", "label": "Standardised"},
]


def layout(view: View) -> Content:
    run = view.run
    text = equation(run)
    units = dmc.SegmentedControl(id="units", data=UNITS, value="original", **aria(label="Units"))
    robust = run.errors is not None and run.errors.kind != "classical"
    classical = dmc.Switch(
        id="classical",
        label="Show the classical errors instead",
        checked=False,
        display="block" if robust else "none",
    )
    equation_card = card(
        "The equation", "Rounded only as far as the predictions allow.", html.Code(text, tabIndex=0)
    )
    names = ranked_columns(run)
    return [
        heading(
            "Coefficients", "What the model says of each column, with the others held as they are."
        ),
        _effects(run, names) if names else None,
        _caveats(view),
        *show([*filter(None, [effects_table(run)])]),
        *show([effect_plot(run, name) for name in names[1 : MORE_PLOTS + 1]]),
        what_if_section(run) if view.shows_rows else None,
        disclosure(
            "Every term: estimates, errors and the equation",
            controls(units, classical),
            html.Div(_estimates(run, standardised=False), id="estimates", className="stack"),
            equation_card if text else None,
            # Without curves or categories, the terms are the columns.
            opened=len(run.predictor.design.terms) <= len(names),
        ),
        *topic_sections(view, "coefficients"),
    ]


def _effects(run: Run, names: list[str]) -> Content:
    single, options = (
        run.spec.offers("working_fit"),
        {"data": names, "searchable": True, "limit": 200},
    )
    choosers = controls(
        dmc.Select(
            id="effect-column", label="Effect of", value=names[0], allowDeselect=False, **options
        ),
        dmc.Select(
            id="effect-by", label="Split by", clearable=True, disabled=not single, **options
        ),
        dmc.Switch(
            id="effect-residuals",
            label="Partial residuals",
            checked=False,
            disabled=not single,
            mb=8,
        ),
    )
    plot = html.Div(evidence_card(effect_plot(run, names[0])), id="effect-plot", className="fills")
    ranking = importance_plot(run)
    return stack(choosers, columns(plot, evidence_card(ranking) if ranking else None))


def _caveats(view: View) -> Content:
    lines = [
        html.Li([f"{harm} ", evidence_link(view, finding)]) for finding, harm in caveats(view.run)
    ]
    lead = html.Strong("Read these with care until the model is mended")
    return notice([lead, html.Ul(lines)], "caution") if lines else None


def _estimates(run: Run, *, standardised: bool) -> Content:
    shown = [c for c in run.coefficients if not standardised or c.column is not None]
    first = run.coefficients[0]
    fields = {"Estimate": "estimate"}
    if run.errors:
        fields |= {run.errors.header: run.errors.field, "95% from": "low", "95% to": "high"}
    headers = [name_column("Term", (c.term for c in shown)), *map(number_column, fields)]
    rows: list[list[object]] = [
        [c.term, *(_scaled(c, name, standardised) for name in fields.values())] for c in shown
    ]

    def add(header: dict[str, object], cells: list[object]) -> None:
        headers.append(header)
        for row, cell in zip(rows, cells, strict=True):
            row.append(cell)

    if first.output is not None:
        headers.insert(0, text_column("Class"))
        rows = [[c.output, *row] for c, row in zip(shown, rows, strict=True)]
    if (truth := run.dataset.truth) and run.spec.target == "y" and not run.spec.transformed:
        factors = [c.spread if standardised else 1 for c in shown]
        add(
            number_column("True value"),
            [
                truth[c.term] * f if c.term in truth else None
                for c, f in zip(shown, factors, strict=True)
            ],
        )
    if first.se is not None:
        add(number_column("p-value", "pValue"), [c.p_value for c in shown])
    if run.errors and run.errors.kind != "classical" and any(c.df != first.df for c in shown):
        add(number_column("df"), [c.df for c in shown])
    if first.selection_frequency is not None:
        add(number_column("Selection frequency"), [c.selection_frequency for c in shown])
    if run.ratio_name:
        add(number_column(run.ratio_name), [_ratio(c, standardised) for c in shown])
    if any(c.flag for c in shown):
        add(text_column("Note", minWidth=210), [FLAGS.get(c.flag or "") for c in shown])
    plot = coefficient_plot(run, standardised=standardised)
    title = "Per standard deviation of each term" if standardised else "Per unit of each term"
    return [
        evidence_card(plot) if plot else None,
        card(title, how_to_read(run), grid(headers, rows, "coefficients")),
    ]


def _scaled(coefficient: Coefficient, name: str, standardised: bool) -> float:
    return float(getattr(coefficient, name) * (coefficient.spread if standardised else 1))


def _ratio(coefficient: Coefficient, standardised: bool) -> float | None:
    return coefficient.ratio("standardised" if standardised else "estimate")


def register(app: Dash) -> None:
    register_what_if(app)

    @app.callback(
        Output("effect-plot", "children"),
        Input("effect-column", "value"),
        Input("effect-by", "value"),
        Input("effect-residuals", "checked"),
        ADDRESS,
    )
    def draw_effect(name: str, by: str | None, residuals: bool, search: str) -> Content:
        return evidence_card(
            effect_plot(View.of(search, shows="results").run, name, by, residuals=residuals)
        )

    @app.callback(
        Output("estimates", "children"),
        Input("units", "value"),
        Input("classical", "checked"),
        ADDRESS,
    )
    def change_view(units: str, classical: bool, search: str) -> Content:
        run = View.of(search, shows="results").run
        return _estimates(
            with_classical_errors(run) if classical else run, standardised=units == "standardised"
        )


PAGE = Page(
    "/coefficients",
    "Coefficients",
    layout,
    topic="coefficients",
    caveats=caveats,
    register=register,
)
