"""Each remedy tried before the analyst applies it."""

from typing import Literal

from core.diagnosis import run_spec
from core.errors import InputError
from core.findings import Finding, Remedy, Status
from core.progress import Progress, part, silent
from core.records import Record
from core.remedies.proof import prove
from core.run import Proof, Run
from core.spec import ModelSpec
from core.wording import listing

Effect = Literal["better", "same", "unchanged", "doubtful", "worse"]
NEGLIGIBLE = 1e-9  # a relative change in loss that is only rounding
# One wild prediction can multiply the loss and still leave zero inside the interval.
MATERIAL_RISE = 0.1
PASSING: tuple[Status, ...] = ("ok", "not_applicable", "inconclusive")


class Trial(Record):
    check: str
    label: str
    helps: bool  # the finding clears or eases, and predictions are no worse
    summary: str
    appeared: tuple[str, ...] = ()  # titles of findings that are new or worse
    proof: Proof | None = None  # None when the remedy could not be fitted


class Trials(Record):
    trials: tuple[Trial, ...]


def offered(run: Run) -> list[tuple[Finding, Remedy]]:
    urgent = [finding for finding in run.findings if finding.status in ("problem", "note")]
    return [(finding, remedy) for finding in urgent for remedy in finding.remedies]


def try_remedies(run: Run, progress: Progress = silent) -> Trials:
    pairs, trials = offered(run), []
    specs: list[ModelSpec] = []
    for _, remedy in pairs:
        specs += [] if remedy.spec in specs else [remedy.spec]
    for done, spec in enumerate(specs):
        own = [(finding, remedy) for finding, remedy in pairs if remedy.spec == spec]
        stretch = part(progress, done / len(specs), (done + 1) / len(specs))
        step = f"Trying: {own[0][1].label}"
        try:
            child = run_spec(run.dataset, spec, lambda share, _: stretch(share / 2, step))  # noqa: B023
            proof = prove(run, child, part(stretch, 0.5, 1))
            trials += [_judge(run, child, finding, remedy, proof) for finding, remedy in own]
        except InputError as error:
            failed = f"Cannot be applied. {error}"
            trials += [
                Trial(check=f.check, label=r.label, helps=False, summary=failed) for f, r in own
            ]
    return Trials(trials=tuple(trials))


def effect_of(proof: Proof) -> Effect:
    difference = proof.difference
    if max(abs(difference.low), abs(difference.high)) <= NEGLIGIBLE * proof.before:
        return "unchanged"
    if difference.high < 0:
        return "better"
    if difference.low > 0:
        return "worse"
    return "doubtful" if difference.change > MATERIAL_RISE * proof.before else "same"


def _judge(run: Run, child: Run, finding: Finding, remedy: Remedy, proof: Proof) -> Trial:
    after, effect = child.finding(finding.check).status, effect_of(proof)
    cleared, eased = after in PASSING, (finding.status, after) == ("problem", "note")
    outcome = (
        "Clears this" if cleared else "Eases this to a note" if eased else "This finding stays"
    )
    if cleared or eased:
        mended = "decisions" if finding.topic == "imbalance" else "what the model tells you"
        consequence = {
            "better": ", and predicts clearly better.",
            "same": f". It mends {mended}, with no clear change in prediction error.",
            "unchanged": f". It mends {mended}; the predictions stay as they are.",
            "doubtful": ", but predicts worse here, by an amount that is very uncertain.",
            "worse": ", but predicts clearly worse.",
        }[effect]
        if finding.check == "leakage" and effect in ("worse", "doubtful"):
            effect, consequence = "same", ". If it is a leak, the higher error is the honest one."
    else:
        consequence = (
            ", but it predicts clearly better." if effect == "better" else ": it does not help."
        )
    problems = {f.check for f in run.findings if f.status == "problem"}
    flagged = {f.check for f in run.findings if f.status in ("problem", "note")}
    appeared = tuple(
        f.title.lower() + (" (a note)" if f.status == "note" else "")
        for f in child.findings
        if (f.status == "problem" and f.check not in problems)
        or (f.status == "note" and f.check not in flagged)
    )
    return Trial(
        check=finding.check,
        label=remedy.label,
        helps=effect == "better" or ((cleared or eased) and effect in ("same", "unchanged")),
        summary=f"{outcome}{consequence} "
        + (f"New: {listing(appeared)}." if appeared else "Nothing new appears."),
        appeared=appeared,
        proof=proof,
    )
