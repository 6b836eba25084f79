"""A model applied to a new table: what it doubts, how it scores, and what has shifted."""

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.data.cases import Cases
from core.data.cells import as_labels, label_of, numbers
from core.data.dataset import Dataset
from core.data.target import label_places
from core.data.transforms import transformed
from core.evidence import Cell, Evidence, Table
from core.metrics.scoring import SCORES, scorer, scores
from core.models.predictor import Predictor
from core.studies.study import Study
from core.terms.encoders import CategoryEncoder
from core.wording import count, listing, number, percent

MATERIAL_SHIFT = 0.25  # in training standard deviations
CHANCE_SHIFT = 3.5  # in standard errors of the difference
MAX_LISTED, FIRST_ROWS = 30, 10


def new_rows_study(predictor: Predictor, dataset: Dataset, predictions: pd.DataFrame) -> Study:
    marks = predictions["note"].value_counts().drop("", errors="ignore")
    empty = int(predictions["prediction"].isna().sum())
    headline = f"Predicted {len(predictions) - empty:,} of {count(len(predictions), 'row')}."
    evidence: list[Evidence] = []
    if len(marks):
        headline += f" The note column marks {marks.sum():,} to doubt."
        evidence.append(
            Table(
                title=f"{count(int(marks.sum()), 'row')} marked",
                reading="None is dropped. A row that cannot be encoded has an empty prediction.",
                headers=("Note", "Rows"),
                rows=tuple((str(note), int(rows)) for note, rows in marks.head(MAX_LISTED).items()),
            )
        )
    evidence += _scores(predictor, dataset, predictions)
    return Study(headline=headline, evidence=(*evidence, _shifts(predictor, dataset)))


def first_predictions(predictor: Predictor, dataset: Dataset, predictions: pd.DataFrame) -> Table:
    first, classes = predictions.head(FIRST_ROWS), predictor.classes
    headers = {"prediction": f"Predicted {predictor.spec.target}", "note": "Note"}
    headers |= {"lower": "95% from", "upper": "95% to"}
    headers |= {f"probability_{name}": f"Chance of {name}" for name in classes}
    headers |= {"probability": f"Chance of {predictor.spec.positive or 'success'}"}
    labels = dataset.labels_of(range(1, len(first) + 1))
    cells = first.astype(object).where(first.notna(), None)
    if classes:
        cells["prediction"] = cells["prediction"].map(label_of, na_action="ignore")
    return Table(
        title=f"The first {count(len(first), 'row')}",
        reading="The downloads hold every row."
        + (" Their lower and upper are this 95% prediction interval." * ("lower" in first)),
        headers=("Row", *(headers[name] for name in first.columns)),
        rows=tuple((row, *own) for row, own in zip(labels, cells.to_numpy().tolist(), strict=True)),
    )


def _scores(predictor: Predictor, dataset: Dataset, predictions: pd.DataFrame) -> list[Evidence]:
    target, classes = predictor.spec.target, predictor.classes
    if target not in dataset.kinds or (not classes and dataset.kinds[target] != "numeric"):
        return []
    if classes:
        outcome = label_places(as_labels(dataset.frame[target]), classes)
        expected = predictions.filter(regex="^probability").to_numpy()
        expected = expected[:, 0] if len(classes) == 2 else expected
    else:
        outcome, expected = numbers(dataset.frame[target]), predictions["prediction"].to_numpy()
    rows = np.flatnonzero(~np.isnan(outcome) & predictions["prediction"].notna().to_numpy())
    if len(rows) < 2 or not np.ptp(outcome[rows]):
        return []
    cases = Cases(dataset, predictor.spec.revise(trials=None), rows, outcome[rows], None, classes)
    flagged = expected[rows] >= predictor.threshold if len(classes) == 2 else None
    measured = scores(cases, expected[rows], flagged)
    lines: list[tuple[Cell, ...]] = [
        (label, number(measured[name], 4), number(predictor.scores.get(name), 4))
        for name, (label, _) in SCORES.items()
        if name in measured
    ]
    if "lower" in predictions:
        inside = predictions["lower"].le(outcome) & predictions["upper"].ge(outcome)
        lines.append(("Inside the 95% interval", percent(inside.iloc[rows].mean()), "95%"))
    name = scorer(predictor.spec).loss
    return [
        Table(
            title=(
                f"{SCORES[name][0]} is {number(measured[name], 4)} here, against "
                f"{number(predictor.scores.get(name), 4)} in validation"
            ),
            reading=(
                f"On the {count(len(rows), 'row')} with a known {target} and a prediction, "
                "unweighted."
                + (
                    " Validation was at the training rate, before the shift."
                    if predictor.spec.production_rate
                    else ""
                )
            ),
            headers=("Score", "These rows", "In validation"),
            rows=tuple(lines),
        )
    ]


def _shifts(predictor: Predictor, dataset: Dataset) -> Table:
    frame = predictor.typed(dataset).frame
    found: list[tuple[float, bool, tuple[Cell, ...]]] = []
    for encoder in predictor.design.encoders:
        column = frame[encoder.column]
        if isinstance(encoder, CategoryEncoder):
            codes = encoder.codes(column)[column.notna().to_numpy()]
            shares = np.array(encoder.shares)
            now = np.bincount(codes[codes >= 0], minlength=len(shares)) / max(len(codes), 1)
            # The larger variance, since a rare level's own is so uncertain.
            variances = np.maximum(shares * (1 - shares), now * (1 - now))
            sizes: Floats = (now - shares) / np.sqrt(np.maximum(variances, 1e-4))
            level = int(np.abs(sizes).argmax())
            shift, rows = float(sizes[level]), len(codes)
            texts = [f"{percent(each[level])} {encoder.levels[level]}" for each in (shares, now)]
        else:
            values = transformed(numbers(column), encoder.transform)
            values, (centre, spread) = values[~np.isnan(values)], predictor.moments[encoder.column]
            rows, average = len(values), float(values.mean()) if len(values) else centre
            shift = (average - centre) / (spread or 1)
            what = "mean log" if encoder.transform else "mean"
            texts = [f"{what} {number(each, 4)}" for each in (centre, average)]
        if rows:
            error = (1 / rows + 1 / predictor.training_rows) ** 0.5
            clear = abs(shift) >= max(MATERIAL_SHIFT, CHANCE_SHIFT * error)
            found.append((abs(shift), clear, (encoder.column, *texts, number(round(shift, 3), 2))))
    found.sort(key=lambda each: (not each[1], -each[0]))
    moved = [str(cells[0]) for _, clear, cells in found if clear]
    return Table(
        title=f"Shifted from training: {listing(moved)}"
        if moved
        else "No column has clearly shifted from training",
        reading=(
            "The shift is in standard deviations; for a category, that of the level that "
            "moved most."
        ),
        headers=("Column", "In training", "Here", "Shift"),
        rows=tuple(cells for _, _, cells in found[:MAX_LISTED]),
    )
