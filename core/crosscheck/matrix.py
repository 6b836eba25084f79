"""The model matrix, built again with pandas so that a fault in linlens's encoding shows.

Only free choices come from the design: the knots, the centre of powers, the order of levels and
which are merged. Every value is worked out here, by the formulas that the manual gives.
"""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.data.cases import Cases
from core.solvers.linalg.matrix import Matrix
from core.spec import ModelSpec
from core.terms.design import Design
from core.terms.encoders import CategoryEncoder, NumericEncoder
from core.terms.model_data import ModelData


def independent_data(training: Cases, design: Design) -> ModelData:
    return ModelData(training, design, Matrix(model_matrix(training, design, training.positions)))


def model_matrix(training: Cases, design: Design, positions: Ints) -> Floats:
    """For these rows of the table, with medians, shares and ranges from the `training` rows."""
    frame, own, mains = training.dataset.frame, [], {}
    for encoder in design.encoders:
        column = frame[encoder.column]
        seen, cells = column.iloc[training.positions], column.iloc[positions]
        if isinstance(encoder, CategoryEncoder):
            terms = mains[encoder.column] = _dummies(encoder, seen, cells)
        else:
            terms = _curve(encoder, training.spec, seen, cells)
            mains[encoder.column] = terms[:1]
        own += terms
    for name in design.indicators:
        cells = frame[name].iloc[positions]
        own.append(np.where(cells.isna() | cells.isin([np.inf, -np.inf]), 1.0, 0.0))
    own += [
        a * b for pair in design.interactions for a, b in product(*map(mains.__getitem__, pair))
    ]
    return np.column_stack(own) if own else np.empty((len(positions), 0))


def _curve(
    encoder: NumericEncoder, spec: ModelSpec, seen: "pd.Series[Any]", cells: "pd.Series[Any]"
) -> list[Floats]:
    name = encoder.column

    def values(column: "pd.Series[Any]") -> "pd.Series[float]":
        if column.dtype.kind == "M":
            column = (
                column - pd.Timestamp(0, tz=column.dt.tz).as_unit("s")
            ).dt.total_seconds() / 86_400
        column = column.astype(np.float64).replace([np.inf, -np.inf], np.nan)
        return column.transform(spec.transforms[name]) if name in spec.transforms else column

    known, filled = values(seen), values(cells)
    if name in spec.held_level:
        reach = (known.max() - known.min()) / 4
        filled = filled.clip(known.min() - reach, known.max() + reach)
    x, t = filled.fillna(known.median() if known.count() else 0).to_numpy(), encoder.knots
    powers = [(x - encoder.centre) ** k for k in range(2, spec.powers.get(name, 1) + 1)]
    cubes = [np.maximum(x - knot, 0) ** 3 for knot in t]
    d = [(cubes[j] - cubes[-1]) / (t[-1] - t[j]) / (t[-1] - t[0]) ** 2 for j in range(len(t) - 1)]
    return [x, *powers, *(each - d[-1] for each in d[:-1])]


def _dummies(
    encoder: CategoryEncoder, seen: "pd.Series[Any]", cells: "pd.Series[Any]"
) -> list[Floats]:
    """An unseen level is a rare one if there are any, and otherwise the average of the known."""
    levels = list(encoder.levels)

    def indicators(column: "pd.Series[Any]") -> pd.DataFrame:
        labels = column.astype(object)
        if encoder.merged:
            labels = labels.where(labels.isin(levels) | labels.isna(), levels[-1])
        return pd.get_dummies(labels, dtype=float).reindex(columns=levels, fill_value=0.0)

    table = indicators(cells).to_numpy(copy=True)
    table[~table.any(axis=1)] = indicators(seen.dropna()).mean().fillna(0).to_numpy()
    if seen.isna().any():  # the indicator of empty cells then stands for them
        table[cells.isna().to_numpy()] = 0.0
    return list(table.T[1:])
