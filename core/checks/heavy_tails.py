"""Are large errors more common, or more one-sided, than normal intervals assume?

The residuals, adjusted for weights and leverage, are summarised by L-moments, which a single row
dominates far less than it does kurtosis. An L-kurtosis from 0.165 (Student's t with 8 degrees of
freedom) or an L-skewness from 0.1, significant at 5%, is a `note` that says how many rows fall
outside the usual intervals. It is a `problem` only when L-kurtosis is clearly past 0.35 or
L-skewness past 0.4, and no wrong row, curve, interaction or funnel is found; where one is, the
note names it. Large tables are judged on 50,000 rows.

Blind spots: light tails and two-humped errors are not reported. A named cause is present, but may
not explain all of the tail. With under 80 spare rows a quiet result is `inconclusive`.
"""

import numpy as np
from scipy.special import ndtri

from core.arrays import Floats, Ints
from core.checks.check import Check
from core.checks.common.refits import without_huber
from core.checks.common.residual_plots import quantile_quantile
from core.checks.common.significance import SURE, VISIBLE
from core.checks.common.tails import Tails, tails
from core.checks.common.textbook import textbook_details
from core.checks.funnel.measure import Spreads, uneven_spreads
from core.checks.influence.measure import wrong_rows
from core.checks.shape.sample import MAX_ROWS, Unjudged
from core.data.sampling import sample_rows
from core.evidence import Table
from core.findings import Judgement, Remedy, Status
from core.fitting.fit import Fit
from core.models.estimator import train_plain
from core.wording import count, number, p_value, percent

# L-moment ratios. The floors are those of Student's t with 8 df and of a gamma with shape 10; the
# severe levels are near those of t with 2 df and of a lognormal with σ = 0.85.
MIN_WEIGHT, MIN_SKEW, SEVERE_WEIGHT, SEVERE_SKEW = 0.165, 0.1, 0.35, 0.4
SEVERE_MARGIN = 4.0  # normal-theory standard errors, which heavy tails about double
MIN_SPARE_ROWS, ROWS_TO_PASS = 10, 80
MIN_SPARE_SHARE = 0.25  # with less, each residual blends so many errors that it looks normal
COVERAGES = (0.5, 0.8, 0.95, 0.99)
REMEDY_ROWS = 5_000


def run(fit: Fit) -> Judgement:
    fit = without_huber(fit)
    working, total = fit.working, len(fit.cases)
    if working.df < max(MIN_SPARE_ROWS, MIN_SPARE_SHARE * total):
        size = f"{count(total, 'row')} for {count(fit.matrix.shape[1], 'term')}"
        return Judgement(status="inconclusive", headline=f"Too few rows to tell: {size}.")
    if working.exact:
        exact = "The fit is exact, so there are no errors to examine."
        return Judgement(status="not_applicable", headline=exact)
    rows = sample_rows(total, MAX_ROWS, fit.spec.seed)
    rows = rows[working.leverage[rows] < 1]
    errors = (working.standardised if working.solved else np.asarray(working.quantile_residuals))[
        rows
    ]
    errors = (errors - errors.mean()) / (errors.std() or 1)
    shape, cause = tails(errors), ""
    status: Status = "ok" if working.df >= ROWS_TO_PASS else "inconclusive"
    beyond = f"{percent(np.mean(np.abs(errors) > ndtri(0.995)))} fall outside a 99% interval"
    if _departs(shape, VISIBLE):
        cause = _cause(fit)
        status = "problem" if _severe(shape) and not cause else "note"
        title, size, meaning = _describe(fit, shape, errors, beyond)
        doubt = "" if _departs(shape, SURE) else ", though this may be chance"
        headline = f"{title}: {size}{doubt}."
        if cause:
            headline = f"{title}, which {cause} may explain: {size}."
            meaning = f"Deal with that first. {meaning}"
    elif status == "ok":
        title = "Errors are neither heavy-tailed nor strongly skewed"
        headline = f"{title}: {beyond}."
        meaning = "The shape of the errors gives no reason to distrust prediction intervals."
    else:
        title = "Too few rows to tell whether the errors have heavy tails"
        headline = f"{title}: none show in {count(total, 'row')}."
        meaning = "Large errors may be more common than a prediction interval allows."
    if total > MAX_ROWS:
        meaning += f" This check uses a sample of {MAX_ROWS:,} rows."
    flagged = status in ("problem", "note")
    return Judgement(
        status=status,
        headline=headline,
        meaning=meaning,
        importance=(0.05 if cause else min(max(shape.weight, abs(shape.skew)), 0.4)) * flagged,
        evidence=(
            quantile_quantile(errors, fit.cases.row_numbers[rows], title=title),
            _coverage(errors),
        ),
        details=(_tests(shape), *textbook_details(fit, "heavy_tails", status)),
        remedies=_remedies(fit, rows) if flagged and _skewed(shape, SURE) else (),
    )


