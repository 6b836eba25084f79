"""The pairs of columns whose joint effect a fit misses, each judged against its rival causes."""

from dataclasses import dataclass, field, replace

import numpy as np

from core.arrays import Floats, Ints
from core.checks.common.significance import PAIR_LEVEL, SURE, VISIBLE
from core.checks.shape.curve_search import Curves, MissedCurve, plain_curves, search_curves
from core.checks.shape.rescaling import logged_target
from core.checks.shape.sample import Axis, ShapeSample, Unjudged
from core.findings import Remedy
from core.fitting.fit import Fit
from core.inference.score_test import ScoreTest, score_test
from core.inference.working_fit import WorkingFit
from core.terms.splines import natural_spline, spline_knots
from core.wording import listing

TESTED_PAIRS = 4  # the best of the screening get the full tests
MAX_PAIRS = 3
MAX_SCREENED_TERMS = 250  # the screening's cost grows with the square of this
# A category's commonest levels get an effect of their own; the rest share the commonest one's.
MIN_LEVELS, MAX_LEVELS, ROWS_PER_LEVEL, MIN_LEVEL_ROWS = 4, 12, 30, 5
LOG_SCALE = "effects that multiply rather than add"
OUTWEIGHS = 2.0  # times the share of the loss that the lesser fault would remove


@dataclass(frozen=True, eq=False)
class Side:
    axis: Axis
    terms: Floats  # (k, n), centred


@dataclass(frozen=True, eq=False)
class Pair:
    sides: tuple[Side, Side]
    gain: ScoreTest
    tried: int
    model: WorkingFit  # what the gain is measured against
    material: bool
    cause: str = ""  # what explains the pair away, if anything does
    cure: Remedy | None = None  # for that cause
    _refits: list[WorkingFit] = field(default_factory=list, repr=False)

    @property
    def columns(self) -> tuple[str, str]:
        return self.sides[0].axis.columns[0], self.sides[1].axis.columns[0]

    @property
    def name(self) -> str:
        return " and ".join(self.columns)

    @property
    def products(self) -> Floats:
        return products_of(self.sides)

    @property
    def joined(self) -> WorkingFit:
        """`model` with the pair added. Revised copies of the pair share the one refit."""
        if not self._refits:
            self._refits.append(self.model.adding(self.products))
        return self._refits[0]

    def added_to(self, model: WorkingFit) -> WorkingFit:
        return self.joined if model is self.model else model.adding(self.products)

    @property
    def p_value(self) -> float:
        return min(1.0, self.gain.p_value * self.tried)

    @property
    def sure(self) -> bool:
        return self.material and self.p_value < PAIR_LEVEL

    @property
    def visible(self) -> bool:
        # The robust test has little power in few rows, so here it need only not object.
        hinted = self.gain.p_classical * self.tried < SURE and self.gain.p_robust < SURE
        return self.material and (self.p_value < VISIBLE or hinted)


@dataclass(frozen=True, eq=False)
class Interactions:
    sample: ShapeSample
    candidates: tuple[Pair, ...]  # as first tested, the strongest first
    found: tuple[Pair, ...]  # visible, and explained by nothing else
    explained: tuple[Pair, ...]  # visible until their `cause` is allowed for
    model: WorkingFit  # the sample's, with the found pairs added
    basis: str  # a sentence if only some columns were tried


