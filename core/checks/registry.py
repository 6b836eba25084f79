"""The list of checks, and running them.

- Levels. A healthy table should get a false `problem` at most 2% of the time. The three searches
  that chance can most easily fool get 0.6% (`curvature`), 0.4% (`interaction`) and 0.7%
  (`funnel`). The predictions take at least 30% of a level, and the columns share the rest (a
  Bonferroni correction). Other checks test at 1%, behind effect floors that chance seldom reaches.
- One cause, one problem. Shape is judged without wrong rows, beside missed curves and
  interactions, and allowing for groups, copies and drift in time. Whatever disappears then is at
  most a `note` that names the cause.
- The fit that is judged. Shape is judged without the penalty and without Huber's weights, which
  would hide or invent a pattern. Given weights and estimated spread weights count. Losses are
  always compared under the given weights.
"""

import logging
from importlib import import_module

from core.checks.check import Check
from core.checks.common.cloud import with_row_labels
from core.families.family import Need
from core.findings import BY_URGENCY, Finding, Judgement, Remedy
from core.fitting.fit import Fit
from core.progress import Progress
from core.spec import OPTIONS, ModelSpec

# The module of each check. Findings that are equally urgent keep this order.
MODULES = (
    "funnel.verdict",
    "counts.dispersion",
    "counts.zeros",
    "proportional_odds",
    "shape.classes",
    "shape.curvature",
    "shape.interaction",
    "influence.verdict",
    "heavy_tails",
    "autocorrelation.verdict",
    "collinearity.verdict",
    "conditioning",
    "sign_flip.verdict",
    "separation.classes",
    "separation.verdict",
    "imbalance.classes",
    "miscalibration.classes",
    "miscalibration.numbers",
    "imbalance.verdict",
    "clustering.verdict",
    "duplicates",
    "missing_codes",
    "missing_data",
    "miscalibration.verdict",
    "leakage.verdict",
    "overfitting.verdict",
    "weak_signal.verdict",
    "unstable_selection.verdict",
    "convergence",
    "target_type.verdict",
)
CHECKS: tuple[Check, ...] = tuple(import_module(f"core.checks.{name}").CHECK for name in MODULES)


log = logging.getLogger(__name__)


def run_checks(fit: Fit, progress: Progress) -> tuple[Finding, ...]:
    """Return one finding per check, the most important first."""
    findings = []
    # Checks that share an id ask one question of different targets.
    checks = {check.id: check for check in CHECKS}
    checks |= {check.id: check for check in CHECKS if _lacking(check, fit) <= {"refit"}}
    for done, check in enumerate(checks.values()):
        progress(done / len(checks), f"Checking for {check.title.lower()}")
        judgement = dict(_judge(check, fit))
        for part in ("evidence", "details"):
            judgement[part] = [with_row_labels(item, fit.cases.dataset) for item in judgement[part]]
        judgement["rows"] = tuple(dict.fromkeys(judgement["rows"]))  # a frequency repeats its row
        findings.append(
            Finding(
                **judgement,
                check=check.id,
                title=check.title,
                topic=check.topic,
                explanation=check.explanation,
            )
        )
    return tuple(sorted(findings, key=lambda f: (BY_URGENCY.index(f.status), -f.importance)))


def _lacking(check: Check, fit: Fit) -> set[Need]:
    return set(check.needs) - fit.method.offers


def _judge(check: Check, fit: Fit) -> Judgement:
    if lacking := _lacking(check, fit):
        reason = "Does not apply to this kind of target."
        if lacking == {"refit"}:
            reason = "Needs a model that linlens has fitted."
        return Judgement(status="not_applicable", headline=reason)
    try:
        judgement = check.run(fit)
        possible = [
            _retuned(fit.spec, r)
            for r in judgement.remedies
            if ("refit" in fit.method.offers or _fitless(fit, r))
            and _spares_focus(fit.spec, r.spec)
        ]
        return judgement.replacing(remedies=possible)
    except Exception as error:  # one broken check must neither sink the run nor pass for "ok"
        # The exception's own text may quote cells, so only its type is logged.
        log.error("The %s check failed with %s", check.id, type(error).__name__)
        return Judgement(status="error", headline="This check failed to run, so it shows nothing.")


def _spares_focus(before: ModelSpec, after: ModelSpec) -> bool:
    shrunk = after.method.penalty and (after.penalty, after.l1_ratio) != (
        before.penalty,
        before.l1_ratio,
    )
    return not before.focus or (after.focus == before.focus and not shrunk)


def _retuned(before: ModelSpec, remedy: Remedy) -> Remedy:
    """A penalty is in the target's units, so it means nothing on another scale."""
    after = remedy.spec
    rescaled = after.response != before.response
    if not (rescaled and after.penalty and after.penalty != "cv"):
        return remedy
    return Remedy(
        label=f"{remedy.label}, and tune the penalty again", spec=after.revise(penalty="cv")
    )


def _fitless(fit: Fit, remedy: Remedy) -> bool:
    """Whether it can be applied to a model that cannot be refitted."""
    return all(OPTIONS[k].without_fit for k, value in remedy.spec if value != getattr(fit.spec, k))
