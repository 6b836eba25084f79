"""A finished analysis: everything that pages, the terminal and JSON show."""

import math
from dataclasses import asdict, replace
from html import escape
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from pydantic import Field, InstanceOf, model_validator

from core.data.cases import Cases
from core.data.dataset import Dataset
from core.differences import Proof
from core.errors import InputError, no_such
from core.evidence import Evidence
from core.findings import Finding, Remedy, as_note
from core.fitting.coefficients import Coefficient, ColumnTest, Effect, Importance, StandardErrors
from core.fitting.comparison import Comparison
from core.fitting.screening import ScreeningStep
from core.fitting.statistics import Statistics
from core.metrics.decisions import Decisions
from core.metrics.scoring import SCORES
from core.models.predictor import Predictor
from core.models.saved import save_model
from core.models.tuning import standard_mix
from core.reading.declared import as_declared
from core.records import Array, Record
from core.spec import ModelSpec
from core.tables import TABLES, coefficient_records
from core.terms.formula import formula_of
from core.wording import number

FORMAT = 1


class RowResults(Record):
    """One entry per row used. A row with a frequency is repeated."""

    positions: Array  # into the table, from 0
    outcome: Array  # the target in its own units, or the index of its class
    weights: Array | None
    learned_weights: Array | None = None  # those of the final fit, the given ones included
    fitted: Array  # the in-sample linear predictor
    residuals: Array  # in sample
    scored: Array  # the entries with an out-of-fold prediction: all, unless the folds run in time
    folds: Array  # for those, the fold
    held_out: Array  # and the prediction in the target's units, or probabilities
    ranking: Array | None = None  # what AUC is measured on, where that is not `held_out`
    leverage: Array | None = None  # these three belong to the unpenalised fit of a number
    studentized: Array | None = None
    cook: Array | None = None
    quantile_residuals: Array | None = None  # and these, if it is not by least squares

    @property
    def used(self) -> int:
        """Rows of the table."""
        return int(np.count_nonzero(np.diff(self.positions))) + 1


class Validation(Record):
    scheme: str
    scores: dict[str, float]
    baseline: dict[str, float]


class RepairReport(Record):
    headline: str
    steps: tuple[str, ...]  # in plain words; none when the model was left alone
    proof: Proof | None  # from rows that the search did not see
    remaining: tuple[str, ...] = ()  # the checks that still find a problem
    evidence: tuple[Evidence, ...] = ()  # an effect plot for each changed column


class Dependence(Record):
    """Groups, copies or a time order that the run took from the table by itself."""

    decisions: tuple[str, ...]  # a sentence on each; they are among the notes too
    without: ModelSpec  # the spec that takes the rows as independent


class AllRows(Record):
    """Of a table in partitions, whose run holds only a sample."""

    read: int
    used: int
    passes: int
    moved: int  # bytes of sums, from the workers


