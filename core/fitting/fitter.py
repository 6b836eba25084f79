"""The steps from prepared cases to a validated fit."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from core.data.cases import Cases
from core.data.folds import make_folds
from core.errors import InputError
from core.fitting.comparison import compare, comparison_rows, tune_candidates
from core.fitting.fit import Fit, InSample
from core.fitting.procedure import follow_spec, reweighted
from core.fitting.screening import learn_design, screen
from core.fitting.validation import baseline_predictions, cross_validate
from core.methods import L1_RATIOS
from core.models.estimator import likelihood_of, train_plain
from core.models.tuning import long_fit
from core.progress import Progress, part, silent
from core.solvers.linalg.basis import factorise
from core.spec import SCALE, ModelSpec
from core.terms.design import Design
from core.terms.model_data import ModelData, Partition
from core.wording import count, listing

MIN_ROWS_TO_TUNE = 10  # with fewer, a penalty chosen by cross-validation is a guess


def fit_plain(cases: Cases) -> InSample:
    """The unpenalised counterpart of the spec's model."""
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

    data = with_nuisance(data)
    plain = train_plain(data)
    if (within := plain.working and plain.working.within) and within.constant.all():
        raise InputError(
            f"No feature varies within {listing(cases.spec.absorb)}, so none has an estimate.",
            "absorb",
        )
    if plain.working and plain.working.solved:
        aliased = plain.working.basis.aliased
    elif plain.solution.full_rank and not data.design.absorbed:
        aliased = ()
    else:
        aliased = factorise(data.matrix, intercept=cases.spec.intercept).aliased
    if plain.solution.stop == "diverged":
        plain = likelihood_of(cases.spec).at_limit(data, plain)
    spreads = cache(partial(data.matrix.spreads, cases.weights))
    return InSample(data, plain, plain, aliased, spreads, screening)


def with_nuisance(data: ModelData) -> ModelData:
    """With θ, cut points or a variance power in the spec.

    Validation takes θ and the power as known, since they only weight the rows.
    """
    spec = data.spec
    if spec.variance_power or (learned := likelihood_of(spec).nuisance(data)) is None:
        return data
    changes = {"variance_power": learned[0]} if spec.model == "tweedie" else {"nuisance": learned}
    return data.under(spec.revise(**changes))


def validated(
    first: InSample,
    progress: Progress = silent,
    respecify: Callable[[Cases], ModelSpec] | None = None,
) -> Fit:
    finite = not first.separated
    spec = with_model_named(first)
    data, plain = first.data.under(spec), first.plain
    plain = replace(plain, predictor=plain.predictor.replacing(spec=spec))
    partition = Partition(data, make_folds(data.cases), _learner(respecify))
    if spec.recalibration and spec.method.plain and plain.separation is not None:
        raise InputError(
            "A separated fit cannot be recalibrated. Choose Firth or ridge first.", "model"
        )
    long = long_fit(partition, plain.solution) if spec.offers("refit") else None
    compared = partition if long else comparison_rows(partition)
    tuned = (
        tune_candidates(compared, part(progress, 0.05, 0.6), long) if spec.offers("refit") else {}
    )
    if spec.fallback and first.lacks_rows:
        best = min(tuned, key=lambda kind: tuned[kind].loss.min())
        spec = spec.revise(model=best, penalty="cv", l1_ratio=L1_RATIOS[best], fallback=True)
        sampled, data = compared is not partition, data.under(spec)
        partition = replace(partition, whole=data)
        compared = compared if sampled else partition
    trained, kind = plain, spec.method.penalty
    if not spec.method.plain or spec.recalibration or spec.reweighting:
        progress(0.6, "Fitting the chosen model")
        trained = follow_spec(data, tuned[kind] if kind and compared is partition else None)
    held_out = cross_validate(
        partition, trained, part(progress, 0.6, 0.9), respecify=respecify, summed=long
    )
    unpenalised = None
    if finite and trained is plain and compared is partition and not respecify:
        unpenalised = held_out.expected
    elif finite and tuned:
        unpenalised = cross_validate(
            compared, plain, part(progress, 0.9, 1), plain=True, summed=long
        ).expected
    baseline = baseline_predictions(partition.whole.cases, partition.folds)
    own = (
        baseline
        if compared is partition
        else baseline_predictions(compared.whole.cases, compared.folds)
    )
    comparison = compare(compared, own, unpenalised, tuned, first.spreads)
    if spec.reweighting:  # checks and inference see the weights that the fit ended with
        data = reweighted(data)
        plain = trained if spec.method.plain else train_plain(data)
    return Fit(
        data=data,
        partition=partition,
        trained=trained,
        plain=plain,
        aliased=first.aliased,
        measure_spreads=first.measure_spreads,
        held_out=held_out,
        baseline=baseline,
        tuned=tuned,
        comparison=comparison,
        screening=first.screening,
        _shared=first._shared if trained is plain and not spec.reweighting else {},
    )


def with_model_named(first: InSample) -> ModelSpec:
    """A penalty stands in only where the plain model has next to nothing to say."""
    spec = first.spec
    if spec.model is not None and not spec.fallback:
        return spec
    spared = first.side_separation and not spec.recalibration and spec.imbalance == "none"
    if not first.lacks_rows and (spared or not first.separated):
        return spec.revise(model=spec.method.unpenalised)
    return spec.revise(model="ridge", penalty="cv", l1_ratio=0.0, fallback=True)


def _learner(respecify: Callable[[Cases], ModelSpec] | None) -> Callable[[Cases, Design], Design]:
    """After a search, each fold has the terms that it found for itself, on the run's scale."""
    if respecify is None:
        return learn_design
    return lambda cases, _: learn_design(
        cases.under(respecify(cases).revise(**cases.spec.model_dump(include=set(SCALE))))
    )
