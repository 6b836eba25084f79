"""One distribution with its link: μ = mean(η), and Var(y) = φ · variance(μ) / weight.

The terms are those of McCullagh and Nelder, Generalized Linear Models. Arrays are elementwise.
"""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple, Self

import numpy as np
import scipy

from core.arrays import Floats
from core.families.distributions import Distribution

Task = Literal["regression", "binary", "multiclass"]
# What a check, a page or an export can ask of a model.
Need = Literal[
    "refit",  # linlens fitted it, and can fit it again
    "given",  # its predictions come from elsewhere
    "working_fit",  # it has one linear predictor
    "one_prediction",  # a number, or the chance of one class
    "numbers",  # it predicts a number
    "least_squares",  # its loss is squared error
    "log_link",  # its effects multiply
    "absorb",  # it can absorb fixed effects
    "amounts",  # its errors have a spread and a shape of their own
    "counts",  # its mean implies a spread, which the data may belie
    "separable",  # some outcomes lie at an end of its range, and can be predicted perfectly
    "classes",
    "probability",  # of one positive class
    "class_probabilities",  # of three or more
    "ordered",  # and those have an order
]
LEVEL_STEPS, LEVEL_TOLERANCE = 100, 1e-12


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
    multiplied: str = "the odds"  # by that ratio
    inverse: str = ""  # μ as a formula of η


class Family(ABC):
    model: str  # as the option `model` names its plain fit
    title: str
    words: Words
    task: Task = "regression"
    offers: tuple[Need, ...] = ()
    dispersion: float | None = None  # φ, or None where checks must estimate it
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

    @property
    def canonical(self) -> bool:
        """Whether the second derivative is the same for any y, and so is the information."""
        return not np.ptp(self.gradient_hessian(np.array([0.5, 1.0]), np.zeros(2))[1])

    def validate(self, y: Floats) -> str | None:
        """What the target must be, such as "above 0", if some value is not."""
        return None

    def first_nuisance(self, y: Floats) -> tuple[float, ...]:
        """Its parameters other than the mean, such as θ, before there is a fit."""
        return ()

    def learn_nuisance(self, y: Floats, eta: Floats, weights: Floats) -> tuple[float, ...] | None:
        """Their best values given η, if they depend on it."""
        return None

    def having(self, nuisance: tuple[float, ...]) -> Self:
        return self

    def distribution(
        self, y: Floats, eta: Floats, weights: Floats | None, df: float
    ) -> Distribution | None:
        """That of a single outcome, as spread as these are. Normal errors and classes need none."""
        return None

    def log_likelihoods(self, y: Floats, eta: Floats, weights: Floats) -> Floats | None:
        """Each row's, for a family whose likelihood has no φ."""
        return None

    def level(self, y: Floats, weights: Floats, offset: Floats | None = None) -> float:
        """The intercept of a model with no slopes. It is infinite if every y is at one end."""
        level = float(self.link(np.array(np.average(y, weights=weights))))
        if offset is None or not np.isfinite(level):
            return level
        level -= float(np.average(offset, weights=weights))
        for _ in range(LEVEL_STEPS):
            first, second = self.gradient_hessian(y, level + offset)
            step = float(weights @ first / (weights @ second or 1))
            level -= step if self.quadratic else np.clip(step, -1, 1)
            if self.quadratic or abs(step) < LEVEL_TOLERANCE:
                break
        return level

    def pearson_dispersion(
        self, y: Floats, eta: Floats, weights: Floats | None, df: float
    ) -> float:
        squares = self.pearson_residuals(y, eta) ** 2
        return float((squares.sum() if weights is None else weights @ squares) / max(df, 1))

    def free_direction(self, y: Floats) -> Floats:
        """+1 or −1 where a row's likelihood rises for ever as η goes that way, and otherwise 0."""
        return np.zeros(len(y))

    def tail_probability(self, y: Floats, eta: Floats) -> Floats:
        """The chance of an outcome at least this unusual, at φ = 1."""
        return np.asarray(scipy.special.chdtrc(1, self.unit_deviance(y, eta)))

    def pearson_residuals(self, y: Floats, eta: Floats) -> Floats:
        mean = self.mean(eta)
        return (y - mean) / np.sqrt(np.maximum(self.variance(mean), np.finfo(np.float64).tiny))
