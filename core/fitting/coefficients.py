"""The coefficient table, with whatever uncertainty the model can honestly state."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy.special import chdtrc, fdtrc

from core.arrays import Floats, Ints
from core.differences import Difference
from core.fitting.fit import InSample
from core.inference.wald import Wald, wald
from core.methods import CovarianceKind
from core.models.estimator import Estimator, Trained, estimator_of
from core.records import Record
from core.terms.design import Design
from core.terms.model_data import ModelData
from core.titles import ERROR_NAMES, ERROR_TITLES

INTERCEPT = "(Intercept)"
SHAPES = ("transforms", "splines", "interactions", "smooths")
FEW_ROWS = 15
MAX_EXPONENT = 700  # exp overflows just above this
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
    se_two_way: float | None = None
    df: float | None = None  # of the t distribution behind the interval and the p-value
    low: float | None = None  # the 95% interval
    high: float | None = None
    p_value: float | None = None
    selection_frequency: float | None = None
    flag: Literal["aliased", "diverges", "selected", "smoothed", "lone"] | None = None

    @property
    def name(self) -> str:
        return self.term if self.output is None else f"{self.term} ({self.output})"

    @property
    def standardised(self) -> float:
        """The change in the linear predictor per standard deviation of the term."""
        return self.estimate * self.spread

    def ratio(self, name: str = "estimate") -> float | None:
        """exp of the estimate or of an end of its interval, for a term other than a constant."""
        value = getattr(self, name)
        return None if value is None or self.column is None else math.exp(min(value, MAX_EXPONENT))


class Effect(Record):
    """An average marginal effect, in the target's units or as a probability."""

    term: str  # such as "x", or "column=level" against the reference
    column: str
    estimate: float
    se: float | None = None
    low: float | None = None
    high: float | None = None
    sentence: str = ""
    ratio: str = ""  # the same as an odds ratio, rate ratio or percent change, if it has one


class ColumnTest(Record):
    """Wald's test of all a column's terms: F where the dispersion is estimated, and else χ²."""

    column: str
    statistic: float
    df: int
    p_value: float


class Importance(Record):
    """How much the held-out loss rises when a column's values are shuffled."""

    column: str
    rise: Difference


class StandardErrors(Record):
    """Those behind a run's intervals and p-values."""

    kind: Literal[CovarianceKind, "two_way"]
    reason: str = ""  # why, as the rest of a sentence
    warning: str = ""  # a sentence on what they still cannot do
    time: str | None = None  # the column that orders the rows for Newey-West
    crossed: str | None = None  # the second grouping of two-way errors
    cautious: bool = False  # a term that rests on a few rows gets their degrees of freedom

    @property
    def field(self) -> str:
        """Of `Coefficient`."""
        return _field(self.kind)

    @property
    def header(self) -> str:
        """Of its column in a table."""
        return "Std. error" if self.kind == "classical" else f"{ERROR_NAMES[self.kind]} error"

    @property
    def text(self) -> str:
        lead = f"Intervals and p-values use {ERROR_TITLES[self.kind]} standard errors"
        return f"{', '.join(filter(None, [lead, self.reason]))}. {self.warning}".strip()


def _field(kind: str) -> str:
    return "se" if kind == "classical" else f"se_{kind}"


def cr2_tests(fit: InSample) -> Wald:
    return estimator_of(fit.spec).wald(fit.data, fit.trained, "cr2")


def has_cr2(fit: InSample) -> bool:
    return fit.cases.clusters is not None and _suits_cr2(fit.cases.clusters)


def _suits_cr2(clusters: Ints) -> bool:
    """With thousands of even clusters it is CR1 to three digits, and far slower."""
    sizes = np.bincount(clusters)
    return (
        len(sizes) <= MAX_CR2_CLUSTERS or len(clusters) ** 2 / float(sizes @ sizes) < FEW_CLUSTERS
    )


