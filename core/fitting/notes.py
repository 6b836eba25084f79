"""A run in sentences: its verdict, what it left out, and what it decided for the analyst."""

import numpy as np

from core.data.cases import Cases
from core.families.poisson import NegativeBinomial
from core.families.shares import Fraction
from core.findings import Finding
from core.fitting.coefficients import StandardErrors
from core.fitting.fit import Fit
from core.fitting.prepare import Prepared
from core.fitting.smote import NEIGHBOURS
from core.metrics.losses import mean
from core.metrics.scoring import SCORES, scorer
from core.metrics.thresholds import choose
from core.terms.encoders import OTHER, CategoryEncoder
from core.titles import (
    IMBALANCE_TITLES,
    RECALIBRATION_TITLES,
    TITLES,
    model_title,
    rule_title,
)
from core.wording import count, listing, number, percent, signed

WEIGHT_MEANINGS = {
    "frequency": "each row stands for that many, {} in all",
    "precision": "a row with twice the weight has half the variance",
    "sampling": "only their ratios matter",
}


class OfTheseRows(str):
    """A note that need not hold for more rows of the same table."""


def run_notes(prepared: Prepared, fit: Fit, errors: StandardErrors | None) -> tuple[str, ...]:
    notes: list[str] = []
    read, used = len(fit.cases.dataset.frame), len(fit.cases.table_rows)
    if used < read:
        gaps = [f"{name} ({amount:,})" for name, amount in prepared.missing.items()]
        causes = [f"missing or infinite values in {listing(gaps)}"] if gaps else []
        causes += [
            "zero weights" if k == fit.spec.weights else f"a zero in {k}"
            for k in prepared.weightless
        ]
        if aside := fit.spec.set_aside:
            causes.append(f"your choice ({fit.cases.dataset.name_rows(aside, 10)})")
        notes.append(
            OfTheseRows(f"{read - used:,} of {read:,} rows were left out for {listing(causes)}.")
        )
    unused = {name: why for name, why in prepared.left_out.items() if name not in fit.spec.roles}
    for reason in dict.fromkeys(unused.values()):
        names = [name for name, why in unused.items() if why == reason]
        notes.append(f"Not used ({reason}): {listing(names, 8)}.")
    if prepared.intercept_restored:
        notes.append("The intercept is kept: with a category, leaving it out only renames it.")
    if fit.spec.set_aside:
        notes.append(
            "Rows set aside are not scored here. A comparison of two runs does score them."
        )
    if fit.spec.smooths:
        smooths = listing([" with ".join(columns) for columns in fit.spec.smooths], 6)
        notes.append(f"Beside its terms, the model has smooth curves of {smooths}.")
    if fit.spec.searched:
        notes.append(
            OfTheseRows(
                "A repair's search chose part of this model, so the out-of-fold scores repeat that "
                "search inside each fold." + " What it chose has no p-values." * bool(errors)
            )
        )
    if fit.spec.reweighting:
        cause = "their errors" if fit.spec.reweighting == "huber" else "their estimated spread"
        notes.append(f"Rows are weighted by {cause}. Out-of-fold scores do not use those weights.")
    if errors:
        notes.append(OfTheseRows(errors.text))
    elif fit.spec.errors not in ("auto", "classical"):
        notes.append("This model has no standard errors, so your choice of them has no effect.")
    notes += _family_notes(fit) + _row_notes(fit)
    if fit.spec.scores:
        learned = "Nothing" if fit.spec.as_given else "Only the recalibration"
        notes.append(
            f"{learned} was fitted. These results are out of sample only if your scores are."
        )
        if prepared.unused_options:
            notes.append(f"Without a fit, {listing(prepared.unused_options, 12)} had no effect.")
        if fit.spec.offers("numbers"):
            notes.append(
                f"On average the scores miss by {signed(-mean(fit.residuals, fit.cases.weights))}."
            )
    elif fit.comparison.rows < len(fit.cases):
        notes.append(
            OfTheseRows(
                f"The models are compared on a sample of {fit.comparison.rows:,} rows. Your "
                "model and its scores use them all."
            )
        )
    notes += _column_notes(fit)
    notes += _classifier_notes(fit) if fit.cases.classes else []
    if fit.spec.fallback:
        best = ", the best of the three penalties here," * fit.lacks_rows
        notes.append(
            OfTheseRows(
                f"{TITLES[str(fit.spec.model)]}{best} stands in for the unpenalised model, which "
                f"has no unique finite answer: {_why_not_unique(fit)}."
            )
        )
    elif fit.lacks_rows and fit.method.plain:
        notes.append(
            f"The coefficients are not unique: {_why_not_unique(fit)}. Those shown are the "
            "smallest that fit, in standardised units."
        )
    elif fit.aliased and errors:
        terms = listing([fit.design.terms[term] for term in fit.aliased], 8)
        others = "the absorbed effects and " * bool(fit.spec.absorb) + "earlier terms"
        notes.append(OfTheseRows(f"Left out, as exact combinations of {others}: {terms}."))
    predictor = fit.trained.predictor
    if fit.spec.penalty == "cv" and predictor.penalty is not None:
        mixed = fit.method.penalty == "elastic_net"
        mix = f" at a mix of α = {fit.spec.l1_ratio:g}" if mixed else ""
        if mix and predictor.l1_ratio != fit.spec.l1_ratio:
            mix += f", which is {predictor.l1_ratio:.6g} in the units of {fit.response_name}"
        notes.append(
            OfTheseRows(
                f"Cross-validation chose λ = {number(predictor.penalty)}{mix}. The out-of-fold "
                "scores "
                "repeat that search inside each fold."
            )
        )
    if (
        fit.separated
        and fit.spec.imbalance != "none"
        and fit.spec.revise(imbalance="none").method.plain
    ):
        notes.append("The classes are separated, so the rebalanced fit is a light ridge (λ = 1/n).")
    if folds := fit.held_out.ridge_fallback_folds:
        notes.append(
            OfTheseRows(
                f"In {count(folds, 'fold')} the training rows were separated, so "
                "the out-of-fold scores there come from a light ridge penalty (λ = 1/n)."
            )
        )
    return tuple(notes)


