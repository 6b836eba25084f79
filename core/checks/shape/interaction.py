"""Does one column's effect depend on another, in a way that the model leaves out?

Every pair of columns, numeric or categorical, is screened at once, and the best four get the tests
and floors of `curvature` at 0.004, corrected for the number of pairs. Up to three pairs are found
in turn. Each must hold beside the missed curves and beside curves in its own two columns. It is
only a `note` if these explain it, if one of its columns has a proven curve twice as large, or if
the log of the target fits better and has no need of it. The headline gives one column's effect at
low and high values, or levels, of the other.

Among the 20 strongest columns, curves that differ by level and products of curves are tried too,
with three cosines in each column's ranks.

Blind spots: three-way effects. Only a category's 4 to 12 commonest levels get their own effect.
Past 250 terms, only the columns with the largest effects are paired.
"""

import numpy as np

from core.changes import smooth_name
from core.checks.check import Check
from core.checks.common.refits import without_huber
from core.checks.shape.pair_effects import PairEffects, is_date, pair_effects
from core.checks.shape.pair_search import Interactions, Pair, missed_interactions, outweighing_curve
from core.checks.shape.sample import Unjudged, importance
from core.evidence import Curve, Plot, Table
from core.findings import Judgement, Remedy, Status
from core.fitting.fit import Fit
from core.spec import ModelSpec
from core.wording import count, listing, percent, signed


def run(fit: Fit) -> Judgement:
    fit = without_huber(fit)
    pairs = fit.once(missed_interactions)
    if isinstance(pairs, Unjudged):
        return Judgement(status=pairs.status, headline=pairs.reason)
    sample = pairs.sample
    rivals = {pair: outweighing_curve(fit, pair) for pair in pairs.found}
    found = sorted(pairs.found, key=lambda pair: not pair.sure or rivals[pair] is not None)
    shown = (*found, *pairs.explained, *pairs.candidates)[0]
    effects = pair_effects(fit, pairs, shown)
    gain = f"{percent(shown.gain.share)} of the {sample.loss_name}"
    best = f"the best, of {shown.name}, would remove {gain}"
    status: Status = "problem" if found and shown.sure else "note"
    if found:
        title = _title(shown, effects)
        headline = f"{_contrast(fit, shown, effects)}: their interaction would remove {gain}"
        headline += "." if shown.sure else ", though this may be chance."
        meaning = (
            f"The model gives {effects.along.label} one effect whatever {effects.held.label} is, "
            f"so predictions {'are' if shown.sure else 'may be'} too high for some combinations "
            "and too low for others."
        )
        if (curve := rivals[shown]) is not None:
            status = "note"
            meaning = (
                f"The missed curve in {curve.axis.label} is far larger, and the product may only "
                "be patching its shape. Mend the curve first."
            )
        if found[1:]:
            others = "; ".join(pair.name for pair in found[1:])
            meaning += f" Other pairs show signs of it too: {others}."
    elif shown.cause:
        title = f"What looks like an interaction of {shown.name} is explained by {shown.cause}"
        headline = f"{title}, although it would remove {gain}."
        meaning = "Deal with that first; an interaction term should then be needless."
    elif (status := sample.unproven_status(shown.p_value, shown.gain.share)) == "ok":
        title = f"No interaction that matters is missed between {shown.name}"
        headline = f"No interaction that matters is missed in {count(shown.tried, 'pair')}: {best}."
        meaning = "Letting one column's effect depend on another would gain no more than "
        meaning += "chance might." if shown.material else "a trifle."
    else:
        title = "Too few rows to tell whether an interaction is missed"
        headline = f"{title}: {best}, which may be chance."
        meaning = "A moderate interaction could go unseen in a table of this size."
    named = found or pairs.explained[:1]
    return Judgement(
        status=status,
        headline=headline,
        meaning=" ".join(filter(None, [meaning, pairs.basis, sample.basis()])),
        importance=importance(shown.gain.share) if found else 0.0,
        columns=tuple(dict.fromkeys(name for pair in named for name in pair.columns)),
        evidence=(
            _plot(fit, effects, title),
            *(
                _plot(fit, each := pair_effects(fit, pairs, pair), _title(pair, each))
                for pair in found[1:]
            ),
        ),
        details=(_tests(pairs),),
        remedies=(shown.cure,) if shown.cure else _remedies(fit, found),
    )


