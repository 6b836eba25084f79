"""How closely single columns follow a target, whatever their units or shape."""

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints

CROSS_FITS = 5


def ranks(values: Floats) -> Floats:
    """Down each column. Ties share their average rank."""
    # Not scipy.stats, which takes 20 MB to import.
    return pd.DataFrame(values).rank().to_numpy(np.float64, copy=True).reshape(values.shape)


def correlations(X: Floats, y: Floats, weights: Floats | None = None) -> Floats:
    """Of each column of X (n, p) with y (n,); 0 where either is constant."""
    w = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    X, y = X - X[0], y - y[0]  # makes a constant exactly zero
    X, y = X - w @ X, y - w @ y
    scale = np.sqrt((w @ X**2) * (w @ y**2))
    return np.asarray(np.clip((w * y) @ X / np.where(scale > 0, scale, np.inf), -1, 1))


def level_means(codes: Ints, y: Floats, weights: Floats | None, seed: int | None) -> Floats:
    """Each row's level's mean of y (n,). With a seed, from other rows, so none predicts itself."""
    w = np.ones(len(y)) if weights is None else weights
    cells, parts = codes, 1
    if seed is not None:
        parts = CROSS_FITS
        cells = codes * parts + np.random.default_rng(seed).permutation(len(y)) % parts
    size = (int(codes.max()) + 1) * parts
    sums, totals = (np.bincount(cells, v, size).reshape(-1, parts) for v in (w * y, w))
    if seed is not None:
        sums, totals = (each.sum(axis=1, keepdims=True) - each for each in (sums, totals))
    means = np.full(sums.shape, np.average(y, weights=w))
    np.divide(sums, totals, out=means, where=totals > 0)
    return np.asarray(means.ravel()[cells])
