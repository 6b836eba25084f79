"""The plain model beside ridge, Lasso and elastic net."""

from typing import Any

import dash_mantine_components as dmc
import numpy as np
from dash import ALL, Dash, Input, Output, State, html
from dash.development.base_component import Component

from core.changes import setting_text
from core.data.transforms import response_name
from core.errors import InputError
from core.evidence import Guide
from core.fitting.comparison import Candidate, PenaltyPath
from core.fitting.comparison_plots import (
    coefficient_paths,
    comparison_table,
    difference_plot,
    validation_curve,
)
from core.metrics.scoring import scorer
from core.run import Run
from core.titles import TITLES, model_title
from core.wording import in_sentence, number
from dashboard.components.blocks import (
    Content,
    aria,
    card,
    columns,
    controls,
    heading,
    hint,
    section,
)
from dashboard.components.evidence import evidence_card, table
from dashboard.components.findings import topic_sections
from dashboard.components.jobs import start_fit
from dashboard.drafts import refuse, withdraw_refusal
from dashboard.navigation import ADDRESS, View, clicked
from dashboard.pages.page import Page

# The candidates are compared without these, so choosing one removes them.
ADJUSTMENTS: dict[str, Any] = {"imbalance": "none", "recalibration": None, "reweighting": None}
UNADJUSTED = (
    "Candidates are compared without your rebalancing, recalibration or learned weights, and "
    "choosing one removes them."
)


def layout(view: View) -> Content:
    run = view.run
    compared = run.comparison.rows
    sample = f" of a {compared:,}-row sample" if compared < len(run.rows.positions) else ""
    kinds = [{"value": c.model, "label": TITLES[c.model]} for c in run.comparison.candidates[2:]]
    kind = run.spec.method.penalty or "lasso"
    last, step = _slider(run, kind)
    plots, label = _paths(run, kind, step)
    chooser = dmc.SegmentedControl(id="family", data=kinds, value=kind, **aria(label="Penalty"))
    mix = dmc.NumberInput(
        id="mix",
        label="Mix α (1 is Lasso)",
        value=run.elastic_net_mix,
        step=0.1,
        clampBehavior="none",
        display=_mix_display(kind),
    )
    slider = dmc.Slider(id="penalty", min=0, max=last, value=step, label=None, thumbLabel="Penalty")
    # The comparison of families belongs beside that of penalties.
    findings = topic_sections(view, "models")
    families = next((f.check for f in run.findings if f.check == "target_type" and f.evidence), "")
    return [
        heading(
            "Models", f"Every model is scored on the same folds{sample}: {run.validation.scheme}."
        ),
        evidence_card(difference_plot(run.comparison, scorer(run.spec).loss_name)),
        _scoreboard(run),
        *[each for each in findings if getattr(each, "id", None) == families],
        section(
            "What the penalty does",
            controls(
                chooser,
                mix,
                html.Div([html.Div(label, id="penalty-label"), slider], className="slider"),
                dmc.Button("Use this penalty", id="use-penalty", variant="default"),
            ),
            html.Div(plots, id="penalty-plots"),
        ),
        *[each for each in findings if getattr(each, "id", None) != families],
    ]


def _scoreboard(run: Run) -> Component:
    board = comparison_table(run.comparison, scorer(run.spec).loss_name, run.elastic_net_mix)
    candidates = zip(board.rows, run.comparison.candidates, strict=True)
    rows = [[*row, _choice(run, candidate)] for row, candidate in candidates]
    if not any(_in_use(run, candidate) for candidate in run.comparison.candidates):
        rows.append(_own_row(run))
    body = table([*board.headers, "Choice"], rows, "Model comparison")
    return card(board.title, board.reading, body, hint(UNADJUSTED) if _adjusted(run) else None)


def _adjusted(run: Run) -> list[str]:
    return [name for name, none in ADJUSTMENTS.items() if getattr(run.spec, name) != none]


def _in_use(run: Run, candidate: Candidate) -> bool:
    spec, plain = run.spec, run.comparison.candidates[1].model
    listed = spec.method.name == plain and (spec.method.penalty is None or spec.penalty == "cv")
    return listed and not _adjusted(run) and candidate.model == (spec.method.penalty or plain)


def _own_row(run: Run) -> list[Any]:
    """For a model that is not among the candidates, such as LDA or a penalty set by hand."""
    slopes = run.predictor.coefficients
    kept = int(slopes.reshape(len(slopes), -1).any(axis=1).sum())
    loss = run.validation.scores[scorer(run.spec).loss]
    rows = "Scored on all rows" if run.comparison.rows < len(run.rows.positions) else ""
    adjustments = [setting_text(run.spec, name, run.dataset) for name in _adjusted(run)]
    title = model_title(run.spec) + "".join(f" ({text})" for text in adjustments)
    return [title, run.predictor.penalty, kept, loss, rows, html.Strong("In use")]


