"""A long table's plain fit and those of its folds, from `ModelData.sum` alone.

So the rows may be in memory or in partitions. Parameters θ (1 + p,) are the intercept and slopes
of X − shift. One pass gives every fold's Newton step, which for least squares is the answer.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Self

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.data.folds import NEVER_HELD_OUT, Folds
from core.families.gaussian import GAUSSIAN
from core.progress import Progress, part, silent
from core.solvers.glm.loss import NO_FOLD, Rows
from core.solvers.glm.newton import MAX_CONDITION, PILOT_RIDGE, Factor, glm
from core.solvers.linalg.basis import Basis, basis_of_sums
from core.solvers.linalg.dense_products import MAX_GROUPS
from core.solvers.linalg.matrix import needed_shift
from core.solvers.solution import Solution, Stop
from core.terms.model_data import ModelData, Sums

MAX_PASSES = 25
GAIN = 1e-12  # a fit ends when its next step would gain less than this share of the loss
LENGTHS = 3.0 ** -np.arange(1, 25)  # of a step that was too long, which one pass tries together
RUNAWAY = 0.5  # a coefficient that still moves η this far at the end has no finite estimate
# A fold's fit ends when no row's η has this far left to go, at the rate that its steps have shrunk.
TOLERANCE, SLOWEST_SHRINK = 1e-6, 0.3
MAX_FOLD_DISTANCE = 0.1  # one Newton step stands for a fold's fit if it moves η no more than this
NEAR = 1.0  # a step that moves no η further than this leaves the Hessian much as it was
BATCH_CELLS = 2**20  # of the Hessians of the folds that share a pass
SOLVER, STEP = "Newton's method, on sums over blocks", "Fitting all rows"


@dataclass(frozen=True)
class Peaks:
    values: Floats

    def __add__(self, other: Self) -> "Peaks":
        return Peaks(np.maximum(self.values, other.values))


def theta_of(solution: Solution, shift: Floats) -> Floats:
    return np.append(solution.intercept + shift @ solution.coefficients, solution.coefficients)


def rows_of(data: ModelData, shift: Floats) -> Rows:
    cases, matrix = data.cases, data.matrix
    assert data.folds is not None
    signs, weights = cases.family.free_direction(cases.response), cases.weights_or_ones.copy()
    folds = data.folds.ids - NEVER_HELD_OUT  # from 0, so that none passes for `NO_FOLD`
    arrays = matrix.values, cases.response, signs, weights, folds
    return Rows(cases.family, *arrays, shift, offset=matrix.offset)


def _derivatives(shift: Floats, theta: Floats, block: ModelData, *, whole: bool = False) -> Sums:
    """Each fold's gradient and Hessian. The `whole` fit also needs losses, and its information."""
    cases, matrix, folds = block.cases, block.matrix, block.by_fold
    weights, linear = cases.weights_or_ones, matrix.linear(theta[1:], theta[0] - shift @ theta[1:])
    with np.errstate(over="ignore", invalid="ignore"):  # a step too long is refused
        first, second = cases.family.gradient_hessian(cases.response, linear)
        # With this as the target, the sandwich holds the gradient too.
        second = np.maximum(second, np.finfo(float).eps * np.abs(first) + np.finfo(float).tiny)
        target = weights * second, np.append(shift, 0), first / second
        sums = Sums()
        for fold, own in zip(folds, matrix.sandwiches([*folds.values()], *target), strict=True):
            sums["hessian", fold], sums["gradient", fold] = own[:-1, :-1], own[-1, :-1]
        if whole:
            losses = weights * cases.family.unit_deviance(cases.response, linear) / 2
            sums |= {("loss", fold): losses[rows].sum() for fold, rows in folds.items()}
        if whole and not cases.family.canonical:
            sums["information"] = matrix.sandwich(weights * cases.family.information(linear), shift)
    return sums


def _first_pass(shift: Floats, theta: Floats, block: ModelData) -> Sums:
    """With what does not depend on θ."""
    cases, matrix, folds = block.cases, block.matrix, block.by_fold
    sums, weights = _derivatives(shift, theta, block, whole=True), cases.weights_or_ones
    assert block.folds is not None
    columns = matrix.column_sums(weights, shift, block.folds.ids - NEVER_HELD_OUT)
    sums["peaks"] = Peaks(columns[3].max(axis=0))
    for fold, rows in folds.items():
        own = weights[rows]
        sums["totals", fold] = np.array([len(rows), own.sum(), own @ cases.outcome[rows]])
        sums["powers", fold] = columns[:2, fold - NEVER_HELD_OUT]
    return sums


