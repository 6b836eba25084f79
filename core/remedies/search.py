"""The whole search for a better spec, from the rows that it is given and no others."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from core.changes import changed_columns
from core.data.cases import Cases
from core.data.folds import make_folds
from core.errors import InputError
from core.findings import Finding
from core.fitting.screening import learn_design
from core.progress import Progress, part
from core.remedies.candidates import COST_PER_TERM, candidates
from core.remedies.moves import applied, target_scales
from core.remedies.shapes import LEAST_GAIN, ROWS_PER_TERM, shaped
from core.remedies.shrinking import shrunk
from core.remedies.workbench import Scored, Workbench
from core.spec import ModelSpec
from core.terms.model_data import ModelData
from core.terms.splines import MIN_KNOTS

MAX_TERMS = 400  # each trial costs the square of this; wider models get only a penalty
SCALE_EVIDENCE = 10.0  # χ² by which another scale's likelihood must lead: about 1 in 600
SCALE_CLARITY = 1.0  # and its held-out gain, in standard errors
OVERRULING = 2.0  # standard errors by which a less likely scale must predict better
GUIDING_CHECKS = ("curvature", "interaction", "funnel")


def search(
    cases: Cases, domain: Cases, findings: Sequence[Finding], progress: Progress
) -> ModelSpec:
    """The result can be fitted to all of `domain`. `findings` name columns and scales to try."""
    start = spec = cases.spec
    design = learn_design(cases)
    try:
        folds = make_folds(cases)
    except InputError:  # too few groups, moments or positives are left to judge a step by
        return start
    if len(design.terms) <= min(MAX_TERMS, len(cases) / ROWS_PER_TERM):
        guides = [
            f for f in findings if f.check in GUIDING_CHECKS and f.status in ("problem", "note")
        ]
        spec = _reshaped(Workbench(cases, design, folds), domain, guides, part(progress, 0, 0.8))
    kinds = cases.dataset.kinds
    curved = [name for name in changed_columns(start, spec) if kinds[name] in ("numeric", "date")]
    spec = spec.revise(held_level=list(dict.fromkeys([*start.held_level, *curved])))
    stiffer = start.splines | {k: MIN_KNOTS for k in spec.splines if k not in start.splines}
    for tried in (spec, spec.revise(splines=stiffer)):
        final = cases.under(tried)
        data = ModelData.of(final, design if tried == start else learn_design(final))
        with suppress(ArithmeticError):  # flexible curves can defeat the test for separation
            return shrunk(data, part(progress, 0.8, 1), reshaped=tried != start)
    return start


def _reshaped(
    bench: Workbench, domain: Cases, guides: list[Finding], progress: Progress
) -> ModelSpec:
    """Each promising scale gets a search of its own, since it changes which curves are needed."""
    start = bench.score(bench.cases.spec)
    options = candidates(bench, start, domain, {name for f in guides for name in f.columns})
    own = shaped(bench, start, options, part(progress, 0, 0.5))
    scales = target_scales(start.spec, domain)
    straight = [bench.score(scale) for scale in scales]
    bent = [bench.score(applied(scale, own.moves)) for scale in scales] if own.moves else straight
    offered = {_scale_of(remedy.spec) for f in guides for remedy in f.remedies}
    promising = [
        (plain, curved)
        for plain, curved in zip(straight, bent, strict=True)
        if _scale_of(plain.spec) in offered
        or _misfit(bench, plain) < _misfit(bench, start) - SCALE_EVIDENCE
        or _misfit(bench, curved) < _misfit(bench, own.scored) - SCALE_EVIDENCE
    ]
    if not promising:
        return own.scored.spec
    closest = min(promising, key=lambda pair: min(each.loss for each in pair))[0]
    likeliest = min(promising, key=lambda pair: min(_misfit(bench, each) for each in pair))[0]
    chosen, winners = list(dict.fromkeys([closest, likeliest])), []
    for done, scale in enumerate(chosen):
        stretch = part(part(progress, 0.5, 1), done / len(chosen), (done + 1) / len(chosen))
        found = shaped(bench, scale, options, stretch).scored
        # A scale that does the work of several terms need only beat them, however narrowly.
        rival = start if found.terms < own.scored.terms else own.scored
        if (
            found.loss < (1 - LEAST_GAIN) * own.scored.loss
            and bench.clarity(found.losses, rival.losses) >= SCALE_CLARITY
        ):
            winners.append(found)
    if not winners:
        return own.scored.spec
    # The likelier scale has the evener errors, so it stays unless the other is clearly better.
    winners.sort(key=lambda each: _misfit(bench, each) + COST_PER_TERM * each.terms)
    first, last = winners[0], winners[-1]
    return (last if bench.clarity(last.losses, first.losses) >= OVERRULING else first).spec


def _scale_of(spec: ModelSpec) -> str | float | None:
    return spec.target_transform or spec.box_cox


def _misfit(bench: Workbench, scored: Scored) -> float:
    """Minus twice the Box-Cox profile log-likelihood, which is comparable across scales."""
    spec, outcome = scored.spec, bench.cases.outcome
    stretch = 0.0
    if spec.transformed:
        logs = np.log(outcome + (spec.target_transform == "log1p"))
        stretch = ((spec.box_cox or 0) - 1) * logs.sum()
    deviance = max(scored.fit.deviance, np.finfo(np.float64).tiny)
    return float(len(outcome) * np.log(deviance) - 2 * stretch)
