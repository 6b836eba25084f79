"""A GLM with blocks of penalised columns, whose penalties are learned with it.

A block's coefficients are taken as normal, with a variance of the block's own. The variances are
found by MacKay's update, which is Fellner and Schall's for this case, and climbs the marginal
likelihood (REML).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from core.arrays import Floats
from core.families.family import Family

ROUNDS, WARM_ROUNDS, REWEIGHTED = 12, 6, (1, 2, 3, 5, 8, 11)
FIRST_VARIANCE, LEAST_VARIANCE = 0.01, 1e-9  # of a coefficient, in units of the target's variance
FREE_VARIANCE = 1e3  # for the unpenalised terms: enough to keep them finite and unique
MAX_MOVE = 3.0  # in η, for all but a tenth of the rows; longer steps overshoot
OVERSHOOT = 1.5  # times the deviance; stronger penalties may rightly raise it a little
LEAST_WEIGHT, LEAST_NOISE = 1e-6, 1e-10
TRIED_VARIANCES = np.geomspace(0.3, 3_000, 9)[:, None]  # over the block's greatest information


@dataclass(frozen=True, eq=False)
class Smoothed:
    coefficients: list[Floats]  # of each block
    variances: Floats
    freedom: Floats  # each block's effective degrees of freedom
    linear: Floats
    weights: Floats  # the working ones, over the dispersion
    residuals: Floats  # the working ones
    held_out: Callable[[], Floats]  # η for each row if it were left out
    # (2, p, p) the free terms' covariance over φ: beside the blocks, and were those known
    covariances: Callable[[], Floats]

    def gain(self, block: Floats) -> tuple[float, float]:
        """About twice the log marginal likelihood that a block would add, and its variance."""
        weighted = block * self.weights[:, None]
        sizes, directions = np.linalg.eigh(block.T @ weighted)
        sizes, scores = np.maximum(sizes, 0), np.square(self.residuals @ weighted @ directions)
        tried = TRIED_VARIANCES / max(sizes.max(), LEAST_VARIANCE)
        gains = (scores * tried / (1 + tried * sizes) - np.log1p(tried * sizes)).sum(axis=1)
        return float(gains.max()), float(tried[gains.argmax(), 0])


def smoothed(
    family: Family,
    free: Floats,
    blocks: list[Floats],
    y: Floats,
    weights: Floats,
    *,
    offset: Floats | None = None,
    variances: Floats | None = None,
    start: Floats | None = None,
    shrink_free: bool = False,
    design_effect: float = 1.0,
) -> Smoothed:
    """`free` (n, p) are the constant and the standardised terms, and `start` is a nearby η."""
    A = np.hstack([free, *blocks])
    owner = np.repeat(np.arange(len(blocks) + 1), [part.shape[1] for part in (free, *blocks)])
    level = family.level(y, weights, offset) + (np.zeros(len(y)) if offset is None else offset)
    unit = float(np.cov(y - level, aweights=weights)) if family.quadratic else 1.0
    own = np.full(len(blocks), FIRST_VARIANCE * unit) if variances is None else variances
    priors = np.append(unit * (1 if shrink_free else FREE_VARIANCE), own)
    eta = level if start is None else start
    noise = family.dispersion or family.pearson_dispersion(y, level, weights, len(y) - 1) / 3
    for done in range(ROUNDS if start is None else WARM_ROUNDS):
        # The variances settle more slowly than the working weights, which cost the most.
        if not done or (not family.quadratic and done in REWEIGHTED):
            information = np.maximum(family.information(eta), LEAST_WEIGHT)
            w, z = weights * information, eta - family.gradient_hessian(y, eta)[0] / information
            rooted = A * np.sqrt(w)[:, None]
            gram, products = rooted.T @ rooted, (w * (z - level)) @ A
        penalties = design_effect * noise / priors[owner]
        inverse = scipy.linalg.inv(gram + np.diag(penalties), assume_a="pos", check_finite=False)
        b = inverse @ products
        freedom: Floats = np.bincount(owner, 1 - penalties * inverse.diagonal()).astype(float)
        step = level + A @ b - eta
        if not family.quadratic:
            step /= max(np.quantile(np.abs(step), 0.9) / MAX_MOVE, 1)
            # A step that harms the fit would leave working weights that send the next one further.
            limit = OVERSHOOT * weights @ family.unit_deviance(y, eta)
            while weights @ family.unit_deviance(y, eta + step) > limit:
                step /= 2
        eta = eta + step
        if family.dispersion is None:
            noise = max(w @ (z - eta) ** 2 / max(len(y) - freedom.sum(), 1), LEAST_NOISE * unit)
        learned = np.bincount(owner, b * b) / np.maximum(freedom, LEAST_VARIANCE)
        learned[0] = learned[0] if shrink_free else priors[0]
        priors = learned.clip(LEAST_VARIANCE * unit, FREE_VARIANCE * unit)

    def held_out() -> Floats:
        leverage = np.minimum(w * np.einsum("ij,ij->i", A @ inverse, A), 1 - LEAST_WEIGHT)
        return np.asarray(eta - (z - eta) * leverage / (1 - leverage))

    def covariances() -> Floats:
        own = (slice(free.shape[1]),) * 2
        return np.array([inverse[own], np.linalg.inv(gram[own] + np.diag(penalties)[own])])

    own_coefficients = [b[owner == place + 1] for place in range(len(blocks))]
    return Smoothed(
        own_coefficients,
        priors[1:],
        freedom[1:],
        eta,
        w / noise / design_effect,
        z - eta,
        held_out,
        covariances,
    )
