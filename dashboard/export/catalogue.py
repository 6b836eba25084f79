"""Every file that can be made from a run, for the Export page and the terminal alike."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO

import pandas as pd

from core.crosscheck.compare import cross_check
from core.data.dataset import Dataset
from core.errors import InputError
from core.models.saved import model_text
from core.progress import Progress
from core.run import Run
from core.tables import row_table
from dashboard.export.new_rows import with_input_columns
from dashboard.export.report import Checker, Step, report_html
from dashboard.export.script import script_text
from dashboard.export.spreadsheets import TABLE_WRITERS


@dataclass(frozen=True)
class Subject:
    run: Run
    steps: Callable[[], list[Step]] = field(default=list)  # what led to the run
    new_rows: Dataset | None = None
    check: Checker = field(default=cross_check)


DOCUMENTS: dict[str, Callable[[Subject, Progress], str]] = {
    "report.html": lambda s, progress: report_html(s.run, s.steps(), progress, s.check),
    "report-without-rows.html": lambda s, progress: report_html(
        s.run, s.steps(), progress, with_rows=False
    ),
    "model.json": lambda s, _: model_text(s.run.predictor),
    "spec.json": lambda s, _: json.dumps(s.run.spec.model_dump(mode="json"), indent=1) + "\n",
    "script.py": lambda s, _: script_text(s.run),
}
TABLES: dict[str, Callable[[Subject], pd.DataFrame]] = {
    "coefficients": lambda s: s.run.table("coefficients"),
    "residuals": lambda s: row_table(s.run),
    "thresholds": lambda s: s.run.table("thresholds"),
}


def write_export(name: str, subject: Subject, file: IO[bytes], progress: Progress) -> None:
    """`name` is a document's, or a table's with .csv or .xlsx."""
    table, _, extension = name.partition(".")
    if name in DOCUMENTS:
        file.write(DOCUMENTS[name](subject, progress).encode())
    elif table == "predictions" and extension in TABLE_WRITERS:
        rows = subject.new_rows or subject.run.dataset
        predicted = with_input_columns(rows, subject.run.predict(rows), extension)
        TABLE_WRITERS[extension](predicted, file, progress)
    elif table in TABLES and extension in TABLE_WRITERS:
        TABLE_WRITERS[extension](TABLES[table](subject), file, progress)
    else:
        raise InputError("There is no such export.")
