"""The options of a fit that are not about one column."""

from itertools import combinations, islice
from typing import Any, get_args

import dash_mantine_components as dmc
import numpy as np
from dash.development.base_component import Component

from core.changes import setting_text
from core.checks.target_type.rivals import title_of
from core.data.cells import as_labels, numbers
from core.data.target import MAX_CLASSES
from core.families import FAMILIES
from core.families.family import Task
from core.methods import suited_models
from core.spec import OPTIONS, ModelSpec
from core.titles import TITLES, value_title
from core.wording import in_sentence
from dashboard.components.blocks import Content, controls, hint
from dashboard.model_form import KEPT, OF_ONE_MODEL, SELECTS, SWITCHES, ModelForm
from dashboard.options import SPEC_FIELDS, Field

MAX_SUGGESTED_PAIRS = 500
MAX_NUMBERED_CLASSES = 11


def _listed(choices: dict[str, str], chosen: str | None) -> list[dict[str, str]]:
    """A choice that no longer suits stays in its list, so that it can be seen and cleared."""
    unsuited = {chosen: chosen} if chosen else {}
    return [
        {"value": value, "label": text} for value, text in (choices | unsuited | choices).items()
    ]


def model_choices(form: ModelForm) -> list[dict[str, str]]:
    """Those that suit the target. Numbers suit least squares, and a few of them may be classes."""
    tasks: set[Task] = {form.task} if form.task else set(get_args(Task))
    unsuited = set[str]()
    if form.task and form.declared.kinds[target := str(form.target)] == "numeric":
        tasks.add("regression")
        values = form.declared.frame[target].value_counts()
        distinct = numbers(values.index.to_series().dropna())
        distinct = distinct[np.isfinite(distinct)]
        unsuited = {family.model for family in FAMILIES if family.validate(distinct)}
        if 2 < len(values) <= MAX_NUMBERED_CLASSES and not (distinct % 1).any():
            tasks.add("multiclass")
    suited = {name for task in tasks for name in suited_models(task)} - unsuited
    offered = {form.value("model"), *suited}
    return _listed({name: title for name, title in TITLES.items() if name in offered}, None)


def own_props(form: ModelForm, name: str) -> dict[str, Any]:
    """What changes in a control that belongs to one model."""
    if name not in OF_ONE_MODEL:
        return {}
    shown = form.value("model") == OF_ONE_MODEL[name]
    props: dict[str, Any] = {"display": "block" if shown else "none"}
    if name == "class_order":
        labels = (
            as_labels(form.dataset.frame[form.target]).cat.categories if shown and form.task else ()
        )
        props["data"] = list(dict.fromkeys([*labels[:MAX_CLASSES], *form.value(name)]))
    return props


def suggestion(form: ModelForm) -> list[Content]:
    """What the target looks like, with a button for the model that suits it."""
    if (kind := form.kind) is None:
        return []
    if not kind.models:
        return [
            hint(
                f"{form.target} {kind.text}. It needs a survival model, which linlens does not fit."
            )
        ]
    title = title_of(ModelSpec(target="", **kind.models[0]))
    button = dmc.Button(
        f"Use {in_sentence(title)}", id={"suggested": "model"}, variant="light", size="xs"
    )
    return [controls(hint(f"{form.target} {kind.text}."), button)]


def _select(form: ModelForm, field: Field) -> Component:
    """Where the default is None, clearing the choice means that."""
    about, value, clearable = field.about, form.value(field.name), field.default is None
    choices = {choice: value_title(choice) for choice in field.choices}
    choices |= {name: name for name, kind in form.dataset.kinds.items() if kind in about.columns}
    if field.name == "variance_power":
        number: Component = dmc.NumberInput(
            id=field.name,
            label=about.prompt,
            value=value,
            placeholder=about.unset,
            step=0.1,
            **own_props(form, field.name),
        )
        return number
    if field.name == "missing_values":
        tags: Component = dmc.TagsInput(
            id=field.name,
            label=about.prompt,
            value=value,
            placeholder="-999, or column=word",
            splitChars=[],
        )
        return tags
    if field.default == ():
        data = [{"value": name, "label": name} for name in dict.fromkeys([*choices, *value])]
        several: Component = dmc.MultiSelect(
            id=field.name,
            label=about.prompt,
            value=list(value),
            searchable=True,
            limit=200,
            **{"data": data} | own_props(form, field.name),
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


def formula_input(form: ModelForm) -> Component:
    typed: Component = dmc.TextInput(
        id="formula",
        label=OPTIONS["formula"].prompt,
        value=form.value("formula") or "",
        placeholder=form.run.formula if form.run else "log(price) ~ area + C(rooms) * garden",
        description="While it is filled in, it takes the place of the target, the ticks, and the "
        "logs, curves and interactions.",
        inputWrapperOrder=["label", "input", "error", "description"],
        spellCheck=False,
    )
    return typed


def model_options(form: ModelForm) -> list[Component]:
    paired = (k for k, kind in form.dataset.kinds.items() if kind in ("numeric", "categorical"))
    pairs = islice(combinations(paired, 2), MAX_SUGGESTED_PAIRS)
    return [
        controls(*(_select(form, SPEC_FIELDS[name]) for name in SELECTS if name != "formula")),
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
