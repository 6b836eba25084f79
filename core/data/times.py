"""The columns that could hold the time of a row."""

from collections.abc import Iterator

import pandas as pd

from core.arrays import Ints
from core.data.cases import Cases
from core.data.cells import PERIOD, as_time
from core.data.exclusions import name_words

TIME_WORDS = {
    *("date", "day", "days", "hour", "month", "period", "quarter", "t", "time", "timestamp"),
    *("visit", "wave", "week", "year", "yr"),
}
MAX_TIME_COLUMNS, MAX_COLUMNS, GLANCE = 3, 50, 1_000
YEARS, MIN_YEARS, MIN_PERIODS = (1800, 2100), 8, 4
MIN_FILLED = 0.95


def named_as_time(name: str) -> bool:
    return not TIME_WORDS.isdisjoint(name_words(name)[-1:])


def is_time(cases: Cases, name: str) -> bool:
    """A date, a label of a period, or a number with the name of a time."""
    kind = cases.dataset.kinds[name]
    if name == cases.spec.target or kind in ("numeric", "date"):
        return name != cases.spec.target and (kind == "date" or named_as_time(name))
    first = cases.dataset.frame[name].iloc[:GLANCE].dropna().drop_duplicates().astype(str)
    return bool(len(first) and first.str.match(PERIOD).all())


def time_columns(cases: Cases) -> list[tuple[str, str | None]]:
    """Each with the column whose units it runs within, if it does. Those are the groups, if any."""
    spec, found = cases.spec, list[tuple[str, str | None]]()
    for name in (
        [spec.order_by] if spec.order_by else (k for k in cases.dataset.kinds if is_time(cases, k))
    ):
        if (
            as_time(cases.column(name)).notna().mean() < MIN_FILLED
            or not (codes := cases.codes(name)).any()
        ):
            continue
        units = [spec.groups] if spec.groups else [None, *_categories(cases, name)]
        series = [unit for unit in units if _once_each(cases, codes, unit)]
        # A duration or a day of the week repeats too, so only a date or a year may.
        calendar = cases.dataset.kinds[name] != "numeric" or (
            is_year(cases, name) and codes.max() >= MIN_YEARS - 1
        )
        if series or calendar or spec.order_by:
            found.append((name, series[0] if series else spec.groups))
    return found[:MAX_TIME_COLUMNS]


def is_year(cases: Cases, name: str) -> bool:
    if cases.dataset.kinds[name] != "numeric":
        return False
    values = cases.column(name)
    return bool(YEARS[0] <= values.min() and values.max() <= YEARS[1])


def _categories(cases: Cases, time: str) -> Iterator[str]:
    frame = cases.dataset.frame
    for name in list(cases.dataset.kinds)[:MAX_COLUMNS]:
        few = (
            1 < frame[name].iloc[:GLANCE].nunique() <= len(frame[name].iloc[:GLANCE]) / MIN_PERIODS
        )
        if few and name not in (time, cases.spec.target) and not is_time(cases, name):
            yield name


def _once_each(cases: Cases, times: Ints, unit: str | None) -> bool:
    """Whether a time, with the unit if there is one, nearly always names one row."""
    if unit is not None:
        times = times + cases.codes(unit) * (times.max() + 1)
    rows = len(cases.distinct)
    return len(pd.unique(times)) >= MIN_FILLED * rows
