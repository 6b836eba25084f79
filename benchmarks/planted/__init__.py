"""Tables with known faults. Importing the package registers every scenario."""

from benchmarks.planted import classic, dependent, harder, real
from benchmarks.planted.draft import SCENARIOS, make

__all__ = ["SCENARIOS", "classic", "dependent", "harder", "make", "real"]
