"""Residual plots from plain arrays. Rows with an undefined value are left out."""

from typing import Literal

import numpy as np
from scipy.special import bdtrc, betaincinv, ndtr, ndtri

from core.arrays import Floats, Ints
from core.checks.common.cloud import EXTREME_POINTS, MAX_POINTS, cloud
from core.checks.common.residual_titles import (
    LEVEL,
    MIN_ROWS,
    TOO_FEW,
    normality_title,
    pattern_title,
    scale_title,
)
from core.checks.common.smoothing import Smooth, quantile_edges, smooth, smooth_levels
from core.data.cases import Cases
from core.data.sampling import sample_rows
from core.evidence import Cloud, Curve, Guide, Plot
from core.inference.working_fit import FULL_LEVERAGE
from core.wording import capitalised, count, number

SMOOTHED_ROWS = 30_000  # more would not move the line by its own width
JITTER = 0.3  # either side of a level
GOLDEN = 0.6180339887498949  # its multiples fill an interval evenly, with no seed to keep
COOK_CONTOURS = (0.5, 1.0)
MAX_BINS = 30
MIN_GAP = 0.02  # average gap between observed and predicted rates, for an even split of classes
ZERO = Guide(axis="y", value=0)


def residuals_against(
    x: Floats,
    residuals: Floats,
    rows: Ints,
    *,
    x_label: str,
    y_label: str,
    categories: tuple[str, ...] = (),
    title: str | None = None,
    marked: tuple[int, ...] = (),
) -> Plot:
    """With `categories`, x holds level codes from 0; a negative code is a missing level."""
    x, residuals, rows = _finite(_places(x, categories), residuals, rows)
    curves: tuple[Curve, ...] = ()
    if len(x):
        few = sample_rows(len(x), SMOOTHED_ROWS)
        at, errors = x[few], residuals[few]
        line = smooth_levels(at.astype(np.int64), errors) if categories else smooth(at, errors)
        curves = (_curve("Average and middle 80%", line, dots=bool(categories)),)
        title = title or pattern_title(at, errors, line, x_label, categories)
    if categories:
        steps = rows * GOLDEN
        x = x + JITTER * (2 * (steps - np.floor(steps)) - 1)
    return Plot(
        title=title or TOO_FEW,
        reading="In a sound model the average stays near zero and the middle 80% keeps its width.",
        x_label=x_label,
        y_label=y_label,
        cloud=cloud(x, residuals, rows, marked),
        curves=curves,
        guides=(ZERO,),
        x_categories=categories,
    )


def scale_location(
    fitted: Floats,
    standardised_residuals: Floats,
    rows: Ints,
    *,
    x_label: str,
    title: str | None = None,
    marked: tuple[int, ...] = (),
) -> Plot:
    fitted, errors, rows = _finite(fitted, standardised_residuals, rows)
    roots, few = np.sqrt(np.abs(errors)), sample_rows(len(errors), SMOOTHED_ROWS)
    curves = []
    if len(few):
        line = smooth(fitted[few], roots[few])
        curves.append(Curve(name="Average", x=line.x, y=np.maximum(line.y, 0)))
    return Plot(
        title=title or scale_title(fitted[few], errors[few], x_label),
        reading="Higher points are larger errors. A level line means an even spread.",
        x_label=x_label,
        y_label="√|standardised residual|",
        cloud=cloud(fitted, roots, rows, marked),
        curves=tuple(curves),
    )


