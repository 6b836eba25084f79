"""Whether the size of errors depends on a column.

The tests use ranks of |error − median|, so skewed or heavy-tailed noise does not set them off.
Verdicts rest on mean absolute deviations; the sizes quoted are SDs, in the errors' own units.
"""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import chdtrc, ndtri

from core.arrays import Bools, Floats, Ints
from core.checks.common.smoothing import group_quantiles

Shape = Literal["widening", "narrowing", "both_ends", "middle", "by_level"]

MIN_GROUP_ROWS = 5  # fewer have no spread worth comparing
MIN_LEVEL_ROWS = 8  # in fewer, the level's own fitted mean distorts its errors
MIN_QUOTED_ROWS = 15  # a trend is judged on thirds, but quoted on fifths that hold this many
MIN_RATIO = 1.5  # below this, intervals of one width are off by under about 20% anywhere
# The variance of the log of a mean absolute deviation, times its rows, for normal errors.
LOG_SIZE_VARIANCE = np.pi / 2 - 1
# The share of the 1% that goes to a steady trend; the rest is for spread that turns.
TREND_SHARE = 0.75
# Far rows are pulled in to this quantile of their group, so that one cannot make a ratio.
CAP_QUANTILE = 0.98
CAP_SIZES = 6.0  # likewise for a quoted SD, in mean sizes: nearly 5 SDs of normal errors
# Errors this much smaller than the largest are rounding, and count as ties.
TIE_DIGITS = 10


@dataclass(frozen=True)
class Spread:
    shape: Shape
    wide: float
    narrow: float
    cautious_ratio: float  # between thirds, or levels less the luck of picking the extreme ones
    statistic: float  # χ²
    df: int
    p_value: float  # corrected for the shapes tried
    wide_level: int = -1
    narrow_level: int = -1

    @property
    def ratio(self) -> float:
        narrow, wide = sorted((self.narrow, self.wide))
        return wide / narrow if narrow else np.inf if wide else 1.0


@dataclass(frozen=True)
class ErrorSizes:
    """Errors (n,) prepared once, to be compared with many columns."""

    errors: Floats
    sizes: Floats
    scores: Floats  # half-normal scores of the sizes (Fligner and Killeen), standardised

    @classmethod
    def of(cls, errors: Floats, centres: Floats | None = None) -> Self:
        sizes = np.abs(errors - (np.median(errors) if centres is None else centres))
        shares = rank_shares(np.round(sizes / (np.abs(errors).max() or 1.0), TIE_DIGITS))
        return cls(errors, sizes, _standardised(ndtri(0.5 + shares / 2)))


def rank_shares(x: Floats) -> Floats:
    """Mid-ranks as shares strictly between 0 and 1."""
    order = np.argsort(x)
    ordered = x[order]
    bounds = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    shares = np.empty(len(x))
    shares[order] = np.repeat((bounds[:-1] + bounds[1:]) / (2 * len(x)), np.diff(bounds))
    return shares


def spread_along(ranks: Floats, errors: ErrorSizes) -> tuple[Spread, ...]:
    """Along `rank_shares`: a trend (top third against bottom) and a turn (ends against middle)."""
    place = ranks - 0.5
    lowest, highest = place.min(), place.max()
    # A tie that holds over two thirds of the rows is still an end.
    low, high = place <= max(-1 / 6, lowest), place >= min(1 / 6, highest)
    if lowest == highest:
        return ()
    trend = _standardised(place)
    found = [_contrast(errors, trend, high, low, ("widening", "narrowing"), TREND_SHARE)]
    bottom, top = place <= max(-0.3, lowest), place >= min(0.3, highest)
    if found[0] is not None and min(bottom.sum(), top.sum()) >= MIN_QUOTED_ROWS:
        sizes = [_deviation(errors.sizes.compress(end)) for end in (bottom, top)]
        narrow, wide = sizes if found[0].shape == "widening" else sizes[::-1]
        if wide >= narrow:
            found[0] = replace(found[0], wide=wide, narrow=narrow)
    first, last = place <= max(-1 / 3, lowest), place >= min(1 / 3, highest)
    middle = ~(low | high)
    if min(first.sum(), last.sum(), middle.sum()) >= MIN_GROUP_ROWS:
        centre = errors.sizes @ middle / middle.sum()
        before, after = (errors.sizes @ end / end.sum() - centre for end in (first, last))
        if before * after > 0:
            bowl = place * place
            bowl = _standardised(bowl - trend * (trend @ bowl) / len(ranks))
            shapes: tuple[Shape, Shape] = ("both_ends", "middle")
            found.append(_contrast(errors, bowl, first | last, middle, shapes, 1 - TREND_SHARE))
    return tuple(spread for spread in found if spread is not None)


