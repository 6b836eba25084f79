"""The difference between two specs, in words."""

from typing import Any

from core.data.dataset import Dataset
from core.data.transforms import response_name, transformed_name
from core.read_options import ReadOptions
from core.spec import OPTIONS, PER_COLUMN, ModelSpec
from core.titles import IMBALANCE_TITLES, model_title, rule_title, value_title
from core.wording import listing, number

# These are told as a change of model or of terms, and every other option by its label.
TOLD_APART = (
    "task",
    "model",
    "penalty",
    "l1_ratio",
    "features",
    "interactions",
    "smooths",
    "quadratic",
    *PER_COLUMN,
)


def changes(before: ModelSpec, after: ModelSpec, dataset: Dataset) -> list[str]:
    """`dataset` is the table that `after` is for."""
    found = _reading_changes(before.reading, after.reading)
    if _model(before) != _model(after):
        found.append(f"Model: {_model(after)}")
    for verb, has, lacks in (("Added", after, before), ("Removed", before, after)):
        theirs = set(_parts(lacks))
        if parts := [part for part in _parts(has) if part not in theirs]:
            found.append(f"{verb} {listing(parts, 6)}")
    for name, option in OPTIONS.items():
        if (
            option.label
            and name not in TOLD_APART
            and getattr(before, name) != getattr(after, name)
        ):
            found.append(setting_text(after, name, dataset))
    return found


def setting_text(spec: ModelSpec, name: str, dataset: Dataset) -> str:
    """Such as "Rebalancing: SMOTE"."""
    if name == "set_aside" and spec.set_aside:
        return f"Set aside: {dataset.name_rows(spec.set_aside, 10)}"
    if name == "l1_ratio":
        return f"Mix {_mix(spec)}"
    return f"{OPTIONS[name].label}: {_value(name, getattr(spec, name))}"


def _reading_changes(before: ReadOptions, after: ReadOptions) -> list[str]:
    found = [
        f"Read {name} as {kind}"
        for name, kind in after.kinds.items()
        if before.kinds.get(name) != kind
    ]
    others = [name for name, value in after if name != "kinds" and getattr(before, name) != value]
    if others:
        found.append(f"Read with another {listing(others, len(others)).replace('_', ' ')}")
    return found


def _model(spec: ModelSpec) -> str:
    penalty = f", λ = {number(spec.penalty)}" if isinstance(spec.penalty, float) else ""
    mix = f", {_mix(spec)}" if spec.method.penalty == "elastic_net" else ""
    return model_title(spec) + penalty + mix + (", standing in" if spec.fallback else "")


def _mix(spec: ModelSpec) -> str:
    """Beside a given λ, the α of a numeric target is not the one that the Models page shows."""
    in_units = spec.penalty != "cv" and spec.method.family.quadratic
    return f"α = {spec.l1_ratio:g}" + f" in the units of {spec.target}" * in_units


def _parts(spec: ModelSpec) -> list[str]:
    settings = [
        OPTIONS[option].label.format(name=name, value=value)
        for option in PER_COLUMN
        for name, value in (getattr(spec, option) or {}).items()
    ]
    return [
        *(spec.features or ()),
        *settings,
        *(" × ".join(pair) for pair in spec.interactions),
        *map(smooth_name, spec.smooths),
    ]


def smooth_name(columns: tuple[str, ...]) -> str:
    return f"a smooth {'surface' if columns[1:] else 'curve'} of {listing(columns)}"


def _value(name: str, value: Any) -> str:
    if value in (None, (), "none"):
        return "none"
    if name == "threshold_rule":
        return rule_title(value)
    if name == "imbalance":
        return IMBALANCE_TITLES[value]
    if isinstance(value, dict):
        return listing([f"{listing(codes)} in {column}" for column, codes in value.items()], 10)
    if name == "smooths":
        return listing([" with ".join(columns) for columns in value], 10)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.10g}"
    if isinstance(value, tuple):
        return listing([f"{v:,.10g}" if isinstance(v, float) else v for v in value], 10)
    if name in ("target", "positive") or OPTIONS[name].columns:
        return str(value)
    return value_title(str(value))


def changed_columns(before: ModelSpec, after: ModelSpec) -> list[str]:
    paired = {name for pair in new_pairs(before, after) for name in pair}
    return [name for name in after.features or () if name in paired or _bent(before, after, name)]


def new_pairs(before: ModelSpec, after: ModelSpec) -> list[tuple[str, str]]:
    surfaces = [(c[0], c[1]) for c in after.smooths if c[1:] and c not in before.smooths]
    return [pair for pair in after.interactions if pair not in before.interactions] + surfaces


def _bent(before: ModelSpec, after: ModelSpec, name: str) -> bool:
    old, new = (
        (spec.transforms.get(name), spec.splines.get(name), (name,) in spec.smooths)
        for spec in (before, after)
    )
    return old != new


def steps_between(before: ModelSpec, after: ModelSpec) -> tuple[str, ...]:
    steps = []
    if after.transformed and not before.transformed:
        steps.append(
            f"Fit {response_name(after)} in place of {after.target}. Predictions return to its "
            f"own units, and go no higher than {number(after.ceiling)}."
        )
    for name in after.features or ():
        if _bent(before, after, name):
            shown = transformed_name(name, after.transforms.get(name))
            steps.append(
                f"Let the effect of {shown} bend, as a spline with {after.splines[name]} knots."
                if name in after.splines
                else f"Let the effect of {shown} follow a smooth curve."
                if (name,) in after.smooths
                else f"Use {shown} in place of {name}."
            )
    steps += [f"Let the effect of {a} depend on {b}." for a, b in new_pairs(before, after)]
    if after.method.penalty != before.method.penalty:
        penalty = "a ridge" if after.method.penalty == "ridge" else "a Lasso"
        steps.append(f"Shrink the coefficients with {penalty} penalty, chosen by cross-validation.")
    if held := [name for name in after.held_level if name not in before.held_level]:
        steps.append(f"Hold the effect of {listing(held)} level far outside the range seen here.")
    return tuple(steps)
