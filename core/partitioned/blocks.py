"""Partitions as the `ModelData` that an estimator sees, a block of rows at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, Self

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.data.cases import Cases
from core.data.cells import as_labels, as_time, numbers
from core.data.dataset import Dataset
from core.data.folds import FOLDS, NEVER_HELD_OUT, Folds, hashed_folds
from core.data.sampling import sample_rows
from core.data.target import label_places
from core.errors import InputError
from core.fitting.prepare import usable_rows
from core.inference.newey_west import MAX_PERIODS
from core.partitioned.source import RUN_ROWS, Source
from core.partitioned.unit_folds import LEFT_OUT, UnitFolds, in_time
from core.progress import Progress, silent
from core.read_options import Conventions, Kind, ReadOptions
from core.reading.declared import as_declared
from core.reading.frames import type_frame
from core.run import Run
from core.spec import ModelSpec
from core.terms.design import Design
from core.terms.encoders import NumericEncoder
from core.terms.model_data import ModelData, Sums

BLOCK_ROWS = 50_000
# More clusters are pooled at random into this many, which leaves the errors as valid.
MAX_CLUSTERS = 50_000
COPIES, TIME = "(copies)", "(time)"
MANY_GROUPS = 1_000  # with more, every fold has much the same rows as the whole
FOLD_SAMPLE_ROWS = 50_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Block(ModelData):
    clusters: dict[str, Ints]  # each row's code, in every way that errors may be shared


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs to turn cells into blocks. It holds no rows."""

    spec: ModelSpec
    design: Design
    classes: tuple[str, ...]
    names: dict[Any, str]  # from the source's columns to the table's
    kinds: dict[str, Kind]
    like: Conventions
    folds: UnitFolds
    ways: tuple[str, ...]  # columns of groups, COPIES or TIME
    times: Floats  # the quantiles of the time, or of the rows' numbers, that end each period
    every_class_by: float  # the time by which the sample has met each class
    groups: dict[str, "pd.Index[Any]"]  # the hashes of each way's clusters, if they are few
    kept_together: str | None  # the way whose clusters each lie in one fold
    rare_class: int
    mean_weight: float = 1.0  # of sampling weights, which count only relative to it

    @classmethod
    def of(cls, run: Run, source: Source) -> Self:
        spec, table, errors = run.spec, run.dataset, run.errors
        copies = spec.copies and spec.weight_kind != "frequency"
        ways = [spec.groups or (COPIES if copies else None), errors and errors.crossed]
        if errors and errors.kind == "newey_west":
            ways = [TIME, ways[0]]
        time = (errors and errors.time) or spec.order_by
        spec = spec.model_copy(update={"order_by": time})
        used = {*spec.columns, *filter(None, ways)}
        names = dict(zip(source.frame.columns, table.kinds, strict=True))
        cases, count = run.cases, int(run.rows.folds.max()) + 1
        times = np.linspace(0, len(source), len(cases), dtype=np.float64)
        times = numbers(as_time(cases.column(time))) if time else times
        folds = UnitFolds.alike(np.arange(count**2) % count, spec.seed)
        together = COPIES if cases.known_groups else spec.groups or COPIES
        recipe = cls(
            spec.model_copy(
                update={"folds": "out_of_time" if run.spec.out_of_time else "shuffled"}
            ),
            run.predictor.design,
            run.predictor.classes,
            {label: name for label, name in names.items() if name in used},
            {name: kind for name, kind in table.kinds.items() if name in used},
            run.predictor.conventions,
            folds,
            tuple(way for way in ways if way),
            times,
            max(float(times[each].min()) for each in cases.strata),
            {},
            together if together in ways and not run.spec.out_of_time else None,
            int(np.argmin([len(each) for each in cases.strata])),
        )
        return recipe.with_periods(times)

    def with_periods(self, times: Floats) -> Self:
        ends = np.nanquantile(times, np.arange(1, MAX_PERIODS) / MAX_PERIODS, method="lower")
        folds, spec = self.folds, self.spec
        if spec.folds == "out_of_time":
            reached = np.diff(ends, prepend=-np.inf, append=np.nanmax(times)) > 0
            first = int(np.searchsorted(ends, self.every_class_by))
            ids = in_time(reached, spec.fold_count or FOLDS, first)
            folds = UnitFolds(ids, 1 * reached, 1 * reached, forward=True, seed=spec.seed)
        return replace(self, times=ends, folds=folds)

    def cases(self, frame: pd.DataFrame, start: int) -> Iterator[tuple[Cases, Ints]]:
        """The usable rows, and their numbers in the whole table."""
        for first in range(0, len(frame), BLOCK_ROWS):
            cells = frame.iloc[first : first + BLOCK_ROWS].rename(columns=self.names)
            cells = cells.set_axis(pd.RangeIndex(len(cells)) + (start + first + 1))
            table = type_frame(cells, ReadOptions(kinds=self.kinds), self.like)
            table = as_declared(table, self.spec)
            if len(positions := np.flatnonzero(usable_rows(table, self.spec)[0])):
                yield self._cases(table, positions), start + first + positions

    def _cases(self, table: Dataset, positions: Ints) -> Cases:
        spec, frame = self.spec, table.frame
        target = frame[spec.target].iloc[positions]
        outcome = label_places(as_labels(target), self.classes) if self.classes else numbers(target)
        weights = (
            numbers(frame[spec.weights])[positions] / self.mean_weight if spec.weights else None
        )
        if spec.trials:
            trials = numbers(frame[spec.trials])[positions]
            outcome, weights = outcome / trials, trials * (1 if weights is None else weights)
        if np.isnan(outcome).any():
            where = table.name_rows(positions[np.isnan(outcome)] + 1)
            raise InputError(f"{spec.target} has a third class in {where}.", "target")
        if rule := spec.method.family.validate(outcome):
            raise InputError(
                f"{spec.method.model.title} needs {spec.target} to be {rule}.", "model"
            )
        return Cases(table, spec, positions, outcome, weights, self.classes)

    def blocks(self, frame: pd.DataFrame, start: int) -> Iterator[ModelData]:
        for cases, rows in self.cases(frame, start):
            with np.errstate(invalid="ignore", divide="ignore"):
                data, response = ModelData.of(cases, self.design), cases.response
            if not (known := np.isfinite(data.matrix.dense.sum(axis=1) + response)).all():
                raise InputError(
                    f"A value in {cases.name_rows(np.flatnonzero(~known))} has no log."
                )
            clusters = {way: self._clusters(cases, rows, way) for way in self.ways}
            folds = self.folds_of(cases, rows, clusters)
            block = Block(cases, self.design, data.matrix, folds=folds, clusters=clusters)
            if len(kept := np.flatnonzero(folds.ids != LEFT_OUT)):
                yield block.take(kept)

    def keys(self, cases: Cases, way: str) -> Any:
        """A hash of each row's cluster. Rows without a group are each their own."""
        frame = cases.dataset.frame.iloc[cases.positions]
        floats = {name: np.float64 for name, cells in frame.items() if cells.dtype.kind == "i"}
        own = pd.util.hash_pandas_object(frame.astype(floats), index=False).to_numpy()
        if way == COPIES:
            return own
        labels = as_labels(frame[way])
        return np.where(labels.isna(), own, pd.util.hash_pandas_object(labels, index=False))

    def count(self, way: str) -> int:
        return MAX_PERIODS if way == TIME else len(self.groups.get(way, range(MAX_CLUSTERS)))

    def _clusters(self, cases: Cases, rows: Ints, way: str) -> Ints:
        if way == TIME:
            return self._periods(cases, rows)
        keys = self.keys(cases, way)
        codes = self.groups[way].get_indexer(keys) if way in self.groups else keys % MAX_CLUSTERS
        return np.asarray(codes, dtype=np.int64)

    def _periods(self, cases: Cases, rows: Ints) -> Ints:
        times = numbers(as_time(cases.column(name))) if (name := self.spec.order_by) else rows
        return np.asarray(np.searchsorted(self.times, times))

    def folds_of(self, cases: Cases, rows: Ints, clusters: dict[str, Ints] | None = None) -> Folds:
        if way := self.kept_together:
            return self.folds.of(clusters[way] if clusters else self._clusters(cases, rows, way))
        if self.folds.forward:
            return self.folds.of(self._periods(cases, rows))
        return self.folds.of(hashed_folds(rows, len(self.folds.ids), self.spec.seed))

    @property
    def folds_differ(self) -> bool:
        """Whether a fold trains on rows unlike the whole: on earlier times, or on a few groups."""
        way = self.kept_together
        return self.folds.forward or (way is not None and self.count(way) < MANY_GROUPS)


