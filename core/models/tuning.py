"""Choosing penalties by cross-validation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Floats
from core.data.cases import Cases
from core.data.folds import make_folds
from core.data.sampling import sample_rows
from core.errors import InputError
from core.families.family import Family
from core.methods import PenaltyKind
from core.metrics.losses import log_losses, mean
from core.models.estimator import inverse_link, likelihood_of
from core.models.summed import Summed, summed_fit
from core.models.summed_paths import summed_paths
from core.progress import Progress, part, silent
from core.solvers.glm.newton import glm
from core.solvers.linalg.matrix import Matrix
from core.solvers.paths import compare_paths, fit_paths, largest_penalty
from core.solvers.solution import Path, Solution, ValidatedPath, solution_of
from core.terms.model_data import ModelData, Partition

LASSO_DEPTH = 1e-4  # the smallest penalty as a share of the largest
WIDE_LASSO_DEPTH = 1e-2  # with more terms than rows, smaller penalties only interpolate
MANY_TERMS, FEWER_PENALTIES = 500, 25  # each penalty then costs more than a pass over the rows
# Beyond squared error, a table is long once it has twice `PathSettings.max_cells`, and these rows.
MIN_ROWS, ROWS_PER_TERM = 5_000, 20
GRID_ROWS, GRID_MARGIN = 100_000, 1.1  # there, a sample tells which penalty empties the model
MAX_SUMMED_CELLS = 2**23  # of the Hessians of all the folds
WIDENING, MAX_WIDENINGS = 100.0, 3
STILL_FALLING = 1e-4  # relative gain over the grid's last step that makes widening worthwhile


@dataclass(frozen=True)
class PathSettings:
    """What an estimator's loss asks of the search."""

    loss: Family | str  # as `compare_paths` takes it
    penalties: int  # on each grid
    ridge_range: tuple[float, float]
    max_cells: int | None  # a table of many more is tuned by sums, or compared on a sample


@dataclass(frozen=True)
class Tuned:
    """A kind of penalty's path on all rows, and how each penalty did on held-out rows."""

    l1_ratio: float
    path: Path
    fold_coefficients: list[Floats]  # per fold (L, that fold's terms)
    fold_intercepts: list[Floats]
    fold_loss: Floats  # (K, L)
    loss: Floats  # (L,) mean squared error or log loss

    @classmethod
    def of(cls, l1_ratio: float, path: ValidatedPath) -> "Tuned":
        folds = list(path.fold_coefficients), list(path.fold_intercepts)
        return cls(l1_ratio, path, *folds, path.fold_loss, path.cv_loss)

    @property
    def best(self) -> int:
        return int(np.argmin(self.loss))

    def fold_solution(self, fold: int) -> Solution:
        """At the best penalty."""
        own = self.fold_coefficients[fold][self.best], self.fold_intercepts[fold][self.best]
        return solution_of(*own, "a penalised path", "converged")

    @property
    def standard_error(self) -> Floats:
        return np.asarray(self.fold_loss.std(axis=0, ddof=1) / np.sqrt(len(self.fold_loss)))

    @property
    def within_one_se(self) -> int:
        """The strongest penalty whose loss is within one standard error of the least."""
        return int(np.argmax(self.loss <= (self.loss + self.standard_error)[self.best]))


def solver_options(data: ModelData) -> dict[str, Any]:
    spec = data.spec
    return {
        "task": likelihood_of(spec).path_settings(spec).loss,
        "weights": data.cases.weights,
        "intercept": spec.intercept,
    }


def paths_of(
    data: ModelData, penalties: Mapping[str, ArrayLike], l1_ratio: float
) -> dict[str, Path]:
    """Paths on all of `data`. With no terms, as when a fold's only column is constant, the mean."""
    matrix = data.demeaned() if data.design.terms else Matrix(np.zeros((len(data.cases), 1)))
    ranges = matrix.ranges() if data.spec.scaling == "min_max" else None
    options = solver_options(data)
    paths = fit_paths(
        matrix, data.cases.response, penalties, l1_ratio=l1_ratio, scales=ranges, **options
    )
    terms = len(data.design.terms)
    return {
        k: replace(path, coefficients=path.coefficients[:, :terms]) for k, path in paths.items()
    }


