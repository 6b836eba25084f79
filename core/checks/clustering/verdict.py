"""Do the rows come in groups that share their errors?

For each column that could label groups, the errors are summed by group, and a score-variance test
gives the design effect on the mean and on ten slopes. Groups that the run allows for are a `note`.
Those that it does not are a `problem` from a design effect of 1.5, proven at 1%.

Blind spots: groups that no column labels, fewer than 8 of them, and weak sharing behind a number
with an unhelpful name.
"""

import numpy as np

from core.checks.check import Check
from core.checks.clustering.choice import grouped_by
from core.checks.clustering.labels import Label
from core.checks.clustering.measure import Grouping, crossing, error_model, groupings, measure
from core.checks.common.significance import SURE
from core.evidence import Curve, Evidence, Guide, Metric, Plot, Table
from core.findings import Judgement, Remedy
from core.fitting.fit import Fit
from core.wording import count, listing, number, p_value

MATERIAL = 1.5  # a design effect that leaves 95% intervals holding 89% of the time
MAX_DRAWN, MAX_LISTED = 200, 8


def _run(fit: Fit) -> Judgement:
    spec, others = fit.spec, fit.once(groupings)
    missed = next((each for each in others if each.clear), None)
    if spec.groups:
        own = measure(fit, Label(fit.cases, spec.groups, fit.cases.codes(spec.groups)))
        if spec.errors == "auto" and (second := fit.once(crossing)) and second.clear:
            left = (each for each in others if each.clear and each.beyond(second) >= MATERIAL)
            missed = next(left, second)
        return _grouped(fit, own, missed, others)
    if missed:
        return Judgement(
            status="problem" if _is_sure(missed, missed.design_effect) else "note",
            headline=f"{_sentence(missed)}.",
            meaning="The run takes the rows as independent, so its intervals are too narrow, and "
            "its scores may not hold for new groups.",
            importance=0.85,
            columns=(missed.column,),
            evidence=_evidence(fit, missed),
            details=(_tests(others),),
            remedies=_regrouping(fit, missed) + _absorbing(fit, missed.label),
        )
    if not others:
        return Judgement(status="ok", headline="No column looks like a label for groups of rows.")
    tried = listing([each.column for each in others])
    return Judgement(
        status="ok",
        headline=f"No column labels groups whose rows share their errors. Tried: {tried}.",
        details=(_tests(others),),
    )


def _is_sure(grouping: Grouping, effect: float) -> bool:
    return grouping.p_value < SURE and effect >= MATERIAL


def _grouped(fit: Fit, own: Grouping, missed: Grouping | None, others: list[Grouping]) -> Judgement:
    name, matters = own.column, own.p_value < 0.05 and own.design_effect > 1
    headline = f"{_sentence(own)}."
    if not matters:
        headline = f"Rows with the same {name} have no more alike errors than other rows do."
    ignored = fit.method.standard_errors and fit.spec.errors not in ("auto", "cluster", "cr2")
    meaning = "The intervals and the scores already allow for these groups."
    remedies: tuple[Remedy, ...] = ()
    if matters and ignored:
        meaning = "The standard errors that you chose ignore these groups."
        remedies = (
            Remedy(label=f"Cluster the errors by {name}", spec=fit.spec.revise(errors="auto")),
        )
    elif not fit.method.standard_errors:
        meaning = "The scores already allow for these groups."
    sure = matters and ignored and _is_sure(own, own.design_effect)
    columns = (name,) * matters
    if missed:
        headline = f"{_sentence(missed)}."
        meaning = f"The run allows for one grouping, by {name}, and not for this one too."
        second = fit.once(crossing) if fit.spec.errors == "auto" else None
        if second is missed:
            meaning = f"The intervals allow for both this and {name}, and the scores for {name}."
        else:
            if second:
                meaning = f"The intervals allow for {name} and {second.column}, but not this too."
            sure |= _is_sure(missed, missed.slope_effect) and fit.method.standard_errors
        columns = (missed.column, *columns)
    if not (matters and ignored):
        remedies = _absorbing(fit, missed.label) if missed else _absorbing(fit, own.label) * matters
    handled = name in fit.spec.absorb and not ignored and not missed
    return Judgement(
        status="problem" if sure else "note" if columns and not handled else "ok",
        headline=headline,
        meaning=meaning,
        importance=0.85 if sure else 0.5,
        columns=columns,
        evidence=_evidence(fit, missed or own),
        details=(_tests([own, *others]),),
        remedies=remedies,
    )


