"""Repair beside the plain model and gradient boosting, on outer folds of real tables.

python -m benchmarks.repair [--tables REGEX] [--reference FOLDER]
"""

import argparse
import re
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.datasets
from sklearn.datasets import load_diabetes
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import core
from core.data.folds import make_folds
from core.diagnosis import repair
from core.metrics.scoring import headline_loss

OUTER_FOLDS, OUTER_SEED = 5, 1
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


def tables(folder: Path) -> Iterator[tuple[str, pd.DataFrame, str]]:
    for name, target in REFERENCE.items() if folder.is_dir() else ():
        frame = pd.read_csv(folder / f"{name}.csv").dropna()
        yield name, frame, target or frame.columns[-1]
    for name, (target, unused) in STATSMODELS.items():
        frame = getattr(statsmodels.datasets, name).load_pandas().data
        yield name, frame.drop(columns=unused), target
    yield "diabetes", load_diabetes(as_frame=True, scaled=False).frame, "target"


def score(frame: pd.DataFrame, target: str) -> dict[str, float]:
    """Held-out RMSE or log loss of each method, and the mean CPU seconds of a repair."""
    frame = frame.reset_index(drop=True)
    cases = core.diagnose(frame, target, seed=OUTER_SEED, fold_count=OUTER_FOLDS).cases
    matrix = pd.get_dummies(frame[list(cases.features)]).to_numpy(dtype=float)
    output = "probability" if cases.classes else "prediction"
    options = {"features": cases.features, "task": cases.spec.task, "positive": cases.spec.positive}
    plain, repaired, boosted = np.empty((3, len(frame)))
    seconds = 0.0
    for seen, unseen in make_folds(cases):
        run = core.diagnose(frame.iloc[seen], target, **options)
        began = time.process_time()
        better = repair(run)
        seconds += (time.process_time() - began) / OUTER_FOLDS
        plain[unseen] = run.predict(frame.iloc[unseen])[output]
        repaired[unseen] = better.predict(frame.iloc[unseen])[output]
        kind = HistGradientBoostingClassifier if cases.classes else HistGradientBoostingRegressor
        trees = kind(random_state=0).fit(matrix[seen], cases.outcome[seen])
        rows = matrix[unseen]
        boosted[unseen] = trees.predict_proba(rows)[:, 1] if cases.classes else trees.predict(rows)
    methods = {"plain": plain, "repair": repaired, "boosting": boosted}
    return {name: headline_loss(cases, p) for name, p in methods.items()} | {"seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", default="", help="only names that match")
    parser.add_argument("--reference", type=Path, default=Path("../shared/reference"))
    arguments = parser.parse_args()
    print("| Table | Rows | Plain | Repair | Boosting | Seconds |\n|---|--:|--:|--:|--:|--:|")
    results = {}
    for name, frame, target in tables(arguments.reference):
        if re.search(arguments.tables, name):
            results[name] = row = score(frame, target)
            losses = " | ".join(f"{row[key]:.5g}" for key in ("plain", "repair", "boosting"))
            print(f"| {name} | {len(frame):,} | {losses} | {row['seconds']:.1f} |", flush=True)
    table = pd.DataFrame(results).T
    for rival in ("plain", "boosting"):
        ratios = table["repair"] / table[rival]
        print(
            f"Repair over {rival}: geometric mean {np.exp(np.log(ratios).mean()):.3f}, "
            f"worst {ratios.max():.3f} ({ratios.idxmax()})"
        )


if __name__ == "__main__":
    main()
