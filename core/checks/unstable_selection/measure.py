"""Which terms Lasso and the elastic net keep when the outcomes are drawn again.

Near its solution a fit minimises ½ bᵀGb − cᵀb plus the penalty: exactly for squared error, and
to second order for log loss. New outcomes only add noise of covariance σ²G/n to c, so a resample
needs no pass over the rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from core.arrays import Floats, Ints
from core.checks.common.marginals import response_spread
from core.data.sampling import sample_rows
from core.fitting.fit import Fit
from core.inference.collinearity import moments
from core.solvers.linalg.row_blocks import row_blocks
from core.solvers.squared_error.coordinate_descent import descend
from core.spec import PenaltyKind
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
    swaps: tuple[Swap, ...]  # under Lasso, the largest effect first


@dataclass(frozen=True)
class _Penalised:
    slopes: Floats
    intercept: float
    penalty: float
    l1_ratio: float


@dataclass(frozen=True)
class _Quadratic:
    """In standardised terms, for a target of spread `unit`."""

    terms: Ints
    correlation: Floats  # as the columns are: a logistic fit's weights relate any strong pair
    gram: Floats
    xty: Floats
    start: Floats
    unit: float
    noise: float  # σ²/n


def selection(fit: Fit) -> Selection:
    problem = _quadratic(fit, _penalised(fit, "lasso"))
    values, vectors = np.linalg.eigh(problem.gram)
    values = np.maximum(values, 0)
    shrinkage = values / (values + problem.noise / PRIOR_VARIANCE + np.finfo(float).tiny)
    draws = np.random.default_rng(fit.spec.seed).normal(size=(RESAMPLES, len(values)))
    redrawn = shrinkage * (problem.xty @ vectors) + draws * np.sqrt(problem.noise * values)
    redrawn = redrawn @ vectors.T

    owners = [fit.design.term_groups[term] for term in problem.terms]
    kinds: tuple[PenaltyKind, ...] = ("lasso", "elastic_net")
    slopes = {kind: _refits(problem, redrawn, _penalised(fit, kind)) for kind in kinds}
    places: dict[TermGroup, list[int]] = {}
    for place, group in enumerate(owners):
        places.setdefault(group, []).append(place)
    kept = {
        kind: {group: float(b[:, own].any(axis=1).mean()) for group, own in places.items()}
        for kind, b in slopes.items()
    }
    return Selection(kept, _swaps(problem, slopes["lasso"], owners))


def _penalised(fit: Fit, kind: PenaltyKind) -> _Penalised:
    """The model itself if it is of this kind of penalty, or else the penalty's tuned fit."""
    if fit.spec.penalty_kind == kind:
        own = fit.trained.predictor
        return _Penalised(own.coefficients, own.intercept, own.penalty or 0.0, own.l1_ratio or 0.0)
    tuned = fit.tuned[kind]
    path, best = tuned.path, tuned.best
    return _Penalised(
        path.coefficients[best], path.intercepts[best], path.penalties[best], tuned.l1_ratio
    )


def _quadratic(fit: Fit, lasso: _Penalised) -> _Quadratic:
    matrix, binary = fit.matrix, bool(fit.cases.classes)
    weights = fit.cases.weights_or_ones
    shares = weights / weights.sum()
    linear = matrix @ lasso.slopes + lasso.intercept
    expected = expit(linear) if binary else linear
    curvature = shares * expit(linear) * expit(-linear) if binary else shares
    centre = curvature @ matrix / curvature.sum() * fit.spec.intercept
    scores = shares * (fit.response - expected)
    gradient = sum(scores[rows] @ (matrix[rows] - centre) for rows in row_blocks(*matrix.shape))
    scales = np.ptp(matrix, axis=0) if fit.spec.scaling == "min_max" else fit.spreads
    scales = np.where(fit.spreads > 0, scales, np.inf)
    closeness = np.abs(gradient) / scales + np.abs(lasso.slopes) * fit.spreads
    terms = np.sort(np.argsort(-closeness)[:MAX_TERMS])
    scales = scales[terms]

    rows = sample_rows(len(matrix), GRAM_ROWS, fit.spec.seed)
    stand_for = curvature[rows] * (curvature.sum() / curvature[rows].sum())
    sample = matrix[np.ix_(rows, terms)]
    correlation = np.nan_to_num(moments(sample, weights[rows]).correlation)
    block = (sample - centre[terms]) / scales * np.sqrt(stand_for)[:, None]
    gram = block.T @ block
    unit = 1.0 if binary else response_spread(fit)
    start = lasso.slopes[terms] * np.where(np.isinf(scales), 0, scales) / unit
    xty = gram @ start + np.asarray(gradient)[terms] / scales / unit
    variance = 1.0 if binary else float(fit.tuned["lasso"].loss.min()) / unit**2
    noise = variance * float(shares @ shares)
    return _Quadratic(terms, correlation, gram, xty, start, unit, noise)


def _refits(problem: _Quadratic, redrawn: Floats, model: _Penalised) -> Floats:
    l1 = np.array([model.penalty * model.l1_ratio / problem.unit])
    l2 = np.array([model.penalty * (1 - model.l1_ratio)])
    return np.array([descend(problem.gram, c, l1, l2, problem.start).values[0] for c in redrawn])


def _swaps(problem: _Quadratic, slopes: Floats, owners: list[TermGroup]) -> tuple[Swap, ...]:
    gram, correlation = problem.gram, problem.correlation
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
