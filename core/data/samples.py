"""Public tables that scikit-learn and statsmodels ship, and generated ones."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from core.data import generated


@dataclass(frozen=True)
class Sample:
    title: str
    target: str
    shows: str
    credit: str
    load: Callable[[], pd.DataFrame]

    @property
    def note(self) -> str:
        return f"Data: {self.credit}."


def _from_statsmodels(name: str) -> pd.DataFrame:
    from statsmodels import datasets

    return pd.DataFrame(getattr(datasets, name).load_pandas().data)


def _diabetes() -> pd.DataFrame:
    from sklearn.datasets import load_diabetes

    frame = pd.DataFrame(load_diabetes(as_frame=True, scaled=False).frame)
    serum = ["cholesterol", "ldl", "hdl", "cholesterol_to_hdl", "log_triglycerides", "glucose"]
    names = {f"s{number}": name for number, name in enumerate(serum, start=1)}
    return frame.rename(columns=names | {"target": "progression"})


def _breast_cancer() -> pd.DataFrame:
    from sklearn.datasets import load_breast_cancer

    source = load_breast_cancer(as_frame=True)
    return pd.DataFrame(source.data).assign(diagnosis=source.target_names[source.target])


def _wine() -> pd.DataFrame:
    from sklearn.datasets import load_wine

    source = load_wine(as_frame=True)
    return pd.DataFrame(source.data).assign(cultivar=source.target.map(dict(enumerate("ABC"))))


def _fair() -> pd.DataFrame:
    frame = _from_statsmodels("fair")
    return frame.assign(affair=(frame.pop("affairs") > 0).map({True: "yes", False: "no"}))


SAMPLES = {
    "engel": Sample(
        "Food spending",
        "foodexp",
        "A funnel: errors grow with household income.",
        "Engel (1857), Koenker and Bassett (1982); from statsmodels",
        lambda: _from_statsmodels("engel"),
    ),
    "longley": Sample(
        "US employment",
        "TOTEMP",
        "Columns that rise together, and coefficients that change sign.",
        "Longley (1967); from statsmodels",
        lambda: _from_statsmodels("longley"),
    ),
    "diabetes": Sample(
        "Diabetes",
        "progression",
        "Overlapping blood measures, where ridge and Lasso part ways.",
        "Efron, Hastie, Johnstone and Tibshirani (2004); from scikit-learn",
        _diabetes,
    ),
    "breast_cancer": Sample(
        "Breast cancer",
        "diagnosis",
        "Separation: plain logistic regression has no finite answer.",
        "Wolberg, Street and Mangasarian, UCI; from scikit-learn",
        _breast_cancer,
    ),
    "fair": Sample(
        "Affairs survey",
        "affair",
        "Calibration, and the choice of a threshold.",
        "Fair (1978); from statsmodels",
        _fair,
    ),
    "wine": Sample(
        "Wine",
        "cultivar",
        "Three classes, and the two directions that tell them apart.",
        "Forina and others, UCI; from scikit-learn",
        _wine,
    ),
    "claims": Sample(
        "Motor claims",
        "claims",
        "Counts that grow with exposure, which least squares gets wrong.",
        "generated motor policies, not real ones",
        generated.claims,
    ),
    "ratings": Sample(
        "Hotel ratings",
        "stars",
        "One to five stars: an order, but no equal steps.",
        "generated hotel reviews, not real ones",
        generated.ratings,
    ),
    "panel": Sample(
        "Shops by month",
        "sales",
        "A panel: each shop's own level hides what its price does.",
        "generated shops, not real ones",
        generated.panel,
    ),
}
