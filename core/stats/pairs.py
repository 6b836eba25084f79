"""A cheap ranking of all pairs of columns by what their product would add to a fit."""

import numpy as np

from core.arrays import Floats, Ints
from core.stats.curvature import WorkingFit


def pair_scores(terms: Floats, starts: Ints, fit: WorkingFit) -> Floats:
    """(c, c) rough normal scores, from centred terms (m, n) whose columns begin at `starts` (c,).

    Each product's score statistic is divided by a variance halfway between the classical one,
    which overrates noisy rows, and the robust one, which hides a large effect in a skewed column.
    """
    squares = fit.errors * fit.errors
    sums = (terms * (fit.root * fit.errors)) @ terms.T
    spread = terms * terms * (fit.root * np.sqrt((squares + squares.mean()) / 2))
    variances = spread @ spread.T
    each = np.divide(sums * sums, variances, out=np.zeros_like(sums), where=variances > 0)
    statistics = np.add.reduceat(np.add.reduceat(each, starts, axis=0), starts, axis=1)
    widths = np.diff(np.append(starts, len(terms)))
    df = np.outer(widths, widths)
    # Wilson and Hilferty's cube root puts χ² of any degrees of freedom on one scale.
    return np.asarray((np.cbrt(statistics / df) - 1 + 2 / (9 * df)) * np.sqrt(4.5 * df))
