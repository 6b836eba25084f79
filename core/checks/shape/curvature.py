"""Does the target bend along a column that the model treats as straight?

Natural splines of 4 and 8 knots are added along the five likeliest columns and along the
predictions, without wrong rows and beside any missed interaction. A `problem` must remove 2% of
the squared error (1% of the log loss) and pass both a classical and a robust test at 0.006,
corrected for the columns tried. If errors drift in time, it must pass a generalised least squares
test too. At 0.05, or when an interaction explains it, a curve is a `note`. `ok` needs 250 spare
rows (for classes, a deviance of 250), or 140 with no hint.

With several classes, each is set against the commonest in this way.

Blind spots: waves finer than 8 knots, bends confined to the outer 5% of a column, and slow curves
along time under strong drift. A group of far rows can pass for a curve.
"""

import numpy as np

from core.arrays import Floats, Ints
from core.checks.check import Check
from core.checks.common.cloud import cloud
from core.checks.common.refits import without_huber
from core.checks.common.residual_plots import binned_residuals
from core.checks.common.textbook import textbook_details
from core.checks.shape.bends import Shape
from core.checks.shape.curve_remedies import curve_remedies
from core.checks.shape.curve_search import Curves, MissedCurve
from core.checks.shape.pair_search import missed_curves
from core.checks.shape.sample import ShapeSample, Unjudged, importance
from core.evidence import Curve, Plot, Table
from core.families.binomial import BINOMIAL
from core.findings import Judgement, Status
from core.fitting.fit import Fit
from core.wording import capitalised, listing, number, percent

SHAPES: dict[Shape, str] = {
    "u": "follows a U shape along",
    "inverted_u": "follows an inverted U along",
    "wave": "follows a wave along",
    "log": "follows a log shape along",
    "saturation": "levels off at high values of",
    "steepening": "changes ever faster along",
    "s_curve": "follows an S shape along",
    "bend": "bends along",
}
LINE_POINTS = 60


def run(fit: Fit) -> Judgement:
    fit = without_huber(fit)
    curves = fit.once(missed_curves)
    if isinstance(curves, Unjudged):
        return Judgement(status=curves.status, headline=curves.reason)
    strongest, sample = curves.strongest, curves.sample
    if strongest is None:
        if any(len(axis.indices) > 1 and not axis.categories for axis in sample.columns):
            return Judgement(status="ok", headline="The model already bends wherever it could.")
        return Judgement(
            status="not_applicable", headline="No numeric column has room for a curve."
        )
    shown = next((curve for curve in curves.found if curve.sure), strongest)
    status = _status(shown, sample)
    shown, loss = curves.explained or shown, sample.loss_name
    gain = f"{percent(shown.bend.share)} of the {loss}"
    best = f"the best, in {shown.axis.label}, would remove {gain}"
    if curves.explained:
        status, cause = "note", f"the missed interaction of {curves.pairs[0]}"
        title = f"What looks like a curve along {shown.axis.label} is explained by {cause}"
        headline = f"{title}, although a curve would remove {gain}."
        meaning = "Add the interaction first; a curve should then be needless."
    elif _recalibrated(fit, curves):
        status, title = "note", _sentence(fit, shown)
        headline = f"{title}, which recalibration handles."
        meaning = "The probabilities follow this curve; the coefficients' odds ratios do not."
    elif status in ("problem", "note"):
        title = _sentence(fit, shown)
        headline = f"{title}: a curve would remove {gain}"
        headline += "." if shown.sure else ", though this may be chance."
        meaning = _meaning(fit, shown, curves)
    elif status == "inconclusive":
        title = "Too few rows to tell whether a curve is missed"
        headline = f"{title}: {best}, which may be chance."
        meaning = "A moderate curve could go unseen in a table of this size."
    else:
        title = f"No curve that matters is missed along {shown.axis.label}"
        headline = f"No curve that matters is missed: {best}."
        meaning = "Bending any one column would barely change the predictions."
    added = [f"the missed interaction of {pair}" for pair in curves.pairs[: not curves.explained]]
    others = [curve for curve in curves.found if curve is not shown]
    found = [shown, *others] if curves.found else []
    return Judgement(
        status=status,
        headline=headline,
        meaning=f"{meaning} {sample.basis(*added)}".strip(),
        importance=importance(shown.bend.share) if found else 0.0,
        columns=tuple(name for curve in found for name in curve.axis.columns),
        evidence=(
            curve_plot(shown, sample, title, fit.response_name),
            *(
                curve_plot(curve, sample, _sentence(fit, curve), fit.response_name)
                for curve in others
            ),
        ),
        details=(_tests(curves), *textbook_details(fit, "curvature", status)),
        remedies=curve_remedies(fit, curves, found) if found else (),
    )


