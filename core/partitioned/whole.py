"""The run of a sample, with its estimates and scores worked out again on every row."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from core.effects.marginal import average_effects
from core.errors import InputError
from core.fitting.coefficients import (
    FEW_CLUSTERS,
    MAX_CR2_CLUSTERS,
    StandardErrors,
    coefficient_table,
    column_tests,
    leading_columns,
    wald_tests,
)
from core.fitting.comparison import Candidate, Comparison, penalty_path, tune_candidates
from core.fitting.finishing import interval_rows, learned_intervals, with_training_facts
from core.fitting.fit import InSample
from core.fitting.notes import faults, performance
from core.fitting.statistics import Statistics
from core.models.estimator import Trained, estimator_of
from core.models.intervals import Intervals
from core.models.predictor import Predictor, predictor_of
from core.models.summed import Summed, summed_at, summed_fit
from core.models.summed_paths import summed_paths
from core.models.tuning import Tuned, paths_of
from core.partitioned.blocks import PartitionedData, Recipe, Table
from core.partitioned.fold_models import baseline_levels, rivals_by_fold
from core.partitioned.scoring import HeldOutSums, Scoring, SummedFit, squares_about_mean
from core.partitioned.source import Source
from core.partitioned.survey import MAX_TERMS, surveyed
from core.pipeline import MAX_EXPLAINED
from core.progress import Progress, part
from core.run import AllRows, Run, Validation
from core.solvers.solution import Solution
from core.solvers.threads import own_threads
from core.spec import ModelSpec
from core.terms.model_data import ModelData, Partition
from core.wording import listing, number

# Each of these needs all the rows at once.
IN_MEMORY = (
    "scores",
    "absorb",
    "screen",
    "set_aside",
    "reweighting",
    "imbalance",
    "recalibration",
    "smooths",
)


def check_suited(spec: ModelSpec) -> None:
    given = spec.model_dump(exclude_defaults=True)
    for name in (*IN_MEMORY, "scaling", *["intercept"] * bool(spec.penalty)):
        if name in given:
            raise InputError(f"The option {name} needs a table that fits in memory.", name)
    if spec.folds == "leave_one_out":
        raise InputError("Leave-one-out needs a table that fits in memory.", "folds")
    if spec.task == "multiclass" or spec.model in ("ordinal", "firth", "lda"):
        raise InputError(
            "A table in partitions takes least squares, logistic regression and the other GLMs. "
            "For this model, give one file.",
            "model",
        )


@own_threads()
def on_all_rows(run: Run, source: Source, asked: ModelSpec, progress: Progress) -> Run:
    """`run` is of the source's sample, and was made from the spec `asked`."""
    if len(run.dataset.frame) == len(source):
        return run
    if run.repair and run.spec.smooths:
        sampled = (
            "Smooths need their rows in memory, so this repaired model is fitted to a seeded "
            f"sample of {len(run.dataset.frame):,} of {len(source):,} rows."
        )
        return run.replacing(verdict=f"{run.verdict} {sampled}")
    spec = run.spec.revise(model=run.spec.method.unpenalised) if run.spec.fallback else run.spec
    check_suited(spec)
    table = Table(source, Recipe.of(run, source), [])
    table = surveyed(table, asked.rare_levels if not asked.formula else {}, part(progress, 0, 0.1))
    recipe = table.recipe
    spec = spec.revise(rare_levels=recipe.spec.rare_levels)
    sample = ModelData.of(run.cases.under(spec), recipe.design)
    data = PartitionedData.over(table, sample)
    plain = summed_fit(data, _start(run, data), part(progress, 0.1, 0.3))

    # Under separation the plain fit's sums say nothing of a penalised one, so the sample's ridge
    # takes its place.
    near = summed_at(data, _ridge(run, sample)) if plain.diverging.any() else plain
    if run.spec.fallback and near is not plain:
        spec = run.spec.revise(rare_levels=spec.rare_levels)
        sample, data = sample.under(spec), data.under(spec)
        near = replace(near, data=data)
    tuned, chosen = _tuned(run, near, progress)
    unpenalised, search = plain.solution(plain.theta), tuned.get(chosen)
    solution = search.path.solution(search.best) if search else unpenalised

    rivals = rivals_by_fold(plain, near, tuned, chosen, part(progress, 0.65, 0.85))
    totals, trainings = plain.trained("totals"), [*map(data.training, range(len(recipe.folds)))]
    scoring = Scoring(
        recipe,
        plain.basis,
        unpenalised,
        solution,
        {name: [*map(predictor_of, trainings, own)] for name, own in rivals.items()},
        totals[1:, 2] / totals[1:, 1],
        baseline_levels(plain),
        run.predictor.threshold or 0.5,
        _ways_for_cr2(run.errors, recipe),
    )
    sums = data.sum(scoring, part(progress, 0.85, 1), "Scoring held-out rows")
    held_out = HeldOutSums(sums, [*rivals, "baseline"], root=not data.cases.classes)
    own, baseline = held_out.scores("chosen"), held_out.scores("baseline")

    cases = data.cases
    working = SummedFit(
        *(cases.family, data.matrix, cases.response, cases.weights, unpenalised, spec.intercept),
        sums=sums,
        whole_basis=plain.basis,
        ways=recipe.ways,
        cr2=scoring.cr2,
    )
    penalty = (float(search.path.penalties[search.best]), search.l1_ratio) if search else ()
    trained = Trained(predictor_of(data, solution, *penalty), solution, None if search else working)
    fit = InSample(sample, trained, trained, plain.basis.aliased, lambda: plain.spreads[0], ())
    errors = None if search else _errors(run.errors, working)
    inferred, predictor = _inferred(fit, errors, plain)
    whole = AllRows(
        read=len(source),
        used=round(totals[0, 0]),
        passes=len(table.passes) + 2,
        moved=sum(table.passes),
    )
    sampled = (
        f"The checks use a seeded sample of {len(run.dataset.frame):,} of {whole.read:,} rows."
    )
    kept = {name: getattr(run.predictor, name) for name in ("quantiles", "threshold", "moments")}
    kept |= _intervals(fit) if run.predictor.intervals else {}
    return run.replacing(
        **inferred,
        all_rows=whole,
        source=source,
        verdict=f"{performance(cases, own, baseline)} {faults(run.findings)} {sampled}",
        notes=(
            *_notes(whole, fit, errors, plain, run.comparison if spec.fallback else None),
            *(note for note in run.notes if note not in run.notes_of_rows),
        ),
        solver=unpenalised.solver,
        predictor=predictor.replacing(**kept, scores=own, training_rows=whole.used),
        errors=errors,
        statistics=_statistics(run.statistics, working),
        validation=Validation(
            scheme=re.sub(r"^\d+", str(len(recipe.folds)), run.validation.scheme).replace(
                "stratified", "shuffled"
            ),
            scores=own,
            baseline=baseline,
        ),
        comparison=run.comparison
        if spec.fallback
        else _comparison(fit, tuned, held_out, whole.used, separated=near is not plain),
    )


