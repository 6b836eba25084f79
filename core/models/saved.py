"""A model as a JSON file. It holds numbers and names only, so loading it runs no code."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from core.errors import InputError
from core.files import replacing
from core.models.predictor import Predictor
from core.version import __version__

KIND, FORMAT = "linlens model", 1


def model_text(predictor: Predictor) -> str:
    unused = None if predictor.spec.offers("probability") else {"uncertainty"}
    model = predictor.model_dump(mode="json", exclude=unused)
    header = {"kind": KIND, "format": FORMAT, "saved_by": __version__, "checksum": _checksum(model)}
    return json.dumps(header | {"model": model}, indent=1, allow_nan=False) + "\n"


def save_model(predictor: Predictor, path: str | Path) -> None:
    content = model_text(predictor).encode()
    with replacing(Path(path)) as file:
        file.write(content)


def load_model(path: str | Path) -> Predictor:
    """Read a saved model. Loading runs no code.

    >>> model = linlens.load_model("model.json")
    >>> model.predict(new_rows)
    """
    try:
        content = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(
            f"{path} is not a saved model, or is damaged: it is not valid JSON."
        ) from None
    if not isinstance(content, dict) or content.get("kind") != KIND:
        raise InputError(f"{path} is not a model saved by linlens. Make one with check --save.")
    if isinstance(content.get("format"), int) and content["format"] > FORMAT:
        raise InputError(
            f"{path} is in format {content['format']}, from a newer linlens than this one "
            f"({__version__}, format {FORMAT}). Upgrade linlens to use it."
        )
    if content.get("format") != FORMAT or content.get("checksum") != _checksum(
        content.get("model")
    ):
        raise InputError(f"{path} is damaged or was edited: its checksum does not match.")
    try:
        return Predictor.model_validate(content["model"])
    except ValidationError:
        raise InputError(
            f"{path} holds settings that linlens {__version__} does not know. Upgrade it."
        ) from None


def _checksum(model: Any) -> str:
    """Of the values, so that indentation and line ends may change."""
    return hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()
