"""How a file was read, and the controls that read it again another way."""

from typing import Any

import dash_mantine_components as dmc
from dash.development.base_component import Component

from core.data.dataset import Dataset
from core.read_options import ReadOptions
from dashboard.components.blocks import controls, with_refusal
from dashboard.store.records import Json

SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Spaces"}
DECIMALS = {".": "Point", ",": "Comma"}
DATE_ORDERS = {"dmy": "Day first", "mdy": "Month first"}
SETTINGS = ("sheet", "encoding", "separator", "decimal", "header_row", "date_order")
ENCODINGS = ["utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "gbk", "big5", "shift_jis", "cp949"]


def how_it_was_read(dataset: Dataset) -> str:
    used = dataset.read_as
    header = {None: None, 0: "no header"}.get(used.header_row, f"names in row {used.header_row}")
    facts = [
        used.sheet and f"sheet {used.sheet}",
        used.encoding,
        used.separator
        and f"{SEPARATORS.get(used.separator, used.separator).lower()} between cells",
        used.decimal and f"decimal {DECIMALS[used.decimal].lower()}",
        header,
    ]
    return ", ".join(filter(None, facts)) or "with the file's own column types"


def reading_values(options: ReadOptions, draft: Json) -> Json:
    """What the controls show. A setting that is left to be detected is None."""
    values = {name: draft.get(name, getattr(options, name)) for name in SETTINGS}
    return {name: None if value == "" else value for name, value in values.items()}


def reading_controls(values: Json, button: str, sheets: tuple[str, ...] = ()) -> Component:
    def field(name: str, label: str) -> dict[str, Any]:
        return {"id": name, "label": label, "value": values[name], "placeholder": "Detect"}

    def typed(name: str, label: str) -> dict[str, Any]:
        return field(name, label) | ({"value": ""} if values[name] is None else {})

    def select(name: str, label: str, choices: dict[str, str]) -> Any:
        data = [{"value": value, "label": text} for value, text in choices.items()]
        return dmc.Select(data=data, **field(name, label))

    return with_refusal(
        "reading",
        controls(
            select("sheet", "Sheet", dict(zip(sheets, sheets, strict=True)))
            if sheets
            else dmc.TextInput(**typed("sheet", "Sheet")),
            dmc.Autocomplete(data=ENCODINGS, **typed("encoding", "Encoding")),
            select("separator", "Separator", SEPARATORS),
            select("decimal", "Decimal mark", DECIMALS),
            dmc.NumberInput(
                min=0, allowDecimal=False, **typed("header_row", "Header row (0 for none)")
            ),
            select("date_order", "Date order", DATE_ORDERS),
            dmc.Button("Read again", id=button, variant="default"),
        ),
    )
