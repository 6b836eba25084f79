"""What a column does to the prediction, before and after a repair."""

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.changes import changed_columns, new_pairs
from core.data.cells import numbers, present
from core.evidence import Curve, Plot
from core.run import Run
from core.terms.encoders import CategoryEncoder
from core.wording import number, percent

AVERAGED_ROWS = 200
GRID = np.linspace(0.01, 0.99, 40)  # quantiles: the few rows beyond would flatten the picture
LOW_AND_HIGH = np.array([0.1, 0.9])
MAX_PLOTS = 12
MAX_LEVELS, MAX_PARTNER_LEVELS = 25, 4
DAYS_A_YEAR = 365.2425


def effect_plots(before: Run, after: Run) -> tuple[Plot, ...]:
    """A new scale or a penalty alone is shown on the column that weighs most."""
    names = changed_columns(before.spec, after.spec)
    if not names:
        sizes = {
            c.column: abs(np.nan_to_num(c.standardised)) for c in after.coefficients if c.column
        }
        names = sorted(sizes, key=lambda name: -sizes[name])[:1]
    spreads = {
        smooth.columns: float(smooth.values.std()) for smooth in after.predictor.design.smooths
    }
    names.sort(key=lambda name: -sum(size for columns, size in spreads.items() if name in columns))
    used = after.predictor.design.by_column
    return tuple(_plot(before, after, name) for name in names[:MAX_PLOTS] if name in used)


def _plot(before: Run, after: Run, name: str) -> Plot:
    frame, spec = after.cases.dataset.frame, after.spec
    positions = np.random.default_rng(spec.seed).permutation(len(after.cases))[:AVERAGED_ROWS]
    sample = after.cases.take(np.sort(positions))
    grid = _representatives(after, name, GRID, MAX_LEVELS)
    rows = frame[[*(spec.features or ()), *spec.absorb, *spec.sizes]].iloc[
        np.tile(sample.positions, len(grid))
    ]
    rows[name] = frame[name].array.take(grid.repeat(len(sample)))
    encoder = after.predictor.design.by_column[name]
    labelled = isinstance(encoder, CategoryEncoder)
    x = np.arange(len(grid), dtype=np.float64) if labelled else numbers(frame[name].iloc[grid])
    x = 1970 + x / DAYS_A_YEAR if encoder.kind == "date" else x

    def curve(label: str, run: Run, table: pd.DataFrame) -> Curve:
        model = run.predictor
        expected = model.average(model.linear(model.design.matrix(table, np.arange(len(table)))))
        y: Floats = np.average(expected.reshape(len(grid), -1), axis=1, weights=sample.weights)
        style = "dots" if labelled else "reference" if run is before else "line"
        return Curve.model_validate({"name": label, "x": x, "y": y, "style": style})

    curves = [curve("Before", before, rows), curve("After", after, rows)]
    show = percent if spec.offers("probability") or spec.trials else number
    old, new = (f"{show(c.y.min())} to {show(c.y.max())}" for c in curves)
    title = f"Across {name}, the average prediction runs from {new}; before, from {old}"
    pairs = [pair for pair in new_pairs(before.spec, spec) if name in pair]
    partners = [other for pair in pairs for other in pair if other != name]
    if partners and (partner := partners[0]) in after.predictor.design.by_column:
        title = f"The effect of {name} now depends on {partner}"
        for row in _representatives(after, partner, LOW_AND_HIGH, MAX_PARTNER_LEVELS):
            fixed, value = rows.copy(), frame[partner].iloc[row]
            fixed[partner] = frame[partner].array.take(np.full(len(rows), row))
            shown = number(value) if isinstance(value, float) else value
            curves.append(curve(f"After, {partner} = {shown}", after, fixed))
    outcome = (
        f"chance of {spec.target} = {spec.positive}"
        if spec.positive
        else spec.target + " per trial" * bool(spec.trials)
    )
    return Plot(
        title=title,
        reading=f"The average prediction when {name} is set to each value and the rest stay put.",
        x_label=name,
        y_label=f"Predicted {outcome}",
        curves=tuple(curves),
        x_categories=tuple(map(str, frame[name].iloc[grid])) if labelled else (),
    )


def _representatives(run: Run, name: str, quantiles: Floats, most: int) -> Ints:
    """Table positions that hold the commonest levels, or the values at these quantiles."""
    column, encoder = run.cases.column(name), run.predictor.design.by_column[name]
    filled = np.flatnonzero(present(column))
    if isinstance(encoder, CategoryEncoder):
        _, first, sizes = np.unique(
            encoder.codes(column)[filled], return_index=True, return_counts=True
        )
        chosen = first[np.sort(np.argsort(-sizes)[:most])]
    else:
        values = numbers(column)[filled]
        distinct, first = np.unique(values, return_index=True)
        wanted = np.unique(np.quantile(values, quantiles, method="nearest"))
        chosen = first[np.searchsorted(distinct, wanted) if len(wanted) > 1 else [0, -1]]
    return np.asarray(run.rows.positions[filled[chosen]])
