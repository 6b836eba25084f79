"""How long computations report where they are, and how they are stopped."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS, REDRAW_SECONDS, LINE = 2.0, 0.2, 78

Progress = Callable[[float, str], None]
"""Takes the share done (0 to 1) and the current step. It may raise to cancel the work."""


def silent(share: float, step: str) -> None:
    """Discard the report."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """Map a sub-task's 0 to 1 onto its stretch of the whole."""
    return lambda share, step: progress(start + (end - start) * share, step)


@contextmanager
def on_screen() -> Iterator[Progress]:
    """One line that rewrites itself, in a notebook or a terminal, once the work proves long."""
    due, width = time.monotonic() + QUIET_SECONDS, 0

    def show(share: float, step: str) -> None:
        nonlocal due, width
        if time.monotonic() >= due:
            line = f"{share:.0%} {''.join(filter(str.isprintable, step))}"[:LINE]
            due, width = time.monotonic() + REDRAW_SECONDS, max(width, len(line))
            print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)

    try:
        yield show if "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()) else silent
    finally:
        if width:
            print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
