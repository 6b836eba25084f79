"""A long table's penalised paths, from `ModelData.sum` alone.

Near the plain fit, its Hessians tell the loss of every fold, and no pass is needed. For least
squares that holds everywhere. Stronger penalties take Newton steps, in passes that serve them all.
A fold's fit is one more step, from the fit to all rows at the same penalty. A fold that differs
much from the whole, as under drift, has paths of its own.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress

import numpy as np
from scipy.linalg import solve_triangular

from core.arrays import Bools, Floats, Ints
from core.models.summed import MAX_PASSES, NEAR, Summed, rows_of, theta_of
from core.progress import Progress, part
from core.solvers.glm.loss import NO_FOLD, Rows
from core.solvers.glm.quadratic import Quadratic
from core.solvers.solution import Path, ValidatedPath
from core.terms.model_data import ModelData, Sums

# Distances from the plain fit, as the root mean square change of η. Up to the first, the quadratic
# model is right to a few percent of what the penalty changes. Up to the second, its Hessians still
# serve.
QUADRATIC, SAME_HESSIAN = 0.04, 0.2
SPACING = 0.12  # of the longest such distance, between the models that take passes
# A penalty is never passed over while it costs under this many times what overfitting and chance
# can give back, since it could then be the best, or within a standard error of it.
CONTENDING = 3.0
# A fit ends with a step that gains under this share of what its penalty costs in loss. That which
# becomes the run's model goes on, to this share of the objective.
ROUGH_GAIN, EXACT_GAIN = 0.03, 1e-11
HESSIAN_ROWS = 10_000
STEADYING = 0.02  # of the whole table's Hessian, for the levels that a sample lacks
MAX_GROWTH, LEAST_SIZE = 2.0, 5.0  # a step's standardised length, against that of its start
PATIENCE = 3  # passes, after which a sample's Hessian gives way to that of all the rows


def _evaluated(shift: Floats, thetas: Floats, curved: Bools, block: ModelData) -> Sums:
    """Each fold's losses and gradients at `thetas` (m, 1 + p), and the Hessians of some of them."""
    sums, whole = Sums(), np.full(len(thetas), NO_FOLD)
    for fold, rows in block.by_fold.items():
        own = rows_of(block.take(rows), shift).evaluate(thetas, whole)
        sums["losses", fold], sums["gradients", fold] = own.loss, own.gradient
    if curved.any():
        with np.errstate(over="ignore", invalid="ignore"):  # a step too long is refused
            sums["hessians"] = rows_of(block, shift).hessians(thetas[curved], whole[curved])
    return sums


class _Model:
    """A quadratic model of the mean loss, with the penalty on standardised slopes."""

    def __init__(self, hessian: Floats, spreads: Floats, unit: float, *, exact: bool) -> None:
        """The solver's tolerances are for slopes of about 1, which `unit` makes them."""
        self._sizes, self._unit, self._exact = np.append(1, spreads), unit, exact
        self._factors = np.divide(1, self._sizes, out=0 * self._sizes, where=self._sizes > 0)
        self._quadratic = Quadratic(hessian * np.outer(self._factors, self._factors))

    def minimum(self, theta: Floats, gradient: Floats, l1: float, l2: float) -> Floats:
        start, unit = np.append(0, theta[1:]) * self._sizes / self._unit, self._unit
        found = self._quadratic.minimum(start, gradient * self._factors / unit, l1 / unit, l2)
        new = np.append(theta[0] + unit * found[0], unit * found[1:] * self._factors[1:])
        # Where rows are fitted almost surely there is no curvature left to end a step.
        most = MAX_GROWTH * max(unit * np.abs(start).sum(), LEAST_SIZE)
        length = unit * np.abs(found - start)[1:].sum()
        return new if self._exact or length <= most else theta + (new - theta) * (most / length)


