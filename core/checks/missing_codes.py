"""Does a number such as −999 stand for an empty cell?

Looks at both ends of each numeric column for a value such as −999, 99 or 7777 that lies about a
whole range away from the others. That is a `problem`, and no curve or wrong row is judged until it
is mended. A −1 among amounts, or a 9 on a short rating, is a `problem` only if the target does not
follow it as an amount, and otherwise a `note`. A zero far below all other values is at most a
`note`.

Blind spots: codes inside the range of the real values, and codes of other shapes.
"""

import re
from dataclasses import dataclass

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.checks.check import Check
from core.checks.common.cloud import EXTREME_POINTS, cloud
from core.checks.common.spread import rank_shares
from core.data.cases import Cases
from core.data.cells import label_of, numbers
from core.evidence import Plot
from core.findings import Judgement, Remedy
from core.fitting.fit import Fit, InSample
from core.wording import count, listing, number

# A run of nines, or of sevens or eights, as surveys and instruments write them.
CODE = re.compile(r"-?(9+[6-9]|7{2,}|8{2,})(\.9+)?|-[1-9]|[89]")
MIN_REST, MAX_CODES, MAX_ROWS = 10, 3, 1_000
FAR = 1.0  # times the range of the other values; half of it is enough for a code that repeats
MIN_REPEATS = 3
SCALE_POINTS = 7  # a rating with up to this many points may have 8 or 9 for "no answer"
NEAREST, CLEAR = 0.15, 2.5  # a share of the rows, and standard errors
ZERO_GAP = 2.0  # in SDs of the other values


@dataclass(frozen=True, eq=False)
class Coded:
    column: str
    codes: tuple[float, ...]
    rows: Bools
    rest: tuple[float, float]  # the range of its other values
    sure: bool


def coded_columns(fit: InSample) -> list[Coded]:
    cases, found = fit.cases, []
    for name in (*cases.features, *([] if cases.classes else [cases.spec.target])):
        if cases.dataset.kinds[name] != "numeric" or name == cases.spec.scores:
            continue
        values = numbers(cases.column(name))
        if not (codes := _codes(values)):
            continue
        rows, sure = np.isin(values, codes), True
        if max(map(abs, codes)) < 10:  # 8 cylinders are real, as is the wage 0 of someone idle
            along, error = (
                (0.0, np.inf) if name == cases.spec.target else _along(cases, values, rows)
            )
            if along > 0.5 and along > CLEAR * error:
                continue
            sure = any(codes) and along < 0.5 and 1 - along > CLEAR * error
        rest = np.nanmin(values[~rows]), np.nanmax(values[~rows])
        found.append(Coded(name, codes, rows, rest, sure))
    return sorted(found, key=lambda each: (not each.sure, -each.rows.sum()))


def _along(cases: Cases, values: Floats, rows: Bools) -> tuple[float, float]:
    """Where the target lies in these rows, with its standard error.

    It is 1 or more if they are like the rows with the nearest values, and 0 if they are average.
    """
    rest, y = ~rows & ~np.isnan(values), rank_shares(cases.outcome)
    distance = np.abs(values - np.median(values[rows]))
    near = rest & (distance <= np.quantile(distance[rest], NEAREST))
    own, theirs = (y[each].mean() - y[rest].mean() for each in (rows, near))
    error = y.std() * np.sqrt(1 / rows.sum() + 1 / near.sum())
    return (float(own / theirs), float(error / abs(theirs))) if theirs else (0.0, np.inf)


def coded_rows(fit: InSample) -> Bools | None:
    sure = [each.rows for each in fit.once(coded_columns) if each.sure]
    return np.logical_or.reduce(sure) if sure else None


def _looks_coded(value: float) -> bool:
    return bool(CODE.fullmatch(label_of(float(value))))


def _codes(values: Floats) -> tuple[float, ...]:
    ends = np.nanmin(values), np.nanmax(values)
    if not (any(map(_looks_coded, ends)) or (ends[0] == 0 and _zero_stands_apart(values))):
        return ()
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    runs = [
        int(np.cumprod([_looks_coded(value) for value in side[:MAX_CODES]]).sum())
        for side in (distinct, distinct[::-1])
    ]
    # The most codes first, since one left among the rest would stretch their range.
    for low in range(runs[0], -1, -1):
        for high in range(runs[1], -1, -1):
            rest = slice(low, len(distinct) - high)
            if not (low or high) or len(distinct[rest]) < 2 or counts[rest].sum() < MIN_REST:
                continue
            outer = [*range(low), *range(len(distinct) - high, len(distinct))]
            if all(
                _stands_apart(distinct[k], counts[k], distinct[rest], counts[rest]) for k in outer
            ):
                return tuple(distinct[outer].tolist())
    return (0.0,) if ends[0] == 0 and _zero_stands_apart(values) else ()


