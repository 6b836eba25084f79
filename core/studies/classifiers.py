"""Softmax, LDA and the three ways of combining binary models, on shared folds."""

from time import perf_counter

from core.evidence import Cell, Evidence, Heatmap, Table
from core.findings import Remedy
from core.fitting.validation import held_out_under
from core.metrics.scoring import loss_change, row_losses, scores
from core.models.output_codes import code_of, correctable_errors, minimum_distance
from core.progress import Progress, part, silent
from core.run import Run
from core.studies.study import Study
from core.titles import IMBALANCE_TITLES, TITLES, model_title
from core.wording import change_with_interval, count, listing, number

MODELS = ("softmax", "ovr", "ovo", "ecoc", "lda")
HEADERS = (
    "Model",
    "Macro F1",
    "Weighted F1",
    "Log loss",
    "Against yours",
    "Classifiers",
    "Seconds",
)


def classifier_study(run: Run, progress: Progress = silent) -> Study:
    cases, classes = run.scored, len(run.predictor.classes)
    own = row_losses(cases, run.rows.held_out)
    # LDA and rebalancing both need an intercept.
    models = [model for model in MODELS if run.spec.intercept or model != "lda"]
    specs = {TITLES[model]: run.spec.revise(model=model) for model in models}
    if run.spec.method.penalty and run.predictor.code is None:
        specs = {model_title(run.spec): run.spec} | dict(list(specs.items())[1:])
    if run.spec.intercept:
        titles = IMBALANCE_TITLES | {"none": "No rebalancing"}
        others = [method for method in ("none", "weights", "smote") if method != run.spec.imbalance]
        specs |= {titles[method]: run.spec.revise(imbalance=method) for method in others}
    rows: list[tuple[Cell, ...]] = []
    better = []
    for done, (name, spec) in enumerate(specs.items()):
        started = perf_counter()
        held_out = held_out_under(
            run.cases.under(spec), part(progress, done / len(specs), (done + 1) / len(specs))
        )
        seconds, measured = perf_counter() - started, scores(cases, held_out.expected)
        d = loss_change(cases, row_losses(cases, held_out.expected), own)
        better += [name] if d.high < 0 and spec != run.spec else []
        code = code_of(spec, classes)
        rows.append(
            (
                name,
                *(number(measured[score]) for score in ("macro_f1", "weighted_f1", "log_loss")),
                "In use" if spec == run.spec else change_with_interval(d.change, d.low, d.high),
                1 if code is None else code.shape[1],
                number(seconds, 2),
            )
        )
    table = Table(
        title="Out of fold, on the same folds",
        reading="The change in log loss has a 95% interval, and the time covers all the folds. A "
        "separated fit gets a light ridge penalty.",
        headers=HEADERS,
        rows=tuple(rows),
    )
    return Study(
        headline=f"Clearly lower log loss than yours: {listing(better)}."
        if better
        else "No other classifier clearly beats yours.",
        evidence=(table, *_code_matrix(run)),
        choices=tuple(
            Remedy(label=name, spec=spec) for name, spec in specs.items() if spec != run.spec
        ),
    )


def _code_matrix(run: Run) -> list[Evidence]:
    code = code_of(run.spec.revise(model="ecoc"), len(run.predictor.classes))
    if code is None:
        return []
    return [
        Heatmap(
            title=f"The output codes differ in at least {count(minimum_distance(code), 'place')}, "
            f"so they correct {count(correctable_errors(code), 'error')}",
            reading="Each column is a binary classifier that sets the +1 classes against the −1.",
            row_labels=run.predictor.classes,
            column_labels=tuple(str(place + 1) for place in range(code.shape[1])),
            values=code,
            x_label="Classifier",
        )
    ]
