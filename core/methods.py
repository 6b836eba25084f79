"""The values of the option `model`, and the one function that says what a spec asks for."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from core.families import FAMILIES
from core.families.cumulative import CUMULATIVE
from core.families.family import Family, Need, Task

if TYPE_CHECKING:
    from core.spec import ModelSpec

PenaltyKind = Literal["ridge", "lasso", "elastic_net"]
CovarianceKind = Literal["classical", "hc3", "newey_west", "cluster", "cr2"]
Errors = Literal["auto", CovarianceKind]
L1_RATIOS: dict[PenaltyKind, float] = {"ridge": 0.0, "lasso": 1.0, "elastic_net": 0.5}
TASK_OFFERS: dict[Task, set[Need]] = {
    "regression": {"working_fit", "one_prediction", "numbers"},
    "binary": {"working_fit", "one_prediction", "classes", "probability"},
    "multiclass": {"classes", "class_probabilities"},
}
# What the repair search asks of a model.
REPAIR_NEEDS: tuple[Need, ...] = ("working_fit", "refit")


@dataclass(frozen=True)
class Model:
    title: str
    estimator: str | None  # a module of core.models; None penalises the task's default model
    tasks: tuple[Task, ...] = get_args(Task)
    family: Family | None = None  # None is that of the task's default model
    maximum_likelihood: bool = False  # so it has no finite answer under separation
    standard_errors: bool = False
    takes_penalty: bool = True
    needs_intercept: bool = False
    external: bool = False

    @classmethod
    def of(cls, family: Family) -> "Model":
        # Least squares with a penalty goes by the penalty's name.
        penalised = not family.quadratic
        return cls(family.title, "glm", (family.task,), family, True, True, penalised)


SEVERAL: tuple[Task, ...] = ("multiclass",)
MODELS: dict[str, Model] = {
    **{family.model: Model.of(family) for family in FAMILIES},
    "firth": Model(
        "Firth logistic regression", "firth", ("binary",), standard_errors=True, takes_penalty=False
    ),
    "ridge": Model("Ridge", None),
    "lasso": Model("Lasso", None),
    "elastic_net": Model("Elastic net", None),
    "softmax": Model(
        "Softmax regression", "multinomial", SEVERAL, maximum_likelihood=True, standard_errors=True
    ),
    "ordinal": Model(
        CUMULATIVE.title, "ordinal", SEVERAL, CUMULATIVE, True, True, needs_intercept=True
    ),
    "lda": Model(
        "LDA", "discriminant", ("binary", "multiclass"), takes_penalty=False, needs_intercept=True
    ),
    "ovr": Model("One-vs-rest", "output_codes", SEVERAL),
    "ovo": Model("One-vs-one", "output_codes", SEVERAL),
    "ecoc": Model("Output codes (ECOC)", "output_codes", SEVERAL),
    "given": Model(
        "The given scores", "external", ("regression", "binary"), takes_penalty=False, external=True
    ),
}
DEFAULT_FAMILIES: dict[Task, Family] = {family.task: family for family in reversed(FAMILIES)}
DEFAULT_MODELS: dict[Task, str] = {task: family.model for task, family in DEFAULT_FAMILIES.items()}
DEFAULT_MODELS["multiclass"] = "softmax"


@dataclass(frozen=True)
class Method:
    """A spec, resolved. Code asks this, and never compares a task or a model's name."""

    name: str  # in MODELS, without the penalty
    model: Model
    unpenalised: str  # the maximum-likelihood model that it is compared with
    family: Family  # with several classes, that of each against the rest
    penalty: PenaltyKind | None
    plain: bool  # the coefficients are those of maximum likelihood
    standard_errors: bool
    offers: frozenset[Need]

    @property
    def ratio_name(self) -> str:
        """What exp of a coefficient is called, if it has a meaning."""
        has_link = "working_fit" in self.offers or self.model.maximum_likelihood
        return self.family.words.ratio if has_link else ""


def resolve(spec: "ModelSpec") -> Method:
    task = spec.task or "regression"
    name = spec.model if spec.model and MODELS[spec.model].estimator else DEFAULT_MODELS[task]
    model = MODELS[name]
    family = model.family or DEFAULT_FAMILIES.get(task, DEFAULT_FAMILIES["binary"])
    if nuisance := (spec.variance_power,) if spec.variance_power else spec.nuisance:
        family = family.having(nuisance)
    penalty = penalty_kind(spec.l1_ratio or 0.0) if spec.penalty else None
    untouched = penalty is None and spec.imbalance == "none"
    offers = TASK_OFFERS[task] | set(family.offers if family.task == task else ())
    offers.add("given" if spec.scores else "refit")
    return Method(
        name=name,
        model=model,
        unpenalised=name if model.maximum_likelihood else DEFAULT_MODELS[task],
        family=family,
        penalty=penalty,
        plain=untouched and model.maximum_likelihood,
        standard_errors=untouched and model.standard_errors,
        offers=frozenset(offers),
    )


def penalty_kind(l1_ratio: float) -> PenaltyKind:
    return "ridge" if l1_ratio == 0 else "lasso" if l1_ratio == 1 else "elastic_net"


def suited_models(task: Task) -> list[str]:
    return [name for name, model in MODELS.items() if task in model.tasks and not model.external]


def names_family(model: str | None) -> bool:
    """Whether it is a likelihood that no target gets unasked, so that a penalty cannot imply it."""
    return bool(model and MODELS[model].family and model not in DEFAULT_MODELS.values())
