"""A column's cells as numbers or as labels."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from core.arrays import Bools, Floats

SECONDS_A_DAY = 86_400
PERIOD = r"^((?:1[89]|20)\d\d)(?:[-:/ ]?[QqMmWwHh]|[-:/ ]|(?=\d\d$))(\d{1,2})$"


def present(column: "pd.Series[Any]") -> Bools:
    """Infinities count as missing: no model can use them."""
    if column.dtype.kind == "f":
        return np.isfinite(column.to_numpy())
    return column.notna().to_numpy()


def as_labels(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """The column as text labels, in which 1 and 1.0 are both "1"."""
    labels = column.astype("category")
    labels = labels.cat.remove_unused_categories() if column.dtype == "category" else labels
    if (values := labels.cat.categories).dtype.kind == "i":
        return labels.cat.rename_categories(
            pd.Index(pa.array(values).cast(pa.string()), dtype="str")
        )
    return labels.cat.rename_categories(lambda value: label_of(value))


def label_of(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def numbers(column: "pd.Series[Any]") -> Floats:
    """The column as floats, dates as days since 1970, and NaN for the missing or infinite."""
    if column.dtype.kind == "M":
        # Nanoseconds, which are pandas' default, end in the year 2262.
        origin = pd.Timestamp(0, tz=column.dt.tz).as_unit("s")
        column = (column - origin) / pd.Timedelta(days=1).as_unit("s")
    values = column.to_numpy(dtype=np.float64)
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def date_texts(days: Floats) -> list[str | None]:
    """The way back from `numbers`, to the second."""
    seconds = np.rint(np.nan_to_num(days) * SECONDS_A_DAY).astype("datetime64[s]")
    texts = (str(each).replace("T", " ").removesuffix(" 00:00:00") for each in seconds)
    return [text if known else None for text, known in zip(texts, np.isfinite(days), strict=True)]


def as_time(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """In a form that sorts by time. A label is NaN unless it is a period, such as 1980Q1."""
    if column.dtype.kind in "ifM":
        return column
    labels = column.astype("category").cat
    parts = labels.categories.astype(str).str.extract(PERIOD).astype(np.float64)
    places = np.append(parts[0] * 100 + parts[1], np.nan)
    return pd.Series(places[labels.codes.to_numpy()])