def _tuned(run: Run, near: Summed, progress: Progress) -> tuple[dict[str, Tuned], str]:
    """The penalised models, and the name of the run's own. "given" is one of a single penalty."""
    spec, tuned = near.data.spec, dict[str, Tuned]()
    compared = not spec.fallback  # as in memory, widely separated rows are compared on a sample
    if spec.intercept and compared:
        partition = Partition(near.data, near.folds)
        tuned.update(tune_candidates(partition, part(progress, 0.3, 0.6), near).items())
    if not spec.method.penalty or (spec.penalty == "cv" and compared):
        return tuned, spec.method.penalty or spec.method.unpenalised
    grid, mix = {"given": np.array([run.predictor.penalty])}, run.predictor.l1_ratio or 0.0
    paths = summed_paths(near, grid, {"given": mix}, part(progress, 0.6, 0.65), "given")
    return tuned | {"given": Tuned.of(mix, paths["given"])}, "given"


def _start(run: Run, data: ModelData) -> Solution:
    cases, known = (
        data.cases,
        dict(zip(run.predictor.design.terms, run.predictor.coefficients, strict=True)),
    )
    same = [e.terms[:1] for e in run.predictor.design.encoders] == [
        e.terms[:1] for e in data.design.encoders
    ]
    if same and not run.predictor.separated:
        slopes = np.array([known.get(term, 0.0) for term in data.design.terms])
        return Solution(slopes, run.predictor.intercept, "", "converged")
    level = cases.family.level(cases.response, cases.weights_or_ones, data.matrix.offset)
    return Solution(np.zeros(len(data.design.terms)), level * data.spec.intercept, "", "converged")


def _intervals(fit: InSample) -> dict[str, Intervals | None]:
    """In so long a table, errors in sample are as large as those on new rows."""
    rows = interval_rows(fit, len(fit.cases))
    return learned_intervals(fit.cases.take(rows), fit.matrix.take(rows), fit.linear[rows], None)


def _ridge(run: Run, sample: ModelData) -> Solution:
    penalty = next(each.penalty for each in run.comparison.candidates if each.model == "ridge")
    return paths_of(sample, {"ridge": [penalty or 0.0]}, 0)["ridge"].solution(0)


def _ways_for_cr2(sampled: StandardErrors | None, recipe: Recipe) -> tuple[str, ...]:
    """Few clusters always get it. With many more, CR1 is as good."""
    if sampled is None or sampled.kind not in ("cr2", "two_way"):
        return ()
    most = min(MAX_CR2_CLUSTERS, FEW_CLUSTERS * (MAX_TERMS / len(recipe.design.terms)) ** 2)
    return tuple(way for way in recipe.ways if recipe.count(way) <= most)


def _errors(sampled: StandardErrors | None, working: SummedFit) -> StandardErrors:
    """The kind that the sample called for, or the nearest that sums can give."""
    errors = sampled or StandardErrors(kind="cluster" if working.ways else "hc3")
    if errors.kind in ("classical", "hc3", "newey_west"):
        return errors.replacing(cautious=False)
    return errors.replacing(kind="cr2" if working.cr2 else "cluster", crossed=None, cautious=False)


