"""Columns that are left out unless the analyst asks for them."""

import re
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.data.cells import present
from core.data.dataset import Dataset
from core.read_options import Kind
from core.solvers.linalg.row_blocks import VALUE_NOISE

MOSTLY_EMPTY = 0.5
MIN_PEOPLE = 8
MANY_CODES = 20  # fewer distinct "ids" than this, repeated, are more likely a code than a key

# Values alone cannot mark an identifier: years, doses and prices can all be distinct whole numbers.
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+|#")
ID_WORDS = {
    "id",
    "uid",
    "uuid",
    "guid",
    "rowid",
    "userid",
    "identifier",
    "编号",
    "序号",
    "学号",
    "工号",
}
NUMBER_WORDS = {"no", "nr", "num", "number", "key", "code", "#"}
NUMBERED = {
    *("account", "case", "client", "customer", "employee", "invoice", "member", "order"),
    *("patient", "phone", "policy", "record", "row", "sample", "serial", "subject", "ticket"),
}
PEOPLE = {"participant", "patient", "respondent", "subject"}
COUNTER_WORDS = NUMBER_WORDS | NUMBERED | {"index", "idx", "obs", "rownames", "unnamed"}

_found: WeakKeyDictionary[Dataset, dict[str, str]] = WeakKeyDictionary()


def suggested_exclusions(dataset: Dataset) -> dict[str, str]:
    """Map each column that makes a poor feature to the reason."""
    if dataset not in _found:
        columns = dataset.columns.items()
        reasons = {name: _reason(name, column, dataset.kinds[name]) for name, column in columns}
        _found[dataset] = {name: reason for name, reason in reasons.items() if reason}
    return dict(_found[dataset])


def _reason(name: str, column: "pd.Series[Any]", kind: Kind) -> str | None:
    filled = present(column)
    if np.count_nonzero(filled) < (1 - MOSTLY_EMPTY) * len(filled):
        return "mostly empty" if filled.any() else "empty"
    if kind in ("date", "text"):
        return "dates" if kind == "date" else "free text or identifiers"
    values: Any = (column if kind == "numeric" else column.cat.codes).to_numpy()
    values = values if filled.all() else values[filled]
    # Shares that add up to 1, say, differ in their last digit only.
    if np.ptp(values) <= VALUE_NOISE * abs(values[0]):
        return "constant"
    if kind == "numeric":
        return "an identifier" if _is_identifier(name, values) else None
    if not (
        named_as_id(name) or name.casefold() in PEOPLE or len(column.cat.categories) >= len(values)
    ):
        return None
    distinct = int(np.count_nonzero(np.bincount(values)))
    many = distinct >= (MANY_CODES if named_as_id(name) else len(values))
    return "an identifier" if (many and distinct > 2) or _names_people(name, distinct) else None


def name_words(name: str) -> list[str]:
    return [word.casefold() for word in WORD.findall(name)]


def named_as_id(name: str) -> bool:
    if not (words := name_words(name)):
        return False
    named = bool(ID_WORDS & {words[0], words[-1]}) or words[-1].endswith(("编号", "序号"))
    return named or (len(words) > 1 and words[-1] in NUMBER_WORDS and words[-2] in NUMBERED)


def _names_people(name: str, distinct: int) -> bool:
    return name.casefold() in PEOPLE and distinct >= MIN_PEOPLE


def _is_identifier(name: str, values: Floats) -> bool:
    named = named_as_id(name)
    if not (named or " ".join(name_words(name)) in COUNTER_WORDS | PEOPLE) or (values % 1).any():
        return False
    distinct = len(np.unique(values))
    if named:
        return distinct >= min(MANY_CODES, len(values))
    counter = distinct == len(values) == np.ptp(values) + 1 and values.min() in (0, 1)
    return bool(counter) or _names_people(name, distinct)
