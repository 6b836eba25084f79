"""Rows that disagree with a fit to the other rows."""

import numpy as np
from scipy.special import bdtrc, betainc, fdtrc, ndtr, ndtri, stdtr

from core.arrays import Floats, Ints, RowIndex
from core.inference.working_fit import FULL_LEVERAGE, WorkingFit
from core.solvers.linalg.row_blocks import VALUE_NOISE

MAD_TO_SD = 1.4826
TRIMMED_SHARE = 0.06  # by each of three measures; larger groups can mask one another
FAR_IN_COLUMN, KEPT_SIZE, CONCENTRATION_STEPS = 2.5, 2.8, 2
REACH = 1.5  # standard errors of η
TAIL_SPACINGS = 30  # the next-largest errors, which show how fast the tail thins out


def error_sd(fit: WorkingFit) -> float:
    """√φ. Where the rows fit exactly, rounding must not pass for an error."""
    if fit.family.dispersion is not None:
        return float(np.sqrt(fit.dispersion))
    if not fit.family.quadratic:
        return float(np.fmax(np.sqrt(fit.dispersion), 1e-100))
    eta = fit.family.link(fit.response)
    noise = (1e-7 * eta.std() + VALUE_NOISE * abs(eta.mean())) * fit.prior_weights.mean() ** 0.5
    return float(np.fmax(np.sqrt(fit.dispersion), noise or 1e-100))


def studentized_residuals(
    trial: WorkingFit, table: WorkingFit, rows: RowIndex = slice(None), *, exact: bool = True
) -> Floats:
    """How many SDs these rows of `table` are from what `trial` predicts, without the sign.

    Where the dispersion is known, it is the normal quantile of the chance of the outcome seen.
    Without `exact`, it is a cheap upper bound that ignores the uncertainty of the prediction.
    """
    family, X, y = table.family, table.matrix.take(rows), table.response[rows]
    linear = trial.predict(X)
    variance = trial.prediction_variance(X) if exact else np.zeros(len(y))
    if (distribution := trial.distribution) is not None:
        # Skewed outcomes are held against their own distribution, at the likeliest η in reach.
        reach = REACH * np.sqrt(variance * trial.dispersion)
        sizes = np.ones(len(y)) if table.counts else table.prior_weights[rows]
        below, chance = y < family.mean(linear), np.empty(len(y))
        means = family.mean(np.where(below, linear - reach, linear + reach))
        low, high = ((means[own], sizes[own]) for own in (below, ~below))
        chance[below] = distribution.at_most(y[below], *low)
        chance[~below] = distribution.at_least(y[~below], *high)
        if family.dispersion is None and not table.response.all():
            # Where nearly all are zero, any amount is unlikely, so it is held against the others.
            least = np.full_like(high[0], table.response[table.response > 0].min())
            chance[~below] /= np.maximum(distribution.at_least(least, *high), 1e-100)
        return np.asarray(-ndtri(np.clip(chance, 1e-300, 0.5)))
    if family.dispersion is None:
        spread = np.sqrt(1 / table.prior_weights[rows] + variance * family.information(linear))
        return np.asarray(np.abs(family.pearson_residuals(y, linear)) / error_sd(trial) / spread)
    chance = family.tail_probability(y, linear)
    if exact:  # η may be on the row's own side after all
        chance = np.maximum(chance, ndtr(linear * family.free_direction(y) / np.sqrt(variance)))
    return np.asarray(-ndtri(np.clip(chance, 1e-300, 1) / 2))


