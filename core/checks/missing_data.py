"""How many rows were lost to empty cells, and whether they differ from the rest.

Counts the rows lost to empty or infinite cells, and compares them with the rest in every column
where they are known. Rows that were set aside are not counted.

Any loss is a `note`. It is a `problem` when half the rows are lost, or when a tenth are and they
differ by 0.25 SD in some column (1%, shared among the columns). With empty cells filled in and no
row lost, it is `ok`.

Blind spots: cells that are empty because of their own unseen value.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr

from core.arrays import Bools
from core.checks.check import Check
from core.data.cells import numbers, present
from core.evidence import Bars, Evidence, Series, Table
from core.findings import Judgement, Remedy, Status
from core.fitting.fit import Fit
from core.wording import count, listing, number, p_value, percent

LEVEL = 0.01
MATERIAL_DIFFERENCE = 0.25  # in standard deviations: the usual bound for comparable groups
MATERIAL_LOSS = 0.1  # fewer lost rows than this can hardly bias a fit
MATERIAL_CENSORING = 0.03  # the lost rows are then the most extreme ones
HEAVY_LOSS = 0.5  # intervals are then 1.4 times as wide, however alike the rows
MIN_COMPARED = 5
MAX_LISTED, MAX_ROWS = 20, 1_000


@dataclass(frozen=True)
class _Contrast:
    column: str
    lost: str
    kept: str
    size: float  # in standard deviations
    p_value: float


def _run(fit: Fit) -> Judgement:
    frame, spec = fit.cases.dataset.frame, fit.spec
    wanted = np.ones(len(frame), dtype=np.bool_)
    wanted[np.array(spec.set_aside, dtype=np.int64) - 1] = False
    filled = {name: present(frame[name]) | ~wanted for name in spec.columns}
    shares = {name: 1 - cells[wanted].mean() for name, cells in filled.items() if not cells.all()}
    if not shares:
        return Judgement(status="ok", headline="No cell that the model needs is empty.")
    lost = ~np.logical_and.reduce([filled[name] for name in spec.required_columns])
    emptiest = sorted(shares, key=lambda name: -shares[name])
    evidence: list[Evidence] = [
        Bars(
            title=f"{emptiest[0]} has the most empty cells",
            reading="Infinite values count as empty.",
            value_label="Empty cells (%)",
            labels=tuple(emptiest[:MAX_LISTED]),
            series=(
                Series(
                    name="Empty", values=100 * np.array([shares[k] for k in emptiest[:MAX_LISTED]])
                ),
            ),
        )
    ]
    if not lost.any():
        return Judgement(
            status="ok",
            headline=f"No row was lost: empty cells in {listing(emptiest)} were filled in.",
            meaning="An indicator term lets the model treat those rows differently.",
            evidence=tuple(evidence),
        )

    causes = [name for name in emptiest if name in spec.required_columns]
    contrasts = [
        c
        for name in (spec.target, *fit.cases.features)
        if (c := _contrast(fit, name, lost, wanted))
    ]
    contrasts.sort(key=lambda c: (c.p_value, -c.size))
    differing = [
        c for c in contrasts if c.p_value * len(contrasts) < LEVEL and c.size >= MATERIAL_DIFFERENCE
    ]
    share, rows = float(lost[wanted].mean()), count(int(wanted.sum()), "row")
    headline = (
        f"{lost.sum():,} of {rows} ({percent(share)}) were lost to empty cells in {listing(causes)}"
    )
    if differing:
        worst = differing[0]
        headline += f", and they differ in {worst.column}: {worst.lost} against {worst.kept}."
        meaning = (
            "The model describes the complete rows, and may mislead for rows like the lost ones."
        )
    elif contrasts:
        headline += "; they do not clearly differ from the rest."
        meaning = "Estimates are less precise than they could be, with no sign of bias."
    else:
        headline += "."
        meaning = "Too little is known of the lost rows to compare them with the rest."
    if contrasts:
        evidence.append(_table(contrasts, differing))
    status: Status = "note"
    if share >= HEAVY_LOSS or (differing and share >= MATERIAL_LOSS):
        status = "problem"
    fillable = spec.missing == "drop" and not set(causes).isdisjoint(fit.cases.features)
    if bounded := [name for name in causes if name in fit.cases.dataset.bounds]:
        name, fillable = bounded[0], False
        status = "problem" if shares[name] >= MATERIAL_CENSORING else status
        headline += f" In {name}, {fit.cases.dataset.bounds[name]} is a limit, and not a gap."
        meaning = (
            f"Dropping those rows cuts off one end of {name}. "
            + (
                "That biases the slopes towards zero"
                if name == spec.target
                else "Filling them in with a typical value would bias its slope"
            )
            + ". Use a model for censored values (Tobit), or write a value just past the limit."
        )
    remedy = Remedy(label="Fill in the empty cells", spec=spec.revise(missing="impute"))
    return Judgement(
        status=status,
        headline=headline,
        meaning=meaning,
        importance=min(share * (2 if differing else 1), 1),
        columns=tuple(causes),
        rows=tuple((np.flatnonzero(lost)[:MAX_ROWS] + 1).tolist()),
        evidence=tuple(evidence),
        remedies=(remedy,) if fillable else (),
    )


def _contrast(fit: Fit, name: str, lost: Bools, wanted: Bools) -> _Contrast | None:
    column = fit.cases.dataset.frame[name]
    known = present(column) & wanted
    side = lost[known]
    gone, kept = int(side.sum()), int((~side).sum())
    if min(gone, kept) < MIN_COMPARED:
        return None
    if fit.cases.dataset.kinds[name] in ("numeric", "date"):
        values = numbers(column)[known]
        if not (spread := values.std()):
            return None
        size = abs(values[side].mean() - values[~side].mean()) / spread
        chance = 2 * ndtr(-size / np.sqrt(1 / gone + 1 / kept))
        means = (f"mean {number(values[rows].mean())}" for rows in (side, ~side))
        return _Contrast(name, next(means), next(means), size, chance)
    codes, labels = column[known].factorize()
    sizes = np.bincount(codes)
    among_lost = np.bincount(codes[side], minlength=len(sizes))
    # Levels too rare for the χ² approximation are left out of it.
    expected = sizes * gone / len(codes)
    usable = expected >= 2
    if usable.sum() < 2:
        return None
    excess = (among_lost - expected) ** 2 / (expected * kept / len(codes))
    level = int(np.argmax(excess * usable))
    first, second = among_lost[level] / gone, (sizes - among_lost)[level] / kept
    overall = sizes[level] / len(codes)
    return _Contrast(
        name,
        f"{percent(first)} {labels[level]}",
        f"{percent(second)} {labels[level]}",
        abs(first - second) / np.sqrt(overall * (1 - overall)),
        chdtrc(usable.sum() - usable.all(), excess[usable].sum()),
    )


def _table(contrasts: list[_Contrast], differing: list[_Contrast]) -> Table:
    names = [contrast.column for contrast in differing]
    return Table(
        title=f"The lost rows differ in {listing(names)}"
        if names
        else "The lost rows resemble the rest",
        reading="Each column is compared on the rows where it is known.",
        headers=("Column", "Lost rows", "Other rows", "p-value"),
        rows=tuple((c.column, c.lost, c.kept, p_value(c.p_value)) for c in contrasts[:MAX_LISTED]),
    )


CHECK = Check(
    id="missing_data",
    title="Missing data",
    topic="data",
    needs=(),
    explanation="Were rows lost to empty cells, and do they differ from the rest?",
    run=_run,
)
