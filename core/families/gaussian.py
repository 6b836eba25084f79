"""Normal errors of one variance, with the identity link."""

import numpy as np

from core.arrays import Floats
from core.families.family import Family, Words


class Gaussian(Family):
    model, title = "ols", "Least squares"
    words = Words(loss="squared error")
    offers = ("least_squares", "absorb", "amounts")
    quadratic = True

    def mean(self, eta: Floats) -> Floats:
        return eta

    def link(self, mean: Floats) -> Floats:
        return mean

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def unit_deviance(self, y: Floats, eta: Floats) -> Floats:
        return (y - eta) ** 2

    def gradient_hessian(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        return eta - y, np.ones_like(eta)


GAUSSIAN = Gaussian()