def resistant_fit(table: WorkingFit, sample: Ints) -> WorkingFit:
    """Start without every sampled row that could be wrong, then take back those that agree."""
    X, n = table.matrix.dense[sample], len(sample)
    most = min(int(np.ceil(TRIMMED_SHARE * n)) + 1, (n - table.matrix.shape[1] - 1) // 6)
    spread = X.std(axis=0)
    distance = np.abs(X - X.mean(axis=0)) / np.where(spread, spread, np.inf)
    # The rows of a rare level are far in its dummy without being unusual.
    farthest = distance[:, ((X != 0) & (X != 1)).any(axis=0)].max(axis=1, initial=0)
    kept = np.ones(n, dtype=np.bool_)
    kept[np.argsort(-table.leverage[sample])[:most]] = False
    worst = np.argsort(-farthest)[:most]
    kept[worst[farthest[worst] > FAR_IN_COLUMN]] = False
    if table.family.dispersion is not None:  # large errors are then no sign of a wrong row
        return table.on_rows(sample[kept] if np.ptp(table.response[sample[kept]]) else sample)
    if table.distribution is not None:  # its largest errors are all among the rows above zero
        most = int(np.ceil(most * np.count_nonzero(table.response[sample]) / n))
    kept[np.argsort(-np.abs(table.residuals[sample]))[:most]] = False
    if not (table.solved or np.ptp(table.response[sample[kept]])):  # the trimming took every event
        return table.on_rows(sample)
    trial = table.on_rows(sample[kept])
    for _ in range(CONCENTRATION_STEPS):
        sizes = studentized_residuals(trial, table, sample)
        trial = table.on_rows(sample[sizes <= KEPT_SIZE * max(MAD_TO_SD * np.median(sizes), 1.0)])
    return trial


def excess_p_value(sizes: Floats, n: int, df: float) -> float:
    """The chance that n normal errors hold as many as large as these, whichever count is tried."""
    counts = np.arange(1, len(sizes) + 1)
    chances = bdtrc(counts - 1, n, 2 * stdtr(df, -np.sort(sizes)[::-1]))
    return float(np.min(chances * counts**2, initial=1.0))


def standing_apart(sizes: Floats, most: int, level: float) -> int:
    """How many of the descending sizes lie beyond a gap that no thinning tail would leave.

    In an exponential tail the gaps k(sₖ − sₖ₊₁) are independent and alike, so one against the mean
    of the next m is F(2, 2m). Normal tails leave smaller gaps still.
    """
    m = min(TAIL_SPACINGS, len(sizes) // 2)
    most = min(most, len(sizes) - m - 1)
    if most < 1:
        return 0
    gaps = -np.diff(sizes[: most + m + 1])
    # Ranks restart below the gap, as they would if the rows above it were not there.
    windows = np.lib.stride_tricks.sliding_window_view(gaps[1:], m)
    typical = np.maximum(windows @ np.arange(1, m + 1) / m, 1e-3)
    counts = np.arange(1, most + 1)
    chances = fdtrc(2, 2 * m, gaps[:most] * np.minimum(counts, 2) / typical)
    return int(counts[chances < level / np.minimum(counts, 3)].max(initial=0))


def alignment_p_value(tilt: Floats, errors: Floats, n: int) -> float:
    """The chance that errors at random rows tilt a fit as far: `tilt` (r,) is Qᵀ errors."""
    share, r = float(tilt @ tilt / (errors @ errors)), len(tilt)
    return float(betainc((n - r - 1) / 2, r / 2, max(1 - share, 0.0))) if r else 1.0


def jointly_influential(
    Q: Floats, e: Floats, rss: float | None, df: int, least: float
) -> list[int]:
    """Delete in turn the row of largest Cook's distance, while it is over `least` and 2 SDs out.

    Q (m, k) and e (m,) are some rows of an orthonormal basis and their weighted residuals. `rss`
    is None where the dispersion is 1.
    """
    H, e, taken = Q @ Q.T, e.copy(), list[int]()
    while len(taken) < min(5, df // 4):
        one_minus_leverage = np.where(np.diag(H) < FULL_LEVERAGE, 1 - np.diag(H), np.inf)
        one_minus_leverage[taken] = np.inf
        squares = e * e / one_minus_leverage / (1.0 if rss is None else rss / (df - len(taken)))
        cook = np.where(squares > 4, squares * np.diag(H) / one_minus_leverage / Q.shape[1], 0.0)
        row = int(cook.argmax())
        if cook[row] < (least / 2 if taken else least):
            break
        taken.append(row)
        if rss is not None and (rss := rss - e[row] ** 2 / one_minus_leverage[row]) <= 0:
            break
        e += H[row] * e[row] / one_minus_leverage[row]
        H += np.outer(H[row], H[row]) / one_minus_leverage[row]
    return taken