def _choice(run: Run, candidate: Candidate) -> Any:
    if _in_use(run, candidate):
        return html.Strong("In use")
    if candidate.model == "baseline" or candidate.loss is None:
        return ""
    return dmc.Button("Use this model", id={"use": candidate.model}, variant="default", size="xs")


def _candidate(run: Run, kind: str) -> tuple[Candidate, PenaltyPath]:
    return {str(c.model): (c, c.path) for c in run.comparison.candidates if c.path}[kind]


def _mix_display(kind: str) -> str:
    return "block" if kind == "elastic_net" else "none"


def _slider(run: Run, kind: str) -> tuple[int, int]:
    """Its last step, and that of the penalty in use or else the best. Step 0 is the weakest."""
    _, path = _candidate(run, kind)
    last, index = len(path.penalties) - 1, path.best
    if own := _own_penalty(run, kind):
        index = int(np.abs(np.log(path.penalties / own)).argmin())
    return last, last - index


def _own_penalty(run: Run, kind: str) -> float | None:
    return run.predictor.penalty if run.spec.method.penalty == kind else None


def _paths(run: Run, kind: str, step: int) -> tuple[Content, str]:
    _, path = _candidate(run, kind)
    index, loss = max(len(path.penalties) - 1 - step, 0), scorer(run.spec).loss_name
    if run.spec.transformed:
        loss += f" of {response_name(run.spec)}"
    elif run.spec.offers("numbers") and not run.spec.offers("least_squares"):
        loss = "half deviance"  # which a family's penalty is tuned on
    at = Guide(axis="x", value=path.penalties[index])
    plots = validation_curve(path, loss), coefficient_paths(path, index)
    cards = [evidence_card(p.replacing(guides=(*p.guides, at))) for p in plots]
    label = f"λ = {number(at.value)}, {loss} {number(path.loss[index], 4)}"
    if (own := _own_penalty(run, kind)) and step == _slider(run, kind)[1]:
        exact = number(own) == number(at.value)
        label += " (in use)" if exact else f" (the nearest step to your λ = {number(own)})"
    return columns(*cards), label


def _use_mix(view: View, mix: Any) -> None:
    if not (isinstance(mix, int | float) and 0 < mix < 1):
        return refuse(InputError("Give a number between 0 and 1."), "mix")
    spec = view.run.spec.revise(model="elastic_net", l1_ratio=mix, **ADJUSTMENTS)
    return start_fit(view, spec, f"Use elastic net at α = {mix:g}")


def register(app: Dash) -> None:
    @app.callback(
        Output("penalty", "max"),
        Output("penalty", "value"),
        Output("mix", "display"),
        Input("family", "value"),
        ADDRESS,
    )
    def reset_slider(kind: str, search: str) -> tuple[int, int, str]:
        return *_slider(View.of(search, shows="results").run, kind), _mix_display(kind)

    @app.callback(
        Output("penalty-plots", "children"),
        Output("penalty-label", "children"),
        Output("penalty", "disabled"),
        Input("penalty", "value"),
        Input("mix", "value"),
        State("family", "value"),
        ADDRESS,
    )
    def draw_paths(step: int, mix: Any, kind: str, search: str) -> tuple[Content, str, bool]:
        run = View.of(search, shows="results").run
        withdraw_refusal()
        if kind == "elastic_net" and mix != run.elastic_net_mix:
            return None, "Each mix has its own λ. Use this penalty, and linlens tunes it.", True
        return *_paths(run, kind, step), False

    @app.callback(Input({"use": ALL}, "n_clicks"), State("mix", "value"), ADDRESS)
    def use_model(_: list[int], mix: Any, search: str) -> None:
        view, model = View.of(search), clicked("use")
        if model == "elastic_net" and mix != view.run.elastic_net_mix:
            return _use_mix(view, mix)
        mix = mix if model == "elastic_net" else None
        spec = view.run.spec.revise(model=model, l1_ratio=mix, **ADJUSTMENTS)
        return start_fit(view, spec, f"Use {in_sentence(TITLES[model])}")

    @app.callback(
        Input("use-penalty", "n_clicks"),
        State("penalty", "value"),
        State("mix", "value"),
        State("family", "value"),
        ADDRESS,
    )
    def use_penalty(_: int, step: int, mix: Any, kind: str, search: str) -> None:
        view = View.of(search)
        spec = view.run.spec.revise(model=kind, **ADJUSTMENTS)
        if kind == "elastic_net" and mix != view.run.elastic_net_mix:
            return _use_mix(view, mix)
        candidate, path = _candidate(view.run, kind)
        penalty = float(path.penalties[::-1][step])
        spec = spec.revise(penalty=penalty, l1_ratio=candidate.l1_ratio)
        return start_fit(view, spec, f"Use {TITLES[kind].lower()} at λ = {number(penalty)}")


PAGE = Page("/models", "Models", layout, topic="models", register=register)
