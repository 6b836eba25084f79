"""Find complete and quasi-complete separation by linear programs.

With aᵢ = ±(1, xᵢ), signed by the class, the rows are separated when some direction d has every
aᵢ·d ≥ 0 and at least one aᵢ·d > 0: the likelihood then rises for ever along d. The programs see
only a working set of rows, which grows until its answer holds for all of them.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy  # which loads each of its packages on first use
from scipy.linalg import null_space, orth

from core.arrays import Bools, Floats, Ints
from core.solvers.linalg.matrix import MEDIAN_ROWS, Columns, Matrix, middle
from core.solvers.linalg.row_blocks import row_blocks

# Rows and directions have unit length, so a smaller product than this is rounding.
ZERO = 1e-9
# A term's part in a unit direction is real above this; the null space is less exact than a row.
TERM_ZERO = 1e-7
# Rows added to the working set each round. Twice the terms is where random labels stop separating.
ROWS_PER_TERM = 4
MIN_NEW_ROWS = 100
# The rows nearest the boundary, this many rounds' worth, are satisfied before all are read again.
DOUBTFUL_BATCHES = 100
# The inverse of the thinnest margin that the fallback program can tell from none.
# Where even that is too degenerate to solve, it asks for a wider one.
MAX_DIRECTIONS = 1e5, 1e3, 30.0
# Dropping culprits one by one costs a program each. This many terms² x rows take half a second.
MAX_PRUNING_WORK = 500_000
# A program takes under ten pivots a term. Far more mean cycling, and the next method takes over.
PIVOTS_PER_TERM = 100
ATTEMPTS = (("highs-ds", False), ("highs-ipm", False), ("highs-ds", True))
# Attempts at a short list of culprits that also holds outside the working set.
CULPRIT_ROUNDS = 4


@dataclass(frozen=True)
class Separation:
    """Which rows can be predicted perfectly, and which terms do it."""

    complete: bool
    rows: Bools  # (n,) every row whose probability goes to 0 or 1
    diverging: Bools  # (p,) terms with no finite estimate
    intercept_diverges: bool
    culprits: tuple[int, ...]  # a few terms that suffice to separate, the main one first
    direction: Floats  # (1 + p,) intercept first: takes `rows` to certainty and moves no other


@dataclass(frozen=True)
class _Cone:
    """The rows aᵢ at unit length, in units that an extreme row cannot distort."""

    X: Columns
    signs: Floats
    terms: Ints  # the columns of X in use
    shift: Floats
    scale: Floats
    intercept: bool

    @property
    def width(self) -> int:
        return len(self.terms) + self.intercept

    def rows(self, which: Ints | slice) -> Floats:
        block = self.X[which]
        a = np.ones((len(block), self.width))
        a[:, self.intercept :] = (block.take(self.terms, axis=1) - self.shift) / self.scale
        length = np.sqrt(np.einsum("ij,ij->i", a, a))
        a *= (self.signs[which] / np.where(length > 0, length, 1))[:, None]
        return a

    def only(self, kept: Ints) -> "_Cone":
        return _Cone(
            self.X, self.signs, self.terms[kept], self.shift[kept], self.scale[kept], self.intercept
        )


@dataclass(frozen=True)
class _Split:
    """The separated rows, and the evidence for them."""

    rows: Bools
    free: Floats  # (width, k) orthonormal directions that leave every other row's score unchanged
    direction: Floats  # (width,) one that separates them
    working: Ints


def is_separated(X: Columns, y: Floats, *, intercept: bool = True) -> bool:
    """Whether the logistic likelihood of y (n,) on X (n, p) has no finite maximum."""
    if _single_causes(X, y, intercept):
        return True
    return bool(_split(_cone(X, y, intercept)).rows.any())


def find_separation(X: Columns, y: Floats, *, intercept: bool = True) -> Separation | None:
    """Describe the separation of y (n,) by X (n, p), or return None if the classes overlap."""
    cone = _cone(X, y, intercept)
    split = _split(cone)
    if not split.rows.any():
        return None
    slopes = split.free[intercept:]
    diverging = np.linalg.norm(slopes, axis=1) > TERM_ZERO
    intercept_diverges = False
    if intercept:
        origin = np.where(diverging, cone.shift / cone.scale, 0.0)
        at_origin = np.linalg.norm(split.free[0] - origin @ slopes)
        intercept_diverges = bool(at_origin > TERM_ZERO * (1 + np.linalg.norm(origin)))
    culprits = _single_causes(X, y, intercept) or _joint_cause(cone, split, diverging)
    slopes = split.direction[intercept:] / cone.scale * diverging
    direction = np.append(intercept * split.direction[0] - cone.shift @ slopes, slopes)
    complete = bool(split.rows.all())
    return Separation(complete, split.rows, diverging, intercept_diverges, culprits, direction)


def has_no_maximum(X: Columns, signs: Floats, *, intercept: bool = True) -> bool:
    """For any family, whose `signs` (n,) say which way each row's η may go for ever."""
    return is_separated(*_both_ways(X, signs), intercept=intercept)


