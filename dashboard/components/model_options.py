"""The options of a fit that are not about one column."""

from itertools import combinations, islice
from typing import Any, get_args

import dash_mantine_components as dmc
from dash.development.base_component import Component

from core.changes import setting_text
from core.data.cells import numbers
from core.families.family import Task
from core.methods import suited_models
from core.spec import OPTIONS
from core.titles import TITLES, value_title
from dashboard.components.blocks import controls
from dashboard.model_form import KEPT, SELECTS, SWITCHES, ModelForm
from dashboard.options import SPEC_FIELDS, Field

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


def _select(form: ModelForm, field: Field) -> Component:
    """Where the default is None, clearing the choice means that."""
    about, value, clearable = field.about, form.value(field.name), field.default is None
    choices = {choice: value_title(choice) for choice in field.choices}
    choices |= {name: name for name, kind in form.dataset.kinds.items() if kind in about.columns}
    if field.default == ():
        data = [{"value": name, "label": name} for name in dict.fromkeys([*choices, *value])]
        several: Component = dmc.MultiSelect(
            id=field.name,
            label=about.prompt,
            data=data,
            value=list(value),
            searchable=True,
            limit=200,
        )
        return several
    data = model_choices(form) if field.name == "model" else _listed(choices, value)
    select: Component = dmc.Select(
        id=field.name,
        label=about.prompt,
        data=data,
        value=value,
        placeholder=about.unset if clearable else None,
        allowDeselect=clearable,
        clearable=clearable,
        clearButtonProps={"aria-label": f"Clear {about.prompt.lower()}"},
        searchable=len(data) > 10,
        limit=200,
    )
    return select


def model_options(form: ModelForm) -> list[Component]:
    paired = (k for k, kind in form.dataset.kinds.items() if kind in ("numeric", "categorical"))
    pairs = islice(combinations(paired, 2), MAX_SUGGESTED_PAIRS)
    return [
        controls(*(_select(form, SPEC_FIELDS[name]) for name in SELECTS)),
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
                dmc.Checkbox(id=name, label=OPTIONS[name].prompt, checked=form.value(name))
                for name in SWITCHES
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
