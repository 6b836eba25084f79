"""A model fitted for its estimates alone, with no validation and no checks."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from core.data.dataset import Dataset
from core.errors import InputError, no_such
from core.fitting.coefficients import (
    FEW_CLUSTERS,
    Coefficient,
    StandardErrors,
    coefficient_table,
    coefficient_tests,
)
from core.fitting.finishing import with_training_facts
from core.fitting.fit import InSample
from core.fitting.fitter import fit_plain, with_model_named
from core.fitting.prepare import prepare
from core.fitting.procedure import follow_spec, reweighted
from core.inference.wald import Wald
from core.models.predictor import Predictor
from core.models.saved import save_model
from core.solvers.threads import own_threads
from core.spec import DEFAULT_THRESHOLD, ModelSpec
from core.tables import coefficient_frame, covariance_frame
from core.terms.formula import formula_of
from core.titles import model_title

TABLES = {"coefficients": coefficient_frame, "covariance": covariance_frame}


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `fit` gives. Standard errors are worked out when first asked for.

    >>> model = linlens.fit(frame, target="price")
    >>> model.table("coefficients")
    """

    _fit: InSample

    @property
    def spec(self) -> ModelSpec:
        return self._fit.spec

    @property
    def formula(self) -> str:
        return formula_of(self.spec)

    @cached_property
    def errors(self) -> StandardErrors | None:
        """With no checks to go by, `auto` takes the kind that assumes least."""
        spec, clusters = self.spec, self._fit.cases.clusters
        if not spec.method.standard_errors:
            return None
        if spec.errors != "auto":
            return StandardErrors(kind=spec.errors, reason="as you chose", time=spec.order_by)
        if clusters is not None:
            return StandardErrors(kind="cr2" if clusters.max() < FEW_CLUSTERS else "cluster")
        if spec.order_by and spec.offers("working_fit"):
            return StandardErrors(kind="newey_west", time=spec.order_by)
        robust = spec.offers("numbers") or spec.weight_kind == "sampling"
        return StandardErrors(
            kind="hc3" if robust else "classical", reason="since nothing was checked"
        )

    @cached_property
    def _tests(self) -> Wald | None:
        return coefficient_tests(self._fit, self.errors) if self.errors else None

    @cached_property
    def coefficients(self) -> tuple[Coefficient, ...]:
        with own_threads():
            return coefficient_table(self._fit, self.errors, self._tests, None, every_kind=False)

    @cached_property
    def predictor(self) -> Predictor:
        tests = self._tests if self.spec.offers("probability") else None
        threshold = DEFAULT_THRESHOLD if self.spec.threshold is None else self.spec.threshold
        return with_training_facts(self._fit, tests).replacing(threshold=threshold)

    def table(self, name: str = "coefficients") -> pd.DataFrame:
        """coefficients or covariance."""
        if name not in TABLES:
            raise no_such("table", name, TABLES)
        own = (
            with_training_facts(self._fit, self._tests)
            if name == "covariance"
            else self._fit.trained.predictor
        )
        return TABLES[name](self.coefficients, own, self.errors)

    def predict(self, rows: Any) -> pd.DataFrame:
        """For a table or a path. Numbers get no interval, which needs validation."""
        return self.predictor.predict(rows)

    def save(self, path: str | Path) -> None:
        save_model(self.predictor, path)

    def __repr__(self) -> str:
        return f"<Model: {model_title(self.spec)} of {self.formula[:200]}>"


@own_threads()
def estimated(dataset: Dataset, spec: ModelSpec) -> Model:
    for name in ("threshold_rule", "scores"):
        if getattr(spec, name):
            raise InputError(f"The option {name} needs validation: use diagnose.", name)
    first = fit_plain(prepare(dataset, spec.revise(find_dependence=False)).cases)
    if spec.errors in ("cluster", "cr2") and not spec.groups:
        raise InputError("Clustered errors need a column of groups.", "errors")
    data = first.data.under(with_model_named(first))
    trained = replace(first.plain, predictor=first.plain.predictor.replacing(spec=data.spec))
    if not data.spec.method.plain or spec.recalibration or spec.reweighting:
        trained = follow_spec(data)
    return Model(replace(first, data=reweighted(data), trained=trained))
