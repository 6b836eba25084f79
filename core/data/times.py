"""The columns that could hold the time of a row."""

import pandas as pd

from core.data.cases import Cases
from core.data.cells import present
from core.data.exclusions import name_words

TIME_WORDS = {
    *("date", "day", "days", "hour", "month", "period", "quarter", "t", "time", "timestamp"),
    *("visit", "wave", "week", "year", "yr"),
}
MAX_TIME_COLUMNS = 3
MIN_FILLED = 0.95


def named_as_time(name: str) -> bool:
    return not TIME_WORDS.isdisjoint(name_words(name)[-1:])


def time_columns(cases: Cases) -> list[str]:
    """Dates, and numbers with the name of a time that never repeat, within any groups."""
    spec, found = cases.spec, []
    for name, kind in cases.dataset.kinds.items():
        if name == spec.target or not (
            kind == "date" or (kind == "numeric" and named_as_time(name))
        ):
            continue
        if (
            present(cases.column(name)).mean() < MIN_FILLED
            or not (codes := cases.codes(name)).any()
        ):
            continue
        if spec.groups:
            codes = codes + cases.codes(spec.groups) * (codes.max() + 1)
        if kind == "date" or len(pd.unique(codes)) >= MIN_FILLED * len(cases.distinct):
            found.append(name)
    return found[:MAX_TIME_COLUMNS]
