"""The pairs of columns whose joint effect a fit misses, each judged against its rival causes."""

from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from core.arrays import Floats, Ints
from core.checks.common.significance import PAIR_LEVEL, SURE, VISIBLE
from core.checks.shape.curve_search import Curves, MissedCurve, plain_curves, search_curves
from core.checks.shape.rescaling import logged_target
from core.checks.shape.sample import Axis, ShapeSample, Unjudged, information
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
# A curved side is the column and this many cosines of its ranks, which no long tail can upset.
WAVES, MAX_CURVED_COLUMNS, TESTED_SURFACES, ROWS_PER_SURFACE_TERM = 3, 20, 3, 12
LOG_SCALE = "effects that multiply rather than add"
OUTWEIGHS = 2.0  # times the share of the loss that the lesser fault would remove


@dataclass(frozen=True, eq=False)
class Side:
    axis: Axis
    terms: Floats  # (k, n), centred
    bends: Floats | None = None  # (n, b) the column's own curve, if the terms let it bend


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
    def curved(self) -> bool:
        return any(side.bends is not None for side in self.sides)

    @property
    def joined(self) -> WorkingFit:
        """`model` with the pair added. Revised copies of the pair share the one refit."""
        if not self._refits:
            self._refits.append(self.model.adding(self.products))
        # A faint pair's is only drawn, and with many terms it is large.
        return self._refits[0] if self.visible or not self.model.solved else self._refits.pop()

    def added_to(self, model: WorkingFit) -> WorkingFit:
        return self.joined if model is self.model else model.adding(self.products)

    def outweighed_by(self, curve: MissedCurve) -> bool:
        shared = not set(curve.axis.columns).isdisjoint(self.columns)
        return shared and curve.sure and curve.bend.share >= OUTWEIGHS * self.gain.share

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
    curved = [_curved(side) for side in strongest_first(sides, sample.model)[:MAX_CURVED_COLUMNS]]
    products: list[tuple[str, ...]] = list(fit.spec.interactions)
    surfaces = list(fit.spec.smooths)
    tried, model = max(len(_untried(sides, products)), 1), sample.model
    # A missed curve is noise to the search for a pair, and would hide a smaller one.
    bent = curves.straightened
    first: tuple[Pair, ...] = ()
    found, explained = list[Pair](), list[Pair]()
    while len(found) < MAX_PAIRS and not model.perfect:
        models = [model] if bent is model or bent.perfect else [model, bent]
        pairs = [
            pair
            for each in models
            for two in _likeliest(sides, products, each, TESTED_PAIRS)
            if (pair := _tested(two, each, tried, sample))
        ]
        pairs += [
            pair
            for two in _likeliest(curved, surfaces, bent, TESTED_SURFACES)
            if (pair := _surface(two, bent, tried, sample))
        ]
        pairs.sort(key=lambda pair: (pair.sure, pair.visible, pair.gain.share), reverse=True)
        distinct = [p for i, p in enumerate(pairs) if all(p.name != q.name for q in pairs[:i])]
        first, before = first or tuple(distinct), len(found)
        for pair in (pair for pair in distinct if pair.visible):
            products.append(pair.columns)
            judged = _against_rivals(fit, pair, curves, model, bent)
            (explained if judged.cause else found).append(judged)
            if pair.curved or not judged.cause:
                surfaces.append(pair.columns)
            if not judged.cause:
                # The curves that a surface brings with it are no fault of their own.
                own = not any(map(pair.outweighed_by, curves.found))
                wider = pair.added_to(_with_bends(model, pair.sides) if own else model)
                model, bent = (
                    wider,
                    (
                        pair.joined
                        if pair.curved
                        else wider
                        if bent is model
                        else judged.added_to(bent)
                    ),
                )
                break
        if len(found) == before:
            break
    if not first:
        if fit.spec.interactions:
            return Unjudged("ok", "The model already has every interaction that it could.")
        return Unjudged("not_applicable", "No pair of columns could interact.")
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
        return float(side.axis.effect(model).std())

    return sorted(sides, key=effect, reverse=True)


