"""From a table and a spec to a run, whose remedies are not yet tried."""

from dataclasses import replace

from core.checks.dependence import with_dependence
from core.checks.registry import run_checks
from core.checks.standard_errors import standard_errors
from core.checks.unstable_selection.subsamples import frequencies
from core.data.dataset import Dataset
from core.effects.importance import importance
from core.effects.marginal import average_effects
from core.errors import InputError
from core.fitting.coefficients import (
    coefficient_table,
    coefficient_tests,
    column_tests,
    leading_columns,
)
from core.fitting.finishing import finished
from core.fitting.fit import Fit
from core.fitting.fitter import fit_plain, validated
from core.fitting.notes import OfTheseRows, faults, performance, run_notes
from core.fitting.prepare import prepare
from core.fitting.statistics import Statistics, in_sample_statistics
from core.metrics.scoring import scores
from core.progress import Progress, part, silent
from core.read_options import ReadOptions
from core.reading.frames import with_kinds
from core.run import Dependence, RowResults, Run, Validation
from core.search.additions import searching
from core.solvers.threads import own_threads
from core.spec import ModelSpec
from core.version import __version__

MAX_EXPLAINED = 100  # columns that get effects and an importance


@own_threads()
def run_spec(
    dataset: Dataset, spec: ModelSpec, progress: Progress = silent, *, trial: bool = False
) -> Run:
    """A `trial` needs only the effects of the focus."""
    if any(dataset.kinds.get(name, kind) != kind for name, kind in spec.reading.kinds.items()):
        dataset = with_kinds(dataset, spec.reading.kinds)
    elif dataset.options != ReadOptions():
        # A kind may be left over from another reading of the file, with other columns.
        spec = spec.revise(reading=dict(dataset.options) | {"kinds": dataset.read_as.kinds})
    progress(0, "Fitting")
    prepared = prepare(dataset, spec)
    first = fit_plain(prepared.cases)
    without = first.spec.revise(find_dependence=False, copies=False)
    found, decided = with_dependence(first)
    if found != first.spec:
        del first  # frees its matrix before the next is made
        prepared = replace(prepare(dataset, found), left_out=prepared.left_out)
        first = fit_plain(prepared.cases)
    if found.errors in ("cluster", "cr2") and first.cases.clusters is None:
        raise InputError("Clustered errors need a column of groups, and none was found.", "errors")
    fit = validated(
        first, part(progress, 0, 0.7), searching(first.cases) if first.spec.searched else None
    )
    findings = run_checks(fit, part(progress, 0.7, 1))
    errors = fit.once(standard_errors) if fit.method.standard_errors else None
    tests = coefficient_tests(fit, errors) if errors else None
    held_out, fitted = fit.held_out, fit.spec.offers("refit")
    table = coefficient_table(fit, errors, tests, fit.once(frequencies)) if fitted else ()
    columns = leading_columns(fit.design, table, fit.spec.focus, 0 if trial else MAX_EXPLAINED)
    effects = average_effects(fit, fit.partition.whole.cases, errors, table, columns)
    focused = [effect.sentence for effect in effects if effect.column in fit.spec.focus]
    flagged = fit.decisions.flagged if fit.spec.offers("probability") else None
    own = scores(held_out.cases, held_out.expected, flagged, held_out.ranking)
    baseline = fit.scorer.baseline_scores(held_out.cases, fit.baseline)
    scheme = (
        "none: the scores are as given" if fit.spec.as_given else fit.partition.folds.description
    )
    notes = run_notes(prepared, fit, errors)
    return Run(
        dataset=dataset,
        version=__version__,
        verdict=" ".join([*focused[:2], performance(fit.cases, own, baseline), faults(findings)]),
        effects=effects,
        column_tests=column_tests(fit, errors, tests, table)
        if errors and tests and not trial
        else (),
        importance=importance(fit, columns) if fitted and not trial else (),
        notes=(*decided, *map(str, notes)),
        notes_of_rows=tuple(str(note) for note in notes if isinstance(note, OfTheseRows)),
        solver=fit.trained.solution.solver,
        predictor=finished(fit, own, tests),
        coefficients=table,
        errors=errors,
        statistics=in_sample_statistics(fit) if fitted else Statistics(),
        validation=Validation(scheme=scheme, scores=own, baseline=baseline),
        comparison=fit.comparison,
        screening=fit.screening,
        findings=findings,
        rows=_row_results(fit),
        dependence=Dependence(decisions=decided, without=without) if decided else None,
    )


def _row_results(fit: Fit) -> RowResults:
    working = fit.working if fit.spec.offers("numbers", "refit") else None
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
        leverage=working.leverage if working else None,
        studentized=working.studentized if working else None,
        cook=working.cook if working else None,
        quantile_residuals=working.quantile_residuals if working else None,
    )
