"""The prediction for one row with some of its values changed, and what each column adds to it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from core.data.cells import label_of
from core.effects.counterfactual import Counterfactual
from core.effects.curves import MAX_RANKED, ranked_columns
from core.effects.sentences import is_chance, outcome_name
from core.evidence import Bars, Guide, Metric, Series
from core.run import Run
from core.wording import number, percent

TYPICAL_ROWS = 500


def what_if(
    run: Run, position: int, changes: Mapping[str, Any]
) -> tuple[list[Metric], Bars | None]:
    predictor, cases = run.predictor, run.cases
    own = cases.dataset.frame[list(predictor.kinds)].iloc[[position]]
    row = predictor.typed(own.assign(**changes)).frame
    before, after = (predictor.predict(each).iloc[0] for each in (own, row))
    label, key = f"Predicted {run.spec.target}", "prediction"
    if predictor.classes:
        name = run.spec.positive or label_of(after.prediction)
        label = f"Chance of {run.spec.target} = {name}"
        key = "probability" if run.spec.positive else f"probability_{name}"
    if key not in after or pd.isna(after[key]):
        return [
            Metric(label=f"Predicted {run.spec.target}", value="–", explanation=f"{after.note}.")
        ], None
    show = percent if predictor.classes else lambda value: number(value, 4)
    doubt = f" Take care: {after.note}." * bool(after.note)
    metrics = [
        Metric(
            label=label,
            value=show(after[key]),
            explanation=f"As the row stands: {show(before[key])}.{doubt}",
        )
    ]
    if "lower" in after:
        held = "that chance" if predictor.classes else "a single outcome"
        span = f"{show(after.lower)} to {show(after.upper)}"
        metrics.append(Metric(label="95% interval", value=span, explanation=f"For {held}."))
    return metrics, _contributions(run, row, key.removeprefix("probability_"))


def _contributions(run: Run, row: pd.DataFrame, label: str) -> Bars | None:
    predictor, names = run.predictor, ranked_columns(run)[:MAX_RANKED]
    if not names:
        return None
    others = Counterfactual.of(predictor, run.cases, run.rows.fitted, TYPICAL_ROWS)
    copies = Counterfactual(predictor, row.iloc[[0] * len(others.frame)], others.shares)
    own = np.atleast_1d(predictor.average(copies.linear)[0])
    place = predictor.classes.index(label) if len(own) > 1 else 0
    chance = is_chance(run.cases) or len(own) > 1
    values = np.array([(own - copies.mean({k: others.frame[k].array}))[place] for k in names])
    values, order = values * (100 if chance else 1), np.argsort(-np.abs(values))
    outcome = f"the chance of {label}" if len(own) > 1 else outcome_name(run.cases)
    top = order[0]
    return Bars(
        title=f"{names[top]} does most here: it {'adds' if values[top] > 0 else 'takes away'} "
        f"{number(abs(values[top]))}{' points' * chance}",
        reading="The prediction, less what it would be on average with the other rows' values of "
        "that column.",
        value_label=f"Contribution to {outcome}" + ", in points" * chance,
        labels=tuple(names[k] for k in order),
        series=(Series(name="Contribution", values=values[order]),),
        guides=(Guide(axis="x", value=0),),
    )
