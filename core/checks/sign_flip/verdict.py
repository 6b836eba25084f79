"""Does a column point one way alone and the other way in the model?

Compares each slope alone with its slope in the model. A `problem` needs a clear direction alone
(|r| ≥ 0.1, |t| ≥ 3 or more with many columns), a VIF above 10, and a partner (|r| ≥ 0.3) whose
removal restores the sign. A weaker reversal is a `note`. So is confounding: a reversal by a
category, or a firm one (|t| ≥ 2.5) with less overlap. It gets no remedy, and shows the slopes
within and between the levels. The ridge path and 200 bootstrap resamples show how firm the sign
is.

Any contradiction of `expected_signs` is reported: a problem when beyond chance (1%, shared among
the stated signs) and at least 0.01 SD, otherwise a note. For a two-level category the sign is that
of the other level against the reference. With under 20 rows, 10 of a class or 10 spare rows, no
flip is `inconclusive`.

Blind spots: columns with curves or interactions have no single slope, and a real reversal may be
the right answer.
"""

import numpy as np

from core.arrays import GLANCE, Ints
from core.checks.check import Check
from core.checks.common.marginals import marginals
from core.checks.common.remedies import drop_remedy, penalty_remedy
from core.checks.sign_flip.measure import (
    Contradiction,
    Flip,
    Signs,
    sign_stability,
    signs,
    stated_signs,
)
from core.checks.sign_flip.slopes import RESAMPLES, Slope, rows_for_plot, within_and_between
from core.evidence import Bars, Curve, Evidence, Guide, Metric, Plot, Series
from core.findings import Judgement, Remedy, Status
from core.fitting.fit import Fit
from core.terms.design import source_columns
from core.wording import correlation_text, count, listing, number, percent, signed

MIN_ROWS = 20  # with fewer, even a correlation of 0.4 with the target cannot be told from zero
MIN_EVENTS = 10
MIN_SPARE_ROWS = 10  # beyond the terms of an unpenalised fit


def _run(fit: Fit) -> Judgement:
    found, stated = signs(fit), stated_signs(fit)
    judgement = _against_alone(fit, found)
    if stated.contradictions:
        judgement = _against_stated(fit, found, stated.contradictions, judgement)
    if stated.unjudged:
        unjudged = f"With no single slope, {listing(stated.unjudged)} cannot be held to a sign."
        meaning = f"{judgement.meaning} {unjudged}".strip()
        return judgement.model_copy(update={"meaning": meaning})
    return judgement


def _against_stated(
    fit: Fit, found: Signs, contradictions: tuple[Contradiction, ...], alone: Judgement
) -> Judgement:
    first, owners = contradictions[0], fit.design.term_groups
    name, group = fit.design.terms[first.term], owners[first.term]
    slope, expected = fit.trained.solution.coefficients[first.term], fit.spec.expected_signs
    size = signed(slope)
    if fit.method.penalty is None and np.isnan(found.in_model.get(first.term, Slope()).value):
        size = "positive" if slope > 0 else "negative"
    against = f" (against {group.levels[0]})" if group.categorical else ""
    headline = (
        f"The slope of {fit.cases.words.short} on {name}{against} is {size}, "
        f"but you expected it to be {expected[group.name]}"
    )
    groups = [owners[each.term] for each in contradictions]
    if groups[1:]:
        headline += f"; also against expectation: {listing([g.name for g in groups[1:]])}"
    columns = source_columns(tuple(groups))
    if alone.status == "problem" and not first.clear:
        return alone.model_copy(
            update={
                "meaning": f"{alone.meaning} {headline}.",
                "columns": tuple(dict.fromkeys(alone.columns + columns)),
            }
        )
    meaning = "The data do not prove this sign, so your expectation may still be right."
    if first.clear:
        meaning = "This is beyond chance: check the column's coding, and what is held fixed."
    title = f"{name} does not have the expected sign"
    return Judgement(
        status="problem" if first.clear else "note",
        headline=f"{headline}.",
        meaning=f"{meaning} {alone.headline}" if found.flips else meaning,
        importance=0.6 if first.clear else 0.35,
        columns=tuple(dict.fromkeys(columns + alone.columns)),
        evidence=(_comparison(fit, found, title), *alone.evidence[1:]),
        remedies=alone.remedies
        if found.flips and found.flips[0].term == first.term
        else drop_remedy(fit, groups),
    )


def _too_few_rows(fit: Fit) -> bool:
    spare = len(fit.cases) - (0 if fit.method.penalty else len(fit.design.terms))
    few_events = fit.cases.smallest_class() < MIN_EVENTS
    return len(fit.cases) < MIN_ROWS or few_events or spare < MIN_SPARE_ROWS


