"""Classes that the model neglects."""

import numpy as np

from core.checks.check import Check
from core.evidence import Bars, Series
from core.findings import Judgement, Status
from core.fitting.fit import Fit
from core.metrics.classes import likeliest_counts
from core.models.output_codes import is_one_vs_rest
from core.wording import listing, percent

NEGLECTED = 0.1  # a class with less recall than this is all but never found
SMALL = 0.75  # of an equal share


def _run(fit: Fit) -> Judgement:
    scored, names = fit.held_out.cases, fit.cases.classes
    counts = likeliest_counts(scored.outcome, fit.held_out.expected, scored.weights)
    shares, recall = counts.support / counts.support.sum(), counts.recall
    worst = int(np.nanargmin(recall))
    never = [name for name, amount in zip(names, counts.predicted, strict=True) if not amount]
    small = shares * len(names) < SMALL
    neglected = small & ((counts.predicted == 0) | (recall < NEGLECTED))
    status: Status = "note" if neglected.any() else "ok"
    headline = (
        f"The model finds {percent(recall[worst])} of {names[worst]}, its hardest class "
        f"({percent(shares[worst])} of rows)."
    )
    meaning = "No class is neglected for being small."
    if never:
        headline = f"The model never predicts {listing(never)}."
    if status == "note":
        meaning = (
            "A label goes to the likeliest class, which a small class may never be. Its "
            "probability "
            "can still be useful."
        )
    if (code := fit.trained.predictor.code) is not None and is_one_vs_rest(code) and small.any():
        status = "note"
        meaning += (
            f" One-vs-rest sets each class against all the others, so its classifier for "
            f"{names[int(shares.argmin())]} sees only {percent(shares.min())} positives."
        )
    recalls = Bars(
        title=f"{names[worst]} is the class found least often",
        reading="Out of fold, predicting the likeliest class.",
        value_label="Rows of the class that are predicted correctly (%)",
        labels=names,
        series=(Series(name="Recall", values=100 * recall),),
    )
    return Judgement(
        status=status,
        headline=headline,
        meaning=meaning,
        importance=0.5 * (1 - recall[worst]),
        evidence=(recalls,),
    )


CHECK = Check(
    id="imbalance",
    title="Class imbalance",
    topic="classes",
    needs=("class_probabilities",),
    explanation="Is some class never, or hardly ever, predicted?",
    run=_run,
)
