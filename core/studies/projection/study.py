"""The directions that best separate the classes, beside those of most variance."""

import numpy as np

from core.arrays import Floats
from core.data.cases import Cases
from core.data.sampling import sample_rows
from core.evidence import Curve, Evidence, Heatmap, Plot, Table
from core.findings import Remedy
from core.models.discriminant import Discriminant, discriminant
from core.progress import Progress, silent
from core.run import Run
from core.solvers.linalg.matrix import Matrix
from core.studies.projection.components import principal_components
from core.studies.projection.covariance_gap import covariance_gap
from core.studies.study import Study
from core.wording import count, listing, number, percent

MAX_POINTS, BINS = 2_000, 30
MAX_TERMS, MAX_COMPONENTS, MAX_SCATTER_TERMS = 30, 3, 12


def projection_study(run: Run, progress: Progress = silent) -> Study:
    progress(0, "Finding the discriminant directions")
    cases, terms = run.cases, run.predictor.design.terms
    matrix = run.predictor.design.matrix(run.dataset.frame, cases.positions)
    found = discriminant(matrix, cases.outcome, len(cases.classes), cases.weights)
    progress(0.5, "Finding the principal components")
    shown = sample_rows(len(cases), MAX_POINTS, run.spec.seed)
    components = principal_components(matrix, min(2, len(terms)))
    shares = found.proportion_of_trace
    return Study(
        headline=_headline(found, matrix, cases),
        evidence=(
            _projection(cases.take(shown), found.project(matrix[shown]), "discriminant", shares),
            _projection(
                cases.take(shown),
                components.project(matrix[shown]),
                "principal component",
                components.shares,
            ),
            _directions(found, terms),
            *(_scatters(found, terms) if len(terms) <= MAX_SCATTER_TERMS else ()),
        ),
        choices=()
        if run.spec.model == "lda" or not run.spec.intercept
        else (Remedy(label="Classify with LDA", spec=run.spec.revise(model="lda")),),
    )


def _headline(found: Discriminant, matrix: Matrix, cases: Cases) -> str:
    shares, names = found.proportion_of_trace, cases.classes
    split = listing([percent(share) for share in shares[:MAX_COMPONENTS]], MAX_COMPONENTS)
    text = f"The classes differ along {count(len(shares), 'direction')}, with {split} of the trace."
    if found.shrinkage:
        text += (
            " The within-class scatter is singular or nearly so, and was shrunk "
            f"{percent(found.shrinkage)} towards its diagonal."
        )
    gap = covariance_gap(matrix, cases.outcome, len(names), cases.spec.seed)
    if gap.matters is None:
        return (
            f"{text} There are too few rows to tell whether the classes share one covariance, as "
            "LDA assumes."
        )
    if not gap.matters:
        return f"{text} The classes spread alike, as LDA assumes."
    return (
        f"{text} LDA assumes that the classes spread alike, but in one direction "
        f"{names[gap.widest]} "
        f"is {number(gap.ratio, 2)} times as wide as {names[gap.narrowest]}, so distrust its "
        "probabilities."
    )


def _projection(cases: Cases, points: Floats, kind: str, shares: Floats) -> Plot:
    members = {name: cases.outcome == label for label, name in enumerate(cases.classes)}
    members = {name: rows for name, rows in members.items() if rows.any()}
    first = points[:, 0] - points[:, 0].mean()
    between = sum(rows.sum() * first[rows].mean() ** 2 for rows in members.values())
    y_label = "Share of the class's rows"
    if points.shape[1] > 1:
        y_label = f"Second {kind} ({percent(shares[1])})"
        curves = [
            Curve(name=k, x=points[rows, 0], y=points[rows, 1], style="dots")
            for k, rows in members.items()
        ]
    else:
        edges = np.histogram_bin_edges(points[:, 0], BINS)
        heights = {
            k: np.histogram(points[rows, 0], edges)[0] / rows.sum() for k, rows in members.items()
        }
        curves = [
            Curve(name=k, x=edges, y=np.append(h, h[-1]), style="steps") for k, h in heights.items()
        ]
    return Plot(
        title=f"Class explains {percent(between / (first @ first or 1))} of the first {kind}",
        reading="LDA looks for class differences, in the rows that it was fitted to."
        if kind == "discriminant"
        else "PCA looks for variance in the standardised columns, and never sees the classes.",
        x_label=f"First {kind} ({percent(shares[0])})",
        y_label=y_label,
        curves=tuple(curves),
    )


def _directions(found: Discriminant, terms: tuple[str, ...]) -> Table:
    shown = range(min(MAX_COMPONENTS, found.directions.shape[1]))
    strongest = np.argsort(-np.nan_to_num(np.abs(found.loadings[:, 0])), kind="stable")[:MAX_TERMS]
    return Table(
        title=f"{terms[strongest[0]]} follows the first discriminant most closely",
        reading=(
            "A direction is Fisher's, scaled to unit variance within classes. A loading is the "
            "term's correlation with it."
        ),
        headers=("Term", *(f"{word} {k + 1}" for k in shown for word in ("Direction", "Loading"))),
        rows=tuple(
            (
                terms[j],
                *(
                    float(values[j, k])
                    for k in shown
                    for values in (found.directions, found.loadings)
                ),
            )
            for j in strongest
        ),
    )


def _scatters(found: Discriminant, terms: tuple[str, ...]) -> list[Evidence]:
    spread = np.sqrt((found.within + found.between).diagonal())
    scale = np.outer(spread, spread)
    return [
        Heatmap(
            title=(
                f"{terms[int(np.nanargmax(values.diagonal()))]} has the most scatter "
                f"{where} classes"
            ),
            reading=(
                "As a share of each term's total scatter. The two matrices add up to the "
                "correlations."
            ),
            row_labels=terms,
            column_labels=terms,
            values=values,
        )
        for where, matrix in (("within", found.within), ("between", found.between))
        for values in [matrix / np.where(scale > 0, scale, np.nan)]
    ]
