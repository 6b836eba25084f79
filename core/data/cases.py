"""The rows of a table that a model learns from, with their outcomes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.data.dataset import Dataset
from core.data.sampling import sample_rows
from core.data.transforms import response_name, response_of
from core.families.family import Family, Words
from core.spec import ModelSpec


@dataclass(frozen=True, eq=False)
class Cases:
    """A view: the table itself is never copied."""

    dataset: Dataset
    spec: ModelSpec
    positions: Ints  # into dataset.frame, ascending
    outcome: Floats  # the target in its own units, or the index of its class
    weights: Floats | None
    classes: tuple[str, ...]  # (negative, positive); empty for regression

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def features(self) -> tuple[str, ...]:
        return self.spec.features or ()

    @property
    def family(self) -> Family:
        return self.spec.method.family

    @property
    def words(self) -> Words:
        """The family's words, about this target."""
        names = {
            "response": response_name(self.spec),
            "positive": self.spec.positive or "a class",
            "Residual": "Residual" if self.weights is None else "Weighted residual",
        }
        return Words(*(text.format_map(names) for text in self.family.words))

    @cached_property
    def response(self) -> Floats:
        """What the linear model is fitted to: the outcome, after any transform."""
        return response_of(self.outcome, self.spec)

    @property
    def weights_or_ones(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def clusters(self) -> Ints | None:
        """Each case's group, from 0, where the spec says that cases are not independent."""
        if not self.spec.groups:
            return None
        return pd.factorize(self.column(self.spec.groups), sort=True)[0].astype(np.int64)

    @property
    def row_numbers(self) -> Ints:
        """Data rows, counted from 1. They are for storing: `name_rows` is for showing."""
        return self.positions + 1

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
        values = self.dataset.frame[name]
        if len(values) == len(self):
            return values
        return pd.Series(values.array.take(self.positions), name=name, copy=False)

    def take(self, rows: Ints) -> Self:
        """Keep these cases, given in ascending order."""
        if len(rows) == len(self):
            return self
        weights = None if self.weights is None else self.weights[rows]
        return replace(
            self, positions=self.positions[rows], outcome=self.outcome[rows], weights=weights
        )

    def earlier_rows(self) -> Ints:
        """How many cases come before each in time: by `order_by`, or else in the file."""
        if self.spec.order_by is None:
            return np.arange(len(self))
        return self.column(self.spec.order_by).rank(method="min").to_numpy().astype(np.int64) - 1

    @cached_property
    def time_order(self) -> Ints:
        """The cases from first to last. Those of one moment keep the file's order."""
        return np.argsort(self.earlier_rows(), stable=True)

    def under(self, spec: ModelSpec) -> Self:
        return replace(self, spec=spec)

    def revised(self, **changes: Any) -> Self:
        return self.under(self.spec.revise(**changes))

    @cached_property
    def strata(self) -> list[Ints]:
        """The cases of each class; without classes, all of them as one."""
        members = [np.flatnonzero(self.outcome == label) for label in range(len(self.classes))]
        return members or [np.arange(len(self))]

    def smallest_class(self) -> int:
        return min(map(len, self.strata))

    def sample(self, most: int) -> Ints:
        """A seeded sample of about this many cases, in which a rare class keeps its rows."""
        if len(self) <= most:
            return np.arange(len(self))
        share, seed = most // len(self.strata), self.spec.seed
        return np.sort(np.concatenate([s[sample_rows(len(s), share, seed)] for s in self.strata]))
