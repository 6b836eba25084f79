"""A model written out in full, so that a reader can work out any prediction by hand."""

import numpy as np

from core.data.transforms import transformed_name
from core.fitting.coefficients import Coefficient
from core.models.predictor import Predictor
from core.models.recalibration import Platt
from core.run import Run
from core.terms.design import Design
from core.terms.encoders import OTHER, CategoryEncoder, NumericEncoder
from core.terms.smooths import Margin, Smooth
from core.wording import listing, number

MIN_DIGITS, MAX_DIGITS = 5, 16
SPLINE = (
    "[spline(x) k] = d(k) − d(K − 1), for x with the knots t1 to tK, where\n"
    "    d(j) = (max(x − tj, 0)^3 − max(x − tK, 0)^3) / ((tK − tj) × (tK − t1)^2)"
)


def equation(run: Run) -> str | None:
    """One line a term. It needs one fitted linear predictor, with finite estimates."""
    if not run.spec.offers("working_fit", "refit") or any(
        c.flag == "diverges" for c in run.coefficients
    ):
        return None
    predictor, cuts = run.predictor, len(run.predictor.cuts)
    kept = [c for c in run.coefficients[: -cuts or None] if np.nan_to_num(c.estimate)]
    digits = _digits(kept, float(run.rows.fitted.std()))
    parts = [
        f"{'−' if c.estimate < 0 else '+'} {number(abs(c.estimate), digits)}"
        + ("" if c.column is None else f" × {c.term}" if c.term == c.column else f" × [{c.term}]")
        for c in kept
    ]
    if absorbed := run.spec.absorb:
        level = number(predictor.intercept, digits)
        parts = [
            level,
            *parts,
            *(f"+ the effect of its {name}, in the saved model" for name in absorbed),
        ]
    parts += [f"+ smooth({', '.join(each.columns)})" for each in predictor.design.smooths]
    parts += [f"+ log({run.spec.exposure})"] * bool(run.spec.exposure) + [
        f"+ {run.spec.offset}"
    ] * bool(run.spec.offset)
    left = "η" if cuts else run.cases.words.unit
    if run.spec.positive:
        left += f"({run.spec.target} = {run.spec.positive})"
    total = f"{left} = " + ("\n    ".join(parts).removeprefix("+ ") or "0")
    way_back = _probability(predictor) if run.spec.positive else _target(predictor, left)
    if cuts:
        pairs = zip(predictor.classes, run.coefficients[-cuts:], strict=False)
        way_back = [
            f"log-odds({run.spec.target} > {label}) = η − ({_constants(c.estimate, digits=digits)})"
            for label, c in pairs
        ]
    blocks = [[total], way_back, _definitions(predictor.design)]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _digits(kept: list[Coefficient], fitted_spread: float) -> int:
    """Five, and one for each that is lost when large terms cancel, as a year and its square do."""
    size = sum(abs(c.estimate if c.column is None else c.standardised) for c in kept)
    if not (size and fitted_spread):
        return MIN_DIGITS
    return int(np.clip(MIN_DIGITS + np.log10(size / fitted_spread), MIN_DIGITS, MAX_DIGITS))


def _constants(*values: float, digits: int = 12) -> str:
    """Without thousands separators, since commas part them."""
    return ", ".join(f"{value:.{digits}g}".replace("-", "−") for value in values)


def _target(predictor: Predictor, left: str) -> list[str]:
    spec = predictor.spec
    if inverse := (family := spec.method.family).words.inverse:
        factor = spec.trials or ("100" if getattr(family, "top", 1) > 1 else "")
        value = inverse.replace("η", left).replace("1 /", f"{factor or 1} /")
        return [f"Predicted {spec.target} = {value}"]
    if not spec.transformed:
        return []
    if spec.box_cox is None:
        factor = _constants(np.exp(predictor.smearing[0]), digits=7)
        value = f"{factor} × exp({left})" + " − 1" * (spec.target_transform == "log1p")
        why = "The factor (Duan's smearing) makes this the mean, and not the median."
    else:
        power = _constants(spec.box_cox)
        value = f"max(1 + {power} × ({left} + e), 0)^(1 / {power})"
        errors = _constants(*predictor.smearing, digits=6)
        why = f"Average this over e = {errors} (Duan's smearing), to get the mean."
    if spec.ceiling:
        value = f"min({value}, {_constants(spec.ceiling)})"
    return [f"Predicted {spec.target} = {value}", why]


