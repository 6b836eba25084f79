"""Average marginal effects: a column moved through all its terms, averaged over the rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.data.cells import numbers
from core.data.sampling import sample_rows
from core.fitting.coefficients import Effect, StandardErrors, wald_tests
from core.fitting.fit import Fit
from core.inference.wald import wald
from core.models.estimator import estimator_of
from core.terms.encoders import CategoryEncoder
from core.wording import number, signed

MAX_ROWS, MAX_LEVELS, MAX_SENTENCES = 50_000, 30, 2
ESTIMABLE = 1e-3
STEP = 1e-5  # of a central difference, in SDs


def average_effects(
    fit: Fit, errors: StandardErrors | None, columns: Sequence[str]
) -> tuple[Effect, ...]:
    """With errors by the delta method."""
    if not fit.spec.offers("working_fit", "refit") or not columns:
        return ()
    cases = fit.partition.whole.cases
    cases = cases.take(sample_rows(len(cases), MAX_ROWS, fit.spec.seed))
    frame = cases.dataset.frame[list(fit.trained.predictor.kinds)].iloc[cases.positions]
    shares = cases.weights_or_ones / cases.weights_or_ones.sum()
    named, changes = [], []
    for name in (name for name in columns if name in fit.design.by_column):
        for term, before, after, step in _moves(fit, frame[name]):
            ends = [
                _means(fit, frame.assign(**{name: cells}), shares / step)
                for cells in (before, after)
            ]
            named.append({"term": term, "column": name})
            changes.append(ends[1] - ends[0])
    if not named:
        return ()
    table = np.array(changes)
    if fit.trained.working:  # other terms may determine the column, and so hide its effect
        basis = fit.trained.working.basis
        gradients = table[:, 2:] / basis.scale
        hidden = np.linalg.norm(gradients @ basis.null_space, axis=1)
        table[hidden > ESTIMABLE * np.linalg.norm(gradients, axis=1), 0] = np.nan
    values = {"estimate": table[:, 0]}
    # The delta method here leaves out the cut points of ordered classes.
    if (
        errors
        and not fit.trained.solution.cuts
        and set(columns).isdisjoint(sum(fit.spec.smooths, ()))
    ):
        test = wald_tests(estimator_of(fit.spec), fit.data, fit.trained, errors, table[:, 1:])
        test = wald(table[:, 0], test.se, test.df)
        values |= {"se": test.se, "low": test.low, "high": test.high}
    return tuple(
        Effect.of(own | {k: v[at] for k, v in values.items()}) for at, own in enumerate(named)
    )


def _moves(fit: Fit, cells: "pd.Series[Any]") -> Iterator[tuple[str, Any, Any, Floats | float]]:
    """A term's name, the column before and after a move, and the length of the move."""
    encoder = fit.design.by_column[str(cells.name)]
    if isinstance(encoder, CategoryEncoder):
        for term, level in zip(encoder.terms[:MAX_LEVELS], encoder.levels[1:], strict=False):
            yield term, encoder.levels[0], level, 1.0
        return
    values = numbers(cells)
    values = np.where(np.isnan(values), np.nanmedian(values), values)
    # Under a log the step is relative, so that no value is moved past zero.
    step = STEP * (
        values + (encoder.transform == "log1p") if encoder.transform else values.std() or 1.0
    )
    yield encoder.column, values - step, values + step, 2 * step


def _means(fit: Fit, frame: pd.DataFrame, shares: Floats) -> Floats:
    """The weighted prediction, and then its derivative in the intercept and in each slope."""
    predictor = fit.trained.predictor
    matrix = predictor.design.matrix(frame, np.arange(len(frame)))
    linear = predictor.linear(matrix)
    step = 1e-3 * (linear.std() if fit.family.quadratic else 1) or 1e-3
    slopes = (
        shares * (predictor.average(linear + step) - predictor.average(linear - step)) / (2 * step)
    )
    return np.concatenate([[shares @ predictor.average(linear), slopes.sum()], slopes @ matrix])


def effect_sentences(fit: Fit, effects: Sequence[Effect]) -> list[str]:
    sentences, chance = [], fit.spec.offers("probability") or bool(fit.spec.trials)
    for effect in effects[:MAX_SENTENCES]:
        encoder, scale = fit.design.by_column[effect.column], 100 if chance else 1
        if np.isnan(effect.estimate):
            sentences.append(
                f"The effect of {effect.term} cannot be estimated, since other columns "
                "determine it."
            )
            continue
        subject = f"One more unit of {effect.column}"
        if isinstance(encoder, CategoryEncoder):
            subject = f"Against {encoder.levels[0]}, {effect.term.replace('=', ' = ', 1)}"
        outcome = fit.cases.words.mean if chance else fit.spec.target
        size = signed(scale * effect.estimate) + " percentage points" * chance
        if effect.low is not None and effect.high is not None and np.isfinite(effect.low):
            size += f" (95% interval {number(scale * effect.low)} to {number(scale * effect.high)})"
        sentences.append(f"{subject} goes with an average change in {outcome} of {size}.")
    return sentences
