"""Do a few rows that disagree with the rest decide the fit?

A fit that starts without the most unusual rows is made on a sample, and every row of the table is
held against it. Outlying rows count as wrong when a gap separates them from the tail of the
errors, or when they tilt the fit one way beyond chance. Rows that share their far value and their
error join them. For classes, the outcome must be nearly impossible under the other rows' fit. They
are a `problem` when proven at 1% and leaving them out moves the other predictions by 0.1 error SD
(or log-odds) with a joint Cook's distance of 0.5, or when they inflate the error SD 1.4 times.
Unproven rows with a Cook's distance over 0.5, rows that continue a curve, interaction, funnel or
heavy or skewed tail, and leverage 1 are a `note`.

A skewed target has large values by nature, so its suspects are judged again on the log scale. In a
count, or an amount with many zeros, a wrong value must be three times all the others. In the other
families, a row is held against its own distribution.

Blind spots: groups over about 6% of the rows, and wrong values that happen to fit. With too few
rows per term, only a wild target shows.
"""

import numpy as np

from core.checks.check import Check
from core.checks.common.refits import without_huber, without_rebalancing
from core.checks.common.residual_plots import leverage_plot
from core.checks.influence.deletion import Deletion
from core.checks.influence.measure import MAX_TERMS, Influence, influence
from core.checks.influence.plots import marked_rows, moves, row_values, side_by_side
from core.checks.influence.remedies import huber_discounts, row_remedies
from core.checks.influence.tail import Continued, in_long_tail
from core.checks.missing_codes import coded_rows
from core.data.sampling import sample_rows
from core.evidence import Evidence
from core.findings import Judgement, Status
from core.fitting.fit import Fit
from core.inference.working_fit import FULL_LEVERAGE, WorkingFit
from core.wording import capitalised, count, number

ROWS_TO_PASS = 15  # spare rows; with fewer, a wrong row bends the fit enough to hide
# A value is blamed when it is this many SDs out, or less far and accounts for much of the error.
WILD, UNUSUAL, ACCOUNTS_FOR = 6.0, 3.0, 0.4
COMPARED_ROWS, MAX_NAMED_ROWS = 5_000, 10_000
PATTERNS = {
    "curve": "a missed curve along",
    "interaction": "a missed interaction with",
    "funnel": "the uneven spread along",
}


def run(fit: Fit) -> Judgement:
    if coded_rows(fit) is not None:
        return Judgement(
            status="not_applicable", headline="The missing-value codes must be mended first."
        )
    fit = without_rebalancing(without_huber(fit))
    found = fit.once(influence)
    without = found.without
    if without is not None and without.visible and without.solution.stop != "diverged":
        return _flagged(fit, found, without)
    if found.working is None:
        return Judgement(status="inconclusive", headline=_why_not(fit))
    if found.working.exact:
        exact = "The fit is exact, so no row disagrees with the others."
        return Judgement(status="not_applicable", headline=exact)
    if without is not None and without.visible and fit.separation is None:
        numbers = fit.cases.row_numbers[without.rows].tolist()
        title = f"Without {fit.cases.name_rows(without.rows)}, the classes would be separated"
        return Judgement(
            status="note",
            headline=f"{title}.",
            meaning="The size of some coefficients rests on very few rows. A penalty steadies it.",
            importance=0.3,
            rows=tuple(numbers),
            evidence=(_leverage(fit, found.working, title, tuple(numbers)),),
        )
    return _quiet(fit, found.working)


def _why_not(fit: Fit) -> str:
    rows, terms = fit.matrix.shape
    if fit.separation is not None and fit.separation.complete:
        return "The classes are separated, so the pull of single rows cannot be measured."
    if MAX_TERMS < terms < rows:
        return f"Not examined: the model has over {MAX_TERMS:,} terms."
    return f"Too few rows to tell: {count(rows, 'row')} for {count(terms, 'term')}."


