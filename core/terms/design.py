"""The map from a table's columns to the terms of a model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product, starmap, zip_longest
from operator import is_
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
import scipy
from pandas.api.extensions import ExtensionArray
from pydantic import Field

from core.arrays import Bools, Floats, Ints, as_run
from core.data.cases import Cases
from core.data.cells import present
from core.data.sampling import sample_rows
from core.data.transforms import offset_of
from core.errors import InputError
from core.inference.clustered import design_effect
from core.inference.working_fit import WorkingFit
from core.records import Array, Record
from core.solvers.linalg.matrix import Matrix
from core.solvers.threads import in_parts
from core.terms.encoders import Absorbed, CategoryEncoder, NumericEncoder
from core.terms.smooths import MAX_ROWS, Smooth, Smoother, total

Encoder = Annotated[NumericEncoder | CategoryEncoder, Field(discriminator="kind")]

BLOCK_CELLS = 2**20  # bounds the temporary copy made while turning columns into rows
MIN_BLOCK_ROWS = 2_000  # fewer would spend the time in pandas, column by column
FEW_TERMS = 10
# Categories stay codes from these sizes on. Below them, dense dummies are small and quicker.
MIN_CODED_CELLS, MIN_CODED_TERMS = 1_000_000, 10
NO_SHARE = 1e-12  # of the rows; less is rounding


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

    @property
    def compound(self) -> bool:
        """Whether it is a curve or an interaction, whose terms overlap by construction."""
        return len(self.columns) > 1 or (len(self.indices) > 1 and not self.categorical)

    def effect(self, matrix: Matrix, slopes: Floats) -> Floats:
        """These terms times their own slopes (len(indices),), for each row."""
        every = np.zeros(matrix.shape[1])
        every[list(self.indices)] = slopes
        return matrix @ every

    def codes(self, matrix: Matrix) -> Floats:
        """For a category, each row's place in `levels`."""
        return self.effect(matrix, np.arange(1.0, len(self.indices) + 1))