def spread_by_level(codes: Ints, errors: Floats) -> tuple[Spread, ...]:
    """The Fligner-Killeen test, with the widest level against the narrowest."""
    counts = np.bincount(codes)
    levels = np.flatnonzero(counts >= MIN_LEVEL_ROWS)
    if len(levels) < 2:
        return ()
    kept = counts[codes] >= MIN_LEVEL_ROWS
    dense, errors, counts = np.searchsorted(levels, codes[kept]), errors[kept], counts[levels]
    prepared = ErrorSizes.of(errors, group_quantiles(dense, errors, (0.5,))[0][dense])
    statistic = float((np.bincount(dense, prepared.scores) ** 2 / counts).sum())
    statistic *= 1 - 1 / len(errors)
    caps = group_quantiles(dense, prepared.sizes, (CAP_QUANTILE,))[0]
    sizes = np.bincount(dense, np.minimum(prepared.sizes, caps[dense])) / counts
    if not sizes.any():
        return ()
    logs, noise = np.log(np.maximum(sizes, 1e-6 * sizes.max())), LOG_SIZE_VARIANCE / counts
    offsets = logs - np.average(logs, weights=counts)
    if len(levels) > 2:
        between = max(float(np.average(offsets**2 - noise, weights=counts)), 0.0)
        # A lone level far from the rest keeps all but what the best of so many gets by luck.
        clear = np.maximum(np.abs(offsets) - np.sqrt(2 * np.log(len(levels)) * noise), 0.0)
        cautious = np.sign(offsets) * np.maximum(
            np.abs(offsets) * between / (between + noise), clear
        )
    else:
        cautious = offsets
    order = np.lexsort((offsets, cautious))
    narrow, wide = int(order[0]), int(order[-1])
    df = len(levels) - 1
    return (
        Spread(
            "by_level",
            _deviation(prepared.sizes[dense == wide]),
            _deviation(prepared.sizes[dense == narrow]),
            float(np.exp(np.ptp(cautious))),
            statistic,
            df,
            float(chdtrc(df, statistic)),
            int(levels[wide]),
            int(levels[narrow]),
        ),
    )


def _contrast(
    errors: ErrorSizes,
    direction: Floats,
    ones: Bools,
    others: Bools,
    shapes: tuple[Shape, Shape],
    share: float,
) -> Spread | None:
    groups = errors.sizes.compress(ones), errors.sizes.compress(others)
    if min(map(len, groups)) < MIN_GROUP_ROWS:
        return None
    one, other = map(_capped_mean, groups)
    agreement = float(direction @ errors.scores) / len(direction)
    # Ranks and sizes that point opposite ways are evidence of nothing.
    statistic = (len(direction) - 1) * agreement**2 if agreement * (one - other) > 0 else 0.0
    wide, narrow = max(one, other), min(one, other)
    return Spread(
        shapes[one < other],
        _deviation(groups[one < other]),
        _deviation(groups[one >= other]),
        wide / narrow if narrow else np.inf if wide else 1.0,
        statistic,
        1,
        min(1.0, float(chdtrc(1, statistic)) / share),
    )


def _capped_mean(sizes: Floats) -> float:
    place = int(CAP_QUANTILE * (len(sizes) - 1))
    return float(np.minimum(sizes, np.partition(sizes, place)[place]).mean())


def _deviation(sizes: Floats) -> float:
    return float(np.sqrt(np.mean(np.minimum(sizes, CAP_SIZES * _capped_mean(sizes)) ** 2)))


def _standardised(values: Floats) -> Floats:
    if values.min() == values.max():
        return np.zeros(len(values))
    return np.asarray((values - values.mean()) / values.std())