def _forced(fit: Fit, working: WorkingFit) -> list[int]:
    """The rows of leverage 1."""
    forced = working.leverage > FULL_LEVERAGE
    if working.within:  # a level's only row moves no slope
        forced &= working.within.fixed.leverage < FULL_LEVERAGE
    numbers: list[int] = fit.cases.row_numbers[forced].tolist()
    return numbers


def _leverage(fit: Fit, working: WorkingFit, title: str, marked: tuple[int, ...]) -> Evidence:
    measures = working.leverage, working.studentized, working.cook
    return leverage_plot(*measures, fit.cases, working.parameters, title=title, marked=marked)


def _quiet(fit: Fit, working: WorkingFit) -> Judgement:
    forced, worst = _forced(fit, working), int(np.nan_to_num(working.cook).argmax())
    status: Status = "ok"
    title = "No row or small group of rows decides the fit"
    hardest = fit.cases.name_rows(np.array([worst]))
    headline = f"{title}: {hardest} pulls hardest, and not enough to matter."
    meaning = "Rows with unusual values either agree with the rest or change little."
    if forced:
        status, title = "note", f"The fit is forced through {fit.cases.dataset.name_rows(forced)}"
        headline = f"{title} (leverage 1): no other row has the same level or range of values."
        meaning = "A coefficient rests on one row alone, so an error in that row cannot be seen."
    elif len(fit.cases) - working.parameters < ROWS_TO_PASS:
        status, title = "inconclusive", "Too few rows to tell whether any is wrong"
        headline = f"{title}: none of the {len(fit.cases):,} stands out."
        meaning = "In a table this small, every row moves the fit."
    return Judgement(
        status=status,
        headline=headline,
        meaning=meaning,
        importance=0.1 if forced else 0.0,
        rows=tuple(forced[:MAX_NAMED_ROWS]),
        evidence=(_leverage(fit, working, title, ()),),
    )


def _flagged(fit: Fit, found: Influence, without: Deletion) -> Judgement:
    numbers = fit.cases.row_numbers[without.rows[:MAX_NAMED_ROWS]].tolist()
    one, blamed = len(numbers) == 1, _blamed_term(fit, without)
    long_tail = found.ordinary or (
        blamed is None and not found.on_log_scale and in_long_tail(fit, without)
    )
    sure = found.proven and without.material and found.tail is None and not long_tail
    order = np.argsort(-moves(fit, without))
    slope = blamed if blamed is not None or not len(order) else int(order[0])
    named = capitalised(fit.cases.name_rows(without.rows))
    them, tilted = "it" if one else "them", without.moved and slope is not None
    inflated = without.sigma_with > 2 * without.sigma_without and blamed is None
    if tilted and slope is not None and not inflated:
        title = f"{named} {'pulls' if one else 'pull'} the fit"
        before, after = (s.coefficients[slope] for s in (fit.trained.solution, without.solution))
        size = f"the coefficient of {fit.design.terms[slope]} goes from {number(before)}"
        size += f" to {number(after)}"
    elif fit.family.dispersion:
        title, size = f"{named} {'pulls' if one else 'pull'} the fit", "the base rate moves"
    else:
        title = f"{named} {'is' if one else 'are'} far from what the other rows predict"
        size = (
            f"the typical error in {fit.cases.words.unit} falls from {number(without.sigma_with)}"
        )
        size += f" to {number(without.sigma_without)}"
    unit = fit.cases.words.unit
    meaning = f"Predictions for the other rows move by about {number(without.shift, 2)} in {unit}. "
    culprit = fit.spec.target if blamed is None else fit.design.term_groups[blamed].columns[0]
    handled = fit.spec.reweighting == "huber" and huber_discounts(fit, without, found.working)
    headline = f"without {them}, {size}"
    if handled:
        title = f"{named} would pull a least-squares fit, which the Huber fit handles"
        headline = f"it gives {them} little weight"
        meaning = f"Still check {culprit} there against its source. The plots show least squares."
    elif found.tail is not None:
        title += f", in line with {_pattern(fit, found.tail)}"
        meaning += "The other rows show the same pattern, so mend the model and keep the rows."
    elif found.ordinary:
        meaning += f"Such values are usual in a target as skewed as {fit.spec.target}: keep them."
    elif long_tail:
        meaning += "The other errors have a long tail too, so such values may well be real."
    elif found.proven:
        meaning += f"Check {culprit} there against its source; correct or remove what is wrong."
    else:
        meaning += "The disagreement may be chance, but conclusions should hold either way."
    if fit.spec.reweighting == "huber" and not handled:
        meaning += f" These are least-squares figures; the Huber fit does not discount {them}."
    if fit.spec.imbalance != "none":
        meaning += " These figures are for the fit without rebalancing."
    if found.working is not None and (forced := set(_forced(fit, found.working)) - set(numbers)):
        others = fit.cases.dataset.name_rows(sorted(forced))
        meaning += f" The fit is also forced through {others} (leverage 1)."
    groups = [fit.design.term_groups[j] for j in order[: 2 * tilted].tolist()]
    columns = [name for group in groups for name in group.columns]
    columns.insert(0 if found.proven or blamed is not None else len(columns), culprit)
    harm = without.shift / without.sigma_without if without.sigma_without else np.inf
    plots = (
        ()
        if found.working is None
        else (_leverage(fit, found.working, title, tuple(numbers[:500])),)
    )
    return Judgement(
        status="problem" if sure and not handled else "note",
        headline=f"{title}: {headline}.",
        meaning=meaning,
        # Under that of a wrong family, which makes sound rows look wrong.
        importance=0.1 if found.tail or handled or found.ordinary else min(0.6 + harm, 0.92),
        columns=tuple(dict.fromkeys(columns)),
        rows=tuple(numbers),
        evidence=(
            marked_rows(fit, without, blamed, title),
            side_by_side(fit, without),
            row_values(fit, without, blamed),
        ),
        details=plots,
        remedies=()
        if found.tail or handled or found.ordinary
        else row_remedies(fit, without, found.working),
    )


