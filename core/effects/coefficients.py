"""Coefficients as an interval plot, with what to bear in mind when reading them."""

import math

import numpy as np

from core.evidence import Bars, Guide, Series
from core.findings import Finding
from core.fitting.coefficients import Coefficient, StandardErrors
from core.inference.wald import wald
from core.run import Run
from core.terms.encoders import CategoryEncoder
from core.titles import ERROR_TITLES
from core.wording import count, listing

MAX_TERMS = 30
MAX_REFERENCES = 12
FLAGS = {
    "aliased": "Redundant",
    "diverges": "No finite estimate",
    "selected": "Chosen on these rows",
    "smoothed": "Has a smooth curve too",
    "lone": "Rests on one row or group",
}
# What a problem found by each check does to the estimates, or to some kinds of interval.
HARM_TO_ESTIMATES = {
    "curvature": "a single slope misdescribes an effect that bends",
    "interaction": "an effect that depends on another column is shown as one number",
    "influence": "a few rows decide some of these estimates",
    "collinearity": "the overlapping columns' estimates cannot be read one at a time",
    "sign_flip": "a sign here is not to be trusted",
}
HARM_TO_INTERVALS = {
    "funnel": ("these intervals and p-values assume an even spread", ("classical",)),
    **dict.fromkeys(
        ("autocorrelation", "clustering", "duplicates"),
        ("these intervals and p-values assume independent rows", ("classical", "hc3")),
    ),
}


def caveats(run: Run) -> list[tuple[Finding, str]]:
    """The run's problems that bear on its coefficients, each with a sentence on how."""
    harms = HARM_TO_ESTIMATES | {
        check: harm
        for check, (harm, kinds) in HARM_TO_INTERVALS.items()
        if run.errors and run.errors.kind in kinds
    }
    return [
        (finding, f"{finding.title}: {harms[finding.check]}.")
        for finding in run.findings
        if finding.status == "problem" and finding.check in harms
    ]


def how_to_read(run: Run) -> str:
    """Where the intervals come from, and what each class and level is measured from."""
    text = _inference(run)
    if run.spec.offers("class_probabilities") and run.predictor.outputs[0] is None:
        text += f" Each class is compared with {run.predictor.classes[0]}."
    if run.spec.offers("ordered"):
        text += " A term such as low|high is the cut point between two classes."
    if run.ratio_name:
        text += (
            f" The {run.ratio_name.lower()} is exp of the estimate, and multiplies "
            f"{run.cases.words.multiplied}."
        )
    levels = [
        f"{encoder.column}={encoder.levels[0]}"
        for encoder in run.predictor.design.encoders
        if isinstance(encoder, CategoryEncoder) and encoder.terms
    ]
    if levels:
        text += f" Levels are measured from {listing(levels, MAX_REFERENCES)}."
    return text


def _inference(run: Run) -> str:
    spec = run.spec
    if spec.method.penalty:
        return "A penalty shrinks the estimates on purpose, so they have no errors or p-values."
    if not spec.method.model.standard_errors:
        return "This model has no standard errors or p-values."
    if spec.imbalance != "none":
        return "Rebalancing reweights the rows, so the usual errors and p-values do not apply."
    return run.errors.text if run.errors else ""


def _largest(run: Run) -> list[Coefficient]:
    finite = [
        c
        for c in run.coefficients
        if c.column and c.flag != "smoothed" and math.isfinite(c.estimate)
    ]
    return sorted(finite, key=lambda c: -abs(c.standardised))[:MAX_TERMS]


def coefficient_plot(run: Run, *, standardised: bool) -> Bars | None:
    shown = _largest(run)
    if not shown:
        return None
    scale = np.array([c.spread if standardised else 1.0 for c in shown])
    estimate, low, high = np.array([[c.estimate, c.low, c.high] for c in shown], float).T * scale
    outcome = run.cases.words.linear
    reading = "Lines are 95% intervals." if np.isfinite(low).any() else "This fit has no intervals."
    if not standardised:
        reading += " Sizes depend on the units; the order is by standardised size."
    if len(run.coefficients) - 1 > MAX_TERMS:
        reading += f" Only the {len(shown)} largest standardised terms are drawn."
    terms = [c for c in run.coefficients if c.column is not None]
    if not shown[0].estimate:
        title = "Every coefficient is zero"
    elif standardised:
        title = f"{shown[0].name} moves {outcome} most per standard deviation"
    elif not np.isfinite(low).any():
        kept = sum(bool(c.estimate) for c in terms)
        title = f"The model uses {kept:,} of {count(len(terms), 'term')}"
    else:
        clear = sum(c.low > 0 or c.high < 0 for c in terms if c.low and c.high)
        title = f"The interval leaves out zero for {clear:,} of {count(len(terms), 'term')}"
    return Bars(
        title=title,
        reading=reading,
        value_label=f"Change in {outcome} per {'standard deviation' if standardised else 'unit'}",
        labels=tuple(c.name for c in shown),
        series=(Series(name="Estimate", values=estimate, low=low, high=high),),
        style="dots",
        guides=(Guide(axis="x", value=0),),
    )


def with_classical_errors(run: Run) -> Run:
    """For comparison with other software: the same run with the textbook intervals."""
    if run.errors is None:
        return run
    df = None if run.spec.offers("counts") else run.statistics.df_residual
    table = np.array([[c.estimate, c.se] for c in run.coefficients], dtype=np.float64)
    tests = wald(table[:, 0], table[:, 1], df or np.inf)
    coefficients = tuple(
        c
        if c.flag not in (None, "lone")
        else c.replacing(low=low, high=high, p_value=chance, flag=None)
        for c, low, high, chance in zip(
            run.coefficients, tests.low, tests.high, tests.p_value, strict=True
        )
    )
    warning = (
        f"This run's own are {ERROR_TITLES[run.errors.kind]}, {run.errors.reason or 'as chosen'}."
    )
    return run.replacing(
        coefficients=coefficients,
        errors=StandardErrors(kind="classical", reason="for comparison only", warning=warning),
    )
