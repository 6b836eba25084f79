"""What a classifier catches, misses and costs at every threshold."""

import numpy as np

from core.arrays import Floats
from core.evidence import Curve, Guide, Plot
from core.metrics.decisions import Decisions
from core.metrics.ranking import ThresholdCounts, threshold_counts
from core.wording import number, percent

MAX_CURVE_POINTS = 400
TOP_SHARE = 0.1  # gain and lift are quoted for the top tenth
POOLED = (
    "The title allows for folds with different base rates. The curve pools them, so it can sag."
)


def _curve(name: str, x: Floats, y: Floats) -> Curve:
    """Thinned to points evenly spaced along the curve, so that no corner is lost."""
    finite = np.isfinite(x) & np.isfinite(y)
    x, y = x[finite], y[finite]
    if len(x) > MAX_CURVE_POINTS:
        along = np.append(0, np.cumsum(np.hypot(np.diff(x), np.diff(y) / (np.ptp(y) or 1))))
        kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], MAX_CURVE_POINTS)))
        x, y = x[kept], y[kept]
    return Curve(name=name, x=x, y=y)


def _chance() -> Curve:
    return Curve(name="Chance", x=np.array([0, 1]), y=np.array([0, 1]), style="reference")


def _every_count(decisions: Decisions) -> ThresholdCounts:
    if decisions.steps.exact:
        return decisions.steps.counts
    return threshold_counts(decisions.y, decisions.probability, decisions.weights)


def ranking_plots(decisions: Decisions) -> tuple[Plot, Plot]:
    """The ROC curve, and precision against recall."""
    exact = _every_count(decisions)
    roc, precision = roc_plot(exact, decisions.y), precision_recall_plot(exact)
    if decisions.ranking is not None:
        fair = threshold_counts(decisions.y, decisions.ranking, decisions.weights)
        roc = roc.replacing(title=roc_plot(fair, decisions.y).title, reading=POOLED)
        precision = precision.replacing(title=precision_recall_plot(fair).title, reading=POOLED)
    return roc, precision


def threshold_plots(decisions: Decisions, miss: float, alarm: float) -> dict[str, Plot]:
    """`miss` and `alarm` are the costs of the two kinds of error."""
    counts, (roc, precision) = decisions.steps.counts, ranking_plots(decisions)
    return {
        "roc": roc,
        "precision": precision,
        "metrics": _metrics(counts),
        "cost": _cost(counts, miss, alarm),
        "benefit": _net_benefit(counts),
        **_gain_and_lift(_every_count(decisions)),
    }


def roc_plot(counts: ThresholdCounts, y: Floats) -> Plot:
    low, high = counts.auc_interval(int(y.sum()), int((y == 0).sum()))
    return Plot(
        title=f"The AUC is {counts.auc:.3f}, and likely between {low:.3f} and {high:.3f}",
        reading="The ROC curve: nearer the top left is better. The interval is DeLong's, at 95%.",
        x_label="False alarm rate",
        y_label="Recall",
        curves=(_curve("Model", counts.false_alarm_rate, counts.recall), _chance()),
    )


def precision_recall_plot(counts: ThresholdCounts) -> Plot:
    return Plot(
        title=f"Average precision is {number(counts.average_precision)}, against "
        f"{number(counts.base_rate)} by chance",
        reading="Catching more positives (recall) makes each alarm less sure (precision).",
        x_label="Recall",
        y_label="Precision",
        curves=(_curve("Model", counts.recall, counts.precision),),
        guides=(Guide(axis="y", value=counts.base_rate, label="Chance"),),
    )


def _metrics(counts: ThresholdCounts) -> Plot:
    f1 = counts.f1
    named = {"Recall": counts.recall, "Precision": counts.precision, "F1": f1}
    return Plot(
        title=f"F1 peaks at {f1.max():.2f}, near {number(counts.thresholds[f1.argmax()], 2)}",
        reading="A higher threshold trades recall for precision. F1 balances the two.",
        x_label="Threshold",
        y_label="Score",
        curves=tuple(_curve(name, counts.thresholds, values) for name, values in named.items()),
    )


def _cost(counts: ThresholdCounts, miss: float, alarm: float) -> Plot:
    cost = miss * (counts.positives - counts.true_positives) + alarm * counts.false_positives
    best = counts.thresholds[cost.argmin()]
    return Plot(
        title=f"The cost is least, at {number(cost.min())}, "
        + (f"near a threshold of {number(best, 2)}" if best <= 1 else "when nothing is flagged"),
        reading=f"A miss costs {miss:g} and a false alarm {alarm:g}. With calibrated probabilities "
        f"the best threshold would be {number(alarm / (miss + alarm))}.",
        x_label="Threshold",
        y_label="Total cost over these rows",
        curves=(_curve("Cost", counts.thresholds, cost),),
    )


def _net_benefit(counts: ThresholdCounts) -> Plot:
    below_one = counts.thresholds < 1
    cut, rate = counts.thresholds[below_one], counts.base_rate
    odds = cut / (1 - cut)
    benefit = (
        counts.true_positives[below_one] - odds * counts.false_positives[below_one]
    ) / counts.total
    everyone = rate - odds * (1 - rate)
    lead = benefit - np.maximum(everyone, 0)
    title = "The model never beats flagging all rows, or none"
    if len(lead) and lead.max() > 0:
        stretch = np.cumsum(lead <= 0)
        wins = cut[(stretch == stretch[lead.argmax()]) & (lead > 0)]
        span = f"{number(wins.min(), 2)} to {number(wins.max(), 2)}"
        title = f"The model beats flagging all or none from {span}"
    # Far below zero, the curves would squash the part that matters.
    benefit, everyone = (np.where(v > -0.25 * rate, v, np.nan) for v in (benefit, everyone))
    return Plot(
        title=title,
        reading="The decision curve: hits per row, less false alarms weighed at the threshold's "
        "odds.",
        x_label="Threshold",
        y_label="Net benefit",
        curves=(
            _curve("Model", cut, benefit),
            _curve("Flag all", cut, everyone).replacing(style="reference"),
        ),
        guides=(Guide(axis="y", value=0),),
    )


def _gain_and_lift(counts: ThresholdCounts) -> dict[str, Plot]:
    share = counts.flagged / counts.total
    caught = float(np.interp(TOP_SHARE, share, counts.recall))
    top, x_label = f"The top {percent(TOP_SHARE)} of rows", "Share of rows flagged"
    gain = Plot(
        title=f"{top} holds {percent(caught)} of the positives",
        reading="The gain curve: what working down the ranked list catches.",
        x_label=x_label,
        y_label="Recall",
        curves=(_curve("Model", share, counts.recall), _chance()),
    )
    lift = Plot(
        title=f"{top} has {caught / TOP_SHARE:.1f} times the average rate",
        reading="The lift curve: the rate among flagged rows over the rate among all.",
        x_label=x_label,
        y_label="Lift",
        curves=(_curve("Model", share, counts.precision / counts.base_rate),),
        guides=(Guide(axis="y", value=1, label="Chance"),),
    )
    return {"gain": gain, "lift": lift}