def _sentence(grouping: Grouping) -> str:
    label, what = (
        grouping.label,
        f"the slope of {grouping.term}" if grouping.term else "the average",
    )
    alike = f"have errors that correlate at {number(grouping.correlation, 2)}"
    if label.is_category_term or grouping.correlation < 0.005:
        alike = "err together"
    return (
        f"Rows with the same {label.column} ({count(len(label.sizes), 'group')}) {alike}, which "
        f"multiplies the uncertainty of {what} by {number(grouping.design_effect**0.5, 2)}"
    )


def _regrouping(fit: Fit, grouping: Grouping) -> tuple[Remedy, ...]:
    if (spec := grouped_by(fit, grouping.label)) is None:
        return ()
    errors = "auto" if fit.method.standard_errors else spec.errors
    return (Remedy(label=f"Treat {grouping.column} as groups", spec=spec.revise(errors=errors)),)


def _absorbing(fit: Fit, label: Label) -> tuple[Remedy, ...]:
    """Only where every feature varies within the groups, so that none loses its estimate."""
    spec, name = fit.spec, label.column
    features = tuple(other for other in fit.cases.features if other != name)
    if (
        not spec.offers("absorb", "refit")
        or not (spec.intercept and features)
        or spec.smooths
        or label.is_category_term
        or fit.cases.column(name).isna().any()
        or any(map(label.is_constant, (spec.target, *features)))
    ):
        return ()
    spec = spec.keeping(features).revise(absorb=(*spec.absorb, name), groups=spec.groups or name)
    return (
        Remedy(label=f"Absorb {name} as fixed effects, to predict for its known values", spec=spec),
    )


def _evidence(fit: Fit, grouping: Grouping) -> tuple[Evidence, ...]:
    label, errors = grouping.label, fit.once(error_model).residuals
    effect = Metric(
        label="Design effect",
        value=number(grouping.design_effect, 2),
        explanation="The true variance of an estimate, over what independent rows would give.",
    )
    if label.is_category_term:  # the fit has made every group's mean error zero
        return (effect,)
    means = np.bincount(label.codes, errors) / label.sizes
    drawn = np.argsort(means)[np.unique(np.linspace(0, len(means) - 1, MAX_DRAWN).astype(np.int64))]
    margin = 1.96 * errors.std() / np.sqrt(label.sizes)
    outside = int((np.abs(means) > margin).sum())
    plot = Plot(
        title=f"{outside:,} of {count(len(means), 'group')} by {label.column} miss to one side",
        reading="Lines are 95% intervals. With independent rows, one in twenty would miss zero.",
        x_label=f"Groups by {label.column}, in order of their mean error",
        y_label="Mean residual" if fit.family.quadratic else "Mean Pearson residual",
        curves=(
            Curve(
                name="Groups",
                x=np.argsort(np.argsort(means))[drawn] + 1,
                y=means[drawn],
                low=(means - margin)[drawn],
                high=(means + margin)[drawn],
                style="dots",
            ),
        ),
        guides=(Guide(axis="y", value=0),),
    )
    return effect, plot


def _tests(found: list[Grouping]) -> Table:
    return Table(
        title="Columns that could label groups",
        reading="A column of numbers counts only if its values' errors lie on no smooth curve. "
        "The p-values are corrected for the columns and slopes tried.",
        headers=("Column", "Groups", "Correlation", "Design effect", "p-value"),
        rows=tuple(
            (
                each.column,
                len(each.label.sizes),
                number(each.correlation, 2),
                number(each.design_effect, 2),
                p_value(each.p_value),
            )
            for each in found[:MAX_LISTED]
        ),
    )


CHECK = Check(
    id="clustering",
    title="Grouped rows",
    topic="data",
    needs=(),
    explanation="Do the rows come in groups, or clusters, that share their errors?",
    run=_run,
)
