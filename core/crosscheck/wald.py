"""Standard errors, intervals and p-values of an unpenalised fit."""

from typing import Any

import numpy as np
import scipy

from core.arrays import Floats, Ints
from core.crosscheck.ledger import NEAR_ZERO, Ledger
from core.crosscheck.problem import Problem
from core.titles import ERROR_TITLES


def check_wald(
    ledger: Ledger, problem: Problem, result: Any, estimates: Floats, clusters: Ints | None
) -> None:
    """`result` is statsmodels' fit to the independent columns; NaN estimates are left out."""
    from statsmodels.stats.sandwich_covariance import cov_cluster

    def compared(name: str, field: str, covariance: Floats) -> Floats:
        se = np.where(np.isnan(estimates), np.nan, problem.standard_errors(covariance))
        floor = NEAR_ZERO * ledger.stored("se")
        ledger.compare(name, "statsmodels", ledger.stored(field), se, ledger.term, floor=floor)
        return se

    errors = ledger.run.errors
    assert errors is not None
    se = compared("Standard errors", "se", result.cov_params())
    df: Floats | float = result.df_resid if result.use_t else np.inf
    # Its sandwich uses the observed information, which is R's only under a canonical link.
    canonical = ledger.run.spec.model not in ("negative_binomial", "gamma", "tweedie")
    if clusters is not None and clusters.any() and canonical:
        count = clusters.max() + 1
        # Its correction is that of least squares, which R's sandwich does not make for a GLM.
        covariance = cov_cluster(result, clusters, use_correction=problem.family.quadratic)
        factor = 1 if problem.family.quadratic else count / (count - 1)
        compared("Clustered standard errors", "se_cluster", covariance * factor)
    if errors.kind != "classical":
        se = np.where(np.isnan(se), np.nan, ledger.stored(errors.field))
        df = ledger.stored("df") if ledger.run.coefficients[0].df is not None else df
    if errors.kind in ("newey_west", "cr2", "two_way") or (
        errors.kind == "hc3" and not problem.family.quadratic
    ):
        ledger.notes.append(
            f"statsmodels has no such {ERROR_TITLES[errors.kind]} errors, so the intervals and "
            "p-values are worked out again from ours."
        )
    se = np.where([c.flag in ("selected", "smoothed") for c in ledger.run.coefficients], np.nan, se)
    chances = 2 * scipy.stats.t.sf(np.abs(estimates / se), df)
    ours, margin = ledger.stored("p_value"), scipy.stats.t.ppf(0.975, df) * se
    ledger.compare("p-values", "statsmodels", ours, chances, ledger.term, floor=NEAR_ZERO)
    ledger.compare(
        "95% intervals",
        "statsmodels",
        np.append(ledger.stored("low"), ledger.stored("high")),
        np.append(estimates - margin, estimates + margin),
        lambda index: ledger.term(index % len(se)),
        floor=np.tile(se, 2),
    )
