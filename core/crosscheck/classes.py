"""Softmax regression, LDA, and classifiers built from binary ones."""

import numpy as np
from scipy.special import softmax

from core.arrays import Floats
from core.crosscheck import logistic, penalised
from core.crosscheck.ledger import ITERATIVE, Kind, Ledger
from core.crosscheck.problem import SHORTFALL, Problem
from core.models.output_codes import binary_problems
from core.terms.model_data import ModelData

TOLERANCE, MAX_ITERATIONS = 1e-10, 20_000


def _compare_probabilities(ledger: Ledger, theirs: Floats) -> None:
    ours = ledger.run.predictor.replacing(recalibrator=None).expected(ledger.run.rows.fitted)
    theirs = theirs if ours.ndim == 2 else theirs[:, 1]
    per_row = ours.size // len(ours)
    ledger.compare(
        "Fitted probabilities",
        "scikit-learn",
        ours.ravel(),
        theirs.ravel(),
        lambda index: ledger.row(index // per_row),
        floor=1.0,
        tolerance=ITERATIVE,
    )


def _check_softmax(ledger: Ledger, data: ModelData) -> None:
    from sklearn.linear_model import LogisticRegression
    from statsmodels.discrete.discrete_model import MNLogit

    run = ledger.run
    if any(c.flag == "diverges" for c in run.coefficients):
        ledger.notes.append("The classes are separated, so no library has finite coefficients.")
        return
    penalty, l1_ratio = run.predictor.penalty, run.predictor.l1_ratio or 0.0
    problem = Problem.of(data, penalised=True)
    model = LogisticRegression(
        C=1 / (penalty * problem.weights.sum()) if penalty else np.inf,
        l1_ratio=l1_ratio,
        solver="saga" if l1_ratio else "newton-cg",
        fit_intercept=problem.intercept,
        tol=TOLERANCE,
        max_iter=MAX_ITERATIONS,
        random_state=0,
    ).fit(problem.columns, problem.y, problem.weights)
    if model.n_iter_.max() < MAX_ITERATIONS:
        _compare_probabilities(ledger, model.predict_proba(problem.columns))
    else:
        ledger.notes.append("scikit-learn did not converge, so its fit is not compared.")
    if penalty or problem.aliased or data.cases.weights is not None:
        return
    result = MNLogit(problem.y, problem.with_constant(problem.columns)).fit(disp=0, tol=TOLERANCE)
    if not result.llf >= (1 + SHORTFALL) * (run.statistics.log_likelihood or 0):
        ledger.unconverged("statsmodels")
        return
    floor = np.tile(problem.usual_sizes, result.params.shape[1])
    ledger.coefficients("statsmodels", problem.original(result.params.T).ravel(), floor)
    ledger.compare("Log-likelihood", "statsmodels", run.statistics.log_likelihood, result.llf)


def _check_discriminant(ledger: Ledger, data: ModelData) -> None:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    if ledger.run.statistics.shrinkage or data.cases.weights is not None:
        ledger.notes.append(
            "scikit-learn's LDA takes no weights and shrinks differently, so only scores "
            "are compared."
        )
        return
    problem = Problem.of(data)
    model = LinearDiscriminantAnalysis(solver="eigen").fit(problem.columns, problem.y)
    rows, classes = len(problem.y), len(model.classes_)
    scores, priors = model.decision_function(problem.columns), np.log(model.priors_)
    if classes == 2:
        scores, priors = np.column_stack([np.zeros(rows), scores]), priors - priors[0]
    ledger.notes.append("scikit-learn divides the scatter by n, and is rescaled here to R's n − K.")
    _compare_probabilities(
        ledger, softmax((scores - priors) * (rows - classes) / rows + priors, axis=1)
    )
    shares = ledger.run.statistics.proportion_of_trace
    ledger.compare(
        "Proportion of trace", "scikit-learn", shares, model.explained_variance_ratio_, floor=1.0
    )


def _check_code(ledger: Ledger, data: ModelData) -> None:
    run, spec = ledger.run, data.spec
    if run.predictor.code is None or spec.penalty == "cv":
        ledger.notes.append("Each classifier chose its own penalty, so only scores are compared.")
        return
    refit = penalised.refit if spec.method.penalty else logistic.refit
    fits = [refit(own, data.matrix[:]) for own in binary_problems(data, run.predictor.code)]
    theirs = np.column_stack([np.full(len(data.cases), np.nan) if f is None else f for f in fits])
    ours = run.rows.fitted.ravel()
    ledger.compare(
        "Each classifier's log-odds",
        "scikit-learn",
        ours,
        theirs.ravel(),
        floor=1.0,
        tolerance=ITERATIVE,
    )


DISCRIMINANT = Kind(_check_discriminant, None)
CODE = Kind(_check_code, None)
SOFTMAX = Kind(_check_softmax, None)
