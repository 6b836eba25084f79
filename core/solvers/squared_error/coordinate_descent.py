"""Lasso and elastic net paths from a Gram matrix.

Minimises ½ - cᵀb + ½ bᵀGb + l1 |b|₁ + ½ l2 |b|², for G (p, p) and c (p,) of a target of length 1.
A sweep of soft thresholding lets columns in; the non-zero ones are then solved for together, so
that high correlation, which stalls plain coordinate descent, costs nothing extra.
"""

import numpy as np

from core.arrays import Floats, Ints
from core.solvers.kernels import inner_kernel, kernel
from core.solvers.linalg.cholesky_updates import append, backward, forward, remove
from core.solvers.squared_error.standardised import Slopes

# The objective is proved to be within this share of its minimum.
RELATIVE_GAP = 1e-9
# A small objective gap alone would leave the coefficients with only four or five digits.
MAX_VIOLATION = 1e-8
# Rounding in a gradient, as a share of the terms summed. Nothing smaller can be asked for.
ROUNDING = 2e-15
# Past this squared size of the terms, rounding in G itself can cost more than the gap allows.
MAX_SQUARED_TERMS = 1e9
# Keeps the factor defined for aliased columns. Steps then run along the aliased direction until a
# coefficient reaches zero. It shapes the steps only, not the solution.
JITTER = 1e-13
# Two or three rounds are usual; many more mean that rounding has taken over.
MAX_ROUNDS = 100
MAX_CONJUGATE_STEPS = 30
# A full step in one column hides its duplicates, so they enter one a round. After this many
# rounds the steps are cut short, which lets them in together.
PATIENT_ROUNDS = 8
SHORT_STRIDE = 1e-3
# While columns still enter, the solve need only shrink the violation by this much.
ROUGH_SOLVE = 0.03
# The factor is rebuilt once its ridge is this many times the current one, and the extra steps that
# this has cost come to a rebuilding, which costs about one step for every few columns.
STALE_RIDGE, MAX_STALENESS, STEPS_PER_REBUILD = 2.0, 1e3, 12


class Descent:
    """Solutions for one Gram matrix. Each starts from the last, and from its factor."""

    def __init__(self, gram: Floats, start: Floats) -> None:
        p = len(start)
        self._gram, self._slopes = gram, start.copy()
        self._space = np.empty((p, p)), np.empty(p, dtype=np.int64), np.empty((7, p)), np.zeros(3)

    def follow(self, xty: Floats, l1: Floats, l2: Floats) -> Slopes:
        """Along decreasing penalties l1 > 0 and l2 ≥ 0, both (L,)."""
        values, gaps = np.empty((len(l1), len(xty))), np.empty(len(l1))
        converged = follow_path(self._gram, xty, l1, l2, self._slopes, *self._space, values, gaps)
        return Slopes(values, gaps, converged)


def descend(gram: Floats, xty: Floats, l1: Floats, l2: Floats, start: Floats) -> Slopes:
    return Descent(gram, start).follow(xty, l1, l2)


@kernel
def follow_path(
    gram: Floats,
    xty: Floats,
    l1s: Floats,
    l2s: Floats,
    b: Floats,
    factor: Floats,
    members: Ints,
    work: Floats,
    state: Floats,
    values: Floats,
    gaps: Floats,
) -> bool:
    """Fill in values and gaps. `state` is the factor's ridge, size and wasted steps, or zeros."""
    p = len(xty)
    scratch, gradient, factored, lengths = work[1], work[4], work[5], work[6]
    longest = 1.0
    for j in range(p):
        lengths[j] = np.sqrt(gram[j, j])
        longest = lengths[j] if lengths[j] > longest else longest
    jitter = JITTER * longest * longest
    ridge, size, wasted = state[0], int(state[1]), int(state[2])
    converged = longest * longest <= MAX_SQUARED_TERMS
    _gradient(gram, xty, b, gradient)
    for step in range(len(l1s)):
        l1, l2 = l1s[step], l2s[step]
        curvature = l2 if l2 > jitter else jitter
        stale = ridge > STALE_RIDGE * curvature and wasted * STEPS_PER_REBUILD >= size
        if stale or not size or ridge > MAX_STALENESS * curvature:
            ridge, size, wasted = curvature, 0, 0
        for attempt in range(MAX_ROUNDS):
            worst, allowed = _violation(xty, lengths, b, gradient, l1, l2, longest)
            if worst <= allowed or attempt == MAX_ROUNDS - 1:
                break
            # The old columns move first, or their neighbours would enter in their stead.
            stride = 1.0 if attempt < PATIENT_ROUNDS else SHORT_STRIDE
            settled = attempt > 0 and not _sweep(gram, b, gradient, l1, l2, allowed, stride)
            for j in range(p):
                factored[j] = 0.0
            for i in range(size):
                factored[members[i]] = 1.0
            for j in range(p):
                if b[j] != 0 and factored[j] == 0:
                    members[size] = j
                    append(factor, members, size, gram, ridge, scratch)
                    size += 1
            goal = ROUGH_SOLVE * (allowed if settled else worst)
            extra = curvature - ridge
            size, steps = _solve_signed(factor, members, size, b, l1, l2, extra, goal, work)
            wasted += steps - 1
            _gradient(gram, xty, b, gradient)
        gaps[step], terms = worst, 0.0
        for j in range(p):
            values[step, j] = b[j]
            terms += lengths[j] * abs(b[j])
        converged &= worst <= allowed and terms * terms <= MAX_SQUARED_TERMS
    state[0], state[1], state[2] = ridge, size, wasted
    return converged


