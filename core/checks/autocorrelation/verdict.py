"""Does each row's error carry over to the next, in the order of the file or of time?

The check measures the correlation of each error with the one before, in time order. The extreme 1%
on each side are pulled in, and the bias that fitting leaves is removed. A correlation from 0.3
(0.15 for classes), significant at 1%, is a `problem`; a smaller or unproven one is a `note`.

Three other causes are tried first. A file sorted by the target, overall or within groups, is
`not_applicable`. If a spline in a slowly changing column, or a mean for each block of a category,
removes the correlation, the finding is a `note` naming that column.

Errors that may be a random walk, beside a slow feature, are always a `problem`, and no shape is
judged then.

Blind spots: only lag 1 decides, so seasonal patterns can pass. Gaps in time are ignored. Without a
column of time, a target that rises within every unit looks sorted, as does a binary series that
hardly ever switches.
"""

from contextlib import suppress

import numpy as np
from scipy.special import ndtri

from core.checks.autocorrelation.lags import clipped, lag_correlation
from core.checks.autocorrelation.measure import Neighbours, Sorting, neighbours
from core.checks.check import Check
from core.checks.common.cloud import cloud
from core.checks.common.refits import without_huber
from core.checks.common.significance import SURE
from core.checks.common.textbook import textbook_details
from core.data.folds import make_folds
from core.errors import InputError
from core.evidence import Curve, Guide, Metric, Plot, Table
from core.findings import Judgement, Remedy, Status
from core.fitting.fit import Fit
from core.titles import ERROR_TITLES
from core.wording import count, listing, number, p_value

UPPER_BOUND = 1.645  # a pass must rule out the floor with 95% confidence
LAGS, ROWS_PER_LAG = 12, 4
AVERAGED_RUNS, MIN_RUN = 60, 5
MAX_RHO = 0.99  # keeps the stated loss of precision finite


def run(fit: Fit) -> Judgement:
    fit = without_huber(fit)
    found = fit.once(neighbours)
    if found is None:
        return _unjudged(fit)
    lag, by, order = found.lag, found.time, found.order_name
    rho = f"{lag.rho:z.2f}".replace("-", "−")
    size = f"neighbouring errors correlate at {rho} in {order}"
    status: Status
    remedies: tuple[Remedy, ...] = ()
    if found.sorting is not None and found.visible:
        status, title, meaning = _sorted(found.sorting)
    elif found.wanders:
        status = "problem"
        title = f"{fit.response_name} and {found.slow_column} both trend or wander"
        meaning = (
            "Unrelated series that do so fit each other closely (a spurious regression), so trust "
            "no p-value here, and no curve that seems to help. Model the changes from one row to "
            "the next instead."
        )
    elif found.visible:
        status = "problem" if found.sure else "note"
        verb = "carry over" if lag.rho > 0 else "alternate"
        doubt = "" if found.sure else "slightly " if lag.p_value < SURE else "may "
        title = f"Errors in {fit.response_name} {doubt}{verb} from one row to the next"
        meaning, remedies = _meaning(fit, found), _remedies(fit, found)
        if not remedies and (measures := _measures(fit, found)):
            status, title = "note", f"{title}, which is handled by {listing(measures)}"
            meaning = "Predictions could still gain from the previous row's error."
    elif abs(lag.rho) + UPPER_BOUND * lag.se < found.floor:
        status, title = "ok", "Errors do not carry over from one row to the next"
        meaning = "In this order, the rows can be treated as independent."
    else:
        status, title = "inconclusive", "Too few rows to tell whether errors carry over"
        meaning = "If the rows are a time series, intervals may be too narrow."
    flagged = status in ("problem", "note")
    culprit = found.sorting.column if found.sorting else by
    # Durbin and Watson's statistic knows only the spec's own order.
    same_order = by == fit.spec.order_by and not found.groups
    textbook = textbook_details(fit, "autocorrelation", status) if same_order else ()
    return Judgement(
        status=status,
        headline=f"{title}: {size}.",
        meaning=meaning,
        importance=(0.05 if found.sorting else 0.2 + 0.5 * abs(lag.rho)) * flagged,
        columns=(culprit,) if culprit and flagged else (),
        evidence=(
            Metric(
                label="Correlation with the previous error",
                value=rho,
                explanation=f"In {order}. From {found.floor:g} on it matters, unless the way the "
                "file is sorted explains it.",
            ),
            _in_order(fit, found, title, order),
        ),
        details=(_lags(found), *textbook),
        remedies=remedies,
    )


def _unjudged(fit: Fit) -> Judgement:
    if fit.working.exact and fit.working.df:
        exact = "The fit is exact, so there are no errors to examine."
        return Judgement(status="not_applicable", headline=exact)
    if fit.spec.weight_kind == "frequency" and not fit.spec.out_of_time:
        return Judgement(status="not_applicable", headline="Counted rows are in no order of time.")
    if fit.separation is not None and fit.separation.complete:
        split = "The classes are separated, so there are no errors to examine."
        return Judgement(status="inconclusive", headline=split)
    size = f"{count(len(fit.cases), 'row')} for {count(fit.matrix.shape[1], 'term')}"
    return Judgement(status="inconclusive", headline=f"Too few rows to tell: {size}.")


