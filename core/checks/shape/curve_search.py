"""The curves that a fit misses, found one at a time so that each is judged given the others."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.checks.common.significance import CURVE_LEVEL, SURE, VISIBLE, correction
from core.checks.shape.bends import Bend, Shape, bend_along, screening_score, shape_of
from core.checks.shape.sample import Axis, ShapeSample, Unjudged, shape_sample
from core.fitting.fit import Fit
from core.inference.working_fit import WorkingFit
from core.terms.splines import natural_spline

TESTED_COLUMNS = 5  # the best of the screening get the full tests
MAX_CURVES = 4
# A column is something to act on, so the predictions are blamed only if they explain clearly more.
PREDICTIONS_MARGIN = 1.5
SHAPE_POINTS = 25


@dataclass(frozen=True, eq=False)
class Candidate:
    axis: Axis
    bend: Bend
    tried: float  # the correction for all the axes tried

    @property
    def p_value(self) -> float:
        return min(1.0, self.bend.p_value * self.tried)


@dataclass(frozen=True, eq=False)
class MissedCurve(Candidate):
    """The effects are (n,) and centred, in the units of the response or in log-odds."""

    shape: Shape
    modelled: Floats
    curved: Floats
    residuals: Floats  # of the fit with the curve; working residuals for classes
    gap: float  # the largest between the two predictions, within the outer knots
    material: bool

    @property
    def sure(self) -> bool:
        return self.material and self.p_value < CURVE_LEVEL

    @property
    def visible(self) -> bool:
        # The robust test has little power in few rows, so here it need only not object.
        classical = self.bend.p_classical * self.tried / self.bend.allowance
        hinted = classical < SURE and self.bend.p_robust < VISIBLE
        return self.material and (self.p_value < VISIBLE or hinted)


@dataclass(frozen=True, eq=False)
class Curves:
    sample: ShapeSample
    candidates: tuple[Candidate, ...]  # as first tested, the strongest first
    strongest: MissedCurve | None  # None when no column can bend
    found: tuple[MissedCurve, ...]  # the visible ones
    straightened: WorkingFit  # with those added, and any missed interactions
    pairs: tuple[str, ...] = ()  # those interactions, each as "a and b"
    explained: MissedCurve | None = None  # sure until they were allowed for


def plain_curves(fit: Fit) -> Curves | Unjudged:
    """Before any missed interaction is allowed for."""
    sample = fit.once(shape_sample)
    return sample if isinstance(sample, Unjudged) else search_curves(sample, sample.model)


def search_curves(sample: ShapeSample, model: WorkingFit) -> Curves:
    axes = [axis for axis in sample.columns if not axis.categories and _can_bend(axis.values)]
    tried = len(axes)
    first = candidates = _candidates(axes, sample.predictions, model, tried, sample) if axes else ()
    strongest, found = None, list[MissedCurve]()
    while candidates and len(found) < MAX_CURVES:
        best = candidates[0]
        if found and (best.p_value >= VISIBLE or best.bend.share < sample.min_share):
            break
        curve, wider = _measure(best, model, sample)
        strongest = strongest or curve
        if not curve.visible:
            break
        found.append(curve)
        if best.axis.group is None:
            # This curve would absorb part of each column's, so the best column is judged without.
            rivals = [c for c in candidates[1:2] if c.p_value < VISIBLE]
            measured = (_measure(rival, model, sample)[0] for rival in rivals)
            found += [rival for rival in measured if rival.visible]
        model = wider
        if model.perfect or best.axis.group is None:
            break
        axes.remove(best.axis)
        candidates = _candidates(axes, None, model, tried, sample)
    return Curves(sample, first, strongest, tuple(found), model)


def _can_bend(values: Floats) -> bool:
    return bool(((values > values.min()) & (values < values.max())).any())


def _candidates(
    axes: list[Axis], predictions: Axis | None, model: WorkingFit, tried: int, sample: ShapeSample
) -> tuple[Candidate, ...]:
    if len(axes) > TESTED_COLUMNS:
        axes = sorted(axes, key=lambda axis: -screening_score(axis.ranks, model))[:TESTED_COLUMNS]
    candidates = [
        Candidate(axis, bend, correction(tried, predictions=axis.group is None))
        for axis in (*axes, predictions)
        if axis is not None and (bend := bend_along(axis.values, model)) is not None
    ]

    def strength(candidate: Candidate) -> tuple[bool, bool, float]:
        material, p_value = candidate.bend.share >= sample.min_share, candidate.p_value
        margin = 1.0 if candidate.axis.group else PREDICTIONS_MARGIN
        return (
            material and p_value < CURVE_LEVEL,
            material and p_value < VISIBLE,
            candidate.bend.share / margin,
        )

    return tuple(sorted(candidates, key=strength, reverse=True))


def _measure(
    candidate: Candidate, model: WorkingFit, sample: ShapeSample
) -> tuple[MissedCurve, WorkingFit]:
    axis, bend = candidate.axis, candidate.bend
    x, spline = axis.values, natural_spline(axis.values, bend.knots)
    wider = model.adding(spline)
    if model.family.dispersion:
        bend = sample.by_likelihood(bend, model, wider)
    curved = spline @ wider.coefficients[-spline.shape[1] :]
    if axis.group is None:
        centred = x - x.mean()
        modelled = centred
        curved += centred * (centred @ (wider.linear - curved)) / (centred @ centred)
    else:
        own = list(axis.group.indices)
        modelled = axis.group.effect(model.terms, model.coefficients[own])
        curved += axis.group.effect(model.terms, wider.coefficients[own])
    modelled, curved = (
        e - np.average(e, weights=model.working_weights) for e in (modelled, curved)
    )
    inside = np.flatnonzero((x >= bend.knots[0]) & (x <= bend.knots[-1]))
    values, firsts = np.unique(x[inside], return_index=True)
    grid = np.linspace(values[0], values[-1], SHAPE_POINTS)
    curve = MissedCurve(
        axis,
        bend,
        candidate.tried,
        shape_of(grid, np.interp(grid, values, curved[inside[firsts]])),
        modelled,
        curved,
        model.working_residuals + modelled - curved
        if model.family.dispersion
        else wider.working_residuals,
        float(np.abs(wider.linear - model.linear)[inside].max()),
        bend.share >= sample.min_share,
    )
    return curve, wider
