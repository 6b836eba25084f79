"""The coefficient table, with whatever uncertainty the model can honestly state."""

from typing import Literal

import numpy as np

from core.fitting.fit import Fit
from core.inference.wald import Wald
from core.methods import CovarianceKind
from core.models.estimator import estimator_of, likelihood_of
from core.records import Record

INTERCEPT = "(Intercept)"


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


def plain_estimates(fit: Fit) -> Wald:
    """Of the unpenalised fit, the intercept first, under the errors that the spec asks for."""
    return likelihood_of(fit.spec).wald(fit.data, fit.plain, fit.spec.covariance)


def coefficient_table(fit: Fit) -> tuple[Coefficient, ...]:
    columns = {"estimate": fit.trained.solution.parameters}
    if kind := fit.method.covariance:
        shown: dict[CovarianceKind, str] = {kind: f"se_{kind}", "classical": "se"}
        if fit.spec.offers("dispersion"):
            shown["hc3"] = "se_hc3"
        tests = {each: estimator_of(fit.spec).wald(fit.data, fit.trained, each) for each in shown}
        columns = {
            name: getattr(tests[kind], name) for name in ("estimate", "low", "high", "p_value")
        }
        columns |= {name: tests[each].se for each, name in shown.items()}
    terms, spreads = (INTERCEPT, *fit.design.terms), np.append(np.nan, fit.spreads)
    sources = (None, *(group.name for group in fit.design.term_groups))
    aliased = {term + 1 for term in fit.aliased if kind}

    def row(term: int, output: str | None, *place: int) -> Coefficient:
        values = {name: float(array[term, *place]) for name, array in columns.items()}
        flag = (
            "diverges" if np.isnan(values["estimate"]) else "aliased" if term in aliased else None
        )
        named = {"term": terms[term], "column": sources[term], "flag": flag, "output": output}
        return Coefficient.model_validate(named | values | {"spread": float(spreads[term])})

    listed = range(not fit.spec.intercept, len(terms))
    if columns["estimate"].ndim == 1:
        return tuple(row(term, None) for term in listed)
    outputs = enumerate(fit.trained.predictor.outputs)
    return tuple(row(term, name, k) for k, name in outputs if name is not None for term in listed)