def _gradients(shift: Floats, thetas: Floats, held_out: Ints, block: ModelData) -> Sums:
    """Of the models `thetas` (m, 1 + p), each without its fold."""
    return Sums(
        gradients=rows_of(block, shift).evaluate(thetas, held_out - NEVER_HELD_OUT).gradient
    )


def _losses(shift: Floats, thetas: Floats, block: ModelData) -> Sums:
    return Sums(losses=rows_of(block, shift).evaluate(thetas, np.full(len(thetas), NO_FOLD)).loss)


@dataclass(frozen=True)
class Summed:
    """A fit to all the rows, with each fold's sums there."""

    data: ModelData  # with its folds; of a table in partitions, it holds a sample
    shift: Floats
    theta: Floats
    sums: Sums
    iterations: int = 0  # none, if θ was given
    last_step: Floats | None = None
    stop: Stop = "converged"

    @classmethod
    def at(cls, data: ModelData, solution: Solution) -> Self:
        """Before any pass."""
        shift = needed_shift(data.matrix, data.cases.weights) * data.spec.intercept
        for group in data.design.groups:
            if group.categorical:  # another block may hold these as codes
                shift[list(group.indices)] = 0
        return cls(data, shift, theta_of(solution, shift), Sums())

    @property
    def folds(self) -> Folds:
        assert self.data.folds is not None
        return self.data.folds

    def held_out(self, name: str) -> Floats:
        """Each fold's own sums, after those of any rows that only train."""
        sums, folds = self.sums, range(NEVER_HELD_OUT, self._count)
        blank = 0 * next(sums[name, fold] for fold in folds if (name, fold) in sums)
        return np.array([sums.get((name, fold), blank) for fold in folds])

    def trained(self, name: str) -> Floats:
        """Sums over all the rows, and then over each fold's training rows."""
        return np.tensordot(self.trains, self.held_out(name), 1)

    @cached_property
    def trains(self) -> Bools:
        """Which of `held_out`'s sums go into each of `trained`'s."""
        folds, own = np.arange(NEVER_HELD_OUT, self._count), np.arange(self._count)[:, None]
        return np.vstack([folds == folds, folds < own if self.folds.forward else folds != own])

    @cached_property
    def _count(self) -> int:
        return len(self.folds)

    @cached_property
    def hessians(self) -> Floats:
        return self.trained("hessian")

    @cached_property
    def weights(self) -> Floats:
        return self.trained("totals")[:, 1]

    @cached_property
    def spreads(self) -> Floats:
        """Of each training set's columns."""
        means, squares = self.trained("powers").swapaxes(0, 1) / self.weights[:, None]
        variances = squares - means**2
        return np.sqrt(np.where(variances > 1e-13 * squares, variances, 0))

    @property
    def largest_penalty(self) -> float:
        """The Lasso's that empties a least squares model: the largest covariance with its η."""
        hessian, spreads = self.hessians[0] / self.weights[0], self.spreads[0]
        covariances = (hessian - np.outer(hessian[0], hessian[0]))[1:] @ self.theta
        return float(np.abs(covariances / np.where(spreads > 0, spreads, np.inf)).max(initial=0))

    @cached_property
    def basis(self) -> Basis:
        return self._basis_of(self.sums.get("information", self.hessians[0]))

    def _basis_of(self, hessian: Floats) -> Basis:
        return basis_of_sums(hessian, self.shift, intercept=self.data.spec.intercept)

    def step(self, hessian: Floats, gradient: Floats) -> Floats:
        """Newton's. Aliased columns stay as they are."""
        if (
            self.data.spec.intercept
            and (factor := Factor.of(hessian.copy())).condition <= MAX_CONDITION
        ):
            return -factor.solve(gradient)
        maps = (basis := self._basis_of(hessian)).loadings.copy()
        maps[0, 1:] = (self.shift - basis.center) @ basis.whitener
        return np.asarray(-maps @ (gradient @ maps))

    @cached_property
    def reach(self) -> Floats:
        """Each column's largest size."""
        if "peaks" in self.sums:
            return np.asarray(self.sums["peaks"].values)
        return np.asarray(
            self.data.matrix.column_sums(self.data.cases.weights_or_ones, self.shift)[3, 0]
        )

    def distances(self, steps: Floats) -> Floats:
        """How far steps (m, 1 + p) move η: the root mean square, under the working weights."""
        hessian = self.hessians[0]
        return np.asarray(np.sqrt(np.vecdot(steps @ hessian, steps).clip(0) / hessian[0, 0]))

    def move(self, step: Floats) -> float:
        """A bound on how far a step moves any row's η."""
        return float(abs(step[0]) + self.data.matrix.largest_sum(self.reach * np.abs(step[1:])))

    @property
    def diverging(self) -> Bools:
        """(p,)"""
        if self.last_step is None or self.data.cases.family.quadratic:
            return np.zeros(len(self.shift), np.bool_)
        return np.abs(self.last_step[1:]) * self.reach > RUNAWAY

    def solution(self, theta: Floats) -> Solution:
        constant = float(theta[0] - self.shift @ theta[1:])
        return Solution(theta[1:], constant, SOLVER, self.stop, self.iterations)

    @cached_property
    def fold_thetas(self) -> Floats:
        """Each fold's fit after one step, which leaves what its rows do not settle as it is."""
        pairs = zip(self.hessians[1:], self.trained("gradient")[1:], strict=True)
        return np.array([self.theta + self.step(*pair) for pair in pairs])

    @cached_property
    def far_folds(self) -> Bools:
        """Those whose one step leaves a mark of their held-out rows."""
        distances = self.distances(self.fold_thetas - self.theta)
        return np.asarray(distances > MAX_FOLD_DISTANCE) & (not self.data.cases.family.quadratic)

    @cached_property
    def need_refits(self) -> list[int]:
        """The folds that are far, have terms of their own, or lack the rows for a coefficient."""
        return [
            fold
            for fold, (far, hessian) in enumerate(
                zip(self.far_folds, self.hessians[1:], strict=True)
            )
            if far
            or fold in self.own_terms
            or len(self._basis_of(hessian).aliased) > len(self.basis.aliased)
        ]

    @cached_property
    def own_terms(self) -> list[int]:
        """The folds that learned other knots or ranges, of which the whole's sums say nothing."""
        return [fold for fold in range(self._count) if self.data.for_fold(fold) is not self.data]

    def start_for(self, training: ModelData, theta: Floats) -> Solution:
        """θ or, where the terms differ, the coefficients that come nearest to its η."""
        solution = self.solution(theta)
        if training.design is self.data.design:
            return solution
        matrix = ModelData.of(training.cases, self.data.design).matrix
        linear = matrix.linear(solution.coefficients, solution.intercept)
        return glm(GAUSSIAN, training.matrix, linear, intercept=training.spec.intercept)

    @cached_property
    def _refits(self) -> dict[tuple[int, str], "Summed"]:
        return {}

    def without(self, fold: int, progress: Progress) -> "Summed":
        """The fit to a fold's training rows."""
        if (key := (fold, "fit")) not in self._refits:
            training, start = self.data.training(fold), self.solution(self.fold_thetas[fold])
            if self.far_folds[fold] or fold in self.own_terms:  # its step may then be far out
                start = _sampled_fit(training)
            self._refits[key] = summed_fit(training, start, progress)
        return self._refits[key]

    def finite_without(self, fold: int, progress: Progress) -> "Summed":
        """Where a fold's paths start: its own fit or, under separation, its sums at this θ."""
        if self.iterations and not (own := self.without(fold, progress)).diverging.any():
            return own
        if (key := (fold, "sums")) not in self._refits:
            training = self.data.training(fold)
            self._refits[key] = summed_at(training, self.start_for(training, self.theta), progress)
        return self._refits[key]

    def for_held_out(self, solution: Solution, training_set: int = 0) -> Solution:
        """The model with effects for the levels that its training rows lack."""
        own = self.data.design.with_unseen_levels(self._means[training_set], solution.parameters)
        return replace(solution, intercept=float(own[0]), coefficients=own[1:])

    @cached_property
    def _means(self) -> Floats:
        return np.asarray(self.trained("powers")[:, 0] / self.weights[:, None] + self.shift)

    def fold_steps(self) -> Iterator[dict[int, tuple[Factor, Floats]]]:
        """Of the folds whose training rows settle every coefficient, a few at a time."""
        size = min(max(BATCH_CELLS // len(self.theta) ** 2, 1), MAX_GROUPS)
        size = self._count if self.sums else size - (size == MAX_GROUPS < self._count)
        for start in range(0, self._count, size):
            yield self._steps_of(range(start, min(start + size, self._count)))

    def _steps_of(self, batch: range) -> dict[int, tuple[Factor, Floats]]:
        sums, data, ids = self.sums, self.data, self.folds.ids
        if not sums:
            if len(batch) < self._count:
                ids = np.where((ids >= batch.start) & (ids < batch.stop), ids, NEVER_HELD_OUT)
                data = replace(data, folds=replace(self.folds, ids=ids))
            sums = data.sum(partial(_derivatives, self.shift, self.theta))
        present = [own for own in (NEVER_HELD_OUT, *batch) if ("hessian", own) in sums]
        steps = {}
        for fold in (fold for fold in batch if fold not in self.own_terms):
            trains = [own for own in present if own != fold]
            hessian, gradient = (
                reduce(add, (sums[name, own] for own in trains), np.zeros(()))
                for name in ("hessian", "gradient")
            )
            if trains and (factor := Factor.of(hessian)).condition <= MAX_CONDITION:
                steps[fold] = factor, -factor.solve(gradient)
        return steps


def _sampled_fit(data: ModelData) -> Solution:
    cases = data.cases
    arrays = data.matrix, cases.response, cases.weights
    return glm(cases.family, *arrays, intercept=data.spec.intercept, ridge=PILOT_RIDGE)


def summed_at(data: ModelData, solution: Solution, progress: Progress = silent) -> Summed:
    """The sums at a fit that is given."""
    fit = Summed.at(data, solution)
    return replace(fit, sums=data.sum(partial(_first_pass, fit.shift, fit.theta), progress, STEP))


def summed_fit(data: ModelData, start: Solution, progress: Progress = silent) -> Summed:
    """By Newton's method, from the fit to a sample."""
    fit, quadratic = Summed.at(data, start), data.cases.family.quadratic
    shift, theta, least = fit.shift, fit.theta, np.inf
    for done in range(MAX_PASSES):
        report = part(progress, 1 - 0.6**done, 1 - 0.6 ** (done + 1))
        work = partial(_derivatives, whole=True) if done else _first_pass
        sums = Sums(fit.sums | data.sum(partial(work, shift, theta), report, STEP))
        trial = Summed(data, shift, theta, sums, done + 1)
        if done and not (trial.trained("loss")[0] <= least * (1 + GAIN)):
            thetas = fit.theta + np.outer(LENGTHS, theta - fit.theta)
            losses = data.sum(partial(_losses, shift, thetas))["losses"]
            if not (losses < least * (1 - GAIN)).any():
                return replace(fit, stop="stalled")
            theta = thetas[np.nanargmin(losses)]
            continue
        least, gradient = trial.trained("loss")[0], trial.trained("gradient")[0]
        step = trial.step(hessian := trial.hessians[0], gradient)
        if aliased := [1 + term for term in trial.basis.aliased if theta[1 + term]]:
            # The other terms take over what the sample's fit gave to these.
            step[aliased] = -theta[aliased]
            step += trial.step(hessian, gradient + hessian @ step)
        fit, theta = replace(trial, last_step=step), theta + step
        if quadratic or (not aliased and -step @ gradient <= GAIN * least):
            return _stepped(fit, step)
    return replace(fit, stop="iteration_limit")


def _stepped(fit: Summed, step: Floats) -> Summed:
    """After a last step, which is so short or so exact that the sums follow without a pass."""
    sums = Sums(fit.sums)
    for fold in (key[1] for key in list(sums) if key[0] == "loss"):
        moved = sums["hessian", fold] @ step
        sums["loss", fold] = sums["loss", fold] + (sums["gradient", fold] + moved / 2) @ step
        sums["gradient", fold] = sums["gradient", fold] + moved
    return replace(fit, theta=fit.theta + step, sums=sums)


def fold_fits(whole: Summed, progress: Progress = silent) -> Iterator[tuple[int, Solution]]:
    """Only of the folds that change the fit little. The others may have no finite fit at all.

    Steps that shrink this fast, so near to where the Hessian was formed, prove a minimum.
    """
    if not whole.data.spec.intercept or whole.folds.forward:
        return
    for batch in whole.fold_steps():
        thetas = {fold: whole.theta + step for fold, (_, step) in batch.items()}
        if whole.data.cases.family.quadratic:
            yield from ((fold, whole.solution(theta)) for fold, theta in thetas.items())
            continue
        moves = {fold: whole.move(step) for fold, (_, step) in batch.items()}
        while going := [fold for fold, size in moves.items() if size <= NEAR]:
            earlier, moves, tried = moves, {}, np.array([thetas[fold] for fold in going])
            work = partial(_gradients, whole.shift, tried, np.array(going))
            gradients = whole.data.sum(work, progress, "Fitting the folds")["gradients"]
            for fold, gradient in zip(going, gradients, strict=True):
                thetas[fold] -= (step := batch[fold][0].solve(gradient))
                size = whole.move(step)
                if size**2 <= TOLERANCE * earlier[fold] or size <= TOLERANCE:
                    yield fold, whole.solution(thetas[fold])
                elif size <= SLOWEST_SHRINK * earlier[fold]:
                    moves[fold] = size
