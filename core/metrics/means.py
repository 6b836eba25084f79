"""Whether predicted means match observed ones, overall and along a column, and how they rank."""

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.data.cases import Cases
from core.data.cells import as_labels, numbers
from core.evidence import Curve, Plot
from core.metrics.scoring import as_numbers
from core.wording import count, number, percent

BINS, MAX_LEVELS, LORENZ_POINTS = 10, 25, 100


def _sizes(cases: Cases) -> Floats:
    """What each row's target is a total over: its exposure or trials."""
    name = cases.spec.exposure or cases.spec.trials
    return np.ones(len(cases)) if name is None else numbers(cases.column(name))


def _deciles(values: Floats, weights: Floats) -> Ints:
    edges = np.quantile(values, np.arange(1, BINS) / BINS, weights=weights, method="inverted_cdf")
    return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]


def mean_gap(cases: Cases, expected: Floats) -> float:
    """The mean distance between observed and predicted means, over deciles of the prediction."""
    weights = cases.weights_or_ones
    gaps = np.bincount(_deciles(expected, weights), weights * (cases.outcome - expected))
    return float(np.abs(gaps).sum() / weights.sum())


def observed_and_predicted(cases: Cases, expected: Floats, column: str | None = None) -> Plot:
    """Per unit of any exposure or trials: by decile of the prediction, or along a column."""
    sizes, per = _sizes(cases), cases.spec.exposure or cases.spec.trials
    cases, expected = as_numbers(cases, expected)
    weights, levels = cases.weights_or_ones, tuple[str, ...]()
    if column is not None and cases.dataset.kinds[column] != "numeric":
        labels = as_labels(cases.column(column))
        levels = tuple(sorted(labels.value_counts().index[:MAX_LEVELS]))
        x = pd.Index(levels).get_indexer(pd.Index(labels)).astype(np.float64)
        kept = x >= 0
        bins = x[kept].astype(np.int64)
    else:
        x = expected / sizes if column is None else numbers(cases.column(column))
        kept = np.isfinite(x)
        bins = _deciles(x[kept], (weights * sizes)[kept])

    def totals(values: Floats) -> Floats:
        return np.asarray(np.bincount(bins, (weights * values)[kept]), dtype=np.float64)

    mass, errors = totals(sizes), cases.outcome - expected
    at, observed, predicted = (totals(each) / mass for each in (x * sizes, cases.outcome, expected))
    margin = 1.96 * np.sqrt(totals(errors**2 * (1 if cases.counted else weights))) / mass
    outside, along = int((np.abs(observed - predicted) > margin).sum()), column or "the predictions"
    target = cases.spec.target + f" per {per}" * bool(per)
    hover = tuple(count(int(rows), "row") for rows in np.bincount(bins))
    return Plot(
        title=f"Across {along}, the observed mean is clearly off the predicted one in {outside} of "
        f"{count(len(at), 'group')}",
        reading=f"Each dot is {'a level' if levels else 'a tenth of the rows, or ties'}, with its "
        "95% "
        "interval. In a sound model the line passes through about 19 in 20.",
        x_label=column or f"Predicted {target}",
        y_label=f"Mean {target}",
        curves=(
            Curve(name="Predicted", x=at, y=predicted, style="reference"),
            Curve(
                name="Observed",
                x=at,
                y=observed,
                low=np.maximum(observed - margin, 0 if cases.outcome.min() >= 0 else -np.inf),
                high=observed + margin,
                style="dots",
                hover=hover,
            ),
        ),
        x_categories=levels,
    )


def lorenz_curve(cases: Cases, expected: Floats) -> Plot | None:
    """For a target that is never negative. Rows with equal predictions enter together."""
    sizes, per = _sizes(cases), cases.spec.exposure or cases.spec.trials or "rows"
    cases, expected = as_numbers(cases, expected)
    y, weights, grid = cases.outcome, cases.weights_or_ones, np.linspace(0, 1, LORENZ_POINTS + 1)
    if y.min() < 0 or not y.any():
        return None

    def curve(rates: Floats) -> tuple[Floats, float]:
        ranks = np.unique(rates, return_inverse=True)[1]
        x, held = (
            np.append(0, np.cumsum(np.bincount(ranks, weights * v))) / (weights @ v)
            for v in (sizes, y)
        )
        return np.interp(grid, x, held), float(1 - 2 * np.trapezoid(held, x))

    (own, gini), (best, _) = curve(expected / sizes), curve(y / sizes)
    return Plot(
        title=f"The highest-ranked fifth of {per} holds "
        f"{percent(1 - np.interp(0.8, grid, own))} of "
        f"{cases.spec.target} (Gini {number(gini, 2)})",
        reading="The Lorenz curve. The further it sags below the diagonal, the better "
        "the model ranks.",
        x_label=f"Share of {per}, from the lowest prediction up",
        y_label=f"Share of {cases.spec.target}",
        curves=(
            Curve(name="The model", x=grid, y=own),
            Curve(name="Hindsight", x=grid, y=best),
            Curve(name="No ranking", x=grid[[0, -1]], y=grid[[0, -1]], style="reference"),
        ),
    )


def mean_plots(cases: Cases, expected: Floats) -> list[Plot]:
    return [observed_and_predicted(cases, expected), *filter(None, [lorenz_curve(cases, expected)])]
