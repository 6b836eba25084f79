"""Everything that decides a fit."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, PositiveFloat, field_validator, model_validator

from core.errors import InputError
from core.read_options import ReadOptions
from core.records import Record

Task = Literal["regression", "binary", "multiclass"]
Transform = Literal["log", "log1p"]
PenaltyKind = Literal["ridge", "lasso", "elastic_net"]
ModelName = Literal[
    "ols",
    "logistic",
    "firth",
    "ridge",
    "lasso",
    "elastic_net",
    "softmax",
    "lda",
    "ovr",
    "ovo",
    "ecoc",
    "given",
]
Imbalance = Literal["none", "weights", "oversample", "undersample", "smote", "ensemble"]
Recalibration = Literal["platt", "isotonic"]

PLAIN_MODELS: dict[Task | None, ModelName] = {
    "regression": "ols",
    "binary": "logistic",
    "multiclass": "softmax",
}
DEFAULT_THRESHOLD = 0.5
L1_RATIOS: dict[PenaltyKind, float] = {"ridge": 0.0, "lasso": 1.0, "elastic_net": 0.5}
MAX_POWER = 12  # beyond this, float64 cannot tell the powers of a column apart
MAX_KNOTS = 10
MAX_FOLDS = 50
PER_COLUMN = ("transforms", "powers", "splines", "references", "rare_levels", "expected_signs")


class ThresholdRule(Record):
    """`value` is β for f_beta, a miss's cost in false alarms for cost, and otherwise a share."""

    goal: Literal["youden", "f_beta", "cost", "recall", "precision", "capacity", "base_rate"]
    value: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        """Such as "youden", "f1" or "recall=0.9"."""
        if not isinstance(given, str):
            return given
        goal, _, value = given.partition("=")
        return {"goal": "f_beta" if goal == "f1" else goal, "value": value or None}

    @model_validator(mode="after")
    def _value_suits_goal(self) -> Self:
        if self.goal == "cost" and self.value is None:
            raise ValueError("cost needs the cost of a miss in false alarms, such as cost=5")
        if self.goal in ("recall", "precision", "capacity") and (self.value or 2) > 1:
            raise ValueError(f"{self.goal} needs a share up to 1, such as {self.goal}=0.8")
        return self


class ProbabilityScale(Record):
    """The settings that stretch a model's probabilities, and keep the rows in their order."""

    recalibration: Recalibration | None = None
    production_rate: Annotated[float, Field(gt=0, lt=1)] | None = None


