"""Coefficients whose sign in the model is the opposite of their sign alone."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from core.arrays import Floats
from core.checks.collinearity.measure import HIGH_VIF, dependence
from core.checks.common.marginals import effect_unit, marginals, response_spread, term_correlations
from core.checks.common.significance import SIGNIFICANCE
from core.checks.sign_flip.slopes import (
    Slope,
    bootstrap_shifts,
    rows_for_plot,
    slope_without,
    slopes_alone,
)
from core.checks.standard_errors import plain_estimates, standard_errors
from core.fitting.fit import Fit
from core.metrics.losses import mean
from core.terms.design import TermGroup

MAX_SHOWN = 25  # rows that a plot can label
MAX_EXAMINED = 8  # each costs a pass over the rows
MIN_CORRELATION = 0.1  # with less, a column has no direction of its own to reverse
VISIBLE_T, SURE_T = 2.0, 3.0  # of the slope alone
OPPOSITE_T = 2.5  # of the slope in the model
PARTNER_CORRELATION = 0.3  # a less related column is no explanation
MATERIAL_SHARE = 0.05  # of the slope alone; a smaller opposite slope is zero in practice
MAX_BOOTSTRAP_TERMS = 100  # each resample solves a system of this size
MATERIAL_EFFECT = 0.01  # per SD, in SDs of the target or in log-odds
ROUNDING = 1e-10  # on the same scale, a slope that is zero


@dataclass(frozen=True)
class Flip:
    term: int
    partner: TermGroup | None  # the related column that does most to reverse it
    restores: bool  # dropping the partner alone brings the sign back
    relation: float  # the correlation with the partner, or with its closest term
    significant: bool  # the opposite sign is beyond chance
    sure: bool
    confounded: bool  # a real difference between the two questions, and no accident of overlap


@dataclass(frozen=True)
class Signs:
    """Slopes in the terms' own units, for the terms most worth showing."""

    alone: dict[int, Slope]
    in_model: dict[int, Slope]
    flips: tuple[Flip, ...]  # the surest first
    comparable: int  # terms that have one slope to compare, shown or not
    determined: bool  # at least one of them has an estimate in the model


def signs(fit: Fit) -> Signs:
    comparable = comparable_terms(fit)
    marginal, (slopes, low, high) = fit.once(marginals), _model_slopes(fit)
    strength = np.abs(marginal.correlation)
    # A marginal correlation is a standardised slope of μ, which dμ/dη takes to one of η.
    centre = np.array(mean(fit.response, fit.cases.weights))
    rate = np.sqrt(fit.family.information(fit.family.link(centre)) * fit.family.variance(centre))
    size_alone = strength * response_spread(fit) / rate
    size_against = -np.sign(marginal.correlation) * slopes * fit.fitted_spreads
    opposed = size_against > MATERIAL_SHARE * size_alone
    opposed &= (strength >= MIN_CORRELATION) & (np.abs(marginal.t) >= VISIBLE_T)

    suspects = [term for term in comparable if opposed[term]]
    sure_t = max(SURE_T, float(-ndtri(SIGNIFICANCE / 2 / max(len(comparable), 1))))
    suspects.sort(key=lambda term: (abs(marginal.t[term]) < sure_t, -_size(fit, slopes, term)))
    examined = [_examine(fit, slopes, term, sure_t) for term in suspects[:MAX_EXAMINED]]
    flips = [flip for flip in examined if flip.partner or flip.significant or fit.spec.absorb]
    flips.sort(key=lambda flip: (not flip.sure, not flip.significant))

    ranks = {flip.term: rank for rank, flip in enumerate(flips)}
    partners = {flip.partner.indices[0] for flip in flips if flip.partner}
    owners, stated = fit.design.term_groups, fit.spec.expected_signs
    wanted = partners | {term for term in comparable if owners[term].name in stated}
    comparable.sort(key=lambda t: (ranks.get(t, len(ranks)), t not in wanted, -strength[t]))
    shown = comparable[:MAX_SHOWN]
    flipped, others = shown[: len(flips)], shown[len(flips) :]
    alone = slopes_alone(fit, flipped, len(fit.cases))
    return Signs(
        alone=alone | slopes_alone(fit, others, rows_for_plot(fit)),
        in_model={t: Slope(float(slopes[t]), float(low[t]), float(high[t])) for t in shown},
        flips=tuple(flips),
        comparable=len(comparable),
        determined=bool(np.isfinite(slopes[comparable]).any()),
    )


def sign_stability(fit: Fit, term: int) -> float | None:
    """The share of bootstrap resamples in which an unpenalised slope keeps its sign."""
    if not _is_plain(fit) or fit.matrix.shape[1] > MAX_BOOTSTRAP_TERMS:
        return None
    if fit.once(standard_errors).kind in ("newey_west", "two_way"):  # resampling ignores these
        return None
    shifts = bootstrap_shifts(fit.working, term, fit.spec.seed, fit.cases.clusters)
    slope = fit.trained.solution.coefficients[term]
    return float(np.mean((slope + shifts) * slope > 0))


