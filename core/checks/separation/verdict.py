"""Can some rows be predicted perfectly, so that the likelihood has no maximum?

When Newton's method diverges, a linear program finds the rows that can be predicted perfectly and
the terms with no finite estimate. A level whose counts are all zero is one such case. The headline
names the level or the cut where one column is enough.

Separation is a fact about the rows, so it needs no test. It is a `problem`, also when a penalty
stands in unasked, and a `note` under Firth's regression or a chosen penalty. A fit that neither
settles nor separates is `inconclusive`.

Blind spots: near separation, where estimates are finite but huge. With under two rows per term,
chance alone separates the classes.
"""

from dataclasses import dataclass

import numpy as np

from core.checks.check import Check
from core.checks.common.cloud import cloud
from core.checks.common.remedies import penalty_remedy
from core.data.cells import label_of
from core.evidence import Evidence, Metric, Plot, Table
from core.findings import Judgement, Remedy
from core.fitting.coefficients import INTERCEPT
from core.fitting.fit import Fit
from core.solvers.glm.separation import Separation
from core.terms.design import TermGroup
from core.wording import count, listing, percent

MAX_LISTED_ROWS = 1_000  # enough to find them; the headline has the full count
MAX_TABLE_ROWS = 20
# Cover's theorem: with fewer rows per term than this, even random labels usually separate.
ROWS_PER_TERM = 2


@dataclass(frozen=True)
class _PureSet:
    """Rows picked out by one column, all of one class."""

    group: TermGroup
    condition: str
    rows: int
    label: str


def _run(fit: Fit) -> Judgement:
    separation = fit.separation
    if separation is None:
        return _overlapping(fit)
    pure = sorted(
        [*_pure_levels(fit, separation), *_pure_ends(fit, separation)], key=lambda s: -s.rows
    )
    culprits = [fit.design.term_groups[term] for term in separation.culprits]
    groups = [*culprits, *(found.group for found in pure)]
    columns = tuple(dict.fromkeys(name for group in groups for name in group.columns))
    handled = not fit.method.model.maximum_likelihood or fit.chose_penalty
    handler = "the penalty" if _shrunk(fit) else fit.method.model.title
    headline = _description(fit, separation, pure, culprits)
    return Judgement(
        status="note" if handled else "problem",
        headline=headline + (f"; {handler} handles it." if handled else "."),
        meaning=_meaning(fit, separation),
        importance=0.3 if handled else 0.95 if separation.complete else 0.8,
        columns=columns,
        rows=tuple(fit.cases.row_numbers[separation.rows][:MAX_LISTED_ROWS].tolist()),
        evidence=_evidence(fit, separation, pure),
        remedies=() if handled else _remedies(fit, columns),
    )


def _shrunk(fit: Fit) -> bool:
    """Whether a likelihood is behind the coefficients, so that only a penalty keeps them finite."""
    return fit.method.model.standard_errors


def _label(fit: Fit, value: float) -> str:
    if fit.spec.trials:
        return fit.spec.trials if value else "0"
    return fit.cases.classes[int(value)] if fit.cases.classes else label_of(float(value))


def _overlapping(fit: Fit) -> Judgement:
    if fit.separated:
        return Judgement(
            status="note" if fit.chose_penalty else "problem",
            headline=f"The columns predict {fit.spec.target} without error in some rows.",
            meaning="Without a penalty there are no finite estimates.",
            importance=0.9,
            remedies=penalty_remedy(fit),
        )
    if fit.plain.solution.stop not in ("converged", "exact"):
        return Judgement(
            status="inconclusive",
            headline="No separation was found, but the unpenalised fit did not settle.",
            meaning="The classes may be almost separated, so distrust very large coefficients.",
        )
    cause = "The classes overlap" if fit.cases.classes else "No row can be predicted perfectly"
    return Judgement(
        status="ok",
        headline=f"{cause}, so every coefficient has a finite estimate.",
        evidence=(_perfect_rows(0, len(fit.cases)),),
    )


def _pure_levels(fit: Fit, separation: Separation) -> list[_PureSet]:
    highest = fit.family.free_direction(fit.response) > 0
    tallied = np.array([np.ones(len(fit.cases)), highest, separation.rows])
    tallies = tallied @ fit.matrix
    found = []
    for group in fit.design.groups:
        if not group.categorical:
            continue
        levels = dict(zip(group.levels[1:], tallies.T[list(group.indices)], strict=True))
        rest = tallied.sum(axis=1) - sum(levels.values())
        levels[group.levels[0]] = rest
        for level, (rows, events, separated) in levels.items():
            if 0 < rows == separated and events in (0, rows):
                condition = f"{group.name} = {level}"
                found.append(
                    _PureSet(
                        group,
                        condition,
                        int(rows),
                        _label(fit, fit.response.max() if events else 0),
                    )
                )
    return found


def _pure_ends(fit: Fit, separation: Separation) -> list[_PureSet]:
    """The ends of a numeric term whose classes meet at one value at most."""
    found = []
    for term in separation.culprits:
        group, name, x = fit.design.term_groups[term], fit.design.terms[term], fit.matrix[:, term]
        # Outside two classes, the separated rows are set against all the others.
        side_of = fit.response if fit.spec.offers("probability") else separation.rows
        for upper in () if group.categorical or not np.ptp(1.0 * side_of) else (0, 1):
            top, bottom = x[side_of != upper].max(), x[side_of == upper].min()
            if top > bottom:
                continue
            for rows, side in ((x > top, "≥"), (x < bottom, "≤")):
                if rows.any() and separation.rows[rows].all() and not np.ptp(fit.response[rows]):
                    edge = x[rows].min() if side == "≥" else x[rows].max()
                    condition = f"{name} {side if np.ptp(x[rows]) else '='} {edge:,.12g}"
                    found.append(
                        _PureSet(
                            group, condition, int(rows.sum()), _label(fit, fit.response[rows][0])
                        )
                    )
    return found


