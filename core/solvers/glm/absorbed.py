"""Absorbed effects in any family, by the within transformation of each IRLS step."""

import numpy as np

from core.arrays import Floats
from core.families.family import Family
from core.solvers.linalg.fixed_effects import Within
from core.solvers.linalg.matrix import Matrix
from core.solvers.squared_error.least_squares import least_squares

MAX_ITERATIONS, TOLERANCE, MAX_MOVE = 100, 1e-9, 3.0  # the last two in η
# A level with no events has no finite effect. Its rows are held this far below the rest.
EMPTY_LEVEL = 20.0


def absorbing(
    family: Family, X: Matrix, y: Floats, weights: Floats | None, around: Floats | None = None
) -> Within | None:
    """That of the last step to the maximum likelihood, or of one step from the η in `around`."""
    if X.levels is None or family.quadratic:
        return Within.learn(X, y, weights)
    weights = np.ones(len(y)) if weights is None else weights
    empty = np.any([np.bincount(own, y)[own] == 0 for own in X.levels.T], axis=0)
    eta = family.link((y + y.mean()) / 2) if around is None else around
    lowest = family.level(y, weights) - EMPTY_LEVEL
    for _ in range(MAX_ITERATIONS):
        empty |= (y == 0) & (eta <= lowest)  # levels of two factors can single out such rows too
        eta = np.where(empty, lowest, eta)
        information = family.information(eta).clip(1e-300)
        z = eta - ~empty * family.gradient_hessian(y, eta)[0] / information
        within = Within.learn(X, z, working := weights * information)
        if within is None or around is not None:
            break
        left = within(X)
        fit = least_squares(left.values, z - np.asarray(left.offset), working, intercept=True)
        step = ~empty * (z - fit.residuals - eta)
        if np.average(step**2, weights=working) < TOLERANCE**2:
            break
        eta = eta + step.clip(-MAX_MOVE, MAX_MOVE)
    return within
