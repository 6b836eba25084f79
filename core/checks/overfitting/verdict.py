"""Does the model do much better on its own rows than on unseen ones?

Compares training and out-of-fold loss on the same rows. The largest 5% of the gaps are clipped, so
that a few wild rows do not count.

A `problem` needs a gap beyond chance that doubles squared error (log loss: 1.5 times), is at least
0.5% of the baseline's loss (15%), and comes with fewer than 20 rows, or rare events, per term.
From 1.5 times (1.25) it is a `note`. A tuned penalty, a fixed one within 5% of the best, and
separation are at most notes. Under 20 rows or 10 of a class, no gap is `inconclusive`.

The learning curve refits on three samples of up to 3,000 rows (more with many terms), scaled by
the full model's loss on the same rows.

Blind spots: columns chosen by hand on the same rows, and related rows that no column labels.
"""

import numpy as np

from core.arrays import Floats
from core.checks.check import Check
from core.checks.common.losses import loss_name, losses, shown_loss
from core.checks.overfitting.learning_curve import learning_curve
from core.data.cases import Cases
from core.differences import Difference
from core.evidence import Bars, Curve, Guide, Plot, Series
from core.findings import Judgement, Remedy, Status
from core.fitting.fit import Fit
from core.metrics.losses import mean
from core.metrics.scoring import loss_change, scorer
from core.wording import capitalised, count, number

# Least squares with k terms gives a ratio of about 1 / (1 − k/n)²: 2 at 3.4 rows a term.
LARGE_RATIO = {"rmse": 2.0, "log_loss": 1.5}
VISIBLE_RATIO = {"rmse": 1.5, "log_loss": 1.25}
# The gap as a share of the baseline's loss: twice next to nothing is still next to nothing.
LARGE_GAP = {"rmse": 0.005, "log_loss": 0.15}
VISIBLE_GAP = {"rmse": 0.001, "log_loss": 0.05}
CLIPPED_SHARE = 0.05  # a few badly predicted rows are a matter of influence
TO_ONE_PERCENT = 1.35  # widens a 95% interval to about 99%
AMPLE_ROWS_PER_TERM = 20  # with this many, too many terms cannot be the cause
NEAR_BEST = 1.05  # a loss within 5% of the best tuned penalty's
MIN_ROWS, MIN_EVENTS = 20, 10
SHRINKING = {
    "ridge": "Shrink the coefficients with ridge",
    "lasso": "Keep fewer terms with Lasso",
    "elastic_net": "Shrink and select with an elastic net",
}


def _run(fit: Fit) -> Judgement:
    known, weights = fit.once(losses), fit.held_out.cases.weights
    training, held_out, baseline = (
        mean(each, weights) for each in (known.training, known.held_out, known.baseline)
    )
    gaps = known.held_out - known.training
    gaps = np.minimum(gaps, np.quantile(gaps, 1 - CLIPPED_SHARE))
    gap = loss_change(fit.held_out.cases, gaps, np.zeros(len(gaps)))
    loss = fit.scorer.loss

    def exceeds(size: float, ratio: dict[str, float], share: dict[str, float]) -> bool:
        return size > max((ratio[loss] - 1) * training, share[loss] * baseline)

    seen, unseen = map(number, shown_loss(fit, np.array([training, held_out])))
    sizes = f"{capitalised(loss_name(fit))} is {seen} on the training rows"
    enough = len(fit.cases) >= MIN_ROWS and fit.cases.smallest_class() >= MIN_EVENTS
    if not exceeds(held_out - training, VISIBLE_RATIO, VISIBLE_GAP):
        title = "The model does about as well on unseen rows as on its own"
        doubt = "" if enough else ", but the rows are too few to rely on that"
        if not enough:
            title = "There are too few rows to tell if the model overfits"
        return Judgement(
            status="ok" if enough else "inconclusive",
            headline=f"{sizes} and {unseen} on unseen rows{doubt}.",
            evidence=(_curve(fit, title, baseline),),
        )

    proven = gap.change > TO_ONE_PERCENT * (gap.high - gap.change)
    other_cause = _other_cause(
        fit, held_out, widespread=exceeds(gap.change, VISIBLE_RATIO, VISIBLE_GAP)
    )
    status: Status = "note"
    if enough and proven and not other_cause and exceeds(gap.change, LARGE_RATIO, LARGE_GAP):
        status = "problem"
    crowding = f"{count(len(fit.design.terms), 'term')} for {count(len(fit.cases), 'row')}"
    cause = other_cause or "The model has learned noise; more rows or fewer terms would help."
    return Judgement(
        status=status,
        headline=f"{sizes} but {unseen} on unseen rows, with {crowding}.",
        meaning=f"{cause} Expect the out-of-fold scores in use, not the in-sample ones.",
        importance=0.3 + 0.5 * (1 - training / held_out) if status == "problem" else 0.2,
        evidence=(_curve(fit, "The model does worse on unseen rows than on its own", baseline),),
        remedies=_remedies(fit, held_out),
    )


