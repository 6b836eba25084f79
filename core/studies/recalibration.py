"""Probabilities as fitted, and after Platt and isotonic recalibration."""

from typing import get_args

from core.evidence import Cell, Table
from core.findings import Remedy
from core.metrics.calibration import calibration
from core.metrics.calibration_plots import several_curves
from core.metrics.losses import log_losses
from core.metrics.scoring import loss_change
from core.progress import Progress, silent
from core.run import Run
from core.spec import Recalibration
from core.studies.study import Study
from core.studies.variants import variants
from core.titles import RECALIBRATION_TITLES
from core.wording import change_with_interval, number


def recalibration_study(run: Run, progress: Progress = silent) -> Study:
    tried = variants(run.cases, "recalibration", (None, *get_args(Recalibration)), progress)
    y, weights = run.scored.outcome, run.scored.weights
    before = log_losses(y, tried[0].probability)
    rows: list[tuple[Cell, ...]] = []
    curves, gains = {}, {}
    for variant in tried:
        name, scores = RECALIBRATION_TITLES[variant.name], variant.scores
        measured = calibration(y, variant.probability, weights)
        curves[name] = measured.curve
        change = loss_change(variant.scored, log_losses(y, variant.probability), before)
        if change.high < 0:
            gains[name] = change.change
        values = (100 * measured.curve.ici, measured.slope, scores["brier"], scores["log_loss"])
        against = change_with_interval(change.change, change.low, change.high)
        rows.append((name, *map(number, values), "" if variant is tried[0] else against))
    headline = "Neither recalibration clearly lowers the log loss."
    if gains:
        headline = f"{min(gains, key=gains.__getitem__)} recalibration clearly lowers the log loss."
    closest = min(curves, key=lambda name: curves[name].ici)
    table = Table(
        title="Before and after",
        reading="Each recalibration is learned inside the training folds, and scored on the other "
        "rows. Platt bends a little; isotonic can take any rising shape.",
        headers=(
            "Method",
            "ICI, in points",
            "Slope",
            "Brier",
            "Log loss",
            "Change (95% interval)",
        ),
        rows=tuple(rows),
    )
    title = f"The curve closest to the diagonal is “{closest}”"
    return Study(
        headline=headline,
        evidence=(table, several_curves(curves, run.predictor.classes[1], title)),
        choices=tuple(
            Remedy(label=RECALIBRATION_TITLES[variant.name], spec=variant.spec)
            for variant in tried
            if variant.spec != run.spec
        ),
    )
