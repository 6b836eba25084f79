"""Whether a spline in one column would improve a linear or logistic fit, and the shape it takes."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import chdtrc, expit, fdtrc, log_expit

from core.arrays import Floats, Ints
from core.solvers.basis import factorise
from core.solvers.least_squares import least_squares
from core.solvers.logistic import logistic
from core.stats.prewhitening import serial_p_value
from core.stats.splines import natural_spline, spline_knots

Shape = Literal["u", "inverted_u", "wave", "log", "saturation", "steepening", "s_curve", "bend"]

# Knots, and the share of the 1% that each basis gets. The finer one is there for waves.
PLAIN, FINE = (4, 0.85), (8, 0.15)
ROWS_FOR_FINE = 80
# A direction this much shorter than the column it is left from is already in the model.
NEGLIGIBLE = 1e-6
WORTH_RETESTING = 0.05  # a larger p-value convinces no one, with or without drift
FULL_LEVERAGE = 1 - 1e-8  # past this the fit is forced through the row, whose error is unseen
MIN_INFORMATION = 1e-12  # keeps a row whose probability rounds to 0 or 1 from dividing by zero
SCREEN_EDGES = np.array([0.03, 0.1, 0.25, 0.4, 0.6, 0.75, 0.9, 0.97])  # curves show at the ends
MIN_TURN = 0.15  # of the curve's height; a smaller reversal may be the spline's own wobble
MIN_SWING = 0.35  # likewise for a wave, which a noisy fine spline mimics more easily
LOG_MISFIT = 0.15  # of the squared bend that a logarithm may leave unexplained
FLAT_SLOPE = 0.3  # of the steepest slope
STEEP_SLOPE = 0.7


@dataclass(frozen=True)
class WorkingFit:
    """An unpenalised fit with a constant, as the weighted least squares of its last step."""

    matrix: Floats  # (n, p)
    response: Floats
    weights: Floats  # with mean 1
    binary: bool
    coefficients: Floats
    linear: Floats
    root: Floats  # √ of the working weights
    errors: Floats  # weighted residuals; Pearson's for a logistic fit
    span: Floats  # (rank + 1, n) orthonormal rows spanning the weighted terms
    leverage: Floats
    losses: Floats  # (n,) weighted squared errors or deviances
    perfect: bool
    order: Ints | None = None  # the rows in time order, if their errors follow one another

    @classmethod
    def of(cls, X: Floats, y: Floats, weights: Floats | None, *, binary: bool) -> Self:
        w = np.ones(len(y)) if weights is None else weights / weights.mean()
        if binary:
            solution = logistic(X, y, weights)
            linear = X @ solution.coefficients + solution.intercept
            chance = expit(linear)
            variance = np.maximum(chance * (1 - chance), MIN_INFORMATION)
            root, basis = np.sqrt(w * variance), factorise(X, w * variance)
            errors = w * (y - chance) / root
            losses = -2 * w * log_expit(np.where(y == 1, linear, -linear))
            perfect = bool(((linear > 0) == (y == 1)).all())  # separated: no finite fit to test
        else:
            solved = least_squares(X, y, weights)
            solution, basis, perfect, root = (
                solved.solution,
                solved.basis,
                solved.perfect,
                np.sqrt(w),
            )
            linear = X @ solution.coefficients + solution.intercept
            errors = root * solved.residuals
            losses = errors * errors
        span = np.ones((basis.rank + 1, len(y)))
        span[1:] = basis.whiten(X).T
        span *= root
        span /= np.sqrt(np.einsum("ij,ij->i", span, span))[:, None]
        leverage = np.einsum("ij,ij->j", span, span)
        return cls(
            X,
            y,
            w,
            binary,
            solution.coefficients,
            linear,
            root,
            errors,
            span,
            leverage,
            losses,
            perfect,
        )

    @property
    def df(self) -> int:
        return len(self.response) - len(self.span)

    @property
    def loss(self) -> float:
        return float(self.losses.sum())

    @property
    def variance(self) -> float:
        """The loss per spare row, by which models of different sizes compare."""
        return self.loss / max(self.df, 1)

    def refitted(self, X: Floats, y: Floats) -> Self:
        return replace(self.of(X, y, self.weights, binary=self.binary), order=self.order)

    def adding(self, columns: Floats) -> Self:
        return self.refitted(np.hstack([self.matrix, columns]), self.response)


@dataclass(frozen=True)
class Gain:
    """What some added terms would do for a fit."""

    df: int
    gain: float  # the fall in squared error or, by the score approximation, in deviance
    share: float  # of the loss, beyond what as many useless terms would remove
    p_classical: float  # F test, or score test
    p_robust: float  # HC3 Wald test, or robust score test; no less than the test for drift

    @property
    def p_value(self) -> float:
        return max(self.p_classical, self.p_robust)


@dataclass(frozen=True)
class Bend(Gain):
    knots: Floats
    allowance: float  # the share of the significance level that this basis has

    @property
    def p_value(self) -> float:
        return min(1.0, max(self.p_classical, self.p_robust) / self.allowance)


def bend_along(x: Floats, fit: WorkingFit) -> Bend | None:
    """The better supported of a plain and a fine spline in x (n,); None if neither can be tried."""
    bases = (PLAIN, FINE) if fit.df >= ROWS_FOR_FINE else (PLAIN,)
    tried = [added_spline(x, spline_knots(x, knots), fit, share) for knots, share in bases]
    # Once both are beyond doubt, the gain per term decides.
    return min(
        filter(None, tried),
        key=lambda b: (max(b.p_value, 1e-12), -b.gain / b.df**0.25),
        default=None,
    )


def added_spline(x: Floats, knots: Floats, fit: WorkingFit, allowance: float = 1.0) -> Bend | None:
    gain = added_terms(natural_spline(x, knots), fit)
    return None if gain is None else Bend(**vars(gain), knots=knots, allowance=allowance)


def added_terms(columns: Floats, fit: WorkingFit) -> Gain | None:
    """Tests of adding columns (n, q); None if they bring nothing new, or leave no spare row."""
    added = columns.T * fit.root
    if not len(added):
        return None
    lengths = np.linalg.norm(added, axis=1)
    added /= np.where(lengths > 0, lengths, 1.0)[:, None]
    added -= (added @ fit.span.T) @ fit.span
    squares, directions = np.linalg.eigh(added @ added.T)
    new = squares > NEGLIGIBLE**2
    added = (directions[:, new] / np.sqrt(squares[new])).T @ added
    df, left = len(added), fit.df - len(added)
    if df == 0 or left < 1:
        return None
    effects = added @ fit.errors
    gain, loss = float(effects @ effects), fit.loss
    if fit.binary:
        classical, scores, luck = chdtrc(df, gain), added * fit.errors, float(df)
    else:
        rest = fit.errors - effects @ added
        variance = max(float(rest @ rest), NEGLIGIBLE**4 * loss) / left
        classical, luck = fdtrc(df, left, gain / df / variance), df * variance
        one_minus_leverage = 1 - fit.leverage - np.einsum("ij,ij->j", added, added)
        # A row that the spline fits exactly confirms nothing: it counts with its old error.
        scores = added * np.where(
            one_minus_leverage > NEGLIGIBLE,
            rest / np.maximum(one_minus_leverage, NEGLIGIBLE),
            fit.errors,
        )
    covariance = scores @ scores.T + NEGLIGIBLE**2 * loss / len(fit.errors) * np.eye(df)
    wald = float(effects @ np.linalg.solve(covariance, effects))
    robust = chdtrc(df, wald) if fit.binary else fdtrc(df, left, wald / df)
    if fit.order is not None and classical < WORTH_RETESTING:
        ordered = fit.span[:, fit.order], added[:, fit.order], fit.errors[fit.order]
        robust = max(robust, serial_p_value(*ordered))
    share = min(max(gain - luck, 0.0) / loss, 1.0)
    return Gain(df, gain, share, float(classical), float(robust))


def screening_score(ranks: Floats, fit: WorkingFit) -> float:
    """The squared error that steps along a column would remove: a cheap guide to where to test."""
    steps = np.searchsorted(SCREEN_EDGES, np.arange(100) / 100, side="right")
    percentile = (100 * ranks).astype(np.int64)
    sums = np.bincount(steps, np.bincount(percentile, fit.root * fit.errors, 100))
    mass = np.bincount(steps, np.bincount(percentile, fit.root * fit.root, 100))
    return float((sums[mass > 0] ** 2 / mass[mass > 0]).sum())


def shape_of(x: Floats, effect: Floats) -> Shape:
    """Name a curve given at three or more increasing values of x."""
    rises = np.diff(effect)
    runs = np.add.reduceat(rises, np.flatnonzero(np.append(True, np.diff(rises > 0))))
    swings, directions = (
        np.sign(runs[np.abs(runs) >= least * np.ptp(effect)]) for least in (MIN_SWING, MIN_TURN)
    )
    if np.count_nonzero(np.diff(swings)) > 1:
        return "wave"
    if len(directions) and directions[0] != directions[-1]:
        return "u" if directions[0] < 0 else "inverted_u"
    if x[0] > 0 and _misfit(np.log(x), effect) < LOG_MISFIT * _misfit(x, effect):
        return "log"
    slopes = np.abs(rises / np.diff(x))
    first, last, steepest = slopes[0], slopes[-1], slopes.max()
    if max(first, last) < STEEP_SLOPE * steepest and min(first, last) < FLAT_SLOPE * steepest:
        return "s_curve"
    if last < FLAT_SLOPE * first:
        return "saturation"
    return "steepening" if first < STEEP_SLOPE * last else "bend"


def _misfit(x: Floats, y: Floats) -> float:
    x, y = x - x.mean(), y - y.mean()
    return float(y @ y - (x @ y) ** 2 / (x @ x))
