"""Tables with known faults. Importing the package registers every scenario."""

from benchmarks.planted import classic, dependent, families, harder, real
from benchmarks.planted.draft import SCENARIOS, make

__all__ = ["SCENARIOS", "classic", "dependent", "families", "harder", "make", "real"]
