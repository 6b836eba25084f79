"""Choosing smooth curves and surfaces, by the marginal likelihood that each adds."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from core.arrays import Floats
from core.data.cases import Cases
from core.fitting.screening import learn_design
from core.solvers.smoothing import Smoothed
from core.spec import ModelSpec
from core.terms.smooths import Smoother

MAX_CURVES, MAX_PAIRED_COLUMNS = 30, 20  # pairs grow with the square
ROUNDS, SURFACES_PER_ROUND = 4, 5  # more could not be read
LEAST_GAIN = 5.0  # in χ², beyond what the surface's own freedom would bring
LEAST_FREEDOM = 0.5  # a smooth that is shrunk below this is not worth a reader's time
Columns = tuple[str, ...]


def with_smooths(cases: Cases) -> tuple[ModelSpec, Floats, float] | None:
    """The spec with smooths, each row's η if it were left out, and the largest single gain."""
    spec, design = cases.spec, learn_design(cases.revised(smooths=()))
    smoother = design.smoother(cases)
    chosen, fit = list(spec.smooths), smoother.fit(spec.smooths)
    names = [name for name in design.by_column if name not in spec.focus]

    def ranked(options: list[Columns]) -> list[tuple[float, float, Columns]]:
        new = (c for c in options if frozenset(c) not in set(map(frozenset, chosen)))
        return sorted(
            ((*fit.gain(block), c) for c in new if (block := smoother.block(c)).size), reverse=True
        )

    shaped = {*spec.splines, *spec.powers}
    curves = ranked(
        [(k,) for k in names if len(smoother.sides((k,))[0].margin.knots) > 2 and k not in shaped]
    )[:MAX_CURVES]
    best, added = max((gain for gain, *_ in curves), default=0.0), curves
    pairs: list[Columns] = []
    for done in range(ROUNDS + 1):
        if added:
            chosen += [columns for *_, columns in added]
            variances = np.append(fit.variances, [variance for _, variance, _ in added])
            fit = smoother.fit(chosen, variances, fit.linear) if done else smoother.fit(chosen)
            kept = (fit.freedom >= LEAST_FREEDOM) | np.array([c in spec.smooths for c in chosen])
            chosen = [columns for columns, keep in zip(chosen, kept, strict=True) if keep]
            fit = replace(fit, variances=fit.variances[kept])
        pairs = pairs or list(combinations(_strongest(smoother, fit, names), 2))
        added = (
            []
            if done == ROUNDS
            else [each for each in ranked(pairs)[:SURFACES_PER_ROUND] if each[0] >= LEAST_GAIN]
        )
        if not added:
            break
        best = max(best, added[0][0])
    if len(chosen) == len(spec.smooths):
        return None
    return spec.revise(smooths=chosen), fit.held_out(), best


def _strongest(smoother: Smoother, fit: Smoothed, names: list[str]) -> list[str]:
    """Columns that go with the predictions are the likeliest to interact."""
    centred = fit.linear - fit.linear.mean()
    strength = {k: float(np.square(centred @ smoother.sides((k, k))[0].terms).sum()) for k in names}
    strongest = sorted(names, key=lambda name: -strength[name])[:MAX_PAIRED_COLUMNS]
    return [name for name in names if name in strongest]
