"""The columns of a fit that repeat each other, exactly or nearly."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.data.design import TermGroup
from core.fitting.fit import Fit
from core.fitting.statistics import column_gvif
from core.solvers.basis import factorise
from core.stats.collinearity import gvif, moments
from core.stats.dependence import dependence_labels, gvif_p_value, own_part
from core.wording import number

HIGH_VIF = 10.0  # intervals are over three times wider than with unrelated columns
RAISED_VIF = 5.0  # over twice as wide
SIGNIFICANCE = 0.01  # shared among the columns
MAX_ALIASES = 20  # more equations than this are not read
MAX_ALIAS_PARTS = 6
ROUNDING = 1e-9  # of an equation's constant, relative to the values that it is left from
MAX_DROPPED = 20  # past this, a penalty is the better way out
MAX_DROPPING_WORK = 1e9  # each column dropped costs a matrix inverse


@dataclass(frozen=True)
class Cluster:
    """Columns in one near dependence, the most inflated first."""

    groups: tuple[TermGroup, ...]
    inflation: float
    proven: bool  # more than so few rows would give by chance


@dataclass(frozen=True)
class Dependence:
    """A column's own powers and interactions do not count against it."""

    gvif: dict[str, float]  # NaN when there are too many terms to say
    inflation: dict[str, float]  # GVIF^(1/df), which reads like a VIF whatever the terms
    clusters: tuple[Cluster, ...]  # the worst first


@dataclass(frozen=True)
class Alias:
    equation: str  # such as "total = a + b"
    groups: tuple[TermGroup, ...]  # that of the redundant term first


def lacks_rows(fit: Fit) -> bool:
    """Whether there are more coefficients than rows, which aliases terms whatever they hold."""
    return len(fit.design.terms) + fit.spec.intercept > len(fit.cases)


def chose_penalty(fit: Fit) -> bool:
    return fit.spec.penalty_kind is not None and not fit.spec.fallback


def source_columns(groups: tuple[TermGroup, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(column for group in groups for column in group.columns))


def dependence(fit: Fit) -> Dependence:
    groups, factors = fit.design.groups, fit.once(column_gvif)
    if np.isnan(list(factors.values())).all():
        return Dependence(factors, factors, ())
    correlation = fit.once(_untangled_correlation)
    if any(is_compound(group) for group in groups):
        values = gvif(correlation, [group.indices for group in groups])
        factors = dict(zip(factors, values.tolist(), strict=True))
    inflation = {group.name: factors[group.name] ** (1 / len(group.indices)) for group in groups}
    raised = [index for index, group in enumerate(groups) if inflation[group.name] > RAISED_VIF]
    if not raised:
        return Dependence(factors, inflation, ())

    rows, terms = fit.matrix.shape
    owners = np.repeat(np.arange(len(groups)), [len(group.indices) for group in groups])
    labels = dependence_labels(correlation, owners)
    clusters = []
    for label in np.unique(labels[raised]):
        members = [groups[index] for index in np.flatnonzero(labels == label)]
        members.sort(key=lambda group: -inflation[group.name])
        worst = members[0]
        chance = gvif_p_value(factors[worst.name], len(worst.indices), terms, rows)
        proven = chance < SIGNIFICANCE / len(groups)
        clusters.append(Cluster(tuple(members), inflation[worst.name], proven))
    clusters.sort(key=lambda cluster: (not cluster.proven, -cluster.inflation))
    return Dependence(factors, inflation, tuple(clusters))


def redundant_groups(fit: Fit, limit: float) -> tuple[TermGroup, ...]:
    """The columns to drop, in turn, until no inflation is over the limit; none if too many."""
    correlation, kept = fit.once(_untangled_correlation), list(fit.design.groups)
    dropped: list[TermGroup] = []
    while len(dropped) <= MAX_DROPPED:
        terms = [term for group in kept for term in group.indices]
        places = {term: place for place, term in enumerate(terms)}
        blocks = [tuple(places[term] for term in group.indices) for group in kept]
        inflation = gvif(correlation[np.ix_(terms, terms)], blocks) ** [1 / len(b) for b in blocks]
        over = [
            (len(group.indices), -value, place)
            for place, (group, value) in enumerate(zip(kept, inflation, strict=True))
            if value > limit and len(group.columns) == 1
        ]
        if not over:
            return tuple(dropped)
        if len(dropped) * len(terms) ** 3 > MAX_DROPPING_WORK:
            break
        dropped.append(kept[min(over)[2]])
        kept = [group for group in kept if dropped[-1].columns[0] not in group.columns]
    return ()


def is_compound(group: TermGroup) -> bool:
    """Whether it is a curve or an interaction, whose terms overlap by construction."""
    return len(group.columns) > 1 or (len(group.indices) > 1 and not group.categorical)


def _untangled_correlation(fit: Fit) -> Floats:
    """With each curve made orthogonal within itself, and each interaction to its own columns."""
    if not any(map(is_compound, fit.design.groups)):
        return fit.moments.correlation
    matrix, groups = fit.matrix.copy(), fit.design.groups
    for group in filter(is_compound, groups):
        parents = [
            index
            for other in groups
            if set(other.columns) < set(group.columns)
            for index in other.indices
        ]
        own = list(group.indices)
        matrix[:, own] = own_part(fit.matrix, own, parents, fit.cases.weights)
    return moments(matrix, fit.cases.weights).correlation


def aliases(fit: Fit) -> tuple[Alias, ...]:
    """The first exact dependences, as equations in the columns' own units."""
    solved = fit.plain.least_squares
    basis = solved.basis if solved else factorise(fit.matrix, intercept=fit.spec.intercept)
    terms, owners = fit.design.terms, fit.design.term_groups
    kept = np.delete(np.arange(len(terms)), list(basis.aliased))
    found = []
    for position, term in enumerate(basis.aliased[:MAX_ALIASES]):
        used = basis.combinations[:, position] != 0
        sources = kept[used]
        factors = basis.combinations[used, position] * basis.scale[term] / basis.scale[sources]
        parts = [(float(f), terms[source]) for f, source in zip(factors, sources, strict=True)]
        constant = float(basis.center[term] - factors @ basis.center[sources])
        size = np.abs(factors) @ (np.abs(basis.center) + basis.scale)[sources]
        if abs(constant) > ROUNDING * size or not parts:
            parts.insert(0, (constant, ""))
        groups = tuple(dict.fromkeys(owners[index] for index in (term, *sources)))
        found.append(Alias(f"{terms[term]} = {_sum(parts)}", groups))
    return tuple(found)


def _sum(parts: list[tuple[float, str]]) -> str:
    text = ""
    for factor, name in parts[:MAX_ALIAS_PARTS]:
        size = number(abs(factor), 4)
        if "." in size and "e" not in size:
            size = size.rstrip("0").rstrip(".")
        product = size if not name else name if size == "1" else f"{size} × {name}"
        text += (" − " if factor < 0 else " + ") + product
    if len(parts) > MAX_ALIAS_PARTS:
        text += f" + … ({len(parts) - MAX_ALIAS_PARTS:,} more)"
    return text[3:] if text.startswith(" + ") else "−" + text[3:]
