"""Next specs for a curve or a funnel, each tried on the sample before it is offered."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.checks.shape.curve_search import Curves, MissedCurve, search_curves
from core.checks.shape.joint_remedy import joint_remedy
from core.checks.shape.rescaling import log_for, rescalings
from core.checks.shape.sample import ShapeSample
from core.data.transforms import transformed, transformed_name
from core.findings import Remedy
from core.fitting.fit import Fit
from core.spec import MAX_KNOTS, MAX_POWER, ModelSpec
from core.terms.splines import natural_spline, spline_knots
from core.wording import listing

KNOT_CHOICES = (4, 6, 8, MAX_KNOTS)
COST_PER_TERM = 4.0  # in χ²: twice Akaike's, so that a simpler form wins a near tie


@dataclass(frozen=True, eq=False)
class Form:
    """A way to let one column bend."""

    label: str
    column: str
    option: str  # of the spec
    value: str | int
    terms: Floats  # (n, k)

    def applied(self, spec: ModelSpec) -> ModelSpec:
        powers = {name: degree for name, degree in spec.powers.items() if name != self.column}
        setting = getattr(spec, self.option) | {self.column: self.value}
        return spec.revise(**{"powers": powers, self.option: setting})


def curve_remedies(fit: Fit, curves: Curves, found: list[MissedCurve]) -> tuple[Remedy, ...]:
    """Each mends the first curve and every proven one, and leaves the other columns alone."""
    sample, first = curves.sample, found[0]
    scales = _straightening(fit, sample, first)
    if first.axis.group is None or not fit.spec.offers("refit"):
        closer = [s.remedy for s in fit.once(rescalings) if s.loss < sample.model.deviance]
        remedies = scales or joint_remedy(fit, curves) or tuple(closer[:1])
        if "probability" in fit.method.offers and fit.spec.recalibration != "isotonic":
            spec = fit.spec.revise(recalibration="isotonic")
            remedies += (Remedy(label="Recalibrate (Isotonic)", spec=spec),)
        return remedies
    own, *others = (
        _forms(fit, curve, sample)
        for curve in found
        if curve.axis.group and (curve is first or curve.sure)
    )
    rest = [options[0] for options in others if options]
    bends = tuple(_bending(fit.spec, [form, *rest]) for form in own)
    if not scales and any(curve.sure and curve.axis.group is None for curve in found):
        return joint_remedy(fit, curves) or bends
    return (*bends, *scales)


def _bending(spec: ModelSpec, forms: list[Form]) -> Remedy:
    for form in forms:
        spec = form.applied(spec)
    label = listing([form.label for form in forms])
    return Remedy(label=label[0].upper() + label[1:], spec=spec)


def _straightening(fit: Fit, sample: ShapeSample, curve: MissedCurve) -> tuple[Remedy, ...]:
    """Scales that fit better and clear the curve."""
    clearing = []
    for scale in fit.once(rescalings):
        if scale.loss >= sample.model.deviance:
            continue
        left = () if scale.model.perfect else search_curves(scale.sample(sample), scale.model).found
        if not any(each.sure or not curve.sure for each in left):
            clearing.append(scale.remedy)
    return tuple(clearing)


def _forms(fit: Fit, curve: MissedCurve, sample: ShapeSample) -> list[Form]:
    """The simple forms that follow the curve about as well as a spline, then the best spline."""
    axis, spec, model = curve.axis, fit.spec, sample.model
    name, x = axis.columns[0], axis.values
    simple = []
    if len(axis.indices) == 1 and (log := log_for(fit, axis)):
        label = f"use {transformed_name(name, log)}"
        simple.append(Form(label, name, "transforms", log, transformed(x, log)[:, None]))
    z = (x - x.mean()) / x.std()
    if name not in spec.splines and (degree := spec.powers.get(name, 1) + 1) <= MAX_POWER:
        powers = np.vander(z, degree + 1)[:, :-1]
        simple.append(Form(f"add {axis.label}^{degree}", name, "powers", degree, powers))
    splines = [
        Form(
            f"give {name} a spline with {knots} knots",
            name,
            "splines",
            knots,
            np.column_stack([z, natural_spline(x, spline_knots(x, knots))]),
        )
        for knots in KNOT_CHOICES
        if knots > spec.splines.get(name, 0)
    ]
    partial = (curve.curved + curve.residuals) * model.root
    noise = model.family.dispersion or float(np.mean((curve.residuals * model.root) ** 2))

    def cost(form: Form) -> float:
        terms = np.column_stack([np.ones(len(x)), form.terms]) * model.root[:, None]
        rest = partial - terms @ np.linalg.lstsq(terms, partial)[0]
        return float(rest @ rest + COST_PER_TERM * noise * form.terms.shape[1])

    costs = {form: cost(form) for form in (*simple, *splines)}
    trifle = noise * max(COST_PER_TERM, sample.min_share * len(x) / 2)
    good = [form for form in costs if costs[form] <= min(costs.values()) + trifle]
    plain = sorted((form for form in good if form in simple), key=costs.__getitem__)
    spline = [form for form in good if form in splines] or sorted(splines, key=costs.__getitem__)
    return [*plain, *spline[:1]]
