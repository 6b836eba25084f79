"""Folds that a worker can look up, for rows that it sees one block at a time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from core.arrays import Bools, Ints
from core.data.folds import NEVER_HELD_OUT, Folds, dealt

LEFT_OUT = -2  # in a fold's training set, the rows that it never sees


def in_time(reached: Bools, count: int, first: int = 0) -> Ints:
    """The folds of equal periods, as `make_folds` cuts time. Those up to the `first` only train.

    Where many rows share a moment they all lie in its first period, and the next are not `reached`.
    """
    blocks = (np.arange(1, len(reached) + 1) * (count + 1) - 1) // len(reached)  # by their ends
    blocks = np.maximum(blocks, blocks[first])
    return np.asarray(np.searchsorted(np.unique(blocks[reached])[1:], blocks, "right") - 1)


@dataclass(frozen=True)
class UnitFolds:
    """A unit is a period of time, a cluster, or a hash of the row's number."""

    ids: Ints  # each unit's fold
    sizes: Ints  # in proportion to its rows
    rare: Ints  # and to those of the rarer class
    forward: bool
    seed: int

    @classmethod
    def alike(cls, ids: Ints, seed: int) -> Self:
        return cls(ids, np.ones_like(ids), np.ones_like(ids), forward=False, seed=seed)

    def __len__(self) -> int:
        return int(self.ids.max()) + 1

    def of(self, units: Ints) -> Folds:
        return Folds("", self.ids[units], self.forward)

    def within(self, fold: int) -> Self:
        """This fold's training rows, in folds of their own if there is room for two."""
        kept = Folds("", self.ids, self.forward).training(fold)
        kept = kept[self.ids[kept] != LEFT_OUT]
        if self.forward:
            inner = in_time(self.sizes[kept] > 0, len(self))
        else:
            inner = dealt(self.sizes[kept], self.rare[kept], min(len(self), len(kept)), self.seed)
        ids = np.full_like(self.ids, LEFT_OUT)
        ids[kept] = inner if inner.max() > 0 else NEVER_HELD_OUT
        return replace(self, ids=ids)
