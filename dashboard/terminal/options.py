"""From the values of flags to reading options and a spec."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from core.data.dataset import Dataset
from core.errors import InputError
from core.fitting.columns import column_pair
from core.read_options import ReadOptions
from core.reading.declared import written_codes
from core.spec import PER_COLUMN, ModelSpec

ASSIGNMENTS = (*PER_COLUMN, "kinds")


def given_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in flags.items() if value not in (None, (), [])}
    return given | {name: _assignments(name, given[name]) for name in ASSIGNMENTS if name in given}


def reading_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in given_flags(flags).items()
        if name in ReadOptions.model_fields
    }


def chosen_spec(dataset: Dataset, saved: ModelSpec | None, given: dict[str, Any]) -> ModelSpec:
    options = {name: given[name] for name in ModelSpec.model_fields if name in given}
    options["reading"] = dataset.options
    if "interactions" in given:
        options["interactions"] = [
            column_pair(text, dataset.kinds) for text in given["interactions"]
        ]
    if "smooths" in given:
        options["smooths"] = [
            text if text in dataset.kinds else column_pair(text, dataset.kinds)
            for text in given["smooths"]
        ]
    if "missing_values" in given:
        options["missing_values"] = written_codes(given["missing_values"], dataset.kinds)
    for name in given.keys() & {"features", "held_level", "absorb", "categorical", "focus"}:
        options[name] = tuple(_names(given[name], dataset.kinds))
    if "features" in given:
        saved = saved.keeping(options["features"]) if saved else None
    return saved.revise(**options) if saved else ModelSpec.of(options)


def read_spec(path: Path) -> ModelSpec:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the spec {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"The spec {path} is not valid JSON.") from None
    return ModelSpec.of(content.get("spec", content) if isinstance(content, dict) else content)


def _names(values: Sequence[str], columns: Collection[str]) -> list[str]:
    """Commas separate names, unless the whole value is a column's name."""
    parts = ([value] if value in columns else value.split(",") for value in values)
    return [name.strip() for names in parts for name in names]


def _assignments(flag: str, values: Sequence[str]) -> dict[str, str]:
    if bad := [value for value in values if "=" not in value]:
        raise InputError(f"Write the {flag} as COLUMN=VALUE, not as {bad[0]}.")
    return dict(value.rsplit("=", 1) for value in values)