def missed_interactions(fit: Fit) -> Interactions | Unjudged:
    curves = fit.once(plain_curves)
    if isinstance(curves, Unjudged):
        return curves
    sample = curves.sample
    every = [side for axis in sample.columns if (side := side_of(axis)) is not None]
    sides = _strongest(every, sample.model)
    places = {side.axis.columns[0]: place for place, side in enumerate(sides)}
    untried = np.triu(np.ones((len(sides), len(sides)), dtype=np.bool_), 1)
    for names in fit.spec.interactions:
        if all(name in places for name in names):
            untried[tuple(sorted(places[name] for name in names))] = False
    tried, model = int(untried.sum()), sample.model
    # A missed curve is noise to the search for a pair, and would hide a smaller one.
    bent = curves.straightened
    first: tuple[Pair, ...] = ()
    found, explained = list[Pair](), list[Pair]()
    while untried.any() and len(found) < MAX_PAIRS and not model.perfect:
        models = [model] if bent is model or bent.perfect else [model, bent]
        pairs = [
            pair
            for each in models
            for pair in _candidates(sides, np.argwhere(untried), each, tried, sample)
        ]
        pairs.sort(key=lambda pair: (pair.sure, pair.visible, pair.gain.share), reverse=True)
        distinct = [p for i, p in enumerate(pairs) if all(p.name != q.name for q in pairs[:i])]
        first, before = first or tuple(distinct), len(found)
        for pair in (pair for pair in distinct if pair.visible):
            untried[places[pair.columns[0]], places[pair.columns[1]]] = False
            judged = _against_rivals(fit, pair, curves, model, bent)
            (explained if judged.cause else found).append(judged)
            if not judged.cause:
                wider = pair.added_to(model)
                model, bent = wider, wider if bent is model else judged.added_to(bent)
                break
        if len(found) == before:
            break
    if not first:
        return Unjudged("not_applicable", "No pair of columns is left that could interact.")
    basis = f"Only the {len(sides)} strongest columns were paired." * (len(sides) < len(every))
    return Interactions(sample, first, tuple(found), tuple(explained), model, basis)


