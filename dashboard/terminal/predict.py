"""`linlens predict`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Console

from core.files import replacing
from core.models.saved import load_model
from core.progress import part
from core.studies.new_rows import new_rows_study
from dashboard.export.new_rows import with_input_columns
from dashboard.export.spreadsheets import TABLE_WRITERS, write_csv
from dashboard.terminal.files import check_destinations, table_extension
from dashboard.terminal.options import reading_options
from dashboard.terminal.progress import progress_bar
from dashboard.terminal.summary import print_study


def predict_file(model: Path, file: Path, output: Path | None, flags: Mapping[str, Any]) -> None:
    check_destinations(filter(None, [output]), [model, file])
    predictor = load_model(model)
    with progress_bar() as progress:
        dataset = predictor.read(file, progress=part(progress, 0, 0.4), **reading_options(flags))
        predictions = predictor.predict(dataset)
        extension = table_extension(output) if output else "csv"
        table = with_input_columns(dataset, predictions, extension)
        if output is not None:
            with replacing(output) as stream:
                TABLE_WRITERS[extension](table, stream, part(progress, 0.5, 1))
    if output is None:
        write_csv(table, sys.stdout.buffer)
    # The summary stays out of the way of a table on standard output.
    print_study(
        Console(stderr=output is None, highlight=False),
        new_rows_study(predictor, dataset, predictions),
        dataset.notes,
    )
