"""Evidence on rows that are left out: where they lie, what they hold and what they move."""

import numpy as np

from core.arrays import Floats
from core.checks.common.cloud import EXTREME_POINTS, cloud
from core.checks.influence.deletion import Deletion
from core.evidence import Cell, Curve, Plot, Table
from core.fitting.coefficients import INTERCEPT
from core.fitting.fit import Fit
from core.wording import number

LISTED = 12


def moves(fit: Fit, without: Deletion) -> Floats:
    """(terms,) how far each coefficient moves, per standard deviation of its term."""
    change = without.solution.coefficients - fit.trained.solution.coefficients
    return np.asarray(np.abs(change) * fit.spreads)


def marked_rows(fit: Fit, without: Deletion, term: int | None, title: str) -> Plot:
    """Along a term, with its slope both ways; without one, along the other rows' predictions."""
    marked = tuple(fit.cases.row_numbers[without.rows[:EXTREME_POINTS]].tolist())
    words, y = fit.cases.words, fit.response
    x = without.linear if term is None else fit.matrix[:, term]
    middle = float(np.delete(x, without.rows).mean())
    grid = np.union1d(np.linspace(x.min(), x.max(), 60), np.quantile(x, np.linspace(0, 1, 40)))
    if term is None:
        x_label = f"Predicted {words.unit}, from the other rows"
        lines = {"Without them": grid}
    else:
        x_label, lines = fit.design.terms[term], {}
        for name, linear, solution in (
            ("With them", fit.linear, fit.trained.solution),
            ("Without them", without.linear, without.solution),
        ):
            level = np.delete(linear, without.rows).mean()
            lines[name] = level + solution.coefficients[term] * (grid - middle)
    return Plot(
        title=title,
        reading="The marked rows are the ones left out."
        + ("" if term is None else " The lines hold every other column at its average."),
        x_label=x_label,
        y_label=words.observed,
        cloud=cloud(x, y, fit.cases.row_numbers, marked),
        curves=tuple(
            Curve(name=name, x=grid, y=fit.family.mean(line)) for name, line in lines.items()
        ),
    )


def side_by_side(fit: Fit, without: Deletion) -> Table:
    before, after = fit.trained.solution, without.solution
    rows: list[tuple[Cell, ...]] = [
        (fit.design.terms[j], float(before.coefficients[j]), float(after.coefficients[j]))
        for j in np.argsort(-moves(fit, without))[:LISTED].tolist()
    ]
    if fit.spec.intercept:
        rows.append((INTERCEPT, float(before.intercept), float(after.intercept)))
    if fit.family.dispersion is None:
        rows.append(("Error SD", without.sigma_with, without.sigma_without))
    return Table(
        title="The fit with and without these rows",
        reading="The coefficients that move most come first."
        + (" Both fits have the same penalty." if fit.method.penalty else ""),
        headers=("Term", "With them", "Without them"),
        rows=tuple(rows),
    )


def row_values(fit: Fit, without: Deletion, term: int | None) -> Table:
    shown, cases = without.rows[:LISTED], fit.cases
    labels = fit.cases.dataset.labels_of(fit.cases.row_numbers[shown])
    columns: list[tuple[str, list[Cell]]] = [("Row", [*labels])]
    reading = "Check these against their source."
    if term is not None:
        name, values = fit.design.terms[term], fit.matrix[:, term]
        rest = np.delete(values, without.rows)
        columns.append((name, values[shown].tolist()))
        reading += f" In other rows {name} runs from {number(rest.min())} to {number(rest.max())}."
    observed = [cases.classes[int(y)] if cases.classes else y for y in fit.response[shown].tolist()]
    expected = fit.family.mean(without.linear[shown])
    columns.append((fit.response_name, observed))
    columns.append((f"{cases.words.predicted}, from the other rows", expected.tolist()))
    return Table(
        title="The rows" if len(shown) == len(without.rows) else f"The {LISTED} worst rows",
        reading=reading,
        headers=tuple(name for name, _ in columns),
        rows=tuple(zip(*(cells for _, cells in columns), strict=True)),
    )
