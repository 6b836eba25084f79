"""Do the errors keep one size across the predictions and the columns?

Heteroscedasticity, in least squares and, on quantile residuals, in gamma and Tweedie fits. Rank
tests compare the size of the errors with each column and with the predictions: a trend, a bow tie,
a bulge, or a difference between levels. Wrong rows are set aside first, and missed curves, missed
interactions and drift in time are taken out. A `problem` needs p < 0.007, corrected for the
columns and shapes tried, and a ratio of 1.5 between thirds of the rows or between levels. A `note`
has that ratio at p < 0.05, or a proven 1.3. The headline quotes SDs, for a trend between the outer
fifths. `ok` needs 250 spare rows, or 140 with no hint. Robust errors that the run chose leave it a
`problem`, since the model can still be mended; those that you choose make it a `note`.

Blind spots: spread that depends on a column outside the model, on two columns jointly, or on a
level with under 8 rows. Large tables are judged on a sample of 10,000 to 50,000 rows.
"""

import numpy as np

from core.checks.check import Check
from core.checks.common.refits import without_huber
from core.checks.common.remedies import with_model
from core.checks.common.residual_plots import residuals_against
from core.checks.common.residual_titles import spread_sentence
from core.checks.common.significance import SURE
from core.checks.common.spread import MIN_RATIO, Spread
from core.checks.common.textbook import textbook_details
from core.checks.funnel.measure import (
    Spreads,
    Unevenness,
    ranked_spreads,
    scaled_errors,
    uneven_spreads,
)
from core.checks.influence.measure import wrong_rows
from core.checks.shape.rescaling import rescalings
from core.checks.shape.sample import Axis, ShapeSample, Unjudged, importance
from core.evidence import Metric, Plot, Table
from core.findings import Judgement, Remedy
from core.fitting.fit import Fit
from core.models.spread import SpreadModel
from core.spec import ModelSpec
from core.wording import number, p_value, times

THIRDS_APART = 2.18  # SDs between the means of the outer thirds of a normal column
MAX_IMPORTANCE = 0.7  # a funnel leaves predictions unbiased, so a gross curve or pair comes first
LISTED = 12
SHAPES = {
    "widening": "widening",
    "narrowing": "narrowing",
    "both_ends": "wide at both ends",
    "middle": "wide in the middle",
    "by_level": "differs by level",
}
# A scale that leaves a funnel is offered only if this little of the log of its ratio remains.
LEFT_OF_FUNNEL = 0.8


def run(fit: Fit) -> Judgement:
    fit = without_huber(fit)
    spreads = fit.once(uneven_spreads)
    if isinstance(spreads, Unjudged):
        return Judgement(status=spreads.status, headline=spreads.reason)
    status, shown = spreads.status, spreads.ranked[0]
    ratio = times(shown.spread.ratio)
    sentence = spread_sentence(shown.spread, shown.axis.label, shown.levels)
    sizes = f"SD {number(shown.spread.wide)} against {number(shown.spread.narrow)}"
    if spreads.sample.model.weights is not None:
        sizes += ", after weighting"
    if shown.visible and fit.spec.robust and fit.method.penalty is None:
        status, title = "note", f"{sentence}, which robust standard errors handle"
        headline = f"{sentence} ({sizes}), which robust standard errors handle."
        meaning = (
            "The coefficients' intervals and p-values allow for it. Predictions are still less "
            "certain for some rows than for others."
        )
    elif status == "problem" and fit.spec.variance_power and len(wrong := fit.once(wrong_rows)):
        status, title = "note", sentence
        headline = f"{sentence} ({sizes})."
        meaning = (
            f"The variance power was learned with {fit.cases.name_rows(wrong)}: mend that first."
        )
    elif status == "problem":
        title, headline = sentence, f"{sentence} ({sizes})."
        meaning = (
            "Predictions are not biased by this, but a prediction interval of one width is too "
            "narrow for some rows and too wide for others."
        )
        meaning += _of_intervals(fit)
    elif status == "note":
        mild = shown.spread.cautious_ratio < MIN_RATIO
        doubt = "which is mild" if shown.p_value < SURE and mild else "which may be chance"
        title, headline = f"{sentence}, {doubt}", f"{sentence} ({sizes}), {doubt}."
        meaning = f"Predictions may be less certain for some rows than others.{_of_intervals(fit)}"
    elif status == "inconclusive":
        title = "Too few rows to tell whether the spread is even"
        headline = f"{title}: errors differ {ratio} across {shown.axis.label}, which may be chance."
        meaning = "A moderate funnel could go unseen in a table of this size."
    else:
        title = "Errors have about the same spread throughout"
        headline = f"{title}: the clearest difference is {ratio}, across {shown.axis.label}."
        meaning = "Intervals of one width suit all rows about equally."
    flagged = [pattern for pattern in spreads.ranked if pattern.visible]
    return Judgement(
        status=status,
        headline=headline,
        meaning=f"{meaning} {_basis(spreads)}".strip(),
        importance=_importance(shown.spread) if flagged else 0.0,
        columns=tuple(name for pattern in flagged[:LISTED] for name in pattern.axis.columns),
        evidence=(
            Metric(
                label="Spread ratio",
                value=ratio,
                explanation=f"The SD of the errors in the widest part of {shown.axis.label} (a "
                "level, or a fifth to a third of the rows), over that in the narrowest.",
            ),
            _plot(fit, spreads, shown, title),
        ),
        details=(_tests(spreads), *textbook_details(fit, "funnel", status)),
        remedies=funnel_remedies(fit, spreads) if flagged else (),
    )


