"""Hold a run's stored numbers against statsmodels and scikit-learn."""

import warnings
from importlib.metadata import version

import numpy as np

from core.crosscheck import (
    absorbed,
    classes,
    firth,
    glm,
    least_squares,
    logistic,
    penalised,
    rebalanced,
)
from core.crosscheck.ledger import Kind, Ledger
from core.crosscheck.matrix import independent_data
from core.crosscheck.result import CrossCheck, Library, TermEstimates, of_the_fit
from core.crosscheck.scores import check_held_out, check_scores
from core.errors import InputError
from core.progress import Progress, part, silent
from core.run import Run
from core.wording import count, listing

# By the model's name: how it is checked without a penalty, and with one. The rest are GLMs.
KINDS: dict[str, tuple[Kind, ...]] = {
    "ols": (least_squares.KIND, penalised.KIND),
    "logistic": (logistic.KIND, penalised.KIND),
    "firth": (firth.KIND,),
    "softmax": (classes.SOFTMAX,),
    "lda": (classes.DISCRIMINANT,),
    **dict.fromkeys(("ovr", "ovo", "ecoc"), (classes.CODE,)),
}


def cross_check(run: Run, progress: Progress = silent) -> CrossCheck:
    if not run.spec.offers("refit"):
        raise InputError("Given scores have no fit to cross-check.")
    if run.all_rows:
        raise InputError(
            "The other libraries need all the rows in memory, and this run has a sample."
        )
    progress(0, "Refitting in statsmodels and scikit-learn")
    method = run.spec.method
    kind = KINDS.get(method.name, (glm.KIND,))[-1 if method.penalty else 0]
    kind = kind if run.spec.imbalance == "none" else rebalanced.KIND
    kind = absorbed.KIND if run.spec.absorb and method.family.quadratic else kind
    kind = glm.KIND if run.spec.smooths or run.spec.offset else kind
    data = independent_data(run.fitted_cases, run.predictor.design)
    ledger = Ledger(run)
    # The libraries warn of separation, short rank and slow convergence, which the notes cover.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        kind.check(ledger, data)
        progress(0.5, "Comparing scores")
        check_scores(ledger, data)
        check_held_out(ledger, data, kind, part(progress, 0.55, 1))

    def estimate(library: Library, index: int) -> float | None:
        return float(ledger.estimates[library][index]) if library in ledger.estimates else None

    return CrossCheck(
        passed=all(compared.passed for compared in ledger.comparisons),
        headline=_headline(ledger),
        notes=tuple(dict.fromkeys(ledger.notes)),
        versions={name: version(name) for name in ("statsmodels", "scikit-learn")},
        comparisons=tuple(ledger.comparisons),
        coefficients=tuple(
            TermEstimates(
                term=coefficient.name,
                ours=coefficient.estimate,
                statsmodels=estimate("statsmodels", index),
                scikit_learn=estimate("scikit-learn", index),
            )
            for index, coefficient in enumerate(run.coefficients)
        ),
    )


def _headline(ledger: Ledger) -> str:
    comparisons = ledger.comparisons
    total = count(len(comparisons), "comparison")
    if failed := [compared.quantity for compared in comparisons if not compared.passed]:
        return f"{len(failed)} of {total} failed: {listing(list(dict.fromkeys(failed)))}."
    libraries = listing(sorted({compared.library for compared in comparisons}, reverse=True))
    largest = max(compared.difference for compared in comparisons)
    caveat = "The coefficients could not be compared. " * (not of_the_fit(comparisons))
    agreed = f"All {total} with {libraries} agree"
    return f"{caveat}{agreed}; the largest relative difference is {largest:.1e}."
