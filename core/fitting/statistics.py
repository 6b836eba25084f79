"""In-sample statistics, as R and statsmodels define them."""

import numpy as np

from core.fitting.fit import Fit
from core.inference.collinearity import Conditions, condition_numbers, gvif, moments, moments_of
from core.inference.residual_tests import TestResult, breusch_pagan, durbin_watson, reset
from core.metrics.losses import log_losses, mean
from core.metrics.scoring import scores
from core.models.estimator import estimator_of
from core.records import Record

MAX_CORRELATED_TERMS = 2_000  # past this, a terms-by-terms eigenproblem outweighs the whole fit


class Statistics(Record):
    """NaN is undefined; None does not apply to this model."""

    r_squared: float | None = None
    adj_r_squared: float | None = None
    sigma: float | None = None
    df_residual: int | None = None
    durbin_watson: float | None = None
    breusch_pagan: TestResult | None = None
    reset: TestResult | None = None
    log_likelihood: float | None = None
    deviance: float | None = None
    dispersion: float | None = None  # Pearson's χ² over its degrees of freedom
    theta: float | None = None
    variance_power: float | None = None
    auc: float | None = None
    brier: float | None = None
    proportion_of_trace: tuple[float, ...] | None = None  # of LDA
    shrinkage: float | None = None
    condition_number: float | None = None  # Belsley's
    gvif: dict[str, float] | None = None


def conditions(fit: Fit) -> Conditions:
    if fit.aliased:
        return Conditions(np.inf, np.inf, np.inf)
    return condition_numbers(fit.unweighted_basis)


def column_gvif(fit: Fit) -> dict[str, float]:
    """How far each column's terms depend on the other columns, whatever the target."""
    rows, terms = fit.matrix.shape
    groups = fit.design.groups
    if not groups or terms >= rows or terms > MAX_CORRELATED_TERMS:
        return {group.name: np.nan for group in groups}
    factors = gvif(fit.moments.correlation, [group.indices for group in groups])
    return {group.name: float(factor) for group, factor in zip(groups, factors, strict=True)}


def weighs_rows(fit: Fit) -> bool:
    """Whether rows count in the fit by what they tell it, as in logistic regression."""
    iterated = fit.plain.working is not None and not fit.working.solved
    return iterated and fit.method.plain and fit.separation is None


def fitted_gvif(fit: Fit) -> dict[str, float]:
    """Under the working weights, as in R's `car::vif`."""
    unweighted = fit.once(column_gvif)
    if not weighs_rows(fit) or np.isnan(list(unweighted.values())).all():
        return unweighted
    working = fit.working
    if working.intercept and working.basis.from_gram and not working.within:
        weighted = moments_of(working.basis)
    else:
        weighted = moments(fit.matrix, working.working_weights)
    factors = gvif(weighted.correlation, [group.indices for group in fit.design.groups])
    return dict(zip(unweighted, factors.tolist(), strict=True))


def plain_breusch_pagan(fit: Fit) -> TestResult:
    return breusch_pagan(fit.working)


def plain_reset(fit: Fit) -> TestResult:
    return reset(fit.working)


def in_sample_statistics(fit: Fit) -> Statistics:
    of_numbers = _of_regression if fit.family.quadratic else _of_glm
    measured = _of_classifier(fit) if fit.cases.classes else of_numbers(fit)
    measured |= {"condition_number": fit.once(conditions).belsley, "gvif": fit.once(fitted_gvif)}
    return Statistics.model_validate(measured | estimator_of(fit.spec).statistics(fit.data))


def _of_classifier(fit: Fit) -> dict[str, object]:
    losses = log_losses(fit.response, fit.expected)
    if fit.expected.ndim == 1 and not fit.spec.recalibration:  # which needs no cap on the loss
        losses = fit.family.unit_deviance(fit.response, fit.linear) / 2
    ranking = {k: v for k, v in scores(fit.cases, fit.expected).items() if k in ("auc", "brier")}
    return {**ranking, "log_likelihood": -fit.cases.weights_or_ones @ losses}


def _of_glm(fit: Fit) -> dict[str, object]:
    family, arrays = fit.family, (fit.response, fit.linear, fit.cases.weights_or_ones)
    working = fit.trained.working
    return {
        "deviance": arrays[2] @ family.unit_deviance(*arrays[:2]),
        "log_likelihood": None if (own := family.log_likelihoods(*arrays)) is None else own.sum(),
        "dispersion": working and working.dispersion,
        "df_residual": working and working.df,
        "theta": getattr(family, "theta", None),
        "variance_power": fit.spec.variance_power,
    }


def _of_regression(fit: Fit) -> dict[str, object]:
    y, weights, intercept = fit.response, fit.cases.weights_or_ones, fit.spec.intercept
    y = y if fit.matrix.offset is None else y - fit.matrix.offset  # which is not the fit's doing
    errors = fit.residuals * np.sqrt(weights)
    # Without an intercept, a fit is measured against predicting zero. Taking off the first value
    # leaves exact zeros for a constant target.
    deviations = y - y[0] - mean(y - y[0], weights) if intercept else y
    total, rss = float(weights @ deviations**2), float(errors @ errors)
    unexplained = rss / total if total else np.nan
    watson = durbin_watson(errors[fit.cases.time_order])
    if (working := fit.trained.working) is None or not working.solved:
        return {"r_squared": 1 - unexplained, "durbin_watson": watson}
    n, df, unexplained = working.observations, working.df, min(unexplained, 1.0)
    likelihood = np.nan  # an exact fit has no maximum
    if df > 0 and not working.exact:
        likelihood = (
            np.log(weights).sum() * (not working.counts) - n * (np.log(2 * np.pi * rss / n) + 1)
        ) / 2
    return {
        "r_squared": 1 - unexplained,
        "adj_r_squared": 1 - unexplained * (n - intercept) / df if df > 0 else np.nan,
        "sigma": np.sqrt(working.dispersion),
        "df_residual": df,
        "log_likelihood": likelihood,
        "durbin_watson": np.nan if working.exact else watson,
        "breusch_pagan": fit.once(plain_breusch_pagan),
        "reset": fit.once(plain_reset),
    }
