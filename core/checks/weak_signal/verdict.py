"""Does the model predict better than ignoring every column?

Compares out-of-fold loss with always predicting the average or base rate. A signal is real if the
paired gain is beyond chance, or if either of two rank tests finds it at a shared 1%: all terms
together, or the best one alone. A level or range that holds one class beyond chance also counts.
Grouped and out-of-time folds use the paired gain only.

A real signal that removes 5% of squared error (3% of log loss) is `ok`; less is a `note`. No real
signal is a `problem` when there are 50 rows and 15 of each class, and the interval rules out a
gain of 25% (8%). Otherwise it is `inconclusive`. Classifiers also show how closely the
probabilities huddle around the base rate.

Blind spots: a signal that is only a curve or an interaction reads as none, and so can a faint one
in a small table. What gain is useful depends on the field.
"""

import numpy as np

from core.checks.check import Check
from core.checks.common.losses import loss_name, losses, shown_loss
from core.checks.common.refits import without_huber
from core.checks.influence.measure import wrong_rows
from core.checks.weak_signal.measure import has_signal
from core.evidence import Bars, Curve, Evidence, Guide, Plot, Series
from core.findings import Judgement, Remedy, Status
from core.fitting.fit import Fit
from core.metrics.losses import mean
from core.metrics.scoring import baseline_name, loss_change, wild_prediction
from core.titles import scoring_text
from core.wording import capitalised, number, percent

# Shares of the baseline's loss. Removing 5% of squared error shortens errors by 2.5%, and 3% of
# log loss goes with an AUC near 0.62.
SMALL_GAIN = {"rmse": 0.05, "log_loss": 0.03}
# A problem has ruled this much out; 25% of squared error shortens errors by only 13%.
USEFUL_GAIN = {"rmse": 0.25, "log_loss": 0.08}
MIN_ROWS, MIN_EVENTS = 50, 15  # with fewer, a useful signal is often missed
BINS = 40
TAIL = 0.05


def _run(fit: Fit) -> Judgement:
    known, weights = fit.once(losses), fit.held_out.cases.weights
    loss = fit.scorer.loss
    baseline, held_out = mean(known.baseline, weights), mean(known.held_out, weights)
    change = loss_change(fit.held_out.cases, known.held_out, known.baseline)
    enough = len(fit.cases) >= MIN_ROWS and fit.cases.smallest_class() >= MIN_EVENTS
    sizeable = -change.change >= SMALL_GAIN[loss] * baseline
    # Tests on the training rows assume independent rows, which such folds deny.
    independent = not fit.spec.out_of_time and fit.cases.clusters is None
    real = (change.high < 0 and (enough or not independent)) or (independent and has_signal(fit))

    guess = baseline_name(fit.spec)
    status: Status
    if real and sizeable:
        status, title, meaning = "ok", f"The model predicts better than {guess}", ""
    elif real and change.change < 0:
        status, title = "note", f"The model predicts only a little better than {guess}"
        meaning = "The signal is real, but the model gains too little to tell single rows apart."
    elif fit.spec.as_given and change.low > 0:
        status, title = "problem", f"The model predicts worse than {guess}"
        meaning = "Do not use these predictions as they are."
    elif real:
        status, title = "note", f"The model predicts no better than {guess}"
        meaning = (
            "The columns do carry a signal, which the fit loses: it may be faint, or drowned by "
            "too many terms or a few wild rows."
        )
    elif enough and not sizeable and -change.low < USEFUL_GAIN[loss] * baseline:
        status, title = "problem", f"The model predicts no better than {guess}"
        if change.change < 0:
            title += ", beyond chance"
        meaning = (
            "Do not use its predictions or read its coefficients. It needs other columns, or "
            "curves and interactions of these."
        )
    else:
        status, title = "inconclusive", f"There are too few rows to tell if the model beats {guess}"
        meaning = ""
    if status != "ok" and (wild := wild_prediction(fit.held_out.cases, fit.held_out.expected)):
        status, meaning = (
            "problem",
            f"{wild} Check that row, or take the log of its extreme column.",
        )

    shown = shown_loss(fit, np.array([held_out, baseline]))
    where = "" if fit.spec.as_given else "on unseen rows "
    bars = Bars(
        title=title,
        reading="Shorter is better.",
        value_label=fit.scorer.loss_label.format(fit.spec.target),
        labels=("This model", f"Always {guess}"),
        series=(Series(name=capitalised(scoring_text(fit.spec)), values=shown),),
    )
    return Judgement(
        status=status,
        headline=f"{title}: {where}{loss_name(fit)} is {number(shown[0])} "
        f"against {number(shown[1])}.",
        meaning=meaning,
        importance={"problem": 0.9, "note": 0.4}.get(status, 0.0),
        evidence=(bars, *_probabilities(fit)),
        remedies=_remedies(fit) if status == "note" and fit.tuned else (),
    )


def _remedies(fit: Fit) -> tuple[Remedy, ...]:
    """A tuned penalty, if one finds the signal that this fit loses."""
    baseline, *others = fit.comparison.candidates
    best = min((each for each in others if each.path), key=lambda each: each.loss or 0.0)
    power = fit.scorer.power
    needed = (1 - SMALL_GAIN[fit.scorer.loss]) * (baseline.loss or 0.0) ** power
    if (best.loss or 0.0) ** power >= needed or fit.spec.penalty == "cv":
        return ()
    if "working_fit" in fit.method.offers and len(without_huber(fit).once(wrong_rows)):
        # They, not the terms, drown the signal.
        return ()
    spec = fit.spec.revise(model=best.model, penalty="cv")
    return (Remedy(label=f"Use a tuned {best.model.replace('_', ' ')} penalty", spec=spec),)


def _probabilities(fit: Fit) -> tuple[Evidence, ...]:
    cases, expected = fit.held_out.cases, fit.held_out.expected
    if "probability" not in fit.method.offers:
        return ()
    rate = mean(cases.outcome, cases.weights)
    low, high = np.quantile(
        expected, [TAIL, 1 - TAIL], weights=cases.weights, method="inverted_cdf"
    )
    top = min(1.0, 2 * max(float(expected.max()), rate))
    counts, edges = np.histogram(expected, BINS, (0, top), weights=cases.weights)
    centres = (edges[:-1] + edges[1:]) / 2
    return (
        Plot(
            title=f"Nine in ten probabilities lie between {percent(low)} and {percent(high)}, "
            f"around a base rate of {percent(rate)}",
            reading="A weak model's probabilities huddle around the base rate.",
            x_label=f"Out-of-fold probability of {fit.spec.target} = {fit.spec.positive}",
            y_label="Share of rows",
            curves=(Curve(name="Rows", x=centres, y=counts / counts.sum(), style="steps"),),
            guides=(Guide(axis="x", value=rate, label="Base rate"),),
        ),
    )


CHECK = Check(
    id="weak_signal",
    title="Weak signal",
    topic="models",
    needs=(),
    explanation="Does the model predict better than ignoring every column?",
    run=_run,
)
