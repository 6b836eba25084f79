"""Checking a spec against a table, and filling in what the spec leaves open."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from core.arrays import Bools, Floats, Ints
from core.data.cases import Cases
from core.data.cells import as_labels, present
from core.data.copies import originals, would_be_copies
from core.data.dataset import Dataset
from core.data.exclusions import suggested_exclusions
from core.data.set_aside import check_set_aside, setting_aside
from core.data.target import (
    binary_classes,
    detect_task,
    label_places,
    ordered_classes,
    several_classes,
)
from core.data.weights import weight_kind, weighted_rows
from core.errors import InputError
from core.families.family import Need, Task
from core.fitting.columns import require_column, settle_columns
from core.methods import L1_RATIOS, MODELS, SEVERAL, PenaltyKind
from core.models.external import external_spec, needing_a_fit
from core.reading.declared import as_declared
from core.spec import OPTIONS, ModelSpec
from core.terms.formula import written_out
from core.titles import TITLES
from core.wording import count, listing

MIN_ROWS = 2  # two points fix a line
MIN_COPY_EFFECT = 1.05  # on variances: that of one row in forty being there twice
MAX_DECADES = 60  # checks take fourth powers, which must stay within float64
SIZES = ("exposure", "offset", "trials")
HOLDS: dict[Task, str] = {
    "regression": "numbers",
    "binary": "two classes",
    "multiclass": "several classes",
}
NEEDS: dict[Need, str] = {
    "classes": "a target with classes",
    "probability": "a target with two classes",
    "working_fit": "a numeric target, two classes or ordered classes",
    "log_link": "Poisson, negative binomial, gamma or Tweedie regression",
    "absorb": "least squares, or a model with a log link such as Poisson regression",
    "least_squares": "a numeric target, fitted by least squares",
}


@dataclass(frozen=True)
class Prepared:
    cases: Cases
    missing: dict[str, int]  # empty cells per column, where they cost rows
    weightless: list[str]  # columns whose zeros leave rows out
    left_out: dict[str, str]  # columns not used by default, with the reason
    intercept_restored: bool
    unused_options: list[str]  # those that need a fit, when scores are given


def prepare(dataset: Dataset, spec: ModelSpec) -> Prepared:
    spec = written_out(dataset, spec)
    for role in ("target", "scores", "weights", "groups", "order_by", *SIZES):
        if (name := getattr(spec, role)) is not None:
            require_column(dataset, name, role)
    for option in ("absorb", "categorical", "focus"):
        for name in getattr(spec, option):
            require_column(dataset, name, option)
    if spec.weight_kind and not spec.weights:
        raise InputError("A kind of weights needs a column of row weights.", "weight_kind")
    for name in spec.missing_values if isinstance(spec.missing_values, dict) else ():
        require_column(dataset, name, "missing_values")
    dataset = as_declared(dataset, spec)
    unused: list[str] = []
    if spec.scores:
        spec, unused = external_spec(dataset, spec, spec.scores), needing_a_fit(spec)
    elif spec.method.model.external:
        raise InputError("Name the column of predictions to judge with the option scores.")
    for name in spec.features or ():
        require_column(dataset, name, "features")
    detected, spec = detect_task(dataset, spec.target), _with_implied_family(spec)
    suited = MODELS[spec.model].tasks if spec.model else tuple(HOLDS)
    task = spec.task or (detected if detected in suited else suited[-1])
    if task == "regression" and dataset.kinds[spec.target] != "numeric":
        raise InputError(
            f"Regression needs a numeric target, and {spec.target} holds labels.", "model"
        )

    left_out: dict[str, str] = {}
    if spec.features is None:
        candidates = [name for name in dataset.kinds if name not in spec.roles]
        asked = {*spec.roles, *spec.transforms, *spec.powers, *spec.splines, *spec.references}
        asked |= {*spec.categorical, *spec.focus, *sum(spec.smooths, ())}
        asked |= {name for pair in spec.interactions for name in pair}
        left_out = {k: v for k, v in suggested_exclusions(dataset).items() if k not in asked}
        spec = spec.revise(features=[name for name in candidates if name not in left_out])
    elif spec.absorb:  # a column's own effects leave nothing for it to explain
        spec = spec.keeping(tuple(name for name in spec.features if name not in spec.absorb))
    _check_features(spec, left_out)

    # Without a constant R codes a category in full, and its levels then add up to the constant.
    labelled = [dataset.kinds[name] in ("categorical", "text") for name in spec.features or ()]
    restored = not spec.intercept and any(labelled)
    spec = spec.revise(intercept=spec.intercept or restored)

    check_set_aside(dataset, spec)
    if spec.set_aside_table is None or not spec.set_aside:
        spec = setting_aside(dataset, spec, spec.set_aside)
    _check_sizes(dataset, spec)
    _check_magnitudes(dataset, spec)
    usable, missing = usable_rows(dataset, spec)
    _check_enough(usable, missing)
    positions = np.flatnonzero(usable)
    target = dataset.frame[spec.target].iloc[positions]
    if (target == target.iloc[0]).all():
        raise InputError(
            f"The target {spec.target} is constant in the {len(positions):,} complete rows.",
            "target",
        )
    outcome, classes = _outcome(target, spec.positive, task)
    if spec.model == "ordinal" and len(classes) > 2:
        classes = ordered_classes(dataset, spec, classes)
        outcome, spec = label_places(as_labels(target), classes), spec.revise(class_order=classes)
    if len(classes) == 2:  # any other classes have no complete rows
        if suited == SEVERAL:
            raise InputError(
                f"{TITLES[str(spec.model)]} needs three or more classes: {spec.target} has two.",
                "model",
            )
        task = "binary"
    if task not in suited:
        raise InputError(
            f"{TITLES[str(spec.model)]} does not suit {spec.target}, which holds {HOLDS[task]}.",
            "model",
        )
    spec = _settle_model(spec.revise(task=task, positive=classes[1] if len(classes) == 2 else None))
    if spec.trials:
        outcome = outcome / dataset.frame[spec.trials].to_numpy()[positions]
        if not np.ptp(outcome):
            raise InputError(
                f"{spec.target} is the same share of {spec.trials} in every row.", "trials"
            )
    if rule := spec.method.family.validate(outcome):
        raise InputError(f"{spec.method.model.title} needs {spec.target} to be {rule}.", "model")
    spec = spec.revise(nuisance=spec.method.family.first_nuisance(outcome))
    spec = spec.revise(copies=spec.find_dependence and _copies_matter(dataset, positions))
    weights = None
    if spec.weights:
        spec = spec.revise(weight_kind=spec.weight_kind or weight_kind(dataset, spec, positions))
        given = dataset.frame[spec.weights].to_numpy(dtype=np.float64)[positions]
        rows, weights = weighted_rows(given, spec)
        if spec.find_dependence and len(rows) >= MIN_COPY_EFFECT * len(positions) > 2:
            spec = spec.revise(copies=spec.copies or would_be_copies(dataset, str(spec.weights)))
        positions, outcome = positions[rows], outcome[rows]
    cases = Cases(dataset, spec, positions, outcome, weights, classes)
    if (trials := cases.trials) is not None:
        cases = replace(cases, weights=cases.weights_or_ones * trials)
    if cases.smallest_class() < 2:
        rare = classes[int(np.bincount(outcome.astype(np.int64)).argmin())]
        raise InputError(
            f"Too few rows: only one has {spec.target} = {rare}. Each class needs at least two.",
            "target",
        )
    weightless = [
        name
        for name in (spec.weights, spec.exposure, spec.trials)
        if name and (dataset.frame[name] == 0).any()
    ]
    return Prepared(
        cases.under(settle_columns(cases)), missing, weightless, left_out, restored, unused
    )


def _with_implied_family(spec: ModelSpec) -> ModelSpec:
    """Trials imply the binomial, and an exposure the Poisson unless another family is named."""
    unnamed = spec.model in (None, *L1_RATIOS)
    if spec.trials and not (unnamed or spec.model in ("logistic", "binomial")):
        raise InputError(f"{TITLES[str(spec.model)]} takes no trials.", "trials")
    if spec.model == "binomial" and not spec.trials:
        raise InputError("Binomial regression needs the column of trials.", "trials")
    if not (spec.trials or (spec.exposure and unnamed)):
        return spec
    named = spec.revise(model="binomial" if spec.trials else "poisson", task="regression")
    kept = {"penalty": spec.penalty, "l1_ratio": spec.l1_ratio}
    return (
        named.revise(model=spec.model, **kept) if spec.model in L1_RATIOS else named.revise(**kept)
    )


def _check_sizes(dataset: Dataset, spec: ModelSpec) -> None:
    frame = dataset.frame
    for option in SIZES:
        if (name := getattr(spec, option)) is None:
            continue
        if dataset.kinds[name] != "numeric" or name == spec.target:
            raise InputError(f"The {option} must be numbers, other than the target.", option)
        if option == "offset" or dataset.kinds[spec.target] != "numeric":
            continue
        size, y = frame[name], frame[spec.target]
        wrong = (size < 0) | ((size == 0) & (y > 0))
        rule = f"{name} must be above 0, or 0 where {spec.target} is"
        if option == "trials":
            wrong = (y < 0) | (y > size) | (y % 1 > 0) | (size % 1 > 0)
            rule = f"{spec.target} must be a whole number from 0 to {name}"
        wrong.iloc[np.array(spec.set_aside, dtype=np.int64) - 1] = False
        if wrong.any():
            rows = dataset.name_rows(np.flatnonzero(wrong) + 1)
            raise InputError(f"{rule}, which does not hold in {rows}.", option)


def _check_magnitudes(dataset: Dataset, spec: ModelSpec) -> None:
    for name in spec.columns:
        if (column := dataset.columns[name]).dtype.kind != "f" or name in spec.transforms:
            continue
        if not len(cells := column.to_numpy()):
            continue
        size = max(np.fmax.reduce(cells), -np.fmin.reduce(cells))
        size = np.abs(cells[np.isfinite(cells)]).max(initial=0) if np.isinf(size) else size
        if size > 0 and abs(np.log10(size)) * spec.powers.get(name, 1) > MAX_DECADES:
            raise InputError(
                f"{name} has values near {size:.0e}, which are too "
                f"{'large' if size > 1 else 'small'} "
                "to compute with. Change its unit, or correct those cells.",
                "target" if name == spec.target else "features",
            )


def _copies_matter(dataset: Dataset, positions: Ints) -> bool:
    if (firsts := originals(dataset)) is None:
        return False
    sizes = np.bincount(firsts[positions])
    return bool(sizes @ sizes >= MIN_COPY_EFFECT * sizes.sum() and np.count_nonzero(sizes) > 2)


def _outcome(
    target: "pd.Series[Any]", positive: str | None, task: Task
) -> tuple[Floats, tuple[str, ...]]:
    """The target as numbers, and the classes that they stand for."""
    if task == "regression":
        return target.to_numpy(dtype=np.float64), ()
    labels = as_labels(target)
    several = task == "multiclass" and len(labels.cat.categories) > 2
    classes = several_classes(labels) if several else binary_classes(labels, positive)
    return label_places(labels, classes), classes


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
    for option in ("categorical", "focus"):
        if idle := [name for name in getattr(spec, option) if name not in features]:
            raise InputError(f"{idle[0]} is named in {option}, but is not a feature.", option)
    if len(set(features)) < len(features):
        raise InputError("A feature is listed twice.")


def usable_rows(dataset: Dataset, spec: ModelSpec) -> tuple[Bools, dict[str, int]]:
    frame = dataset.frame
    usable = np.ones(len(frame), dtype=np.bool_)
    missing = {}
    for name in spec.required_columns:
        filled = present(dataset.columns[name])
        if not filled.all():
            missing[name] = int((~filled).sum())
            usable &= filled
    if spec.weights:
        if dataset.kinds[spec.weights] != "numeric" or (frame[spec.weights] < 0).any():
            raise InputError(
                f"The weights in {spec.weights} must be numbers, none negative.", "weights"
            )
        usable &= frame[spec.weights].to_numpy() > 0
    for name in filter(None, [spec.exposure, spec.trials]):
        usable &= frame[name].to_numpy() > 0
    usable[np.array(spec.set_aside, dtype=np.int64) - 1] = False
    return usable, missing


def _check_enough(usable: Bools, missing: dict[str, int]) -> None:
    if usable.sum() < MIN_ROWS:
        emptiest = sorted(missing, key=lambda name: -missing[name])
        raise InputError(
            f"Too few rows: {count(int(usable.sum()), 'usable row')} out of {len(usable):,}, and a "
            f"model needs at least {MIN_ROWS}."
            + (f" Values are missing in {listing(emptiest)}; try imputing." if missing else "")
        )


def _settle_model(spec: ModelSpec) -> ModelSpec:
    """Fill in the penalty and its mix. With no model and no penalty, the fit decides later."""
    method = spec.method
    for name in spec.model_dump(exclude_defaults=True):
        if (need := OPTIONS[name].needs) and need not in method.offers:
            raise InputError(f"The option {name} needs {NEEDS[need]}.", name)
    if spec.errors == "newey_west" and "working_fit" not in method.offers:
        raise InputError(f"Newey-West errors need {NEEDS['working_fit']}.", "errors")
    for name, what in (("smooths", "smooth curves"), ("offset", "offset")):
        if getattr(spec, name) and not method.model.maximum_likelihood:
            raise InputError(f"{method.model.title} takes no {what}.", name)
    if method.model.needs_intercept and not spec.intercept:
        raise InputError(f"{method.model.title} always has an intercept.", "intercept")
    if (usual := L1_RATIOS.get(cast(PenaltyKind, spec.model))) is not None:
        return spec.revise(
            penalty="cv" if spec.penalty is None else spec.penalty,
            l1_ratio=usual if spec.l1_ratio is None else spec.l1_ratio,
        )
    if (spec.model and not method.model.takes_penalty) or (
        spec.penalty is None and spec.l1_ratio is None
    ):
        return spec
    penalty = "cv" if spec.penalty is None else spec.penalty
    spec = spec.revise(penalty=penalty, l1_ratio=spec.l1_ratio or 0.0)
    if spec.model is None and spec.method.penalty:
        return spec.revise(model=spec.method.penalty, penalty=penalty, l1_ratio=spec.l1_ratio)
    return spec
