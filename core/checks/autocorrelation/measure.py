"""Whether errors carry over from one row to the next, or the way the file is sorted fakes it.

Errors are compared in `order_by` order, or else in that of a date, a year, a period such as
`1980Q1`, a column named like a time, or the file; in a panel, within each unit. Proven drift along
a column makes it the `order_by`, so validation runs out of time. The file's order is trusted so
far only if the drift is strong, a feature is a slow series too, and the file is not stacked by
unit.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.checks.autocorrelation.lags import (
    Lag,
    clipped,
    fitting_bias,
    is_noiseless,
    lag_after,
    lag_correlation,
    one_way,
    sorted_in_runs,
)
from core.checks.common.significance import SURE, VISIBLE
from core.data.times import is_time, time_columns
from core.fitting.fit import InSample
from core.terms.splines import natural_spline, spline_knots

MIN_RHO = 0.3  # from here, the standard error of a mean is a third too small
MIN_ROWS, MIN_SPARE_ROWS = 12, 8
BIAS_ROWS_PER_TERM = 200  # with more rows, fitting biases the correlation by under 0.005
STRETCHES, STRETCH_ROWS = 20, 500  # unbroken runs of rows on which other causes are tried
MAX_REFITTED_TERMS, MAX_KEYS, MAX_SCANNED_COLUMNS = 200, 3, 200
SMOOTH_KEY = 0.5  # a column this like its neighbour can pass a missed curve on to the order
SERIES_RHO = 0.8
MIN_BLOCK_ROWS = 2
ROWS_PER_KNOT, KNOTS = 15, (4, 12)
LEFT_BY_CURVE = 0.005  # a spline leaves far more than this of even a random walk
# n (1 − ρ) below this cannot be told from a random walk's, by Phillips and Ouliaris's test.
UNIT_ROOT, WANDERING_RHO = 25, 0.7
CLASS_SWITCHES = 0.05  # of those that chance would give; slow real series switch more often


@dataclass(frozen=True)
class Sorting:
    """What makes neighbours alike, other than time."""

    kind: Literal["target", "curve", "blocks"]
    column: str


@dataclass(frozen=True, eq=False)
class Neighbours:
    time: str | None  # the column that orders the rows; None for the file's order
    groups: str | None  # within which they are compared
    order: Ints
    errors: Floats  # weighted, in that order
    lag: Lag
    floor: float  # the correlation from which it matters
    sorting: Sorting | None = None
    in_time: bool = True  # the order is not that of units, one below the other
    slow_column: str | None = None  # a feature that changes slowly in this order

    @property
    def order_name(self) -> str:
        order = f"order of {self.time}" if self.time else "file order"
        return f"{order} within {self.groups}" if self.groups else order

    @property
    def sure(self) -> bool:
        return self.lag.p_value < SURE and abs(self.lag.rho) >= self.floor

    @property
    def visible(self) -> bool:
        size = abs(self.lag.rho) / self.floor
        return (self.lag.p_value < SURE and size >= 1 / 3) or (
            self.lag.p_value < VISIBLE and size >= 2 / 3
        )

    @property
    def suspect(self) -> bool:
        least = self.floor / (3 if self.lag.p_value < SURE else 2)
        return self.lag.p_value < VISIBLE and self.lag.rho >= least

    @property
    def hinted(self) -> bool:
        """Enough to allow for. Along a time, a slow drift and a missed curve look alike."""
        if self.sorting and not (self.sorting.kind == "curve" and self.time and self.slow_column):
            return False
        return self.suspect

    @property
    def drifts(self) -> bool:
        return self.sure and self.lag.rho > 0 and not self.sorting

    @property
    def wanders(self) -> bool:
        """Whether the errors may be a random walk, as in a spurious regression."""
        near_one = self.lag.rho >= max(WANDERING_RHO, 1 - UNIT_ROOT / len(self.order))
        return bool(self.drifts and near_one and self.slow_column and not self.groups)


def carry_over(fit: InSample) -> Neighbours | None:
    """If that is proven, and not a product of how the file is sorted."""
    found = fit.once(neighbours)
    if found is None or found.sorting or not found.visible:
        return None
    return found if found.lag.p_value < SURE and found.lag.rho > 0 else None


def neighbours(fit: InSample) -> Neighbours | None:
    """None when there are no errors to speak of, too few, or no order to put them in."""
    (rows, terms), spec = fit.matrix.shape, fit.spec
    crowded = rows - (terms - len(fit.aliased)) - 1 < MIN_SPARE_ROWS
    if len(fit.cases.distinct) < MIN_ROWS or (crowded and fit.trained is fit.plain):
        return None
    if fit.separation is not None and fit.separation.complete and fit.trained is fit.plain:
        return None
    errors, weights = fit.residuals, fit.cases.precisions
    if solved := None if crowded else fit.working.solved:
        if solved.perfect:
            return None
        errors = solved.residuals  # shrinkage would leave a smooth column's trend in them
    if weights is not None:
        errors = errors * np.sqrt(weights / weights.mean())
    biased = solved is not None and rows < BIAS_ROWS_PER_TERM * terms
    if spec.weight_kind == "frequency" and not spec.out_of_time:
        return None
    times = [] if spec.out_of_time and not spec.order_by else time_columns(fit.cases)
    timed = [_along(fit, errors, *each, biased=biased) for each in times]
    if spec.order_by and timed:
        return timed[0]
    in_file = _along(fit, errors, None, spec.groups, biased=biased)
    best = max(timed, key=lambda each: (each.hinted, each.lag.rho), default=in_file)
    # The file's order is the finer of the two where it agrees with a year that repeats.
    coarser = (
        best.time
        and not best.groups
        and fit.cases.dataset.kinds[best.time] == "numeric"
        and not fit.cases.column(best.time).is_unique
    )
    if coarser and np.array_equal(best.order, in_file.order) and in_file.slow_column:
        return in_file
    return best if best.hinted or not in_file.hinted else in_file


def _along(
    fit: InSample, errors: Floats, time: str | None, groups: str | None, *, biased: bool
) -> Neighbours:
    cases, floor = fit.cases.timed_by(time), MIN_RHO * fit.family.attenuation
    order = cases.time_order
    if cases.copies is not None:
        order = order[np.isin(order, cases.distinct)]
    blocks = np.zeros(len(order), dtype=np.int64)
    if groups:
        # What a group's rows share is a matter of clustering, so only the rest is judged here.
        codes = cases.codes(groups)
        order = order[np.argsort(codes[order], stable=True)]
        blocks = np.unique(codes[order], return_inverse=True)[1]
        errors = errors[order] - (np.bincount(blocks, errors[order]) / np.bincount(blocks))[blocks]
        lag = lag_after(errors, np.empty((len(order), 0)), blocks)
    else:
        errors = errors[order]
        bias = fitting_bias(fit.working, order) if biased else -1 / len(order)
        lag = lag_correlation(clipped(errors), bias=bias)
    found = Neighbours(time, groups, order, errors, lag, floor)
    return _explained(fit, found, blocks) if found.visible or found.suspect else found


def _explained(fit: InSample, found: Neighbours, groups: Ints) -> Neighbours:
    """With what else could make its neighbours alike."""
    places = _stretches(len(found.order))
    rows, errors = found.order[places], clipped(found.errors)[places]
    whole = np.unique(groups[places], return_inverse=True)[1]
    blocked = _blocked_columns(fit, rows, found.time)
    matrix = fit.matrix[rows]
    smooth = {fit.design.term_groups[t].columns[0]: t for t in _smooth_terms(fit, matrix)}
    in_time = bool(found.time) or not (found.groups or _stacked(fit, blocked))
    series = (name for name, term in smooth.items() if _is_series(matrix[:, term]))
    found = replace(found, in_time=in_time, slow_column=next(series, None))
    if _sorted_by_target(fit, found, rows, errors, blocked):
        return replace(found, sorting=Sorting("target", fit.spec.target))
    root = np.sqrt(fit.cases.weights_or_ones[rows])
    scale = (root * fit.family.information(fit.linear[rows]))[:, None]
    refitted = matrix.shape[1] <= min(MAX_REFITTED_TERMS, len(rows) // 2)
    own = matrix - matrix.mean(axis=0) if refitted else matrix[:, :0]

    def clears(added: Floats, blocks: Ints) -> bool:
        left = lag_after(errors, np.hstack([own, added]) * scale, blocks, LEFT_BY_CURVE)
        kept = left.rho / found.lag.rho
        return kept < 1 / 2 and (left.p_value >= SURE or abs(left.rho) < found.floor / 2)

    curves = {name: _curve(matrix[:, term]) for name, term in smooth.items()}
    for name, curve in curves.items():
        if clears(curve, whole) or is_noiseless(curve[:, 0], found.errors[places]):
            return replace(found, sorting=Sorting("curve", name))
    for name, blocks in () if found.groups else blocked.items():
        if any(clears(curve, blocks) for curve in (own[:, :0], *curves.values())):
            return replace(found, sorting=Sorting("blocks", name))
    if blocked and not (found.in_time or found.groups or found.slow_column):
        return replace(found, sorting=Sorting("blocks", next(iter(blocked))))
    return found


def _stacked(fit: InSample, blocked: dict[str, Ints]) -> bool:
    """Whether the file comes in blocks of something other than time, or its time starts again."""
    cases, kinds = fit.cases, fit.cases.dataset.kinds
    times = [name for name in kinds if is_time(cases, name)]
    if times:
        moments = pd.util.hash_pandas_object(
            cases.dataset.frame[times].iloc[cases.positions], index=False
        )
        if np.count_nonzero(np.diff(moments)) >= moments.nunique():
            return True
    # A number that changes once marks an era, such as the years after a reform.
    return any(kinds[k] != "numeric" or own[-1] > 1 for k, own in blocked.items() if k not in times)


def _is_series(values: Floats) -> bool:
    """Whether a column changes slowly, and in nearly every row. That of a unit stays level."""
    centred = values - values.mean()
    slow = centred[1:] @ centred[:-1] > SERIES_RHO * (centred @ centred)
    return bool(slow and np.mean(np.diff(values) != 0) > SERIES_RHO)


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


def _smooth_terms(fit: InSample, matrix: Floats) -> list[int]:
    terms = [g.indices[0] for g in fit.design.groups if not g.categorical and len(g.columns) == 1]
    centred = matrix[:, terms] - matrix[:, terms].mean(axis=0)
    squares = np.einsum("ij,ij->j", centred, centred)
    alike = np.einsum("ij,ij->j", centred[1:], centred[:-1]) / np.where(squares, squares, np.inf)
    return [terms[j] for j in np.argsort(-alike)[:MAX_KEYS] if alike[j] > SMOOTH_KEY]


def _blocked_columns(fit: InSample, rows: Ints, time: str | None) -> dict[str, Ints]:
    """Columns, in the model or not, whose equal values lie together; with each row's block."""
    frame, positions, found = fit.cases.dataset.frame, fit.cases.positions[rows], {}
    for name in frame.columns[:MAX_SCANNED_COLUMNS]:
        if name in (fit.spec.target, time) or fit.cases.dataset.kinds[name] == "date":
            continue
        codes, levels = pd.factorize(frame[name].array.take(positions), use_na_sentinel=False)
        blocks = np.append(0, np.cumsum(codes[1:] != codes[:-1]))
        if 1 < len(levels) == blocks[-1] + 1 <= len(rows) / MIN_BLOCK_ROWS:
            found[name] = blocks
    return dict(sorted(found.items(), key=lambda item: item[1][-1])[:MAX_KEYS])


