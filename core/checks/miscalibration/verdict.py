"""Do the predicted probabilities match how often the outcome happens?

A spline on the out-of-fold log-odds gives the mean gap (ICI) between the probabilities and the
observed rate. A `problem` needs a gap of 2 percentage points, or a fifth of the rarer class's rate
if that is less, at p < 0.01 and confirmed in sample at 0.05. At 0.05 it is a `note`, as are
probabilities that are too extreme on unseen rows only. `ok` needs 100 rows of each class.

If adding a missed curve or interaction closes the gap, the finding names its columns and ranks
below it.

Given numeric predictions are held against the diagonal: a `problem` when a straight line would
remove 6% of their squared error, proven at 1%.

Blind spots: errors within subgroups that cancel overall, and a base rate that differs in use.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from core.arrays import Floats
from core.checks.check import Check
from core.checks.common.significance import SURE, VISIBLE
from core.checks.shape.pair_search import missed_curves, missed_interactions
from core.checks.shape.sample import Unjudged
from core.data.cases import Cases
from core.evidence import Evidence, Metric, Table
from core.findings import Judgement, Remedy, Status
from core.fitting.fit import Fit
from core.inference.clustered import design_effect
from core.inference.working_fit import WorkingFit
from core.metrics.calibration import Calibration, Reliability, calibration
from core.metrics.calibration_plots import calibration_plot, probability_histogram
from core.metrics.losses import mean
from core.spec import ModelSpec
from core.titles import RECALIBRATION_TITLES, scoring_text
from core.wording import capitalised, count, number, p_value, percent, points

MATERIAL_GAP = 0.02  # a mean gap of two points starts to change decisions
MATERIAL_SHARE = 0.2  # of the rarer class's rate, where that is smaller
# Fewer rows than this in the rarer class cannot show calibration (Vergouwe and others, 2005).
ENOUGH_EVENTS = 100
OVERCONFIDENT_SLOPE = 0.8  # log-odds a quarter too large
BENT_SLOPE = 0.25  # a slope this near 1 leaves a bend as the cause of the gap
CERTAIN = 0.02
HUDDLED = 0.6  # the middle 90% of probabilities, as a share of the rarer class's rate
SEVERE_GAPS = 5  # a gap this many times the material one ranks with the worst findings
BELOW_CAUSE = 0.25  # the least importance that a missed curve or interaction has
LEFT_OF_GAP = 0.5


def _run(fit: Fit) -> Judgement:
    scored = fit.held_out.cases
    y, weights, (negative, label) = scored.outcome, scored.weights, scored.classes
    positive = f"{fit.spec.target} = {label}"
    held_out = _measured(scored, fit.held_out.expected)
    rate = mean(y, weights)
    material = min(MATERIAL_GAP, MATERIAL_SHARE * min(rate, 1 - rate))
    gap, curve = points(held_out.curve.ici), held_out.curve
    suspect = curve.ici >= material and curve.p_value < VISIBLE
    # Leaving a fold out tilts the fit against that fold, which alone can bend the curve.
    in_sample = _measured(fit.cases, fit.expected).curve if suspect else None
    confirmed = in_sample is not None and in_sample.p_value < VISIBLE
    remedies: tuple[Remedy, ...] = ()
    status: Status
    cause: Misfit | None = None

    if fit.method.plain and fit.separation is not None and fit.separation.complete:
        status = "inconclusive"
        headline = "The separated model has no finite fit, so its probabilities cannot be judged."
        meaning = "It claims certainty about every row. The plots show a light ridge fit instead."
    elif confirmed:
        status = "problem" if curve.p_value < SURE else "note"
        verb = "miss" if status == "problem" else "may miss"
        headline = f"Probabilities of {positive} {verb} the observed rate by {gap} on average"
        headline += f": {_worst_group(held_out)}."
        meaning = (
            "The ranking of rows may still be useful, but thresholds and expected costs that take "
            "the probabilities at face value will be off."
        )
        remedies = _remedies_for_bias(fit, held_out)
        if (cause := misfit(fit)) is not None:
            meaning = f"The cause is {cause.name}: mend that first. {meaning}"
    elif suspect and curve.p_value < SURE and held_out.slope < OVERCONFIDENT_SLOPE:
        status = "note"
        headline = (
            f"Probabilities of {positive} are too extreme on unseen rows, by {gap} on average."
        )
        meaning = "They match the rows they were fitted to, so the model has learned some noise."
        if fit.method.penalty is None:
            remedies = (Remedy(label="Add a ridge penalty", spec=fit.spec.revise(model="ridge")),)
    elif (events := _effective_events(fit)) < ENOUGH_EVENTS:
        status = "inconclusive"
        size = count(events, "row" if weights is None else "effective row")
        headline = f"With only {size} in the rarer class, a mean gap of {gap} could be chance."
        meaning = f"Judging probabilities takes about {ENOUGH_EVENTS} rows of each class."
    else:
        status = "ok"
        why = "too little to matter" if curve.ici < material else "which chance can explain"
        headline = f"Probabilities of {positive} miss the observed rate by {gap} on average, {why}."
        meaning = "There is no sign that they need adjusting for rows like these."

    title = headline.removesuffix(".").replace(f" of {positive}", "", 1).partition(":")[0]
    most = BELOW_CAUSE if cause else 1.0
    return Judgement(
        status=status,
        headline=headline,
        meaning=meaning + _spread_remark(fit.held_out.expected, rate),
        importance=min(curve.ici / (SEVERE_GAPS * material), most) if suspect else 0.0,
        columns=cause.columns if cause else (),
        evidence=(
            *_metrics(held_out, mean(fit.held_out.expected, weights), rate),
            calibration_plot(held_out, positive=positive, title=title),
            probability_histogram(y, fit.held_out.expected, weights, classes=(negative, label)),
        ),
        details=_details(held_out, in_sample, material, fit.spec),
        remedies=remedies,
    )


def _measured(cases: Cases, probability: Floats) -> Calibration:
    """With the test of the curve deflated for any clusters."""
    found = calibration(cases.outcome, probability, cases.weights)
    if cases.clusters is None:
        return found
    thirds = np.searchsorted(np.quantile(probability, [1 / 3, 2 / 3]), probability)
    directions = 1.0 * (thirds == np.arange(3)[:, None])
    statistic = found.curve.statistic / design_effect(
        cases.outcome - probability, directions, cases.clusters
    )
    chance = float(fdtrc(found.curve.df, cases.clusters.max(), statistic / found.curve.df))
    return replace(found, curve=replace(found.curve, statistic=statistic, p_value=chance))


def _spread_remark(probability: Floats, rate: float) -> str:
    low, high = np.quantile(probability, [0.05, 0.95])
    ends = np.array([np.mean(probability < CERTAIN), np.mean(probability > 1 - CERTAIN)])
    if ends.sum() > 0.5 and ends.min() > 0.25 * min(rate, 1 - rate):
        return (
            f" Probabilities pile up at 0 and 1: {percent(ends.sum())} are within "
            f"{percent(CERTAIN)} of certainty, which can be a sign of separation or a leak."
        )
    if high - low < HUDDLED * min(rate, 1 - rate):
        return (
            f" Probabilities huddle around the base rate: nine in ten lie between {percent(low)} "
            f"and {percent(high)}, so they barely tell the classes apart."
        )
    return ""


def _effective_events(fit: Fit) -> int:
    """Kish's effective number of rows in the rarer class."""
    weights = fit.cases.weights
    if weights is None:
        return fit.cases.smallest_class()
    classes = (weights[rows] for rows in fit.cases.strata)
    return round(min(float(own.sum() ** 2 / (own @ own)) for own in classes))


