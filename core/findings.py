"""What a check concludes."""

from html import escape
from typing import Literal

from core.differences import Proof
from core.evidence import Evidence
from core.records import Record
from core.spec import ModelSpec

Status = Literal["problem", "error", "note", "inconclusive", "ok", "not_applicable"]
Topic = Literal[
    "data",
    "models",
    "residuals",
    "collinearity",
    "calibration",
    "imbalance",
    "classes",
    "coefficients",
]

BY_URGENCY: tuple[Status, ...] = (
    "problem",
    "error",
    "note",
    "inconclusive",
    "ok",
    "not_applicable",
)
# What a statistician calls each check's fault.
TERMS = {
    "autocorrelation": "serial correlation",
    "clustering": "clustering",
    "collinearity": "multicollinearity",
    "conditioning": "ill-conditioning",
    "convergence": "non-convergence",
    "curvature": "non-linearity",
    "dispersion": "overdispersion",
    "duplicates": "pseudoreplication",
    "excess_zeros": "zero inflation",
    "funnel": "heteroscedasticity",
    "heavy_tails": "non-normality",
    "imbalance": "rare events",
    "influence": "outliers",
    "interaction": "effect modification",
    "leakage": "target leakage",
    "miscalibration": "calibration",
    "missing_codes": "sentinel values",
    "missing_data": "complete-case bias",
    "overfitting": "optimism",
    "proportional_odds": "non-proportional odds",
    "separation": "perfect prediction",
    "sign_flip": "Simpson's paradox",
    "target_type": "distribution family",
    "unstable_selection": "selection stability",
    "weak_signal": "low predictive power",
}
MINOR = 0.2  # the importance below which a note with no remedy asks nothing of the analyst


def as_note(markup: str) -> str:
    """The classes keep a notebook from reading dollar signs in names as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


class NewFinding(Record):
    check: str
    title: str
    status: Status


class Trial(Record):
    """What came of applying a remedy."""

    advised: bool
    clears: bool  # the fault was measured again, and is gone
    status: Status  # of the finding afterwards
    summary: str
    proof: Proof
    scoring: str = ""  # how both models were scored, if not in the usual way
    pictures: tuple[Evidence, ...] = ()  # the finding's plot before and after, small
    new_findings: tuple[NewFinding, ...]  # or worse ones


class Remedy(Record):
    label: str
    spec: ModelSpec
    trial: Trial | None = None

    def __repr__(self) -> str:
        return f"<Remedy: {self.label}.{f' {self.trial.summary}' if self.trial else ''}>"

    __str__ = __repr__


class Judgement(Record):
    status: Status
    headline: str  # the size of the effect, in the analyst's column names and units
    meaning: str = ""  # what follows for predictions or for intervals
    importance: float = 0.0  # 0 to 1; ranks findings of one status
    columns: tuple[str, ...] = ()  # the main culprit first
    rows: tuple[int, ...] = ()  # data rows, from 1
    evidence: tuple[Evidence, ...] = ()
    details: tuple[Evidence, ...] = ()  # test statistics, shown one click down
    remedies: tuple[Remedy, ...] = ()


class Finding(Judgement):
    """A judgement together with the check that made it.

    >>> finding = run.finding("heteroscedasticity")
    >>> finding.status, finding.headline, finding.remedies
    """

    check: str
    title: str
    topic: Topic
    explanation: str
    rejected: tuple[str, ...] = ()  # remedies that did harm in their trial, each with how

    def __repr__(self) -> str:
        headline = f": {self.headline}" * self.needs_attention
        return f"<Finding {self.check}, {self.status}{headline}>"

    def __str__(self) -> str:
        return f"{self.title} ({self.term}), {self.status}: {self.headline} {self.meaning}".strip()

    def _repr_html_(self) -> str:
        remedies = [f"{r.label}. {r.trial.summary if r.trial else ''}" for r in self.remedies]
        items = "".join(f"<li>{escape(text)}</li>" for text in remedies)
        return as_note(f"<p>{escape(str(self))}</p><ol start=0>{items}</ol>")

    @property
    def term(self) -> str:
        return TERMS[self.check]

    @property
    def needs_attention(self) -> bool:
        if self.status == "note":
            return bool(self.remedies or self.rejected) or self.importance >= MINOR
        return self.status in ("problem", "error")
