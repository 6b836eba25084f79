"""The steps from prepared cases to a validated fit."""

from dataclasses import replace

from core.data.cases import Cases
from core.data.folds import make_folds
from core.errors import InputError
from core.fitting.comparison import compare, comparison_rows, tune_candidates
from core.fitting.fit import Fit
from core.fitting.procedure import follow_spec, reweighted
from core.fitting.screening import learn_design, screen
from core.fitting.validation import baseline_predictions, cross_validate
from core.models.estimator import likelihood_of, train_plain
from core.progress import Progress, part, silent
from core.solvers.linalg.basis import factorise
from core.spec import ModelSpec
from core.terms.model_data import ModelData, Partition
from core.wording import count

MIN_ROWS_TO_TUNE = 10  # with fewer, a penalty chosen by cross-validation is a guess


def fit_cases(cases: Cases, progress: Progress = silent) -> Fit:
    progress(0, "Fitting")
    design, screening = screen(cases) if cases.spec.screen else (None, ())
    data = ModelData.of(cases, design)
    rows, terms = data.matrix.shape
    if rows < min(terms + cases.spec.intercept, MIN_ROWS_TO_TUNE):
        raise InputError(
            f"Too few rows: {count(rows, 'usable row')} cannot determine "
            f"{terms + cases.spec.intercept:,} coefficients. Add rows or use fewer features."
        )

    if not terms:
        raise InputError(
            f"No feature varies in the rows used, so nothing can predict {cases.spec.target}."
        )

    plain = train_plain(data)
    if plain.working and plain.working.solved:
        aliased = plain.working.basis.aliased
    else:
        aliased = factorise(data.matrix, intercept=cases.spec.intercept).aliased
    if not (finite := plain.solution.stop != "diverged"):
        plain = likelihood_of(cases.spec).at_limit(data, plain)
    spec = _with_model(cases.spec, unique=finite and not aliased)
    data = data.under(spec)
    plain = replace(plain, predictor=plain.predictor.replacing(spec=spec))
    partition = Partition(data, make_folds(data.cases), learn_design)
    if spec.recalibration and spec.method.plain and plain.separation is not None:
        raise InputError(
            "A separated fit cannot be recalibrated. Choose Firth or ridge first.", "model"
        )
    compared = comparison_rows(partition)
    tuned = tune_candidates(compared, part(progress, 0.05, 0.6)) if spec.offers("refit") else {}
    trained, kind = plain, spec.method.penalty
    if not spec.method.plain or spec.recalibration or spec.reweighting:
        progress(0.6, "Fitting the chosen model")
        trained = follow_spec(data, tuned[kind] if kind and compared is partition else None)
    held_out = cross_validate(partition, trained, part(progress, 0.6, 0.9))
    spreads, unpenalised = data.matrix.spreads(cases.weights), None
    if finite and trained is plain and compared is partition:
        unpenalised = held_out.expected
    elif finite and tuned:
        unpenalised = cross_validate(compared, plain, part(progress, 0.9, 1), plain=True).expected
    comparison = compare(compared, unpenalised, tuned, spreads)
    if spec.reweighting:  # checks and inference see the weights that the fit ended with
        data = reweighted(data)
        plain = trained if spec.method.plain else train_plain(data)
    return Fit(
        data=data,
        partition=partition,
        trained=trained,
        plain=plain,
        aliased=aliased,
        spreads=spreads,
        held_out=held_out,
        baseline=baseline_predictions(partition),
        tuned=tuned,
        comparison=comparison,
        screening=screening,
    )


def _with_model(spec: ModelSpec, *, unique: bool) -> ModelSpec:
    if spec.model is not None and not spec.fallback:
        return spec
    if unique:
        return spec.revise(model=spec.method.unpenalised)
    return spec.revise(model="ridge", penalty="cv", l1_ratio=0.0, fallback=True)
