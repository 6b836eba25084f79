"""How the size of a regression's errors changes along each column and along the predictions."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from core.arrays import Bools, Floats
from core.checks.common.significance import FUNNEL_LEVEL, SURE, VISIBLE, correction
from core.checks.common.spread import (
    MIN_RATIO,
    ErrorSizes,
    Spread,
    rank_shares,
    spread_along,
    spread_by_level,
)
from core.checks.shape.curve_search import MissedCurve
from core.checks.shape.pair_search import missed_curves
from core.checks.shape.sample import Axis, ShapeSample, Unjudged
from core.findings import Status
from core.fitting.fit import Fit
from core.inference.clustered import design_effect
from core.inference.score_test import innovations
from core.inference.working_fit import FULL_LEVERAGE, WorkingFit
from core.wording import value_name

NOTE_RATIO = 1.3  # a proven ratio from here to the floor is worth a look
# A column is named ahead of the predictions when it has nearly as much evidence.
PREDICTIONS_MARGIN = 1.1
# Neighbouring errors this alike are what the spline left of a curve, and their size is not noise.
SMOOTH_CORRELATION = 0.3


@dataclass(frozen=True, eq=False)
class Unevenness:
    axis: Axis
    spread: Spread
    levels: tuple[str, ...]  # names for the spread's levels, if it has any
    p_value: float  # corrected for the columns tried

    @property
    def sure(self) -> bool:
        return self.p_value < FUNNEL_LEVEL and self.spread.cautious_ratio >= MIN_RATIO

    @property
    def visible(self) -> bool:
        ratio = self.spread.cautious_ratio
        if ratio >= MIN_RATIO:
            return self.p_value < VISIBLE
        # A slight bulge in the middle is where most rows are, so intervals already follow it.
        return self.p_value < SURE and ratio >= NOTE_RATIO and self.spread.shape != "middle"


@dataclass(frozen=True, eq=False)
class Spreads:
    sample: ShapeSample
    errors: Floats  # (n,) weighted, on the scale of the noise; NaN at leverage 1
    ranked: tuple[Unevenness, ...]  # the strongest pattern of each axis, the strongest first
    curves: tuple[MissedCurve, ...]  # allowed for first, since a missed curve also spreads errors
    pairs: tuple[str, ...]  # likewise for missed interactions
    allowed: Floats  # (n, k) the terms that stand for both

    @property
    def status(self) -> Status:
        strongest = self.ranked[0]
        if strongest.visible:
            return "problem" if strongest.sure else "note"
        # A ratio too small to matter is no hint of a fault, however sure.
        slight = strongest.spread.cautious_ratio < NOTE_RATIO
        return self.sample.quiet_status(1.0 if slight else strongest.p_value)


def uneven_spreads(fit: Fit) -> Spreads | Unjudged:
    curves = fit.once(missed_curves)
    if isinstance(curves, Unjudged):
        return curves
    for curve in curves.found:
        model = curves.straightened
        if model.perfect or (model.order is None and _still_smooth(curve.axis, model.residuals)):
            reason = f"The errors are mostly a missed curve in {curve.axis.label}; fix that first."
            return Unjudged("not_applicable", reason)
    sample, errors = curves.sample, scaled_errors(curves.straightened)
    axes = (*sample.columns, sample.predictions)
    if not (ranked := ranked_spreads(axes, errors, sample)):
        return Unjudged(
            "inconclusive", "Too few rows differ in any column to compare their errors."
        )
    allowed = curves.straightened.terms.dense[:, sample.model.matrix.dense.shape[1] :]
    return Spreads(sample, errors, ranked, curves.found, curves.pairs, allowed)


def ranked_spreads(
    axes: tuple[Axis, ...], errors: Floats, sample: ShapeSample
) -> tuple[Unevenness, ...]:
    usable = np.isfinite(errors)
    sizes, ranked = ErrorSizes.of(errors[usable]), []
    for axis in axes:
        spreads, levels = _patterns(axis, usable, sizes)
        for clusters in sample.model.clusters:
            along = axis.ranks[usable] - axis.ranks[usable].mean()
            effect = design_effect(sizes.scores, along[None], clusters[usable])
            spreads = tuple(_deflated(each, effect, int(clusters.max())) for each in spreads)
        tried = correction(len(sample.columns), predictions=axis.group is None)
        patterns = [Unevenness(axis, s, levels, min(1.0, s.p_value * tried)) for s in spreads]
        if patterns:
            ranked.append(max(patterns, key=_strength))
    return tuple(sorted(ranked, key=_strength, reverse=True))


def _deflated(spread: Spread, effect: float, spare: int) -> Spread:
    """Groups that differ in spread are as many pieces of evidence, and not as their rows."""
    statistic = spread.statistic / effect
    chance = float(fdtrc(spread.df, spare, statistic / spread.df))
    return replace(
        spread, statistic=statistic, p_value=max(spread.p_value, chance if effect > 1.1 else 0)
    )


def _still_smooth(axis: Axis, errors: Floats) -> bool:
    # Ties are shuffled, so that the order of the file cannot pass for smoothness.
    shuffled = np.random.default_rng(0).permutation(len(errors))
    ordered = errors[shuffled[np.argsort(axis.values[shuffled])]]
    limit = max(SMOOTH_CORRELATION, 3 / np.sqrt(len(errors)))
    return bool(ordered[1:] @ ordered[:-1] > limit * (ordered @ ordered))


def scaled_errors(model: WorkingFit) -> Floats:
    """Residuals shrink by √(1 − leverage), which would look like narrowing at the ends."""
    one_minus_leverage = np.where(model.leverage < FULL_LEVERAGE, 1 - model.leverage, np.nan)
    own = model.residuals if model.quantile_residuals is None else model.quantile_residuals
    errors = np.asarray(own / np.sqrt(one_minus_leverage))
    if model.order is not None:  # a long run of like errors would pass for a wide stretch
        errors[model.order] = innovations(errors[model.order])
    return errors


def _patterns(
    axis: Axis, usable: Bools, sizes: ErrorSizes
) -> tuple[tuple[Spread, ...], tuple[str, ...]]:
    values = axis.values[usable]
    if axis.categories:
        return spread_by_level(values.astype(np.int64), sizes.errors), axis.categories
    low, high = values.min(), values.max()
    if axis.group is not None and ((values == low) | (values == high)).all():
        codes = (values > low).astype(np.int64)
        names = value_name(float(low)), value_name(float(high))
        return spread_by_level(codes, sizes.errors), names
    return spread_along(axis.ranks if usable.all() else rank_shares(values), sizes), ()


def _strength(pattern: Unevenness) -> tuple[bool, bool, float]:
    spread, margin = pattern.spread, 1.0 if pattern.axis.group else PREDICTIONS_MARGIN
    # χ² less its mean, so that a column is not ahead merely for having many levels.
    return pattern.sure, pattern.visible, (spread.statistic - spread.df) / margin
