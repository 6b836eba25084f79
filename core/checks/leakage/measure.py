"""How well each column predicts the target by itself."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import ndtr

from core.arrays import Floats, Ints
from core.checks.common.association import correlations, level_means, ranks
from core.checks.common.marginals import response_spread
from core.checks.target_type.kinds import kind_of
from core.fitting.fit import Fit
from core.metrics.losses import mean
from core.metrics.ranking import threshold_counts
from core.terms.design import TermGroup

SCREENING_ROWS = 1_000  # a near copy of the target stands out in any sample
MEASURING_ROWS = 10_000
SHORTLIST = 8
ROWS_PER_LEVEL = 20  # with fewer, a level's mean remembers the row that it predicts
EXTREME_ROWS = 3  # one far row can make any two columns correlate
ROWS_TO_TRIM = 50
FINE_BANDS = 0.85  # three equal bands hold 89% of the variance of the ranks; two hold 75%
NO_OVERLAP = 0.999  # of the rank correlation that bands of these sizes could reach
EXACT = 1e-6  # unexplained variance this small is rounding in the file
PART_OF_FORMULA = 0.002  # in SDs of the target; twice what that rounding can fake
SPARE_ROWS = 5  # with fewer, a model can fit exactly by having enough terms


@dataclass(frozen=True)
class ColumnScore:
    group: TermGroup
    score: float  # AUC, or the share of the variation in the target or its ranks
    by_rank: bool  # the ranks agree better than the values
    banded: bool  # its values cut the target into ranges that do not overlap
    chance: float  # of so close a rank agreement in an unrelated column


def single_column_scores(fit: Fit) -> list[ColumnScore]:
    """The columns closest to the target, the closest first."""
    groups = [group for group in fit.design.groups if len(group.columns) == 1]
    # Counts follow their exposure, which gives nothing away.
    if (kind := fit.once(kind_of)) and len(groups) > 1:
        groups = [group for group in groups if group.name != kind.size]
    if len(groups) > SHORTLIST:
        rows = fit.cases.sample(SCREENING_ROWS)
        values = np.column_stack([single_values(fit, group, rows) for group in groups])
        y, weights = fit.response[rows], _weights(fit, rows)
        closeness = np.maximum(
            np.abs(correlations(values, y, weights)),
            np.abs(correlations(ranks(values), ranks(y), weights)),
        )
        if several(fit):  # the classes' numbers mean nothing
            each = (correlations(ranks(values), 1.0 * (y == k), weights) for k in np.unique(y))
            closeness = np.linalg.norm(list(each), axis=0)
        groups = [groups[place] for place in np.argsort(-closeness)[:SHORTLIST]]
    rows = fit.cases.sample(MEASURING_ROWS)
    y_ranks = ranks(fit.response[rows])
    found = [_measure(fit, group, rows, y_ranks) for group in groups]
    if (offset := fit.cases.offset) is not None and not fit.cases.classes:
        # A column that goes with the offset is credited only with what it adds to it.
        left = 1 - correlations(ranks(offset[rows])[:, None], y_ranks)[0] ** 2
        found = [replace(each, score=max(1 - (1 - each.score) / (left or 1), 0)) for each in found]
    if (
        fit.spec.trials
    ):  # pooled shares are smooth by nature, so a column must tell single trials apart
        rate = mean(fit.response, fit.cases.weights)
        between = response_spread(fit) ** 2 / (rate * (1 - rate))
        found = [
            each
            if each.score > 1 - EXACT
            else replace(each, score=each.score * between, banded=False)
            for each in found
        ]
    return sorted(found, key=lambda each: (not each.banded, -each.score))


def single_values(fit: Fit, group: TermGroup, rows: Ints) -> Floats:
    """A column as one number a row: its value, or the target's mean at its level."""
    first, last = group.indices[0], group.indices[-1]
    if not group.categorical or first == last:
        return np.asarray(fit.matrix[rows, first])
    codes = group.codes(fit.matrix.take(rows)).astype(np.int64)
    well_filled = min(len(rows), fit.cases.smallest_class()) >= ROWS_PER_LEVEL * len(group.levels)
    seed = None if well_filled else fit.spec.seed
    return level_means(codes, fit.response[rows], _weights(fit, rows), seed)


