"""The curves and products that are worth trying, ranked by score tests."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from core.arrays import Floats, Ints
from core.data.cases import Cases
from core.data.cells import numbers
from core.inference.clustered import design_effect
from core.progress import Progress
from core.search.moves import Bend, Move, Product
from core.search.workbench import Scored, Workbench
from core.spec import MAX_KNOTS, ModelSpec, Transform
from core.terms.encoders import CategoryEncoder, NumericEncoder

KNOTS = (3, 4, 5, 7, MAX_KNOTS)
ROWS_PER_KNOT = 10  # with fewer, a spline follows single rows
LOG_SPAN = 3.0  # over a smaller ratio of largest to smallest, a log is all but straight
LONG_TAIL = 4.0  # the top half's span over the bottom half's, past which knots suit the log better
MAX_BENT_COLUMNS, MAX_PAIRED_COLUMNS = 60, 24  # pairs grow with the square
MAX_PRODUCT_TERMS = 24  # more could not be read
ROWS_PER_CELL = 5  # of each level, or pair of levels, in a product
COST_PER_TERM = 3.0  # in χ²: above Akaike's 2, so that the simpler form wins a near tie
BATCH = 64  # candidates scored at once, which bounds memory


@dataclass(frozen=True)
class Ranked:
    move: Move
    statistic: float  # χ² of the score test
    terms: int  # that it adds; one for a swap

    @property
    def merit(self) -> float:
        return self.statistic - COST_PER_TERM * self.terms


def candidates(bench: Workbench, start: Scored, domain: Cases) -> list[Move]:
    """Logs must exist throughout `domain`."""
    columns = _by_promise(bench, start)
    bends = [bend for name in columns[:MAX_BENT_COLUMNS] for bend in _bends(bench, name, domain)]
    paired = [name for name in bench.design.by_column if name in columns[:MAX_PAIRED_COLUMNS]]
    cells = {name: _cells(bench, name) for name in paired}
    given = {frozenset(pair) for pair in start.spec.interactions}
    products = [
        Product((a, b))
        for a, b in combinations(paired, 2)
        if frozenset((a, b)) not in given and _supported(bench, (a, b), cells[a], cells[b])
    ]
    return [*bends, *products]


def ranked(bench: Workbench, now: Scored, moves: list[Move], progress: Progress) -> list[Ranked]:
    found, noise = [], bench.noise(now)
    for done in range(0, len(moves), BATCH):
        batch = moves[done : done + BATCH]
        progress(done / len(moves), "Looking for curves and interactions")
        blocks = [_terms(bench, move, now.spec) for move in batch]
        for move, block, gain in zip(batch, blocks, now.fit.score_statistics(blocks), strict=True):
            replaced = 0
            if isinstance(move, Bend):
                replaced = max(now.spec.splines.get(move.column, 0) - 1, 1)
            effect = design_effect(now.fit.residuals, block.T, bench.cases.clusters)
            found.append(Ranked(move, gain / noise / effect, max(block.shape[1] - replaced, 1)))
    return sorted(found, key=lambda each: -each.merit)


def _terms(bench: Workbench, move: Move, spec: ModelSpec) -> Floats:
    if isinstance(move, Bend):
        return bench.column(move.column, move.transform, move.knots)
    return bench.product(move.columns, spec)


def _by_promise(bench: Workbench, start: Scored) -> list[str]:
    """Columns that matter, alone or through a curve, are the likeliest to interact."""
    spec, promise = start.spec, {}
    for name, encoder in bench.design.by_column.items():
        own = bench.column(name, spec.transforms.get(name), 0)[:, : encoder.main_terms]
        if own.any():
            explained = np.sum(((start.fit.linear * bench.weights) @ own) ** 2) / len(own)
            spread = start.fit.working_weights.mean()
            promise[name] = explained * spread + start.fit.score_statistics([own**2])[0]
    return sorted(promise, key=lambda name: -promise[name])


def _bends(bench: Workbench, name: str, domain: Cases) -> Iterator[Bend]:
    """None for a column that the analyst has already given powers or a spline."""
    encoder, spec = bench.design.by_column[name], bench.cases.spec
    if not isinstance(encoder, NumericEncoder) or name in spec.splines or name in spec.powers:
        return
    values = numbers(bench.cases.column(name))
    values = values[~np.isnan(values)]
    distinct, transform = len(np.unique(values)), encoder.transform
    if distinct < KNOTS[0]:
        return
    if transform is None and encoder.kind == "numeric" and (log := _log(domain, name)):
        yield Bend(name, log)
        low, middle, high = np.quantile(values, [0, 0.5, 1])
        transform = log if high - middle > LONG_TAIL * (middle - low) else None
    most = min(distinct, bench.cases.smallest_class() // ROWS_PER_KNOT)
    for scale in dict.fromkeys([encoder.transform, transform]):
        yield from (Bend(name, scale, knots) for knots in KNOTS if knots <= most)


def _log(domain: Cases, name: str) -> Transform | None:
    """Counts that come down to 1 may come down to 0, so they take log(1 + x)."""
    values = numbers(domain.column(name))
    values = values[~np.isnan(values)]
    low, high = values.min(), values.max()
    shift = low == 0 or (low == 1 and bool((values == values.round()).all()))
    if low < 0 or high + shift < LOG_SPAN * (low + shift):
        return None
    return "log1p" if shift else "log"


def _cells(bench: Workbench, name: str) -> Ints:
    """Each row's level, counting a two-valued number as two levels and other numbers as one."""
    encoder, column = bench.design.by_column[name], bench.cases.column(name)
    if isinstance(encoder, CategoryEncoder):
        return np.maximum(encoder.codes(column), 0)
    levels, codes = np.unique(encoder.encode(column)[0], return_inverse=True)
    return codes if len(levels) == 2 else np.zeros_like(codes)


def _supported(bench: Workbench, pair: tuple[str, str], first: Ints, second: Ints) -> bool:
    """Whether every level has the rows, and both classes, to fix a slope of its own."""
    a, b = (bench.design.by_column[name].main_terms for name in pair)
    if a * b > MAX_PRODUCT_TERMS:
        return False
    cells, size = first * (second.max() + 1) + second, (first.max() + 1) * (second.max() + 1)
    rows = np.bincount(cells, minlength=size)
    fewest = min(np.bincount(cells[own], minlength=size).min() for own in bench.cases.strata)
    return bool(rows.min() >= ROWS_PER_CELL and fewest >= 2)
