"""Ways to tell K classes apart with M binary models.

A code is a (K, M) matrix. Model m takes the classes marked +1 in column m as its positives and
those marked −1 as its negatives, and never sees those marked 0.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit, log_expit, softmax

from core.arrays import Floats, Ints
from core.models.estimator import Estimator, Trained, or_ridge_fallback, train
from core.models.predictor import Predictor, predictor_of
from core.solvers.linalg.row_blocks import row_blocks
from core.spec import ModelSpec
from core.terms.model_data import ModelData
from core.wording import listing

# Up to here every split of the classes is used: 31 models for six classes, against 63 for seven.
MAX_EXHAUSTIVE_CLASSES = 6
# Beyond, random codes need about this many columns for each bit of the class number.
COLUMNS_PER_BIT = 10
# Each column is the best of this many random even splits.
CANDIDATES = 200
# No model counts as surer than these log odds, so that one alone cannot rule a class out.
MAX_LOG_ODDS = 30.0
# Each round gives the surer models more say. The start is already exact if the models agree.
DECODING_ROUNDS = 20


def one_vs_rest(classes: int) -> Ints:
    """Column k sets class k against all the others."""
    return 2 * np.eye(classes, dtype=np.int64) - 1


def is_one_vs_rest(code: Ints) -> bool:
    return np.array_equal(code, one_vs_rest(len(code)))


def one_vs_one(classes: int) -> Ints:
    """A column for each pair, with the later class positive."""
    earlier, later = np.triu_indices(classes, 1)
    identity = np.eye(classes, dtype=np.int64)
    return identity[:, later] - identity[:, earlier]


def error_correcting(classes: int, seed: int) -> Ints:
    """Distinct splits of all the classes, chosen to keep every two rows far apart."""
    if classes <= MAX_EXHAUSTIVE_CLASSES:
        splits = np.arange(1, 2 ** (classes - 1)) * 2
        return np.where(splits >> np.arange(classes)[:, None] & 1, 1, -1)
    rng = np.random.default_rng(seed)
    # Fewer columns than classes could not determine the probabilities.
    count = max(math.ceil(COLUMNS_PER_BIT * math.log2(classes)), classes)
    even = np.tile(np.where(np.arange(classes) % 2, 1, -1), (CANDIDATES, 1))
    code = np.empty((classes, 0), dtype=np.int64)
    while code.shape[1] < count:
        splits = rng.permuted(even, axis=1)
        splits = splits[(np.abs(splits @ code) < classes).all(axis=1)]
        # The pairs of rows that agree most so far count most.
        agreement = code @ code.T
        np.fill_diagonal(agreement, -count)
        closeness = np.exp((agreement - agreement.max()) / 2)
        if len(splits):
            best = splits[((splits @ closeness) * splits).sum(axis=1).argmin()]
            code = np.column_stack([code, best])
    return code


def minimum_distance(code: Ints) -> int:
    """The fewest models on which two classes take opposite sides."""
    opposed = (np.abs(code) @ np.abs(code).T - code @ code.T) // 2
    return int(opposed[np.triu_indices(len(code), 1)].min())


def correctable_errors(code: Ints) -> int:
    """How many models can be wrong about a row while the nearest class is still the right one."""
    return max(minimum_distance(code) - 1, 0) // 2


def class_probabilities(log_odds: Floats, code: Ints) -> Floats:
    """Probabilities (n, K) from each model's log odds (n, M). A row with a NaN stays NaN.

    If the models agree with one set of class probabilities, that set is returned.
    """
    decode = _normalise if is_one_vs_rest(code) else _unmix if code.all() else _couple
    probabilities = np.full((len(log_odds), len(code)), np.nan)
    known = np.flatnonzero(~np.isnan(log_odds).any(axis=1))
    for span in row_blocks(len(known), code.shape[1]):
        probabilities[known[span]] = decode(log_odds[known[span]], code)
    return probabilities


def _normalise(log_odds: Floats, code: Ints) -> Floats:
    finite = np.maximum(log_odds, np.finfo(float).min)
    probabilities: Floats = softmax(log_expit(finite), axis=1)
    return probabilities


def _chances(log_odds: Floats) -> tuple[Floats, Floats]:
    bounded = np.clip(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS)
    return expit(bounded), expit(-bounded)


def _couple(log_odds: Floats, code: Ints) -> Floats:
    """Wu, Lin and Weng's coupling: minimise Σ (rⱼᵢ pᵢ − rᵢⱼ pⱼ)² over pairs, where Σ p = 1."""
    K, positive, negative = len(code), code.argmax(axis=0), code.argmin(axis=0)
    wins = np.zeros((len(log_odds), K, K))
    wins[:, positive, negative], wins[:, negative, positive] = _chances(log_odds)
    form = -wins * wins.swapaxes(1, 2)
    form[:, np.arange(K), np.arange(K)] = (wins**2).sum(axis=1)
    # Adding (Σ p)² moves no constrained minimum, and makes the form positive definite.
    solved = np.linalg.solve(form + 1, np.ones((K, 1)))[..., 0]
    return _shares(np.maximum(solved, math.exp(-MAX_LOG_ODDS)))