def _sorted(sorting: Sorting) -> tuple[Status, str, str]:
    name = sorting.column
    if sorting.kind == "target":
        return (
            "not_applicable",
            f"The rows are sorted by {name}, which alone makes neighbours alike",
            "That does no harm. If a column holds the time, choose it as the time order.",
        )
    if sorting.kind == "curve":
        return (
            "note",
            f"The rows follow {name}, and a missed pattern along it makes neighbours alike",
            f"Little or nothing carries over once the model may bend along {name}, so look to the "
            "curve or to wrong rows, not to time.",
        )
    return (
        "note",
        f"The rows come in blocks of {name}, and neighbours share an error",
        f"That is the layout of the file, and not time. If {name} is not in the model, add it or "
        "take it as the groups; otherwise intervals are too narrow.",
    )


def _meaning(fit: Fit, found: Neighbours) -> str:
    if (rho := found.lag.rho) < 0:
        return (
            "Coefficients stay unbiased, but their standard errors are off, the HC3 ones too. "
            "A target that is a difference of noisy readings does this."
        )
    capped, spec, said = min(rho, MAX_RHO), fit.spec, []
    if fit.method.standard_errors and spec.errors in ("classical", "hc3"):
        factor = number(float(np.sqrt((1 + capped) / (1 - capped))), 2)
        said.append(
            "Intervals for the intercept and for slowly changing columns are too narrow, by about "
            f"{factor} times at worst, and HC3 standard errors do not help."
        )
    elif fit.method.standard_errors:
        said.append("The intervals already allow for it.")
    if not spec.out_of_time and (not spec.groups or fit.cases.known_groups):
        said.append("Shuffled folds may flatter the model.")
    return " ".join([*said, "A column with the target's previous value may predict better."])


def _measures(fit: Fit, found: Neighbours) -> list[str]:
    """What the analyst has done about it. Errors that the run chose leave the fault standing."""
    spec, suited = fit.spec, ("cluster", "cr2") if fit.spec.groups else ("newey_west",)
    if fit.method.standard_errors and spec.errors not in suited:
        return []
    errors = [f"{ERROR_TITLES[spec.errors]} errors"] if fit.method.standard_errors else []
    return errors + ["out-of-time folds"] * spec.out_of_time


def _remedies(fit: Fit, found: Neighbours) -> tuple[Remedy, ...]:
    """Whichever of the errors and the folds do not yet allow for it."""
    spec, added = fit.spec, []
    # Folds of new groups are not flattered by what carries over within one.
    if not spec.out_of_time and found.in_time and (not spec.groups or fit.cases.known_groups):
        with suppress(InputError):  # a class appears only late
            forward = spec.revise(folds="out_of_time", order_by=found.time)
            make_folds(fit.cases.under(forward))
            spec, added = forward, ["out-of-time folds"]
    suited = "cr2" if spec.groups else "newey_west"
    unsuited = spec.errors in ("classical", "hc3") or (
        spec.errors == "auto" and (added or found.lag.rho < 0)
    )
    if fit.method.standard_errors and unsuited:
        spec, added = spec.revise(errors=suited), [f"{ERROR_TITLES[suited]} errors", *added]
    return (Remedy(label=f"Use {listing(added)}", spec=spec),) if added else ()


def _in_order(fit: Fit, found: Neighbours, title: str, order: str) -> Plot:
    total = len(found.errors)
    places = np.arange(1.0, total + 1)
    runs = np.arange(total) * min(AVERAGED_RUNS, total // MIN_RUN) // total
    x, y = (np.bincount(runs, values) / np.bincount(runs) for values in (places, found.errors))
    return Plot(
        title=title,
        reading="Independent errors scatter around zero; errors that carry over drift in waves.",
        x_label=f"Position in {order}",
        y_label=fit.cases.words.residual,
        cloud=cloud(places, found.errors, fit.cases.row_numbers[found.order]),
        curves=(Curve(name="Local average", x=x, y=y),),
        guides=(Guide(axis="y", value=0),),
    )


def _lags(found: Neighbours) -> Table:
    errors = clipped(found.errors)
    most = min(LAGS, len(errors) // ROWS_PER_LAG)
    lags = [found.lag, *(lag_correlation(errors, lag) for lag in range(2, most + 1))]
    return Table(
        title="Correlation of errors that are some rows apart",
        reading="The verdict rests on the first, which is corrected for what fitting itself "
        "leaves. The most extreme 1% of errors on each side are pulled in.",
        headers=("Rows apart", "Correlation", "Chance (95%)", "p-value"),
        rows=tuple(
            (step, number(lag.rho, 2), f"±{number(ndtri(0.975) * lag.se, 2)}", p_value(lag.p_value))
            for step, lag in enumerate(lags, start=1)
        ),
    )


CHECK = Check(
    id="autocorrelation",
    title="Autocorrelation",
    topic="residuals",
    needs=("working_fit", "refit"),
    explanation="Is each row's error independent of the one before it?",
    run=run,
)
