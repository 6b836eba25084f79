"""The steps from prepared cases to a validated fit."""

from dataclasses import replace

from core.data.cases import Cases
from core.data.folds import make_folds
from core.errors import InputError
from core.fitting.comparison import shortlist
from core.fitting.fit import Fit
from core.fitting.procedure import follow_spec, reweighted
from core.fitting.screening import learn_design, screen
from core.fitting.training import train_plain, train_to_limit
from core.fitting.validation import baseline_predictions, cross_validate
from core.inference.collinearity import column_spreads
from core.progress import Progress, part, silent
from core.solvers.glm.separation import find_separation
from core.solvers.linalg.basis import factorise
from core.spec import PLAIN_MODELS, ModelSpec
from core.terms.model_data import ModelData, Partition
from core.wording import count

MIN_ROWS_TO_TUNE = 10  # with fewer, a penalty chosen by cross-validation is a guess


def fit_cases(cases: Cases, progress: Progress = silent) -> Fit:
    progress(0, "Fitting")
    screened = screen(cases) if cases.spec.screen else None
    data = ModelData.of(cases, screened.design if screened else None)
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
    separation = None
    if plain.least_squares is not None:
        aliased = plain.least_squares.basis.aliased
    else:
        aliased = factorise(data.matrix, intercept=cases.spec.intercept).aliased
        if plain.solution.stop == "diverged" and cases.spec.task == "binary":
            separation = find_separation(data.matrix, cases.outcome, intercept=cases.spec.intercept)
        if separation is not None:
            plain = train_to_limit(data, separation)
    finite = plain.solution.stop != "diverged"
    spec = _with_model(cases.spec, unique=finite and not aliased)
    data = replace(data, cases=cases.under(spec))
    plain = replace(plain, predictor=plain.predictor.replacing(spec=spec))

    partition = Partition(data, make_folds(data.cases), learn_design)
    if spec.recalibration and spec.plain and separation is not None:
        raise InputError(
            "A separated fit cannot be recalibrated. Choose Firth or ridge first.", "model"
        )
    rivals = shortlist(partition, part(progress, 0.05, 0.6))
    on_all_rows = rivals.partition is partition
    trained = plain
    if not spec.plain or spec.recalibration or spec.reweighting:
        progress(0.6, "Fitting the chosen model")
        trained = follow_spec(
            data, rivals.tuned[spec.penalty_kind] if spec.penalty_kind and on_all_rows else None
        )
    held_out = cross_validate(partition, trained, part(progress, 0.6, 0.9))

    spreads = column_spreads(data.matrix, cases.weights)
    known = held_out.expected if finite and trained is plain and on_all_rows else None
    comparison = rivals.comparison(plain, known, spreads, part(progress, 0.9, 1))
    if spec.reweighting:  # checks and inference see the weights that the fit ended with
        data = reweighted(data)
        plain = trained if spec.plain else train_plain(data)
    return Fit(
        data=data,
        partition=partition,
        trained=trained,
        plain=plain,
        separation=separation,
        aliased=aliased,
        spreads=spreads,
        held_out=held_out,
        baseline=baseline_predictions(partition),
        tuned=rivals.tuned,
        comparison=comparison,
        screening=screened.steps if screened else (),
    )


def _with_model(spec: ModelSpec, *, unique: bool) -> ModelSpec:
    if spec.model is not None and not spec.fallback:
        return spec
    if unique:
        return spec.revise(model=PLAIN_MODELS[spec.task])
    return spec.revise(model="ridge", penalty="cv", l1_ratio=0.0, fallback=True)
