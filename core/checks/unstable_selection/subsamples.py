"""Stability selection (Meinshausen and Bühlmann 2010), for more terms than rows."""

import numpy as np

from core.arrays import Floats
from core.fitting.fit import Fit
from core.solvers.paths import fit_paths

SUBSAMPLES, MIN_ROWS = 50, 20
SHARE = 0.6  # of the rows. A half leaves too few in the small tables that are usual here
BELIEVED = 0.7
ROWS_PER_PICK = 4
SCREENED = 300  # terms closest to the target in a subsample; the others would enter far later
GRID = np.geomspace(1, 0.02, 30)


def frequencies(fit: Fit) -> Floats | None:
    """The share of subsamples in which each term is among the first that Lasso picks.

    Classes are fitted by squared error too, which picks much the same terms far sooner.
    """
    cases, (rows, terms) = fit.cases, fit.matrix.shape
    if not fit.lacks_rows or rows < MIN_ROWS or not fit.spec.offers("working_fit"):
        return None
    units = np.arange(rows) if cases.clusters is None else cases.clusters
    # By their bound, so few picks let about one useless term be believed, at worst.
    picks = max(min(np.sqrt((2 * BELIEVED - 1) * terms), SHARE * rows / ROWS_PER_PICK), 2)
    rng, picked, matrix = np.random.default_rng(fit.spec.seed), np.zeros(terms), fit.data.demeaned()
    response = cases.net_response
    if fit.family.quadratic and matrix.offset is not None:
        response = fit.response - matrix.offset
    for _ in range(SUBSAMPLES):
        drawn = (rng.permutation(units.max() + 1) < SHARE * (units.max() + 1))[units]
        X, y, weights = matrix[drawn], response[drawn], cases.weights_or_ones[drawn]
        shares = weights / weights.sum()
        X = X - X[0]
        X -= shares @ X
        spreads = np.sqrt(shares @ X**2)
        strength = np.abs((shares * y) @ X) / np.where(spreads > 0, spreads, np.inf)
        if not np.ptp(y) or not strength.any():
            continue
        near = np.argsort(-strength)[:SCREENED]
        path = fit_paths(X[:, near], y, {"lasso": strength.max() * GRID}, weights=weights)["lasso"]
        kept = path.coefficients != 0
        picked[near] += kept[np.cumprod(kept.sum(axis=1) <= picks).sum() - 1]
    return picked / SUBSAMPLES
