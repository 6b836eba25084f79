"""What a model learns from its own validation, once that is done."""

from functools import partial

import numpy as np

from core.arrays import Floats, Ints
from core.data.cases import Cases
from core.data.sampling import sample_rows
from core.fitting.fit import Fit, InSample
from core.inference.wald import Wald
from core.models.intervals import Intervals, Leverage, QuantileIntervals, Uncertainty
from core.models.predictor import Predictor
from core.solvers.linalg.matrix import Matrix

INTERVAL_ROWS, INTERVAL_CELLS = 50_000, 3_000_000  # a fifth of those rows is enough for a 2.5% tail
MIN_INTERVAL_ROWS = 3
MAX_LEVERAGE_TERMS, MAX_COVARIANCE_TERMS = 100, 500  # the model holds matrices of those sizes


def with_training_facts(fit: InSample, tests: Wald | None = None) -> Predictor:
    """How its table was written, and what else the fit itself has to say of new rows."""
    dataset = fit.cases.dataset
    return fit.trained.predictor.replacing(
        uncertainty=_uncertainty(fit, tests) if tests else None,
        training_rows=len(fit.cases),
        encoding=dataset.read_as.encoding,
        separator=dataset.read_as.separator,
        date_order=dataset.read_as.date_order,
        decimal=dataset.read_as.decimal,
        units={k: unit for k, unit in dataset.units.items() if k in fit.spec.columns},
        separated=fit.trained.solution.stop == "diverged",
        complete_separation=not fit.side_separation,
    )


def interval_rows(fit: InSample, among: int) -> Ints:
    most = np.clip(INTERVAL_CELLS // len(fit.design.terms), INTERVAL_ROWS // 5, INTERVAL_ROWS)
    return sample_rows(among, int(most), fit.spec.seed)


def finished(fit: Fit, scores: dict[str, float], tests: Wald | None) -> Predictor:
    held_out = fit.held_out
    firsts = {g.name: g.indices[0] for g in fit.design.groups if not g.categorical}
    rows = interval_rows(fit, len(held_out.cases))
    weights = fit.partition.whole.cases.weights_or_ones
    means = weights @ fit.matrix / weights.sum()
    predictor = with_training_facts(fit, tests).replacing(
        scores={name: value for name, value in scores.items() if np.isfinite(value)},
        moments={
            name: (means[term], fit.spreads[term])
            for name, term in firsts.items()
            if name in fit.design.by_column
        },
    )
    if fit.spec.offers("probability"):
        return predictor.replacing(threshold=fit.decisions.threshold, spec=fit.decisions.spec)
    if fit.cases.classes or len(rows) < MIN_INTERVAL_ROWS:
        return predictor
    cases, linear = held_out.cases.take(rows), held_out.linear[rows]
    if distribution := fit.family.distribution(cases.outcome, linear, cases.trials, len(rows)):
        sizes = 1.0 if cases.trials is None else cases.trials
        quantiles = QuantileIntervals.learn(
            distribution, cases.outcome, held_out.expected[rows], sizes
        )
        return predictor.replacing(quantiles=quantiles)
    matrix = fit.matrix.take(fit.partition.folds.scored[rows])
    return predictor.replacing(**learned_intervals(cases, matrix, linear, _leverage(fit)))


def learned_intervals(
    cases: Cases, matrix: Matrix, linear: Floats, leverage: Leverage | None
) -> dict[str, Intervals | None]:
    """The predictor's fields: for new rows without their weights, and for those with them."""
    learn = partial(Intervals.learn, matrix, linear, cases.response - linear, leverage)
    known = cases.precisions
    return {"intervals": learn(), "weighted_intervals": None if known is None else learn(known)}


def _leverage(fit: Fit) -> Leverage | None:
    solved = fit.trained.working
    if (
        solved is None
        or solved.within
        or not solved.basis.rank
        or len(fit.design.terms) > MAX_LEVERAGE_TERMS
    ):
        return None
    basis = solved.basis
    return Leverage(
        centre=basis.center, whitener=basis.whitener * np.sqrt(basis.total_weight / len(fit.cases))
    )


def _uncertainty(fit: InSample, tests: Wald) -> Uncertainty | None:
    known = tests.df[tests.df > 0]
    if fit.trained.solution.stop == "diverged" or tests.se.ndim > 1:
        return None
    if not len(known) or len(fit.design.terms) > MAX_COVARIANCE_TERMS:
        return None
    df = float(np.quantile(known, 0.5, method="lower"))
    return Uncertainty(root=tests.root(), df=df if np.isfinite(df) else None)
