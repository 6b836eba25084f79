"""The models that are scored on held-out rows, for a table in partitions."""

from functools import partial

import numpy as np

from core.arrays import Floats
from core.methods import L1_RATIOS
from core.models.summed import Summed, fold_fits
from core.models.tuning import Tuned, tune
from core.progress import Progress, part
from core.solvers.solution import Solution
from core.terms.model_data import ModelData, Partition, Sums

# A step this short leaves an error of about its square.
LEVEL_STEP, MAX_LEVEL_PASSES = 1e-3, 25


def rivals_by_fold(
    plain: Summed, near: Summed, tuned: dict[str, Tuned], chosen: str, progress: Progress
) -> dict[str, list[Solution]]:
    """With the run's own first, as "chosen". `near` is where the paths started."""
    spec, every = near.data.spec, range(len(plain.folds))
    rivals = {kind: list(map(each.fold_solution, every)) for kind, each in tuned.items()}
    if near is plain or chosen not in tuned:
        rivals[spec.method.unpenalised] = _plain_folds(plain, part(progress, 0, 0.25))
    own = rivals[chosen]
    if chosen == spec.method.penalty:
        own = _tuned_folds(near, tuned[chosen], part(progress, 0.25, 1))
    return {"chosen": own} | rivals


def _plain_folds(plain: Summed, progress: Progress) -> list[Solution]:
    """A fold is a step from the fit to all rows, unless that would remember its held-out rows."""
    found, count = dict(fold_fits(plain, part(progress, 0, 0.5))), len(plain.folds)
    for fold in (fold for fold in range(count) if fold not in found):
        found[fold] = plain.solution(plain.fold_thetas[fold])
        if fold in plain.need_refits:
            alone = plain.without(fold, part(progress, *(count + fold + np.arange(2)) / 2 / count))
            found[fold] = alone.for_held_out(alone.solution(alone.theta))
    return [found[fold] for fold in range(count)]


def _tuned_folds(near: Summed, tuned: Tuned, progress: Progress) -> list[Solution]:
    """Each fold searches for its own penalty, so that its held-out rows have no say in it."""
    spec, count, found = near.data.spec, len(near.folds), []
    kind = spec.method.penalty
    assert kind is not None
    for fold in range(count):
        report = part(progress, fold / count, (fold + 1) / count)
        alone, solution = near.finite_without(fold, part(report, 0, 0.4)), None
        if len(alone.folds):
            inner, mix = (
                Partition(alone.data, alone.folds),
                spec.l1_ratio or L1_RATIOS["elastic_net"],
            )
            own = tune(inner, (kind,), mix, part(report, 0.4, 1), alone)[kind]
            solution = alone.for_held_out(own.path.solution(own.best))
        found.append(solution or tuned.fold_solution(fold))
    return found


def baseline_levels(plain: Summed) -> Floats | None:
    """Beside an offset, each fold's intercept in a model with no slopes."""
    cases, offset = plain.data.cases, plain.data.matrix.offset
    if offset is None or cases.spec.transformed:
        return None
    start = cases.family.level(cases.outcome, cases.weights_or_ones, offset)
    levels = np.full(len(plain.folds), start)
    for _ in range(MAX_LEVEL_PASSES):
        first, second = plain.data.sum(partial(_level_sums, levels))["derivatives"].T
        steps = first / second
        levels = levels - (steps if cases.family.quadratic else steps.clip(-1, 1))
        if cases.family.quadratic or np.abs(steps).max() < LEVEL_STEP:
            break
    return levels


def _level_sums(levels: Floats, block: ModelData) -> Sums:
    cases, offset, sums = block.cases, block.matrix.offset, []
    assert block.folds is not None and offset is not None
    for fold, level in enumerate(levels):
        rows = block.folds.training(fold)
        derivatives = cases.family.gradient_hessian(cases.outcome[rows], level + offset[rows])
        sums.append([cases.weights_or_ones[rows] @ each for each in derivatives])
    return Sums(derivatives=np.array(sums))
