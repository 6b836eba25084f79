"""Results as tidy tables."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from core.errors import InputError
from core.fitting.coefficients import Coefficient, StandardErrors
from core.models.predictor import Predictor

if TYPE_CHECKING:
    from core.run import Run


def coefficient_records(table: Iterable[Coefficient], predictor: Predictor) -> list[dict[str, Any]]:
    return [
        c.model_dump(exclude_none=True, exclude={"spread", "column", "output"})
        | ({} if c.output is None else {"class": c.output})
        | {"standardised": c.standardised}
        | ({"ratio": c.ratio()} if predictor.spec.method.ratio_name else {})
        for c in table
    ]


def coefficient_frame(
    table: Iterable[Coefficient], predictor: Predictor, errors: StandardErrors | None
) -> pd.DataFrame:
    if (frame := pd.DataFrame(coefficient_records(table, predictor))).empty:
        raise InputError("Given predictions have no coefficients.")
    if errors:  # `se` is always the classical one, as in the JSON
        frame.insert(2, "std_error", frame[errors.field])
        frame["errors"] = errors.kind
    return frame


def covariance_frame(
    table: Iterable[Coefficient], predictor: Predictor, errors: StandardErrors | None
) -> pd.DataFrame:
    """Under the errors in use. NaN where a coefficient has none."""
    if predictor.uncertainty is None or errors is None:
        raise InputError(
            "There is a covariance matrix only for an unpenalised fit of one linear predictor, "
            "with "
            "finite estimates and up to 500 terms."
        )
    listed = list(table)
    known = np.where([np.isfinite(getattr(c, errors.field)) for c in listed], 1, np.nan)
    root, names = (
        predictor.uncertainty.root[-len(listed) :] * known[:, None],
        [c.term for c in listed],
    )
    return pd.DataFrame(root @ root.T, index=names, columns=names)


def _findings(run: "Run") -> pd.DataFrame:
    return pd.DataFrame(
        {"check": f.check, "title": f.title, "term": f.term}
        | f.model_dump(include={"status", "headline", "meaning"})
        | {"remedy": next((r.label for r in f.remedies if r.trial and r.trial.advised), None)}
        for f in run.findings
    )


def _comparison(run: "Run") -> pd.DataFrame:
    return pd.DataFrame(
        c.model_dump(include={"model", "loss", "penalty", "l1_ratio"})
        | (vars(c.against_reference) if c.against_reference else {})
        for c in run.comparison.candidates
    )


def _rows(run: "Run") -> pd.DataFrame:
    labels = run.dataset.row_labels[run.rows.positions]
    return row_table(run).drop(columns="file_row").set_axis(labels)


def row_table(run: "Run") -> pd.DataFrame:
    """One line per row used. `file_row` is its name on every page, and `row` its data row."""
    rows, classes = run.rows, run.predictor.classes
    held_out = np.full((len(rows.positions), *rows.held_out.shape[1:]), np.nan)
    held_out[rows.scored] = rows.held_out
    columns: dict[str, Any] = {
        "file_row": run.dataset.row_labels.to_flat_index()[rows.positions],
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


def threshold_table(run: "Run") -> pd.DataFrame:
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


TABLES: dict[str, Callable[["Run"], pd.DataFrame]] = {
    "coefficients": lambda run: coefficient_frame(run.coefficients, run.predictor, run.errors),
    "covariance": lambda run: covariance_frame(run.coefficients, run.predictor, run.errors),
    "findings": _findings,
    "effects": lambda run: pd.DataFrame(each.model_dump() for each in run.effects),
    "column_tests": lambda run: pd.DataFrame(each.model_dump() for each in run.column_tests),
    "importance": lambda run: pd.DataFrame(
        {"column": e.column} | vars(e.rise) for e in run.importance
    ),
    "comparison": _comparison,
    "rows": _rows,
    "thresholds": threshold_table,
}
