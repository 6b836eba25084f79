"""The coefficient table, with whatever uncertainty the model can honestly state."""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import numpy as np

from core.arrays import Floats
from core.fitting.fit import InSample
from core.inference.wald import Wald, wald
from core.methods import CovarianceKind
from core.models.estimator import estimator_of
from core.records import Record
from core.titles import ERROR_NAMES, ERROR_TITLES

INTERCEPT = "(Intercept)"
FEW_CLUSTERS, MAX_CR2_CLUSTERS = 50, 2_000


class Coefficient(Record):
    """In the column's own units. NaN is undefined; None does not apply to this model."""

    term: str
    column: str | None  # None for the intercept
    output: str | None = None  # the class, when there are several
    estimate: float
    spread: float  # the term's standard deviation; NaN for the intercept
    se: float | None = None  # the classical one
    se_hc3: float | None = None
    se_newey_west: float | None = None
    se_cluster: float | None = None
    se_cr2: float | None = None
    df: float | None = None  # of the t distribution behind the interval and the p-value
    low: float | None = None  # the 95% interval
    high: float | None = None
    p_value: float | None = None
    selection_frequency: float | None = None
    flag: Literal["aliased", "diverges", "selected"] | None = None

    @property
    def name(self) -> str:
        return self.term if self.output is None else f"{self.term} ({self.output})"

    @property
    def standardised(self) -> float:
        """The change in the linear predictor per standard deviation of the term."""
        return self.estimate * self.spread


class StandardErrors(Record):
    """Those behind a run's intervals and p-values."""

    kind: CovarianceKind
    reason: str = ""  # why, as the rest of a sentence
    warning: str = ""  # a sentence on what they still cannot do
    time: str | None = None  # the column that orders the rows for Newey-West

    @property
    def field(self) -> str:
        """Of `Coefficient`."""
        return "se" if self.kind == "classical" else f"se_{self.kind}"

    @property
    def header(self) -> str:
        """Of its column in a table."""
        return "Std. error" if self.kind == "classical" else f"{ERROR_NAMES[self.kind]} error"

    @property
    def text(self) -> str:
        lead = f"Intervals and p-values use {ERROR_TITLES[self.kind]} standard errors"
        return f"{', '.join(filter(None, [lead, self.reason]))}. {self.warning}".strip()


def cr2_tests(fit: InSample) -> Wald:
    return estimator_of(fit.spec).wald(fit.data, fit.trained, "cr2")


def has_cr2(fit: InSample) -> bool:
    """With thousands of even clusters it is CR1 to three digits, and far slower."""
    if (clusters := fit.cases.clusters) is None:
        return False
    sizes = np.bincount(clusters)
    return (
        len(sizes) <= MAX_CR2_CLUSTERS or len(clusters) ** 2 / float(sizes @ sizes) < FEW_CLUSTERS
    )


def coefficient_table(
    fit: InSample, errors: StandardErrors | None, frequencies: Floats | None = None
) -> tuple[Coefficient, ...]:
    columns = {"estimate": fit.trained.solution.parameters}
    if errors:
        columns = _tests(fit, errors)
    if frequencies is not None:
        columns["selection_frequency"] = np.append(np.nan, frequencies)
    terms, spreads = (INTERCEPT, *fit.design.terms), np.append(np.nan, fit.spreads)
    sources = (None, *(group.name for group in fit.design.term_groups))
    aliased = {term + 1 for term in fit.aliased if errors}

    def row(term: int, output: str | None, *place: int) -> Coefficient:
        values = {name: float(array[term, *place]) for name, array in columns.items()}
        flag = (
            "aliased" if term in aliased else "diverges" if np.isnan(values["estimate"]) else None
        )
        if flag == "aliased" and not fit.lacks_rows:
            values["estimate"] = np.nan
        named = {"term": terms[term], "column": sources[term], "flag": flag, "output": output}
        return Coefficient.model_validate(named | values | {"spread": float(spreads[term])})

    listed = range(bool(fit.spec.absorb) or not fit.spec.intercept, len(terms))
    if columns["estimate"].ndim == 1:
        table = tuple(row(term, None) for term in listed)
    else:
        outputs = enumerate(fit.trained.predictor.outputs)
        table = tuple(row(t, name, k) for k, name in outputs if name is not None for t in listed)
    screened = fit.screening and fit.screening[-1].removed
    return as_selected(table, set(filter(None, sources))) if screened else table


def _tests(fit: InSample, errors: StandardErrors) -> dict[str, Floats]:
    kinds: set[CovarianceKind] = {"classical", errors.kind}
    if fit.spec.offers("dispersion"):
        kinds.add("hc3")
    if fit.cases.clusters is not None:
        kinds.add("cluster")
    data = replace(fit.data, cases=fit.cases.timed_by(errors.time))
    tests = {kind: estimator_of(fit.spec).wald(data, fit.trained, kind) for kind in kinds - {"cr2"}}
    if errors.kind == "cr2" or has_cr2(fit):
        tests["cr2"] = fit.once(cr2_tests)
    used = tests[errors.kind]
    if errors.kind == "cluster" and "cr2" in tests:  # which knows the terms that have no test
        used = wald(used.estimate, used.se, used.df + 0 * tests["cr2"].df)
    columns = {name: getattr(used, name) for name in ("estimate", "low", "high", "p_value")}
    if not np.isinf(used.df).any():
        columns["df"] = used.df
    return columns | {StandardErrors(kind=kind).field: test.se for kind, test in tests.items()}


def as_selected(table: tuple[Coefficient, ...], names: Collection[str]) -> tuple[Coefficient, ...]:
    """Terms that were kept for fitting these rows well would pass a test on them too often."""
    untested = dict.fromkeys(("low", "high", "p_value"), np.nan)
    return tuple(
        c.replacing(**untested, flag=c.flag or "selected")
        if c.column in names and c.se is not None
        else c
        for c in table
    )
