"""Would Lasso keep the same columns in another sample?

The target is redrawn 100 times around a lightly ridged fit, and Lasso and the elastic net are
refitted at the model's own or the tuned penalty. Refits use the Gram matrix of up to 20,000 rows
and 150 terms; logistic ones use a quadratic approximation.

A column swaps when it shares a steady effect (0.1 SD or log-odds, and three times its spread) with
columns correlated 0.6 or more, carries half of it in 10% of the redraws, and none in 20%. That is
a `problem` for a Lasso or an elastic net, a `note` for an unpenalised model, and `ok` under ridge.
Useless columns drifting in and out do not count. Under 30 rows or 10 of a class, no swap is
`inconclusive`.

With more terms than rows, the finding is instead a `note` that names the terms among Lasso's first
picks in 70% of 50 subsamples (stability selection).

Blind spots: the penalty is not tuned again, redraws assume even noise, and a column replaced by
many weakly related ones is missed.
"""

import numpy as np

from core.arrays import Floats
from core.checks.check import Check
from core.checks.collinearity.measure import dependence, steadying_penalty
from core.checks.common.remedies import drop_remedy
from core.checks.unstable_selection.measure import MAX_TERMS, RESAMPLES, Selection, selection
from core.checks.unstable_selection.subsamples import BELIEVED, SHARE, SUBSAMPLES, frequencies
from core.evidence import Bars, Guide, Series
from core.findings import Judgement, Remedy, Status
from core.fitting.fit import Fit
from core.terms.design import source_columns
from core.wording import listing, percent

MAX_SHOWN = 25  # rows that a plot can label
MIN_ROWS, MIN_EVENTS = 30, 10  # with fewer, no effect is steady enough to show a swap


def _run(fit: Fit) -> Judgement:
    if len(fit.design.by_column) < 2:
        return Judgement(status="not_applicable", headline="One column leaves nothing to select.")
    if (shares := fit.once(frequencies)) is not None:
        return _among_many(fit, shares)
    found = selection(fit)
    enough = len(fit.cases) >= MIN_ROWS and fit.cases.smallest_class() >= MIN_EVENTS
    if not found.swaps:
        title = "No column that matters trades places with another in resamples"
        if not enough:
            title = "There are too few rows to tell if Lasso's choice of columns is steady"
        return Judgement(
            status="ok" if enough else "inconclusive",
            headline=f"{title}.",
            evidence=(_frequencies(fit, found, title),),
        )

    swap = found.swaps[0]
    partners = listing([group.name for group in swap.partners], 3)
    if fit.method.penalty == "ridge":
        title = (
            f"Lasso would swap {swap.group.name} with {partners}, but the "
            f"{fit.method.penalty.replace('_', ' ')} penalty shares their effect"
        )
        return Judgement(
            status="ok", headline=f"{title}.", evidence=(_frequencies(fit, found, title),)
        )
    is_lasso, chooser = (
        fit.method.penalty is not None,
        "the elastic net" if fit.method.penalty == "elastic_net" else "Lasso",
    )
    status: Status = "problem" if is_lasso and enough else "note"
    involved = [group for each in found.swaps for group in (each.group, *each.partners)]
    rivals = [each.group for each in found.swaps if each.group in swap.partners]
    meaning = "Predictions are unharmed, but a zero here does not mean that a column has no effect."
    if not is_lasso:
        meaning = "This model keeps every column, but do not use Lasso to choose among these."
    return Judgement(
        status=status,
        headline=f"{swap.group.name} matters in some resamples, but in {percent(swap.out)} of "
        f"them {chooser} gives its whole effect to {partners}.",
        meaning=meaning,
        importance=0.5 if is_lasso else 0.1,
        columns=source_columns(tuple(involved)),
        evidence=(_frequencies(fit, found, f"Lasso swaps {swap.group.name} with {partners}"),),
        remedies=(_sharing(fit), *drop_remedy(fit, rivals or [swap.group])),
    )


def _sharing(fit: Fit) -> Remedy:
    """The tuned Lasso's penalty, with a ridge part that is strong enough to share an effect."""
    lasso = fit.tuned["lasso"]
    l1 = float(lasso.path.penalties[lasso.best])
    l2 = steadying_penalty(fit) if fit.once(dependence).clusters else l1
    spec = fit.spec.revise(model="elastic_net", penalty=l1 + l2, l1_ratio=l1 / (l1 + l2))
    return Remedy(label="Share the effect with an elastic net", spec=spec)


def _among_many(fit: Fit, shares: Floats) -> Judgement:
    order, terms = np.argsort(-shares, stable=True)[:MAX_SHOWN].tolist(), fit.design.terms
    steady = [term for term in order if shares[term] >= BELIEVED]
    title = f"Of {len(terms):,} terms, Lasso picks {len(steady) or 'none'} steadily"
    named = listing([f"{terms[term]} ({percent(shares[term])})" for term in steady], 8)
    bars = Bars(
        title=title,
        reading=f"Over {SUBSAMPLES} subsamples of {percent(SHARE)} of the rows.",
        value_label="Selection frequency: the share of subsamples that pick the term",
        labels=tuple(terms[term] for term in order),
        series=(Series(name="Lasso", values=shares[order]),),
        guides=(Guide(axis="x", value=BELIEVED, label="Steady"),),
    )
    return Judgement(
        status="note",
        headline=f"{title}: {named}." if steady else f"{title}.",
        meaning=("Believe these. " * bool(steady))
        + "A term that comes and goes may be chance, or may share its effect with a near twin.",
        importance=0.5,
        columns=source_columns(tuple(fit.design.term_groups[term] for term in steady)),
        evidence=(bars,),
    )


def _frequencies(fit: Fit, found: Selection, title: str) -> Bars:
    lasso = found.kept["lasso"]
    swapping = {group for each in found.swaps for group in (each.group, *each.partners)}
    groups = sorted(lasso, key=lambda group: (group not in swapping, -lasso[group]))[:MAX_SHOWN]
    reading = (
        f"Over {RESAMPLES} simulated redraws of the target. Columns with little effect drift in "
        "and out harmlessly."
    )
    if not fit.family.quadratic:
        reading += " Refits use a quadratic approximation."
    if len(fit.design.terms) > MAX_TERMS:
        reading += f" Only the {MAX_TERMS} terms closest to being kept take part."
    if len(groups) < len(fit.design.groups):
        reading += f" Shown: {len(groups)} of {len(fit.design.groups):,} columns."
    names = {"lasso": "Lasso", "elastic_net": "Elastic net"}
    return Bars(
        title=title,
        reading=reading,
        value_label="Share of resamples that keep the column",
        labels=tuple(group.name for group in groups),
        series=tuple(
            Series(name=names[kind], values=np.array([shares[group] for group in groups]))
            for kind, shares in found.kept.items()
        ),
    )


CHECK = Check(
    id="unstable_selection",
    title="Unstable selection",
    topic="models",
    needs=("working_fit", "refit"),
    explanation="Would Lasso keep the same columns in another sample?",
    run=_run,
)
