"""The rows that disagree with the rest of the table, and the fit without them.

Rows are found on the unpenalised model. A fit that resists them is made on a sample, and then
every row of the table is held against it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from core.arrays import Floats, Ints
from core.checks.common.refits import without_rebalancing
from core.checks.common.significance import SURE, VISIBLE
from core.checks.influence.deletion import Deletion, Pulls, deletion, row_pulls
from core.checks.influence.outliers import (
    FAR_IN_COLUMN,
    MAD_TO_SD,
    TAIL_SPACINGS,
    Rows,
    Trial,
    alignment_p_value,
    excess_p_value,
    jointly_influential,
    resistant_fit,
    standing_apart,
)
from core.checks.influence.tail import Continued, continued
from core.data.sampling import sample_rows
from core.fitting.fit import Fit

OUTLYING = 0.001  # the two-sided chance below which a row may belong to a wrong group
ALIGNED = 0.001  # strict, since columns with long tails put some rows far out anyway
FAR_ALONG = 2.0  # SDs, in the direction that the outlying rows tilt the fit
NEARBY = 0.3  # of the suspects' distance from a column's mean
MAX_SHARE = 0.12  # more rows than this are part of the population
SAMPLE_ROWS, BINARY_SAMPLE_ROWS, ROWS_PER_TERM = 4_000, 10_000, 8
MAX_TERMS = 1_000  # past this, the refits outweigh the whole diagnosis
MIN_SPARE_ROWS, MIN_SPARE_SHARE = 5, 0.25
POOL, NOTE_COOK = 100, 0.5
NEGLIGIBLE_LOSS, NEGLIGIBLE_SHIFT = 0.05, 0.03  # rows with less are not worth an exact refit
# A few rows of a long tail always escape a rough pattern; a real slip outweighs the whole tail.
MIN_TAIL_SHARE = 0.2
NO_ROWS = np.empty(0, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Influence:
    working: Pulls | None  # None when there are too few rows for an unpenalised fit
    without: Deletion | None = None
    proven: bool = False  # its rows disagree with the rest beyond chance
    tail: Continued | None = None  # the pattern that its rows merely continue


def wrong_rows(fit: Fit) -> Ints:
    """Indices into the cases of the rows to set aside before judging shape, ascending."""
    found = without_rebalancing(fit).once(influence)
    if found.without is None or not found.proven or found.tail or not found.without.visible:
        return NO_ROWS
    return np.sort(found.without.rows)


def influence(fit: Fit) -> Influence:
    total, terms = fit.matrix.shape
    spare = total - (terms - len(fit.aliased)) - 1
    if spare < max(MIN_SPARE_ROWS, MIN_SPARE_SHARE * total) or terms > MAX_TERMS:
        return _by_target_alone(fit)
    if fit.separation is not None and fit.separation.complete:
        return Influence(None)
    working = row_pulls(fit)
    if fit.plain.least_squares is not None and fit.plain.least_squares.perfect:
        return Influence(working)
    weights = fit.cases.weights_or_ones
    table = Rows(fit.matrix, fit.response, weights / weights.mean(), bool(fit.cases.classes))
    most = max(BINARY_SAMPLE_ROWS if table.binary else SAMPLE_ROWS, ROWS_PER_TERM * terms)
    sample = sample_rows(total, most, fit.spec.seed)
    if table.binary and total > most:
        # Rows of a rare class are too few to sample.
        rare = np.flatnonzero(table.y == (table.y.mean() < 0.5))
        if len(rare) * most < ROWS_PER_TERM * terms * total:
            sample = np.arange(total)
    suspects, proven = _suspects(table, sample, working)
    if not len(suspects):
        suspects, proven = _jointly_influential(fit, working), False
    if not len(suspects):
        return Influence(working)
    tail = _tail(table, sample, suspects)
    if tail is not None and tail.share < MIN_TAIL_SHARE:
        suspects, tail = suspects[~tail.rows], None
    return Influence(working, deletion(fit, suspects), proven, tail)


def _by_target_alone(fit: Fit) -> Influence:
    """With too many terms to hold a row against the others, a wild target still shows."""
    if fit.cases.classes or fit.spec.penalty_kind is None:
        return Influence(None)
    sizes = np.abs(fit.response - np.median(fit.response))
    order, scale = np.argsort(-sizes), MAD_TO_SD * np.median(sizes)
    most = int(MAX_SHARE * len(sizes)) if scale else 0
    apart = standing_apart(sizes[order] / (scale or 1), most, ALIGNED)
    return Influence(None, deletion(fit, order[:apart]) if apart else None, proven=bool(apart))


def _limit(chance: float, table: Rows, df: int) -> float:
    return -float(ndtri(chance / 2) if table.binary else stdtrit(df, chance / 2))


def _suspects(table: Rows, sample: Ints, working: Pulls) -> tuple[Ints, bool]:
    """The worst first, and whether chance is ruled out."""
    total = len(table.y)
    trial = resistant_fit(table.take(sample), working.leverage[sample], working.errors[sample])
    cut = _limit(VISIBLE / total if table.binary else OUTLYING, table, trial.df)
    outlying = np.flatnonzero(trial.studentized_residuals(table, exact=False) > cut)
    outlying = outlying[trial.studentized_residuals(table.take(outlying)) > cut]
    # A slip in a small level takes its whole level out of the resistant fit.
    worst = int(np.nan_to_num(np.abs(working.studentized)).argmax())
    if not table.binary and abs(working.studentized[worst]) > cut:
        outlying = np.union1d(outlying, [worst])
    rest = table.take(np.setdiff1d(sample, outlying, assume_unique=True))
    if not len(outlying) or len(rest.y) < len(sample) / 2 or (table.binary and not np.ptp(rest.y)):
        return NO_ROWS, False
    trial = Trial.of(rest)
    sizes = trial.studentized_residuals(table.take(outlying))
    order = np.argsort(-sizes)[: int((sizes > cut).sum())]
    outlying, sizes = outlying[order], sizes[order]
    if not len(outlying):
        return NO_ROWS, False
    if table.binary:
        return outlying, bool(sizes[0] > _limit(SURE / total, table, trial.df))
    chosen = _wrong_among(outlying, sizes, table, trial, working)
    proven = excess_p_value(sizes[chosen], total, trial.df) < SURE
    return _with_companions(table, sample, outlying[chosen]), proven


def _with_companions(table: Rows, sample: Ints, suspects: Ints) -> Ints:
    """Add the rows that share the suspects' far value and their error, and masked each other.

    Left among the rest, they would look like a curve that the suspects continue.
    """
    if not len(suspects):
        return suspects
    rest = table.X[np.setdiff1d(sample, suspects, assume_unique=True)]
    center, spread = rest.mean(axis=0), rest.std(axis=0)
    graded = ((rest != rest.min(axis=0)) & (rest != rest.max(axis=0))).any(axis=0)
    offsets = np.median(table.X[suspects], axis=0) - center
    distance = np.abs(offsets) / np.where(graded, spread, np.inf)
    term = int(distance.argmax())
    near = np.abs(table.X[:, term] - center[term] - offsets[term]) < NEARBY * abs(offsets[term])
    beside = np.setdiff1d(np.flatnonzero(near), suspects)
    group = np.append(suspects, beside)
    if distance[term] < FAR_IN_COLUMN or not len(beside) or len(group) > MAX_SHARE * len(table.y):
        return suspects
    trial, rows = Trial.of(table.take(np.setdiff1d(sample, group))), table.take(group)
    sizes = trial.studentized_residuals(rows) * np.sign(rows.y - trial.linear(rows.X))
    sizes *= np.sign(sizes[0])
    least = max(_limit(SURE, table, trial.df), float(np.median(sizes[: len(suspects)])) / 3)
    return np.append(suspects, beside[sizes[len(suspects) :] > least])


def _wrong_among(outlying: Ints, sizes: Floats, table: Rows, trial: Trial, working: Pulls) -> Ints:
    """Heavy tails make outliers too. Wrong rows stand apart from the tail, or pull one way."""
    total, most = len(table.y), max(int(MAX_SHARE * len(table.y)), 2)
    others = np.minimum(
        np.delete(trial.studentized_residuals(table, exact=False), outlying), sizes[-1]
    )
    kept = min(2 * TAIL_SPACINGS, len(others))
    next_largest = np.sort(np.partition(others, -kept)[-kept:])[::-1]
    apart = standing_apart(np.append(sizes, next_largest), min(len(sizes), most), SURE / 2)
    chosen = np.arange(len(sizes)) < apart
    rows = table.take(outlying)
    errors = np.sqrt(rows.w) * (rows.y - trial.linear(rows.X)) / trial.sigma
    basis = working.coordinates(rows.X, outlying)[:, 1:]
    tilt = errors @ basis
    if alignment_p_value(tilt, errors, total) < ALIGNED:
        along = np.sign(errors) * (basis @ tilt) * np.sqrt(total) / np.linalg.norm(tilt)
        if (far := along > FAR_ALONG).sum() <= most:
            chosen |= far
    # A mild outlier is not made wrong by the company of gross ones.
    chosen &= sizes > min(_limit(SURE / total, table, trial.df), sizes[0] / 2)
    shift = np.linalg.norm(errors[chosen] @ basis[chosen]) / np.sqrt(total)
    if shift < NEGLIGIBLE_SHIFT and errors[chosen] @ errors[chosen] < NEGLIGIBLE_LOSS * total:
        return NO_ROWS
    return np.flatnonzero(chosen)


def _jointly_influential(fit: Fit, working: Pulls) -> Ints:
    pool = np.flatnonzero(working.cook > 0)
    if not len(pool) or working.cook[pool].max() < NOTE_COOK:
        return NO_ROWS
    pool = pool[np.argsort(-working.cook[pool])[:POOL]]
    rss = None if fit.cases.classes else float(working.errors @ working.errors)
    basis = working.coordinates(fit.matrix[pool], pool)
    df = len(fit.cases) - working.parameters
    rows = pool[jointly_influential(basis, working.errors[pool], rss, df, NOTE_COOK)]
    return rows if np.ptp(np.delete(fit.response, rows)) else NO_ROWS


def _tail(table: Rows, sample: Ints, suspects: Ints) -> Continued | None:
    rest = np.setdiff1d(sample, suspects, assume_unique=True)
    rows = table.take(np.append(suspects, rest))
    limit = _limit(SURE / len(table.y), table, max(len(rest) - table.X.shape[1], 1))
    return continued(rows, np.arange(len(rows.y)) < len(suspects), limit)
