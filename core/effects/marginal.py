"""Average marginal effects: a column moved through all its terms, averaged over the rows."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

import numpy as np

from core.arrays import Floats
from core.data.cases import Cases
from core.data.cells import numbers
from core.effects.counterfactual import Counterfactual, slope_of_mean
from core.effects.sentences import Step, described, step_of
from core.fitting.coefficients import (
    Coefficient,
    Effect,
    StandardErrors,
    untested_columns,
    wald_tests,
)
from core.fitting.fit import InSample
from core.inference.wald import wald
from core.models.estimator import estimator_of
from core.terms.encoders import CategoryEncoder, NumericEncoder

MAX_ROWS, MIN_ROWS, MAX_MOVED_ROWS = 50_000, 5_000, 800_000
MAX_LEVELS = 50
ESTIMABLE = 1e-3
STEP = 1e-5  # of a central difference, in SDs


def average_effects(
    fit: InSample,
    cases: Cases,
    errors: StandardErrors | None,
    table: Collection[Coefficient],
    columns: Sequence[str],
) -> tuple[Effect, ...]:
    """Averaged over `cases`, which have the given weights alone. Errors are by the delta method."""
    design, predictor, working = fit.design, fit.trained.predictor, fit.trained.working
    if not fit.spec.offers("working_fit", "refit") or not columns or (fit.lacks_rows and working):
        return ()
    moves = sum(min(design.by_column[name].main_terms, MAX_LEVELS) for name in columns)
    everyone = np.average(slope_of_mean(predictor, fit.linear), weights=cases.weights)

    @cache
    def sample(most: int) -> tuple[Counterfactual, float]:
        """With the factor that gives it the mean slope of all the rows."""
        rows = Counterfactual.of(predictor, cases, fit.linear, most)
        own = rows.shares @ slope_of_mean(predictor, rows.linear)
        return rows, float(everyone / own) if len(cases) > most and own else 1.0

    named, changes = [], []
    for name in columns:
        encoder = design.by_column[name]
        # That factor makes a straight column's effect exact, however few the rows.
        straight = isinstance(encoder, NumericEncoder) and encoder.fixed and not encoder.transform
        straight &= not (design.bends(name) or design.partners(name))
        most = int(np.clip(MAX_MOVED_ROWS // max(moves, 1), MIN_ROWS, MAX_ROWS))
        rows, factor = sample(
            min(MIN_ROWS if straight and most > 2 * MIN_ROWS else most, len(cases))
        )
        for term, change, step in _moves(rows, name):
            named.append(({"term": term, "column": name}, step))
            changes.append(factor * change)
    if not named:
        return ()
    found = np.array(changes)
    estimates, gradients = found[:, 0], found[:, 1:]
    if working and fit.aliased:  # other terms may determine the column, and so hide its effect
        scaled = gradients[:, 1 : 1 + len(design.terms)] / working.basis.scale
        hidden = np.linalg.norm(scaled @ working.basis.null_space, axis=1)
        estimates[hidden > ESTIMABLE * np.linalg.norm(scaled, axis=1)] = np.nan
    values = {"estimate": estimates}
    if errors:
        test = wald_tests(estimator_of(fit.spec), fit.data, fit.trained, errors, gradients)
        test = wald(estimates, test.se, test.df)
        values |= {"se": test.se, "low": test.low, "high": test.high}
    # A level without a test takes only its own interval away.
    untested = untested_columns(design, [c for c in table if c.flag in ("selected", "smoothed")])
    by_term, effects = {c.term: c for c in table}, list[Effect]()
    for at, (own, step) in enumerate(named):
        flagged = (coefficient := by_term.get(own["term"])) and coefficient.flag == "diverges"
        kept = ["estimate"] if flagged or own["column"] in untested else values
        effect = Effect.of(own | {key: values[key][at] for key in kept})
        if step:
            effect = described(fit, effects.pop(), effect, step, by_term)
        elif isinstance(design.by_column[effect.column], CategoryEncoder):
            effect = described(fit, effect, effect, None, by_term)
        effects.append(effect)
    return tuple(effects)


def _moves(rows: Counterfactual, name: str) -> Iterator[tuple[str, Floats, Step | None]]:
    """Each term's effect, followed by its gradient. A slope is followed by a step's change."""
    encoder = rows.predictor.design.by_column[name]
    if isinstance(encoder, CategoryEncoder):
        reference = rows.mean_and_gradient({name: encoder.levels[0]})
        for term, level in zip(encoder.terms[:MAX_LEVELS], encoder.levels[1:], strict=False):
            yield term, rows.mean_and_gradient({name: level}) - reference, None
        return
    values = numbers(rows.frame[name])
    values = np.where(np.isnan(values), np.nanmedian(values), values)
    # Under a log the step is relative, so that no value is moved past zero.
    step = STEP * (
        values + (encoder.transform == "log1p") if encoder.transform else values.std() or 1.0
    )
    below, above = (
        rows.mean_and_gradient({name: values + side * step}, 2 * step) for side in (-1, 1)
    )
    yield name, above - below, None
    said = step_of(encoder, values)
    before, after = (rows.mean_and_gradient({name: at}) for at in (said.before, said.after))
    yield name, after - before, said
