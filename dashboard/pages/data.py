"""The table as it was read, and the choice of what to predict from what."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, ClientsideFunction, Dash, Input, Output, State, dcc, html, set_props

from core.errors import InputError
from core.evidence import Table
from core.run import Run
from core.spec import PER_COLUMN
from core.wording import count, listing
from dashboard.components.blocks import (
    Content,
    bullets,
    card,
    controls,
    form_disclosure,
    heading,
    hint,
    stack,
    with_refusal,
)
from dashboard.components.column_grids import column_grid, column_rows, preparation_grid
from dashboard.components.evidence import evidence_card
from dashboard.components.findings import topic_sections
from dashboard.components.jobs import start, start_fit
from dashboard.components.model_options import (
    formula_input,
    kept_props,
    kept_settings,
    model_choices,
    model_options,
    own_props,
    suggestion,
)
from dashboard.components.preview import preview
from dashboard.components.reading import SETTINGS, how_it_was_read, reading_controls
from dashboard.drafts import DraftStore, refuse, withdraw_refusal
from dashboard.model_form import FOR_ONE_TARGET, KEPT, OF_ONE_MODEL, SELECTS, SWITCHES, ModelForm
from dashboard.navigation import ADDRESS, View, clicked
from dashboard.pages.page import Page
from dashboard.store.records import Json

MAX_SCREENED = 30
CHECKED_CELLS = 5_000_000  # a larger table's choices are checked on Run, and not at every change
DRAFT = DraftStore(
    "data",
    [
        *(Input(name, "value") for name in ("target", "positive", "interactions", "kept")),
        *(Input(name, "value") for name in (*SELECTS, *SETTINGS)),
        *(Input(name, "checked") for name in SWITCHES),
    ],
    buttons=["run", "read-again"],
    grids=["columns"],
)
# Where each option's refusal is shown: the control, and the section that holds it.
PLACES: dict[str | None, tuple[str, str | None]] = {
    **{name: (name, None) for name in ("target", "features")},
    **{name: (name, "options-section") for name in (*SELECTS, *SWITCHES, "interactions")},
    **dict.fromkeys(PER_COLUMN, ("terms", "preparation-section")),
    **dict.fromkeys(KEPT, ("kept", None)),
    "formula": ("formula", None),
    "reading": ("reading", "reading-section"),
}


def layout(view: View) -> Content:
    if view.shared:
        return [heading("Data", "What the checks say of the table."), *topic_sections(view, "data")]
    form = ModelForm.of(view)
    dataset = form.dataset
    target = dmc.Select(
        id="target",
        label="Target",
        data=list(dict.fromkeys(filter(None, [*dataset.kinds, form.target]))),
        value=form.target,
        searchable=True,
        limit=200,
        allowDeselect=False,
        placeholder="Choose a column",
    )
    positive = dmc.Select(
        id="positive", label="Positive class", allowDeselect=False, **_positive(form)
    )
    discard = dmc.Button("Discard the changes", id="discard", variant="default", size="xs")
    unsaved = controls(hint("These choices differ from the run in view."), discard)
    size = f"{count(len(dataset.frame), 'row')}, {count(len(dataset.kinds), 'column')}."
    return [
        *DRAFT.stores(form.draft),
        dcc.Store(id="drawn-for", data=_drawn_for(form)),
        stack(
            heading(dataset.name, size),
            bullets(dataset.notes),
            form_disclosure(
                "reading-section",
                f"How it was read: {how_it_was_read(dataset)}",
                reading_controls(form.reading, "read-again", dataset.sheets),
            ),
        ),
        card(
            "What do you want to predict?",
            None,
            with_refusal(
                "fit",
                controls(target, positive, dmc.Button("Run", id="run", disabled=not form.target)),
            ),
            formula_input(form),
            html.Div(suggestion(form), id="suggestion"),
            html.Div(unsaved, id="unsaved", hidden=not form.changed),
            kept_settings(form),
            form_disclosure(
                "options-section", "Model and validation options", *model_options(form)
            ),
            form_disclosure(
                "preparation-section",
                "Logs, curves, levels and expected signs",
                preparation_grid(form),
                opened="preparation" in form.draft,
            ),
        ),
        card(
            "Columns",
            "Ticked columns are the features. The link to the target is a correlation: 0 is none, "
            "±1 is perfect, and categories have no sign. Changing a kind reads the file again.",
            column_grid(form),
        ),
        *([*_screening(view.run), *topic_sections(view, "data")] if view.run_id else []),
        preview(dataset),
    ]


def _positive(form: ModelForm) -> dict[str, Any]:
    shown = "block" if form.classes else "none"
    return {"data": sorted(form.classes), "value": form.positive, "display": shown}


def _drawn_for(form: ModelForm) -> Json:
    """The choices on which the other controls' contents depend."""
    return {
        "target": [form.target, form.task],
        "model": form.value("model"),
        "roles": list(map(list, form.roles.items())),
        "kept": list(form.kept),
        "ended": form.ended,
    }