def _of_intervals(fit: Fit) -> str:
    if not fit.method.standard_errors:
        return ""
    if fit.spec.errors == "auto":
        return " The coefficients' intervals and p-values already allow for it."
    return " The classical standard errors are off too; robust (HC3) ones are not."


def _importance(spread: Spread) -> float:
    """Log spread with variance v costs as much likelihood as a share 1 − exp(−2v) of the error."""
    deviation = np.log(max(spread.cautious_ratio, 1.0)) / THIRDS_APART
    return min(importance(-np.expm1(-2 * deviation**2)), MAX_IMPORTANCE)


def _basis(spreads: Spreads) -> str:
    causes = [f"a missed curve in {curve.axis.label}" for curve in spreads.curves]
    causes += [f"a missed interaction of {pair}" for pair in spreads.pairs]
    return spreads.sample.basis(*causes)


def _plot(fit: Fit, spreads: Spreads, shown: Unevenness, title: str) -> Plot:
    adjusted = (
        "missed effects removed" if spreads.curves or spreads.pairs else "adjusted for leverage"
    )
    if spreads.sample.model.order is not None:
        adjusted = "drift removed"
    return residuals_against(
        shown.axis.values,
        spreads.errors,
        spreads.sample.row_numbers,
        x_label=shown.axis.label,
        y_label=f"{fit.cases.words.residual}, {adjusted}",
        categories=shown.axis.categories,
        title=title,
    )


def _tests(spreads: Spreads) -> Table:
    return Table(
        title="Rank tests of the size of the errors",
        reading="The cautious ratio compares mean error sizes between thirds of the rows, or "
        f"levels; a problem needs {MIN_RATIO:g}. The p-values are corrected for the columns and "
        "shapes tried.",
        headers=("Along", "Pattern", "Ratio", "Cautious ratio", "χ²", "df", "p-value"),
        rows=tuple(
            (
                pattern.axis.label,
                SHAPES[pattern.spread.shape],
                number(pattern.spread.ratio),
                number(pattern.spread.cautious_ratio),
                number(pattern.spread.statistic),
                pattern.spread.df,
                p_value(pattern.p_value),
            )
            for pattern in spreads.ranked[:LISTED]
        ),
    )


CHECK = Check(
    id="funnel",
    title="Uneven spread",
    topic="residuals",
    needs=("amounts",),
    explanation="Are the errors about the same size for every kind of row, or heteroscedastic?",
    run=run,
)


def funnel_remedies(fit: Fit, spreads: Spreads) -> tuple[Remedy, ...]:
    """Scales that clear the funnel, weights, scales that narrow it, then robust errors."""
    sample, spec, clearing, narrowing = spreads.sample, fit.spec, [], []
    ratio = spreads.ranked[0].spread.cautious_ratio
    suspects = [pattern.axis for pattern in spreads.ranked[:5] if pattern.axis.group]
    has_errors = spec.method.penalty is None  # a penalised fit has no standard errors to mend
    for scale in fit.once(rescalings):
        axes = (*suspects, Axis("", scale.model.linear))
        model = scale.model.adding(spreads.allowed) if spreads.allowed.size else scale.model
        if model.perfect:
            clearing.append(scale.remedy)
            continue
        left = ranked_spreads(axes, scaled_errors(model), sample)
        if not left or not left[0].visible or (spreads.ranked[0].sure and not left[0].sure):
            clearing.append(scale.remedy)
        elif has_errors and left[0].spread.cautious_ratio < ratio**LEFT_OF_FUNNEL:
            label = f"{scale.remedy.label}, with robust standard errors"
            robust = Remedy(label=label, spec=scale.remedy.spec.revise(errors="hc3"))
            narrowing.append(scale.remedy if spec.robust else robust)
    remedies = [*clearing, *_weighting(spec, sample), *narrowing]
    if spec.model == "gamma" and spreads.ranked[0].spread.shape == "narrowing":
        label = "Let the spread grow more slowly, with Tweedie regression"
        remedies.append(Remedy(label=label, spec=with_model(spec, "tweedie")))
    if has_errors and spec.errors == "classical" and not spec.robust:
        robust_spec = spec.revise(errors="hc3")
        remedies.append(Remedy(label="Use robust (HC3) standard errors", spec=robust_spec))
    return tuple(remedies)


def _weighting(spec: ModelSpec, sample: ShapeSample) -> list[Remedy]:
    """Only where the fit would find something to weight by."""
    model = sample.model
    if (
        spec.reweighting
        or not spec.offers("least_squares")
        or not SpreadModel.learn(model.matrix, model.linear, model.residuals).drivers
    ):
        return []
    label = "Weight rows by their estimated spread"
    return [Remedy(label=label, spec=spec.revise(reweighting="spread"))]