def _against_alone(fit: Fit, found: Signs) -> Judgement:
    if not found.comparable:
        return Judgement(status="not_applicable", headline="No column has one slope to compare.")
    if found.flips:
        return _flipped(fit, found)
    status: Status = "ok"
    conclusion = "No column's clear direction is reversed by the others"
    if not found.determined:
        status, conclusion = "inconclusive", "No coefficient has a unique finite value to compare"
    elif len(fit.design.groups) == 1:
        conclusion = "A single column has no other to reverse its sign"
    elif _too_few_rows(fit):
        status, conclusion = "inconclusive", "There are too few rows to tell if a sign is reversed"
    return Judgement(
        status=status, headline=f"{conclusion}.", evidence=(_comparison(fit, found, conclusion),)
    )


def _flipped(fit: Fit, found: Signs) -> Judgement:
    flip = found.flips[0]
    name, owners = fit.design.terms[flip.term], fit.design.term_groups
    partner = flip.partner.name if flip.partner else listing(fit.spec.absorb) or "the other columns"
    evidence: list[Evidence] = [_comparison(fit, found, f"{name} changes sign beside {partner}")]
    if (stability := sign_stability(fit, flip.term)) is not None:
        refit = "" if fit.family.quadratic else " Each refit is one Newton step."
        evidence.append(
            Metric(
                label=f"Resamples in which {name} keeps this sign",
                value=percent(stability),
                explanation=f"Of {RESAMPLES} bootstrap resamples; 50% is a coin toss.{refit}",
            )
        )
    levels = _levels(fit, flip) if flip.confounded else None
    if levels is not None:
        evidence.insert(
            0,
            within_and_between(
                fit, flip.term, levels, partner if flip.partner else fit.spec.absorb[0]
            ),
        )
    if not flip.confounded:
        evidence.append(_ridge_path(fit, flip))
    terms = [f.term for f in found.flips if not f.confounded and (f.sure or not flip.sure)]
    involved = [g for each in found.flips for g in (owners[each.term], each.partner) if g]
    return Judgement(
        status="problem" if flip.sure else "note",
        headline=_headline(fit, found, partner),
        meaning=_meaning(fit, flip, name, partner, grouped=levels is not None),
        importance=0.55 if flip.sure else 0.3,
        columns=source_columns(tuple(involved)),
        evidence=tuple(evidence),
        remedies=(*_ridge_remedy(fit, found, terms), *drop_remedy(fit, [owners[t] for t in terms])),
    )


def _headline(fit: Fit, found: Signs, partner: str) -> str:
    flip = found.flips[0]
    alone, in_model = found.alone[flip.term].value, found.in_model[flip.term].value
    by_itself = signed(alone) if np.isfinite(alone) else "negative" if in_model > 0 else "positive"
    shrunk = (
        f" under the {fit.method.penalty.replace('_', ' ')} penalty" if fit.method.penalty else ""
    )
    text = (
        f"The slope of {fit.cases.words.short} on {fit.design.terms[flip.term]} is {by_itself} "
        f"alone but {signed(in_model)}{shrunk} beside {partner}"
    )
    if flip.partner and len(flip.partner.indices) == 1:
        text += f" (r = {correlation_text(flip.relation)})"
    if flip.partner and not flip.restores:
        text += " and the other columns"
    if len(found.flips) > 1:
        text += f"; also reversed: {listing([fit.design.terms[f.term] for f in found.flips[1:]])}"
    return f"{text}."


def _levels(fit: Fit, flip: Flip) -> Ints | None:
    """Each row's level of the category that reverses the sign, if it is one."""
    if flip.partner is None:
        return fit.cases.codes(fit.spec.absorb[0]) if fit.spec.absorb else None
    name = flip.partner.columns[0]
    cells = fit.cases.column(name) if flip.partner.name == name else None
    few = cells is not None and cells.iloc[:GLANCE].nunique() <= 2 and cells.nunique() == 2
    return (
        fit.cases.codes(name)
        if few or (flip.partner.categorical and flip.partner.name == name)
        else None
    )


def _ridge_remedy(fit: Fit, found: Signs, terms: list[int]) -> tuple[Remedy, ...]:
    """A penalty must not shrink a firm or confounded slope back to the sign that it has alone."""
    spared = not any(flip.confounded or flip.significant for flip in found.flips)
    return sign_remedy(fit, terms) if terms and spared else ()


