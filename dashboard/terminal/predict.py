"""`linlens predict`."""

import sys
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console

from core.errors import InputError
from core.files import replacing
from core.models.predictor import Predictor
from core.models.saved import load_model
from core.partitioned.source import Source, files_of, is_partitioned
from core.progress import part
from core.studies.new_rows import new_rows_study
from dashboard.export.new_rows import with_input_columns
from dashboard.export.spreadsheets import TABLE_WRITERS, write_csv
from dashboard.terminal.files import check_destinations, table_extension
from dashboard.terminal.options import reading_options
from dashboard.terminal.progress import progress_bar
from dashboard.terminal.summary import print_study


def predict_file(model: Path, file: Path, output: Path | None, flags: Mapping[str, Any]) -> None:
    files = files_of(file) if is_partitioned(file) else [file]
    check_destinations(filter(None, [output]), [model, *files])
    predictor = load_model(model)
    if is_partitioned(file):
        _stream(predictor, Source.of(file, **reading_options(flags)), output)
        return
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


def _stream(predictor: Predictor, source: Source, output: Path | None) -> None:
    """One partition is held at a time."""
    if output and table_extension(output) != "csv":
        raise InputError("Predictions for a folder or pattern go to a .csv file.")
    predictor = predictor.replacing(**source.conventions)
    destination = replacing(output) if output else nullcontext(sys.stdout.buffer)
    with progress_bar() as progress, destination as stream:
        for done, frame in enumerate(filter(len, source.in_order())):
            progress(done / source.frame.npartitions, "Predicting")
            rows = replace(predictor.typed(frame), written=frame.reset_index(drop=True))
            table = with_input_columns(rows, predictor.predict(rows), "csv")
            write_csv(table, stream, first=not done)
