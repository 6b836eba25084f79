"""Columns of labels and of free text."""

import re
from collections import Counter, defaultdict
from functools import lru_cache

import numpy as np
import pandas as pd

from core.reading.cells import Distinct, is_missing_label, is_missing_value
from core.reading.number_text import parse_number
from core.reading.wording import listed, quoted

FEW_LABELS = 20  # this many are categories however small the table
COMMON, STRAY = 0.2, 0.1  # shares of a column's rows, and of those with a label's usual spelling

# Not three zeros: 1.000 may be a thousand.
_WHOLE = re.compile(r"(-?\d+)[.,](?:00?|0{4,})")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"})
_BOOLEANS = {"true": "True", "false": "False"}


def label_texts(distinct: Distinct, *, declared: bool = False) -> list[str | None]:
    """Each distinct cell as a label, or None where it is missing."""
    filled = [text for text in distinct.texts if not is_missing_value(text)]
    if filled and all(text.lower() in _BOOLEANS for text in filled):
        return [_BOOLEANS.get(text.lower()) for text in distinct.texts]
    if filled and all(map(parse_number, filled)):
        return [
            None
            if is_missing_value(text)
            else whole[1]
            if (whole := _WHOLE.fullmatch(text))
            else text
            for text in distinct.texts
        ]
    gap = "NA" if not declared and _na_is_missing(distinct, filled) else ""
    return [None if text == gap or is_missing_label(text) else text for text in distinct.texts]


def _na_is_missing(distinct: Distinct, labels: list[str]) -> bool:
    """R writes NA for a gap. It is a label among codes such as EU, or where it is a large class."""
    share = distinct.counts[[text == "NA" for text in distinct.texts]].sum() / distinct.counts.sum()
    answers = {label.casefold() for label in labels}
    codes = all(label.isupper() for label in labels) and any(len(k) == 2 for k in answers - {"no"})
    return not codes and (share < COMMON or len(answers) == 2)


def mostly_distinct(distinct: Distinct, labels: list[str | None]) -> bool:
    different = len({_key(label) for label in labels if label})
    filled = distinct.counts[[label is not None for label in labels]].sum()
    return bool(different > max(FEW_LABELS, filled / 2))


def as_text(distinct: Distinct, labels: list[str | None]) -> pd.Series:
    return pd.Series(pd.array(labels, dtype="str").take(distinct.codes))


def as_categories(
    name: str, distinct: Distinct, labels: list[str | None], notes: list[str], *, declared: bool
) -> pd.Series:
    """Stray spellings take the commonest one. In a declared category, only padding is taken off."""
    key = str if declared or _case_matters(distinct, labels) else _key
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    written: defaultdict[str, list[str]] = defaultdict(list)
    for label, raw, count in zip(labels, distinct.raw, distinct.counts.tolist(), strict=True):
        if label:
            spellings[key(label)][label] += count
            written[key(label)].append(raw)
    chosen = {own: max(sorted(seen), key=seen.__getitem__) for own, seen in spellings.items()}
    merged = [
        quoted(chosen[own])
        for own, raws in written.items()
        if len(spellings[own]) > 1 or (len(raws) > 1 and any(raw != raw.strip() for raw in raws))
    ]
    if merged:
        notes.append(
            f"In {quoted(name)}, spellings that differ only by case or padding were merged "
            f"into {listed(merged)}."
        )
    if kept := [label for label in chosen.values() if label.lower() == "na" and not declared]:
        notes.append(
            f"In {quoted(name)}, {quoted(kept[0])} is kept as a label. "
            "If it means missing, leave those cells empty."
        )
    categories = sorted(chosen.values())
    place = {key(label): index for index, label in enumerate(categories)}
    codes = np.array([place[key(label)] if label else -1 for label in labels], dtype=np.int64)
    codes = codes.astype(np.min_scalar_type(-1 - len(categories)))
    return pd.Series(
        pd.Categorical.from_codes(codes.take(distinct.codes), dtype=_dtype(tuple(categories)))
    )


def _case_matters(distinct: Distinct, labels: list[str | None]) -> bool:
    """As in genotypes: spellings that are common, and are not the usual ways to write a word."""
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for label, count in zip(labels, distinct.counts.tolist(), strict=True):
        if label:
            groups[_key(label)][label] += count
    common = [
        [label for label, count in seen.items() if count > max(STRAY * max(seen.values()), 1)]
        for seen in groups.values()
    ]
    rivals = [own for own in common if len(own) > 1]
    if len(groups) == 1 or not rivals:
        return bool(rivals)
    usual = [
        all(k in (k.lower(), k.upper(), k.title(), k.capitalize()) for k in own) for own in rivals
    ]
    words = any(len(own[0]) > 2 for own in rivals) or groups.keys() in _INITIALS
    return not (all(usual) and words)


@lru_cache(maxsize=16)  # wide tables repeat a few sets of labels thousands of times
def _dtype(categories: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(categories, dtype="str"))


def _key(label: str) -> str:
    """The same for spellings that differ only by case, or by full-width letters."""
    return label.lower() if label.isascii() else label.translate(_FULL_WIDTH).casefold()
