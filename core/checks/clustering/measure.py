"""How much the rows of one group share their errors, and what that does to the coefficients.

Identifiers, categories, dates and numbers that repeat are tried as labels, from 8 groups up (5 if
the name suggests a label). One is taken as `groups` when its rows share errors enough to change an
interval. Whole numbers count only if neighbouring values have unrelated errors, since a
measurement's lie on a curve. Of nested labels, the larger groups are taken if they matter too.

Without any label, a fine-grained feature that repeats together with others stands in for one.

A code then leaves the features, and a measurement of the groups stays. A category stays too,
unless it would absorb such a measurement or the target. Codes named as identifiers, and a few
numbers that go with runs of consecutive groups, become categories (`categorical`). A row with no
label is a group of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc, chdtri

from core.arrays import Floats, Ints, is_constant_within
from core.checks.autocorrelation.lags import lag_after, lag_correlation
from core.checks.clustering.labels import MANY_GROUPS, MIN_GROUPS, Label, labels
from core.checks.common.significance import SURE
from core.data.cells import numbers
from core.data.times import time_columns
from core.families.binomial import BINOMIAL
from core.families.gaussian import GAUSSIAN
from core.fitting.fit import InSample
from core.inference.clustered import intraclass_correlation
from core.inference.wald import wald
from core.inference.working_fit import WorkingFit
from core.solvers.linalg.matrix import Matrix
from core.solvers.linalg.row_products import add_powers

MAX_TERMS = 10  # whose design effects are measured
MIN_SPARE_SHARE = 0.25  # with less, the fit has used up the errors, and the target stands in
# The level of the test and the least design effect. A name that says "group" needs only a hint.
NAMED, CATEGORY, NUMBER = (0.05, 1.1), (0.01, 1.3), (0.001, 1.3)
HINT, FEW = 0.05, 16
MIN_RHO = 0.1
MAX_DEGREE, VERY_ROUGH = 12, 4.0
STAYS_ROUGH = 0.5  # of the excess between a code's values, once a smooth curve is taken out


@dataclass(frozen=True, eq=False)
class Grouping:
    label: Label
    correlation: float  # of two errors in one group
    design_effect: float  # the largest factor by which a variance is understated
    term: str | None  # whose variance that is; None for the mean
    slope_effects: dict[str, float]  # the same for each slope that was measured
    p_value: float
    plausible: bool  # it labels groups, and is no measurement
    clear: bool  # and they matter

    @property
    def column(self) -> str:
        return self.label.column

    @property
    def slope_effect(self) -> float:
        return max(self.slope_effects.values(), default=1.0)

    def lies_within(self, other: "Grouping") -> bool:
        """Whether each of its groups is a part of one of `other`'s, as dates are of years."""
        own, theirs = self.label, other.label
        return len(own.sizes) > len(theirs.sizes) and is_constant_within(theirs.codes, own.codes)

    def beyond(self, other: "Grouping") -> float:
        """The largest factor by which a variance is understated, if `other` is allowed for."""
        if self is other or self.lies_within(other):
            return 1.0
        allowed = other.slope_effects
        own = (effect / max(allowed.get(k, 1), 1) for k, effect in self.slope_effects.items())
        return max(own, default=1.0)


def error_model(fit: InSample) -> WorkingFit:
    """A fit with one error a row."""
    working, weights = fit.plain.working, fit.cases.weights
    roomy = fit.matrix.shape[1] - len(fit.aliased) < (1 - MIN_SPARE_SHARE) * len(fit.cases)
    if working and roomy and not working.perfect:
        return working
    y, X = fit.response, fit.matrix
    if fit.spec.offers("class_probabilities"):
        y = 1.0 * (y == np.bincount(y.astype(np.int64)).argmax())
        if roomy and not fit.separated:
            return WorkingFit.of(BINOMIAL, X, y, weights, ridge=1e-6)
    family = BINOMIAL if fit.cases.classes else fit.family
    return WorkingFit.of(family, Matrix(np.empty((len(y), 0)), offset=fit.cases.offset), y, weights)


def _scores(fit: InSample) -> dict[str | None, Floats]:
    """Each row's part in the error of the mean, and of some slopes."""
    model = fit.once(error_model)
    scores: dict[str | None, Floats] = {None: model.scores}
    basis, groups = model.basis, fit.design.term_groups
    terms = np.flatnonzero(basis.whitener.any(axis=1)).tolist()
    # A level's own coefficient says little about the model as a whole.
    terms = [term for term in terms if len(groups[term].levels) <= MAX_TERMS]
    if terms := sorted(terms, key=lambda term: groups[term].categorical)[:MAX_TERMS]:
        for term, own in zip(terms, basis.whitener[terms] @ basis.whitener.T, strict=True):
            scores[fit.design.terms[term]] = basis.combine(model.matrix, own) * model.scores
    return scores