def _stands_apart(code: float, repeats: int, rest: Floats, counts: Ints) -> bool:
    gap, span = max(rest[0] - code, code - rest[-1]), rest[-1] - rest[0]
    if abs(code) < 10 and repeats < MIN_REPEATS:
        return False
    if 0 < code < 10:
        return bool(
            rest[-1] <= SCALE_POINTS
            and gap >= 2
            and not (rest % 1).any()
            and counts[-1] >= counts.sum() / 50
            and len(rest) == span + 1
        )
    if code < 0 <= rest[0] and repeats >= MIN_REPEATS:  # a quantity that is never negative
        return bool(
            code < -1 or (len(rest) > 4 and (rest[0] > 0 or span >= 10 or (rest % 1).any()))
        )
    # The year 99 is far from 92 to 95, but not for its size.
    return bool(gap >= max(FAR * span / (2 if repeats >= MIN_REPEATS else 1), abs(code) / 10))


def _zero_stands_apart(values: Floats) -> bool:
    rest = values[values > 0]
    if len(rest) < max(MIN_REST, len(values) / 2) or np.sum(values == 0) < MIN_REPEATS:
        return False
    low, spread = np.quantile(rest[:MAX_ROWS], 0.01), rest[:MAX_ROWS].std()
    return bool(low >= ZERO_GAP * spread and len(np.unique(rest[:MAX_ROWS])) >= MIN_REST)


def _run(fit: Fit) -> Judgement:
    if not (found := fit.once(coded_columns)):
        return Judgement(status="ok", headline="No number looks like a code for an empty cell.")
    first, spec = found[0], fit.spec
    named = [each for each in found if each.sure == first.sure]
    codes = listing([label_of(code).replace("-", "−") for code in first.codes])
    low, high = map(number, first.rest)
    title = f"{first.column} is {codes} in {count(int(first.rows.sum()), 'row')}"
    others = f" The same goes for {listing([each.column for each in named[1:]])}." * bool(named[1:])
    declared = {name: own for name in fit.cases.dataset.kinds if (own := spec.missing_in(name))}
    for each in named:
        declared[each.column] = (*spec.missing_in(each.column), *map(label_of, each.codes))
    rows = fit.cases.row_numbers[np.logical_or.reduce([each.rows for each in named])][:MAX_ROWS]
    x = numbers(fit.cases.column(first.column))
    y = fit.residuals if first.column == spec.target else fit.cases.outcome
    marked = tuple(fit.cases.row_numbers[first.rows][:EXTREME_POINTS].tolist())
    plot = Plot(
        title=f"{title}, apart from all its other values",
        reading="The marked rows hold the code.",
        x_label=first.column,
        y_label="Residual" if first.column == spec.target else fit.cases.words.observed,
        cloud=cloud(x, y, fit.cases.row_numbers, marked),
    )
    label = (
        f"Treat {codes} in {first.column} as missing"
        if len(named) == 1
        else f"Treat the codes in {listing([each.column for each in named])} as missing"
    )
    return Judgement(
        status="problem" if first.sure else "note",
        headline=f"{title}, and otherwise from {low} to {high}: that "
        f"{'looks like' if first.sure else 'could be'} a code for a missing value.",
        meaning=f"Fitted as an amount, a code distorts every estimate.{others}"
        if first.sure
        else f"If these values are real, leave them.{others}",
        importance=1.0 if first.sure else 0.3,
        columns=tuple(each.column for each in named),
        rows=tuple(rows.tolist()),
        evidence=(plot,),
        remedies=(Remedy(label=label, spec=spec.revise(missing_values=declared)),),
    )


CHECK = Check(
    id="missing_codes",
    title="Missing-value codes",
    topic="data",
    needs=(),
    explanation="Does a number such as −999 stand for an empty cell?",
    run=_run,
)
