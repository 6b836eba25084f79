"""Settings that come from environment variables. A field's alias is its variable."""

import os
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from core.errors import InputError


class FromEnvironment(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True, hide_input_in_errors=True)

    @classmethod
    def read(cls, **defaults: Any) -> Self:
        """A variable that is blank counts as not set."""
        fields = {field.alias: field for field in cls.model_fields.values() if field.alias}
        given = {name: os.environ[name] for name in fields if os.environ.get(name, "").strip()}
        try:
            return cls.model_validate(defaults | given)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            raise InputError(f"{name} must be {fields[name].description}.") from None


def at_least(least: int, variable: str, default: int | None) -> Any:
    return Field(default, alias=variable, ge=least, description=f"a whole number, {least} or more")
