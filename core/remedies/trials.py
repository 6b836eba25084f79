"""Each remedy tried before it is offered.

A remedy is harmful if it clearly raises the loss by over 1%, or possibly by over 10%; biases the
mean prediction; drops, reverses or halves a firm estimate; or drops a column that the focus must
allow for. Another family may cost 5%, since it does not aim at squared error. Where a leak, copies
or missing-value codes are a problem, a higher loss without them is the honest one.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from core.arrays import Floats
from core.checks.common.panel import before_and_after
from core.data.cases import Cases
from core.data.set_aside import setting_aside
from core.differences import Proof
from core.errors import InputError
from core.findings import Finding, NewFinding, Remedy, Trial
from core.metrics.losses import paired_difference
from core.metrics.scoring import headline_loss, wild_prediction
from core.pipeline import run_spec
from core.progress import Progress, part, silent
from core.records import Record
from core.remedies.proof import compared, side_by_side
from core.run import Run
from core.solvers.threads import own_threads
from core.wording import listing, number

Change = Literal["better", "same", "unchanged", "doubtful", "worse"]
# One wild prediction can multiply the loss and still leave zero inside the interval.
MATERIAL_RISE = 0.1
TRIFLE = 0.01  # a rise in loss that is a fair price for a mended fault, however sure
FAMILY_TRIFLE = 0.05  # the same for another family, which does not aim at squared error
HOPEFUL = 0.03  # a fall in loss that is worth a word, though it could be chance
MATERIAL_BIAS = 0.05  # of the typical error
SAMPLE_ROWS, SAMPLE_EVENTS, SAMPLE_ROWS_PER_TERM = 8_000, 400, 20
# Here a higher loss afterwards is the honest one.
FLATTERING = ("leakage", "duplicates", "missing_codes")
FIRM, FIRM_ERRORS, MAX_MOVES = 0.01, 2.58, 3
CONFOUNDED = 0.5  # standard errors by which dropping a column may move the effect of interest
FLAGGED = ("problem", "note")


class Advice(Record):
    """By check: the remedies that are offered, the advised ones first, and those rejected."""

    remedies: dict[str, tuple[Remedy, ...]]
    rejected: dict[str, tuple[str, ...]]

    def given_to(self, run: Run) -> Run:
        findings = tuple(
            f.model_copy(
                update={"remedies": self.remedies[f.check], "rejected": self.rejected[f.check]}
            )
            if f.check in self.remedies
            else f
            for f in run.findings
        )
        return run.model_copy(update={"findings": findings})


def untried(run: Run) -> list[Finding]:
    return [f for f in run.findings if any(remedy.trial is None for remedy in f.remedies)]


def with_trials(run: Run, progress: Progress = silent) -> Run:
    return try_remedies(run, progress).given_to(run)


@own_threads()
def try_remedies(run: Run, progress: Progress = silent) -> Advice:
    bench, findings = Bench(run), untried(run)
    remedies, rejected, done = {}, {}, 0
    total = sum(len(finding.remedies) for finding in findings)
    for finding in findings:
        offered, harmful = [], []
        for remedy in finding.remedies:
            progress(done / total, f"Trying: {remedy.label}")
            outcome = bench.attempt(
                finding, remedy, part(progress, done / total, (done := done + 1) / total)
            )
            if isinstance(outcome, str):
                harmful.append(f"{remedy.label}: {outcome}")
            else:
                offered.append(remedy.model_copy(update={"trial": outcome}))
        offered.sort(
            key=lambda r: (not r.trial.advised, not r.trial.clears) if r.trial else (True, True)
        )
        remedies[finding.check], rejected[finding.check] = tuple(offered), tuple(harmful)
    return Advice(remedies=remedies, rejected=rejected)


@dataclass(frozen=True)
class _Result:
    before: Run
    after: Run
    cases: Cases
    predictions: tuple[Floats, Floats]

    def without_wrong_rows(self) -> Self:
        wrong, (old, new) = self.before.finding("influence"), self.predictions
        kept = ~np.isin(self.cases.row_numbers, wrong.rows if wrong.status == "problem" else ())
        cases = self.cases.take(np.flatnonzero(kept))
        return replace(self, cases=cases, predictions=(old[kept], new[kept]))


class Bench:
    """Tries remedies on a run or, if it is large, on a sample that shows the same fault."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._results: dict[tuple[str, bool], _Result] = {}

    @cached_property
    def _sample(self) -> Run | None:
        cases, spec = self._run.cases, self._run.spec
        wanted = max(
            SAMPLE_ROWS,
            SAMPLE_ROWS_PER_TERM * len(self._run.predictor.design.terms),
            SAMPLE_EVENTS * len(cases) // cases.smallest_class(),
        )
        if len(cases) < 2 * wanted:
            return None
        units = cases.codes(spec.absorb[0]) if spec.absorb else cases.clusters
        if spec.out_of_time:  # the latest rows, unbroken
            draws = -cases.moments
        elif units is not None and units.max() * wanted / len(cases) >= SAMPLE_EVENTS:
            draws = np.random.default_rng(spec.seed).permutation(units.max() + 1)[units]
        else:
            draws = np.random.default_rng(spec.seed).permutation(len(cases))
        rows = np.unique(cases.positions[draws <= np.partition(draws, wanted)[wanted]])
        table = self._run.dataset
        table = replace(
            table,
            frame=table.frame.iloc[rows].reset_index(drop=True),
            row_labels=table.row_labels[rows],
        )
        try:
            return run_spec(table, setting_aside(table, spec, ()), trial=True)
        except InputError:
            return None

    def attempt(self, finding: Finding, remedy: Remedy, progress: Progress = silent) -> Trial | str:
        """Its trial, or how it does harm."""
        before, spec = self._run, remedy.spec
        sample = self._sample if spec.set_aside == before.spec.set_aside else None
        if sample and sample.finding(finding.check).status == finding.status:
            before, spec = sample, setting_aside(sample.dataset, spec, ())
        key = spec.model_dump_json(), before is self._run
        try:
            if key not in self._results:
                quiet = lambda share, _: progress(share, f"Trying: {remedy.label}")  # noqa: E731
                after = run_spec(before.dataset, spec, part(quiet, 0, 0.7), trial=True)
                cases, *predictions = side_by_side(before, after, part(quiet, 0.7, 1))
                self._results[key] = _Result(before, after, cases, (predictions[0], predictions[1]))
        except (InputError, ArithmeticError) as error:
            return f"it cannot be fitted. {error}"
        return _judged(self._results[key], finding.check)