def _meaning(fit: Fit, flip: Flip, name: str, partner: str, *, grouped: bool) -> str:
    if grouped:
        doubt = "" if flip.significant else " Its sign is not proven."
        return (
            f"This is confounding: the slope alone reflects differences between values of "
            f"{partner}, and the model's compares rows within one.{doubt}"
        )
    if flip.confounded:
        return (
            f"This is confounding: alone, {name} also stands for {partner}. The coefficient is its "
            f"effect with {partner} held fixed, and is not its overall direction."
        )
    if flip.significant:
        return (
            f"The sign itself does not harm predictions. The coefficient is the effect of {name} "
            f"with {partner} "
            "held fixed, and must not be read as its overall direction."
        )
    doubt = "is not proven" if fit.method.penalty else "could be chance"
    return f"The reversed sign {doubt}: draw no conclusion from it."


def _per_sd(fit: Fit) -> str:
    return f"Change in {fit.cases.words.unit} per standard deviation"


def _comparison(fit: Fit, found: Signs, title: str) -> Bars:
    terms = list(found.alone)

    def series(name: str, slopes: dict[int, Slope]) -> Series:
        table = np.array([[slopes[t].value, slopes[t].low, slopes[t].high] for t in terms])
        values, low, high = table.T * fit.spreads[terms]
        if np.isnan(low).all():
            return Series(name=name, values=values)
        return Series(name=name, values=values, low=low, high=high)

    both = (series("Alone", found.alone), series("In the model", found.in_model))
    reading = "Dots on opposite sides of zero disagree; lines are 95% intervals."
    if any(np.isnan(each.values).any() for each in both):
        reading += " A missing dot has no unique finite estimate."
    if len(terms) < len(fit.design.terms):
        reading += f" Shown: {len(terms)} of {count(len(fit.design.terms), 'term')}."
    if (sampled := rows_for_plot(fit)) < len(fit.cases):
        reading += f" Unless reversed, slopes alone come from a sample of {sampled:,} rows."
    return Bars(
        title=title,
        reading=reading,
        value_label=_per_sd(fit),
        labels=tuple(fit.design.terms[term] for term in terms),
        series=both,
        style="dots",
        guides=(Guide(axis="x", value=0.0),),
    )


def _ridge_path(fit: Fit, flip: Flip) -> Plot:
    tuned, names = fit.tuned["ridge"], fit.design.terms
    penalties, slopes = tuned.path.penalties, tuned.path.coefficients
    alone = np.sign(fit.once(marginals).correlation[flip.term])
    reversed_at = np.flatnonzero(slopes[:, flip.term] * alone <= 0)  # penalties fall
    title = f"Under ridge, {names[flip.term]} has the sign it has alone"
    if len(reversed_at) and reversed_at[0] == 0:
        title = f"Ridge does not restore the sign of {names[flip.term]}"
    elif len(reversed_at):
        needed = number(penalties[reversed_at[0] - 1], 2)
        title = f"A ridge penalty of {needed} or more restores the sign of {names[flip.term]}"
    terms = [flip.term]
    if flip.partner:
        terms.append(max(flip.partner.indices, key=lambda t: abs(slopes[-1, t]) * fit.spreads[t]))
    return Plot(
        title=title,
        reading="Further right, the penalty pulls related columns towards a shared effect.",
        x_label="Ridge penalty",
        y_label=_per_sd(fit),
        curves=tuple(
            Curve(name=names[term], x=penalties, y=slopes[:, term] * fit.spreads[term])
            for term in terms
        ),
        guides=(
            Guide(axis="y", value=0.0),
            Guide(axis="x", value=float(penalties[tuned.best]), label="Best in validation"),
        ),
        log_x=True,
    )


CHECK = Check(
    id="sign_flip",
    title="Sign flip",
    topic="collinearity",
    needs=("working_fit", "refit"),
    explanation="Does a column point one way alone and the other way in the model?",
    run=_run,
)


def sign_remedy(fit: Fit, terms: list[int]) -> tuple[Remedy, ...]:
    """The tuned ridge if it gives these terms the signs they have alone, or the next that does."""
    tuned, alone = fit.tuned["ridge"], fit.once(marginals).correlation[terms]
    restored = (tuned.path.coefficients[: tuned.best + 1, terms] * alone).min(axis=1) > 0
    if restored[-1] and fit.method.penalty is None:
        return penalty_remedy(fit)
    if not restored.any():
        return ()
    penalty = float(tuned.path.penalties[np.flatnonzero(restored)[-1]])  # penalties fall
    label = f"Restore the sign with a ridge penalty of {number(penalty, 2)}"
    return (Remedy(label=label, spec=fit.spec.revise(model="ridge", penalty=penalty)),)
