"""The flags that set a spec or say how to read a file. Their values are validated by `core`."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _flag(panel: str, text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=text, rich_help_panel=panel, metavar=metavar, show_default=False
    )


MODEL, COLUMNS, READING = "Model", "Columns and rows", "Reading the file"
CLASSES, VALIDATION, FILES = "Classes", "Validation", "Files to write"
Text = str | None
Many = list[str] | None

Task = Annotated[
    Text, _flag(MODEL, "regression, binary or multiclass. By default from the target.")
]
Positive = Annotated[Text, _flag(MODEL, "The label of the positive class.")]
Model = Annotated[
    Text,
    _flag(MODEL, "ols, logistic, firth, softmax, ridge, lasso, elastic_net, lda, ovr, ovo, ecoc."),
]
Penalty = Annotated[Text, _flag(MODEL, "λ, or cv to choose it by cross-validation.")]
L1Ratio = Annotated[float | None, _flag(MODEL, "α: 0 is ridge and 1 is Lasso.")]
Intercept = Annotated[bool | None, _flag(MODEL, "Fit an intercept.", "--intercept/--no-intercept")]
Scaling = Annotated[Text, _flag(MODEL, "standard or min_max: the unit of the penalty.")]
TargetTransform = Annotated[Text, _flag(MODEL, "log or log1p.")]
BoxCox = Annotated[float | None, _flag(MODEL, "A Box-Cox power for the target.")]

Imbalance = Annotated[
    Text, _flag(CLASSES, "none, weights, oversample, undersample, smote or ensemble.")
]
Recalibration = Annotated[Text, _flag(CLASSES, "platt or isotonic.")]
Threshold = Annotated[float | None, _flag(CLASSES, "Predict positive from this probability up.")]
ThresholdRule = Annotated[
    Text,
    _flag(
        CLASSES, "youden, f1, f_beta=2, cost=5, recall=0.9, precision=0.5, capacity=0.1, base_rate."
    ),
]
Costs = Annotated[
    tuple[float, float] | None,
    _flag(CLASSES, "What each kind of error costs, for the report.", metavar="MISS FALSE_ALARM"),
]
ProductionRate = Annotated[float | None, _flag(CLASSES, "The share of positives in production.")]

Folds = Annotated[Text, _flag(VALIDATION, "shuffled, stratified, leave_one_out or out_of_time.")]
FoldCount = Annotated[int | None, _flag(VALIDATION, "By default 5, or 10 below 200 rows.")]
Groups = Annotated[Text, _flag(VALIDATION, "Keep rows that share this column in one fold.")]
OrderBy = Annotated[Text, _flag(VALIDATION, "Predict later rows from earlier, by this column.")]
Scores = Annotated[Text, _flag(MODEL, "A column of predictions to judge, without fitting.")]
Seed = Annotated[int | None, _flag(VALIDATION, "Seeds the folds and all resampling.")]

Features = Annotated[Many, _flag(COLUMNS, "Columns to use: repeat it, or separate by commas.")]
Powers = Annotated[Many, _flag(COLUMNS, "x=3 adds x^2 and x^3.", metavar="COLUMN=N")]
Transforms = Annotated[Many, _flag(COLUMNS, "log or log1p.", "--transform", metavar="COLUMN=LOG")]
Splines = Annotated[Many, _flag(COLUMNS, "A natural spline.", metavar="COLUMN=KNOTS")]
Interactions = Annotated[Many, _flag(COLUMNS, "The product of two columns.", metavar="A:B")]
Quadratic = Annotated[bool | None, _flag(COLUMNS, "Add all squares and pairs.", "--quadratic")]
References = Annotated[Many, _flag(COLUMNS, "The level to compare with.", metavar="COLUMN=LEVEL")]
RareLevels = Annotated[Many, _flag(COLUMNS, "Merge levels with fewer rows.", metavar="COLUMN=ROWS")]
ExpectedSigns = Annotated[Many, _flag(COLUMNS, "positive or negative.", metavar="COLUMN=SIGN")]
Missing = Annotated[Text, _flag(COLUMNS, "drop or impute.")]
Screen = Annotated[bool | None, _flag(COLUMNS, "Screen the features first.", "--screen")]
Weights = Annotated[Text, _flag(COLUMNS, "A column of row weights.")]
SetAside = Annotated[
    list[int] | None,
    _flag(COLUMNS, "A row to leave out, counting the first row of data as 1. Repeat it."),
]
Reweighting = Annotated[Text, _flag(MODEL, "spread or huber: weights learned from the errors.")]
Errors = Annotated[Text, _flag(MODEL, "classical, hc3 or newey_west.")]

Encoding = Annotated[Text, _flag(READING, "Such as utf-8, cp1252 or gbk.")]
Separator = Annotated[Text, _flag(READING, "The character between cells, or tab.")]
Decimal = Annotated[Text, _flag(READING, "The decimal mark: . or ,")]
HeaderRow = Annotated[int | None, _flag(READING, "The line with the names, from 1; 0 for none.")]
Sheet = Annotated[Text, _flag(READING, "The sheet of a workbook.")]
DateOrder = Annotated[Text, _flag(READING, "dmy or mdy.")]
Kinds = Annotated[
    Many, _flag(READING, "numeric, categorical, date or text.", "--kind", metavar="COLUMN=KIND")
]

Report = Annotated[Path | None, _flag(FILES, "A self-contained HTML report.")]
Save = Annotated[Path | None, _flag(FILES, "The model, as JSON for `linlens predict`.")]
SaveSpec = Annotated[Path | None, _flag(FILES, "The complete spec, for --spec.")]
Script = Annotated[Path | None, _flag(FILES, "A Python file that rebuilds the model.")]
CoefficientTable = Annotated[Path | None, _flag(FILES, "Coefficients, as .csv or .xlsx.")]
ResidualTable = Annotated[Path | None, _flag(FILES, "Residuals and influence, as .csv or .xlsx.")]
ThresholdTable = Annotated[Path | None, _flag(FILES, "Counts per threshold, as .csv or .xlsx.")]