def change_of(proof: Proof, trifle: float = TRIFLE) -> Change:
    difference = proof.difference
    if difference.low == difference.high == 0:
        return "unchanged"
    if difference.high < 0:
        return "better"
    if difference.low > 0 and difference.change > trifle * proof.before:
        return "worse"
    return "doubtful" if difference.change > MATERIAL_RISE * proof.before else "same"


def _judged(result: _Result, check: str) -> Trial | str:
    before, after = result.before, result.after
    # Wrong rows predict each other best if the fit follows them, which is no merit.
    scored = result.without_wrong_rows() if check == "influence" else result
    proof = compared(before, after, scored.cases, *scored.predictions)
    refamilied = after.spec.method.unpenalised != before.spec.method.unpenalised
    change, honest = change_of(proof, FAMILY_TRIFLE if refamilied else TRIFLE), check in FLATTERING
    if not honest and (harm := _harm(scored, proof, change) or _harm_to_estimates(before, after)):
        return harm
    was, status = before.finding(check).status, after.finding(check).status
    outcome = {
        "ok": "Clears this",
        "inconclusive": "Leaves no sign of this, though the rows are too few to rule it out",
        "not_applicable": "Leaves this with nothing to measure",
    }.get(status, "Eases this to a note" if (was, status) == ("problem", "note") else "")
    consequence = {
        "better": ", and predicts clearly better.",
        "same": ", at no real cost in error.",
        "unchanged": ", with the same predictions.",
    }.get(change, ". If the fault is real, the higher error is the honest one.")
    if change == "same" and proof.difference.change < -HOPEFUL * proof.before:
        consequence = ", and may predict better."
    if not outcome:
        consequence = (
            ", but predicts clearly better."
            if change == "better"
            else ", and brings no clear gain."
        )
    earlier = {finding.check: finding.status for finding in before.findings}
    new = tuple(
        NewFinding(check=f.check, title=f.title, status=f.status)
        for f in after.findings
        if f.status in FLAGGED and earlier[f.check] not in (f.status, "problem")
    )
    sentences = [f"{outcome or 'Does not end this'}{consequence}", *_focus_moves(before, after)]
    scoring = ["on the other rows"] * (len(scored.cases) < len(result.cases))
    if after.validation.scheme != before.validation.scheme:
        scoring.append(f"on its folds ({after.validation.scheme})")
    for kind in FLAGGED:
        if titles := [each.title.lower() for each in new if each.status == kind]:
            sentences.append(f"New {kind}{'s' * (len(titles) > 1)}: {listing(titles)}.")
    # Mending one fault often uncovers the next, so a new problem needs a gain to outweigh it.
    spoiled = any(each.status == "problem" for each in new) and not honest
    spoiled &= not (refamilied and _problems(after) < _problems(before))
    # A mere suspicion does not justify a higher error, nor do new weights a different answer.
    spoiled |= honest and was != "problem" and change in ("worse", "doubtful")
    reweighted = (
        after.spec.reweighting != before.spec.reweighting and _focus_shift(before, after) > 1
    )
    return Trial(
        advised=not reweighted
        and ((change == "better" and status != "error") or (bool(outcome) and not spoiled)),
        clears=status == "ok",
        status=status,
        summary=" ".join(sentences),
        proof=proof,
        new_findings=new,
        scoring=f"Both models are scored {listing(scoring)}." * bool(scoring),
        pictures=before_and_after(before, after, check),
    )


