"""The options of a spec as flags, forms and the manual offer them, all from the spec's own fields.

`python -m dashboard.options` prints the table for docs/interface.md.
"""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from core.methods import MODELS
from core.options import Option, options_of
from core.read_options import ReadOptions
from core.spec import ModelSpec


@dataclass(frozen=True)
class Field:
    name: str
    about: Option
    default: Any
    schema: dict[str, Any]  # in JSON Schema, of its value when it has one

    @property
    def choices(self) -> list[str]:
        if self.name == "model":
            return [name for name, model in MODELS.items() if not model.external]
        return list(self.schema.get("enum", ()))

    @property
    def flag(self) -> str:
        plain = self.name.replace("_", "-")
        return self.about.flag or f"--{plain}" + f"/--no-{plain}" * (self.default is True)

    @property
    def default_text(self) -> str:
        return self.about.unset if self.default in (None, (), {}) else str(self.default)


def _fields(model: type[BaseModel]) -> dict[str, Field]:
    schemas, fields = model.model_json_schema()["properties"], {}
    for name, about in options_of(model).items():
        kinds = [k for k in schemas[name].get("anyOf", [schemas[name]]) if k != {"type": "null"}]
        if about.help:
            schema = kinds[-1] if len(kinds) == 1 or kinds[-1].get("type") == "array" else {}
            fields[name] = Field(name, about, model.model_fields[name].default, schema)
    return fields


SPEC_FIELDS, READING_FIELDS = _fields(ModelSpec), _fields(ReadOptions)


def options_table() -> str:
    lines = ["| Option | Flag | Meaning | Default |", "|---|---|---|---|"]
    for field in SPEC_FIELDS.values():
        flag = f"{field.flag} {field.about.metavar or ''}".strip()
        meaning = f"{field.about.help} {', '.join(f'`{value}`' for value in field.choices)}".strip()
        lines.append(f"| `{field.name}` | `{flag}` | {meaning} | {field.default_text} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(options_table())
