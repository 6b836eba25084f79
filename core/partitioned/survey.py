"""A first pass, for what a sample cannot tell: every level and group, even periods, mean weight."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from core.data.cells import as_time, numbers
from core.data.folds import dealt, hashed_folds
from core.errors import InputError
from core.fitting.columns import least_rows
from core.partitioned.blocks import COPIES, MAX_CLUSTERS, TIME, Recipe, Table
from core.progress import Progress
from core.terms.encoders import CategoryEncoder
from core.terms.model_data import Sums

MAX_TERMS = 500  # every pass moves a matrix of this size for each fold
TIME_ROWS = 100_000  # drawn singly, for periods more even than the sample's runs would give


class Counts(Counter[Any]):
    """Of labels, until there are too many to hold."""

    @property
    def overflowed(self) -> bool:
        return None in self

    def __add__(self, other: Counter[Any]) -> "Counts":
        self.update(other)
        return Counts([None]) if self.overflowed or len(self) > MAX_CLUSTERS else self


def _survey(recipe: Recipe, stride: int, frame: pd.DataFrame, start: int) -> Sums:
    total = Sums()
    for cases, rows in recipe.cases(frame, start):
        if time := recipe.spec.order_by:
            drawn = hashed_folds(rows, stride, recipe.spec.seed) == 0
            total += Sums(times=[numbers(as_time(cases.column(time)))[drawn]])
        columns = {f"levels {e.column}": cases.column(e.column) for e in _categories(recipe)}
        for way in _groupings(recipe):
            keys = columns[f"groups {way}"] = pd.Series(recipe.keys(cases, way))
            columns[f"rare {way}"] = keys[
                (cases.outcome == recipe.rare_class) & bool(cases.classes)
            ]
        if weights := recipe.spec.weights:
            total += Sums(weight=numbers(cases.column(weights)).sum(), rows=len(cases))
        total += Sums(
            {
                name: Counts() + Counter({k: n for k, n in cells.value_counts().items() if n})
                for name, cells in columns.items()
            }
        )
    return total


def surveyed(table: Table, rare_levels: dict[str, int] | None, progress: Progress) -> Table:
    recipe, found = table.recipe, Sums()
    sampling, timed = recipe.spec.weight_kind == "sampling", recipe.spec.order_by
    if _categories(recipe) or _groupings(recipe) or sampling or timed:
        stride = max(len(table.source) // TIME_ROWS, 1)
        found = table.sum(partial(_survey, recipe, stride), progress, "Counting levels")
    if timed:
        recipe = recipe.with_periods(np.concatenate(found["times"]))
    if sampling:
        recipe = replace(recipe, mean_weight=found["weight"] / found["rows"])
    return replace(table, recipe=_with_groups(_with_levels(recipe, found, rare_levels), found))


def _categories(recipe: Recipe) -> list[CategoryEncoder]:
    return [each for each in recipe.design.encoders if isinstance(each, CategoryEncoder)]


def _groupings(recipe: Recipe) -> set[str]:
    return set(recipe.ways) - {TIME, COPIES}


def _with_levels(recipe: Recipe, found: Sums, rare_levels: dict[str, int] | None) -> Recipe:
    spec = recipe.spec
    learned, least = {}, dict(rare_levels or {})
    for encoder in _categories(recipe):
        name, counts = encoder.column, Counter[str]()
        if (seen := found[f"levels {name}"]).overflowed:
            raise InputError(f"{name} has over {MAX_CLUSTERS:,} levels. Leave it out.", "features")
        usual = {level.casefold(): level for level in (*encoder.merged, *encoder.levels)}
        for level, size in seen.items():
            counts[level if level in encoder.levels else usual.get(level.casefold(), level)] += size
        if rare_levels is None and (rows := least_rows(np.array([*counts.values()]))):
            least[name] = rows
        spec = spec.model_copy(update={"rare_levels": least})
        learned[name] = CategoryEncoder.of_counts(name, counts, spec, encoder.fill)
    encoders = [learned.get(each.column, each) for each in recipe.design.encoders]
    design = recipe.design.replacing(encoders=encoders, covariances=None)
    if len(design.terms) > MAX_TERMS:
        raise InputError(
            f"The model has {len(design.terms):,} terms, past the limit of {MAX_TERMS} for a "
            "table in partitions. Use fewer columns, or merge rare levels.",
            "features",
        )
    return replace(recipe, spec=spec, design=design)


def _with_groups(recipe: Recipe, found: Sums) -> Recipe:
    groups = {
        way: pd.Index(sorted(keys), dtype=np.uint64)
        for way in recipe.ways
        if (keys := found.get(f"groups {way}")) and not keys.overflowed
    }
    folds = recipe.folds
    if way := recipe.kept_together:
        sizes = rare = np.ones(MAX_CLUSTERS, dtype=np.int64)
        if way in groups:
            sizes, rare = (
                np.array([found[f"{name} {way}"][key] for key in groups[way]])
                for name in ("groups", "rare")
            )
        ids = dealt(sizes, rare, len(folds), recipe.spec.seed)
        folds = replace(folds, ids=ids, sizes=sizes, rare=rare)
    return replace(recipe, groups=groups, folds=folds)