class Paths:
    """Arrays have a row for each penalty. Losses are means, and `penalties` (m, 2) l1 and l2."""

    def __init__(self, plain: Summed, penalties: Floats) -> None:
        self.plain, self.penalties = plain, penalties
        self.hessians = plain.hessians / plain.weights[:, None, None]
        slope, spreads = plain.trained("gradient")[0] / plain.weights[0], plain.spreads[0]
        self._unit = float(np.abs(plain.theta[1:] * spreads).max()) or 1.0
        self._near = self._model(self.hessians[0])
        self.thetas = np.array([self._near.minimum(plain.theta, slope, *own) for own in penalties])
        self.gaps = np.full(len(penalties), np.nan)
        self._loss = plain.trained("loss")[0] / plain.weights[0]
        # The last θ that a pass has seen, with each fold's loss and gradient there.
        measured = plain.theta, plain.held_out("loss"), plain.held_out("gradient")
        self._measured = [measured] * len(penalties)
        self._least = [self._loss + self._penalty(k, plain.theta) for k in range(len(penalties))]
        self.converged = True
        self._far: dict[int, tuple[Floats, _Model]] = {}

    def _model(self, hessian: Floats, training_set: int = 0) -> _Model:
        exact = self.plain.data.cases.family.quadratic
        return _Model(hessian, self.plain.spreads[training_set], self._unit, exact=exact)

    def distances(self) -> Floats:
        """From the plain fit. A rare term that moves far counts too, though the mean hides it."""
        steps = (self.thetas - self.plain.theta) * (not self.plain.data.cases.family.quadratic)
        largest = (np.abs(steps[:, 1:]) * self.plain.reach).max(axis=1)
        return np.asarray(
            np.maximum(self.plain.distances(steps), QUADRATIC * (largest / NEAR) ** 2)
        )

    def far(self) -> list[int]:
        """The models that need passes."""
        return np.flatnonzero(self.distances() > QUADRATIC).tolist()

    def contenders(self) -> Bools:
        plain, steps = self.plain, self.thetas - self.plain.theta
        slope = plain.trained("gradient")[0] / plain.weights[0]
        costs = np.vecdot(slope + steps @ self.hessians[0] / 2, steps)
        weights = plain.held_out("totals")[1:, 1]
        losses = self.folds(costs.argmin(keepdims=True))[1][weights > 0, 0] / weights[weights > 0]
        noise = losses.std(ddof=1) / np.sqrt(len(losses))
        return np.asarray(costs <= CONTENDING * (abs(losses.mean() - self._loss) + noise))

    @cached_property
    def _sample(self) -> Rows:
        data = self.plain.data
        return rows_of(data.take(data.cases.sample(HESSIAN_ROWS)), self.plain.shift)

    def _sampled(self, theta: Floats) -> Floats:
        own = self._sample.hessians(theta[None], np.array([NO_FOLD]))[0]
        return np.asarray(own / self._sample.weights.sum() + STEADYING * self.hessians[0])

    @cached_property
    def _map(self) -> Floats:
        """That which takes the sample's Hessian at the plain fit to the whole table's."""

        def root(hessian: Floats) -> Floats:
            sizes = np.where(hessian.diagonal() > 0, hessian.diagonal(), 1)
            return np.asarray(np.linalg.cholesky(hessian + np.diag(1e-9 * sizes)), np.float64)

        sampled = root(self._sampled(self.plain.theta))
        return np.asarray(solve_triangular(sampled.T, root(self.hessians[0]).T).T)

    def _mapped(self, theta: Floats) -> Floats:
        return self._map @ self._sampled(theta) @ self._map.T

    def _penalty(self, model: int, theta: Floats) -> float:
        sizes = np.abs(theta[1:] * self.plain.spreads[0])
        return float(self.penalties[model] @ (sizes.sum(), sizes @ sizes / 2))

    def _gap(self, model: int, theta: Floats, gradient: Floats) -> float:
        """The largest violation of the KKT conditions. The step that follows leaves less."""
        (l1, l2), spreads = self.penalties[model], self.plain.spreads[0]
        smooth = gradient[1:] / np.where(spreads > 0, spreads, np.inf) + l2 * theta[1:] * spreads
        excess = np.abs(smooth + l1 * np.sign(theta[1:])) - l1 * (theta[1:] == 0)
        return float(excess.max(initial=0))

    def converge(self, going: list[int], progress: Progress, *, exact: bool = False) -> None:
        """Take Newton steps for these models."""
        plain, total = self.plain, self.plain.weights[0]
        for done in range(MAX_PASSES):
            if not going:
                break
            report = part(progress, 1 - 0.5**done, 1 - 0.5 ** (done + 1))
            distances = self.distances()
            curved = (distances[going] > SAME_HESSIAN) & exact | (done >= PATIENCE)
            work = partial(_evaluated, plain.shift, self.thetas[going], curved)
            found = replace(plain, sums=plain.data.sum(work, report, "Comparing penalties"))
            hessians = dict(
                zip(compress(going, curved), found.sums.get("hessians", ()), strict=True)
            )
            by_model = (found.held_out(name).swapaxes(0, 1) for name in ("losses", "gradients"))
            for model, losses, gradients in zip(list(going), *by_model, strict=True):
                theta = self.thetas[model].copy()
                loss, penalty = losses.sum() / total, self._penalty(model, theta)
                if not loss + penalty <= self._least[model] * (1 + EXACT_GAIN):
                    self.thetas[model] = (theta + self._measured[model][0]) / 2
                    continue
                self._least[model] = loss + penalty
                self._measured[model] = theta, losses, gradients
                gradient = gradients.sum(axis=0) / total
                if model in hessians or distances[model] > SAME_HESSIAN:
                    hessian = hessians[model] / total if model in hessians else self._mapped(theta)
                    self._far[model] = hessian, self._model(hessian)
                solver = self._far[model][1] if model in self._far else self._near
                self.thetas[model] = new = solver.minimum(theta, gradient, *self.penalties[model])
                gain = penalty - self._penalty(model, new) - gradient @ (new - theta)
                cost = loss - self._loss
                self.gaps[model] = self._gap(model, theta, gradient) if exact else np.nan
                if gain <= max(EXACT_GAIN * (loss + penalty), ROUGH_GAIN * cost * (not exact)):
                    going.remove(model)
        for model in going:
            self.thetas[model] = self._measured[model][0]
        self.converged &= not going

    def folds(self, models: Ints) -> tuple[Floats, Floats]:
        """Each fold's θ (folds, m, 1 + p), and its summed loss on its held-out rows (folds, m)."""
        plain, trains = self.plain, self.plain.trains[1:]
        at, *sums = zip(*(self._measured[k] for k in models), strict=True)
        losses, gradients = (np.stack(each, axis=1) for each in sums)
        weights, hessians = plain.held_out("totals")[:, 1], plain.held_out("hessian")
        thetas = np.empty((len(trains), *gradients.shape[1:]))
        for fold, training in enumerate(np.tensordot(trains, gradients, 1), 1):
            near = self._model(self.hessians[fold], fold)
            for place, model in enumerate(models.tolist()):
                hessian, solver = self._far.get(model, (None, near))
                slope = training[place] / plain.weights[fold]
                new = solver.minimum(at[place], slope, *self.penalties[model])
                if fold - 1 in plain.need_refits:
                    new = theta_of(plain.for_held_out(plain.solution(new), fold), plain.shift)
                thetas[fold - 1, place] = new
                step = new - at[place]
                bent = (
                    hessians[fold] @ step if hessian is None else weights[fold] * (hessian @ step)
                )
                losses[fold, place] += (gradients[fold, place] + bent / 2) @ step
        return thetas, losses[1:]

    def refitted_folds(
        self, models: Ints, progress: Progress
    ) -> Iterator[tuple[int, Floats, Floats]]:
        """Intercepts and slopes, and losses, of each fold that no step from the whole reaches."""
        plain = self.plain
        for fold in plain.own_terms if plain.data.cases.family.quadratic else plain.need_refits:
            report = part(progress, fold / len(plain.folds), (fold + 1) / len(plain.folds))
            alone = plain.finite_without(fold, part(report, 0, 0.5))
            paths = Paths(alone, self.penalties[models])
            far = paths.far()
            for model in () if alone.iterations else far:  # a better start than its θ
                start = theta_of(
                    plain.start_for(alone.data, self.thetas[models[model]]), alone.shift
                )
                paths.thetas[model], paths._least[model] = start, np.inf
            paths.converge(far, part(report, 0.5, 1), exact=len(models) == 1)
            self.converged &= paths.converged
            fits = [alone.for_held_out(alone.solution(theta)) for theta in paths.thetas]
            thetas = np.array([theta_of(each, alone.shift) for each in fits])
            work = partial(_evaluated, alone.shift, thetas, np.zeros(len(models), np.bool_))
            losses = plain.data.for_fold(fold).sum(work).get(("losses", fold), 0)
            yield fold, np.array([each.parameters for each in fits]), losses


