"""The distributions that a generalised linear model can assume."""

from core.families.binomial import BINOMIAL
from core.families.family import Family
from core.families.gamma import GAMMA
from core.families.gaussian import GAUSSIAN
from core.families.poisson import NEGATIVE_BINOMIAL, POISSON
from core.families.shares import FRACTION, OUT_OF_TRIALS
from core.families.tweedie import TWEEDIE

# Each of these is a value of the option `model`. The first of a task is its default.
FAMILIES: tuple[Family, ...] = (
    GAUSSIAN,
    BINOMIAL,
    POISSON,
    NEGATIVE_BINOMIAL,
    GAMMA,
    TWEEDIE,
    OUT_OF_TRIALS,
    FRACTION,
)
