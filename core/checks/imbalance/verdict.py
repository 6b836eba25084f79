"""What accuracy hides when one class is rare.

Reports the share of each class that the model finds out of fold, beside the accuracy of always
giving the common answer. It is a `note` when a class has under 25% of the rows, under 70% of them
are found, and no threshold was chosen. Rarity does not bias a logistic fit, so it is never a
`problem`.

Blind spots: it cannot know what a miss costs, and trusts any threshold that was chosen.
"""

import numpy as np

from core.checks.check import Check
from core.evidence import Bars, Series
from core.findings import Judgement, Remedy, Status
from core.fitting.fit import Fit
from core.titles import scoring_text
from core.wording import percent

RARE_SHARE = 0.25  # below this, ignoring a class still scores over 75% accuracy
ENOUGH_RECALL = 0.7


def _run(fit: Fit) -> Judgement:
    spec, decisions = fit.spec, fit.decisions
    counts = decisions.outcome
    shares = np.array([counts.negatives, counts.positives]) / counts.total
    caught = np.array([1 - counts.false_alarm_rate, counts.recall])
    rare = int(shares.argmin())
    name, common = fit.cases.classes[rare], fit.cases.classes[1 - rare]
    at = f"at a threshold of {decisions.threshold:.3g}"
    finds = f"finds {percent(caught[rare])} of them"
    headline = (
        f"{percent(shares[rare])} of rows are {spec.target} = {name}, and {at} the model {finds}."
    )
    if spec.production_rate:
        headline = f"In production, {headline}"
    meaning = (
        f"Its accuracy of {percent(counts.accuracy)} says little: always answering {common} would "
        f"score {percent(shares[1 - rare])}."
    )
    chosen = spec.threshold is not None or spec.threshold_rule is not None
    # Rare outcomes do not bias a logistic fit, so this is never more than a note.
    status: Status = "ok"
    remedies: tuple[Remedy, ...] = ()
    if shares[rare] < RARE_SHARE and caught[rare] < ENOUGH_RECALL and not chosen:
        status = "note"
        meaning += " Rarity does not bias the probabilities; it is the threshold that needs moving."
        moved = spec.revise(threshold_rule="base_rate")
        remedies = (Remedy(label="Move the threshold to the base rate", spec=moved),)
    elif shares[rare] >= RARE_SHARE:
        meaning = "Neither class is rare enough for accuracy to hide it."
    return Judgement(
        status=status,
        headline=headline,
        meaning=meaning,
        importance=0.5 * (1 - caught[rare]),
        evidence=(
            Bars(
                title=f"The model is right about {percent(caught[1 - rare])} of {common}, and "
                f"{percent(caught[rare])} of {name}",
                reading=f"Scored {scoring_text(spec)}, {at}.",
                value_label="Rows of the class that are predicted correctly (%)",
                labels=fit.cases.classes,
                series=(Series(name="Correct", values=100 * caught),),
            ),
        ),
        remedies=remedies,
    )


CHECK = Check(
    id="imbalance",
    title="Class imbalance",
    topic="imbalance",
    needs=("probability",),
    explanation="Is one class so rare that accuracy hides how often it is missed?",
    run=_run,
)