def quantile_quantile(
    standardised_residuals: Floats,
    rows: Ints,
    *,
    title: str | None = None,
    marked: tuple[int, ...] = (),
) -> Plot:
    errors, _, rows = _finite(standardised_residuals, standardised_residuals, rows)
    total, order = len(errors), np.argsort(errors)
    ranks = np.arange(total)
    reading = "Normal errors follow the line, with about 95% of points inside the band."
    if total > MAX_POINTS:
        tail = ranks[: EXTREME_POINTS // 2]
        flagged = np.flatnonzero(np.isin(rows, marked[:EXTREME_POINTS])[order]) if marked else tail
        ranks = np.unique(np.concatenate([tail, total - 1 - tail, _ranks(total, 500), flagged]))
        reading += " The most extreme rows are all drawn, and the rest are thinned."
    curves = []
    if total > 1:
        at, centre, scale = _ranks(total, 80), errors.mean(), errors.std()
        low, high = (
            centre + scale * ndtri(betaincinv(at + 1, total - at, q)) for q in (0.025, 0.975)
        )
        x = _normal_scores(at, total)
        curves.append(
            Curve(name="Normal", x=x, y=centre + scale * x, low=low, high=high, style="reference")
        )
    shown = order[ranks]
    return Plot(
        title=title or normality_title(errors),
        reading=reading,
        x_label="Normal quantile",
        y_label="Standardised residual",
        cloud=Cloud(
            x=_normal_scores(ranks, total), y=errors[shown], rows=rows[shown], marked=marked
        ),
        curves=tuple(curves),
    )


def leverage_plot(
    leverage: Floats,
    studentized: Floats,
    cook: Floats,
    cases: Cases,
    parameters: int,
    *,
    title: str | None = None,
    marked: tuple[int, ...] = (),
) -> Plot:
    """`studentized` is against the other rows' error SD; `parameters` counts the intercept."""
    rows, full = cases.row_numbers, leverage >= FULL_LEVERAGE
    strong = np.flatnonzero((cook > COOK_CONTOURS[0]) & ~full)
    strong = strong[np.argsort(-cook[strong])]
    x, y, drawn = _finite(np.where(full, np.nan, leverage), studentized, rows)
    contours = _cook_contours(x, y, parameters, len(rows) - parameters)
    pulling = "beyond a dashed line" if contours else "also far from zero"
    reading = f"Rows far to the right have unusual inputs; those {pulling} pull the fit."
    if full.any():
        forced = cases.name_rows(np.flatnonzero(full))
        reading += f" Not drawn, because leverage 1 forces an exact fit: {forced}."
    if len(strong):
        largest = number(float(cook[strong[0]]), 2)
        verb = "pulls the fit (" if len(strong) == 1 else "pull the fit (largest "
        seen = f"{capitalised(cases.name_rows(strong))} {verb}Cook's distance {largest})"
    elif not len(x):
        seen = "The pull of single rows cannot be measured in this fit"
    elif full.any():
        seen = f"The fit is forced through {count(int(full.sum()), 'row')}; no other pulls it far"
    else:
        seen = "No single row pulls the fit far"
    return Plot(
        title=title or seen,
        reading=reading,
        x_label="Leverage",
        y_label="Studentised residual",
        cloud=cloud(x, y, drawn, marked or tuple(rows[strong[:EXTREME_POINTS]].tolist())),
        curves=contours,
        guides=(ZERO,),
    )


def binned_residuals(
    x: Floats,
    y: Floats,
    probability: Floats,
    weights: Floats | None,
    *,
    x_label: str,
    variances: Floats | None = None,
    categories: tuple[str, ...] = (),
    title: str | None = None,
) -> Plot:
    """Observed minus predicted in bins of x. Without `variances`, the outcomes are 0 or 1."""
    what = "rate" if variances is None else "mean"
    variances = probability * (1 - probability) if variances is None else variances
    x, w = _places(x, categories), np.ones(len(x)) if weights is None else weights
    kept = np.isfinite(x + y + probability + w) & (w > 0)
    if not kept.all():
        x, y, probability, w, variances = (v[kept] for v in (x, y, probability, w, variances))
    curves: tuple[Curve, ...] = ()
    if len(x):
        codes = x.astype(np.int64) if categories else np.searchsorted(_bin_edges(x), x)
        sizes = np.bincount(codes)
        used, expected = np.flatnonzero(sizes), w * probability
        mass = np.bincount(codes, w)[used].astype(np.float64)
        at, observed, predicted, variance = (
            np.bincount(codes, values)[used] / mass
            for values in (w * x, w * y, expected, w * w * variances)
        )
        gaps, reach = observed - predicted, ndtri(0.975) * np.sqrt(variance / mass)
        hover = tuple(count(int(size), "row") for size in sizes[used])
        curves = (
            Curve(name="Chance (95%)", x=at, y=0 * at, low=-reach, high=reach, style="reference"),
            Curve(name="Bins", x=at, y=gaps, style="dots", hover=hover),
        )
        if len(x) >= MIN_ROWS:
            title = title or _binned_title(
                gaps, reach, mass, np.average(variances, weights=w) ** 0.5, what, x_label
            )
    return Plot(
        title=title or TOO_FEW,
        reading="Each dot is a group of rows. In a sound model about 95% of dots are in the band.",
        x_label=x_label,
        y_label=f"Observed minus predicted {what}",
        curves=curves,
        guides=(ZERO,),
        x_categories=categories,
    )


def _bin_edges(x: Floats) -> Floats:
    """Ties can leave a bin a handful of rows, whose wide band would dwarf the rest: it joins on."""
    bins = int(np.clip(np.sqrt(len(x)) / 2, 1, MAX_BINS))
    sample = x[sample_rows(len(x), SMOOTHED_ROWS)]
    edges = quantile_edges(sample, bins)
    sizes = np.bincount(np.searchsorted(edges, sample))
    full = sizes[:-1] >= len(sample) / bins / 4
    return edges[full] if full.any() and len(np.unique(sample)) > bins else edges


def _binned_title(
    gaps: Floats, reach: Floats, mass: Floats, spread: float, what: str, name: str
) -> str:
    outside = int((np.abs(gaps) > reach + 1e-9).sum())
    tally = f"{outside:,} of {count(len(gaps), 'group')}"
    if not outside or bdtrc(outside - 1, len(gaps), 0.05) >= LEVEL:
        return f"No clear pattern across {name}: {tally} outside the band"
    if np.average(np.abs(gaps), weights=mass) < MIN_GAP * 2 * spread:
        return f"Predicted {what}s are only slightly off across {name}"
    return f"Predicted {what}s are off across {name}: {tally} outside the band"


def _cook_contours(x: Floats, y: Floats, parameters: int, df: int) -> tuple[Curve, ...]:
    """Only the parts near the rows, so that far contours do not squash the cloud."""
    if not len(x) or df < 2 or parameters < 1:
        return ()
    top, right = 1.15 * max(np.abs(y).max(), 3.0), min(1.1 * x.max(), FULL_LEVERAGE)
    # Cook's distance is defined on the internally studentised residual r: t² = r²(df−1)/(df−r²).
    top_squared = df * top**2 / (df - 1 + top**2)
    curves = []
    for distance in COOK_CONTOURS:
        left = distance * parameters / (distance * parameters + top_squared)
        if left < right:
            h = np.geomspace(left, right, 40)
            squared = distance * parameters * (1 - h) / h
            t = np.sqrt(squared * (df - 1) / (df - squared))
            curves += [
                Curve(name=f"Cook's distance {distance:g}", x=h, y=side * t, style="reference")
                for side in (1, -1)
            ]
    return tuple(curves)


def _curve(name: str, line: Smooth, *, dots: bool) -> Curve:
    style: Literal["dots", "line"] = "dots" if dots else "line"
    return Curve(name=name, x=line.x, y=line.y, low=line.low, high=line.high, style=style)


def _places(x: Floats, categories: tuple[str, ...]) -> Floats:
    return np.where(x >= 0, x, np.nan) if categories else np.asarray(x, dtype=np.float64)


def _finite(x: Floats, y: Floats, rows: Ints) -> tuple[Floats, Floats, Ints]:
    kept = np.isfinite(x) & np.isfinite(y)
    return (x, y, rows) if kept.all() else (x[kept], y[kept], rows[kept])


def _ranks(total: int, most: int) -> Ints:
    """Ranks from 0 that are evenly spaced on the normal scale."""
    ends = _normal_scores(np.array([0, total - 1]), total)
    shares = ndtr(np.linspace(ends[0], ends[1], most))
    return np.unique(np.rint(shares * total - 0.5).astype(np.int64))


def _normal_scores(ranks: Ints, total: int) -> Floats:
    return np.asarray(ndtri((ranks + 0.5) / max(total, 1)))
