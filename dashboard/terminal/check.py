"""`linlens check`: from its flags to a run and the files asked for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from core.built_in import read_built_in
from core.data.samples import SAMPLES
from core.errors import InputError
from core.files import replacing
from core.partitioned.source import Source, files_of, is_partitioned, on_cluster
from core.partitioned.whole import on_all_rows
from core.pipeline import run_spec
from core.progress import Progress, part
from core.reading.table import read_table
from core.remedies.repair import repaired
from core.remedies.trials import with_trials
from core.run import Run
from dashboard.terminal.files import check_destinations, table_extension
from dashboard.terminal.flags import OUTPUTS
from dashboard.terminal.options import chosen_spec, given_flags, read_spec, reading_options
from dashboard.terminal.progress import progress_bar


def check_file(file: Path | None, spec_file: Path | None, flags: Mapping[str, Any]) -> Run:
    given, saved = given_flags(flags), read_spec(spec_file) if spec_file else None
    if (file is None) == ((sample := given.get("sample")) is None):
        raise InputError(f"Give a FILE, or --sample with one of {', '.join(SAMPLES)}.")
    if "formula" in given:
        if given.setdefault("target", ""):
            raise InputError("Give either --target or --formula.")
    elif saved is None and "target" not in given:
        if file:
            raise InputError("Name the column to predict with --target, or give a --formula.")
        given["target"] = SAMPLES[sample].target if sample in SAMPLES else ""
    outputs = {name: Path(given[flag]) for flag, (name, _) in OUTPUTS.items() if flag in given}
    partitioned = file is not None and is_partitioned(file)
    if flags["scheduler"] and not partitioned:
        raise InputError("--scheduler needs a folder or a pattern of files.")
    check_destinations(
        outputs.values(), files_of(file) if file and partitioned else filter(None, [file])
    )
    if spec_file:  # only a spec may take its place
        check_destinations((outputs[name] for name in outputs if name != "spec.json"), [spec_file])
    with progress_bar() as whole, on_cluster(flags["scheduler"]):
        reading = (saved.reading.model_dump() if saved else {}) | reading_options(flags)
        source = Source.of(file, **reading) if partitioned else None
        progress = whole if source is None else part(whole, 0, 0.25)
        reading["progress"] = part(progress, 0, 0.3)
        if source is not None:
            dataset = source.sample(
                int(given.get("seed", saved.seed if saved else 0)), reading["progress"]
            )
        else:
            dataset = read_table(file, **reading) if file else read_built_in(str(sample), **reading)
        spec = chosen_spec(dataset, saved, given)
        run = run_spec(dataset, spec, part(progress, 0.3, 0.6))
        if flags["repair"]:
            run = repaired(run, part(progress, 0.6, 0.8)).replacing(origin=("Repair", run))
        run = with_trials(run, part(progress, 0.8, 0.9))
        if source is not None:
            run = on_all_rows(run, source, spec, part(whole, 0.25, 0.9))
        if outputs:
            _write(outputs, run, part(whole, 0.9, 1))
    return run


def _write(outputs: dict[str, Path], run: Run, progress: Progress) -> None:
    from dashboard.export.catalogue import Subject, write_export  # these load Plotly
    from dashboard.export.report import steps_to

    subject = Subject(run, lambda: steps_to(run))
    for name, path in outputs.items():
        with replacing(path) as file:
            write_export(
                name if "." in name else f"{name}.{table_extension(path)}", subject, file, progress
            )
