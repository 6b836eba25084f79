"""Solvers and diagnostics for linear models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from core.errors import InputError
from core.version import __version__

if TYPE_CHECKING:
    from core.built_in import read_built_in
    from core.data.dataset import Dataset
    from core.diagnosis import diagnose, fit, repair
    from core.estimation import Model
    from core.findings import Finding
    from core.models.saved import load_model
    from core.reading.table import read_table
    from core.run import Run
    from core.solvers.paths import compare_paths
    from core.spec import ModelSpec

__all__ = [
    "Dataset",
    "Finding",
    "InputError",
    "Model",
    "ModelSpec",
    "Run",
    "__version__",
    "compare_paths",
    "diagnose",
    "fit",
    "load_model",
    "read_built_in",
    "read_table",
    "repair",
]

# Loaded on first use, so that `linlens --help` does not wait for pandas and numba.
_HOMES = {
    "Dataset": "core.data.dataset",
    "Finding": "core.findings",
    "Model": "core.estimation",
    "ModelSpec": "core.spec",
    "Run": "core.run",
    "compare_paths": "core.solvers.paths",
    "diagnose": "core.diagnosis",
    "fit": "core.diagnosis",
    "load_model": "core.models.saved",
    "read_built_in": "core.built_in",
    "read_table": "core.reading.table",
    "repair": "core.diagnosis",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'core' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