@dataclass(frozen=True)
class Table:
    source: Source
    recipe: Recipe
    passes: list[int]  # the bytes that each has moved

    def sum(self, work: Callable[[pd.DataFrame, int], Sums], progress: Progress, step: str) -> Sums:
        total = Sums()
        self.passes.append(0)
        for sums in self.source.each(work, progress, step, list(self.recipe.names)):
            self.passes[-1] += sum(getattr(each, "nbytes", 0) for each in sums.values())
            total += sums
        return total


@dataclass(frozen=True, eq=False, kw_only=True)
class PartitionedData(ModelData):
    """It holds the rows of a sample, and its sums are over every row."""

    table: Table
    inner: bool  # as in memory, the folds within a fold share its design

    @classmethod
    def over(cls, table: Table, sample: ModelData, *, inner: bool = False) -> Self:
        """The sample's own folds only say how many there are."""
        count, rows = len(table.recipe.folds), np.arange(len(sample.cases))
        ids = rows % count if count else np.full_like(rows, NEVER_HELD_OUT)
        folds = Folds("", ids, table.recipe.folds.forward)
        table = replace(table, recipe=replace(table.recipe, design=sample.design))
        own = sample.cases, sample.design, sample.matrix
        return cls(*own, folds=folds, table=table, inner=inner)

    def sum(
        self, work: Callable[[Block], Sums], progress: Progress = silent, step: str = ""
    ) -> Sums:
        return self.table.sum(partial(_over_blocks, self.table.recipe, work), progress, step)

    def training(self, fold: int) -> "PartitionedData":
        recipe = replace(self.table.recipe, folds=self.table.recipe.folds.within(fold))
        return self.over(replace(self.table, recipe=recipe), self._samples[fold], inner=True)

    def for_fold(self, fold: int) -> "PartitionedData":
        sample = self._samples[fold]
        return self if sample.design is self.design else self.over(self.table, sample, inner=True)

    @cached_property
    def _samples(self) -> list[ModelData]:
        """Of each fold's training rows."""
        recipe, cases = self.table.recipe, self.cases
        if self.inner or not recipe.folds_differ:
            return [self] * len(recipe.folds)
        # The sample's rows are labelled with their numbers in the table, from 1.
        folds = recipe.folds_of(cases, cases.dataset.row_labels.to_numpy()[cases.positions] - 1)
        every = (folds.training(fold) for fold in range(len(recipe.folds)))
        return [self._learned(own) if len(own) >= RUN_ROWS else self for own in every]

    def _learned(self, rows: Ints) -> ModelData:
        """Some of these rows, with knots, centres and ranges that owe nothing to the others."""
        cases = self.cases.take(rows)
        design = self.design.replacing(
            encoders=[
                NumericEncoder.learn(cases.column(each.column), self.spec)
                if isinstance(each, NumericEncoder) and not each.fixed
                else each
                for each in self.design.encoders
            ]
        )
        few = cases.take(sample_rows(len(cases), FOLD_SAMPLE_ROWS, self.spec.seed))
        return ModelData.of(few, self.design if design.matches(self.design) else design)


def _over_blocks(
    recipe: Recipe, work: Callable[[Any], Sums], frame: pd.DataFrame, start: int
) -> Sums:
    return reduce(add, map(work, recipe.blocks(frame, start)), Sums())
