"""How a kind of model is fitted, and how it predicts. `methods.MODELS` names their modules."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from scipy.special import softmax

from core.arrays import Floats
from core.families.cumulative import class_probabilities
from core.inference.wald import Wald, wald
from core.inference.working_fit import WorkingFit
from core.methods import MODELS, CovarianceKind
from core.solvers.glm.separation import Separation
from core.solvers.linalg.fixed_effects import effects_at
from core.solvers.linalg.matrix import Matrix
from core.solvers.solution import Solution
from core.spec import ModelSpec
from core.terms.model_data import ModelData

if TYPE_CHECKING:
    from core.models.likelihood import MaximumLikelihood
    from core.models.predictor import Predictor
    from core.models.tuning import Tuned


@dataclass(frozen=True)
class Trained:
    predictor: "Predictor"
    solution: Solution
    working: WorkingFit | None = None  # for an unpenalised fit of one linear predictor
    separation: Separation | None = None  # the fit then stands for its limit


class Estimator(ABC):
    @abstractmethod
    def fit(
        self, data: ModelData, start: Solution | None = None, tuned: "Tuned | None" = None
    ) -> Trained:
        """`start` and `tuned` only save work: a nearby solution, and a search already made."""

    def wald(
        self,
        data: ModelData,
        trained: Trained,
        kind: CovarianceKind,
        contrasts: Floats | None = None,
    ) -> Wald:
        """Tests of the coefficients, the intercept first, for a model that has standard errors.

        With `contrasts` (m, 1 + p), of those combinations of them instead.
        """
        working = trained.working
        assert working is not None
        cases = data.cases
        covariance = working.vcov(
            kind, cases.moments if kind == "newey_west" else cases.clusters, contrasts
        )
        estimates = trained.solution.parameters
        return wald(
            estimates if contrasts is None else contrasts @ estimates,
            covariance.se,
            covariance.df,
            covariance,
        )

    def statistics(self, data: ModelData) -> dict[str, Any]:
        """Fields of `Statistics` that are its own."""
        return {}

    def outputs(self, predictor: "Predictor") -> tuple[str | None, ...]:
        """With several classes, what each column of coefficients is for. None is a baseline."""
        return (predictor.classes[0] if predictor.penalty else None, *predictor.classes[1:])

    def linear(self, predictor: "Predictor", matrix: Matrix) -> Floats:
        constant = predictor.intercept if predictor.intercepts is None else predictor.intercepts
        linear = matrix.linear(predictor.coefficients, constant)
        if predictor.effects is None or matrix.levels is None:
            return linear
        return linear + effects_at(predictor.effects, matrix.levels)

    def mean(self, predictor: "Predictor", linear: Floats) -> Floats:
        return inverse_link(predictor.spec, linear)


def inverse_link(spec: ModelSpec, linear: Floats) -> Floats:
    """The family's mean at η (n,), or the chances of K classes from an η for each class or cut."""
    if linear.ndim == 1:
        return spec.method.family.mean(linear)
    return (
        class_probabilities(linear)
        if spec.offers("ordered")
        else np.asarray(softmax(linear, axis=1))
    )


def estimator_of(spec: ModelSpec) -> Estimator:
    return _named(spec.method.name)


def likelihood_of(spec: ModelSpec) -> "MaximumLikelihood":
    """That of the spec's unpenalised counterpart, and of the penalties compared with it."""
    return cast("MaximumLikelihood", _named(spec.method.unpenalised))


def _named(model: str) -> Estimator:
    return cast(Estimator, import_module(f"core.models.{MODELS[model].estimator}").ESTIMATOR)


def train(data: ModelData, start: Solution | None = None, tuned: "Tuned | None" = None) -> Trained:
    return estimator_of(data.spec).fit(data, start, tuned)


def train_like(data: ModelData, like: Trained) -> Trained:
    """The same model on other rows, at the penalty already chosen."""
    if (penalty := like.predictor.penalty) is None:
        return train(data)
    return likelihood_of(data.spec).penalised(data, penalty, like.predictor.l1_ratio or 0.0)


def train_plain(data: ModelData, start: Solution | None = None) -> Trained:
    return likelihood_of(data.spec).unpenalised(data, start)


def ridge_fallback(data: ModelData) -> Trained:
    """Ridge at λ = 1/n, which amounts to a standard normal prior on standardised coefficients."""
    return likelihood_of(data.spec).penalised(data, 1 / len(data.cases), 0.0)


def or_ridge_fallback(data: ModelData, trained: Trained) -> Trained:
    """The fit itself, or a light ridge in place of one that has no finite answer."""
    return ridge_fallback(data) if trained.solution.stop == "diverged" else trained