def _inferred(
    fit: InSample, errors: StandardErrors | None, plain: Summed
) -> tuple[dict[str, Any], Predictor]:
    tests = wald_tests(estimator_of(fit.spec), fit.data, fit.trained, errors) if errors else None
    table = coefficient_table(fit, errors, tests, None, every_kind=False)
    lost = {term for term, flag in zip(fit.design.terms, plain.diverging, strict=True) if flag}
    table = tuple(
        c.replacing(
            **dict.fromkeys(("estimate", "se", errors.field, "low", "high", "p_value"), np.nan),
            flag="diverges",
        )
        if errors and c.term in lost
        else c
        for c in table
    )
    columns = leading_columns(fit.design, table, fit.spec.focus, MAX_EXPLAINED)
    inferred = {
        "coefficients": table,
        "effects": average_effects(fit, fit.cases, errors, table, columns),
        "column_tests": column_tests(fit, errors, tests, table) if errors and tests else (),
    }
    return inferred, with_training_facts(fit, tests)


def _statistics(sampled: Statistics, working: SummedFit) -> Statistics:
    """The tests of residuals, and the measures of collinearity, stay those of the sample."""
    sums, n, df = working.sums, working.observations, working.df
    deviance, response = sums["deviance"], sums["response"]
    known = {"deviance": deviance, "dispersion": working.dispersion, "df_residual": df}
    known["log_likelihood"] = -deviance / 2 if working.family.dispersion else sums["likelihood"]
    if working.family.quadratic:
        left = deviance / (squares_about_mean(response) if working.intercept else response[0])
        known |= {
            "r_squared": 1 - left,
            "adj_r_squared": 1 - left * (n - working.intercept) / df,
            "sigma": np.sqrt(working.dispersion),
            "log_likelihood": (sums["log_weights"] - n * (np.log(2 * np.pi * deviance / n) + 1))
            / 2,
        }
    return sampled.replacing(
        **{name: value for name, value in known.items() if getattr(sampled, name) is not None},
        auc=None,
        brier=None,
    )


def _comparison(
    fit: InSample, tuned: dict[str, Tuned], held_out: HeldOutSums, rows: int, *, separated: bool
) -> Comparison:
    plain, terms = fit.spec.method.unpenalised, fit.design.terms
    reference = "ridge" if separated and tuned else plain

    def scored(name: str, **more: Any) -> Candidate:
        if name == plain != reference:
            return Candidate(model=name, loss=None, against_reference=None, **more)
        change = None if name == reference else held_out.difference(name, reference)
        return Candidate(model=name, loss=held_out.loss(name), against_reference=change, **more)

    candidates = [scored("baseline", terms_kept=0), scored(plain, terms_kept=len(terms))]
    for kind in (kind for kind in tuned if kind != "given"):
        path = penalty_path(tuned[kind], terms, fit.spreads, root=fit.family.quadratic)
        best = {"penalty": path.penalties[path.best], "terms_kept": path.terms_kept[path.best]}
        candidates.append(scored(kind, l1_ratio=tuned[kind].l1_ratio, path=path, **best))
    return Comparison(reference=reference, candidates=tuple(candidates), rows=rows)


def _notes(
    whole: AllRows,
    fit: InSample,
    errors: StandardErrors | None,
    plain: Summed,
    sampled: Comparison | None,
) -> list[str]:
    notes = [
        f"Coefficients, standard errors{'' if sampled else ', the comparison'} and the scores use "
        f"all {whole.used:,} usable rows. The checks, plots, trials of remedies and thresholds use "
        "the sample, which also settles any knots, imputed values and shape of the distribution."
    ]
    if sampled:
        notes.append(
            "Ridge stands in for the unpenalised model, since the rows are separated. The models "
            f"are compared on a sample of {sampled.rows:,} rows."
        )
    if whole.used < whole.read:
        notes.append(
            f"{whole.read - whole.used:,} rows were left out for missing values or zero sizes."
        )
    notes += [errors.text] if errors else []
    if fit.spec.searched:
        notes.append(
            "A repair's search of the sample chose part of this model. That flatters the scores a "
            "little, and not the repair's own proof."
        )
    if fit.trained.solution.stop != "converged" and not (errors and plain.diverging.any()):
        notes.append("The fit stopped before it met its tolerance.")
    if fit.spec.penalty == "cv":
        notes.append(f"Cross-validation chose λ = {number(fit.trained.predictor.penalty)}.")
    for cause, terms in (
        ("Left out, as exact combinations of earlier terms", fit.aliased),
        (
            "The target never varies with these, so they have no estimate",
            np.flatnonzero(plain.diverging),
        ),
    ):
        if errors and len(terms):
            notes.append(f"{cause}: {listing([fit.design.terms[term] for term in terms], 8)}.")
    return notes