def inner_partition(data: ModelData) -> Partition | None:
    """Folds within training rows, for choosing a penalty. None when the rows are too few.

    They share the training rows' design, which is far quicker and never sees the outer fold.
    """
    spec = data.spec
    if data.cases.smallest_class() < 2 or not data.design.terms:
        return None
    # Leave-one-out inside leave-one-out would cost n² fits.
    data = data.under(spec.revise(folds=None) if spec.folds == "leave_one_out" else spec)
    try:
        return Partition(data, make_folds(data.cases), lambda _, design: design)
    except InputError:
        return None


def tune(
    partition: Partition,
    kinds: tuple[PenaltyKind, ...],
    l1_ratio: float,
    progress: Progress = silent,
    plain: Summed | None = None,
) -> dict[PenaltyKind, Tuned]:
    """`l1_ratio` is the elastic net's mix for a standardised target, so units do not matter.

    `plain` is a long table's fit, if it is already made.
    """
    plain = plain or long_fit(partition)
    spread = _target_spread(partition.whole.cases)
    equivalent = l1_ratio * spread / (l1_ratio * spread + (1 - l1_ratio))
    grids = _grids(partition.whole, kinds, equivalent, _top(partition.whole, plain) or 1.0)
    tuned = _validate(partition, grids, equivalent, part(progress, 0, 0.9), plain)
    for _ in range(MAX_WIDENINGS):
        wider = {f: grid for f in grids if (grid := _widened(tuned[f])) is not None}
        if not wider:
            break
        tuned |= _validate(partition, wider, equivalent, part(progress, 0.9, 1), plain)
    return tuned


def standard_mix(l1_ratio: float, cases: Cases) -> float:
    """From the α of the objective, in the target's units, back to the mix that `tune` is given."""
    return float(f"{l1_ratio / (l1_ratio + (1 - l1_ratio) * _target_spread(cases)):.6g}")


def _target_spread(cases: Cases) -> float:
    if not cases.family.quadratic:  # other losses have no units
        return 1.0
    deviations = cases.response - mean(cases.response, cases.weights)
    return float(mean(deviations**2, cases.weights) ** 0.5) or 1.0


def _top(data: ModelData, plain: Summed | None) -> float:
    """The Lasso's penalty that empties the model."""
    if plain and data.cases.family.quadratic:
        return plain.largest_penalty
    seen = data.take(sample_rows(len(data.cases), GRID_ROWS)) if plain else data
    top = largest_penalty(seen.demeaned(), seen.cases.response, **solver_options(seen))
    return top * GRID_MARGIN if plain else top


def _grids(
    data: ModelData, kinds: tuple[PenaltyKind, ...], l1_ratio: float, top: float
) -> dict[PenaltyKind, Floats]:
    settings = likelihood_of(data.spec).path_settings(data.spec)
    rows, terms = data.matrix.shape
    size = FEWER_PENALTIES if MANY_TERMS < terms < rows else settings.penalties
    size = min(size, settings.penalties)
    lasso = top * np.geomspace(1, LASSO_DEPTH if rows > terms else WIDE_LASSO_DEPTH, size)
    ridge = np.geomspace(*settings.ridge_range, size) * max(1, terms / rows)
    if data.spec.offers("log_link"):  # the loss then grows with the target's units
        cases = data.cases
        ridge *= cases.family.information(
            cases.family.link(np.array(mean(cases.response, cases.weights)))
        )
    grids: dict[PenaltyKind, Floats] = {
        "ridge": ridge,
        "lasso": lasso,
        "elastic_net": lasso / l1_ratio,
    }
    return {kind: grids[kind] for kind in kinds}


def _widened(tuned: Tuned) -> Floats | None:
    """Extend a grid whose best value is its smallest. Its largest already empties the model."""
    grid, loss = tuned.path.penalties, tuned.loss
    if tuned.best < len(grid) - 1 or loss[-2] - loss[-1] <= STILL_FALLING * loss[-1]:
        return None
    step = grid[-2] / grid[-1]
    extra = np.arange(1, np.ceil(np.log(WIDENING) / np.log(step)) + 1)
    return np.append(grid, grid[-1] / step**extra)


