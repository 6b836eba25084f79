"""The standard residual plots of a stored run."""

from itertools import pairwise

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.checks.common.cloud import MAX_POINTS, cloud, with_row_labels
from core.checks.common.residual_plots import (
    binned_residuals,
    leverage_plot,
    quantile_quantile,
    residuals_against,
    scale_location,
)
from core.data.cases import Cases
from core.data.cells import as_labels, numbers
from core.data.sampling import sample_rows
from core.evidence import Curve, Plot
from core.metrics.scoring import as_numbers
from core.run import Run
from core.titles import scoring_text
from core.wording import number

MAX_COLOURS = 7


def against_predictions(run: Run, colour: str | None = None) -> Plot:
    words, fitted = run.cases.words, run.rows.fitted
    if run.spec.offers("numbers"):
        return _against(run, fitted, words.fitted, colour)
    label = f"predicted {words.predicted[0].lower()}{words.predicted[1:]}"
    return _against(run, run.cases.family.mean(fitted), label, colour)


def against_column(run: Run, name: str, colour: str | None = None) -> Plot:
    column = (cases := run.cases).column(name)
    if cases.dataset.kinds[name] == "date":
        return _against(run, numbers(column), name, colour).replacing(x_dates=True)
    if cases.dataset.kinds[name] == "numeric":
        return _against(run, numbers(column), name, colour)
    labels = column.cat.remove_unused_categories().cat
    return _against(
        run, np.asarray(labels.codes, np.float64), name, colour, tuple(labels.categories)
    )


def spread(run: Run) -> Plot:
    cases = run.cases
    plot = scale_location(
        run.rows.fitted, _standardised(run), cases.row_numbers, x_label=cases.words.fitted
    )
    return with_row_labels(plot, run.dataset)


def normality(run: Run) -> Plot:
    return with_row_labels(
        quantile_quantile(_standardised(run), run.cases.row_numbers), run.dataset
    )


def influence(run: Run) -> Plot | None:
    rows = run.rows
    if rows.leverage is None or rows.studentized is None or rows.cook is None:
        return None
    plot = leverage_plot(
        rows.leverage, rows.studentized, rows.cook, run.cases, round(rows.leverage.sum())
    )
    if run.spec.method.penalty:
        plot = plot.replacing(reading=f"{plot.reading} These belong to the fit without a penalty.")
    return with_row_labels(plot, run.dataset)


def observed_against_predicted(run: Run) -> Plot:
    cases, expected = as_numbers(run.scored, run.rows.held_out)
    ends = np.array([expected.min(), expected.max()])
    plot = Plot(
        title=f"R² is {number(run.validation.scores['r_squared'], 2)}, {scoring_text(run.spec)}",
        reading="In a sound model the rows scatter evenly about the line.",
        x_label=f"Predicted {run.spec.target}",
        y_label=run.spec.target,
        cloud=cloud(expected, cases.outcome, cases.row_numbers),
        curves=(Curve(name="As predicted", x=ends, y=ends, style="reference"),),
    )
    return with_row_labels(plot, run.dataset)


def _against(
    run: Run, x: Floats, label: str, colour: str | None, categories: tuple[str, ...] = ()
) -> Plot:
    rows, cases = run.rows, run.cases
    if not run.spec.offers("numbers"):
        mean = cases.family.mean(rows.fitted)
        variances = cases.family.variance(mean) if run.spec.offers("ordered") else None

        def binned(x: Floats) -> Plot:
            shown = {"x_label": label, "variances": variances, "categories": categories}
            return binned_residuals(x, rows.outcome, mean, rows.weights, **shown)  # type: ignore[arg-type]

        if colour is None:
            return binned(x)
        codes, names = _colours(cases, colour)
        own = [binned(np.where(codes == k, x, np.nan)).curves for k in range(len(names))]
        curves = [both[1].replacing(name=k) for k, both in zip(names, own, strict=True) if both]
        return binned(x).replacing(
            curves=curves, reading="Each dot is a group of rows of one colour."
        )
    # A density has no colours, so then a sample is drawn.
    drawn = sample_rows(len(x), MAX_POINTS) if colour else slice(None)
    y_label, numbered = run.fitted_cases.words.residual, cases.row_numbers[drawn]
    plot = residuals_against(
        x[drawn],
        _weighted(run)[drawn],
        numbered,
        x_label=label,
        y_label=y_label,
        categories=categories,
    )
    if colour and plot.cloud:
        codes, names = _colours(cases, colour)
        groups = codes[np.searchsorted(cases.row_numbers, plot.cloud.rows)]
        sampled = f" Drawn for {len(numbered):,} rows." * (len(numbered) < len(x))
        points = plot.cloud.replacing(groups=groups, group_names=names)
        plot = plot.replacing(cloud=points, reading=plot.reading + sampled)
    return with_row_labels(plot, run.dataset)


def _colours(cases: Cases, name: str) -> tuple[Ints, tuple[str, ...]]:
    """Each case's group and the groups' names: the commonest values, or quarters of a number."""
    cells = cases.column(name)
    if cases.dataset.kinds[name] != "categorical" and cells.nunique() > MAX_COLOURS:
        codes, edges = pd.qcut(cells, 4, labels=False, retbins=True, duplicates="drop")
        shown = [number(e) if isinstance(e, float) else str(e)[:10] for e in edges]
        names = [f"{name} {low} to {high}" for low, high in pairwise(shown)]
        groups = np.nan_to_num(np.asarray(codes, np.float64), nan=-1).astype(np.int64)
    else:
        labels = as_labels(cells)
        levels = sorted(labels.value_counts().index[:MAX_COLOURS])
        names, groups = (
            [f"{name} = {k}" for k in levels],
            pd.Index(levels).get_indexer(pd.Index(labels)),
        )
    return np.where(groups < 0, len(names), groups), (*names, "Other or empty")


def _weighted(run: Run) -> Floats:
    """Scaled so that, if the weights are right, every row has the same spread."""
    if run.rows.quantile_residuals is not None:
        return run.rows.quantile_residuals
    cases, residuals = run.fitted_cases, run.rows.residuals
    weights = cases.weights if run.spec.reweighting else cases.precisions
    return residuals if weights is None else residuals * np.sqrt(weights / weights.mean())


def _standardised(run: Run) -> Floats:
    if run.rows.quantile_residuals is not None:
        return run.rows.quantile_residuals
    if run.spec.method.plain and run.rows.studentized is not None:
        return run.rows.studentized
    errors = _weighted(run)
    return errors / (errors.std() or np.nan)