def _title(pair: Pair, effects: PairEffects) -> str:
    verb = "depends" if pair.sure else "may depend"
    return f"The effect of {effects.along.label} {verb} on {effects.held.label}"


def _contrast(fit: Fit, pair: Pair, effects: PairEffects) -> str:
    along, held = effects.along.label, effects.held.label
    if pair.curved:
        return f"The shape of the effect of {along} differs with {held}"
    changes = [effects.change(level) for level in effects.levels]
    separated = pair.joined.perfect and not pair.joined.exact  # its slopes diverge
    if separated or not np.isfinite(changes).all() or effects.levels[0] == effects.levels[1]:
        return f"The effect of {along} differs with {held}"
    subject = fit.cases.words.linear
    step = f"One more {'day' if is_date(fit, effects.along) else 'unit'} of {along}"
    if effects.x_names:
        start, end = (effects.x_names[point] for point in effects.points)
        step = f"Going from {start} to {end} in {along}"
    one, other = (effects.level_names[level] for level in effects.levels)
    if effects.curved:  # no one slope describes the column, but the gap between slopes holds
        return (
            f"{step} changes {subject} by a further {signed(changes[0] - changes[1])} where "
            f"{held} is {one}, compared with where it is {other}"
        )
    return (
        f"{step} changes {subject} by {signed(changes[0])} where {held} is {one}, "
        f"but by {signed(changes[1])} where it is {other}"
    )


def _plot(fit: Fit, effects: PairEffects, title: str) -> Plot:
    return Plot(
        title=title,
        reading="Each line is fitted with the interaction added and the other columns held fixed. "
        "In a sound model the lines are nearly parallel.",
        x_label=effects.along.label,
        y_label=f"Effect on {fit.cases.words.linear}",
        curves=tuple(
            Curve(name=f"{effects.held.label} = {name}", x=effects.x[known], y=line[known])
            for name, line, known in zip(
                effects.level_names, effects.effects, np.isfinite(effects.effects), strict=True
            )
        ),
        x_categories=effects.x_names,
    )


def _remedies(fit: Fit, found: list[Pair]) -> tuple[Remedy, ...]:
    """All the sure pairs at once, since only that clears the finding; then the doubtful too."""
    sure = [pair for pair in found if pair.sure]
    choices = [sure] * bool(sure) + [found] * (len(found) > len(sure))
    return tuple(_adding(fit.spec, chosen) for chosen in choices)


def _adding(spec: ModelSpec, pairs: list[Pair]) -> Remedy:
    surfaces = [pair for pair in pairs if pair.curved and spec.takes_smooths]
    curves = [s.axis.columns for pair in surfaces for s in pair.sides if s.bends is not None]
    names = [smooth_name(p.columns) if p in surfaces else ":".join(p.columns) for p in pairs]
    return Remedy(
        label=f"Add {listing(names)}",
        spec=spec.revise(
            interactions=[*spec.interactions, *(pair.columns for pair in pairs)],
            smooths=[*spec.smooths, *curves, *(pair.columns for pair in surfaces)],
        ),
    )


def _tests(pairs: Interactions) -> Table:
    return pairs.sample.test_table(
        "Tests of adding a product",
        "The likeliest pairs, each on its own. The last p-value is the larger of the two, "
        f"corrected for the {count(pairs.candidates[0].tried, 'pair')} tried.",
        ("Pair", "Terms"),
        ((pair.name, pair.gain.df, pair.gain, pair.p_value) for pair in pairs.candidates),
    )


CHECK = Check(
    id="interaction",
    title="Missed interaction",
    topic="residuals",
    needs=("working_fit", "refit"),
    explanation="Does one column's effect depend on another in a way that the model leaves out?",
    run=run,
)
