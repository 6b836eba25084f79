"""Narrowing many columns to a few. Every fold screens its own training rows."""

import numpy as np

from core.data.cases import Cases
from core.methods import L1_RATIOS
from core.models.tuning import inner_partition, tune
from core.records import Record
from core.solvers.linalg.row_blocks import row_blocks
from core.terms.design import Design
from core.terms.model_data import ModelData

NEAR_DUPLICATE = 0.95  # a VIF above 10 from one partner alone
CORRELATION_ROWS = 5_000  # enough to tell 0.95 from 0.9


class ScreeningStep(Record):
    step: str
    removed: dict[str, str]  # column -> why


def screen(cases: Cases) -> tuple[Design, tuple[ScreeningStep, ...]]:
    steps = []
    data = ModelData.of(cases.revised(screen=False))
    for title, find in (
        ("Constants", _constants),
        ("Near-duplicates", _near_duplicates),
        ("Lasso", _unselected),
    ):
        removed = {k: why for k, why in find(data).items() if k not in cases.spec.focus}
        kept = tuple(name for name in data.cases.features if name not in removed)
        if kept and removed:
            data = ModelData.of(data.cases.under(data.spec.keeping(kept)))
        steps.append(ScreeningStep(step=title, removed=removed if kept else {}))
    return data.design, tuple(steps)


def learn_design(cases: Cases, wider: Design | None = None) -> Design:
    return screen(cases)[0] if cases.spec.screen else Design.learn(cases, wider)


def _columns_of(data: ModelData, terms: list[int]) -> set[str]:
    return {name for term in terms for name in data.design.term_groups[term].columns}


def _constants(data: ModelData) -> dict[str, str]:
    varying = _columns_of(data, np.flatnonzero(data.matrix.ranges()).tolist())
    return {name: "never changes" for name in data.cases.features if name not in varying}


def _near_duplicates(data: ModelData) -> dict[str, str]:
    """Of two columns that nearly agree, the earlier one stays."""
    groups = [g for g in data.design.groups if g.name in data.design.by_column]
    groups = [g for g in groups if not g.categorical or len(g.indices) == 1]
    rows = np.random.default_rng(data.spec.seed).permutation(len(data.cases))
    firsts = np.array([group.indices[0] for group in groups], dtype=np.int64)
    values = data.matrix[rows[:CORRELATION_ROWS], firsts]
    values -= values.mean(axis=0)
    lengths = np.linalg.norm(values, axis=0)
    values /= np.where(lengths > 0, lengths, 1)
    kept, removed = np.ones(len(groups), dtype=np.bool_), {}
    for span in row_blocks(len(groups), len(groups)):
        for j, row in enumerate(values[:, span].T @ values[:, : span.stop], start=span.start):
            sizes = np.abs(row[:j]) * kept[:j]
            if j and sizes.max() >= NEAR_DUPLICATE:
                twin, kept[j] = int(sizes.argmax()), False
                removed[groups[j].name] = f"repeats {groups[twin].name} (r = {row[twin]:.3f})"
    return removed


def _unselected(data: ModelData) -> dict[str, str]:
    partition = inner_partition(data)
    if partition is None:
        return {}
    lasso = tune(partition, ("lasso",), L1_RATIOS["elastic_net"])["lasso"]
    # If the best Lasso keeps nothing, go on to the first column that it would admit.
    later = lasso.path.coefficients[lasso.best :]
    used = np.count_nonzero(np.atleast_3d(later), axis=2)  # with several classes, by any of them
    chosen = _columns_of(data, np.flatnonzero(used[used.any(axis=1).argmax()]).tolist())
    return {name: "left at zero" for name in data.cases.features if name not in chosen}
