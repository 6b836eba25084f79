"""The few splines and products that, together, remove a curve along the predictions."""

from dataclasses import dataclass, replace

import numpy as np

from core.arrays import Floats
from core.checks.shape.bends import PLAIN
from core.checks.shape.curve_search import Curves, search_curves
from core.checks.shape.pair_search import Side, products_of, side_of, strongest_first
from core.checks.shape.sample import ShapeSample
from core.findings import Remedy
from core.fitting.fit import Fit
from core.inference.score_test import score_test
from core.inference.working_fit import WorkingFit
from core.terms.splines import natural_spline, spline_knots
from core.wording import listing

# The square of the predictions is mostly the squares and products of the largest effects.
STRONGEST, MAX_STEPS = 4, 4
WORTH_ADDING = 0.05  # a p-value; the remedy is proven on unseen rows afterwards
KNOTS = PLAIN[0]


@dataclass(frozen=True, eq=False)
class _Step:
    columns: tuple[str, ...]  # one for a spline, two for a product
    terms: Floats  # (n, k)


def joint_remedy(fit: Fit, curves: Curves) -> tuple[Remedy, ...]:
    """Add the clearest in turn, until no sure curve is left. Nothing if that never happens."""
    sample, model = curves.sample, curves.sample.model
    steps, taken = _steps(fit, sample), list[_Step]()
    while len(taken) < MAX_STEPS:
        gains = {step: score_test(model, step.terms) for step in steps if step not in taken}
        chances = {step: gain.p_classical for step, gain in gains.items() if gain is not None}
        if not chances or min(chances.values()) >= WORTH_ADDING:
            break
        taken.append(min(chances, key=chances.__getitem__))
        model = model.adding(taken[-1].terms)
        if model.perfect or not _still_curved(sample, model):
            return (_remedy(fit, taken),)
    return ()


def _steps(fit: Fit, sample: ShapeSample) -> list[_Step]:
    every = [side for axis in sample.columns if (side := side_of(axis)) is not None]
    sides = strongest_first(every, sample.model)[:STRONGEST]
    known = {frozenset(pair) for pair in fit.spec.interactions}
    steps = [
        _Step(names, products_of((one, other)))
        for place, one in enumerate(sides)
        for other in sides[place + 1 :]
        if frozenset(names := (*one.axis.columns, *other.axis.columns)) not in known
    ]
    return steps + [
        _Step(side.axis.columns, natural_spline(x := side.axis.values, spline_knots(x, KNOTS)))
        for side in sides
        if _straight(side)
    ]


def _straight(side: Side) -> bool:
    axis = side.axis
    return not axis.categories and len(axis.indices) == 1 and len(np.unique(axis.values)) > KNOTS


def _still_curved(sample: ShapeSample, model: WorkingFit) -> bool:
    wider = replace(sample, predictions=replace(sample.predictions, values=model.linear))
    return any(curve.sure for curve in search_curves(wider, model).found)


def _remedy(fit: Fit, steps: list[_Step]) -> Remedy:
    pairs = [step.columns for step in steps if len(step.columns) == 2]
    bent = [step.columns[0] for step in steps if len(step.columns) == 1]
    spec = fit.spec.revise(
        interactions=[*fit.spec.interactions, *pairs],
        splines=fit.spec.splines | dict.fromkeys(bent, KNOTS),
    )
    names = [":".join(pair) for pair in pairs] + [f"a spline in {name}" for name in bent]
    return Remedy(label=f"Add {listing(names)}", spec=spec)
