"""From a table and options to a run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from core.adapters import sklearn, statsmodels
from core.data.dataset import Dataset
from core.errors import InputError
from core.estimation import Model, estimated
from core.families.family import Task
from core.findings import Remedy
from core.methods import Errors
from core.partitioned.source import Source, is_partitioned
from core.partitioned.whole import on_all_rows
from core.pipeline import run_spec
from core.progress import Progress, on_screen, part
from core.reading.frames import as_pandas, from_frame
from core.reading.table import read_table
from core.remedies.repair import repaired
from core.remedies.trials import with_trials
from core.run import Run
from core.spec import Imbalance, ModelSpec, Recalibration, ThresholdRule, Transform, WeightKind


class Options(TypedDict, total=False):
    """The options of a spec, as `diagnose` takes them. A test holds the two together."""

    formula: str | None
    features: Sequence[str] | None
    focus: Sequence[str] | str
    task: Task | None
    positive: str | int | bool | None
    model: str | None
    scores: str | ArrayLike | None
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


def diagnose(
    table: Any, target: str | None = None, *, estimator: Any = None, **options: Unpack[Options]
) -> Run:
    """Fit, validate and check a model, and try the remedies of what is found.

    `table` is a path, a DataFrame of pandas or Polars, an Arrow table, or a fitted statsmodels
    model. A folder, a pattern of files or a Dask frame can be of any size.
    `estimator` is a scikit-learn estimator to judge beside the linear model. The options are
    the fields of ModelSpec.

    >>> run = linlens.diagnose(frame, formula="log(price) ~ area + C(rooms)")
    >>> run.table("findings")
    """
    given = {**options, "target": target}
    with on_screen() as progress:
        if statsmodels.is_result(table):
            return _taken_over(table, given, progress)
        if is_partitioned(table):
            if estimator is not None:
                raise InputError("An estimator needs a table that fits in memory.", "estimator")
            source = Source.of(table, **dict(options.get("reading", {})))  # type: ignore[call-overload]
            dataset = source.sample(options.get("seed", 0), part(progress, 0, 0.1))
            _, spec = table_and_spec(dataset, given)
            run = with_trials(run_spec(dataset, spec, part(progress, 0.1, 0.2)))
            return on_all_rows(run, source, spec, part(progress, 0.2, 1))
        if estimator is None:
            run = run_spec(*table_and_spec(table, given), part(progress, 0, 0.6))
        else:
            dataset, spec = table_and_spec(table, sklearn.task_options(estimator) | _set(given))
            frame = dataset.frame if isinstance(table, Dataset | str | Path) else as_pandas(table)
            linear = run_spec(dataset, spec, part(progress, 0, 0.3))
            chosen = bool(spec.features or spec.formula)
            run = sklearn.judged(linear, estimator, frame, part(progress, 0.3, 0.6), chosen=chosen)
        return with_trials(run, part(progress, 0.6, 1))


def fit(table: Any, target: str | None = None, **options: Unpack[Options]) -> Model | Run:
    """Fit a model for its estimates and predictions alone, with no validation and no checks.

    >>> model = linlens.fit(frame, target="claims", model="poisson", exposure="years")
    >>> model.table("coefficients")
    """
    if is_partitioned(table):
        return diagnose(table, target, **options)  # the passes cost far more than the checks
    return estimated(*table_and_spec(table, {**options, "target": target}))


def _set(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def table_and_spec(table: Any, options: Mapping[str, Any]) -> tuple[Dataset, ModelSpec]:
    given = _set(options)
    if ("target" in given) == ("formula" in given):
        raise InputError("Give either a target or a formula.", "target")
    if isinstance(table, str | Path):
        dataset = read_table(table, **dict(given.get("reading", {})))
    else:
        dataset = table if isinstance(table, Dataset) else from_frame(table)
    if not isinstance(scores := given.get("scores", ""), str):
        if isinstance(scores, pd.Series) and isinstance(table, pd.DataFrame):
            scores = _aligned(scores, table.index)
        if np.shape(scores) != (len(dataset.frame),):
            raise InputError(
                f"scores must hold one number for each of the {len(dataset.frame):,} rows.",
                "scores",
            )
        name = given["scores"] = "scores" + "_" * ("scores" in dataset.kinds)
        frame = dataset.frame.assign(**{name: np.asarray(scores, np.float64)})
        dataset = replace(dataset, frame=frame, kinds=dataset.kinds | {name: "numeric"})
    return dataset, ModelSpec.of({"target": ""} | given)


def _aligned(scores: "pd.Series[Any]", index: "pd.Index[Any]") -> "pd.Series[Any]":
    """By their labels, as pandas would. Scores without labels of their own go by place."""
    if scores.index.is_unique and scores.index.isin(index).all():
        return scores.reindex(index)
    if scores.index.equals(index) or isinstance(scores.index, pd.RangeIndex):
        return scores
    raise InputError(
        "The index of scores is not the table's. Align it, or give an array.", "scores"
    )


def _taken_over(result: Any, options: Mapping[str, Any], progress: Progress) -> Run:
    dataset, own, derived = statsmodels.table_and_options(result)
    spec = ModelSpec.of(own | _set(options))
    run = run_spec(dataset, spec, part(progress, 0, 0.3))
    # The coefficients must stay the user's, so a label that they fitted as a number is only
    # reported.
    if (run.spec.features, run.spec.categorical) != (spec.features, spec.categorical):
        run = run_spec(dataset, spec.revise(find_dependence=False), part(progress, 0.3, 0.6))
    if derived:  # moving one term would hold the others of its column still
        note = (
            "linlens cannot write this formula in its own terms, so each column of the model's "
            "matrix counts as a feature. Effects are left out, terms made from one column may be "
            "called collinear, and `predict` needs the matrix. For those, give the table and a "
            "formula."
        )
        run = run.replacing(effects=(), notes=(note, *run.notes))
    return with_trials(run, part(progress, 0.6, 1))


def _spelled_out(function: Callable[..., Any]) -> Signature:
    """Notebooks complete keywords from the signature, and do not look inside `Unpack`."""
    own, fields = signature(function), ModelSpec.model_fields
    keywords = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=fields[name].default, annotation=kind)
        for name, kind in Options.__annotations__.items()
    ]
    return own.replace(parameters=[*list(own.parameters.values())[:-1], *keywords])


diagnose.__signature__ = _spelled_out(diagnose)  # type: ignore[attr-defined]
fit.__signature__ = _spelled_out(fit)  # type: ignore[attr-defined]


def apply(run: Run, remedy: Remedy) -> Run:
    if not isinstance(remedy, Remedy):
        raise InputError("Give one of a finding's remedies, such as run.finding(name).remedies[0].")
    with on_screen() as progress:
        after = with_trials(
            run_spec(run.dataset, remedy.spec, part(progress, 0, 0.6)), part(progress, 0.6, 1)
        )
        if run.source:
            after = on_all_rows(after, run.source, remedy.spec, progress)
    return after.replacing(origin=(remedy.label, run), outside=run.outside)


def repair(run: Run, progress: Progress | None = None) -> Run:
    """The run of a better model, or of the same one, with a report in its `repair`.

    >>> better = linlens.repair(run)
    >>> better.repair.headline
    """
    with on_screen() as shown:
        progress = progress or shown
        sampled = run_spec(run.dataset, run.spec) if run.all_rows else run
        better = with_trials(repaired(sampled, part(progress, 0, 0.7)), part(progress, 0.7, 1))
        if run.source:
            better = on_all_rows(better, run.source, better.spec, progress)
    return better.replacing(origin=("Repair", run))
