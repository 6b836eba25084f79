"""The Poisson's loss and residuals, compiled, for several models on one block of rows."""

import math

import numpy as np

from core.arrays import Floats, Ints
from core.solvers.kernels import kernel

# Above this count, μ − y cancels most of the loss's digits unless it comes from log(μ / y).
LARGE_COUNT = 30
_LOGS = np.log(np.arange(LARGE_COUNT + 1).clip(1))  # that of 0 is only ever multiplied by 0


@kernel
def poisson_residuals(
    eta: Floats,
    means: Floats,
    held_out: Ints,
    y: Floats,
    weights: Floats,
    folds: Ints,
    sums: Floats,
) -> None:
    """Overwrite eta (m, rows) with w (μ − y), zero on held-out rows, and add to `sums` (m, 4)."""
    for model in range(len(eta)):
        line, mean, fold = eta[model], means[model], held_out[model]
        loss = held_out_loss = curvature = total = 0.0
        for i in range(len(y)):
            weight = weights[i] * (folds[i] != fold)
            whole = int(min(y[i], LARGE_COUNT))
            gap = line[i] - (_LOGS[whole] if whole == y[i] else math.log(y[i]))
            excess = y[i] * math.expm1(gap) if y[i] > LARGE_COUNT else mean[i] - y[i]
            line[i] = residual = weight * (mean[i] - y[i])
            loss += weight * (excess - y[i] * gap)
            held_out_loss += (weights[i] - weight) * (excess - y[i] * gap)
            curvature += weight * mean[i]
            total += residual
        sums[model, 0] += loss
        sums[model, 1] += held_out_loss
        sums[model, 2] += curvature
        sums[model, 3] += total
