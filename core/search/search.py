"""The whole search for a better spec, from the rows that it is given and no others.

- Missing-value codes are declared, and empty cells filled in: `missing_codes` is a problem
- A column's log, a natural spline of 3 to 10 knots, or an interaction: Its test passes, corrected
  for the columns or pairs tried; the held-out gain stands out from its standard error; and the
  loss falls by 0.2% or more. The first step has the highest bar
- Log, log1p or Box-Cox (0.25, 0.5) target: The likelihood suggests it, and a search on that scale
  beats the one on the original scale, in the target's units
- Smooths, in place of the splines and interactions: They predict better, and clearly so if two
  plain steps would do, since those are easier to read
- Ridge or Lasso: The held-out loss falls by 5% or more, with an interval that excludes zero; or
  new terms separate the classes
- An advised remedy for a problem that is left: It ends the problem, keeps every row and column,
  and costs at most 0.5% of the loss

Steps are ranked by score tests and confirmed by leave-one-out formulas, or on grouped or out-of-
time folds if the run has them.

- A search sees up to 20,000 rows. A model with over 400 terms, or under 4 rows a term, is offered
  only a penalty.
- Plain curves are tried on the 60 most promising columns and interactions among the best 24, for
  40 steps at most. Smooths go up to 30 curves, and 20 surfaces among the 20 strongest columns.
  There are no three-way effects.
"""

from contextlib import suppress

import numpy as np

from core.changes import changed_columns
from core.data.cases import Cases
from core.data.folds import make_folds
from core.data.sampling import sample_rows
from core.errors import InputError
from core.fitting.procedure import finite_fit
from core.fitting.screening import learn_design
from core.progress import Progress, part, silent
from core.search.candidates import COST_PER_TERM, candidates
from core.search.moves import applied, target_scales
from core.search.shapes import LEAST_GAIN, ROWS_PER_TERM, Shaped, shaped
from core.search.shrinking import shrunk
from core.search.smoothing import with_smooths
from core.search.workbench import Scored, Workbench
from core.spec import ModelSpec
from core.terms.model_data import ModelData
from core.terms.smooths import MAX_ROWS
from core.terms.splines import MIN_KNOTS

MAX_TERMS = 400  # each trial costs the square of this; wider models get only a penalty
SCALE_EVIDENCE = 10.0  # χ² by which another scale's likelihood must lead: about 1 in 600
SCALE_CLARITY = 1.0  # and its held-out gain, in standard errors
OVERRULING = 2.0  # standard errors by which a less likely scale must predict better
# In χ². Where no plain step was found, a smooth must show this much: about 1 table in 200.
FIRST_SMOOTH = 14.0
CHOICE_COST = 6.0  # by which each step, having been chosen, flatters the plain steps' loss
FEW_STEPS = 2


def search(cases: Cases, domain: Cases, progress: Progress = silent) -> ModelSpec:
    """The result can be fitted to all of `domain`."""
    cases = cases.take(sample_rows(len(cases), MAX_ROWS, cases.spec.seed))
    start = spec = cases.spec
    design = learn_design(cases)
    try:
        folds = make_folds(cases)
    except InputError:  # too few groups, moments or positives are left to judge a step by
        return start
    if len(design.terms) <= min(MAX_TERMS, len(cases) / ROWS_PER_TERM):
        bench = Workbench(cases, design, folds)
        spec = _smoothed(bench, _reshaped(bench, domain, part(progress, 0, 0.6)))
    kinds = cases.dataset.kinds
    curved = [name for name in changed_columns(start, spec) if kinds[name] in ("numeric", "date")]
    spec = spec.revise(held_level=list(dict.fromkeys([*start.held_level, *curved])))
    stiffer = start.splines | {k: MIN_KNOTS for k in spec.splines if k not in start.splines}
    for tried in (spec, spec.revise(splines=stiffer)):
        final = cases.under(tried)
        data = ModelData.of(final, design if tried == start else learn_design(final))
        with suppress(ArithmeticError):  # flexible curves can defeat the test for separation
            return (
                tried
                if start.focus
                else shrunk(data, part(progress, 0.8, 1), reshaped=tried != start)
            )
    return start


