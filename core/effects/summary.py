"""The effects of all the columns in one table."""

from core.effects.curves import ranked_columns
from core.evidence import Table
from core.fitting.coefficients import Effect
from core.run import Run
from core.wording import p_value

MAX_COLUMNS, MAX_LEVELS = 30, 6


def leading_effects(run: Run) -> list[Effect]:
    """By their column's importance. Of many levels, the ones that differ most."""
    found = []
    for name in ranked_columns(run)[:MAX_COLUMNS]:
        own = [effect for effect in run.effects if effect.column == name]
        largest = sorted(own, key=lambda effect: -abs(effect.estimate))[:MAX_LEVELS]
        found += [effect for effect in own if effect in largest]
    return found


def effects_table(run: Run) -> Table | None:
    effects, chances = leading_effects(run), {t.column: t.p_value for t in run.column_tests}
    ratios, tested = any(effect.ratio for effect in effects), bool(chances)
    rows = [
        (
            effect.sentence,
            *[effect.ratio] * ratios,
            *[p_value(chances.pop(effect.column)) if effect.column in chances else ""] * tested,
        )
        for effect in effects
    ]
    # Several classes have tests, but no one effect.
    rows += [(name, p_value(chance)) for name, chance in chances.items() if not effects]
    reading = "Average marginal effects: associations, and not proof of cause."
    reading += (
        " Brackets hold 95% intervals, and each p-value tests all of a column's terms together."
        * tested
    )
    if len(effects) < len(run.effects):
        reading += f" The leading {len(effects):,} of {len(run.effects):,} are shown."
    return (
        Table(
            title="What each column does" if effects else "Whether each column matters",
            reading=reading if effects else "Each p-value tests all of a column's terms together.",
            headers=(
                "Effect" if effects else "Column",
                *["As a ratio"] * ratios,
                *["p-value"] * tested,
            ),
            rows=tuple(rows),
        )
        if rows
        else None
    )
