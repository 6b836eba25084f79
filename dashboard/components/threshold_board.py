"""The panels that one threshold drives. assets/thresholds.js moves it, without the server."""

import math

from dash import ALL, ClientsideFunction, Dash, Input, Output, State, dcc, html
from dash.development.base_component import Component

from core.metrics.decisions import Decisions
from core.metrics.threshold_plots import threshold_plots
from dashboard.components.blocks import card, columns, hint
from dashboard.components.evidence import evidence_card, table, tile

RARE = 0.25
RATES = {
    "recall": ("Recall", "The share of positive rows that are flagged."),
    "precision": ("Precision", "The share of flagged rows that are positive."),
    "alarmRate": ("False alarm rate", "The share of negative rows that are flagged."),
    "flagged": ("Flagged", "The share of all rows at or above the threshold."),
    "cost": ("Cost", "Misses and false alarms at the costs given."),
}


def _live(name: str) -> Component:
    return html.Span(id={"live": name}, className=f"live-{name}")


def board(
    decisions: Decisions, classes: tuple[str, ...], miss: float, alarm: float
) -> tuple[list[Component], Component]:
    """The part that leads the page, and the rest."""
    counts, (negative, positive) = decisions.steps.counts, classes
    tallies = {
        "thresholds": counts.thresholds.clip(max=2).tolist(),  # JSON has no infinity
        "hits": counts.true_positives.tolist(),
        "alarms": counts.false_positives.tolist(),
        "exact": decisions.steps.exact,
        "costs": [miss, alarm],
        "power": slider_power(decisions),
    }
    matrix = table(
        ["Rows", f"Predicted {positive}", f"Predicted {negative}"],
        [
            [f"Actually {positive}", _live("hits"), _live("misses")],
            [f"Actually {negative}", _live("alarms"), _live("rejections")],
        ],
        "Confusion matrix",
    )
    counted = "Counts of rows." if decisions.weights is None else "Rows count by their weights."
    if decisions.spec.production_rate:
        counted = "The counts to expect among this many rows, at the rate in production."
    plots = threshold_plots(decisions, miss, alarm)
    cards = [evidence_card(plot, name) for name, plot in plots.items()]
    rates = [tile(name, _live(key), text) for key, (name, text) in RATES.items()]
    lead = [
        dcc.Store(id="threshold-counts", data=tallies),
        dcc.Store(id="panel-click", data={}),
        columns(*cards[:2]),
        html.Div(rates, className="tiles"),
    ]
    confusion = card("Confusion matrix", counted, matrix, hint(_live("snapped")), wide=True)
    return lead, columns(confusion, *cards[2:])


def slider_power(decisions: Decisions) -> float:
    """The threshold is the slider's place to this power, which puts a rare class's rate midway."""
    rate = decisions.steps.counts.base_rate
    return math.log(rate, 0.5) if 0 < rate < RARE else 1.0


def register_board(app: Dash) -> None:
    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction("thresholds", "move"),
        Output("threshold", "value"),
        Output("threshold-slider", "value"),
        Output({"live": ALL}, "children"),
        Output("by-hand", "data"),
        Input("threshold", "value"),
        Input("threshold-slider", "value"),
        Input("panel-click", "data"),
        Input("threshold-counts", "data"),
        Input("proposed", "data"),
        State("by-hand", "data"),
        State("goal", "value"),
        State("production-rate", "value"),
        prevent_initial_call=False,
    )
