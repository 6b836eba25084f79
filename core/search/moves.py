"""The changes that a repair may make to a spec, and how each is put in words."""

from collections.abc import Iterable
from dataclasses import dataclass

from core.data.cases import Cases
from core.spec import ModelSpec, Transform

BOX_COX_POWERS = (0.25, 0.5)  # between the log and no change; finer steps predict alike
HEADROOM = 3  # times the largest value seen: room for growth, but none for an explosion


@dataclass(frozen=True)
class Bend:
    """A column's whole shape: a log, a spline, or a spline of its log."""

    column: str
    transform: Transform | None
    knots: int = 0

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)


@dataclass(frozen=True)
class Product:
    columns: tuple[str, str]


Move = Bend | Product


def applied(spec: ModelSpec, moves: Iterable[Move]) -> ModelSpec:
    transforms, splines, pairs = dict(spec.transforms), dict(spec.splines), [*spec.interactions]
    for move in moves:
        if isinstance(move, Product):
            pairs.append(move.columns)
            continue
        transforms |= {move.column: move.transform} if move.transform else {}
        splines |= {move.column: move.knots} if move.knots else {}
    return spec.revise(transforms=transforms, splines=splines, interactions=pairs)


def target_scales(spec: ModelSpec, domain: Cases) -> list[ModelSpec]:
    """Other scales on which every target value in `domain` can be fitted."""
    lowest = domain.outcome.min()
    if (
        not domain.family.quadratic
        or spec.transformed
        or not spec.intercept
        or spec.offset
        or lowest < 0
    ):
        return []
    if (
        spec.method.penalty and spec.penalty != "cv"
    ):  # a given penalty belongs to the target's units
        return []
    spec = spec.revise(ceiling=spec.ceiling or float(f"{HEADROOM * domain.outcome.max():.2g}"))
    log = spec.revise(target_transform="log" if lowest > 0 else "log1p")
    return [log, *(spec.revise(box_cox=power) for power in BOX_COX_POWERS if lowest > 0)]