def _family_notes(fit: Fit) -> list[str]:
    spec, family, notes = fit.spec, fit.family, []
    if spec.exposure:
        notes.append(
            f"The model is of {spec.target} per unit of {spec.exposure}, and so is the baseline."
        )
    if spec.trials:
        notes.append(
            f"{spec.target} counts successes out of {spec.trials}, and is scored as a count."
        )
    if spec.class_order:
        notes.append(f"The classes run from low to high: {', '.join(spec.class_order)}.")
    if spec.variance_power:
        notes.append(
            f"The variance is taken to grow as the mean to the power {spec.variance_power:g}."
        )
    if isinstance(family, NegativeBinomial):
        notes.append(f"The variance is μ + μ²/θ, with θ = {number(family.theta)}.")
    if isinstance(family, Fraction) and family.top > 1:
        notes.append(f"{spec.target} is taken as a percentage, from 0 to 100.")
    return notes


def _row_notes(fit: Fit) -> list[str]:
    """What a row stands for, and which rows the scores speak for."""
    spec, cases, notes = fit.spec, fit.partition.whole.cases, []
    if spec.weight_kind:
        given = cases.weights_or_ones / (1 if cases.trials is None else cases.trials)
        total = f"{round(given.sum()):,}"
        meaning = WEIGHT_MEANINGS[spec.weight_kind].format(total)
        note = f"{spec.weights} is taken as {spec.weight_kind} weights: {meaning}."
        notes.append(OfTheseRows(note) if spec.weight_kind == "frequency" else note)
    if spec.absorb:
        sizes = {name: np.bincount(cases.codes(name)) for name in spec.absorb}
        levels = listing([f"{name} ({count(len(own), 'level')})" for name, own in sizes.items()])
        alone = sum(int((own == 1).sum()) for own in sizes.values())
        notes.append(
            f"The effects of {levels} are absorbed, so the slopes compare rows of one level."
            + f" Levels with a single row, which say nothing of the slopes: {alone:,}."
            * bool(alone)
        )
    if spec.groups and not spec.as_given:
        rows = f"values of {spec.groups} that the model has never seen"
        if spec.out_of_time or cases.known_groups:
            rows = f"{'later' if spec.out_of_time else 'new'} rows of known values of {spec.groups}"
        notes.append(f"The out-of-fold scores are for {rows}.")
    return notes


