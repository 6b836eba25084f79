"""Rows set aside by number, which mean nothing in another table."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from core.data.dataset import Dataset
from core.errors import InputError
from core.spec import ModelSpec


def setting_aside(dataset: Dataset, spec: ModelSpec, rows: Iterable[int]) -> ModelSpec:
    """The spec with just these data rows set aside, and tied to this table."""
    aside = sorted(set(rows))
    digests = {name: _digest(dataset, name) for name in spec.columns} if aside else None
    return spec.revise(set_aside=aside, set_aside_table=digests)


def check_set_aside(dataset: Dataset, spec: ModelSpec) -> None:
    """Columns may have come, gone or changed their kind, but those that remain must be the same."""
    if spec.set_aside and spec.set_aside_table:
        same = [
            digest == _digest(dataset, name)
            for name, digest in spec.set_aside_table.items()
            if dataset.kinds.get(name) == digest.partition(":")[0]
        ]
        if not (same and all(same)):
            raise InputError(
                "The spec sets aside rows of another table: this one's rows or values differ. "
                "Remove set_aside from the spec, or name the rows again.",
                "set_aside",
            )
    if max(spec.set_aside, default=0) > len(dataset.frame):
        raise InputError(
            f"Row {max(spec.set_aside):,} cannot be set aside: there are {len(dataset.frame):,}.",
            "set_aside",
        )


def _digest(dataset: Dataset, name: str) -> str:
    column, kind = dataset.frame[name], dataset.kinds[name]
    if kind == "numeric":  # a table that was saved again may differ in its last digits
        with np.errstate(over="ignore"):
            column = column.astype(np.float32).fillna(np.inf) + 0
    hashes = pd.util.hash_pandas_object(column, index=False).to_numpy()
    return f"{kind}:{hashlib.sha256(hashes.tobytes()).hexdigest()[:12]}"
