"""Repair beside the plain model and two flexible peers, on outer folds of real tables.

python -m benchmarks.repair --help
"""

import argparse
import re
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV, KFold

from benchmarks.real_tables import real_tables
from core.data.cases import Cases
from core.data.folds import make_folds
from core.metrics.scoring import headline_loss
from core.pipeline import run_spec
from core.reading.frames import from_frame
from core.remedies.repair import repaired
from core.run import Run
from core.spec import ModelSpec

OUTER_FOLDS, OUTER_SEED = 5, 1
# Boosting's defaults overfit small tables, so it takes short steps and its size is tuned.
BOOSTING = {
    "learning_rate": 0.05,
    "min_samples_leaf": 5,
    "early_stopping": False,
    "random_state": 0,
}
BOOSTING_GRID = {"max_depth": [2, 4], "max_iter": [50, 150, 400]}

# From the cases, and the rows to learn from and to predict.
Method = Callable[[Cases, np.ndarray, np.ndarray], np.ndarray]


def _linlens(improve: Callable[[Run], Run]) -> Method:
    def predict(cases: Cases, seen: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        frame, own = cases.dataset.frame, {"target", "features", "task", "positive"}
        run = run_spec(
            from_frame(frame.iloc[seen]), ModelSpec(**cases.spec.model_dump(include=own))
        )
        output = "probability" if cases.classes else "prediction"
        return improve(run).predict(frame.iloc[unseen])[output].to_numpy()

    return predict


def _peer(model, rows: pd.DataFrame, cases: Cases, seen, unseen) -> np.ndarray:
    model.fit(rows.iloc[seen], cases.outcome[seen])
    new = rows.iloc[unseen]
    return model.predict_proba(new)[:, 1] if cases.classes else model.predict(new)


def _boosting(cases: Cases, seen: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    kind = HistGradientBoostingClassifier if cases.classes else HistGradientBoostingRegressor
    loss = "neg_log_loss" if cases.classes else "neg_mean_squared_error"
    folds = KFold(3, shuffle=True, random_state=0)
    model = GridSearchCV(kind(**BOOSTING), BOOSTING_GRID, scoring=loss, cv=folds)
    rows = pd.get_dummies(cases.dataset.frame[list(cases.features)])
    return _peer(model, rows, cases, seen, unseen)


def _ebm(cases: Cases, seen: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingClassifier if cases.classes else ExplainableBoostingRegressor
    return _peer(kind(n_jobs=1), cases.dataset.frame[list(cases.features)], cases, seen, unseen)


METHODS = {"plain": _linlens(lambda run: run), "repair": _linlens(repaired), "boosting": _boosting}
if find_spec("interpret"):
    METHODS["ebm"] = _ebm


def score(cases: Cases, method: Method) -> tuple[float, float]:
    """Held-out RMSE or log loss, and the mean CPU seconds of a fit."""
    predictions, began = np.empty(len(cases)), time.process_time()
    for seen, unseen in make_folds(cases):
        predictions[unseen] = method(cases, seen, unseen)
    return headline_loss(cases, predictions), (time.process_time() - began) / OUTER_FOLDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", default="", help="only names that match")
    parser.add_argument(
        "--methods", nargs="+", choices=list(METHODS)[1:], default=list(METHODS)[1:]
    )
    parser.add_argument("--reference", type=Path, default=Path("../shared/reference"))
    arguments = parser.parse_args()
    names, ratios = arguments.methods, {}
    print(f"| Table | Rows | Plain | {' | '.join(names)} |\n|---|{'--:|' * (len(names) + 2)}")
    for table, frame, target in real_tables(arguments.reference):
        if not re.search(arguments.tables, table):
            continue
        outer = {"seed": OUTER_SEED, "fold_count": OUTER_FOLDS, "find_dependence": False}
        cases = run_spec(from_frame(frame), ModelSpec(target=target, **outer)).cases
        plain, _ = score(cases, METHODS["plain"])
        results = {name: score(cases, METHODS[name]) for name in names}
        ratios[table] = {name: loss / plain for name, (loss, _) in results.items()}
        cells = (f"{loss / plain:.3f} ({seconds:.1f} s)" for loss, seconds in results.values())
        print(f"| {table} | {len(frame):,} | {plain:.4g} | {' | '.join(cells)} |", flush=True)
    for name, own in pd.DataFrame(ratios).iterrows():
        mean = np.exp(np.log(own).mean())
        print(f"{name}: geometric mean {mean:.3f}, worst {own.max():.3f} ({own.idxmax()})")


if __name__ == "__main__":
    main()
