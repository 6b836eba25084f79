"""A Python file that rebuilds a run's model. User text appears only inside string literals.

The script always reads files with `core`: a second reader would sooner or later disagree.
"""

from pprint import pformat

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from core.errors import InputError
from core.models.predictor import Predictor
from core.run import Run
from core.terms.encoders import NumericEncoder
from dashboard.export.script_terms import term_lines

TEMPLATES = Environment(
    loader=PackageLoader("dashboard.export"),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    undefined=StrictUndefined,
)
TEMPLATES.filters |= {
    "literal": repr,
    "pretty": lambda value: pformat(value, width=96, sort_dicts=False),
}


def script_text(run: Run) -> str:
    if run.all_rows:
        raise InputError("A script refits the rows in memory, and this run holds only a sample.")
    spec, predictor = run.spec, run.predictor
    shared = {"run": run, "spec": spec, "reading": spec.reading.model_dump(exclude_defaults=True)}
    if reason := _no_equivalent(run):
        options = spec.model_dump(mode="json", exclude_defaults=True)
        template = TEMPLATES.get_template("with_core.py.jinja")
        return template.render(shared, reason=reason, options=options)
    encoders = predictor.design.encoders
    estimator = ESTIMATORS[spec.method.name](predictor)
    return TEMPLATES.get_template("with_sklearn.py.jinja").render(
        shared,
        predictor=predictor,
        labelled=bool(predictor.classes) or "categorical" in predictor.kinds.values(),
        terms=term_lines(predictor.design),
        curved=any(isinstance(e, NumericEncoder) and e.knots for e in encoders),
        logged=bool(spec.transforms),
        estimator=estimator,
        power=getattr(spec.method.family, "power", None),
        fitted_spread=_fitted_spread(run),
        estimator_class=estimator.partition("(")[0],
    )


def _fitted_spread(run: Run) -> float:
    """One number by which the script can tell that it has rebuilt the same model."""
    fitted = run.rows.fitted[np.unique(run.rows.positions, return_index=True)[1]]
    if not run.predictor.classes:
        return float(run.cases.family.mean(fitted).std())
    chances = run.predictor.expected(fitted)
    return float(np.std([chances, 1 - chances] if chances.ndim == 1 else chances))


def _no_equivalent(run: Run) -> str | None:
    spec, terms = run.spec, run.predictor.design.terms
    reasons = {
        "judging given scores": not spec.offers("refit"),
        "this model": spec.method.name not in ESTIMATORS,
        "this penalty or offset": spec.offset
        or (spec.offers("log_link") and run.predictor.l1_ratio),
        "this rebalancing and its correction": spec.imbalance != "none",
        "this recalibration": spec.recalibration,
        "weights learned from the errors": spec.reweighting,
        "absorbed effects": spec.absorb,
        "smooth curves": spec.smooths,
        "declared missing values": spec.missing_values,
        "a fit with no unique finite answer": any(
            c.flag in ("aliased", "diverges") for c in run.coefficients
        ),
        "terms that share a name": len(set(terms)) < len(terms),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _logistic(predictor: Predictor) -> str:
    penalty, ratio = predictor.penalty, predictor.l1_ratio or 0.0
    strength = f"1 / ({penalty!r} * weights.sum())" if penalty else "np.inf"
    solver = "saga" if ratio else "newton-cg"
    return (
        f'LogisticRegression(C={strength}, l1_ratio={ratio!r}, solver="{solver}", tol=1e-10, '
        f"max_iter=100_000{_intercept(predictor)})"
    )


def _least_squares(predictor: Predictor) -> str:
    penalty, ratio, intercept = predictor.penalty, predictor.l1_ratio, _intercept(predictor)
    if not penalty:
        return f"LinearRegression(tol=0{intercept})"
    if not ratio:
        return f"Ridge(alpha={penalty!r} * weights.sum(){intercept})"
    return (
        f"ElasticNet(alpha={penalty!r}, l1_ratio={ratio!r}, tol=1e-12, "
        f"max_iter=1_000_000{intercept})"
    )


def _tweedie(predictor: Predictor) -> str:
    power = predictor.spec.variance_power or {"poisson": 1, "gamma": 2}[str(predictor.spec.model)]
    # Fitting rates with the exposure in their weights changes what the loss is a mean over.
    alpha = f"{predictor.penalty or 0!r} * weights.sum() / fitted_weights.sum()"
    return (
        f'TweedieRegressor(power={power!r}, link="log", alpha={alpha}, solver="newton-cholesky", '
        f"tol=1e-10, max_iter=1_000{_intercept(predictor)})"
    )


def _intercept(predictor: Predictor) -> str:
    return "" if predictor.spec.intercept else ", fit_intercept=False"


# The models that scikit-learn has too.
ESTIMATORS = {"ols": _least_squares, "logistic": _logistic, "softmax": _logistic}
ESTIMATORS |= dict.fromkeys(("poisson", "gamma", "tweedie"), _tweedie)
