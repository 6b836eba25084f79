"""A model fitted to a table and validated: what every check looks at."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from core.arrays import Floats
from core.data.cases import Cases
from core.data.transforms import response_name
from core.families.family import Family
from core.fitting.comparison import Comparison
from core.fitting.screening import ScreeningStep
from core.fitting.threshold_scale import carried_threshold
from core.fitting.validation import HeldOut
from core.inference.collinearity import Moments, moments, moments_of
from core.inference.working_fit import WorkingFit
from core.methods import Method, PenaltyKind
from core.metrics.decisions import Decisions
from core.metrics.scoring import Scorer, scorer
from core.models.estimator import Trained, likelihood_of
from core.models.tuning import Tuned
from core.solvers.glm.separation import Separation
from core.solvers.linalg.basis import Basis, factorise
from core.solvers.linalg.matrix import Matrix
from core.spec import ModelSpec
from core.terms.design import Design
from core.terms.model_data import ModelData, Partition

T = TypeVar("T")
MAX_SIDE_SHARE = 0.5  # of the rows


@dataclass(frozen=True, eq=False)
class InSample:
    """A model on its own rows, which is enough to find out how they must be validated."""

    data: ModelData  # with any learned weights
    trained: Trained  # the spec's model
    plain: Trained  # its unpenalised counterpart; the same object when there is no penalty
    aliased: tuple[int, ...]  # terms that are exact combinations of earlier ones
    measure_spreads: Callable[[], Floats]  # only if they are wanted
    screening: tuple[ScreeningStep, ...]
    _shared: dict[Callable[..., Any], Any] = field(default_factory=dict, repr=False)

    @property
    def cases(self) -> Cases:
        return self.data.cases

    @property
    def spec(self) -> ModelSpec:
        return self.data.spec

    @cached_property
    def method(self) -> Method:
        return self.spec.method

    @property
    def family(self) -> Family:
        return self.method.family

    @property
    def scorer(self) -> Scorer:
        return scorer(self.spec)

    @property
    def working(self) -> WorkingFit:
        """Of the unpenalised fit, whichever model the spec names. It needs one linear predictor."""
        assert self.plain.working is not None
        return self.plain.working

    @property
    def separation(self) -> Separation | None:
        return self.plain.separation

    @property
    def lacks_rows(self) -> bool:
        """Whether there are more coefficients than rows, which aliases terms whatever they hold."""
        return len(self.design.terms) + self.spec.intercept > len(self.cases)

    @property
    def chose_penalty(self) -> bool:
        return self.method.penalty is not None and not self.spec.fallback

    @property
    def design(self) -> Design:
        return self.data.design

    @property
    def matrix(self) -> Matrix:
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
    def side_separation(self) -> bool:
        """Whether separation is confined to a few rows and columns, and spares the others."""
        if not self.separated or self.lacks_rows:
            return False
        estimates = likelihood_of(self.spec).wald(self.data, self.plain, "classical").estimate
        finite = np.isfinite(estimates[1 : 1 + len(self.design.terms)])
        spared = (finite if finite.ndim == 1 else finite.sum(axis=1) == finite.shape[1] - 1) & (
            self.spreads > 0
        )
        rows = 0.0 if self.separation is None else self.separation.rows.mean()
        return bool(np.delete(spared, self.aliased).any() and rows < MAX_SIDE_SHARE)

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
        if (working := self.trained.working) and working.solved:
            return working.solved.residuals
        if self.expected.ndim == 2:  # what the row's own class lacks of certainty
            return 1 - self.expected[np.arange(len(self.cases)), self.response.astype(np.int64)]
        return self.response - (self.linear if self.spec.transformed else self.expected)

    @property
    def spreads(self) -> Floats:
        """(terms,) population SDs, under the given weights."""
        return self.measure_spreads()

    @cached_property
    def fitted_spreads(self) -> Floats:
        """`spreads` under the weights of `data`, which are the ones that correlations use."""
        if self.spec.reweighting is None:
            return self.spreads
        return self.matrix.spreads(self.cases.weights)

    @cached_property
    def basis(self) -> Basis:
        """Of the centred columns under the rows' weights: terms by terms, so mind their number."""
        if (working := self.plain.working) and working.solved and self.spec.intercept:
            return working.basis
        return factorise(self.matrix, self.cases.weights)

    @cached_property
    def moments(self) -> Moments:
        if self.basis.from_gram:
            return moments_of(self.basis)
        return moments(self.matrix, self.cases.weights)

    @cached_property
    def unweighted_basis(self) -> Basis:
        if self.cases.weights is None and self.spec.intercept:
            return self.basis
        return factorise(self.data.demeaned(), intercept=self.spec.intercept)

    def once(self, analysis: Callable[[Self], T]) -> T:
        """Run an analysis that several checks need, and keep its result."""
        if analysis not in self._shared:
            self._shared[analysis] = analysis(self)
        result: T = self._shared[analysis]
        return result


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit(InSample):
    """With its validation."""

    partition: Partition  # with the given weights alone, by which everything is scored
    held_out: HeldOut
    baseline: Floats  # for `held_out.cases`: predictions that ignore every column
    tuned: dict[PenaltyKind, Tuned]
    comparison: Comparison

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
