"""What a check concludes."""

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
    new_findings: tuple[NewFinding, ...]  # or worse ones


class Remedy(Record):
    label: str
    spec: ModelSpec
    trial: Trial | None = None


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
    """A judgement together with the check that made it."""

    check: str
    title: str
    topic: Topic
    explanation: str
    rejected: tuple[str, ...] = ()  # remedies that did harm in their trial, each with how
