"""One threshold: what it catches and costs, how to choose it, and saving it with the model."""

from typing import Any

import dash_mantine_components as dmc
from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html, set_props
from dash.exceptions import PreventUpdate

from core.errors import InputError
from core.metrics.decisions import Decisions
from core.metrics.thresholds import bootstrap_interval, choose
from core.run import Run
from core.titles import rule_title, scoring_text
from core.wording import number
from dashboard.components.blocks import Content, card, controls, heading, notice
from dashboard.components.jobs import start_fit
from dashboard.components.threshold_board import board, register_board, slider_power
from dashboard.drafts import DraftStore, refuse, withdraw_refusal
from dashboard.navigation import ADDRESS, View
from dashboard.pages.page import Page
from dashboard.store.records import Json
from dashboard.threshold_form import GOALS, ThresholdForm

SETTINGS = ("miss-cost", "alarm-cost", "production-rate")
TYPED = ("goal", "goal-value", *SETTINGS)
DRAFT = DraftStore(
    "thresholds",
    [*(Input(name, "value") for name in TYPED), Input("by-hand", "data")],
    buttons=["save-threshold"],
)


def layout(view: View) -> Content:
    run, draft = view.run, view.draft(f"{view.run_id} thresholds")
    form = ThresholdForm(run, draft)
    try:
        decisions = form.decisions()
    except InputError:  # the refusal follows, beside its control
        decisions = run.decisions()

    def field(name: str, label: str | None, **more: Any) -> Content:
        # Values reach Dash at once and as typed, so that Save neither misses nor alters one.
        value = form.value(name)
        more = {"hideControls": True, "value": "" if value is None else value} | more
        return dmc.NumberInput(id=name, label=label, clampBehavior="none", **more)

    limits: dict[str, Any] = {"min": 0, "max": 1, "value": decisions.threshold}
    slider = dmc.Slider(
        id="threshold-slider",
        step=0.005,
        updatemode="drag",
        thumbLabel="Threshold",
        label=None,
        **limits | {"value": decisions.threshold ** (1 / slider_power(decisions))},
    )
    typed = dmc.NumberInput(
        id="threshold", label="Threshold", step=0.01, clampBehavior="none", **limits
    )
    lead = (
        f"A row is predicted {run.spec.target} = {run.spec.positive} when its probability, "
        f"{scoring_text(run.spec)}, is at least the threshold. Drag it, type it, or click a curve."
    )
    goal = dmc.Select(
        id="goal",
        label="Choose by",
        data=[{"value": key, "label": label} for key, (label, _, _) in GOALS.items()],
        value=form.value("goal"),
        placeholder="Choose a goal",
    )
    value_label = GOALS.get(form.value("goal"), ("", None, None))[1]
    curves, rest = _board(run, decisions)
    usual_rate = f"As here: {number(run.predictor.training_rate)}"
    return [
        *DRAFT.stores(draft),
        dcc.Store(id="goals", data=GOALS),
        dcc.Store(id="by-hand", data=form.value("by-hand")),
        dcc.Store(id="proposed", data={}),
        heading("Thresholds", lead),
        html.Div(
            [
                typed,
                html.Div(slider, className="slider"),
                dmc.Button("Save with the model", id="save-threshold"),
            ],
            className="controls card pinned",
        ),
        html.Div(curves, id="board", className="stack"),
        card(
            "What matters to you?",
            "A rate in production shifts the probabilities, precision and cost to that base rate.",
            controls(
                goal,
                field("goal-value", value_label, display="block" if value_label else "none"),
                field("miss-cost", "Cost of a miss", thousandSeparator=","),
                field("alarm-cost", "Cost of a false alarm", thousandSeparator=","),
                field("production-rate", "Rate in production, 0 to 1", placeholder=usual_rate),
            ),
            html.Div(id="advice"),
        ),
        html.Div(rest, id="board-rest"),
    ]


def _board(run: Run, decisions: Decisions) -> Content:
    return board(decisions, run.predictor.classes, *decisions.spec.error_costs)


def _advice(form: ThresholdForm, decisions: Decisions) -> Content:
    threshold, rule = number(decisions.threshold), decisions.spec.threshold_rule
    if rule is None:
        asked = form.spec().threshold
        if asked in (None, decisions.threshold):
            return None
        return notice(
            f"The rate changes the scale, so your threshold of {number(asked)} is carried over as "
            f"{threshold}. It flags the same rows."
        )
    if not choose(decisions.steps.counts, rule).met:
        message = f"No threshold gives {rule_title(rule)}. The nearest is {threshold}."
        return notice(message, "failure")
    low, high = bootstrap_interval(decisions.steps, rule, decisions.spec.seed)
    return notice(
        f"For {rule_title(rule)}, use {threshold} (95% of resamples choose {number(low, 2)} to "
        f"{number(high, 2)}). {decisions.cross_fitted_text}"
    )


def register(app: Dash) -> None:
    register_board(app)
    DRAFT.register(app)
    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction("thresholds", "askForValue"),
        Output("goal-value", "label"),
        Output("goal-value", "value"),
        Output("goal-value", "display"),
        Input("goal", "value"),
        State("goals", "data"),
    )

    @app.callback(
        output=[Output("board", "children"), Output("board-rest", "children")],
        inputs=[{name: Input(name, "value") for name in SETTINGS}, ADDRESS],
    )
    def redraw_board(typed: Json, search: str) -> Content:
        run = View.of(search, shows="results").run
        try:
            return _board(run, ThresholdForm(run, typed).decisions())
        except InputError:
            raise PreventUpdate from None

    @app.callback(
        Output("advice", "children"),
        inputs=[{name: Input(name, "value") for name in TYPED}, State("by-hand", "data"), ADDRESS],
        prevent_initial_call=False,
    )
    def advise(typed: Json, by_hand: Json | None, search: str) -> Content:
        form = ThresholdForm(View.of(search, shows="results").run, typed | {"by-hand": by_hand})
        withdraw_refusal()
        try:
            decisions = form.decisions()
        except InputError as error:
            if typed.get(str(error.option)) != 0:  # which is how 0.05 starts
                refuse(error, str(error.option))
            return None
        proposed = {"threshold": decisions.threshold, "goal": typed["goal"], "byHand": by_hand}
        # Not an output, or saving would wait for the server: the draft depends on the threshold.
        set_props("proposed", {"data": proposed})
        return _advice(form, decisions)

    @app.callback(
        DRAFT.asked("save-threshold"),
        ADDRESS,
        running=[(Output("save-threshold", "loading"), True, False)],
    )
    def save(draft: Json, search: str) -> None:
        view = View.of(search)
        form = ThresholdForm(view.run, draft)
        try:
            spec, threshold = form.spec(), form.decisions().threshold
        except InputError as error:
            refuse(error, str(error.option), reveal=True)
        else:
            start_fit(view, spec, f"Set the threshold to {number(threshold)}")


PAGE = Page("/thresholds", "Thresholds", layout, needs=("probability",), register=register)
