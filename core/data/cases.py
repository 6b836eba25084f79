"""The rows of a table that a model learns from, with their outcomes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.data.cells import as_time
from core.data.copies import originals
from core.data.dataset import Dataset
from core.data.sampling import sample_rows
from core.data.transforms import offset_of, response_name, response_of
from core.families.family import Family, Words
from core.solvers.linalg.linked_sets import linked_sets
from core.spec import ModelSpec


@dataclass(frozen=True, eq=False)
class Cases:
    """A view: the table itself is never copied."""

    dataset: Dataset
    spec: ModelSpec
    positions: Ints  # into dataset.frame, ascending; a row with a frequency is repeated
    outcome: Floats  # the target in its own units, the index of its class, or its share of trials
    weights: Floats | None  # times any trials
    classes: tuple[str, ...]  # (negative, positive); empty for regression

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def features(self) -> tuple[str, ...]:
        return self.spec.features or ()

    @cached_property
    def family(self) -> Family:
        return self.spec.method.family

    @property
    def words(self) -> Words:
        """The family's words, about this target."""
        names = {
            "response": response_name(self.spec),
            "positive": self.spec.positive or "a class",
            "Residual": "Residual" if self.precisions is None else "Weighted residual",
        }
        return Words(*(text.format_map(names) for text in self.family.words))

    @cached_property
    def response(self) -> Floats:
        """What the linear model is fitted to: the outcome, after any transform."""
        return response_of(self.outcome, self.spec)

    @cached_property
    def offset(self) -> Floats | None:
        return offset_of(self.dataset.frame, self.positions, self.spec.exposure, self.spec.offset)

    @cached_property
    def net_response(self) -> Floats:
        """The response, less what any offset accounts for by itself."""
        if self.offset is None or self.classes:
            return self.response
        level = self.family.level(self.response, self.weights_or_ones, self.offset)
        expected = self.family.mean(level + self.offset)
        return np.asarray(self.response - expected + expected.mean())

    @property
    def trials(self) -> Floats | None:
        name = self.spec.trials
        return (
            None if name is None else self.dataset.frame[name].to_numpy(np.float64)[self.positions]
        )

    @property
    def weights_or_ones(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def precisions(self) -> Floats | None:
        """The weights, if they say how small a row's error is and not how many it stands for."""
        return self.trials if self.spec.weight_kind in ("frequency", "sampling") else self.weights

    @property
    def counted(self) -> bool:
        """Whether the weights are frequencies that were too large to write out as rows."""
        return (
            self.weights is not None
            and self.spec.weight_kind == "frequency"
            and not self.spec.trials
        )

    def codes(self, name: str) -> Ints:
        """Each case's value of a column, from 0. Each empty cell gets a code of its own."""
        if (column := self.column(name)).dtype == "category":  # which is coded and sorted already
            own = column.cat.codes.to_numpy().astype(np.int64) + 1
            codes = np.append(-1, (np.bincount(own)[1:] > 0).cumsum() - 1).take(own)
        else:
            codes = pd.factorize(column, sort=True)[0].astype(np.int64)
        if (empty := codes < 0).any():
            codes[empty] = codes.max() + 1 + pd.factorize(self.positions[empty])[0]
        return codes

    @cached_property
    def copies(self) -> Ints | None:
        """A code from 0 that copies of one row share, if the spec allows for copies."""
        if not self.spec.copies:
            return None
        firsts = originals(self.dataset)  # without them, the copies are the repeats of a frequency
        return pd.factorize(self.positions if firsts is None else firsts[self.positions])[0]

    @property
    def distinct(self) -> Ints:
        """The cases that are not copies of earlier ones."""
        if self.copies is None:
            return np.arange(len(self))
        return np.unique(self.copies, return_index=True)[1]

    @cached_property
    def clusters(self) -> Ints | None:
        """A code from 0 for the cases that depend on each other, as a group or as copies."""
        if not self.spec.groups:
            return self.copies
        groups = self.codes(self.spec.groups)
        if self.copies is None:
            return groups
        return linked_sets(groups, groups.max() + 1 + self.copies)

    @property
    def known_groups(self) -> bool:
        """Whether the model gives each group an effect, and so is for new rows of these groups."""
        name = self.spec.groups
        as_levels = name in self.features and self.dataset.kinds[name] in ("categorical", "text")
        return as_levels or name in self.spec.absorb

    @property
    def kept_together(self) -> Ints | None:
        """A code from 0 for the cases that must share a fold."""
        return self.copies if self.known_groups else self.clusters

    @property
    def row_numbers(self) -> Ints:
        """Data rows, counted from 1. They are for storing: `name_rows` is for showing."""
        return self.positions + 1

    @property
    def table_rows(self) -> Ints:
        """The positions without the repeats of a frequency."""
        return self.positions[np.diff(self.positions, prepend=-1) > 0]

    def name_rows(self, cases: Ints) -> str:
        return self.dataset.name_rows(self.positions[cases] + 1)

    @property
    def labels(self) -> tuple[bool | int | float | str, ...]:
        """The classes as the table holds them, so that predictions compare equal to the target."""
        if self.dataset.kinds[self.spec.target] == "numeric":
            numbers = map(float, self.classes)
            return tuple(int(value) if value.is_integer() else value for value in numbers)
        if set(self.classes) == {"False", "True"}:
            return tuple(label == "True" for label in self.classes)
        return self.classes

    def column(self, name: str) -> "pd.Series[Any]":
        values = self.dataset.columns[name]
        if len(values) == len(self) and self.spec.weight_kind != "frequency":
            return values
        return pd.Series(values.array.take(self.positions), name=name, copy=False)

    def take(self, rows: Ints | slice) -> Self:
        """Keep these cases, given in ascending order."""
        if len(positions := self.positions[rows]) == len(self):
            return self
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, positions=positions, outcome=self.outcome[rows], weights=weights)

    @cached_property
    def moments(self) -> Ints:
        """Each case's place in time, from 0: by `order_by`, or else in the file.

        A copy has the time of its original.
        """
        times = (
            as_time(self.column(name))
            if (name := self.spec.order_by)
            else pd.Series(self.positions)
        )
        if self.copies is not None:
            times = times.iloc[self.distinct[self.copies]]
        return times.rank(method="dense", na_option="top").to_numpy().astype(np.int64) - 1

    def timed_by(self, name: str | None) -> Self:
        """With this column as the time, whatever the folds."""
        return self.under(self.spec.model_copy(update={"order_by": name}))

    @cached_property
    def time_order(self) -> Ints:
        """The cases from first to last. Those of one moment keep the file's order."""
        return np.argsort(self.moments, stable=True) if self.spec.order_by else np.arange(len(self))

    def under(self, spec: ModelSpec) -> Self:
        return replace(self, spec=spec)

    def revised(self, **changes: Any) -> Self:
        return self.under(self.spec.revise(**changes))

    def shared_with(self, other: Self) -> Self:
        """The cases that `other` has too. A row with a frequency counts as often as there."""
        return self.take(np.flatnonzero(np.isin(self._identities, other._identities)))

    @property
    def _identities(self) -> Ints:
        if self.spec.weight_kind != "frequency":
            return self.positions
        repeat = np.arange(len(self)) - np.searchsorted(self.positions, self.positions)
        return np.asarray(self.positions + repeat * len(self.dataset.frame))

    @cached_property
    def strata(self) -> list[Ints]:
        """The cases of each class. Numbers and ordered classes are all one."""
        classes = 0 if self.spec.offers("ordered") else len(self.classes)
        members = [np.flatnonzero(self.outcome == label) for label in range(classes)]
        return members or [np.arange(len(self))]

    def smallest_class(self) -> int:
        return min(map(len, self.strata))

    def sample(self, most: int) -> Ints:
        """A seeded sample of about this many cases, in which a rare class keeps its rows."""
        if len(self) <= most:
            return np.arange(len(self))
        share, seed = most // len(self.strata), self.spec.seed
        return np.sort(np.concatenate([s[sample_rows(len(s), share, seed)] for s in self.strata]))
