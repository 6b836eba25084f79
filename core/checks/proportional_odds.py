"""Does each column have one effect at every cut point of an ordinal target?

Brant's test for each column, beside any missed curve, at up to six cut points with 20 rows on each
side. A `problem` needs slopes of their own to remove 0.5% of the log loss, proven at 0.5%; from
0.2% it is a `note`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, expit

from core.arrays import Floats
from core.checks.check import Check
from core.checks.common.remedies import with_model
from core.checks.common.significance import SURE, VISIBLE
from core.checks.shape.pair_search import missed_curves
from core.checks.shape.sample import Unjudged, importance
from core.evidence import Bars, Guide, Series
from core.findings import Judgement, Remedy
from core.fitting.fit import Fit
from core.inference.clustered import design_effect
from core.inference.working_fit import WorkingFit
from core.terms.design import TermGroup, source_columns
from core.wording import number

MIN_SIDE, MAX_CUTS = 20, 6  # rows on either side of a cut point, and cut points compared
MATERIAL_SHARE, VISIBLE_SHARE = (
    0.005,
    0.002,
)  # of the log loss, that slopes of their own would remove


@dataclass(frozen=True, eq=False)
class Departure:
    group: TermGroup
    term: int  # the one that departs most
    slopes: Floats  # of that term, at each cut point
    errors: Floats
    share: float
    p_value: float


def _departures(fit: Fit, model: WorkingFit, cuts: list[int]) -> list[Departure]:
    """Brant's (1990) test, with each cut point's slopes one Newton step from the shared ones."""
    X, weights = (
        np.column_stack([model.matrix[:], np.ones(len(model.response))]),
        model.prior_weights,
    )
    scale = np.append(X[:, :-1].std(axis=0), 1)
    X[:, :-1] = (X[:, :-1] - X[:, :-1].mean(axis=0)) / (
        scale := np.where(scale > 0, scale, np.inf)
    )[:-1]
    chances = expit(model.linear - np.array(fit.spec.nuisance)[cuts, None])
    errors = (model.response > np.array(cuts)[:, None]) - chances
    # How each row's error at a cut point moves that point's slopes: (cuts, terms, rows).
    moves = np.array(
        [
            np.linalg.pinv((X.T * weights * p * (1 - p)) @ X, 1e-10, True) @ X.T * weights
            for p in chances
        ]
    )
    steps = np.einsum("kji,ki->kj", moves, errors)
    shared = np.minimum(chances[:, None], chances) - chances[:, None] * chances
    groups, found = fit.design.groups, []
    for group in groups:
        own = list(group.indices)
        covariance = np.einsum(
            "kai,kli,lbi->kalb", moves[:, own], shared, moves[:, own], optimize=True
        )
        covariance = covariance.reshape(len(cuts) * len(own), -1)
        contrasts = np.kron(np.diff(np.eye(len(cuts)), axis=0), np.eye(len(own)))
        gaps, variance = contrasts @ steps[:, own].ravel(), contrasts @ covariance @ contrasts.T
        if not (df := np.linalg.matrix_rank(variance, hermitian=True)):
            continue
        statistic = gaps @ np.linalg.pinv(variance, hermitian=True) @ gaps
        for clusters in model.clusters:
            statistic /= design_effect(errors[0] - errors[-1], moves[0, own], clusters)
        at = int(np.ptp(steps[:, own], axis=0).argmax())
        term, se = own[at], np.sqrt(covariance.diagonal().reshape(len(cuts), -1)[:, at])
        slopes = model.coefficients[term] + steps[:, term] / scale[term]
        share, chance = max(statistic - df, 0) / model.deviance, chdtrc(df, statistic) * len(groups)
        found.append(Departure(group, term, slopes, se / scale[term], share, min(chance, 1)))
    return sorted(found, key=lambda each: (each.p_value, -each.share))


def _run(fit: Fit) -> Judgement:
    curves = fit.once(missed_curves)
    if isinstance(curves, Unjudged):
        return Judgement(status=curves.status, headline=curves.reason)
    model, names = curves.straightened, fit.cases.classes
    below = np.cumsum(np.bincount(model.response.astype(np.int64), minlength=len(names)))
    cuts = np.flatnonzero(np.minimum(below, below[-1] - below) >= MIN_SIDE)
    cuts = cuts[np.unique(below[cuts], return_index=True)[1]]
    cuts = (
        cuts[np.unique(np.linspace(0, len(cuts) - 1, MAX_CUTS).round().astype(np.int64))]
        if len(cuts)
        else cuts
    )
    if len(cuts) < 2 or not (found := _departures(fit, model, cuts.tolist())):
        reason = f"Too few rows to tell: under two cut points have {MIN_SIDE} rows on each side."
        return Judgement(status="inconclusive", headline=reason)
    flagged = [each for each in found if each.share >= VISIBLE_SHARE and each.p_value < VISIBLE]
    sure = [each for each in flagged if each.share >= MATERIAL_SHARE and each.p_value < SURE / 2]
    shown = (sure or flagged or found)[0]
    term, labels = fit.design.terms[shown.term], tuple(f"above {names[k]}" for k in cuts)
    status = "problem" if sure else "note" if flagged else curves.sample.quiet_status(shown.p_value)
    title = f"The effect of {term} differs between the cut points"
    if not flagged:
        title = "No effect clearly differs between the cut points"
    ends = sorted([int(shown.slopes.argmin()), int(shown.slopes.argmax())])
    sizes = ", and ".join(f"{number(shown.slopes[k], 2)} for being {labels[k]}" for k in ends)
    margin = 1.96 * shown.errors
    plot = Bars(
        title=title,
        reading="Each dot is the slope of a logistic model split at that point. They should agree.",
        value_label=f"Change in log-odds per unit of {term}",
        labels=labels,
        series=(
            Series(
                name="Slope",
                values=shown.slopes,
                low=shown.slopes - margin,
                high=shown.slopes + margin,
            ),
        ),
        style="dots",
        guides=(Guide(axis="x", value=model.coefficients[shown.term], label="Shared"),),
    )
    remedies = tuple[Remedy, ...]()
    if flagged and not (fit.spec.smooths or fit.spec.offset):
        free = with_model(fit.spec, "softmax")
        remedies = (
            Remedy(label="Give each class its own slopes, with softmax regression", spec=free),
        )
    return Judgement(
        status=status,
        headline=f"{title}: the slope of {term} is about {sizes}.",
        meaning="Its one odds ratio is an average, and misstates the chances of single classes."
        * bool(flagged),
        importance=importance(shown.share) * bool(flagged),
        columns=source_columns(tuple(each.group for each in sure or flagged)),
        evidence=(plot,),
        remedies=remedies,
    )


CHECK = Check(
    id="proportional_odds",
    title="Unequal odds ratios",
    topic="coefficients",
    needs=("ordered",),
    explanation="Does each column have one effect at every cut point (proportional odds)?",
    run=_run,
)
