"""How many digits can rounding cost, and are units or dependence to blame?

Three condition numbers say how many of 16 digits rounding can cost: with the columns raw, scaled
to unit length (Belsley), and standardised as the solver sees them.

A raw number from 10,000 with a standardised one under 30 is a `note` about units, which do not
harm this fit. A standardised number from 30 is a `note` about dependence, naming the columns or
the terms of one column. It is a `problem` from 10⁸, unless `collinearity` reports the cause or a
chosen penalty steadies the fit. Exact dependence is a note that points to `collinearity`. Nothing
is estimated, so the number of rows does not matter.

Blind spots: these are worst cases, and row weights are not applied.
"""

import math

import numpy as np

from core.checks.check import Check
from core.checks.collinearity.measure import dependence
from core.evidence import Metric
from core.findings import Judgement
from core.fitting.fit import Fit
from core.fitting.statistics import conditions
from core.inference.collinearity import Conditions, triangle_condition
from core.solvers.linalg.basis import well_conditioned_root
from core.terms.design import TermGroup, source_columns
from core.wording import listing, number

DIGITS = 16  # that float64 holds
AWKWARD = 1e4  # the normal equations square this, and so lose half the digits
DEPENDENT = 30.0  # Belsley's mark of a strong dependence, here for standardised columns
SEVERE = 1e8  # even the best solver can lose half the digits
HARMLESS = (
    "This fit is unharmed, since its solver centres and scales the columns. Standardise them "
    "before using gradient descent or the normal equations elsewhere."
)


def _run(fit: Fit) -> Judgement:
    measured = fit.once(conditions)
    if fit.aliased:
        judgement = _singular(fit)
    elif measured.standardised >= DEPENDENT:
        judgement = _dependent(fit, measured)
    elif measured.raw >= AWKWARD:
        judgement = _units(fit, measured)
    else:
        judgement = Judgement(
            status="ok",
            headline=f"Rounding can cost about {_digits(measured.raw)} of {DIGITS} digits, "
            "even with the columns in their own units.",
        )
    return judgement.model_copy(update={"evidence": _metrics(fit, measured)})


def _singular(fit: Fit) -> Judgement:
    """A note, because the collinearity check reports the cause."""
    owners = () if fit.lacks_rows else tuple(fit.design.term_groups[t] for t in fit.aliased)
    cause = "there are more coefficients than rows"
    if owners:
        cause = f"other terms determine {listing([fit.design.terms[t] for t in fit.aliased])}"
    remedy = "The penalty makes the answer unique." if fit.method.penalty else "See Collinearity."
    return Judgement(
        status="note",
        headline=f"The condition number is infinite, because {cause}.",
        meaning=f"This is exact dependence, which no change of units can cure. {remedy}",
        importance=0.15,
        columns=source_columns(owners),
    )


def _dependent(fit: Fit, measured: Conditions) -> Judgement:
    clusters = fit.once(dependence).clusters
    groups = clusters[0].groups if clusters else ()
    cause = f"Dependence among {listing([group.name for group in groups] or ['the columns'])}"
    advice = "See Collinearity."
    if not clusters and (groups := _most_tangled(fit)):
        cause = f"Overlap among the terms of {groups[0].name}"
        advice = "Centring the column or using fewer terms helps."
        if groups[0].categorical:
            advice = "It comes from a reference level with few of the rows."
    elif not clusters:
        advice = (
            "" if fit.spec.intercept else "Without an intercept, columns far from zero overlap."
        )
    severe = measured.standardised >= SEVERE
    effect = "Enough digits remain for every number shown."
    if fit.chose_penalty:
        effect = "The penalty steadies the fit against this."
    elif severe:
        effect = "Changes in the last digits of the data can visibly move the coefficients."
    # Dependence between columns is the collinearity check's problem, not a second one.
    own_problem = severe and not clusters and not fit.chose_penalty
    return Judgement(
        status="problem" if own_problem else "note",
        headline=f"{cause} can cost about {_digits(measured.standardised)} of {DIGITS} digits, "
        "whatever the units.",
        meaning=f"{effect} {advice}".strip(),
        importance=0.4 if severe else 0.1,
        columns=source_columns(groups),
    )


def _most_tangled(fit: Fit) -> tuple[TermGroup, ...]:
    """The column whose own terms overlap most, if that alone is a strong dependence."""
    triangle = fit.unweighted_basis.triangle()

    def condition(group: TermGroup) -> float:
        terms = triangle[:, group.indices[0] : group.indices[-1] + 1]
        root = well_conditioned_root(terms.T @ terms)
        return float(np.linalg.cond(terms)) if root is None else triangle_condition(root)

    within = {group: condition(group) for group in fit.design.groups if len(group.indices) > 1}
    tangled = [group for group in within if within[group] >= DEPENDENT]
    return tuple(sorted(tangled, key=lambda group: -within[group])[:1])


def _units(fit: Fit, measured: Conditions) -> Judgement:
    terms, owners = fit.design.terms, fit.design.term_groups
    means = np.abs(fit.cases.weights_or_ones @ fit.matrix / fit.cases.weights_or_ones.sum())
    sizes = np.hypot(means, fit.spreads)
    if measured.belsley / measured.standardised > measured.raw / measured.belsley:
        culprit = int(np.argmax(means / np.where(fit.spreads > 0, fit.spreads, np.inf)))
        ratio = number(means[culprit] / fit.spreads[culprit], 2)
        cause = f"in its units, {terms[culprit]} lies {ratio} standard deviations from zero"
    else:
        culprit = int(np.argmax(np.abs(np.log(sizes))))
        cause = f"{terms[culprit]} has values around {number(sizes[culprit], 2)}"
    return Judgement(
        status="note",
        headline=f"Mismatched units can cost about {_digits(measured.raw)} of {DIGITS} digits "
        f"({cause}), but only {_digits(measured.standardised)} once standardised.",
        meaning=HARMLESS,
        importance=0.02,
        columns=owners[culprit].columns,
    )


def _digits(condition: float) -> str:
    return f"{min(math.log10(max(condition, 1.0)), DIGITS):.1f}".removesuffix(".0")


def _metrics(fit: Fit, measured: Conditions) -> tuple[Metric, ...]:
    centred = "centred and scaled" if fit.spec.intercept else "scaled"
    unweighted = "" if fit.cases.weights is None else " Row weights are not applied."
    kinds = (
        ("Raw", measured.raw, "in their own units"),
        ("Belsley", measured.belsley, "scaled to unit length but not centred"),
        ("Standardised", measured.standardised, f"{centred}, as the solver sees them"),
    )
    return tuple(
        Metric(
            label=f"{kind} condition number",
            value=number(value, 2 if value < 10 else 3),
            explanation=f"Can cost about {_digits(value)} of {DIGITS} digits, "
            f"with the columns {state}.{unweighted}",
        )
        for kind, value, state in kinds
    )


CHECK = Check(
    id="conditioning",
    title="Poor conditioning",
    topic="collinearity",
    needs=("refit",),
    explanation="How many digits can rounding cost, and are units or dependence to blame?",
    run=_run,
)
