"""Does a column give the answer away?

Each column predicts the target alone: squared correlation of values or ranks, or AUC. A category
uses its levels' means, taken from other rows when levels are small. The eight closest columns on
1,000 rows are measured on up to 10,000.

A `problem`, always worded as a question, needs 98% of the variation, an AUC of 0.99, or three or
more bands that cut the target without overlap, with 50 rows and 10 of each class. From 95% or AUC
0.98 it is a `note`. So is a column whose remaining error the others cut by a third, which a copy
of the target does not allow, and a target that is an exact sum of columns.

With several classes, the AUC is that of the classes that the column tells apart least well. An
exposure is no leak.

Blind spots: data cannot tell a leak from a physical law. Partial leaks, products and ratios of
columns and non-monotone numeric codes are missed.
"""

import numpy as np

from core.checks.autocorrelation.measure import carry_over
from core.checks.check import Check
from core.checks.common.cloud import cloud
from core.checks.common.refits import with_given_weights
from core.checks.common.remedies import drop_remedy
from core.checks.common.significance import SIGNIFICANCE
from core.checks.leakage.measure import (
    EXACT,
    MEASURING_ROWS,
    ColumnScore,
    formula,
    several,
    single_column_scores,
    single_values,
    unexplained,
)
from core.evidence import Bars, Evidence, Guide, Plot, Series
from core.findings import Judgement, Status
from core.fitting.fit import Fit
from core.terms.design import source_columns
from core.wording import listing, percent

# Honest columns seldom leave under 2% of the variance, or 1% of the pairs in the wrong order.
SUSPECT, STRIKING = {"r_squared": 0.98, "auc": 0.99}, {"r_squared": 0.95, "auc": 0.98}
AXES = {"r_squared": "R², of values or ranks", "auc": "AUC"}
SURE_ROWS, SURE_EVENTS = 50, 10  # with fewer, a merely strong column can look perfect
MIN_ROWS, MIN_EVENTS = 20, 5
COMPLEMENTED = 2 / 3  # other columns cannot remove a third of what a copy of the target leaves
MEANING = (
    "If it is recorded later, or worked out from the target, every score here is too good and "
    "the model will fail in use. The data cannot tell; if it is known in time, keep it."
)


def _run(fit: Fit) -> Judgement:
    fit = with_given_weights(fit)  # learned weights favour the rows that a column predicts best
    found = single_column_scores(fit)
    best, target = found[0], fit.spec.target
    if len(parts := formula(fit)) > 1 and best.score < 1 - EXACT:
        names = source_columns(tuple(parts))
        exact = f"{fit.response_name} can be computed exactly from {listing(names)}"
        return Judgement(
            status="note",
            headline=f"{exact}: is it defined that way?",
            meaning="If so, the model only recovers the formula, and predicts nothing new.",
            importance=0.6,
            columns=names,
            evidence=(_scores(fit, found, exact),),
            remedies=drop_remedy(fit, parts[:1]),
        )
    striking = (SUSPECT if several(fit) else STRIKING)[_measure(fit)]
    close = [each for each in found if each.banded or each.score >= striking]
    if not close or best.chance >= SIGNIFICANCE / len(fit.design.groups):
        sure = not close and _has_rows(fit, MIN_ROWS, MIN_EVENTS)
        title = f"No column gives {target} away"
        if not sure:
            title = f"There are too few rows to tell if a column gives {target} away"
        return Judgement(
            status="ok" if sure else "inconclusive",
            headline=f"{title}: the closest, {best.group.name}, {_feat(fit, best)}.",
            evidence=(_scores(fit, found, title),),
        )

    suspects = [each for each in close if each.banded or each.score >= SUSPECT[_measure(fit)]]
    complemented = len(suspects) == 1 and not best.banded
    complemented &= unexplained(fit) + EXACT < COMPLEMENTED * (1 - best.score)
    status: Status = "note"
    # Any two series that trend agree in their ranks.
    drift = carry_over(fit) if fit.spec.offers("working_fit") else None
    trending = drift is not None and drift.wanders
    if suspects and not (complemented or trending) and _has_rows(fit, SURE_ROWS, SURE_EVENTS):
        status = "problem"
    groups = [each.group for each in suspects or close]
    others = f" The same goes for {listing([g.name for g in groups[1:]])}." if groups[1:] else ""
    title = f"{best.group.name} alone {_feat(fit, best)}"
    return Judgement(
        status=status,
        headline=f"{title}: would it be known before {target} is?",
        meaning=MEANING + others,
        importance=0.95 if status == "problem" else 0.35,
        columns=source_columns(tuple(groups)),
        evidence=(_scores(fit, found, title), *_against_target(fit, best)),
        remedies=drop_remedy(fit, groups),
    )


def _measure(fit: Fit) -> str:
    return "auc" if fit.cases.classes else "r_squared"


def _has_rows(fit: Fit, rows: int, events: int) -> bool:
    return len(fit.cases) >= rows and fit.cases.smallest_class() >= events


def _feat(fit: Fit, found: ColumnScore) -> str:
    share, target = percent(found.score), fit.spec.target
    if several(fit):
        return f"tells all the classes of {target} apart, in {share} of pairs of rows"
    if fit.scorer.skill == "auc":
        return f"tells the two values of {target} apart in {share} of pairs of rows"
    if found.banded:
        return f"cuts {target} into ranges that barely overlap"
    measured = f"the rank of {target}" if found.by_rank else fit.response_name
    return f"explains {share} of the variation in {measured}"


def _scores(fit: Fit, found: list[ColumnScore], title: str) -> Bars:
    reading = "Each column is used by itself; at 1 it predicts without error."
    if len(found) < len(fit.cases.features):
        reading += f" The {len(found)} closest columns are shown."
    if (rows := len(fit.cases.sample(MEASURING_ROWS))) < len(fit.cases):
        reading += f" Measured on a sample of {rows:,} rows."
    return Bars(
        title=title,
        reading=reading,
        value_label=AXES[_measure(fit)],
        labels=tuple(each.group.name for each in found),
        series=(Series(name="Alone", values=np.array([each.score for each in found])),),
        guides=(Guide(axis="x", value=SUSPECT[_measure(fit)], label="Suspect"),),
    )


def _against_target(fit: Fit, found: ColumnScore) -> tuple[Evidence, ...]:
    group, rows = found.group, fit.cases.sample(MEASURING_ROWS)
    if "classes" in fit.method.offers and group.categorical:
        return ()  # the rows would pile up on a few points
    x_label = fit.design.terms[group.indices[0]]
    if group.categorical and len(group.indices) > 1:
        x_label = f"Mean {fit.response_name} at the row's level of {group.name}"
    points = cloud(single_values(fit, group, rows), fit.response[rows], fit.cases.row_numbers[rows])
    return (
        Plot(
            title=f"{fit.spec.target} can nearly be read off {group.name}",
            reading="Each point is a row. An ordinary predictor leaves more scatter.",
            x_label=x_label,
            y_label=fit.cases.words.observed,
            cloud=points,
        ),
    )


CHECK = Check(
    id="leakage",
    title="Possible leak",
    topic="data",
    needs=("refit",),
    explanation="Does a column give the answer away?",
    run=_run,
)
