"""A fitted statsmodels result as a table and a spec that give the same coefficients."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from core.data.cells import as_labels
from core.data.dataset import Dataset
from core.errors import InputError
from core.estimation import estimated
from core.reading.frames import from_frame
from core.spec import ModelSpec
from core.terms.formula import formula_options

MODELS = {"OLS": "ols", "WLS": "ols", "Logit": "logistic", "Poisson": "poisson"}
MODELS |= {"NegativeBinomial": "negative_binomial"}
FAMILIES = {
    ("Gaussian", "Identity"): "ols",
    ("Binomial", "Logit"): "logistic",
    ("Poisson", "Log"): "poisson",
    ("Gamma", "Log"): "gamma",
    ("Tweedie", "Log"): "tweedie",
}
LOG_LINKS = ("poisson", "negative_binomial", "gamma", "tweedie")
ERRORS = {"HC3": "hc3", "cluster": "cluster", "HAC": "newey_west"}
SAME = 1e-3  # statsmodels' optimisers stop early


def is_result(given: Any) -> bool:
    return type(given).__module__.startswith("statsmodels.")


def table_and_options(result: Any) -> tuple[Dataset, dict[str, Any], bool]:
    """By the formula's columns where a spec can say the same, and else by the model's matrix.

    The flag says that a formula had to give way to its matrix.
    """
    if not hasattr(result, "params") or not hasattr(
        model := getattr(result, "model", None), "exog"
    ):
        raise InputError("Give the result of the model's fit(), and not the model.")
    options, sizes = _family(result), _sizes(result)
    if re.search("Regularized|L1", type(result).__name__):
        raise InputError("A regularised fit cannot be taken over. Give its table, and set penalty.")
    options |= {role: role for role in sizes} | {"rare_levels": {}}
    if getattr(model, "formula", None) and "trials" not in sizes:
        with suppress(InputError):
            dataset, own = _by_formula(model, sizes, options)
            if _agrees(result, dataset, own):
                return dataset, own, False
    return *_by_matrix(model, sizes, options), bool(getattr(model, "formula", None))


def _family(result: Any) -> dict[str, Any]:
    model = result.model
    name, family = type(model).__name__, getattr(model, "family", None)
    pair = type(family).__name__, type(getattr(family, "link", None)).__name__.capitalize()
    own = FAMILIES.get(pair) if name == "GLM" else MODELS.get(name)
    if own is None or getattr(model, "loglike_method", "nb2") != "nb2":
        what = f"a GLM of the {pair[0]} family with the {pair[1]} link" if name == "GLM" else name
        raise InputError(
            f"linlens cannot take over {what}. It takes OLS, WLS, Logit, Poisson, "
            "smf.negativebinomial, and GLMs: Gaussian, binomial with the logit link, and Poisson, "
            "gamma or Tweedie with the log link."
        )
    if own == "logistic" and np.max(getattr(model, "n_trials", 1)) > 1:
        own = "binomial"
    elif own == "logistic" and not np.isin(model.endog, (0, 1)).all():
        own = "fractional_logit"
    options: dict[str, Any] = {
        "model": own,
        "errors": ERRORS.get(getattr(result, "cov_type", ""), "auto"),
    }
    if own == "tweedie":
        options["variance_power"] = model.family.var_power
    if (weights := _weights(model)) is not None:
        counted = np.array_equal(weights, getattr(model, "freq_weights", ()))
        options["weight_kind"] = "frequency" if counted else "precision"
    return options


def _weights(model: Any) -> Any:
    names = ("freq_weights", "var_weights") if hasattr(model, "family") else ("weights",)
    weights = np.prod(
        [np.ones(len(model.endog)) * getattr(model, name, 1) for name in names], axis=0
    )
    return None if (weights == 1).all() else weights


def _sizes(result: Any) -> dict[str, Any]:
    """The arrays beside the columns, by the option that will name each."""
    model = result.model
    logs, trials = getattr(model, "exposure", None), getattr(model, "n_trials", 1)
    groups: Any = (getattr(result, "cov_kwds", None) or {}).get("groups")
    if np.ndim(groups) > 1:
        raise InputError("Errors clustered two ways cannot be taken over. Fit with one grouping.")
    sizes = {
        "weights": _weights(model),
        "exposure": None if logs is None else np.exp(logs),
        "offset": getattr(model, "offset", None),
        "trials": trials if np.max(trials) > 1 else None,
        "groups": groups,
    }
    return {role: np.asarray(values) for role, values in sizes.items() if values is not None}


def _with_sizes(
    frame: pd.DataFrame, sizes: dict[str, Any], options: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """An array that is one of the table's columns goes by that column's name."""
    named: dict[str, Any] = {}
    if "offset" in sizes and "exposure" not in sizes and options["model"] in LOG_LINKS:
        exposure = np.exp(sizes["offset"])
        if any(_same(cells.to_numpy(), exposure) for _, cells in frame.items()):
            sizes = {k: v for k, v in sizes.items() if k != "offset"} | {"exposure": exposure}
            named["offset"] = None
    for role, values in sizes.items():
        same = (name for name, cells in frame.items() if _same(cells.to_numpy(), values))
        named[role] = next(same, role + "_" * (role in frame))
        frame = frame if named[role] in frame else frame.assign(**{str(named[role]): values})
    return frame, options | named


def _same(cells: Any, values: Any) -> bool:
    numbers = cells.dtype.kind in "if" and values.dtype.kind in "if"
    return bool(
        np.allclose(cells, values, rtol=1e-12, atol=0) if numbers else np.array_equal(cells, values)
    )


def _by_formula(
    model: Any, sizes: dict[str, Any], options: dict[str, Any]
) -> tuple[Dataset, dict[str, Any]]:
    frame = model.data.frame
    if isinstance(frame, pd.DataFrame) and sizes and len(frame) != len(model.endog):
        frame = frame[frame.index.isin(model.data.row_labels)]
    if not isinstance(frame, pd.DataFrame) or (sizes and len(frame) != len(model.endog)):
        raise InputError("The rows of the fit cannot be found in its table.")
    frame, options = _with_sizes(frame, sizes, options)
    dataset = from_frame(frame)
    options = formula_options(str(model.formula), dataset) | options
    listed = " ".join(model.exog_names)
    for name in options["features"]:
        if dataset.kinds[name] != "numeric":  # the reference is the level without a term
            levels = as_labels(dataset.frame[name].dropna()).cat.categories
            pattern = rf"{re.escape(name)}[^\s:]*\[T\.%s\]"
            absent = [k for k in levels if not re.search(pattern % re.escape(k), listed)]
            options["references"] = (
                dict.fromkeys([name][: len(absent) == 1], *absent[:1]) | options["references"]
            )
    return dataset, options


def _by_matrix(
    model: Any, sizes: dict[str, Any], options: dict[str, Any]
) -> tuple[Dataset, dict[str, Any]]:
    frame = pd.DataFrame(model.exog, model.data.row_labels, model.exog_names[: model.exog.shape[1]])
    constant = [name for name, cells in frame.items() if (cells == 1).all()][:1]
    features, names = frame.drop(columns=constant), model.endog_names
    target = names if isinstance(names, str) else names[0]
    y = np.rint(model.endog * sizes["trials"]) if "trials" in sizes else model.endog
    frame, options = _with_sizes(features.assign(**{target: y}), sizes, options)
    own = {"target": target, "features": list(map(str, features)), "intercept": bool(constant)}
    return from_frame(frame), options | own


def _agrees(result: Any, dataset: Dataset, options: dict[str, Any]) -> bool:
    """Splines and orthogonal polynomials, for example, are the same model in other terms."""
    spec = ModelSpec.of(options | {"errors": "classical"})
    ours = np.sort([c.estimate for c in estimated(dataset, spec).coefficients])
    theirs = np.sort(np.asarray(result.params)[: result.model.exog.shape[1]])
    return len(ours) == len(theirs) and bool(np.allclose(ours, theirs, rtol=SAME, atol=0))
