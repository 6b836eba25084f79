"""In-sample statistics, as R and statsmodels define them."""

import numpy as np
from scipy.special import log_expit

from core.fitting.coefficients import information_weights
from core.fitting.fit import Fit
from core.inference.collinearity import Conditions, condition_numbers, gvif, moments
from core.inference.residual_tests import TestResult, breusch_pagan, durbin_watson, reset
from core.metrics.losses import log_losses, mean
from core.metrics.scoring import scores
from core.models.discriminant import discriminant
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
    auc: float | None = None
    brier: float | None = None
    proportion_of_trace: tuple[float, ...] | None = None  # of LDA
    shrinkage: float | None = None
    condition_number: float  # Belsley's
    gvif: dict[str, float]


def conditions(fit: Fit) -> Conditions:
    if fit.aliased:
        return Conditions(np.inf, np.inf, np.inf)
    return condition_numbers(fit.unweighted_factors)


def column_gvif(fit: Fit) -> dict[str, float]:
    """How far each column's terms depend on the other columns, whatever the target."""
    rows, terms = fit.matrix.shape
    groups = fit.design.groups
    if not groups or terms >= rows or terms > MAX_CORRELATED_TERMS:
        return {group.name: np.nan for group in groups}
    factors = gvif(fit.moments.correlation, [group.indices for group in groups])
    return {group.name: float(factor) for group, factor in zip(groups, factors, strict=True)}


def fitted_gvif(fit: Fit) -> dict[str, float]:
    """For a plain logistic fit, rows count by what they tell it, as in R's `car::vif`."""
    unweighted = fit.once(column_gvif)
    plain_logistic = fit.spec.task == "binary" and fit.spec.plain and fit.separation is None
    if not plain_logistic or np.isnan(list(unweighted.values())).all():
        return unweighted
    weighted = moments(fit.matrix, information_weights(fit.linear, fit.cases.weights))
    factors = gvif(weighted.correlation, [group.indices for group in fit.design.groups])
    return dict(zip(unweighted, factors.tolist(), strict=True))


def in_sample_statistics(fit: Fit) -> Statistics:
    measured = _of_classifier(fit) if fit.cases.classes else _of_regression(fit)
    return Statistics.model_validate(
        measured | {"condition_number": fit.once(conditions).belsley, "gvif": fit.once(fitted_gvif)}
    )


def _of_classifier(fit: Fit) -> dict[str, object]:
    measured: dict[str, object] = {}
    if fit.spec.task == "binary":
        measured |= {
            k: v for k, v in scores(fit.cases, fit.expected).items() if k in ("auc", "brier")
        }
    if fit.spec.model == "lda":
        found = discriminant(fit.matrix, fit.response, len(fit.cases.classes), fit.cases.weights)
        measured |= {
            "proportion_of_trace": found.proportion_of_trace.tolist(),
            "shrinkage": found.shrinkage,
        }
    if fit.spec.task == "binary" and not fit.spec.recalibration:
        likelihoods = log_expit(np.where(fit.response == 1, fit.linear, -fit.linear))
    else:
        likelihoods = -log_losses(fit.response, fit.expected)
    if fit.cases.weights is not None:
        likelihoods *= fit.cases.weights
    return measured | {"log_likelihood": likelihoods.sum()}


def _of_regression(fit: Fit) -> dict[str, object]:
    solved, inference, weights = fit.trained.least_squares, fit.inference, fit.cases.weights
    errors = fit.residuals if weights is None else fit.residuals * np.sqrt(weights)
    if fit.spec.order_by:
        errors = errors[fit.cases.time_order]
    if solved is None or inference is None:
        # As for least squares, a fit without an intercept is measured against predicting zero.
        centre = mean(fit.response, weights) if fit.spec.intercept else 0.0
        unexplained = mean(fit.residuals**2, weights) / mean((fit.response - centre) ** 2, weights)
        return {"r_squared": 1 - unexplained, "durbin_watson": durbin_watson(errors)}
    return {
        "r_squared": inference.r_squared,
        "adj_r_squared": inference.adj_r_squared,
        "sigma": inference.sigma,
        "df_residual": inference.df_residual,
        "log_likelihood": inference.log_likelihood,
        "durbin_watson": np.nan if solved.perfect else durbin_watson(errors),
        "breusch_pagan": breusch_pagan(fit.matrix, solved, fit.response, weights),
        "reset": reset(fit.matrix, solved, fit.response, weights),
    }
