"""Scores as the pages, the report and the terminal show them."""

import numpy as np

from core.differences import Proof
from core.evidence import Bars, Metric, Picture, Series
from core.findings import Trial
from core.metrics.scoring import SCORES, scorer
from core.run import Run
from core.wording import change_with_interval, number

IN_TARGET_UNITS = ("rmse", "mae")


def score_text(name: str, value: float) -> str:
    if name in ("r_squared", "auc"):
        return f"{value:z.3f}".replace("-", "−")
    return number(value, 4 if name in IN_TARGET_UNITS else 3)


def score_metrics(run: Run) -> list[Metric]:
    scores, baseline = run.validation.scores, run.validation.baseline
    return [
        Metric(
            label=label,
            value=score_text(name, scores[name]),
            explanation=f"Baseline {score_text(name, baseline[name])}. {explanation}",
        )
        for name, (label, explanation) in SCORES.items()
        if name in scores and (name != "macro_f1" or name == scorer(run.spec).skill)
    ]


def proof_text(run: Run, proof: Proof) -> str:
    d, loss = proof.difference, proof.loss or scorer(run.spec).loss_name
    rows = f"On the same {proof.rows:,} {'held-out rows' if run.spec.offers('refit') else 'rows'}"
    if d.low == d.high == 0:
        return f"{rows}, {loss} stays at {number(proof.after, 4)}."
    return (
        f"{rows}, {loss} goes from {number(proof.before, 4)} to {number(proof.after, 4)}, "
        f"a change of {change_with_interval(d.change, d.low, d.high)}."
    )


def trial_line(trial: Trial | None) -> str:
    if trial is None:
        return "Not tried yet."
    return f"{'Advised' if trial.advised else 'Not advised'}. {trial.summary}"


def trial_text(run: Run, trial: Trial | None) -> str:
    """With its figures, for where there is no picture."""
    figures = [trial.scoring, proof_text(run, trial.proof)] if trial else []
    return " ".join(filter(None, [trial_line(trial), *figures]))


def trial_pictures(run: Run, trial: Trial) -> list[tuple[str, Picture]]:
    """Each with its caption: the fault before and after, or else the loss."""
    proof, change = trial.proof, trial.proof.difference
    loss, rows = proof.loss or scorer(run.spec).loss_name, f"{proof.rows:,} rows"
    gap = change_with_interval(change.change, change.low, change.high).lower()
    before = f"Before: {loss} {number(proof.before, 4)}"
    after = f"After: {loss} {number(proof.after, 4)}, {gap}"
    if pictures := [each for each in trial.pictures if isinstance(each, Picture)]:
        return list(zip((before, after), pictures, strict=True))
    losses = Series(name=loss, values=np.array([proof.before, proof.after]))
    bars = Bars(
        title=after,
        reading="",
        value_label=f"{loss} on {rows}",
        labels=("Before", "After"),
        series=(losses,),
    )
    return [(f"{before}. {after}", bars)]
