"""The `linlens` command. Heavy imports wait inside each command, so that `--help` is instant."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from core.errors import InputError
from core.version import __version__
from dashboard.allocator import QUICK, set_heap
from dashboard.options import READING_FIELDS, SPEC_FIELDS
from dashboard.terminal.accounts import accounts
from dashboard.terminal.flags import option_flags, output_flags, taking
from dashboard.terminal.printable import allow_narrow_encodings, printable

BAD_INPUT, FINDING_REACHED = 2, 1

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.add_typer(accounts, name="accounts")


class Severity(StrEnum):
    problem = "problem"
    note = "note"


@contextmanager
def _loading() -> Iterator[None]:
    """Around the imports of a command that does one job and exits."""
    set_heap(QUICK)
    gc.disable()  # imports make many objects and no garbage
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@app.callback(invoke_without_command=True)
def start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find out what is wrong with a linear model. With no command, opens the dashboard."""
    if version:
        print(f"linlens {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        serve()


@app.command()
def serve(
    file: Annotated[Path | None, typer.Argument(help="A table to open.")] = None,
    target: Annotated[str | None, typer.Option(help="Open on this column's verdict.")] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default 8050, or a free one.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser.")] = True,
) -> None:
    """Run the dashboard."""
    from dashboard.serve import serve as run_server

    run_server(file, target, host, port, browser=browser)


@app.command()
@taking(*output_flags(), *option_flags([*SPEC_FIELDS.values(), *READING_FIELDS.values()]))
def check(
    file: Annotated[
        Path | None, typer.Argument(help="The table, or a folder or quoted pattern of files.")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(help="The address of a Dask cluster.")] = None,
    sample: Annotated[str | None, typer.Option(help="A built-in table, such as engel.")] = None,
    target: Annotated[str | None, typer.Option(help="The column to predict.")] = None,
    spec: Annotated[
        Path | None, typer.Option(help="A saved spec, or a run's JSON. Flags override it.")
    ] = None,
    repair: Annotated[bool, typer.Option("--repair", help="Search for a better model.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the run as JSON.")] = False,
    fail_on: Annotated[
        Severity | None, typer.Option(help="Exit with 1 if a finding is this serious.")
    ] = None,
    **flags: Any,
) -> None:
    """Fit a model and print its verdict. Nothing is stored."""
    with _loading():
        from dashboard.terminal.check import check_file
        from dashboard.terminal.summary import print_run

    own = {"target": target, "repair": repair, "sample": sample, "scheduler": scheduler}
    run = check_file(file, spec, flags | own)
    print_run(run, as_json=as_json)
    # A check that failed to run has not passed.
    failing = {"problem", "error", fail_on}
    if fail_on and any(finding.status in failing for finding in run.findings):
        raise typer.Exit(FINDING_REACHED)


@app.command()
@taking(*option_flags(field for field in READING_FIELDS.values() if field.name != "kinds"))
def predict(
    model: Annotated[Path, typer.Argument(help="A model saved by `check --save`.")],
    file: Annotated[Path, typer.Argument(help="The new rows: a file, a folder or a pattern.")],
    output: Annotated[
        Path | None, typer.Option(help="A .csv or .xlsx file. By default, printed.")
    ] = None,
    **flags: Any,
) -> None:
    """Predict every row of a file, in order. Nothing is stored."""
    with _loading():
        from dashboard.terminal.predict import predict_file

    predict_file(model, file, output, flags)


def main() -> None:
    allow_narrow_encodings()
    try:
        app()
    except InputError as error:
        print(f"linlens: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
