"""The cross-check of a run, on a sample where the other libraries would not fit in memory."""

import numpy as np

from core.crosscheck.compare import cross_check
from core.crosscheck.result import CrossCheck
from core.pipeline import run_spec
from core.progress import Progress, part
from core.run import Run


def cross_check_within(run: Run, progress: Progress, rows: int | None) -> CrossCheck:
    used = run.rows.positions
    if rows is None or rows >= len(used):
        return cross_check(run, progress)
    # Setting the rest aside keeps the file's row numbers.
    rest = np.random.default_rng(run.spec.seed).permutation(used)[rows:] + 1
    spec = run.spec.revise(set_aside=[*run.spec.set_aside, *np.sort(rest).tolist()])
    refit = run_spec(run.dataset, spec, part(progress, 0, 0.4), trial=True)
    checked = cross_check(refit, part(progress, 0.4, 1))
    note = (
        "This server has too little memory for statsmodels and scikit-learn to fit every row. "
        "The numbers compared belong to the refit, so they differ from the run's own."
    )
    return checked.replacing(
        headline=f"Refitted on {rows:,} of the {len(used):,} rows. {checked.headline}",
        notes=(note, *checked.notes),
    )
