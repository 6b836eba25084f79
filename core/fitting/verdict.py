"""The sentences that sum up a run: how well it predicts, and what is wrong."""

from core.findings import Finding
from core.fitting.fit import Fit
from core.metrics.scoring import SCORES, headline_loss
from core.titles import model_title
from core.wording import count, listing, number, percent


def verdict(fit: Fit, scores: dict[str, float], findings: tuple[Finding, ...]) -> str:
    return f"{_performance(fit, scores)} {faults(findings)}"


def _performance(fit: Fit, scores: dict[str, float]) -> str:
    model, target = model_title(fit.spec), fit.spec.target
    if fit.spec.scores:
        score = "auc" if fit.cases.classes else "r_squared"
        return (
            f"As predictions of {target}, the scores in {fit.spec.scores} have an "
            f"{SCORES[score][0]} of {number(scores[score], 2)}."
        )
    if fit.spec.task == "multiclass":
        return (
            f"{model} tells {len(fit.cases.classes)} classes of {target} apart on unseen rows "
            f"with a macro F1 of {scores['macro_f1']:.2f}."
        )
    if fit.cases.classes:
        return (
            f"{model} ranks unseen rows for {target} = {fit.spec.positive} "
            f"with an AUC of {scores['auc']:.2f}."
        )
    saved = 1 - scores["rmse"] / headline_loss(fit.held_out.cases, fit.baseline)
    if saved <= 0:
        return f"{model} predicts {target} on unseen rows no better than its average does."
    if scores["r_squared"] <= 0:
        return f"{model} misses {target} on unseen rows by {percent(saved)} less than its average."
    share = percent(scores["r_squared"])
    return f"{model} explains {share} of the variation in {target} on unseen rows."


def faults(findings: tuple[Finding, ...]) -> str:
    def titles(status: str) -> list[str]:
        return [finding.title.lower() for finding in findings if finding.status == status]

    if problems := titles("problem"):
        return f"It has {count(len(problems), 'problem')}: {listing(problems)}."
    if failed := titles("error"):
        return f"No problem was found, but it could not be checked for {listing(failed)}."
    if notes := titles("note"):
        return f"No clear problem was found, but look at {listing(notes)}."
    if unsure := titles("inconclusive"):
        return f"No problem was found, but there are too few rows to rule out {listing(unsure)}."
    return "Every check passed."