def _worst_group(measured: Calibration) -> str:
    bins = measured.bins
    worst = np.argmax(np.maximum(bins.low - bins.predicted, bins.predicted - bins.high))
    predicted, observed = percent(bins.predicted[worst]), percent(bins.observed[worst])
    return f"where the model says {predicted}, the rate is {observed}"


def _remedies_for_bias(fit: Fit, measured: Calibration) -> tuple[Remedy, ...]:
    spec, remedies = fit.spec, []
    if not spec.intercept:
        remedies.append(Remedy(label="Add an intercept", spec=spec.revise(intercept=True)))
    if spec.method.penalty and spec.penalty != "cv" and measured.slope > 1:
        label = "Choose the penalty by cross-validation"
        remedies.append(Remedy(label=label, spec=spec.revise(penalty="cv")))
    if spec.recalibration != "isotonic":
        # Platt's line mends only the level and slope, which a plain fit already has right.
        method = (
            "isotonic" if spec.recalibration or abs(measured.slope - 1) < BENT_SLOPE else "platt"
        )
        label = f"Recalibrate ({RECALIBRATION_TITLES[method]})"
        remedies.append(Remedy(label=label, spec=spec.revise(recalibration=method)))
    return tuple(remedies)


def _metrics(measured: Calibration, predicted: float, observed: float) -> tuple[Metric, ...]:
    return (
        Metric(
            label="Mean gap (ICI)",
            value=points(measured.curve.ici).replace("percentage ", ""),
            explanation="The average distance from a row's probability to the smoothed curve.",
        ),
        Metric(
            label="Grouped gap (ECE)",
            value=points(measured.bins.ece).replace("percentage ", ""),
            explanation="The same over groups of rows. Chance inflates it in small tables.",
        ),
        Metric(
            label="Calibration slope",
            value=number(measured.slope),
            explanation="Ideally 1. Below 1 the probabilities are too extreme; above, too timid.",
        ),
        Metric(
            label="Calibration intercept",
            value=number(round(measured.intercept, 3), 2),
            explanation=(
                f"Ideally 0. Probabilities average {percent(predicted)}, against an observed rate "
                f"of {percent(observed)}."
            ),
        ),
    )


