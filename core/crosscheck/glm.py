"""The other families, and any offset, in statsmodels' GLM and OrderedModel."""

from typing import Any

import numpy as np

from core.arrays import Floats
from core.crosscheck.ledger import ITERATIVE, NEAR_ZERO, Kind, Ledger
from core.crosscheck.problem import Problem
from core.crosscheck.smooths import smooth_offset
from core.crosscheck.wald import check_wald
from core.data.cases import Cases
from core.terms.model_data import ModelData

TOLERANCE, MAX_ITERATIONS = 1e-12, 200


def _family(cases: Cases) -> Any:
    from statsmodels.genmod import families

    own, log = cases.family, families.links.Log()
    if theta := getattr(own, "theta", None):
        return families.NegativeBinomial(alpha=1 / theta)
    if power := getattr(own, "power", None):
        return {1: families.Poisson(), 2: families.Gamma(log)}.get(power) or families.Tweedie(
            log, power
        )
    return families.Gaussian() if own.quadratic else families.Binomial()


def _offset(data: ModelData) -> Floats:
    cases, spec = data.cases, data.spec
    exposure = np.log(cases.column(spec.exposure).to_numpy(float)) if spec.exposure else 0
    given = cases.column(spec.offset).to_numpy(float) if spec.offset else 0
    return np.asarray(smooth_offset(data) + exposure + given)


def _check(ledger: Ledger, data: ModelData) -> None:
    cases, run, offset = data.cases, ledger.run, _offset(data)
    predictor = run.predictor
    if data.design.smooths:
        ledger.notes.append("Neither library has these smooth curves, so they are taken as given.")
    if predictor.effects is not None:
        levels = np.asarray(data.design.levels(cases.dataset.frame, cases.positions))
        offset = offset + predictor.effects[levels].sum(axis=1)
    fitted = data.matrix[:] @ predictor.coefficients + predictor.intercept + offset
    floor = float(run.rows.fitted.std())
    ledger.compare("Fitted values", "statsmodels", run.rows.fitted, fitted, ledger.row, floor=floor)
    if predictor.separated:
        ledger.notes.append("Some rows are separated, so no library has finite coefficients.")
    elif predictor.penalty or predictor.effects is not None:
        _check_optimality(ledger, data, offset)
    elif predictor.cuts:
        _check_ordinal(ledger, data, offset)
    else:
        _check_estimates(ledger, data, offset)


def _model(data: ModelData, exog: Floats, offset: Floats) -> Any:
    from statsmodels.genmod.generalized_linear_model import GLM

    cases = data.cases
    y = cases.response / getattr(cases.family, "top", 1)
    weights = {"freq_weights" if cases.counted else "var_weights": cases.weights}
    return GLM(y, exog, _family(cases), offset, **weights)


def _check_estimates(ledger: Ledger, data: ModelData, offset: Floats) -> None:
    problem, spec, stored = Problem.of(data), data.spec, ledger.run.statistics
    model = _model(data, problem.with_constant(problem.independent), offset)
    scaled = not (spec.offers("counts") or spec.offers("classes"))
    options = {"scale": "X2" if scaled else 1.0, "use_t": scaled, "tol_criterion": "params"}
    # Its IRLS takes no care of long steps, so it starts from our answer, and must stay there.
    start = np.linalg.lstsq(model.exog, ledger.run.rows.fitted - offset)[0]
    result = model.fit(start, maxiter=MAX_ITERATIONS, atol=TOLERANCE, **options)
    if (
        problem.falls_short(model.exog @ result.params + offset, ledger.run.rows.fitted)
        and not data.cases.family.quadratic
    ):
        ledger.unconverged("statsmodels")
        return
    estimates = problem.original(problem.expand(result.params))
    unit = 1.0 if data.cases.family.quadratic else 1 / problem.target_spread
    ledger.coefficients("statsmodels", estimates, NEAR_ZERO * unit * problem.usual_sizes)
    if data.design.smooths:
        return
    check_wald(ledger, problem, result, estimates, data.cases.clusters)
    if stored.deviance is not None:
        ledger.compare("Deviance", "statsmodels", stored.deviance, result.deviance, floor=NEAR_ZERO)
        ledger.compare(
            "Dispersion", "statsmodels", stored.dispersion, result.pearson_chi2 / result.df_resid
        )


def _ordered_model(data: ModelData, exog: Floats, offset: Floats) -> Any:
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    return OrderedModel(data.cases.outcome, exog, offset, distr="logit", hasconst=False)


def _check_ordinal(ledger: Ledger, data: ModelData, offset: Floats) -> None:
    problem = Problem.of(data)
    if data.cases.weights is not None or problem.aliased:
        return _check_optimality(ledger, data, offset)
    model, p = _ordered_model(data, problem.columns, offset), len(problem.scale)
    result = model.fit(method="bfgs", gtol=1e-9, maxiter=10 * MAX_ITERATIONS, disp=False)
    slopes = result.params[:p] / problem.scale
    cuts = model.transform_threshold_params(result.params)[1:-1] + slopes @ problem.centre
    floor = np.append(1 / problem.scale, np.full(len(cuts), problem.offset))
    ledger.coefficients("statsmodels", np.append(slopes, cuts), floor, ITERATIVE)
    ledger.compare(
        "Log-likelihood", "statsmodels", ledger.run.statistics.log_likelihood, result.llf
    )
    if not data.design.smooths:
        ours, theirs = ledger.stored("se")[:p], result.bse[:p] / problem.scale
        ledger.compare(
            "Standard errors", "statsmodels", ours, theirs, ledger.term, tolerance=10 * ITERATIVE
        )
    return None


def _check_optimality(ledger: Ledger, data: ModelData, offset: Floats) -> None:
    """The objective is convex, so our answer is its minimum if the KKT conditions hold there."""
    problem, predictor, weights = (
        Problem.of(data, penalised=True),
        ledger.run.predictor,
        data.cases.weights_or_ones,
    )
    linear = data.matrix[:] @ predictor.coefficients + predictor.intercept + offset
    one = np.ones((len(linear), 1))
    if cuts := np.array(predictor.cuts).tolist():
        model = _ordered_model(data, one, linear)
        scores = model.score_obs(np.array([0, cuts[0], *np.log(np.diff(cuts))]))[:, 0]
    else:
        scores = _model(data, one, linear).score_factor(np.zeros(1), scale=1.0) / (
            1 if data.cases.counted else weights
        )
    unit = float(np.sqrt(np.average(scores**2, weights=weights)))
    totals = [np.average(scores, weights=weights) * problem.intercept]
    for name in data.spec.absorb:
        totals += list(np.bincount(data.cases.codes(name), weights * scores) / weights.sum())
    slopes, gradient = (
        predictor.coefficients * problem.scale,
        (weights * scores) @ problem.columns / weights.sum(),
    )
    penalty, mix = predictor.penalty or 0.0, predictor.l1_ratio or 0.0
    if not (penalty and data.spec.absorb):  # there a penalty is per SD within the levels
        balance = np.where(
            slopes == 0,
            gradient.clip(-penalty * mix, penalty * mix),
            penalty * (mix * np.sign(slopes) + (1 - mix) * slopes),
        )
        totals += list(gradient - balance)
    ledger.compare(
        "Optimality (KKT) conditions",
        "statsmodels",
        np.zeros(len(totals)),
        totals,
        floor=unit,
        tolerance=ITERATIVE,
    )
    ledger.notes.append(
        "Neither library fits this model, so statsmodels' gradient is checked at our "
        "answer instead."
    )


KIND = Kind(_check, None)
