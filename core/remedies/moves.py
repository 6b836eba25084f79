"""The changes that a repair may make to a spec, and how each is put in words."""

from collections.abc import Iterable
from dataclasses import dataclass

from core.data.cases import Cases
from core.data.transforms import response_name, transformed_name
from core.spec import ModelSpec, Transform
from core.wording import listing, number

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
    if domain.classes or spec.transformed or not spec.intercept or lowest < 0:
        return []
    if spec.penalty_kind and spec.penalty != "cv":  # a given penalty belongs to the target's units
        return []
    spec = spec.revise(ceiling=spec.ceiling or float(f"{HEADROOM * domain.outcome.max():.2g}"))
    log = spec.revise(target_transform="log" if lowest > 0 else "log1p")
    return [log, *(spec.revise(box_cox=power) for power in BOX_COX_POWERS if lowest > 0)]


def changed_columns(before: ModelSpec, after: ModelSpec) -> list[str]:
    paired = {name for pair in new_pairs(before, after) for name in pair}
    return [name for name in after.features or () if name in paired or _bent(before, after, name)]


def new_pairs(before: ModelSpec, after: ModelSpec) -> list[tuple[str, str]]:
    return [pair for pair in after.interactions if pair not in before.interactions]


def _bent(before: ModelSpec, after: ModelSpec, name: str) -> bool:
    old, new = ((spec.transforms.get(name), spec.splines.get(name)) for spec in (before, after))
    return old != new


def steps_between(before: ModelSpec, after: ModelSpec) -> tuple[str, ...]:
    steps = []
    if after.transformed and not before.transformed:
        steps.append(
            f"Fit {response_name(after)} in place of {after.target}. Predictions return to its "
            f"own units, and go no higher than {number(after.ceiling)}."
        )
    for name in after.features or ():
        if _bent(before, after, name):
            shown = transformed_name(name, after.transforms.get(name))
            steps.append(
                f"Let the effect of {shown} bend, as a spline with {after.splines[name]} knots."
                if name in after.splines
                else f"Use {shown} in place of {name}."
            )
    steps += [f"Let the effect of {a} depend on {b}." for a, b in new_pairs(before, after)]
    if after.penalty_kind != before.penalty_kind:
        penalty = "a ridge" if after.penalty_kind == "ridge" else "a Lasso"
        steps.append(f"Shrink the coefficients with {penalty} penalty, chosen by cross-validation.")
    if held := [name for name in after.held_level if name not in before.held_level]:
        steps.append(f"Hold the effect of {listing(held)} level far outside the range seen here.")
    return tuple(steps)