def unexplained(fit: Fit) -> float:
    """The share of the target's variance that all the terms leave, per degree of freedom."""
    solved, weights = fit.plain.working and fit.working.solved, fit.cases.weights
    if solved is None or fit.lacks_rows or (spare := fit.working.df) < SPARE_ROWS:
        return np.nan
    return mean(solved.residuals**2, weights) / response_spread(fit) ** 2 * len(fit.cases) / spare


def formula(fit: Fit) -> list[TermGroup]:
    """The columns from which the target can be computed exactly, the largest part first."""
    if not unexplained(fit) <= EXACT:
        return []
    parts = np.abs(fit.plain.solution.coefficients) * fit.spreads / response_spread(fit)
    terms = [term for term in np.argsort(-parts) if parts[term] > PART_OF_FORMULA]
    return list(dict.fromkeys(fit.design.term_groups[term] for term in terms))


def several(fit: Fit) -> bool:
    return "class_probabilities" in fit.method.offers


def _worst_auc(fit: Fit, group: TermGroup, rows: Ints) -> float:
    """Of the classes that the column tells apart least well. One that stands apart is no leak."""
    y, labels = fit.response[rows], np.unique(fit.response[rows])
    if group.categorical:
        codes = group.codes(fit.matrix.take(rows)).astype(np.int64)
        members = (1.0 * (y == k) for k in labels)
        return min(
            threshold_counts(own, level_means(codes, own, None, fit.spec.seed)).auc
            for own in members
        )
    x = fit.matrix[rows, group.indices[0]]
    ordered = sorted(labels, key=lambda label: np.median(x[y == label]))
    pairs = ((np.isin(y, pair), pair[1]) for pair in pairwise(ordered))
    return min(threshold_counts(1.0 * (y[own] == high), x[own]).auc for own, high in pairs)


def _weights(fit: Fit, rows: Ints) -> Floats | None:
    return None if fit.cases.weights is None else fit.cases.weights[rows]


def _measure(fit: Fit, group: TermGroup, rows: Ints, y_ranks: Floats) -> ColumnScore:
    x, y, weights = single_values(fit, group, rows), fit.response[rows], _weights(fit, rows)
    x_ranks = ranks(x)
    in_order = float(correlations(x_ranks[:, None], y_ranks, weights)[0] ** 2)
    chance = float(2 * ndtr(-np.sqrt(in_order * (len(y) - 1))))
    if several(fit):
        auc = _worst_auc(fit, group, rows)
        chance = float(2 * ndtr(-(auc - 0.5) * np.sqrt(6 * fit.cases.smallest_class())))
        return ColumnScore(group, auc, by_rank=True, banded=False, chance=chance)
    if fit.scorer.skill == "auc":
        auc = threshold_counts(y, x, weights).auc
        return ColumnScore(group, max(auc, 1 - auc), by_rank=True, banded=False, chance=chance)
    usual = np.arange(len(y))
    if len(y) >= ROWS_TO_TRIM:
        usual = np.argpartition(np.abs(y - y.mean()), -EXTREME_ROWS)[:-EXTREME_ROWS]
    straight = float(correlations(x[:, None], y, weights)[0] ** 2)
    trimmed = correlations(x[usual, None], y[usual], _weights(fit, rows[usual]))[0] ** 2
    if trimmed < straight / 2:
        straight = float(trimmed)
    reachable = x_ranks.var() / (y_ranks.var() or np.inf)
    banded = FINE_BANDS <= reachable < NO_OVERLAP and (
        correlations(x_ranks[:, None], y_ranks)[0] ** 2 >= NO_OVERLAP * reachable
    )
    return ColumnScore(group, max(straight, in_order), in_order > straight, bool(banded), chance)
