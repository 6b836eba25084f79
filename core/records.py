"""The base of everything that is stored: frozen, strict about keys, and able to hold arrays."""

import re
import reprlib
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationError,
    ValidationInfo,
)

from core.errors import InputError
from core.wording import did_you_mean

# Shorter arrays stay inside the JSON, where they cost less than an archive member each.
INLINE_VALUES = 1_000
_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 160


class _Brief(str):
    __repr__ = str.__str__


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", ser_json_inf_nan="constants", defer_build=True
    )

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Validate options, naming the first bad one in an InputError."""
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first.get("ctx", {}).get("error")
            if isinstance(cause, InputError):
                raise cause from None
            reason = first["msg"].removeprefix("Value error, ")
            if first["type"] == "extra_forbidden":
                reason = "there is no such option"
            choices = re.findall(r"'(\w+)'", first.get("ctx", {}).get("expected", ""))
            hint = did_you_mean(str(first["input"]), choices) if choices else ""
            option = str(first["loc"][0]) if first["loc"] else None
            if first["type"] == "extra_forbidden":
                hint = did_you_mean(str(option), cls.model_fields)
            where = f"Option {option}" if option else "The options cannot be used"
            raise InputError(f"{where}: {reason}.{hint}", option) from None

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """Without defaults, and with what is long cut short."""
        for name, value in super().__repr_args__():
            if isinstance(value, np.ndarray) or value != type(self).model_fields[str(name)].default:
                yield name, _Brief(_BRIEF.repr(value))

    def replacing(self, **changes: Any) -> Self:
        """A validated copy."""
        return self.model_validate({k: getattr(self, k) for k in type(self).model_fields} | changes)


def _load(value: Any, info: ValidationInfo) -> NDArray[Any]:
    if isinstance(value, str) and info.context is not None:
        return np.asarray(info.context[value])
    array = np.asarray(value)
    if array.dtype.kind not in "fiub":
        raise ValueError("expected numbers")
    return array


def _dump(array: NDArray[Any], info: SerializationInfo) -> Any:
    if info.context is None or array.size <= INLINE_VALUES:
        return array.tolist()
    name = f"array{len(info.context)}"
    info.context[name] = array
    return name


Array = Annotated[NDArray[Any], PlainValidator(_load), PlainSerializer(_dump)]
"""Written as a list or, given a dict as the context, set aside there under a name."""
