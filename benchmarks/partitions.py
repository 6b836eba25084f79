"""`linlens check` on folders of Parquet files that grow past what it holds in memory.

python -m benchmarks.partitions [--rows 5000000 20000000] [--kinds regression binary]
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.whole_job import timed_check

FILE_ROWS, COLUMNS = 500_000, 20


def write(path: Path, seed: int, kind: str) -> None:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(FILE_ROWS, COLUMNS - 1))
    y = X @ np.linspace(-0.3, 0.3, COLUMNS - 1) + rng.logistic(size=FILE_ROWS)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y > 0 if kind == "binary" else y)
    frame.to_parquet(path, use_dictionary=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[5_000_000, 20_000_000])
    parser.add_argument("--kinds", nargs="*", default=["regression", "binary"])
    options = parser.parse_args()
    print("| Target | Rows | Time | Peak | Passes | Sums moved |\n" + "|---" * 6 + "|")
    for kind in options.kinds:
        with tempfile.TemporaryDirectory() as folder:
            for rows in sorted(options.rows):
                for place in range(len(list(Path(folder).iterdir())), rows // FILE_ROWS):
                    write(Path(folder) / f"{place}.parquet", place, kind)
                seconds, peak, printed = timed_check(Path(folder))
                counts = json.loads(printed)["rows"]
                print(
                    f"| {kind} | {rows:,} | {seconds:.0f} s | {peak:.2f} GB | {counts['passes']} | "
                    f"{counts['moved'] / 1e6:.0f} MB |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
