"""What models, methods and scores are called."""

from core.spec import PLAIN_MODELS, ModelSpec, ThresholdRule
from core.wording import percent

TITLES = {
    "baseline": "Baseline",
    "ols": "Least squares",
    "logistic": "Logistic regression",
    "firth": "Firth logistic regression",
    "ridge": "Ridge",
    "lasso": "Lasso",
    "elastic_net": "Elastic net",
    "softmax": "Softmax regression",
    "lda": "LDA",
    "given": "The given scores",
    "ovr": "One-vs-rest",
    "ovo": "One-vs-one",
    "ecoc": "Output codes (ECOC)",
}
IMBALANCE_TITLES = {
    "none": "Nothing",
    "threshold": "Move the threshold",
    "weights": "Class weights",
    "oversample": "Oversampling",
    "undersample": "Undersampling",
    "smote": "SMOTE",
    "ensemble": "Undersampled ensemble",
}
RECALIBRATION_TITLES = {"none": "As fitted", "platt": "Platt", "isotonic": "Isotonic"}


def model_title(spec: ModelSpec) -> str:
    if spec.model in ("firth", "given", "lda", "ovr", "ovo", "ecoc"):
        return TITLES[spec.model] + (
            f" with {TITLES[spec.penalty_kind].lower()}" if spec.penalty_kind else ""
        )
    if spec.penalty_kind is None and spec.reweighting:
        return "Huber regression" if spec.reweighting == "huber" else "Weighted least squares"
    plain = TITLES[PLAIN_MODELS[spec.task]]
    if spec.penalty_kind is None:
        return plain
    return TITLES[spec.penalty_kind] + ("" if spec.task == "regression" else f" {plain.lower()}")


def loss_name(spec: ModelSpec) -> str:
    return "RMSE" if spec.task == "regression" else "log loss"


def scoring_text(spec: ModelSpec) -> str:
    """Where the predictions that are scored come from. Given scores may well be in sample."""
    return "as given" if spec.as_given else "out of fold"


def rule_title(rule: ThresholdRule) -> str:
    value = rule.value or 1
    return {
        "youden": "Youden's J",
        "f_beta": f"the best F{value:g}",
        "cost": f"the least cost, a miss being {value:.3g} false alarms",
        "recall": f"a recall of at least {percent(value)}",
        "precision": f"a precision of at least {percent(value)}",
        "capacity": f"flagging at most {percent(value)} of rows",
        "base_rate": "the base rate",
    }[rule.goal]