def _unmix(log_odds: Floats, code: Ints) -> Floats:
    """Find the p for which each model's chance is the sum of p over its positive classes.

    Multiplying the chances instead would count the same evidence many times over. Least squares
    gives a start, and EM steps then lower the models' total Kullback-Leibler distance from it.
    """
    sides = np.hstack([code > 0, code < 0]).astype(float)
    chances = np.hstack(_chances(log_odds))
    # No class is likelier than a side that holds it, and none is known better than models agree.
    ceilings = np.column_stack([chances[:, side > 0].min(axis=1) for side in sides])

    def floored(p: Floats) -> Floats:
        discord = np.sqrt(((np.maximum(p, 0) @ sides - chances) ** 2).mean(axis=1, keepdims=True))
        floor = np.maximum(discord * ceilings, math.exp(-MAX_LOG_ODDS))
        return _shares(np.maximum(p, floor))

    p = floored(chances @ np.linalg.pinv(sides))
    for _ in range(DECODING_ROUNDS):
        p *= (chances / (p @ sides)) @ sides.T / code.shape[1]
    return floored(p)


def _shares(amounts: Floats) -> Floats:
    shares: Floats = amounts / amounts.sum(axis=1, keepdims=True)
    return shares


def code_of(spec: ModelSpec, classes: int) -> Ints | None:
    """(classes, classifiers), or None for a model that is not made of binary ones."""
    codes: dict[str | None, Callable[[int], Ints]] = {
        "ovr": one_vs_rest,
        "ovo": one_vs_one,
        "ecoc": partial(error_correcting, seed=spec.seed),
    }
    return make(classes) if (make := codes.get(spec.model)) else None


def binary_problems(data: ModelData, code: Ints) -> Iterator[ModelData]:
    spec = data.spec
    data = data.under(
        spec.revise(task="binary", model="logistic", penalty=spec.penalty, l1_ratio=spec.l1_ratio)
    )
    for column in code.T:
        sides = column[data.cases.outcome.astype(np.int64)]
        own = data.take(rows := np.flatnonzero(sides))
        # The two names are placeholders: each side may hold several classes.
        cases = replace(own.cases, outcome=(sides[rows] > 0) * 1.0, classes=own.cases.classes[:2])
        yield replace(own, cases=cases)


class OutputCodes(Estimator):
    def fit(self, data: ModelData, *_: object) -> Trained:
        code = code_of(data.spec, len(data.cases.classes))
        assert code is not None
        fits = [or_ridge_fallback(own, train(own)).solution for own in binary_problems(data, code)]
        solution = replace(
            max(fits, key=lambda fit: (fit.stop != "converged", fit.gap)),
            coefficients=np.column_stack([fit.coefficients for fit in fits]),
            intercept=0.0,
            intercepts=np.array([fit.intercept for fit in fits]),
        )
        return Trained(predictor_of(data, solution).replacing(code=code), solution)

    def outputs(self, predictor: Predictor) -> tuple[str | None, ...]:
        code, names = np.asarray(predictor.code), np.array(predictor.classes)
        if is_one_vs_rest(code):
            return predictor.classes
        return tuple(
            f"{listing(names[c > 0].tolist())} against {listing(names[c < 0].tolist())}"
            for c in code.T
        )

    def mean(self, predictor: Predictor, linear: Floats) -> Floats:
        if predictor.code is None:  # the softmax fit that it is compared with
            return super().mean(predictor, linear)
        return class_probabilities(linear, predictor.code)


ESTIMATOR = OutputCodes()
