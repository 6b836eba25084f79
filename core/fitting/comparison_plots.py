"""How loss and coefficients change with the penalty."""

import numpy as np

from core.evidence import Bars, Curve, Guide, Plot, Series, Table
from core.fitting.comparison import Candidate, Comparison, PenaltyPath
from core.titles import TITLES
from core.wording import change_with_interval, count, in_sentence, listing, number

NAMED_PATHS, DRAWN_PATHS = 7, 60
PENALTY_AXIS = "Penalty λ (stronger to the right)"


def comparison_conclusion(comparison: Comparison) -> str:
    models, reference = comparison.candidates[1:], in_sentence(TITLES[comparison.reference])
    better = [c for c in models if c.against_reference and c.against_reference.high < 0]
    if not better:
        return f"No other model clearly beats {reference}"
    names = [c.title for c in sorted(better, key=lambda c: c.loss or 0)]
    return f"{listing(names)} {'beats' if len(names) == 1 else 'beat'} {reference}"


def comparison_table(comparison: Comparison, loss_name: str, mix: float) -> Table:
    titles = {"elastic_net": f"Elastic net, α = {mix:.3g}"}

    def against(candidate: Candidate) -> str:
        if candidate.loss is None:
            return "No finite fit: the classes are separated"
        d = candidate.against_reference
        return change_with_interval(d.change, d.low, d.high) if d else ""

    reference = in_sentence(TITLES[comparison.reference])
    return Table(
        title=f"Lower {loss_name} is better",
        reading="Penalised rows are tuning scores: these folds also chose their λ. The run's own "
        "scores repeat any such search inside each fold.",
        headers=("Model", "Penalty λ", "Terms", f"Held-out {loss_name}", f"Against {reference}"),
        rows=tuple(
            (titles.get(c.model, c.title), c.penalty, c.terms_kept, c.loss, against(c))
            for c in comparison.candidates
        ),
    )


def difference_plot(comparison: Comparison, loss_name: str) -> Bars:
    compared = {c.title: d for c in comparison.candidates[1:] if (d := c.against_reference)}
    change, low, high = np.array([[d.change, d.low, d.high] for d in compared.values()]).T
    return Bars(
        title=comparison_conclusion(comparison),
        reading="Paired on the same rows, with 95% intervals. One that crosses zero is a tie.",
        value_label=f"Change in {loss_name} from {in_sentence(TITLES[comparison.reference])}",
        labels=tuple(compared),
        series=(Series(name="Change", values=change, low=low, high=high),),
        style="dots",
        guides=(Guide(axis="x", value=0),),
    )


def validation_curve(path: PenaltyPath, loss_name: str) -> Plot:
    best, sparing = path.penalties[path.best], path.penalties[path.within_one_se]

    def mark(name: str, index: int) -> Curve:
        return Curve(name=name, x=path.penalties[[index]], y=path.loss[[index]], style="dots")

    return Plot(
        title=f"The {loss_name} is least at λ = {number(best)}"
        + (f", and about as low up to {number(sparing)}" if sparing > best else ""),
        reading="The band is one standard error across folds.",
        x_label=PENALTY_AXIS,
        y_label=f"Cross-validated {loss_name}",
        curves=(
            Curve(name="", x=path.penalties, y=path.loss, low=path.loss_low, high=path.loss_high),
            mark("Minimum", path.best),
            mark("Within one standard error", path.within_one_se),
        ),
        log_x=True,
    )


def coefficient_paths(path: PenaltyPath, chosen: int) -> Plot:
    leader = path.terms[int(np.abs(path.coefficients[chosen]).argmax())] if path.terms else ""
    kept = int(path.terms_kept[chosen])
    curves = [
        Curve(
            name=term,
            x=path.penalties,
            y=path.coefficients[:, j],
            style="line" if j < NAMED_PATHS else "faint",
        )
        for j, term in enumerate(path.terms[:DRAWN_PATHS])
    ]
    return Plot(
        title=f"At λ = {number(path.penalties[chosen])} the model keeps {count(kept, 'term')}"
        + (f", led by {leader}" if kept else ""),
        reading="Each line is a coefficient shrinking as the penalty grows. The largest are named.",
        x_label=PENALTY_AXIS,
        y_label="Coefficient per standard deviation",
        curves=tuple(curves),
        guides=(Guide(axis="y", value=0),),
        log_x=True,
    )
