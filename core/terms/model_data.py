"""Cases with their model matrix, and the same split into folds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import pairwise
from operator import add
from typing import Any, Self

import numpy as np

from core.arrays import Floats, Ints
from core.data.cases import Cases
from core.data.folds import NEVER_HELD_OUT, Folds
from core.errors import InputError
from core.progress import Progress, silent
from core.solvers.glm.absorbed import absorbing
from core.solvers.linalg.fixed_effects import Within
from core.solvers.linalg.matrix import Matrix
from core.solvers.linalg.row_blocks import row_blocks
from core.solvers.threads import MIN_SHARED_CELLS, in_parts
from core.spec import ModelSpec
from core.terms.design import Design
from core.terms.encoders import UNSEEN, CategoryEncoder

MAX_DESIGN_CELLS = 500_000_000  # 4 GB of float64
BLOCK_ROWS_PER_TERM = 20  # so that a block's rows outweigh its sums of products


class Sums(dict[Any, Any]):
    """Named totals, which add up by name."""

    def __add__(self, other: Self) -> "Sums":
        both = self.keys() & other.keys()
        return Sums({**self, **other, **{name: self[name] + other[name] for name in both}})


@dataclass(frozen=True, eq=False)
class ModelData:
    """All that an estimator sees: X with any offset, y, weights, clusters and row numbers."""

    cases: Cases
    design: Design
    matrix: Matrix  # (cases, terms)
    around: Floats | None = None  # the η at which effects are absorbed, if not the plain fit's
    folds: Folds | None = None  # where sums are taken fold by fold

    @classmethod
    def of(cls, cases: Cases, design: Design | None = None) -> Self:
        design = design or Design.learn(cases)
        if len(cases) * len(design.terms) > MAX_DESIGN_CELLS:
            widest = max(design.groups, key=lambda group: len(group.indices))
            raise InputError(
                f"{len(cases):,} rows by {len(design.terms):,} terms is past the limit of "
                f"{MAX_DESIGN_CELLS:,} cells. Use fewer rows or columns; the widest is "
                f"{widest.name}, with {len(widest.indices):,} terms."
            )
        return cls(cases, design, design.matrix(cases.dataset.frame, cases.positions))

    @property
    def spec(self) -> ModelSpec:
        return self.cases.spec

    @cached_property
    def within(self) -> Within | None:
        cases = self.cases
        return absorbing(cases.family, self.matrix, cases.response, cases.weights, self.around)

    def demeaned(self, matrix: Matrix | None = None) -> Matrix:
        """Its own rows or others, less any absorbed effects."""
        matrix = self.matrix if matrix is None else matrix
        return self.within(matrix) if self.within else matrix

    def take(self, rows: Ints | slice) -> "ModelData":
        """Keep these rows, given in ascending order."""
        if (cases := self.cases.take(rows)) is self.cases:
            return self
        folds = None if self.folds is None else replace(self.folds, ids=self.folds.ids[rows])
        return ModelData(cases, self.design, self.matrix.take(rows), folds=folds)

    def sum(
        self, work: Callable[["ModelData"], Sums], progress: Progress = silent, step: str = ""
    ) -> Sums:
        """The total of `work` over blocks of the rows, which threads take side by side."""
        progress(0, step)
        rows, width = self.matrix.dense.shape
        height = max(
            (MIN_SHARED_CELLS - 1) // max(width, 1), BLOCK_ROWS_PER_TERM * len(self.design.terms)
        )

        def over(span: slice) -> Sums:
            count = -(-(span.stop - span.start) // height)
            edges = np.linspace(span.start, span.stop, count + 1).astype(int).tolist()
            return reduce(add, (work(self.take(slice(*ends))) for ends in pairwise(edges)))

        return reduce(add, in_parts(over, rows, width))

    def training(self, fold: int) -> "ModelData":
        """This fold's training rows. Here they are not cut into folds again."""
        assert self.folds is not None
        rows = self.folds.training(fold)
        return replace(self.take(rows), folds=Folds("", np.full(len(rows), NEVER_HELD_OUT)))

    def for_fold(self, fold: int) -> "ModelData":
        """All the rows, with the terms that this fold learned. Here the folds share them."""
        return self

    @cached_property
    def by_fold(self) -> dict[int, Ints]:
        """The rows of each fold that has any here."""
        assert self.folds is not None
        ids = self.folds.ids
        present = np.flatnonzero(np.bincount(ids - NEVER_HELD_OUT)) + NEVER_HELD_OUT
        return {fold: np.flatnonzero(ids == fold) for fold in present.tolist()}

    def under(self, spec: ModelSpec) -> Self:
        return replace(self, cases=self.cases.under(spec))

    def weighted(self, weights: Floats) -> "ModelData":
        return replace(self, cases=replace(self.cases, weights=weights))


