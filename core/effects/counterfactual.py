"""Predictions when some columns are set to other values and the rest stay put."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from core.arrays import Floats
from core.data.cases import Cases
from core.models.predictor import Predictor
from core.solvers.linalg.matrix import Matrix
from core.terms.design import MIN_CODED_TERMS, Design

Changes = Mapping[str, Any]  # for a column: one label or number for every row, or one for each
STEP = 1e-4  # of a central difference in η, in its own units or SDs


@dataclass(frozen=True, eq=False)
class Counterfactual:
    predictor: Predictor
    frame: pd.DataFrame
    shares: Floats  # of each row in an average
    _before: dict[tuple[str, ...], Matrix] = field(default_factory=dict)

    @classmethod
    def of(cls, predictor: Predictor, cases: Cases, linear: Floats, most: int) -> Self:
        """Of many cases it takes `most`, at even steps of the prediction, to keep their mean."""
        rows, shares = np.arange(len(cases)), cases.weights_or_ones
        if len(cases) > most:
            own = linear if linear.ndim == 1 else linear[:, -1]
            # Small integers sort in linear time, and the order need only be rough.
            steps = (own - own.min()) * (np.iinfo(np.uint16).max / (np.ptp(own) or 1))
            order = np.argsort(steps.astype(np.uint16), stable=True)
            total = np.cumsum(shares[order])
            rows = order[np.searchsorted(total, (np.arange(most) + 0.5) * total[-1] / most)]
            shares = np.ones(most)
        frame = cases.dataset.frame[list(predictor.kinds)].iloc[cases.positions[rows]]
        return cls(predictor, frame, shares / shares.sum())

    @cached_property
    def matrix(self) -> Matrix:
        return self.predictor.design.matrix(self.frame, np.arange(len(self.frame)))

    @cached_property
    def linear(self) -> Floats:
        return self.predictor.linear(self.matrix)

    def _moved(self, changes: Changes) -> tuple[Floats, list[int], Matrix, Matrix]:
        """η after the changes, and the places of the terms that change, before and after."""
        part, places = self.predictor.design.about(*(names := tuple(changes)))
        if names not in self._before:
            self._before[names] = self._terms(part, {})
        before, after = self._before[names], self._terms(part, changes)
        slopes = self.predictor.coefficients[places]
        level = np.zeros(slopes.shape[1:])
        shift = after.linear(slopes, level) - before.linear(slopes, level)
        return self.linear + shift, places, before, after

    def _terms(self, part: Design, changes: Changes) -> Matrix:
        """One row stands for all, where every column is set to a level."""
        used = [*part.by_column, *(name for smooth in part.smooths for name in smooth.columns)]
        cells = {
            name: changes[name] if name in changes else self.frame[name].array for name in used
        }
        levels = all(isinstance(value, str) for value in cells.values())
        rows = np.arange(1 if levels and cells else len(self.frame))
        # For one plain column, making a table would cost more than all the rest.
        if len(used) == 1 and part.as_they_are and not part.smooths:
            return Matrix(np.full(len(rows), cells[used[0]], np.float64)[:, None])
        for name, value in cells.items():
            if isinstance(value, str):
                cells[name] = pd.Categorical.from_codes(
                    np.zeros(len(rows), np.int8), pd.Index([value])
                )
        frame = pd.DataFrame(cells, index=pd.RangeIndex(len(rows)), copy=False)
        return part.matrix(frame, rows, coded=len(rows) > 1 and len(part.terms) >= MIN_CODED_TERMS)

    def linear_at(self, changes: Changes) -> Floats:
        part, places = self.predictor.design.about(*changes)
        if not (part.smooths or self.predictor.coefficients[places].any()):
            return self.linear
        return self._moved(changes)[0]

    def mean(self, changes: Changes) -> Floats:
        """The average prediction: one number, or one for each of several classes."""
        return np.atleast_1d(self.shares @ self.predictor.average(self.linear_at(changes)))

    def mean_and_gradient(self, changes: Changes, steps: Floats | float = 1.0) -> Floats:
        """The average of prediction / step, and then its derivative in each parameter."""
        (linear, places, before, after), predictor = self._moved(changes), self.predictor
        shares = self.shares / steps
        slopes = shares * slope_of_mean(predictor, linear)
        terms = slopes @ self.matrix
        moved = slopes.sum(keepdims=True) if len(after) == 1 else slopes
        terms[places] += moved @ after - slopes @ before
        level, cuts = slopes.sum(), np.empty(0)
        if predictor.cuts:  # each has the intercept taken off it
            chances = expit(np.subtract.outer(linear, predictor.cuts))
            level, cuts = (
                0.0,
                -(shares @ (chances * (1 - chances))) * np.diff(predictor.class_values),
            )
        return np.concatenate([[shares @ predictor.average(linear), level], terms, cuts])


def slope_of_mean(predictor: Predictor, linear: Floats) -> Floats:
    """dμ/dη."""
    spec = predictor.spec
    if spec.offers("least_squares") and not spec.transformed:
        return np.ones(len(linear))
    step = STEP * (float(linear.std() or abs(linear[0]) or 1) if spec.box_cox else 1)
    return (predictor.average(linear + step) - predictor.average(linear - step)) / (2 * step)
