"""What a field of a spec says of itself, for flags, forms, history and the manual."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field

from core.families.family import Need

Section = Literal["Model", "Columns and rows", "Classes", "Validation", "Reading the file"]


@dataclass(frozen=True)
class Option:
    label: str = ""
    help: str = ""  # without it, the field is the program's own and has no flag
    metavar: str | None = None  # how its flag's value is written
    section: Section = "Model"
    unset: str = "None"  # what its default means, where that is None
    prompt: str = ""  # its label on the Data page's form, if it has a control there
    columns: tuple[str, ...] = ()  # the kinds of column that it can name
    flag: str | None = None  # where that is not its name
    needs: Need | None = None
    without_fit: bool = False  # it applies to given scores too


def option(default: Any, *about: Any, **more: Any) -> Any:
    """A pydantic field that carries an `Option`."""
    field = Field(default)
    field.metadata.append(Option(*about, **more))
    return field


def options_of(model: type[BaseModel]) -> dict[str, Option]:
    return {
        name: next((each for each in field.metadata if isinstance(each, Option)), Option())
        for name, field in model.model_fields.items()
    }
