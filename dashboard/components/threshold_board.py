"""The panels that one threshold drives. assets/thresholds.js moves it, without the server."""

from dash import ALL, ClientsideFunction, Dash, Input, Output, State, dcc, html
from dash.development.base_component import Component

from core.metrics.decisions import Decisions
from core.metrics.threshold_plots import threshold_plots
from dashboard.components.blocks import card, columns, hint
from dashboard.components.evidence import evidence_card, table, tile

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
) -> list[Component]:
    counts, (negative, positive) = decisions.steps.counts, classes
    tallies = {
        "thresholds": counts.thresholds.clip(max=2).tolist(),  # JSON has no infinity
        "hits": counts.true_positives.tolist(),
        "alarms": counts.false_positives.tolist(),
        "exact": decisions.steps.exact,
        "costs": [miss, alarm],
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
    return [
        dcc.Store(id="threshold-counts", data=tallies),
        dcc.Store(id="panel-click", data={}),
        html.Div(
            [tile(name, _live(key), text) for key, (name, text) in RATES.items()], className="tiles"
        ),
        columns(
            card("Confusion matrix", counted, matrix, hint(_live("snapped")), wide=True),
            *(evidence_card(plot, name) for name, plot in plots.items()),
        ),
    ]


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
