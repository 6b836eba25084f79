"""One distribution with its link: μ = mean(η), and Var(y) = φ · variance(μ) / weight.

The terms are those of McCullagh and Nelder, Generalized Linear Models. Arrays are elementwise.
"""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

import numpy as np
import scipy

from core.arrays import Floats

Task = Literal["regression", "binary", "multiclass"]


class Words(NamedTuple):
    """What sentences call a family's quantities. `Cases.words` fills in the braces."""

    unit: str = "{response}"  # of η
    linear: str = "{response}"  # η itself
    short: str = "{response}"  # the same, inside a long sentence
    fitted: str = "predicted {response}"  # and as a model gives it
    mean: str = "{response}"
    observed: str = "{response}"  # y, on an axis
    predicted: str = "Predicted"  # μ, over a column of a table
    residual: str = "{Residual} of {response}"
    loss: str = "deviance"
    ratio: str = ""  # exp of a coefficient, where that has a meaning


class Family(ABC):
    model: str  # as the option `model` names its plain fit
    title: str
    words: Words
    task: Task = "regression"
    dispersion: float | None = None  # φ, or None where it is estimated
    quadratic = False  # the deviance is squared error in η, so least squares solves it
    attenuation = 1.0  # the share of a pattern in η that single outcomes show

    @abstractmethod
    def mean(self, eta: Floats) -> Floats: ...

    @abstractmethod
    def link(self, mean: Floats) -> Floats: ...

    @abstractmethod
    def variance(self, mean: Floats) -> Floats: ...

    @abstractmethod
    def unit_deviance(self, y: Floats, eta: Floats) -> Floats: ...

    @abstractmethod
    def gradient_hessian(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """The first two derivatives in η of half the unit deviance."""

    def information(self, eta: Floats) -> Floats:
        """The expected second derivative, (dμ/dη)² / variance(μ): IRLS's working weight."""
        return self.gradient_hessian(self.mean(eta), eta)[1]

    def validate(self, y: Floats) -> str | None:
        """What the target must be, such as "above 0", if some value is not."""
        return None

    def free_direction(self, y: Floats) -> Floats:
        """+1 or −1 where a row's likelihood rises for ever as η goes that way, and otherwise 0."""
        return np.zeros(len(y))

    def tail_probability(self, y: Floats, eta: Floats) -> Floats:
        """The chance of an outcome at least this unusual, at φ = 1."""
        return np.asarray(scipy.special.chdtrc(1, self.unit_deviance(y, eta)))

    def pearson_residuals(self, y: Floats, eta: Floats) -> Floats:
        mean = self.mean(eta)
        return (y - mean) / np.sqrt(self.variance(mean))
