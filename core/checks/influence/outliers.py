"""Rows that disagree with a linear or logistic fit to the other rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import bdtrc, betainc, expit, fdtrc, ndtr, ndtri, stdtr

from core.arrays import Bools, Floats, Ints
from core.inference.working_fit import FULL_LEVERAGE
from core.solvers.glm.newton import logistic
from core.solvers.linalg.row_blocks import VALUE_NOISE

# On unit columns. It leaves a direction that no row informs with a huge variance, so that a row
# which alone has some level is never an outlier.
RIDGE = 1e-10
MIN_INFORMATION = 1e-12
MAD_TO_SD = 1.4826
TRIMMED_SHARE = 0.06  # by each of three measures; larger groups can mask one another
FAR_IN_COLUMN, KEPT_SIZE, CONCENTRATION_STEPS = 2.5, 2.8, 2
TAIL_SPACINGS = 30  # the next-largest errors, which show how fast the tail thins out


@dataclass(frozen=True, eq=False)
class Rows:
    X: Floats  # (n, p)
    y: Floats
    w: Floats
    binary: bool

    def take(self, rows: Ints | Bools) -> "Rows":
        return Rows(self.X[rows], self.y[rows], self.w[rows], self.binary)

    def adding(self, column: Floats) -> "Rows":
        return Rows(np.column_stack([self.X, column]), self.y, self.w, self.binary)


@dataclass(frozen=True, eq=False)
class Trial:
    """A quick fit with a constant, for judging rows; its coefficients are never reported."""

    center: Floats  # (p,)
    whitener: Floats  # (p, p)
    total: float  # of the working weights
    slopes: Floats
    level: float  # the linear predictor at the center
    sigma: float  # 1 for a logistic fit
    df: int

    @classmethod
    def of(cls, rows: Rows) -> Self:
        X, y, w = rows.X, rows.y, rows.w
        if rows.binary:
            solved = logistic(X, y, w)
            chance = expit(X @ solved.coefficients + solved.intercept)
            w = w * np.maximum(chance * (1 - chance), MIN_INFORMATION)
        center = X[0] + w @ (X - X[0]) / w.sum()
        Z = (X - center) * np.sqrt(w)[:, None]
        gram = Z.T @ Z
        scale = np.sqrt(np.where(np.diag(gram) > 0, np.diag(gram), 1.0))
        values, vectors = np.linalg.eigh(gram / np.outer(scale, scale))
        whitener = vectors / np.sqrt(np.maximum(values, RIDGE)) / scale[:, None]
        df = max(len(y) - int((values > RIDGE).sum()) - 1, 1)
        if rows.binary:
            level = solved.intercept + float(center @ solved.coefficients)
            return cls(center, whitener, float(w.sum()), solved.coefficients, level, 1.0, df)
        level = float(w @ y / w.sum())
        centred = (y - level) * np.sqrt(w)
        slopes = whitener @ (whitener.T @ (centred @ Z))
        # Where the other rows fit exactly, rounding must not pass for an error.
        noise = (1e-7 * centred.std() + VALUE_NOISE * abs(level) * w.mean() ** 0.5) or 1e-100
        sigma = max(float(np.linalg.norm(centred - Z @ slopes)) / df**0.5, noise)
        return cls(center, whitener, float(w.sum()), slopes, level, sigma, df)

    def linear(self, X: Floats) -> Floats:
        return np.asarray(X @ self.slopes + (self.level - self.center @ self.slopes))

    def variance(self, X: Floats) -> Floats:
        """Of the linear predictor, in units of sigma²."""
        whitened = (X - self.center) @ self.whitener
        return np.asarray(np.einsum("ij,ij->i", whitened, whitened) + 1 / self.total)

    def studentized_residuals(self, rows: Rows, *, exact: bool = True) -> Floats:
        """How many SDs each row is from its prediction; without `exact`, a cheap upper bound.

        For classes it is the normal quantile of the chance of the outcome seen.
        """
        linear = self.linear(rows.X)
        variance = self.variance(rows.X) if exact else np.zeros(len(linear))
        if not rows.binary:
            return np.asarray(np.abs(rows.y - linear) / self.sigma / np.sqrt(1 / rows.w + variance))
        margin = linear * (2 * rows.y - 1)
        chance = expit(margin)
        if exact:
            chance = np.maximum(chance, ndtr(margin / np.sqrt(variance)))
        return np.asarray(-ndtri(np.clip(chance, 1e-300, 1) / 2))


def resistant_fit(rows: Rows, leverage: Floats, errors: Floats) -> Trial:
    """Start without every row that could be wrong, then take back those that agree."""
    n, p = rows.X.shape
    most = min(int(np.ceil(TRIMMED_SHARE * n)) + 1, (n - p - 1) // 6)
    spread = rows.X.std(axis=0)
    distance = np.abs(rows.X - rows.X.mean(axis=0)) / np.where(spread, spread, np.inf)
    # The rows of a rare level are far in its dummy without being unusual.
    graded = ((rows.X != 0) & (rows.X != 1)).any(axis=0)
    farthest = distance[:, graded].max(axis=1, initial=0)
    kept = np.ones(n, dtype=np.bool_)
    for measure in (leverage, farthest) if rows.binary else (leverage, farthest, np.abs(errors)):
        worst = np.argsort(-measure)[:most]
        kept[worst[farthest[worst] > FAR_IN_COLUMN] if measure is farthest else worst] = False
    if rows.binary:
        return Trial.of(rows.take(kept) if np.ptp(rows.y[kept]) else rows)
    trial = Trial.of(rows.take(kept))
    for _ in range(CONCENTRATION_STEPS):
        sizes = trial.studentized_residuals(rows)
        agree = sizes <= KEPT_SIZE * max(MAD_TO_SD * float(np.median(sizes)), 1.0)
        trial = Trial.of(rows.take(agree))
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
