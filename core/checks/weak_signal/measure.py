"""Whether the columns say anything about the target, even if the model fails to use it."""

import numpy as np
from scipy.special import comb, fdtrc, stdtr

from core.arrays import Floats
from core.checks.common.association import correlations, ranks
from core.checks.common.significance import SIGNIFICANCE
from core.fitting.fit import Fit
from core.solvers.squared_error.least_squares import least_squares

VISIBLE = 0.05  # enough to withhold "no signal" from a model that predicts some rows perfectly
JOINT_ROWS = 50_000
RANKED_CELLS = 200_000  # sorting is the cost
MIN_RANKED_ROWS = 1_000


def has_signal(fit: Fit) -> bool:
    """Two tests share the level: all terms together, and the best one alone.

    Both use ranks, so that a wild row cannot hide a signal. Under no signal they hold whatever
    the row weights, so they use none.
    """
    responses = [fit.cases.net_response]
    if not fit.spec.offers("working_fit"):
        responses = [np.where(fit.response == k, 1.0, 0.0) for k in range(len(fit.cases.classes))]
    chances = (test(fit, y) for y in responses for test in (_together, _best_alone))
    return _pure_rows(fit) or any(p < SIGNIFICANCE / (2 * len(responses)) for p in chances)


def _pure_rows(fit: Fit) -> bool:
    """Whether some level or range holds more rows of one class than chance would put there."""
    separation = fit.separation
    if separation is None or separation.complete or not fit.spec.offers("probability"):
        return False
    rate, pure = fit.response.mean(), fit.response[separation.rows]
    chance = np.prod(np.where(pure == 1, rate, 1 - rate))
    picks = len(separation.culprits)
    return bool(chance * comb(2 * len(fit.design.terms), picks) < VISIBLE)


def _together(fit: Fit, response: Floats) -> float:
    rows = fit.cases.sample(JOINT_ROWS)
    if len(rows) <= len(fit.design.terms) + 1:
        return 1.0
    y = ranks(response[rows])
    solved = least_squares(fit.matrix.take(rows), y, None, intercept=True)
    used, left = solved.basis.rank, solved.residuals @ solved.residuals
    if not used or not y.var():
        return 1.0
    spare = len(rows) - used - 1
    gain = max(y.var() * len(y) - left, 0.0)
    return float(fdtrc(used, spare, gain / used / (left / spare))) if left else 0.0


def _best_alone(fit: Fit, response: Floats) -> float:
    terms = len(fit.design.terms)
    rows = fit.cases.sample(max(RANKED_CELLS // terms, MIN_RANKED_ROWS))
    if len(rows) < 3:
        return 1.0
    best = np.abs(correlations(ranks(fit.matrix[rows]), ranks(response[rows]))).max()
    t = best * np.sqrt((len(rows) - 2) / max(1 - best**2, np.finfo(float).eps))
    return float(2 * terms * stdtr(len(rows) - 2, -t))