@dataclass(frozen=True, eq=False)
class Split:
    """One fold. Its design has seen the training rows only."""

    whole: ModelData
    design: Design
    find_training_rows: Callable[[], Ints]  # a fit from sums never asks
    held_out_rows: Ints

    @cached_property
    def training_rows(self) -> Ints:
        return self.find_training_rows()

    def training(self, rows: Ints | None = None) -> ModelData:
        """Of all the training rows, or of these."""
        rows = self.training_rows if rows is None else rows
        return ModelData(self.whole.cases.take(rows), self.design, self._matrix(rows))

    def held_out(self) -> Matrix:
        return self._matrix(self.held_out_rows)

    def held_out_blocks(self) -> Iterator[tuple[Ints, Matrix]]:
        """The held-out rows with their terms, a few at a time."""
        for span in row_blocks(len(self.held_out_rows), self.whole.matrix.dense.shape[1]):
            yield self.held_out_rows[span], self._matrix(self.held_out_rows[span])

    def _matrix(self, rows: Ints) -> Matrix:
        if self.design is self.whole.design or self.design.matches(self.whole.design):
            return self.whole.matrix.take(rows)
        cases = self.whole.cases
        return self.design.matrix(
            cases.dataset.frame, cases.positions[rows], coded=self.whole.matrix.sparse is not None
        )


@dataclass(frozen=True, eq=False)
class Partition:
    whole: ModelData
    folds: Folds
    learn: Callable[[Cases, Design], Design] = Design.learn

    @property
    def data(self) -> ModelData:
        """The whole, with its folds."""
        return replace(self.whole, folds=self.folds)

    @cached_property
    def _designs(self) -> list[Design]:
        return [
            self.learn(self.whole.cases.take(training), self.whole.design)
            for training, _ in self.folds
        ]

    @cached_property
    def shares_matrix(self) -> bool:
        """Whether one matrix, less each fold in turn, is every fold's training set."""
        return not (self.folds.forward or self.whole.design.absorbed) and all(
            design.matches(self.whole.design) for design in self._designs
        )

    @cached_property
    def scored(self) -> Cases:
        """Out-of-time folds never hold out the earliest rows; other folds hold out them all."""
        return self.whole.cases.take(self.folds.scored)

    def __iter__(self) -> Iterator[Split]:
        for fold, (design, rows) in enumerate(zip(self._designs, self.folds.held_out, strict=True)):
            yield Split(self.whole, design, partial(self.folds.training, fold), rows)

    def unseen_levels(self) -> int:
        """Held-out cells whose level their fold never saw."""
        total = 0
        for split in self:
            for encoder in filter(lambda e: e.kind == "categorical", split.design.encoders):
                same = encoder.matches(
                    self.whole.design.by_column.get(encoder.column), imputed=False
                )
                if isinstance(encoder, CategoryEncoder) and (encoder.merged or not same):
                    cells = self.whole.cases.take(split.held_out_rows).column(encoder.column)
                    total += int((encoder.codes(cells) == UNSEEN).sum())
        return total
