import numpy as np
import pandas as pd
import pytest

import core

SALES = pd.DataFrame(np.random.default_rng(0).integers(10, 99, (30, 2)), columns=["a", "b"])
SALES.insert(0, "shop", [f"shop {k}" for k in range(30)])


def summary(label, rows, how="sum"):
    return pd.DataFrame([{"shop": label, **rows[["a", "b"]].agg(how)}])


@pytest.mark.parametrize(
    "parts",
    [
        [SALES, summary("YTD", SALES), summary("Average", SALES, "mean")],
        [
            *(SALES[:12], summary("North", SALES[:12])),
            *(SALES[12:], summary("South", SALES[12:])),
            summary("Country", SALES),
        ],
        [SALES.assign(p=0.1, q=0.2, r=0.3), summary("Firm", SALES).assign(p=0.1, q=0.2, r=0.3)],
    ],
)
def test_rows_that_add_up_are_left_out_whatever_their_label(parts, tmp_path):
    pd.concat(parts).to_csv(tmp_path / "t.csv", index=False)
    assert core.read_table(tmp_path / "t.csv").frame.a.tolist() == SALES.a.tolist()
