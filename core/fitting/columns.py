"""Checking what a spec asks of each column, and settling what it leaves open."""

from collections.abc import Collection
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.data.cases import Cases
from core.data.cells import as_time, numbers
from core.data.dataset import Dataset
from core.errors import InputError
from core.spec import ModelSpec, Transform
from core.wording import count, did_you_mean, listing, number

MANY_LEVELS = 15  # a category with more levels has its rare ones merged by default
RARE_ROWS = 5
MAX_LEVELS = 1_000  # past this, merging starts at whatever size leaves this many
MAX_EXPANDED_TERMS = 1_000


def require_column(dataset: Dataset, name: str, option: str) -> None:
    if name not in dataset.kinds:
        hint = (
            did_you_mean(name, dataset.kinds)
            or f" Its columns are {listing(list(dataset.kinds), 12)}."
        )
        raise InputError(f"The table has no column named {name}.{hint}", option)


def column_pair(value: str, columns: Collection[str]) -> tuple[str, str]:
    """Split at the colon that leaves a column on each side."""
    for place in (place for place, character in enumerate(value) if character == ":"):
        if value[:place] in columns and value[place + 1 :] in columns:
            return value[:place], value[place + 1 :]
    raise InputError(
        f"Write an interaction as two of the table's columns, A:B, not as {value}.", "interactions"
    )


def settle_columns(cases: Cases) -> ModelSpec:
    spec = cases.spec
    _check_settings(cases)
    for name, transform in spec.transforms.items():
        _check_log(cases, name, transform, "transforms")
    if spec.transformed:
        _check_log(cases, spec.target, spec.target_transform or "log", "target_transform")
    if spec.rare_levels is None:
        spec = spec.revise(rare_levels=default_merging(cases))
    if spec.quadratic:
        return _expanded(cases, spec)
    sizes = {pair: _width(cases, pair[0]) * _width(cases, pair[1]) for pair in spec.interactions}
    if sum(sizes.values()) > MAX_EXPANDED_TERMS:
        largest = ":".join(max(sizes, key=sizes.__getitem__))
        raise InputError(
            f"The interactions have {sum(sizes.values()):,} terms, past the limit of "
            f"{MAX_EXPANDED_TERMS:,}. The largest is {largest}.",
            "interactions",
        )
    return spec


def _width(cases: Cases, name: str) -> int:
    labelled = cases.dataset.kinds[name] in ("categorical", "text")
    return cases.column(name).nunique() - 1 if labelled else 1


def _check_settings(cases: Cases) -> None:
    spec, kinds = cases.spec, cases.dataset.kinds
    numeric = {name for name in cases.features if kinds[name] in ("numeric", "date")}
    labelled = set(cases.features) - numeric
    every = numeric | labelled
    for option, setting, names, allowed in (
        ("transforms", "A log", spec.transforms, numeric),
        ("powers", "A power", spec.powers, numeric),
        ("held_level", "Holding level", spec.held_level, numeric),
        ("splines", "A spline", spec.splines, numeric),
        ("expected_signs", "An expected sign", spec.expected_signs, every),
        ("references", "A reference level", spec.references, labelled),
        ("rare_levels", "Merging levels", spec.rare_levels or {}, labelled),
        ("smooths", "A smooth curve", [c[0] for c in spec.smooths if len(c) == 1], numeric),
        ("smooths", "A smooth surface", sum(spec.smooths, ()), every),
        ("interactions", "An interaction", sum(spec.interactions, ()), every),
    ):
        for name in (name for name in names if name not in allowed):
            kind = "numeric " if allowed is numeric else "categorical " * (allowed is labelled)
            cause = "is not one" if name in every else "is not among the features"
            if name == spec.target:
                own_log = ": set the log of the target instead" * (option == "transforms")
                cause = f"is the target{own_log}"
            raise InputError(f"{setting} needs a {kind}feature, and {name} {cause}.", option)
    for name, level in spec.references.items():
        levels = sorted(map(str, cases.column(name).dropna().unique()))
        if level not in levels:
            raise InputError(
                f"{name} has no level {level}. Its levels are {listing(levels, 8)}.", "references"
            )
    if spec.order_by and as_time(cases.column(spec.order_by)).isna().any():
        raise InputError(
            f"Time order needs numbers, dates or periods, and {spec.order_by} holds text.",
            "order_by",
        )


def _check_log(cases: Cases, name: str, transform: Transform, option: str) -> None:
    values, floor = numbers(cases.column(name)), -1 if transform == "log1p" else 0
    if len(bad := np.flatnonzero(values <= floor)):
        advice = " Use log1p, which allows zeros." if np.nanmin(values) == 0 else ""
        raise InputError(
            f"{name} must be above {number(floor, 1)} for this transform, but "
            f"{cases.name_rows(bad[:1])} holds {number(values[bad[0]])}.{advice}",
            option,
        )


def default_merging(cases: Cases) -> dict[str, int]:
    labelled = (k for k in cases.features if cases.dataset.kinds[k] in ("categorical", "text"))
    columns = {name: cases.column(name).astype("category") for name in labelled}
    least = {
        name: least_rows(column.value_counts().to_numpy())
        for name, column in columns.items()
        if len(column.cat.categories) > MANY_LEVELS
    }
    return {name: rows for name, rows in least.items() if rows}


def least_rows(sizes: NDArray[Any]) -> int:
    """That a level needs to stay its own, given every level's. 0 if none are merged."""
    sizes = np.sort(sizes[sizes > 0])[::-1]
    return max(RARE_ROWS, int(sizes[MAX_LEVELS:].max(initial=0)) + 1) * (len(sizes) > MANY_LEVELS)


def _expanded(cases: Cases, spec: ModelSpec) -> ModelSpec:
    """Write the second-degree expansion out as squares and interactions."""
    kinds = cases.dataset.kinds
    distinct = {name: cases.column(name).nunique() for name in cases.features}
    numeric = {name for name in distinct if kinds[name] in ("numeric", "date")}
    squared = [k for k in distinct if k in numeric and distinct[k] > 2 and k not in spec.splines]
    widths = np.array([_width(cases, name) for name in distinct])
    terms = int(widths.sum() + len(squared) + (widths.sum() ** 2 - widths @ widths) // 2)
    if terms > MAX_EXPANDED_TERMS:
        raise InputError(
            f"The second-degree expansion of {count(len(widths), 'column')} has {terms:,} terms, "
            f"past the limit of {MAX_EXPANDED_TERMS:,}. Choose fewer features.",
            "quadratic",
        )
    return spec.revise(
        powers=spec.powers | {name: max(2, spec.powers.get(name, 1)) for name in squared},
        interactions=[*spec.interactions, *combinations(cases.features, 2)],
        quadratic=False,
    )
