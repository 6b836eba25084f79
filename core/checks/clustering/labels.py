"""The columns that could label groups of rows, judged by their names and values alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Ints, is_constant_within
from core.data.cases import Cases
from core.data.cells import numbers
from core.data.exclusions import NUMBERED, PEOPLE, name_words, named_as_id
from core.data.sampling import sample_rows
from core.data.times import is_time, is_year, named_as_time
from core.fitting.fit import InSample
from core.spec import ModelSpec

MIN_GROUPS, MIN_NAMED_GROUPS = 8, 5  # fewer are better fitted as a category
MANY_GROUPS = 20
MAX_GROUP_SHARE = 0.85  # of the rows: with more groups, hardly any rows share one
MAX_LARGEST = 0.5  # a value that half the rows hold is a default, and labels no group
MAX_COLUMNS, GLANCE = 200, 1_000
MAX_FINE_COLUMNS, TIE_ROWS, MIN_TIED = 10, 20_000, 0.02
UNITS = (NUMBERED | PEOPLE) - {"row", "order", "serial", "phone", "record"} | {
    *("animal", "batch", "block", "branch", "center", "centre", "child", "city", "class"),
    *("classroom", "clinic", "cluster", "company", "country", "county", "district", "doctor"),
    *("family", "farm", "firm", "group", "herd", "hospital", "household", "individual", "lab"),
    *("litter", "person", "plant", "plot", "practice", "province", "psu", "region", "school"),
    *("shop", "site", "state", "station", "store", "student", "teacher", "team", "town", "tree"),
    *("unit", "user", "village", "chick", "cow", "dog", "mouse", "pig", "rat"),
    *("judge", "lot", "operator", "rater", "seed", "ward", "worker"),
}  # fmt: skip
SMOOTH_SIZES = 0.5
UNEVEN = 0.2  # the distance of a column's values from an even spacing


@dataclass(frozen=True, eq=False)
class Label:
    cases: Cases
    column: str
    codes: Ints

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes)

    @property
    def numeric(self) -> bool:
        return self.cases.dataset.kinds[self.column] == "numeric"

    @cached_property
    def is_category_term(self) -> bool:
        """Whether the model gives most of its groups an effect of their own."""
        spec = self.cases.spec
        merged = np.median(self.sizes) < (spec.rare_levels or {}).get(self.column, 0)
        own = self.column in self.cases.features and not self.numeric and not merged
        return own or self.column in spec.absorb

    @cached_property
    def is_id(self) -> bool:
        return named_as_id(self.column) or self.column.casefold() in PEOPLE

    @cached_property
    def named(self) -> bool:
        """A hint, and no more: "school" may as well be years of schooling."""
        words = name_words(self.column)
        words = words[:-1] if words[-1:] in (["code"], ["no"], ["name"], ["number"]) else words
        if len(words) != 1:
            return self.is_id
        return self.is_id or words[0] in UNITS or words[0].endswith(("id", "code"))

    @cached_property
    def arranged(self) -> bool:
        """Whether each group's rows lie together, or the groups are of one size."""
        together = np.count_nonzero(np.diff(self.codes)) + 1 == len(self.sizes)
        return bool(together or self.sizes.std() <= self.sizes.mean() / 10)

    @cached_property
    def is_time(self) -> bool:
        return not self.is_id and (
            is_time(self.cases, self.column) or is_year(self.cases, self.column)
        )

    @property
    def is_calendar(self) -> bool:
        """A date or a year. Other times, such as a visit's number, are not one moment for all."""
        return self.is_time and (not self.numeric or is_year(self.cases, self.column))

    @cached_property
    def whole(self) -> bool:
        return not self.numeric or _is_whole(self.cases, self.column)

    @cached_property
    def counts_groups(self) -> bool:
        """Whether its numbers run 1, 2, 3 and so on, with few gaps."""
        values = self.cases.column(self.column)
        return (
            self.numeric
            and self.whole
            and values.min() in (0, 1)
            and len(self.sizes) >= 0.8 * values.max()
        )

    @cached_property
    def like_a_code(self) -> bool:
        """Whether its values look assigned, and not measured."""
        if not self.whole:
            return self.named
        if not self.numeric or self.is_id or self.arranged:
            return True
        values = self.cases.column(self.column)
        # The counts of a measurement's values rise and fall smoothly, like a histogram.
        logs = np.log(self.sizes) - np.log(self.sizes).mean()
        smooth = logs[1:] @ logs[:-1] > SMOOTH_SIZES * (logs @ logs)
        places = (np.sort(values.dropna().unique()) - values.min()) / (
            values.max() - values.min() or 1
        )
        even = np.abs(places - np.linspace(0, 1, len(places))).max() < UNEVEN
        return bool(not smooth and (self.named or even))

    @property
    def could_be_units(self) -> bool:
        """A few values of a feature are more often its levels or amounts than labels of groups."""
        if self.is_category_term:
            return self.named or self.arranged
        return (
            len(self.sizes) >= MANY_GROUPS
            or self.arranged
            or (self.like_a_code and (self.named or self.counts_groups or not self.numeric))
        )

    def is_constant(self, name: str) -> bool:
        column = self.cases.column(name)
        if self.cases.dataset.kinds[name] == "numeric":  # which needs no sorting
            return is_constant_within(np.fmin(numbers(column), np.inf), self.codes)
        return is_constant_within(self.cases.codes(name), self.codes)


