"""What the cross-check needs to know about a kind of model."""

from collections.abc import Callable
from dataclasses import dataclass

from core.arrays import Floats
from core.crosscheck.ledger import Ledger
from core.terms.model_data import ModelData


@dataclass(frozen=True)
class Kind:
    check: Callable[[Ledger, ModelData], None]
    # Fits training rows in scikit-learn and gives the linear predictor for a held-out matrix,
    # or None where scikit-learn cannot be relied on. Absent for models that it does not have.
    refit: Callable[[ModelData, Floats], Floats | None] | None