class ModelSpec(Record):
    """None means "decide from the table"; a run's spec has those choices filled in."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    version: Literal[1] = 1
    target: str
    features: tuple[str, ...] | None = None
    task: Task | None = None
    positive: str | None = None

    model: ModelName | None = None
    scores: str | None = None  # a column of another model's predictions, to judge without fitting
    penalty: Annotated[float, Field(ge=0)] | Literal["cv"] | None = None
    l1_ratio: Annotated[float, Field(ge=0, le=1)] | None = None
    # Ridge is standing in for an unpenalised model that has no unique finite answer.
    fallback: bool = False
    intercept: bool = True
    scaling: Literal["standard", "min_max"] = "standard"  # the unit in which terms are penalised

    target_transform: Transform | None = None
    box_cox: Annotated[float, Field(gt=0, le=2)] | None = None  # negative powers have no mean
    transforms: dict[str, Transform] = {}
    powers: dict[str, Annotated[int, Field(ge=1, le=MAX_POWER)]] = {}
    splines: dict[str, Annotated[int, Field(ge=3, le=MAX_KNOTS)]] = {}  # knots per column
    interactions: tuple[tuple[str, str], ...] = ()
    quadratic: bool = False  # a run's spec has this written out as powers and interactions
    held_level: tuple[str, ...] = ()  # columns whose effect stops a little past the training range
    ceiling: Annotated[float, Field(gt=0)] | None = None  # on a transformed target's predictions
    references: dict[str, str] = {}
    rare_levels: dict[str, Annotated[int, Field(ge=0)]] | None = None  # rows that a level needs
    missing: Literal["drop", "impute"] = "drop"
    screen: bool = False
    weights: str | None = None
    set_aside: tuple[Annotated[int, Field(ge=1)], ...] = ()  # data rows, from 1
    # Digests of the columns of the table that those rows belong to.
    set_aside_table: dict[str, str] | None = None
    reweighting: Literal["spread", "huber"] | None = None  # weights learned from the errors
    errors: Literal["classical", "hc3", "newey_west"] = "classical"  # behind intervals and p-values

    imbalance: Imbalance = "none"
    recalibration: Recalibration | None = None
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    # The scale that `threshold` was set on, if not the spec's own. The fit carries it over.
    threshold_scale: ProbabilityScale | None = None
    threshold_rule: ThresholdRule | None = None
    costs: tuple[PositiveFloat, PositiveFloat] | None = None  # of a miss, and of a false alarm
    production_rate: Annotated[float, Field(gt=0, lt=1)] | None = None

    folds: Literal["shuffled", "stratified", "leave_one_out", "out_of_time"] | None = None
    fold_count: Annotated[int, Field(ge=2, le=MAX_FOLDS)] | None = None
    groups: str | None = None
    order_by: str | None = None
    seed: Annotated[int, Field(ge=0)] = 0

    expected_signs: dict[str, Literal["positive", "negative"]] = {}
    reading: ReadOptions = ReadOptions()  # what had to be said to read the file

    @field_validator("positive", mode="before")
    @classmethod
    def _label_as_text(cls, label: Any) -> str | None:
        return None if label is None else str(label)

    @field_validator("interactions")
    @classmethod
    def _distinct_pairs(cls, pairs: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
        if any(first == second for first, second in pairs):
            raise InputError(
                "A column cannot interact with itself; give it a power.", "interactions"
            )
        distinct: dict[frozenset[str], tuple[str, str]] = {}
        for pair in pairs:
            distinct.setdefault(frozenset(pair), pair)
        return tuple(distinct.values())

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        both = [name for name in self.splines if self.powers.get(name, 1) > 1]
        fixed_mix = L1_RATIOS[self.model] if self.model in ("ridge", "lasso") else self.l1_ratio
        for option, conflict, message in (
            (
                "target_transform",
                self.target_transform and self.box_cox,
                "The target takes a log or a Box-Cox power, not both.",
            ),
            ("splines", both, f"{''.join(both[:1])} takes powers or a spline, not both."),
            (
                "folds",
                self.order_by and self.folds not in (None, "out_of_time"),
                "A time order makes out-of-time folds, so it takes no other kind.",
            ),
            (
                "groups",
                self.groups and self.out_of_time,
                "Folds are grouped or out of time, not both.",
            ),
            (
                "threshold",
                self.threshold is not None and self.threshold_rule is not None,
                "Give a threshold or a rule for choosing one, not both.",
            ),
            (
                "intercept",
                self.imbalance != "none" and not self.intercept,
                "Rebalancing needs an intercept, to return to the true rate.",
            ),
            (
                "penalty",
                self.model in ("ols", "firth", "lda") and (self.penalty or self.l1_ratio),
                f"{self.model} takes no penalty; choose ridge, lasso or elastic_net.",
            ),
            (
                "l1_ratio",
                self.l1_ratio not in (None, fixed_mix),
                f"{self.model} has a fixed l1_ratio; choose elastic_net to set one.",
            ),
        ):
            if conflict:
                raise InputError(message, option)
        return self

    def revise(self, **changes: Any) -> Self:
        """Return a validated copy. A new model does not inherit the old one's penalty."""
        reset: dict[str, Any] = (
            {"penalty": None, "l1_ratio": None, "fallback": False, "scores": None}
            if "model" in changes
            else {}
        )
        if changes.get("penalty", self.penalty) != self.penalty:
            reset |= {"fallback": False}
        if "threshold" in changes or "threshold_rule" in changes:
            reset |= {"threshold": None, "threshold_scale": None, "threshold_rule": None}
        elif self.threshold is not None and any(
            changes.get(name, value) != value for name, value in self.scale
        ):
            reset |= {"threshold_scale": self.threshold_scale or self.scale}
        if "set_aside" in changes:
            reset |= {"set_aside_table": None}
        return self.of(self.model_dump() | reset | changes)

    def keeping(self, features: tuple[str, ...]) -> Self:
        """Return a copy with these features, and no settings for the others."""
        kept = set(features)
        settings = {
            option: {name: value for name, value in given.items() if name in kept}
            for option in PER_COLUMN
            if (given := getattr(self, option))
        }
        pairs = [pair for pair in self.interactions if kept.issuperset(pair)]
        held = [name for name in self.held_level if name in kept]
        return self.revise(features=features, interactions=pairs, held_level=held, **settings)

    @property
    def scale(self) -> ProbabilityScale:
        return ProbabilityScale(
            recalibration=self.recalibration, production_rate=self.production_rate
        )

    @property
    def error_costs(self) -> tuple[float, float]:
        """Of a miss and of a false alarm. A rule of least cost fixes their ratio."""
        miss, alarm = self.costs or (1.0, 1.0)
        ratio = (rule := self.threshold_rule) and rule.goal == "cost" and rule.value
        return (ratio * alarm if ratio and ratio != miss / alarm else miss), alarm

    @property
    def as_given(self) -> bool:
        """Whether the scores being judged are the user's own, with nothing learned in folds."""
        return bool(self.scores) and not self.recalibration

    @property
    def plain(self) -> bool:
        """Whether the coefficients are those of ordinary least squares or maximum likelihood."""
        if self.model in L1_RATIOS:
            unpenalised = self.penalty == 0
        else:
            unpenalised = self.penalty_kind is None and self.model in (None, *PLAIN_MODELS.values())
        return unpenalised and self.imbalance == "none"

    @property
    def has_intervals(self) -> bool:
        return self.plain or (self.model, self.imbalance) == ("firth", "none")

    @property
    def robust(self) -> bool:
        """Whether intervals allow for uneven spread. Learned weights are not exact, so they do."""
        return self.errors != "classical" or self.reweighting is not None

    @property
    def out_of_time(self) -> bool:
        """Time runs by `order_by`, or else down the file."""
        return bool(self.order_by) or self.folds == "out_of_time"

    @property
    def stratified(self) -> bool:
        """Whether every fold has the same mix of classes."""
        return not (self.groups or self.order_by) and self.folds in (None, "stratified")

    @property
    def transformed(self) -> bool:
        """Whether the model is fitted to something other than the target itself."""
        return bool(self.target_transform or self.box_cox)

    @property
    def roles(self) -> tuple[str, ...]:
        """The columns with a part to play other than as a feature."""
        return (self.target, *filter(None, [self.weights, self.groups, self.order_by]))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.roles, *(self.features or ())]))

    @property
    def required_columns(self) -> tuple[str, ...]:
        """A row with an empty cell in one of these is left out."""
        return self.columns if self.missing == "drop" else self.roles

    @property
    def penalty_kind(self) -> PenaltyKind | None:
        """The kind of penalty, or None for an unpenalised model."""
        if not self.penalty:
            return None
        return "ridge" if not self.l1_ratio else "lasso" if self.l1_ratio == 1 else "elastic_net"