def _description(
    fit: Fit, separation: Separation, pure: list[_PureSet], culprits: list[TermGroup]
) -> str:
    kind = "Complete separation" if separation.complete else "Quasi-complete separation"
    target, separated = fit.spec.target, int(separation.rows.sum())
    if len(pure) == 1 and pure[0].rows == separated:
        (only,) = pure
        rows, verb = (
            ("the only row", "has") if separated == 1 else (f"all {separated:,} rows", "have")
        )
        return f"{kind}: {rows} with {only.condition} {verb} {target} = {only.label}"
    rows = f"{'all' if separation.complete else f'{separated:,} of'} {len(fit.cases):,} rows"
    if not separation.complete and sum(found.rows for found in pure) == separated:
        levels = listing([found.condition for found in pure])
        return f"{kind}: {target} never varies within {levels}, which cover {rows}"
    names = list(dict.fromkeys(group.name for group in culprits))
    verb = "alone predicts" if len(names) == 1 else "together predict"
    return f"{kind}: {listing(names)} {verb} {target} without error in {rows}"


def _diverging(fit: Fit, separation: Separation) -> list[str]:
    terms = [fit.design.terms[term] for term in np.flatnonzero(separation.diverging)]
    return terms + [INTERCEPT] * separation.intercept_diverges


def _meaning(fit: Fit, separation: Separation) -> str:
    which = "any term" if separation.complete else listing(_diverging(fit, separation))
    if fit.method.plain:
        effect = (
            f"There is no finite estimate, interval or p-value for {which}, and the model claims "
            "certainty about these rows."
        ) + " The other estimates are unharmed." * fit.side_separation
    elif not _shrunk(fit):
        effect = f"Logistic regression would have no finite estimate for {which}."
    else:
        effect = (
            f"Without a penalty there is no finite estimate for {which}. "
            f"{'A penalty stands in and' if fit.spec.fallback else 'The penalty'} keeps the "
            "coefficients finite, so their size reflects the penalty as much as the data."
        )
    rows, terms = fit.matrix.shape
    if rows < ROWS_PER_TERM * terms:
        return f"{effect} With {terms:,} terms for {rows:,} rows, chance alone would do this."
    return f"{effect} Check that no column is recorded after the outcome is known."


def _perfect_rows(separated: int, total: int) -> Metric:
    return Metric(
        label="Rows predicted perfectly",
        value=f"{separated:,} of {total:,} ({percent(separated / total)})",
        explanation="Rows whose prediction an unpenalised fit drives to the very end of its range.",
    )


def _evidence(fit: Fit, separation: Separation, pure: list[_PureSet]) -> tuple[Evidence, ...]:
    target, diverging = fit.spec.target, _diverging(fit, separation)
    evidence: list[Evidence] = [
        _perfect_rows(int(separation.rows.sum()), len(fit.cases)),
        Metric(
            label="Terms with no finite estimate",
            value=f"{len(diverging):,}",
            explanation=f"Without a penalty, these grow for ever: {listing(diverging, 8)}.",
        ),
    ]
    if pure:
        evidence.append(
            Table(
                title=f"{target} never varies in {count(len(pure), 'group')} of rows",
                reading="The largest come first. Merging a small level into another can help.",
                headers=("Rows with", "Rows", f"{target} is always"),
                rows=tuple((s.condition, s.rows, s.label) for s in pure[:MAX_TABLE_ROWS]),
            )
        )
    if (
        len(separation.culprits) == 1
        and fit.spec.offers("probability")
        and not fit.design.term_groups[separation.culprits[0]].categorical
    ):
        term, numbers = separation.culprits[0], fit.cases.row_numbers
        marked = () if separation.complete else numbers[separation.rows][:MAX_LISTED_ROWS].tolist()
        evidence.append(
            Plot(
                title=f"One cut on {fit.design.terms[term]} splits the classes",
                reading="Each point is a row. A finite slope needs the two classes to overlap.",
                x_label=fit.design.terms[term],
                y_label=f"{target} (1 is {fit.cases.classes[1]})",
                cloud=cloud(fit.matrix[:, term], fit.response, numbers, tuple(marked)),
            )
        )
    return tuple(evidence)


def _remedies(fit: Fit, columns: tuple[str, ...]) -> tuple[Remedy, ...]:
    label = "Keep the ridge penalty" if fit.spec.fallback else "Add a ridge penalty"
    remedies = [Remedy(label=label, spec=fit.spec.revise(model="ridge"))]
    if fit.spec.offers("probability") and not fit.spec.offset:
        remedies.insert(
            0, Remedy(label="Use Firth's regression", spec=fit.spec.revise(model="firth"))
        )
    others = tuple(name for name in fit.cases.features if name not in columns)
    if len(columns) == 1 and others:
        spec = fit.spec.keeping(others)
        spec = spec.revise(model=None) if spec.fallback else spec
        remedies.append(Remedy(label=f"Leave out {columns[0]}", spec=spec))
    return tuple(remedies)


CHECK = Check(
    id="separation",
    title="Separation",
    topic="coefficients",
    needs=("separable", "refit"),
    explanation="Do the columns predict some rows perfectly, leaving no finite coefficients?",
    run=_run,
)