def comparable_terms(fit: Fit) -> list[int]:
    """A column with a curve or an interaction has no single slope."""
    groups = fit.design.groups
    tangled = {column for group in groups if group.compound for column in group.columns}
    tangled |= set(sum(fit.spec.smooths, ()))
    plain = [group for group in groups if tangled.isdisjoint(group.columns)]
    return [term for group in plain for term in group.indices if fit.spreads[term] > 0]


def _model_slopes(fit: Fit) -> Floats:
    """(3, terms): estimates and their intervals, NaN where they diverge or are not unique."""
    if not fit.method.plain:
        slopes = fit.trained.solution.coefficients
        return np.vstack([slopes, np.full((2, len(slopes)), np.nan)])
    plain = fit.once(plain_estimates)
    table = np.vstack([plain.estimate, plain.low, plain.high])[:, 1:]
    if fit.aliased:
        table[:, ~fit.unweighted_basis.estimable] = np.nan
    return table


def _size(fit: Fit, slopes: Floats, term: int) -> float:
    return float(abs(slopes[term]) * fit.spreads[term])


def _is_plain(fit: Fit) -> bool:
    return fit.method.plain and fit.separation is None


def _examine(fit: Fit, slopes: Floats, term: int, sure_t: float) -> Flip:
    # A penalised slope has no standard error: the plain fit says if the data back its sign.
    plain = fit.once(plain_estimates)
    backing = np.sign(slopes[term]) * plain.estimate[term + 1]
    significant = bool(backing >= OPPOSITE_T * plain.se[term + 1])
    inflation = fit.once(dependence).inflation[fit.design.term_groups[term].name]
    unsteady = fit.method.penalty is None and inflation > HIGH_VIF

    correlations = term_correlations(fit, term)
    partner, restores = _partner(fit, slopes, term, correlations)
    relation = max(correlations[list(partner.indices)], key=abs) if partner else np.nan
    clear_alone = abs(fit.once(marginals).t[term]) >= sure_t
    # Between near-duplicates even a firm sign only says how they differ.
    by_category = len(partner.levels) > 2 if partner else bool(fit.spec.absorb)
    confounded = by_category or (significant and inflation <= HIGH_VIF)
    sure = bool(restores and clear_alone and (significant or unsteady) and not confounded)
    return Flip(term, partner, restores, float(relation), significant, sure, confounded)


def _partner(
    fit: Fit, slopes: Floats, term: int, correlations: Floats
) -> tuple[TermGroup | None, bool]:
    """The related column whose removal moves the slope furthest back, and whether past zero."""
    carried = np.nan_to_num(slopes) * fit.fitted_spreads * correlations
    direction = -np.sign(slopes[term])
    best, furthest = None, -abs(slopes[term])
    for group in fit.design.groups:
        indices = list(group.indices)
        # Dummies are nearly uncorrelated, so this is about their multiple correlation.
        if term in indices or np.linalg.norm(correlations[indices]) < PARTNER_CORRELATION:
            continue
        if _is_plain(fit):
            without = slope_without(fit.working.basis, fit.working.coefficients, term, indices)
        else:  # the term takes over the part of the partner's effect that it tracks
            without = slopes[term] + carried[indices].sum() / fit.fitted_spreads[term]
        if direction * without > furthest:
            best, furthest = group, direction * without
    return best, bool(furthest > 0)


@dataclass(frozen=True)
class Contradiction:
    term: int
    clear: bool  # beyond chance, and large enough to matter


@dataclass(frozen=True)
class StatedSigns:
    contradictions: tuple[Contradiction, ...]  # the clearest first
    unjudged: tuple[str, ...]  # columns with no single slope


def stated_signs(fit: Fit) -> StatedSigns:
    stated = fit.spec.expected_signs
    if not stated:
        return StatedSigns((), ())
    owners = fit.design.term_groups
    terms = {
        owners[term].name: term
        for term in comparable_terms(fit)
        if owners[term].name in stated and len(owners[term].indices) == 1
    }
    unit = effect_unit(fit)
    effects = fit.trained.solution.coefficients * fit.spreads / unit
    found = []
    for name, term in terms.items():
        against = -1 if stated[name] == "positive" else 1
        if against * effects[term] <= ROUNDING:
            continue
        # A penalised slope has no standard error: the plain fit says if the data back its sign.
        plain = fit.once(plain_estimates)
        needed = -stdtrit(plain.df[term + 1], SIGNIFICANCE / len(stated))
        proven = against * plain.estimate[term + 1] >= needed * plain.se[term + 1]
        found.append(Contradiction(term, bool(proven and abs(effects[term]) >= MATERIAL_EFFECT)))
    found.sort(key=lambda each: (not each.clear, -abs(effects[each.term])))
    return StatedSigns(tuple(found), tuple(name for name in stated if name not in terms))
