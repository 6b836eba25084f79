"""Adding curves and products one at a time, on one scale of the target."""

from collections import Counter
from dataclasses import dataclass

from scipy.special import chdtrc

from core.progress import Progress, part
from core.search.candidates import COST_PER_TERM, Ranked, ranked
from core.search.moves import Move, applied
from core.search.workbench import Scored, Workbench

MAX_MOVES = 40  # more could not be read
MAX_ROUNDS = 20
KEPT_PER_ROUND = 3  # after these the ranking is stale, and is made again
TRIED_PER_ROUND = 12
FORMS_PER_COLUMN = 3
ROWS_PER_TERM = 4  # the model grows no further than this allows
LEAST_GAIN = 0.002  # of the held-out loss: 0.1% of the RMSE
PERFECT = 1e-12  # of the target's variance: what is left is rounding


@dataclass(frozen=True)
class Bar:
    level: float  # the chance of a false step, shared among the columns, or the pairs, tried
    clarity: float  # the held-out gain, in standard errors


# The first step declares the model faulty, so it needs the most evidence.
FIRST_BAR, LATER_BAR = Bar(0.02, 1.2), Bar(0.1, 0.7)


@dataclass(frozen=True)
class Shaped:
    moves: tuple[Move, ...]
    scored: Scored


def shaped(bench: Workbench, start: Scored, options: list[Move], progress: Progress) -> Shaped:
    now = Shaped((), start)
    rivals = Counter(len(columns) for columns in {move.columns for move in options})
    refused: set[Move] = set()
    for done in range(MAX_ROUNDS):
        if now.scored.loss <= PERFECT * bench.cases.outcome.var() or len(now.moves) >= MAX_MOVES:
            break
        stretch = part(progress, done / (done + 3), (done + 1) / (done + 4))
        left = [move for move in options if move not in now.moves and move not in refused]
        hopeful: dict[tuple[str, ...], list[Move]] = {}
        for each in ranked(bench, now.scored, left, part(stretch, 0, 0.5)):
            if _significant(each, now, rivals):
                hopeful.setdefault(each.move.columns, []).append(each.move)
        kept = 0
        for forms in list(hopeful.values())[:TRIED_PER_ROUND]:
            stretch(0.5, f"Trying {' with '.join(forms[0].columns)}")
            if better := _best_form(bench, start, now, forms[:FORMS_PER_COLUMN], rivals):
                now, kept = better, kept + 1
            elif not kept:  # it failed on a fresh ranking
                refused.update(forms[:FORMS_PER_COLUMN])
            if kept == KEPT_PER_ROUND:
                break
        if not hopeful:
            break
        if kept and start.spec.penalty == "cv":
            now = Shaped(now.moves, bench.score(now.scored.spec))
    return _pruned(bench, start, now, progress)


def _significant(test: Ranked, now: Shaped, rivals: Counter[int]) -> bool:
    """The level rises with each step kept, as in control of the false discovery rate."""
    level = LATER_BAR.level * len(now.moves) or FIRST_BAR.level
    chance = chdtrc(test.terms, max(test.statistic, 0))
    return bool(test.merit > 0 and chance * rivals[len(test.move.columns)] < level)


def _best_form(
    bench: Workbench, start: Scored, now: Shaped, forms: list[Move], rivals: Counter[int]
) -> Shaped | None:
    before, passed = now.scored, []
    bar, noise = LATER_BAR if now.moves else FIRST_BAR, bench.noise(before)
    for move in forms:
        moves = (*(other for other in now.moves if other.columns != move.columns), move)
        after = bench.score(applied(start.spec, moves), before)
        added, statistic = after.terms - before.terms, before.fit.deviance - after.fit.deviance
        if (
            after.terms * ROWS_PER_TERM <= len(bench.cases)
            and _significant(Ranked(move, statistic / noise, max(added, 1)), now, rivals)
            and after.loss < (1 - LEAST_GAIN) * before.loss
            and bench.clarity(after.fitted_losses, before.fitted_losses) >= bar.clarity
        ):
            passed.append(Shaped(moves, after))
    return min(passed, key=lambda each: _cost(bench, each.scored, noise), default=None)


def _cost(bench: Workbench, scored: Scored, noise: float) -> float:
    """In χ². Held-out loss already charges about 2 for each term."""
    held_out = bench.mean(scored.fitted_losses) * len(bench.cases) / noise
    return held_out + (COST_PER_TERM - 2) * scored.terms


def _pruned(bench: Workbench, start: Scored, now: Shaped, progress: Progress) -> Shaped:
    """Take back the steps that later ones made needless."""
    for move in now.moves[:-1]:
        progress(1, "Taking back needless steps")
        moves = tuple(other for other in now.moves if other != move)
        without = bench.score(applied(start.spec, moves), now.scored)
        if now.scored.loss >= (1 - LEAST_GAIN) * without.loss:
            now = Shaped(moves, without)
    return now