def _unshifted(thetas: Floats, shift: Floats) -> Floats:
    return np.column_stack([thetas[:, 0] - thetas[:, 1:] @ shift, thetas[:, 1:]])


def summed_paths(
    plain: Summed,
    grids: Mapping[str, Floats],
    l1_ratios: Mapping[str, float],
    progress: Progress,
    chosen: str | None = None,
) -> dict[str, ValidatedPath]:
    """As `compare_paths` gives them, less the strong penalties whose fits are much alike.

    The best of the `chosen` kind is fitted exactly, and so is any best that is far from `plain`.
    """
    kinds = np.array([kind for kind, grid in grids.items() for _ in grid])
    values = np.concatenate(list(grids.values()))
    paths = Paths(
        plain, np.array([[l1_ratios[k], 1 - l1_ratios[k]] for k in kinds]) * values[:, None]
    )
    distances = paths.distances()
    spacing = SPACING * plain.distances(paths.thetas - plain.theta).max()
    kept, last = distances <= QUADRATIC, 0
    if not kept.all():
        kept |= paths.contenders()
    for kind in grids:  # these tell whether the grid goes far enough
        kept[np.flatnonzero(kinds == kind)[-2:]] = True
    for model in np.flatnonzero(~kept).tolist():
        apart = plain.distances(paths.thetas[[model]] - paths.thetas[last])[0]
        first = not model or kinds[model] != kinds[model - 1]
        if first or apart >= spacing:
            kept[model], last = True, model
    paths.converge([k for k in paths.far() if kept[k]], part(progress, 0, 0.6))
    models = np.flatnonzero(kept)
    (stepped, all_losses), refitted = paths.folds(models), dict[int, Floats]()
    for fold, *own_fits in paths.refitted_folds(models, part(progress, 0.6, 0.9)):
        refitted[fold], all_losses[fold] = own_fits
    weights, quadratic = plain.held_out("totals")[1:, 1], plain.data.cases.family.quadratic
    found = {}
    for kind in grids:
        same = kinds[models] == kind
        own, thetas, losses = models[same], stepped[:, same], all_losses[:, same]
        best = losses.sum(axis=0).argmin(keepdims=True)
        if distances[own[best]] > SAME_HESSIAN or (kind == chosen and not quadratic):
            paths.converge(own[best].tolist(), part(progress, 0.9, 1), exact=True)
            thetas[:, best] = paths.folds(own[best])[0]
        folds = [
            refitted[fold][same] if fold in refitted else _unshifted(each, plain.shift)
            for fold, each in enumerate(thetas)
        ]
        whole = _unshifted(paths.thetas[own], plain.shift)
        path = Path(values[own], whole[:, 1:], whole[:, 0], paths.gaps[own], paths.converged)
        found[kind] = path.validated(
            losses[weights > 0] * (1 + quadratic),
            weights[weights > 0],
            [each[:, 1:] for each in folds],
            np.array([each[:, 0] for each in folds]),
        )
    return found
