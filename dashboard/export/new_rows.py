"""Predictions beside the rows that they are for."""

from typing import Any

import pandas as pd

from core.data.dataset import Dataset


def with_input_columns(dataset: Dataset, predictions: pd.DataFrame, extension: str) -> pd.DataFrame:
    """The cells as written. A column that has an output's name is kept as input_<name>."""
    given = dataset.frame if dataset.written is None else dataset.written
    if extension == "xlsx":  # which tells numbers from text
        typed = [name for name in given if _spelled_alike(dataset.frame[name], given[name])]
        given = given.assign(**{str(name): dataset.frame[name] for name in typed})
    names = {}
    for name in given.columns.intersection(predictions.columns):
        names[name] = f"input_{name}"
        while names[name] in dataset.kinds:
            names[name] = f"input_{names[name]}"
    return pd.concat([given.rename(columns=names), predictions], axis=1)


def _spelled_alike(values: "pd.Series[Any]", written: "pd.Series[Any]") -> bool:
    """Whether the numbers or dates that were read would show just as they were written."""
    if values.dtype.kind not in "ifM" or written.dtype != "str":
        return False
    text = values.astype("str").fillna("")
    short = text.str.removesuffix(".0").str.removesuffix(" 00:00:00")
    return bool(((written == text) | (written == short)).all())
