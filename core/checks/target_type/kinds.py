"""Recognising counts, amounts, shares, ratings and censored times by their cells and names."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Floats, Ints
from core.data.cells import as_labels, numbers, present
from core.data.dataset import Dataset
from core.data.exclusions import name_words
from core.data.sampling import sample_rows
from core.data.target import own_order
from core.families.poisson import POISSON
from core.fitting.fit import InSample
from core.inference.working_fit import WorkingFit

MIN_ROWS, MAX_ROWS, MAX_COLUMNS = 20, 20_000, 100
MIN_GROUPED_ROWS = 8  # tables of counts by group are often this short
MAX_POINTS, MAX_CODES = 11, 7  # of a named rating, and of an unnamed one
MANY_ZEROS, SMALL_COUNT, LARGE_COUNT = 0.05, 10, 100
MIN_SKEW, MIN_VARIATION = 1.0, 0.5  # of an amount that is worth a family of its own


def _words(text: str) -> set[str]:
    return set(text.split())


COUNTS = _words(
    "count counts n num number no visits claims cases events incidents incidence deaths accidents "
    "crashes calls orders clicks defects errors children kids goals arrests admissions articles"
)
RATINGS = _words("rating ratings stars grade satisfaction likert quality rank severity stage score")
PERCENTS = _words("pct percent percentage perc share rate prate proportion fraction")
EXPOSURES = _words("exposure exposures holders policyholders policies population pop pyears risk")
SPANS = _words("years months weeks days hours time duration period service area effort miles km")
TRIALS = _words("trials size n total attempts tested sent shots enrolled sample impressions")
TIMES = _words(
    "time times survival surv day days month months week weeks years duration futime "
    "tenure followup"
)
FLAGS = _words("event censored censor censoring cens censure death dead died delta fustat churned")
STATES = _words("0 1 2 dead alive died censored event true false")


@dataclass(frozen=True)
class Kind:
    text: str  # what the target is, after its name in a sentence
    models: tuple[
        dict[str, Any], ...
    ]  # the options of each model that suits it, the likeliest first
    low: float = 0.0  # no prediction outside these is possible
    high: float = np.inf
    size: str | None = None  # its exposure or trials, or the flag of its censoring


def kind_of(fit: InSample) -> Kind | None:
    return recognise(fit.cases.dataset, fit.spec.target, fit.cases.table_rows)


def recognise(dataset: Dataset, target: str, positions: Ints | None = None) -> Kind | None:
    """None for a plain number, or for classes with no order."""
    column = dataset.frame[target]
    positions = np.flatnonzero(present(column)) if positions is None else positions
    ordered = ({"model": "ordinal"}, {"model": "softmax"})
    if dataset.kinds[target] != "numeric":
        labels = as_labels(column).cat.categories.tolist()
        known = 2 < len(labels) <= MAX_POINTS and own_order(dataset, target, labels)
        return Kind(f"runs in order from {known[0]} to {known[-1]}", ordered) if known else None
    every = numbers(column)[positions]
    if len(every) < MIN_GROUPED_ROWS or every.min() < -MAX_POINTS:
        return None
    rows = positions[sample_rows(len(positions), MAX_ROWS)]
    others = [name for name in dataset.kinds if name != target][:MAX_COLUMNS]
    y, words = numbers(column)[rows], set(name_words(target))
    values, low, high, whole = np.unique(y), every.min(), every.max(), not (every % 1).any()
    if len(values) < 3:
        return None
    # Counts thin out towards their largest value, where a scale just stops.
    stops = np.mean(y == high) >= (0.25 if low else 0.6) / len(values)
    scale = words & RATINGS or (len(values) <= MAX_CODES and stops and not words & COUNTS)
    if whole and scale and high - low < MAX_POINTS and low <= 1 and len(y) >= 4 * len(values):
        text = f"takes only {len(values)} values from {low:g} to {high:g}, like a rating or a code"
        return Kind(text, ordered, low - 0.5, high + 0.5)
    if low < 0:
        return None
    frame = dataset.frame[others].iloc[rows]
    if words & TIMES and (flag := _censoring(frame, y)):
        return Kind(f"looks like a time that {flag} marks as censored in some rows", (), size=flag)
    if len(every) < MIN_ROWS:
        return _counts(frame, y, counted=bool(words & COUNTS)) if whole else None
    piled = np.mean(y == high) >= MANY_ZEROS or not whole
    if (0.3 < high <= 1 and (low < 0.05 or high > 0.95 or words & PERCENTS)) or (
        high <= 100 and ((high == 100 and piled) or (words & PERCENTS and high > 50))
    ):
        top = 1 if high <= 1 else 100
        return Kind(f"is a share, from 0 to {top}", ({"model": "fractional_logit"},), high=top)
    skew, typical = np.mean((y - y.mean()) ** 3) / y.std() ** 3, np.median(y[y > 0])
    zeros = np.mean(y == 0)
    if whole and np.gcd.reduce(values.clip(max=2**62).astype(np.int64)) == 1:
        counted = bool(words & COUNTS) or (
            low <= 1
            and (
                typical <= SMALL_COUNT or (not low and typical <= LARGE_COUNT and skew >= MIN_SKEW)
            )
        )
        if kind := _counts(frame, y, counted=bool(counted)):
            return kind
    if zeros >= MANY_ZEROS or (zeros and skew >= MIN_SKEW):
        return Kind(
            f"is an amount that is zero in {zeros:.0%} of rows".replace(" 0%", " a few"),
            ({"model": "tweedie"},),
        )
    if low > 0 and skew >= MIN_SKEW and y.std() >= MIN_VARIATION * y.mean():
        if whole and typical <= LARGE_COUNT:
            both = {"model": "gamma"}, {"model": "negative_binomial"}
            return Kind("is a count or an amount, with a long right tail", both)
        return Kind("is a positive amount with a long right tail", ({"model": "gamma"},))
    return None


def _censoring(frame: pd.DataFrame, y: Floats) -> str | None:
    """A flag with the name of one, or one that marks just the rows at the end of the study."""
    last = y == y.max()
    for name in map(str, frame.columns):
        if not 2 <= frame[name].nunique() <= 3:
            continue
        labels, words = as_labels(frame[name]), set(name_words(name))
        states = "status" in words and STATES.issuperset(labels.cat.categories.str.casefold())
        same = (labels == labels[last].iloc[0]).to_numpy()
        ends = (
            last.mean() >= MANY_ZEROS
            and np.mean(same == last) > 0.98
            and len(np.unique(y)) > MAX_POINTS
        )
        if words & FLAGS or states or ends:
            return name
    return None


def _counts(frame: pd.DataFrame, y: Floats, *, counted: bool) -> Kind | None:
    """With the column that they grow in proportion to, if there is one."""
    found = []
    for name in map(str, frame.select_dtypes("number").columns):
        size, words = numbers(frame[name]), set(name_words(name))
        used = size > 0
        if (
            used.sum() < MIN_GROUPED_ROWS
            or (size < 0).any()
            or y[size == 0].any()
            or len(np.unique(size[used])) < 3
        ):
            continue
        bounded = not ((size[used] % 1).any() or (y > size).any())
        named = words & (EXPOSURES | SPANS) or (words & TRIALS and bounded)
        logs = np.log(size[used])
        # An unnamed column must be fine-grained, and must not be the count's own consequence.
        fine = len(np.unique(logs)) >= MIN_ROWS and logs.std() >= 0.5 and used.mean() > 0.9
        if not (named or (counted and fine)) or not y[used].any():
            continue
        line = WorkingFit.of(POISSON, logs[:, None], y[used])
        slope, error = line.coefficients[0], line.vcov("hc3").se[1]
        near = (named or line.dispersion > 0.5) and abs(slope - 1) <= max(
            2.5 * error, 0.3 if named else 0.1
        )
        if words & EXPOSURES and counted:
            likely = near or slope > 2 * error
        elif words & TRIALS and bounded:
            likely = near and (counted or slope > 4 * error)
        else:
            likely = (
                near and slope > (4 if named else 10) * error and (counted or words & EXPOSURES)
            )
        if likely:
            out_of = (
                bounded
                and (words & TRIALS or np.max(y[used] / size[used]) > 0.75)
                and not words & (EXPOSURES | SPANS)
            )
            found.append((not words & EXPOSURES, not named, abs(slope - 1), name, bool(out_of)))
    if not found:
        return (
            Kind("is a count", ({"model": "poisson"}, {"model": "negative_binomial"}))
            if counted
            else None
        )
    *_, name, out_of = min(found)
    rates = tuple({"model": model, "exposure": name} for model in ("poisson", "negative_binomial"))
    if out_of:
        return Kind(
            f"counts successes out of {name}",
            ({"model": "binomial", "trials": name}, *rates[1:]),
            size=name,
        )
    return Kind(f"is a count that grows with {name}", rates, size=name)