def coefficient_table(
    fit: InSample,
    errors: StandardErrors | None,
    used: Wald | None,
    frequencies: Floats | None,
    *,
    every_kind: bool = True,
) -> tuple[Coefficient, ...]:
    """Without `every_kind`, it has only the classical errors and those in use."""
    columns = {"estimate": fit.trained.solution.parameters}
    if errors and used:
        columns = _columns(fit, errors, used, every_kind)
    if frequencies is not None:
        ends = 1, len(fit.trained.solution.cuts)
        columns["selection_frequency"] = np.pad(frequencies, ends, constant_values=np.nan)
    terms, spreads = (INTERCEPT, *fit.design.terms), np.append(np.nan, fit.spreads)
    sources = (None, *(group.name for group in fit.design.term_groups))
    if fit.trained.solution.cuts:
        cuts = [f"{low}|{high}" for low, high in pairwise(fit.cases.classes)]
        terms, sources = (*terms, *cuts), (*sources, *[None] * len(cuts))
        spreads = np.append(spreads, np.full(len(cuts), np.nan))
    aliased = {term + 1 for term in fit.aliased if errors}

    def row(term: int, output: str | None, *place: int) -> Coefficient:
        values = {name: float(array[term, *place]) for name, array in columns.items()}
        flag = (
            "aliased" if term in aliased else "diverges" if np.isnan(values["estimate"]) else None
        )
        if not flag and np.isfinite(values.get("se", np.nan)) and np.isnan(values["low"]):
            flag = "lone"
        if flag == "aliased" and not fit.lacks_rows:
            values["estimate"] = np.nan
        named = {"term": terms[term], "column": sources[term], "flag": flag, "output": output}
        return Coefficient.model_validate(named | values | {"spread": float(spreads[term])})

    listed = range(
        bool(fit.spec.absorb or fit.trained.solution.cuts) or not fit.spec.intercept, len(terms)
    )
    if columns["estimate"].ndim == 1:
        table = tuple(row(term, None) for term in listed)
    else:
        outputs = enumerate(fit.trained.predictor.outputs)
        table = tuple(row(t, name, k) for k, name in outputs if name is not None for t in listed)
    screened = fit.screening and fit.screening[-1].removed
    added = {option: own for option, own in fit.spec.searched.items() if option in SHAPES}
    chosen = {
        ":".join(each) if isinstance(each, list) else each for own in added.values() for each in own
    }
    chosen |= {
        name
        for each in (*added.get("interactions", ()), *added.get("smooths", ()))
        for name in each
    }
    table = _untested(table, set(sum(fit.spec.smooths, ())), "smoothed")
    return _untested(
        table, set(filter(None, sources)) - {*fit.spec.focus} if screened else chosen, "selected"
    )


def wald_tests(
    estimator: Estimator,
    data: ModelData,
    trained: Trained,
    errors: StandardErrors,
    contrasts: Floats | None = None,
) -> Wald:
    def under(kind: CovarianceKind, **changes: object) -> Wald:
        cases = data.cases.under(data.spec.model_copy(update=changes))
        return estimator.wald(replace(data, cases=cases), trained, kind, contrasts)

    if errors.kind != "two_way":
        test = under(errors.kind, order_by=errors.time)
        if errors.cautious and trained.working and not trained.solution.cuts:
            rows = trained.working.effective_rows(contrasts)
            skewed = data.spec.offers("numbers") and not data.spec.offers("least_squares")
            few = rows < (test.df if skewed else FEW_ROWS)
            return wald(test.estimate, test.se, np.where(few, rows, test.df), *test.covariances)
        return test
    # Cameron, Gelbach and Miller's (2011), and never less than either one-way error.
    ways = [data.spec.groups, errors.crossed]
    first, second = (
        under("cr2" if _suits_cr2(data.cases.codes(str(way))) else "cluster", groups=way)
        for way in ways
    )
    parts = np.square([first.se, second.se])
    both = np.fmax(parts.sum(axis=0) - under("hc3").se ** 2, parts.max(axis=0))
    df = parts.sum(axis=0) ** 2 / (parts[0] ** 2 / first.df + parts[1] ** 2 / second.df)
    return wald(
        first.estimate,
        np.sqrt(both),
        np.minimum(df, np.where(parts[0] > parts[1], first.df, second.df)),
        *first.covariances,
        *second.covariances,
    )


