"""Shared by the tests of the store, the runner and the server."""

import numpy as np
import pandas as pd
import sqlalchemy as sa

from benchmarks.stack.services import wait_for
from core.data.dataset import Dataset
from dashboard.store.database import Database
from dashboard.store.schema import metadata

CSV = b"x,y\n1,2.5\n2,3.5\n3,7\n"


def database_url(folder):
    return f"sqlite:///{folder / 'store.sqlite'}"


def numbers(rows=40):
    values = np.random.default_rng(0).normal(size=(rows, 2))
    frame = pd.DataFrame({"x": values[:, 0], "y": values.sum(axis=1)})
    return Dataset("numbers.csv", frame, {"x": "numeric", "y": "numeric"}, frame.index + 2)


def filled_tables(url):
    """Row counts of the SQL tables that are not empty, but for the one that never is."""
    database = Database(url)
    counts = {
        name.removeprefix("linlens_"): database.rows(
            sa.select(sa.func.count().label("n")).select_from(table)
        )[0]["n"]
        for name, table in metadata.tables.items()
        if name != "linlens_keys"
    }
    database.engine.dispose()
    return {name: count for name, count in counts.items() if count}


def finished(workspace, job_id):
    wait_for(lambda: not workspace.job(job_id).active, "the job to end")
    return workspace.job(job_id)
