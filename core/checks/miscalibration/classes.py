"""Whether each class's probability means what it says."""

from core.checks.check import Check
from core.data.sampling import sample_rows
from core.findings import Judgement, Status
from core.fitting.fit import Fit
from core.metrics.calibration import calibration
from core.metrics.calibration_plots import several_curves
from core.wording import points

SURE, SUGGESTIVE = 0.005, 0.05  # shared among the classes
MATERIAL_GAP = 0.02
ENOUGH_ROWS = 100  # of each class
MAX_ROWS, MAX_CURVES = 100_000, 6


def _run(fit: Fit) -> Judgement:
    rows = sample_rows(len(fit.held_out.cases), MAX_ROWS, fit.spec.seed)
    scored, probabilities = fit.held_out.cases.take(rows), fit.held_out.expected[rows]
    curves = {
        name: calibration(
            (scored.outcome == label) * 1.0, probabilities[:, label], scored.weights
        ).curve
        for label, name in enumerate(scored.classes)
        if (scored.outcome == label).any()
    }
    ranked = sorted(
        curves, key=lambda name: (curves[name].ici < MATERIAL_GAP, curves[name].p_value)
    )
    name, worst = ranked[0], curves[ranked[0]]
    chance = worst.p_value * len(curves) if worst.ici >= MATERIAL_GAP else 1.0
    status: Status = "ok" if scored.smallest_class() >= ENOUGH_ROWS else "inconclusive"
    headline = "No class's probabilities clearly miss its observed rate"
    if chance < SUGGESTIVE:
        # Leaving a fold out can bend the curve by itself, so the fitted rows must agree.
        label = scored.classes.index(name)
        own = calibration((fit.response == label) * 1.0, fit.expected[:, label], fit.cases.weights)
        status = "problem" if chance < SURE and own.curve.p_value < SUGGESTIVE else "note"
        headline = (
            f"Probabilities of {name} miss the observed rate by {points(worst.ici)} on average"
        )
    elif status == "inconclusive":
        headline = (
            f"With {scored.smallest_class()} rows in the smallest class, a gap could go unseen"
        )
    shown = {name: curves[name] for name in ranked[:MAX_CURVES]}
    return Judgement(
        status=status,
        headline=f"{headline}.",
        meaning="Each class is judged against all the others, on rows the model had not seen.",
        importance=min(5 * worst.ici, 1),
        evidence=(several_curves(shown, "the class", headline),),
    )


CHECK = Check(
    id="miscalibration",
    title="Miscalibration",
    topic="classes",
    needs=("class_probabilities",),
    explanation="Do the probabilities match how often each class occurs?",
    run=_run,
)
