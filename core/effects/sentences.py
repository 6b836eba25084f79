"""Each effect in one sentence, and as a ratio where the model multiplies."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.data.cases import Cases
from core.fitting.coefficients import MAX_EXPONENT, Coefficient, Effect
from core.fitting.fit import InSample
from core.terms.encoders import CategoryEncoder, NumericEncoder
from core.wording import count, listing, number

TIME_UNITS = {"year": 365.25, "month": 365.25 / 12, "day": 1, "hour": 1 / 24, "minute": 1 / 1440}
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


@dataclass(frozen=True)
class Step:
    """The change in a numeric column that its sentence speaks of."""

    subject: str
    before: Floats | float
    after: Floats | float
    size: float  # in the column's first term


def step_of(encoder: NumericEncoder, values: Floats) -> Step:
    """A real change and no slope, since a slope times a long step overshoots on a curve."""
    name = encoder.column
    if encoder.transform == "log":
        subject = f"A rise of {RELATIVE_STEP:.0%} in {name}"
        return Step(subject, values, values * (1 + RELATIVE_STEP), math.log1p(RELATIVE_STEP))
    low, high = values.min(), values.max()
    if encoder.kind != "date" and low < high and np.isin(values, (low, high)).all():
        return Step(f"Having {name} = {high:g}, not {low:g},", low, high, high - low)
    spread = float(np.subtract(*np.quantile(values, [0.84, 0.16])) / 2 or values.std() or 1)
    size = 10.0 ** math.floor(math.log10(spread) + 0.3)
    size = size if (values % 1).any() else max(size, 1)
    subject = f"A rise of {number(size, 1)} in {name}"
    if encoder.kind == "date":
        fitting = (each for each, days in TIME_UNITS.items() if spread > days / 2)
        size = TIME_UNITS[unit := next(fitting, "minute")]
        amount = max(10 ** math.floor(math.log10(spread / size) + 0.3), 1)
        subject, size = f"Putting {name} {count(amount, unit)} later", size * amount
    before = values if encoder.transform else values - size / 2
    return Step(subject, before, before + size, size)


def described(
    fit: InSample, effect: Effect, said: Effect, step: Step | None, table: Mapping[str, Coefficient]
) -> Effect:
    """`said` is the change over the step. A level has no step, and there it is the effect."""
    name, design = effect.column, fit.design
    encoder, partners = design.by_column[name], design.partners(name)
    if np.isnan(effect.estimate):
        reason = "since other columns determine it"
        return effect.replacing(
            sentence=f"The effect of {effect.term} cannot be estimated, {reason}."
        )
    term = encoder.terms[0] if step else effect.term
    level = term.removeprefix(f"{name}=")
    subject = step.subject if step else f"Having {name} = {level}, not {encoder.levels[0]},"  # type: ignore[union-attr]
    single = None if partners or design.bends(name) else table.get(term)
    sentence = f"{subject} {_change(fit.cases, said, single)}"
    if partners:
        sentence += f", on average over {listing(partners)}"
    elif design.bends(name) or getattr(encoder, "transform", None) == "log1p":
        sentence += ", on average along a curve"
    known = single and np.isfinite(single.estimate)
    ratio = _ratio(fit, single, encoder, step.size if step else 1) if single and known else ""
    return effect.replacing(sentence=f"{sentence}.", ratio=ratio)


def _change(cases: Cases, said: Effect, single: Coefficient | None) -> str:
    """A column's `single` term has the better test, so that one decides what is clear."""
    chance, outcome = is_chance(cases), outcome_name(cases)
    scale, unit = 100 if chance else 1, " points" * chance
    if not said.estimate:
        return f"does not change {outcome} in this model"
    size = f"{number(abs(scale * said.estimate), 2)}{unit}"
    change = f"{'raises' if said.estimate > 0 else 'lowers'} {outcome} by {size}"
    if said.low is None or said.high is None or np.isnan(said.low):
        return change
    ends, vague = scale * np.array([said.low, said.high]), f"has no clear effect on {outcome}"
    unclear = ends[0] <= 0 <= ends[1]
    if single and single.low is not None and unclear != (single.low * (single.high or 0) <= 0):
        return f"{change}, though that size is uncertain" if unclear else vague
    if unclear:
        return f"{vague} ({_range(*ends)}{unit})"
    return f"{change} ({_range(*sorted(abs(ends)))})"


def _range(low: float, high: float) -> str:
    digits = next((k for k in range(2, 6) if number(low, k) != number(high, k)), 2)
    return f"{number(low, digits)} to {number(high, digits)}"


def _ratio(
    fit: InSample, coefficient: Coefficient, encoder: NumericEncoder | CategoryEncoder, step: float
) -> str:
    name, logged = fit.method.ratio_name, fit.spec.target_transform == "log"
    transform = encoder.transform if isinstance(encoder, NumericEncoder) else None
    if not (name or logged) or transform == "log1p" or fit.spec.recalibration:
        return ""
    ends = np.array([coefficient.estimate, coefficient.low, coefficient.high], dtype=np.float64)
    ratios = np.exp(np.minimum(step * ends, MAX_EXPONENT))
    shown = [
        f"{ratio - 1:+,.1%}".replace("-", "−") if logged else number(ratio) for ratio in ratios
    ]
    interval = f" ({shown[1]} to {shown[2]})" * bool(np.isfinite(ratios[1]))
    per = f" for {RELATIVE_STEP:.0%} more {encoder.column}" * bool(transform)
    return f"{'Change' if logged else name} {shown[0]}{interval}{per}"