def coefficient_tests(fit: InSample, errors: StandardErrors) -> Wald:
    if errors.kind == "cr2":
        return fit.once(cr2_tests)
    used = wald_tests(estimator_of(fit.spec), fit.data, fit.trained, errors)
    if errors.kind == "cluster" and has_cr2(fit):  # which knows the terms that have no test
        return wald(used.estimate, used.se, used.df + 0 * fit.once(cr2_tests).df, *used.covariances)
    return used


def _columns(
    fit: InSample, errors: StandardErrors, used: Wald, every_kind: bool
) -> dict[str, Floats]:
    kinds: set[CovarianceKind] = {"classical"}
    if every_kind and fit.spec.offers("numbers"):
        kinds.add("hc3")
    if every_kind and fit.cases.clusters is not None:
        kinds.add("cluster")
    estimator = estimator_of(fit.spec)
    tests: dict[str, Wald] = {
        kind: estimator.wald(fit.data, fit.trained, kind) for kind in kinds - {errors.kind}
    }
    if every_kind and has_cr2(fit):
        tests["cr2"] = fit.once(cr2_tests)
    tests[errors.kind] = used
    columns = {name: getattr(used, name) for name in ("estimate", "low", "high", "p_value")}
    if not np.isinf(used.df).all():
        columns["df"] = used.df
    return columns | {_field(kind): test.se for kind, test in tests.items()}


def untested_columns(design: Design, table: Collection[Coefficient]) -> set[str]:
    """Those with a term that has no valid test, other than a redundant one."""
    flagged = {c.column for c in table if c.flag not in (None, "aliased")}
    return {name for group in design.groups if group.name in flagged for name in group.columns}


def leading_columns(
    design: Design, table: Collection[Coefficient], focus: Collection[str], most: int
) -> list[str]:
    """The focus, and the `most` columns with the largest standardised terms, in their own order."""
    sources, sizes = {group.name: group.columns for group in design.groups}, Counter[str]()
    for coefficient in table:
        for name in sources.get(coefficient.column or "", ()):
            sizes[name] += np.nan_to_num(abs(coefficient.standardised), nan=1e9)
    chosen = {name for name, _ in sizes.most_common(most)}
    names = [*focus, *(name for name in design.by_column if name in chosen)]
    return [name for name in dict.fromkeys(names) if name in sizes]


def column_tests(
    fit: InSample, errors: StandardErrors, used: Wald, table: Collection[Coefficient]
) -> tuple[ColumnTest, ...]:
    places, tests = np.arange(used.se.size).reshape(used.se.shape), []
    untested, terms = untested_columns(fit.design, table), defaultdict[str, list[int]](list)
    for group in fit.design.groups if used.covariances else ():
        for name in group.columns:
            terms[name] += [1 + term for term in group.indices if term not in fit.aliased]
    by_f = fit.family.dispersion is None and not fit.spec.offers("counts")
    for name, own in terms.items():
        if not own or name in untested:
            continue
        tested = places[own] if places.ndim == 1 else places[own, 1:].ravel()
        (statistic, df), q = used.joint(tested), len(tested)
        # Hotelling's correction, where the covariance itself rests on few groups or moments.
        spare = df - (q - 1) * (errors.kind not in ("classical", "hc3"))
        chance = (
            chdtrc(q, statistic) if np.isinf(df) else fdtrc(q, spare, statistic * spare / df / q)
        )
        if np.isfinite(chance):
            tests.append(
                ColumnTest(column=name, statistic=statistic / q**by_f, df=q, p_value=chance)
            )
    return tuple(tests)


def _untested(
    table: tuple[Coefficient, ...], names: Collection[str], flag: str
) -> tuple[Coefficient, ...]:
    """A term that was chosen on these rows would pass a test too often, and one that has a
    smooth curve too is only part of an effect.
    """
    untested = dict.fromkeys(
        ("low", "high", "p_value"), np.nan if table[0].se is not None else None
    )
    return tuple(
        c.replacing(**untested, flag=c.flag or flag)
        if c.column in names and (c.se is not None or flag == "smoothed")
        else c
        for c in table
    )
