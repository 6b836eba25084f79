"""Everything that decides a fit."""

from functools import partial
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from core.errors import InputError
from core.families.family import Need, Task
from core.methods import L1_RATIOS, MODELS, Errors, Method, names_family, resolve
from core.options import option, options_of
from core.read_options import Kind, ReadOptions
from core.records import Record
from core.wording import did_you_mean

Transform = Literal["log", "log1p"]
Imbalance = Literal["none", "weights", "oversample", "undersample", "smote", "ensemble"]
WeightKind = Literal["frequency", "precision", "sampling"]
Recalibration = Literal["platt", "isotonic"]

DEFAULT_THRESHOLD = 0.5
MAX_POWER = 12  # beyond this, float64 cannot tell the powers of a column apart
MAX_KNOTS = 10
MAX_FOLDS = 50
SCALE = ("target_transform", "box_cox", "ceiling")  # the options that set the target's scale
PER_COLUMN = ("transforms", "powers", "splines", "references", "rare_levels", "expected_signs")


Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0, lt=1)]
NUMBERS = ("numeric",)
fitless = partial(option, without_fit=True)
of_rows = partial(option, section="Columns and rows")
by_column = partial(of_rows, {})
of_least_squares = partial(option, None, needs="least_squares")
of_two_classes = partial(fitless, None, section="Classes", needs="probability")
of_folds = partial(fitless, section="Validation")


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
    production_rate: Rate | None = None


