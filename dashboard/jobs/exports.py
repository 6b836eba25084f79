"""Jobs that make a file to download, or apply a model to a new table."""

from functools import partial
from pathlib import PurePath
from tempfile import TemporaryFile

from core.progress import Progress, part
from core.remedies.trials import with_trials
from core.studies.new_rows import first_predictions, new_rows_study
from dashboard.advice import advised
from dashboard.export.catalogue import Subject, write_export
from dashboard.export.report import Step
from dashboard.jobs.cross_checks import cross_check_within
from dashboard.jobs.reading import new_rows
from dashboard.store import Workspace
from dashboard.store.records import Json


def export(workspace: Workspace, arguments: Json, progress: Progress) -> Json:
    """{run, name, table of new rows, checked_rows} -> {export}"""
    run_id, table_id, name = arguments["run"], arguments.get("table"), str(arguments["name"])
    run = advised(workspace, run_id)
    if name.startswith("report"):
        run = with_trials(run, part(progress, 0, 0.3))
    rows = table_id and new_rows(workspace, table_id, run.predictor, part(progress, 0, 0.3))
    check = partial(cross_check_within, rows=arguments.get("checked_rows"))
    subject = Subject(run, lambda: _steps(workspace, run_id), rows or None, check)
    stem = PurePath((rows or run.dataset).name).stem
    with TemporaryFile() as file:
        write_export(name, subject, file, part(progress, 0.3 if rows else 0, 0.9))
        size = file.tell()
        file.seek(0)
        return {"export": workspace.save_export(f"{stem}-{name}", file, size, run_id, table_id)}


def _steps(workspace: Workspace, run_id: str) -> list[Step]:
    """Back through the parents, for as long as they predict the same thing."""
    steps: list[Step] = []
    entry = workspace.run_entry(run_id)
    while entry.parent_id is not None:
        before, after = workspace.run(entry.parent_id), workspace.run(entry.id)
        if not before.comparable(after):
            break
        steps.insert(0, Step(entry.label, before, after))
        entry = workspace.run_entry(entry.parent_id)
    return steps


def apply_model(workspace: Workspace, arguments: Json, progress: Progress) -> Json:
    """{run, table} -> {record, notes on reading it}"""
    predictor = workspace.run(arguments["run"]).predictor
    dataset = new_rows(workspace, arguments["table"], predictor, part(progress, 0, 0.6))
    progress(0.6, "Predicting")
    predictions = predictor.predict(dataset)
    study = new_rows_study(predictor, dataset, predictions)
    evidence = (first_predictions(predictor, dataset, predictions), *study.evidence)
    return {"record": study.replacing(evidence=evidence).model_dump_json(), "notes": dataset.notes}