def _probability(predictor: Predictor) -> list[str]:
    spec, curve = predictor.spec, predictor.recalibrator
    if curve is None:
        lines = ["p = 1 / (1 + exp(−log-odds))"]
    elif isinstance(curve, Platt):
        line = f"{_constants(curve.intercept, digits=7)} + {_constants(curve.slope, digits=7)}"
        lines = [f"p = 1 / (1 + exp(−({line} × log-odds))), by Platt's recalibration"]
    else:
        corners = zip(curve.log_odds, curve.rates, strict=True)
        lines = [
            "p lies on straight lines between these points (log-odds, p), and is level beyond:",
            "    " + " ".join(f"({_constants(*corner, digits=7)})" for corner in corners),
        ]
    chance = "p"
    if (wanted := spec.production_rate) and (rate := predictor.training_rate):
        odds = _constants(wanted / (1 - wanted) * (1 - rate) / rate, digits=7)
        chance = "q"
        lines.append(f"q = {odds} × p / (1 − p + {odds} × p), at the rate in production")
    return [*lines, f"Predict {spec.positive} when {chance} ≥ {_constants(predictor.threshold)}"]


def _definitions(design: Design) -> list[str]:
    lines = []
    for encoder in design.encoders:
        lines += _levels(encoder) if isinstance(encoder, CategoryEncoder) else _number(encoder)
    lines += [f"[{name} missing] is 1 where {name} is empty" for name in design.indicators]
    if any(isinstance(encoder, CategoryEncoder) for encoder in design.encoders):
        lines.append("[column=level] is 1 for that level, and 0 for the others")
    for smooth in design.smooths:
        lines += _smooth(smooth)
    if design.interactions:
        lines.append("[a:b] is a × b")
    if any(isinstance(encoder, NumericEncoder) and encoder.knots for encoder in design.encoders):
        lines.append(SPLINE)
    return lines


def _number(encoder: NumericEncoder) -> list[str]:
    name = transformed_name(encoder.column, encoder.transform)
    lines = [f"{encoder.column} counts days since 1970-01-01"] * (encoder.kind == "date")
    if encoder.held_level:
        low, high = map(_constants, encoder.bounds)
        lines.append(f"{name} is held between {low} and {high}")
    if encoder.fill is not None:
        lines.append(f"{name} is {_constants(encoder.fill)} where it is empty")
    if encoder.knots:
        lines.append(f"spline({name}) has the knots {_constants(*encoder.knots)}")
    return lines


def _smooth(smooth: Smooth) -> list[str]:
    def places(margin: Margin) -> list[str]:
        return [*margin.levels, *(_constants(knot, digits=7) for knot in margin.knots), "else"]

    first, *second = smooth.margins
    lines = [
        f"smooth({', '.join(smooth.columns)}) is straight between these values, and level beyond:"
    ]
    if not second:
        pairs = zip(places(first), smooth.values, strict=True)
        return [*lines, "    " + "; ".join(f"{at}: {_constants(v, digits=6)}" for at, v in pairs)]
    lines.append(f"    across, {second[0].column} = {'; '.join(places(second[0]))}")
    rows = zip(places(first), smooth.values, strict=True)
    return lines + [f"    {first.column} = {at}: {_constants(*row, digits=6)}" for at, row in rows]


def _levels(encoder: CategoryEncoder) -> list[str]:
    name, lines = encoder.column, []
    if merged := encoder.merged:
        lines.append(f"{name} is {OTHER} for {listing(merged, len(merged))}")
    if encoder.fill == "reference":
        lines.append(f"{name} is {encoder.levels[0]} where it is empty")
    return lines