def _reshaped(bench: Workbench, domain: Cases, progress: Progress) -> Shaped:
    """Each promising scale gets a search of its own, since it changes which curves are needed."""
    start = bench.score(bench.cases.spec)
    options = [
        move
        for move in candidates(bench, start, domain)
        if set(move.columns).isdisjoint(start.spec.focus)
    ]
    own = shaped(bench, start, options, part(progress, 0, 0.5))
    scales = [] if start.spec.smooths else target_scales(start.spec, domain)
    straight = [bench.score(scale) for scale in scales]
    bent = [bench.score(applied(scale, own.moves)) for scale in scales] if own.moves else straight
    promising = [
        (plain, curved)
        for plain, curved in zip(straight, bent, strict=True)
        if _misfit(bench, plain) < _misfit(bench, start) - SCALE_EVIDENCE
        or _misfit(bench, curved) < _misfit(bench, own.scored) - SCALE_EVIDENCE
    ]
    if not promising:
        return own
    closest = min(promising, key=lambda pair: min(each.loss for each in pair))[0]
    likeliest = min(promising, key=lambda pair: min(_misfit(bench, each) for each in pair))[0]
    chosen, winners = list(dict.fromkeys([closest, likeliest])), []
    for done, scale in enumerate(chosen):
        stretch = part(part(progress, 0.5, 1), done / len(chosen), (done + 1) / len(chosen))
        found = (result := shaped(bench, scale, options, stretch)).scored
        # A scale that does the work of several terms need only beat them, however narrowly.
        rival = start if found.terms < own.scored.terms else own.scored
        if (
            found.loss < (1 - LEAST_GAIN) * own.scored.loss
            and bench.clarity(found.losses, rival.losses) >= SCALE_CLARITY
        ):
            winners.append(result)
    if not winners:
        return own
    # The likelier scale has the evener errors, so it stays unless the other is clearly better.
    winners.sort(key=lambda each: _misfit(bench, each.scored) + COST_PER_TERM * each.scored.terms)
    first, last = winners[0], winners[-1]
    return last if bench.clarity(last.scored.losses, first.scored.losses) >= OVERRULING else first


def _smoothed(bench: Workbench, plain: Shaped) -> ModelSpec:
    """Penalised curves in place of the splines and products found, unless those do as well."""
    start, found = bench.cases.spec, plain.scored.spec
    if not start.takes_smooths or not start.method.model.maximum_likelihood:
        return found
    cases = bench.cases.under(found.revise(splines=start.splines, interactions=start.interactions))
    if plain.scored.fit.perfect or (smooth := with_smooths(cases)) is None:
        return found
    spec, linear, gain = smooth
    if found == start and gain < FIRST_SMOOTH:
        return found
    if bench.folds.forward or cases.kept_together is not None:
        for seen, unseen in bench.folds:
            training = cases.under(spec).take(seen)
            predictor = finite_fit(ModelData.of(training, learn_design(training))).predictor
            linear[unseen] = predictor.linear(
                predictor.design.matrix(cases.dataset.frame, cases.positions[unseen])
            )
    rows, steps = bench.folds.scored, len(plain.moves)
    losses = cases.family.unit_deviance(cases.response[rows], linear[rows])
    rival = plain.scored.fitted_losses + CHOICE_COST * steps * bench.noise(plain.scored) / len(
        cases
    )
    # A few plain steps are easier to read, so smooths must be clearly better than those.
    needed = OVERRULING if steps <= FEW_STEPS else 0.0
    better = bench.mean(losses) < (1 - LEAST_GAIN) * bench.mean(rival)
    return spec if better and bench.clarity(losses, rival) >= needed else found


def _misfit(bench: Workbench, scored: Scored) -> float:
    """Minus twice the Box-Cox profile log-likelihood, which is comparable across scales."""
    spec, outcome = scored.spec, bench.cases.outcome
    stretch = 0.0
    if spec.transformed:
        logs = np.log(outcome + (spec.target_transform == "log1p"))
        stretch = ((spec.box_cox or 0) - 1) * logs.sum()
    deviance = max(scored.fit.deviance, np.finfo(np.float64).tiny)
    return float(len(outcome) * np.log(deviance) - 2 * stretch)