def _column_notes(fit: Fit) -> list[str]:
    notes = [
        f"Screening, step {place} ({step.step.lower()}) removed {listing(list(step.removed), 6)}."
        for place, step in enumerate(fit.screening, start=1)
        if step.removed
    ]
    if fit.screening and fit.screening[-1].removed and fit.method.standard_errors:
        notes.append(
            "The same rows chose the columns, so p-values and intervals would be too confident, "
            "and are not shown."
        )
    for encoder in fit.design.encoders:
        if isinstance(encoder, CategoryEncoder) and encoder.merged:
            notes.append(
                OfTheseRows(
                    f"{len(encoder.merged):,} rare levels of {encoder.column} count as {OTHER}."
                )
            )
    if unseen := fit.partition.unseen_levels():
        notes.append(
            OfTheseRows(
                f"In validation, {count(unseen, 'held-out cell')} had a level unseen in training, "
                "and "
                f"counted as {OTHER} where that exists, or else as the average level."
            )
        )
    if earliest := len(fit.cases) - len(fit.held_out.cases):
        notes.append(
            OfTheseRows(f"The earliest {count(earliest, 'row')} only train; later rows are scored.")
        )
    if fit.spec.transformed:
        notes.append(
            f"The model is fitted to {fit.response_name}. Predictions and out-of-fold scores are "
            f"back in units of {fit.spec.target}."
        )
    return notes


def _classifier_notes(fit: Fit) -> list[str]:
    spec, notes = fit.spec, []
    if spec.imbalance != "none":
        notes.append(
            f"Trained with {IMBALANCE_TITLES[spec.imbalance].lower().replace('smote', 'SMOTE')}, "
            "then corrected back to the true rate. Thresholds apply after that correction."
        )
    if spec.imbalance == "smote" and (rows := fit.cases.smallest_class()) <= 2 * NEIGHBOURS:
        notes.append(
            f"With {rows} rows in the rare class, SMOTE may have under {NEIGHBOURS} neighbours."
        )
    if spec.recalibration and fit.trained.predictor.recalibrator is None:
        notes.append("There are too few rows to recalibrate, so the probabilities are as fitted.")
    elif spec.recalibration:
        notes.append(
            f"Probabilities are recalibrated ({RECALIBRATION_TITLES[spec.recalibration]}). The "
            "coefficients describe the score before that step."
        )
    if spec.production_rate:
        notes.append(
            f"Predictions and the threshold assume {percent(spec.production_rate)} positives. "
            "The scores here are at the table's own rate."
        )
    if rule := spec.threshold_rule:
        met = choose(fit.decisions.steps.counts, rule).met
        chosen = f"{number(fit.decisions.threshold)}, chosen for {rule_title(rule)}"
        unmet = "" if met else ", which no threshold reaches"
        notes.append(f"The threshold is {chosen}{unmet}. {fit.decisions.cross_fitted_text}".strip())
    if spec.threshold is not None and spec.threshold != fit.decisions.threshold:
        notes.append(
            f"The scale of the probabilities has changed, so your threshold of "
            f"{number(spec.threshold)} is carried over as {number(fit.decisions.threshold)}. The "
            "model flags the same rows as before."
            + " Out-of-fold counts can differ, since each fold learns its own recalibration."
            * bool(spec.recalibration or (spec.threshold_scale or spec.scale).recalibration)
        )
    return notes


def _why_not_unique(fit: Fit) -> str:
    rows, terms = fit.matrix.shape
    if terms + fit.spec.intercept > rows:
        return f"there are {terms:,} terms and only {rows:,} rows"
    return "the classes are separated"


def performance(cases: Cases, scores: dict[str, float], baseline: dict[str, float]) -> str:
    spec, judge = cases.spec, scorer(cases.spec)
    if spec.scores:
        return (
            f"As predictions of {spec.target}, the scores in {spec.scores} have an "
            f"{SCORES[judge.skill][0]} of {number(scores[judge.skill], 2)}."
        )
    return f"{model_title(spec)} {judge.performance(cases, scores, baseline)}."


def faults(findings: tuple[Finding, ...]) -> str:
    def titles(status: str) -> list[str]:
        return [finding.title.lower() for finding in findings if finding.status == status]

    if problems := titles("problem"):
        return f"It has {count(len(problems), 'problem')}: {listing(problems)}."
    if failed := titles("error"):
        return f"No problem was found, but it could not be checked for {listing(failed)}."
    if notes := [f.title.lower() for f in findings if f.needs_attention]:
        return f"No clear problem was found, but look at {listing(notes)}."
    if unsure := titles("inconclusive"):
        return f"No problem was found, but there are too few rows to rule out {listing(unsure)}."
    return "No problem was found." if titles("note") else "Every check passed."
