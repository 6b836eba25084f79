"""The standard residual plots of a stored run."""

import numpy as np

from core.arrays import Floats
from core.checks.common.cloud import with_row_labels
from core.checks.common.residual_plots import (
    binned_residuals,
    leverage_plot,
    quantile_quantile,
    residuals_against,
    scale_location,
)
from core.data.cells import numbers
from core.evidence import Plot
from core.run import Run


def overall_plots(run: Run) -> list[Plot]:
    rows, numbered = run.rows, run.cases.row_numbers
    if not run.spec.offers("numbers"):
        label = run.cases.words.predicted
        return [
            _against(
                run, run.cases.family.mean(rows.fitted), f"predicted {label[0].lower()}{label[1:]}"
            )
        ]
    label = run.cases.words.fitted
    standardised = _standardised(run)
    plots = [
        _against(run, rows.fitted, label),
        scale_location(rows.fitted, standardised, numbered, x_label=label),
        quantile_quantile(standardised, numbered),
    ]
    if rows.leverage is not None and rows.studentized is not None and rows.cook is not None:
        parameters = round(rows.leverage.sum())
        leverage = leverage_plot(rows.leverage, rows.studentized, rows.cook, run.cases, parameters)
        if run.spec.method.penalty:
            reading = f"{leverage.reading} These belong to the fit without a penalty."
            leverage = leverage.model_copy(update={"reading": reading})
        plots.append(leverage)
    return [with_row_labels(plot, run.dataset) for plot in plots]


def against_column(run: Run, name: str) -> Plot:
    column = (cases := run.cases).column(name)
    if cases.dataset.kinds[name] in ("numeric", "date"):
        return _against(run, numbers(column), name)
    labels = column.cat.remove_unused_categories().cat
    return _against(run, np.asarray(labels.codes, dtype=np.float64), name, tuple(labels.categories))


def _against(run: Run, x: Floats, label: str, categories: tuple[str, ...] = ()) -> Plot:
    rows = run.rows
    if not run.spec.offers("numbers"):
        mean = (family := run.cases.family).mean(rows.fitted)
        variances = family.variance(mean) if run.spec.offers("ordered") else None
        return binned_residuals(
            x,
            rows.outcome,
            mean,
            rows.weights,
            x_label=label,
            variances=variances,
            categories=categories,
        )
    plot = residuals_against(
        x,
        _weighted(run),
        run.cases.row_numbers,
        x_label=label,
        y_label=run.fitted_cases.words.residual,
        categories=categories,
    )
    return with_row_labels(plot, run.dataset)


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
