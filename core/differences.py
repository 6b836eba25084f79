"""A change in loss, as it is stored."""

from dataclasses import dataclass

from core.records import Record


@dataclass(frozen=True)
class Difference:
    """A change in loss with its 95% interval. Negative is better."""

    change: float
    low: float
    high: float


class Proof(Record):
    """Two models on the same held-out rows: RMSE in the target's units, or log loss."""

    before: float
    after: float
    difference: Difference
    rows: int
    loss: str = ""  # its name; in format 1, that of the run