def _screening(run: Run) -> list[Content]:
    if not run.screening:
        return []
    rows = [
        (
            step.step,
            len(step.removed),
            listing([f"{k} ({why})" for k, why in step.removed.items()], MAX_SCREENED),
        )
        for step in run.screening
    ]
    steps = Table(
        title=f"Screening kept {len(run.predictor.kinds):,} of {len(run.cases.features):,} columns",
        reading="Every fold screens its own training rows, so the scores are not flattered.",
        headers=("Step", "Removed", "Columns"),
        rows=tuple(rows),
    )
    return [evidence_card(steps)]


def _refuse(error: InputError, *, reveal: bool) -> None:
    refuse(error, *PLACES.get(error.option, ("fit", None)), reveal=reveal)


def _read_again(view: View, form: ModelForm, kinds: Json) -> None:
    """The new version replaces the form's own, unless that has runs."""
    options = form.dataset.options
    arguments = {
        "upload": view.workspace.table_entry(form.table_id).upload_id,
        "options": options.model_dump() | form.reading | {"kinds": options.kinds | kinds},
        "replaces": form.table_id,
        "parent": view.run_id,
    }
    start("read", arguments, replace=True)


def register(app: Dash) -> None:
    DRAFT.register(app)
    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction("drafts", "discard"),
        Input("discard", "n_clicks"),
        State(DRAFT.changed.component_id, "data"),
    )

    @app.callback(
        Output("run", "disabled"),
        Output("unsaved", "hidden"),
        DRAFT.changed,
        State("drawn-for", "data"),
        ADDRESS,
    )
    def follow_draft(draft: Json, drawn_for: Json, search: str) -> tuple[bool, bool]:
        form = ModelForm.of(View.of(search), draft)
        now = _drawn_for(form)
        if now["target"] != drawn_for["target"]:
            form = ModelForm.of(View.of(search), draft | {"positive": None})
            now = _drawn_for(form)
            set_props("positive", _positive(form))
            set_props("model", {"data": model_choices(form)})
            for name in FOR_ONE_TARGET if form.run else ():
                if name not in draft:
                    set_props(name, {"value": form.value(name)})
        if now["roles"] != drawn_for["roles"]:
            set_props("columns", {"rowData": column_rows(form)})
            if "weight_kind" not in draft:
                set_props("weight_kind", {"value": form.value("weight_kind")})
        if now != drawn_for:
            set_props("kept", kept_props(form))
            set_props("suggestion", {"children": suggestion(form)})
            for name in OF_ONE_MODEL:
                set_props(name, own_props(form, name))
            set_props("drawn-for", {"data": now})
        withdraw_refusal()
        if (form.target or draft.get("formula")) and (
            not form.task or form.dataset.frame.size <= CHECKED_CELLS
        ):
            try:
                form.spec()
            except InputError as error:
                _refuse(error, reveal=False)
        return not form.target, not form.changed

    @app.callback(
        Input({"suggested": ALL}, "n_clicks"), State(DRAFT.changed.component_id, "data"), ADDRESS
    )
    def use_suggestion(_: list[int], draft: Json, search: str) -> None:
        clicked("suggested")
        if kind := ModelForm.of(View.of(search), draft).kind:
            cleared = dict.fromkeys(("exposure", "trials", "target_transform"))
            for name, value in (cleared | kind.models[0]).items():
                set_props(name, {"value": value})

    @app.callback(
        DRAFT.asked("read-again"), ADDRESS, running=[(Output("read-again", "loading"), True, False)]
    )
    def read_again(draft: Json, search: str) -> None:
        view = View.of(search)
        form = ModelForm.of(view, draft)
        try:
            _read_again(view, form, {})
        except InputError as error:
            refuse(error, *PLACES["reading"], reveal=True)

    @app.callback(
        DRAFT.asked("columns"), ADDRESS, running=[(Output("features", "className"), "busy", "")]
    )
    def change_kind(draft: Json, search: str) -> None:
        view = View.of(search)
        form = ModelForm.of(view, draft)
        try:
            _read_again(view, form, draft["kinds"])
        except InputError as error:
            set_props("columns", {"rowData": column_rows(form)})
            refuse(error, "features", reveal=True)

    @app.callback(DRAFT.asked("run"), ADDRESS, running=[(Output("run", "loading"), True, False)])
    def run(draft: Json, search: str) -> None:
        view = View.of(search)
        form = ModelForm.of(view, draft)
        label = "Change the settings" if form.same_target else f"Predict {form.target}"
        try:
            start_fit(view, form.spec(), label, form.table_id)
        except InputError as error:
            _refuse(error, reveal=True)


PAGE = Page("/data", "Data", layout, shows="table", topic="data", register=register)
