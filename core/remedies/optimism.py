"""Saying so when a run's terms were searched for on the rows that score it."""

from core.changes import changed_columns, new_pairs
from core.fitting.coefficients import as_selected
from core.fitting.notes import faults
from core.metrics.scoring import scorer
from core.run import Proof, Run
from core.titles import model_title
from core.wording import number


def as_repaired(found: Run, before: Run, proof: Proof) -> Run:
    """The verdict gives the proof's figure, since the run's own scores are too good."""
    loss = scorer(found.spec).loss_name
    note = (
        "The repair chose this model on these same rows, so its out-of-fold scores are "
        f"flattered. On rows that the search did not see, {loss} is {number(proof.after, 4)}."
    )
    if before.searched:
        note += " The earlier repair did see them, so that figure is a little flattered too."
    verdict = (
        f"{model_title(found.spec)}, repaired, predicts {found.spec.target} on unseen rows with "
        f"{loss} {number(proof.after, 4)}, against {number(proof.before, 4)} before. "
        f"{faults(found.findings)}"
    )
    # A search starts from the run's own columns, so only what it changed was chosen.
    pairs = [":".join(pair) for pair in new_pairs(before.spec, found.spec)]
    chosen = {*changed_columns(before.spec, found.spec), *pairs, *_selected(before)}
    return _searched(found, verdict, note, chosen)


def as_child_of(run: Run, parent: Run) -> Run:
    """A later change to a repaired model does not make its rows unseen again."""
    if not parent.searched or parent.spec.target != run.spec.target:
        return run
    found = faults(run.findings)
    verdict = f"{run.verdict.removesuffix(found)}An earlier repair flatters that figure. {found}"
    note = (
        "An earlier repair chose terms on these same rows, so the out-of-fold scores are "
        "flattered for as long as those terms stay in the model."
    )
    return _searched(run, verdict, note, _selected(parent))


def _selected(run: Run) -> set[str]:
    return {str(c.column) for c in run.coefficients if c.flag == "selected"}


def _searched(run: Run, verdict: str, note: str, chosen: set[str]) -> Run:
    table = as_selected(run.coefficients, chosen)
    if any(c.flag == "selected" for c in table):
        note += " The terms that it chose have no p-values or intervals, which would be too sure."
    return run.replacing(
        searched=True, verdict=verdict, notes=(*run.notes, note), coefficients=table
    )
