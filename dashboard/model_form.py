"""The Data page's form: what each control shows, and the spec that those same values give."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from core.checks.target_type.kinds import Kind, recognise
from core.data.cells import as_labels, present
from core.data.dataset import Dataset
from core.data.exclusions import suggested_exclusions
from core.data.folds import make_folds
from core.data.target import binary_classes, detect_task
from core.errors import InputError
from core.families.family import Task
from core.fitting.columns import column_pair, default_merging, require_column
from core.fitting.prepare import prepare
from core.methods import L1_RATIOS, suited_models
from core.models.external import needing_a_fit
from core.read_options import ReadOptions
from core.reading.declared import as_declared, written_codes
from core.run import Run
from core.spec import OPTIONS, PER_COLUMN, ModelSpec
from core.terms.formula import formula_options, written_out
from dashboard.components.reading import SETTINGS, reading_values
from dashboard.navigation import View
from dashboard.options import SPEC_FIELDS
from dashboard.store import NotFound
from dashboard.store.records import Json

CONTROLS = [field for field in SPEC_FIELDS.values() if field.about.prompt]
SWITCHES = tuple(field.name for field in CONTROLS if isinstance(field.default, bool))
SELECTS = tuple(field.name for field in CONTROLS if field.name not in SWITCHES)
ROLES = {
    name: OPTIONS[name].label
    for name in ("weights", "groups", "order_by", "exposure", "offset", "trials")
}
OWN_CONTROLS = ("features", "task", "positive", "interactions", *PER_COLUMN, *SELECTS, *SWITCHES)
# Other pages and remedies set the rest. The form lists them, and any can be removed.
KEPT = tuple(name for name in SPEC_FIELDS if name not in OWN_CONTROLS)
FOR_ONE_TARGET = (
    "model",
    "scores",
    "target_transform",
    "exposure",
    "offset",
    "trials",
    "variance_power",
    "class_order",
)
FOR_ONE_CLASS = ("threshold", "threshold_rule", "costs", "production_rate")
OF_ONE_MODEL = {"variance_power": "tweedie", "class_order": "ordinal"}  # and shown only with it
AS_IS = "–"
DEFAULTS = ModelSpec(target="")


@dataclass(frozen=True)
class ModelForm:
    """A control shows the draft's value, or else that of the run in view, or else the default."""

    table_id: str
    dataset: Dataset
    run: Run | None
    draft: Json

    @classmethod
    def of(cls, view: View, draft: Json | None = None) -> "ModelForm":
        """After a reading that no run has used yet, the form is on that version of the table."""
        workspace = view.workspace
        table = workspace.table_entry(view.table_id or "")
        draft = view.draft(view.run_id or table.origin) if draft is None else draft
        for wanted in filter(None, [view.query.get("table"), draft.get("table")]):
            with suppress(NotFound):  # a later reading has replaced it
                if (version := workspace.table_entry(wanted)).origin == table.origin:
                    table = version
                    break
        run = view.run if view.run_id else None
        return cls(table.id, workspace.table(table.id), run, draft | {"table": table.id})

    @cached_property
    def earlier(self) -> ModelSpec:
        return self.run.spec if self.run else DEFAULTS

    @cached_property
    def target(self) -> str | None:
        if formula := self.value("formula"):
            with suppress(InputError):  # `spec` says why
                return str(formula_options(formula, self.dataset)["target"])
        return self.draft.get("target", self.earlier.target) or None

    @property
    def _codes(self) -> list[str] | dict[str, list[str]]:
        return written_codes(self.value("missing_values"), self.dataset.kinds)

    @cached_property
    def declared(self) -> Dataset:
        """Without the cells that mean missing, which may change what a column holds."""
        return as_declared(
            self.dataset, ModelSpec.of({"target": "", "missing_values": self._codes})
        )

    @cached_property
    def task(self) -> Task | None:
        """None while there is no target that can be predicted."""
        if self.target in self.dataset.kinds:
            with suppress(InputError):
                return detect_task(self.declared, self.target)
        return None

    @cached_property
    def kind(self) -> Kind | None:
        """What the target looks like, if the model chosen is not made for that."""
        kind = (
            recognise(self.declared, str(self.target))
            if self.task not in (None, "binary")
            else None
        )
        taken = kind and any(all(self.value(k) == v for k, v in own.items()) for own in kind.models)
        return None if taken or self.value("scores") else kind

    @cached_property
    def same_target(self) -> bool:
        if self.run is None or self.target != self.earlier.target:
            return False
        return self.task == detect_task(
            as_declared(self.run.dataset, self.earlier), self.earlier.target
        )

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """For two classes: the labels to choose from, with the usual positive one last."""
        if self.task != "binary":
            return ()
        column = self.declared.frame[str(self.target)]
        labels = as_labels(column[present(column)])
        earlier = self.earlier.positive if self.same_target else None
        return binary_classes(labels, earlier if earlier in labels.cat.categories else None)

    @property
    def positive(self) -> str | None:
        chosen = self.draft.get("positive")
        return chosen if chosen in self.classes else next(reversed(self.classes), None)

    def inherited(self, name: str) -> Any:
        spec = self.earlier
        if name in FOR_ONE_TARGET and not self.same_target:
            return [] if name == "class_order" else None
        if name == "model" and (spec.fallback or spec.method.model.external):
            return None
        if name == "interactions":
            return [":".join(pair) for pair in spec.interactions]
        if name == "missing_values":
            codes = spec.missing_values
            return (
                [f"{k}={v}" for k in codes for v in codes[k]]
                if isinstance(codes, dict)
                else list(codes)
            )
        if name == "weight_kind" and self.value("weights") != spec.weights:
            return None
        return (
            list(getattr(spec, name))
            if name in ("absorb", "focus", "class_order")
            else getattr(spec, name)
        )

    def value(self, name: str) -> Any:
        return self.draft.get(name, self.inherited(name))

    @cached_property
    def reading(self) -> Json:
        return reading_values(self.dataset.options, self.draft)

    @cached_property
    def roles(self) -> dict[str, str]:
        """What the columns with a part to play are called, by column."""
        named = {self.value(role): title for role, title in ROLES.items()}
        named |= dict.fromkeys(self.value("absorb"), "Absorbed")
        return {k: title for k, title in (named | {self.target: "The target"}).items() if k}

    @cached_property
    def exclusions(self) -> dict[str, str]:
        return suggested_exclusions(self.declared)

    @cached_property
    def used(self) -> dict[str, bool]:
        """Whether each column is ticked."""
        columns, spec = self.dataset.kinds, self.earlier
        if self.run is None or spec.scores:
            usual = {name: name not in self.exclusions for name in columns}
        else:
            features = {spec.target, *(spec.features or ())}
            usual = {name: name in features for name in columns}
            if (before := self.run.dataset) is not self.dataset:
                # A column that is new, or whose advice has changed with its kind, follows that.
                left_out = suggested_exclusions(before)
                for name in columns:
                    if name not in before.kinds or (name in left_out) != (name in self.exclusions):
                        usual[name] = name not in self.exclusions
        for role in ROLES:
            if (name := self.value(role)) in columns and (
                name != getattr(spec, role) or spec.scores
            ):
                usual[name] = False
        usual |= dict.fromkeys(self.value("absorb"), False)
        ticks = usual | self.draft.get("columns", {}).get("use", {}) | {self.target: True}
        return {name: bool(ticks[name]) for name in columns}

    @cached_property
    def preparation(self) -> dict[str, dict[str, Any]]:
        """The cells of the grid that are set, by field and then by column."""
        spec, kinds = self.earlier, self.dataset.kinds
        curves = {name: f"degree {degree}" for name, degree in spec.powers.items() if degree > 1}
        curves |= {name: f"spline, {knots} knots" for name, knots in spec.splines.items()}
        # Merging is filled in by default, so it leaves with its column and is never refused.
        rare = {
            name: rows
            for name, rows in (spec.rare_levels or {}).items()
            if self.used.get(name)
            and name != self.target
            and kinds[name] in ("categorical", "text")
        }
        inherited = {"log": spec.transforms, "curve": curves, "reference": spec.references}
        edits = self.draft.get("preparation", {})
        return {
            field: {
                name: cell
                for name, cell in (cells | edits.get(field, {})).items()
                if name in kinds and cell not in (None, AS_IS)
            }
            for field, cells in (inherited | {"rare": rare, "sign": spec.expected_signs}).items()
        }

    @property
    def ended(self) -> list[str]:
        """The run's settings that belonged to another positive class."""
        other = self.same_target and self.positive != self.earlier.positive
        return [name for name in FOR_ONE_CLASS if other and getattr(self.earlier, name) is not None]

    @cached_property
    def kept(self) -> tuple[str, ...]:
        """The run's other settings that still apply, ticked or not."""
        spec, model = self.earlier, self.value("model")
        if not self.same_target:
            return ()
        gone = set(self.ended)
        if model != self.inherited("model") or spec.fallback:
            gone |= {"penalty", "l1_ratio"}
        elif model in L1_RATIOS:  # its name says as much
            usual = {"penalty": "cv", "l1_ratio": L1_RATIOS[model]}
            gone |= {name for name, value in usual.items() if getattr(spec, name) == value}
        if self.value("target_transform"):
            gone.add("box_cox")
        elif not spec.box_cox:
            gone.add("ceiling")
        if not self._set_aside:
            gone.add("set_aside")
        return tuple(
            name
            for name in KEPT
            if name not in gone and getattr(spec, name) != getattr(DEFAULTS, name)
        )

    @cached_property
    def _set_aside(self) -> list[int]:
        """The same rows of the file, which another reading may have numbered otherwise."""
        if self.run is None:
            return []
        places = self.run.dataset.places_in(self.dataset)
        return [int(places[row - 1]) + 1 for row in self.earlier.set_aside if places[row - 1] >= 0]

    def _kept_options(self, features: list[str]) -> Json:
        removed = set(self.kept).difference(self.draft.get("kept", KEPT))
        spec = self.earlier.revise(**{name: getattr(DEFAULTS, name) for name in removed})
        options = {name: getattr(spec, name) for name in self.kept}
        if options.get("threshold") is not None:
            options["threshold_scale"] = spec.threshold_scale
        if self.run and self.earlier.method.penalty == "elastic_net" and "penalty" in removed:
            # Beside a tuned penalty, α is the mix for a standardised target.
            options["l1_ratio"] = None if "l1_ratio" in removed else self.run.elastic_net_mix
        if options.get("set_aside"):
            options["set_aside"] = self._set_aside
        for option in options.keys() & {"held_level", "categorical"}:
            options[option] = [name for name in options[option] if name in features]
        if "smooths" in options:
            options["smooths"] = [c for c in spec.smooths if set(c).issubset(features)]
        return options | {"searched": spec.searched if self.same_target else {}}

    def options(self) -> Json:
        cells, columns = self.preparation, self.dataset.kinds
        features = [name for name, used in self.used.items() if used and name != self.target]
        model = self.value("model")
        # Numbers can stand for classes, which only the run's task remembers.
        same_task = self.same_target and self.earlier.task != self.task
        same_task = same_task and model in suited_models(self.earlier.task or "regression")

        def curves(word: str) -> dict[str, str]:
            return {k: re.sub(r"\D", "", v) for k, v in cells["curve"].items() if word in v}

        return {
            "target": self.target or "",
            "positive": self.positive,
            "task": self.earlier.task if same_task else None,
            "features": features,
            "interactions": [column_pair(text, columns) for text in self.value("interactions")],
            "transforms": cells["log"],
            "powers": curves("degree"),
            "splines": curves("spline"),
            "references": cells["reference"],
            "rare_levels": cells["rare"],
            "expected_signs": cells["sign"],
            **{name: self.value(name) for name in (*SELECTS, *SWITCHES)},
            "missing_values": self._codes,
            "formula": self.value("formula") or None,
            **self._kept_options(features),
        } | {
            name: getattr(DEFAULTS, name)
            for name, owner in OF_ONE_MODEL.items()
            if model != owner or not self.value(name)
        }

    @property
    def changed(self) -> bool:
        """Whether the form shows anything but the run in view."""
        if self.run is None:
            return False
        untouched = ModelForm(self.table_id, self.run.dataset, self.run, {})
        if self.dataset.options != self.run.dataset.options or self.reading != untouched.reading:
            return True
        try:
            return self.options() != untouched.options()
        except InputError:
            return True

    def spec(self) -> ModelSpec:
        """Raises InputError, with its option, for the first choice that cannot be honoured."""
        asked = ReadOptions.checked(**self.reading)
        if any(getattr(asked, name) != getattr(self.dataset.options, name) for name in SETTINGS):
            raise InputError("Press Read again to use these settings, or clear them.", "reading")
        if formula := self.value("formula"):
            formula_options(formula, self.dataset)
        require_column(self.dataset, self.target or "", "target")
        if self.task is None:
            detect_task(self.declared, self.target or "")  # which says why
        spec = written_out(self.dataset, ModelSpec.of(self.options()))
        if spec.scores and (idle := needing_a_fit(spec)):
            raise InputError(
                "Given predictions are judged without a fit. Clear this, or clear them.", idle[0]
            )
        if both := [name for name in spec.absorb if name in (spec.features or ())]:
            raise InputError(f"{both[0]} is absorbed, so untick it as a feature.", "absorb")
        prepared = prepare(self.dataset, spec)
        if prepared.intercept_restored:
            raise InputError(
                "A category's levels would take the intercept's place. Keep it, or untick them.",
                "intercept",
            )
        make_folds(prepared.cases)
        if formula:
            return spec
        return spec.revise(rare_levels=default_merging(prepared.cases) | (spec.rare_levels or {}))
