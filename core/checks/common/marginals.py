"""How each term goes with the target when the other columns are ignored."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.fitting.fit import Fit
from core.fitting.statistics import MAX_CORRELATED_TERMS


@dataclass(frozen=True)
class Marginals:
    """A level is compared with its reference level. Constant terms get zeros.

    A one-column logistic slope has the sign of this correlation too.
    """

    correlation: Floats  # (terms,)
    t: Floats  # (terms,)


def correlations_with(fit: Fit, values: Floats) -> Floats:
    """The weighted correlation (terms,) of each term with `values` (rows,); 0 for a constant."""
    shares = _shares(fit)
    deviations = values - shares @ values
    weighted = shares * deviations
    covariance = fit.matrix.rmatvec(weighted, shares @ fit.matrix)
    scale = fit.fitted_spreads * np.sqrt(weighted @ deviations)
    return np.asarray(np.clip(covariance / np.where(scale > 0, scale, np.inf), -1, 1))


def response_spread(fit: Fit) -> float:
    """The response's weighted population SD."""
    return float(np.sqrt(np.cov(fit.response, aweights=fit.cases.weights, ddof=0)))


def effect_unit(fit: Fit) -> float:
    """What a change in η is measured against: the response's SD, where η has its units."""
    return response_spread(fit) if fit.family.quadratic else 1.0


def term_correlations(fit: Fit, term: int) -> Floats:
    """Of one term with every term, from the stored matrix where there is one."""
    rows, terms = fit.matrix.shape
    if terms >= rows or terms > MAX_CORRELATED_TERMS:
        return correlations_with(fit, fit.matrix[:, term])
    return np.asarray(np.nan_to_num(fit.moments.correlation[term]))


def marginals(fit: Fit) -> Marginals:
    correlation = correlations_with(fit, fit.cases.net_response)
    rows, means = np.full(len(correlation), float(len(fit.matrix))), _shares(fit) @ fit.matrix
    for group in fit.design.groups:
        if group.categorical and len(group.columns) == 1 and len(group.indices) > 1:
            levels = slice(group.indices[0], group.indices[-1] + 1)
            share = means[levels]
            reference = 1 - share.sum()
            excess = correlation[levels] * fit.fitted_spreads[levels]
            gap = excess / share + excess.sum() / reference  # between means, in SDs of the target
            correlation[levels] = gap * np.sqrt(share * reference) / (share + reference)
            rows[levels] *= share + reference
    unexplained = np.maximum(1 - correlation**2, np.finfo(float).eps)
    return Marginals(correlation, correlation * np.sqrt(np.maximum(rows - 2, 0) / unexplained))


def _shares(fit: Fit) -> Floats:
    weights = fit.cases.weights_or_ones
    return np.asarray(weights / weights.sum())
