"""Any DataFrame as a Dataset."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from core.data.cells import label_of
from core.data.dataset import Dataset
from core.errors import InputError
from core.read_options import Conventions, Kind, ReadOptions
from core.reading.cells import Cells, from_values, is_text, spell, tidy
from core.reading.columns import Column, ColumnReader
from core.reading.names import distinct_names
from core.reading.wording import quoted

MANY_COLUMNS = 100  # pandas is slow, and warns, when more than this are separate arrays


def from_frame(
    frame: pd.DataFrame,
    *,
    name: str = "table",
    kinds: Mapping[str, Kind] | None = None,
    like: Conventions | None = None,
) -> Dataset:
    """Keep every row, in order. Float columns are shared with `frame`, which is never changed."""
    table = type_frame(
        as_pandas(frame), ReadOptions.checked(kinds=dict(kinds or {})), like or Conventions()
    )
    options = ReadOptions(kinds=table.read_as.kinds)
    return replace(table, name=name, options=options)


def as_pandas(table: Any) -> pd.DataFrame:
    """From pandas, Polars, or anything else that speaks Arrow."""
    if isinstance(table, pd.DataFrame):
        return table
    if not hasattr(table, "__arrow_c_stream__") or isinstance(table, pd.Series):
        raise InputError(
            "The table must be a path, or a DataFrame of pandas, Polars or Arrow, not "
            f"{type(table).__name__}."
        )
    return pd.DataFrame(pa.table(table).to_pandas(date_as_object=False))


def with_kinds(
    dataset: Dataset, kinds: Mapping[str, Kind], like: Conventions | None = None
) -> Dataset:
    """The same table, with these columns typed again from the values that it holds."""
    frame = dataset.frame.set_axis(dataset.row_labels)
    asked = ReadOptions(kinds=dataset.kinds | dict(kinds))
    table = type_frame(frame, asked, like or Conventions())
    set_kinds = dataset.read_as.kinds | {k: v for k, v in kinds.items() if k in table.kinds}
    return replace(
        dataset,
        frame=table.frame,
        kinds=table.kinds,
        options=dataset.options.model_copy(update={"kinds": set_kinds}),
        read_as=dataset.read_as.model_copy(update={"kinds": set_kinds}),
        units=dataset.units | table.units,
        other_units=dataset.other_units | table.other_units,
    )


def type_frame(frame: pd.DataFrame, options: ReadOptions, like: Conventions) -> Dataset:
    notes: list[str] = []
    names, labels = distinct_names([_name(label) for label in frame.columns], notes), frame.index
    frame = frame.set_axis(pd.Index(names, dtype="str"), axis=1).reset_index(drop=True)
    kinds = dict(options.kinds)
    columns: dict[str, Column] = {}
    unread: dict[str, Cells] = {}
    others = [
        name
        for name, dtype in zip(names, frame.dtypes, strict=True)
        if dtype not in (np.float64, np.int64) or kinds.get(name, "numeric") != "numeric"
    ]
    for name in others:
        values = frame[name]
        if isinstance(values.dtype, pd.CategoricalDtype) or values.dtype.kind == "b":
            kinds.setdefault(name, "categorical")
        if column := _already_typed(values, kinds.get(name)):
            columns[name] = column
        else:
            unread[name] = _cells(name, values, kinds.get(name))
    # Numbers held as text follow the conventions of a comma-separated file.
    reader = ColumnReader(
        options.model_copy(update={"kinds": kinds, "separator": ","}),
        labels,
        like.model_copy(update={"separator": None}),
    )
    columns |= reader.read(unread.items())
    written = frame if options.every_row else None
    found: dict[str, Kind] = dict.fromkeys(names, "numeric")
    found |= {name: column.kind for name, column in columns.items()}
    typed = frame
    if columns:
        typed = pd.concat([frame.drop(columns=others), assemble(columns)], axis=1)[frame.columns]
    orders = {
        str(name): tuple(map(label_of, dtype.categories))
        for name, dtype in frame.dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
    }
    return replace(dataset_of(typed, found, reader, options, notes, written), orders=orders)


def dataset_of(
    frame: pd.DataFrame,
    kinds: dict[str, Kind],
    reader: ColumnReader,
    options: ReadOptions,
    notes: list[str],
    written: pd.DataFrame | None,
) -> Dataset:
    """With all that the reader has settled. The caller names it."""
    known = {name: kind for name, kind in options.kinds.items() if name in kinds}
    return Dataset(
        name="",
        frame=frame,
        kinds=kinds,
        row_labels=reader.row_labels,
        read_as=options.model_copy(update=reader.settled | {"kinds": known}),
        notes=(*notes, *reader.notes),
        units=reader.units,
        bounds=reader.bounds,
        guessed_decimal=reader.guessed_decimal,
        written=written,
        other_units=reader.other_units,
    )


def assemble(columns: Mapping[str, Column]) -> pd.DataFrame:
    values = {name: column.values for name, column in columns.items()}
    return pd.DataFrame(values, copy=len(columns) > MANY_COLUMNS)


def _name(label: object) -> str:
    if isinstance(label, tuple):
        return " ".join(filter(None, map(_name, label)))
    return label if isinstance(label, str) else tidy(spell(label))


def _already_typed(values: pd.Series, kind: Kind | None) -> Column | None:
    family = values.dtype.kind
    if family in "fiu" and kind in (None, "numeric"):
        if values.dtype in (np.float64, np.int64):
            return Column("numeric", values)
        whole = family != "f" and not values.hasnans and not (values >= 2**63).any()
        if whole:
            return Column("numeric", values.to_numpy(dtype=np.int64))
        return Column("numeric", values.to_numpy(dtype=np.float64, na_value=np.nan))
    if family == "b" and kind == "numeric":
        return Column("numeric", values.to_numpy(dtype=np.float64, na_value=np.nan))
    if family == "M" and kind in (None, "date"):
        moments = pd.to_datetime(values, utc=True).dt.tz_localize(None)
        return Column("date", moments.astype("datetime64[us]"))
    if family == "m" and kind in (None, "numeric"):
        return Column("numeric", values.dt.total_seconds().to_numpy(np.float64, na_value=np.nan))
    return None


def _cells(name: str, values: pd.Series, kind: Kind | None) -> Cells:
    try:
        if isinstance(values.dtype, pd.StringDtype):
            return pa.array(values, pa.large_string())
        if values.dtype != object and not isinstance(values.dtype, pd.ArrowDtype):
            codes, levels = _factorized(values)
            # A float32 0.1 is the label 0.1, not 0.10000000149.
            short = levels.dtype == np.float32 and kind != "numeric"
            cells = from_values(
                [float(str(v)) for v in levels.to_numpy()] if short else list(levels)
            )
            if not is_text(cells):
                return np.append(cells, np.nan)[codes]
            if kind == "categorical" and codes.min(initial=0) >= 0:
                return pa.DictionaryArray.from_arrays(codes, cells)
            return cells.take(pa.array(codes, mask=codes < 0))
        return from_values(values.tolist())
    except UnicodeEncodeError as error:
        raise InputError(f"{quoted(name)} holds text that is not valid Unicode.") from error


def _factorized(values: pd.Series) -> tuple[Any, "pd.Index[Any]"]:
    if isinstance(values.dtype, pd.CategoricalDtype) and values.value_counts(sort=False).all():
        return values.cat.codes.to_numpy(), values.cat.categories
    return pd.factorize(values)
