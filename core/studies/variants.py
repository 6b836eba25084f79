"""A classifier validated again, on the same folds, with one option changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from core.arrays import Bools, Floats
from core.data.cases import Cases
from core.fitting.validation import held_out_under
from core.metrics.losses import mean
from core.metrics.scoring import scores
from core.progress import Progress, part
from core.spec import ModelSpec


@dataclass(frozen=True)
class Variant:
    name: str
    spec: ModelSpec
    scored: Cases
    probability: Floats
    uncorrected: Floats  # before the prior correction
    flagged: Bools
    ranking: Floats | None

    @property
    def scores(self) -> dict[str, float]:
        return scores(self.scored, self.probability, self.flagged, self.ranking)


def variants(cases: Cases, option: str, values: Sequence[Any], progress: Progress) -> list[Variant]:
    found = []
    for done, value in enumerate(values):
        revised = cases.revised(**{option: value})
        held_out = held_out_under(
            revised, part(progress, done / len(values), (done + 1) / len(values))
        )
        flagged = held_out.decisions(mean(cases.outcome, cases.weights)).flagged
        found.append(
            Variant(
                value or "none",
                revised.spec,
                held_out.cases,
                held_out.expected,
                held_out.uncorrected,
                flagged,
                held_out.ranking,
            )
        )
    return found
