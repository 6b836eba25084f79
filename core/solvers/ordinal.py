"""Proportional odds, logit P(y > k) = offset + X b + aₖ, by proximal Newton steps.

Each step solves for the intercepts a (K − 1,) given the slopes, which leaves a quadratic in b.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from core.arrays import Floats, Ints
from core.families.binomial import BINOMIAL
from core.families.cumulative import Cumulative
from core.progress import Progress
from core.solvers.glm.newton import NEWTON
from core.solvers.linalg.basis import factorise
from core.solvers.linalg.matrix import Columns, Matrix
from core.solvers.solution import Path, Solution, Stop, solution_of
from core.solvers.squared_error.coordinate_descent import descend

MAX_ITERATIONS, MAX_HALVINGS = 60, 40
TOLERANCE = 1e-13  # on the fall in the mean loss that a step promises
SETTLED_MOVE = 0.1  # in η; under separation the loss settles, and the steps stay long
ABSENT_WEIGHT = 0.25  # of a row, for a class that the rows lack


@dataclass(frozen=True, eq=False)
class OrderedRows:
    X: Matrix
    y: Floats
    shares: Floats  # weights that add up to 1
    centre: Floats  # (p,)

    @classmethod
    def of(cls, X: Columns, y: Floats, classes: int, weights: Floats | None) -> Self:
        X, weights = Matrix.of(X), np.ones(len(y)) if weights is None else weights
        if len(absent := np.setdiff1d(np.arange(classes), y)):
            nearest = [np.abs(y - label).argmin() for label in absent]
            X, y = X.take(np.append(np.arange(len(y)), nearest)), np.append(y, absent)
            weights = np.append(weights, np.full(len(absent), ABSENT_WEIGHT * weights.mean()))
        return cls(X, y, shares := weights / weights.sum(), shares @ X)

    @property
    def null(self) -> Floats:
        """The intercepts at the centre, with no slopes."""
        below = np.cumsum(np.bincount(self.y.astype(np.int64), self.shares), dtype=np.float64)[:-1]
        return -BINOMIAL.link(below) - (0 if self.X.offset is None else self.shares @ self.X.offset)

    def linear(self, slopes: Floats) -> Floats:
        return self.X.linear(slopes, -float(self.centre @ slopes))

    def loss(self, slopes: Floats, intercepts: Floats) -> float:
        if (np.diff(intercepts) >= 0).any():
            return np.inf
        family = Cumulative(tuple(-intercepts))
        return float(self.shares @ family.unit_deviance(self.y, self.linear(slopes))) / 2

    def derivatives(self, slopes: Floats, intercepts: Floats) -> tuple[Floats, Floats]:
        """The gradient and Hessian of the loss, in the slopes and then the intercepts."""
        margins = Cumulative(tuple(-intercepts)).margins(self.y, self.linear(slopes))
        lower, higher = (BINOMIAL.mean(-margin) for margin in margins)
        count, place, rows = len(intercepts), self.y.astype(np.int64), np.arange(len(self.y))
        # Each row bears on the cut points on either side of its class.
        first, second = np.zeros((2, len(rows), count + 2))
        first[rows, place], first[rows, place + 1] = -lower, higher
        second[rows, place], second[rows, place + 1] = lower * (1 - lower), higher * (1 - higher)
        first, second = (each[:, 1:-1] * self.shares[:, None] for each in (first, second))
        # So does the width of a middle class, through −log(1 − exp(−width)).
        widths, tight = (
            -np.diff(np.eye(count), axis=0),
            1 / np.expm1(-np.diff(intercepts).clip(-500)),
        )
        middle = np.bincount(place, self.shares, count + 1)[1:-1] * tight
        cross = self.X.rmatvec(second, self.centre)
        own = np.diag(second.sum(axis=0)) + widths.T * (middle * (1 + tight)) @ widths
        gram = self.X.sandwich(second.sum(axis=1), self.centre)[1:, 1:]
        gradient = (
            self.X.rmatvec(first.sum(axis=1), self.centre),
            first.sum(axis=0) - middle @ widths,
        )
        return np.concatenate(gradient), np.block([[gram, cross], [cross.T, own]])


def _minimise(
    rows: OrderedRows, units: Floats, b: Floats, a: Floats, l1: float = 0.0, l2: float = 0.0
) -> tuple[Floats, Floats, Stop, float]:
    """From b and a to the minimum, with why it stopped and its violation of the KKT conditions.

    The slopes are `units` (p,) times b, or `units` (p, r) @ b.
    """

    def slopes(own: Floats) -> Floats:
        return units * own if units.ndim == 1 else units @ own

    def inward(V: Floats) -> Floats:
        return (V.T * units if units.ndim == 1 else V.T @ units).T

    def penalty(own: Floats) -> float:
        return float(l1 * np.abs(own).sum() + l2 / 2 * own @ own)

    p, value = len(units), rows.loss(slopes(b), a) + penalty(b)
    stop: Stop = "iteration_limit" if l1 or l2 else "diverged"
    for _ in range(MAX_ITERATIONS):
        gradient, hessian = rows.derivatives(slopes(b), a)
        own, cross = inward(gradient[:p]), inward(hessian[:p, p:])
        follow = np.linalg.lstsq(hessian[p:, p:], np.column_stack([gradient[p:], cross.T]))[0]
        gram = np.ascontiguousarray(inward(inward(hessian[:p, :p]).T) - cross @ follow[:, 1:])
        xty = gram @ b - own + cross @ follow[:, 0]
        if l1:
            step = descend(gram, xty, np.array([l1]), np.array([l2]), b).values[0] - b
        else:
            step = np.linalg.solve(gram + (l2 + 1e-15) * np.eye(len(b)), xty) - b
        shift = -follow[:, 0] - follow[:, 1:] @ step
        gain = penalty(b) - penalty(b + step) - own @ step - gradient[p:] @ shift
        if gain < TOLERANCE:
            move = np.abs(rows.X.matvec(slopes(step), rows.centre)).max() + np.abs(shift).max()
            if l1 or l2 or move < SETTLED_MOVE:
                b, a, stop = b + step, a + shift, "converged"
            break
        for length in 0.5 ** np.arange(MAX_HALVINGS):
            trial = b + length * step, a + length * shift
            if (tried := rows.loss(slopes(trial[0]), trial[1]) + penalty(trial[0])) <= value:
                (b, a), value = trial, tried
                break
        else:
            break
    excess = np.abs(own + l2 * b + l1 * np.sign(b)) - l1 * (b == 0)
    return b, a, stop, float(excess.max(initial=0))


def ordinal(X: Columns, y: Floats, classes: int, weights: Floats | None = None) -> Solution:
    """Maximum likelihood. Aliased columns are treated as in `Basis`."""
    rows = OrderedRows.of(X, y, classes, weights)
    units = whitener(rows)
    b, a, stop, gap = _minimise(rows, units, np.zeros(units.shape[1]), rows.null)
    return replace(solution_of(units @ b, a - rows.centre @ units @ b, NEWTON, stop), gap=gap)


def whitener(rows: OrderedRows) -> Floats:
    return factorise(rows.X, rows.shares, intercept=True).whitener


def ordinal_paths(
    classes: int,
    X: Columns,
    y: Floats,
    folds: Ints | None,
    penalties: Mapping[str, Floats],
    l1_ratios: Mapping[str, float],
    weights: Floats,
    intercept: bool,
    progress: Progress,
    scales: Floats | None = None,
) -> dict[str, Path]:
    """As `glm_paths`. There are always intercepts, which gain a last axis K − 1."""
    X, p = Matrix.of(X), X.shape[1]
    held = [
        np.zeros(len(y), np.bool_),
        *(() if folds is None else np.unique(folds)[:, None] == folds),
    ]
    # For each training set and penalty: slopes, intercepts, held-out loss, violation, success.
    fits = {k: np.zeros((len(held), len(grid), p + classes + 2)) for k, grid in penalties.items()}
    for done, out in enumerate(held):
        progress(done / len(held), "Following the paths")
        rows = OrderedRows.of(X.take(~out), y[~out], classes, weights[~out])
        unseen = OrderedRows(X.take(out), y[out], weights[out], rows.centre)
        spreads = rows.X.spreads(rows.shares)
        units = 1 / np.where(spreads > 0, spreads if scales is None else scales, np.inf)
        for name, grid in penalties.items():
            b, a, mix = np.zeros(p), rows.null, l1_ratios[name]
            for step, value in enumerate(grid):
                b, a, stop, gap = _minimise(rows, units, b, a, value * mix, value * (1 - mix))
                results = unseen.loss(slopes := units * b, a), gap, stop == "converged"
                fits[name][done, step] = [*slopes, *(a - rows.centre @ slopes), *results]
    paths: dict[str, Path] = {}
    for name, own in fits.items():
        slopes, constants = own[..., :p], own[..., p:-3]
        paths[name] = Path(
            penalties[name], slopes[0], constants[0], own[0, :, -2], bool(own[..., -1].all())
        )
        if folds is not None:
            sizes = np.bincount(folds, weights)
            paths[name] = paths[name].validated(own[1:, :, -3], sizes, slopes[1:], constants[1:])
    return paths