class ModelSpec(Record):
    """Everything that decides a fit. None means "decide from the table", and a run's spec has
    those choices filled in.

    >>> run.spec.revise(model="ridge")
    """

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    version: Literal[1] = 1
    target: str = fitless(..., "Target")
    # A run's spec has this written out as the options that it replaces.
    formula: str | None = option(
        None,
        "Formula",
        "Such as log(y) ~ a + b * c. It replaces the target and the terms.",
        "FORMULA",
        prompt="Or write a formula",
    )
    features: tuple[str, ...] | None = of_rows(
        None, "Features", "The columns to use.", unset="Every usable column", metavar="A,B"
    )
    focus: tuple[str, ...] = of_rows(
        (),
        "Effect of interest",
        "Features whose effect is the question. No remedy drops or shrinks them.",
        "A,B",
        prompt="Effect of interest",
        columns=("numeric", "categorical"),
    )
    task: Task | None = fitless(None, "Task", "The kind of target.", unset="From the target")
    positive: str | None = fitless(
        None, "Positive class", "The positive label.", unset="The one that says yes, else the rarer"
    )
    model: str | None = option(None, "Model", "What to fit.", unset="Unpenalised", prompt="Model")
    scores: str | None = fitless(
        None,
        "Given scores",
        "A column of another model's predictions, to judge without fitting.",
        unset="None: fit a model",
        prompt="Or judge these predictions",
        columns=NUMBERS,
    )
    penalty: NonNegativeFloat | Literal["cv"] | None = option(
        None, "Penalty λ", "λ, or cv to choose it by cross-validation.", unset="cv, if penalised"
    )
    l1_ratio: Share | None = option(
        None, "Mix α", "α: 0 is ridge and 1 is Lasso.", unset="0.5 for the elastic net, else 0"
    )
    exposure: str | None = option(
        None,
        "Exposure",
        "A column, such as years at risk, that the expected target is proportional to.",
        prompt="Exposure",
        columns=NUMBERS,
        needs="log_link",
    )
    offset: str | None = option(
        None,
        "Offset",
        "A column that enters the linear predictor with a slope of 1.",
        prompt="Offset",
        columns=NUMBERS,
        needs="working_fit",
    )
    trials: str | None = option(
        None,
        "Trials",
        "A column of trials, out of which the target counts the successes.",
        prompt="Out of these trials",
        columns=NUMBERS,
    )
    variance_power: Annotated[float, Field(gt=1, lt=2)] | None = option(
        None,
        "Variance power",
        "Tweedie's, between 1 and 2.",
        unset="Estimated",
        prompt="Tweedie's variance power",
    )
    class_order: tuple[str, ...] = option(
        (),
        "Order of the classes",
        "An ordinal target's labels, lowest first.",
        "A,B",
        unset="Their own",
        prompt="Classes, lowest first",
    )
    # What the run learned of its family besides the mean: θ, cut points or the top of a share.
    nuisance: tuple[float, ...] = ()
    # A penalty is standing in for an unpenalised model that has no unique finite answer.
    fallback: bool = False
    intercept: bool = option(True, "Intercept", "Fit an intercept.", prompt="Fit an intercept")
    scaling: Literal["standard", "min_max"] = option(
        "standard", "Scaling", "The unit in which terms are penalised.", prompt="Scaling"
    )

    target_transform: Transform | None = of_least_squares(
        "Target transform", "A log of the target.", prompt="Log of the target"
    )
    # Negative powers have no mean.
    box_cox: Annotated[float, Field(gt=0, le=2)] | None = of_least_squares(
        "Box-Cox power", "A power for the target, above 0 and up to 2."
    )
    transforms: dict[str, Transform] = by_column(
        "{value} of {name}", "log, or log1p to allow zeros.", "COLUMN=LOG", flag="--transform"
    )
    powers: dict[str, Annotated[int, Field(ge=1, le=MAX_POWER)]] = by_column(
        "powers of {name} up to {value}", "3 adds x^2 and x^3.", "COLUMN=N"
    )
    splines: dict[str, Annotated[int, Field(ge=3, le=MAX_KNOTS)]] = by_column(
        "a {value}-knot spline of {name}", "A natural spline.", "COLUMN=KNOTS"
    )
    interactions: tuple[tuple[str, str], ...] = of_rows(
        (), "Interactions", "Products of two columns.", "A:B"
    )
    smooths: tuple[Annotated[tuple[str, ...], Field(min_length=1, max_length=2)], ...] = of_rows(
        (),
        "Smooth curves",
        "Penalised curves of a column, or surfaces of two.",
        "A[:B]",
        needs="working_fit",
    )
    # Where a repair's search started and what it added. Validation repeats it in every fold.
    searched: dict[str, Any] = {}
    # A run's spec has this written out as powers and interactions.
    quadratic: bool = of_rows(
        False, "Quadratic", "Add every square and pair.", prompt="Add every square and pair"
    )
    held_level: tuple[str, ...] = of_rows(
        (), "Held level beyond the training range", "Columns not to extrapolate in.", "A,B"
    )
    ceiling: PositiveFloat | None = option(
        None, "Ceiling on predictions", "The most that a transformed target's predictions can be."
    )
    categorical: tuple[str, ...] = of_rows(
        (), "Numbers used as labels", "Numeric features to fit as categories.", "A,B"
    )
    absorb: tuple[str, ...] = of_rows(
        (),
        "Absorbed effects",
        "Columns whose levels get fixed effects that are not listed.",
        "A,B",
        prompt="Absorb fixed effects of",
        columns=get_args(Kind),
        needs="absorb",
    )
    references: dict[str, str] = by_column(
        "{value} as the reference of {name}", "The level to compare with.", "COLUMN=LEVEL"
    )
    rare_levels: dict[str, NonNegativeInt] | None = of_rows(
        None,
        "merging of levels of {name} under {value} rows",
        "Merge the levels that have fewer rows.",
        "COLUMN=ROWS",
        unset="Automatic",
    )
    missing: Literal["drop", "impute"] = of_rows(
        "drop", "Empty cells", "What to do about empty cells.", prompt="Empty cells"
    )
    missing_values: dict[str, tuple[str, ...]] | tuple[str, ...] = fitless(
        (),
        "Cells that mean missing",
        "Codes or words that stand for an empty cell, in every column or in one.",
        "[COLUMN=]VALUE",
        section="Columns and rows",
        prompt="Cells that mean missing",
    )
    screen: bool = of_rows(
        False,
        "Screening",
        "Screen the features first.",
        prompt="Screen the features: constants, near-duplicates, then Lasso",
    )

    weights: str | None = fitless(
        None, "Row weights", "A column of row weights.", prompt="Row weights", columns=NUMBERS
    )
    weight_kind: WeightKind | None = fitless(
        None,
        "Kind of weights",
        "What a weight means.",
        unset="From the weights",
        prompt="Kind of weights",
    )
    set_aside: tuple[PositiveInt, ...] = fitless(
        (), "Rows set aside", "Rows to leave out, counting the first row of data as 1."
    )
    # Digests of the columns of the table that those rows belong to.
    set_aside_table: dict[str, str] | None = fitless(None)
    reweighting: Literal["spread", "huber"] | None = of_least_squares(
        "Learned weights", "Weights learned from the errors."
    )
    errors: Errors = option(
        "auto",
        "Standard errors",
        "The covariance (vcov) behind intervals and p-values.",
        prompt="Standard errors",
    )

    imbalance: Imbalance = option(
        "none", "Rebalancing", "How to even out the classes.", section="Classes", needs="classes"
    )
    recalibration: Recalibration | None = of_two_classes(
        "Recalibration", "A second model that mends the probabilities."
    )
    threshold: Share | None = of_two_classes(
        "Threshold", "Predict positive from this probability up.", unset="0.5"
    )
    # The scale that `threshold` was set on, if not the spec's own. The fit carries it over.
    threshold_scale: ProbabilityScale | None = fitless(None)
    threshold_rule: ThresholdRule | None = of_two_classes(
        "Threshold chosen for",
        "youden, f1, f_beta=2, cost=5, recall=0.9, precision=0.5, capacity=0.1 or base_rate.",
    )
    costs: tuple[PositiveFloat, PositiveFloat] | None = of_two_classes(
        "Costs of a miss and a false alarm", "What each error costs.", "MISS ALARM", unset="1 each"
    )
    production_rate: Rate | None = of_two_classes(
        "Rate in production", "The share of positives in production.", unset="The table's"
    )

    folds: Literal["shuffled", "stratified", "leave_one_out", "out_of_time"] | None = of_folds(
        None, "Folds", "How rows are dealt into folds.", unset="Automatic", prompt="Folds"
    )
    fold_count: Annotated[int, Field(ge=2, le=MAX_FOLDS)] | None = of_folds(
        None, "Number of folds", f"From 2 to {MAX_FOLDS}.", unset="5, or 10 below 200 rows"
    )
    groups: str | None = of_folds(
        None,
        "Groups",
        "A column that labels clusters of rows, for the errors and the folds.",
        unset="Found from the table",
        prompt="Groups of rows",
        columns=get_args(Kind),
    )
    order_by: str | None = of_folds(
        None,
        "Time order",
        "A column of time.",
        unset="Found from the table",
        prompt="Time order",
        columns=("numeric", "date"),
    )
    find_dependence: bool = of_folds(
        True,
        "Looking for groups, copies and time",
        "Take groups, copies and a time order from the table, where they are clear.",
        prompt="Look for groups, copies and a time order",
    )
    # The table has copies of rows, which share a fold and count as one cluster.
    copies: bool = fitless(False)
    seed: NonNegativeInt = of_folds(0, "Seed", "Seeds the folds and all resampling.")
    expected_signs: dict[str, Literal["positive", "negative"]] = by_column(
        "a {value} sign expected of {name}", "positive or negative.", "COLUMN=SIGN"
    )
    # What had to be said to read the file.
    reading: ReadOptions = fitless(ReadOptions())

    @field_validator("positive", mode="before")
    @classmethod
    def _label_as_text(cls, label: Any) -> str | None:
        return None if label is None else str(label)

    @field_validator("class_order", mode="before")
    @classmethod
    def _labels_as_text(cls, labels: Any) -> Any:
        return [str(label).removesuffix("" if isinstance(label, str) else ".0") for label in labels]

    @field_validator("focus", "absorb", "categorical", "missing_values", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {name: cls._one_or_several(values) for name, values in given.items()}
        return (given,) if isinstance(given, str | int | float) else given

    @field_validator("smooths", mode="before")
    @classmethod
    def _one_column_or_two(cls, given: Any) -> Any:
        return list(
            dict.fromkeys((each,) if isinstance(each, str) else tuple(each) for each in given)
        )

    @field_validator("model")
    @classmethod
    def _known_model(cls, model: str | None) -> str | None:
        if model not in (None, *MODELS):
            raise InputError(
                "Option model: choose one of "
                f"{', '.join(MODELS)}.{did_you_mean(str(model), MODELS)}",
                "model",
            )
        return model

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
        fixed_mix = {"ridge": 0, "lasso": 1}.get(self.model or "", self.l1_ratio)
        unpenalised = self.model and not MODELS[self.model].takes_penalty and not self.scores
        for name, conflict, message in (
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
                "intercept",
                self.absorb and not self.intercept,
                "Absorbed effects add up to an intercept, so it cannot be left out.",
            ),
            (
                "smooths",
                self.smooths and not self.takes_smooths,
                "Smooth curves go with neither absorbed effects nor rebalancing.",
            ),
            (
                "variance_power",
                self.variance_power and self.model != "tweedie",
                "A variance power needs Tweedie regression.",
            ),
            (
                "class_order",
                self.class_order and self.model != "ordinal",
                "An order of the classes needs ordinal regression.",
            ),
            (
                "imbalance",
                self.imbalance != "none" and (self.offset or self.model == "ordinal"),
                "Rebalancing goes with neither an offset nor ordinal regression.",
            ),
            (
                "absorb",
                self.target in self.absorb,
                f"The target {self.target} cannot be absorbed.",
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
                unpenalised and (self.penalty or self.l1_ratio),
                f"{self.model} takes no penalty; choose ridge, lasso or elastic_net.",
            ),
            (
                "l1_ratio",
                self.l1_ratio not in (None, fixed_mix),
                f"{self.model} has a fixed l1_ratio; choose elastic_net to set one.",
            ),
        ):
            if conflict:
                raise InputError(message, name)
        return self

    def revise(self, **changes: Any) -> Self:
        """Return a validated copy. A new model does not inherit the old one's penalty.

        A penalty named as the model keeps the family: "ridge" after "poisson" is a Poisson ridge.
        """
        reset: dict[str, Any] = {}
        if "model" in changes:
            reset = {"penalty": None, "l1_ratio": None, "fallback": False, "scores": None}
            if changes["model"] in L1_RATIOS and names_family(self.model):
                given = {name: value for name, value in changes.items() if value is not None}
                usual = {"penalty": "cv", "l1_ratio": L1_RATIOS[changes["model"]]}
                changes = changes | usual | given | {"model": self.model}
            elif changes["model"] != self.model:
                reset |= {"variance_power": None, "class_order": (), "nuisance": ()}
        if changes.get("penalty", self.penalty) != self.penalty:
            reset |= {"fallback": False}
        if "threshold" in changes or "threshold_rule" in changes:
            reset |= {"threshold": None, "threshold_scale": None, "threshold_rule": None}
        elif self.threshold is not None and any(
            changes.get(name, value) != value for name, value in self.scale
        ):
            reset |= {"threshold_scale": self.threshold_scale or self.scale}
        if changes.get("weights", self.weights) != self.weights:
            reset |= {"weight_kind": None}
        if "set_aside" in changes:
            reset |= {"set_aside_table": None}
        return self.of(self.model_dump() | reset | changes)

    def keeping(self, features: tuple[str, ...]) -> Self:
        """Return a copy with these features, and no settings for the others."""
        kept = set(features)
        settings: dict[str, Any] = {
            option: {name: value for name, value in given.items() if name in kept}
            for option in PER_COLUMN
            if (given := getattr(self, option))
        }
        pairs = [pair for pair in self.interactions if kept.issuperset(pair)]
        settings["smooths"] = [columns for columns in self.smooths if kept.issuperset(columns)]
        for name in ("held_level", "categorical", "focus"):
            settings[name] = [column for column in getattr(self, name) if column in kept]
        return self.revise(features=features, interactions=pairs, **settings)

    def missing_in(self, column: str) -> tuple[str, ...]:
        codes = self.missing_values
        return codes.get(column, ()) if isinstance(codes, dict) else codes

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
    def robust(self) -> bool:
        """Whether errors that allow for uneven spread were asked for, or come with the weights."""
        return bool(self.reweighting) or self.errors not in ("auto", "classical")

    @property
    def takes_smooths(self) -> bool:
        return not self.absorb and self.imbalance == "none"

    @property
    def out_of_time(self) -> bool:
        """Time runs by `order_by`, or else down the file."""
        return bool(self.order_by) or self.folds == "out_of_time"

    @property
    def response(self) -> Transform | float | None:
        """The log or the power of the target that is fitted."""
        return self.target_transform or self.box_cox

    @property
    def transformed(self) -> bool:
        """Whether the model is fitted to something other than the target itself."""
        return bool(self.response)

    @property
    def roles(self) -> tuple[str, ...]:
        """The columns with a part to play other than as a feature."""
        return (
            self.target,
            *filter(None, [self.weights, self.groups, self.order_by]),
            *self.absorb,
            *self.sizes,
        )

    @property
    def sizes(self) -> tuple[str, ...]:
        """The columns that a prediction needs besides the features."""
        return tuple(filter(None, [self.exposure, self.offset, self.trials]))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.roles, *(self.features or ())]))

    @property
    def required_columns(self) -> tuple[str, ...]:
        """A row with an empty cell in one of these is left out."""
        named = (self.target, self.weights, self.order_by, *self.absorb, *self.sizes)
        features = (self.features or ()) if self.missing == "drop" else ()
        return tuple(dict.fromkeys([*filter(None, named), *features]))

    @property
    def method(self) -> Method:
        return resolve(self)

    def offers(self, *needs: Need) -> bool:
        return self.method.offers.issuperset(needs)


OPTIONS = options_of(ModelSpec)