def judge_gap(
    cases: Cases, training: Floats, held_out: Floats, against_linear: Difference
) -> Judgement:
    """For a model from elsewhere. A forest fits its own rows closely by design, so a gap is a
    problem only if a linear model then predicts better.
    """
    own = scorer(cases.spec)
    seen, unseen = (mean(each, cases.weights) for each in (training, held_out))
    wide = unseen > LARGE_RATIO[own.loss] * seen
    status: Status = "ok" if not wide else "problem" if against_linear.low > 0 else "note"
    sizes = np.array([seen, unseen]) ** (1 / own.power)
    headline = (
        f"{capitalised(own.loss_text.format(cases.spec.target))} is {number(sizes[0])} on the "
        f"training rows and {number(sizes[1])} on unseen rows"
    )
    meanings = {
        "problem": "The model has learned noise, and a linear one predicts better. Constrain it.",
        "note": "Expect the out-of-fold scores in use, not the in-sample ones.",
    }
    bars = Bars(
        title=headline,
        reading="Shorter is better.",
        value_label=own.loss_label.format(cases.spec.target),
        labels=("Training rows", "Unseen rows"),
        series=(Series(name="Loss", values=sizes),),
    )
    return Judgement(
        status=status,
        headline=f"{headline}.",
        meaning=meanings.get(status, ""),
        importance=0.7 if status == "problem" else 0.1,
        evidence=(bars,),
    )


def _other_cause(fit: Fit, held_out: float, *, widespread: bool) -> str:
    """Why the gap is not, or not only, a model too flexible for its rows."""
    spec = fit.spec
    if spec.penalty == "cv":
        return "The penalty is already tuned, so a stronger one would not predict better."
    if spec.method.penalty and not _better_penalties(fit, held_out):
        return "No tuned penalty predicts clearly better than this one."
    if fit.separated and spec.method.plain:
        return "Separated classes make the training rows look certain: see Separation."
    if spec.out_of_time:
        return f"The pattern may change with {spec.order_by or 'the place in the file'}."
    if spec.absorb:
        return "Each absorbed level is one more coefficient, learned from its own rows alone."
    together = fit.cases.kept_together
    units = min(
        fit.cases.smallest_class(), len(fit.cases) if together is None else together.max() + 1
    )
    if units >= AMPLE_ROWS_PER_TERM * len(fit.design.terms):
        return "The rows are ample, so look for a few unusual ones."
    return "" if widespread else "Much of the gap comes from a few rows."


def _better_penalties(fit: Fit, held_out: float) -> list[str]:
    """The tuned kinds of penalty that clearly beat this model, the best first."""
    power = fit.scorer.power
    tuned = {
        str(each.model): each.loss**power
        for each in fit.comparison.candidates
        if each.path is not None and each.loss is not None
    }
    better = [kind for kind, loss in tuned.items() if NEAR_BEST * loss < held_out]
    return sorted(better, key=tuned.__getitem__)


def _remedies(fit: Fit, held_out: float) -> tuple[Remedy, ...]:
    return tuple(
        Remedy(label=SHRINKING[kind], spec=fit.spec.revise(model=kind, penalty="cv"))
        for kind in _better_penalties(fit, held_out)
        if (kind, "cv") != (fit.method.penalty, fit.spec.penalty)
    )


def _curve(fit: Fit, title: str, baseline: float) -> Plot:
    curve = learning_curve(fit)
    refits = "at the same penalty" if fit.method.penalty else "with a light ridge penalty"
    how = f" {refits}" if fit.method.penalty or "classes" in fit.method.offers else ""
    sides = {"Training rows": curve.training, "Unseen rows": curve.held_out}
    level = float(shown_loss(fit, np.array(baseline)))
    return Plot(
        title=title,
        reading="If the lines are still closing at the right, more rows would help. Earlier "
        f"points are estimated from refits on samples{how}.",
        x_label="Rows",
        y_label=fit.scorer.loss_label.format(fit.spec.target),
        curves=tuple(
            Curve(
                name=name,
                x=curve.rows,
                y=shown_loss(fit, loss),
                style="line" if len(loss) > 1 else "dots",
            )
            for name, loss in sides.items()
        ),
        guides=(Guide(axis="y", value=level, label="Ignoring every column"),),
        log_x=True,
    )


CHECK = Check(
    id="overfitting",
    title="Overfitting",
    topic="models",
    needs=("refit",),
    explanation="Does the model do much better on its own rows than on unseen ones?",
    run=_run,
)
