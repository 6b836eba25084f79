"""The coefficient table, with whatever uncertainty the model can honestly state."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from core.arrays import Floats
from core.fitting.fit import Fit
from core.fitting.training import Trained
from core.inference.covariance import NeweyWest, newey_west
from core.inference.wald import Wald, basis_standard_errors, wald
from core.records import Record
from core.solvers.linalg.basis import factorise
from core.solvers.multinomial.softmax import softmax_standard_errors

INTERCEPT = "(Intercept)"
SMALLEST_WEIGHT = 1e-300  # p(1 − p) underflows for rows predicted with certainty


class Coefficient(Record):
    """In the column's own units. NaN is undefined; None does not apply to this model."""

    term: str
    column: str | None  # None for the intercept
    output: str | None = None  # the class, when there are several
    estimate: float
    spread: float  # the term's standard deviation; NaN for the intercept
    se: float | None = None
    se_hc3: float | None = None
    se_newey_west: float | None = None
    low: float | None = None  # the 95% interval
    high: float | None = None
    p_value: float | None = None
    flag: Literal["aliased", "diverges"] | None = None

    @property
    def name(self) -> str:
        return self.term if self.output is None else f"{self.term} ({self.output})"

    @property
    def standardised(self) -> float:
        """The change in the linear predictor per standard deviation of the term."""
        return self.estimate * self.spread


@dataclass(frozen=True)
class Estimates:
    """The unpenalised fit, intercept first. NaN where there is no finite or unique value."""

    values: Floats
    se: Floats  # classical
    chosen_se: Floats  # of the kind that the spec asks for, behind every interval and test
    df: float | None  # None for the normal distribution

    @property
    def test(self) -> Wald:
        return wald(self.values, self.chosen_se, self.df)


def plain_estimates(fit: Fit) -> Estimates:
    """Under separation these are the limits: the fit to the rows that still overlap."""
    solution, intercept = fit.plain.solution, fit.spec.intercept
    if fit.inference is not None:
        values = np.append(solution.intercept, solution.coefficients)
        return _estimates(fit, fit.plain, values, fit.inference.se)
    matrix, weights = fit.matrix, fit.cases.weights
    undefined = np.full(matrix.shape[1] + 1, np.nan)
    diverging = np.zeros(len(undefined), dtype=np.bool_)
    if fit.separation is not None:
        if fit.separation.complete:
            return Estimates(undefined, undefined, undefined, None)
        overlap = ~fit.separation.rows
        matrix, weights = matrix[overlap], None if weights is None else weights[overlap]
        diverging = np.append(fit.separation.intercept_diverges, fit.separation.diverging)
    linear = matrix @ solution.coefficients + solution.intercept
    basis = factorise(matrix, information_weights(linear, weights), intercept=intercept)
    return _estimates(
        fit,
        fit.plain,
        np.where(diverging, np.nan, np.append(solution.intercept, solution.coefficients)),
        np.where(diverging, np.nan, basis_standard_errors(basis)),
    )


def _firth_estimates(fit: Fit) -> Estimates:
    solution, weights = fit.trained.solution, information_weights(fit.linear, fit.cases.weights)
    basis = factorise(fit.matrix, weights, intercept=fit.spec.intercept)
    values = np.append(solution.intercept, solution.coefficients)
    return _estimates(fit, fit.trained, values, basis_standard_errors(basis))


def _estimates(fit: Fit, model: Trained, values: Floats, se: Floats) -> Estimates:
    if fit.spec.errors == "newey_west":
        lagged = _newey_west(fit, model)
        return Estimates(values, se, np.where(np.isnan(se), np.nan, lagged.se), lagged.df)
    if (inference := fit.inference) is None:
        return Estimates(values, se, se, None)
    return Estimates(values, se, inference.se_hc3 if fit.spec.robust else se, inference.df_residual)


def _newey_west(fit: Fit, model: Trained) -> NeweyWest:
    """From the model's own errors, which a later recalibration has no part in."""
    weights = fit.cases.weights
    if model.least_squares is not None:
        errors, basis = model.least_squares.residuals, model.least_squares.basis
    else:
        linear = model.predictor.linear(fit.matrix)
        errors, information = fit.response - expit(linear), information_weights(linear, weights)
        basis = factorise(fit.matrix, information, intercept=fit.spec.intercept)
    scores = errors if weights is None else errors * weights
    return newey_west(fit.matrix, scores, basis, fit.cases.time_order)


def information_weights(log_odds: Floats, weights: Floats | None) -> Floats:
    """How much each row tells a logistic fit."""
    variance = np.maximum(expit(log_odds) * expit(-log_odds), SMALLEST_WEIGHT)
    return np.asarray(variance if weights is None else variance * weights)


def coefficient_table(fit: Fit) -> tuple[Coefficient, ...]:
    if fit.spec.task == "multiclass":
        return _class_table(fit)
    solution = fit.trained.solution
    estimates = np.append(solution.intercept, solution.coefficients)
    columns: dict[str, Floats] = {"estimate": estimates, "spread": np.append(np.nan, fit.spreads)}
    flags: list[str | None] = [None] * len(estimates)
    if fit.spec.has_intervals:
        plain = fit.once(plain_estimates) if fit.spec.plain else _firth_estimates(fit)
        if fit.spec.errors == "newey_west":
            columns["se_newey_west"] = plain.chosen_se
        test = plain.test
        columns |= {"estimate": plain.values, "se": plain.se, "p_value": test.p_value}
        columns |= {"low": test.low, "high": test.high}
        if fit.inference is not None:
            columns["se_hc3"] = fit.inference.se_hc3
        for index in np.flatnonzero(np.isnan(plain.values)).tolist():
            flags[index] = "diverges"
        for index in fit.aliased:
            flags[index + 1] = flags[index + 1] or "aliased"
    return _rows(fit, columns, flags)


def _class_table(fit: Fit) -> tuple[Coefficient, ...]:
    solution, predictor = fit.trained.solution, fit.trained.predictor
    estimates = np.vstack([np.asarray(solution.intercepts), solution.coefficients])
    flags: list[str | None] = [None] * len(estimates)
    columns = {"estimate": estimates}
    if fit.spec.plain and fit.separated:
        columns, flags = {"estimate": estimates * np.nan}, ["diverges"] * len(estimates)
    elif fit.spec.plain:
        se = softmax_standard_errors(
            fit.matrix, solution, fit.cases.weights, intercept=fit.spec.intercept
        )
        test = wald(estimates, se, None)
        columns |= {"se": se, "p_value": test.p_value, "low": test.low, "high": test.high}
        flags = ["aliased" if term - 1 in fit.aliased else None for term in range(len(estimates))]
    spread = {"spread": np.append(np.nan, fit.spreads)}
    return tuple(
        row
        for place, output in enumerate(predictor.outputs)
        if output is not None
        for row in _rows(fit, {k: v[:, place] for k, v in columns.items()} | spread, flags, output)
    )


def _rows(
    fit: Fit, columns: dict[str, Floats], flags: list[str | None], output: str | None = None
) -> tuple[Coefficient, ...]:
    terms = (INTERCEPT, *fit.design.terms)
    sources = (None, *(group.name for group in fit.design.term_groups))
    return tuple(
        Coefficient.model_validate(
            {"term": terms[j], "column": sources[j], "flag": flags[j], "output": output}
            | {name: float(values[j]) for name, values in columns.items()}
        )
        for j in range(0 if fit.spec.intercept else 1, len(terms))
    )
