"""Seeded samples of rows, for work that needs no more."""

import numpy as np

from core.arrays import Ints


def sample_rows(rows: int, most: int, seed: int = 0) -> Ints:
    """All positions or, when there are too many, a seeded sample in ascending order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False, shuffle=False))
