"""Public tables: those of the reference folder, and those that come with the libraries."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import statsmodels.datasets
from sklearn.datasets import load_diabetes

REFERENCE = {
    "airquality": None,
    "davis": None,
    "duncan": None,
    "houses": "price",
    "salaries": None,
    "biopsy": None,
    "hmda": "deny",
    "mroz": None,
    "wdbc": None,
    "wilms": None,
}  # None: the last column is the target
STATSMODELS = {
    "anes96": ("vote", []),
    "cancer": ("cancer", []),
    "ccard": ("AVGEXP", []),
    "engel": ("foodexp", []),
    "fair": ("affairs", []),
    "grunfeld": ("invest", []),
    "modechoice": ("choice", ["individual"]),
    "randhie": ("mdvis", []),
    "statecrime": ("violent", []),
}  # the target, and columns to leave out


def real_tables(folder: Path | None = None) -> Iterator[tuple[str, pd.DataFrame, str]]:
    for name, target in REFERENCE.items() if folder and folder.is_dir() else ():
        frame = pd.read_csv(folder / f"{name}.csv").dropna()
        yield name, frame, target or frame.columns[-1]
    for name, (target, unused) in STATSMODELS.items():
        frame = getattr(statsmodels.datasets, name).load_pandas().data
        yield name, frame.drop(columns=unused), target
    yield "diabetes", load_diabetes(as_frame=True, scaled=False).frame, "target"
