"""Do some columns repeat what others already say?

Each column gets one GVIF for all its dummies, powers or spline terms. Curves are first made
orthogonal within themselves, and interactions to their own columns, so a column is not collinear
with its square or product. Variance-decomposition proportions and partial correlations gather the
columns into named groups, including three-way dependences with no strong pair.

GVIF^(1/df) above 10 is a `problem` when so few rows would not give it by chance (1%, shared among
the columns); otherwise, or above 5, it is a `note`. Exact dependences are problems, written out as
equations, and so are more terms than rows. Under a chosen ridge or elastic net, the VIFs are
measured again with its penalty (Marquardt), and the finding is `ok` only if none is above 5. Under
Lasso it is a `note`. Overlap is a fact about the rows at hand, so a small table can be `ok`.

Blind spots: nonlinear dependence; and above 2,000 terms GVIFs are not computed, which is
`inconclusive`.
"""

import math
from dataclasses import dataclass

from core.checks.check import Check
from core.checks.collinearity.measure import (
    HIGH_VIF,
    RAISED_VIF,
    Cluster,
    Dependence,
    aliases,
    dependence,
    redundant_groups,
    ridge_inflation,
    steadying_penalty,
)
from core.checks.collinearity.plots import correlation_heatmap, inflation_bars, inflation_table
from core.checks.common.remedies import drop_remedy
from core.evidence import Evidence, Metric, Table
from core.findings import Judgement, Remedy, Status
from core.fitting.fit import Fit
from core.fitting.statistics import MAX_CORRELATED_TERMS
from core.terms.design import TermGroup, source_columns
from core.wording import count, listing, number

MAX_LISTED = 20
MAX_REPEATING = 5  # a larger group is a web of overlaps, in which two members may be unrelated
UNTRUSTED = (
    "Predictions for rows like these are unharmed, but these coefficients can swing or change "
    "sign with a few rows, so do not read them one at a time."
)
HANDLED = {
    "ridge": "Ridge handles this by sharing the effect among such columns. Read them together.",
    "elastic_net": "The elastic net handles this by sharing the effect. Read them together.",
    "lasso": "Lasso keeps one of such columns almost at random: a zero does not mean no effect.",
}


@dataclass(frozen=True)
class _Verdict:
    status: Status
    headline: str
    plot_title: str
    meaning: str = ""
    importance: float = 0.0
    culprits: tuple[TermGroup, ...] = ()
    redundant: tuple[TermGroup, ...] = ()
    listed: tuple[Table, ...] = ()
    remedied: bool = True


def _run(fit: Fit) -> Judgement:
    found = fit.once(dependence)
    verdict = _judge(fit, found)
    status, meaning = verdict.status, verdict.meaning
    troubled = status in ("problem", "note")
    headline, near = verdict.headline, bool(found.clusters) and not fit.aliased
    if troubled and fit.chose_penalty and (fit.method.penalty == "lasso" or not near):
        status, meaning = "note", HANDLED[str(fit.method.penalty)]
    elif troubled and fit.chose_penalty:
        own = fit.trained.predictor
        left = ridge_inflation(fit, (own.penalty or 0) * (1 - (own.l1_ratio or 0)))
        meaning = (
            f"The penalty is too weak to steady them: a VIF of {number(left)} is left. {meaning}"
        )
        if left <= RAISED_VIF:
            status, troubled, meaning = "ok", False, HANDLED[str(fit.method.penalty)]
            headline = (
                f"{verdict.plot_title}, but the penalty leaves a VIF of only {number(left, 2)}."
            )
        elif left <= HIGH_VIF:
            status = "note"

    measured = not all(math.isnan(factor) for factor in found.gvif.values())
    inflation: Evidence = Metric(
        label="VIF",
        value="Not available",
        explanation=f"It needs more rows than terms, and at most {MAX_CORRELATED_TERMS:,} terms.",
    )
    if measured:
        inflation = inflation_bars(fit, found, verdict.plot_title)
    remedies = drop_remedy(fit, list(verdict.redundant))
    if troubled and near:
        spec = fit.spec.revise(model="ridge", penalty=(penalty := steadying_penalty(fit)))
        remedies += (
            Remedy(
                label=f"Steady the coefficients with ridge, at λ = {number(penalty, 2)}", spec=spec
            ),
        )
    return Judgement(
        status=status,
        headline=headline,
        meaning=meaning,
        importance=verdict.importance,
        columns=source_columns(verdict.culprits),
        evidence=(inflation, *verdict.listed, correlation_heatmap(fit, found)),
        details=(inflation_table(fit, found),) if measured else (),
        remedies=remedies if troubled and verdict.remedied else (),
    )