def side_of(axis: Axis) -> Side | None:
    if axis.group is None or axis.group.name != axis.columns[0] or not np.ptp(axis.values):
        return None  # an indicator of empty cells cannot take part in a spec's interactions
    if not axis.categories:
        return Side(axis, ((axis.values - axis.values.mean()) / axis.values.std())[None])
    counts = np.bincount(axis.values.astype(np.int64))
    most = int(np.clip(len(axis.values) // ROWS_PER_LEVEL, MIN_LEVELS, MAX_LEVELS))
    levels = np.argsort(-counts, stable=True)[1:most]
    dummies = axis.values == levels[counts[levels] >= MIN_LEVEL_ROWS, None]
    return Side(axis, dummies - dummies.mean(axis=1)[:, None]) if len(dummies) else None


def strongest_first(sides: list[Side], model: WorkingFit) -> list[Side]:
    def effect(side: Side) -> float:
        own = list(side.axis.indices)
        return float((model.matrix[:, own] @ model.coefficients[own]).std())

    return sorted(sides, key=effect, reverse=True)


def _strongest(sides: list[Side], model: WorkingFit) -> list[Side]:
    if sum(len(side.terms) for side in sides) <= MAX_SCREENED_TERMS:
        return sides

    ranked = strongest_first(sides, model)
    return ranked[: int((np.cumsum([len(s.terms) for s in ranked]) <= MAX_SCREENED_TERMS).sum())]


def products_of(sides: tuple[Side, Side]) -> Floats:
    first, second = (side.terms for side in sides)
    return np.asarray((first[:, None] * second).reshape(-1, first.shape[1]).T)


def _candidates(
    sides: list[Side], places: Ints, model: WorkingFit, tried: int, sample: ShapeSample
) -> list[Pair]:
    if len(places) > TESTED_PAIRS:
        starts = np.cumsum([0, *(len(side.terms) for side in sides[:-1])])
        scores = pair_scores(np.vstack([side.terms for side in sides]), starts, model)
        places = places[np.argsort(-scores[places[:, 0], places[:, 1]])[:TESTED_PAIRS]]
    pairs = (_tested((sides[i], sides[j]), model, tried, sample) for i, j in places)
    return [pair for pair in pairs if pair is not None]


def _tested(
    sides: tuple[Side, Side], model: WorkingFit, tried: int, sample: ShapeSample
) -> Pair | None:
    if model.perfect or (gain := score_test(model, products_of(sides))) is None:
        return None
    pair = Pair(sides, gain, tried, model, gain.share >= sample.min_share)
    if model.family.dispersion and pair.visible:
        gain = sample.by_likelihood(gain, model, pair.joined)
        return replace(pair, gain=gain, material=gain.share >= sample.min_share)
    return pair


def _against_rivals(
    fit: Fit, pair: Pair, curves: Curves, model: WorkingFit, bent: WorkingFit
) -> Pair:
    """The pair as it stands beside curves and a log scale, or with the `cause` that removes it."""
    sample, joined = curves.sample, pair.added_to(model)

    def survives(rival: WorkingFit) -> bool:
        gain = None if rival.perfect else score_test(rival, pair.products)
        if gain is None or gain.share < sample.min_share:
            return False
        # Many curve terms blunt the robust test, so a pair that outfits them all is spared it.
        outfits = joined.mean_deviance < rival.mean_deviance and gain.p_classical < SURE
        return outfits or gain.p_value < VISIBLE

    for scale in fit.once(logged_target):
        if scale.loss / scale.model.df < joined.mean_deviance:
            again = _tested(pair.sides, scale.model, pair.tried, sample)
            if again is None or not again.sure:
                return replace(pair, cause=LOG_SCALE, cure=scale.remedy)
    if bent is not model:
        # Whichever of the two explains less must prove itself beside the other.
        again = _tested(pair.sides, bent, pair.tried, sample)
        weaker = bent.mean_deviance < joined.mean_deviance
        if not (again is not None and again.visible if weaker else survives(bent)):
            return replace(pair, cause=_curve_in([curve.axis for curve in curves.found]))
        pair = again if weaker and again is not None else pair
    # Between related columns, a product is nearly a square.
    numeric = [side.axis for side in pair.sides if not side.axis.categories]
    # A curve along the predictions is itself made of products, so it is no part of this rival.
    base = bent if all(curve.axis.group for curve in curves.found) else model
    if numeric and not survives(base.adding(np.hstack([_bends(a.values) for a in numeric]))):
        curved = [curve.axis for curve in curves.found if curve.axis in numeric]
        return replace(pair, cause=_curve_in(curved or numeric))
    return pair


def _bends(x: Floats) -> Floats:
    """A spline is straight in the tails, where a product would pick up the rest of a curve."""
    bends = [natural_spline(x, spline_knots(x)), ((x - x.mean()) / x.std()) ** 2]
    return np.column_stack([*bends, np.log(x)] if x.min() > 0 else bends)


def _curve_in(axes: list[Axis]) -> str:
    return f"a curve in {listing([axis.label for axis in axes])}"


def pair_scores(terms: Floats, starts: Ints, fit: WorkingFit) -> Floats:
    """(c, c) rough normal scores, from centred terms (m, n) whose columns begin at `starts` (c,).

    Each product's score statistic is divided by a variance halfway between the classical one,
    which overrates noisy rows, and the robust one, which hides a large effect in a skewed column.
    """
    squares = fit.residuals * fit.residuals
    sums = (terms * (fit.root * fit.residuals)) @ terms.T
    spread = terms * terms * (fit.root * np.sqrt((squares + squares.mean()) / 2))
    variances = spread @ spread.T
    each = np.divide(sums * sums, variances, out=np.zeros_like(sums), where=variances > 0)
    statistics = np.add.reduceat(np.add.reduceat(each, starts, axis=0), starts, axis=1)
    widths = np.diff(np.append(starts, len(terms)))
    df = np.outer(widths, widths)
    # Wilson and Hilferty's cube root puts χ² of any degrees of freedom on one scale.
    return np.asarray((np.cbrt(statistics / df) - 1 + 2 / (9 * df)) * np.sqrt(4.5 * df))


def missed_curves(fit: Fit) -> Curves | Unjudged:
    plain, interactions = fit.once(plain_curves), fit.once(missed_interactions)
    if isinstance(plain, Unjudged) or isinstance(interactions, Unjudged) or not interactions.found:
        return plain
    if interactions.model.perfect:
        name = interactions.found[0].name
        return Unjudged("not_applicable", f"The errors are all a missed interaction of {name}.")
    curves = search_curves(plain.sample, interactions.model)
    return replace(
        curves,
        pairs=tuple(pair.name for pair in interactions.found),
        explained=None if curves.found else next((c for c in plain.found if c.sure), None),
    )


def outweighing_curve(fit: Fit, pair: Pair) -> MissedCurve | None:
    """A far larger curve in one of the pair's columns; a product may only patch its misfit."""
    curves = fit.once(missed_curves)
    for curve in () if isinstance(curves, Unjudged) else curves.found:
        shared = not set(curve.axis.columns).isdisjoint(pair.columns)
        if shared and curve.sure and curve.bend.share >= OUTWEIGHS * pair.gain.share:
            return curve
    return None
