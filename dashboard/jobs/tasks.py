"""What each kind of job does.

The arguments `upload`, `table`, `run` and `parent` hold stored ids, and a job is deleted with what
they name.
"""

from collections.abc import Callable

from core.built_in import read_built_in
from core.data.dataset import Dataset
from core.data.samples import SAMPLES
from core.pipeline import run_spec
from core.progress import Progress, part
from core.records import Record
from core.remedies.proof import prove
from core.remedies.repair import repaired
from core.remedies.trials import try_remedies
from core.run import Run
from core.spec import ModelSpec
from core.studies.classifiers import classifier_study
from core.studies.imbalance import imbalance_study
from core.studies.projection.study import projection_study
from core.studies.recalibration import recalibration_study
from dashboard.jobs.cross_checks import cross_check_within
from dashboard.jobs.exports import apply_model, export
from dashboard.jobs.reading import read
from dashboard.store import Workspace
from dashboard.store.records import Json

Task = Callable[[Workspace, Json, Progress], Json]


def fit(workspace: Workspace, arguments: Json, progress: Progress) -> Json:
    """{table, spec, parent, label} -> {run}"""
    progress(0.0, "Loading the table")
    dataset = workspace.table(arguments["table"])
    run = run_spec(dataset, ModelSpec.of(arguments["spec"]), part(progress, 0.0, 0.95))
    progress(0.95, "Saving the run")
    parent, label = arguments.get("parent"), arguments.get("label") or ""
    return {"run": workspace.save_run(run, arguments["table"], parent, label)}


def fit_sample(workspace: Workspace, arguments: Json, progress: Progress) -> Json:
    """{name} -> {run, table}"""
    progress(0.0, "Loading the sample")
    name = arguments["name"]
    return _fit_new_table(workspace, read_built_in(name), SAMPLES[name].target, progress)


def fit_generated(workspace: Workspace, arguments: Json, progress: Progress) -> Json:
    """{recipe} -> {run, table}"""
    return _fit_new_table(workspace, read_built_in(dict(arguments["recipe"])), "y", progress)


def _fit_new_table(workspace: Workspace, dataset: Dataset, target: str, progress: Progress) -> Json:
    run = run_spec(dataset, ModelSpec.of({"target": target}), part(progress, 0.0, 0.9))
    progress(0.9, "Saving the run")
    table_id = workspace.save_with_file(dataset)  # the job is deleted with it
    return {"table": table_id, "run": workspace.save_run(run, table_id, None, f"Predict {target}")}


def repair_run(workspace: Workspace, arguments: Json, progress: Progress) -> Json:
    """{table, parent} -> {run}"""
    better = repaired(workspace.run(arguments["parent"]), progress)
    return {"run": workspace.save_run(better, arguments["table"], arguments["parent"], "Repair")}


def prove_change(workspace: Workspace, arguments: Json, progress: Progress) -> Json:
    """{run, other} -> {record}"""
    before, after = workspace.run(arguments["other"]), workspace.run(arguments["run"])
    return {"record": prove(before, after, progress).model_dump_json()}


def cross_check(workspace: Workspace, arguments: Json, progress: Progress) -> Json:
    """{run, checked_rows} -> {record}"""
    run, rows = workspace.run(arguments["run"]), arguments.get("checked_rows")
    return {"record": cross_check_within(run, progress, rows).model_dump_json()}


def _on_run(analyse: Callable[[Run, Progress], Record]) -> Task:
    """{run} -> {record}"""

    def task(workspace: Workspace, arguments: Json, progress: Progress) -> Json:
        return {"record": analyse(workspace.run(arguments["run"]), progress).model_dump_json()}

    return task


TASKS: dict[str, Task] = {
    "read": read,
    "fit": fit,
    "sample": fit_sample,
    "generate": fit_generated,
    "classifier": _on_run(classifier_study),
    "projection": _on_run(projection_study),
    "export": export,
    "new_rows": apply_model,
    "repair": repair_run,
    "proof": prove_change,
    "advice": _on_run(try_remedies),
    "cross_check": cross_check,
    "imbalance": _on_run(imbalance_study),
    "recalibration": _on_run(recalibration_study),
}
