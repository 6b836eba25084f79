"""A run's rows as the other libraries are given them.

Neither library scales its input, and both lose digits or drop columns when units differ widely.
They get standardised columns, and their answers are turned back into the original units.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from core.arrays import Bools, Floats
from core.crosscheck.ledger import EXACT
from core.families.family import Family
from core.terms.model_data import ModelData

EPSILON = float(np.finfo(np.float64).eps)
ROUNDINGS = 100  # how many rounding errors may pile up in a result
VALUE_ROUNDINGS = 4  # and how many in a cell that was computed from other cells
SHORTFALL = 1e-11  # of the deviance, which is more than its rounding
ESTIMABLE = 1e-6  # a term with less than this in the null space is determined by the data


@dataclass(frozen=True, eq=False)
class Problem:
    """Parameters are (intercept, slopes), or only the slopes when the model has no intercept."""

    columns: Floats  # (n, p) standardised
    centre: Floats
    scale: Floats
    y: Floats
    weights: Floats
    intercept: bool
    family: Family

    @classmethod
    def of(cls, data: ModelData, *, penalised: bool = False) -> Self:
        cases, matrix = data.cases, data.matrix[:]
        weights = cases.weights_or_ones
        mean = matrix[0] + np.average(matrix - matrix[0], axis=0, weights=weights)
        centre = mean if cases.spec.intercept else np.zeros_like(mean)
        # A penalty is per standard deviation, whether or not the columns are centred.
        about = mean if penalised else centre
        scale = np.sqrt(np.average((matrix - about) ** 2, axis=0, weights=weights))
        if penalised and cases.spec.scaling == "min_max":
            scale = np.ptp(matrix, axis=0)
        scale = np.where(scale > 0, scale, 1.0)
        columns = (matrix - centre) / scale
        return cls(
            columns, centre, scale, cases.response, weights, cases.spec.intercept, cases.family
        )

    def with_constant(self, columns: Floats) -> Floats:
        return np.column_stack([np.ones(len(columns)), columns]) if self.intercept else columns

    def original(self, parameters: Floats) -> Floats:
        """Turn parameters for `columns`, along the last axis, into the original units."""
        slopes = parameters[..., self.intercept :] / self.scale
        if not self.intercept:
            return slopes
        return np.concatenate([parameters[..., :1] - (slopes @ self.centre)[..., None], slopes], -1)

    def standardised(self, parameters: Floats) -> Floats:
        """The inverse of `original`."""
        slopes = parameters[self.intercept :]
        level = parameters[: self.intercept] + slopes @ self.centre
        return np.append(level, slopes * self.scale)

    def linear(self, parameters: Floats, matrix: Floats) -> Floats:
        """Predict for other rows, given in the original units."""
        return self.with_constant((matrix - self.centre) / self.scale) @ parameters

    def falls_short(self, theirs: Floats, ours: Floats) -> bool:
        """Whether a library's linear predictor has a lower likelihood, and so is no maximum."""
        lost, best = (
            self.weights @ self.family.unit_deviance(self.y, each) for each in (theirs, ours)
        )
        return not lost <= best * (1 + max(SHORTFALL, min(self.rounding, EXACT)))

    @cached_property
    def target_spread(self) -> float:
        level = np.average(self.y, weights=self.weights) * self.intercept
        return float(np.sqrt(np.average((self.y - level) ** 2, weights=self.weights)))

    @cached_property
    def usual_sizes(self) -> Floats:
        """Each parameter's size if its term alone accounted for the target's spread."""
        level = np.full(int(self.intercept), 1 + np.abs(self.centre / self.scale).sum())
        return np.append(level, 1 / self.scale) * self.target_spread

    @cached_property
    def offset(self) -> float:
        """How many standard deviations the farthest column lies from zero."""
        return float(np.abs(self.centre / self.scale).max(initial=1))

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        triangle = np.linalg.qr(self.columns * np.sqrt(self.weights)[:, None], mode="r")
        _, values, vectors = np.linalg.svd(triangle, full_matrices=False)
        kept = values > EPSILON * (ROUNDINGS + VALUE_ROUNDINGS * self.offset) * values.max(
            initial=0
        )
        return values[kept], vectors[kept].T

    @property
    def rank(self) -> int:
        return len(self._spectrum[0])

    @property
    def aliased(self) -> bool:
        return self.rank < len(self.scale)

    @property
    def condition(self) -> float:
        values = self._spectrum[0]
        return float(values[0] / values[-1]) if len(values) else 1.0

    @property
    def rounding(self) -> float:
        """The relative error that float64 allows a careful solver on these columns."""
        return ROUNDINGS * EPSILON * max(self.condition, self.offset)

    @property
    def squared_rounding(self) -> float:
        """The same for a method that goes through XᵀX."""
        return max(EXACT, ROUNDINGS * EPSILON * self.condition**2)

    @cached_property
    def _directions(self) -> Floats:
        """(p, rank): each column that adds to the earlier ones, or in a wide table the span."""
        vectors = self._spectrum[1]
        if len(self.y) < len(self.scale) + self.intercept:
            return vectors
        kept, span = list[int](), np.empty((0, self.rank))
        for place, row in enumerate(vectors):
            rest = row - span.T @ (span @ row)
            if len(kept) < self.rank and (length := np.linalg.norm(rest)) > ESTIMABLE:
                kept, span = [*kept, place], np.vstack([span, rest / length])
        return np.eye(len(vectors))[:, kept]

    @cached_property
    def independent(self) -> Floats:
        """Full-rank columns with the same span."""
        return self.columns @ self._directions if self.aliased else self.columns

    def expand(self, parameters: Floats) -> Floats:
        """Turn parameters for `independent`, along the last axis, into those for `columns`."""
        if not self.aliased:
            return parameters
        slopes = parameters[..., self.intercept :] @ self._directions.T
        return np.concatenate([parameters[..., : self.intercept], slopes], -1)

    @cached_property
    def estimable(self) -> Bools:
        """The parameters that the data determine."""
        vectors = self._spectrum[1]
        slopes = 1 - (vectors**2).sum(axis=1) < ESTIMABLE**2
        origin = self.centre / self.scale
        level = np.linalg.norm(origin - vectors @ (origin @ vectors)) < ESTIMABLE * self.offset
        return np.append(np.full(int(self.intercept), level), slopes)

    def standard_errors(self, covariance: Floats) -> Floats:
        """In the original units, from the covariance of a fit to `independent`."""
        loadings = self.original(self.expand(np.eye(len(covariance))))
        variances = np.einsum("ij,ij->j", covariance @ loadings, loadings)
        wide = len(self.y) < len(self.scale) + self.intercept
        defined = self.estimable if wide else loadings.any(axis=0)
        return np.where(defined, np.sqrt(np.maximum(variances, 0)), np.nan)
