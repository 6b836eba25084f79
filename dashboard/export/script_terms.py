"""A design written out as pandas code. Every name and label goes through `repr`."""

from itertools import product

from core.terms.design import Design
from core.terms.encoders import CategoryEncoder, NumericEncoder


def term_lines(design: Design) -> list[str]:
    """The body of a function that fills the dict X from `table`."""
    lines = []
    if as_they_are := [e.column for e in design.encoders if _untouched(e)]:
        lines.append(f"for name in {as_they_are!r}:\n        X[name] = table[name]")
    for encoder in design.encoders:
        if isinstance(encoder, CategoryEncoder):
            lines += _category(encoder)
        elif not _untouched(encoder):
            lines += _number(encoder)
    lines += [f"X[{f'{name} missing'!r}] = table[{name!r}].isna()" for name in design.indicators]
    for pair in design.interactions:
        sides = [e.terms[: e.main_terms] for e in map(design.by_column.__getitem__, pair)]
        lines += [f"X[{f'{a}:{b}'!r}] = X[{a!r}] * X[{b!r}]" for a, b in product(*sides)]
    return lines


def _untouched(encoder: NumericEncoder | CategoryEncoder) -> bool:
    return (
        isinstance(encoder, NumericEncoder)
        and encoder.fixed
        and (encoder.kind, encoder.transform, encoder.fill) == ("numeric", None, None)
    )


def _number(encoder: NumericEncoder) -> list[str]:
    x = column = f"table[{encoder.column!r}]"
    first, *others = encoder.terms
    if encoder.kind == "date":
        x = f"(({x} - pd.Timestamp('1970-01-01')).dt.total_seconds() / 86_400)"
    if encoder.transform:
        x = f"log({x}{' + 1' * (encoder.transform == 'log1p')})"
    if encoder.held_level:  # a value too small to have a log counts as the lowest
        low, high = encoder.bounds
        x += f".fillna({low!r}).clip({low!r}, {high!r}).where({column}.notna())"
    if encoder.fill is not None:
        x += f".where({column}.notna(), {encoder.fill!r})"
    lines, base = [f"X[{first!r}] = {x}"], f"X[{first!r}]"
    centred = f"({base} - {encoder.centre!r})" if encoder.centre else base
    for k, term in enumerate(others, start=1):
        value = (
            f"spline({base}, {list(encoder.knots)!r}, {k})"
            if encoder.knots
            else f"{centred} ** {k + 1}"
        )
        lines.append(f"X[{term!r}] = {value}")
    return lines


def _category(encoder: CategoryEncoder) -> list[str]:
    column = f"table[{encoder.column!r}]"
    lines = [f"level = as_levels({column}, {list(encoder.levels)!r})"]
    if encoder.merged:
        lines.append(
            f"level = level.where(level.isin({list(encoder.levels)!r}) | level.isna(), "
            f"{encoder.levels[-1]!r})"
        )
    if encoder.fill == "reference":
        lines.append(f"level = level.fillna({encoder.levels[0]!r})")
    lines.append(
        f"known = level.isin({list(encoder.levels)!r})  # other levels count as the average one"
    )
    gaps = "" if encoder.fill else ".where(level.notna())"
    return lines + [
        f"X[{term!r}] = level.eq({level!r}).astype(float).where(known, {share!r}){gaps}"
        for term, level, share in zip(
            encoder.terms, encoder.levels[1:], encoder.shares[1:], strict=True
        )
    ]
