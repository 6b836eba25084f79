"""How one column becomes one or more terms. Everything here is learned on training rows."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import scipy
from pydantic import Field

from core.arrays import Bools, Floats, Ints
from core.data.cells import as_labels, label_of, numbers
from core.data.transforms import transformed, transformed_name
from core.read_options import Kind
from core.records import Record
from core.spec import ModelSpec, Transform
from core.terms.splines import MIN_KNOTS, natural_spline, spline_knots

Fill = Literal["reference", "average"] | None
OTHER = "(other)"
UNSEEN, MISSING = -2, -1
MAX_POWER_CONDITION = 1e6  # raw powers may lose this many digits' worth, and no more
PLAIN_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?")
FAR = 0.5  # beyond the training range by this share of it, a prediction is an extrapolation
HELD_BEYOND = 0.25  # of the training range: ordinary new rows fall short of this


def _centre(values: Floats, degree: int) -> float:
    """A round middle value where raw powers would be all but equal, as those of years are."""
    if degree == 1 or not (reach := float(np.ptp(values)) / 2):
        return 0.0
    middle = float(values.min()) + reach
    if abs(middle) / reach <= MAX_POWER_CONDITION ** (1 / degree):
        return 0.0
    return round(middle, -int(np.floor(np.log10(reach))))


def _label_key(label: str) -> str:
    """Labels match whatever their case, and numbers by value, since each file is typed alone."""
    return repr(float(label)) if PLAIN_NUMBER.fullmatch(label) else label.casefold()


class NumericEncoder(Record):
    """A transform, then the median for empty cells, then powers or a natural spline."""

    kind: Literal["numeric", "date"]
    column: str
    transform: Transform | None = None
    degree: int = 1
    centre: float = 0.0  # taken off before raising to powers
    knots: tuple[float, ...] = ()
    fill: float | None = None  # None leaves an empty cell without a prediction
    held_level: bool = False
    low: float  # the training range; this, the knots and the fill are after the transform
    high: float

    @classmethod
    def learn(cls, column: "pd.Series[Any]", spec: ModelSpec) -> Self:
        name = str(column.name)
        values = transformed(numbers(column), spec.transforms.get(name))
        if spec.missing == "impute":
            values = values[~np.isnan(values)]
            values = values if len(values) else np.zeros(1)
        knots = spline_knots(values, spec.splines[name]).tolist() if name in spec.splines else []
        return cls(
            kind="date" if column.dtype.kind == "M" else "numeric",
            column=name,
            transform=spec.transforms.get(name),
            degree=spec.powers.get(name, 1),
            centre=_centre(values, spec.powers.get(name, 1)),
            knots=tuple(knots) if len(knots) >= MIN_KNOTS else (),
            fill=float(np.median(values)) if spec.missing == "impute" else None,
            held_level=name in spec.held_level,
            low=values.min(),
            high=values.max(),
        )

    @property
    def terms(self) -> list[str]:
        name = transformed_name(self.column, self.transform)
        base = (
            f"({name} {'−' if self.centre > 0 else '+'} {abs(self.centre):.12g})"
            if self.centre
            else name
        )
        powers = [f"{base}^{k}" for k in range(2, self.degree + 1)]
        return [name, *powers, *(f"spline({name}) {k}" for k in range(1, len(self.knots) - 1))]

    @property
    def fixed(self) -> bool:
        """Whether the terms of a filled cell depend on nothing that was learned."""
        return self.degree == 1 and not self.knots and not self.held_level

    @property
    def bounds(self) -> tuple[float, float]:
        """Beyond these a prediction is doubted, and a column that is held level stops."""
        reach = (HELD_BEYOND if self.held_level else FAR) * (self.high - self.low)
        return self.low - reach, self.high + reach

    @property
    def main_terms(self) -> int:
        """How many of the leading terms take part in interactions."""
        return 1

    def encode(self, column: "pd.Series[Any]") -> list[Floats]:
        given = numbers(column)
        values = transformed(given, self.transform)
        if self.held_level:  # a value too small to have a log counts as the lowest
            low, high = self.bounds
            held = np.minimum(np.fmax(values, low), high)
            values = np.where(np.isnan(given), np.nan, held)
        if self.fill is not None:
            values = np.where(np.isnan(given), self.fill, values)
        terms = [values, *((values - self.centre) ** k for k in range(2, self.degree + 1))]
        if self.knots:
            terms += list(natural_spline(values, np.array(self.knots)).T)
        return terms

    def doubts(self, column: "pd.Series[Any]") -> dict[str, Bools]:
        given = numbers(column)
        values, (low, high) = transformed(given, self.transform), self.bounds
        held = ", so its effect is held level" if self.held_level else ""
        return {
            "is missing": np.isnan(given),
            "has no log": np.isnan(values) & ~np.isnan(given),
            f"is far outside the training range{held}": (values < low) | (values > high),
        }

    def matches(self, other: object, *, imputed: bool) -> bool:
        """Whether both give the table's rows the same terms."""
        return (
            isinstance(other, NumericEncoder)
            and (self.column, self.centre, self.knots) == (other.column, other.centre, other.knots)
            and (self.transform, self.degree, self.held_level)
            == (other.transform, other.degree, other.held_level)
            and (not imputed or self.fill == other.fill)
            and (not self.held_level or (self.low, self.high) == (other.low, other.high))
        )


