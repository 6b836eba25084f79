"""Tells you what is wrong with a linear model, fixes it, and proves the fix.

>>> import linlens
>>> run = linlens.diagnose(linlens.read_built_in("engel"), target="foodexp")
>>> linlens.plot(run)
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

import core
from core import InputError, __version__

if TYPE_CHECKING:
    from core import (
        Dataset,
        Finding,
        Model,
        ModelSpec,
        Run,
        compare_paths,
        diagnose,
        fit,
        load_model,
        read_built_in,
        read_table,
        repair,
    )
    from linlens.outputs import report, show
    from linlens.plots import plot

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
    "plot",
    "read_built_in",
    "read_table",
    "repair",
    "report",
    "show",
]

# Loaded on first use, so that a script that draws nothing does not wait for Plotly and Dash.
_HOMES = {"plot": "linlens.plots", "report": "linlens.outputs", "show": "linlens.outputs"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'linlens' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]) if name in _HOMES else core, name)


def __dir__() -> list[str]:
    return __all__


def _display(shown: Any) -> None:
    import_module("linlens.plots").display(shown)


# In a notebook, runs and findings then show their plots, which `core` itself cannot draw.
if _shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
    for _home, _name in (("core.run", "Run"), ("core.findings", "Finding")):
        _shell.display_formatter.ipython_display_formatter.for_type_by_name(_home, _name, _display)