def _sorted_by_target(
    fit: InSample, found: Neighbours, rows: Ints, errors: Floats, blocked: dict[str, Ints]
) -> bool:
    order, time = found.order, found.time
    steps, target = np.diff(fit.response[order]), fit.response[rows]
    within = (np.diff(target)[np.diff(blocks) == 0] for blocks in blocked.values())
    if "probability" in fit.method.offers:
        rate = fit.response.mean()
        few = np.count_nonzero(steps) < CLASS_SWITCHES * 2 * rate * (1 - rate) * len(order)
        return bool(one_way(steps) or (few and not time) or any(map(one_way, within)))
    if time:
        # Only the order within one moment is the file's own.
        moments = fit.cases.column(time).to_numpy()[order]
        tied = steps[moments[1:] == moments[:-1]]
        return len(tied) > len(steps) / 2 and one_way(tied)
    # So is one with its zeros at one end, or one that was written out from a table of counts.
    alike = steps[np.diff(fit.linear[order]) == 0]
    zeros = np.diff(1.0 * (fit.response[order] == 0))
    if (len(alike) > len(steps) / 2 and one_way(alike)) or (
        np.count_nonzero(zeros) == 1 and np.mean(fit.response == 0) > 0.1
    ):
        return True
    if not one_way(steps):
        return sorted_in_runs(steps) or any(map(one_way, within))
    # A growing series is in order of its target too, but there the target leaves a pattern over.
    left = lag_after(errors, _curve(target), np.zeros(len(rows), dtype=np.int64), LEFT_BY_CURVE)
    return left.p_value >= SURE or left.rho < MIN_RHO or is_noiseless(target, errors)
