"""A run's results as plain tables."""

from typing import Any

import numpy as np
import pandas as pd

from core.data.dataset import Dataset
from core.errors import InputError
from core.run import Run


def coefficient_table(run: Run) -> pd.DataFrame:
    if not run.coefficients:
        raise InputError("Given scores have no coefficients.")
    table = pd.DataFrame(run.to_dict()["coefficients"])
    return table.assign(errors=run.errors.kind) if run.errors else table


def row_table(run: Run) -> pd.DataFrame:
    """One line per row used. `file_row` is its name on every page, and `row` its data row."""
    rows, classes = run.rows, run.predictor.classes
    held_out = np.full((len(rows.positions), *rows.held_out.shape[1:]), np.nan)
    held_out[rows.scored] = rows.held_out
    columns: dict[str, Any] = {
        "file_row": run.dataset.row_labels[rows.positions],
        "row": run.cases.row_numbers,
        "actual": run.cases.column(run.spec.target).array,
    }
    predictions = {"fitted": run.predictor.expected(rows.fitted)}
    if not run.spec.as_given:
        predictions["out_of_fold"] = held_out
    trials = 1.0 if (own := run.cases.trials) is None else own
    for name, values in predictions.items():
        if values.ndim == 1:
            columns[name] = values * trials
        else:
            columns |= {
                f"{name}_{label}": each for label, each in zip(classes, values.T, strict=True)
            }
    extras = {
        "residual_transformed" if run.spec.transformed else "residual": rows.residuals * trials,
        "quantile_residual": rows.quantile_residuals,
        "weight": run.fitted_cases.weights,
        "leverage": rows.leverage,
        "studentized_residual": rows.studentized,
        "cooks_distance": rows.cook,
    }
    return pd.DataFrame(columns | {k: v for k, v in extras.items() if v is not None})


def threshold_table(run: Run) -> pd.DataFrame:
    if not run.spec.offers("probability"):
        raise InputError("The threshold table needs a target with two classes.")
    counts = run.decisions().steps.counts
    columns = {
        "threshold": counts.thresholds,
        "true_positives": counts.true_positives,
        "false_positives": counts.false_positives,
        "false_negatives": counts.positives - counts.true_positives,
        "true_negatives": counts.negatives - counts.false_positives,
        "recall": counts.recall,
        "precision": counts.precision,
        "false_alarm_rate": counts.false_alarm_rate,
        "f1": counts.f1,
    }
    return pd.DataFrame(columns).iloc[1:]


def with_input_columns(dataset: Dataset, predictions: pd.DataFrame, extension: str) -> pd.DataFrame:
    """The cells as written. A column that has an output's name is kept as input_<name>."""
    given = dataset.frame if dataset.written is None else dataset.written
    if extension == "xlsx":  # which tells numbers from text
        typed = [name for name in given if _spelled_alike(dataset.frame[name], given[name])]
        given = given.assign(**{str(name): dataset.frame[name] for name in typed})
    names = {}
    for name in given.columns.intersection(predictions.columns):
        names[name] = f"input_{name}"
        while names[name] in dataset.kinds:
            names[name] = f"input_{names[name]}"
    return pd.concat([given.rename(columns=names), predictions], axis=1)


def _spelled_alike(values: "pd.Series[Any]", written: "pd.Series[Any]") -> bool:
    """Whether the numbers or dates that were read would show just as they were written."""
    if values.dtype.kind not in "ifM" or written.dtype != "str":
        return False
    text = values.astype("str").fillna("")
    short = text.str.removesuffix(".0").str.removesuffix(" 00:00:00")
    return bool(((written == text) | (written == short)).all())
