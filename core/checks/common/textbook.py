"""The classical tests beside a verdict, for reviewers who expect them."""

import numpy as np

from core.data.sampling import sample_rows
from core.evidence import Evidence, Table
from core.findings import Status
from core.fitting.fit import Fit
from core.fitting.statistics import plain_breusch_pagan, plain_reset
from core.inference.residual_tests import (
    MAX_WHITE_TERMS,
    TestResult,
    durbin_watson,
    jarque_bera,
    white,
)
from core.wording import number, p_value

LEVEL = 0.05
USUAL_DURBIN_WATSON = (1.5, 2.5)
WHITE_ROWS = 5_000  # its regression has up to 120 terms
OVERRULED = {
    "funnel": "it also reacts to slight differences, heavy tails, wrong rows and missed curves",
    "curvature": "it also reacts to slight bends, uneven spread, wrong rows and interactions",
    "autocorrelation": "it also reacts to chance in few rows and to how the file is sorted",
    "heavy_tails": "it also reacts to single rows and to departures too slight to matter",
}
MISSED = {
    "funnel": "it spreads its power over every term, and over fixed shapes",
    "curvature": "it looks only along the predictions, not along each column",
    "autocorrelation": "a few large errors can hide the pattern from it",
    "heavy_tails": "it has little power in few rows",
}


def textbook_details(fit: Fit, check_id: str, status: Status) -> tuple[Evidence, ...]:
    """One table, or nothing where the tests are undefined, as they are for classes."""
    if not fit.family.quadratic or fit.working.exact:
        return ()
    tests = {name: t for name, t in _tests(fit, check_id).items() if not np.isnan(t.statistic)}
    if not tests:
        return ()
    reading = ["On the least-squares residuals, with no row set aside."]
    if fit.method.penalty is not None:
        reading.append("They belong to the fit without a penalty.")
    for name, test in tests.items():
        if _objects(test) and status != "problem" and (status, check_id) != ("note", "heavy_tails"):
            reading.append(f"{name} objects, but the verdict is milder: {OVERRULED[check_id]}.")
        elif not _objects(test) and status == "problem":
            reading.append(f"{name} misses this problem: {MISSED[check_id]}.")
    rows = tuple((name, number(t.statistic, 4), p_value(t.p_value)) for name, t in tests.items())
    headers = ("Test", "Statistic", "p-value")
    return (Table(title="Textbook tests", reading=" ".join(reading), headers=headers, rows=rows),)


def _objects(test: TestResult) -> bool:
    if np.isnan(test.p_value):
        return not USUAL_DURBIN_WATSON[0] <= test.statistic <= USUAL_DURBIN_WATSON[1]
    return test.p_value < LEVEL


def _tests(fit: Fit, check_id: str) -> dict[str, TestResult]:
    errors = fit.working.residuals
    if check_id == "heavy_tails":
        return {"Jarque-Bera": jarque_bera(errors)}
    if check_id == "autocorrelation":
        return {"Durbin-Watson": TestResult(durbin_watson(errors[fit.cases.time_order]), np.nan)}
    if check_id == "curvature":
        return {"RESET": fit.once(plain_reset)}
    tests = {"Breusch-Pagan": fit.once(plain_breusch_pagan)}
    rows, terms = sample_rows(len(errors), WHITE_ROWS, fit.spec.seed), fit.matrix.shape[1]
    name = "White"
    if terms * (terms + 3) // 2 > min(MAX_WHITE_TERMS, len(rows) - 2):
        name += " without cross-products"
    if len(rows) < len(errors):
        name += f" on {len(rows):,} sampled rows"
    return tests | (
        {name: white(fit.matrix[rows], errors[rows])} if 2 * terms <= MAX_WHITE_TERMS else {}
    )
