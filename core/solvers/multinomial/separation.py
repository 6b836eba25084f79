"""Whether the multinomial likelihood has a finite maximum, and which classes stand apart."""

import numpy as np

from core.arrays import Floats, Ints
from core.solvers.glm.separation import Separation, find_separation, is_separated
from core.solvers.linalg.matrix import Columns, middle

# The joint program has a row for each row and rival class, and a term for each coefficient.
# Within these limits it takes about a second.
MAX_JOINT_TERMS = 150
MAX_JOINT_CELLS = 5_000_000


def separable_classes(
    X: Columns, y: Floats, classes: int, *, intercept: bool = True
) -> dict[int, Separation]:
    """The classes of y (n,) that X (n, p) separates from the rest, wholly or in part."""
    found = {
        k: find_separation(X, (y == k).astype(float), intercept=intercept)
        for k in range(classes)
        if (y == k).any()
    }
    return {k: separation for k, separation in found.items() if separation is not None}


def classes_separated(X: Columns, labels: Ints, classes: int, intercept: bool) -> bool | None:
    """Whether the likelihood rises for ever in some direction; None if too large to settle.

    One class apart from the rest is enough but not needed: groups of classes can part as well.
    """
    n, p = X.shape
    terms = (classes - 1) * (p + intercept)
    if terms <= MAX_JOINT_TERMS and n * (classes - 1) * terms <= MAX_JOINT_CELLS:
        Z = np.column_stack([np.ones(n), X[:] - middle(X)]) if intercept else X[:]
        rows, rivals = np.nonzero(labels[:, None] != np.arange(classes))
        contrasts = np.eye(classes)[labels[rows], 1:] - np.eye(classes)[rivals, 1:]
        leads = (contrasts[:, :, None] * Z[rows, None]).reshape(len(rows), terms)
        return is_separated(leads, np.ones(len(rows)), intercept=False)
    for k in np.argsort(np.bincount(labels, minlength=classes)):  # rare classes part most often
        if is_separated(X, (labels == k).astype(float), intercept=intercept):
            return True
    return None
