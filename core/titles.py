"""What models and options are called."""

from core.methods import MODELS
from core.spec import ModelSpec, ThresholdRule
from core.wording import capitalised, in_sentence, percent

TITLES = {"baseline": "Baseline"} | {name: model.title for name, model in MODELS.items()}
IMBALANCE_TITLES = {
    "none": "Nothing",
    "threshold": "Move the threshold",
    "weights": "Class weights",
    "oversample": "Oversampling",
    "undersample": "Undersampling",
    "smote": "SMOTE",
    "ensemble": "Undersampled ensemble",
}
ERROR_TITLES = {
    "classical": "classical",
    "hc3": "HC3",
    "newey_west": "Newey-West",
    "cluster": "clustered (CR1)",
    "cr2": "clustered (CR2)",
}
ERROR_TITLES["two_way"] = "two-way clustered"
ERROR_NAMES = ERROR_TITLES | {"two_way": "Two-way", "cluster": "CR1", "cr2": "CR2"}
RECALIBRATION_TITLES = {"none": "As fitted", "platt": "Platt", "isotonic": "Isotonic"}
VALUE_TITLES = ERROR_TITLES | {
    "auto": "Automatic",
    "classical": "Classical",
    "cluster": "Clustered (CR1)",
    "cr2": "Clustered (CR2)",
    "drop": "Leave the row out",
    "impute": "Fill them in",
    "min_max": "Min-max",
    "cv": "tuned",
    "log": "log",
    "log1p": "log1p",
}


def model_title(spec: ModelSpec) -> str:
    method = spec.method
    title = method.model.title
    if method.penalty is None:
        learned = {"huber": "Huber regression", "spread": "Weighted least squares"}
        return learned.get(spec.reweighting or "", title)
    penalty = TITLES[method.penalty]
    if not method.model.maximum_likelihood:
        return f"{title} with {penalty.lower()}"
    return penalty if method.family.quadratic else f"{penalty} {in_sentence(title)}"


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


def value_title(value: str) -> str:
    """One of an option's choices."""
    return VALUE_TITLES.get(value, capitalised(value.replace("_", " ")))