def _problems(run: Run) -> int:
    return sum(finding.status == "problem" for finding in run.findings)


def _harm(result: _Result, proof: Proof, change: Change) -> str | None:
    if change in ("worse", "doubtful"):
        rise = f"the error rises from {number(proof.before, 4)} to {number(proof.after, 4)}."
        return f"{rise} {wild_prediction(result.cases, result.predictions[1])}".strip()
    if (bias := _new_bias(result.without_wrong_rows())) is not None:
        side = "high" if bias > 0 else "low"
        return f"its predictions are too {side} by {number(abs(bias))} on average."
    return None


def _harm_to_estimates(before: Run, after: Run) -> str | None:
    """What a penalty or a dropped column does to estimates that the analyst could rely on."""
    # A column that takes another role, such as the groups, is not dropped.
    dropped = [k for k in before.spec.features or () if k not in after.spec.columns]
    if dropped and _focus_shift(before, after) > CONFOUNDED:
        return f"the effect of {listing(before.spec.focus)} must allow for {listing(dropped)}."
    now = {c.name: c.estimate for c in after.coefficients}
    rescaled = (
        after.spec.response != before.spec.response
        or after.cases.family.model != before.cases.family.model
    )
    for old in before.coefficients:
        if not old.column or old.p_value is None or not old.p_value < FIRM:
            continue
        if old.column in dropped and after.spec.groups == before.spec.groups:
            return f"it drops {old.name}, which has a firm effect of its own."
        if after.spec.method.penalty and not rescaled and old.name in now:
            kept, error = now[old.name] / old.estimate, ((old.high or 0) - (old.low or 0)) / 4
            if kept < 0 or (kept < 0.5 and abs(old.estimate) * (1 - kept) > FIRM_ERRORS * error):
                return (
                    f"it takes {old.name} from a firm {number(old.estimate)} to "
                    f"{number(now[old.name])}."
                )
    return None


def _focus_shift(before: Run, after: Run) -> float:
    """In standard errors. One that is much smaller afterwards counts as a move too."""
    now = {effect.term: effect for effect in after.effects}
    shifts = [
        max(
            abs(now[old.term].estimate - old.estimate) / old.se,
            2 * (1 - (now[old.term].se or old.se) / old.se),
        )
        for old in before.effects
        if old.se and old.term in now
    ]
    return float(np.nanmax([0, *shifts]))


def _new_bias(result: _Result) -> float | None:
    """The mean error of a number's predictions, if it is clear, matters, and has grown."""
    if (cases := result.cases).classes:
        return None
    old, new = (
        paired_difference(p, cases.outcome, cases.weights, cases.clusters)
        for p in result.predictions
    )
    grown = abs(new.change) - abs(old.change) > MATERIAL_BIAS * headline_loss(
        cases, result.predictions[0]
    )
    return new.change if grown and new.low * new.high > 0 else None


def _focus_moves(before: Run, after: Run) -> list[str]:
    now = {effect.term: effect.estimate for effect in after.effects}
    return [
        f"The effect of {old.term} goes from {number(old.estimate)} to {number(now[old.term])}."
        for old in before.effects
        if old.column in before.spec.focus and old.term in now
    ][:MAX_MOVES]