@inner_kernel
def _gradient(gram: Floats, xty: Floats, b: Floats, gradient: Floats) -> None:
    """gradient ← c - Gb, afresh so that rounding does not build up. Rows go two at a time."""
    p = len(b)
    for j in range(p):
        gradient[j] = xty[j]
    waiting = -1
    for i in range(p):
        if b[i] != 0 and waiting < 0:
            waiting = i
        elif b[i] != 0:
            first, second = b[waiting], b[i]
            for j in range(p):
                gradient[j] -= first * gram[waiting, j] + second * gram[i, j]
            waiting = -1
    if waiting >= 0:
        first = b[waiting]
        for j in range(p):
            gradient[j] -= first * gram[waiting, j]


@inner_kernel
def _violation(
    xty: Floats, lengths: Floats, b: Floats, gradient: Floats, l1: float, l2: float, longest: float
) -> tuple[float, float]:
    """The largest entry of the least subgradient v, and how large it may be.

    The objective f exceeds its minimum by at most 2 f |v|∞ / l1, and by at most p |v|∞² / 2 l2.
    """
    worst, terms, objective = 0.0, 1.0, 0.5
    for j in range(len(b)):
        if b[j] == 0:
            excess = abs(gradient[j]) - l1
        else:
            excess = abs(gradient[j] - l2 * b[j] - (l1 if b[j] > 0 else -l1))
            terms += lengths[j] * abs(b[j])
            objective += l1 * abs(b[j]) + 0.5 * b[j] * (l2 * b[j] - xty[j] - gradient[j])
        worst = worst if excess <= worst else excess
    allowed = 0.5 * RELATIVE_GAP * l1
    by_curvature = np.sqrt(2 * l2 * RELATIVE_GAP * abs(objective) / len(b))
    if by_curvature > allowed:
        allowed = by_curvature if by_curvature < MAX_VIOLATION else MAX_VIOLATION
    rounding = ROUNDING * longest * terms
    return worst, allowed if allowed > rounding else rounding


@inner_kernel
def _sweep(
    gram: Floats, b: Floats, gradient: Floats, l1: float, l2: float, slack: float, stride: float
) -> bool:
    """Soft-threshold each coefficient that is zero and should not be. True if there was one."""
    moved = False
    for i in range(len(b)):
        if b[i] == 0 and abs(gradient[i]) - l1 > slack:
            value = stride * (gradient[i] - (l1 if gradient[i] > 0 else -l1)) / (gram[i, i] + l2)
            b[i], moved = value, True
            for j in range(len(b)):
                gradient[j] -= value * gram[i, j]
    return moved


@inner_kernel
def _solve_signed(
    factor: Floats,
    members: Ints,
    size: int,
    b: Floats,
    l1: float,
    l2: float,
    extra: float,
    goal: float,
    work: Floats,
) -> tuple[int, int]:
    """Minimise over the members with their signs fixed, dropping those that reach zero.

    The Hessian is RᵀR + extra I. Conjugate gradients preconditioned by R take one step when extra
    is zero and a few otherwise, which spares a factorisation per penalty. Returns the new size,
    and the steps since it last changed.
    """
    residual, solved, direction, image, gradient = work[0], work[1], work[2], work[3], work[4]
    for i in range(size):
        j = members[i]
        residual[i] = gradient[j] - l2 * b[j] - (l1 if b[j] > 0 else -l1)
        direction[i] = image[i] = 0.0
    previous, steps = np.inf, 0
    while size > 0 and steps < MAX_CONJUGATE_STEPS:
        for i in range(size):
            solved[i] = residual[i]
        forward(factor, size, solved)
        energy = 0.0
        for i in range(size):
            energy += solved[i] * solved[i]
        backward(factor, size, solved)
        memory, bend = energy / previous, 0.0
        for i in range(size):
            direction[i] = solved[i] + memory * direction[i]
            image[i] = residual[i] + memory * image[i]  # RᵀR direction, without a product
            bend += direction[i] * (image[i] + extra * direction[i])
        if not bend > 0:
            break
        length, blocked = energy / bend, -1
        for i in range(size):
            value = b[members[i]]
            if value * (value + length * direction[i]) <= 0:
                length, blocked = -value / direction[i], i
        worst = 0.0
        for i in range(size):
            value = b[members[i]]
            moved = value + length * direction[i]
            b[members[i]] = moved if moved * value > 0 and i != blocked else 0.0
            residual[i] -= length * (image[i] + extra * direction[i])
            worst = worst if abs(residual[i]) <= worst else abs(residual[i])
        previous, steps = energy, steps + 1
        for place in range(size - 1, -1, -1):
            if b[members[place]] == 0:
                remove(factor, members, size, place, solved)
                size -= 1
                for i in range(place, size):
                    residual[i] = residual[i + 1]
                previous, steps = np.inf, 0
        if worst <= goal:
            break
    return size, steps
