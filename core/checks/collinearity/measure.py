"""The columns of a fit that repeat each other, exactly or nearly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # which loads each of its packages on first use
from scipy.special import fdtrc

from core.arrays import Floats, Ints
from core.checks.common.significance import SIGNIFICANCE
from core.fitting.fit import Fit
from core.fitting.statistics import column_gvif
from core.inference.collinearity import gvif, variance_proportions
from core.solvers.linalg.basis import factorise
from core.terms.design import TermGroup
from core.wording import number

HIGH_VIF = 10.0  # intervals are over three times wider than with unrelated columns
RAISED_VIF = 5.0  # over twice as wide
STEADY_VIF = 2.5  # what a remedy aims for
MAX_ALIASES = 20  # more equations than this are not read
MAX_ALIAS_PARTS = 6
ROUNDING = 1e-9  # of an equation's constant, relative to the values that it is left from
MAX_DROPPED = 20  # past this, a penalty is the better way out
MAX_DROPPING_WORK = 1e9  # each column dropped costs a matrix inverse
WEAK_EIGENVALUE = 0.2  # a VIF above 5 implies a direction at least this weak
INVOLVED_SHARE = 0.5  # Belsley's rule: half of a slope's variance comes from weak directions
LINKED_PARTIAL = 0.3  # a total and its parts show in partial correlations
LINKED_PAIRWISE = 0.7  # many near copies show only in plain ones
JITTER = 1e-10  # lets a singular correlation matrix be inverted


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


def dependence(fit: Fit) -> Dependence:
    groups, factors = fit.design.groups, fit.once(column_gvif)
    if np.isnan(list(factors.values())).all():
        return Dependence(factors, factors, ())
    correlation = fit.once(_untangled_correlation)
    if any(group.compound for group in groups):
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
            if value > limit and len(group.columns) == 1 and group.columns[0] not in fit.spec.focus
        ]
        if not over:
            return tuple(dropped)
        if len(dropped) * len(terms) ** 3 > MAX_DROPPING_WORK:
            break
        dropped.append(kept[min(over)[2]])
        kept = [group for group in kept if dropped[-1].columns[0] not in group.columns]
    return ()


def _untangled_correlation(fit: Fit) -> Floats:
    """With each curve made orthogonal within itself, and each interaction to its own columns."""
    if not any(group.compound for group in fit.design.groups):
        return fit.moments.correlation
    groups, triangle = fit.design.groups, fit.basis.triangle()
    # The triangular factor has the columns' inner products, in far fewer rows.
    columns = triangle.copy()
    for group in (group for group in groups if group.compound):
        parents = [j for g in groups if set(g.columns) < set(group.columns) for j in g.indices]
        columns[:, group.indices] = own_part(triangle, group.indices, parents)
    lengths = np.linalg.norm(columns, axis=0)
    columns /= np.where(lengths > 0, lengths, np.nan)
    return columns.T @ columns


def aliases(fit: Fit) -> tuple[Alias, ...]:
    """The first exact dependences, as equations in the columns' own units."""
    basis = fit.unweighted_basis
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


def dependence_labels(correlation: Floats, owners: Ints) -> Ints:
    """Give one label to groups that share a near dependence; `owners` (p,) is each term's group.

    Variance proportions say which terms are involved. They cannot tell two equally strong
    dependences apart, since their eigenvectors mix, so correlations say who goes with whom.
    """
    decomposition = variance_proportions(correlation)
    relative = decomposition.condition_indices**-2.0
    weak = relative * len(relative) <= WEAK_EIGENVALUE * relative.sum()
    involved = decomposition.proportions[weak].sum(axis=0) >= INVOLVED_SHARE

    R = np.nan_to_num(correlation)
    precision = np.linalg.inv(R + JITTER * np.eye(len(R)))
    scale = np.sqrt(np.abs(np.diag(precision)))
    linked = np.abs(precision) >= LINKED_PARTIAL * np.outer(scale, scale)
    linked |= np.abs(R) >= LINKED_PAIRWISE
    first, second = np.nonzero(linked & np.outer(involved, involved))
    graph = np.zeros((owners.max() + 1,) * 2, dtype=bool)
    graph[owners[first], owners[second]] = True
    return np.asarray(
        scipy.sparse.csgraph.connected_components(graph, directed=False)[1], dtype=np.int64
    )


def gvif_p_value(factor: float, df: int, terms: int, rows: int) -> float:
    """The chance of this GVIF if a group's `df` terms were unrelated to the other terms.

    1 / GVIF is Wilks' Λ, so this is Rao's F, which is exact for one or two terms.
    """
    others = terms - df
    spread = df**2 + others**2 - 5
    s = np.sqrt((df**2 * others**2 - 4) / spread) if spread > 0 else 1.0
    df1 = df * others
    df2 = (rows - 1 - (terms + 1) / 2) * s - df1 / 2 + 1
    if df1 < 1 or df2 <= 0:
        return 1.0
    return float(fdtrc(df1, df2, (factor ** (1 / s) - 1) * df2 / df1))


def own_part(X: Floats, own: Sequence[int], parents: Sequence[int]) -> Floats:
    """Orthonormal columns (n, len(own)) spanning what centred X[:, own] adds to X[:, parents].

    Those that add nothing are zero.
    """
    block = X[:, [*parents, *own]]
    whitened = factorise(block, intercept=False).whiten(block)
    if parents:
        inherited = factorise(X[:, parents], intercept=False).whiten(X[:, parents])
        whitened = whitened @ np.linalg.svd(whitened.T @ inherited)[0][:, inherited.shape[1] :]
    return np.pad(whitened, ((0, 0), (0, len(own) - whitened.shape[1])))


def ridge_inflation(fit: Fit, penalty: float) -> float:
    """The largest VIF under an L2 penalty: of (R + λI)⁻¹ R (R + λI)⁻¹ (Marquardt 1970)."""
    values, vectors = fit.once(_spectrum)
    penalty /= _curvature(fit)
    return float((vectors**2 @ (values / (values + penalty + JITTER) ** 2)).max())


def steadying_penalty(fit: Fit) -> float:
    """The least λ, and no less than the tuned one, that leaves no raised VIF."""
    tuned = fit.tuned["ridge"]
    grid = np.maximum(
        np.geomspace(1e-6, 1, 61) * max(_curvature(fit), 1), tuned.path.penalties[tuned.best]
    )
    return float(
        f"{next((k for k in grid if ridge_inflation(fit, k) <= STEADY_VIF), grid[-1]):.2g}"
    )


def _curvature(fit: Fit) -> float:
    """Of the loss in η. It is 1 for squared error, and where it is less a λ counts for more."""
    own = (
        fit.family.information(fit.linear)
        if fit.linear.ndim == 1
        else fit.expected * (1 - fit.expected)
    )
    return float(own.mean()) or 1.0


def _spectrum(fit: Fit) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(np.nan_to_num(fit.once(_untangled_correlation)))
    return np.maximum(values, 0), vectors
