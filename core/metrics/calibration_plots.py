"""Plots of predicted probabilities against what happened."""

import numpy as np

from core.arrays import Floats
from core.data.cases import Cases
from core.evidence import Curve, Plot
from core.metrics.calibration import Calibration, Reliability, calibration
from core.metrics.losses import mean
from core.wording import count, percent, points

HISTOGRAM_BINS = 40
AXIS_ENDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)  # a rare outcome's scores still fill the plot


def reliability_plot(
    y: Floats,
    probability: Floats,
    weights: Floats | None,
    *,
    positive: str,
    title: str | None = None,
) -> Plot:
    return calibration_plot(calibration(y, probability, weights), positive=positive, title=title)


def calibration_plot(measured: Calibration, *, positive: str, title: str | None = None) -> Plot:
    """The reliability plot of a calibration that is already measured."""
    curve, bins = measured.curve, measured.bins
    diagonal = np.array([0.0, _axis_end(curve.predicted[-1])])
    hover = tuple(
        f"{count(int(rows), 'row')}: predicted {percent(predicted)}, observed {percent(observed)}"
        for rows, predicted, observed in zip(bins.rows, bins.predicted, bins.observed, strict=True)
    )
    return Plot(
        title=title or f"Probabilities miss the observed rate by {points(curve.ici)} on average",
        reading=(
            "Trustworthy probabilities follow the diagonal; below it they are too high, above it "
            "too low. The band and the bars are 95% intervals."
        ),
        x_label=f"Predicted probability of {positive}",
        y_label=f"Observed share of {positive}",
        curves=(
            Curve(name="Perfect calibration", x=diagonal, y=diagonal, style="reference"),
            Curve(
                name="Smoothed", x=curve.predicted, y=curve.observed, low=curve.low, high=curve.high
            ),
            Curve(
                name="Groups of rows",
                x=bins.predicted,
                y=bins.observed,
                low=bins.low,
                high=bins.high,
                style="dots",
                hover=hover,
            ),
        ),
    )


def compared_reliability(cases: Cases, probabilities: dict[str, Floats], title: str) -> Plot:
    curves = {
        k: calibration(cases.outcome, p, cases.weights).curve for k, p in probabilities.items()
    }
    return several_curves(curves, cases.classes[1], title)


def several_curves(curves: dict[str, Reliability], positive: str, title: str) -> Plot:
    diagonal = np.array([0.0, _axis_end(max(curve.predicted[-1] for curve in curves.values()))])
    return Plot(
        title=title,
        reading="Smoothed. Trustworthy probabilities follow the diagonal.",
        x_label=f"Predicted probability of {positive}",
        y_label=f"Observed share of {positive}",
        curves=(
            Curve(name="Perfect calibration", x=diagonal, y=diagonal, style="reference"),
            *(Curve(name=name, x=c.predicted, y=c.observed) for name, c in curves.items()),
        ),
    )


def probability_histogram(
    y: Floats, probability: Floats, weights: Floats | None, *, classes: tuple[str, str]
) -> Plot:
    """`classes` is (negative, positive). Each sums to 1, so that a rare class stays visible."""
    end = _axis_end(probability.max())
    edges = np.linspace(0, end, HISTOGRAM_BINS + 1)
    curves, averages = [], []
    for index, name in enumerate(classes):
        rows = np.flatnonzero(y == index)
        if not len(rows):
            continue
        scores, own = probability[rows], None if weights is None else weights[rows]
        totals = np.histogram(scores, HISTOGRAM_BINS, (0, end), weights=own)[0]
        shares = np.append(totals, totals[-1]) / totals.sum()  # the last step runs to the last edge
        curves.append(Curve(name=f"Actually {name}", x=edges, y=shares, style="steps"))
        averages.append(f"{percent(mean(scores, own))} for rows that are {name}")
    return Plot(
        title=f"Probabilities average {' and '.join(reversed(averages))}",
        reading="The less the outlines overlap, the better the model tells the classes apart.",
        x_label=f"Predicted probability of {classes[1]}",
        y_label="Share of the class's rows",
        curves=tuple(curves),
    )


def _axis_end(largest: float) -> float:
    return next(end for end in AXIS_ENDS if end >= largest)
