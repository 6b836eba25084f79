"""Planted-fault tables for scoring linear and logistic model diagnostics.

Labels describe a main-effects fit of ``y`` on every other column. A check in neither
``present`` nor ``absent`` is not scored: either verdict would be defensible there.
Recipes work in standard units (noise SD 1) and put the culprit, if any, in column 0.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]
Task = Literal["regression", "binary", "family"]
SHARED = frozenset(
    {"curvature", "interaction", "influence", "autocorrelation", "collinearity", "conditioning"}
    | {"sign_flip", "leakage", "overfitting", "unstable_selection", "weak_signal", "convergence"}
    | {"missing_data", "clustering", "duplicates", "missing_codes"}
)
CHECKS: dict[Task, frozenset[str]] = {
    "regression": SHARED | {"funnel", "heavy_tails", "target_type"},
    "family": SHARED
    | {"funnel", "heavy_tails", "separation", "target_type"}
    | {"dispersion", "excess_zeros", "proportional_odds"},
    "binary": SHARED | {"separation", "miscalibration"},
}
ALL, SMALL, BIG, HUGE = (100, 1_000, 50_000), (100,), (1_000, 50_000), (50_000,)


class Draft:
    """A healthy linear problem (3-10 features, signal SD 1-2) for a recipe to damage."""

    def __init__(self, n: int, rng: np.random.Generator) -> None:
        self.n, self.rng, p = n, rng, int(rng.integers(3, 11))
        self.x: Array = rng.normal(size=(n, p))
        self.z: Array = self.x[:, 0]  # a view: the culprit column
        self.e: Array = rng.normal(size=n)
        beta = rng.uniform(0.5, 1.5, p) * rng.choice([-1, 1], p)
        self.beta: Array = beta * rng.uniform(1, 2) / np.linalg.norm(beta)
        self.sort_by_target = False
        self.text: NDArray[np.str_] | None = None  # if set, replaces column 0
        self.extra: dict[str, NDArray[np.generic]] = {}  # more columns, as they are
        self.rows: NDArray[np.int64] | None = None  # if set, the rows that the table shows

    def mean(self, *first: float) -> Array:
        """Return the linear predictor, after overriding the leading coefficients."""
        self.beta[: len(first)] = first
        return self.x @ self.beta

    def index(self) -> Array:
        """Return the linear predictor scaled to unit variance."""
        return self.mean() / float(np.linalg.norm(self.beta))

    def coin(self, logit: Array, ceiling: float = 1.0) -> Array:
        """Draw 0/1 outcomes."""
        return np.where(self.rng.random(self.n) < ceiling / (1 + np.exp(-logit)), 1.0, 0.0)

    def vary(self) -> None:
        """Give all columns but the first two other distributions, with the same mean and SD."""
        draws = (
            lambda: self.rng.uniform(-1, 1, self.n) * 3**0.5,
            lambda: self.rng.exponential(size=self.n) - 1,
            lambda: (self.rng.poisson(3, self.n) - 3) / 3**0.5,
            lambda: self.rng.choice([-1.0, 1.0], self.n),
            lambda: self.rng.laplace(size=self.n) / 2**0.5,
        )
        for column in range(2, len(self.beta)):
            self.x[:, column] = draws[self.rng.integers(len(draws))]()

    def widen(self, columns: int) -> None:
        """Add columns that have no effect."""
        self.x = np.column_stack([self.x, self.rng.normal(size=(self.n, columns))])
        self.z, self.beta = self.x[:, 0], np.append(self.beta, np.zeros(columns))

    def levels(self, shares: list[float], effects: list[float]) -> Array:
        """Make column 0 text and column 1 a 0/1 flag; return the linear predictor."""
        codes = self.rng.choice(len(shares), self.n, p=shares)
        self.text = np.array(["east", "north", "south", "west"])[codes]
        self.x[:, 1] = self.x[:, 1] > 0.5
        return np.asarray(self.mean(0) + np.array(effects)[codes], dtype=float)


@dataclass(frozen=True)
class Scenario:
    """One kind of table and the verdicts it must and must not receive."""

    task: Task
    present: frozenset[str]
    visible: frozenset[str]  # must be at least a note
    absent: frozenset[str]
    sizes: tuple[int, ...]
    recipe: Callable[[Draft], Array]
    has_culprit: bool
    options: dict[str, str]  # of the fit


SCENARIOS: dict[str, Scenario] = {}


def add(
    name: str,
    recipe: Callable[[Draft], Array],
    labels: str = "",
    sizes: tuple[int, ...] = ALL,
    **options: str,
) -> None:
    """Register a scenario.

    In labels, +id must be a problem, ~id at least a note, ?id is unscored, and @ marks a culprit.
    """
    task: Task = "binary" if name.startswith("logit_") else "family" if options else "regression"
    present, visible, free = (frozenset(w[1:] for w in labels.split() if w[0] == c) for c in "+~?")
    absent = CHECKS[task] - present - visible - free
    SCENARIOS[name] = Scenario(
        task, present, visible, absent, sizes, recipe, "@" in labels, options
    )


def make(name: str, n: int, seed: int) -> tuple[pd.DataFrame, str | None]:
    """Return a table with target ``y`` and the name of the column at fault, if there is one."""
    scenario = SCENARIOS[name]
    rng = np.random.default_rng([zlib.crc32(name.encode()), n, seed])
    draft = Draft(n, rng)
    y = scenario.recipe(draft)
    order = rng.permutation(len(draft.beta)).tolist()
    table = {}
    for position, source in enumerate(order, start=1):
        column = draft.x[:, source]
        if source == 0 and draft.text is not None:
            table[f"x{position}"] = draft.text
        elif np.isin(column, (0, 1)).all():
            table[f"x{position}"] = column.astype(int)
        else:
            table[f"x{position}"] = (column + rng.uniform(0, 5)) * 10 ** rng.uniform(-2, 3)
    table["y"] = y.astype(int) if scenario.task == "binary" else y
    if scenario.task == "regression":
        table["y"] = y * 10 ** rng.uniform(-1, 3)
    frame = pd.DataFrame(draft.extra | table)
    if draft.rows is not None:
        frame = frame.iloc[draft.rows].reset_index(drop=True)
    if draft.sort_by_target:
        frame = frame.sort_values("y", ignore_index=True)
    return frame, f"x{order.index(0) + 1}" if scenario.has_culprit else None
