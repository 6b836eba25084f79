"""Score tests of adding terms to a fit, which allow for uneven spread, drift and clusters."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from core.arrays import Floats
from core.inference.clustered import design_effect
from core.inference.working_fit import WorkingFit

NEGLIGIBLE = 1e-6  # an error this share of the usual one is rounding


WORTH_RETESTING = 0.05  # a larger p-value convinces no one, with or without drift
CORRELATIONS = np.tanh(np.linspace(0, 4, 33))  # from 0 to 0.9993
# Too low a correlation invents curves, so take the highest within this deviance of the best.
DEVIANCE_SLACK = 2.0
JITTER = 1e-12


@dataclass(frozen=True)
class ScoreTest:
    """What some added terms would do for a fit."""

    df: int
    gain: float  # the fall in squared error or, by the score approximation, in deviance
    statistic: float  # F where the dispersion is estimated, and otherwise χ²
    share: float  # of the deviance, beyond what as many useless terms would remove
    p_classical: float  # allowing for any clusters
    p_robust: float  # HC3 Wald test, or robust score test; no less than the test for drift

    @property
    def p_value(self) -> float:
        return max(self.p_classical, self.p_robust)


def score_test(fit: WorkingFit, columns: Floats) -> ScoreTest | None:
    """Tests of adding columns (n, q); None if they bring nothing new, or leave no spare row."""
    if not columns.shape[1]:
        return None
    [(directions, effects)] = fit.new_directions([columns])
    added, df, left = directions.T, len(effects), fit.df - len(effects)
    if df == 0 or left < 1:
        return None
    gain, loss, errors = float(effects @ effects), fit.deviance, fit.residuals
    if (variance := fit.family.dispersion) is not None:
        statistic, scores, rest = gain / variance, added * errors, errors
        classical = chdtrc(df, statistic)
    else:
        rest = errors - effects @ added
        variance = max(float(rest @ rest), NEGLIGIBLE**4 * loss) / left
        statistic = gain / df / variance
        classical = fdtrc(df, left, statistic)
        unexplained = 1 - fit.leverage - np.einsum("ij,ij->j", added, added)
        # A row that the added terms fit exactly confirms nothing: it counts with its old error.
        inflated = rest / np.maximum(unexplained, NEGLIGIBLE)
        scores = added * np.where(unexplained > NEGLIGIBLE, inflated, errors)
    covariance = scores @ scores.T + NEGLIGIBLE**2 * loss / len(errors) * np.eye(df)
    wald = float(effects @ np.linalg.solve(covariance, effects))
    robust = chdtrc(df, wald) if fit.family.dispersion else fdtrc(df, left, wald / df)
    if (order := fit.order) is not None and classical < WORTH_RETESTING:
        robust = max(
            robust, serial_p_value(fit.orthonormal(order).T, added[:, order], errors[order])
        )
    noise = variance
    for clusters in fit.clusters:
        # Rao and Scott's correction. A full sandwich would have no power in a few clusters.
        spare = max(int(clusters.max()) - df, 1)
        sums = np.array([np.bincount(clusters, each * rest) for each in added])
        measured = np.square(sums).sum() * (clusters.max() + 1) / spare / df
        noise = max(noise, variance * design_effect(rest, added, clusters), float(measured))
        classical = max(classical, fdtrc(df, spare, gain / df / noise))
    share = min(max(gain - df * noise, 0.0) / loss, 1.0)
    return ScoreTest(df, gain, statistic, share, float(classical), float(robust))


def serial_p_value(span: Floats, added: Floats, errors: Floats) -> float:
    """Generalised least squares F test of `added` (q, n) beside `span` (k, n), in time order.

    The correlation is estimated by REML with the added terms in the model, so a true curve along
    the order of the rows is not mistaken for drift.
    """
    z = np.vstack([span, added, errors / np.linalg.norm(errors)])
    whole, ends, lagged = z @ z.T, z[:, [0, -1]], z[:, 1:] @ z[:, :-1].T
    inner, left = whole - ends @ ends.T, len(errors) - len(z) + 1
    whole += JITTER * np.eye(len(z))
    deviances, ratios = [], []
    for rho in CORRELATIONS:
        factor = np.linalg.cholesky(whole + rho * rho * inner - rho * (lagged + lagged.T))
        logs, effects = 2 * np.log(np.diag(factor)), factor[-1, len(span) : -1]
        deviances.append(logs[:-1].sum() + left * logs[-1] - np.log1p(-rho * rho))
        ratios.append(effects @ effects / factor[-1, -1] ** 2)
    chosen = np.flatnonzero(np.array(deviances) <= min(deviances) + DEVIANCE_SLACK)[-1]
    return float(fdtrc(len(added), left, ratios[chosen] * left / len(added)))


def innovations(errors: Floats) -> Floats:
    """What is new in each error (n,), given the one before. NaN stays NaN."""
    known = np.nan_to_num(errors)
    rho = float(known[1:] @ known[:-1] / (known @ known))
    return np.append(errors[0] * np.sqrt(1 - rho * rho), errors[1:] - rho * known[:-1])
