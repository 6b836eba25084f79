"""The spread and the zeros of counts, against what their family expects."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from core.arrays import Floats
from core.checks.shape.pair_search import missed_curves
from core.checks.shape.sample import Unjudged
from core.data.sampling import sample_rows
from core.evidence import Curve, Guide, Plot
from core.families.distributions import Counts, Successes
from core.families.poisson import NegativeBinomial, likeliest_theta, theta_scores
from core.fitting.fit import Fit
from core.inference.working_fit import WorkingFit

NOTHING = 1e-8  # a variance this small is that of a separated row
HINT, HINTED_RATIO = 0.1, 1.1  # for robust errors, which cost little
BARS, DRAWN_ROWS = 60, 5_000


@dataclass(frozen=True)
class Dispersion:
    ratio: float  # Pearson's χ² over its degrees of freedom
    p_value: float
    error: float  # about the standard error of the ratio

    @property
    def size(self) -> float:
        """The ratio or its inverse, whichever is more."""
        return max(self.ratio, 1 / max(self.ratio, NOTHING))

    @property
    def hinted(self) -> bool:
        """Errors too wide do less harm than errors too narrow, and so need more than a hint."""
        return self.size >= HINTED_RATIO and self.p_value < (HINT if self.ratio > 1 else HINT / 100)


def dispersion(fit: Fit) -> Dispersion | None:
    """None unless the target really counts something."""
    if not fit.spec.offers("counts") or fit.working.df < 1:
        return None
    return _dispersion(fit.working, fit.cases.precisions, trials=bool(fit.spec.trials))


def straightened(fit: Fit) -> tuple[WorkingFit, Floats | None, str] | None:
    """The fit without wrong rows and with what it misses, its rows' sizes, and what those are."""
    curves = fit.once(missed_curves)
    if isinstance(curves, Unjudged):
        return None
    causes = [f"a missed curve in {curve.axis.label}" for curve in curves.found]
    causes += [f"a missed interaction of {pair}" for pair in curves.pairs]
    causes += ["a few wrong rows"] * curves.sample.without_outliers
    sizes, rows = (
        fit.cases.precisions,
        np.searchsorted(fit.cases.row_numbers, curves.sample.row_numbers),
    )
    return (
        (curves.straightened, None if sizes is None else sizes[rows], causes[0]) if causes else None
    )


def dispersion_beside(fit: Fit) -> tuple[Dispersion | None, str]:
    """Once other faults are allowed for, with the first of them."""
    if (found := fit.once(straightened)) is None:
        return fit.once(dispersion), ""
    return _dispersion(*found[:2], trials=bool(fit.spec.trials)), found[2]


def _dispersion(model: WorkingFit, sizes: Floats | None, *, trials: bool) -> Dispersion | None:
    """Dean's (1992) score test of extra variance, allowing for what the fit takes out."""
    family, n = model.family, np.ones(len(model.response)) if sizes is None else sizes
    mean = family.mean(model.linear)
    counts, variance = n * model.response, n * family.variance(mean)
    if not np.allclose(counts, np.rint(counts)):
        return None
    seen = (variance > NOTHING) & (model.leverage < 1)
    errors, variance, left = (counts - n * mean)[seen], variance[seen], 1 - model.leverage[seen]
    # Taking out the third cumulant's share leaves a statistic that the mean's error does not move.
    skew = (family.variance(mean + 1e-6) - family.variance(mean - 1e-6))[seen] / 2e-6
    excess = errors**2 - variance * left - skew * errors
    noise = 2 * variance**2 * (1 - trials / n[seen])
    if isinstance(family, NegativeBinomial):
        noise *= 1 + 1 / family.theta
    if not noise.sum():
        return None
    spare = left.sum()
    ratio = float((errors**2 / variance).sum() / spare)
    # That test weighs large counts most, and this one weighs all alike.
    scaled = (excess / variance).sum() / np.sqrt((noise / variance**2).sum())
    scores = np.sign(ratio - 1) * np.array([excess.sum() / np.sqrt(noise.sum()), scaled])
    # Both have a long right tail, which a root shortens.
    z = (
        3
        * (np.cbrt(1 + scores.max() * np.sign(ratio - 1) * (unit := np.sqrt(2 / spare))) - 1)
        / unit
    )
    return Dispersion(ratio, float(min(4 * ndtr(-z * np.sign(ratio - 1)), 1)), float(unit))


@dataclass(frozen=True)
class Zeros:
    observed: int
    expected: float  # by a negative binomial
    rows: int
    p_value: float


def zeros(model: WorkingFit) -> Zeros:
    """Neyman's C(α) test: the zeros beyond what the mean and θ, both estimated, would give."""
    y, mean = model.response, model.family.mean(model.linear)
    theta = likeliest_theta(y, mean, np.ones(len(y)))
    chances = np.exp(-theta * np.log1p(mean / theta) if theta else -mean)
    own = (y - mean) / (1 + mean / (theta or np.inf))
    slope = own * (model.linear - model.linear.mean()).clip(-10, 10)
    scores = np.array([own, slope, theta_scores(y, mean, theta) if theta else 0 * y]).T
    scores /= np.maximum(scores.std(axis=0), 1e-300)
    left = (y == 0) - chances
    left -= scores @ np.linalg.lstsq(scores.T @ scores, left @ scores)[0]
    z = left.sum() / np.sqrt(max(left @ left, 1))
    return Zeros(int((y == 0).sum()), float(chances.sum()), len(y), float(ndtr(-z)))


def rootogram(fit: Fit, title: str, distribution: Counts | Successes | None = None) -> Plot:
    """Kleiber and Zeileis's (2016) hanging rootogram, by default of the model's own spread."""
    rows = sample_rows(len(fit.cases), DRAWN_ROWS, fit.spec.seed)
    trials = fit.cases.trials
    n = np.ones(len(rows)) if trials is None else trials[rows]
    counts, mean = np.rint(fit.response[rows] * n), fit.expected[rows]
    own = Counts(getattr(fit.family, "theta", None)) if trials is None else Successes()
    low, high = np.quantile(counts, [0.005, 0.995], method="nearest") * [0.5, 1]
    width = np.ceil((high - (low := low if low > BARS else 0) + 1) / BARS)
    starts = np.arange(np.floor(low), high + 2 * width, width)
    beyond = [
        np.where(
            start <= (np.inf if trials is None else n),
            (distribution or own).at_least(
                np.minimum(start / n, np.inf if trials is None else 1), mean, n
            ),
            0,
        ).sum()
        for start in starts
    ]
    expected = np.sqrt(np.maximum(-np.diff(beyond), 0))
    observed, x = np.histogram(counts, starts - 0.5)[0], starts[:-1] + (width - 1) / 2
    hover = tuple(
        f"{seen:,} rows, against {root**2:,.1f} expected"
        for seen, root in zip(observed, expected, strict=True)
    )
    return Plot(
        title=title,
        reading="Each bar is how often a count occurs, hung from how often it should. In a sound "
        "model the bars end near zero; below it, that count is too common."
        + f" Drawn for {len(rows):,} rows."
        * (len(rows) < len(fit.cases)),
        x_label=fit.spec.target,
        y_label="√rows",
        curves=(
            Curve(
                name="Observed",
                x=x,
                y=expected,
                low=expected - np.sqrt(observed),
                style="bars",
                hover=hover,
            ),
            Curve(name="Expected", x=x, y=expected),
        ),
        guides=(Guide(axis="y", value=0),),
    )
