"""Row weights that are learned from a first fit's errors."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from core.arrays import Floats
from core.data.encoded import ModelData
from core.models.spread import SpreadModel
from core.solvers.least_squares import least_squares

HUBER_BEND = 1.345  # in robust standard deviations: 95% efficient when errors are normal
MAD_OF_NORMAL = float(ndtri(0.75))
MAX_ITERATIONS, TOLERANCE = 200, 1e-9
SPREAD_ROUNDS = 2  # the second sees errors that the widest rows no longer distort


def reweighted(data: ModelData) -> ModelData:
    """The same rows, with the spec's learned weights multiplied into any given ones."""
    cases, method = data.cases, data.cases.spec.reweighting
    if method is None:
        return data
    given = cases.weights_or_ones
    factors: Floats = np.ones(len(cases))
    for _ in range(MAX_ITERATIONS if method == "huber" else SPREAD_ROUNDS):
        fit = least_squares(
            data.matrix, cases.response, given * factors, intercept=cases.spec.intercept
        )
        errors, earlier = fit.residuals * np.sqrt(given), factors
        scale = float(np.median(np.abs(errors))) / MAD_OF_NORMAL
        if fit.perfect or scale <= TOLERANCE * np.abs(errors).max():
            break
        if method == "huber":
            factors = 1 / np.maximum(np.abs(errors) / (HUBER_BEND * scale), 1)
        else:
            linear = cases.response - fit.residuals
            factors = (
                SpreadModel.learn(data.matrix, linear, errors).relative(data.matrix, linear) ** -2.0
            )
            factors /= factors.mean()
        if np.allclose(factors, earlier, rtol=TOLERANCE, atol=0):
            break
    return replace(data, cases=replace(cases, weights=given * factors))
