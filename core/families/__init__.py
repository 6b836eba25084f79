"""The distributions that a generalised linear model can assume, one in each file."""

from core.families.binomial import BINOMIAL
from core.families.family import Family
from core.families.gaussian import GAUSSIAN

# Each of these is a value of the option `model`. The first of a task is its default.
FAMILIES: tuple[Family, ...] = (GAUSSIAN, BINOMIAL)
