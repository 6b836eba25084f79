"""A run in the terminal."""

import json
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from core.effects.coefficients import FLAGS
from core.effects.summary import leading_effects
from core.findings import Remedy
from core.fitting.coefficients import StandardErrors
from core.metrics.scoring import SCORES, scorer
from core.reading.wording import with_flags
from core.run import Run
from core.studies.study import Study
from core.titles import scoring_text
from core.wording import capitalised, cell_text, listing, number, p_value
from dashboard.scores import score_text, trial_text
from dashboard.status import WORDS
from dashboard.terminal.printable import printable

COLOURS = {"problem": "bold red", "error": "bold red", "note": "bold yellow"}
MAX_FORMULA = 300
MAX_COEFFICIENTS, MAX_EFFECTS, MAX_ROW_FLAGS = 30, 12, 10


def text(words: str, style: str = "") -> Text:
    """Column names must reach the terminal as neither markup nor escape codes."""
    return Text(printable(words), style)


def print_run(run: Run, *, as_json: bool) -> None:
    if as_json:
        content = run.to_dict()
        content["notes"] = list(map(with_flags, content["notes"]))
        print(json.dumps(content, indent=2, allow_nan=False))
        return
    console = Console(highlight=False)
    console.print(text(run.verdict, "bold"))
    rows = "{used:,} of {read:,} rows used".format_map(run.row_counts)
    console.print(text(run.formula[:MAX_FORMULA] + "…" * (len(run.formula) > MAX_FORMULA)))
    for note in (f"{rows}. Validation: {run.validation.scheme}.", *run.dataset.notes, *run.notes):
        console.print(text(note, "dim"))
    if run.repair is not None:
        console.print()
        console.print(text(run.repair.headline, "bold"))
        for place, step in enumerate(run.repair.steps, start=1):
            console.print(text(f"  {place}. {step}"))
    _print_findings(console, run)
    if effects := leading_effects(run)[:MAX_EFFECTS]:
        console.print()
        console.print(text("What the model says, from the most important column down:", "bold"))
    for effect in effects:
        sentence = f"{effect.sentence} {effect.ratio}{'.' * bool(effect.ratio)}"
        console.print(Padding(text(sentence.strip()), (0, 2), expand=False))
    fitted = (_comparison(run), _coefficients(run)) if run.coefficients else ()
    for table in (_scores(run), *fitted):
        console.print()
        console.print(table)


def print_study(console: Console, study: Study, notes: Sequence[str]) -> None:
    console.print(text(study.headline, "bold"))
    for note in notes:
        console.print(text(note, "dim"))
    for item in study.evidence:
        if item.shape == "table":
            console.print()
            console.print(text(item.title))
            console.print(_table(item.headers, (list(map(cell_text, row)) for row in item.rows)))


def _print_findings(console: Console, run: Run) -> None:
    for finding in run.findings:
        if finding.status in COLOURS:
            console.print()
            console.print(
                text(
                    f"{WORDS[finding.status]}: {finding.title} ({finding.term})",
                    COLOURS[finding.status],
                )
            )
            console.print(
                Padding(text(f"{finding.headline} {finding.meaning}"), (0, 2), expand=False)
            )
            for remedy in finding.remedies:
                console.print(text(f"  Try: {remedy.label}{_row_flags(run, remedy)}", "cyan"))
                console.print(Padding(text(trial_text(run, remedy.trial)), (0, 4), expand=False))
            for why in finding.rejected:
                console.print(text(f"  Tried, and not offered. {why}", "dim"))
    console.print()
    for status, lead in (("inconclusive", "Too few rows to tell"), ("ok", "Passed")):
        if titles := [f.title.lower() for f in run.findings if f.status == status]:
            console.print(text(f"{lead}: {listing(titles, len(titles))}."))


def _row_flags(run: Run, remedy: Remedy) -> str:
    """The flag counts data rows, so its numbers are not those that the finding shows."""
    rows = remedy.spec.set_aside
    if rows == run.spec.set_aside or not 0 < len(rows) <= MAX_ROW_FLAGS:
        return ""
    return f" ({' '.join(f'--set-aside {row}' for row in rows)})"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, header in enumerate(headers):
        table.add_column(header, justify="right" if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(text, row))
    return table


def _scores(run: Run) -> Table:
    scores, baseline = run.validation.scores, run.validation.baseline
    rows = [
        (label, score_text(name, scores[name]), score_text(name, baseline[name]))
        for name, (label, _) in SCORES.items()
        if name in scores
    ]
    return _table([capitalised(scoring_text(run.spec)), "Model", "Baseline"], rows)


def _comparison(run: Run) -> Table:
    rows = [(c.title, number(c.penalty), number(c.loss, 4)) for c in run.comparison.candidates]
    return _table(["Model", "Penalty", f"Tuning {scorer(run.spec).loss_name}"], rows)


def _coefficients(run: Run) -> Table:
    errors = run.errors or StandardErrors(kind="classical")
    header, field = errors.header, errors.field
    rows = [
        (
            c.name,
            FLAGS.get(c.flag or "", ""),
            number(c.estimate, 4),
            *[number(c.ratio(), 4)] * bool(run.ratio_name),
            number(getattr(c, field), 4),
            p_value(c.p_value),
        )
        for c in run.coefficients[:MAX_COEFFICIENTS]
    ]
    if (more := len(run.coefficients) - MAX_COEFFICIENTS) > 0:
        rows.append((f"and {more:,} more, in --json",))
    headers = ["Term", "", "Estimate", *filter(None, [run.ratio_name]), header, "p-value"]
    shown = len(headers) - 2 * (run.coefficients[0].se is None)
    return _table(headers[:shown], (row[:shown] for row in rows))