class Design(Record):
    """Terms come in this order: each column's own, indicators of empty cells, interactions."""

    encoders: tuple[Encoder, ...]
    imputed: tuple[str, ...] = ()  # columns with empty cells in training
    indicators: tuple[str, ...] = ()  # those of them whose empty cells are not another's too
    interactions: tuple[tuple[str, str], ...] = ()
    absorbed: tuple[Absorbed, ...] = ()
    smooths: tuple[Smooth, ...] = ()
    covariances: Array | None = Field(
        default=None, exclude=True
    )  # for `widening`, and so never stored
    exposure: str | None = None
    offset: str | None = None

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
        all_lent = wider and all(starmap(is_, zip_longest(encoders, wider.encoders)))
        plain = wider and wider.interactions == spec.interactions and not wider.smooths
        if wider and all_lent and plain and not spec.smooths:  # its terms are laid out already
            return wider
        design = cls(
            encoders=tuple(encoders),
            imputed=tuple(name for names in gaps.values() for name in names),
            indicators=tuple(names[0] for names in gaps.values()),
            interactions=spec.interactions,
            exposure=spec.exposure,
            offset=spec.offset,
            absorbed=wider.absorbed
            if wider
            else tuple(Absorbed.learn(cases.column(name), kinds[name]) for name in spec.absorb),
        )

        if not spec.smooths:
            return design
        smooths, covariances = design.smoother(cases).learn(spec.smooths)
        return design.replacing(smooths=smooths, covariances=covariances)

    def widening(self, contrasts: Floats | None = None) -> Floats:
        """The factor by which not knowing the smooths widens each coefficient's error."""
        contrasts = np.eye(1 + len(self.terms)) if contrasts is None else contrasts
        if self.covariances is None:
            return np.ones(len(contrasts))
        beside, known = np.einsum("kij,ij->ki", contrasts @ self.covariances, contrasts)
        return np.asarray(np.sqrt(beside / np.where(known > 0, known, np.inf)).clip(1))

    def smoother(self, cases: Cases) -> Smoother:
        """For a design that has no smooths yet."""
        cases = cases.take(sample_rows(len(cases), MAX_ROWS, cases.spec.seed))
        terms, weights = self.matrix(cases.dataset.frame, cases.positions), cases.weights_or_ones
        weights = weights / weights.mean()
        if (clusters := cases.kept_together) is not None:
            # Rows of one group say less than as many independent ones, and so earn less detail.
            errors = WorkingFit.of(
                cases.family, terms, cases.response, weights, ridge=1e-6
            ).residuals
            effect = design_effect(errors, np.ones((1, len(errors))), clusters)
            return Smoother(cases, terms, weights, effect)
        return Smoother(cases, terms, weights)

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

    def about(self, *names: str) -> tuple["Design", list[int]]:
        """The part that changes with these columns, and the places of its terms."""
        if names not in self._parts:
            self._parts[names] = self._about(names)
        return self._parts[names]

    @cached_property
    def _parts(self) -> dict[tuple[str, ...], tuple["Design", list[int]]]:
        return {}

    def _about(self, names: tuple[str, ...]) -> tuple["Design", list[int]]:
        pairs = tuple(pair for pair in self.interactions if {*pair} & {*names})
        used = {*names, *(name for pair in pairs for name in pair)}
        part = Design(
            encoders=tuple(self.by_column[name] for name in sorted(used & self.by_column.keys())),
            interactions=pairs,
            smooths=tuple(each for each in self.smooths if {*each.columns} & {*names}),
        )
        return part, [
            term for group in part.groups for term in self._places[group.name, group.columns]
        ]

    def with_unseen_levels(self, means: Floats, parameters: Floats) -> Floats:
        """The intercept and slopes of a fit whose rows, with these means of terms, may lack levels.

        Such a level is given what `CategoryEncoder` gives a stranger, in every term that it enters.
        """
        parameters = parameters.copy()
        main = {
            name: 1 + np.array(self._places.get((name, (name,)), ())[: encoder.main_terms], int)
            for name, encoder in self.by_column.items()
        }
        for encoder in (each for each in self.encoders if isinstance(each, CategoryEncoder)):
            name = encoder.column
            shares = np.append(1 - (own := means[main[name] - 1]).sum(), own)
            if not (unseen := shares < NO_SHARE).any():
                continue
            shares = np.eye(len(shares))[-1] if encoder.merged and not unseen[-1] else shares
            blocks = [(main[name][:, None], np.zeros(1, int))]
            for pair in (pair for pair in self.interactions if name in pair):
                terms = 1 + np.array(self._places.get((":".join(pair), pair), ()), int)
                terms = terms.reshape([len(main[each]) for each in pair])
                blocks.append(
                    (terms, main[pair[1]]) if name == pair[0] else (terms.T, main[pair[0]])
                )
            for terms, parents in blocks:
                effects = np.vstack([np.zeros(len(parents)), parameters[terms]])
                effects[unseen] = shares @ effects
                parameters[terms] = effects[1:] - effects[0]
                parameters[parents] += effects[0]
        return parameters

    def partners(self, name: str) -> list[str]:
        """The columns on which this one's effect depends."""
        pairs = [*self.interactions, *(smooth.columns for smooth in self.smooths)]
        return list(dict.fromkeys(k for pair in pairs if name in pair for k in pair if k != name))

    def bends(self, name: str) -> bool:
        encoder = self.by_column[name]
        curved = isinstance(encoder, NumericEncoder) and len(encoder.terms) > 1
        return curved or any(name in smooth.columns for smooth in self.smooths)

    @cached_property
    def _places(self) -> dict[tuple[str, tuple[str, ...]], tuple[int, ...]]:
        return {(group.name, group.columns): group.indices for group in self.groups}

    def matches(self, other: Self) -> bool:
        """Whether both make the same matrix, so that one copy can serve both."""
        imputed = set(self.imputed)
        return (
            not (self.smooths or other.smooths)
            and (self.imputed, self.indicators) == (other.imputed, other.indicators)
            and (len(self.encoders), self.interactions) == (len(other.encoders), other.interactions)
            and all(
                own is theirs or own.matches(theirs, imputed=own.column in imputed)
                for own, theirs in zip(self.encoders, other.encoders, strict=True)
            )
        )

    def matrix(self, frame: pd.DataFrame, positions: Ints, *, coded: bool | None = None) -> Matrix:
        """(rows, terms), without the constant. Cells that cannot be encoded are NaN.

        `coded` says whether categories stay codes. By default, the size decides.
        """
        return replace(self._terms(frame, positions, coded), offset=self.offsets(frame, positions))

    def offsets(self, frame: pd.DataFrame, positions: Ints) -> Floats | None:
        """The given offset, and the smooths."""
        given = offset_of(frame, positions, self.exposure, self.offset)
        if not self.smooths:
            return given
        return total(self.smooths, frame, positions) + (0 if given is None else given)

    def _terms(self, frame: pd.DataFrame, positions: Ints, coded: bool | None) -> Matrix:
        names = {e.column for e in self.encoders if e.main_terms > 1}
        groups = [
            g for g in self.groups if g.name in names or (g.columns[1:] and names & {*g.columns})
        ]
        places = np.array([term for group in groups for term in group.indices], dtype=np.int64)
        rows, terms = len(positions), len(self.terms)
        if self.absorbed:  # taking the levels out would fill in the zeros of any codes
            dense = self._dense(frame, positions, set(), terms)
            return Matrix(dense, levels=self.levels(frame, positions))
        if coded is None:
            coded = (
                rows > terms and rows * terms >= MIN_CODED_CELLS and len(places) >= MIN_CODED_TERMS
            )
        if not (coded and groups):
            return Matrix(self._dense(frame, positions, set(), terms))
        dense = self._dense(frame, positions, names, terms - len(places))
        if (codes := self._indicators(frame, positions, groups)) is None:
            parts = [self._sparse(frame, positions, group) for group in groups]
            codes = scipy.sparse.hstack(parts, format="csr")
        return Matrix(dense, codes, places)

    def _indicators(self, frame: pd.DataFrame, positions: Ints, groups: list[TermGroup]) -> Any:
        """The quick way, where every cell is a known level. A reference level is a stored zero."""
        if len(positions) * len(groups) >= 2**31:
            return None
        codes, sizes = np.empty((len(groups), len(positions)), np.int32), [0]
        for own, group in zip(codes, groups, strict=True):
            if not isinstance(encoder := self.by_column.get(group.name), CategoryEncoder):
                return None
            own[:] = encoder.codes(frame[group.name].iloc[as_run(positions)])
            sizes.append(encoder.main_terms)
        if codes.min(initial=0) < 0:
            return None
        values = np.ascontiguousarray((codes > 0).T).astype(np.float64)
        np.maximum(codes, 1, out=codes)
        codes += np.cumsum(sizes[:-1], dtype=np.int32)[:, None] - 1
        starts = np.arange(0, codes.size + 1, len(groups), dtype=np.int32)
        shape = len(positions), sum(sizes)
        return scipy.sparse.csr_array((values.ravel(), codes.T.ravel(), starts), shape)

    def levels(self, frame: pd.DataFrame, positions: Ints) -> Ints | None:
        """Of the absorbed columns, in one run of numbers."""
        if not self.absorbed:
            return None
        codes = np.column_stack(
            [a.codes(frame[a.column].iloc[as_run(positions)]) for a in self.absorbed]
        )
        starts = np.cumsum([0, *(len(each.levels) for each in self.absorbed[:-1])])
        return np.where(codes < 0, -1, codes + starts)

    @cached_property
    def as_they_are(self) -> bool:
        """Whether the terms are just the columns' numbers."""
        return not (self.interactions or self.indicators) and all(
            isinstance(e, NumericEncoder)
            and (e.kind, e.transform, e.fill, e.fixed) == ("numeric", None, None, True)
            for e in self.encoders
        )

    def _dense(self, frame: pd.DataFrame, positions: Ints, coded: set[str], terms: int) -> Floats:
        # In a small table, a step for each column would cost the most.
        if (
            len(frame) < terms or FEW_TERMS < terms <= BLOCK_CELLS / max(len(frame), 1)
        ) and self.as_they_are:
            cells = frame[list(self.by_column)].iloc[positions].to_numpy(np.float64)
            return np.ascontiguousarray(np.where(np.isinf(cells), np.nan, cells))
        arrays = {name: frame[name].array for name in self.by_column}
        matrix = np.empty((len(positions), terms))
        height = max(BLOCK_CELLS // max(terms, 1), MIN_BLOCK_ROWS)

        def fill(span: slice) -> None:
            for start in range(span.start, span.stop, height):
                rows = slice(start, min(start + height, span.stop))
                matrix[rows] = np.array(self._terms_of(arrays, positions[rows], coded)).T

        if terms:
            in_parts(fill, *matrix.shape)
        return matrix

    def _sparse(self, frame: pd.DataFrame, positions: Ints, group: TermGroup) -> Any:
        """A category's terms, or their products with another column's."""

        def main_terms(name: str) -> Any:
            encoder, cells = self.by_column[name], frame[name].iloc[positions]
            if isinstance(encoder, CategoryEncoder):
                return encoder.coding[encoder.codes(cells)]
            return scipy.sparse.csr_array(encoder.encode(cells)[0][:, None])

        first, *others = map(main_terms, group.columns)
        if not others:
            return first
        cells, second = first.tocoo(), others[0]
        pairs = (second[cells.row] * cells.data[:, None]).tocoo()
        places = cells.row[pairs.row], cells.col[pairs.row] * second.shape[1] + pairs.col
        return scipy.sparse.csr_array((pairs.data, places), (len(positions), len(group.indices)))

    def _terms_of(
        self, arrays: Mapping[str, ExtensionArray], block: Ints, coded: set[str]
    ) -> list[Floats]:
        which = as_run(block)
        cells = {name: pd.Series(a[which], copy=False) for name, a in arrays.items()}
        own = {
            name: encoder.encode(cells[name])
            for name, encoder in self.by_column.items()
            if name not in coded
        }
        terms = [term for terms in own.values() for term in terms]
        terms += [np.where(present(cells[name]), 0.0, 1.0) for name in self.indicators]
        for pair in filter(coded.isdisjoint, self.interactions):
            sides = [own[name][: self.by_column[name].main_terms] for name in pair]
            terms += [first * second for first, second in product(*sides)]
        return terms

    def doubts(self, frame: pd.DataFrame) -> dict[str, Bools]:
        """Reasons to doubt a prediction, each with the rows that it applies to."""
        doubts = {
            f"{name} {reason}": rows
            for name, encoder in self.by_column.items()
            for reason, rows in encoder.doubts(frame[name]).items()
        }
        for each in self.absorbed:
            doubt = f"{each.column} is not a level seen in training, so it counts as the average"
            doubts[doubt] = each.codes(frame[each.column]) < 0
        return {doubt: rows for doubt, rows in doubts.items() if rows.any()}


def source_columns(groups: tuple[TermGroup, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(column for group in groups for column in group.columns))
