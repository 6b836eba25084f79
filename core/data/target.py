"""Deciding what kind of outcome a target column holds."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.data.cells import label_of, present
from core.data.dataset import Dataset
from core.errors import InputError
from core.families.family import Task
from core.spec import ModelSpec
from core.wording import listing

POSITIVE_WORDS = ("1", "true", "yes")
# The second of each is the event.
ANSWERS = (
    "n y, f t, negative positive, neg pos, - +, absent present, "
    "nein ja, non oui, no sí, no si, não sim, 否 是"
)
NEGATION = re.compile(r"(no|not|non)[ _-]?")
MAX_CLASSES = 50
LEADING_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
# Labels that all come from one of these scales have its order.
SCALES = (
    "none, very low, lowest, low, lower, medium, med, mid, middle, moderate, intermediate, high, "
    "upper, highest, very high",
    "terrible, very bad, very poor, bad, poor, fair, average, ok, good, very good, "
    "great, excellent",
    "strongly disagree, disagree, somewhat disagree, neutral, neither agree nor disagree, "
    "undecided, somewhat agree, agree, strongly agree",
    "very dissatisfied, dissatisfied, somewhat dissatisfied, neutral, somewhat satisfied, "
    "satisfied, very satisfied",
    "very unlikely, unlikely, neutral, somewhat likely, likely, very likely",
    "never, rarely, seldom, occasionally, sometimes, often, usually, very often, always",
    "none, absent, normal, slight, mild, some, moderate, marked, severe, very severe, critical",
    "very small, small, medium, large, very large",
)


def detect_task(dataset: Dataset, target: str) -> Task:
    column = dataset.frame[target]
    values = column[present(column)]
    if values.empty:
        raise InputError(f"The target {target} has no values.{dataset.notes_on(target)}", "target")
    kind = dataset.kinds[target]
    if kind == "numeric":
        low, high = values.min(), values.max()
        distinct = 1 if low == high else 3 if ((values > low) & (values < high)).any() else 2
    else:
        distinct = values.nunique()
    if distinct == 1:
        raise InputError(
            f"The target {target} is constant (always {label_of(values.iloc[0])}), "
            f"so there is nothing to predict.{dataset.notes_on(target)}",
            "target",
        )
    if kind == "numeric":
        # Two rows always show two values, which says nothing of classes.
        return "binary" if distinct == 2 and len(values) > 3 else "regression"
    if kind != "categorical":
        holds = "dates" if kind == "date" else f"{distinct:,} different labels, like free text"
        raise InputError(
            f"The target {target} holds {holds}. Choose numbers or a set of classes."
            + dataset.notes_on(target),
            "target",
        )
    return "binary" if distinct == 2 else "multiclass"


def several_classes(labels: "pd.Series[Any]") -> tuple[str, ...]:
    names = labels.cat.categories.tolist()
    if len(names) > MAX_CLASSES:
        raise InputError(
            f"The target {labels.name} has {len(names):,} different labels, past the limit of "
            f"{MAX_CLASSES} classes. Group them, or choose another target.",
            "target",
        )
    return tuple(sorted(names, key=lambda name: (name.casefold(), name)))


def own_order(dataset: Dataset, target: str, classes: Sequence[str]) -> tuple[str, ...] | None:
    """Lowest first, if the classes are numbers, an ordered category or the words of a scale."""
    if all(LEADING_NUMBER.match(label) for label in classes) and target not in dataset.orders:
        return tuple(sorted(classes, key=lambda label: float(LEADING_NUMBER.findall(label)[0])))
    plain = {label: re.sub(r"[\s_-]+", " ", label.casefold()) for label in classes}
    declared = [re.sub(r"[\s_-]+", " ", k.casefold()) for k in dataset.orders.get(target, ())]
    for scale in (declared, *(words.split(", ") for words in SCALES)):
        if set(scale).issuperset(plain.values()):
            return tuple(sorted(classes, key=lambda label: scale.index(plain[label])))
    return None


def ordered_classes(dataset: Dataset, spec: ModelSpec, classes: Sequence[str]) -> tuple[str, ...]:
    order = spec.class_order or own_order(dataset, spec.target, classes)
    if order is None or set(classes).difference(order) or len(set(order)) < len(order):
        raise InputError(
            f"Give the order of the classes of {spec.target}, lowest first and each once: "
            f"{listing(list(classes), 12)}.",
            "class_order",
        )
    return tuple(label for label in order if label in classes)


def _affirms(label: str, other: str) -> bool:
    negated = other.endswith(label) and NEGATION.fullmatch(other.removesuffix(label))
    return label in POSITIVE_WORDS or f"{other} {label}" in ANSWERS.split(", ") or bool(negated)


def binary_classes(labels: "pd.Series[Any]", positive: str | None) -> tuple[str, str]:
    """Return the negative class, then the positive one."""
    counts = labels.value_counts(sort=False)
    names = sorted(counts.index)
    if len(names) != 2:
        raise InputError(
            f"A binary model needs a target with two classes, and {labels.name} has "
            f"{len(names):,}: {listing(names)}.",
            "model",
        )
    if positive is None:
        worded = [
            name
            for name, other in (names, names[::-1])
            if _affirms(name.casefold(), other.casefold())
        ]
        # On a tie the later label is positive, as in R.
        chosen = worded[0] if worded else min(reversed(names), key=lambda name: counts[name])
    else:
        wanted = positive.strip().casefold()
        matching = [name for name in names if wanted in (name.casefold(), f"{name}.0")]
        if not matching:
            raise InputError(
                f"The positive class {positive} is not a label of {labels.name}, "
                f"whose labels are {listing(names)}."
            )
        chosen = matching[0]
    return next(name for name in names if name != chosen), chosen


def label_places(labels: "pd.Series[Any]", classes: tuple[str, ...]) -> Floats:
    """Each label's place in `classes`, whatever its case, or NaN."""
    known = {name.casefold(): place for place, name in enumerate(classes)}
    known |= {name: place for place, name in enumerate(classes)}
    places = [known.get(k, known.get(k.casefold(), np.nan)) for k in labels.cat.categories.tolist()]
    return np.array([*places, np.nan], dtype=np.float64)[labels.cat.codes.to_numpy()]