def labels(fit: InSample) -> list[Label]:
    """Identifiers, categories, dates and numbers whose values repeat."""
    cases = fit.cases
    rows, found = len(cases.table_rows), []
    shared = _shared_measurement(cases)
    for name in _columns(cases, shared):
        label = Label(cases, name, cases.codes(name))
        empty = int(cases.column(name).isna().sum())  # each such cell has a code of its own
        few = label.named and MIN_NAMED_GROUPS <= len(label.sizes) < MIN_GROUPS
        # A few levels are fine as a category, unless they hide another feature, as a trial's arm.
        hides = few and any(label.is_constant(k) for k in cases.features[:MAX_COLUMNS] if k != name)
        least = (
            MIN_NAMED_GROUPS
            if label.named and (hides or not label.is_category_term)
            else MIN_GROUPS
        )
        if (
            least <= len(label.sizes) - empty
            and len(label.sizes) <= MAX_GROUP_SHARE * rows
            and label.sizes.max() < MAX_LARGEST * len(cases)
            and (
                label.whole
                or name == shared
                or (label.arranged and (label.named or len(label.sizes) >= MANY_GROUPS))
            )
            and (label.is_time or label.is_id or not named_as_time(name))
        ):
            found.append(label)
    return found


def _columns(cases: Cases, shared: str | None) -> Iterator[str]:
    spec, kinds = cases.spec, cases.dataset.kinds
    other = {
        spec.target,
        spec.weights,
        spec.groups,
        spec.order_by,
        spec.scores,
        *spec.sizes,
        *measurements(spec),
    }
    for place, (name, kind) in enumerate(kinds.items()):
        if name in other or (place >= MAX_COLUMNS and not named_as_id(name)):
            continue
        glance = cases.dataset.frame[name].iloc[:GLANCE]
        tied = glance.nunique() <= len(glance) / 2
        if kind != "numeric" or name == shared or tied or _is_whole(cases, name):
            yield name


def _is_whole(cases: Cases, name: str) -> bool:
    column = cases.dataset.frame[name]
    return not any((numbers(cells) % 1 > 0).any() for cells in (column.iloc[:GLANCE], column))


def _shared_measurement(cases: Cases) -> str | None:
    """A fine-grained feature whose equal values go with equal values of others.

    Such rows are of one unit, or near copies, though no column says so.
    """
    rows = cases.table_rows[sample_rows(len(cases.table_rows), TIE_ROWS)]
    numeric = [k for k in cases.features[:MAX_COLUMNS] if cases.dataset.kinds[k] == "numeric"]
    table = cases.dataset.frame[numeric[:MAX_FINE_COLUMNS]].iloc[rows].dropna()
    distinct = table.nunique()
    fine = table.loc[:, distinct >= MANY_GROUPS]
    values, best, most = fine.to_numpy(np.float64), None, 0.0
    for place, name in enumerate(fine):
        if len(table) - distinct[str(name)] < MIN_TIED * (len(table) - 1):
            continue
        order = np.argsort(values[:, place], stable=True)
        steps = np.diff(values[order], axis=0)
        tied = steps[:, place] == 0
        if tied.all():
            continue
        agree = (steps[tied] == 0).mean(axis=0)
        # A column that is computed from this one rises or falls with it, and proves nothing.
        free = np.minimum((steps[~tied] > 0).mean(axis=0), (steps[~tied] < 0).mean(axis=0)) > 0.2
        if (support := float(agree[free & (agree > 0.5)].sum())) > most:
            best, most = str(name), support
    return best


def measurements(spec: ModelSpec) -> set[str]:
    """The columns that the analyst has shaped, or declared to be numbers."""
    declared = {name for name, kind in spec.reading.kinds.items() if kind == "numeric"}
    paired = {name for pair in spec.interactions for name in pair}
    return {
        *spec.transforms,
        *spec.powers,
        *spec.splines,
        *spec.expected_signs,
        *declared,
        *paired,
        *spec.focus,
        *sum(spec.smooths, ()),
    }
