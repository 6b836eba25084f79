"""From a table and options to a run."""

from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, Signature, signature
from typing import Literal, TypedDict, Unpack

import pandas as pd

from core.data.dataset import Dataset
from core.families.family import Task
from core.methods import Errors
from core.pipeline import run_spec
from core.progress import Progress, part, silent
from core.reading.frames import from_frame
from core.remedies.repair import repaired
from core.remedies.trials import with_trials
from core.run import Run
from core.spec import Imbalance, ModelSpec, Recalibration, ThresholdRule, Transform, WeightKind


class Options(TypedDict, total=False):
    """The options of a spec, as `diagnose` takes them. A test holds the two together."""

    features: Sequence[str] | None
    focus: Sequence[str] | str
    task: Task | None
    positive: str | int | bool | None
    model: str | None
    scores: str | None
    penalty: float | Literal["cv"] | None
    l1_ratio: float | None
    exposure: str | None
    offset: str | None
    trials: str | None
    variance_power: float | None
    class_order: Sequence[str | float]
    intercept: bool
    scaling: Literal["standard", "min_max"]
    target_transform: Transform | None
    box_cox: float | None
    transforms: Mapping[str, Transform]
    powers: Mapping[str, int]
    splines: Mapping[str, int]
    interactions: Sequence[tuple[str, str]]
    smooths: Sequence[str | Sequence[str]]
    quadratic: bool
    held_level: Sequence[str]
    ceiling: float | None
    categorical: Sequence[str]
    absorb: Sequence[str]
    references: Mapping[str, str]
    rare_levels: Mapping[str, int] | None
    missing: Literal["drop", "impute"]
    missing_values: Sequence[str | float] | Mapping[str, Sequence[str | float]]
    screen: bool
    weights: str | None
    weight_kind: WeightKind | None
    set_aside: Sequence[int]
    reweighting: Literal["spread", "huber"] | None
    errors: Errors
    imbalance: Imbalance
    recalibration: Recalibration | None
    threshold: float | None
    threshold_rule: str | ThresholdRule | None
    costs: tuple[float, float] | None
    production_rate: float | None
    folds: Literal["shuffled", "stratified", "leave_one_out", "out_of_time"] | None
    fold_count: int | None
    groups: str | None
    order_by: str | None
    find_dependence: bool
    seed: int
    expected_signs: Mapping[str, Literal["positive", "negative"]]


def diagnose(table: Dataset | pd.DataFrame, target: str, **options: Unpack[Options]) -> Run:
    """Fit, validate and check a model of `target`, and try the remedies of what is found.

    The options are the fields of ModelSpec.
    """
    dataset = table if isinstance(table, Dataset) else from_frame(table)
    given = {name: value for name, value in options.items() if value is not None}
    return with_trials(run_spec(dataset, ModelSpec.of({"target": target, **given})))


def _spelled_out(function: Callable[..., Run]) -> Signature:
    """Notebooks complete keywords from the signature, and do not look inside `Unpack`."""
    own, fields = signature(function), ModelSpec.model_fields
    keywords = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=fields[name].default, annotation=kind)
        for name, kind in Options.__annotations__.items()
    ]
    return own.replace(parameters=[*list(own.parameters.values())[:-1], *keywords])


diagnose.__signature__ = _spelled_out(diagnose)  # type: ignore[attr-defined]


def repair(run: Run, progress: Progress = silent) -> Run:
    """The run of a better model, or of the same one, with a report in its `repair`."""
    return with_trials(repaired(run, part(progress, 0, 0.7)), part(progress, 0.7, 1))