def groupings(fit: InSample) -> list[Grouping]:
    """Beyond the spec's own groups and copies. The clear ones come first, the likeliest leading."""
    found = fit.once(labels)
    scores = cache(partial(_scores, fit))  # large, so made only if needed and not kept
    measured = [_measure(fit, label, scores, fit.cases.clusters, len(found)) for label in found]
    return sorted(
        measured,
        key=lambda g: (
            not g.clear,
            g.label.is_time,
            not g.label.like_a_code,
            not g.label.named,
            g.label.numeric and not g.label.counts_groups,
            g.p_value,
            -g.design_effect,
        ),
    )


def measure(fit: InSample, label: Label, known: Ints | None = None) -> Grouping:
    """Of one label, beyond the clusters that are `known`."""
    return _measure(fit, label, partial(_scores, fit), known, 1)


def _measure(
    fit: InSample,
    label: Label,
    scores: Callable[[], dict[str | None, Floats]],
    known: Ints | None,
    tried: int,
) -> Grouping:
    """A test of the variance of the scores, after MacKinnon, Nielsen and Webb (2023)."""
    model, codes = fit.once(error_model), label.codes
    cells = None if known is None else pd.factorize(known * len(label.sizes) + codes)[0]
    level, least = _bar(label)
    tried = 1 if (level, least) == NAMED else tried
    tests: dict[str | None, tuple[float, float]] = {
        None: _excess(model.scores, codes, cells, known)
    }
    plausible = label.could_be_units
    if label.is_time and not label.is_category_term:
        # Errors that carry over from one period to the next are a drift, which has its own check.
        plausible = known is not None or (label.is_calendar and not _carries_over(model, label))
    if label.numeric and not label.is_category_term and (level, least) != NAMED:
        plausible = plausible and tests[None][1] < HINT and _is_rough(model, label)
    if (
        plausible
        and label.numeric
        and not (label.is_id or label.arranged)
        and len(label.sizes) < MANY_GROUPS
    ):
        plausible = not has_slope(fit, label)
    if label.numeric and label.counts_groups and label.arranged and len(label.sizes) < FEW:
        level, tried = max(level, HINT), 1  # so few groups give a test little power
    for term, own in scores().items() if plausible else ():
        if term is not None and (term != label.column or known is not None):
            tests[term] = _excess(own, codes, cells, known)
    # The mean gets half of the level, and the slopes share the rest.
    chances = [p * 2 * (1 if t is None else len(tests) - 1) for t, (_, p) in tests.items()]
    p_value = min(1.0, min(chances) * tried)
    slopes = {term: effect for term, (effect, _) in tests.items() if term is not None}
    term = max(slopes, key=slopes.__getitem__, default=None)
    term = term if slopes.get(term or "", 1.0) >= least else None
    effect = tests[term][0]
    correlation = intraclass_correlation(model.residuals, codes)
    clear = plausible and p_value < level and effect >= least
    if label.is_category_term and known is None and not clear:
        clear = _drifts_within(model, label)
    return Grouping(label, correlation, effect, term, slopes, p_value, plausible, clear)


def _bar(label: Label) -> tuple[float, float]:
    if label.is_category_term:
        return CATEGORY
    numbered = not label.numeric or (label.counts_groups and label.like_a_code)
    if label.is_id or (label.named and (numbered or label.arranged)):
        return NAMED
    return CATEGORY if numbered else NUMBER


def _excess(
    scores: Floats, codes: Ints, cells: Ints | None, known: Ints | None
) -> tuple[float, float]:
    """The design effect of summing by `codes`, and its chance if the `cells` were independent."""
    allowed = _length(scores if known is None else np.bincount(known, scores))
    if cells is not None:
        scores = np.asarray(np.bincount(cells, scores), dtype=np.float64)
        codes = codes[np.unique(cells, return_index=True)[1]]
    sums = np.zeros((codes.max() + 1, 3))
    add_powers(sums, codes, scores)
    total, grouped = sums[:, 1].sum(), _length(sums[:, 0])
    spread = _length(sums[:, 1]) - sums[:, 2].sum()
    if not allowed or spread <= 1e-12 * total**2:
        return 1.0, 1.0
    df = total**2 / spread
    return max(float(1 + (grouped - total) / allowed), 0.0), float(chdtrc(df, df * grouped / total))


