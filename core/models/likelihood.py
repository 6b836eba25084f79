"""Estimators that maximise a likelihood, with or without a penalty."""

from abc import abstractmethod

from core.methods import L1_RATIOS, penalty_kind
from core.models.estimator import Estimator, Trained, ridge_fallback
from core.models.predictor import predictor_of
from core.models.tuning import PathSettings, Tuned, inner_partition, paths_of, tune
from core.solvers.solution import Path, Solution
from core.spec import ModelSpec
from core.terms.model_data import ModelData


class MaximumLikelihood(Estimator):
    @abstractmethod
    def unpenalised(self, data: ModelData, start: Solution | None = None) -> Trained: ...

    @abstractmethod
    def path_settings(self, spec: ModelSpec) -> PathSettings: ...

    def nuisance(self, data: ModelData) -> tuple[float, ...] | None:
        """What the family learns besides the mean, if that depends on the fit."""
        return None

    def at_limit(self, data: ModelData, diverged: Trained) -> Trained:
        """Where a fit with no finite answer is heading, if that can be said."""
        return diverged

    def fit(
        self, data: ModelData, start: Solution | None = None, tuned: Tuned | None = None
    ) -> Trained:
        spec, kind = data.spec, data.spec.method.penalty
        if kind is None:
            return self.unpenalised(data, start)
        if spec.penalty != "cv":
            return self.penalised(data, spec.penalty or 0.0, spec.l1_ratio or 0.0)
        if tuned is None:
            if (partition := inner_partition(data)) is None:
                return ridge_fallback(data)
            tuned = tune(partition, (kind,), spec.l1_ratio or L1_RATIOS["elastic_net"])[kind]
        if spec.absorb and not spec.method.family.quadratic:  # its path is only nearly right
            return self.penalised(data, tuned.path.penalties[tuned.best], tuned.l1_ratio)
        return _from_path(data, tuned.path, tuned.best, tuned.l1_ratio)

    def penalised(self, data: ModelData, penalty: float, l1_ratio: float) -> Trained:
        kind = penalty_kind(l1_ratio)
        return _from_path(data, paths_of(data, {kind: [penalty]}, l1_ratio)[kind], 0, l1_ratio)


def _from_path(data: ModelData, path: Path, index: int, l1_ratio: float) -> Trained:
    solution = path.solution(index)
    return Trained(predictor_of(data, solution, float(path.penalties[index]), l1_ratio), solution)