def _strongest(sides: list[Side], model: WorkingFit) -> list[Side]:
    if sum(len(side.terms) for side in sides) <= MAX_SCREENED_TERMS:
        return sides

    ranked = strongest_first(sides, model)
    return ranked[: int((np.cumsum([len(s.terms) for s in ranked]) <= MAX_SCREENED_TERMS).sum())]


def products_of(sides: tuple[Side, Side]) -> Floats:
    first, second = (side.terms for side in sides)
    return np.asarray((first[:, None] * second).reshape(-1, first.shape[1]).T)


def _untried(sides: list[Side], known: list[tuple[str, ...]]) -> list[tuple[int, int]]:
    names, done = [side.axis.columns[0] for side in sides], set(map(frozenset, known))
    return [
        (i, j) for i, j in combinations(range(len(sides)), 2) if {names[i], names[j]} not in done
    ]


def _likeliest(
    sides: list[Side], known: list[tuple[str, ...]], model: WorkingFit, most: int
) -> list[tuple[Side, Side]]:
    places = np.array(_untried(sides, known))
    if len(places) > most and not model.perfect:
        starts = np.cumsum([0, *(len(side.terms) for side in sides[:-1])])
        scores = pair_scores(np.vstack([side.terms for side in sides]), starts, model)
        places = places[np.argsort(-scores[places[:, 0], places[:, 1]])]
    return [(sides[i], sides[j]) for i, j in places[:most]]


def _curved(side: Side) -> Side:
    x = side.axis.values
    if side.axis.categories or (values := len(np.unique(x))) < 3:
        return side
    # cos(kπ · rank), from one cosine
    waves = np.polynomial.chebyshev.chebvander(np.cos(np.pi * side.axis.ranks), 2 * WAVES)[:, 1:]
    terms = np.column_stack([side.terms.T, waves[:, :WAVES] - waves[:, :WAVES].mean(axis=0)])
    terms = np.linalg.qr(terms[:, : values - 1])[0] * len(x) ** 0.5
    return Side(side.axis, terms.T, np.hstack([_bends(x), waves])[:, : values - 2])


def _with_bends(model: WorkingFit, sides: tuple[Side, Side]) -> WorkingFit:
    bends = [side.bends for side in sides if side.bends is not None]
    return model.adding(np.hstack(bends)) if bends else model


def _surface(
    sides: tuple[Side, Side], model: WorkingFit, tried: int, sample: ShapeSample
) -> Pair | None:
    """A curve that differs by level, or a product of curves, beyond a straight product."""
    terms = len(sides[0].terms) * len(sides[1].terms)
    if all(side.bends is None for side in sides) or terms * ROWS_PER_SURFACE_TERM > information(
        model
    ):
        return None
    # The curves need a refit, which is spared where there is no hint without them.
    hint = None if model.perfect else score_test(model, products_of(sides))
    if hint is None or hint.p_classical * tried >= VISIBLE or hint.share < sample.min_share / 2:
        return None
    pair = _tested(sides, additive := _with_bends(model, sides), tried, sample)
    if pair is None or not pair.sure:
        return None
    first, second = (
        side if side.bends is None else Side(side.axis, side.terms[:1]) for side in sides
    )
    beyond = _tested(sides, additive.adding(products_of((first, second))), tried, sample)
    return pair if beyond and beyond.visible else None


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
    sample, joined = curves.sample, pair.joined if pair.curved else pair.added_to(model)

    def survives(rival: WorkingFit) -> bool:
        gain = None if rival.perfect else score_test(rival, pair.products)
        if gain is None or gain.share < sample.min_share:
            return False
        # Many curve terms blunt the robust test, so a pair that outfits them all is spared it.
        outfits = joined.mean_deviance < rival.mean_deviance and gain.p_classical < SURE
        return outfits or gain.p_value < VISIBLE

    for scale in fit.once(logged_target):
        if scale.loss / scale.model.df < joined.mean_deviance:
            again = _tested(pair.sides, _with_bends(scale.model, pair.sides), pair.tried, sample)
            if again is None or not again.sure:
                return replace(pair, cause=LOG_SCALE, cure=scale.remedy)
    if pair.curved:  # it was measured beside curves
        return pair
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
    return (
        None
        if isinstance(curves, Unjudged)
        else next(filter(pair.outweighed_by, curves.found), None)
    )
