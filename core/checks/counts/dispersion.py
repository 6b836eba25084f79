"""Do counts vary more, or less, than their model allows?

For counts and trials: Pearson's χ² over its degrees of freedom, tested by Dean's score test, with
a hanging rootogram. A ratio of 1.5 or its inverse is a `problem` when proven at 0.5%, and 1.15 a
`note`. It is a `note` too if a missed curve, an interaction or wrong rows explain it, or once you
have chosen robust errors.

Blind spots: too much spread in some rows and too little in others.
"""

from core.checks.check import Check
from core.checks.common.remedies import with_model
from core.checks.common.significance import SURE, VISIBLE
from core.checks.counts.measure import Dispersion, dispersion, dispersion_beside, rootogram
from core.evidence import Metric
from core.findings import Judgement, Remedy, Status
from core.fitting.fit import Fit
from core.wording import in_sentence, number, times

# Of the variance. At the first, classical 95% intervals hold 89% of the time.
MATERIAL_RATIO, VISIBLE_RATIO = 1.5, 1.15
FINE_ERROR = 0.2  # with a larger standard error, a material ratio could hide


def _status(found: Dispersion) -> Status:
    if found.size >= MATERIAL_RATIO and found.p_value < SURE / 2:
        return "problem"
    if found.size >= VISIBLE_RATIO and found.p_value < VISIBLE:
        return "note"
    return "ok" if found.error <= FINE_ERROR and found.size < MATERIAL_RATIO else "inconclusive"


def _run(fit: Fit) -> Judgement:
    spec, model = fit.spec, in_sentence(fit.family.title)
    if fit.lacks_rows or (found := fit.once(dispersion)) is None:
        return Judgement(
            status="not_applicable", headline="These rows have no spread of counts to test."
        )
    status, (beside, cause) = _status(found), dispersion_beside(fit)
    over = found.ratio > 1
    size = (
        f"its variance is {times(found.ratio) if over else number(found.ratio, 2) + ' times'} "
        "the expected"
    )
    title = f"{spec.target} varies {'more' if over else 'less'} than {model} allows"
    meaning = f"Predictions of the mean are not biased by this. {_of_intervals(fit, over=over)}"
    # θ is fitted by likelihood, so a long tail leaves Pearson's ratio a little above 1.
    fitted = over and spec.model == "negative_binomial"
    status = "ok" if fitted and status == "note" else status
    flagged = status in ("problem", "note")
    if not flagged:
        title, meaning = f"{spec.target} varies about as much as {model} expects", ""
        if status == "inconclusive":
            title = f"Too few rows to tell whether {spec.target} varies as {model} expects"
    elif over and cause and not (beside and beside.ratio > 1 and _status(beside) == status):
        status, title = "note", f"{title}, which {cause} may explain"
    elif spec.robust or fitted:
        status = "note"
    explanation = "Pearson's χ² over its degrees of freedom. It is 1 if the model is right."
    whole = not (fit.response % 1).any() or spec.trials
    return Judgement(
        status=status,
        headline=f"{title}: {size}.",
        meaning=meaning.strip(),
        importance=min(0.3 + 0.05 * found.size, 0.6) * flagged,
        evidence=(
            Metric(label="Dispersion", value=number(found.ratio), explanation=explanation),
            *([rootogram(fit, title)] if whole else []),
        ),
        remedies=_remedies(fit, status, over=over) if flagged else (),
    )


def _of_intervals(fit: Fit, *, over: bool) -> str:
    if not fit.method.standard_errors:
        return "The prediction intervals already allow for it."
    if fit.spec.errors == "classical":
        return f"The classical intervals are too {'narrow' if over else 'wide'}."
    return "The intervals and p-values already allow for it."


def _remedies(fit: Fit, status: Status, *, over: bool) -> tuple[Remedy, ...]:
    spec, remedies = fit.spec, []
    if over and spec.model == "poisson":
        wider = with_model(spec, "negative_binomial")
        remedies.append(Remedy(label="Use negative binomial regression", spec=wider))
    if fit.method.standard_errors and (
        spec.errors == "classical" or (status == "problem" and not remedies)
    ):
        # Any other kind that the run would choose allows for more than the spread.
        kind = "hc3" if fit.cases.clusters is None and not spec.out_of_time else "auto"
        if kind != spec.errors:
            remedies.append(
                Remedy(label="Rely on robust standard errors", spec=spec.revise(errors=kind))
            )
    return tuple(remedies)


CHECK = Check(
    id="dispersion",
    title="Dispersion",
    topic="residuals",
    needs=("counts",),
    explanation="Do the counts vary more (overdispersion) or less than the model allows?",
    run=_run,
)