def find_limit(X: Columns, signs: Floats, *, intercept: bool = True) -> Separation | None:
    """`find_separation` for any family."""
    found = find_separation(*_both_ways(X, signs), intercept=intercept)
    return found and replace(found, rows=found.rows[: len(signs)])


def _both_ways(X: Columns, signs: Floats) -> tuple[Columns, Floats]:
    """A row whose η must stay finite is listed once in each class, which holds it still."""
    if not len(held := np.flatnonzero(signs == 0)):
        return X, signs
    rows = np.append(np.arange(len(signs)), held)
    return Matrix.of(X).take(rows).values, np.append(signs, np.ones(len(held)))


def _cone(X: Columns, y: Floats, intercept: bool) -> _Cone:
    n, p = X.shape
    shift = middle(X) if intercept else np.zeros(p)
    # The median distance among rows that differ from the middle at all, so that dummies get 1.
    distances = np.sort(np.abs(X[:: 1 + n // MEDIAN_ROWS] - shift), axis=0)
    ties = (distances == 0).sum(axis=0)
    scale = distances[(ties + len(distances) - 1) // 2, np.arange(p)]
    for j in np.flatnonzero(scale == 0):
        scale[j] = np.abs(X[:, j] - shift[j]).max() or 1.0
    return _Cone(X, np.where(y > 0, 1.0, -1.0), np.arange(p), shift, scale, intercept)


def _split(cone: _Cone) -> _Split:
    """Find the largest separated set.

    Rows that overlap within the working set overlap in the whole table, so each round confines
    the direction to their null space, and settles every row that lies in their span.
    """
    n = len(cone.X)
    batch = max(MIN_NEW_ROWS, ROWS_PER_TERM * cone.width)
    classes = np.flatnonzero(cone.signs > 0), np.flatnonzero(cone.signs < 0)
    working = np.concatenate([rows[:: 1 + len(rows) // batch] for rows in classes])
    free = orth(cone.rows(slice(None)).T, ZERO) if n < cone.width else np.eye(cone.width)
    doubtful, doubtful_rows = working[:0], np.empty((0, cone.width))
    while free.size:
        a = cone.rows(working) @ free
        direction = _widest_direction(a)
        overlapping = a @ direction < 0.5
        if overlapping.any():
            kept = _null_space(a[overlapping])
            free, direction = free @ kept, kept.T @ direction
        if not free.size:
            break
        direction /= np.linalg.norm(direction) or 1.0
        margins = _margins(doubtful_rows @ free, direction)
        margins[np.isin(doubtful, working)] = np.inf
        if margins.min(initial=np.inf) > ZERO:
            margins, spread = np.empty(n), np.zeros((free.shape[1],) * 2)
            for span in row_blocks(n, cone.width):
                a = cone.rows(span) @ free
                margins[span] = _margins(a, direction)
                spread += a.T @ a
            rows = np.isfinite(margins)
            margins[working] = np.inf
            if margins.min() > ZERO:
                # Directions that move no row at all come from aliased columns, not separation.
                return _Split(rows, free @ orth(spread, ZERO**1.5), free @ direction, working)
            doubtful = _lowest(margins, DOUBTFUL_BATCHES * batch)
            doubtful_rows, margins = cone.rows(doubtful), margins[doubtful]
        working = np.concatenate([working, doubtful[_lowest(margins, batch)]])
    return _Split(np.zeros(n, bool), free, np.zeros(cone.width), working)


def _margins(a: Floats, direction: Floats) -> Floats:
    """Rescale projected rows to unit length and score them. Settled rows score infinity."""
    length = np.sqrt(np.einsum("ij,ij->i", a, a))
    a /= np.where(length > ZERO, length, np.inf)[:, None]
    margins: Floats = np.where(length > ZERO, a @ direction, np.inf)
    return margins


def _lowest(margins: Floats, count: int) -> Ints:
    lowest: Ints = np.argpartition(margins, min(count, len(margins) - 1))[:count]
    return lowest.compress(np.isfinite(margins[lowest]))


def _null_space(a: Floats) -> Floats:
    """Directions orthogonal to rows that had unit length before they were projected."""
    triangle = np.linalg.qr(a, mode="r")
    largest = np.linalg.norm(triangle, 2)
    free: Floats = null_space(triangle, ZERO / largest) if largest > ZERO else np.eye(a.shape[1])
    return free


def _widest_direction(a: Floats) -> Floats:
    """A direction with a·d ≥ 1 on every row that can be separated and 0 on the others.

    Solved as its dual, which has one constraint per term: maximise Σu where aᵀ(u + v) = 0,
    0 ≤ u ≤ 1 and v ≥ 0.
    """
    live = np.linalg.norm(a, axis=1) > ZERO
    a = a[live]
    m, width = a.shape
    if m == 0:
        return np.zeros(width)
    if m <= width:
        direction: Floats = np.linalg.lstsq(a, np.ones(m), rcond=TERM_ZERO)[0]
        if np.allclose(a @ direction, 1):
            return direction
    for method, presolve in ATTEMPTS:
        answer = scipy.optimize.linprog(
            np.repeat([-1.0, 0.0], m),
            A_eq=np.hstack([a.T, a.T]),
            b_eq=np.zeros(width),
            bounds=np.repeat([[0, 1], [0, np.inf]], m, axis=0),
            method=method,
            options={"presolve": presolve, "maxiter": PIVOTS_PER_TERM * (width + 10)},
        )
        if answer.success:
            return -np.asarray(answer.eqlin.marginals, dtype=np.float64)
    return _bounded_direction(a)


def _bounded_direction(a: Floats) -> Floats:
    """The primal, for rows so nearly separated that the dual fails: maximise Σt, a·d ≥ t ≤ 1.

    It is slower, but with d bounded it always has an answer. Thinner margins count as overlap.
    """
    m, width = a.shape
    for reach in MAX_DIRECTIONS:
        answer = scipy.optimize.linprog(
            np.append(np.zeros(width), -np.ones(m)),
            A_ub=scipy.sparse.hstack([scipy.sparse.csr_array(-a), scipy.sparse.eye_array(m)]),
            b_ub=np.zeros(m),
            bounds=[(-reach, reach)] * width + [(0, 1)] * m,
        )
        if answer.success:
            return np.asarray(answer.x[:width], dtype=np.float64)
    raise ArithmeticError(f"The linear program for separation failed: {answer.message}")


def _single_causes(X: Columns, y: Floats, intercept: bool) -> tuple[int, ...]:
    """The terms that separate on their own, those that settle the most rows first."""
    n, p = X.shape
    events = y > 0
    if intercept and events.all() == events.any():
        return ()
    low, high = np.full((2, p), np.inf), np.full((2, p), -np.inf)
    matrix = Matrix.of(X)
    for span in row_blocks(*matrix.dense.shape):
        for label in np.unique(events[span]).astype(np.int64):
            least, most = matrix.take(span).take(events[span] == label).extremes()
            low[label], high[label] = np.minimum(low[label], least), np.maximum(high[label], most)
    settled = np.zeros(p, np.int64)
    for below, above in ((high[0], low[1]), (high[1], low[0])):
        for j in np.flatnonzero(below <= above if intercept else (below <= 0) & (above >= 0)):
            if not intercept:
                settled[j] = np.count_nonzero(X[:, j])
            else:
                settled[j] = n if below[j] < above[j] else np.count_nonzero(X[:, j] != below[j])
    return tuple(np.argsort(-settled, kind="stable")[: np.count_nonzero(settled)].tolist())


def _joint_cause(cone: _Cone, split: _Split, diverging: Bools) -> tuple[int, ...]:
    """A few terms that together separate all the separated rows."""
    weight = np.abs(split.direction[cone.intercept :]) * diverging
    candidates, working = np.argsort(-weight, kind="stable"), split.working
    candidates = candidates[diverging[candidates]]
    for _ in range(CULPRIT_ROUNDS):
        wanted = split.rows[working]
        # Terms are offered in doubling numbers, by their weight in the direction found.
        terms, count = None, 2
        while terms is None and count < 2 * len(candidates) + 2:
            terms, count = _sparsest(cone.only(candidates[:count]), working, wanted), 2 * count
        if terms is None:
            break
        if len(terms) ** 2 * len(working) <= MAX_PRUNING_WORK:
            for term in terms[::-1]:
                if term in terms:
                    fewer = _sparsest(cone.only(terms[terms != term]), working, wanted)
                    terms = terms if fewer is None else fewer
        achieved = _split(cone.only(terms))
        if achieved.rows.sum() >= split.rows.sum():
            return tuple(terms.tolist())
        # Rows that refute these terms join the evidence for the next attempt.
        working = np.union1d(working, achieved.working)
    return tuple(candidates.tolist())


def _sparsest(cone: _Cone, working: Ints, wanted: Bools) -> Ints | None:
    """Terms of the least-L1 direction that separates the wanted rows, the largest first."""
    if cone.width == 0:
        return None
    a = cone.rows(working)
    cost = np.ones(cone.width)
    cost[: cone.intercept] = 0
    options = {"presolve": False, "maxiter": PIVOTS_PER_TERM * (cone.width + 10)}
    answer = scipy.optimize.linprog(
        np.tile(cost, 2), A_ub=np.hstack([-a, a]), b_ub=-1.0 * wanted, options=options
    )
    if not answer.success:
        return None
    size = np.abs(answer.x[: cone.width] - answer.x[cone.width :])[cone.intercept :]
    used = np.count_nonzero(size > ZERO * size.max(initial=0))
    return cone.terms[np.argsort(-size, kind="stable")[:used]]
