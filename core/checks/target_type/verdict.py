"""Does the model's family suit the kind of target?

Recognises the target by its values, helped by names:

- Rating or codes: Up to 7 whole numbers from 0 or 1 that stop abruptly, up to 11 if named as a
  rating, or the words of a scale
- Censored time: Named as a time, beside a flag that is named as one or marks the longest time
- Share: Within 0 to 1 and near an end; or within 0 to 100, and piled at 100 or named as a
  percentage
- Count: Whole numbers that are small, start at zero or are named as a count
- Its exposure or trials: A column to which it is proportional. An unnamed one needs strong
  evidence, and trials must bound it
- Amount: Zero in 5% of rows; or positive, with a skewness of 1 and an SD of half the mean

The families that suit it are validated with the same terms on the same folds. It is a `problem`
when 1% of the held-out predictions are impossible, when one of them clearly cuts the error by 3%,
when softmax shows that the numbers are codes, or when times are censored. Otherwise it is a
`note`.

Blind spots: trials given as successes and failures, and times censored by a flag with an unusual
name.
"""

import numpy as np

from core.checks.check import Check
from core.checks.common.remedies import with_model
from core.checks.common.significance import SURE
from core.checks.target_type.kinds import MIN_ROWS, Kind, kind_of
from core.checks.target_type.rivals import (
    Rival,
    impossible,
    rival_table,
    rivals,
    suited_specs,
    title_of,
)
from core.data.cells import numbers
from core.findings import Judgement, Remedy, Status
from core.fitting.fit import Fit
from core.inference.wald import wald
from core.spec import ModelSpec
from core.wording import count, in_sentence, number, percent

BY_FAMILY = "A model made for such a target keeps its predictions in range, and gives ratios."
BY_ORDER = "Ordinal regression gives each term one odds ratio, in place of one for each class."
MATERIAL_GAIN = 0.03  # of the held-out loss
CODED_GAIN = 0.05  # of the log loss, by which softmax beats ordinal regression
MATERIAL_SHARE, MIN_IMPOSSIBLE = 0.01, 2  # of predictions
WILD = 6.0  # standardised residuals
MATERIAL_POWER = 0.25  # by which the power of an exposure may differ from 1


def _suits(spec: ModelSpec, kind: Kind) -> bool:
    if spec.offers("classes"):
        return True
    if spec.transformed:  # the log of a positive amount does the gamma's work
        return bool(kind.models[0]["model"] == "gamma")
    if kind.size and kind.size not in (*spec.sizes, *spec.transforms) and not spec.sizes:
        return False
    # Any family with a log link gets the mean of an amount right.
    by_log = spec.offers("log_link") and kind.models[0]["model"] in ("gamma", "tweedie")
    return (
        by_log or spec.method.name in [each["model"] for each in kind.models] or bool(spec.trials)
    )


def _gain(rival: Rival, over: Rival) -> float:
    """The share of the loss that it clearly saves."""
    change, before = rival.against(over)
    return -change.change / before if change.high < 0 else 0.0


