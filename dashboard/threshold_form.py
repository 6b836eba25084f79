"""The Thresholds page's form: what each control shows, and the spec that those values give."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from core.errors import InputError
from core.fitting.threshold_scale import rounded_down
from core.metrics.classes import shift_prior
from core.metrics.decisions import Decisions
from core.run import Run
from core.spec import ModelSpec
from dashboard.store.records import Json

# Each goal's name, and the label and usual value of the number that it needs.
GOALS: dict[str, tuple[str, str | None, float | None]] = {
    "youden": ("Youden's J", None, None),
    "f_beta": ("F1 or F-beta", "β (1 is F1)", 1),
    "cost": ("Least cost", None, None),
    "recall": ("A least recall", "Recall, 0 to 1", 0.8),
    "precision": ("A least precision", "Precision, 0 to 1", 0.5),
    "capacity": ("Share we can handle", "Share of rows, 0 to 1", 0.1),
    "base_rate": ("The base rate", None, None),
}


@dataclass(frozen=True)
class ThresholdForm:
    """The threshold follows the goal or, with none, is set by hand. Refusals name their control.

    "by-hand" holds that threshold with the rate in production under which it was set.
    """

    run: Run
    draft: Json

    def value(self, name: str) -> Any:
        spec, rule = self.run.spec, self.run.spec.threshold_rule
        by_hand = {"threshold": self.run.predictor.threshold, "rate": spec.production_rate}
        inherited = {
            "goal": rule and rule.goal,
            "goal-value": rule and (rule.value or GOALS[rule.goal][2]),
            "miss-cost": spec.error_costs[0],
            "alarm-cost": spec.error_costs[1],
            "production-rate": spec.production_rate,
            "by-hand": {} if rule else by_hand,
        }
        return self.draft.get(name, inherited[name])

    def spec(self) -> ModelSpec:
        miss, alarm = (self._positive(name) for name in ("miss-cost", "alarm-cost"))
        rate = _rate(self.value("production-rate"))
        spec = self.run.spec.revise(
            threshold=None, costs=None if miss == alarm == 1 else (miss, alarm)
        )
        if goal := self.value("goal"):
            value = miss / alarm if goal == "cost" else None
            if GOALS[goal][1]:
                value = self._positive("goal-value", math.inf if goal == "f_beta" else 1)
            spec = spec.revise(threshold_rule={"goal": goal, "value": value})
        elif by_hand := self.value("by-hand"):
            if not 0 <= (threshold := _number(by_hand["threshold"])) <= 1:
                raise InputError("Give a number from 0 to 1.", "threshold")
            earlier_rate = None
            with suppress(InputError):  # the panels never showed such a rate
                earlier_rate = _rate(by_hand["rate"])
            spec = spec.revise(threshold=threshold, production_rate=earlier_rate)
        return spec.revise(production_rate=rate)

    def decisions(self) -> Decisions:
        """What the spec would give, without the refit: only the rate can have changed the scale."""
        spec, own = self.spec(), self.run.predictor.training_rate or 0.5
        if spec.threshold is not None and (scale := spec.threshold_scale):
            rates = scale.production_rate or own, spec.production_rate or own
            carried = rounded_down(float(shift_prior(np.array(spec.threshold), *rates)))
            spec = spec.revise(threshold=carried)
        return replace(self.run.decisions(production_rate=spec.production_rate), spec=spec)

    def _positive(self, name: str, most: float = math.inf) -> float:
        if not 0 < (value := _number(self.value(name))) <= most or math.isinf(value):
            limit = f", up to {most:g}" if math.isfinite(most) else ""
            raise InputError(f"Give a number above 0{limit}.", name)
        return value


def _number(typed: Any) -> float:
    """NaN for what is not yet a number, such as a lone minus sign."""
    try:
        return float(typed)
    except (TypeError, ValueError):
        return math.nan


def _rate(typed: Any) -> float | None:
    if typed in (None, ""):
        return None
    if not 0 < (rate := _number(typed)) < 1:
        raise InputError("Give a share between 0 and 1, or none.", "production-rate")
    return rate
