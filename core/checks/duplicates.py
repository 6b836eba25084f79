"""Are some rows copies of others?

Names the rows that are copies of earlier ones. It is a `problem` from 5% of the rows and 6 copies,
and otherwise a `note`.

Blind spots: near copies, and copies among rows that also repeat by nature.
"""

import numpy as np

from core.checks.check import Check
from core.data.copies import originals
from core.data.set_aside import setting_aside
from core.evidence import Table
from core.findings import Judgement, Remedy
from core.fitting.fit import Fit
from core.wording import count, percent

MATERIAL_SHARE, MIN_COPIES = 0.05, 6
MAX_NAMED, MAX_LISTED = 10_000, 10  # a spec lists every row that it sets aside


def _run(fit: Fit) -> Judgement:
    dataset, spec, positions = fit.cases.dataset, fit.spec, fit.cases.table_rows
    clean = Judgement(status="ok", headline="No rows repeat more often than chance allows.")
    if (firsts := originals(dataset)) is None:
        return clean
    sets = firsts[positions]
    _, kept, sizes = np.unique(sets, return_index=True, return_counts=True)
    if not (copies := (np.delete(positions, kept) + 1).tolist()):
        return clean
    share = len(copies) / len(positions)
    meaning = "They are too few to change the intervals or the scores."
    if spec.copies:
        meaning = (
            "Copies share a fold and count as one piece of evidence, so the scores are not "
            "flattered. They still weigh more in the fit: remove them if they are a slip."
        )
    elif not spec.find_dependence and share >= MATERIAL_SHARE:
        meaning = "They count as new evidence here, so the scores and intervals are too good."
    table = Table(
        title=f"{count(int((sizes > 1).sum()), 'row')} of the table came more than once",
        reading="Rows are compared in every column but an identifier or date that never repeats.",
        headers=("Equal rows", "Times"),
        rows=tuple(
            (dataset.name_rows(positions[sets == sets[kept[each]]] + 1, 8), int(sizes[each]))
            for each in np.argsort(-sizes, stable=True)[:MAX_LISTED]
            if sizes[each] > 1
        ),
    )
    remedies = []
    if len(copies) <= MAX_NAMED:
        aside = setting_aside(dataset, spec, [*spec.set_aside, *copies])
        remedies.append(Remedy(label="Keep one of each", spec=aside))
    return Judgement(
        status="problem" if share >= MATERIAL_SHARE and len(copies) >= MIN_COPIES else "note",
        headline=f"{len(copies):,} of {count(len(positions), 'row')} ({percent(share)}) "
        f"{'is a copy' if len(copies) == 1 else 'are copies'} of earlier ones: "
        f"{dataset.name_rows(copies)}.",
        meaning=meaning,
        importance=min(0.3 + share, 0.95),
        rows=tuple(copies[:MAX_NAMED]),
        evidence=(table,),
        remedies=tuple(remedies),
    )


CHECK = Check(
    id="duplicates",
    title="Copied rows",
    topic="data",
    needs=(),
    explanation="Do rows repeat more often than chance allows?",
    run=_run,
)
