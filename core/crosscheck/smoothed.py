"""A model with smooth curves, which neither library has. They are taken as an offset."""

import numpy as np
import scipy

from core.arrays import Floats
from core.crosscheck.ledger import NEAR_ZERO, Kind, Ledger
from core.crosscheck.problem import Problem
from core.data.cases import Cases
from core.data.cells import as_labels, numbers
from core.terms.model_data import ModelData
from core.terms.smooths import Margin


def _check(ledger: Ledger, data: ModelData) -> None:
    from statsmodels.genmod.families import Binomial, Gaussian
    from statsmodels.genmod.generalized_linear_model import GLM

    cases, predictor, offset = data.cases, ledger.run.predictor, np.zeros(len(data.cases))
    for smooth in data.design.smooths:
        places = [_place(margin, cases) for margin in smooth.margins]
        offset += scipy.ndimage.map_coordinates(smooth.values, places, order=1, mode="nearest")
    fitted = data.matrix[:] @ predictor.coefficients + predictor.intercept + offset
    spread = float(ledger.run.rows.fitted.std())
    ledger.compare(
        "Fitted values", "statsmodels", ledger.run.rows.fitted, fitted, ledger.row, floor=spread
    )
    ledger.notes.append("Neither library has these smooth curves, so they are taken as given.")
    if predictor.penalty or predictor.separated:
        return
    problem, family = Problem.of(data), Gaussian() if cases.family.quadratic else Binomial()
    exog = problem.with_constant(problem.independent)
    result = GLM(problem.y, exog, family, offset, var_weights=problem.weights).fit(tol=1e-12)
    estimates = problem.original(problem.expand(result.params))
    ledger.coefficients("statsmodels", estimates, NEAR_ZERO * problem.usual_sizes)


def _place(margin: Margin, cases: Cases) -> Floats:
    cells = cases.column(margin.column)
    if margin.knots:
        places = np.interp(numbers(cells), margin.knots, np.arange(len(margin.knots)))
    else:
        codes = {level: place for place, level in enumerate(margin.levels)}
        places = np.asarray(as_labels(cells).astype(object).map(codes), dtype=np.float64)
    return np.asarray(np.nan_to_num(places, nan=len(margin.knots or margin.levels)))


KIND = Kind(_check, None)
