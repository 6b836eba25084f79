"""Splitting cases for cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from core.arrays import Ints
from core.data.cases import Cases
from core.errors import InputError

FOLDS = 5
SMALL_TABLE = 200  # below this, ten folds leave each fit more rows to learn from
MAX_LEAVE_ONE_OUT = 1_000  # one fit per row; with more rows, five folds give the same answer
NEVER_HELD_OUT = -1
HASHED_ROWS, HASHED_CLASS_ROWS = 200_000, 10_000  # with more, chance alone makes folds alike
EVEN_FOLD = 0.8  # of the mean size


@dataclass(frozen=True)
class Folds:
    description: str
    ids: Ints  # each case's fold, from 0
    forward: bool = False  # a fold is predicted from the earlier ones alone
    stratified: bool = False  # every fold has the same mix of classes

    def __len__(self) -> int:
        return int(self.ids.max()) + 1

    def __iter__(self) -> Iterator[tuple[Ints, Ints]]:
        """Yield the training rows and the held-out rows of each fold."""
        return ((self.training(fold), rows) for fold, rows in enumerate(self.held_out))

    def training(self, fold: int) -> Ints:
        return np.flatnonzero(self.ids < fold if self.forward else self.ids != fold)

    @cached_property
    def held_out(self) -> list[Ints]:
        order = np.argsort(self.ids.astype(np.int16), stable=True)  # in linear time
        return np.split(order, np.cumsum(np.bincount(self.ids - NEVER_HELD_OUT)))[1:-1]

    @property
    def scored(self) -> Ints:
        """The cases that get an out-of-fold prediction."""
        return np.flatnonzero(self.ids != NEVER_HELD_OUT)


def make_folds(cases: Cases) -> Folds:
    """Every training set holds every class, or InputError says why it cannot."""
    spec = cases.spec
    wanted = spec.fold_count or (10 if len(cases) < SMALL_TABLE else FOLDS)
    if spec.out_of_time:
        return _out_of_time(cases, wanted)
    if (together := cases.kept_together) is not None:
        folds = _grouped(cases, together, wanted)
    elif spec.folds == "leave_one_out":
        folds = _leave_one_out(cases)
    else:
        folds = _shuffled(cases, wanted, stratify=spec.folds != "shuffled")
    for label, name in enumerate(() if spec.offers("ordered") else cases.classes):
        if np.ptp(folds.ids[cases.outcome == label]) == 0:
            remedy = f"they share a value of {spec.groups}" if spec.groups else "stratify the folds"
            raise InputError(
                f"All the rows with {spec.target} = {name} fall in one fold: {remedy}.",
                "groups" if spec.groups else "folds",
            )
    return folds


def _shuffled(cases: Cases, wanted: int, *, stratify: bool) -> Folds:
    count = max(min(wanted, cases.smallest_class()), 2)
    description = f"{count}-fold, shuffled"
    # Dealing each known group in turn leaves some of its rows to learn its effect from.
    known = cases.spec.groups if cases.known_groups else next(iter(cases.spec.absorb), None)
    large = len(cases) > HASHED_ROWS and cases.smallest_class() > HASHED_CLASS_ROWS
    if large and not (
        known or cases.spec.folds == "stratified" or cases.spec.weight_kind == "frequency"
    ):
        ids = hashed_folds(cases.positions, count, cases.spec.seed)
        # Rows that the hash has already picked out, as an outer fold's are, would fill few folds.
        if np.bincount(ids, minlength=count).min() > EVEN_FOLD * len(ids) / count:
            return Folds(description, ids, stratified=True)
    order = np.random.default_rng(cases.spec.seed).permutation(len(cases))
    if known:
        order = order[np.argsort(cases.codes(known)[order], stable=True)]
    if stratify and (cases.classes or cases.spec.folds == "stratified"):
        labels = cases.outcome.astype(np.int16) if cases.classes else cases.outcome
        order = order[np.argsort(labels[order], kind="stable")]
        description = f"{count}-fold, stratified"
    description += f", within {known}" if known else ""
    if cases.classes and count < wanted:
        description += f" (the rarest class has only {cases.smallest_class()} rows)"
    ids = np.empty(len(cases), dtype=np.int64)
    ids[order] = np.arange(len(cases)) % count
    return Folds(description, ids, stratified=stratify)


def hashed_folds(positions: Ints, count: int, seed: int) -> Ints:
    """A row's fold by its number alone, so that a table in partitions gets the same ones."""
    hashes = pd.util.hash_array(positions.astype(np.uint64) + np.uint64(seed << 40 & 2**64 - 1))
    return (hashes % count).astype(np.int64)


def _leave_one_out(cases: Cases) -> Folds:
    if len(cases) > MAX_LEAVE_ONE_OUT:
        raise InputError(
            f"Leave-one-out is limited to {MAX_LEAVE_ONE_OUT:,} rows, and there are "
            f"{len(cases):,}. Use shuffled folds.",
            "folds",
        )
    return Folds("leave-one-out", np.arange(len(cases)))


def _grouped(cases: Cases, clusters: Ints, wanted: int) -> Folds:
    column, sizes = None if cases.known_groups else cases.spec.groups, np.bincount(clusters)
    if len(sizes) < 2:
        raise InputError(f"Grouped folds need at least two groups, and {column} has one.", "groups")
    count = len(sizes) if cases.spec.folds == "leave_one_out" else min(wanted, len(sizes))
    if count > MAX_LEAVE_ONE_OUT:
        raise InputError(
            f"Leaving one group out is limited to {MAX_LEAVE_ONE_OUT:,} groups.", "folds"
        )
    rare = np.bincount(clusters[min(cases.strata, key=len)], minlength=len(sizes))
    fold_of = dealt(sizes, rare, count, cases.spec.seed)
    how = f"grouped by {column}" if column else "with copies kept together"
    return Folds(f"{count}-fold, {how}", fold_of[clusters])


def dealt(sizes: Ints, rare: Ints, count: int, seed: int) -> Ints:
    """Groups' folds, back and forth from the largest down, to even out rows and the rare class."""
    order = np.lexsort([np.random.default_rng(seed).random(len(sizes)), -sizes, -rare])
    turn, fold_of = np.arange(len(sizes)) % (2 * count), np.empty(len(sizes), dtype=np.int64)
    fold_of[order] = np.minimum(turn, 2 * count - 1 - turn)
    return fold_of


def _out_of_time(cases: Cases, wanted: int) -> Folds:
    """Equal blocks in time order. Rows of one moment stay together."""
    column, moments = cases.spec.order_by or "file order", cases.moments
    earlier_rows = np.searchsorted(np.sort(moments), moments)
    blocks = earlier_rows * (wanted + 1) // len(cases)
    # Learning starts once there are rows of every class, and enough to fit the model.
    starts = [blocks[members].min() for members in cases.strata]
    needed = min(2 * (len(cases.features) + 1), len(cases) // 2)
    first = max([np.sort(blocks)[needed - 1], *starts])
    ids = np.unique(np.maximum(blocks, first), return_inverse=True)[1] + NEVER_HELD_OUT
    if ids.max() < 1:
        raise InputError(
            f"Out-of-time folds need rows at three or more values of {column}"
            + (", with every class among the earliest." if cases.classes else "."),
            "folds",
        )
    folds = Folds(f"{ids.max() + 1}-fold, out of time by {column}", ids, forward=True)
    later = cases.outcome[folds.scored]
    if np.ptp(later) == 0:
        raise InputError(f"{cases.spec.target} is constant in the later rows by {column}.", "folds")
    return folds
