"""Which terms Lasso and the elastic net keep when the outcomes are drawn again.

Near its solution a fit minimises ½ bᵀGb − cᵀb plus the penalty: exactly for squared error, and
to second order for log loss. New outcomes only add noise of covariance σ²G/n to c, so a resample
needs no pass over the rows.
"""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, as_run
from core.checks.common.marginals import effect_unit
from core.data.sampling import sample_rows
from core.fitting.fit import Fit
from core.inference.collinearity import moments
from core.inference.working_fit import WorkingFit
from core.methods import PenaltyKind
from core.solvers.solution import Solution
from core.solvers.squared_error.coordinate_descent import Descent
from core.terms.design import TermGroup

RESAMPLES = 100  # a share is then good to 5 points
MAX_TERMS = 150  # those kept, and those closest to entering
GRAM_ROWS = 20_000
# Outcomes are drawn around a ridge fit with this prior variance, which shares out only what the
# rows cannot. Around the Lasso fit itself, its lucky pick would keep winning.
PRIOR_VARIANCE = 0.1
RELATED = 0.6  # a less correlated term cannot stand in
MATERIAL_EFFECT = 0.1  # per SD, in SDs of the target or in log-odds
STEADY_EFFECT = 3.0  # the shared effect, in its own standard deviations over the resamples
LEADING_PART = 0.5  # of the shared effect
OFTEN_LEADS, OFTEN_OUT = 0.1, 0.2


@dataclass(frozen=True)
class Swap:
    """A term that carries an effect in some resamples, and leaves it to others in the rest."""

    group: TermGroup
    partners: tuple[TermGroup, ...]
    out: float  # the share of resamples in which it is dropped, or turned against the effect
    effect: float


@dataclass(frozen=True)
class Selection:
    kept: dict[PenaltyKind, dict[TermGroup, float]]  # the share of resamples that keep any term
    swaps: tuple[
        Swap, ...
    ]  # under the model's own elastic net or else Lasso, the largest effect first


@dataclass(frozen=True)
class _Penalised:
    slopes: Floats
    intercept: float
    penalty: float
    l1_ratio: float


def selection(fit: Fit) -> Selection:
    """Works in standardised terms, and for a target of spread `unit`."""
    lasso, shares = (
        _penalised(fit, "lasso"),
        fit.cases.weights_or_ones / fit.cases.weights_or_ones.sum(),
    )
    matrix = fit.data.demeaned()
    solution = Solution(lasso.slopes, lasso.intercept, "a penalised path", "converged")
    working = WorkingFit(fit.family, matrix, fit.response, shares, solution)
    curvature, unit = working.working_weights, effect_unit(fit)
    centre = curvature @ matrix / curvature.sum() * fit.spec.intercept
    spreads = matrix.spreads(shares) if fit.spec.absorb else fit.spreads
    scales = matrix.ranges() if fit.spec.scaling == "min_max" else spreads
    factors = 1 / np.where(spreads > 0, scales, np.inf)
    gradient = matrix.rmatvec(working.scores, centre) * factors
    terms = np.sort(np.argsort(-np.abs(gradient) - np.abs(lasso.slopes) * fit.spreads)[:MAX_TERMS])

    rows = sample_rows(len(shares), GRAM_ROWS, fit.spec.seed)
    sample = matrix.take(as_run(rows)).columns(terms)
    stand_for = curvature[rows] * (curvature.sum() / curvature[rows].sum())
    gram = sample.sandwich(stand_for, centre[terms])[1:, 1:] * np.outer(
        factors[terms], factors[terms]
    )
    start = (lasso.slopes * scales * (factors > 0))[terms] / unit
    dispersion = fit.family.dispersion or float(working.residuals @ working.residuals)
    if fit.family.quadratic:
        dispersion = float(fit.tuned["lasso"].loss.min()) / unit**2
    redrawn = _redrawn(
        gram, gram @ start + gradient[terms] / unit, dispersion * (shares @ shares), fit.spec.seed
    )

    def refits(model: _Penalised) -> Floats:
        l1, l2 = model.penalty * np.array([[model.l1_ratio / unit], [1 - model.l1_ratio]])
        descent = Descent(gram, start)
        return np.array([descent.follow(xty, l1, l2).values[0] for xty in redrawn])

    kinds: tuple[PenaltyKind, ...] = ("lasso", "elastic_net")
    slopes = {kind: refits(_penalised(fit, kind)) for kind in kinds}
    owners = [fit.design.term_groups[term] for term in terms]
    places: dict[TermGroup, list[int]] = {}
    for place, group in enumerate(owners):
        places.setdefault(group, []).append(place)
    kept = {
        kind: {group: float(b[:, at].any(axis=1).mean()) for group, at in places.items()}
        for kind, b in slopes.items()
    }
    # Of the columns as they are: working weights would relate any strong pair.
    correlation = np.nan_to_num(moments(sample, shares[rows]).correlation)
    own: PenaltyKind = "elastic_net" if fit.method.penalty == "elastic_net" else "lasso"
    return Selection(kept, _swaps(gram, correlation, slopes[own], owners))


def _redrawn(gram: Floats, xty: Floats, noise: float, seed: int) -> Floats:
    """c (RESAMPLES, terms) for new outcomes, where `noise` is σ²/n."""
    values, vectors = np.linalg.eigh(gram)
    values = np.maximum(values, 0)
    shrinkage = values / (values + noise / PRIOR_VARIANCE + np.finfo(float).tiny)
    draws = np.random.default_rng(seed).normal(size=(RESAMPLES, len(values)))
    return np.asarray((shrinkage * (xty @ vectors) + draws * np.sqrt(noise * values)) @ vectors.T)


def _penalised(fit: Fit, kind: PenaltyKind) -> _Penalised:
    """The model itself if it is of this kind of penalty, or else the penalty's tuned fit."""
    if fit.method.penalty == kind:
        own = fit.trained.predictor
        return _Penalised(own.coefficients, own.intercept, own.penalty or 0.0, own.l1_ratio or 0.0)
    tuned = fit.tuned[kind]
    path, best = tuned.path, tuned.best
    return _Penalised(
        path.coefficients[best], path.intercepts[best].mean(), path.penalties[best], tuned.l1_ratio
    )


def _swaps(
    gram: Floats, correlation: Floats, slopes: Floats, owners: list[TermGroup]
) -> tuple[Swap, ...]:
    swaps: dict[TermGroup, Swap] = {}
    for term, group in enumerate(owners):
        related = np.flatnonzero(np.abs(correlation[term]) >= RELATED)
        rivals = [k for k in related if set(owners[k].columns).isdisjoint(group.columns)]
        rivals = [k for k in rivals if slopes[:, k].any()]
        if not rivals:
            continue
        shared = slopes[:, related] @ (gram[related, term] / gram[term, term])
        effect = abs(shared.mean())
        own = slopes[:, term] * np.sign(shared.mean())
        out = float(np.mean(own <= 0))
        matters = effect >= max(MATERIAL_EFFECT, STEADY_EFFECT * shared.std())
        if matters and out >= OFTEN_OUT and np.mean(own >= LEADING_PART * effect) >= OFTEN_LEADS:
            rivals.sort(key=lambda k: -np.abs(slopes[own <= 0, k]).mean())
            partners = tuple(dict.fromkeys(owners[k] for k in rivals))
            swaps.setdefault(group, Swap(group, partners, out, float(effect)))
    return tuple(sorted(swaps.values(), key=lambda swap: -swap.effect))
