"""The rows that disagree with the rest of the table, and the fit without them.

Rows are found on the unpenalised model. A fit that resists them is made on a sample, and then
every row of the table is held against it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from core.arrays import Floats, Ints
from core.checks.common.refits import without_rebalancing
from core.checks.common.significance import SURE, VISIBLE
from core.checks.common.tails import tails
from core.checks.influence.deletion import Deletion, deletion
from core.checks.influence.outliers import (
    FAR_IN_COLUMN,
    MAD_TO_SD,
    TAIL_SPACINGS,
    alignment_p_value,
    error_sd,
    excess_p_value,
    jointly_influential,
    resistant_fit,
    standing_apart,
    studentized_residuals,
)
from core.checks.influence.tail import Continued, continued
from core.checks.missing_codes import coded_rows
from core.data.sampling import sample_rows
from core.fitting.fit import Fit
from core.inference.working_fit import WorkingFit

OUTLYING = 0.001  # the two-sided chance below which a row may belong to a wrong group
ALIGNED = 0.001  # strict, since columns with long tails put some rows far out anyway
FAR_ALONG = 2.0  # SDs, in the direction that the outlying rows tilt the fit
NEARBY = 0.3  # of the suspects' distance from a column's mean
MAX_SHARE = 0.12  # more rows than this are part of the population
# Rows are sampled, and more of them where an outcome says less because its dispersion is fixed.
SAMPLE_ROWS, FIXED_DISPERSION_ROWS, ROWS_PER_TERM = 4_000, 10_000, 8
ROWS_ABOVE_ZERO = 200  # from these alone a dispersion is learned
MAX_TERMS = 1_000  # past this, the refits outweigh the whole diagnosis
MIN_SPARE_ROWS, MIN_SPARE_SHARE = 5, 0.25
NEXT_LARGEST = 10_000  # rows among which the tail of the other errors is sought
POOL, NOTE_COOK = 100, 0.5
NEGLIGIBLE_LOSS, NEGLIGIBLE_SHIFT = 0.05, 0.03  # rows with less are not worth an exact refit
# A few rows of a long tail always escape a rough pattern; a real slip outweighs the whole tail.
MIN_TAIL_SHARE = 0.5
MANY_ZEROS, TOWERS, MAX_TOWERING = 0.1, 3.0, 0.02
LOG_EVIDENCE = 10.0  # χ² by which the log's likelihood must lead, on the other rows
NO_ROWS = np.empty(0, dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Influence:
    working: WorkingFit | None  # None when there are too few rows for an unpenalised fit
    without: Deletion | None = None
    proven: bool = False  # its rows disagree with the rest beyond chance
    tail: Continued | None = None  # the pattern that its rows merely continue
    ordinary: bool = False  # they are just the large values of a skewed or counted target
    on_log_scale: bool = False  # they disagree with the rest even there


def wrong_rows(fit: Fit) -> Ints:
    """Indices into the cases of the rows to set aside before judging shape, ascending."""
    if coded_rows(fit) is not None:
        return NO_ROWS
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
    working = fit.working.normalised
    if working.exact:
        return Influence(working)
    most = max(
        FIXED_DISPERSION_ROWS if fit.family.dispersion else SAMPLE_ROWS, ROWS_PER_TERM * terms
    )
    if fit.family.dispersion is None and working.distribution is not None:
        most = max(most, ROWS_ABOVE_ZERO * total // int(np.count_nonzero(fit.response)))
    # Rows of a rare class are too few to sample.
    too_rare = fit.cases.smallest_class() * most < ROWS_PER_TERM * terms * total
    sample = sample_rows(total, total if too_rare else most, fit.spec.seed)
    suspects, proven = _suspects(working, sample)
    if len(suspects) and (skewed := _within_tail(fit, working, sample, suspects)):
        return skewed
    if not len(suspects):
        suspects, proven = _jointly_influential(fit, working), False
    if not len(suspects):
        return Influence(working)
    tail = _tail(working, sample, suspects)
    if tail is not None and tail.share < MIN_TAIL_SHARE:
        suspects, tail = suspects[~tail.rows], None
    return Influence(working, deletion(fit, suspects), proven, tail)


def _within_tail(fit: Fit, working: WorkingFit, sample: Ints, suspects: Ints) -> Influence | None:
    """A skewed or counted target has large values by nature, so rows are judged on its log."""
    y, rest = fit.response, np.setdiff1d(sample, suspects, assume_unique=True)
    if not fit.family.quadratic or fit.spec.transformed or fit.spec.smooths or y.min() < 0:
        return None
    upper = working.residuals[suspects] > 0
    if y.min() == 0:
        if (np.mean(y == 0) < MANY_ZEROS and (y % 1).any()) or (
            tails(working.residuals[rest]).skew < 0 and np.mean(y == 0) < 0.5
        ):
            return None
        # A log cannot even out counts, so there a wrong value must tower over all the others.
        values = np.unique(y)[::-1]
        steps = np.flatnonzero(values[:-1] + 1 >= TOWERS * (values[1:] + 1))
        steps = steps[
            np.array(
                [
                    np.mean(y >= values[k]) <= MAX_TOWERING
                    or (k == 0 and np.sum(y == values[0]) <= 2)
                    for k in steps
                ],
                dtype=np.bool_,
            )
        ]
        wrong = suspects[y[suspects] >= values[steps[-1]]] if len(steps) else suspects[:0]
        if not len(wrong) and upper.mean() < 0.5:
            return None
    else:
        logged = working.refit(y=np.log(y))
        plain, log = (each.on_rows(rest).deviance for each in (working, logged))
        if len(rest) * np.log(plain / log) - 2 * np.log(y[rest]).sum() < LOG_EVIDENCE:
            return None
        wrong, proven = _suspects(logged, sample)
        if len(wrong) and (tail := _tail(logged, sample, wrong)) is not None:
            wrong = wrong[~tail.rows]
        wrong = wrong[np.isin(wrong, suspects)] if proven else NO_ROWS
    if len(wrong):
        return Influence(working, deletion(fit, wrong), proven=True, on_log_scale=True)
    return Influence(working, deletion(fit, suspects), ordinary=True)


def _by_target_alone(fit: Fit) -> Influence:
    """With too many terms to hold a row against the others, a wild target still shows."""
    if not fit.family.quadratic or fit.method.penalty is None:
        return Influence(None)
    sizes = np.abs(fit.response - np.median(fit.response))
    order, scale = np.argsort(-sizes), MAD_TO_SD * np.median(sizes)
    most = int(MAX_SHARE * len(sizes)) if scale else 0
    apart = standing_apart(sizes[order] / (scale or 1), most, ALIGNED)
    return Influence(None, deletion(fit, order[:apart]) if apart else None, proven=bool(apart))


def _limit(chance: float, trial: WorkingFit) -> float:
    """The size that a studentized residual passes with this chance."""
    df = np.inf if trial.family.dispersion else max(trial.df, 1)
    return -float(stdtrit(df, chance / 2))


def _suspects(table: WorkingFit, sample: Ints) -> tuple[Ints, bool]:
    """The worst first, and whether chance is ruled out."""
    total, fixed = len(table.response), table.family.dispersion is not None
    trial = resistant_fit(table, sample)
    cut = _limit(VISIBLE / total if fixed else OUTLYING, trial)
    rough = studentized_residuals(trial, table, exact=False)
    outlying = np.flatnonzero(rough > cut)
    outlying = outlying[studentized_residuals(trial, table, outlying) > cut]
    # A slip in a small level takes its whole level out of the resistant fit.
    if table.solved and (own := np.nan_to_num(np.abs(table.studentized))).max() > cut:
        outlying = np.union1d(outlying, [own.argmax()])
    rest = np.setdiff1d(sample, outlying, assume_unique=True)
    if (
        not len(outlying)
        or len(rest) < len(sample) / 2
        or (not table.solved and not np.ptp(table.response[rest]))
    ):
        return NO_ROWS, False
    trial = table.on_rows(rest)
    sizes = studentized_residuals(trial, table, outlying)
    order = np.argsort(-sizes)[: int((sizes > cut).sum())]
    outlying, sizes = outlying[order], sizes[order]
    if not len(outlying):
        return NO_ROWS, False
    if fixed:
        return outlying, bool(sizes[0] > _limit(SURE / total, trial))
    spared = max(total - len(outlying) - NEXT_LARGEST, 0)
    others = np.setdiff1d(np.argpartition(rough, spared)[spared:], outlying)
    chosen = _wrong_among(outlying, sizes, others, table, trial)
    proven = excess_p_value(sizes[chosen], total, max(trial.df, 1)) < SURE
    return _with_companions(table, sample, outlying[chosen]), proven


def _with_companions(table: WorkingFit, sample: Ints, suspects: Ints) -> Ints:
    """Add the rows that share the suspects' far value and their error, and masked each other.

    Left among the rest, they would look like a curve that the suspects continue.
    """
    X = table.matrix.dense
    if not len(suspects) or not X.size:
        return suspects
    rest = X[np.setdiff1d(sample, suspects, assume_unique=True)]
    center, spread = rest.mean(axis=0), rest.std(axis=0)
    graded = ((rest != rest.min(axis=0)) & (rest != rest.max(axis=0))).any(axis=0)
    offsets = np.median(X[suspects], axis=0) - center
    distance = np.abs(offsets) / np.where(graded, spread, np.inf)
    term = int(distance.argmax())
    near = np.abs(X[:, term] - center[term] - offsets[term]) < NEARBY * abs(offsets[term])
    beside = np.setdiff1d(np.flatnonzero(near), suspects)
    group = np.append(suspects, beside)
    if distance[term] < FAR_IN_COLUMN or not len(beside) or len(group) > MAX_SHARE * len(X):
        return suspects
    trial = table.on_rows(np.setdiff1d(sample, group))
    sizes = studentized_residuals(trial, table, group) * np.sign(_errors(trial, table, group))
    sizes *= np.sign(sizes[0])
    least = max(_limit(SURE, trial), float(np.median(sizes[: len(suspects)])) / 3)
    return np.append(suspects, beside[sizes[len(suspects) :] > least])


def _wrong_among(
    outlying: Ints, sizes: Floats, near: Ints, table: WorkingFit, trial: WorkingFit
) -> Ints:
    """Heavy tails make outliers too. Wrong rows stand apart from the tail, or tilt one way."""
    total = len(table.response)
    most = max(int(MAX_SHARE * total), 2)
    others = np.minimum(studentized_residuals(trial, table, near, exact=False), sizes[-1])
    kept = min(2 * TAIL_SPACINGS, len(others))
    next_largest = np.sort(np.partition(others, -kept)[-kept:])[::-1]
    apart = standing_apart(np.append(sizes, next_largest), min(len(sizes), most), SURE / 2)
    chosen = np.arange(len(sizes)) < apart
    errors, basis = _errors(trial, table, outlying), table.orthonormal(outlying)[:, 1:]
    tilt = errors @ basis
    if alignment_p_value(tilt, errors, total) < ALIGNED:
        along = np.sign(errors) * (basis @ tilt) * np.sqrt(total) / np.linalg.norm(tilt)
        if (far := along > FAR_ALONG).sum() <= most:
            chosen |= far
    # A mild outlier is not made wrong by the company of gross ones.
    chosen &= sizes > min(_limit(SURE / total, trial), sizes[0] / 2)
    # A normal score understates how hard a gross error in a skewed amount pulls on the fit.
    pulls = np.append(_pearson_errors(trial, table, outlying)[:apart], errors[apart:])[chosen]
    shift = np.linalg.norm(pulls @ basis[chosen]) / np.sqrt(total)
    if shift < NEGLIGIBLE_SHIFT and pulls @ pulls < NEGLIGIBLE_LOSS * total:
        return NO_ROWS
    return np.flatnonzero(chosen)


def _jointly_influential(fit: Fit, working: WorkingFit) -> Ints:
    pool = np.flatnonzero(working.cook > 0)
    if not len(pool) or working.cook[pool].max() < NOTE_COOK:
        return NO_ROWS
    pool = pool[np.argsort(-working.cook[pool])[:POOL]]
    rss = None if fit.family.dispersion else working.dispersion * working.df
    basis, errors = working.orthonormal(pool), working.residuals[pool]
    if working.quantile_residuals is not None:  # a large Pearson residual may be quite usual
        errors, rss = working.quantile_residuals[pool], None
    rows = pool[jointly_influential(basis, errors, rss, working.df, NOTE_COOK)]
    return rows if np.ptp(np.delete(fit.response, rows)) else NO_ROWS


def _pearson_errors(trial: WorkingFit, table: WorkingFit, rows: Ints) -> Floats:
    """Of these rows against `trial`, in its error SDs."""
    pearson = table.family.pearson_residuals(
        table.response[rows], trial.predict(table.matrix.take(rows))
    )
    return np.asarray(np.sqrt(table.prior_weights[rows]) * pearson / error_sd(trial))


def _errors(trial: WorkingFit, table: WorkingFit, rows: Ints) -> Floats:
    """The same, on a scale where sound errors are normal."""
    errors = _pearson_errors(trial, table, rows)
    if trial.distribution is None:
        return errors
    return np.asarray(np.sign(errors) * studentized_residuals(trial, table, rows, exact=False))


def _tail(table: WorkingFit, sample: Ints, suspects: Ints) -> Continued | None:
    rest = np.setdiff1d(sample, suspects, assume_unique=True)
    df = np.inf if table.family.dispersion else max(len(rest) - table.matrix.shape[1], 1)
    return continued(table, suspects, rest, -stdtrit(df, SURE / len(table.response) / 2))