def _judge(fit: Fit, found: Dependence) -> _Verdict:
    rows, terms = fit.matrix.shape
    if fit.lacks_rows:
        return _Verdict(
            "problem",
            f"With {count(terms, 'term')} and only {count(rows, 'row')}, "
            "some terms are bound to be exact combinations of others.",
            "There are too few rows to tell the columns apart",
            _not_unique(fit),
            importance=0.7,
        )
    if fit.aliased:
        return _exact(fit)
    if len(found.gvif) == 1:
        alone = "A single column has nothing to overlap with"
        return _Verdict("ok", f"{alone}.", alone)
    if found.clusters:
        return _near(fit, found.clusters)
    known = {name: value for name, value in found.inflation.items() if not math.isnan(value)}
    if not known:
        reason = "too many terms" if terms > MAX_CORRELATED_TERMS else "too few rows"
        unknown = f"There are {reason} to measure how the columns overlap"
        return _Verdict("inconclusive", f"{unknown}.", unknown)
    worst = max(known, key=known.__getitem__)
    return _Verdict(
        "ok",
        f"No column repeats the others: overlap widens an interval at most "
        f"{number(known[worst] ** 0.5, 2)} times ({worst}).",
        "No column is close to a combination of the others",
    )


def _not_unique(fit: Fit) -> str:
    meaning = "The data cannot say how to divide the effect among these terms."
    if fit.spec.fallback:
        return f"{meaning} A penalty stands in, so the division shown comes from it."
    if fit.lacks_rows:
        return f"{meaning} The division shown is one of many that fit equally well."
    return f"{meaning} The later one is left out, and the others carry its effect."


def _exact(fit: Fit) -> _Verdict:
    found = aliases(fit)
    first, others = found[0], len(fit.aliased) - 1
    more = f", and {count(others, 'more term is', 'more terms are')} redundant" if others else ""
    redundant: list[TermGroup] = []
    for alias in found:
        # Of nested categories the coarser one is redundant, whichever comes first.
        smallest = min(alias.groups, key=lambda g: (g.columns[0] in fit.spec.focus, len(g.indices)))
        spans_columns = len(alias.groups) > 1 or len(smallest.indices) == 1
        if spans_columns and not set(alias.groups) & set(redundant):
            redundant.append(smallest)
    table = Table(
        title=f"{count(len(fit.aliased), 'term adds', 'terms add')} nothing to the others",
        reading="Each equation holds in every row used. Its numbers are rounded here.",
        headers=("Exact dependence",),
        rows=tuple((alias.equation,) for alias in found),
    )
    return _Verdict(
        "problem",
        f"In every row {first.equation}{more}.",
        "Some terms are exact combinations of others",
        _not_unique(fit),
        importance=0.7,
        culprits=tuple(group for alias in found for group in alias.groups),
        redundant=tuple(redundant),
        listed=(table,),
    )


def _near(fit: Fit, clusters: tuple[Cluster, ...]) -> _Verdict:
    worst = clusters[0]
    names = [group.name for group in worst.groups]
    high = worst.inflation > HIGH_VIF
    degree = "nearly" if high else "partly"
    overlap = f"{listing(names)} {degree} repeat each other"
    if len(names) > MAX_REPEATING:
        overlap = f"{listing(names)} {'largely' if high else 'partly'} overlap"
    elif len(names) == 1:
        overlap = f"{names[0]} {degree} repeats the other columns"
    culprits = tuple(group for cluster in clusters for group in cluster.groups)
    if math.isinf(worst.inflation) and not fit.spec.intercept:
        return _Verdict(
            "note",
            f"A combination of {listing(names)} is constant, and stands in for the intercept.",
            overlap,
            "Each of these coefficients holds part of the baseline: compare their differences.",
            culprits=culprits,
        )

    width = f"{number(worst.inflation**0.5, 2)} times"
    if fit.cases.known_groups and fit.spec.groups in names[1:]:
        little = f"{names[0]} varies little within {fit.spec.groups}"
        return _Verdict(
            "note",
            f"{little}, which makes its interval {width} as wide.",
            little,
            "That is the price of comparing rows within a group, and the interval allows for it.",
            importance=0.2,
            culprits=culprits,
            remedied=False,
        )
    if math.isinf(worst.inflation):
        width = "millions of times"
    subject = "unpenalised interval" if fit.method.penalty else "interval"
    headline = f"{overlap}, which makes the {subject} for {names[0]} {width} as wide"
    if len(clusters) > 1:
        headline += f"; {count(len(clusters) - 1, 'more group overlaps', 'more groups overlap')}"
    meaning = UNTRUSTED
    if not worst.proven:
        meaning += " So few rows for so many terms can give this much overlap by chance."
    table = Table(
        title=f"{count(len(clusters), 'group')} of overlapping columns",
        reading="Within a group, one column can be largely worked out from the rest.",
        headers=("Columns", "Highest VIF"),
        rows=tuple(
            (listing([group.name for group in each.groups], MAX_LISTED), number(each.inflation))
            for each in clusters[:MAX_LISTED]
        ),
    )
    return _Verdict(
        "problem" if high and worst.proven else "note",
        f"{headline}.",
        overlap,
        meaning,
        importance=min(0.2 + 0.15 * math.log10(worst.inflation), 0.65),
        culprits=culprits,
        redundant=redundant_groups(fit, HIGH_VIF if high and worst.proven else RAISED_VIF),
        listed=(table,),
    )


CHECK = Check(
    id="collinearity",
    title="Collinearity",
    topic="collinearity",
    needs=("refit",),
    explanation="Do some columns repeat what others already say?",
    run=_run,
)