def _details(
    held_out: Calibration, in_sample: Reliability | None, material: float, spec: ModelSpec
) -> tuple[Evidence, ...]:
    bins, scored = held_out.bins, scoring_text(spec)
    curves = {
        capitalised(scored): held_out.curve,
        "In sample": None if spec.as_given else in_sample,
    }
    confirmed = "" if spec.as_given else f" {scored}, confirmed in sample at p < {VISIBLE}"
    return (
        Table(
            title="The curve against the diagonal",
            reading=f"A problem needs a mean gap of {points(material)} and p < {SURE}{confirmed}.",
            headers=("Predictions", "Mean gap", "Likelihood ratio", "df", "p-value"),
            rows=tuple(
                (name, points(c.ici), number(c.statistic), c.df, p_value(c.p_value))
                for name, c in curves.items()
                if c is not None
            ),
        ),
        Table(
            title=f"Groups of rows by their probability, {scored}",
            reading="The predicted rate should usually lie within the 95% interval.",
            headers=("Rows", "Predicted", "Observed", "From", "To"),
            rows=tuple(
                (int(rows), *map(percent, rates))
                for rows, *rates in zip(
                    bins.rows, bins.predicted, bins.observed, bins.low, bins.high, strict=True
                )
            ),
        ),
    )


CHECK = Check(
    id="miscalibration",
    title="Miscalibration",
    topic="calibration",
    needs=("probability",),
    explanation="When the model says 30%, does it happen about 30% of the time?",
    run=_run,
)


@dataclass(frozen=True)
class Misfit:
    name: str
    columns: tuple[str, ...]


def misfit(fit: Fit) -> Misfit | None:
    """The largest such fault, provided that mending them all would mend the probabilities."""
    curves, pairs = fit.once(missed_curves), fit.once(missed_interactions)
    # A curve along the predictions is the miscalibration itself, not a cause of it.
    if isinstance(curves, Unjudged) or (curves.found and curves.found[0].axis.group is None):
        return None
    shares = {
        Misfit(f"a missed curve in {curve.axis.label}", curve.axis.columns): curve.bend.share
        for curve in curves.found
        if curve.sure
    }
    for pair in () if isinstance(pairs, Unjudged) else pairs.found:
        if pair.sure:
            shares[Misfit(f"a missed interaction of {pair.name}", pair.columns)] = pair.gain.share
    if not shares:
        return None
    before, after = _reliability(curves.sample.model), _reliability(curves.straightened)
    mended = after.p_value >= SURE or after.ici < LEFT_OF_GAP * before.ici
    # A fit that is sound without its penalty is miscalibrated by the penalty.
    return max(shares, key=shares.__getitem__) if mended and before.ici > after.ici else None


def _reliability(model: WorkingFit) -> Reliability:
    return calibration(model.response, model.family.mean(model.linear), model.prior_weights).curve
