"""Every remedy for imbalance, beside simply moving the threshold."""

from dataclasses import replace
from typing import get_args

import numpy as np

from core.arrays import Floats
from core.evidence import Cell, Plot, Table
from core.findings import Remedy
from core.metrics.calibration_plots import compared_reliability
from core.metrics.losses import mean
from core.metrics.ranking import confusion
from core.progress import Progress, silent
from core.run import Run
from core.spec import DEFAULT_THRESHOLD, Imbalance
from core.studies.study import Study
from core.studies.variants import Variant, variants
from core.titles import IMBALANCE_TITLES
from core.wording import listing, number, percent

RESAMPLES = 400
MAX_BATCHES = 2_000  # more rows or groups are drawn in random batches, which keeps the variance
HEADERS = (
    "Method",
    "Precision",
    "Recall",
    "F1",
    "AUC",
    "Avg. precision",
    "Brier",
    "Uncorrected Brier",
)


def imbalance_study(run: Run, progress: Progress = silent) -> Study:
    # Balanced training cut at ½ is, once corrected, cut at the base rate.
    cases = run.cases.revised(threshold_rule="base_rate", production_rate=None, recalibration=None)
    plain, *resampled = variants(cases, "imbalance", get_args(Imbalance), progress)
    moved = replace(plain, name="threshold")
    untouched = replace(
        plain,
        spec=plain.spec.revise(threshold=None),
        flagged=plain.probability >= DEFAULT_THRESHOLD,
    )
    better = [v for v in resampled if _clearly_better_f1(v, moved, len(resampled))]
    headline = "Moving the threshold does as well as any resampling, and needs no refit."
    if better:
        names = listing([IMBALANCE_TITLES[v.name] for v in better])
        headline = (
            f"{names} clearly {'beats' if len(better) == 1 else 'beat'} moving the threshold on F1."
        )
    every = [untouched, moved, *resampled]
    rate = mean(plain.scored.outcome, plain.scored.weights)
    table = Table(
        title=f"Out of fold, for {run.spec.target} = {run.spec.positive}",
        reading=f"Doing nothing cuts at {DEFAULT_THRESHOLD}; every remedy cuts at the base rate, "
        f"{number(rate)}, which is where a balanced model says ½.{_left_out(run)}",
        headers=HEADERS,
        rows=(_majority_row(rate), *map(_row, every)),
    )
    chosen = run.spec.threshold is not None or run.spec.threshold_rule is not None
    own = run.spec if chosen else run.spec.revise(threshold_rule="base_rate")
    choices = [
        Remedy(label=IMBALANCE_TITLES[v.name], spec=own.revise(imbalance=v.spec.imbalance))
        for v in every[1:]
    ]
    shown = next((v for v in resampled if v.name == run.spec.imbalance), resampled[0])
    return Study(
        headline=headline,
        evidence=(table, _correction_plot(shown)),
        choices=tuple(choice for choice in choices if choice.spec != run.spec),
    )


def _left_out(run: Run) -> str:
    spec, rule = run.spec, run.spec.threshold_rule
    settings = {
        "threshold": spec.threshold is not None or (rule and rule.goal != "base_rate"),
        "rate in production": spec.production_rate,
        "recalibration": spec.recalibration,
    }
    if not (own := listing([name for name, given in settings.items() if given])):
        return ""
    return f" This table leaves out your own {own}, which a method chosen below will keep."


def _cells(name: str, values: list[float | None]) -> tuple[Cell, ...]:
    return (name, *(number(value) for value in values))


def _majority_row(rate: float) -> tuple[Cell, ...]:
    flags: list[float | None] = [rate, 1, 2 * rate / (1 + rate)] if rate > 0.5 else [None, 0, 0]
    return _cells("Always the majority", [*flags, 0.5, rate, min(rate, 1 - rate), None])


def _row(variant: Variant) -> tuple[Cell, ...]:
    y, weights, scores = variant.scored.outcome, variant.scored.weights, variant.scores
    counts = confusion(y, variant.flagged, weights)
    biased = (
        mean((y - variant.uncorrected) ** 2, weights) if variant.spec.imbalance != "none" else None
    )
    ranking = [scores[name] for name in ("auc", "average_precision", "brier")]
    return _cells(
        IMBALANCE_TITLES[variant.name],
        [counts.precision, counts.recall, counts.f1, *ranking, biased],
    )


def _correction_plot(variant: Variant) -> Plot:
    scored = variant.scored
    before, after = (
        percent(mean(p, scored.weights)) for p in (variant.uncorrected, variant.probability)
    )
    return compared_reliability(
        scored,
        {"Corrected": variant.probability, "Uncorrected": variant.uncorrected},
        f"{IMBALANCE_TITLES[variant.name]}: probabilities average {before}, and {after} corrected",
    )


def _clearly_better_f1(variant: Variant, other: Variant, contenders: int) -> bool:
    """By a paired bootstrap of rows or groups, at a level that allows for the methods tried."""
    cases = variant.scored
    cell = 4 * cases.outcome.astype(np.int64) + 2 * variant.flagged + other.flagged
    rng = np.random.default_rng(cases.spec.seed)
    unit = np.arange(len(cases)) if cases.clusters is None else cases.clusters
    units = int(unit.max()) + 1
    batches = min(units, MAX_BATCHES)
    batch = rng.permutation(units)[unit] % batches
    tallies = np.bincount(8 * batch + cell, cases.weights, 8 * batches).reshape(batches, 8)
    copies = rng.multinomial(batches, np.full(batches, 1 / batches), RESAMPLES)
    drawn = (copies @ tallies.astype(np.float64)).reshape(-1, 2, 2, 2)

    def f1(counts: Floats) -> Floats:
        hits, errors = counts[:, 1, 1], counts[:, 0, 1] + counts[:, 1, 0]
        return np.asarray(2 * hits / np.where(hits > 0, 2 * hits + errors, 1))

    gains = f1(drawn.sum(axis=3)) - f1(drawn.sum(axis=2))
    return bool(np.quantile(gains, 0.05 / contenders) > 0)
