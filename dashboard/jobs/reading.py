"""Reading a stored file: as a table of its own, or as new rows for a model."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from core.built_in import read_built_in
from core.data.dataset import Dataset
from core.models.predictor import Predictor
from core.progress import Progress, part
from dashboard.confined_reading import read_confined
from dashboard.store import NotFound, Workspace
from dashboard.store.records import Json


def read(workspace: Workspace, arguments: Json, progress: Progress) -> Json:
    """{upload, options, version that it replaces, run to read new rows for} -> {table}"""
    upload_id, options = arguments["upload"], arguments.get("options", {})
    earlier = arguments.get("replaces")
    # A kind outlasts a reading that lacks its column, such as one with the wrong header row.
    options = options | {"ignore_unknown_kinds": True}
    if "run" in arguments:
        # It is listed as a table like any other, so totals go. `new_rows` reads them again.
        options = (
            workspace.run(arguments["run"]).predictor.file_options | options | {"every_row": False}
        )
    if earlier and (source := workspace.table(earlier).built_in):
        dataset = read_built_in(source, **options)
    else:
        dataset = _read_upload(workspace, upload_id, options, part(progress, 0, 0.85))
    progress(0.85, "Saving the table")
    table_id = workspace.save_table(dataset, upload_id)
    if earlier:
        with suppress(NotFound):
            workspace.delete_version_if_unused(earlier)
    return {"table": table_id}


def new_rows(
    workspace: Workspace, table_id: str, predictor: Predictor, progress: Progress
) -> Dataset:
    """From the table's file, since the stored cells were typed without this model in mind."""
    upload_id, stored = workspace.table_entry(table_id).upload_id, workspace.table(table_id)
    if upload_id is None:
        return stored
    options = stored.options.model_dump(exclude_defaults=True, exclude={"kinds"})
    options["sheet"] = stored.read_as.sheet
    return _read_upload(workspace, upload_id, predictor.file_options | options, progress)


def _read_upload(
    workspace: Workspace,
    upload_id: str,
    options: dict[str, Any],
    progress: Progress,
) -> Dataset:
    upload = workspace.upload_entry(upload_id)
    with TemporaryDirectory(prefix="linlens-") as folder:
        path = Path(folder) / "upload"
        with path.open("wb") as file:
            for piece in workspace.upload_pieces(upload.id):
                progress(0.1 * file.tell() / upload.size, "Opening the file")
                file.write(piece)
        rest = part(progress, 0.1, 1)
        return read_confined(path, workspace.limits, rest, name=upload.name, **options)
