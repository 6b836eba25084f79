"""The part of a run's table that the solvers work on, small enough to answer at once."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.families.binomial import BINOMIAL
from core.families.family import Family
from core.families.gaussian import GAUSSIAN
from core.run import Run
from core.terms.design import Design

# Together these keep hundreds of passes by every solver to about a second.
MAX_ROWS = 2_000
MAX_TERMS = 30


@dataclass(frozen=True)
class Sample:
    X: Floats  # (n, p) without the constant
    y: Floats  # (n,) the response, or 0 and 1
    weights: Floats  # (n,) positive
    family: Family
    intercept: bool = True
    seed: int = 0
    notes: tuple[str, ...] = ()  # how this differs from the run's own fit


def sample_of(run: Run) -> Sample:
    cases, design, spec = run.fitted_cases, run.predictor.design, run.spec
    y, family, notes = cases.response, BINOMIAL if cases.classes else GAUSSIAN, []
    if not (cases.classes or cases.family.quadratic):
        notes.append("The solvers here fit least squares, whose loss has a bound on its curvature.")
    if cases.offset is not None:
        notes.append("They leave out the offset.")
    if len(cases.classes) > 2:
        commonest = int(np.bincount(cases.outcome.astype(np.int64)).argmax())
        y = 1.0 * (cases.outcome == commonest)
        notes.append(f"The commonest class, {cases.classes[commonest]}, is set against the rest.")
    strata = [y == 0, y == 1] if cases.classes else [np.ones(len(y), bool)]
    rows, weights = _draw(strata, spec.seed)
    if cases.weights is not None:
        weights *= cases.weights[rows]
    if len(rows) < len(y):
        balance = ", drawn by class and weighted back to its share" if cases.classes else ""
        notes.append(
            f"For speed, this page uses a seeded sample of {len(rows):,} of the {len(y):,} rows"
            f"{balance}."
        )
    if len(design.terms) > MAX_TERMS:
        notes.append(
            f"For speed, this page uses the first {MAX_TERMS} of the {len(design.terms):,} terms."
        )
    if not spec.method.plain:
        notes.append("The solvers here fit the plain model, with no penalty.")
    X = _leading(design).matrix(cases.dataset.frame, cases.positions[rows])[:, :MAX_TERMS].copy()
    return Sample(X, y[rows], weights, family, spec.intercept, spec.seed, tuple(notes))


def _draw(strata: list[Bools], seed: int) -> tuple[Ints, Floats]:
    """Rows, and how many each stands for. A plain sample could lose a rare class."""
    rng, weights, room = np.random.default_rng(seed), np.zeros(len(strata[0])), MAX_ROWS
    for done, members in enumerate(sorted(map(np.flatnonzero, strata), key=len)):
        size = min(len(members), room // (len(strata) - done))
        weights[rng.choice(members, size, replace=False)] = len(members) / max(size, 1)
        room -= size
    rows = np.flatnonzero(weights)
    return rows, weights[rows]


def _leading(design: Design) -> Design:
    """A design with the same first terms, which spares encoding thousands of other columns."""
    for count, terms in enumerate(accumulate(len(e.terms) for e in design.encoders), 1):
        if terms >= MAX_TERMS:
            return Design(encoders=design.encoders[:count])
    return design
