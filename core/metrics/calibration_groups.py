"""A classifier's scores taken apart, and its calibration within each level of a column."""

import numpy as np

from core.arrays import Floats, Ints
from core.data.cases import Cases
from core.data.cells import label_of, numbers
from core.evidence import Cell, Evidence, Metric, Table
from core.metrics.calibration import Reliability, calibration
from core.metrics.calibration_plots import several_curves
from core.metrics.isotonic import brier_parts
from core.metrics.losses import log_losses, mean
from core.wording import count, listing, number, percent

MAX_LEVELS, MAX_CURVES = 20, 6
MAX_CODES, GLANCED_ROWS = 100, 5_000
MIN_EVENTS = 5  # of each class, for a level's own curve and slope
LEVEL = 0.01
HEADERS = ("Level", "Rows", "Predicted", "Observed", "Intercept", "Slope", "ICI", "ECE")
SCORE_HEADERS = ("Log loss", "Brier", "Reliability", "Resolution")


def score_parts(cases: Cases, probability: Floats) -> list[Metric]:
    parts = brier_parts(cases.outcome, probability, cases.weights)
    loss = mean(log_losses(cases.outcome, probability), cases.weights)
    return [
        Metric(label=label, value=number(value), explanation=explanation)
        for label, value, explanation in (
            ("Log loss", loss, "How surprising the outcomes were. Lower is better."),
            ("Brier score", parts.brier, "Uncertainty, less resolution, plus reliability."),
            ("Uncertainty", parts.uncertainty, "What always giving the base rate would score."),
            ("Resolution", parts.resolution, "What telling rows apart gains. Higher is better."),
            ("Reliability", parts.reliability, "What miscalibration costs. Lower is better."),
        )
    ]


def grouping_columns(cases: Cases) -> list[str]:
    """Categories, and whole numbers with few enough values to be codes."""

    def is_code(values: Floats) -> bool:
        values = values[~np.isnan(values)]
        return not (values % 1).any() and len(np.unique(values)) <= MAX_CODES

    frame, spec = cases.dataset.frame, cases.spec
    return [
        name
        for name, kind in cases.dataset.kinds.items()
        if name != spec.target
        and (
            kind == "categorical"
            or name == spec.groups
            or (kind == "numeric" and is_code(numbers(frame[name].iloc[:GLANCED_ROWS])))
        )
    ]


def _levels(cases: Cases, column: str) -> list[tuple[str, Ints]]:
    """Every case is in one: the largest levels, the rest together, and those with none."""
    codes, labels = cases.column(column).factorize()
    sizes = np.bincount(codes[codes >= 0], minlength=len(labels))
    largest = np.argsort(-sizes, kind="stable")[:MAX_LEVELS]
    members = [(label_of(labels[code]), codes == code) for code in largest]
    members += [
        (f"({count(len(labels) - len(largest), 'other level')})", ~np.isin(codes, [*largest, -1])),
        ("(blank)", codes < 0),
    ]
    return [(name, np.flatnonzero(rows)) for name, rows in members if rows.any()]


def calibration_by(cases: Cases, probability: Floats, column: str) -> list[Evidence]:
    rows: list[tuple[Cell, ...]] = []
    curves: dict[str, Reliability] = {}
    for name, members in _levels(cases, column):
        own, p = cases.take(members), probability[members]
        shape: list[float | None] = [None] * 4
        if own.smallest_class() >= MIN_EVENTS:
            found = calibration(own.outcome, p, own.weights)
            shape = [round(found.intercept, 3), found.slope, found.curve.ici, found.bins.ece]
            curves[name] = found.curve
        parts = brier_parts(own.outcome, p, own.weights)
        scores = [mean(log_losses(own.outcome, p), own.weights), parts.brier]
        rates = (percent(mean(values, own.weights)) for values in (p, own.outcome))
        values = [*shape, *scores, parts.reliability, parts.resolution]
        rows.append((name, len(own), *rates, *(number(value, 2) for value in values)))
    off = [name for name, curve in curves.items() if curve.p_value * len(curves) < LEVEL]
    title = f"No level of {column} is clearly miscalibrated"
    if off or not curves:
        title = (
            f"Probabilities are off for {column} = {listing(off)}"
            if off
            else "Too few rows to tell"
        )
    reading = f"A level needs {MIN_EVENTS} rows of each class for its own curve."
    table = Table(title=title, reading=reading, headers=HEADERS + SCORE_HEADERS, rows=tuple(rows))
    drawn = {name: curves[name] for name in list(dict.fromkeys([*off, *curves]))[:MAX_CURVES]}
    return [table, several_curves(drawn, cases.classes[1], title)] if drawn else [table]
