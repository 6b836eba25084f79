"""What a check is."""

from collections.abc import Callable
from dataclasses import dataclass

from core.families.family import Need
from core.findings import Judgement, Topic
from core.fitting.fit import Fit


@dataclass(frozen=True)
class Check:
    id: str
    title: str  # the fault as a short noun phrase, such as "Uneven spread"
    topic: Topic  # the page that shows its evidence
    needs: tuple[Need, ...]  # without one of these, it does not apply
    explanation: str  # the question it asks, in one line
    run: Callable[[Fit], Judgement]
