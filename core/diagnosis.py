"""From a table and options to a run."""

from typing import Any

import pandas as pd

from core.checks.registry import run_checks
from core.data.dataset import Dataset
from core.fitting.coefficients import coefficient_table
from core.fitting.finishing import finished
from core.fitting.fit import Fit
from core.fitting.fitter import fit_cases
from core.fitting.notes import run_notes
from core.fitting.prepare import prepare
from core.fitting.statistics import in_sample_statistics
from core.fitting.verdict import verdict
from core.metrics.scoring import baseline_scores, scores
from core.progress import Progress, part, silent
from core.read_options import ReadOptions
from core.reading.frames import from_frame, with_kinds
from core.run import RowResults, Run, Validation
from core.solvers.threads import own_threads
from core.spec import ModelSpec
from core.version import __version__


def diagnose(table: Dataset | pd.DataFrame, target: str, **options: Any) -> Run:
    """Fit, validate and check a model of `target`. The options are the fields of ModelSpec."""
    dataset = table if isinstance(table, Dataset) else from_frame(table)
    given = {name: value for name, value in options.items() if value is not None}
    return run_spec(dataset, ModelSpec.of({"target": target, **given}))


@own_threads()
def run_spec(dataset: Dataset, spec: ModelSpec, progress: Progress = silent) -> Run:
    if any(dataset.kinds.get(name, kind) != kind for name, kind in spec.reading.kinds.items()):
        dataset = with_kinds(dataset, spec.reading.kinds)
    elif dataset.options != ReadOptions():
        # A kind may be left over from another reading of the file, with other columns.
        spec = spec.revise(reading=dict(dataset.options) | {"kinds": dataset.read_as.kinds})
    prepared = prepare(dataset, spec)
    fit = fit_cases(prepared.cases, part(progress, 0, 0.7))
    findings = run_checks(fit, part(progress, 0.7, 1))
    flagged = fit.decisions.flagged if fit.spec.task == "binary" else None
    scheme = fit.partition.folds.description
    held_out_scores = scores(
        fit.held_out.cases, fit.held_out.expected, flagged, fit.held_out.ranking
    )
    return Run(
        dataset=dataset,
        version=__version__,
        verdict=verdict(fit, held_out_scores, findings),
        notes=run_notes(prepared, fit),
        solver=fit.trained.solution.solver,
        predictor=finished(fit, held_out_scores),
        coefficients=coefficient_table(fit),
        statistics=fit.once(in_sample_statistics),
        validation=Validation(
            scheme="none: the scores are as given" if fit.spec.as_given else scheme,
            scores=held_out_scores,
            baseline=baseline_scores(fit.held_out.cases, fit.baseline),
        ),
        comparison=fit.comparison,
        screening=fit.screening,
        findings=findings,
        rows=_row_results(fit),
    )


def _row_results(fit: Fit) -> RowResults:
    inference = None if fit.spec.scores else fit.inference
    return RowResults(
        positions=fit.cases.positions,
        outcome=fit.cases.outcome,
        weights=fit.partition.whole.cases.weights,
        learned_weights=fit.cases.weights if fit.spec.reweighting else None,
        fitted=fit.linear,
        residuals=fit.residuals,
        scored=fit.partition.folds.scored,
        folds=fit.held_out.folds,
        ranking=fit.held_out.ranking,
        held_out=fit.held_out.expected,
        leverage=inference.leverage if inference else None,
        studentized=inference.studentized if inference else None,
        cook=inference.cook if inference else None,
    )