def _recalibrated(fit: Fit, curves: Curves) -> bool:
    """An isotonic map can follow a curve along the predictions, but none along a column."""
    found = curves.found
    return fit.spec.recalibration == "isotonic" and bool(found) and found[0].axis.group is None


def _status(curve: MissedCurve, sample: ShapeSample) -> Status:
    if curve.visible:
        return "problem" if curve.sure else "note"
    return sample.unproven_status(curve.p_value, curve.bend.share)


def _sentence(fit: Fit, curve: MissedCurve) -> str:
    words, along = fit.cases.words, curve.axis.label
    sentence = f"{words.linear} {SHAPES[curve.shape]} {along}"
    if curve.axis.group is None:
        sentence = f"{words.mean} bends away from the model's own predictions"
    elif len(curve.axis.group.indices) > 1:
        # With powers in the model already, the overall shape is not what is being missed.
        sentence = f"{words.mean} bends along {along} in a way the model misses"
    elif not curve.sure:
        return f"Possibly, {sentence}"
    return sentence if sentence.startswith(fit.response_name) else capitalised(sentence)


def _meaning(fit: Fit, shown: MissedCurve, curves: Curves) -> str:
    unit = fit.cases.words.unit
    gap = number(shown.gap) + f" in {unit}" * (unit != fit.spec.target)
    verb = "are" if shown.sure else "may be"
    meaning = (
        f"Predictions {verb} too high over part of the range of {shown.axis.label} and too low "
        f"over another, by up to {gap} away from the extremes."
    )
    if shown.axis.group is None:
        meaning += " No one column accounts for all of it."
        meaning += " The effects may multiply rather than add." * fit.family.quadratic
    others = [curve.axis.label for curve in curves.found if curve is not shown]
    return meaning + (f" There are also signs of a curve in {listing(others)}." if others else "")


def curve_plot(curve: MissedCurve, sample: ShapeSample, title: str, response: str) -> Plot:
    model, axis = sample.model, curve.axis
    if not model.family.quadratic:
        mean = model.family.mean(model.linear - sample.log_odds_shift)
        variances = model.dispersion * model.family.variance(mean) / model.prior_weights
        return binned_residuals(
            axis.values,
            model.response,
            mean,
            model.prior_weights * sample.stands_for,
            variances=None if model.family is BINOMIAL else variances,
            x_label=axis.label,
            title=title,
        )
    return partial_residuals(
        axis.values,
        curve.residuals,
        sample.row_numbers,
        modelled=curve.modelled,
        curved=curve.curved,
        x_label=axis.label,
        y_label=f"Effect on {response}, plus residual",
        title=title,
    )


def _tests(curves: Curves) -> Table:
    return curves.sample.test_table(
        "Tests of adding a natural spline",
        "The likeliest columns, each on its own. The last p-value is the larger of the two, "
        "corrected for the columns and splines tried.",
        ("Along", "Knots"),
        ((c.axis.label, len(c.bend.knots), c.bend, c.p_value) for c in curves.candidates),
    )


CHECK = Check(
    id="curvature",
    title="Missed curve",
    topic="residuals",
    needs=("working_fit",),
    explanation="Does the target bend along a column in a way that the model does not follow?",
    run=run,
)


def partial_residuals(
    x: Floats,
    residuals: Floats,
    rows: Ints,
    *,
    modelled: Floats,
    curved: Floats,
    x_label: str,
    y_label: str,
    title: str,
) -> Plot:
    """`modelled` and `curved` are the effect at each row; `residuals` are of the curved fit."""
    values, firsts = np.unique(x, return_index=True)
    # Evenly along the axis and evenly through the rows, so that skewed columns draw smoothly.
    along = np.searchsorted(values, np.linspace(values[0], values[-1], LINE_POINTS))
    through = np.linspace(0, len(values) - 1, LINE_POINTS).astype(np.int64)
    drawn = firsts[np.union1d(along, through)]
    return Plot(
        title=title,
        reading="Each dot is the effect plus a row's residual. In a sound model the lines agree.",
        x_label=x_label,
        y_label=y_label,
        cloud=cloud(x, curved + residuals, rows),
        curves=(
            Curve(name="The model", x=x[drawn], y=modelled[drawn], style="reference"),
            Curve(name="A free curve", x=x[drawn], y=curved[drawn]),
        ),
    )
