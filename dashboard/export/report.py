"""One self-contained HTML file, drawn from the same evidence and figures as the pages."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from core.changes import changes
from core.checks.common.panel import panel, thumbnail
from core.crosscheck.compare import cross_check
from core.crosscheck.result import CrossCheck
from core.data.dataset import Dataset
from core.effects.coefficients import FLAGS, caveats, coefficient_plot, how_to_read
from core.effects.curves import effect_plot, importance_plot, ranked_columns
from core.effects.equation import equation
from core.effects.summary import effects_table
from core.evidence import Evidence, Plot, Table
from core.fitting.comparison_plots import comparison_table, difference_plot
from core.metrics.class_plots import class_overview
from core.metrics.means import mean_plots
from core.metrics.scoring import scorer
from core.metrics.threshold_plots import threshold_plots
from core.progress import Progress, part
from core.reading.wording import without_keywords
from core.remedies.proof import prove
from core.run import Run
from core.titles import model_title, scoring_text
from core.wording import capitalised, cell_text, count, number, p_value
from dashboard.cross_check_tables import cross_check_tables
from dashboard.figures.draw import draw, draw_small
from dashboard.locations import ASSETS
from dashboard.scores import proof_text, score_metrics, trial_line, trial_pictures, trial_text
from dashboard.status import SIGNS, WORDS
from dashboard.without_rows import check_hides_rows, without_points, without_rows

LIBRARIES = ("numpy", "scipy", "numba", "pandas", "plotly")
MAX_COEFFICIENTS, MAX_EFFECT_PLOTS = 500, 8
Checker = Callable[[Run, Progress], CrossCheck]

TEMPLATES = Environment(
    loader=PackageLoader("dashboard.export"), autoescape=True, undefined=StrictUndefined
)
TEMPLATES.filters |= {
    "cell": cell_text,
    "figure": draw,
    "small_figure": draw_small,
    "without_keywords": without_keywords,
}


@dataclass(frozen=True)
class Step:
    label: str
    before: Run
    after: Run


def steps_to(run: Run) -> list[Step]:
    """Those that were taken in this process."""
    if run.origin is None:
        return []
    label, before = run.origin
    return [*steps_to(before), Step(label, before, run)]


def report_html(
    run: Run,
    steps: list[Step],
    progress: Progress,
    check: Checker = cross_check,
    *,
    with_rows: bool = True,
) -> str:
    """`steps` led from the first run of this target to `run`."""
    if not with_rows:
        check_hides_rows(run)
        run = without_rows(run)
    fit_to_show = (lambda picture: picture) if with_rows else without_points
    # A repair that left the model alone still makes a run, to hold its report.
    steps = [s for s in steps if s.after.repair is None or s.after.repair.steps]
    applied = [
        {
            "label": step.label,
            "changes": changes(step.before.spec, step.after.spec, step.after.dataset),
            "before": step.before.verdict,
            "after": step.after.verdict,
            "repair": step.after.repair,
            "proof": proof_text(
                run,
                (step.after.repair and step.after.repair.proof)
                or prove(step.before, step.after, part(progress, 0, 0.3)),
            ),
        }
        for step in steps
    ]
    checkable = run.spec.offers("refit") and not run.all_rows and with_rows
    checked = check(run, part(progress, 0.3, 0.9)) if checkable else None
    flagged = [f for f in run.findings if f.status in ("problem", "error", "note")]
    performance = _performance(run)
    repairs = [item for step in steps if step.after.repair for item in step.after.repair.evidence]
    drawn = [*performance, *repairs, *(item for finding in flagged for item in finding.evidence)]
    tiles = panel(run)
    drawn += [thumbnail(tile.picture) for tile in tiles]
    drawn += [p for f in flagged for r in f.remedies[:1] if r.trial for p in r.trial.pictures]
    rows = {int(row) for e in drawn if isinstance(e, Plot) and e.cloud for row in e.cloud.rows}
    named = {
        row for finding in run.findings for row in finding.rows if finding.check != "missing_data"
    }
    named |= set(run.spec.set_aside)
    progress(0.9, "Writing the report")
    return TEMPLATES.get_template("report.html.jinja").render(
        run=run,
        with_rows=with_rows,
        fit_to_show=fit_to_show,
        model=model_title(run.spec),
        scores=score_metrics(run),
        flagged=flagged,
        others=[f for f in run.findings if f.status in ("ok", "inconclusive")],
        applied=applied,
        performance=performance,
        coefficients=_coefficients(run) if run.coefficients else [],
        equation=equation(run),
        checked=checked,
        check_tables=cross_check_tables(checked)[:1] if checked else [],
        plotted=_row_ranges(run.dataset, rows),
        named=_row_ranges(run.dataset, named),
        spec=json.dumps(
            run.spec.model_dump(mode="json", exclude_defaults=True), indent=1, ensure_ascii=False
        ),
        versions={"linlens": run.version} | {name: version(name) for name in LIBRARIES},
        date=datetime.now(UTC).date().isoformat(),
        panel=tiles,
        effects=_effects(run) if run.coefficients else [],
        trial_text=trial_text,
        trial_line=trial_line,
        trial_pictures=trial_pictures,
        signs=SIGNS,
        words=WORDS,
        styles=(ASSETS / "content.css").read_text(encoding="utf-8"),
        plotly=get_plotlyjs(),
    )


def _performance(run: Run) -> list[Evidence]:
    evidence: list[Evidence] = []
    if run.comparison.candidates:
        loss = scorer(run.spec).loss_name
        evidence += [
            comparison_table(run.comparison, loss, run.elastic_net_mix),
            difference_plot(run.comparison, loss),
        ]
    if run.spec.offers("numbers"):
        evidence += mean_plots(run.scored, run.rows.held_out)
    evidence += [
        e for f in run.findings if (f.check, f.status) == ("target_type", "ok") for e in f.evidence
    ]
    if run.spec.offers("class_probabilities"):
        evidence += class_overview(run.scored, run.rows.held_out)
    if run.spec.offers("probability"):
        decisions, (negative, positive) = run.decisions(), run.predictor.classes
        plots, counts = threshold_plots(decisions, *run.spec.error_costs), decisions.outcome
        cell = round if decisions.weights is None else float
        miss, alarm = run.spec.error_costs
        total = miss * counts.misses + alarm * counts.false_alarms
        readings = [
            f"{capitalised(scoring_text(run.spec))}, counted at the saved threshold.",
            decisions.cross_fitted_text,
            decisions.weights is not None
            and "Counts are weighted, to the rate in production if one is set.",
            (miss, alarm) != (1, 1)
            and f"With a miss costing {miss:,.10g} and a false alarm {alarm:,.10g}, the total "
            f"cost is {number(total)}.",
        ]
        matrix = Table(
            title=(
                f"At a threshold of {decisions.threshold:.3g}, recall is {number(counts.recall)} "
                f"and precision {number(counts.precision)}"
            ),
            reading=" ".join(text for text in readings if text),
            headers=("Rows", f"Predicted {positive}", f"Predicted {negative}"),
            rows=(
                (f"Actually {positive}", cell(counts.hits), cell(counts.misses)),
                (f"Actually {negative}", cell(counts.false_alarms), cell(counts.rejections)),
            ),
        )
        evidence += [plots["roc"], plots["precision"], plots["benefit"], matrix]
        calibration = run.finding("miscalibration")
        evidence += calibration.evidence if calibration.status in ("ok", "inconclusive") else ()
    return evidence


def _effects(run: Run) -> list[Evidence]:
    curves = [effect_plot(run, name) for name in ranked_columns(run)[:MAX_EFFECT_PLOTS]]
    return [each for each in (effects_table(run), importance_plot(run), *curves) if each]


def _coefficients(run: Run) -> list[Evidence]:
    shown = run.coefficients[:MAX_COEFFICIENTS]
    columns: dict[str, list[str | float | None]] = {
        "Term": [c.name for c in shown],
        "Estimate": [c.estimate for c in shown],
    }
    if errors := run.errors:
        columns[errors.header] = [getattr(c, errors.field) for c in shown]
        if errors.kind != "classical":
            columns["Classical error"] = [c.se for c in shown]
        columns["95% from"], columns["95% to"] = [c.low for c in shown], [c.high for c in shown]
        columns["p-value"] = [p_value(c.p_value).replace(" ", "\N{NO-BREAK SPACE}") for c in shown]
    if run.ratio_name:
        columns[run.ratio_name] = [c.ratio() for c in shown]
    columns["Standardised"] = [c.standardised for c in shown]
    if any(c.flag for c in shown):
        columns["Note"] = [FLAGS.get(c.flag or "", "") for c in shown]
    readings = [how_to_read(run), *(harm for _, harm in caveats(run))]
    if len(shown) < len(run.coefficients):
        readings.append(f"The first {len(shown):,} of {len(run.coefficients):,} are shown.")
    table = Table(
        title="Per unit, and per standard deviation, of each term",
        reading=" ".join(readings),
        headers=tuple(columns),
        rows=tuple(zip(*columns.values(), strict=True)),
    )
    return [table, *filter(None, [coefficient_plot(run, standardised=True)])]


def _row_ranges(dataset: Dataset, rows: set[int]) -> str:
    """Such as "5 rows (2–5, 9)", from data rows."""
    spans: list[list[str]] = []
    for label in dataset.labels_of(sorted(rows)):
        if spans and spans[-1][-1].isdecimal() and label == str(int(spans[-1][-1]) + 1):
            spans[-1][1:] = [label]
        else:
            spans.append([label])
    return f"{count(len(rows), 'row')} ({', '.join(map('–'.join, spans))})" if rows else ""
