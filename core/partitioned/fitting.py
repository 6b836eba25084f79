"""The plain fit and the penalised paths, from sums over each fold's rows.

Parameters θ (1 + p,) are the intercept and slopes of X − shift. A fold's fit is one Newton step
from the fit to all rows. That is exact for least squares, and otherwise very near in a long table.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.linalg import solve_triangular

from core.arrays import Bools, Floats
from core.models.tuning import Tuned
from core.partitioned.blocks import Block, Sums, Table
from core.progress import Progress, part
from core.solvers.glm.loss import NO_FOLD, Rows
from core.solvers.glm.quadratic import Quadratic
from core.solvers.linalg.basis import Basis, basis_of_sums
from core.solvers.solution import Path, Solution
from core.terms.model_data import ModelData

MAX_PASSES = 25
# A fit ends when its next step would gain less than this share of the mean loss.
PLAIN_GAIN, PATH_GAIN = 1e-12, 1e-8
RUNAWAY = 0.5  # a coefficient that still moves η this far at the end has no finite estimate
HESSIAN_ROWS = 20_000
STEADYING = 0.02  # of the whole table's Hessian, for the levels that a sample lacks
SOLVER = "Newton's method, on sums over partitions"


def _rows(data: ModelData, shift: Floats) -> Rows:
    cases, matrix = data.cases, data.matrix
    y, folds = cases.response, np.zeros(len(cases), np.int64)
    signs, weights = cases.family.free_direction(y), cases.weights_or_ones.copy()
    return Rows(cases.family, matrix.values, y, signs, weights, folds, shift, offset=matrix.offset)


def _evaluated(shift: Floats, thetas: dict[int, Floats], block: Block) -> Sums:
    """`thetas` (m, 1 + p) are those of the block's fold."""
    own = thetas[block.fold]
    sums = _rows(block.data, shift).evaluate(own, np.full(len(own), NO_FOLD))
    return Sums({f"loss {block.fold}": sums.loss, f"gradient {block.fold}": sums.gradient})


def _derivatives(shift: Floats, theta: Floats, first: bool, block: Block) -> Sums:
    cases, matrix, fold = block.data.cases, block.data.matrix, block.fold
    weights, linear = cases.weights_or_ones, matrix.linear(theta[1:], theta[0] - shift @ theta[1:])
    sums = _evaluated(shift, {fold: theta[None]}, block)
    sums[f"hessian {fold}"] = matrix.sandwich(weights * cases.family.information(linear), shift)
    if first:
        same = cases.family.quadratic
        sums[f"gram {fold}"] = sums[f"hessian {fold}"] if same else matrix.sandwich(weights, shift)
        sizes = (
            np.exp(matrix.offset)
            if cases.spec.offers("log_link") and matrix.offset is not None
            else 1
        )
        sums[f"totals {fold}"] = np.array(
            [len(cases), weights @ cases.outcome, np.sum(weights * sizes)]
        )
    return sums


@dataclass(frozen=True)
class Plain:
    """Arrays have a row for each fold, after one for any rows that only train."""

    table: Table
    shift: Floats
    theta: Floats
    sums: Sums
    iterations: int
    diverging: Bools  # (p,)

    @property
    def folds(self) -> range:
        return range(-self.table.recipe.forward, self.table.recipe.folds)

    def stacked(self, name: str, sums: Sums | None = None) -> Floats:
        sums = self.sums if sums is None else sums
        blank = 0 * next(value for key, value in sums.items() if key.startswith(name))
        return np.array([sums.get(f"{name} {fold}", blank) for fold in self.folds])

    def trained(self, name: str, sums: Sums | None = None) -> Floats:
        """Sums over all the rows, and then over each fold's training rows."""
        folds, recipe = np.array(self.folds), self.table.recipe
        held_out = np.arange(recipe.folds)[:, None]
        trains = np.vstack(
            [folds == folds, folds < held_out if recipe.forward else folds != held_out]
        )
        return np.tensordot(trains, self.stacked(name, sums), 1)

    @cached_property
    def basis(self) -> Basis:
        return self.basis_of(self.trained("hessian")[0])

    def basis_of(self, hessian: Floats) -> Basis:
        return basis_of_sums(hessian, self.shift, intercept=self.table.recipe.spec.intercept)

    def step(self, hessian: Floats, gradient: Floats) -> Floats:
        """Newton's. Aliased columns stay as they are."""
        maps = (basis := self.basis_of(hessian)).loadings
        maps[0, 1:] = (self.shift - basis.center) @ basis.whitener
        return np.asarray(-maps @ (gradient @ maps))

    @cached_property
    def weights(self) -> Floats:
        return self.trained("gram")[:, 0, 0]

    @cached_property
    def spreads(self) -> Floats:
        """Of each training set's columns."""
        grams = self.trained("gram") / self.weights[:, None, None]
        squares = np.diagonal(grams, axis1=1, axis2=2)[:, 1:]
        variances = squares - grams[:, 0, 1:] ** 2
        return np.sqrt(np.where(variances > 1e-13 * squares, variances, 0))

    def fold_thetas(self) -> Floats:
        pairs = zip(self.trained("hessian")[1:], self.trained("gradient")[1:, 0], strict=True)
        return np.array([self.theta + self.step(*pair) for pair in pairs])

    def solution(self, theta: Floats) -> Solution:
        constant = float(theta[0] - self.shift @ theta[1:])
        return Solution(theta[1:], constant, SOLVER, "converged", self.iterations)