def _pattern(fit: Fit, tail: Continued) -> str:
    along = "the predictions" if tail.term is None else fit.design.term_groups[tail.term].name
    return f"{PATTERNS[tail.pattern]} {along}"


def _blamed_term(fit: Fit, without: Deletion) -> int | None:
    """The term whose values are at fault in these rows; None when it is the target."""
    terms = [g.indices[0] for g in fit.design.groups if not g.categorical and len(g.columns) == 1]
    sample = sample_rows(len(fit.cases), COMPARED_ROWS, fit.spec.seed)
    rest, rows = (
        fit.matrix[np.setdiff1d(sample, without.rows), terms],
        without.rows[:COMPARED_ROWS],
    )
    gaps, spread = fit.matrix[rows, terms] - rest.mean(axis=0), rest.std(axis=0)
    distance = np.abs(gaps) / np.where(spread > 0, spread, np.inf)
    linear = without.linear[rows]
    errors = fit.family.link(fit.response[rows]) - linear
    errors = np.where(np.isfinite(errors) & (not fit.family.dispersion), errors, -linear)
    accounts = -gaps * without.solution.coefficients[terms] * np.sign(errors)[:, None]
    # A rare 0/1 flag is far from its mean without being out of range.
    outside = (fit.matrix[rows, terms] != rest.max(axis=0)) & (distance > UNUSUAL)
    guilty = outside & ((distance > WILD) | (accounts > ACCOUNTS_FOR * np.abs(errors)[:, None]))
    shares = errors**2 @ guilty / (errors @ errors or 1)
    if not terms or shares.max() < 1 / 3:
        return None
    return terms[int((errors**2 @ (guilty * distance)).argmax())]


CHECK = Check(
    id="influence",
    title="Influential rows",
    topic="residuals",
    needs=("working_fit", "refit"),
    explanation="Does the fit rest on a few rows that disagree with all the others?",
    run=run,
)
