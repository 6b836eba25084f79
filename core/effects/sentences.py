"""Each effect in one sentence, and as a ratio where the model multiplies."""

import math
from collections.abc import Mapping

import numpy as np

from core.data.cases import Cases
from core.data.cells import numbers
from core.data.sampling import sample_rows
from core.fitting.coefficients import MAX_EXPONENT, Coefficient, Effect
from core.fitting.fit import Fit
from core.terms.encoders import CategoryEncoder, NumericEncoder
from core.wording import count, listing, number

SPREAD_ROWS = 2_000
RELATIVE_STEP = 0.1  # for a column that enters as its log


def outcome_name(cases: Cases) -> str:
    """What `Predictor.average` gives."""
    spec = cases.spec
    if spec.positive:
        return f"the chance of {spec.target} = {spec.positive}"
    if spec.offers("ordered"):
        numeric = cases.dataset.kinds[spec.target] == "numeric"
        return f"the mean {spec.target}" if numeric else f"the mean rank of {spec.target}"
    return f"the chance of {spec.target} in one trial" if spec.trials else spec.target


def is_chance(cases: Cases) -> bool:
    return bool(cases.spec.positive or cases.spec.trials)


def described(fit: Fit, effect: Effect, coefficients: Mapping[str, Coefficient]) -> Effect:
    name, design = effect.column, fit.design
    encoder, partners, step = design.by_column[name], design.partners(name), 1.0
    if np.isnan(effect.estimate):
        reason = "since other columns determine it"
        return effect.replacing(
            sentence=f"The effect of {effect.term} cannot be estimated, {reason}."
        )
    term = effect.term
    if isinstance(encoder, CategoryEncoder):
        subject = f"Having {name} = {term.removeprefix(f'{name}=')}, not {encoder.levels[0]},"
    else:
        step, term = _round_step(fit.cases, name), encoder.terms[0]
        subject = f"A rise of {number(step, 1)} in {name}"
        if encoder.kind == "date":
            subject = f"Putting {name} {count(round(step), 'day')} later"
    sentence = f"{subject} {_change(fit.cases, effect, step)}"
    curved = design.bends(name) or (isinstance(encoder, NumericEncoder) and encoder.transform)
    if partners:
        sentence += f", on average over {listing(partners)}"
    elif curved:
        sentence += ", on average along a curve"
    single = None if partners or design.bends(name) else coefficients.get(term)
    ratio = _ratio(fit, single, encoder, step) if single and np.isfinite(single.estimate) else ""
    return effect.replacing(sentence=f"{sentence}.", ratio=ratio)


def _round_step(cases: Cases, name: str) -> float:
    """The power of ten nearest to the column's spread, and at least 1 for whole numbers."""
    rows = cases.positions[sample_rows(len(cases), SPREAD_ROWS)]
    values = numbers(cases.dataset.frame[name].iloc[rows])
    values = values[np.isfinite(values)]
    spread = np.subtract(*np.quantile(values, [0.84, 0.16])) / 2 if len(values) else 0
    step = 10.0 ** math.floor(math.log10(spread or values.std() or 1) + 0.3) if len(values) else 1
    return step if (values % 1).any() and cases.dataset.kinds[name] != "date" else max(step, 1)


def _change(cases: Cases, effect: Effect, step: float) -> str:
    chance, outcome = is_chance(cases), outcome_name(cases)
    scale, unit = step * (100 if chance else 1), " points" * chance
    if not effect.estimate:
        return f"does not change {outcome} in this model"
    size = f"{number(abs(scale * effect.estimate), 2)}{unit}"
    change = f"{'raises' if effect.estimate > 0 else 'lowers'} {outcome} by {size}"
    if effect.low is None or effect.high is None or np.isnan(effect.low):
        return change
    ends = scale * np.array([effect.low, effect.high])
    if ends[0] <= 0 <= ends[1]:
        return f"has no clear effect on {outcome} ({_range(*ends)}{unit})"
    return f"{change} ({_range(*sorted(abs(ends)))})"


def _range(low: float, high: float) -> str:
    digits = next((k for k in range(2, 6) if number(low, k) != number(high, k)), 2)
    return f"{number(low, digits)} to {number(high, digits)}"


def _ratio(
    fit: Fit, coefficient: Coefficient, encoder: NumericEncoder | CategoryEncoder, step: float
) -> str:
    name, logged = fit.method.ratio_name, fit.spec.target_transform == "log"
    transform = encoder.transform if isinstance(encoder, NumericEncoder) else None
    if not (name or logged) or transform == "log1p" or fit.spec.recalibration:
        return ""
    if transform:
        step = math.log1p(RELATIVE_STEP)
    ends = np.array([coefficient.estimate, coefficient.low, coefficient.high], dtype=np.float64)
    ratios = np.exp(np.minimum(step * ends, MAX_EXPONENT))
    shown = [
        f"{ratio - 1:+,.1%}".replace("-", "−") if logged else number(ratio) for ratio in ratios
    ]
    interval = f" ({shown[1]} to {shown[2]})" * bool(np.isfinite(ratios[1]))
    per = f" for {RELATIVE_STEP:.0%} more {encoder.column}" * bool(transform)
    return f"{'Change' if logged else name} {shown[0]}{interval}{per}"