def fit_plain(table: Table, sample: ModelData, start: Solution, progress: Progress) -> Plain:
    matrix, quadratic = sample.matrix, sample.cases.family.quadratic
    shift = np.zeros(matrix.shape[1])
    shift[matrix.numeric] = matrix.dense.mean(axis=0) * sample.spec.intercept
    shift[
        [term for group in sample.design.groups if group.categorical for term in group.indices]
    ] = 0
    theta = np.append(start.intercept + shift @ start.coefficients, start.coefficients)
    sums, step, least, reach = Sums(), 0 * theta, np.inf, np.maximum(matrix.ranges(), shift == 0)
    for done in range(MAX_PASSES):
        report = part(progress, 1 - 0.6**done, 1 - 0.6 ** (done + 1))
        found = table.sum(partial(_derivatives, shift, theta, not done), report, "Fitting all rows")
        plain = Plain(table, shift, theta, sums := Sums(sums | found), done + 1, reach < 0)
        loss, gradient = plain.trained("loss")[0, 0], plain.trained("gradient")[0, 0]
        if not loss <= least * (1 + PLAIN_GAIN):
            theta = theta - (step := step / 2)
            continue
        least, step = loss, plain.step(plain.trained("hessian")[0], gradient)
        if aliased := [1 + term for term in plain.basis.aliased if theta[1 + term]]:
            # The other terms take over what the sample's fit gave to these.
            step[aliased] = -theta[aliased]
            step += plain.step(hessian := plain.trained("hessian")[0], gradient + hessian @ step)
        theta = theta + step
        if quadratic or (not aliased and -step @ gradient <= PLAIN_GAIN * loss):
            break
    for fold in (fold for fold in plain.folds if f"loss {fold}" in sums):
        moved = sums[f"hessian {fold}"] @ step
        sums[f"loss {fold}"] = sums[f"loss {fold}"] + (sums[f"gradient {fold}"] + moved / 2) @ step
        sums[f"gradient {fold}"] = sums[f"gradient {fold}"] + moved
    diverging = (np.abs(step[1:]) * reach > RUNAWAY) & (not quadratic)
    return Plain(table, shift, theta, sums, done + 1, diverging)


def _minimum(
    hessian: Floats, gradient: Floats, theta: Floats, spreads: Floats, l1: float, l2: float
) -> Floats:
    """Of a quadratic model of the mean loss, with the penalty on standardised slopes."""
    sizes = np.append(1, spreads)
    factors = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    # The solver's tolerances are for slopes of about 1, whatever the target's units.
    unit = float(np.abs(np.append(theta * sizes, gradient * factors)[1:]).max()) or 1.0
    model = Quadratic(hessian * np.outer(factors, factors))
    step = model.minimum(
        np.append(0, theta[1:]) * sizes / unit, gradient * factors / unit, l1 / unit, l2
    )
    return np.append(theta[0] + unit * step[0], unit * step[1:] * factors[1:])