def _run(fit: Fit) -> Judgement:
    spec, target = fit.spec, fit.spec.target
    if spec.offers("probability") or (
        spec.offers("classes") and not fit.method.model.maximum_likelihood
    ):
        return Judgement(status="not_applicable", headline="Does not apply to this kind of model.")
    if disproportion := _disproportion(fit):
        return disproportion
    if (kind := fit.once(kind_of)) is None:
        if len(fit.cases) < MIN_ROWS and not (fit.cases.classes or (fit.cases.outcome % 1).any()):
            return Judgement(
                status="inconclusive", headline=f"Too few rows to tell whether {target} is a count."
            )
        return Judgement(status="ok", headline=f"Nothing about {target} calls for another family.")
    if not kind.models:
        return _censored(fit, kind)
    suited, own = _suits(spec, kind), in_sentence(title_of(spec))
    specs = [each for each in suited_specs(fit, kind) if title_of(each) != title_of(spec)]
    plain = not spec.offers("least_squares") and fit.cases.dataset.kinds[target] == "numeric"
    compared = (
        [
            *specs,
            *[with_model(spec, "ols", exposure=None, trials=None, features=_features(spec))]
            * plain,
        ]
        if not spec.offset
        else specs
    )
    found = rivals(fit, compared) if compared else []
    others = [rival for rival in found[1:] if rival.spec in specs]
    specs = [rival.spec for rival in others] if found else specs
    classes = len(others) == 2 and others[1].cases.classes
    if coded := bool(classes) and _gain(others[1], others[0]) >= CODED_GAIN:
        specs.reverse()
    best = max(others, key=lambda rival: _gain(rival, found[0]), default=None)
    gain = _gain(best, found[0]) if best else 0.0
    wrong = impossible(
        found[0] if found else Rival(spec, fit.held_out.cases, fit.held_out.expected), kind
    )
    status: Status = "note"
    title, harms = f"{target} {kind.text}", []
    if not suited and wrong.sum() >= MIN_IMPOSSIBLE and wrong.mean() >= MATERIAL_SHARE:
        harms.append(
            f"{count(int(wrong.sum()), 'held-out prediction')} of {len(wrong):,} are impossible"
        )
    if best and gain >= MATERIAL_GAIN and not suited:
        harms.append(
            f"{in_sentence(title_of(best.spec))} cuts the held-out error by {percent(gain)}"
        )
    if coded and not suited:
        harms.append("its numbers behave as codes with no order")
    # Softmax suits ordered classes too, but an order that does no harm is simpler.
    ordering = spec.method.name == "softmax" and best is not None and not _gain(found[0], best)
    if harms:
        status, headline = "problem", f"{title}, which {own} ignores: {', and '.join(harms)}."
    elif (suited and not ordering) or not specs:
        status, headline = (
            "ok",
            f"{title}, and {own} {'suits it' if suited else 'does no clear harm'}.",
        )
    else:
        headline = f"{title}, which {own} ignores, though with no clear harm to its predictions."
    flagged = status != "ok"
    return Judgement(
        status=status,
        headline=headline,
        meaning=flagged * (BY_ORDER if ordering else BY_FAMILY),
        # It causes the other faults of shape, except for an amount, where a log would do as well.
        importance=(0.45 + gain if kind.models[0]["model"] == "gamma" else 0.93)
        if harms
        else 0.15 * flagged,
        columns=(kind.size,) if kind.size and flagged else (),
        evidence=(rival_table(found, kind, title),) if len(found) > 1 else (),
        remedies=tuple(
            Remedy(label=f"Use {in_sentence(title_of(each))}", spec=each)
            for each in specs
            if flagged
        ),
    )


def _features(spec: ModelSpec) -> list[str]:
    """Least squares has no exposure or trials, and so gets them as features."""
    return list(dict.fromkeys([*(spec.features or ()), *spec.sizes]))


def _disproportion(fit: Fit) -> Judgement | None:
    """An exposure's log has a slope of 1 by assumption, which this tests."""
    spec, name = fit.spec, fit.spec.exposure
    if not name or name in fit.cases.features or fit.separated or fit.working.df < 3:
        return None
    if np.nanmax(np.abs(fit.working.standardised), initial=0) > WILD:  # such rows decide any slope
        return None
    wider = fit.working.adding(np.log(numbers(fit.cases.column(name))))
    errors = wider.vcov("hc3" if fit.cases.clusters is None else "cluster", fit.cases.clusters)
    excess = wider.coefficients[-1]
    test = wald(np.array(excess), errors.se[-1], min(errors.df, wider.df))
    if not (abs(excess) >= MATERIAL_POWER and test.p_value < SURE / 4):
        return None
    freed = spec.revise(
        exposure=None,
        features=[*fit.cases.features, name],
        transforms=spec.transforms | {name: "log"},
    )
    return Judgement(
        status="problem",
        headline=f"{spec.target} does not grow in proportion to {name}, but as its power "
        f"{number(1 + excess)} ({number(1 + float(test.low))} to {number(1 + float(test.high))}).",
        meaning=f"Rates per unit of {name} then mislead, and so do the effects that go with it.",
        importance=0.9,
        columns=(name,),
        remedies=(Remedy(label=f"Estimate the slope of log({name})", spec=freed),),
    )


def _censored(fit: Fit, kind: Kind) -> Judgement:
    flag = str(kind.size)
    return Judgement(
        status="problem",
        headline=f"{fit.spec.target} {kind.text}: it needs a survival model, which "
        "linlens does not fit.",
        meaning="A censored time is only a lower bound, so every estimate here is biased. Use Cox "
        "regression or an accelerated failure time model, such as R's survival or "
        "Python's lifelines."
        + f" {flag} is part of the outcome, and no predictor."
        * (flag in fit.cases.features),
        importance=1.0,
        columns=(flag,),
    )


CHECK = Check(
    id="target_type",
    title="Kind of target",
    topic="models",
    needs=("refit",),
    explanation="Is the target a count, an amount, a share or a rating that needs a "
    "family of its own?",
    run=_run,
)
