"""A run as a report, or in the dashboard."""

import sys
from pathlib import Path

from core.files import replacing
from core.progress import on_screen
from core.run import Run


def report(run: Run, path: str | Path, *, rows: bool = True) -> Path:
    """Write one HTML file that opens offline, with the remedies that led to this run.

    Without `rows`, it holds the values of no row of the table.

    >>> linlens.report(run, "report.html")
    """
    from dashboard.export.report import report_html, steps_to

    with on_screen() as progress:
        content = report_html(run, steps_to(run), progress, with_rows=rows).encode()
    with replacing(Path(path)) as file:
        file.write(content)
    return Path(path)


def show(run: Run, *, browser: bool = True, block: bool | None = None) -> str:
    """Open the dashboard on this run, and give its address. The run is stored on this machine.

    A script waits here until it is interrupted, unless `block` is false. A notebook carries on.

    >>> linlens.show(run)
    """
    from dashboard.serve import show_run

    interactive = "ipykernel" in sys.modules or hasattr(sys, "ps1")
    return show_run(run, browser=browser, block=not interactive if block is None else block)
