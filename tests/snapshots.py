"""Whole runs, kept so that a change in any result is seen and is made on purpose.

`python -m tests.snapshots` writes them again. Read the difference before committing it.
"""

import json
import math
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import core
from benchmarks import planted

FILE = Path(__file__).parent / "fixtures" / "snapshots.json"
FIXED = {"penalty": 0.02}
MODELS = [
    *(
        ("regression", {"model": m} | (FIXED if m != "ols" else {}))
        for m in ("ols", "ridge", "lasso", "elastic_net")
    ),
    *(("binary", {"model": m}) for m in ("logistic", "firth", "lda")),
    ("binary", {"model": "elastic_net"} | FIXED),
    *(("multiclass", {"model": m}) for m in ("softmax", "lda", "ovr", "ovo", "ecoc")),
    *(("multiclass", {"model": m} | FIXED) for m in ("ridge", "lasso", "ovr")),
    ("multiclass", {"model": "softmax", "imbalance": "weights"}),
    ("multiclass", {"model": "ovo", "imbalance": "smote"}),
]


def table(task, n=240):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"]).assign(
        g=rng.choice(["u", "v"], n)
    )
    score = frame.a - frame.b + rng.logistic(size=n)
    labels = np.array(["low", "middle", "top"])[np.digitize(score, [0, 1.5])]
    return frame.assign(y={"regression": score, "binary": score > 1, "multiclass": labels}[task])


def name_of(task, options):
    return "-".join(map(str, [task, *options.values()]))


def _of_model(task, options):
    return core.diagnose(table(task), "y", fold_count=3, **options)


def _of_planted(name):
    return core.diagnose(planted.make(name, 300, 0)[0], "y", **planted.SCENARIOS[name].options)


RUNS = {name_of(*setting): partial(_of_model, *setting) for setting in MODELS}
RUNS |= {name: partial(_of_planted, name) for name in planted.SCENARIOS}


def snapshot(run):
    """One entry for each number or sentence, by its place in the run."""
    result = run.to_dict()
    entries = {"verdict": result["verdict"], "notes": " ".join(result["notes"])}
    for part in ("statistics", "validation"):
        entries |= {f"{part} {k}": v for k, v in result[part].items() if not isinstance(v, dict)}
    for row in result["coefficients"]:
        place = " ".join(filter(None, [row["term"], row.get("class")]))
        entries |= {f"{place} {k}": row[k] for k in ("estimate", "low") if k in row}
    entries |= {f"loss of {row['model']}": row["loss"] for row in result["comparison"]}
    for finding in run.findings:
        entries[finding.check] = finding.status
        if finding.status in ("problem", "note"):
            remedies = "".join(f" [{remedy.label}]" for remedy in finding.remedies)
            entries[finding.check] += f": {finding.headline}{remedies}"
    return {k: float(f"{v:.7g}") if isinstance(v, float) else v for k, v in entries.items()}


def differences(one, other):
    def same(a, b):
        if isinstance(a, list) and isinstance(b, list):
            return len(a) == len(b) and all(map(same, a, b))
        numbers = isinstance(a, float) and isinstance(b, float)
        return math.isclose(a, b, rel_tol=1e-4, abs_tol=1e-6) if numbers else a == b

    pairs = {place: (one.get(place), other.get(place)) for place in one | other}
    return {place: pair for place, pair in pairs.items() if not same(*pair)}


if __name__ == "__main__":
    runs = {name: snapshot(make()) for name, make in RUNS.items()}
    FILE.write_text(json.dumps(runs, indent=0, ensure_ascii=False) + "\n", encoding="utf-8")