def _skewed(shape: Tails, level: float) -> bool:
    return abs(shape.skew) >= MIN_SKEW and shape.skew_p_value < level / 2


def _departs(shape: Tails, level: float) -> bool:
    heavy = shape.weight >= MIN_WEIGHT and shape.weight_p_value < level / 2
    return heavy or _skewed(shape, level)


def _severe(shape: Tails) -> bool:
    return (
        shape.weight - SEVERE_MARGIN * shape.weight_se >= SEVERE_WEIGHT
        or abs(shape.skew) - SEVERE_MARGIN * shape.skew_se >= SEVERE_SKEW
    )


def _cause(fit: Fit) -> str:
    """Another fault that also makes errors look heavy-tailed, if there is one."""
    if len(wrong := fit.once(wrong_rows)):
        return fit.cases.name_rows(wrong)
    spreads = fit.once(uneven_spreads)
    if isinstance(spreads, Unjudged):
        return "a pattern that the model misses" if spreads.status == "not_applicable" else ""
    return _missed_shape(spreads)


def _missed_shape(spreads: Spreads) -> str:
    causes = [f"a missed curve in {curve.axis.label}" for curve in spreads.curves[:1]]
    causes += [f"the missed interaction {pair}" for pair in spreads.pairs[:1]]
    causes += [f"uneven spread along {p.axis.label}" for p in spreads.ranked[:1] if p.visible]
    return " or ".join(causes)


def _describe(fit: Fit, shape: Tails, errors: Floats, beyond: str) -> tuple[str, str, str]:
    """The title, the size and what follows."""
    subject = f"Errors in {fit.response_name}"
    steady = "Coefficients stay unbiased, though less precise than they could be."
    if _skewed(shape, VISIBLE) and abs(shape.skew) > shape.weight / 2:
        above, below = (percent(np.mean(side * errors > ndtri(0.975))) for side in (1, -1))
        side = "high" if shape.skew > 0 else "low"
        return (
            f"{subject} are skewed towards {side} values",
            f"{above} of rows fall above a 95% interval and {below} below it, not 2.5% each",
            f"Prediction intervals are too short on the {side} side and too long on the other. "
            + steady,
        )
    reach = number(float(np.abs(errors).max()), 2)
    return (
        f"{subject} have heavy tails",
        f"{beyond}, and the largest is {reach} standard deviations",
        "Prediction intervals are wider than most rows need, yet understate the worst misses. "
        + steady,
    )


def _coverage(errors: Floats) -> Table:
    rows = []
    for share in COVERAGES:
        above, below = (np.mean(side * errors > ndtri((1 + share) / 2)) for side in (1, -1))
        rows.append(tuple(map(percent, (share, 1 - above - below, below, above))))
    return Table(
        title=f"A 95% interval holds {rows[2][1]} of the rows",
        reading="Intervals that assume normal errors, against the rows that the model was fitted "
        "to. Misses should be split evenly.",
        headers=("Interval", "Rows inside", "Below", "Above"),
        rows=tuple(rows),
    )


def _tests(shape: Tails) -> Table:
    return Table(
        title="L-moments of the errors",
        reading=f"Normal errors have 0 and 0.123. A skewness from {MIN_SKEW:g} or a kurtosis from "
        f"{MIN_WEIGHT:g} changes what intervals cover.",
        headers=("Measure", "Value", "p-value"),
        rows=(
            ("L-skewness", number(shape.skew), p_value(shape.skew_p_value)),
            ("L-kurtosis", number(shape.weight), p_value(shape.weight_p_value)),
        ),
    )


def _remedies(fit: Fit, rows: Ints) -> tuple[Remedy, ...]:
    """The log of the target, if a trial on these rows leaves errors of a normal shape."""
    lowest = fit.cases.outcome.min()
    if fit.spec.transformed or lowest < 0 or not fit.family.quadratic or fit.spec.offset:
        return ()
    spec = fit.spec.revise(target_transform="log" if lowest > 0 else "log1p")
    rows = rows[sample_rows(len(rows), REMEDY_ROWS, spec.seed)]
    data = fit.data.take(rows).under(spec)
    trial = train_plain(data).working
    if trial is None or _departs(tails(trial.residuals), VISIBLE):
        return ()
    return (Remedy(label=f"Model the log of {spec.target}", spec=spec),)


CHECK = Check(
    id="heavy_tails",
    title="Heavy tails",
    topic="residuals",
    needs=("amounts",),
    explanation="Are large errors as rare, and as evenly split, as prediction intervals assume?",
    run=run,
)
