"""Searching for a better model, and mending the problems that are left."""

from core.changes import steps_between
from core.data.folds import make_folds
from core.differences import Proof
from core.effects.curves import changed_effects
from core.findings import Finding, Remedy
from core.fitting.validation import baseline_predictions
from core.methods import REPAIR_NEEDS
from core.metrics.scoring import baseline_name, scorer
from core.pipeline import run_spec
from core.progress import Progress, part, silent
from core.remedies.proof import paired, prove
from core.remedies.trials import Bench
from core.run import RepairReport, Run
from core.search.additions import additions, without_search
from core.search.search import search
from core.solvers.threads import own_threads
from core.spec import ModelSpec
from core.wording import change_with_interval, listing, number, percent

MAX_FOLDS = 10  # each repeats the whole search
# Their remedies keep every row and column, and the question that validation answers.
MENDED = (
    "separation",
    "convergence",
    "missing_data",
    "overfitting",
    "funnel",
    "heavy_tails",
    "influence",
    "collinearity",
    "unstable_selection",
    "miscalibration",
    "dispersion",
)
MAX_RISE = 0.005  # of the loss, as the price of mending a problem


@own_threads()
def repaired(run: Run, progress: Progress = silent) -> Run:
    """The run of the best spec found, or of the same one, with a report in `repair`."""
    if not run.spec.offers(*REPAIR_NEEDS):
        return _left_alone(
            run, "Repair covers fitted models of numbers or two classes, so nothing is changed."
        )
    now, steps = run, list[str]()
    if (codes := run.finding("missing_codes")).status == "problem" and codes.remedies:
        now = run_spec(
            run.dataset, codes.remedies[0].spec.revise(missing="impute"), part(progress, 0, 0.05)
        )
        steps.append(f"{codes.remedies[0].label}, and fill in the empty cells of the features.")
    found, why_not = _searched(now, part(progress, 0.05, 0.7))
    steps += steps_between(now.spec, found.spec)
    plots, now = changed_effects(now, found) if found is not now else (), found
    for done, check in enumerate(MENDED):
        stretch = part(part(progress, 0.7, 0.98), done / len(MENDED), (done + 1) / len(MENDED))
        if remedy := _mending(now, now.finding(check), stretch):
            steps.append(f"{remedy.label}, to mend {now.finding(check).title.lower()}.")
            now = run_spec(run.dataset, remedy.spec)
    if not steps:
        return _left_alone(run, why_not)
    proof = prove(run, now, part(progress, 0.98, 1))
    gain = percent(1 - proof.after / (proof.before or 1))
    verdict = f"The repair cuts the error by {gain}"
    if proof.difference.high >= 0:
        verdict = f"The repair cuts the error by about {gain}, which could be chance"
    if proof.after >= proof.before or (
        found.spec.searched == run.spec.searched and proof.difference.high >= 0
    ):
        verdict = "The repair mends the model, with no clear change in its error"
    headline = f"{verdict}: {_sum(run, proof)}. {_remaining(now)}"
    report = RepairReport(
        headline=headline, steps=tuple(steps), proof=proof, remaining=_problems(now), evidence=plots
    )
    return now.replacing(repair=report)


def _searched(run: Run, progress: Progress) -> tuple[Run, str]:
    """The run of the spec that the search finds, or the same run and why."""
    start, _ = without_search(_with_few_folds(run.spec))
    cases = run.cases.under(start)
    spec = search(cases, cases, part(progress, 0, 0.15))
    if spec in (start, run.spec.revise(searched={})):
        return run, "No step clearly helps, so the model is left as it is."
    try:
        found = run_spec(
            run.dataset, spec.revise(searched=additions(start, spec)), part(progress, 0.15, 1)
        )
    except ArithmeticError:
        return run, "The model found could not be fitted reliably, so this one is left as it is."
    if (proof := prove(run, found)).difference.change >= 0:
        return (
            run,
            f"The search brought no gain, so the model is left as it is: {_sum(run, proof)}.",
        )
    # Shrinking a useless model to nothing lowers its error, and repairs nothing.
    loss, guess = scorer(run.spec).loss, baseline_name(run.spec)
    baseline = baseline_predictions(found.cases, make_folds(found.cases))
    useless = run.validation.scores[loss] >= run.validation.baseline[loss]
    if useless and paired(found.scored, baseline, found.rows.held_out).difference.high >= 0:
        return (
            run,
            f"Nothing that the search found predicts clearly better than {guess}, "
            "so the model is left as it is.",
        )
    return found, ""


def _with_few_folds(spec: ModelSpec) -> ModelSpec:
    if spec.folds == "leave_one_out":
        return spec.revise(folds=None, fold_count=MAX_FOLDS)
    return spec.revise(fold_count=spec.fold_count and min(spec.fold_count, MAX_FOLDS))


def _mending(run: Run, finding: Finding, progress: Progress) -> Remedy | None:
    """The first remedy that ends a problem, and costs next to nothing."""
    if finding.status != "problem" or run.finding("weak_signal").status == "problem":
        return None
    bench, own = Bench(run), run.spec
    for remedy in finding.remedies:
        if (remedy.spec.features, remedy.spec.set_aside, remedy.spec.errors) != (
            own.features,
            own.set_aside,
            own.errors,
        ):
            continue
        trial = bench.attempt(finding, remedy, progress)
        if (
            not isinstance(trial, str)
            and trial.advised
            and trial.status != "problem"
            and trial.proof.difference.change <= MAX_RISE * trial.proof.before
        ):
            return remedy
    return None


def _problems(run: Run) -> tuple[str, ...]:
    return tuple(finding.check for finding in run.findings if finding.status == "problem")


def _remaining(run: Run) -> str:
    titles = [run.finding(check).title.lower() for check in _problems(run)]
    return f"Still a problem: {listing(titles, len(titles))}." if titles else "No problem remains."


def _left_alone(run: Run, why: str) -> Run:
    report = RepairReport(
        headline=f"{why} {_remaining(run)}", steps=(), proof=None, remaining=_problems(run)
    )
    return run.replacing(repair=report)


def _sum(run: Run, proof: Proof) -> str:
    gap, loss = proof.difference, scorer(run.spec).loss_name
    return (
        f"on {proof.rows:,} rows that the search did not see, {loss} goes from "
        f"{number(proof.before, 4)} to {number(proof.after, 4)}, a change of "
        f"{change_with_interval(gap.change, gap.low, gap.high)}"
    )
