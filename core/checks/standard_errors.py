"""Which standard errors a fit gets. A hint is enough, since a missed fault costs more than a few
percent of width.

Under `auto`, HC3 gives a term that rests on under 15 rows that many degrees of freedom, and in the
skewed families every term has as many as its largest residuals leave. Groups get CR2 if any
coefficient has under 50.
"""

import numpy as np
from scipy.special import ndtri

from core.arrays import Floats
from core.checks.autocorrelation.measure import neighbours
from core.checks.clustering.measure import crossing
from core.checks.common.refits import without_huber
from core.checks.counts.measure import dispersion
from core.checks.funnel.measure import uneven_spreads
from core.checks.shape.sample import Unjudged
from core.data.sampling import sample_rows
from core.fitting.coefficients import FEW_CLUSTERS, StandardErrors, cr2_tests, has_cr2, wald_tests
from core.fitting.fit import Fit
from core.inference.wald import Wald, wald
from core.models.estimator import likelihood_of
from core.solvers.linalg.row_blocks import slabs

# Shared among the coefficients. A table that has passed the check for a funnel needs the stronger.
HINT, STRONG_HINT = 0.05, 0.002
UNDERSTATED = 1.15  # a variance this much too small leaves 95% intervals holding 93% of the time
MAX_CELLS, MIN_ROWS = 500_000, 2_000
UNDERSTATED_REASON = "the errors may be larger in the rows that count most"
WANDERING = "The series wander together, so not even these can be trusted."


def standard_errors(fit: Fit) -> StandardErrors:
    spec = fit.spec
    drift = without_huber(fit).once(neighbours) if spec.offers("working_fit") else None
    warning = WANDERING if drift and drift.wanders else ""
    if spec.smooths and not warning:
        warning = "They are widened for the uncertainty of the smooth curves."
    time = drift.time if drift else spec.order_by
    if (
        fit.cases.known_groups
        and spec.groups not in spec.absorb
        and spec.errors in ("auto", "cluster", "cr2")
    ):
        warning = f"They give no test of the levels of {spec.groups} themselves."
    if spec.errors != "auto" and not (spec.reweighting and spec.errors == "classical"):
        return StandardErrors(kind=spec.errors, reason="as you chose", warning=warning, time=time)
    # Newey and West's errors allow for copies too, which share their moment.
    lagged = drift is not None and drift.hinted and not spec.groups and spec.errors == "auto"
    if spec.errors == "auto" and (second := fit.once(crossing)):
        reason = f"since rows with the same {spec.groups} or {second.column} are not independent"
        return StandardErrors(kind="two_way", reason=reason, warning=warning, crossed=second.column)
    # Frequencies are the analyst's word that the repeats are separate observations.
    clustered = spec.groups or (spec.copies and spec.weight_kind != "frequency")
    if clustered and spec.errors == "auto" and not lagged:
        cause = f"rows with the same {spec.groups}" if spec.groups else "copies of a row"
        reason = f"since {cause} are not independent"
        return StandardErrors(
            kind="cr2" if _few_clusters(fit) else "cluster", reason=reason, warning=warning
        )
    if drift and lagged:
        reason = (
            f"since the errors {'' if drift.drifts else 'may '}carry over in {drift.order_name}"
        )
        return StandardErrors(kind="newey_west", reason=reason, warning=warning, time=time)
    if reason := _why_hc3(fit):
        small = spec.errors == "auto" and fit.matrix.size <= 10 * MAX_CELLS
        return StandardErrors(kind="hc3", reason=f"since {reason}", warning=warning, cautious=small)
    found = "uneven spread, drift or groups" if spec.offers("numbers") else "dependent rows"
    reason = f"since there is no sign of {found}" if spec.find_dependence else ""
    return StandardErrors(kind="classical", reason=reason, warning=warning)


def plain_estimates(fit: Fit) -> Wald:
    """Of the unpenalised fit, the intercept first."""
    test = wald_tests(likelihood_of(fit.spec), fit.data, fit.plain, fit.once(standard_errors))
    own = slice(1 + len(fit.design.terms))  # without any cut points
    return wald(test.estimate[own], test.se[own], test.df[own])


def _few_clusters(fit: Fit) -> bool:
    """Few, or so lopsided that some coefficient rests on a few."""
    if not fit.method.standard_errors:
        return has_cr2(fit)
    return has_cr2(fit) and not np.nanmin(fit.once(cr2_tests).df, initial=np.inf) >= FEW_CLUSTERS


def _why_hc3(fit: Fit) -> str:
    if fit.spec.reweighting:
        return "the weights were learned from the errors"
    if fit.spec.weight_kind == "sampling":
        return "the weights are sampling weights"
    if not fit.spec.offers("numbers") or fit.working.exact or fit.working.df < 1:
        return ""
    if not fit.spec.offers("amounts"):
        if (spread := fit.once(dispersion)) is None:
            return f"the model does not say how far {fit.spec.target} varies"
        if spread.hinted:
            return (
                f"{fit.spec.target} varies {'more' if spread.ratio > 1 else 'less'} than the "
                "model allows"
            )
        return UNDERSTATED_REASON * _understated(fit, HINT if fit.spec.nuisance else STRONG_HINT)
    spreads = fit.once(uneven_spreads)
    if not isinstance(spreads, Unjudged) and spreads.ranked[0].visible:
        return f"the spread of the errors differs across {spreads.ranked[0].axis.label}"
    understated = _understated(fit, STRONG_HINT if spreads.status == "ok" else HINT)
    return UNDERSTATED_REASON * understated


def _understated(fit: Fit, level: float) -> bool:
    """White's test, aimed at each coefficient: are errors large where its influence is?"""
    working = fit.working
    if not working.basis.rank:
        return False
    rows = sample_rows(
        len(fit.cases), max(MAX_CELLS // working.basis.rank, MIN_ROWS), fit.spec.seed
    )
    rows = rows[working.leverage[rows] < 1]
    squares = working.standardised[rows] ** 2
    if working.counts:
        squares /= working.prior_weights[rows]
    elif working.weights is not None and _follows(squares, working.weights[rows]):
        return True
    sums, slopes = np.zeros((3, len(fit.design.terms))), working.basis.loadings[1:]
    for own in slabs(len(rows), len(slopes)):
        weights = np.square(working.orthonormal(rows[own]) @ slopes.T)
        sums += weights.sum(axis=0), np.square(weights).sum(axis=0), squares[own] @ weights
    if not (len(rows) and squares.std()):
        return False
    total, total_square, weighted = sums[:, sums[0] > 0]
    unevenness = np.sqrt(np.maximum(len(rows) * total_square / total**2 - 1, 0))
    if not (uneven := unevenness > 1e-6).any():
        return False
    ratios = (weighted / total)[uneven] / squares.mean()
    noise = unevenness[uneven] * squares.std() / squares.mean()
    least = np.maximum(-ndtri(level / len(ratios)) * noise / np.sqrt(len(rows)), UNDERSTATED - 1)
    return bool((ratios - 1 > least).any())


def _follows(squares: Floats, weights: Floats) -> bool:
    """Whether weighted errors grow with the weights, as they do if those are no precisions."""
    if not (np.ptp(weights) and np.ptp(squares)):
        return False
    return bool(np.corrcoef(squares, weights)[0, 1] * np.sqrt(len(squares)) > -ndtri(HINT))
