"""A table as a spec declares it: with its codes for missing cells, and its numbers as labels."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from core.data.cells import as_labels, present
from core.data.dataset import Dataset
from core.read_options import Conventions
from core.reading.frames import from_frame
from core.spec import ModelSpec


def as_declared(dataset: Dataset, spec: ModelSpec) -> Dataset:
    frame, kinds, changed = dataset.frame, dict(dataset.kinds), {}
    for name in dataset.kinds if spec.missing_values else ():
        if (cells := without_codes(frame[name], spec.missing_in(name))) is None:
            continue
        changed[name] = cells
        if kinds[name] in ("categorical", "text") and name not in dataset.read_as.kinds:
            # The word may have been all that kept the column from being numbers.
            like = Conventions(decimal=dataset.read_as.decimal)
            again = from_frame(cells.astype("str").to_frame(), like=like)
            changed[name], kinds[name] = again.frame.iloc[:, 0], next(iter(again.kinds.values()))
    for name in spec.categorical:
        if kinds.get(name) == "numeric":
            cells = changed.get(name, frame[name])
            changed[name], kinds[name] = as_labels(cells.where(present(cells))), "categorical"
    return replace(dataset, frame=frame.assign(**changed), kinds=kinds) if changed else dataset


def without_codes(cells: "pd.Series[Any]", codes: tuple[str, ...]) -> "pd.Series[Any] | None":
    """None if no cell holds a code. Numbers match by value, and words whatever their case."""
    if not codes or cells.dtype.kind == "M":
        return None
    if cells.dtype.kind in "if":
        found = pd.Series(False, cells.index)
        for code in codes:
            with suppress(ValueError):
                found |= cells == float(code.replace("−", "-"))
    else:
        found = cells.astype("str").str.casefold().isin([code.strip().casefold() for code in codes])
    return cells.mask(found) if found.any() else None


def written_codes(
    values: Sequence[str], columns: Collection[str]
) -> list[str] | dict[str, list[str]]:
    """Each is for every column, unless it starts with a column's name and an equals sign."""
    own = [(name, code) for name, _, code in (v.rpartition("=") for v in values) if name in columns]
    shared = [value for value in values if value.rpartition("=")[0] not in columns]
    if not own:
        return shared
    by_column = {name: [*shared, *(code for k, code in own if k == name)] for name in columns}
    return {name: codes for name, codes in by_column.items() if codes}
