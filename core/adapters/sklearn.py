"""A scikit-learn estimator on the folds of a linear model's run.

Its out-of-fold predictions are judged as given scores are. The estimator stays in this process.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.checks.overfitting.verdict import judge_gap
from core.data.cases import Cases
from core.data.cells import label_of
from core.data.folds import make_folds
from core.errors import InputError
from core.findings import BY_URGENCY, Finding
from core.fitting.comparison import Candidate
from core.fitting.notes import faults
from core.metrics.scoring import headline_loss, loss_change, row_losses, scorer, unpredicted
from core.pipeline import run_spec
from core.progress import Progress, part
from core.reading.frames import as_pandas, from_frame
from core.run import Run
from core.terms.design import Design
from core.titles import model_title
from core.wording import change_with_interval, in_sentence, listing

# These ask about the table, so the linear model's answers hold for any model.
OF_THE_TABLE = ("leakage", "missing_data", "missing_codes", "duplicates")


@dataclass(frozen=True)
class Fitted:
    name: str
    estimator: Any
    columns: list[Any]
    design: Design | None  # for a bare estimator, which cannot take labels
    classes: tuple[str, ...]
    positive: str | None
    exposure: Any = None  # the column that turns its rates into counts

    @classmethod
    def to(cls, cases: Cases, estimator: Any, frame: pd.DataFrame, wanted: list[str]) -> "Fitted":
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        # A pipeline may name any column, and has its own way with labels.
        parts = [estimator, *estimator.get_params().values()]
        bare = not any(hasattr(each, "steps") or hasattr(each, "transformers") for each in parts)
        labelled = any(cases.dataset.kinds[name] != "numeric" for name in cases.features)
        step, last = estimator.steps[-1] if hasattr(estimator, "steps") else ("", estimator)
        spec, names = cases.spec, {str(name): name for name in frame}
        own = cls(
            type(last).__name__,
            clone(estimator),
            [names[name] for name in (cases.features if bare else wanted) if name in names],
            Design.learn(cases).replacing(exposure=None) if bare and labelled else None,
            cases.classes,
            spec.positive,
            names.get(spec.exposure or ""),
        )
        rows, weights = frame.iloc[cases.positions], cases.weights
        y = rows[names[spec.target]] if cases.classes else cases.outcome
        if own.exposure is not None:
            sizes = rows[own.exposure].to_numpy(np.float64)
            y, weights = y / sizes, sizes * cases.weights_or_ones
        weighs = weights is not None and has_fit_parameter(last, "sample_weight")
        keyword = f"{step}__sample_weight" if step else "sample_weight"
        try:
            own.estimator.fit(own._inputs(rows), y, **{keyword: weights} if weighs else {})
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{own.name} could not be fitted to {listing(list(map(str, own.columns)))}: "
                f"{error}",
                "estimator",
            ) from error
        return own

    def _inputs(self, frame: pd.DataFrame) -> Any:
        if self.design is None:
            return frame[self.columns]
        typed = from_frame(
            frame[self.columns], kinds={e.column: e.kind for e in self.design.encoders}
        )
        return self.design.matrix(typed.frame, np.arange(len(frame)))[:]

    def predict(self, frame: pd.DataFrame) -> Floats:
        if not self.classes:
            means = np.asarray(self.estimator.predict(self._inputs(frame)), np.float64).ravel()
            return means if self.exposure is None else means * frame[self.exposure].to_numpy()
        chances = self.estimator.predict_proba(self._inputs(frame))
        known = [label_of(label).casefold() for label in self.estimator.classes_.tolist()]
        places = [known.index(label.casefold()) for label in self.classes]
        return np.asarray(chances[:, places[1] if self.positive else places], np.float64)

    def with_scores(self, rows: Any) -> pd.DataFrame:
        frame = as_pandas(getattr(rows, "frame", rows))
        return frame.assign(**{self.name: self.predict(frame)})


def task_options(estimator: Any) -> dict[str, Any]:
    from sklearn.base import is_classifier, is_regressor

    if not hasattr(estimator, "__sklearn_tags__") or isinstance(estimator, type):
        raise InputError(
            "The estimator must be an instance of a scikit-learn estimator.", "estimator"
        )
    if is_classifier(estimator) and not hasattr(estimator, "predict_proba"):
        raise InputError(
            "The classifier gives no probabilities. Wrap it in CalibratedClassifierCV.", "estimator"
        )
    return {"task": "regression" if is_regressor(estimator) else "multiclass"}


def judged(
    linear: Run, estimator: Any, frame: pd.DataFrame, progress: Progress, *, chosen: bool
) -> Run:
    """`frame` is the user's own, with the rows of the run's table.

    Where they have `chosen` the features, the estimator sees no other column.
    """
    cases, folds, spec = linear.cases, make_folds(linear.cases), linear.spec
    if spec.offset:
        raise InputError("An estimator cannot take an offset. Give an exposure instead.", "offset")
    sizes = {spec.target, spec.weights, spec.exposure, spec.trials}
    wanted = [*cases.features, *spec.absorb]
    wanted = wanted if chosen else [k for k in map(str, frame) if k not in sizes]
    expected = unpredicted(cases)
    for done, (training, held_out) in enumerate(folds):
        progress(0.8 * done / len(folds), "Fitting the estimator in each fold")
        own = Fitted.to(cases.take(training), estimator, frame, wanted)
        expected[held_out] = own.predict(frame.iloc[cases.positions[held_out]])
    whole, scored, expected = (
        Fitted.to(cases, estimator, frame, wanted),
        linear.scored,
        expected[folds.scored],
    )
    losses = row_losses(scored, expected)
    gap = loss_change(scored, losses, row_losses(scored, linear.rows.held_out), headline=True)
    candidate = Candidate(
        model=whole.name,
        loss=headline_loss(scored, expected),
        terms_kept=len(whole.columns),
        against_reference=gap,
    )
    comparison = linear.comparison.replacing(candidates=(*linear.comparison.candidates, candidate))
    size = change_with_interval(gap.change, gap.low, gap.high).lower()
    rival, loss = in_sentence(model_title(linear.spec)), scorer(linear.spec).loss_name
    outcome = "beats" if gap.high < 0 else "loses to" if gap.low > 0 else "ties with"
    beside = f"{whole.name} {outcome} {rival} on the same folds: the change in {loss} is {size}."
    if expected.ndim > 1:
        note = f"With several classes, the checks are of {rival} alone."
        return linear.replacing(
            comparison=comparison, verdict=f"{beside} {linear.verdict}", notes=(note, *linear.notes)
        )

    scores = np.full(len(frame), np.nan)
    scores[scored.positions] = expected
    table = linear.dataset
    table = replace(
        table,
        frame=table.frame.assign(**{whole.name: scores}),
        kinds=table.kinds | {whole.name: "numeric"},
    )
    run = run_spec(table, linear.spec.revise(scores=whole.name), part(progress, 0.8, 1))
    seen = row_losses(scored, whole.predict(frame.iloc[scored.positions]))
    findings = {f.check: f for f in run.findings}
    findings |= {check: linear.finding(check).replacing(remedies=()) for check in OF_THE_TABLE}
    findings["overfitting"] = Finding(
        **dict(findings["overfitting"]) | dict(judge_gap(scored, seen, losses, gap))
    )
    ordered = tuple(
        sorted(findings.values(), key=lambda f: (BY_URGENCY.index(f.status), -f.importance))
    )
    performance = scorer(run.spec).performance(
        scored, run.validation.scores, linear.validation.baseline
    )
    return run.replacing(
        outside=whole,
        verdict=f"{whole.name} {performance}. {beside.replace(whole.name, 'It', 1)} "
        f"{faults(ordered)}",
        notes=(
            f"{whole.name} was cloned and fitted in each fold. Checks of coefficients do not "
            "apply.",
        ),
        validation=run.validation.replacing(
            scheme=linear.validation.scheme, baseline=linear.validation.baseline
        ),
        comparison=comparison,
        findings=ordered,
    )
