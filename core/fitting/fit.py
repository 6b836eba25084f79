"""A model fitted to a table and validated: what every check looks at."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from core.arrays import Floats
from core.data.cases import Cases
from core.data.transforms import response_name
from core.fitting.comparison import Comparison
from core.fitting.screening import ScreeningStep
from core.fitting.threshold_scale import carried_threshold
from core.fitting.training import Trained
from core.fitting.validation import HeldOut
from core.inference.collinearity import Moments, column_spreads, moments, moments_of
from core.inference.wald import LinearInference, linear_inference
from core.metrics.decisions import Decisions
from core.models.tuning import Tuned
from core.solvers.glm.separation import Separation
from core.solvers.linalg.basis import Factorisation, factorise_rows
from core.spec import ModelSpec, PenaltyKind
from core.terms.design import Design
from core.terms.model_data import ModelData, Partition

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Fit:
    data: ModelData  # with any learned weights
    partition: Partition  # with the given weights alone, by which everything is scored
    trained: Trained  # the spec's model
    plain: Trained  # its unpenalised counterpart; the same object when there is no penalty
    separation: Separation | None
    aliased: tuple[int, ...]  # terms that are exact combinations of earlier ones
    spreads: Floats  # (terms,) population SDs, under the given weights
    held_out: HeldOut
    baseline: Floats  # for `held_out.cases`: predictions that ignore every column
    tuned: dict[PenaltyKind, Tuned]
    comparison: Comparison
    screening: tuple[ScreeningStep, ...]
    _shared: dict[Callable[..., Any], Any] = field(default_factory=dict, repr=False)

    @property
    def cases(self) -> Cases:
        return self.data.cases

    @property
    def spec(self) -> ModelSpec:
        return self.data.cases.spec

    @property
    def design(self) -> Design:
        return self.data.design

    @property
    def matrix(self) -> Floats:
        return self.data.matrix

    @property
    def response(self) -> Floats:
        """What the linear model is fitted to."""
        return self.data.cases.response

    @property
    def response_name(self) -> str:
        """The target's name, or such as "log(price)": the unit of `response` and `residuals`."""
        return response_name(self.spec)

    @property
    def separated(self) -> bool:
        """Whether the plain model has no finite fit. `separation` has details for two classes."""
        return self.plain.solution.stop == "diverged"

    @cached_property
    def linear(self) -> Floats:
        """The in-sample linear predictor: fitted responses, or log-odds."""
        return self.trained.predictor.linear(self.matrix)

    @cached_property
    def expected(self) -> Floats:
        """In-sample predictions in the target's units, or probabilities."""
        return self.trained.predictor.expected(self.linear)

    @cached_property
    def residuals(self) -> Floats:
        if self.trained.least_squares is not None:
            return self.trained.least_squares.residuals
        if self.spec.task == "multiclass":  # what the row's own class lacks of certainty
            return 1 - self.expected[np.arange(len(self.cases)), self.response.astype(np.int64)]
        return np.asarray(self.response - (self.expected if self.cases.classes else self.linear))

    @cached_property
    def fitted_spreads(self) -> Floats:
        """`spreads` under the weights of `data`, which are the ones that correlations use."""
        if self.spec.reweighting is None:
            return self.spreads
        return column_spreads(self.matrix, self.cases.weights)

    @cached_property
    def moments(self) -> Moments:
        """Holds a terms-by-terms matrix, so ask only when the terms are not too many."""
        solved = self.plain.least_squares
        if solved and solved.basis.from_gram and self.spec.intercept:
            return moments_of(solved.factors.reduced, self.matrix.shape[1])
        return moments(self.matrix, self.cases.weights)

    @cached_property
    def unweighted_factors(self) -> Factorisation:
        if self.plain.least_squares and self.cases.weights is None:
            return self.plain.least_squares.factors
        return factorise_rows(self.matrix, None, intercept=self.spec.intercept)

    @cached_property
    def inference(self) -> LinearInference | None:
        """Of the plain least-squares fit, whichever model the spec names. None for classes."""
        if self.plain.least_squares is None:
            return None
        return linear_inference(
            self.matrix, self.response, self.plain.least_squares, self.cases.weights
        )

    @cached_property
    def decisions(self) -> Decisions:
        """For two classes only. Its spec has the threshold on the scale that is in use."""
        spec = self.spec
        if spec.threshold is not None and spec.threshold_scale is not None:
            carried = carried_threshold(
                self.data, self.trained, spec.threshold, spec.threshold_scale
            )
            spec = spec.revise(threshold=carried)
        decisions = self.held_out.decisions(self.trained.predictor.training_rate or 0.5)
        return replace(decisions, spec=spec)

    def once(self, analysis: Callable[["Fit"], T]) -> T:
        """Run an analysis that several checks need, and keep its result."""
        if analysis not in self._shared:
            self._shared[analysis] = analysis(self)
        result: T = self._shared[analysis]
        return result


def lacks_rows(fit: Fit) -> bool:
    """Whether there are more coefficients than rows, which aliases terms whatever they hold."""
    return len(fit.design.terms) + fit.spec.intercept > len(fit.cases)


def chose_penalty(fit: Fit) -> bool:
    return fit.spec.penalty_kind is not None and not fit.spec.fallback