class CategoryEncoder(Record):
    """Treatment coding. A level unseen in training counts as rare if there are rare levels, and
    otherwise as the average of the known ones.
    """

    kind: Literal["categorical"] = "categorical"
    column: str
    levels: tuple[str, ...]  # the reference first, and OTHER last if any are merged
    shares: tuple[float, ...]  # of training rows, per level
    merged: tuple[str, ...] = ()
    fill: Fill = None

    @classmethod
    def learn(cls, column: "pd.Series[Any]", spec: ModelSpec) -> Self:
        name = str(column.name)
        counts = {str(k): n for k, n in column.value_counts(sort=False).items() if n} or {OTHER: 1}
        fill: Fill = None
        if spec.missing == "impute":
            # With an indicator, the reference level makes "missing" a level of its own.
            fill = "reference" if sum(counts.values()) < len(column) else "average"
        return cls.of_counts(name, counts, spec, fill)

    @classmethod
    def of_counts(cls, name: str, counts: Mapping[str, int], spec: ModelSpec, fill: Fill) -> Self:
        chosen = spec.references.get(name)
        levels = sorted(counts, key=lambda level: (level != chosen, level.casefold(), level))
        least = (spec.rare_levels or {}).get(name, 0)
        rare = [k for k in levels if k != chosen and (counts[k] < least or k == OTHER)]
        if len(rare) < 2:  # merging one level would only rename it
            rare = []
        sizes = {level: counts[level] for level in levels} | dict.fromkeys(rare, 0)
        sizes = {level: size for level, size in sizes.items() if size}
        if rare:
            sizes[OTHER] = sum(counts[level] for level in rare)
        total = sum(sizes.values())
        shares = tuple(size / total for size in sizes.values())
        return cls(column=name, levels=tuple(sizes), shares=shares, merged=tuple(rare), fill=fill)

    @property
    def terms(self) -> list[str]:
        return [f"{self.column}={level}" for level in self.levels[1:]]

    @property
    def main_terms(self) -> int:
        return len(self.levels) - 1

    @cached_property
    def _places(self) -> dict[str, int]:
        known = dict.fromkeys(self.merged, len(self.levels) - 1)
        known |= {level: place for place, level in enumerate(self.levels)}
        return {_label_key(level): place for level, place in known.items()} | known

    def codes(self, column: "pd.Series[Any]") -> Ints:
        """Each row's place in `levels`, or UNSEEN or MISSING. Case does not matter."""
        known, labels = self._places, column.astype("category").cat
        places = [
            known[k] if k in known else known.get(_label_key(k), UNSEEN)
            for k in map(label_of, labels.categories.tolist())
        ]
        codes = labels.codes.to_numpy().astype(np.int64)
        as_they_are = places == list(range(len(places)))  # an empty cell's code is MISSING too
        return codes if as_they_are else np.array([*places, MISSING], dtype=np.int64).take(codes)

    @cached_property
    def _strangers(self) -> Floats:
        """The terms for UNSEEN and for MISSING."""
        average, places = np.array(self.shares), np.arange(len(self.levels))
        missing = {None: average * np.nan, "reference": places == 0, "average": average}[self.fill]
        return np.array([places == places[-1] if self.merged else average, missing], float)[:, 1:]

    @cached_property
    def coding(self) -> Any:
        """The terms for each code, sparse: a row a level, and then rows for UNSEEN and MISSING."""
        levels = scipy.sparse.eye_array(len(self.levels), self.main_terms, k=-1, format="csr")
        return scipy.sparse.vstack([levels, scipy.sparse.csr_array(self._strangers)], format="csr")

    def encode(self, column: "pd.Series[Any]") -> list[Floats]:
        codes = self.codes(column)
        terms = 1.0 * (codes == np.arange(1, len(self.levels))[:, None])
        terms[:, codes < 0] = self._strangers.T[:, codes[codes < 0]]
        return list(terms)

    def doubts(self, column: "pd.Series[Any]") -> dict[str, Bools]:
        codes = self.codes(column)
        return {"is missing": codes == MISSING, "has a level unseen in training": codes == UNSEEN}

    def matches(self, other: object, *, imputed: bool) -> bool:
        return isinstance(other, CategoryEncoder) and (self.column, self.levels, self.fill) == (
            other.column,
            other.levels,
            other.fill,
        )


class Absorbed(Record):
    """A column whose levels get fixed effects, which are no terms of the model."""

    column: str
    kind: Kind
    levels: tuple[str, ...] = Field(repr=False)

    @classmethod
    def learn(cls, column: "pd.Series[Any]", kind: Kind) -> Self:
        return cls(
            column=str(column.name),
            kind=kind,
            levels=tuple(as_labels(pd.Series(column.unique())).cat.categories.tolist()),
        )

    @cached_property
    def _whole_numbers(self) -> "pd.Index[Any] | None":
        """Identifiers are matched far sooner as numbers than as text."""
        with suppress(ValueError, OverflowError):
            if self.kind == "numeric":
                return pd.Index(np.array(self.levels, dtype=np.int64))
        return None

    def codes(self, column: "pd.Series[Any]") -> Ints:
        """Each row's place in `levels`, or −1."""
        if column.dtype.kind == "i" and self._whole_numbers is not None:
            return np.asarray(self._whole_numbers.get_indexer(pd.Index(column)))
        labels = as_labels(column).cat
        places = pd.Index(self.levels).get_indexer(labels.categories)
        return np.asarray(np.append(places, -1)[labels.codes.to_numpy()])
