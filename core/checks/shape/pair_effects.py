"""One column's effect at levels of another, once their interaction is in the model."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.checks.shape.curve_search import Curves, plain_curves
from core.checks.shape.pair_search import Interactions, Pair, Side
from core.checks.shape.sample import Axis
from core.fitting.fit import Fit
from core.inference.working_fit import WorkingFit
from core.wording import value_name

LEVELS = np.array([0.1, 0.5, 0.9])  # the quantiles at which a numeric column is held
ALONG = np.linspace(0.02, 0.98, 25)
MIN_CELL_ROWS = 3  # a combination of levels with fewer has no effect worth quoting


@dataclass(frozen=True, eq=False)
class PairEffects:
    along: Axis
    held: Axis
    x: Floats  # (points,) values of `along`, or 0, 1, … for `x_names`
    x_names: tuple[str, ...]
    level_names: tuple[str, ...]
    effects: Floats  # (levels, points); NaN where two categories hardly meet
    # The two points, and the two levels, between which the effect differs most.
    points: tuple[int, int]
    levels: tuple[int, int]
    curved: bool  # `along` has a curve, in the model or missed by it

    def change(self, level: int) -> float:
        """The slope per unit, or the gap between two categories."""
        start, end = self.points
        rise = self.effects[level, end] - self.effects[level, start]
        return float(rise if self.x_names else rise / (self.x[end] - self.x[start]))


def pair_effects(fit: Fit, interactions: Interactions, pair: Pair) -> PairEffects:
    # The joint terms come from the model that judged the pair, which may hold curves as well.
    judged, widths = pair.joined, [len(side.terms) for side in pair.sides]
    bends = {side: side.bends for side in pair.sides if side.bends is not None}
    if bends:
        judged = interactions.sample.model.adding(np.hstack([*bends.values(), pair.products]))
    joint = judged.coefficients[-widths[0] * widths[1] :].reshape(widths)
    model = judged if bends or pair.model is interactions.sample.model else interactions.model
    along, held = pair.sides
    if _detail(held) > _detail(along):
        along, held, joint = held, along, joint.T
    points, levels = _typical_rows(along, ALONG), _typical_rows(held, LEVELS)
    effects = held.terms[:, levels].T @ joint.T @ along.terms[:, points]
    mains = {side: _main_effect(fit, side.axis, model) for side in pair.sides}
    at = len(interactions.sample.model.coefficients)
    for side, terms in bends.items():
        mains[side] += (terms - terms.mean(axis=0)) @ model.coefficients[at : at + terms.shape[1]]
        at += terms.shape[1]
    effects += mains[along][points] + mains[held][levels, None]
    values, names = along.axis.values[points], ()
    steps = [(0, len(points) - 1)]
    if along.axis.categories:
        meeting = (held.axis.values == held.axis.values[levels, None]).astype(np.float64)
        counts = meeting @ (along.axis.values == values[:, None]).T
        if (counts >= MIN_CELL_ROWS).all(axis=0).sum() > 1 or (counts == 0).any():
            effects[counts < MIN_CELL_ROWS] = np.nan
        steps = [(i, j) for j in range(len(points)) for i in range(j)]
    rises = np.array([effects[:, end] - effects[:, begin] for begin, end in steps])
    gaps = np.nan_to_num(np.abs(rises[:, :, None] - rises[:, None, :]), nan=-1.0)
    step, one, other = np.unravel_index(gaps.argmax(), gaps.shape)
    return PairEffects(
        along.axis,
        held.axis,
        np.arange(len(points), dtype=np.float64) if along.axis.categories else values,
        _names(fit, along.axis, points) if along.axis.categories else names,
        _names(fit, held.axis, levels),
        effects,
        steps[step],
        (int(one), int(other)),
        _curved(fit, along.axis),
    )


def is_date(fit: Fit, axis: Axis) -> bool:
    name = axis.columns[0]
    return fit.cases.dataset.kinds[name] == "date" and name not in fit.spec.transforms


def _curved(fit: Fit, axis: Axis) -> bool:
    curves = fit.once(plain_curves)
    missed = isinstance(curves, Curves) and any(curve.axis is axis for curve in curves.found)
    return not axis.categories and (missed or len(axis.indices) > 1)


def _detail(side: Side) -> tuple[bool, int, str]:
    """The finer column goes along the axis; the name only settles ties."""
    axis = side.axis
    return not axis.categories, len(np.unique(axis.values)), axis.label


def _typical_rows(side: Side, quantiles: Floats) -> Ints:
    """One row for each level with an effect of its own, or for each distinct quantile."""
    values = side.axis.values
    distinct, firsts, counts = np.unique(values, return_index=True, return_counts=True)
    if side.axis.categories:
        return firsts[np.sort(np.argsort(-counts, stable=True)[: len(side.terms) + 1])]
    places = np.unique(np.searchsorted(distinct, np.quantile(values, quantiles, method="nearest")))
    return np.asarray(firsts[places if len(places) > 1 else np.array([0, -1])])


def _names(fit: Fit, axis: Axis, rows: Ints) -> tuple[str, ...]:
    values = axis.values[rows].tolist()
    if axis.categories:
        return tuple(axis.categories[int(code)] for code in values)
    if is_date(fit, axis):
        return tuple(str(np.datetime64(int(days), "D")) for days in values)
    return tuple(value_name(value) for value in values)


def _main_effect(fit: Fit, axis: Axis, model: WorkingFit) -> Floats:
    """Centred, with the column's partners in the spec's own interactions held at their means."""
    effect, design = axis.effect(model), fit.design
    mains = {
        group.name: list(group.indices[: design.by_column[group.name].main_terms])
        for group in design.groups
        if group.columns == (group.name,)
    }
    for group in design.groups:
        if len(group.columns) > 1 and axis.columns[0] in group.columns:
            first, second = (model.matrix[:, mains[name]] for name in group.columns)
            joint = model.coefficients[list(group.indices)].reshape(first.shape[1], -1)
            if group.columns[0] == axis.columns[0]:
                effect += first @ joint @ second.mean(axis=0)
            else:
                effect += second @ (first.mean(axis=0) @ joint)
    return np.asarray(effect - effect.mean())
