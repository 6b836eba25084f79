"""Real tables with values from R and NIST. They live outside the project, for their licences."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

FOLDER = Path(__file__).parents[2] / "shared" / "reference"

REGRESSION = ["airquality", "attitude", "cement", "davis", "duncan", "salaries"]
BINARY = ["biopsy", "mroz", "watermelon_3a", "wilms"]
SEPARATED = ["murder_rates", "wdbc"]


def path(name):
    if not FOLDER.is_dir():
        # Hundreds of tests rest on them, and CI must not pass without those.
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the reference tables are not beside the checkout")
    return FOLDER / f"{name}.csv"


def case(name):
    """A small generated file on which linlens once went wrong."""
    return path("").parents[1] / "inputs" / name


def values(name):
    return json.loads(path(name).with_suffix(".json").read_text(encoding="utf-8"))


def arrays(name):
    """The design matrix (no constant) and target that R used, built without linlens."""
    known = values(name)
    frame = pd.read_csv(path(name)).dropna()
    columns = []
    for term in known["terms"][1:]:
        column, _, level = term.partition("=")
        columns.append(frame[column].astype(str) == level if level else frame[column])
    target = frame[known["target"]]
    if known["task"] == "binary":
        target = target.astype(str) == known["positive_class"]
    return pd.concat(columns, axis=1).to_numpy(dtype=float), target.to_numpy(dtype=float)
