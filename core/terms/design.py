"""The map from a table's columns to the terms of a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from pydantic import Field

from core.arrays import Bools, Floats, Ints
from core.data.cases import Cases
from core.data.cells import present
from core.errors import InputError
from core.records import Record
from core.solvers.threads import in_parts
from core.terms.encoders import CategoryEncoder, NumericEncoder

Encoder = Annotated[NumericEncoder | CategoryEncoder, Field(discriminator="kind")]

BLOCK_CELLS = 2**20  # bounds the temporary copy made while turning columns into rows
MIN_BLOCK_ROWS = 2_000  # fewer would spend the time in pandas, column by column


@dataclass(frozen=True)
class TermGroup:
    """Terms that are judged together: a column's dummies, powers or spline, or an interaction."""

    name: str
    columns: tuple[str, ...]
    indices: tuple[int, ...]
    levels: tuple[str, ...] = ()  # of a category, the reference first

    @property
    def categorical(self) -> bool:
        return bool(self.levels)


class Design(Record):
    """Terms come in this order: each column's own, indicators of empty cells, interactions."""

    encoders: tuple[Encoder, ...]
    imputed: tuple[str, ...] = ()  # columns with empty cells in training
    indicators: tuple[str, ...] = ()  # those of them whose empty cells are not another's too
    interactions: tuple[tuple[str, str], ...] = ()

    @classmethod
    def learn(cls, cases: Cases, wider: Self | None = None) -> Self:
        """`wider`, a design of more rows, lends the encoders that have nothing to learn."""
        spec, kinds = cases.spec, cases.dataset.kinds
        if spec.transformed and spec.ceiling and cases.outcome.max() > spec.ceiling:
            raise InputError(f"{spec.target} has values above the ceiling of {spec.ceiling:g}.")
        encoders: list[NumericEncoder | CategoryEncoder] = []
        gaps: dict[bytes, list[str]] = {}
        for name in cases.features:
            lent = wider.by_column.get(name) if wider and name not in wider.imputed else None
            if isinstance(lent, NumericEncoder) and lent.fixed:
                encoders.append(lent)
                continue
            column = cases.column(name)
            learner = NumericEncoder if kinds[name] in ("numeric", "date") else CategoryEncoder
            encoders.append(learner.learn(column, spec))
            if spec.missing == "impute" and not (filled := present(column)).all():
                gaps.setdefault(np.packbits(filled).tobytes(), []).append(name)
        return cls(
            encoders=tuple(encoders),
            imputed=tuple(name for names in gaps.values() for name in names),
            indicators=tuple(names[0] for names in gaps.values()),
            interactions=spec.interactions,
        )

    @cached_property
    def by_column(self) -> dict[str, NumericEncoder | CategoryEncoder]:
        return {encoder.column: encoder for encoder in self.encoders}

    @cached_property
    def _layout(self) -> tuple[tuple[str, ...], tuple[TermGroup, ...]]:
        terms: list[str] = []
        groups = []

        def add(
            name: str, columns: tuple[str, ...], own: list[str], levels: tuple[str, ...]
        ) -> None:
            if own:
                indices = tuple(range(len(terms), len(terms) + len(own)))
                groups.append(TermGroup(name, columns, indices, levels))
                terms.extend(own)

        for encoder in self.encoders:
            levels = encoder.levels if isinstance(encoder, CategoryEncoder) else ()
            add(encoder.column, (encoder.column,), encoder.terms, levels)
        for name in self.indicators:
            add(f"{name} missing", (name,), [f"{name} missing"], ("no", "yes"))
        for pair in self.interactions:
            sides = [e.terms[: e.main_terms] for e in map(self.by_column.__getitem__, pair)]
            add(":".join(pair), pair, [":".join(both) for both in product(*sides)], ())
        return tuple(terms), tuple(groups)

    @property
    def terms(self) -> tuple[str, ...]:
        return self._layout[0]

    @property
    def groups(self) -> tuple[TermGroup, ...]:
        return self._layout[1]

    @cached_property
    def term_groups(self) -> tuple[TermGroup, ...]:
        """The group of each term."""
        return tuple(group for group in self.groups for _ in group.indices)

    def matches(self, other: Self) -> bool:
        """Whether both make the same matrix, so that one copy can serve both."""
        imputed = set(self.imputed)
        return (
            (self.imputed, self.indicators) == (other.imputed, other.indicators)
            and len(self.encoders) == len(other.encoders)
            and all(
                own is theirs or own.matches(theirs, imputed=own.column in imputed)
                for own, theirs in zip(self.encoders, other.encoders, strict=True)
            )
        )

    def matrix(self, frame: pd.DataFrame, positions: Ints) -> Floats:
        """Return (rows, terms), without the constant. Cells that cannot be encoded are NaN."""
        arrays = {name: frame[name].array for name in self.by_column}
        matrix = np.empty((len(positions), len(self.terms)))
        height = max(BLOCK_CELLS // max(len(self.terms), 1), MIN_BLOCK_ROWS)

        def fill(span: slice) -> None:
            for start in range(span.start, span.stop, height):
                rows = slice(start, min(start + height, span.stop))
                np.stack(self._terms_of(arrays, positions[rows]), axis=1, out=matrix[rows])

        if self.terms:
            in_parts(fill, *matrix.shape)
        return matrix

    def _terms_of(self, arrays: Mapping[str, ExtensionArray], block: Ints) -> list[Floats]:
        unbroken = block[-1] - block[0] == len(block) - 1 and (np.diff(block) == 1).all()
        which = slice(block[0], block[-1] + 1) if unbroken else block
        cells = {name: pd.Series(a[which], copy=False) for name, a in arrays.items()}
        own = {name: encoder.encode(cells[name]) for name, encoder in self.by_column.items()}
        terms = [term for terms in own.values() for term in terms]
        terms += [np.where(present(cells[name]), 0.0, 1.0) for name in self.indicators]
        for pair in self.interactions:
            sides = [own[name][: self.by_column[name].main_terms] for name in pair]
            terms += [first * second for first, second in product(*sides)]
        return terms

    def doubts(self, frame: pd.DataFrame) -> dict[str, Bools]:
        """Reasons to doubt a prediction, each with the rows that it applies to."""
        return {
            f"{name} {reason}": rows
            for name, encoder in self.by_column.items()
            for reason, rows in encoder.doubts(frame[name]).items()
            if rows.any()
        }


def source_columns(groups: tuple[TermGroup, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(column for group in groups for column in group.columns))


def is_compound(group: TermGroup) -> bool:
    """Whether it is a curve or an interaction, whose terms overlap by construction."""
    return len(group.columns) > 1 or (len(group.indices) > 1 and not group.categorical)