def _validate(
    partition: Partition,
    grids: Mapping[PenaltyKind, Floats],
    l1_ratio: float,
    progress: Progress,
    plain: Summed | None,
) -> dict[PenaltyKind, Tuned]:
    ratios = {"ridge": 0.0, "lasso": 1.0, "elastic_net": l1_ratio}
    data = partition.whole
    penalties = {str(kind): grid for kind, grid in grids.items()}
    if plain is not None:
        paths = summed_paths(plain, penalties, ratios, progress, data.spec.method.penalty)
    elif not partition.shares_matrix or data.spec.scaling == "min_max":
        return _validate_fold_by_fold(partition, grids, ratios, progress)
    else:
        arrays = data.matrix, data.cases.response, partition.folds.ids
        paths = compare_paths(
            *arrays, penalties, l1_ratio=l1_ratio, progress=progress, **solver_options(data)
        )
    return {kind: Tuned.of(ratios[kind], paths[kind]) for kind in grids}


def affordable_rows(data: ModelData) -> int:
    """On how many of the rows every fold can be fitted at every penalty, in a moment."""
    rows, terms = data.matrix.shape
    cells = likelihood_of(data.spec).path_settings(data.spec).max_cells
    return rows if cells is None else max(cells // terms, MIN_ROWS, ROWS_PER_TERM * terms)


def long_fit(partition: Partition, plain: Solution | None = None) -> Summed | None:
    """The plain fit of a long table with its folds' sums, if no fold changes it much."""
    data, folds = partition.data, len(partition.folds)
    cases, spec = data.cases, data.spec
    suited = spec.intercept and spec.scaling != "min_max" and len(cases.classes) <= 2
    small = folds * len(data.design.terms) ** 2 <= MAX_SUMMED_CELLS
    if not (
        suited and small and len(cases) > 2 * affordable_rows(data) and partition.shares_matrix
    ):
        return None
    plain = plain or glm(cases.family, data.matrix, cases.response, cases.weights)
    if plain.stop != "converged" or spec.offers("ordered"):
        return None
    fit = summed_fit(data, plain)
    return None if fit.far_folds.any() else fit


def _validate_fold_by_fold(
    partition: Partition,
    grids: Mapping[PenaltyKind, Floats],
    ratios: dict[str, float],
    progress: Progress,
) -> dict[PenaltyKind, Tuned]:
    """For folds that learned different designs or scales, and so cannot share one pass."""
    penalties = {str(kind): grid for kind, grid in grids.items()}
    mix = ratios["elastic_net"]
    fold_paths, fold_losses, sizes = [], [], []
    for done, split in enumerate(partition):
        progress(done / (len(partition.folds) + 1), "Comparing penalties")
        training = split.training()
        paths, matrix = paths_of(training, penalties, mix), training.demeaned(split.held_out())
        del training  # frees the fold's copy of the matrix before the next is made
        held_out = partition.whole.cases.take(split.held_out_rows)
        losses = {}
        for kind, path in paths.items():
            linears = (
                matrix.linear(b, a) for b, a in zip(path.coefficients, path.intercepts, strict=True)
            )
            losses[kind] = [_path_loss(held_out, linear) for linear in linears]
        fold_paths.append(paths)
        fold_losses.append(losses)
        sizes.append(held_out.weights_or_ones.sum())
    whole = paths_of(partition.whole, penalties, mix)
    return {
        kind: Tuned(
            ratios[kind],
            whole[kind],
            [paths[kind].coefficients for paths in fold_paths],
            [paths[kind].intercepts for paths in fold_paths],
            fold_loss := np.array([losses[kind] for losses in fold_losses]),
            np.average(fold_loss, axis=0, weights=sizes),
        )
        for kind in grids
    }


def _path_loss(cases: Cases, linear: Floats) -> float:
    """As the path solvers measure it: squared error, or else half the deviance."""
    if linear.ndim == 2:
        return mean(log_losses(cases.response, inverse_link(cases.spec, linear)), cases.weights)
    deviance = mean(cases.family.unit_deviance(cases.response, linear), cases.weights)
    return deviance if cases.family.quadratic else deviance / 2