class Run(Record):
    """A fitted, validated and checked model.

    >>> run = linlens.diagnose(frame, target="price")
    >>> better = run.apply(run.finding("funnel").remedies[0])
    """

    dataset: InstanceOf[Dataset] = Field(exclude=True, repr=False)
    # In Python alone: the step that led here, and the scikit-learn estimator being judged.
    origin: tuple[str, Any] | None = Field(default=None, exclude=True)
    outside: Any = Field(default=None, exclude=True)
    source: Any = Field(default=None, exclude=True)  # and the partitions that were sampled
    notes_of_rows: tuple[str, ...] = Field(default=(), exclude=True)  # untrue of other rows
    version: str  # of the package that made it
    verdict: str
    notes: tuple[str, ...]  # what was left out, and what was decided on the analyst's behalf
    solver: str
    predictor: Predictor = Field(repr=False)
    coefficients: tuple[Coefficient, ...] = Field(repr=False)
    errors: StandardErrors | None = Field(repr=False)  # None for a model that has none
    statistics: Statistics = Field(repr=False)
    validation: Validation = Field(repr=False)
    comparison: Comparison = Field(repr=False)
    screening: tuple[ScreeningStep, ...] = Field(repr=False)
    findings: tuple[Finding, ...] = Field(repr=False)
    rows: RowResults = Field(repr=False)
    repair: RepairReport | None = Field(default=None, repr=False)
    effects: tuple[Effect, ...] = Field(default=(), repr=False)
    column_tests: tuple[ColumnTest, ...] = Field(default=(), repr=False)
    importance: tuple[Importance, ...] = Field(default=(), repr=False)  # the largest first
    dependence: Dependence | None = Field(default=None, repr=False)
    all_rows: AllRows | None = Field(default=None, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Format 1 does not name its errors, holds a line through given scores, and scores a
        repaired model on the rows that chose it.
        """
        if "errors" in stored:
            return stored
        spec, stored = stored["predictor"]["spec"], dict(stored)
        if stored.pop("searched", False):
            scheme = f"{stored['validation']['scheme']}, flattered by a repair's search"
            stored["validation"] = stored["validation"] | {"scheme": scheme}
        if spec["scores"]:
            comparison = stored["comparison"] | {"candidates": ()}
            stored = stored | {"coefficients": (), "statistics": {}, "comparison": comparison}
        kind = "hc3" if spec["reweighting"] and spec["errors"] == "classical" else spec["errors"]
        tested = any(each["se"] is not None for each in stored["coefficients"])
        return stored | {"errors": {"kind": kind} if tested else None}

    @property
    def spec(self) -> ModelSpec:
        return self.predictor.spec

    @property
    def cases(self) -> Cases:
        rows, classes = self.rows, self.predictor.classes
        table = as_declared(self.dataset, self.spec)
        return Cases(table, self.spec, rows.positions, rows.outcome, rows.weights, classes)

    @property
    def fitted_cases(self) -> Cases:
        """The cases under the weights that the final fit used."""
        learned = self.rows.learned_weights
        return self.cases if learned is None else replace(self.cases, weights=learned)

    @property
    def scored(self) -> Cases:
        """The cases that `rows.held_out` predicts."""
        return self.cases.take(self.rows.scored)

    @property
    def elastic_net_mix(self) -> float:
        """The α at which the elastic net was compared, for a standardised target."""
        [net] = [c for c in self.comparison.candidates if c.model == "elastic_net"]
        return standard_mix(net.l1_ratio or 0.0, self.cases)

    def decisions(self, **changes: Any) -> Decisions:
        """For two classes: held-out rows under the spec's threshold settings, or changed ones."""
        cases, rate = self.scored.revised(**changes), self.predictor.training_rate or 0.5
        decisions = Decisions.of(cases, self.rows.held_out, self.rows.folds, rate)
        return replace(decisions, ranking=self.rows.ranking)

    def comparable(self, other: "Run") -> bool:
        """Whether both predict the same thing, so that their losses can be compared."""
        same_target = self.spec.target == other.spec.target
        # Two readings of one file can be paired only if they found the same rows.
        places = self.dataset.places_in(other.dataset)
        same_rows = np.array_equal(places, np.arange(len(other.dataset.frame)))
        own, theirs = self.predictor.classes, other.predictor.classes
        # Numbered classes also predict a number: their mean.
        numbers = self.dataset.kinds[self.spec.target] == "numeric" and not (own and theirs)
        alike = own == theirs or (len(own) > 2 and set(own) == set(theirs)) or numbers
        return same_target and same_rows and alike

    @property
    def row_counts(self) -> dict[str, int]:
        """The rows read and used."""
        if self.all_rows:
            return self.all_rows.model_dump()
        return {"read": len(self.dataset.frame), "used": self.rows.used}

    @property
    def ratio_name(self) -> str:
        return self.spec.method.ratio_name

    @property
    def formula(self) -> str:
        return formula_of(self.spec)

    def finding(self, check: str) -> Finding:
        """By its id, its title or the field's term for it."""
        names = {name.casefold(): f for f in self.findings for name in (f.term, f.title, f.check)}
        if check.casefold() not in names:
            raise no_such("check", check, [*(f.check for f in self.findings), *names])
        return names[check.casefold()]

    def table(self, name: str) -> pd.DataFrame:
        """coefficients, covariance, findings, effects, column_tests, importance, comparison, rows
        or thresholds.
        """
        if name not in TABLES:
            raise no_such("table", name, TABLES)
        return TABLES[name](self)

    def apply(self, remedy: Remedy) -> "Run":
        """The run of the model that a remedy leads to."""
        # Fitting builds on this module, and so cannot be imported by it.
        return cast(Run, import_module("core.diagnosis").apply(self, remedy))

    def predict(self, rows: Any) -> pd.DataFrame:
        """For a table or a path: one output row a row, in order."""
        return self.predictor.predict(self.outside.with_scores(rows) if self.outside else rows)

    def save(self, path: str | Path) -> None:
        """Write the model, for `linlens predict` or `core.load_model`."""
        if self.outside:
            raise InputError("linlens never stores an estimator. Save it with your own tools.")
        save_model(self.predictor, path)

    def __repr__(self) -> str:
        return f"<Run of {self.formula[:200]}: {self.verdict}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        """The verdict, as a notebook shows it."""
        findings = [
            (
                f"<li><b>{f.status.capitalize()}: {f.title}</b> ({f.term}). {escape(f.headline)} "
                f"{escape(f.meaning)}</li>"
            )
            for f in self.findings
            if f.needs_attention
        ]
        scores = ", ".join(
            f"{SCORES[name][0]} {number(value, 4)}"
            for name, value in self.validation.scores.items()
            if name in SCORES
        )
        notes = escape(" ".join([f"{scores} ({self.validation.scheme}).", *self.notes]))
        return as_note(
            f"<p><b>{escape(self.verdict)}</b></p><p><code>{escape(self.formula)}</code></p>"
            f"<ul>{''.join(findings)}</ul><p>{notes}</p>"
        )

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON: an undefined number is None, and fields that do not apply are left out."""
        content: dict[str, Any] = {
            "format": FORMAT,
            "task": self.spec.task,
            "verdict": self.verdict,
            "notes": [*self.dataset.notes, *self.notes],
            "spec": self.spec.model_dump(mode="json"),
            "rows": self.row_counts,
            "formula": self.formula,
            "coefficients": coefficient_records(self.coefficients, self.predictor),
            "statistics": self.statistics.model_dump(exclude_none=True),
            "validation": {"scheme": self.validation.scheme, **self.validation.scores},
            "comparison": [
                c.model_dump(include={"model", "penalty", "l1_ratio", "loss"})
                | ({"difference": asdict(c.against_reference)} if c.against_reference else {})
                for c in self.comparison.candidates
            ],
            "findings": [
                f.model_dump(
                    mode="json",
                    include={
                        "check",
                        "status",
                        "headline",
                        "meaning",
                        "columns",
                        "rows",
                        "rejected",
                    },
                )
                | {
                    "title": f.title,
                    "term": f.term,
                    "row_labels": self.dataset.labels_of(f.rows),
                    "remedies": list(map(_remedy, f.remedies)),
                }
                for f in self.findings
            ],
        }
        if self.spec.offers("probability"):
            content["threshold"] = self.predictor.threshold
        if self.coefficients:
            content["effects"] = [each.model_dump(exclude_defaults=True) for each in self.effects]
            content["column_tests"] = [each.model_dump() for each in self.column_tests]
            content["importance"] = [{"column": e.column} | asdict(e.rise) for e in self.importance]
        if self.errors:
            content["errors"] = {"kind": self.errors.kind, "reason": self.errors.text}
        if self.repair is not None:
            content["repair"] = self.repair.model_dump(exclude={"evidence"})
        if self.screening:
            content["screening"] = [step.model_dump() for step in self.screening]
        return {key: _finite(value) for key, value in content.items()}


def _remedy(remedy: Remedy) -> dict[str, Any]:
    content = remedy.model_dump(mode="json", exclude={"trial"})
    if trial := remedy.trial:
        content["trial"] = (
            trial.model_dump(exclude={"proof", "pictures"}) | trial.proof.model_dump()
        )
    return content


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
