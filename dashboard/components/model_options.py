"""The options of a fit that are not about one column."""

from itertools import combinations, islice
from typing import Any, get_args

import dash_mantine_components as dmc
from dash.development.base_component import Component

from core.changes import setting_text
from core.data.cells import numbers
from core.fitting.prepare import suited_models
from core.spec import Task
from core.titles import TITLES
from dashboard.components.blocks import controls
from dashboard.model_form import KEPT, ModelForm

SWITCH_LABELS = {
    "intercept": "Fit an intercept",
    "quadratic": "Add every square and pair",
    "screen": "Screen the features: constants, near-duplicates, then Lasso",
}
FOLDS = {
    "shuffled": "Shuffled",
    "stratified": "Stratified",
    "leave_one_out": "Leave one out",
    "out_of_time": "Out of time",
}
MAX_SUGGESTED_PAIRS = 500
MAX_NUMBERED_CLASSES = 10


def _listed(choices: dict[str, str], chosen: str | None) -> list[dict[str, str]]:
    """A choice that no longer suits stays in its list, so that it can be seen and cleared."""
    unsuited = {chosen: chosen} if chosen else {}
    return [
        {"value": value, "label": text} for value, text in (choices | unsuited | choices).items()
    ]


def model_choices(form: ModelForm) -> list[dict[str, str]]:
    """Those that suit the target. Numbers suit least squares, and a few of them may be classes."""
    tasks: set[Task] = {form.task} if form.task else set(get_args(Task))
    if form.task and form.dataset.kinds[target := str(form.target)] == "numeric":
        tasks.add("regression")
        values = form.dataset.frame[target].value_counts()
        whole = not (numbers(values.index.to_series()) % 1).any()
        if 2 < len(values) <= MAX_NUMBERED_CLASSES and whole and values.min() > 1:
            tasks.add("multiclass")
    offered = {form.value("model"), *(name for task in tasks for name in suited_models(task))}
    return _listed({name: title for name, title in TITLES.items() if name in offered}, None)


def model_options(form: ModelForm) -> list[Component]:
    def select(name: str, label: str, choices: Any, default: str | None = None) -> Any:
        """With a `default`, clearing the choice means that."""
        return dmc.Select(
            id=name,
            label=label,
            data=_listed(choices, form.value(name)) if isinstance(choices, dict) else choices,
            value=form.value(name),
            placeholder=default,
            allowDeselect=default is not None,
            clearable=default is not None,
            clearButtonProps={"aria-label": f"Clear {label.lower()}"},
            searchable=len(choices) > 10,
            limit=200,
        )

    def columns(*kinds: str) -> dict[str, str]:
        return {name: name for name, kind in form.dataset.kinds.items() if kind in kinds}

    pairs = islice(combinations(columns("numeric", "categorical"), 2), MAX_SUGGESTED_PAIRS)
    return [
        controls(
            select("model", "Model", model_choices(form), "Unpenalised"),
            select("scores", "Or judge these predictions", columns("numeric"), "None: fit a model"),
            select(
                "target_transform", "Log of the target", {"log": "log", "log1p": "log1p"}, "None"
            ),
            select(
                "missing", "Empty cells", {"drop": "Leave the row out", "impute": "Fill them in"}
            ),
            select("scaling", "Scaling", {"standard": "Standard", "min_max": "Min-max"}),
            select("weights", "Row weights", columns("numeric"), "None"),
            select("folds", "Folds", FOLDS, "Automatic"),
            select(
                "groups",
                "Keep groups together",
                columns("numeric", "categorical", "text", "date"),
                "None",
            ),
            select("order_by", "Time order", columns("numeric", "date"), "None"),
        ),
        dmc.TagsInput(
            id="interactions",
            label="Interactions",
            placeholder="first:second",
            data=[":".join(pair) for pair in pairs],
            value=form.value("interactions"),
            splitChars=[],
            limit=50,
        ),
        controls(
            *(
                dmc.Checkbox(id=name, label=label, checked=form.value(name))
                for name, label in SWITCH_LABELS.items()
            )
        ),
    ]


def kept_props(form: ModelForm) -> dict[str, Any]:
    """What changes in `kept_settings` as the other choices do."""
    dataset = form.run.dataset if form.run else form.dataset
    boxes = [
        dmc.Checkbox(label=setting_text(form.earlier, name, dataset), value=name)
        for name in form.kept
    ]
    ended = [setting_text(form.earlier, name, dataset) for name in form.ended]
    note = f"Set for {form.earlier.positive}, so not used for another class: {'; '.join(ended)}."
    return {
        "children": controls(*boxes),
        "description": note if ended else None,
        "display": "block" if boxes or ended else "none",
    }


def kept_settings(form: ModelForm) -> Component:
    group: Component = dmc.CheckboxGroup(
        id="kept",
        label="Also part of this model. Untick any to remove it",
        value=form.draft.get("kept", list(KEPT)),
        **kept_props(form),
    )
    return group
