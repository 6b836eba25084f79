"""The minimum of a quadratic model of the loss, under a penalty on standardised slopes."""

import numpy as np
from scipy.linalg.blas import dsymv, dtrsv
from scipy.linalg.lapack import dpotrf

from core.arrays import Floats
from core.solvers.squared_error.coordinate_descent import JITTER, Descent


class Quadratic:
    """Of one Hessian (1 + p, 1 + p). It keeps its factor, so later minima cost p² and not p³."""

    def __init__(self, hessian: Floats) -> None:
        # The unpenalised intercept is solved for and substituted.
        self._corner = max(float(hessian[0, 0]), np.finfo(float).tiny)
        self._tilt = hessian[1:, 0] / self._corner
        self._gram = hessian[1:, 1:] - hessian[1:, :1] * self._tilt
        np.fill_diagonal(self._gram, np.maximum(self._gram.diagonal(), JITTER * self._corner))
        self._descent: Descent | None = None
        self._ridge: tuple[float, Floats] | None = None

    def minimum(self, theta: Floats, gradient: Floats, l1: float, l2: float) -> Floats:
        """Of the model that has this gradient at θ, both (1 + p,)."""
        old, slope = theta[1:], gradient[1:] - self._tilt * gradient[0]
        if l1:
            self._descent = self._descent or Descent(self._gram, old)
            xty = dsymv(1.0, self._gram.T, old) - slope
            new = self._descent.follow(xty, np.array([l1]), np.array([l2])).values[0]
        else:
            factor = self._factor(l2)
            new = old - dtrsv(factor, dtrsv(factor, slope + l2 * old, lower=1), lower=1, trans=1)
        return np.append(theta[0] - gradient[0] / self._corner - self._tilt @ (new - old), new)

    def _factor(self, l2: float) -> Floats:
        jitter = JITTER * abs(self._gram.trace()) + np.finfo(float).tiny
        while self._ridge is None or self._ridge[0] != l2:
            system = self._gram.copy()
            system.flat[:: len(system) + 1] += l2 + jitter
            factor, failed = dpotrf(system.T, lower=True, clean=False, overwrite_a=True)
            self._ridge, jitter = None if failed and jitter < np.inf else (l2, factor), 100 * jitter
        return self._ridge[1]