def _length(values: NDArray[Any]) -> float:
    """Squared."""
    return float(values @ values)


def crossing(fit: InSample) -> Grouping | None:
    """A second grouping beside the spec's, such as years beside firms. A hint is enough.

    Of nested ones it is the larger, and of others the one that leaves the least understated.
    """
    hinted = [
        each
        for each in (fit.once(groupings) if fit.spec.groups else ())
        if each.plausible
        and each.p_value < 2 * HINT
        and each.slope_effect >= CATEGORY[1]
        and not each.label.is_category_term
        and (each.label.named or not _measures_groups(fit, each.label))
    ]

    def merit(own: Grouping) -> tuple[bool, bool, float]:
        covered = any(each.clear and own.lies_within(each) for each in hinted)
        # Rounded, so that of two columns that label the same groups the likelier label is taken.
        return own.clear, not covered, -round(max(each.beyond(own) for each in hinted), 3)

    return max(hinted, key=merit, default=None)


def has_slope(fit: InSample, label: Label) -> bool:
    """Whether the groups' effects rise or fall with their numbers, as a measurement's may."""
    model, terms = fit.once(error_model), fit.design.terms
    values, effects = (
        np.nan_to_num(numbers(label.cases.column(label.column))),
        model.working_residuals,
    )
    if label.column in terms[: len(model.coefficients)]:
        effects = effects + model.coefficients[terms.index(label.column)] * values
    weights = np.bincount(label.codes, model.working_weights)
    x, y = (
        np.bincount(label.codes, v * model.working_weights) / weights for v in (values, effects)
    )
    line = WorkingFit.of(GAUSSIAN, x[:, None], y, np.sqrt(weights))
    test = wald(line.solution.parameters, line.vcov().se, line.df)
    return bool(test.p_value[1] < (SURE if len(x) >= MIN_GROUPS else HINT))


def _measures_groups(fit: InSample, label: Label) -> bool:
    return label.numeric and is_constant_within(label.codes, fit.cases.codes(str(fit.spec.groups)))


def _carries_over(model: WorkingFit, label: Label) -> bool:
    moments = label.cases.timed_by(label.column).moments
    means = np.bincount(moments, model.residuals) / np.bincount(moments)
    lag = lag_correlation(means - means.mean(), bias=-1 / len(means))
    return lag.rho > 0 and lag.p_value < 2 * HINT


def _drifts_within(model: WorkingFit, label: Label) -> bool:
    """Whether it labels the units of a panel, whose errors carry over from period to period."""
    cases = label.cases.revised(groups=label.column)
    for time, _ in time_columns(cases) if label.named or label.arranged else ():
        order = np.lexsort((cases.timed_by(time).moments, label.codes))
        lag = lag_after(model.residuals[order], np.empty((len(order), 0)), label.codes[order])
        if lag.p_value < CATEGORY[0] and lag.rho > MIN_RHO:
            return True
    return False


def _is_rough(model: WorkingFit, label: Label) -> bool:
    """Whether neighbouring numbers have unrelated errors. Those of a measurement lie on a curve."""
    count, codes = len(label.sizes), label.codes
    weights = np.bincount(codes, model.working_weights)
    means = np.bincount(codes, model.scores) / weights
    degree = min(count // 4, MAX_DEGREE)
    curve = np.polynomial.Chebyshev.fit(np.arange(count), means, degree, w=np.sqrt(weights))
    noise = np.mean(model.residuals**2) / weights
    before = np.average(means**2 / noise, weights=weights)
    left = (means - curve(np.arange(count))) ** 2 / noise * count / (count - degree - 1)
    # The median, since a single special value such as zero would raise the mean.
    usual = np.quantile(left, 0.5, weights=weights, method="inverted_cdf") / chdtri(1, 0.5)
    after = np.average(left, weights=weights)
    if count < FEW and label.arranged:
        return bool(after >= STAYS_ROUGH / 4 * before)
    if count >= 4 * MAX_DEGREE and label.counts_groups and usual >= VERY_ROUGH:
        return True  # neighbouring places are often numbered together, and are alike too
    return bool(after - 1 >= STAYS_ROUGH * (before - 1) and usual >= min(np.sqrt(after), 2))
