"""The small plots that sum a run up, each standing for one check."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from core.checks.common import run_residuals
from core.data.sampling import sample_rows
from core.evidence import Bars, Heatmap, Picture, Plot
from core.findings import Finding
from core.metrics.class_plots import confusion_plot
from core.metrics.means import observed_and_predicted
from core.metrics.threshold_plots import ranking_plots
from core.run import Run

POINTS, BARS = 400, 5
Maker = Callable[[Run], Picture | None]
# A title, the checks that it can stand for, and its plot where that is not the finding's own.
Slot = tuple[str, tuple[str, ...], Maker | None]


class Tile(NamedTuple):
    title: str
    finding: Finding
    picture: Picture


def _slots(run: Run) -> list[Slot]:
    overlap: Slot = "Collinearity", ("collinearity",), None
    calibration: Slot = "Calibration", ("miscalibration",), None
    if run.spec.offers("class_probabilities"):
        return [
            ("Error against the baseline", ("weak_signal",), None),
            (
                "Confusion matrix",
                ("imbalance",),
                lambda r: confusion_plot(r.scored, r.rows.held_out),
            ),
            calibration,
            ("Curves", ("curvature",), None),
            ("Odds ratios by class", ("proportional_odds",), None),
            overlap,
        ]
    if run.spec.offers("probability"):
        return [
            ("ROC curve", ("weak_signal",), lambda r: ranking_plots(r.decisions())[0]),
            calibration,
            ("Binned residuals", ("curvature",), run_residuals.against_predictions),
            ("Precision and recall", ("imbalance",), lambda r: ranking_plots(r.decisions())[1]),
            ("Influence", ("influence",), None),
            overlap,
        ]
    counts = any(f.check == "dispersion" and f.status != "not_applicable" for f in run.findings)
    return [
        ("Observed against predicted", ("miscalibration", "weak_signal"), _observed),
        ("Residuals", ("curvature",), run_residuals.against_predictions),
        ("Rootogram", ("dispersion",), None)
        if counts
        else ("Spread", ("funnel",), run_residuals.spread),
        ("Q-Q plot", ("heavy_tails", "excess_zeros", "target_type"), run_residuals.normality),
        ("Influence", ("influence",), run_residuals.influence),
        overlap,
    ]


def _observed(run: Run) -> Plot:
    """Single counts lie in bands, so their means are drawn."""
    if run.spec.offers("counts"):
        return observed_and_predicted(run.scored, run.rows.held_out)
    return run_residuals.observed_against_predicted(run)


def _own_picture(finding: Finding) -> Picture | None:
    return next((e for e in finding.evidence if isinstance(e, Plot | Bars | Heatmap)), None)


def panel(run: Run) -> list[Tile]:
    tiles, applying = [], {f.check: f for f in run.findings if f.status != "not_applicable"}
    for title, checks, make in _slots(run):
        findings = [applying[check] for check in checks if check in applying]
        if findings and (drawn := make(run) if make else _own_picture(findings[0])):
            tiles.append(Tile(title, findings[0], drawn))
    return tiles


def before_and_after(before: Run, after: Run, check: str) -> tuple[Picture, ...]:
    """A check's fault in two runs, if both can be drawn along the same axis."""
    column, runs = next(iter(before.finding(check).columns), None), (before, after)
    if check in ("funnel", "curvature", "target_type") and all(
        r.spec.offers("working_fit") for r in runs
    ):
        along = column if check != "target_type" and column in before.cases.features else None
        return tuple(
            thumbnail(
                run_residuals.against_column(run, along)
                if along
                else run_residuals.against_predictions(run)
            )
            for run in runs
        )
    old, new = (_own_picture(run.finding(check)) for run in runs)
    if not (old and new) or getattr(old, "x_label", None) != getattr(new, "x_label", None):
        return ()
    return thumbnail(old), thumbnail(new)


def thumbnail(drawn: Picture) -> Picture:
    """With no more than a small figure can show. The extreme and marked points all stay."""
    if isinstance(drawn, Bars):  # of slopes side by side, the model's own come last
        series = [
            each.replacing(**{k: v[:BARS] for k, v in each if isinstance(v, np.ndarray)})
            for each in (drawn.series[-1:] if drawn.style == "dots" else drawn.series[:1])
        ]
        return drawn.replacing(labels=drawn.labels[:BARS], series=series)
    if isinstance(drawn, Heatmap) or (cloud := drawn.cloud) is None or not len(cloud.x):
        return drawn
    ends = [
        np.argsort(values)[side]
        for values in (cloud.x, cloud.y)
        for side in (np.s_[:10], np.s_[-10:])
    ]
    marked = np.flatnonzero(np.isin(cloud.rows, cloud.marked))[:POINTS]
    kept = np.unique(np.concatenate([sample_rows(len(cloud.x), POINTS), marked, *ends]))
    few = {name: getattr(cloud, name)[kept] for name in ("x", "y", "rows")}
    return drawn.replacing(cloud=cloud.replacing(**few, labels=(), marked=cloud.marked[:POINTS]))
