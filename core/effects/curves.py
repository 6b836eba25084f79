"""The average prediction along a column, with the other columns as they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from core.arrays import Floats, Ints
from core.changes import changed_columns
from core.data.cells import date_texts, numbers
from core.data.sampling import sample_rows
from core.effects.counterfactual import Counterfactual
from core.effects.sentences import is_chance, outcome_name
from core.evidence import Bars, Cloud, Curve, Guide, Plot, Series
from core.fitting.coefficients import leading_columns, untested_columns
from core.metrics.scoring import scorer
from core.run import Run
from core.terms.encoders import CategoryEncoder
from core.wording import capitalised, count, number, percent

AVERAGED_ROWS, DRAWN_ROWS, RUG_MARKS = 1_000, 1_500, 120
POINTS, ENDS = 30, (0.005, 0.995)  # the few rows beyond would flatten the picture
PARTNER_QUANTILES = [0.1, 0.5, 0.9]
MAX_PLOTS, MAX_RANKED = 12, 15
MAX_LEVELS, MAX_PARTNER_LEVELS, MAX_CLASSES = 25, 5, 8
BINS, JITTER = 12, 0.25


def ranked_columns(run: Run) -> list[str]:
    """The focus first, and then by importance. A run in format 1 has no importance."""
    design = run.predictor.design
    every = leading_columns(design, run.coefficients, (), len(design.encoders))
    ranked = [*run.spec.focus, *(each.column for each in run.importance), *every]
    return [name for name in dict.fromkeys(ranked) if name in {*every}]


def importance_plot(run: Run) -> Bars | None:
    if len(shown := run.importance[:MAX_RANKED]) < 2:
        return None
    rise, low, high = np.array([[e.rise.change, e.rise.low, e.rise.high] for e in shown]).T
    loss = scorer(run.spec).loss_name
    return Bars(
        title=f"The predictions rely most on {shown[0].column}"
        if low[0] > 0
        else "No column clearly improves the predictions",
        reading=f"How much the held-out {loss} rises when a column is shuffled (permutation "
        "importance), with 95% intervals.",
        value_label=f"Rise in {loss}",
        labels=tuple(each.column for each in shown),
        series=(Series(name="Rise", values=rise, low=low, high=high),),
        guides=(Guide(axis="x", value=0),),
        style="dots",
    )


class Along:
    """The values at which a column is drawn: its commonest levels, or a grid over its range."""

    def __init__(self, run: Run, name: str, *, partner: bool = False) -> None:
        self.name, self.encoder = name, run.predictor.design.by_column[name]
        self.cases = run.cases.take(sample_rows(len(run.cases), DRAWN_ROWS, run.spec.seed))
        cells = self.cases.column(name)
        self.levels: tuple[str, ...] = ()
        self.grid: Floats
        if isinstance(encoder := self.encoder, CategoryEncoder):
            most = MAX_PARTNER_LEVELS if partner else MAX_LEVELS
            kept = np.sort(np.argsort(-np.array(encoder.shares))[:most])
            self.levels, self.grid = (
                tuple(encoder.levels[k] for k in kept),
                np.arange(len(kept), dtype=np.float64),
            )
            places = np.full(len(encoder.levels) + 2, np.nan)
            places[kept] = self.grid
            self.rows = places[encoder.codes(cells)]
            return
        self.rows, every = numbers(cells), numbers(run.cases.column(name))
        every = every[np.isfinite(every)]
        self.grid = np.unique(every[sample_rows(len(every), 20 * DRAWN_ROWS)])
        if partner and len(self.grid) > MAX_PARTNER_LEVELS:
            usual = np.quantile(every, PARTNER_QUANTILES, method="nearest")
            digits = 1 - int(np.floor(np.log10(np.ptp(usual) or np.ptp(every))))
            rounded = usual.round(digits)  # unless that would leave the range, and so lose a log
            self.grid = np.unique(np.where(rounded < every.min(), rounded + 10.0**-digits, rounded))
        elif len(self.grid) > POINTS:
            ends = np.quantile(self.grid, ENDS, method="nearest")
            dense = np.quantile(self.grid, np.linspace(*ENDS, POINTS // 2), method="nearest")
            self.grid = np.union1d(np.linspace(ends[0], ends[1], POINTS // 2), dense)

    @property
    def values(self) -> Sequence[Any]:
        return self.levels or self.grid.tolist()

    def label(self, place: int) -> str:
        value = self.levels[place] if self.levels else f"{self.grid[place]:,.5g}"
        if self.encoder.kind == "date":
            value = str(date_texts(self.grid)[place])
        return f"{self.name} = {value}"


def _curves(
    run: Run, along: Along, name: str, fixed: dict[str, Any], rows: Counterfactual
) -> list[Curve]:
    """One curve, or one for each of several classes."""
    changes = [fixed | {along.name: value} for value in along.values]
    shared = {"x": along.grid, "style": "dots" if along.levels else "line"}
    untested = untested_columns(run.predictor.design, run.coefficients) & {along.name, *fixed}
    if (uncertainty := run.predictor.uncertainty) is None or untested:
        means = np.array([rows.mean(each) for each in changes]).T
        names = [name] if len(means) == 1 else run.predictor.classes[:MAX_CLASSES]
        return [Curve.of(shared | {"name": k, "y": y}) for k, y in zip(names, means, strict=False)]
    found = np.array([rows.mean_and_gradient(each) for each in changes])
    df = min((c.df for c in run.coefficients if c.df and c.column == along.name), default=None)
    y, margin, family = found[:, 0], uncertainty.margin(found[:, 1:], df), run.cases.family
    low, high = y - margin, y + margin
    if run.spec.target_transform == "log":
        low, high = y * np.exp(-margin / y), y * np.exp(margin / y)
    elif not (family.quadratic or run.predictor.cuts):  # on the link's scale, to stay in range
        linear = family.link(y)
        margin = (
            margin
            * 2e-4
            / np.maximum(family.mean(linear + 1e-4) - family.mean(linear - 1e-4), 1e-300)
        )
        low, high = family.mean(linear - margin), family.mean(linear + margin)
    return [Curve.of(shared | {"name": name, "y": y, "low": low, "high": high})]


def _sample(run: Run) -> Counterfactual:
    return Counterfactual.of(run.predictor, run.cases, run.rows.fitted, AVERAGED_ROWS)


def effect_plot(run: Run, name: str, by: str | None = None, *, residuals: bool = False) -> Plot:
    """`by` splits it by a second column. It is split unasked by one that it interacts with."""
    along, rows, single = Along(run, name), _sample(run), run.spec.offers("working_fit")
    partners = [
        k for k in run.predictor.design.partners(name) if k in run.predictor.design.by_column
    ]
    by = by if by not in (None, name) else next(iter(partners), None)
    split = Along(run, by, partner=True) if by and single else None
    splits = (
        {split.label(k): {split.name: v} for k, v in enumerate(split.values)}
        if split
        else {"The model": {}}
    )
    curves = [c for label, fixed in splits.items() for c in _curves(run, along, label, fixed, rows)]
    outcome, show = outcome_name(run.cases), percent if is_chance(run.cases) else number
    if not single:
        outcome = f"the chance of each {run.spec.target}"
        widest = max(curves, key=lambda curve: np.ptp(curve.y))
        title = f"Across {name}, the chance of {widest.name} {_course(widest, along, percent)}"
    elif by in partners and _depends(run, name, by):
        title = f"The effect of {name} depends on {by}"
    else:
        title = f"Across {name}, {outcome} {_course(curves[len(curves) // 2], along, show)}"
        title += f" where {curves[len(curves) // 2].name}" * bool(split)
    banded = curves[0].low is not None
    reading = (
        f"The average prediction with {name} set to each value" + ", and its 95% interval" * banded
    )
    cloud, rug = None, None
    if isinstance(along.encoder, CategoryEncoder):
        shares = dict(zip(along.encoder.levels, along.encoder.shares, strict=True))
        hover = tuple(count(round(shares[k] * len(run.cases)), "row") for k in along.levels)
        gaps = (np.arange(len(curves)) - (len(curves) - 1) / 2) * JITTER / len(curves)
        curves = [
            c.replacing(x=c.x + gap, hover=hover) for c, gap in zip(curves, gaps, strict=True)
        ]
    elif np.isfinite(along.rows).any():
        rug = np.nanquantile(along.rows, np.linspace(*ENDS, RUG_MARKS), method="nearest")
        reading += ". The ticks show where the rows lie"
    if residuals and single:
        x, y, kept = _partial_residuals(run, along, split, curves)
        reading += ". Dots are partial residuals: the line plus what the model misses"
        if run.spec.offers("numbers"):
            noise = np.random.default_rng(0).uniform(-JITTER, JITTER, len(x)) * bool(along.levels)
            numbered = along.cases.row_numbers[kept]
            cloud = Cloud(
                x=x + noise, y=y, rows=numbered, labels=tuple(run.dataset.labels_of(numbered))
            )
        else:
            curves.append(_binned(x, y, along.cases.weights_or_ones[kept]))
    return Plot(
        title=title,
        reading=f"{reading}.",
        x_label=name,
        y_label=capitalised(outcome.removeprefix("the "))
        if outcome != run.spec.target
        else outcome,
        cloud=cloud,
        curves=tuple(curves),
        rug=rug,
        x_dates=along.encoder.kind == "date",
        x_categories=along.levels,
    )


def _depends(run: Run, name: str, by: str) -> bool:
    """Whether a test of their products, or the search that found them, supports that claim."""
    terms = [c for c in run.coefficients if c.column in (f"{name}:{by}", f"{by}:{name}")]
    if not terms or any(c.flag == "selected" for c in terms):
        return True
    return any(c.p_value is not None and c.p_value * len(terms) < 0.05 for c in terms)


def _course(curve: Curve, along: Along, show: Any) -> str:
    y = curve.y
    if show(y.min()) == show(y.max()):
        return f"stays near {show(y.mean())}"
    steps = np.diff(y)
    if along.levels or ((steps > 0).any() and (steps < 0).any()):
        return f"ranges from {show(y.min())} to {show(y.max())}"
    return f"{'rises' if y[-1] > y[0] else 'falls'} from {show(y[0])} to {show(y[-1])}"


def _partial_residuals(
    run: Run, along: Along, split: Along | None, curves: list[Curve]
) -> tuple[Floats, Floats, Ints]:
    predictor, cases = run.predictor, along.cases
    kept = np.flatnonzero((along.rows >= along.grid[0]) & (along.rows <= along.grid[-1]))
    own = np.zeros(len(kept), dtype=np.int64)
    if split:
        kept = kept[np.isfinite(split.rows[kept])]
        own = np.abs(np.subtract.outer(split.rows[kept], split.grid)).argmin(axis=1)
    fitted = run.rows.fitted[np.searchsorted(run.rows.positions, cases.positions[kept])]
    y = cases.outcome[kept]
    y = predictor.class_values[y.astype(np.int64)] if predictor.cuts else y
    lines = np.array([np.interp(along.rows[kept], along.grid, curve.y) for curve in curves])
    return (
        along.rows[kept],
        lines[own, np.arange(len(kept))] + y - predictor.average(fitted),
        kept,
    )


def _binned(x: Floats, y: Floats, weights: Floats) -> Curve:
    """Single outcomes of a class say little, so they are averaged."""
    edges = (
        np.quantile(x, np.arange(1, BINS) / BINS)
        if len(np.unique(x)) > MAX_LEVELS
        else np.unique(x)
    )
    bins = np.unique(np.searchsorted(edges, x), return_inverse=True)[1]
    at, means = (np.bincount(bins, weights * v) / np.bincount(bins, weights) for v in (x, y))
    return Curve(name="Observed, in bins", x=at, y=means, style="dots")


def changed_effects(before: Run, after: Run) -> tuple[Plot, ...]:
    """After a repair. A new scale or a penalty alone is shown on the column that matters most."""
    ranked, changed = ranked_columns(after), changed_columns(before.spec, after.spec)
    plots = []
    for name in [name for name in ranked if name in changed][:MAX_PLOTS] or ranked[:1]:
        plot = effect_plot(after, name)
        if name in before.predictor.design.by_column:
            [old] = _curves(before, Along(after, name), "Before", {}, _sample(before))
            old = old.replacing(low=None, high=None, style="reference")
            plot = plot.replacing(curves=(old, *plot.curves))
        plots.append(plot)
    return tuple(plots)
