"""Is the target, on average, what another model's numeric predictions say?"""

import numpy as np
from scipy.special import fdtrc

from core.checks.check import Check
from core.checks.common.cloud import cloud
from core.checks.common.marginals import marginals
from core.checks.common.significance import SURE, VISIBLE
from core.evidence import Curve, Metric, Plot
from core.findings import Judgement, Status
from core.fitting.fit import Fit
from core.metrics.losses import mean
from core.wording import number, percent

# Of the squared error. The first is a bias of a quarter of the error's SD.
MATERIAL_SHARE, VISIBLE_SHARE = 0.06, 0.02
ENOUGH_ROWS = 100
UNRELATED = 0.15  # a correlation


def _run(fit: Fit) -> Judgement:
    """Mincer and Zarnowitz's test: the line of the target on the scores should be the diagonal."""
    spec, line, weights = fit.spec, fit.working, fit.cases.weights
    loss, bias = mean(fit.residuals**2, weights), -mean(fit.residuals, weights)
    share = 1 - mean(line.working_residuals**2, weights) / loss if loss else 0.0
    slope, chance = float(line.coefficients[0]), _p_value(fit)
    status: Status = "ok" if len(fit.cases) >= ENOUGH_ROWS else "inconclusive"
    title = f"{spec.scores} shows no clear bias as a prediction of {spec.target}"
    size = f"it misses by {number(bias, 2)} on average, and the slope is {number(slope, 2)}"
    flagged = share >= VISIBLE_SHARE and chance < VISIBLE
    if flagged:
        status = "problem" if share >= MATERIAL_SHARE and chance < SURE else "note"
        if bias**2 >= share * loss / 2:
            title = f"{spec.scores} is too {'high' if bias > 0 else 'low'}"
            size = f"it misses {spec.target} by {number(abs(bias))} on average"
        else:
            fault = f"varies too {'much' if slope < 1 else 'little'}"
            if abs(fit.once(marginals).correlation[0]) < UNRELATED:
                fault = f"is all but unrelated to {spec.target}"
            elif slope < 0:
                fault = "runs the wrong way"
            title = f"{spec.scores} {fault}"
            size = f"one more in it goes with {number(slope, 2)} more in {spec.target}, and not 1"
    ends = np.array([fit.linear.min(), fit.linear.max()])
    plot = Plot(
        title=title,
        reading="For sound predictions the two lines agree.",
        x_label=str(spec.scores),
        y_label=spec.target,
        cloud=cloud(fit.linear, fit.response, fit.cases.row_numbers),
        curves=(
            Curve(name="As predicted", x=ends, y=ends, style="reference"),
            Curve(name="As observed", x=ends, y=line.solution.intercept + slope * ends),
        ),
    )
    explanation = "Ideally 1. Below 1 the predictions are too extreme; above, too timid."
    return Judgement(
        status=status,
        headline=f"{title}: {size}.",
        meaning=f"Rescaling would remove {percent(share)} of the squared error." * flagged,
        importance=min(0.4 + share, 0.95) * flagged,
        columns=(str(spec.scores),) * flagged,
        evidence=(
            Metric(label="Calibration slope", value=number(slope), explanation=explanation),
            plot,
        ),
    )


def _p_value(fit: Fit) -> float:
    line, clusters = fit.working, fit.cases.clusters
    if line.exact:
        return 1.0 if np.allclose(fit.linear, fit.response, rtol=1e-9) else 0.0
    covariance = line.vcov("hc3" if clusters is None else "cluster", clusters)
    gaps = line.coordinates((fit.residuals * line.root)[:, None])[:, 0]
    statistic = gaps @ np.linalg.lstsq(covariance.meat, gaps)[0] / len(gaps)
    return float(fdtrc(len(gaps), covariance.df, statistic))


CHECK = Check(
    id="miscalibration",
    title="Miscalibration",
    topic="calibration",
    needs=("given", "numbers"),
    explanation="Where the scores say 30, is the target 30 on average?",
    run=_run,
)
