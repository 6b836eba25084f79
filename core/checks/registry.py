"""The list of checks, and running them."""

import logging
from importlib import import_module

from core.checks.check import Check
from core.checks.common.cloud import with_row_labels
from core.findings import BY_URGENCY, Finding, Judgement
from core.fitting.fit import Fit
from core.progress import Progress

# The module of each check. Findings that are equally urgent keep this order.
MODULES = (
    "funnel.verdict",
    "shape.curvature",
    "shape.interaction",
    "influence.verdict",
    "heavy_tails",
    "autocorrelation.verdict",
    "collinearity.verdict",
    "conditioning",
    "sign_flip.verdict",
    "separation.verdict",
    "separation.classes",
    "imbalance.classes",
    "miscalibration.classes",
    "imbalance.verdict",
    "missing_data",
    "miscalibration.verdict",
    "leakage.verdict",
    "overfitting.verdict",
    "weak_signal.verdict",
    "unstable_selection.verdict",
    "convergence",
)
CHECKS: tuple[Check, ...] = tuple(import_module(f"core.checks.{name}").CHECK for name in MODULES)

ON_GIVEN_SCORES = (
    "funnel",
    "curvature",
    "heavy_tails",
    "missing_data",
    "miscalibration",
    "imbalance",
)

log = logging.getLogger(__name__)


def run_checks(fit: Fit, progress: Progress) -> tuple[Finding, ...]:
    """Return one finding per check, the most important first."""
    findings = []
    # Checks that share an id ask one question of different tasks.
    checks = {check.id: check for check in CHECKS}
    checks |= {check.id: check for check in CHECKS if fit.spec.task in check.tasks}
    for done, check in enumerate(checks.values()):
        progress(done / len(checks), f"Checking for {check.title.lower()}")
        judgement = dict(_judge(check, fit))
        for part in ("evidence", "details"):
            judgement[part] = [with_row_labels(item, fit.cases.dataset) for item in judgement[part]]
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


def _judge(check: Check, fit: Fit) -> Judgement:
    if fit.spec.task not in check.tasks:
        return Judgement(status="not_applicable", headline="Does not apply to this kind of target.")
    if fit.spec.scores and check.id not in ON_GIVEN_SCORES:
        return Judgement(status="not_applicable", headline="Needs a model that linlens has fitted.")
    try:
        judgement = check.run(fit)
        # Given scores cannot be refitted, only recalibrated or cut at another threshold.
        if fit.spec.scores and check.topic not in ("calibration", "imbalance"):
            return judgement.replacing(remedies=())
        return judgement
    except Exception as error:  # one broken check must neither sink the run nor pass for "ok"
        # The exception's own text may quote cells, so only its type is logged.
        log.error("The %s check failed with %s", check.id, type(error).__name__)
        return Judgement(status="error", headline="This check failed to run, so it shows nothing.")
