"""The flags that set a spec, say how to read a file, or ask for a file. `core` validates them."""

from collections.abc import Callable, Iterable
from inspect import Parameter, signature
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any

import typer

from dashboard.options import Field

SCALARS: dict[str | None, Any] = {"boolean": bool, "integer": int, "number": float}
# Each flag, with the export that it writes and its help.
OUTPUTS = {
    "save": ("model.json", "The model, as JSON for `linlens predict`."),
    "save_spec": ("spec.json", "The complete spec, for --spec."),
    "script": ("script.py", "A Python file that rebuilds the model."),
    "coefficient_table": ("coefficients", "Coefficients, as .csv or .xlsx."),
    "residual_table": ("residuals", "Residuals and influence, as .csv or .xlsx."),
    "threshold_table": ("thresholds", "Counts per threshold, as .csv or .xlsx."),
    "report": ("report.html", "A self-contained HTML report."),
    "report_without_rows": ("report-without-rows.html", "The same, without any row's values."),
}


def taking(*flags: Parameter) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Typer reads a command's flags from its signature, so they take the place of its `**`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = signature(command)
        *named, _ = own.parameters.values()
        command.__signature__ = own.replace(parameters=[*named, *flags])  # type: ignore[attr-defined]
        command.__annotations__ |= {flag.name: flag.annotation for flag in flags}
        return command

    return decorate


def option_flags(fields: Iterable[Field]) -> list[Parameter]:
    flags = []
    for field in fields:
        about, kind = field.about, _type_of(field.schema)
        text = about.help
        text += f" One of: {' '.join(field.choices)}" if field.choices else ""
        text += " Repeat it for more." if kind in (list[str], list[int]) else ""
        flags.append(
            _flag(field.name, kind, text, about.section, field.flag, metavar=about.metavar)
        )
    return flags


def output_flags() -> list[Parameter]:
    return [_flag(name, Path, text, "Files to write") for name, (_, text) in OUTPUTS.items()]


def _type_of(schema: dict[str, Any]) -> Any:
    if "prefixItems" in schema:
        return GenericAlias(tuple, tuple(SCALARS[item["type"]] for item in schema["prefixItems"]))
    if schema.get("type") in ("array", "object"):
        return list[int] if schema.get("items", {}).get("type") == "integer" else list[str]
    return SCALARS.get(schema.get("type"), str)


def _flag(name: str, kind: Any, text: str, panel: str, *names: str, **more: Any) -> Parameter:
    option = typer.Option(*names, help=text, rich_help_panel=panel, show_default=False, **more)
    annotation = Annotated[kind | None, option]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
