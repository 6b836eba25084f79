"""Penalised fits that advance side by side, each in its own training rows' units.

A fit is one penalty on one training set. Its parameters θ (1 + p,) are η at the training mean and
the slopes times the training SDs, so the penalty treats every slope alike.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.families.family import Family
from core.solvers.glm.loss import NO_FOLD, Rows, prepare_rows
from core.solvers.linalg.matrix import Columns, Matrix, middle

# A variance under this share of the mean square about the shift is rounding: a constant column.
CONSTANT_VARIANCE = 1e-13
# Columns within this many SDs of zero lose no digit that matters, so passes skip the shift.
NEAR_ORIGIN = 30.0


@dataclass(frozen=True)
class FoldScales:
    """Means and scales of the training rows of each of m fits."""

    held_out: Ints  # (m,)
    weight: Floats  # (m,)
    total: Floats  # (m,) the weighted sum of y
    centre: Floats  # (m, p) measured from the shift
    scale: Floats  # (m, p) SD, 0 for a constant column
    factors: Floats  # (m, p) 1 / SD, 0 for a constant column
    reach: Floats  # (m, p) in SDs, how far out the rows lie that carry a column's variance
    has_intercept: Bools  # (m,)
    stand_in: Floats  # (m, p) 1 / value of a constant column that plays the missing intercept

    def __getitem__(self, which: Ints) -> "FoldScales":
        return FoldScales(*(getattr(self, field.name)[which] for field in fields(self)))


@dataclass(frozen=True)
class Points:
    """Parameters of m fits, with the loss there. Means are over the training rows."""

    theta: Floats  # (m, 1 + p)
    gradient: Floats  # (m, 1 + p)
    loss: Floats  # (m,)
    curvature: Floats  # (m,) the mean second derivative in η
    held_out_loss: Floats  # (m,) a weighted sum

    def __getitem__(self, which: Ints | Bools) -> "Points":
        return Points(*(getattr(self, field.name)[which] for field in fields(self)))

    def __setitem__(self, which: Ints, other: "Points") -> None:
        for field in fields(self):
            getattr(self, field.name)[which] = getattr(other, field.name)


@dataclass(frozen=True)
class Problem:
    """Rows, and the fits that share each pass over them. `which` is always a list of fits."""

    rows: Rows
    shift: Floats  # (p,)
    fold_scales: FoldScales

    def shifted(self, which: Ints, theta: Floats) -> Floats:
        """θ as the intercept and slopes of X − shift."""
        slopes = theta[:, 1:] * self.fold_scales.factors[which]
        constant = theta[:, 0] - np.einsum("ij,ij->i", slopes, self.fold_scales.centre[which])
        stand_in = self.fold_scales.stand_in[which]
        if stand_in.any():
            borrowed = stand_in * (constant - slopes @ self.shift)[:, None]
            slopes += borrowed
            constant -= np.einsum("ij,ij->i", borrowed, self.fold_scales.centre[which])
        return np.column_stack([constant, slopes])

    def standardised(self, which: Ints, shifted: Floats) -> Floats:
        """One model (1 + p,) of X − shift, in the units of each fit."""
        constant = shifted[0] + self.fold_scales.centre[which] @ shifted[1:]
        return np.column_stack([constant, shifted[1:] * self.fold_scales.scale[which]])

    def evaluate(self, which: Ints, theta: Floats) -> Points:
        fold_scales = self.fold_scales
        sums = self.rows.evaluate(self.shifted(which, theta), fold_scales.held_out[which])
        weight = fold_scales.weight[which]
        gradient = sums.gradient / weight[:, None]
        gradient[:, 1:] -= gradient[:, :1] * fold_scales.centre[which]
        gradient[:, 1:] *= fold_scales.factors[which]
        gradient[:, 0] *= fold_scales.has_intercept[which]
        loss, curvature = sums.loss / weight, sums.curvature / weight
        return Points(theta, gradient, loss, curvature, sums.held_out_loss)


def prepare_problem(
    family: Family,
    X: Columns,
    y: Floats,
    folds: Ints | None,
    weights: Floats | None,
    intercept: bool,
    scales: Floats | None = None,
) -> Problem:
    """One fit for all rows, then one for each fold.

    Training sums are built by adding folds, never by subtracting one, and about a median, so that
    an extreme held-out row has no say.
    """
    shift = middle(X, weights)
    rows = prepare_rows(family, X, y, weights, folds, shift)
    count = int(rows.folds.max()) + 1
    held_out = np.arange(NO_FOLD, 0 if folds is None else count)
    trains = (held_out[:, None] != np.arange(count)).astype(np.float64)
    weight, total_y = (
        trains @ np.bincount(rows.folds, v) for v in (rows.weights, rows.weights * y)
    )
    sums = Matrix.of(rows.X).column_sums(rows.weights, rows.shift, rows.folds)[:3]
    centre, square, distance = trains @ sums / weight[:, None]
    variance = square - centre**2
    varies = variance > CONSTANT_VARIANCE * square
    scale = np.sqrt(variance * varies) if scales is None else scales * varies
    factors = np.divide(1, scale, out=np.zeros_like(scale), where=varies)
    reach = square * factors / np.where(varies, distance, 1)

    stand_in = np.zeros_like(scale)
    if not intercept:
        constants = ~varies & (np.abs(centre + shift) > CONSTANT_VARIANCE * np.abs(shift))
        constants &= constants.cumsum(axis=1) == 1
        np.divide(1, centre + shift, out=stand_in, where=constants)
    has_intercept = stand_in.any(axis=1) | intercept
    centre[~has_intercept] = -shift
    if rows.shift.any() and (np.abs(shift) * factors <= NEAR_ORIGIN).all():
        centre, shift = centre + shift, np.zeros_like(shift)
        rows = replace(rows, X=Matrix.of(X).values, shift=shift)
    fold_scales = FoldScales(
        held_out, weight, total_y, centre, scale, factors, reach, has_intercept, stand_in
    )
    return Problem(rows, shift, fold_scales)
