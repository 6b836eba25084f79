"""Searching for a better model, and proving the search on rows that it did not see."""

import numpy as np

from core.arrays import Floats
from core.changes import steps_between
from core.data.cases import Cases
from core.data.folds import Folds, make_folds
from core.diagnosis import run_spec
from core.effects.curves import effect_plots
from core.fitting.validation import baseline_predictions
from core.methods import REPAIR_NEEDS
from core.metrics.scoring import scorer
from core.progress import Progress, part, silent
from core.remedies.optimism import as_repaired
from core.remedies.proof import paired, predicted_from
from core.remedies.search import search
from core.run import Proof, RepairReport, Run
from core.solvers.threads import own_threads
from core.spec import ModelSpec
from core.wording import change_with_interval, number, percent

BIG_TABLE = 10_000  # rows; from here one held-out fold is proof enough
MAX_SEARCH_ROWS = 20_000  # enough to find any step worth 0.1% of the error
MAX_OUTER_FOLDS = 10  # each repeats the whole search


@own_threads()
def repair(run: Run, progress: Progress = silent) -> Run:
    """The run of the best spec found, or of the same one, with a report in `repair`."""
    if not run.spec.offers(*REPAIR_NEEDS):
        headline = "Repair covers fitted models of numbers or two classes, so nothing is changed."
        return _left_alone(run, headline, None)
    cases = run.cases.under(_with_few_folds(run.spec))
    folds = make_folds(cases)
    # A fold that holds a single group gives no interval, however many rows it has.
    few_groups = cases.clusters is not None and cases.clusters.max() + 1 < 2 * len(folds)
    big = len(cases) >= BIG_TABLE and not few_groups
    if big:
        found, predicted = _search_once(cases, folds, part(progress, 0, 0.8))
    else:
        found, predicted = _search_in_every_fold(run, cases, folds, part(progress, 0, 0.8))
    if predicted is None:
        return _left_alone(run, "No step clearly helps, so the model is left as it is.", None)
    rows = np.flatnonzero(~np.isnan(predicted[0]))
    scored, (before, after) = cases.take(rows), predicted[:, rows]
    proof, baseline = paired(scored, before, after), baseline_predictions(cases, folds)
    baseline = baseline[np.searchsorted(folds.scored, rows)]
    # Shrinking a useless model to nothing lowers its error, and repairs nothing.
    useful = paired(scored, baseline, before).difference.change < 0
    useful |= paired(scored, baseline, after).difference.high < 0
    if proof.difference.change >= 0:
        headline = f"The search brought no gain, so the model is left as it is: {_sum(run, proof)}."
        return _left_alone(run, headline, proof)
    if not useful:
        headline = (
            f"Nothing that the search found predicts clearly better than "
            f"{scorer(run.spec).baseline_name}, so the model is left as it is."
        )
        return _left_alone(run, headline, None)
    spec = found.revise(folds=run.spec.folds, fold_count=run.spec.fold_count)
    try:
        better = run_spec(run.dataset, spec, part(progress, 0.8, 0.98))
    except ArithmeticError:
        headline = "The model found could not be fitted reliably, so this one is left as it is."
        return _left_alone(run, headline, None)
    progress(0.98, "Drawing the effects")
    gain = percent(1 - proof.after / proof.before)
    verdict = (
        f"The repair cuts the error by {gain}"
        if proof.difference.high < 0
        else f"The repair cuts the error by about {gain}, which could be chance"
    )
    report = RepairReport(
        headline=f"{verdict}: {_sum(run, proof)}.",
        steps=steps_between(run.spec, spec),
        proof=proof,
        evidence=effect_plots(run, better),
    )
    return as_repaired(better, run, proof).replacing(repair=report)


def _with_few_folds(spec: ModelSpec) -> ModelSpec:
    if spec.folds == "leave_one_out":
        return spec.revise(folds=None, fold_count=MAX_OUTER_FOLDS)
    return spec.revise(fold_count=spec.fold_count and min(spec.fold_count, MAX_OUTER_FOLDS))


def _search_in_every_fold(
    run: Run, cases: Cases, folds: Folds, progress: Progress
) -> tuple[ModelSpec, Floats | None]:
    """The spec, and held-out predictions (2, n) before and after the search.

    The findings saw every row, so they guide only the search that is not being scored.
    """
    share = 1 / (len(folds) + 1)
    found = search(_searched(cases), cases, run.findings, part(progress, 0, share))
    if found == cases.spec:
        return found, None
    before, after = np.full((2, len(cases)), np.nan)
    for done, (seen, unseen) in enumerate(folds, start=1):
        training = cases.take(seen)
        stretch = _renamed(part(progress, done * share, (done + 1) * share), done, len(folds))
        spec = search(_searched(training), training, (), stretch)
        before[unseen] = after[unseen] = predicted_from(training, cases.positions[unseen])
        if spec != cases.spec:
            after[unseen] = predicted_from(training.under(spec), cases.positions[unseen])
    return found, np.array([before, after])


def _search_once(cases: Cases, folds: Folds, progress: Progress) -> tuple[ModelSpec, Floats | None]:
    """The last fold is kept back; under out-of-time folds it holds the latest rows."""
    *_, (seen, unseen) = folds
    training = cases.take(seen)
    found = search(_searched(training), cases, (), part(progress, 0, 0.8))
    if found == cases.spec:
        return found, None
    progress(0.8, "Proving the repair on unseen rows")
    predicted = np.full((2, len(cases)), np.nan)
    predicted[0, unseen] = predicted_from(training, cases.positions[unseen])
    progress(0.9, "Proving the repair on unseen rows")
    predicted[1, unseen] = predicted_from(training.under(found), cases.positions[unseen])
    return found, predicted


def _renamed(progress: Progress, fold: int, folds: int) -> Progress:
    return lambda share, _: progress(share, f"Proving the search on fold {fold} of {folds}")


def _searched(cases: Cases) -> Cases:
    rows = np.random.default_rng(cases.spec.seed).permutation(len(cases))[:MAX_SEARCH_ROWS]
    return cases.take(np.sort(rows))


def _left_alone(run: Run, headline: str, proof: Proof | None) -> Run:
    return run.replacing(repair=RepairReport(headline=headline, steps=(), proof=proof))


def _sum(run: Run, proof: Proof) -> str:
    gap, loss = proof.difference, scorer(run.spec).loss_name
    return (
        f"on {proof.rows:,} rows that the search did not see, {loss} goes from "
        f"{number(proof.before, 4)} to {number(proof.after, 4)}, a change of "
        f"{change_with_interval(gap.change, gap.low, gap.high)}"
    )
