"""The models that are scored on held-out rows, for a table in partitions."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.models.summed import Summed, fold_fits, summed_at, summed_fit, theta_of
from core.models.summed_paths import Paths
from core.models.tuning import Tuned
from core.partitioned.blocks import PartitionedData
from core.progress import Progress, part, silent
from core.solvers.solution import Solution
from core.terms.encoders import CategoryEncoder


def with_folds(
    data: PartitionedData,
    plain: Summed,
    near: Summed,
    tuned: Mapping[str, Tuned],
    progress: Progress,
) -> dict[str, list[Solution]]:
    """Each model's fit to all rows, and then each fold's. `near` is where the paths started.

    A fold is a step from the fit to all rows, unless that would remember its held-out rows.
    """
    found = dict(fold_fits(plain, part(progress, 0, 0.3)))
    name = data.spec.method.unpenalised
    fits = {name: [plain.solution(plain.theta)]}
    fits |= {kind: [each.path.solution(each.best)] for kind, each in tuned.items()}
    penalties = np.array(
        [t.path.penalties[t.best] * np.array([t.l1_ratio, 1 - t.l1_ratio]) for t in tuned.values()]
    )
    for fold, far in enumerate(near.far_folds):
        own = [found.get(fold) or plain.solution(plain.fold_thetas[fold])]
        own += [each.fold_solution(fold) for each in tuned.values()]
        if far or near.unsettled(fold):
            report = part(progress, *(0.3 + 0.7 * np.array([fold, fold + 1]) / len(near.folds)))
            own = _fitted_alone(data.training(fold), own, penalties, report)
        for solutions, solution in zip(fits.values(), own, strict=True):
            solutions.append(_with_unseen_levels(plain, fold, solution))
    return fits


def _fitted_alone(
    training: PartitionedData, starts: list[Solution], penalties: Floats, progress: Progress
) -> list[Solution]:
    """The plain model, and then the penalised ones."""
    fit = summed_fit(training, starts[0], progress)
    plain = fit.solution(fit.theta)
    if not len(penalties):
        return [plain]
    if fit.diverging.any():
        fit = summed_at(training, starts[1])
    paths = Paths(fit, penalties)
    for model in (far := paths.far()):
        paths.thetas[model] = theta_of(starts[1 + model], fit.shift)
    paths.converge(far, silent, exact=True)
    return [plain, *map(fit.solution, paths.thetas)]


def _with_unseen_levels(plain: Summed, fold: int, solution: Solution) -> Solution:
    """As `CategoryEncoder` treats them: as the merged level, or else as the average one."""
    design, slopes, constant = plain.data.design, solution.coefficients.copy(), solution.intercept
    means = plain.trained("powers")[1 + fold, 0] / plain.weights[1 + fold]
    for group in (each for each in design.groups if each.categorical):
        encoder, terms = design.by_column[group.columns[0]], list(group.indices)
        shares, effects = (
            np.append(1 - means[terms].sum(), means[terms]),
            np.append(0, slopes[terms]),
        )
        if isinstance(encoder, CategoryEncoder) and (unseen := shares < 1e-12).any():
            effects[unseen] = effects[-1] if encoder.merged and not unseen[-1] else shares @ effects
            slopes[terms], constant = effects[1:] - effects[0], constant + effects[0]
    return replace(solution, coefficients=slopes, intercept=constant)
