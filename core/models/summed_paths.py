"""A long table's penalised paths, from `ModelData.sum` alone.

One pass serves every penalty. A fold's fit is one Newton step from the fit to all rows at the same
penalty, which is exact for least squares, and otherwise very near in a long table.
"""

from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np
from scipy.linalg import solve_triangular

from core.arrays import Floats
from core.data.folds import NEVER_HELD_OUT
from core.models.summed import MAX_PASSES, Summed, rows_of
from core.progress import Progress, part
from core.solvers.glm.loss import NO_FOLD
from core.solvers.glm.quadratic import Quadratic
from core.solvers.solution import Path, ValidatedPath
from core.terms.model_data import ModelData, Sums

GAIN = 1e-8  # a fit ends with a step that gains less than this share of the objective
HESSIAN_ROWS = 20_000
STEADYING = 0.02  # of the whole table's Hessian, for the levels that a sample lacks


def _evaluated(shift: Floats, thetas: dict[int, Floats], block: ModelData) -> Sums:
    """Each fold's rows under its own `thetas` (m, 1 + p)."""
    sums = Sums()
    for fold, rows in block.by_fold().items():
        own = rows_of(block.take(rows), shift).evaluate(
            thetas[fold], np.full(len(thetas[fold]), NO_FOLD)
        )
        sums["loss", fold], sums["gradient", fold] = own.loss, own.gradient
    return sums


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

    def __init__(self, plain: Summed, penalties: Floats) -> None:
        """`penalties` (m, 2) are l1 and l2."""
        self.plain, self.penalties, sample = plain, penalties, plain.data
        self.folds = range(NEVER_HELD_OUT, len(plain.folds))
        self.quadratic = sample.cases.family.quadratic
        self.hessians = plain.trained("hessian") / plain.weights[:, None, None]
        self.rows = rows_of(sample.take(sample.cases.sample(HESSIAN_ROWS)), plain.shift)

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

    def _gap(self, model: int, theta: Floats, gradient: Floats) -> float:
        """The largest violation of the KKT conditions. The step that follows leaves less."""
        (l1, l2), spreads = self.penalties[model], self.plain.spreads[0]
        smooth = gradient[1:] / np.where(spreads > 0, spreads, np.inf) + l2 * theta[1:] * spreads
        return float(
            np.max(np.abs(smooth + l1 * np.sign(theta[1:])) - l1 * (theta[1:] == 0), initial=0)
        )

    def _sums(self, thetas: dict[int, Floats], progress: Progress) -> Sums:
        plain = self.plain
        if not self.quadratic:
            work = partial(_evaluated, plain.shift, thetas)
            return plain.data.sum(work, progress, "Comparing penalties")
        sums, parts = Sums(), map(plain.held_out, ("loss", "gradient", "hessian"))
        for fold, loss, gradient, hessian in zip(self.folds, *parts, strict=True):
            moved = (steps := thetas[fold] - plain.theta) @ hessian
            sums["loss", fold] = loss + np.sum((gradient + moved / 2) * steps, axis=1)
            sums["gradient", fold] = gradient + moved
        return sums

    def follow(self, progress: Progress) -> tuple[Floats, Floats, Floats, bool]:
        """θ (m, 1 + folds, 1 + p), the folds' summed losses (folds, m), gaps and success."""
        plain, count = self.plain, len(self.penalties)
        slope = plain.trained("gradient")[:1] / plain.weights[0]
        tried = np.array([self._steps(model, plain.theta, slope)[0] for model in range(count)])
        fits = np.empty((count, len(plain.weights), len(plain.theta)))
        fits[:], best, least = (
            tried[:, None],
            np.tile(plain.theta, (count, 1)),
            np.full(count, np.inf),
        )
        going, gaps = list(range(count)), np.full(count, np.inf)
        for done in range(MAX_PASSES):
            report = part(progress, 0.9 - 0.9 * 0.6**done, 0.9 - 0.9 * 0.6 ** (done + 1))
            sums = self._sums(dict.fromkeys(self.folds, tried[going]), report)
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
                gaps[model] = self._gap(model, theta, gradients[0, place])
                if self.quadratic or gain <= GAIN * least[model]:
                    going.remove(model)
            if not going:
                break
        own = {fold: fits[:, 1 + fold].copy() for fold in self.folds}
        losses = plain.held_out("loss", self._sums(own, part(progress, 0.9, 1)))
        return fits, losses[1:], gaps, not going


def summed_paths(
    plain: Summed, grids: Mapping[str, Floats], l1_ratios: Mapping[str, float], progress: Progress
) -> dict[str, ValidatedPath]:
    """As `compare_paths` gives them."""
    shares = {kind: [l1_ratios[kind], 1 - l1_ratios[kind]] for kind in grids}
    penalties = np.vstack([np.outer(grid, shares[kind]) for kind, grid in grids.items()])
    fits, losses, gaps, converged = Paths(plain, penalties).follow(progress)
    weights = plain.held_out("totals")[1:, 1]
    losses, paths, start = losses * (1 + plain.data.cases.family.quadratic), {}, 0
    for kind, grid in grids.items():
        own = slice(start, start := start + len(grid))
        slopes = fits[own, :, 1:].swapaxes(0, 1)
        constants = fits[own, :, 0].T - slopes @ plain.shift
        paths[kind] = Path(grid, slopes[0], constants[0], gaps[own], converged).validated(
            losses[weights > 0, own], weights[weights > 0], slopes[1:], constants[1:]
        )
    return paths