class Paths:
    """Every penalty at once, so that one pass over the rows serves them all."""

    def __init__(self, plain: Plain, sample: ModelData, penalties: Floats) -> None:
        """`penalties` (m, 2) are l1 and l2."""
        self.plain, self.penalties = plain, penalties
        self.quadratic = sample.cases.family.quadratic
        self.hessians = plain.trained("hessian") / plain.weights[:, None, None]
        self.rows = _rows(sample.take(sample.cases.sample(HESSIAN_ROWS)), plain.shift)

    def _sampled(self, theta: Floats) -> Floats:
        own = self.rows.hessians(theta[None], np.array([NO_FOLD]))[0] / self.rows.weights.sum()
        return np.asarray(own + STEADYING * self.hessians[0])

    @cached_property
    def _maps(self) -> Floats:
        """Those that take the sample's Hessian at the plain fit to each training set's."""

        def root(hessian: Floats) -> Floats:
            sizes = np.where(hessian.diagonal() > 0, hessian.diagonal(), 1)
            return np.asarray(np.linalg.cholesky(hessian + np.diag(1e-9 * sizes)), np.float64)

        sampled = root(self._sampled(self.plain.theta))
        return np.array([solve_triangular(sampled.T, root(each).T).T for each in self.hessians])

    def _steps(self, model: int, theta: Floats, gradients: Floats) -> Floats:
        """The fit to all rows and, given their mean `gradients` too, those of the folds."""
        hessians = self.hessians[: len(gradients)]
        if not self.quadratic:
            maps = self._maps[: len(gradients)]
            hessians = maps @ self._sampled(theta) @ maps.mT
        return np.array(
            [
                _minimum(hessian, gradient, theta, spreads, *self.penalties[model])
                for hessian, gradient, spreads in zip(
                    hessians, gradients, self.plain.spreads, strict=False
                )
            ]
        )

    def _penalty(self, model: int, theta: Floats) -> float:
        sizes = np.abs(theta[1:] * self.plain.spreads[0])
        return float(self.penalties[model] @ (sizes.sum(), sizes @ sizes / 2))

    def _sums(self, thetas: dict[int, Floats], progress: Progress) -> Sums:
        plain = self.plain
        if not self.quadratic:
            work = partial(_evaluated, plain.shift, thetas)
            return plain.table.sum(work, progress, "Comparing penalties")
        sums, parts = Sums(), map(plain.stacked, ("loss", "gradient", "hessian"))
        for fold, loss, gradient, hessian in zip(plain.folds, *parts, strict=True):
            moved = (steps := thetas[fold] - plain.theta) @ hessian
            sums[f"loss {fold}"] = loss + np.sum((gradient + moved / 2) * steps, axis=1)
            sums[f"gradient {fold}"] = gradient + moved
        return sums

    def follow(self, progress: Progress) -> tuple[Floats, Floats, bool]:
        """θ (m, 1 + folds, 1 + p), the folds' summed losses (folds, m), and success."""
        plain, count = self.plain, len(self.penalties)
        slope = plain.trained("gradient")[:1, 0] / plain.weights[0]
        tried = np.array([self._steps(model, plain.theta, slope)[0] for model in range(count)])
        fits = np.empty((count, len(plain.weights), len(plain.theta)))
        fits[:], best, least = (
            tried[:, None],
            np.tile(plain.theta, (count, 1)),
            np.full(count, np.inf),
        )
        going = list(range(count))
        for done in range(MAX_PASSES):
            report = part(progress, 0.9 - 0.9 * 0.6**done, 0.9 - 0.9 * 0.6 ** (done + 1))
            sums = self._sums(dict.fromkeys(plain.folds, tried[going]), report)
            losses = plain.trained("loss", sums)[0] / plain.weights[0]
            gradients = plain.trained("gradient", sums) / plain.weights[:, None, None]
            for place, model in enumerate(list(going)):
                theta, penalty = tried[model].copy(), self._penalty(model, tried[model])
                if not losses[place] + penalty <= least[model]:
                    tried[model] = (theta + best[model]) / 2
                    continue
                least[model], best[model] = losses[place] + penalty, theta
                fits[model] = self._steps(model, theta, gradients[:, place])
                tried[model] = new = fits[model, 0]
                gain = penalty - self._penalty(model, new) - gradients[0, place] @ (new - theta)
                if self.quadratic or gain <= PATH_GAIN * least[model]:
                    going.remove(model)
            if not going:
                break
        own = {fold: fits[:, 1 + fold].copy() for fold in plain.folds}
        losses = plain.stacked("loss", self._sums(own, part(progress, 0.9, 1)))
        return fits, losses[-plain.table.recipe.folds :], not going


def tuned_paths(
    plain: Plain, sample: ModelData, grids: dict[str, tuple[Floats, float]], progress: Progress
) -> dict[str, Tuned]:
    """`grids` hold each kind's penalties and its share of Lasso."""
    penalties = np.vstack([np.outer(grid, [ratio, 1 - ratio]) for grid, ratio in grids.values()])
    fits, losses, converged = Paths(plain, sample, penalties).follow(progress)
    weights = plain.stacked("gram")[-len(losses) :, 0, 0]
    losses, tuned, start = losses * (1 + sample.cases.family.quadratic), {}, 0
    for kind, (grid, ratio) in grids.items():
        own = slice(start, start := start + len(grid))
        slopes = fits[own, :, 1:].swapaxes(0, 1)
        constants = fits[own, :, 0].T - slopes @ plain.shift
        tuned[kind] = Tuned(
            ratio,
            Path(grid, slopes[0], constants[0], 0 * grid, converged),
            list(slopes[1:]),
            list(constants[1:]),
            losses[weights > 0, own] / weights[weights > 0, None],
            losses[:, own].sum(axis=0) / weights.sum(),
        )
    return tuned
