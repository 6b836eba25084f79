"""Are there more zeros than even a negative binomial explains?

Overdispersion makes zeros too, so they are held against a negative binomial, by a test that allows
for its estimated mean and θ. An excess of 2% of the rows is a `problem` when proven at 0.25%, and
1% a `note`. There is no remedy, since linlens has no zero-inflated model.

Blind spots: with a small mean, extra zeros look just like overdispersion.
"""

import numpy as np

from core.checks.check import Check
from core.checks.common.significance import SURE, VISIBLE
from core.checks.counts.measure import rootogram, straightened, zeros
from core.families.distributions import Counts
from core.families.poisson import likeliest_theta
from core.findings import Judgement, Status
from core.fitting.fit import Fit
from core.wording import count

MATERIAL_SHARE, VISIBLE_SHARE = 0.02, 0.01  # of all the rows
ENOUGH_ROWS, MIN_EXCESS = 200, 5
UNEXPLAINED = 7  # expected zeros, which chance would all remove once in a thousand tables


def _run(fit: Fit) -> Judgement:
    target, y = fit.spec.target, fit.response
    if (y % 1).any() or fit.lacks_rows:
        return Judgement(status="not_applicable", headline="These rows have no counts to test.")
    if y.all():
        return _never_zero(fit)
    mended = fit.once(straightened)
    judged = zeros(mended[0] if mended else fit.working)
    share = (judged.observed - judged.expected) / judged.rows
    status: Status = "ok" if judged.rows >= ENOUGH_ROWS else "inconclusive"
    title = "There are no more zeros than the spread of the counts explains"
    if status == "inconclusive":
        title = "Too few rows to tell whether there are too many zeros"
    if (
        flagged := share >= max(VISIBLE_SHARE, MIN_EXCESS / judged.rows)
        and judged.p_value < VISIBLE
    ):
        status = "problem" if share >= MATERIAL_SHARE and judged.p_value < SURE / 4 else "note"
        title = f"{target} is zero too often"
    theta = likeliest_theta(y, fit.expected, np.ones(len(y)))
    return Judgement(
        status=status,
        headline=f"{title}: {count(judged.observed, 'row')}, where a negative binomial expects "
        f"{judged.expected:,.0f}{f', allowing for {mended[2]}' if mended else ''}.",
        meaning="Some rows may never have an event. The predicted means and robust intervals still "
        "hold, but the model understates the chance of a zero. Look for a column that marks those "
        "rows, or model whether there is any event, and then how many." * flagged,
        importance=min(0.35 + share, 0.65) * flagged,
        evidence=(rootogram(fit, f"{title}, against a negative binomial", Counts(theta)),)
        * flagged,
    )


def _never_zero(fit: Fit) -> Judgement:
    target, expected = fit.spec.target, zeros(fit.working).expected
    if expected < UNEXPLAINED or fit.response.min() > 1:
        return Judgement(status="ok", headline=f"{target} is never zero.")
    return Judgement(
        status="note",
        headline=f"{target} is never zero, where the model expects {expected:,.0f} zeros.",
        meaning=f"If it cannot be zero (a truncated count), model {target} less 1. The predicted "
        "means hold, but the chances of small counts do not.",
        importance=0.2,
    )


CHECK = Check(
    id="excess_zeros",
    title="Excess zeros",
    topic="residuals",
    needs=("counts", "log_link"),
    explanation="Are there more zeros (zero inflation) than even a negative binomial explains?",
    run=_run,
)
