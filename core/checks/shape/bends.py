"""Whether a spline in one column would improve a fit, and the shape that it takes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.arrays import Floats
from core.inference.score_test import ScoreTest, score_test
from core.inference.working_fit import WorkingFit
from core.terms.splines import natural_spline, spline_knots

Shape = Literal["u", "inverted_u", "wave", "log", "saturation", "steepening", "s_curve", "bend"]

# Knots, and the share of the 1% that each basis gets. The finer one is there for waves.
PLAIN, FINE = (4, 0.85), (8, 0.15)
ROWS_FOR_FINE = 80
SCREEN_EDGES = np.array([0.03, 0.1, 0.25, 0.4, 0.6, 0.75, 0.9, 0.97])  # curves show at the ends
MIN_TURN = 0.15  # of the curve's height; a smaller reversal may be the spline's own wobble
MIN_SWING = 0.35  # likewise for a wave, which a noisy fine spline mimics more easily
LOG_MISFIT = 0.15  # of the squared bend that a logarithm may leave unexplained
FLAT_SLOPE = 0.3  # of the steepest slope
STEEP_SLOPE = 0.7


@dataclass(frozen=True)
class Bend(ScoreTest):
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
    gain = score_test(fit, natural_spline(x, knots))
    return None if gain is None else Bend(**vars(gain), knots=knots, allowance=allowance)


def screening_score(ranks: Floats, fit: WorkingFit) -> float:
    """The squared error that steps along a column would remove: a cheap guide to where to test."""
    steps = np.searchsorted(SCREEN_EDGES, np.arange(100) / 100, side="right")
    percentile = (100 * ranks).astype(np.int64)
    sums = np.bincount(steps, np.bincount(percentile, fit.root * fit.residuals, 100))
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
