"""How well each of several classes is predicted."""

import numpy as np

from core.arrays import Floats
from core.data.cases import Cases
from core.evidence import Evidence, Heatmap, Table
from core.metrics.calibration_plots import reliability_plot
from core.metrics.classes import likeliest_counts
from core.metrics.ranking import threshold_counts
from core.metrics.threshold_plots import precision_recall_plot, roc_plot
from core.wording import number


def confusion_plot(cases: Cases, probabilities: Floats) -> Heatmap:
    counts, names = likeliest_counts(cases.outcome, probabilities, cases.weights), cases.classes
    errors = counts.matrix * (1 - np.eye(len(names)))
    actual, predicted = divmod(int(errors.argmax()), len(names))
    return Heatmap(
        title=f"The commonest mistake takes {names[actual]} for {names[predicted]}"
        if errors.any()
        else "Every row is predicted correctly",
        reading="Out of fold. Correct predictions lie on the diagonal.",
        row_labels=names,
        column_labels=names,
        values=counts.matrix,
        scale="count",
        x_label="Predicted",
        y_label="Actual",
    )


def class_overview(cases: Cases, probabilities: Floats) -> list[Evidence]:
    counts, names = likeliest_counts(cases.outcome, probabilities, cases.weights), cases.classes
    sizes = np.bincount(cases.outcome.astype(np.int64), minlength=len(names)).tolist()
    scores = zip(names, sizes, counts.precision, counts.recall, counts.f1, strict=True)
    table = Table(
        title=f"{names[int(np.nanargmax(counts.f1))]} is predicted best",
        reading=(
            "Precision is how often a prediction of the class is right; recall, how much of it "
            "is found."
        ),
        headers=("Class", "Precision", "Recall", "F1"),
        rows=tuple((f"{name} ({size:,})", *map(number, own)) for name, size, *own in scores),
    )
    return [confusion_plot(cases, probabilities), table]


def one_class(cases: Cases, probabilities: Floats, name: str) -> list[Evidence]:
    label = cases.classes.index(name)
    y, probability = (cases.outcome == label) * 1.0, probabilities[:, label]
    if not y.any():
        return []
    counts = threshold_counts(y, probability, cases.weights)
    reliability = reliability_plot(y, probability, cases.weights, positive=name)
    return [roc_plot(counts, y), precision_recall_plot(counts), reliability]
