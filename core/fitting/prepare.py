"""Checking a spec against a table, and filling in what the spec leaves open."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from core.arrays import Bools
from core.data.cases import Cases
from core.data.cells import as_labels, present
from core.data.dataset import Dataset
from core.data.exclusions import suggested_exclusions
from core.data.set_aside import check_set_aside, setting_aside
from core.data.target import binary_classes, detect_task, label_places, several_classes
from core.errors import InputError
from core.fitting.columns import require_column, settle_columns
from core.spec import L1_RATIOS, PLAIN_MODELS, ModelName, ModelSpec, Task
from core.titles import TITLES
from core.wording import count, listing

MIN_ROWS = 2  # two points fix a line
ONLY_SEVERAL = ("softmax", "ovr", "ovo", "ecoc")
TASKS_OF_MODEL: dict[str | None, tuple[Task, ...]] = {
    "ols": ("regression",),
    "lda": ("binary", "multiclass"),
    **dict.fromkeys(("logistic", "firth"), ("binary",)),
    **dict.fromkeys(ONLY_SEVERAL, ("multiclass",)),
}
FOR_TWO_CLASSES = ("recalibration", "threshold", "threshold_rule", "costs", "production_rate")
FOR_GIVEN_SCORES = {
    *("target", "positive", "weights", "seed", "reading", "set_aside", "set_aside_table"),
    *("groups", "order_by", "folds", "fold_count", "threshold_scale", *FOR_TWO_CLASSES),
}


@dataclass(frozen=True)
class Prepared:
    cases: Cases
    missing: dict[str, int]  # empty cells per column, where they cost rows
    weightless: bool  # some rows have weight zero
    left_out: dict[str, str]  # columns not used by default, with the reason
    intercept_restored: bool
    unused_options: list[str]  # those that need a fit, when scores are given


def prepare(dataset: Dataset, spec: ModelSpec) -> Prepared:
    unused = needing_a_fit(spec) if spec.scores else []
    if spec.scores:
        spec = _for_given_scores(dataset, spec, spec.scores)
    elif spec.model == "given":
        raise InputError("Name the column of predictions to judge with the option scores.")
    for role in ("target", "weights", "groups", "order_by"):
        if (name := getattr(spec, role)) is not None:
            require_column(dataset, name, role)
    for name in spec.features or ():
        require_column(dataset, name, "features")
    detected = detect_task(dataset, spec.target)
    suited = TASKS_OF_MODEL.get(spec.model, (detected,))
    task = spec.task or (detected if detected in suited else suited[-1])
    if task == "regression" and dataset.kinds[spec.target] != "numeric":
        raise InputError(
            f"Regression needs a numeric target, and {spec.target} holds labels.", "model"
        )

    left_out: dict[str, str] = {}
    if spec.features is None:
        candidates = [name for name in dataset.kinds if name not in spec.roles]
        asked = {*spec.roles, *spec.transforms, *spec.powers, *spec.splines, *spec.references}
        asked |= {name for pair in spec.interactions for name in pair}
        left_out = {k: v for k, v in suggested_exclusions(dataset).items() if k not in asked}
        spec = spec.revise(features=[name for name in candidates if name not in left_out])
    _check_features(spec, left_out)

    # Without a constant R codes a category in full, and its levels then add up to the constant.
    labelled = [dataset.kinds[name] in ("categorical", "text") for name in spec.features or ()]
    restored = not spec.intercept and any(labelled)
    spec = spec.revise(intercept=spec.intercept or restored)

    check_set_aside(dataset, spec)
    if spec.set_aside_table is None or not spec.set_aside:
        spec = setting_aside(dataset, spec, spec.set_aside)
    usable, missing = _usable_rows(dataset, spec)
    positions = np.flatnonzero(usable)
    target = dataset.frame[spec.target].iloc[positions]
    if (target == target.iloc[0]).all():
        raise InputError(
            f"The target {spec.target} is constant in the {len(positions):,} complete rows.",
            "target",
        )
    classes: tuple[str, ...] = ()
    if task == "regression":
        outcome = target.to_numpy(dtype=np.float64)
    else:
        labels = as_labels(target)
        if (
            task == "multiclass"
            and len(classes := several_classes(labels)) == 2
            and spec.model not in ONLY_SEVERAL
        ):
            task = "binary"  # the other classes have no complete rows
        if task == "binary":
            classes = binary_classes(labels, spec.positive)
        elif len(classes) == 2:
            raise InputError(
                f"{TITLES[str(spec.model)]} needs three or more classes, and {spec.target} has "
                "two.",
                "model",
            )
        outcome = label_places(labels, classes)
    spec = _settle_model(spec.revise(task=task, positive=classes[1] if task == "binary" else None))
    weights = None
    if spec.weights:
        weights = dataset.frame[spec.weights].to_numpy(dtype=np.float64)[positions]
    cases = Cases(dataset, spec, positions, outcome, weights, classes)
    if cases.smallest_class() < 2:
        rare = classes[int(np.bincount(outcome.astype(np.int64)).argmin())]
        raise InputError(
            f"Too few rows: only one has {spec.target} = {rare}. Each class needs at least two.",
            "target",
        )
    weightless = bool(spec.weights and (dataset.frame[spec.weights] == 0).any())
    return Prepared(
        cases.under(settle_columns(cases)), missing, weightless, left_out, restored, unused
    )


def suited_models(task: Task | None) -> list[str]:
    models = [name for name in get_args(ModelName) if name != "given"]
    return [name for name in models if task in TASKS_OF_MODEL.get(name, (task,))]


def needing_a_fit(spec: ModelSpec) -> list[str]:
    """The options that are set, and have no effect on given scores."""
    given = spec.model_dump(exclude_defaults=True, exclude=FOR_GIVEN_SCORES)
    idle = {"features", "task", "scores", "fallback"}
    if spec.model in ("given", *PLAIN_MODELS.values()):
        idle.add("model")
    return [name for name, value in given.items() if value != {} and name not in idle]


def _for_given_scores(dataset: Dataset, spec: ModelSpec, column: str) -> ModelSpec:
    """Only the options that need no fit are kept."""
    require_column(dataset, spec.target, "target")
    require_column(dataset, column, "scores")
    task = spec.task or detect_task(dataset, spec.target)
    if task == "multiclass" or dataset.kinds[column] != "numeric":
        raise InputError(
            f"Given scores need numbers in {column}, and a target of numbers or two classes.",
            "scores",
        )
    if task == "binary" and not dataset.frame[column].dropna().between(0, 1).all():
        raise InputError(f"{column} must hold probabilities, from 0 to 1.", "scores")
    if column == spec.target:
        raise InputError(f"The target {column} cannot be its own predictions.", "scores")
    kept = spec.model_dump(include=FOR_GIVEN_SCORES)
    return ModelSpec.of(
        kept | {"task": task, "model": "given", "scores": column, "features": [column]}
    )


def _check_features(spec: ModelSpec, left_out: dict[str, str]) -> None:
    features = spec.features or ()
    if not features:
        reasons = [f"{name} ({reason})" for name, reason in left_out.items()]
        raise InputError(
            f"There is no column to predict {spec.target} from."
            + (f" Left out: {listing(reasons)}." if reasons else ""),
            "features",
        )
    if spec.target in features:
        raise InputError(f"The target {spec.target} cannot also be a feature.", "features")
    if len(set(features)) < len(features):
        raise InputError("A feature is listed twice.")


def _usable_rows(dataset: Dataset, spec: ModelSpec) -> tuple[Bools, dict[str, int]]:
    frame = dataset.frame
    usable = np.ones(len(frame), dtype=np.bool_)
    missing = {}
    for name in spec.required_columns:
        filled = present(frame[name])
        if not filled.all():
            missing[name] = int((~filled).sum())
            usable &= filled
    if spec.weights:
        if dataset.kinds[spec.weights] != "numeric" or (frame[spec.weights] < 0).any():
            raise InputError(
                f"The weights in {spec.weights} must be numbers, none negative.", "weights"
            )
        usable &= frame[spec.weights].to_numpy() > 0
    usable[np.array(spec.set_aside, dtype=np.int64) - 1] = False
    if usable.sum() < MIN_ROWS:
        emptiest = sorted(missing, key=lambda name: -missing[name])
        raise InputError(
            f"Too few rows: {count(int(usable.sum()), 'usable row')} out of {len(frame):,}, and a "
            f"model needs at least {MIN_ROWS}."
            + (f" Values are missing in {listing(emptiest)}; try imputing." if missing else "")
        )
    return usable, missing


def _settle_model(spec: ModelSpec) -> ModelSpec:
    """Fill in the penalty and its mix. With no model and no penalty, the fit decides later."""
    if spec.task not in TASKS_OF_MODEL.get(spec.model, (spec.task,)):
        holds = {"regression": "numbers", "binary": "two classes", "multiclass": "several classes"}
        raise InputError(
            f"{TITLES[str(spec.model)]} does not suit {spec.target}, "
            f"which holds {holds[str(spec.task)]}.",
            "model",
        )
    asked = [name for name in FOR_TWO_CLASSES if getattr(spec, name) is not None]
    if asked and spec.task != "binary":
        raise InputError(f"The option {asked[0]} needs a target with two classes.", asked[0])
    if spec.task == "regression" and spec.imbalance != "none":
        raise InputError("The option imbalance needs a target with classes.", "imbalance")
    if spec.task == "multiclass" and spec.errors == "newey_west":
        raise InputError("Newey-West errors need a numeric target or two classes.", "errors")
    if spec.model == "lda" and not spec.intercept:
        raise InputError("LDA always has an intercept.", "intercept")
    if spec.task != "regression" and (spec.reweighting or spec.errors == "hc3"):
        raise InputError("Learned weights and HC3 errors need a numeric target.", "errors")
    if spec.model in ("ridge", "lasso", "elastic_net"):
        return spec.revise(
            penalty="cv" if spec.penalty is None else spec.penalty,
            l1_ratio=L1_RATIOS[spec.model] if spec.l1_ratio is None else spec.l1_ratio,
        )
    if spec.model in ("ols", "firth", "lda", "given") or (
        spec.penalty is None and spec.l1_ratio is None
    ):
        return spec
    penalty = "cv" if spec.penalty is None else spec.penalty
    spec = spec.revise(penalty=penalty, l1_ratio=spec.l1_ratio or 0.0)
    if spec.model is None and spec.penalty_kind:
        return spec.revise(model=spec.penalty_kind, penalty=penalty, l1_ratio=spec.l1_ratio)
    return spec
