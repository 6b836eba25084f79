"""Whether errors carry over from one row to the next, or the way the file is sorted fakes it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.checks.autocorrelation.lags import (
    Lag,
    clipped,
    fitting_bias,
    lag_after,
    lag_correlation,
    one_way,
    sorted_in_runs,
)
from core.checks.common.significance import SURE, VISIBLE
from core.fitting.fit import Fit
from core.terms.splines import natural_spline, spline_knots

MIN_RHO = 0.3  # from here, the standard error of a mean is a third too small
MIN_ROWS, MIN_SPARE_ROWS = 12, 8
BIAS_ROWS_PER_TERM = 200  # with more rows, fitting biases the correlation by under 0.005
STRETCHES, STRETCH_ROWS = 20, 500  # unbroken runs of rows on which other causes are tried
MAX_REFITTED_TERMS, MAX_KEYS, MAX_SCANNED_COLUMNS = 200, 3, 200
SMOOTH_KEY = 0.5  # a column this like its neighbour can pass a missed curve on to the order
MIN_BLOCK_ROWS = 2
ROWS_PER_KNOT, KNOTS = 15, (4, 12)
LEFT_BY_CURVE = 0.005  # a spline leaves far more than this of even a random walk
CLASS_SWITCHES = 0.05  # of those that chance would give; slow real series switch more often


@dataclass(frozen=True)
class Sorting:
    """What makes neighbours alike, other than time."""

    kind: Literal["target", "curve", "blocks"]
    column: str


@dataclass(frozen=True, eq=False)
class Neighbours:
    order: Ints
    errors: Floats  # weighted, in that order
    lag: Lag
    floor: float  # the correlation from which it matters
    sorting: Sorting | None

    @property
    def sure(self) -> bool:
        return self.lag.p_value < SURE and abs(self.lag.rho) >= self.floor

    @property
    def visible(self) -> bool:
        return _visible(self.lag, self.floor)


def errors_carry_over(fit: Fit) -> bool:
    """Whether that is proven, and not a product of how the file is sorted."""
    found = fit.once(neighbours)
    if found is None or found.sorting or not found.visible:
        return False
    return found.lag.p_value < SURE and found.lag.rho > 0


def neighbours(fit: Fit) -> Neighbours | None:
    """None when there are no errors to speak of, or too few."""
    rows, terms = fit.matrix.shape
    working, weights = fit.working, fit.cases.weights
    crowded = rows - (terms - len(fit.aliased)) - 1 < MIN_SPARE_ROWS
    if rows < MIN_ROWS or (crowded and fit.method.penalty is None):
        return None
    if fit.separation is not None and fit.separation.complete and fit.method.penalty is None:
        return None
    order, bias = fit.cases.time_order, -1 / rows
    root = np.ones(rows) if weights is None else np.sqrt(weights / weights.mean())
    errors = fit.residuals
    if (solved := working.solved) and not crowded:
        if working.exact:
            return None
        errors = solved.residuals  # shrinkage would leave a smooth column's trend in them
        if rows < BIAS_ROWS_PER_TERM * terms:
            bias = fitting_bias(working, order)
    errors = (errors * root)[order]
    centred = clipped(errors)
    lag = lag_correlation(centred, bias=bias)
    floor = MIN_RHO * fit.family.attenuation
    sorting = _sorting(fit, order, centred, lag, floor) if _visible(lag, floor) else None
    return Neighbours(order, errors, lag, floor, sorting)


def _visible(lag: Lag, floor: float) -> bool:
    size = abs(lag.rho) / floor
    return (lag.p_value < SURE and size >= 1 / 3) or (lag.p_value < VISIBLE and size >= 2 / 3)


def _sorting(fit: Fit, order: Ints, errors: Floats, lag: Lag, floor: float) -> Sorting | None:
    places = _stretches(len(order))
    rows, errors = order[places], errors[places]
    whole = np.zeros(len(rows), dtype=np.int64)
    blocked = _blocked_columns(fit, rows)
    if _sorted_by_target(fit, order, rows, errors, blocked):
        return Sorting("target", fit.spec.target)
    matrix, root = fit.matrix[rows], np.sqrt(fit.cases.weights_or_ones[rows])
    scale = (root * fit.family.information(fit.linear[rows]))[:, None]
    refitted = matrix.shape[1] <= min(MAX_REFITTED_TERMS, len(rows) // 2)
    own = matrix - matrix.mean(axis=0) if refitted else matrix[:, :0]

    def clears(added: Floats, blocks: Ints) -> bool:
        left = lag_after(errors, np.hstack([own, added]) * scale, blocks, LEFT_BY_CURVE)
        kept = left.rho / lag.rho
        return kept < 1 / 2 and (left.p_value >= SURE or abs(left.rho) < floor / 2)

    keys = {
        fit.design.term_groups[term].columns[0]: _curve(matrix[:, term])
        for term in _smooth_terms(fit, matrix)
    }
    for name, curve in keys.items():
        if clears(curve, whole):
            return Sorting("curve", name)
    for name, blocks in blocked.items():
        if any(clears(curve, blocks) for curve in (own[:, :0], *keys.values())):
            return Sorting("blocks", name)
    return None


def _stretches(rows: int) -> Ints:
    if rows <= STRETCHES * STRETCH_ROWS:
        return np.arange(rows)
    starts = np.linspace(0, rows - STRETCH_ROWS, STRETCHES).astype(np.int64)
    return (starts[:, None] + np.arange(STRETCH_ROWS)).ravel()


def _curve(values: Floats) -> Floats:
    knots = spline_knots(values, int(np.clip(len(values) // ROWS_PER_KNOT, *KNOTS)))
    # Knots at the very ends let the curve follow a long tail too.
    knots = np.union1d(knots, [values.min(), values.max()])
    return np.column_stack([values - values.mean(), natural_spline(values, knots)])


def _smooth_terms(fit: Fit, matrix: Floats) -> list[int]:
    terms = [g.indices[0] for g in fit.design.groups if not g.categorical and len(g.columns) == 1]
    centred = matrix[:, terms] - matrix[:, terms].mean(axis=0)
    squares = np.einsum("ij,ij->j", centred, centred)
    alike = np.einsum("ij,ij->j", centred[1:], centred[:-1]) / np.where(squares, squares, np.inf)
    return [terms[j] for j in np.argsort(-alike)[:MAX_KEYS] if alike[j] > SMOOTH_KEY]


def _blocked_columns(fit: Fit, rows: Ints) -> dict[str, Ints]:
    """Columns, in the model or not, whose equal values lie together; with each row's block."""
    frame, positions, found = fit.cases.dataset.frame, fit.cases.positions[rows], {}
    for name in frame.columns[:MAX_SCANNED_COLUMNS]:
        if name in (fit.spec.target, fit.spec.order_by) or fit.cases.dataset.kinds[name] == "date":
            continue
        codes, levels = pd.factorize(frame[name].array.take(positions), use_na_sentinel=False)
        blocks = np.append(0, np.cumsum(codes[1:] != codes[:-1]))
        if 1 < len(levels) == blocks[-1] + 1 <= len(rows) / MIN_BLOCK_ROWS:
            found[name] = blocks
    return dict(sorted(found.items(), key=lambda item: item[1][-1])[:MAX_KEYS])


def _sorted_by_target(
    fit: Fit, order: Ints, rows: Ints, errors: Floats, blocked: dict[str, Ints]
) -> bool:
    steps, target = np.diff(fit.response[order]), fit.response[rows]
    within = (np.diff(target)[np.diff(blocks) == 0] for blocks in blocked.values())
    if "classes" in fit.method.offers:
        rate = fit.response.mean()
        few = np.count_nonzero(steps) < CLASS_SWITCHES * 2 * rate * (1 - rate) * len(order)
        return bool(one_way(steps) or (few and not fit.spec.order_by) or any(map(one_way, within)))
    if fit.spec.order_by:
        # Only the order within one moment is the file's own.
        moments = fit.cases.column(fit.spec.order_by).to_numpy()[order]
        tied = steps[moments[1:] == moments[:-1]]
        return len(tied) > len(steps) / 2 and one_way(tied)
    if not one_way(steps):
        return sorted_in_runs(steps) or any(map(one_way, within))
    # A growing series is in order of its target too, but there the target leaves a pattern over.
    left = lag_after(errors, _curve(target), np.zeros(len(rows), dtype=np.int64), LEFT_BY_CURVE)
    return left.p_value >= SURE or left.rho < MIN_RHO
