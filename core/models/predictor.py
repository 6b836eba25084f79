"""A fitted model: all that is needed to predict, and nothing of the training rows."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from core.arrays import Bools, Floats
from core.data.cells import numbers
from core.data.dataset import Dataset
from core.data.transforms import outcome_of, smearing
from core.errors import InputError
from core.metrics.classes import shift_prior
from core.metrics.losses import mean
from core.models.estimator import estimator_of
from core.models.intervals import Intervals, QuantileIntervals, Uncertainty
from core.models.recalibration import Isotonic, Platt
from core.read_options import Conventions, Kind
from core.reading.cells import tidy
from core.reading.declared import without_codes
from core.reading.frames import as_pandas, from_frame, with_kinds
from core.reading.number_text import is_currency
from core.reading.table import read_table
from core.records import Array, Record
from core.solvers.linalg.matrix import Matrix
from core.solvers.solution import Solution
from core.spec import DEFAULT_THRESHOLD, ModelSpec
from core.terms.design import Design
from core.terms.formula import formula_of
from core.terms.model_data import ModelData
from core.titles import model_title
from core.wording import listing

CERTAIN = 1e-6  # under separation, a chance this near 0 or 1 is on its way to the limit


class Predictor(Record):
    spec: ModelSpec
    design: Design
    classes: tuple[str, ...]
    labels: tuple[bool | int | float | str, ...] = ()  # the classes, typed as in the table
    intercept: float
    coefficients: Array  # (terms,), or with several classes (terms, outputs)
    intercepts: Array | None = None  # (outputs,) with several classes, in place of `intercept`
    cuts: tuple[float, ...] = ()  # between ordered classes, on the scale of the linear predictor
    effects: Array | None = None  # of the design's absorbed levels, and last a zero for others
    code: Array | None = None  # (classes, outputs) when the outputs are binary classifiers
    smearing: tuple[float, ...] = ()  # for a transformed target
    penalty: float | None = None  # the λ and α that were used, whether given or tuned
    l1_ratio: float | None = None
    prior_correction: float = 0.0  # the part of the intercept that undoes rebalancing
    recalibrator: Platt | Isotonic | None = None
    training_rate: float | None = None  # of the positive class
    threshold: float = DEFAULT_THRESHOLD
    intervals: Intervals | None = None
    quantiles: QuantileIntervals | None = None  # in their place, for counts, amounts and shares
    weighted_intervals: Intervals | None = None  # for new rows that have the weights column
    uncertainty: Uncertainty | None = None
    scores: dict[str, float] = {}  # out of fold, to set beside those of new rows
    moments: dict[str, tuple[float, float]] = {}  # each number's mean and SD, after any log
    training_rows: int = 0
    # How the training table was written. A model in format 1 may not know its units.
    encoding: str | None = None
    separator: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None
    units: dict[str, str] | None = None
    separated: bool = False  # some coefficients stand for a limit, and are not estimates
    complete_separation: bool = True  # and then all of them do

    def __repr__(self) -> str:
        return f"<Predictor: {model_title(self.spec)} of {formula_of(self.spec)[:200]}>"

    __str__ = __repr__

    @property
    def kinds(self) -> dict[str, Kind]:
        own = {each.column: each.kind for each in (*self.design.encoders, *self.design.absorbed)}
        return own | dict.fromkeys(self.spec.sizes, "numeric")

    @property
    def conventions(self) -> Conventions:
        asked = self.spec.reading
        return Conventions(
            encoding=self.encoding or asked.encoding,
            separator=self.separator,
            sheet=asked.sheet,
            decimal=self.decimal or asked.decimal,
            date_order=self.date_order,
            units=self.units or {},
        )

    @property
    def file_options(self) -> dict[str, Any]:
        """The keywords of `read_table` for a file of new rows, on every route that reads one."""
        kinds = self.kinds | {self.spec.target: "categorical" if self.classes else "numeric"}
        like = self.conventions.model_dump(exclude_defaults=True)
        named = {tidy(name): kind for name, kind in kinds.items()}
        return {"kinds": named, "ignore_unknown_kinds": True, "every_row": True, "like": like}

    def read(self, path: str | Path, **options: Any) -> Dataset:
        """A file of new rows. `options` are those of `read_table`."""
        return read_table(path, **self.file_options | options)

    @property
    def outputs(self) -> tuple[str | None, ...]:
        return estimator_of(self.spec).outputs(self)

    def linear(self, matrix: Matrix) -> Floats:
        return estimator_of(self.spec).linear(self, matrix)

    def expected(self, linear: Floats) -> Floats:
        """The target in its own units, or the chance of the positive class or of each class."""
        if self.recalibrator is not None:
            return self.recalibrator.probability(linear)
        if not self.smearing:
            return estimator_of(self.spec).mean(self, linear)
        total = sum(outcome_of(linear + offset, self.spec) for offset in self.smearing)
        return np.asarray(total / len(self.smearing))

    def average(self, linear: Floats) -> Floats:
        """`expected`, or for ordered classes the mean of their numbers or else of their places."""
        if not self.cuts:
            return self.expected(linear)
        return self.expected(linear) @ self.class_values

    @property
    def class_values(self) -> Floats:
        values = range(1, len(self.labels) + 1) if isinstance(self.labels[0], str) else self.labels
        return np.array(values, dtype=np.float64)

    def deployed(self, linear: Floats) -> Floats:
        """What `predict` gives: `expected`, moved to the rate in production if there is one."""
        expected = self.expected(linear)
        if self.spec.production_rate and self.training_rate:
            return shift_prior(expected, self.training_rate, self.spec.production_rate)
        return expected

    def _interval(self, frame: pd.DataFrame, matrix: Matrix, linear: Floats) -> tuple[Floats, ...]:
        if self.weighted_intervals and (column := frame.get(self.spec.weights or "")) is not None:
            weights = column.to_numpy()
            if weights.dtype.kind in "if" and np.isfinite(weights).all():
                return self.weighted_intervals.around(matrix, linear, weights)
        return self.intervals.around(matrix, linear) if self.intervals else ()

    def typed(self, rows: Dataset | pd.DataFrame) -> Dataset:
        """New rows with the kinds that the model learned. Columns match by name."""
        frame = rows.frame if isinstance(rows, Dataset) else rows
        # A file's names are tidied and a DataFrame's are not. Either may have trained the model.
        own = {tidy(name): name for name in self.kinds if name not in frame}
        frame = frame.rename(columns=lambda k: k if k in self.kinds else own.get(tidy(str(k)), k))
        if isinstance(rows, Dataset):
            self._check_conventions(rows)
            table = with_kinds(replace(rows, frame=frame), self.kinds, self.conventions)
        else:
            table = from_frame(frame, kinds=self.kinds, like=self.conventions)
        if absent := [name for name in self.kinds if name not in table.kinds]:
            raise InputError(f"The model needs {listing(absent, 12)}, which the new rows lack.")
        codes = {name: self.spec.missing_in(name) for name in table.kinds}
        blanked = {
            k: v for k in codes if (v := without_codes(table.frame[k], codes[k])) is not None
        }
        return replace(table, frame=table.frame.assign(**blanked))

    def _check_conventions(self, rows: Dataset) -> None:
        """A table that was read without the model may have settled its cells another way."""
        usual = self.conventions
        differing = [
            f"{name} in {rows.units[name]}, and the model has it in {unit}"
            for name, unit in usual.units.items()
            if rows.units.get(name, unit) != unit
        ]
        if rows.guessed_decimal and usual.decimal not in (None, rows.read_as.decimal):
            differing.append("a guess at its decimal mark that is not the model's")
        if differing:
            raise InputError(
                f"The table was read with {differing[0]}. Give predict the file's path, so that it "
                "is read as the training rows were."
            )

    def _doubts(self, table: Dataset, expected: Floats) -> dict[str, Bools]:
        """Reasons to doubt a prediction, each with the rows that it applies to."""
        doubts, every = self.design.doubts(table.frame), np.ones(len(table.frame), dtype=np.bool_)
        for name, rows in table.other_units.items():
            doubts[f"{name} is in another unit than {table.units[name]}"] = rows
        for name, unit in table.units.items() if self.units is not None else ():
            if name in self.kinds and name not in (self.units or ()) and not is_currency(unit):
                doubts[f"{name} is in {unit}, and had no unit in training"] = every
        if self.spec.transformed and self.spec.ceiling:
            capped = np.isclose(expected, self.spec.ceiling)
            doubts[f"the prediction is held at its ceiling of {self.spec.ceiling:g}"] = capped
        for name in self.spec.sizes:
            values = numbers(table.frame[name])
            unusable = np.isnan(values) | ((values < 0) & (name != self.spec.offset))
            doubts[f"{name} is empty or out of range"] = unusable
        if self.separated and not self.classes:
            ends = self.spec.method.family.information(self.spec.method.family.link(expected))
            doubts["the target never varied in such rows, so this is overconfident"] = (
                ends < CERTAIN
            )
        elif self.separated:
            certain = expected.reshape(len(every), -1).min(axis=1) < CERTAIN
            certain |= expected.reshape(len(every), -1).max(axis=1) > 1 - CERTAIN
            whole = self.complete_separation
            doubts["the classes were separated, so this is overconfident"] = certain | whole
        return doubts

    def predict(self, rows: Any) -> pd.DataFrame:
        """For a table or a path: one row a row, whose `note` gives any reason to doubt it."""
        if not isinstance(rows, Dataset):
            rows = self.read(rows) if isinstance(rows, str | Path) else as_pandas(rows)
        given = rows.frame if isinstance(rows, Dataset) else rows
        table = self.typed(rows)
        frame = table.frame
        matrix = self.design.matrix(frame, np.arange(len(frame)))
        linear = self.linear(matrix)
        expected = self.deployed(linear)
        notes = np.full(len(frame), "", dtype=object)
        for doubt, doubted in self._doubts(table, expected).items():
            notes[doubted] += np.where(notes[doubted] == "", doubt, f"; {doubt}").astype(object)
        if not self.classes:
            columns = self._numbers(frame, matrix, linear, expected)
            return pd.DataFrame(columns | {"note": notes}, index=given.index)
        if expected.ndim == 1:
            chosen, chances = expected >= self.threshold, {"probability": expected}
            if self.uncertainty and not self.design.smooths:  # whose own is not in it
                ends = np.sort(
                    [*map(self.deployed, self.uncertainty.around(matrix, linear))], axis=0
                )
                chances |= {"lower": ends[0], "upper": ends[1]}
        else:
            chosen = expected.argmax(axis=1)
            chances = {f"probability_{k}": p for k, p in zip(self.classes, expected.T, strict=True)}
        labels = np.array(self.labels, dtype=object)[chosen.astype(int)]
        labels[np.isnan(next(iter(chances.values())))] = None
        return pd.DataFrame(
            {"prediction": labels, **chances, "note": notes}, index=given.index
        ).infer_objects()

    def _numbers(
        self, frame: pd.DataFrame, matrix: Matrix, linear: Floats, expected: Floats
    ) -> dict[str, Any]:
        spec, trials = self.spec, np.ones(len(frame))
        if spec.trials:
            trials = np.where((given := numbers(frame[spec.trials])) >= 0, given, np.nan)
        if spec.exposure:  # nothing happens in no time
            expected = np.where(numbers(frame[spec.exposure]) == 0, 0.0, expected)
        ends = self._interval(frame, matrix, linear)
        ends = self.quantiles.around(expected, trials) if self.quantiles else ends
        columns = {"prediction": expected * trials}
        for name, end in zip(("lower", "upper"), ends, strict=False):
            columns[name] = np.rint(end * trials) if spec.trials else outcome_of(end, spec)
        return columns | ({"probability": expected} if spec.trials else {})


def predictor_of(
    data: ModelData, solution: Solution, penalty: float | None = None, l1_ratio: float | None = None
) -> Predictor:
    cases = data.cases
    offsets: tuple[float, ...] = ()
    slopes, within = solution.coefficients, data.within
    effects = within.effects @ np.append(-slopes, 1) if within else None
    if cases.spec.transformed:
        residuals = cases.response - data.demeaned().linear(slopes, solution.intercept)
        offsets = smearing(residuals, cases.weights, cases.spec)
    return Predictor(
        effects=effects,
        smearing=offsets,
        training_rate=mean(cases.outcome, cases.weights)
        if cases.spec.offers("probability")
        else None,
        intercepts=solution.intercepts,
        cuts=solution.cuts,
        spec=data.spec,
        design=data.design,
        classes=data.cases.classes,
        labels=data.cases.labels,
        intercept=solution.intercept,
        coefficients=solution.coefficients,
        penalty=penalty,
        l1_ratio=l1_ratio,
    )
