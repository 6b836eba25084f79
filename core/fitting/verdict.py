"""The sentences that sum up a run: how well it predicts, and what is wrong."""

from core.data.cases import Cases
from core.findings import Finding
from core.metrics.scoring import SCORES, scorer
from core.titles import model_title
from core.wording import count, listing, number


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
    if notes := titles("note"):
        return f"No clear problem was found, but look at {listing(notes)}."
    if unsure := titles("inconclusive"):
        return f"No problem was found, but there are too few rows to rule out {listing(unsure)}."
    return "Every check passed."
