"""The softmax's residuals, compiled, for one block of rows."""

from numba import uint64

from core.arrays import Floats, Ints
from core.solvers.glm.binomial_kernel import exponential
from core.solvers.kernels import kernel

# Scores further below the best count as this far, so no product of two chances is subnormal.
SATURATED_SCORE = 300.0


@kernel
def softmax_residuals(eta: Floats, labels: Ints, weights: Floats, parts: Floats) -> None:
    """Overwrite the scores (K, rows) with w (p − y). A row's loss is log1p(parts[0]) − parts[1].

    1 − p is summed from the other classes, so it keeps its digits as p nears 1.
    """
    n = uint64(len(labels))
    others, own_scores, best, own_odds = parts[0], parts[1], parts[2], parts[3]
    for i in range(n):
        best[i], others[i] = eta[0, i], 0.0
    for k in range(len(eta)):
        line = eta[k]
        for i in range(n):
            best[i] = line[i] if line[i] > best[i] else best[i]
    for i in range(n):
        own_scores[i] = eta[uint64(labels[i]), i] - best[i]
    for k in range(len(eta)):
        line = eta[k]
        for i in range(n):
            line[i] = exponential(max(line[i] - best[i], -SATURATED_SCORE))
    for i in range(n):
        own_odds[i], eta[uint64(labels[i]), i] = eta[uint64(labels[i]), i], 0.0
    for k in range(len(eta)):
        line = eta[k]
        for i in range(n):
            others[i] += line[i]
    for i in range(n):
        eta[uint64(labels[i]), i] = -others[i]
        best[i] = weights[i] / (own_odds[i] + others[i])
        others[i] += own_odds[i] - 1
    for k in range(len(eta)):
        line = eta[k]
        for i in range(n):
            line[i] *= best[i]
