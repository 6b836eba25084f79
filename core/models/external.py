"""Another model's predictions, judged as they are. The design's one column carries them."""

import numpy as np

from core.arrays import Floats
from core.data.dataset import Dataset
from core.data.target import detect_task
from core.errors import InputError
from core.methods import DEFAULT_MODELS, MODELS
from core.metrics.losses import SMALLEST_PROBABILITY
from core.models.estimator import Estimator, Trained
from core.models.predictor import Predictor, predictor_of
from core.solvers.linalg.matrix import Matrix
from core.solvers.solution import Solution
from core.spec import OPTIONS, ModelSpec
from core.terms.model_data import ModelData


class External(Estimator):
    def fit(self, data: ModelData, *_: object) -> Trained:
        solution = Solution(np.ones(1), 0.0, "none", "exact")
        return Trained(predictor_of(data, solution), solution)

    def linear(self, predictor: Predictor, matrix: Matrix) -> Floats:
        family = predictor.spec.method.family
        # A probability of exactly 0 or 1 has no log-odds.
        ends = family.link(np.array([SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY]))
        linear = family.link(matrix[:, 0])
        return np.where(np.isinf(linear), linear.clip(*ends), linear)

    def mean(self, predictor: Predictor, linear: Floats) -> Floats:
        """Rounded back to just what was given, so that ties at a threshold hold."""
        mean = super().mean(predictor, linear)
        return mean if mean is linear else mean.round(14)


def external_spec(dataset: Dataset, spec: ModelSpec, column: str) -> ModelSpec:
    """Only the options that need no fit are kept."""
    task = spec.task or detect_task(dataset, spec.target)
    if task not in MODELS["given"].tasks or dataset.kinds[column] != "numeric":
        raise InputError(
            f"Given scores need numbers in {column}, and a target of numbers or two classes.",
            "scores",
        )
    if column == spec.target:
        raise InputError(f"The target {column} cannot be its own predictions.", "scores")
    kept = spec.model_dump(include={k for k, option in OPTIONS.items() if option.without_fit})
    spec = ModelSpec.of(
        kept | {"task": task, "model": "given", "scores": column, "features": [column]}
    )
    if spec.offers("probability") and not dataset.frame[column].dropna().between(0, 1).all():
        raise InputError(f"{column} must hold probabilities, from 0 to 1.", "scores")
    return spec


def needing_a_fit(spec: ModelSpec) -> list[str]:
    """The options that are set, and have no effect on given scores."""
    given = spec.model_dump(exclude_defaults=True, exclude={"features", "fallback"})
    if given.get("model") in ("given", *DEFAULT_MODELS.values()):
        del given["model"]
    return [name for name, value in given.items() if value != {} and not OPTIONS[name].without_fit]


ESTIMATOR = External()
